"""A rectangle of cells, written as a spreadsheet writes it: `B4:F20`."""

import re
from dataclasses import dataclass

from rateplan.errors import InputError

_RANGE = re.compile(r"([A-Z]{1,3})([1-9][0-9]{0,6})?:([A-Z]{1,3})([1-9][0-9]{0,6})?")
SHEET_ROWS = 1_048_576


@dataclass(frozen=True)
class CellRange:
    """Rows and columns are counted from 0."""

    rows: range
    columns: range

    def __contains__(self, position: tuple[int, int]) -> bool:
        return position[0] in self.rows and position[1] in self.columns

    def __str__(self) -> str:
        from xlsxwriter.utility import xl_col_to_name

        first = f"{xl_col_to_name(self.columns.start)}{self.rows.start + 1}"
        last_row = "" if self.rows.stop == SHEET_ROWS else self.rows.stop
        return f"{first}:{xl_col_to_name(self.columns.stop - 1)}{last_row}"


def parse_range(text: str) -> CellRange:
    """`B4:F20`; `B4:F`, which runs to the last row; or `B:F`."""
    from openpyxl.utils import column_index_from_string

    if "!" in text:
        sheet, _, cells = text.rpartition("!")
        raise InputError(f'"{text}" names a sheet too. Write `sheet: {sheet}` and `range: {cells}`.')
    corners = _RANGE.fullmatch(re.sub(r"[$\s]", "", text).upper())
    if corners is None:
        raise InputError(f'"{text}" is not a range of cells. Give its first and last, header included: B4:F20.')
    rows = range(int(corners[2] or 1) - 1, int(corners[4] or SHEET_ROWS))
    columns = range(column_index_from_string(corners[1]) - 1, column_index_from_string(corners[3]))
    if not rows or not columns:
        raise InputError(f'"{text}" ends before it starts. Give the top left cell, then the bottom right: B4:F20.')
    return CellRange(rows, columns)
