"""One sheet of a returned review workbook, read row by row against the plan."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from rateplan.decimals import spell
from rateplan.errors import InputError, located, suggest
from rateplan.files.cells import loosely
from rateplan.files.grid import Grid
from rateplan.passes.lock import require_unlocked
from rateplan.plan.frames import combined
from rateplan.plan.plan import Plan
from rateplan.selections.review import Edit
from rateplan.tables.table import Table
from rateplan.tables.variables import Key, Variable
from rateplan.workbooks.review.layout import AS_SENT, COVERAGE, FOR_READING, INDICATED, REASON, SELECTED, TOLERANCE
from rateplan.workbooks.review.overtyped import refuse_overtyped, refuse_overtyped_impact
from rateplan.workbooks.review.readings import require_one_reading
from rateplan.workbooks.review.record import SentSheet
from rateplan.workbooks.review.returned_row import Numbers, ReturnedRow, differs_from_sent
from rateplan.workbooks.row import Row

Keys = tuple[Key, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ReturnedSheet:
    """A table's sheet as it came back. Each coverage's columns are read as if they were alone on it."""

    plan: Plan
    file: str
    grid: Grid
    header_row: int
    sent: SentSheet
    rows: list[ReturnedRow] = field(default_factory=list)  # those read so far, changed or not
    _seen: dict[tuple[str | None, Keys], int] = field(default_factory=dict)  # the row of each coverage's cell

    def edits(self, problems: list[str]) -> Iterator[Edit]:
        """A deleted row changes nothing, and each fault adds a line to `problems`."""
        try:
            columns = {coverage: self._columns(coverage) for coverage in self.sent.coverages}
        except InputError as error:
            problems.append(str(error))
            return
        for at in range(self.header_row + 1, len(self.grid.cells)):
            first = len(self.rows)
            try:
                for coverage, own in columns.items():
                    returned = self._read(Row(self.grid, at, own), coverage)
                    if returned and returned.is_changed:
                        yield self._edit(returned)
                if len(self.rows) == first + len(columns):
                    refuse_overtyped_impact(self.rows[first:])
            except InputError as error:
                problems.append(str(error))

    @property
    def own_rows(self) -> set[int]:
        """The rows that the sheet was sent with: its heading, and those that hold a factor as sent."""
        marks = {self.sent.header(AS_SENT, coverage) for coverage in self.sent.coverages}
        column = next(at for at, text in enumerate(self.grid.cells[self.header_row]) if text in marks)
        marked = {at for at, cells in enumerate(self.grid.cells) if any(cells[column : column + 1])}
        return marked | set(range(self.header_row))

    def _columns(self, coverage: str) -> dict[str, int]:
        """By their plain headers, the positions of a coverage's own columns and of those that all share."""
        columns = {}
        for measure in (*FOR_READING, INDICATED):
            for header in (loosely(measure), loosely(self.sent.header(measure, coverage))):
                if header in self._headers:
                    columns[measure] = self._headers[header][0]
        needed = [*self.sent.key_headers, REASON]
        if self.sent.coverages_in_rows:
            has_several = len(self.plan.coverages) > 1 and None not in self._tables
            needed += [COVERAGE, INDICATED] if has_several else [INDICATED]
        columns |= {header: self._find(header) for header in needed}
        return columns | {measure: self._find(self.sent.header(measure, coverage)) for measure in (SELECTED, AS_SENT)}

    def _find(self, header: str) -> int:
        found = self._headers.get(loosely(header), [])
        if len(found) != 1:
            fault = "is there twice. Rename the added one." if found else "is gone or renamed. Put it back."
            raise InputError(f'{self.grid.source}, row {self.header_row + 1}: the column "{header}" {fault}')
        return found[0]

    @cached_property
    def _headers(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for at, text in enumerate(self.grid.cells[self.header_row]):
            positions.setdefault(loosely(text), []).append(at)
        return positions

    @cached_property
    def _tables(self) -> dict[str | None, Table]:
        pages = (page for page in self.plan.pages if page.first.name == self.sent.table)
        return {owner: table for page in pages for owner, table in page.tables.items()}

    @cached_property
    def _cells(self) -> dict[str | None, dict[Keys, int]]:
        """By coverage and keys, the cell's position."""
        return {owner: {keys: at for at, keys in enumerate(table.cells)} for owner, table in self._tables.items()}

    @cached_property
    def _labelled(self) -> list[tuple[Variable, dict[str, Key]]]:
        """Each variable, with its keys by their labels."""
        labelled = []
        for name in next(iter(self._tables.values())).keys:
            variable = self.plan.variables[name]
            keys = {key for table in self._tables.values() for key in table.keys[name]}
            labelled.append((variable, {variable.label(key): key for key in keys}))
        return labelled

    @cached_property
    def _originals(self) -> dict[tuple[str, Keys], Numbers]:
        """By coverage and keys, the numbers that a row was sent with."""
        originals = {}
        for coverage, rows in self.sent.rows.items():
            for labels, *numbers in zip(rows.labels, *rows.numbers.values(), strict=False):
                with suppress(InputError):  # the fault is then found in the row itself, with its place
                    keys = tuple(map(self._key, range(len(labels)), labels))
                    originals[coverage, keys] = dict(zip(rows.numbers, numbers, strict=True))
        return originals

    @cached_property
    def _mains(self) -> dict[str | None, list[float]]:
        """By coverage, for each cell of an interaction: the product of its main factors."""
        variables = self.plan.variables
        return {
            owner: (combined(variables, self.plan.coverage(owner), table, "selected") / table.selected).tolist()
            for owner, table in self._tables.items()
            if owner is not None and len(table.keys) > 1
        }

    def _read(self, row: Row, coverage: str) -> ReturnedRow | None:
        """None if the row holds no factor of this plan."""
        if not row.text(AS_SENT).strip():
            if row.number_if_any(SELECTED) is not None:
                raise row.error(SELECTED, "this row was added. Clear it, and type a change into its level's own row.")
            return None
        factor = row.number(SELECTED)
        sent = row.number(AS_SENT)
        changed = differs_from_sent(factor, sent)
        if not self._tables:
            if changed:
                raise row.error(
                    SELECTED, f"the spec drops the table {self.sent.table}. Undo this change, or the `drop`."
                )
            return None
        title = self.sent.coverages[coverage] if len(self.sent.coverages) > 1 else ""
        if COVERAGE in row.columns:
            title = coverage = row.text(COVERAGE)
        owner = coverage or next(iter(self._tables))
        if owner not in self._tables:
            hint = suggest(coverage, map(str, self._tables), "coverages")
            header = COVERAGE if COVERAGE in row.columns else SELECTED
            raise row.error(header, f'"{coverage}" is not a coverage with this table. {hint}')
        labels = [row.text(header) for header in self.sent.key_headers]
        keys = self._keys(row, labels)
        cell = self._cells[owner].get(keys)
        if cell is None and not changed:
            return None  # a selection elsewhere on a curve has moved its points
        if cell is None:
            fault = "this is not a point of the curve. Select it with `set` in the spec instead."
            raise row.error(self.sent.key_headers[0], fault)
        returned = ReturnedRow(
            row=row,
            table=self.sent.table,
            coverage=owner,
            keys=keys,
            labels=(title, *labels) if title else tuple(labels),
            selected=factor,
            sent=sent,
            is_changed=changed,
            original=self._originals.get((coverage, keys), {}),
            planned_mains=self._mains[owner][cell] if owner in self._mains else 1.0,
        )
        self._require_own_level(returned, self._tables[owner].indicated[cell])
        self.rows.append(returned)
        refuse_overtyped(returned)
        return returned

    def _keys(self, row: Row, labels: list[str]) -> Keys:
        keys: list[Key] = []
        try:
            for axis, label in enumerate(labels):
                keys.append(self._key(axis, label))
        except InputError as error:
            raise row.error(self.sent.key_headers[len(keys)], str(error)) from None
        return tuple(keys)

    def _key(self, axis: int, label: str) -> Key:
        """If the spec has reworded a label such as `01 (Office)` since the workbook was sent, the `01` is used."""
        variable, known = self._labelled[axis]
        return known[label] if label in known else variable.key(label.partition(" (")[0])

    def _require_own_level(self, returned: ReturnedRow, indicated: float) -> None:
        """Refuse a row that is doubled, or has another level's numbers. A stand-in plan indicates NaN."""
        row = returned.row
        header = self.sent.key_headers[0]
        first = self._seen.setdefault((returned.coverage, returned.keys), row.at)
        if first != row.at:
            raise row.error(header, f'"{row.text(header)}" is also in row {first + 1}. Keep one row for each level.')
        recorded = returned.original.get(INDICATED) or math.nan
        shown = row.number(INDICATED) if INDICATED in row.columns else recorded
        expected = recorded if math.isnan(indicated) else indicated
        if not math.isclose(shown, expected, rel_tol=TOLERANCE, abs_tol=1e-10):
            raise row.error(
                INDICATED if INDICATED in row.columns else header,
                f'{INDICATED} is {shown:.10g}, but for "{row.text(header)}" the plan has {expected:.10g}. '
                f"Put the level or the number back, and type under {SELECTED}.",
            )
        if differs_from_sent(returned.sent, returned.original.get(AS_SENT) or returned.sent):
            raise row.error(
                header, f'this row was not sent for "{row.text(header)}". Put the level or the number back.'
            )

    def _edit(self, returned: ReturnedRow) -> Edit:
        row = returned.row
        factor = returned.selected
        table = self._tables[returned.coverage]
        cell = self._cells[returned.coverage][returned.keys]
        with located(row.place(SELECTED)):
            require_unlocked(self.plan, table)
        if returned.coverage is None:
            raise row.error(SELECTED, "a step applies this table, so it is read-only here. Change it under `tables`.")
        if self._anchors[returned.coverage][cell]:
            fault = f"{spell(factor)} is at the base, which stays 1.000. Change the other rows instead."
            raise row.error(SELECTED, fault)
        require_one_reading(row, factor, returned.sent)
        if not row.text(REASON).strip():
            raise row.error(
                REASON, f"the change to {spell(factor)} in {row.address(SELECTED)} has no reason. Give one."
            )
        return Edit(
            coverage=returned.coverage,
            table=table.name,
            cell=cell,
            labels=tuple(each.label(key) for (each, _), key in zip(self._labelled, returned.keys, strict=True)),
            factor=factor,
            sent=returned.sent,
            reason=" ".join(row.text(REASON).split()),
            file=self.file,
            place=row.place(SELECTED),
        )

    @cached_property
    def _anchors(self) -> dict[str | None, list[bool]]:
        return {owner: table.anchors(self.plan.variables).tolist() for owner, table in self._tables.items()}
