"""A review workbook as it came back: its edits, and a fault for whatever else may be meant as one."""

from collections.abc import Iterator
from pathlib import Path

from rateplan.errors import InputError
from rateplan.files.grid import Grid
from rateplan.files.reader import read_grids
from rateplan.plan.plan import Plan
from rateplan.selections.review import Edit
from rateplan.workbooks.review.comments import read_comments
from rateplan.workbooks.review.copies import doubtful_copies
from rateplan.workbooks.review.layout import AS_SENT
from rateplan.workbooks.review.overtyped import is_matrix_sheet, overtyped_matrices
from rateplan.workbooks.review.record import SentSheet, is_record, read_record
from rateplan.workbooks.review.returned_sheet import ReturnedSheet
from rateplan.workbooks.review.strays import FreeCells, in_added_columns, in_comments


class ReturnedWorkbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        self.grids = read_grids(path)
        hidden = next((name for name, grid in self.grids.items() if is_record(grid)), None)
        if hidden is None:
            raise InputError(
                f"{path.name}: this is not a review.xlsx from `rateplan build`, or its hidden sheet is gone."
            )
        self.place = self.grids[hidden].source
        self.record = read_record(self.grids.pop(hidden))
        self.identity = self.record.identity
        self.meanings = self.record.meanings

    def edits(self, plan: Plan, problems: list[str]) -> Iterator[Edit]:
        """Each fault adds a line to `problems`."""
        sheets: dict[str, ReturnedSheet] = {}
        sent_names = {sheet.name for sheet in self.record.sheets}
        for name, grid in self.grids.items():
            if found := self._sent_as(grid):
                sheets[name] = ReturnedSheet(plan=plan, file=self.name, grid=grid, header_row=found[0], sent=found[1])
                yield from sheets[name].edits(problems)
            elif name in sent_names:
                fault = f'its hidden column "{AS_SENT}: ..." is gone, so its changes cannot be told'
                problems.append(f"{grid.source}: {fault}. Type them into a fresh copy.")
        problems += self._unread_selections(plan, sheets, {self.record.opening, *sent_names})

    def _sent_as(self, grid: Grid) -> tuple[int, SentSheet] | None:
        """A table's sheet is known by a hidden column. This gives its header's row, and the sheet's record."""
        marks = {sheet.header(AS_SENT, coverage): sheet for sheet in self.record.sheets for coverage in sheet.coverages}
        return next(((at, marks[text]) for at, cells in enumerate(grid.cells) for text in cells if text in marks), None)

    def _unread_selections(self, plan: Plan, sheets: dict[str, ReturnedSheet], ours: set[str]) -> Iterator[str]:
        """Faults for what may be meant as a selection, and lies anywhere but under Selected on a table's one sheet."""
        rows = [row for sheet in sheets.values() for row in sheet.rows]
        yield from doubtful_copies(rows)
        comments = read_comments(self.path)
        free_cells = FreeCells(plan, rows)
        for name, grid in self.grids.items():
            if sheet := sheets.get(name):
                yield from in_added_columns(grid, sheet.header_row, sheet.rows)
                yield from in_comments(comments.get(name, {}), sheet.rows)
                yield from free_cells.faults(name, grid, sheet.own_rows)
            elif is_matrix_sheet(grid):
                key_headers = {each.table: each.key_headers for each in self.record.sheets}
                yield from overtyped_matrices(grid, key_headers, rows)
            elif name not in ours:
                yield from free_cells.faults(name, grid, set())
