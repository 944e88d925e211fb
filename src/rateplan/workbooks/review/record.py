"""The hidden sheet that says what a review workbook was sent with. The reader goes by it.

Row 1 names the format and the plan. The rest is JSON in a few cells, since the time to read a workbook grows with its
cells. Every later release must read each format.
"""

import json
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter
from xlsxwriter.worksheet import Worksheet

from rateplan.errors import InputError
from rateplan.files.grid import Grid
from rateplan.selections.meanings import Meanings
from rateplan.workbooks.review.layout import AS_SENT, Identity

FORMAT = "rateplan review"
VERSION = 2
MAX_CHARACTERS = 16_000  # a cell holds 32,767, and some characters count twice


@dataclass(frozen=True)
class SentRows:
    """One coverage's numbers, kept so that the reader notices when one was typed over."""

    labels: list[list[str]]  # of each row
    numbers: dict[str, list[float | None]]  # by header; None where the cell was empty


@dataclass(frozen=True, kw_only=True)
class SentSheet:
    name: str
    table: str
    key_headers: list[str]
    coverages: dict[str, str]  # titles by name, of those that have columns here; {"": ""} if the columns name none
    rows: dict[str, SentRows] = field(default_factory=dict)  # by coverage; release 0.1.0 recorded none
    coverages_in_rows: bool = False  # as in format 1, where a plan of several has a column that names each row's

    def header(self, measure: str, coverage: str) -> str:
        """The hidden column's header names its table, so that sheets may be renamed or copied."""
        if measure == AS_SENT:
            return ": ".join(filter(None, [measure, self.table, coverage]))
        return f"{measure}: {self.coverages[coverage]}" if len(self.coverages) > 1 else measure


@dataclass(frozen=True, kw_only=True)
class Record:
    identity: Identity
    opening: str  # the name of the first sheet
    sheets: list[SentSheet]
    meanings: Meanings | None = None  # format 1 has none

    def write(self, cells: Worksheet) -> None:
        cells.write_row(0, 0, [FORMAT, VERSION])
        text = TypeAdapter(Record).dump_json(self).decode()
        cells.write_column(1, 0, [text[at : at + MAX_CHARACTERS] for at in range(0, len(text), MAX_CHARACTERS)])
        cells.hide()


def is_record(grid: Grid) -> bool:
    return bool(grid.cells) and grid.cells[0][:1] == [FORMAT]


def read_record(grid: Grid) -> Record:
    version = "".join(grid.cells[0][1:2])
    if version not in ("1", str(VERSION)):
        raise InputError(f"{grid.source}, cell B1: the format version is {version}. Upgrade rateplan to read it.")
    try:
        if version == "1":
            return _from_format_1(grid.cells)
        return TypeAdapter(Record).validate_json("".join(cells[0] for cells in grid.cells[1:] if cells))
    except (ValueError, TypeError):
        raise InputError(f"{grid.source}: this hidden sheet was changed. Type the changes into a fresh copy.") from None


def _from_format_1(cells: list[list[str]]) -> Record:
    """A row for each sheet: its name, its table and its key headers. Then rows of a table's name and some numbers."""
    layout, signature = cells[0][2:4]
    sheets = [
        SentSheet(name=row[0], table=row[1], key_headers=row[2:], coverages={"": ""}, coverages_in_rows=True)
        for row in cells[1:]
        if len(row) > 2
    ]
    packed = [row for row in cells[1:] if len(row) == 2]
    sheets = [replace(sheet, rows=_rows_of_format_1(sheet, packed)) for sheet in sheets]
    return Record(identity=Identity(layout, float(signature)), opening="Index", sheets=sheets)


def _rows_of_format_1(sheet: SentSheet, packed: list[list[str]]) -> dict[str, SentRows]:
    by_coverage: dict[str, SentRows] = {}
    count = len(sheet.key_headers)
    for headers, *rows in (json.loads(text) for table, text in packed if table == sheet.table):
        for labels, *numbers in rows:
            own = by_coverage.setdefault("".join(labels[:-count]), SentRows([], {header: [] for header in headers}))
            own.labels.append(labels[-count:])
            for header, number in zip(headers, numbers, strict=True):
                own.numbers[header].append(number)
    return by_coverage
