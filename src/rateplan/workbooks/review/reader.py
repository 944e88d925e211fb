"""Returned review workbooks: the cells that reviewers changed, checked together and entered in the audit trail."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rateplan.decimals import spell
from rateplan.errors import InputError
from rateplan.files.grid import Grid
from rateplan.files.reader import read_grids
from rateplan.plan.plan import Plan
from rateplan.selections.subject import Selected, Subject
from rateplan.workbooks.review.comments import read_comments
from rateplan.workbooks.review.copies import doubtful_copies
from rateplan.workbooks.review.edits import Edit, ReturnedSheet
from rateplan.workbooks.review.layout import AS_SENT, FORMAT, INDEX_SHEET, VERSION, Identity
from rateplan.workbooks.review.originals import Originals, unpack
from rateplan.workbooks.review.overtyped import is_matrix_sheet, overtyped_matrices
from rateplan.workbooks.review.saved_edits import saved_edits
from rateplan.workbooks.review.saved_file import SUFFIXES, SavedFile
from rateplan.workbooks.review.strays import FreeCells, in_added_columns, in_comments

MAX_SHOWN = 20  # faults in one message


@dataclass(frozen=True, kw_only=True)
class _Record:
    """What a workbook's hidden sheet says of its tables."""

    grid: Grid
    sheets: set[str]
    key_headers: dict[str, list[str]]  # by table
    originals: Originals


def apply_reviews(plan: Plan, paths: Sequence[Path | SavedFile], occasion: str = "") -> Plan:
    """The plan with every reviewer's changes. In the trail, `occasion` stands before each reviewer's reason.

    The live page gives its file as it is about to be saved, in place of a path.
    """
    by_reason: dict[tuple[str, str, str], list[Edit]] = {}
    for (coverage, table, _), alike in sorted(_agreed_edits(plan, paths).items()):
        reason = "; ".join(dict.fromkeys(f"{edit.reason} ({edit.file})" for edit in alike))
        by_reason.setdefault((coverage, table, reason), []).append(alike[0])
    for (coverage, table, reason), edits in by_reason.items():
        plan = _apply(plan, coverage, table, edits, f"{occasion.rstrip('. ')}: {reason}" if occasion else reason)
    return plan


def _agreed_edits(plan: Plan, paths: Sequence[Path | SavedFile]) -> dict[tuple[str, str, int], list[Edit]]:
    """The edits by coverage, table and cell, or all their faults in one error."""
    problems: list[str] = []
    identity = Identity.of(plan)
    edits = [edit for path in paths for edit in _read_edits(plan, identity, path, problems)]
    by_cell: dict[tuple[str, str, int], list[Edit]] = {}
    for edit in edits:
        by_cell.setdefault((edit.coverage, edit.table, edit.cell), []).append(edit)
    problems += [*_conflicts(by_cell.values()), *_overruled(plan, edits)]
    if len(problems) > MAX_SHOWN:
        problems[MAX_SHOWN:] = [f"There are {len(problems) - MAX_SHOWN:,} more."]
    if problems:
        raise InputError("\n".join(problems))
    return by_cell


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    """Add an InputError to `problems` and carry on, so that all are reported together."""
    try:
        yield
    except InputError as error:
        problems.append(str(error))


def _read_edits(plan: Plan, identity: Identity, file: Path | SavedFile, problems: list[str]) -> Iterator[Edit]:
    if isinstance(file, Path) and file.suffix.lower() not in SUFFIXES:
        yield from _workbook_edits(plan, identity, file, problems)
        return
    with _noting(problems):
        yield from saved_edits(plan, identity, SavedFile.read(file) if isinstance(file, Path) else file, problems)


def _workbook_edits(plan: Plan, identity: Identity, path: Path, problems: list[str]) -> Iterator[Edit]:
    """One workbook's edits. A table's sheet is known by its hidden column, so it may have been renamed."""
    with _noting(problems):
        grids = read_grids(path)
        record = _read_record(path, grids.values(), identity)
        sheets: dict[str, ReturnedSheet] = {}
        marks = {AS_SENT + table: table for table in record.key_headers}
        for name, grid in grids.items():
            found = ((row, marks[text]) for row, cells in enumerate(grid.cells) for text in cells if text in marks)
            if mark := next(found, None):
                row, table = mark
                sheets[name] = ReturnedSheet(
                    plan=plan,
                    file=path.name,
                    grid=grid,
                    header_row=row,
                    table=table,
                    originals=record.originals,
                    problems=problems,
                )
                with _noting(problems):
                    yield from sheets[name].edits(record.key_headers[table])
            elif name in record.sheets:
                fault = f'its hidden column "{AS_SENT}..." is gone, so its changes cannot be told'
                problems.append(f"{grid.source}: {fault}. Type them into a fresh copy.")
        problems += _unread_selections(plan, path, grids, sheets, record)


