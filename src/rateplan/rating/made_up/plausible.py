"""Made-up risks that a reader can believe, with no limit of 10,001 that a search left on an edge."""

import itertools
import math
from collections.abc import Collection, Iterable
from datetime import date

import numpy as np

from rateplan.decimals import half_up, places_for, spell
from rateplan.files.cells import parse_number
from rateplan.formulas.tree import Name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Choices, Risk, choices_of
from rateplan.rating.made_up.meanings import NumberInput
from rateplan.rating.made_up.nearest import RiskMaker
from rateplan.rating.made_up.trial import Trial
from rateplan.rating.made_up.wishes import served_wish
from rateplan.tables.commas import CALENDAR_YEARS, words_in
from rateplan.tables.variables import Categorical, Continuous, Variable

LEADING_DIGITS = (1, 2, 2.5, 5, 7.5)
ROUND_AMOUNTS = [digits * 10**power for power in range(1, 8) for digits in LEADING_DIGITS]
CLOSE = 0.05  # the share by which an amount may move to have a single digit
NEAR_YEARS = (0, -1, 1, -2, 2, -5, 5)
YEARS_AND_AGES = (  # words in the name of a year, and in the name of the age that it gives
    ({"built", "construction"}, {"home", "house", "dwelling", "building", "bldg", "property"}),
    ({"model", "make", "manufacture"}, {"vehicle", "veh", "car"}),
    ({"birth", "born"}, {"driver", "insured", "policyholder"}),
)
USUAL_UNITS = 25  # of an amount that is rated per 100 or per 1,000
LEAST_EFFECT = 0.005  # of the premium. A charge below this makes a poor example


def plausible(plan: Plan, risk: Risk) -> Risk:
    """A ratable risk with round amounts, whole counts, and years that fit its ages."""
    choices = choices_of(plan)
    return with_years_that_fit_ages(choices, with_whole_counts(choices, with_round_amounts(choices, risk, risk)))


def with_round_amounts(choices: Choices, risk: Risk, columns: Collection[str]) -> Risk:
    """In these columns. It keeps its levels, its coverages and its charges, and any value that the spec gives."""
    on_curves = {each.column for each in choices.variables if isinstance(each, Continuous)}
    for column, is_date in choices.amount_columns.items():
        is_settled = column in on_curves or (column, risk[column]) in choices.given or risk[column] == choices.today
        if column in columns and not is_settled:
            texts = _near_dates(risk[column]) if is_date else _near_amounts(risk[column], choices.numbers.get(column))
            risk = _best(choices, risk, column, texts) if texts else risk
    return risk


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
    today = max(int(text[:4]) for text in (*dates, choices.today) if text[:4].isdigit())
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


def _near_amounts(text: str, number: NumberInput | None) -> list[str]:
    """The best comes first. An amount that is rated per 100 may go far to show in the premium, and no other may."""
    amount = parse_number(text)
    if amount is None or amount <= 0:
        return []
    if number and number.rated_per:
        usual = USUAL_UNITS * number.rated_per if amount < number.rated_per else amount
        return [spell(each) for each in sorted(ROUND_AMOUNTS, key=lambda each: abs(math.log(each / usual)))]
    is_year = number.is_year if number else amount in CALENDAR_YEARS
    if is_year or (amount < 100 and not amount % 1):
        return []
    close = [each for each in _to_digits(amount, 1) if abs(each / amount - 1) <= CLOSE]
    return [spell(each) for each in (*close, *_to_digits(amount, 2))]


def _to_digits(amount: float, digits: int) -> list[float]:
    """Rounded down and up to so many digits, with the nearer first."""
    places = places_for(amount, digits)
    scaled = round(amount * 10.0**places, 9)
    sides = [round(side(scaled) / 10.0**places, places) for side in (math.floor, math.ceil)]
    return sorted(sides, key=lambda each: abs(each - amount))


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
    for variable in (plan.variables[name] for name in plan.used()):
        if not isinstance(variable, Continuous):
            codes = trial.rated.risks[variable.name]
            fits &= codes == codes[0]
    fits[:2] = False
    premiums = trial.rated.subtotals
    shows = fits & (np.abs(premiums - premiums[1]) >= LEAST_EFFECT * premiums[1])
    is_a_charge = absent != risk[column] and trial.is_ratable[1] and premiums[0] != premiums[1]
    return trial.risks[int((shows if is_a_charge and shows.any() else fits).argmax())]


def serving(maker: RiskMaker, risk: Risk, columns: Iterable[str], held: Collection[str]) -> Risk:
    """The risk with the optional coverages and charges that these columns serve, unless those `held` rule it out."""
    wish = served_wish(maker.plan, columns)
    if not wish(Trial(maker.plan, [risk]))[0]:
        return risk
    found = maker.nearest(risk, fixed=held, wish=wish)
    return with_round_amounts(maker.choices, found, [column for column in risk if found[column] != risk[column]])
