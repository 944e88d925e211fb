"""The current plan's factors on the proposed plan's cells and bases, even where bands or variables differ.

A proposed level may span several current ones, as a new territory spans ZIP codes. Its current factor is then their
average over the book. Without risks to weigh them by, it has one only where they all agree. But where a
hand-set table's levels only trade a few ZIP codes, each level that stays is set against its own current factor.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.impact.counterparts import counterparts, twins
from rateplan.impact.overlaps import KEY, RISKS, Overlaps, is_unchanged, overlap_of
from rateplan.model.lowering import difference
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table
from rateplan.tables.variables import Categorical, Key, Risks, Variable, base_risk, take

Figure: TypeAlias = Literal["average", "lowest", "highest"]  # of the current factors within a proposed cell
AT_BASE = -1  # the position of a variable's base, after a table's own keys


@dataclass(frozen=True, eq=False)
class _Members:
    """The current levels or amounts within each of some keys of a proposed variable, in order of those keys."""

    counts: Array  # for each key
    weights: Array  # for each member, against the others of its key; NaN if there are others and no book weighs them
    codes: Risks  # for each member, by current variable

    @classmethod
    def of(cls, overlap: pd.DataFrame, keys: int) -> "_Members":
        overlap = overlap.sort_values(KEY, kind="stable")
        codes = {str(name): column.to_numpy() for name, column in overlap.drop(columns=[KEY, RISKS]).items()}
        counts = np.bincount(overlap[KEY], minlength=keys)
        is_alone = counts[overlap[KEY]] == 1
        return cls(counts, np.where(is_alone, 1.0, overlap[RISKS]), codes)

    @classmethod
    def one_each(cls, name: str, codes: Array) -> "_Members":
        """Of a variable that both plans define alike."""
        return cls(np.ones(len(codes), dtype=np.intp), np.ones(len(codes)), {name: codes})

    def within(self, positions: Array) -> tuple[Array, Array]:
        """Every member of the keys at these positions, and the entry of `positions` that it belongs to."""
        counts = self.counts[positions]
        entries = np.repeat(np.arange(len(positions)), counts)
        ends = self.counts.cumsum()[positions]
        return np.arange(len(entries)) + (ends - counts.cumsum())[entries], entries


def current_factors(current: Plan, plan: Plan, coverage: str | None, table: Table, book: Overlaps) -> Array:
    """For each cell of a proposed table, the current plan's factor, or NaN where it has no one factor.

    `coverage` is None for a table that a step applies.
    """
    old = counterparts(current, plan).get(coverage or "")
    if old is None and coverage is not None:
        return np.full(len(table.factors), np.nan)
    tables = _concerned(current, plan, old.tables if old else current.step_tables, table.keys)
    members = _members(current, plan, table.keys, {name for each in tables for name in each.keys}, book)
    base = {name: np.full(1, AT_BASE) for name in plan.variables}
    cells = dict(zip(table.keys, np.indices(table.shape).reshape(len(table.shape), -1), strict=True))
    namesake = [each for each in tables if each.name == table.name]
    if table.typed and namesake and _has_same_bases(current, plan, table):  # it need not be 1.000 at the base
        logs = _log_average(current, namesake, members, base | cells)
    else:
        logs = difference(partial(_log_average, current, tables, members), table.variables, cells, base)
    return np.broadcast_to(np.exp(logs).round(12), len(table.factors))


def current_whole_factors(
    current: Plan, plan: Plan, coverage: str | None, table: Table, book: Overlaps, figure: Figure = "average"
) -> Array:
    """The same for a table's whole factor: in an interaction, the adjustment times the tables of its own variables.

    The table may have other points than the filed one, to draw a curve.
    """
    old = counterparts(current, plan).get(coverage or "")
    if old is None and coverage is not None:
        return np.full(len(table.factors), np.nan)
    typed = [each for each in (plan.coverage(coverage).tables if coverage else plan.step_tables) if each.typed]
    within = {each.name for each in typed if each.keys.keys() <= table.keys.keys()}
    apart = {each.name for each in typed} - within  # these are compared on their own pages
    tables = _concerned(current, plan, old.tables if old else current.step_tables, table.keys)
    tables = [each for each in tables if each.name not in apart]
    members = _members(current, plan, table.keys, {name for each in tables for name in each.keys}, book)
    base = {name: np.full(1, AT_BASE) for name in plan.variables}
    cells = dict(zip(table.keys, np.indices(table.shape).reshape(len(table.shape), -1), strict=True))
    logs = np.log(_within_cells(current, tables, members, base | cells)[figure])
    rebased = [each for each in tables if each.name not in within or not _has_same_bases(current, plan, table)]
    logs = logs - _log_average(current, rebased, members, base)
    return np.broadcast_to(np.exp(logs).round(12), len(table.factors))


def current_base_factor(current: Plan, plan: Plan, coverage: str, book: Overlaps) -> float:
    """What restating takes out of a coverage's current factors, and so belongs in its current base rate."""
    old = counterparts(current, plan)[coverage]
    own = plan.coverage(coverage).tables
    as_printed = {each.name for each in own if each.typed and _has_same_bases(current, plan, each)}
    tables = _concerned(current, plan, old.tables, {name for each in own for name in each.keys})
    tables = [each for each in tables if each.name not in as_printed]
    if not tables:
        return 1.0
    members = _members(current, plan, {}, {name for each in tables for name in each.keys}, book)
    base = {name: np.full(1, AT_BASE) for name in plan.variables}
    return float(_within_cells(current, tables, members, base)["average"].round(12)[0])


