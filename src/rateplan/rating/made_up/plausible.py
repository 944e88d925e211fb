"""Made-up risks that a reader can believe, with no limit of 10,001 that a search left on an edge."""

import math
from datetime import date

import numpy as np

from rateplan.decimals import spell
from rateplan.files.cells import parse_number
from rateplan.formulas.tree import Name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Choices, Risk
from rateplan.rating.made_up.trial import Trial
from rateplan.tables.commas import CALENDAR_YEARS
from rateplan.tables.variables import Categorical, Continuous

LEADING_DIGITS = (1, 2, 2.5, 5, 7.5)
ROUND_AMOUNTS = [round(digits * 10.0**power, 3) for power in range(-2, 8) for digits in LEADING_DIGITS]
NEAR_YEARS = (0, -1, 1, -2, 2, -5, 5)
LEAST_EFFECT = 0.005  # of the premium. A charge below this makes a poor example


def plausible(plan: Plan, risk: Risk) -> Risk:
    """A ratable risk keeps its bands, its coverages and its charges, and any value that the spec gives."""
    choices = Choices(plan)
    given = {(each.column, text) for each in choices.inputs for text in (each.example, each.missing)}
    on_curves = {each.column for each in choices.variables if isinstance(each, Continuous)}
    for column, is_date in choices.amount_columns.items():
        if column not in on_curves and (column, risk[column]) not in given:
            texts = _near_dates(risk[column]) if is_date else _near_amounts(risk[column])
            risk = _best(choices, risk, column, texts) if texts else risk
    return risk


def at_neutral_levels(plan: Plan, risk: Risk) -> Risk:
    """A risk at its bases, except where a base carries a credit or surcharge and another level carries none."""
    choices = Choices(plan)
    tables = [table for page in plan.pages for table in page.tables.values()]
    for variable in choices.variables:
        own = [table for table in tables if list(table.keys) == [variable.name]]
        if own and isinstance(variable, Categorical) and not any(variable.name in each.when for each in plan.coverages):
            neutral = [key for at, key in enumerate(variable.levels) if all(each.factors[at] == 1 for each in own)]
            if neutral and variable.base not in neutral:
                moved = risk | (choices.at(variable, neutral[0]) or {})
                risk = moved if Trial(plan, [moved]).is_ratable[0] else risk
    return risk


def _near_amounts(text: str) -> list[str]:
    """The nearest comes first. A year stays as it is, and a whole number stays whole."""
    amount = parse_number(text)
    if amount is None or amount <= 0 or amount in CALENDAR_YEARS:
        return []
    amounts = [each for each in ROUND_AMOUNTS if amount % 1 or not each % 1]
    return [spell(each) for each in sorted(amounts, key=lambda each: abs(math.log(each / amount)))]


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
