"""The changes in a table's whole factor among which the lowest and the highest lie. Not all are at printed cells."""

from collections.abc import Iterator

import numpy as np

from rateplan.decimals import Array
from rateplan.documents.table_changes import TableChange
from rateplan.impact.counterparts import twins
from rateplan.impact.current_factors import current_whole_factors, keeps_its_levels
from rateplan.impact.overlaps import redefined
from rateplan.memory import remembered
from rateplan.tables.variables import Continuous


def known_moves(change: TableChange, owner: str | None) -> Array:
    """A row that takes in several current factors counts by the furthest of them, and not by their average."""
    table = change.page.tables[owner]
    whole = change.owner_factors(owner, table.keys, whole=True, with_interval=False)
    lowest, highest = _current_extremes(change, owner)
    is_mixed = lowest < highest
    at_cells = (whole["proposed"] / whole["current"] - 1)[change.moved(owner) & ~is_mixed]
    within = np.concatenate([(whole["proposed"] / each - 1)[is_mixed] for each in (lowest, highest)])
    moves = np.concatenate([at_cells, within[np.abs(within) > 1e-9], *_off_the_points(change, owner)])
    return np.asarray(moves[~np.isnan(moves)])


@remembered
def averages_current_factors(change: TableChange) -> bool:
    """Whether any row's current factor is the book's average of several, as a wider band's is."""
    has_book = change.build.tally is not None
    return has_book and any(np.less(*_current_extremes(change, owner)).any() for owner in change.page.tables)


def trades_few_values(change: TableChange) -> bool:
    """Whether a variable's levels stay while a few of its values, such as ZIP codes, are reassigned."""
    current = change.build.current
    variables = (change.plan.variables[name] for name in change.page.first.keys)
    return current is not None and any(
        redefined(current, each) and keeps_its_levels(current, change.plan, each) for each in variables
    )


def other_amounts(change: TableChange, name: str) -> tuple[float, ...]:
    """Where a curve prints no factor, yet its change may be greatest: the limits, and the current curve's points.

    Between these and its own points both curves are straight, so the change lies between that at either end.
    """
    table = change.page.first
    variable = change.plan.variables[name]
    assert isinstance(variable, Continuous)
    amounts = {variable.top}
    if current := change.build.current:
        for twin in (each for each in twins(current, variable) if isinstance(each, Continuous)):
            curves = (page.first for page in current.pages if page.first.name == table.name)
            amounts |= {twin.top, *(float(point) for curve in curves for point in curve.keys.get(twin.name, ()))}
    amounts -= set(table.points[name].tolist())
    return tuple(sorted(amount for amount in amounts if variable.low <= amount <= variable.top))


def _current_extremes(change: TableChange, owner: str | None) -> tuple[Array, Array]:
    """The lowest and the highest current factor in each cell. They are NaN unless a variable is defined anew."""
    build = change.build
    table = change.page.tables[owner]
    current = build.current
    if change.is_dropped or not (current and any(redefined(current, build.plan.variables[n]) for n in table.keys)):
        unknown = np.full(len(table.factors), np.nan)
        return unknown, unknown
    lowest = current_whole_factors(current, build.plan, owner, table, build.overlaps, "lowest")
    return lowest, current_whole_factors(current, build.plan, owner, table, build.overlaps, "highest")


def _off_the_points(change: TableChange, owner: str | None) -> Iterator[Array]:
    table = change.page.tables[owner]
    for name in table.points if change.status != "unchanged" else ():
        if amounts := other_amounts(change, name):
            keys = table.keys | {name: amounts}
            own = change.owner_factors(owner, keys, whole=False, with_interval=False)
            whole = change.owner_factors(owner, keys, whole=True, with_interval=False) if change.adjusts else own
            is_moved = ~np.isclose(own["current"], own["proposed"], rtol=1e-9, atol=0)
            yield (whole["proposed"] / whole["current"] - 1)[is_moved]
