"""The flat tables that define a plan's names: its inputs, variables, lines, referrals and cap."""

from collections.abc import Iterator, Mapping, Sequence

from rateplan.decimals import places_of, spell
from rateplan.plan.lines import CAPPED_AMOUNT, Kind, line_name
from rateplan.plan.plan import Plan
from rateplan.plan.store import plan_fingerprint
from rateplan.tables.joined_keys import SEPARATOR
from rateplan.tables.variables import Banded, Categorical, Continuous, Key, Variable
from rateplan.workbooks.engine import layout
from rateplan.workbooks.engine.layout import YES, Record, Sheet, Value

RULES = {
    "order": "Work the names in Order from the top. For a coverage, follow its rows in Calculation. Then follow the "
    "policy's rows there, and test Referrals.",
    "conditions": "A risk has a coverage if, for each of that coverage's variables in Conditions, its level is listed. "
    "Without it, the coverage's amount is 0.",
    "matching": "Levels and mapped values are text. A value matches by its spelling, then without case and stray "
    "spaces, then as a number, if just one fits; 01 is never 1. Any other value is refused, or rated as the variable's "
    f"`unknown`. An empty value is refused, or rated as its `missing`. A key joins its columns with `{SEPARATOR}`.",
    "bands": "Closed left: from <= amount < to. Closed right: from < amount <= to, and the first band includes its "
    "`from`. The last band includes its `to` unless `excludes_end`. A blank end is open.",
    "ranges": "An amount under `low` or over `high` is refused (refer), rated at that end (flat), or rated up to "
    "`limit` (extend).",
    "interpolation": "Linear between the surrounding points of each continuous variable, and level beyond the ends. "
    "With `own_points`, each level has only the points that are listed for it. Add any each-additional amount pro "
    "rata, then round to the table's decimals.",
    "formulas": "A banded or continuous variable gives its amount, a categorical one its level, and a coverage its "
    "amount after its own steps. A line is 0 where its `when` does not hold. A branch that is not taken is not worked.",
    "rounding": "Exact decimals, with a half going away from zero. Nothing is rounded except where the plan says so.",
    "refusals": "A risk has no premium if it meets a referral, needs a cell that holds `refer`, divides by zero, or "
    "comes to less than zero.",
    "cap": "At renewal, hold the premium, or else the cap's `line`, within `up` and `down` of its expiring amount. "
    "Round each limit to `decimals`, toward that amount, and work the later lines again. Nothing is capped "
    "whose amount or expiring amount is 0. The test risks are uncapped.",
}
NAMED_KINDS: tuple[Kind, ...] = ("input", "variable", "lookup", "coverage", "line")


def names_read(plan: Plan, kind: Kind) -> set[str]:
    """The entries of one kind that rating reads, if only to test whether they are missing."""
    lines = plan.calculation.of_kind(kind, "blank")
    return {line.subject for line in lines if line.kind == kind or line.name == line_name("blank", kind, line.subject)}


def manifest_sheet(plan: Plan) -> Sheet:
    items: Record = {
        "format": layout.FORMAT,
        "format_version": layout.VERSION,
        "name": plan.name,
        **{layout.FILING + key: value for key, value in plan.filing.items()},
        "fingerprint": plan_fingerprint(plan),
        "factor_decimals": plan.factor_decimals,
        "base_rate_decimals": plan.base_rate_decimals,
        "policy_column": plan.policy,
        "period_column": plan.period,
        **RULES,
    }
    stated: Iterator[Record] = ({"item": item, "value": value} for item, value in items.items() if value is not None)
    return Sheet.of(layout.MANIFEST, "What this plan is, and the rules for reading its tables", stated)


def order_sheet(plan: Plan) -> Sheet:
    records: Iterator[Record] = (
        {"order": number, "kind": line.kind, "name": line.subject, "title": line.title, "type": line.type}
        for number, line in enumerate(plan.calculation.of_kind(*NAMED_KINDS), 1)
    )
    return Sheet.of(layout.ORDER, "Every name, after those that it reads", records)


def columns_sheet(input_names: Mapping[str, str]) -> Sheet:
    records: Iterator[Record] = ({"column": column, "input": name} for column, name in input_names.items())
    return Sheet.of(layout.COLUMNS, "The columns that rating reads, and their named cells", records)


def coverages_sheet(plan: Plan) -> Sheet:
    rates = list(plan.base_rates.values())
    columns: dict[str, Sequence[Value]] = {
        "coverage": list(plan.base_rates),
        "title": [coverage.title for coverage in plan.coverages],
        "base_rate": rates,
    }
    stated = 2 if plan.base_rate_decimals is None else plan.base_rate_decimals
    decimals = {"base_rate": max(stated, *map(places_of, rates))}
    return Sheet(layout.COVERAGES, "Each coverage's base rate", columns, decimals, editable=("title", "base_rate"))


