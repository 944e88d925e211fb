"""The start of every workbook that we write."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

MOST_SHEET_ROWS = 1_048_576
MOST_NAME_CHARACTERS = 31


def new_workbook(path: Path, *, constant_memory: bool = False) -> Workbook:
    """A workbook in which text stays text, and whose bytes are the same from run to run."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "yyyy-mm-dd"}
    workbook = Workbook(str(path), {**options, "constant_memory": constant_memory})
    workbook.set_properties({"created": datetime(2000, 1, 1)})
    workbook.worksheet_class = _text_sheet
    return workbook


def _text_sheet() -> Worksheet:
    sheet = Worksheet()
    sheet.add_write_handler(str, _write_text)
    return sheet


def _write_text(sheet: Worksheet, row: int, column: int, text: str, style: object = None) -> object:
    """Whatever its options, XlsxWriter takes `{=1}` for a formula and `<r>1</r>` for its own markup."""
    if text.startswith("<r>"):
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    return sheet.write_string(row, column, text, style) if text else None


def sheet_names(titles: Iterable[str]) -> list[str]:
    """For each title, the nearest name that Excel allows and that no earlier sheet has."""
    names: list[str] = []
    taken = {"history"}
    for title in titles:
        legal = " ".join(re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", title).split()).strip("' ") or "Sheet"
        name, copy = legal[:MOST_NAME_CHARACTERS].rstrip("' "), 1
        while name.casefold() in taken:
            copy += 1
            name = f"{legal[: MOST_NAME_CHARACTERS - len(f' ({copy})')]} ({copy})"
        taken.add(name.casefold())
        names.append(name)
    return names
