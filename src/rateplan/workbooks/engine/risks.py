"""Made-up risks that reach every part of a plan, with the premiums that an engine must give them."""

import math
from collections.abc import Sequence

from rateplan.files.cells import parse_number
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up import choices
from rateplan.rating.made_up.choices import Risk, is_listed
from rateplan.rating.made_up.covering import covering_risks
from rateplan.rating.made_up.nearest import risk_maker
from rateplan.rating.quoting import RateOptions, quote
from rateplan.workbooks.engine.layout import TEST_RISKS, Sheet, Value, unused

__all__ = ["Risk", "as_rows", "expected_premiums", "is_listed", "made_up_risks"]


def as_rows(risks: Sequence[Risk]) -> Rows:
    return choices.as_rows(list(risks), TEST_RISKS)


def made_up_risks(plan: Plan) -> list[Risk]:
    """The usual risk comes first. All can be rated, unless none was found that can: then it stands alone."""
    return covering_risks(plan)


def expected_premiums(plan: Plan, risks: list[Risk]) -> Sheet:
    """Amounts are numbers. Levels and dates are text."""
    text_columns = _text_columns(plan)
    columns: dict[str, Sequence[Value]] = {unused("test", risks[0]): range(1, len(risks) + 1)}
    for column in risks[0]:
        texts = [risk[column] for risk in risks]
        cells = {text: text if column in text_columns else _amount(text) for text in set(texts)}
        columns[column] = [cells[text] for text in texts]
    places = {f"premium_{name}": plan.calculation[line_name("coverage", name)].shown_places for name in plan.base_rates}
    places["premium"] = plan.premium_places
    quoted = quote(plan, as_rows(risks), RateOptions(keep_unrated=True), Faults()).drop(columns="unrated_reason")
    decimals = {}
    for name, premiums in quoted.items():
        header = unused(f"expected_{name}", columns)
        columns[header] = [None if math.isnan(premium) else premium for premium in premiums.tolist()]
        if (known := places[str(name)]) is not None:
            decimals[header] = known
    problem = risk_maker(plan).problem if quoted["premium"].isna().all() else None
    return Sheet(TEST_RISKS, problem or "Made-up risks, with the premiums that an engine must give", columns, decimals)


def _text_columns(plan: Plan) -> set[str]:
    variables = [plan.variables[name] for name in plan.used()]
    listed = {column for variable in variables if is_listed(variable) for column in variable.columns}
    return listed | {each.column for each in plan.inputs.values() if each.type == "text"}


def _amount(text: str) -> Value:
    """A date or a named level stays as text."""
    number = parse_number(text)
    return (text or None) if number is None else number