def conditions_sheet(plan: Plan) -> Sheet:
    records: Iterator[Record] = (
        {"coverage": coverage.name, "variable": name, "level": level_name(plan.variables[name], level)}
        for coverage in plan.coverages
        for name, levels in coverage.when.items()
        for level in levels
    )
    contents = "The levels at which a risk has a coverage, unless all have it"
    return Sheet.of(layout.CONDITIONS, contents, records)


def inputs_sheet(plan: Plan) -> Sheet:
    read = names_read(plan, "input")
    _, *headers = layout.HEADERS[layout.INPUTS].split()
    records: Iterator[Record] = (
        {"input": name, **{header: getattr(input, header) for header in headers}}
        for name, input in plan.inputs.items()
        if name in read
    )
    contents = "The columns that only formulas read"
    return Sheet.of(layout.INPUTS, contents, records, editable="title example description")


def lines_sheet(plan: Plan) -> Sheet:
    read = names_read(plan, "line")
    _, *headers = layout.HEADERS[layout.LINES].split()
    records: Iterator[Record] = (
        {"line": line.name, **{header: getattr(line, header) for header in headers}}
        for line in plan.named_lines
        if line.name in read
    )
    contents = "The named lines, with their formulas"
    return Sheet.of(layout.LINES, contents, records, editable="title description")


def referrals_sheet(plan: Plan) -> Sheet:
    records: Iterator[Record] = ({"when": each.when, "reason": each.reason} for each in plan.referrals)
    return Sheet.of(layout.REFERRALS, "The risks that get no premium", records, editable="reason")


def cap_sheet(plan: Plan) -> Sheet:
    records: list[Record] = []
    if cap := plan.cap:
        decimals = plan.calculation[CAPPED_AMOUNT].places
        records = [{"up": cap.up, "down": cap.down, "line": cap.line, "decimals": decimals, "renewals": cap.renewals}]
    contents = "The cap at renewal, if there is one"
    return Sheet.of(layout.CAP, contents, records, editable="renewals")


def variables_sheet(variables: Sequence[Variable], mappings: Mapping[str, Sheet]) -> Sheet:
    return Sheet.of(
        layout.VARIABLES,
        "The rating variables, and the columns or formula that each reads",
        (_definition(variable, mappings.get(variable.name)) for variable in variables),
        editable="title base ordered points whole commas description",
    )


def levels_sheet(variables: Sequence[Variable]) -> Sheet:
    records = ({"variable": variable.name} | level for variable in variables for level in _levels(variable))
    contents = "Each variable's levels or bands"
    return Sheet.of(layout.LEVELS, contents, records, editable="label")


def rated_as(variable: Variable, text: str | None) -> Value:
    """What a variable's `missing`, `unknown` or mapping gives: a level, a date or a number."""
    is_text = isinstance(variable, Banded) and (variable.of_dates or text in variable.named)
    return text if text is None or is_text or isinstance(variable, Categorical) else float(text)


def level_name(variable: Variable, key: Key) -> Key:
    """A band goes by its label."""
    return variable.label(key) if isinstance(variable, Banded) and key not in variable.named else key


def _definition(variable: Variable, mapping: Sheet | None) -> Record:
    return {
        "variable": variable.name,
        "key_columns": SEPARATOR.join(variable.key_columns),
        "base": level_name(variable, variable.base),
        "commas": _answer(variable.commas),
        "mapping": mapping.name if mapping else None,
        "unknown": rated_as(variable, variable.unknown),
        "missing": rated_as(variable, variable.missing),
        **{header: getattr(variable, header) for header in ("title", "column", "formula", "kind", "description")},
        **_particulars(variable),
    }


def _answer(stated: bool | None) -> str | None:
    """Empty where the spec leaves it to the default."""
    return None if stated is None else {True: YES, False: "no"}[stated]


def _particulars(variable: Variable) -> Record:
    if isinstance(variable, Continuous):
        record = {header: getattr(variable, header) for header in ("low", "high", "below", "above", "limit")}
        return record | {"points": " ".join(map(spell, variable.points)), "whole": YES if variable.whole else None}
    if isinstance(variable, Banded):
        return {
            "closed": variable.closed,
            "excludes_end": None if variable.includes_end else YES,
            "of_dates": YES if variable.of_dates else None,
            "order": variable.order,
            "whole": _answer(variable.whole),
        }
    return {"ordered": YES if variable.ordered else None}


def _levels(variable: Variable) -> Iterator[Record]:
    if isinstance(variable, Categorical):
        for level in variable.levels:
            yield {"level": level, "label": variable.labels.get(level)}
    elif isinstance(variable, Banded):
        for band, (low, high) in zip(variable.bands, layout.band_ends(variable), strict=True):
            yield {"level": variable.label(band), "label": variable.labels.get(band), "from": low, "to": high}
        for level in variable.named:
            yield {"level": level, "label": variable.labels.get(level), "named": YES}
