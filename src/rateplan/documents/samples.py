"""Made-up risks for worked examples and premium profiles. None is ever taken from the book."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rateplan.decimals import Array, half_up, places_for, spell
from rateplan.formulas.tree import Name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Risk, split_value
from rateplan.rating.made_up.nearest import RiskMaker, derived_keys_wish, no_wish, risk_maker
from rateplan.rating.made_up.plausible import may_be_a_count
from rateplan.rating.made_up.trial import Trial
from rateplan.tables.samples import example_value
from rateplan.tables.variables import Banded, Continuous, Key, Variable

MAX_OFF_BASE = 10  # variables of one example

Values = dict[str, str | None]  # by column


def risk_values(plan: Plan, keys: dict[str, Key]) -> Values:
    """The ratable risk nearest to these keys, and otherwise the usual one. A key may also be an input's value."""
    maker = risk_maker(plan)
    wanted = columns_at(plan, keys)
    derived = {each.name: keys[each.name] for each in maker.derived if each.name in keys}
    risk = maker.nearest(maker.usual | wanted, held=wanted, wish=derived_keys_wish(derived)) if keys else maker.usual
    return {column: text or None for column, text in risk.items()}


def columns_at(plan: Plan, keys: dict[str, Key]) -> Risk:
    """The values that put variables at these keys, as far as they have columns of their own, and inputs at theirs."""
    risk: Risk = {}
    for name in plan.used():
        variable = plan.variables[name]
        if name in keys and variable.columns and (text := example_value(variable, keys[name])) is not None:
            risk |= split_value(variable.columns, text)
    for name, key in keys.items():
        if name in plan.inputs and name not in plan.variables:
            risk[plan.inputs[name].column] = key if isinstance(key, str) else spell(key)
    return risk


def risk_frame(risks: Sequence[Mapping[str, str | None]]) -> pd.DataFrame:
    return pd.DataFrame([{column: text or "" for column, text in risk.items()} for risk in risks], dtype="str")


def example_keys(plan: Plan) -> list[dict[str, Key]]:
    """A risk off its bases, between printed amounts and with its charges, and one where a curve is extended.

    There are none if no risk can be rated.
    """
    maker = risk_maker(plan)
    if maker.problem:
        return []
    variables = maker.choices.variables
    keys = {each.name: each.base for each in variables} | {each.name: _off_base(each) for each in _varied(variables)}
    for page in reversed(plan.pages):
        for name, points in page.first.points.items():
            if name in keys and not plan.variables[name].mapping:
                low, high = points[len(points) // 2 - 1 :][:2]
                keys[name] = _between(plan.variables[name], float(low), float(high))
    keys |= {name: levels[0] for each in plan.coverages for name, levels in each.when.items() if name in keys}
    beyond: dict[str, Key] = {
        each.name: min(_round_amount(each, each.high + 0.37 * (each.top - each.high)), each.top)
        for each in variables
        if isinstance(each, Continuous) and each.limit and not each.mapping
    }
    keys = _with_charges(maker, keys)
    return [keys, beyond] if beyond else [keys]


def _with_charges(maker: RiskMaker, keys: dict[str, Key]) -> dict[str, Key]:
    start = maker.usual | columns_at(maker.plan, keys)
    examples = [each.column for each in maker.choices.inputs if each.example is not None]
    risk = maker.nearest(start, held=examples, wish=_idle_lines)
    changed = {column for column in start if risk[column] != start[column]}
    keys = keys | {each.name: risk[each.column] for each in maker.choices.inputs if each.column in changed}
    for variable in maker.choices.variables:
        if changed.intersection(variable.columns):
            code = Trial(maker.plan, [risk]).rated.risks[variable.name][0]
            keys[variable.name] = float(code) if isinstance(variable, Continuous) else variable.levels[code]
    return keys


def _idle_lines(trial: Trial) -> Array:
    """How many coverages and named amounts are zero for each risk, or make no difference to its premium."""
    lines = [line.name for line in trial.plan.calculation.of_kind("line", "coverage") if line.type == "number"]
    idle = [(trial.values(Name(name)) == 0) | ~trial.shown[name] for name in lines]
    return sum(idle, start=no_wish(trial))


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
    preferred = [*keys[1:2], *keys]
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
