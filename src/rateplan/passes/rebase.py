"""Moving bases. Indicated rates stay as they are, selections carry over, and the tables are derived again."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rateplan.errors import InputError, located
from rateplan.model.lowering import Lowered, table_effect
from rateplan.model.points import KeptPoints
from rateplan.passes.lock import require_unlocked
from rateplan.passes.tabulate import round_plan, tabulate
from rateplan.passes.zoned_tables import by_level, by_zone
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.plan.steps import named_tables
from rateplan.plan.trail import Entry
from rateplan.plan.zoning import Zoning
from rateplan.tables.samples import SAMPLE_SIZE, sample_risks
from rateplan.tables.table import EachAdditional, Table, grid, table_name
from rateplan.tables.variables import Categorical, Variable


def rebase(plan: Plan, bases: Mapping[str, object]) -> Plan:
    variables = dict(plan.variables) | {name: _moved(plan, name, base) for name, base in bases.items()}
    for zoning in plan.zonings:
        variables |= _in_step(zoning, variables, bases)
    moved = {name for name in variables if variables[name].base != plan.variables[name].base}
    if not moved:
        return plan
    fresh = round_plan(_zoned_as(plan, _derived_again(by_level(plan), variables, moved), variables))
    _require_locks_held(plan, fresh)
    names = ", ".join(f"{name} to {variables[name].label(variables[name].base)}" for name in bases if name in moved)
    effect = f"No indicated rate changes; filed rates move by up to {_shift(plan, fresh):.3%}."
    return fresh.noting(Entry("rebase", f"Moved the base of {names}. {effect}"))


def _require_locks_held(old: Plan, new: Plan) -> None:
    for coverage in old.coverages:
        for table in (table for table in coverage.tables if table.locked):
            after = new.coverage(coverage.name).table(table.name)
            if after is None or after.factors != table.factors:
                with located("rebase"):
                    require_unlocked(old, table)


def _derived_again(plan: Plan, at_new_bases: dict[str, Variable], moved: set[str]) -> Plan:
    variables = {name: at_new_bases[name] for name in plan.variables}
    coverages = tuple(_release(plan, coverage, moved) for coverage in plan.coverages)
    moved_plan = replace(plan, variables=variables, coverages=coverages)
    fresh = tabulate(moved_plan, _selected_points(plan), earlier=plan).without(*plan.dropped)
    coverages = tuple(_carry_over(*pair, fresh) for pair in zip(plan.coverages, fresh.coverages, strict=True))
    return replace(fresh, coverages=coverages)


def _in_step(zoning: Zoning, variables: dict[str, Variable], bases: Mapping[str, object]) -> dict[str, Variable]:
    """The base zone is that of the base level, so moving either may move the other."""
    variable = variables[zoning.variable]
    zone = variables[zoning.name]
    assert isinstance(variable, Categorical)
    assert isinstance(zone, Categorical)
    holder = zone.levels[zoning.zones[variable.positions[variable.base]]]
    if holder == zone.base or zone.name not in bases:
        return {zone.name: replace(zone, base=holder)}
    if variable.name in bases:
        raise InputError(f"{variable.name} {variable.base} is in {zone.name} {holder}. Move the base of only one.")
    return {variable.name: replace(variable, base=variable.levels[zoning.members[zone.positions[zone.base]]])}


def _zoned_as(old: Plan, plan: Plan, variables: dict[str, Variable]) -> Plan:
    """The plan with the old one's zones, whose indicated factors are lowered at the new bases."""
    for zoning in old.zonings:
        zone = variables[zoning.name]
        assert isinstance(zone, Categorical)
        plan = by_zone(plan, zoning, zone)
    zones = {zoning.name for zoning in old.zonings}
    for before in old.coverages:
        zoned = [replace(table, factors=table.indicated) for table in before.tables if zones & table.keys.keys()]
        as_typed = {plan.zoned_name(name) for name in plan.exact[before.name].typed}
        lowered = Lowered([table_effect(table) for table in zoned if table.name not in as_typed], plan.variables)
        for table in (table for table in plan.coverage(before.name).tables if zones & table.keys.keys()):
            if table.name in as_typed:
                indicated = next(each.indicated for each in zoned if each.name == table.name)
            else:
                indicated = tuple(lowered.factor(table.variables, grid(table.keys, plan.variables)).tolist())
            plan = plan.with_coverage(plan.coverage(before.name).with_table(replace(table, indicated=indicated)))
    return plan


