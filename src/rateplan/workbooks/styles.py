"""The look that the engine and review workbooks share."""

import math
from collections.abc import Sequence

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from rateplan.documents.excel import CAPTION, HEADER, LINE, LINK, NOTE, PORTRAIT, TALLEST, TITLE, Style
from rateplan.documents.palette import MUTED

__all__ = ["CAPTION", "HEADER", "LINK", "NOTE", "TITLE", "Style"]  # shared with the documents

INPUT: Style = {"bg_color": "#fffbe6", "font_color": "#0000cc", "border": 1, "border_color": MUTED}
LEFT: Style = {"align": "left", "indent": 1}
RIGHT: Style = {"align": "right"}


class Styles:
    """A workbook's cell formats, each made once. Later parts override earlier ones."""

    def __init__(self, workbook: Workbook) -> None:
        self._workbook = workbook
        self._made: dict[tuple[tuple[str, object], ...], Format] = {}

    def __call__(self, *parts: Style) -> Format:
        key = tuple(item for part in parts for item in part.items())
        if key not in self._made:
            self._made[key] = self._workbook.add_format({"font_size": 10, "valign": "top", **dict(key)})
        return self._made[key]


def places(decimals: int) -> Style:
    """A number with thousands separators and this many decimals."""
    return {"num_format": "#,##0" + ("." + "0" * decimals if decimals > 0 else "")}


def link_to(sheet: str) -> str:
    return f"internal:{quote_sheetname(sheet)}!A1"


def make_room(sheet: Worksheet, row: int, characters: int, width: float) -> None:
    """Heighten a row whose text wraps."""
    if characters > width:
        sheet.set_row(row, min(math.ceil(characters / width) * LINE + 1.5, TALLEST))


def set_up(sheet: Worksheet, widths: Sequence[float], frozen_rows: int, frozen_columns: int = 0) -> None:
    """Set the widths, freeze the top rows and repeat them in print, and fit the sheet to one page across."""
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    sheet.freeze_panes(frozen_rows, frozen_columns)
    sheet.repeat_rows(0, frozen_rows - 1)
    sheet.set_footer("&L&A&RPage &P of &N")
    sheet.set_margins(left=0.5, right=0.5)
    sheet.fit_to_pages(1, 0)
    if sum(widths) > PORTRAIT:
        sheet.set_landscape()
