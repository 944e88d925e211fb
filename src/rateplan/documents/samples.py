"""Made-up risks for worked examples and premium profiles. None is ever taken from the book."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rateplan.decimals import half_up, places_for
from rateplan.memory import remembered
from rateplan.plan.lines import columns_read, line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Risk, split_value, usual_value
from rateplan.rating.made_up.nearest import RiskMaker, risk_maker
from rateplan.rating.made_up.plausible import may_be_a_count, plausible, serving, with_round_amounts
from rateplan.rating.made_up.trial import Trial
from rateplan.rating.made_up.wishes import all_of, derived_keys_wish, every_charge_wish, served_wish
from rateplan.rating.rated import Rated
from rateplan.tables.samples import example_value
from rateplan.tables.variables import Banded, Continuous, Key, Variable

MAX_OFF_BASE = 10  # variables of one example

Values = dict[str, str | None]  # by column


def risk_values(plan: Plan, keys: dict[str, Key]) -> Values:
    """The ratable risk nearest to these keys, with the coverages that they serve. With none, the usual risk."""
    maker = risk_maker(plan)
    risk = _risk_at(maker, keys)
    return _as_values(with_round_amounts(maker.choices, risk, risk))


def stated_values(plan: Plan, stated: Risk) -> Values:
    """The usual risk with these columns as stated, and with the coverages that they serve."""
    maker = risk_maker(plan)
    risk = with_round_amounts(maker.choices, maker.usual, maker.usual) | stated
    return _as_values(serving(maker, risk, stated, held=stated) if Trial(plan, [risk]).is_ratable[0] else risk)


def _risk_at(maker: RiskMaker, keys: dict[str, Key]) -> Risk:
    if not keys:
        return maker.usual
    wanted = columns_at(maker.plan, keys)
    derived = {each.name: keys[each.name] for each in maker.derived if each.name in keys}
    wish = all_of([derived_keys_wish(derived), served_wish(maker.plan, wanted)])
    return maker.nearest(maker.usual | wanted, held=wanted, wish=wish)


def _as_values(risk: Risk) -> Values:
    return {column: text or None for column, text in risk.items()}


def columns_at(plan: Plan, keys: dict[str, Key]) -> Risk:
    """The values that put variables at these keys, as far as they have columns of their own."""
    risk: Risk = {}
    for name in plan.used():
        variable = plan.variables[name]
        if name in keys and variable.columns and (text := usual_value(plan, variable, keys[name])) is not None:
            risk |= split_value(variable.columns, text)
    return risk


def risk_frame(risks: Sequence[Mapping[str, str | None]]) -> pd.DataFrame:
    return pd.DataFrame([{column: text or "" for column, text in risk.items()} for risk in risks], dtype="str")


def unread_columns(rated: Rated) -> set[str]:
    """Those that serve only the tables of coverages which none of these risks has."""
    plan = rated.plan
    unread = {line_name("variable", name) for name in plan.used() if not np.any(rated.reading([name]))}
    return set(plan.columns()) - set(columns_read(line for line in plan.calculation.used if line.name not in unread))


@remembered
def example_risks(plan: Plan) -> list[Values]:
    """A risk off its bases, between printed amounts and with its charges, and one where a curve is extended.

    There are none if no risk can be rated.
    """
    maker = risk_maker(plan)
    if maker.problem:
        return []
    start = maker.usual | columns_at(plan, _off_base_keys(maker)) | maker.choices.of_one_risk
    examples = [each.column for each in maker.choices.inputs if each.example is not None]
    risks = [maker.nearest(start, held=examples, wish=every_charge_wish)]
    if beyond := _extended_keys(maker):
        risks.append(_risk_at(maker, beyond))
    trial = Trial(plan, [plausible(plan, risk) for risk in risks])
    return [_as_values(risk) for risk in itertools.compress(trial.risks, trial.is_ratable)]


def _off_base_keys(maker: RiskMaker) -> dict[str, Key]:
    """Some variables off their bases, each curve between printed amounts, and the levels that coverages need."""
    plan = maker.plan
    variables = maker.choices.variables
    keys = {each.name: _off_base(each) for each in _varied(variables)}
    for page in reversed(plan.pages):
        for name, points in page.first.points.items():
            if not plan.variables[name].mapping:
                low, high = points[len(points) // 2 - 1 :][:2]
                keys[name] = _between(plan.variables[name], float(low), float(high))
    return keys | {name: levels[0] for each in plan.coverages for name, levels in each.when.items()}


def _extended_keys(maker: RiskMaker) -> dict[str, Key]:
    """An amount above the table, for each curve that is extended."""
    return {
        each.name: min(_round_amount(each, each.high + 0.37 * (each.top - each.high)), each.top)
        for each in maker.choices.variables
        if isinstance(each, Continuous) and each.limit and not each.mapping
    }


def _varied(variables: list[Variable]) -> list[Variable]:
    """Those that an example moves off their base. No real risk is unusual in everything."""
    step = max(1, math.ceil(len(variables) / MAX_OFF_BASE))
    return variables[::step]


def _between(variable: Variable, low: float, high: float) -> float:
    """The roundest amount that lies well between two printed ones. A count that has none there takes the higher."""
    amount = low + 0.4 * (high - low)
    places = places_for(high - low, 1)
    for rounded in (float(half_up(amount, places + more)) for more in (0, 1)):
        if low < rounded < high and not (may_be_a_count(variable) and rounded % 1):
            return rounded
    return float(math.floor(high))


def _off_base(variable: Variable) -> Key:
    """The middle of a list is more usual than its end."""
    keys = spread_keys(variable, 3)
    preferred = [*keys[1:2], *spread_keys(variable, 4)[1:-1], *keys]
    return next((key for key in preferred if key != variable.base), variable.base)


def spread_keys(variable: Variable, count: int) -> list[Key]:
    """Up to `count` keys from one end of a variable to the other. Amounts are round."""
    if isinstance(variable, Continuous) and variable.mapping:
        keys: list[Key] = [*sorted({float(amount) for amount in variable.mapping.values()})]
    elif isinstance(variable, Continuous):
        spacing = np.geomspace if variable.low > 0 else np.linspace
        amounts = spacing(variable.low, variable.high, count + 2)[1:-1]
        keys = [float(np.clip(_round_amount(variable, amount), variable.low, variable.high)) for amount in amounts]
    else:
        levels = variable.bands if isinstance(variable, Banded) else variable.levels
        keys = [level for level in levels if not variable.mapping or example_value(variable, level)]
    return list(dict.fromkeys(keys[at] for at in np.linspace(0, len(keys) - 1, count).round().astype(int) if keys))


def _round_amount(variable: Variable, amount: float) -> float:
    """To two digits, but a year to the year, and a count to a whole number."""
    places = places_for(amount, 2) if variable.has_commas else 0
    return float(half_up(amount, min(places, 0) if may_be_a_count(variable) else places))
