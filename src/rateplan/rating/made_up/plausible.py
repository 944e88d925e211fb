"""Made-up risks that a reader can believe, with no limit of 10,001 that a search left on an edge."""

import itertools
import math
from datetime import date

import numpy as np

from rateplan.decimals import half_up, places_for, spell
from rateplan.files.cells import parse_number
from rateplan.formulas.tree import Apply, Name, Number, nodes
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Choices, Risk, choices_of, rating_date
from rateplan.rating.made_up.trial import Trial
from rateplan.tables.commas import CALENDAR_YEARS, words_in
from rateplan.tables.variables import Categorical, Continuous, Variable

LEADING_DIGITS = (1, 2, 2.5, 5, 7.5)
ROUND_AMOUNTS = [round(digits * 10.0**power, 3) for power in range(-2, 8) for digits in LEADING_DIGITS]
NEAR_YEARS = (0, -1, 1, -2, 2, -5, 5)
YEARS_AND_AGES = (  # words in the name of a year, and in the name of the age that it gives
    ({"built", "construction"}, {"home", "house", "dwelling", "building", "bldg", "property"}),
    ({"model", "make", "manufacture"}, {"vehicle", "veh", "car"}),
    ({"birth", "born"}, {"driver", "insured", "policyholder"}),
)
USUAL_UNITS = 25  # of an amount that is rated per 100 or per 1,000
LEAST_EFFECT = 0.005  # of the premium. A charge below this makes a poor example


def plausible(plan: Plan, risk: Risk) -> Risk:
    """A ratable risk keeps its bands, its coverages and its charges, and any value that the spec gives."""
    choices = choices_of(plan)
    given = {(each.column, text) for each in choices.inputs for text in (each.example, each.missing)}
    on_curves = {each.column for each in choices.variables if isinstance(each, Continuous)}
    for column, is_date in choices.amount_columns.items():
        if column not in on_curves and (column, risk[column]) not in given and risk[column] != rating_date(plan):
            texts = _near_dates(risk[column]) if is_date else _near_amounts(risk[column], _rated_per(choices, column))
            risk = _best(choices, risk, column, texts) if texts else risk
    return with_years_that_fit_ages(choices, with_whole_counts(choices, risk))


def may_be_a_count(variable: Variable) -> bool:
    """Whether the plan allows that its amounts are all whole. The data is not asked, since examples are public."""
    if not isinstance(variable, Continuous):
        return False
    return variable.low % 1 == variable.high % 1 == 0 and variable.high - variable.low > 1


def with_whole_counts(choices: Choices, risk: Risk) -> Risk:
    """Each amount on a curve as a whole number, and a large one to three digits."""
    for variable in (each for each in choices.variables if may_be_a_count(each) and not each.mapping):
        amount = parse_number(risk[variable.column]) or 0
        places = min(places_for(amount, 3), 0) if variable.has_commas else 0
        if (rounded := float(half_up(amount, places))) != amount:
            risk = _if_ratable(choices.plan, risk, {variable.column: spell(rounded)})
    return risk


def with_years_that_fit_ages(choices: Choices, risk: Risk) -> Risk:
    """Where a plan reads both a year and an age of one thing, no formula ties them, so only their names can."""
    columns = [column for column, is_date in choices.amount_columns.items() if not is_date]
    dates = (risk[column] for column, is_date in choices.amount_columns.items() if is_date)
    today = max(int(text[:4]) for text in (*dates, rating_date(choices.plan)) if text[:4].isdigit())
    for of_year, of_age in itertools.permutations(columns, 2):
        year = parse_number(risk[of_year]) or 0
        age = parse_number(risk[of_age])
        if year in CALENDAR_YEARS and age is not None and _are_of_one_thing(of_year, of_age):
            aged = _if_ratable(choices.plan, risk, {of_age: spell(today - year)}) if year <= today else risk
            risk = aged if aged != risk else _if_ratable(choices.plan, risk, {of_year: spell(today - round(age))})
    return risk


