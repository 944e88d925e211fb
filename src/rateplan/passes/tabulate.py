"""From exact tables to printable ones: points on curves, the rule above the range, and rounding."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rateplan.data.known_risks import KnownRisks
from rateplan.decimals import Array, round_rate
from rateplan.errors import InputError
from rateplan.model.grids import Spread, spread_of, table_points
from rateplan.model.lowering import Lowered
from rateplan.model.points import KeptPoints, axes_of
from rateplan.plan.indicated import Indicated
from rateplan.plan.plan import Plan
from rateplan.tables.rounding import round_table, straight_on
from rateplan.tables.table import EachAdditional, Keys, Table, grid
from rateplan.tables.variables import Continuous

MAX_ADJUSTMENT = 1000.0  # up or down, in a grid of amounts where no known risk is near it


def tabulate(
    plan: Plan, kept: KeptPoints | None = None, known: KnownRisks | None = None, earlier: Plan | None = None
) -> Plan:
    """Give each coverage its indicated base rate and tables, with nothing selected or rounded yet.

    A grid of amounts that cannot be fine everywhere has the points that it had in the `earlier` plan or, with none,
    those that serve the `known` risks.
    """
    indications = [Indicated(coverage, plan.variables) for coverage in plan.coverages]
    lowered = [indicated.lowered for indicated in indications]
    filed = (table for coverage in (earlier.coverages if earlier else ()) for table in coverage.tables)
    before = {table.name: table for table in filed if not table.typed}
    keys: dict[str, Keys] = {}
    spreads: dict[str, Spread | None] = {}
    for name, names in {name: names for each in lowered for name, names in each.tables.items()}.items():
        variables = {each: plan.variables[each] for each in names}
        axes = axes_of(names, [each for each in lowered if name in each.tables], kept)
        if known and len(axes) > 1:
            spreads[name] = spread_of(known.batches(list(variables.values())), variables)
        points = table_points(axes, spreads.get(name), before.get(name))
        keys[name] = {each: points[each] if isinstance(it, Continuous) else it.levels for each, it in variables.items()}
    order = {name: position for position, name in enumerate(plan.variables)}
    coverages = []
    for indicated in indications:
        tables = [_table(indicated.lowered, name, keys[name], spreads.get(name)) for name in indicated.lowered.tables]
        tables += indicated.typed.values()
        locked = {table.name for table in indicated.coverage.tables if table.locked}
        tables = [replace(table, locked=True) if table.name in locked else table for table in tables]
        tables.sort(key=lambda table: (len(table.keys), [order[name] for name in table.keys]))
        rate = _checked(indicated.base_rate, "The base rate")
        coverages.append(
            replace(
                indicated.coverage,
                tables=tuple(tables),
                indicated_rate=rate,
                selected_rate=rate,
                base_rate=rate,
            )
        )
    return replace(plan, coverages=tuple(coverages))


def points_of(tables: Iterable[Table]) -> KeptPoints:
    return {(table.name, name): points.tolist() for table in tables for name, points in table.points.items()}


def _table(lowered: Lowered, name: str, keys: Keys, spread: Spread | None) -> Table:
    names = lowered.tables[name]
    with np.errstate(over="ignore"):
        factors = lowered.factor(names, grid(keys, lowered.variables))
        if sum(isinstance(lowered.variables[each], Continuous) for each in names) > 1:
            factors = _within_reason(factors, lowered.factor(names, spread.risks) if spread else np.ones(1))
    for extreme in (factors.min(), factors.max()):
        _checked(extreme, f"A factor of the table {name}")
    source = " × ".join(dict.fromkeys(effect.source for effect in lowered.effects_on(names)))
    return replace(Table.of(name, keys, factors), source=source, each_additional=_each_additional(lowered, names))


def _within_reason(factors: Array, at_risks: Array) -> Array:
    """A product of amounts can run to 1e40 in an empty corner. No cell goes far past what any known risk has."""
    least = min(1 / MAX_ADJUSTMENT, at_risks.min() / 10)
    most = max(MAX_ADJUSTMENT, at_risks.max() * 10)
    return factors.clip(least, most)


def _checked(number: float, what: str) -> float:
    if not 1e-30 < number < 1e30:
        raise InputError(f"{what} comes to {number:g}. Check the coefficients, and the units and ranges of amounts.")
    return number


def _each_additional(lowered: Lowered, names: tuple[str, ...]) -> EachAdditional | None:
    """A main curve is extended by the straight line that meets the model again at the limit."""
    variable = lowered.variables[names[0]]
    if len(names) > 1 or not isinstance(variable, Continuous) or variable.limit is None:
        return None
    at_end, at_limit = lowered.factor(names, {variable.name: np.array([variable.high, variable.limit])})
    return straight_on(variable, [(at_limit - at_end) / (variable.limit - variable.high)])


def round_plan(plan: Plan) -> Plan:
    """File the selected factors and the balanced base rates. Doing it again changes nothing."""
    coverages = []
    for coverage in plan.coverages:
        rate = coverage.selected_rate * coverage.off_balance
        as_typed = rate == coverage.given_rate
        tables = tuple(round_table(table, plan.factor_decimals) for table in coverage.tables)
        coverages.append(
            replace(coverage, tables=tables, base_rate=rate if as_typed else round_rate(rate, plan.base_rate_decimals))
        )
    return replace(plan, coverages=tuple(coverages))
