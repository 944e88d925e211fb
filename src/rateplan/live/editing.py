"""What a reviewer does to the file of edits: select a factor, give a reason, go back to what was sent, and undo.

A reviewer sees and types whole factors. In an interaction, the file holds the adjustment that gives one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from rateplan.decimals import half_up, spell
from rateplan.documents.view import FactorCell
from rateplan.errors import InputError
from rateplan.passes.lock import require_unlocked
from rateplan.plan.frames import combined, parts
from rateplan.plan.plan import Plan
from rateplan.tables.rounding import DEFAULT_DECIMALS
from rateplan.tables.table import Table
from rateplan.workbooks.review.returned_row import differs_from_sent
from rateplan.workbooks.review.saved_edits import cell_labels, cell_position, subject_of, typed_factor
from rateplan.workbooks.review.saved_file import SavedEdit, SavedFile

MAX_UNDO = 100


def table_of(plan: Plan, cell: FactorCell) -> Table | None:
    """None if the plan drops the table, or files it by zones."""
    return plan.coverage(cell.coverage).table(cell.table)


def whole_factor(plan: Plan, cell: FactorCell) -> float | None:
    """As the page prints it. In an interaction, it is the adjustment times the main factors."""
    table = table_of(plan, cell)
    if table is None:
        return None
    if len(table.keys) == 1:
        return table.factors[cell.position]
    return float(combined(plan.variables, plan.coverage(cell.coverage), table)[cell.position])


def whole_decimals(plan: Plan, cell: FactorCell) -> int:
    """Those of the finest table that goes into the whole factor."""
    table = table_of(plan, cell)
    return max(each.decimals for each in parts(plan.coverage(cell.coverage), table)) if table else DEFAULT_DECIMALS


@dataclass(frozen=True, eq=False, kw_only=True)
class Editor:
    """Each method that changes something gives a new file, and leaves this one as it is."""

    saved: SavedFile
    reviewed: Plan  # the plan that the edits are applied to, with the spec's earlier selections
    sent: Plan  # as filed without them
    now: Plan  # as filed with them

    @cached_property
    def edits(self) -> dict[FactorCell, SavedEdit]:
        return {self._cell_of(edit): edit for edit in self.saved.edits if _is_a_change(edit)}

    @property
    def factors(self) -> dict[FactorCell, str]:
        """All that the figures depend on, which the reasons are not."""
        return {cell: edit.factor for cell, edit in self.edits.items()}

    def table(self, cell: FactorCell) -> Table:
        """The cell's table as it is filed now, if the cell may be changed."""
        table = table_of(self.now, cell)
        if table is None or not 0 <= cell.position < len(table.factors):
            raise InputError(f"The filed plan has no such factor in {cell.table}.")
        if not (table_of(self.reviewed, cell) and table_of(self.sent, cell)):
            raise InputError(
                f"A later selection makes the table {cell.table}. To change it here, list the file of edits last."
            )
        require_unlocked(self.now, table)
        if table.anchors(self.now.variables)[cell.position]:
            raise InputError("This factor is at the base, which stays 1.000. Change the others instead.")
        if cell.position in (*table.referred, *table.unprinted):
            raise InputError("This cell has no factor. Give it one under `tables` in the spec.")
        return table

    def companions(self, cell: FactorCell) -> list[FactorCell]:
        """The same cell in the other coverages that have the table, and in which it may be changed."""
        own = self.table(cell)
        found = []
        for other in (cell._replace(coverage=name) for name in self.now.base_rates if name != cell.coverage):
            try:
                if self.table(other).keys == own.keys:
                    found.append(other)
            except InputError:
                continue
        return found

    def sent_factor(self, cell: FactorCell) -> float:
        """The table's own factor, which in an interaction is the adjustment."""
        table = table_of(self.sent, cell) or table_of(self.reviewed, cell)
        assert table
        return table.factors[cell.position]

    def main_factors(self, cell: FactorCell) -> float:
        """What now multiplies an interaction's adjustment to give the whole factor."""
        return (whole_factor(self.now, cell) or 1) / self.table(cell).factors[cell.position]

    def unedited(self, cell: FactorCell) -> float:
        """The whole factor, as printed, with this cell as it was sent and the others as they are now."""
        if len(self.table(cell).keys) == 1:
            return self.sent_factor(cell)
        return float(half_up(self.sent_factor(cell) * self.main_factors(cell), whole_decimals(self.now, cell)))

    def selecting(self, cell: FactorCell, typed: str, others: Iterable[FactorCell] = ()) -> dict[FactorCell, SavedEdit]:
        """The edits for a typed whole factor. The `others` move from what was sent by the same proportion."""
        table = self.table(cell)
        sent = self.sent_factor(cell)
        unedited = self.unedited(cell)
        factor = typed_factor(typed, unedited)
        if not differs_from_sent(factor, unedited):
            factor = sent
        elif len(table.keys) > 1:
            factor = float(half_up(factor / self.main_factors(cell), table.decimals))
        edits = {cell: self._edit(cell, factor)}
        for other in others:
            own = self.sent_factor(other)
            moved = factor if own == sent else float(half_up(own * factor / sent, self.table(other).decimals))
            edits[other] = self._edit(other, moved)
        return edits

    def as_sent(self, cells: Iterable[FactorCell]) -> dict[FactorCell, SavedEdit]:
        return {cell: self._edit(cell, self.sent_factor(cell)) for cell in cells}

    def changed(self, edits: dict[FactorCell, SavedEdit], continues: bool = False) -> SavedFile:
        """With these edits as one step of Undo or, if it `continues` a drag or a sentence, as part of the last."""
        made = self._with(edits)
        if made == tuple(self.edits.values()):
            return self.saved
        steps = list(self.saved.undo)
        before = {cell: self.edits.get(cell) or self._edit(cell, self.sent_factor(cell)) for cell in edits}
        if continues and steps:
            before |= {self._cell_of(edit): edit for edit in steps.pop()}
        steps.append(tuple(before.values()))
        return replace(self.saved, edits=made, undo=tuple(steps[-MAX_UNDO:]))

    def undone(self) -> SavedFile:
        if not self.saved.undo:
            raise InputError("There is nothing to undo.")
        *steps, last = self.saved.undo
        return replace(self.saved, edits=self._with({self._cell_of(edit): edit for edit in last}), undo=tuple(steps))

    def _with(self, edits: dict[FactorCell, SavedEdit]) -> tuple[SavedEdit, ...]:
        return tuple(filter(_is_a_change, (self.edits | edits).values()))

    def _edit(self, cell: FactorCell, factor: float) -> SavedEdit:
        """It keeps any reason that the cell has."""
        table = subject_of(self.reviewed, cell.coverage, cell.table).table
        return SavedEdit(
            coverage=cell.coverage if len(self.now.coverages) > 1 else None,
            table=cell.table,
            cell=cell_labels(table, self.reviewed.variables, cell.position),
            sent=self.sent_factor(cell),
            factor=spell(factor),
            reason=self.edits[cell].reason if cell in self.edits else None,
        )

    def _cell_of(self, edit: SavedEdit) -> FactorCell:
        subject = subject_of(self.reviewed, edit.coverage, edit.table)
        position = cell_position(subject.table, self.reviewed.variables, edit.cell)
        return FactorCell(subject.table.name, subject.coverage.name, position)


def with_reason(edits: dict[FactorCell, SavedEdit], reason: str) -> dict[FactorCell, SavedEdit]:
    """The reason goes on one line, without what cannot be printed."""
    words = "".join(filter(str.isprintable, " ".join(reason.split())))
    return {cell: edit.model_copy(update={"reason": words or None}) for cell, edit in edits.items()}


def _is_a_change(edit: SavedEdit) -> bool:
    return differs_from_sent(typed_factor(edit.factor, edit.sent), edit.sent)