def _unread_selections(
    plan: Plan, path: Path, grids: dict[str, Grid], sheets: dict[str, ReturnedSheet], record: _Record
) -> Iterator[str]:
    """Faults for what may be meant as a selection, and lies anywhere but under Selected on a table's one sheet."""
    rows = [row for sheet in sheets.values() for row in sheet.rows]
    yield from doubtful_copies(rows)
    comments = read_comments(path)
    free_cells = FreeCells(plan, rows)
    for name, grid in grids.items():
        if sheet := sheets.get(name):
            yield from in_added_columns(grid, sheet.header_row, sheet.rows)
            yield from in_comments(comments.get(name, {}), sheet.rows)
            yield from free_cells.faults(name, grid, sheet.own_rows)
        elif is_matrix_sheet(grid):
            yield from overtyped_matrices(grid, record.key_headers, rows)
        elif grid is not record.grid and name not in (INDEX_SHEET, *record.sheets):
            yield from free_cells.faults(name, grid, set())


def _read_record(path: Path, grids: Iterable[Grid], identity: Identity) -> _Record:
    record = next((grid for grid in grids if grid.cells and grid.cells[0][:1] == [FORMAT]), None)
    if record is None:
        raise InputError(f"{path.name}: this is not a review.xlsx from `rateplan build`, or its hidden sheet is gone.")
    padded = [*record.cells[0], "", "", ""]
    version, layout, signature = padded[1:4]
    if version != str(VERSION):
        raise InputError(f"{record.source}, cell B1: the format version is {version}. Upgrade rateplan to read it.")
    if not identity.matches(Identity(layout, record.number(signature) or 0.0)):
        differ = "tables, levels or bases" if layout != identity.layout else "indicated factors"
        raise InputError(
            f"{record.source}, cell C1: the workbook is from another plan, whose {differ} differ from this one's. "
            "Take it out of `selections`, build, and type its changes into the new review.xlsx."
        )
    listed = [row for row in record.cells[1:] if len(row) > 2]
    return _Record(
        grid=record,
        sheets={row[0] for row in listed},
        key_headers={row[1]: row[2:] for row in listed},
        originals=unpack(record),
    )


def _conflicts(by_cell: Iterable[list[Edit]]) -> Iterator[str]:
    """A fault for each cell in which two reviewers chose different factors."""
    for first, *others in by_cell:
        for other in (other for other in others if other.factor != first.factor):
            yield (
                f"{other.place}: {spell(other.factor)} conflicts with {spell(first.factor)} in {first.place}. "
                "Agree on one factor, or list a later round as a selection of its own."
            )


def _overruled(plan: Plan, edits: list[Edit]) -> Iterator[str]:
    """Conflicts with a review that the spec lists earlier, unless this one's reviewer had seen its result."""
    earlier = {
        (entry.coverage, entry.table, change.cell): (change.after, entry.reason)
        for entry in plan.trail
        if entry.action == "review"
        for change in entry.changes
    }
    for edit in edits:
        factor, reason = earlier.get((edit.coverage, edit.table, edit.labels), (edit.factor, ""))
        table = plan.find_table(edit.table, plan.coverage(edit.coverage).tables)
        decimals = table.decimals if table.typed or plan.factor_decimals is None else plan.factor_decimals
        seen = any(edit.showed(each, decimals) for each in (factor, table.selected[edit.cell]))
        if not (seen or np.isclose(factor, edit.factor, rtol=1e-12)):
            yield (
                f"{edit.place}: {spell(edit.factor)} conflicts with {spell(factor)}, which another copy selects: "
                f"{reason}. Agree on one factor."
            )


def _apply(plan: Plan, coverage: str, table: str, edits: list[Edit], reason: str) -> Plan:
    owner = plan.coverage(coverage)
    subject = Subject(plan, owner, plan.find_table(table, owner.tables))
    factors = subject.factors.copy()
    named = np.zeros(len(subject.factors), dtype=bool)
    for edit in edits:
        factors[edit.cell] = edit.factor
        named[edit.cell] = True
    return subject.record(Selected(factors, "Set in review.", named), "review", reason)
