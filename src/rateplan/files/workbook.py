"""The start of every workbook that we write."""

import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from html import escape
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError, FileSizeError
from xlsxwriter.utility import xl_rowcol_to_cell_fast
from xlsxwriter.worksheet import Worksheet

from rateplan.errors import InputError

MAX_SHEET_ROWS = 1_048_576
MAX_NAME_CHARACTERS = 31
MAX_CELLS_IN_MEMORY = 100_000  # the XML of a workbook with more goes by way of scratch files


@contextmanager
def new_workbook(path: Path, *, in_row_order: bool = False) -> Iterator[Workbook]:
    """A workbook in which text stays text, and whose bytes are the same from run to run.

    It is saved if the block succeeds. Its cells wait in memory or, if they are written in row order, in scratch files
    beside it.
    """
    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "yyyy-mm-dd"}
    content = BytesIO()
    with TemporaryDirectory(dir=path.parent) as scratch:
        workbook = Workbook(content, options | {"constant_memory": in_row_order, "tmpdir": scratch})
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        workbook.worksheet_class = _text_sheet
        try:
            yield workbook
            _close(workbook, path)
        finally:
            for sheet in workbook.worksheets():
                _release(sheet)
    path.write_bytes(content.getvalue())


def _release(sheet: Worksheet) -> None:
    """XlsxWriter keeps the cells until garbage is next collected and, after a failure, its scratch files open."""
    sheet.table.clear()
    for file in filter(None, (sheet.fh, sheet.row_data_fh)):
        with suppress(OSError):
            file.close()


def _close(workbook: Workbook, path: Path) -> None:
    cells = sum(len(row) for sheet in workbook.worksheets() for row in sheet.table.values())
    workbook.in_memory = not workbook.constant_memory and cells <= MAX_CELLS_IN_MEMORY
    try:
        workbook.close()
    except FileCreateError as error:
        cause: OSError = error.args[0]
        traceback.clear_frames(cause.__traceback__)  # closes the unfinished zip file while its buffer is still open
        raise cause from None
    except FileSizeError:
        raise InputError(f"{path.name}: too large for a workbook. Write .csv or .parquet instead.") from None


class _QuickSheet(Worksheet):  # type: ignore[misc]
    """Writes the XML of the commonest cells in one step, since XlsxWriter is slow at it. A test holds the two alike."""

    def _write_cell(self, row: int, col: int, cell: Any) -> None:
        kind = type(cell).__name__
        if kind == "Number":
            content = f"><v>{cell.number:.16G}</v>"
        elif kind == "String" and not self.constant_memory:
            content = f' t="s"><v>{cell.string}</v>'
        elif kind == "Formula" and isinstance(cell.value, float) and cell.value:
            content = f"><f>{escape(cell.formula, quote=False)}</f><v>{cell.value}</v>"
        else:
            content = ""
        if content and cell.format:
            self.fh.write(f'<c r="{xl_rowcol_to_cell_fast(row, col)}" s="{cell.format._get_xf_index()}"{content}</c>')
        else:
            super()._write_cell(row, col, cell)


def _text_sheet() -> Worksheet:
    sheet = _QuickSheet()
    sheet.add_write_handler(str, _write_text)
    return sheet


def _write_text(sheet: Worksheet, row: int, column: int, text: str, style: object = None) -> object:
    """Write text as text. Left to itself, XlsxWriter takes `{=1}` for a formula and `<r>1</r>` for its own markup."""
    if text.startswith("<r>"):
        parts: list[object] = [text[0], text[1], text[2:]]  # as rich text in pieces, it is no longer markup
        if style:
            parts.append(style)
        return sheet.write_rich_string(row, column, *parts)
    return sheet.write_string(row, column, text, style) if text else None


def sheet_names(titles: Iterable[str]) -> list[str]:
    """For each title, the nearest name that Excel allows and that no earlier sheet has."""
    names: list[str] = []
    taken = {"history"}  # Excel reserves this name
    for title in titles:
        legal = " ".join(re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", title).split()).strip("' ") or "Sheet"
        name = legal[:MAX_NAME_CHARACTERS].rstrip("' ")
        copy = 1
        while name.casefold() in taken:
            copy += 1
            suffix = f" ({copy})"
            name = legal[: MAX_NAME_CHARACTERS - len(suffix)] + suffix
        taken.add(name.casefold())
        names.append(name)
    return names
