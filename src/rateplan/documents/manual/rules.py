"""The rules, in plain words. Only those that the plan needs are printed."""

from collections.abc import Iterator

from rateplan.diagnosed import Build
from rateplan.documents.assembly import is_omitted
from rateplan.documents.manual.cap import cap_rule
from rateplan.documents.manual.layout import NOT_OFFERED, NOT_PRINTED
from rateplan.documents.manual.order import WORKED_OUT, NumberedInstruction, order_rows
from rateplan.documents.names import charges_premium, coverage_title, coverages_title, phrase
from rateplan.documents.view import Rules, Section
from rateplan.documents.wording import coverage_condition, formula_words
from rateplan.formulas.tree import Apply, nodes
from rateplan.plan.plan import Plan
from rateplan.plan.steps import Calculated, operand_of
from rateplan.spec.documents import RuleSpec
from rateplan.tables.variables import Banded, Continuous, Variable

Rule = tuple[str, str]

STANDARD = {
    "Calculation": "Rates are for a full term. Multiply the base rate by the risk's factor from each table, in the "
    "order of calculation. Use the factors as printed, and round only where a rule or a step says so.",
    "Not yet a premium": "The base rate is what the models predict for the base risk: claims or loss cost. It has "
    "no provision for expenses or profit and has not been balanced, so the result is not yet a premium.",
    "Tables of several variables": "A table of several variables applies in addition to any tables of those variables.",
    "Bands": "Take the band that holds the amount, without rounding it. A band includes the ends that it names, "
    'except after "over" or "under". Refer an amount below the first band to the company.',
    "Fractions in bands": "An amount that falls between two bands, as 24.5 does between one that ends at 24 and one "
    "that starts at 25, takes the {side}.",
    "Bands of dates": 'A band of dates includes the days that it names, except following "after" or "before". Refer '
    "a date that no band holds to the company. Dates are written as year, month and day.",
    "The last band": "Where the last band has an end, refer anything beyond it to the company.",
    "Levels beside bands": "A value that is listed by name beside the bands has its own row. It is not an amount, so "
    "refer the risk if a step needs to calculate with it.",
    "Interpolation": "For an amount between two printed amounts, interpolate in a straight line between their "
    "factors. Beyond a table's first or last amount, use that amount's factor, unless a rule below says otherwise. "
    "Round the result to the decimals that the table prints, with a half going up.",
    "Amounts that a level lacks": f'A cell that shows "{NOT_PRINTED}", or a row that is left out, has no factor of its '
    "own. Interpolate between the nearest amounts at which the same level has one.",
    "Interpolation in a grid": "Where a table has two or more amounts, interpolate along one, then between those "
    "results along the next. Round only the final result.",
    "Each additional amount": 'Above the last amount of a table with an "Each additional" row, add the number in '
    "that row to the last factor for each such amount of the excess, pro rata for a part. Round the sum like an "
    "interpolated factor.",
    "Not offered": f'A cell that shows "{NOT_OFFERED}" is not offered. Refer a risk to the company if its premium '
    "needs that cell, also to interpolate from it.",
    "Formulas": "Work out brackets first, and then go from left to right. A name stands for the risk's value, or for "
    "the result of the step that gave it. An amount is taken as it is, not as its band or the end of its range. 10% "
    "means 0.10. Carry every result in full unless the step rounds it.",
    "What is needed": "A value is not needed if it serves only a coverage that does not apply, the choice that an "
    '"if" does not take, or a test that an earlier one has settled. Refer a risk to the company if a value that is '
    "needed cannot be worked out, as in a division by zero, or if its premium is below zero.",
    "Halves": "In rounding, a half goes up, and below zero it goes away from zero: 2.5 becomes 3, and −2.5 becomes −3.",
    "Whole years": "A whole year is complete on its anniversary. That of February 29 is March 1 in other years.",
    "Steps of the policy": "Where a step of the policy takes a table or a formula, all the policy's risks must give "
    "it the same value. If they do not, refer the policy to the company.",
    "No rounding": "No step rounds the result, so it is carried in full.",
}
STEP_RULES = {"floor": "Floor on discounts", "round": "Rounding", "minimum": "Minimum premium", "fee": "Fees"}


def rules(build: Build) -> Section:
    plan = build.plan
    variables = [plan.variables[name] for name in plan.used()]
    order = order_rows(build)
    every = [*_standard(build, variables, order), *_ranges(variables), _strays(plan, variables), *_coverages(plan)]
    every += [*_referrals(plan), *_steps(build, order)]
    if plan.cap:
        every.append(
            ("Renewal cap", cap_rule(build, plan.cap, [] if is_omitted(build, "order_of_calculation") else order))
        )
    return Section("Rules", [_with_own_rules(dict(every), build.spec.documents.rules)])


def _with_own_rules(ours: dict[str, str], own: list[RuleSpec]) -> Rules:
    """The company's rules follow ours. One with the title of an earlier rule adds to it, and never replaces it."""
    texts = dict(ours)
    numbers = {}
    untitled = 0
    for rule in own:
        untitled += not rule.title
        title = rule.title or f"Company rule {untitled}"
        title = next((earlier for earlier in texts if earlier.casefold() == title.casefold()), title)
        texts[title] = " ".join(f"{texts.get(title, '')} {rule.text}".split())
        if rule.number:
            numbers[title] = rule.number
    return Rules(texts, numbers)


