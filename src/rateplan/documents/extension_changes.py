"""How a curve changes above its last point: the "each additional" amounts, and the factor at the limit."""

import math
from dataclasses import dataclass

from rateplan.decimals import places_of
from rateplan.documents.change_extremes import other_amounts
from rateplan.documents.formats import CHANGE, fixed
from rateplan.documents.names import combined_format
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Column, PrintedTable
from rateplan.tables.table import Table

NOTE = 'Each manual adds its "each additional" amount above its own last point, up to its limit.'


@dataclass(frozen=True, kw_only=True)
class _Row:
    label: str
    current: float | None
    proposed: float | None
    change: float | None = None  # an amount that is added has none: its effect is in the factors below it
    decimals: int


def extension_tables(change: TableChange) -> list[PrintedTable]:
    """One table, or none if nothing changes above the last point. Coverages with the same figures share their rows."""
    table = change.page.first
    if change.build.current is None or change.status == "unchanged" or len(table.points) != 1:
        return []
    alike: dict[tuple[_Row, ...], list[str]] = {}
    for owner in change.page.tables:
        rows = (*_additions(change, owner), *_factors(change, owner))
        if any(row.current != row.proposed for row in rows) and not change.is_only_extended_to(owner):
            alike.setdefault(rows, []).append(change.coverage_name(owner))
    if not alike:
        return []
    rows = tuple(row for each in alike for row in each)
    ((name, points),) = table.points.items()
    variables = change.plan.variables
    titles = [variables[each].title for each in (*(other for other in table.keys if other != name), name)]
    keys = [Column(", ".join(titles), [row.label for row in rows])]
    if any(coverages := ["; ".join(names) for each, names in alike.items() for _ in each]):
        keys.insert(0, Column("Coverage", coverages))
    formats = [fixed(row.decimals) for row in rows]
    figures = [
        Column("Current", [row.current for row in rows], formats),
        Column("Proposed", [row.proposed for row in rows], formats),
        Column("Change", [row.change for row in rows], CHANGE),
    ]
    title = f"{'The whole factor above' if change.adjusts else 'Above'} {variables[name].label(points[-1])}"
    shown = [column for column in figures if any(value is not None for value in column.values)]
    return [PrintedTable([*keys, *shown], title, notes=[NOTE], keys=len(keys))]


def _additions(change: TableChange, owner: str | None) -> list[_Row]:
    """As each manual prints them."""
    before, after = change.additions(owner)
    places = [change.page.tables[owner].decimals, *map(places_of, [*before.values(), *after.values()])]
    return [
        _Row(label=label, current=before.get(label), proposed=after.get(label), decimals=max(places))
        for label in after | before
    ]


def _factors(change: TableChange, owner: str | None) -> list[_Row]:
    """The whole factors at each plan's limit, and at any later point of the current curve."""
    table = change.page.tables[owner]
    ((name, points),) = table.points.items()
    above = tuple(amount for amount in other_amounts(change, name) if amount > points[-1])
    if not above:
        return []
    keys = {other: levels for other, levels in table.keys.items() if other != name} | {name: above}
    factors = change.factors_at(keys, owner)
    labels = Table.of("", keys, factors["proposed"]).labels(change.plan.variables)
    return [
        _Row(
            label=", ".join(label),
            current=_known(current),
            proposed=_known(proposed),
            change=_known(proposed / current - 1),
            decimals=combined_format(change.plan, change.page).decimals or 0,
        )
        for label, current, proposed in zip(labels, factors["current"], factors["proposed"], strict=True)
    ]


def _known(number: float) -> float | None:
    """None for NaN, and without the floats' noise, so that equal rows compare as equal."""
    return None if math.isnan(number) else round(float(number), 10)
