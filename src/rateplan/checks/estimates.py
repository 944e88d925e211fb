"""Cells that rest on few claims, or that no model could estimate."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rateplan.checks.checked_table import CheckedTable
from rateplan.checks.finding import Finding
from rateplan.errors import counted
from rateplan.model.scales import is_wide
from rateplan.plan.frames import gap_notes
from rateplan.tables.variables import Continuous

FAR_FROM_AVERAGE = 3.0  # times, up or down, past which a shrunk factor is still questioned
LONG_STRETCH = 0.1  # of a curve's range


def thin_cells(checked: CheckedTable) -> Iterator[Finding]:
    """What is in question is a standard error of the cell's frequency."""
    table = checked.table
    if table.points:
        yield from _stretches_with_no_rows(checked)
    if table.points or table.typed or (checked.is_shrunk and len(table.keys) > 1):
        return
    volume = checked.build.volume(checked.owner, table)
    if volume is None or volume.claims is None:
        return
    is_thin = volume.claims < checked.build.spec.checks.thin_claims
    if checked.is_shrunk:
        average = np.average(checked.whole_factors, weights=volume.exposure)
        is_thin &= np.abs(np.log(checked.whole_factors / average)) > np.log(FAR_FROM_AVERAGE)
    thin = np.flatnonzero(is_thin).tolist()
    notes = gap_notes(checked.coverage, table) if thin else []
    for cell in (cell for cell in thin if not notes[cell]):
        claims = volume.claims[cell]
        factor = checked.printed(checked.whole_factors[cell])
        evidence = f"only {counted(claims, 'claim')}" if claims else "no claims"
        message = f"The {checked.factor_word} of {factor} rests on {evidence}."
        finding = checked.finding([cell], message, size=1 / np.sqrt(max(claims, 1)))
        yield replace(finding, aside=f"{finding.aside} ({counted(claims, 'claim')})")


def _stretches_with_no_rows(checked: CheckedTable) -> Iterator[Finding]:
    """The ends of a smooth main curve that lie well outside the data."""
    data = checked.build.experience
    name, *others = checked.table.keys
    variable = checked.variables[name]
    if others or data is None or name not in data.risks or not checked.is_shrunk:
        return
    assert isinstance(variable, Continuous)
    least = max(np.nanmin(data.risks[name]), variable.low)
    most = min(np.nanmax(data.risks[name]), variable.high)
    ends = np.array([variable.low, least, most, variable.high])
    lengths = np.diff(np.log(ends) if is_wide(variable) else ends)
    below, _, above = lengths / lengths.sum()
    points = checked.table.points[name]
    sides = (("below", below, least, points < least), ("above", above, most, points > most))
    for side, share, edge, is_outside in sides:
        if share > LONG_STRETCH:
            message = f"The data has no row {side} {variable.label(edge)}, so the curve there rests on none."
            yield checked.finding(np.flatnonzero(is_outside), message, size=1, topic=side)


def unestimated_cells(checked: CheckedTable) -> Iterator[Finding]:
    has_gaps = not checked.table.points and any(model.gaps for model in checked.coverage.models)
    for cell, note in enumerate(gap_notes(checked.coverage, checked.table) if has_gaps else ()):
        if note:
            factor = checked.printed(checked.whole_factors[cell])
            yield checked.finding([cell], f"The {checked.factor_word} of {factor} was {note}.", size=1, topic=note)
