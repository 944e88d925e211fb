"""Shrink thin cells by credibility: the square root of their volume over the standard for full credibility."""

import numpy as np

from rateplan.errors import InputError
from rateplan.passes.selecting import Selected, Subject
from rateplan.plan.frames import gap_notes
from rateplan.spec.revision import SelectionSpec


def shrink(subject: Subject, selection: SelectionSpec) -> Selected:
    """A level goes toward the table's average factor; an adjustment toward 1.000, and so to its main effects."""
    assert selection.shrink
    table, volume, standard = subject.table, subject.volume, selection.shrink
    unit, full = ("claims", standard.claims) if standard.claims else ("exposure", standard.exposure or 1)
    if table.points:
        raise InputError("`shrink` is for levels and bands. For a curve, use `smooth` or `move`.")
    if volume is None or (amounts := getattr(volume, unit)) is None:
        raise InputError(
            f"there are no {unit} to judge {table.name} by. Add `data` with `{unit}:`, "
            "or a `book` and `shrink: {exposure: ...}`."
        )
    estimated = np.array([not note for note in gap_notes(subject.coverage, table)])
    credibility = np.sqrt(np.minimum(amounts / full, 1)) * estimated
    adjustment = subject.anchors.sum() > 1
    complement = 1.0 if adjustment else np.average(subject.factors, weights=subject.weights * (estimated + 1e-12))
    toward = "the main effects" if adjustment else f"the average factor, {complement:.3f}"
    summary = f"Shrunk toward {toward}, with full credibility at {full:,.0f} {unit}."
    factors = credibility * subject.factors + (1 - credibility) * complement
    if not adjustment and subject.anchors.any():
        factors = factors / factors[subject.anchors][0]  # a thin base is shrunk too
    return Selected(factors, summary, ~estimated & ~subject.anchors)
