"""A table as printed cells, with the widths that its columns need."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np

from rateplan.documents.formats import TEXT, Format
from rateplan.documents.view import Column, Mark, Marks, PrintedTable
from rateplan.memory import remembered

WIDEST = 60  # characters; longer text wraps
WRAPPED = 16  # text is not squeezed narrower than this
# The widths of narrow and wide characters, where a digit is 1.
BREADTHS = dict.fromkeys(".,", 0.6) | dict.fromkeys("mw%&@", 1.6) | dict.fromkeys("MW", 1.9) | {"+": 1.2}
CREDIT_SHADES = ("#eaf2fa", "#d3e4f4", "#b7d3ed", "#9ac1e5")
SURCHARGE_SHADES = ("#fdf0e6", "#fbdfc9", "#f8caa6", "#f4b383")
SHADE_STEP = 0.15  # each shade covers this much of a factor's logarithm
BASE_FILL = "#e6edf5"
FLAG_FILL = "#fff1c2"

RowMarks = dict[int, tuple[Mark, ...]]  # of the rows that have any


class Cell(NamedTuple):
    text: str
    number: Decimal | None  # as printed
    format: Format
    marks: tuple[Mark, ...]
    fill: str


@dataclass(frozen=True, kw_only=True)
class PrintedColumn:
    header: str
    group: str
    cells: list[Cell]
    numeric: bool
    marks: set[Mark]  # all that its cells have
    longest: float  # the width of its widest cell, in characters
    width: float  # in characters, with the header on two lines
    least: float  # the same, with text wrapped


@remembered
def _printed_by_currency(table: PrintedTable) -> dict[str, list[PrintedColumn]]:
    return {}


def printed(table: PrintedTable, currency: str) -> list[PrintedColumn]:
    """The table's columns as printed. They are kept as long as the table is, since several formats print it."""
    by_currency = _printed_by_currency(table)
    if currency not in by_currency:
        count = len(table.columns[0].values)
        row_marks = _marked(table.marks, {})
        if table.total and count:
            row_marks[count - 1] = (*row_marks.get(count - 1, ()), "total")
        by_currency[currency] = [_measured(each, _cells(each, count, row_marks, currency)) for each in table.columns]
    return by_currency[currency]


def spans(columns: Sequence[PrintedColumn]) -> list[tuple[str, int]]:
    """The spanning headers, each with the number of columns under it; none if no column has a group."""
    groups = [column.group for column in columns]
    return [(group, len(list(run))) for group, run in groupby(groups)] if any(groups) else []


def _marked(marks: Marks, earlier: RowMarks) -> RowMarks:
    marked = dict(earlier)
    for mark, mask in marks.items():
        for row in np.flatnonzero(list(mask)).tolist():
            marked[row] = (*marked.get(row, ()), mark)
    return marked


def _cells(column: Column, count: int, row_marks: RowMarks, currency: str) -> list[Cell]:
    """Cells that print alike are one object: a long table has few distinct factors."""
    if isinstance(column.format, Format):
        cells = list(map(_printer(column.format, currency, column.shaded), column.values))
    else:
        formats = {id(format): format for format in column.format}
        printers = {key: _printer(format, currency, column.shaded) for key, format in formats.items()}
        cells = [printers[id(format)](value) for value, format in zip(column.values, column.format, strict=True)]
    if len(cells) != count:
        raise ValueError(f"The column {column.header} has {len(cells)} rows, and its table {count}.")
    marked: dict[tuple[int, tuple[Mark, ...]], Cell] = {}
    with_marks = list(cells)
    for row, marks in _marked(column.marks, row_marks).items():
        cell = cells[row]
        if (id(cell), marks) not in marked:
            marked[id(cell), marks] = Cell(cell.text, cell.number, cell.format, marks, _fill(marks, cell.fill))
        with_marks[row] = marked[id(cell), marks]
    return with_marks


@lru_cache(maxsize=64)
def _printer(format: Format, currency: str, shaded: bool) -> Callable[[Any], Cell]:
    """What makes a value's cell, with no marks."""

    def cell(value: object) -> Cell:
        number = format.number(value)
        text = format.show(value) if number is None else format.spell(number, currency)
        return Cell(text, number, format, (), _shade(number) if shaded else "")

    return cell if format == TEXT else lru_cache(maxsize=8192, typed=True)(cell)


def _shade(factor: Decimal | None) -> str:
    if factor is None or factor <= 0 or factor == 1:
        return ""
    shades = CREDIT_SHADES if factor < 1 else SURCHARGE_SHADES
    return shades[min(int(abs(math.log(factor)) / SHADE_STEP), len(shades) - 1)]


def _fill(marks: Collection[Mark], shade: str) -> str:
    if "flagged" in marks:
        return FLAG_FILL
    return shade or (BASE_FILL if "base" in marks else "")


def _measured(column: Column, cells: list[Cell]) -> PrintedColumn:
    numeric = column.format != TEXT
    texts = {cell.text + "." if cell.marks else cell.text for cell in cells}  # bold type is a little wider
    longest = _widest(texts)
    words = " ".join([column.header, *texts]).split()
    unbroken = min(max(_widest(words), 1), 2 * WRAPPED)
    width = min(max(longest, unbroken, breadth(column.header) * 0.6), WIDEST)
    return PrintedColumn(
        header=column.header,
        group=column.group,
        cells=cells,
        numeric=numeric,
        marks={mark for cell in cells for mark in cell.marks},
        longest=longest,
        width=width,
        least=max(unbroken, min(width, WRAPPED)),
    )


def _widest(texts: Iterable[str]) -> float:
    """The width of the widest text, in digits."""
    longest = sorted(sorted(texts), key=len)[-8:]
    return max(map(breadth, longest), default=0)


def breadth(text: str) -> float:
    return sum(map(_letter_breadth, text))


@cache
def _letter_breadth(letter: str) -> float:
    if letter in BREADTHS:
        return BREADTHS[letter]
    if east_asian_width(letter) in "WF":
        return 2
    return 1.45 if letter.isupper() else 1
