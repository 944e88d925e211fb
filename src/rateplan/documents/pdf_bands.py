"""A table's rows in bands, between which a PDF draws its rules and may turn the page.

Typst sets a band as one row, with a line in each cell for each row of the table. That takes much less time and memory
than a cell for each number. Typst must then wrap no text, or the lines of one column would slip against the next.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from textwrap import wrap
from typing import NamedTuple, TypeAlias, TypedDict

from rateplan.documents.cells import Cell, PrintedColumn, breadth

DEPTH = 5  # the rows of a band
LEAST_LAST_DEPTH = 3  # fewer rows at the end join the band before, so that they never stand alone on a page
HUGE = 2000  # rows; a longer table has deeper bands, and fills only in its base row
HUGE_DEPTH = 10
LONG_WORD = re.compile(r"[!-~]{33,}")
ZEROS = str.maketrans("123456789", "0" * 9)
BLANK = "\u00a0"  # holds an empty line open


class Figures(TypedDict):
    """Neighbouring cells as one. Each line has a figure for each, and all the figures are as wide as the `sample`."""

    text: str
    sample: str
    span: int
    width: float  # of each column, in points


class Run(NamedTuple):
    """Lines of a cell that look alike. Besides a table's marks, a key like the one above it is `repeated`."""

    text: str
    marks: tuple[str, ...]
    fill: str


BandCell: TypeAlias = str | list[Run] | Figures


def bands(
    columns: list[PrintedColumn], rooms: list[float] | None, widths: list[float]
) -> list[tuple[int, list[BandCell]]]:
    """Each band's number of lines and its cells. A cell with no marks or fill is its text alone.

    `widths` are the columns' in points, and `rooms` the digits that they hold. Without rooms, each row is a band, whose
    text typst may wrap.
    """
    count = len(columns[0].cells)
    is_huge = count > HUGE
    lines: list[Sequence[Cell | Run]] = [_keys(columns[0].cells), *(column.cells for column in columns[1:])]
    edges = list(_edges(lines, is_huge)) if rooms else list(range(count))
    made = []
    for start, end in pairwise([*edges, count]):
        cells = [column[start:end] for column in lines]
        if rooms and any(column.longest > room + 0.01 for column, room in zip(columns, rooms, strict=True)):
            cells = _wrapped(cells, rooms)
        key, *rest = [_joined(each, filled=end - start == 1) for each in cells]
        made.append((len(cells[0]), [key, *(_merged(rest, columns[1:], widths[1:]) if is_huge else rest)]))
    return made


def _merged(cells: list[BandCell], columns: list[PrintedColumn], widths: list[float]) -> Iterator[BandCell]:
    """Set neighbouring figures of one shape as one line of text, which takes half the memory."""
    shapes = [
        (_shape(cell) if column.numeric else "", round(width, 3))
        for cell, column, width in zip(cells, columns, widths, strict=True)
    ]
    for (sample, width), group in groupby(zip(shapes, cells, strict=True), itemgetter(0)):
        alike = [cell for _, cell in group]
        if sample and len(alike) > 1:
            rows = zip(*(str(cell).split("\n") for cell in alike), strict=True)
            yield Figures(text="\n".join(map(" ".join, rows)), sample=sample, span=len(alike), width=width)
        else:
            yield from alike


def _shape(cell: BandCell) -> str:
    """Such as `0.000`, if each of its lines is such a figure, with no marks."""
    shapes = set(cell.translate(ZEROS).split("\n")) if isinstance(cell, str) else set()
    return shapes.pop() if len(shapes) == 1 and " " not in str(cell) else ""


def _keys(cells: list[Cell]) -> list[Cell | Run]:
    repeats = [False, *(cell == above and not cell.marks for above, cell in pairwise(cells))]
    return [Run(cell.text, ("repeated",), "") if again else cell for cell, again in zip(cells, repeats, strict=False)]


def _edges(columns: Sequence[Sequence[Cell | Run]], is_huge: bool) -> Iterator[int]:
    """The first row of each band. A row with a fill or a total stands alone, and a key that repeats starts a band."""
    keys = columns[0]
    alone = {row for row, key in enumerate(keys) if "base" in key.marks or "total" in key.marks}
    if not is_huge:
        alone |= {row for column in columns for row, cell in enumerate(column) if cell.fill}
    repeated = {row for row, key in enumerate(keys) if "repeated" in key.marks}
    depth = HUGE_DEPTH if is_huge else DEPTH
    start = -depth
    for row in range(len(keys)):
        starts_group = not is_huge and row not in repeated and (row + 1 in repeated or row - 1 in repeated)
        is_full = row - start == depth and len(keys) - row >= LEAST_LAST_DEPTH
        if is_full or row == 0 or row in alone or row - 1 in alone or starts_group:
            start = row
            yield row


def _wrapped(columns: Sequence[Sequence[Cell | Run]], rooms: list[float]) -> list[Sequence[Cell | Run]]:
    """The cells with long text cut into lines, and blank lines beside those, so that each row stays level."""
    wrapped: list[list[Run]] = [[] for _ in columns]
    for row in zip(*columns, strict=True):
        texts = [_lines(cell.text, room) for cell, room in zip(row, rooms, strict=True)]
        depth = max(map(len, texts))
        for runs, cell, lines in zip(wrapped, row, texts, strict=True):
            runs += [Run(line, cell.marks, cell.fill) for line in lines]
            runs += [Run("", (), cell.fill)] * (depth - len(lines))
    return list(wrapped)


def _lines(text: str, room: float) -> list[str]:
    width = breadth(text)
    return [text] if width <= room + 0.01 else wrap(text, max(1, int(len(text) * room / width))) or [""]


def _joined(cells: Sequence[Cell | Run], filled: bool) -> BandCell:
    fill = cells[0].fill if filled else ""
    runs = [
        Run(_breakable("\n".join([cell.text or BLANK for cell in alike])), marks, fill)
        for marks, alike in groupby(cells, attrgetter("marks"))
    ]
    return runs[0].text if len(runs) == 1 and not (runs[0].marks or fill) else runs


def _breakable(text: str) -> str:
    """A word too long for any column may break anywhere, at a space of no width."""
    return LONG_WORD.sub(lambda word: "\u200b".join(word[0]), text)
