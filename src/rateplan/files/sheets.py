"""Workbooks, read as the text of their cells.

The sheets' XML is read here, in one pass. openpyxl gives either formulas or their saved values, at a third of the
speed. The fast libraries give an error cell or an unsaved formula as a blank, and drop number formats.
"""

import posixpath
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse
from zipfile import ZipFile

from defusedxml import ElementTree as Defused
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from rateplan.errors import InputError, suggest
from rateplan.files.cells import LIKELY_POINT, UNKNOWN_MARK, decimal_mark, loosely, parse_number, spelling
from rateplan.files.grid import Grid

SAMPLE_ROWS = 2_000
MOST_UNPACKED_BYTES = 500_000_000
MOST_CELLS = 15_000_000
_TEXT_KINDS = ("s", "str", "inlineStr")
_PADDED = re.compile("00+")
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F)_")  # a control character, or an underscore


def read_sheets(path: Path, sheet: str | None, skip: Collection[str]) -> dict[str, Grid]:
    """Every sheet, or the one named. A formula gives its saved value or, if it has none, its own text."""
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise _too_large(path, f"{MOST_UNPACKED_BYTES // 10**6:,} MB unpacked")
        try:
            book = _Workbook(path, archive)
            chosen = [title for title in book.sheets if sheet is None or loosely(title) == loosely(sheet)]
            if not chosen:
                hint = suggest(str(sheet), book.sheets, "sheets")
                raise InputError(f'{path.name}: there is no sheet "{sheet}". {hint}')
            return {title: book.grid(title) for title in chosen if title not in skip}
        except (ParseError, OverflowError) as error:
            raise InputError(f"{path.name}: the workbook is damaged ({error}). Save it again.") from None


class _Workbook:
    def __init__(self, path: Path, archive: ZipFile) -> None:
        self._path, self._archive = path, archive
        (main,) = self._linked("", "officeDocument").values()
        parts = self._linked(main, "worksheet")
        self.sheets = {
            sheet.attrib["name"]: parts[link]
            for sheet in self._elements(main, "sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id") and link in parts
        }
        is_mac = any(each.get("date1904") in ("1", "true") for each in self._elements(main, "workbookPr"))
        self._epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH
        self._strings = [
            _string(each)
            for part in self._linked(main, "sharedStrings").values()
            for each in self._elements(part, "si")
        ]
        self._formats = {
            str(style): code
            for part in self._linked(main, "styles").values()
            for sheet in self._elements(part, "styleSheet")
            for style, code in enumerate(_number_formats(sheet))
            if _PADDED.fullmatch(code) or is_date_format(code)
        }

    def grid(self, title: str) -> Grid:
        cells: list[list[str]] = []
        typed: set[str] = set()
        width = 10  # a short row counts as this many cells
        for row in self._elements(self.sheets[title], "row"):
            number, texts = int(float(row.get("r", len(cells) + 1))), self._texts(row)
            if number <= len(cells):
                raise ParseError(f"row {number} of {title} is out of order")
            if number * (width := max(width, len(texts))) > MOST_CELLS:
                raise _too_large(self._path, f"{MOST_CELLS:,} cells in a sheet")
            cells += [*([] for _ in range(len(cells) + 1, number)), texts]
            if number < SAMPLE_ROWS:
                typed.update(self._text(cell, _namespace(row)) for cell in row if cell.get("t") in _TEXT_KINDS)
        source = f'{self._path.name}, sheet "{title}"' if len(self.sheets) > 1 else self._path.name
        return Grid(cells, source, _decimal(typed))

    def _texts(self, row: Element) -> list[str]:
        """The row up to its last filled cell: formatting alone may run to the edge of the sheet."""
        texts: list[str] = []
        namespace, column = _namespace(row), 0
        for cell in row:
            address = cell.get("r")
            column = column_index_from_string(address.rstrip("0123456789")) if address else column + 1
            if text := self._text(cell, namespace):
                texts += [""] * (column - len(texts))
                texts[column - 1] = text
        return texts

    def _text(self, cell: Element, namespace: str) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(namespace + "v")
        if kind == "inlineStr":
            return "".join(map(_string, cell.findall(namespace + "is")))
        if not value:
            formula = cell.findtext(namespace + "f")
            is_empty_text = kind == "str" and value is not None
            return "" if formula is None or is_empty_text else f"={formula}"
        match kind:
            case "n":
                return _number(value, self._formats.get(cell.get("s", "0")), self._epoch)
            case "s":
                return self._strings[int(value)]
            case "b":
                return str(value not in ("0", "false"))
            case "d":
                return spelling(from_ISO8601(value))
        return value  # a formula's text, or an error such as #N/A

    def _linked(self, part: str, kind: str) -> dict[str, str]:
        """The archive's files of one kind that a part of it links to, by the link's name."""
        folder, name = posixpath.split(part)
        return {
            link.attrib["Id"]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            for link in self._elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
            if link.attrib["Type"].endswith(f"/{kind}")
        }

    def _elements(self, part: str, name: str) -> Iterator[Element]:
        """Each is emptied after its turn. The slow, defused parser sees just the start, where entities are declared."""
        with self._archive.open(part) as stream:
            _, root = next(Defused.iterparse(stream, ("start",), forbid_dtd=True))
            stream.seek(0)
            tag = _namespace(root) + name
            for _, element in iterparse(stream):
                if element.tag == tag:
                    yield element
                    element.clear()


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path.name}: over the limit of {limit} for a workbook. Save it as CSV or Parquet.")


def _namespace(element: Element) -> str:
    return element.tag[: element.tag.find("}") + 1]


def _string(element: Element) -> str:
    """Plain text, or the runs of rich text, without any phonetic guide."""
    pieces = (piece for child in element if not child.tag.endswith("rPh") for piece in child.iter())
    text = "".join(piece.text or "" for piece in pieces if piece.tag.endswith("}t"))
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)


def _number_formats(styles: Element) -> list[str]:
    """The format code of each cell style."""
    own = {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    codes = BUILTIN_FORMATS | own
    return [codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/*")]


@lru_cache(maxsize=50_000)
def _number(value: str, code: str | None, epoch: datetime) -> str:
    """A number at its shortest or, under a format code, as the date or with the leading zeros that it shows."""
    text = spelling(int(value) if value.isdecimal() else float(value))
    if code is None:
        return text
    if _PADDED.fullmatch(code):
        return text.zfill(len(code)) if text.isdecimal() else text
    try:
        return spelling(from_excel(float(value), epoch, is_timedelta_format(code)))
    except (OverflowError, ValueError):
        return "#VALUE!"


def _decimal(typed: set[str]) -> str:
    """Only text cells can show a decimal mark. It is never the comma, since numbers are spelled with a point."""
    shown = decimal_mark(typed, "\t")
    if shown in (".", LIKELY_POINT):
        return shown
    return UNKNOWN_MARK if any("." in text and parse_number(text, ",") for text in typed) else LIKELY_POINT
