"""A sheet's cells as the search for its tables reads them: in runs, and as values, notes or titles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from rateplan.files.cells import loosely
from rateplan.files.grid import Grid
from rateplan.spec.factor_columns import is_number_like
from rateplan.spec.typed_factors import NOT_OFFERED

CAPTION_ROWS = 4  # a table's titles stand within this many rows above its header
SAMPLE_ROWS = 20  # what a column holds is judged from this many rows below its header
NOTE = re.compile(r"[*†‡#]+\s*[a-z].*|\(\w\) .*|((foot)?notes?|sources?|n\.?b)\b.*")
# The first cell of a note: one that may stand beside a number, as in `Page, 4`, and one of any kind.
NUMBER_LABEL = re.compile(r"(page|rule|exhibit|edition|version|date|effective( date| from)?):?")
NOTE_LABEL = re.compile(rf"{NUMBER_LABEL.pattern}|.*:|table|title|author|\w+ by|(foot)?notes?|sources?")
_SENTENCE = re.compile(r"(\S+ ){4,}\S+|(\S+ )+\S+[.:]")
_FOOTER = re.compile(r"(page|edition|ed\.|effective|revised|rev\.) .*\d.*")
Run = list[int]  # the columns of some filled cells of one row


@dataclass(kw_only=True, eq=False)
class Extent:
    """A block while its sheet is scanned."""

    top: int
    left: int
    right: int  # its last column
    rows: list[int] = field(default_factory=list)  # the filled ones below the header
    follower: "Extent | None" = None  # a block that may be more of this one

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)

    @property
    def bottom(self) -> int:
        return self.rows[-1] if self.rows else self.top

    def meets(self, run: Sequence[int]) -> bool:
        return run[0] <= self.right and run[-1] >= self.left


class SheetCells:
    """Rows and columns are counted from 0."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def cell(self, row: int, column: int) -> str:
        cells = self.grid.cells[row]
        return cells[column].strip() if column < len(cells) else ""

    def cells(self, row: int, columns: Sequence[int]) -> list[str]:
        return [self.cell(row, column) for column in columns]

    def runs(self, row: int) -> list[Run]:
        """The row's filled cells, cut at each empty one."""
        cells = self.grid.cells[row]
        groups = groupby(range(len(cells)), key=lambda column: bool(cells[column].strip()))
        return [list(columns) for is_filled, columns in groups if is_filled]

    def rows_below(self, row: int) -> range:
        return range(row + 1, min(row + 1 + SAMPLE_ROWS, len(self.grid.cells)))

    def next_row(self, row: int, columns: Sequence[int]) -> int | None:
        return next((below for below in self.rows_below(row) if any(self.cells(below, columns))), None)

    def is_fraction(self, cell: str) -> bool:
        return "%" not in cell and bool((self.grid.number(cell) or 0) % 1)

    def captions(self, row: int, columns: range, below: int = -1) -> list[str]:
        """The words just above a row, the nearest first, in rows below the row `below`."""
        captions = []
        for above in range(row - 1, max(row - 1 - CAPTION_ROWS, below), -1):
            cells = list(filter(None, self.cells(above, columns)))
            if len(cells) > 1 and any(map(is_number_like, cells)):
                break
            captions += cells
        return captions

    def follows_gap(self, row: int, above: Extent) -> bool:
        """Whether the row above is empty, or has only a title."""
        return sum(map(bool, self.cells(row - 1, above.columns))) < 2


def is_note(cell: str) -> bool:
    return any(pattern.fullmatch(loosely(cell)) for pattern in (NOTE, _SENTENCE, _FOOTER))


def is_value(cell: str) -> bool:
    return is_number_like(cell) or loosely(cell) in NOT_OFFERED