def _are_of_one_thing(of_year: str, of_age: str) -> bool:
    year_words = set(words_in(of_year))
    age_words = set(words_in(of_age))
    if "age" not in age_words:
        return False
    shared = year_words & age_words - {"of"}
    return bool(shared) or any(year_words & dated and age_words & aged for dated, aged in YEARS_AND_AGES)


def _if_ratable(plan: Plan, risk: Risk, changes: Risk) -> Risk:
    return risk | changes if Trial(plan, [risk | changes]).is_ratable[0] else risk


def at_neutral_levels(plan: Plan, risk: Risk) -> Risk:
    """A risk at its bases, except where a base carries a credit or surcharge and another level carries none."""
    choices = choices_of(plan)
    tables = [table for page in plan.pages for table in page.tables.values()]
    for variable in choices.variables:
        own = [table for table in tables if list(table.keys) == [variable.name]]
        if own and isinstance(variable, Categorical) and not any(variable.name in each.when for each in plan.coverages):
            neutral = [key for at, key in enumerate(variable.levels) if all(each.factors[at] == 1 for each in own)]
            if neutral and variable.base not in neutral:
                risk = _if_ratable(plan, risk, choices.at(variable, neutral[0]) or {})
    return risk


def _rated_per(choices: Choices, column: str) -> float:
    """The 100 of a rate per 100 of an input, which shows it to be an amount and no count. Otherwise 0."""
    names = {line_name("input", each.name) for each in choices.inputs if each.column == column}
    formulas = [line.source for line in choices.plan.calculation.used if isinstance(line.source, Apply)]
    units = [0.0]
    for part in (part for formula in formulas for part in nodes(formula)):
        match part:
            case Apply("/", (amount, Number() as unit)) if unit.value >= 100:
                if any(isinstance(node, Name) and node.name in names for node in nodes(amount)):
                    units.append(float(unit.value))
    return max(units)


def _near_amounts(text: str, unit: float) -> list[str]:
    """The nearest comes first. A year stays as it is, and a whole number stays whole. From 1 up, whole ones lead."""
    amount = parse_number(text)
    if amount is None or amount <= 0 or amount in CALENDAR_YEARS:
        return []
    if amount < unit:
        amount = USUAL_UNITS * unit
    amounts = [each for each in ROUND_AMOUNTS if amount % 1 or not each % 1]
    return [
        spell(each)
        for each in sorted(amounts, key=lambda each: (amount >= 1 and each % 1 > 0, abs(math.log(each / amount))))
    ]


def _near_dates(text: str) -> list[str]:
    if not text[:4].isdigit() or text.endswith("-01"):
        return []
    return [date(int(text[:4]) + years, 7, 1).isoformat() for years in NEAR_YEARS]


def _best(choices: Choices, risk: Risk, column: str, texts: list[str]) -> Risk:
    """The first that changes nothing of kind or, for an input, the first of those that shows in the premium."""
    plan = choices.plan
    absent = next((each.missing or "0" for each in choices.inputs if each.column == column), risk[column])
    trial = Trial(plan, [risk | {column: text} for text in (risk[column], absent, *texts)])
    fits = trial.is_ratable.copy()
    for line in plan.calculation.of_kind("line", "coverage"):
        if line.type == "number":
            is_zero = trial.values(Name(line.name)) == 0
            fits &= is_zero == is_zero[0]
    for variable in choices.variables:
        if column in variable.columns:
            codes = trial.rated.risks[variable.name]
            fits &= codes == codes[0]
    fits[:2] = False
    premiums = trial.rated.subtotals
    shows = fits & (np.abs(premiums - premiums[1]) >= LEAST_EFFECT * premiums[1])
    is_a_charge = absent != risk[column] and trial.is_ratable[1] and premiums[0] != premiums[1]
    return trial.risks[int((shows if is_a_charge and shows.any() else fits).argmax())]
