"""Cells that rest on few claims, or that no model could estimate."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rateplan.checks.checked_table import CheckedTable
from rateplan.checks.finding import Finding
from rateplan.errors import counted
from rateplan.plan.frames import gap_notes


def thin_cells(checked: CheckedTable) -> Iterator[Finding]:
    """What is in question is a standard error of the cell's frequency."""
    table = checked.table
    if table.points or table.typed or checked.is_shrunk:
        return
    volume = checked.build.volume(checked.owner, table)
    if volume is None or volume.claims is None:
        return
    thin = np.flatnonzero(volume.claims < checked.build.spec.checks.thin_claims).tolist()
    notes = gap_notes(checked.coverage, table) if thin else []
    for cell in (cell for cell in thin if not notes[cell]):
        claims = volume.claims[cell]
        factor = checked.printed(checked.whole_factors[cell])
        message = f"The {checked.factor_word} of {factor} rests on only {counted(claims, 'claim')}."
        finding = checked.finding([cell], message, size=1 / np.sqrt(max(claims, 1)))
        yield replace(finding, aside=f"{finding.aside} ({counted(claims, 'claim')})")


def unestimated_cells(checked: CheckedTable) -> Iterator[Finding]:
    has_gaps = not checked.table.points and any(model.gaps for model in checked.coverage.models)
    for cell, note in enumerate(gap_notes(checked.coverage, checked.table) if has_gaps else ()):
        if note:
            factor = checked.printed(checked.whole_factors[cell])
            yield checked.finding([cell], f"The {checked.factor_word} of {factor} was {note}.", size=1, topic=note)