def _concerned(current: Plan, plan: Plan, tables: Iterable[Table], names: Iterable[str]) -> list[Table]:
    """Those of the current tables that rate on what any of these proposed variables stands for."""
    earlier = {twin.name for name in names for twin in twins(current, plan.variables[name])}
    return [each for each in tables if earlier & each.keys.keys()]


def keeps_its_levels(current: Plan, plan: Plan, variable: Variable) -> bool:
    """Whether it has a hand-set table, and most values of its mapping stay where they were."""
    old = current.variables.get(variable.name)
    is_typed = any(table.typed and variable.name in table.keys for page in plan.pages for table in page.tables.values())
    if old is None or not is_typed or not isinstance(variable, Categorical):
        return False
    return 2 * len(variable.mapping.items() & old.mapping.items()) > len(variable.mapping)


def _of_new_levels(current: Plan, variable: Variable, book: Overlaps) -> Overlaps:
    """The book's risks in the levels that the current plan lacks, which have no factor of their own to go by."""
    if variable.name not in book:
        return {}
    sums = book[variable.name]
    kept = [level for level in _levels(variable) if level in _levels(current.variables[variable.name])]
    return {variable.name: sums[~sums.index.get_level_values(KEY).isin(variable.codes(kept))]}


def _levels(variable: Variable) -> Mapping[str, int]:
    return variable.positions if isinstance(variable, Categorical) else {}


def _has_same_bases(current: Plan, plan: Plan, table: Table) -> bool:
    own = [plan.variables[name] for name in table.keys]
    return all(twin.base == variable.base for variable in own for twin in twins(current, variable))


def _members(
    current: Plan, plan: Plan, own: Mapping[str, Sequence[Key]], wanted: set[str], book: Overlaps
) -> dict[str, _Members]:
    """By proposed variable. Where two of them stand for one wanted current variable, a table's `own` is taken."""
    members = {}
    zoned = {each.variable for each in plan.zonings}
    for variable in sorted(plan.variables.values(), key=lambda each: (each.name not in own, each.name in zoned)):
        if found := [twin for twin in twins(current, variable) if twin.name in wanted]:
            wanted = wanted - {twin.name for twin in found}
            keys = (*own.get(variable.name, ()), variable.base)
            if is_unchanged(variable, found):
                members[variable.name] = _Members.one_each(found[0].name, variable.codes(keys))
            else:
                seen = _of_new_levels(current, variable, book) if keeps_its_levels(current, plan, variable) else book
                members[variable.name] = _Members.of(overlap_of(current, variable, keys, found, seen), len(keys))
    return members


def _log_average(current: Plan, tables: list[Table], members: dict[str, _Members], positions: Risks) -> Array:
    return np.asarray(np.log(_within_cells(current, tables, members, positions)["average"]))


def _within_cells(
    current: Plan, tables: list[Table], members: dict[str, _Members], positions: Risks
) -> dict[Figure, Array]:
    """The product of the current tables over the members, at some positions among the proposed keys."""
    count = max(map(len, positions.values()))
    cells = np.arange(count)
    weights = np.ones(count)
    risks: Risks = {}
    for name, each in members.items():
        chosen, entries = each.within(np.broadcast_to(positions[name], count)[cells])
        cells = cells[entries]
        weights = weights[entries] * each.weights[chosen]
        risks = take(risks, entries) | take(each.codes, chosen)
    factors = np.ones(len(cells))
    for table in tables:
        coded = base_risk({name: current.variables[name] for name in table.keys}) | risks
        factors = factors * table.look_up(coded)
        if table.referred:
            factors = np.where(table.refers(coded), np.nan, factors)
    return _figures(cells, factors, weights, count)


def _figures(cells: Array, factors: Array, weights: Array, count: int) -> dict[Figure, Array]:
    """By cell. Where its members agree, the average needs no weights. NaN is a member with no factor."""
    lowest = np.full(count, np.nan)
    highest = np.full(count, np.nan)
    np.fmin.at(lowest, cells, factors)
    np.fmax.at(highest, cells, factors)
    counts = ~np.isnan(factors * weights)
    sums = np.bincount(cells[counts], (factors * weights)[counts], count)
    totals = np.bincount(cells[counts], weights[counts], count)
    average = np.where(lowest == highest, lowest, sums / np.where(totals > 0, totals, np.nan))
    return {"average": average, "lowest": lowest, "highest": highest}
