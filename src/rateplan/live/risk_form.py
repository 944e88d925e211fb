"""The fields of a risk that the current and the proposed plan read, filled in with a made-up risk."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rateplan.diagnosed import Build
from rateplan.documents.manual.examples import examples
from rateplan.documents.names import line_titles
from rateplan.documents.samples import risk_values
from rateplan.files.cells import loosely, parse_number
from rateplan.plan.lines import ReadInput
from rateplan.plan.plan import Plan
from rateplan.tables.variables import Banded, Categorical, Continuous, Variable

MAX_IN_MENU = 60  # a longer list is offered as one types
MAX_OFFERED = 5000
DATE_HINT = "A date, as 2027-07-01"


@dataclass(frozen=True, kw_only=True)
class Field:
    column: str
    title: str
    value: str = ""
    hint: str = ""
    options: dict[str, str] = field(default_factory=dict)  # each value, and how it is shown
    is_menu: bool = False  # whether the options are few, and nothing else can be rated

    def read(self, typed: str) -> str:
        """The page prints amounts as 250,000, so here that has only one reading, though in a file it may have two."""
        text = typed.strip()
        return text if self.options or parse_number(text) is None else text.replace(",", "")


def risk_fields(build: Build) -> list[Field]:
    """The proposed plan's, and then any that only the current plan reads. No value is taken from the book."""
    fields: dict[str, Field] = {}
    for plan in filter(None, (build.plan, build.current)):
        worked = examples(build) if plan is build.plan else []
        risk = worked[0][0] if worked else risk_values(plan, {})
        described = {each.column: each for each in reversed(list(_described(plan)))}
        for column in plan.columns():
            each = replace(described.get(column) or Field(column=column, title=column), value=risk[column] or "")
            if plan is not build.plan:
                each = replace(each, hint=f"Current plan only. {each.hint}".strip())
            fields.setdefault(loosely(column), replace(each, is_menu=each.is_menu and each.value in each.options))
    return list(fields.values())


def _described(plan: Plan) -> Iterator[Field]:
    variables = [plan.variables[name] for name in plan.used()]
    for variable in variables:
        if variable.columns == (variable.column,):
            yield _of_variable(variable)
    titles = line_titles(plan)
    for line in plan.calculation.used:
        if isinstance(line.source, ReadInput):
            hint = DATE_HINT if line.type == "date" else ""
            yield Field(column=line.source.input.column, title=titles[line.name], hint=hint)
    for variable in variables:
        for column in variable.key_columns:
            yield Field(column=column, title=f"{variable.title}: {column}")


def _of_variable(variable: Variable) -> Field:
    options = {}
    hint = ""
    if variable.mapping:
        options = {
            value: value if value == level else f"{value} ({level})" for value, level in variable.mapping.items()
        }
    elif isinstance(variable, Categorical):
        options = {level: variable.label(level) for level in variable.levels}
    elif isinstance(variable, Continuous):
        hint = f"{variable.label(variable.low)} to {variable.label(variable.top)}"
    elif isinstance(variable, Banded):
        hint = ", or ".join([DATE_HINT if variable.of_dates else "A number", *variable.named])
    title = f"{variable.title}, by {variable.column}" if len(variable.mapping) > MAX_IN_MENU else variable.title
    is_menu = 0 < len(options) <= MAX_IN_MENU and variable.unknown is None
    if is_menu and variable.missing is not None:
        options[""] = "(not known)"
    offered = dict(list(options.items())[:MAX_OFFERED])
    return Field(column=variable.column, title=title, hint=hint, options=offered, is_menu=is_menu)
