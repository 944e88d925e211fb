"""The start of every workbook that we write."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from xlsxwriter import Workbook

MOST_SHEET_ROWS = 1_048_576
MOST_NAME_CHARACTERS = 31


def new_workbook(path: Path, *, constant_memory: bool = False) -> Workbook:
    """A workbook in which text stays text, and whose bytes are the same from run to run."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": constant_memory}
    workbook = Workbook(str(path), {**options, "default_date_format": "yyyy-mm-dd"})
    workbook.set_properties({"created": datetime(2000, 1, 1)})
    return workbook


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