def _standard(build: Build, variables: list[Variable], order: list[NumberedInstruction]) -> Iterator[Rule]:
    plan = build.plan
    factors = [table for page in plan.pages for table in page.tables.values()]
    tables = [*factors, *plan.lookups]
    banded = [each for each in variables if isinstance(each, Banded)]
    formulas = [line.source for line in plan.calculation.used if isinstance(line.source, Apply)]
    operators = {node.operator for formula in formulas for node in nodes(formula) if isinstance(node, Apply)}
    has_formulas = bool(plan.referrals or plan.inputs) or any(map(_has_formula, order))
    needed = {
        "Not yet a premium": not charges_premium(build),
        "Tables of several variables": any(len(table.keys) > 1 for table in factors),
        "Bands": any(not each.of_dates for each in banded),
        "Fractions in bands": any(each.counts_whole for each in banded),
        "Bands of dates": any(each.of_dates for each in banded),
        "The last band": any(each.end is not None for each in banded),
        "Levels beside bands": any(each.named for each in banded),
        "Interpolation": any(table.points for table in tables),
        "Amounts that a level lacks": any(table.unprinted for table in tables),
        "Interpolation in a grid": any(len(table.points) > 1 for table in tables),
        "Each additional amount": any(table.each_additional for table in tables),
        "Not offered": any(table.referred for table in tables),
        "Formulas": has_formulas,
        "What is needed": has_formulas,
        "Halves": has_formulas and ("round" in operators or any(table.points for table in plan.lookups)),
        "Whole years": "years" in operators,
        "Steps of the policy": bool(plan.calculation.of_kind("shared")),
        "No rounding": operators.isdisjoint(["round", "floor", "ceil"]),
    }
    side = _side_of_fractions([each for each in banded if each.counts_whole])
    return ((name, text.format(side=side)) for name, text in STANDARD.items() if needed.get(name, True))


def _side_of_fractions(variables: list[Banded]) -> str:
    upward = [each.title for each in variables if each.closed == "right"]
    if not upward:
        return "lower band"
    return "higher band" if len(upward) == len(variables) else f"lower band, but for {phrase(upward)} the higher"


def _has_formula(row: NumberedInstruction) -> bool:
    return isinstance(operand_of(row.step), Calculated) if row.step else row.kind in WORKED_OUT


def _coverages(plan: Plan) -> Iterator[Rule]:
    conditions = [
        f"{coverage_title(plan, each.name)} applies only where {coverage_condition(plan, each)}."
        for each in plan.coverages
        if each.when
    ]
    if conditions:
        yield "Coverages", " ".join([*conditions, "A coverage that does not apply is charged nothing."])


def _referrals(plan: Plan) -> Iterator[Rule]:
    for number, referral in enumerate(plan.referrals, 1):
        name = "Referral" if len(plan.referrals) == 1 else f"Referral {number}"
        yield name, f"Give no premium where {formula_words(plan, referral.when)}. Reason: {referral.reason}"


def _ranges(variables: list[Variable]) -> Iterator[Rule]:
    curves = [each for each in variables if isinstance(each, Continuous)]
    sentences = [_range(each) for each in curves]
    if any(each.below != "flat" or each.above != "flat" for each in curves):
        sentences.append("Refer a risk with any other amount to the company.")
    if sentences:
        yield "Ranges", " ".join(sentences)


def _range(variable: Continuous) -> str:
    low = variable.label(variable.low)
    top = variable.label(variable.top)
    clauses = [f"{variable.title} is rated from {low} to {top}"]
    if variable.below == "flat":
        clauses.append(f"anything lower is rated as {low}")
    if variable.above == "flat":
        clauses.append(f"anything higher is rated as {top}")
    return "; ".join(clauses) + "."


def _strays(plan: Plan, variables: list[Variable]) -> Rule:
    sentences = [
        f"{each.title}: {case} value is rated as {value}."
        for each in variables
        for case, value in (("a missing", each.missing), ("an unlisted", each.unknown))
        if value is not None
    ]
    used = {line.subject for line in plan.calculation.of_kind("input", "blank")}
    for each in (each for each in plan.inputs.values() if each.name in used and each.missing is not None):
        sentences.append(f"{each.title}: a blank is taken as {each.missing}.")
    other = "any other" if sentences else "a"
    sentences.append(f"Refer a risk with {other} missing or unlisted value to the company.")
    return "Missing and unlisted values", " ".join(sentences)


def _steps(build: Build, order: list[NumberedInstruction]) -> Iterator[Rule]:
    def sentence(row: NumberedInstruction) -> str:
        step = "" if is_omitted(build, "order_of_calculation") else f"step {row.number}, "
        return f"{row.text} ({step}for {_scope(build.plan, list(row.lines))})."

    for kind, name in STEP_RULES.items():
        rows = [row for row in order if row.step and row.step.kind == kind]
        if rows:
            yield name, " ".join(map(sentence, rows))


def _scope(plan: Plan, owners: list[str | None]) -> str:
    if owners == [None]:
        return "the policy"
    if len(owners) == len(plan.coverages):
        return "each coverage" if len(owners) > 1 else "each risk"
    return coverages_title(plan, owners)
