"""One sheet of a returned review workbook, read row by row against the plan."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from rateplan.decimals import half_up, places_of, spell
from rateplan.errors import InputError, located, suggest
from rateplan.files.cells import loosely
from rateplan.files.grid import Grid
from rateplan.passes.lock import require_unlocked
from rateplan.plan.frames import combined
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table
from rateplan.tables.variables import Key, Variable
from rateplan.workbooks.review.layout import AS_SENT, COVERAGE, FOR_READING, INDICATED, REASON, SELECTED, TOLERANCE
from rateplan.workbooks.review.originals import Originals
from rateplan.workbooks.review.overtyped import refuse_overtyped
from rateplan.workbooks.review.readings import require_one_reading
from rateplan.workbooks.review.returned_row import ReturnedRow, differs_from_sent
from rateplan.workbooks.row import Row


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
        """Whether the workbook was sent with this factor, rounded to at least so many decimals."""
        return float(half_up(factor, max(places_of(self.sent), decimals))) == self.sent


@dataclass(frozen=True, eq=False, kw_only=True)
class ReturnedSheet:
    """A table's sheet as it came back. A deleted row changes nothing, and each faulty row adds a line to `problems`."""

    plan: Plan
    file: str
    grid: Grid
    header_row: int
    table: str
    originals: Originals
    problems: list[str]
    rows: list[ReturnedRow] = field(default_factory=list)  # those read so far, changed or not
    _seen: dict[tuple[str | None, int], int] = field(default_factory=dict)  # the row of each coverage's cell

    def edits(self, key_headers: list[str]) -> Iterator[Edit]:
        headers = [*key_headers, INDICATED, SELECTED, REASON, AS_SENT + self.table]
        if len(self.plan.coverages) > 1 and None not in self._tables:
            headers.insert(0, COVERAGE)
        columns = {header: self._find(header) for header in headers}
        present = [loosely(text) for text in self.grid.cells[self.header_row]]
        columns |= {header: present.index(loosely(header)) for header in FOR_READING if loosely(header) in present}
        for at in range(self.header_row + 1, len(self.grid.cells)):
            try:
                if edit := self._read(Row(self.grid, at, columns), key_headers):
                    yield edit
            except InputError as error:
                self.problems.append(str(error))

    @property
    def own_rows(self) -> set[int]:
        """The rows that the sheet was sent with: its heading, and those that hold a factor as sent."""
        column = self.grid.cells[self.header_row].index(AS_SENT + self.table)
        marked = {at for at, cells in enumerate(self.grid.cells) if any(cells[column : column + 1])}
        return marked | set(range(self.header_row))

    def _find(self, header: str) -> int:
        found = [at for at, text in enumerate(self.grid.cells[self.header_row]) if loosely(text) == loosely(header)]
        if len(found) != 1:
            fault = "is there twice. Rename the added one." if found else "is gone or renamed. Put it back."
            raise InputError(f'{self.grid.source}, row {self.header_row + 1}: the column "{header}" {fault}')
        return found[0]

    @cached_property
    def _tables(self) -> dict[str | None, Table]:
        pages = (page for page in self.plan.pages if page.first.name == self.table)
        return {owner: table for page in pages for owner, table in page.tables.items()}

    @cached_property
    def _cells(self) -> dict[str | None, dict[tuple[Key, ...], tuple[int, bool]]]:
        """By coverage and keys: the cell's position, and whether it must stay 1.000."""
        cells = {}
        for owner, table in self._tables.items():
            is_base = table.anchors(self.plan.variables).tolist()
            cells[owner] = {keys: (at, is_base[at]) for at, keys in enumerate(table.cells)}
        return cells

    @cached_property
    def _labelled(self) -> list[tuple[Variable, dict[str, Key]]]:
        """Each variable, with its keys by their labels."""
        axes = next(iter(self._tables.values())).keys
        variables = [self.plan.variables[name] for name in axes]
        return [(each, {each.label(key): key for key in axes[each.name]}) for each in variables]

    @cached_property
    def _mains(self) -> dict[str | None, list[float]]:
        """By coverage, for each cell of an interaction: the product of its main factors."""
        return {
            owner: (
                combined(self.plan.variables, self.plan.coverage(owner), table, "selected") / table.selected
            ).tolist()
            for owner, table in self._tables.items()
            if owner is not None and len(table.keys) > 1
        }

    def _read(self, row: Row, key_headers: list[str]) -> Edit | None:
        """The row's edit, or None if its factor is unchanged."""
        if not row.text(AS_SENT + self.table).strip():
            if row.number_if_any(SELECTED) is not None:
                raise row.error(SELECTED, "this row was added. Clear it, and type a change into its level's own row.")
            return None
        factor = row.number(SELECTED)
        sent = row.number(AS_SENT + self.table)
        changed = differs_from_sent(factor, sent)
        if not self._tables:
            if changed:
                raise row.error(SELECTED, f"the spec drops the table {self.table}. Undo this change, or the `drop`.")
            return None
        owner = self._owner(row)
        keys = self._keys(row, key_headers)
        if keys not in self._cells[owner] and not changed and self._tables[owner].points:
            return None  # a selection elsewhere on a curve has moved its points
        cell, is_base = self._cell(row, owner, keys, key_headers[0])
        shown = tuple(row.text(header) for header in (COVERAGE, *key_headers) if header in row.columns)
        returned = ReturnedRow(
            row=row,
            table=self.table,
            coverage=owner,
            keys=keys,
            labels=shown,
            selected=factor,
            sent=sent,
            original=self.originals.get((self.table, *shown), {}),
            planned_mains=self._mains[owner][cell] if owner in self._mains else 1.0,
        )
        self.rows.append(returned)
        refuse_overtyped(returned)
        if not changed:
            return None
        with located(row.place(SELECTED)):
            require_unlocked(self.plan, self._tables[owner])
        if owner is None:
            raise row.error(SELECTED, "a step applies this table, so it is read-only here. Change it under `tables`.")
        _require_sensible(row, factor, sent, is_base)
        labels = tuple(variable.label(key) for (variable, _), key in zip(self._labelled, keys, strict=True))
        reason = " ".join(row.text(REASON).split())
        return Edit(
            coverage=owner,
            table=self.table,
            cell=cell,
            labels=labels,
            factor=factor,
            sent=sent,
            reason=reason,
            file=self.file,
            place=row.place(SELECTED),
        )

    def _owner(self, row: Row) -> str | None:
        if COVERAGE not in row.columns:
            return next(iter(self._tables))
        name = row.text(COVERAGE)
        if name not in self._tables:
            hint = suggest(name, map(str, self._tables), "coverages")
            raise row.error(COVERAGE, f'"{name}" is not a coverage with this table. {hint}')
        return name

    def _keys(self, row: Row, headers: list[str]) -> tuple[Key, ...]:
        """The row's levels, found by label.

        If the spec has reworded a label such as `01 (Office)` since the workbook was sent, the `01` is used.
        """
        keys = []
        for header, (variable, known) in zip(headers, self._labelled, strict=True):
            key = known.get(row.text(header))
            if key is None:
                with located(row.place(header)):
                    key = variable.key(row.text(header).partition(" (")[0])
            keys.append(key)
        return tuple(keys)

    def _cell(self, row: Row, owner: str | None, keys: tuple[Key, ...], header: str) -> tuple[int, bool]:
        """The row's position in its table, and whether it is a base.

        Refuses a row that is doubled or has another's label.
        """
        if keys not in self._cells[owner]:
            raise row.error(header, "this is not a point of the curve. Select it with `set` in the spec instead.")
        cell, is_base = self._cells[owner][keys]
        first = self._seen.setdefault((owner, cell), row.at)
        if first != row.at:
            raise row.error(header, f'"{row.text(header)}" is also in row {first + 1}. Keep one row for each level.')
        indicated = self._tables[owner].indicated[cell]
        if not math.isclose(row.number(INDICATED), indicated, rel_tol=TOLERANCE, abs_tol=1e-10):
            message = (
                f'{INDICATED} is {row.text(INDICATED)}, but for "{row.text(header)}" the plan has {indicated:.10g}.'
            )
            raise row.error(INDICATED, f"{message} Put the level or the number back, and type under {SELECTED}.")
        return cell, is_base


def _require_sensible(row: Row, factor: float, sent: float, is_base: bool) -> None:
    if is_base:
        raise row.error(SELECTED, f"{spell(factor)} is at the base, which stays 1.000. Change the other rows instead.")
    require_one_reading(row, factor, sent)
    if not row.text(REASON).strip():
        raise row.error(REASON, f"the change to {spell(factor)} in {row.address(SELECTED)} has no reason. Give one.")
