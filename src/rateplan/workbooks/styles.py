"""How the engine and review workbooks are opened, and the look that they share."""

import gc
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from rateplan.documents.excel import LINE, PORTRAIT, TALLEST, Style
from rateplan.documents.palette import MUTED
from rateplan.files.workbook import new_workbook

INPUT: Style = {"bg_color": "#fffbe6", "font_color": "#0000cc", "border": 1, "border_color": MUTED}
LEFT: Style = {"align": "left", "indent": 1}
RIGHT: Style = {"align": "right"}
AS_TEXT: Style = {"num_format": "@"}  # keeps `01` and `1-4` as they are typed
AS_DATE: Style = {"num_format": "yyyy-mm-dd"}
GROUPED = 10_000  # an amount that reaches this has thousands separators, so a year has none


@contextmanager
def writing(path: Path) -> Iterator[Workbook]:
    with without_collecting(), new_workbook(path) as workbook:
        yield workbook


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause garbage collection, which would only scan a workbook's cells again and again."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def text_writer(sheet: Worksheet, texts: Iterable[str]) -> Callable[..., object]:
    """The method to write these texts with: the fast `write_string`, unless one might be taken for markup."""
    write: Callable[..., object] = sheet.write if any(text.startswith("<") for text in texts) else sheet.write_string
    return write


def places(decimals: int) -> Style:
    """A number with thousands separators and this many decimals."""
    if decimals <= 0:
        return {"num_format": "#,##0"}
    return {"num_format": "#,##0." + "0" * decimals}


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
