"""A column of names or identifiers that a spec makes a variable, whose every value the rate pages would list."""

from rateplan.errors import InputError
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.spec.draft import Draft
from rateplan.tables.variables import Categorical

MAX_FOUND_LEVELS = 12  # that the data or the book may give a variable which only formulas read


def refuse_private_levels(plan: Plan, draft: Draft) -> None:
    for name in plan.used():
        variable = plan.variables[name]
        is_found = name in draft.spec.variables and name not in draft.variables
        is_in_formulas = line_name("variable", name) in plan.calculation.read_by_formulas
        is_long = isinstance(variable, Categorical) and len(variable.levels) > MAX_FOUND_LEVELS
        if is_found and is_in_formulas and name not in plan.tabled and is_long:
            raise InputError(
                f"{draft.spec.place('variables', name)}: only formulas read it, yet the rate pages would list every "
                f"value that your files hold. Make it an input, `inputs: {{{name}: text}}`, or list its `levels`."
            )
