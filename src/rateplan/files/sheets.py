"""Workbooks, read as the text of their cells."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell

from rateplan.errors import InputError
from rateplan.files.cells import LIKELY_POINT, decimal_mark, spelling
from rateplan.files.grid import Grid

MOST_UNPACKED_BYTES = 1_000_000_000
MOST_CELLS = 30_000_000


def read_sheets(path: Path) -> dict[str, Grid]:
    """Every sheet. A formula gives its saved value or, if it has none, its own text."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MOST_UNPACKED_BYTES:
        raise _too_large(path, f"{MOST_UNPACKED_BYTES // 10**6:,} MB unpacked")
    with warnings.catch_warnings(action="ignore"):
        try:
            return _grids(path)
        except InputError:
            raise
        except Exception as error:  # openpyxl has no error type of its own for a damaged file
            raise InputError(f"{path.name}: the workbook is damaged ({error}). Save it again.") from None


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path.name}: over the limit of {limit} for a workbook. Save it as CSV or Parquet.")


def _grids(path: Path) -> dict[str, Grid]:
    sheets: dict[str, list[list[str]]] = {}
    formulas = set()
    for title, rows in _sheets(path, values=False):
        sheets[title] = []
        for row in rows:
            sheets[title].append([_text(cell) for cell in row])
            formulas |= {(title, cell.coordinate) for cell in row if cell.data_type == "f"}
    for title, rows in _sheets(path, values=True) if formulas else ():
        for cell in (
            cell for row in rows for cell in row if cell.value is not None or cell.data_type == "str"
        ):
            if (title, cell.coordinate) in formulas:
                sheets[title][cell.row - 1][cell.column - 1] = _text(cell)
    return {
        title: Grid(cells, f'{path.name}, sheet "{title}"' if len(sheets) > 1 else path.name, _decimal(cells))
        for title, cells in sheets.items()
    }


def _sheets(path: Path, values: bool) -> Iterator[tuple[str, Iterator[tuple[ReadOnlyCell, ...]]]]:
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=values, keep_links=False)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()
            yield sheet.title, _limited(sheet.iter_rows(), path)


def _limited(rows: Iterator[tuple[ReadOnlyCell, ...]], path: Path) -> Iterator[tuple[ReadOnlyCell, ...]]:
    count = 0
    for row in rows:
        count += max(len(row), 10)
        if count > MOST_CELLS:
            raise _too_large(path, f"{MOST_CELLS:,} cells in a sheet")
        yield row


def _text(cell: ReadOnlyCell) -> str:
    """What the cell holds, with the leading zeros that its format shows."""
    value = cell.value
    if value is None:
        return ""
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return spelling(getattr(value, "text", value))


def _decimal(cells: list[list[str]]) -> str:
    """Numbers are spelled with a point here, so only text such as `1,250,000` can say what a comma means."""
    shown = decimal_mark((cell for row in cells[:2000] for cell in row if "," in cell), "\t")
    return "." if shown == "." else LIKELY_POINT
