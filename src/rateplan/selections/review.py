"""The factors that reviewers changed, from whatever file: checked against each other, and entered in the trail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rateplan.decimals import half_up, places_of, spell
from rateplan.plan.plan import Plan
from rateplan.selections.subject import Selected, Subject


@dataclass(frozen=True, kw_only=True)
class Edit:
    """One factor that a reviewer changed."""

    coverage: str
    table: str
    cell: int
    labels: tuple[str, ...]
    factor: float
    sent: float
    reason: str
    file: str
    place: str

    def showed(self, factor: float, decimals: int) -> bool:
        """Whether the reviewer was sent this factor, rounded to at least so many decimals."""
        return float(half_up(factor, max(places_of(self.sent), decimals))) == self.sent


def apply_edits(plan: Plan, edits: Sequence[Edit], summary: str, occasion: str) -> Plan:
    """The edits must have no conflicts. In the trail, `occasion` stands before each reviewer's reason."""
    by_reason: dict[tuple[str, str, str], list[Edit]] = {}
    for alike in _by_cell(edits):
        reason = full_reason(alike, occasion)
        by_reason.setdefault((alike[0].coverage, alike[0].table, reason), []).append(alike[0])
    for (coverage, table, reason), own in by_reason.items():
        subject = Subject.of(plan, coverage, table)
        factors = subject.factors.copy()
        named = np.zeros(len(factors), dtype=bool)
        for edit in own:
            factors[edit.cell] = edit.factor
            named[edit.cell] = True
        plan = subject.record(Selected(factors, summary, named), "review", reason)
    return plan


def full_reason(edits: Sequence[Edit], occasion: str) -> str:
    reasons = "; ".join(dict.fromkeys(f"{edit.reason} ({edit.file})" for edit in edits))
    return f"{occasion.rstrip('. ')}: {reasons}" if occasion else reasons


def conflicts(plan: Plan, edits: Sequence[Edit]) -> Iterator[str]:
    """A fault for each cell in which two reviewers chose different factors."""
    for first, *others in _by_cell(edits):
        for other in (other for other in others if other.factor != first.factor):
            yield (
                f"{other.place}: {spell(other.factor)} conflicts with {spell(first.factor)} in {first.place}. "
                "Agree on one factor, or list a later round as a selection of its own."
            )
    yield from _overruled(plan, edits)


def _by_cell(edits: Sequence[Edit]) -> list[list[Edit]]:
    by_cell: dict[tuple[str, str, int], list[Edit]] = {}
    for edit in edits:
        by_cell.setdefault((edit.coverage, edit.table, edit.cell), []).append(edit)
    return [by_cell[cell] for cell in sorted(by_cell)]


def _overruled(plan: Plan, edits: Sequence[Edit]) -> Iterator[str]:
    """Conflicts with a review that the spec lists earlier, unless this one's reviewer had seen its result."""
    earlier = {
        (entry.coverage, entry.table, change.cell): (change.after, entry.reason)
        for entry in plan.trail
        if entry.action == "review"
        for change in entry.changes
    }
    for edit in (each for each in edits if (each.coverage, each.table, each.labels) in earlier):
        factor, reason = earlier[edit.coverage, edit.table, edit.labels]
        table = Subject.of(plan, edit.coverage, edit.table).table
        decimals = table.decimals if table.typed or plan.factor_decimals is None else plan.factor_decimals
        seen = any(edit.showed(each, decimals) for each in (factor, table.selected[edit.cell]))
        if not (seen or np.isclose(factor, edit.factor, rtol=1e-12)):
            yield (
                f"{edit.place}: {spell(edit.factor)} conflicts with {spell(factor)}, which another copy selects: "
                f"{reason}. Agree on one factor."
            )