def _moved(plan: Plan, name: str, base: object) -> Variable:
    with located(f"rebase({name}=...)"):
        variable = plan.variable(name)
        key: Any = variable.key(base)
        if key != variable.base and (not variable.rated or name in plan.dropped):
            raise InputError(f"{name} is held at its base, which therefore sets the rates. Change it in the spec.")
        return replace(variable, base=key)


def _selected_points(plan: Plan) -> KeptPoints:
    """A selected table keeps its points, and lends them to the tables that its selections can move into."""
    tables = [table for coverage in plan.coverages for table in coverage.tables]
    kept: dict[tuple[str, str], list[float]] = {}
    for selected in (table for table in tables if table.selected != table.indicated):
        for size in range(1, len(selected.keys) + 1):
            for names in itertools.combinations(selected.keys, size):
                for name in selected.points.keys() & names:
                    kept.setdefault((table_name(names, plan.variables), name), []).extend(
                        selected.points[name].tolist()
                    )
    return kept


def _release(plan: Plan, coverage: Coverage, moved: set[str]) -> Coverage:
    """Let the hand-set tables of the moved variables be lowered, and so be 1.000 at the new base, unless locked."""
    locked = {table.name for table in coverage.tables if table.locked}
    given = tuple(
        replace(table, typed=False)
        if moved & set(table.keys) and table.name == table_name(table.keys, plan.variables) and table.name not in locked
        else table
        for table in coverage.given
    )
    shifting = {name for table in coverage.tables if moved & set(table.keys) for name in table.keys}
    for name in named_tables(coverage.steps):
        if coverage.table(name) and shifting.issuperset(name.split(":")):
            raise InputError(f"The table {name} is under a floor, which a new base would alter. Change it in the spec.")
    return replace(coverage, given=given)


def _carry_over(old: Coverage, new: Coverage, plan: Plan) -> Coverage:
    """Lower the departures from the indicated tables at the new bases, and select them again."""
    effects = []
    for table in old.tables:
        same = new.table(table.name)
        if same and same.typed:
            new = new.with_table(table)
        elif table.selected != table.indicated:
            departures = table.array("selected") / table.array("indicated")
            effects.append(table_effect(Table.of(table.name, table.keys, departures)))
    lowered = Lowered(effects, plan.variables)
    chosen = {(entry.coverage, entry.table) for entry in plan.trail}
    for table in new.tables:
        if table.name in lowered.tables:
            departures = lowered.factor(table.variables, grid(table.keys, plan.variables))
            table = table.select(table.array("selected") * departures)
        if (new.name, table.name) in chosen and not table.typed:
            table = _with_selected_rule(table, old.table(table.name))
        new = new.with_table(table)
    return replace(new, selected_rate=new.indicated_rate * lowered.constant * (old.selected_rate / old.indicated_rate))


def _with_selected_rule(table: Table, old: Table | None) -> Table:
    """A selected curve goes on above its last point as it did before, in proportion."""
    if not (old and old.each_additional and table.each_additional):
        return table
    add = old.each_additional.add[0] * table.selected[-1] / old.selected[-1]
    return replace(table, each_additional=EachAdditional(old.each_additional.per, (float(f"{add:.4g}"),)))


def _shift(old: Plan, new: Plan) -> float:
    """The largest change in a coverage's filed rate, over made-up risks."""
    inside, beyond = (sample_risks(old.variables, SAMPLE_SIZE // 2, extended) for extended in (False, True))
    risks = {name: np.concatenate([inside[name], beyond[name]]) for name in inside}
    ratios = [
        after.rates(risks) / before.rates(risks) for before, after in zip(old.coverages, new.coverages, strict=True)
    ]
    return max(float(np.abs(ratio - 1).max()) for ratio in ratios)
