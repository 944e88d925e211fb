"""The edits in a file from `rateplan review`, read against the plan. They pass the tests that a workbook's pass."""

from collections.abc import Iterator, Mapping

import numpy as np

from rateplan.decimals import spell
from rateplan.errors import InputError, listing, located
from rateplan.files.cells import LIKELY_POINT, parse_number, why_no_number
from rateplan.passes.lock import require_unlocked
from rateplan.plan.plan import Plan
from rateplan.selections.review import Edit
from rateplan.selections.subject import Subject
from rateplan.tables.table import Table
from rateplan.tables.variables import Variables
from rateplan.workbooks.review.readings import second_reading
from rateplan.workbooks.review.returned_row import differs_from_sent
from rateplan.workbooks.review.saved_file import SavedEdit, SavedFile


def saved_edits(plan: Plan, saved: SavedFile, problems: list[str]) -> Iterator[Edit]:
    """Each faulty edit adds a line to `problems`."""
    lines: dict[tuple[str, str, int], int] = {}
    subjects: dict[tuple[str | None, str], Subject] = {}
    for position, stated in enumerate(saved.edits):
        place = saved.origin.describe(("edits", position))
        try:
            with located(place):
                if (stated.coverage, stated.table) not in subjects:
                    subjects[stated.coverage, stated.table] = subject_of(plan, stated.coverage, stated.table)
                edit = _edit(subjects[stated.coverage, stated.table], stated, saved.origin.label, place)
                if edit is None:
                    continue
                if (key := (edit.coverage, edit.table, edit.cell)) in lines:
                    raise InputError(f"the edit on line {lines[key]} is of the same cell. Keep one.")
                lines[key] = saved.origin.line(("edits", position))
                yield edit
        except InputError as error:
            problems.append(str(error))


def subject_of(plan: Plan, coverage: str | None, table: str) -> Subject:
    """The table that an edit names."""
    if any(each.name == table for each in plan.step_tables):
        raise InputError(f"a step applies the table {table}, so it is read-only here. Change it under `tables`.")
    return Subject.of(plan, plan.coverage(coverage).name, table)


def cell_position(table: Table, variables: Variables, cell: Mapping[str, str]) -> int:
    """A cell is found by its labels. If the spec has reworded one such as `01 (Office)` since, the `01` is used."""
    if cell.keys() != table.keys.keys():
        raise InputError(
            f"a cell of {table.name} is named by {listing(table.keys)}, not by {listing(cell) or 'nothing'}."
        )
    along = []
    for name, keys in table.keys.items():
        variable = variables[name]
        key = next((key for key in keys if variable.label(key) == cell[name]), None)
        if key is None:
            key = variable.key(cell[name].partition(" (")[0])
        if key not in keys:
            raise InputError(f"{cell[name]} is not a point of the curve. Select it with `set` in the spec instead.")
        along.append(keys.index(key))
    return int(np.ravel_multi_index(along, table.shape))


def cell_labels(table: Table, variables: Variables, position: int) -> dict[str, str]:
    """By variable, the labels of one cell."""
    along = zip(table.keys.items(), np.unravel_index(position, table.shape), strict=True)
    return {name: variables[name].label(keys[at]) for (name, keys), at in along}


def typed_factor(text: str, sent: float) -> float:
    """The factor that a reviewer's text means, if it can mean only one."""
    factor = parse_number(text.strip(), LIKELY_POINT)
    if factor is None:
        raise InputError(f'"{text}" {why_no_number(text)}')
    if differs_from_sent(factor, sent) and (doubt := second_reading(text, factor, sent, "%" in text)):
        raise InputError(doubt)
    return factor


def _edit(subject: Subject, stated: SavedEdit, file: str, place: str) -> Edit | None:
    """None if the factor is the one that was sent."""
    table = subject.table
    variables = subject.plan.variables
    cell = cell_position(table, variables, stated.cell)
    factor = typed_factor(stated.factor, stated.sent)
    if not differs_from_sent(factor, stated.sent):
        return None
    require_unlocked(subject.plan, table)
    subject.require_free(cell, factor)
    labels = tuple(cell_labels(table, variables, cell).values())
    reason = " ".join((stated.reason or "").split())
    if not reason:
        raise InputError(
            f"the change to {spell(factor)} in {table.name} at {', '.join(labels)} has no reason. "
            "Give one here, or in `rateplan review`."
        )
    return Edit(
        coverage=subject.coverage.name,
        table=table.name,
        cell=cell,
        labels=labels,
        factor=factor,
        sent=stated.sent,
        reason=reason,
        file=file,
        place=place,
    )
