"""Workbooks, read as the text of their cells.

openpyxl reads a workbook's strings and styles. The cells are read here, in one pass: openpyxl needs one for the
formulas and another for their values, and faster libraries give neither the formulas nor the number formats.
"""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import digits
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import SHEET_MAIN_NS

from rateplan.errors import InputError, suggest
from rateplan.files.cells import LIKELY_POINT, UNKNOWN_MARK, decimal_mark, loosely, parse_number, spelling
from rateplan.files.grid import Grid

SAMPLE_ROWS = 2_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 15_000_000
_SHORTEST = re.compile(r"(?=.{3,16}$)-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")  # a float keeps any 15 digits as they are
_ROW, _VALUE, _FORMULA, _INLINE, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "v", "f", "is", "r", "t")
)


def read_sheets(path: Path, sheet: str | None, skip: Collection[str]) -> dict[str, Grid]:
    """Every sheet, or the one named. A formula gives its saved value or, if it has none, its own text."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _too_large(path, f"{MAX_UNPACKED_BYTES // 10**6:,} MB unpacked")
    try:
        reader = ExcelReader(path, read_only=True, keep_links=False)
        with warnings.catch_warnings(action="ignore"), closing(reader.archive):
            reader.read()  # with defusedxml, this refuses any sheet that declares entities
            titles = [each.title for each in reader.wb.worksheets]
            chosen = [title for title in titles if sheet is None or loosely(title) == loosely(sheet)]
            if not chosen:
                hint = suggest(str(sheet), titles, "sheets")
                raise InputError(f'{path.name}: there is no sheet "{sheet}". {hint}')
            workbook = _Workbook(path, reader)
            return {title: workbook.grid(title) for title in chosen if title not in skip}
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(f"{path.name}: the workbook is damaged ({error}). Save it again.") from None


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path.name}: over the limit of {limit} for a workbook. Save it as CSV or Parquet.")


@dataclass(frozen=True, kw_only=True)
class _NumberFormat:
    is_date: bool
    is_duration: bool
    is_percentage: bool  # a % sign that is quoted or escaped is only a caption
    least_digits: int  # as in `000`, which shows leading zeros


class _Workbook:
    def __init__(self, path: Path, reader: ExcelReader) -> None:
        self.path = path
        self.reader = reader
        self.parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        self.format_of = cache(self._format_of)

    def grid(self, title: str) -> Grid:
        cells: list[list[str]] = []
        formulas = set()
        percentages = set()
        typed = set()  # the text cells near the top, which may show a decimal mark
        for at, row in self._rows(title):
            texts: list[str] = []
            column = -1
            for cell in row:
                address = cell.get("r")
                column = column_index_from_string(address.rstrip(digits)) - 1 if address else column + 1
                if not len(cell):
                    continue  # formatting alone, which may run to the edge of the sheet
                kind = cell.get("t", "n")
                number_format = self.format_of(cell.get("s"))
                text = self._text(cell, kind, number_format)
                if (formula := cell.find(_FORMULA)) is not None:
                    formulas.add((at, column))
                    text = text if text or kind == "str" else f"={formula.text or ''}"
                elif kind in ("s", "str", "inlineStr") and at < SAMPLE_ROWS:
                    typed.add(text)
                if text and number_format.is_percentage and kind == "n":
                    percentages.add((at, column))
                if text:
                    texts += [""] * (column + 1 - len(texts))
                    texts[column] = text
            cells += [[] for _ in range(at + 1 - len(cells))]
            cells[at] = texts
        if len(cells) * max(map(len, cells), default=0) > MAX_CELLS:
            raise _too_large(self.path, f"{MAX_CELLS:,} cells in a sheet")
        book = self.reader.wb
        return Grid(
            cells,
            f'{self.path.name}, sheet "{title}"' if len(book.worksheets) > 1 else self.path.name,
            _decimal(typed),
            is_hidden=book[title].sheet_state != "visible",
            formulas=frozenset(formulas),
            percentages=frozenset(percentages),
        )

    def _rows(self, title: str) -> Iterator[tuple[int, Element]]:
        """The rows as stored, whatever size the sheet claims, each with its position from 0.

        A row counts as at least ten cells towards the limit, so that millions of empty rows are refused too.
        """
        at = -1
        count = 0
        with self.reader.archive.open(self.parts[title]) as source:
            for _, element in iterparse(source):
                if element.tag == _ROW:
                    at = int(float(element.get("r", at + 2))) - 1
                    last = element[-1].get("r", "A").rstrip(digits) if len(element) else "A"
                    count += max(len(element), column_index_from_string(last), 10)
                    if max(count, 10 * at) > MAX_CELLS:
                        raise _too_large(self.path, f"{MAX_CELLS:,} cells in a sheet")
                    yield at, element
                    element.clear()

    def _text(self, cell: Element, kind: str, number_format: _NumberFormat) -> str:
        """What the cell holds or, for a formula, its saved value."""
        if kind == "inlineStr":
            pieces = [*cell.iterfind(f"{_INLINE}/{_TEXT}"), *cell.iterfind(f"{_INLINE}/{_RUN}/{_TEXT}")]
            return "".join(piece.text or "" for piece in pieces)
        stored = cell.findtext(_VALUE)
        if not stored:
            return ""
        if kind == "n":
            return self._date(float(stored), number_format) if number_format.is_date else _number(stored, number_format)
        if kind == "s":
            return str(self.reader.shared_strings[int(stored)])
        if kind == "b":
            return str(bool(int(stored)))
        return spelling(from_ISO8601(stored)) if kind == "d" else stored

    def _date(self, serial: float, number_format: _NumberFormat) -> str:
        try:
            return spelling(from_excel(serial, self.reader.wb.epoch, number_format.is_duration))
        except (OverflowError, ValueError):
            return "#VALUE!"

    def _format_of(self, style: str | None) -> _NumberFormat:
        cell = ReadOnlyCell(self.reader.wb.worksheets[0], 1, 1, None, style_id=int(style or 0))
        layout = cell.number_format or ""
        return _NumberFormat(
            is_date=is_date_format(layout),
            is_duration=is_timedelta_format(layout),
            is_percentage="%" in re.sub(r'"[^"]*"|[\\_*].', "", layout),
            least_digits=len(layout) if re.fullmatch("00+", layout) else 0,
        )


def _number(stored: str, number_format: _NumberFormat) -> str:
    """A number at its shortest, with the leading zeros that its format shows."""
    if _SHORTEST.fullmatch(stored):
        return stored
    if stored.removeprefix("-").isdecimal():
        return str(int(stored)).zfill(number_format.least_digits)
    shortest = repr(float(stored) + 0)
    return spelling(float(stored)) if "e" in shortest else shortest.removesuffix(".0")


def _decimal(typed: set[str]) -> str:
    """A sheet's decimal mark, judged from its text cells.

    It is never the comma, since the sheet's numeric cells are spelled with a point when they are read.
    """
    shown = decimal_mark(typed, "\t")
    if shown in (".", LIKELY_POINT):
        return shown
    return UNKNOWN_MARK if any("." in text and parse_number(text, ",") for text in typed) else LIKELY_POINT
