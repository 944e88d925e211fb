"""A document as a workbook: a contents sheet, then a sheet for each section that has something to show."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.format import Format as CellStyle
from xlsxwriter.image import Image
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from rateplan.documents.cells import Cell, PrintedColumn, printed, spans
from rateplan.documents.excel_charts import CHART_HEIGHT, DATA_SHEET, ChartData
from rateplan.documents.palette import GRID, INK, MUTED
from rateplan.documents.view import (
    Block,
    Bullets,
    Chart,
    Column,
    Document,
    Heading,
    KeyFigures,
    Map,
    PrintedTable,
    Rules,
    Surface,
)
from rateplan.files.workbook import new_workbook, sheet_names

Style = dict[str, object]

PROSE_WIDTH = 95  # the characters in a line of a paragraph
NARROWEST = 11  # the least width of a column, in characters
PORTRAIT = 115  # a sheet wider than this many characters prints in landscape
LINE = 13.5  # the height of a line of text, in points
TALLEST = 409  # Excel's limit on a row's height, in points
FROZEN_ROWS = 9  # a header lower than this would freeze too much of the screen
TITLE: Style = {"bold": True, "font_size": 15, "font_color": INK}
CAPTION: Style = {"bold": True, "font_size": 11, "font_color": INK}
NOTE: Style = {"font_color": MUTED, "italic": True}
LINK: Style = {"font_color": "#14569c", "underline": 1}
HEADER: Style = {"bold": True, "font_color": "white", "bg_color": INK, "text_wrap": True, "valign": "bottom"}
MARKS: dict[str, Style] = {
    "base": {"bold": True},
    "total": {"bold": True, "top": 1, "top_color": INK},
    "flagged": {},
    "inserted": LINK,
    "deleted": {"font_strikeout": True, "font_color": "#b3261e"},
}


def write_workbook(document: Document, path: Path) -> None:
    headings = document.outline()
    homes = {heading: _home(heading, headings) for heading in headings if heading.section.blocks}
    firsts = list(dict.fromkeys(homes.values()))
    titles = [f"{heading.label.removeprefix(document.section_word)} {heading.section.title}" for heading in firsts]
    contents, _, *names = sheet_names(["Contents", DATA_SHEET, *titles])
    sheets = dict(zip(firsts, names, strict=True))
    with new_workbook(path) as workbook:
        book = _Book(document, Styles(workbook), ChartData(workbook, document.currency))
        front = _cover(_Sheet(book, workbook.add_worksheet(contents), []), document)
        for heading in headings:
            front.entry(heading.text, len(heading.path), sheets.get(homes.get(heading, heading)))
        worksheets = [workbook.add_worksheet(name) for name in names]  # all of them before the charts' data
        for first, worksheet in zip(firsts, worksheets, strict=True):
            _fill(book, worksheet, first, [heading for heading, home in homes.items() if home is first])


def _home(heading: Heading, headings: list[Heading]) -> Heading:
    """The heading on whose sheet a section stands. A subsection with only prose shares its main section's sheet."""
    if all(isinstance(block, str | Bullets) for block in heading.section.blocks):
        return next(each for each in headings if each.path == heading.path[:1])
    return heading


class Styles:
    """A workbook's cell formats, each made once. Later parts override earlier ones."""

    def __init__(self, workbook: Workbook) -> None:
        self._workbook = workbook
        self._made: dict[tuple[tuple[str, object], ...], CellStyle] = {}

    def __call__(self, *parts: Style) -> CellStyle:
        key = tuple(item for part in parts for item in part.items())
        if key not in self._made:
            self._made[key] = self._workbook.add_format({"font_size": 10, "valign": "top", **dict(key)})
        return self._made[key]


def link_to(sheet: str) -> str:
    return f"internal:{quote_sheetname(sheet)}!A1"


@dataclass(frozen=True)
class _Book:
    """What a workbook's sheets share."""

    document: Document
    style: Styles
    charts: ChartData


class _Sheet:
    """A worksheet, filled from the top down."""

    def __init__(self, book: _Book, cells: Worksheet, tables: Sequence[list[PrintedColumn]]) -> None:
        self.book = book
        self.cells = cells
        self.row = 0
        self.charted = False
        wanted = zip_longest(*([column.width + 2 for column in table] for table in tables), fillvalue=0.0)
        self.widths = [max(NARROWEST, *column) for column in wanted] or [26]
        while sum(self.widths) < PROSE_WIDTH:
            self.widths.append(NARROWEST)
        for column, width in enumerate(self.widths):
            self.cells.set_column(column, column, width)
        self._set_up_printing(book.document)

    def line(self, text: str, style: Style) -> None:
        self.cells.write_string(self.row, 0, text, self.book.style(style | {"valign": "bottom"}))
        self.row += 1

    def prose(self, text: str, style: Style, first: int = 0) -> None:
        """Text wrapped in merged cells. Excel does not fit such a row's height itself."""
        reach = list(accumulate(self.widths[first:]))
        span = min(len(reach), 1 + sum(width < PROSE_WIDTH for width in reach))
        lines = _lines(text, reach[span - 1])
        rows = math.ceil(lines * LINE / TALLEST)
        self._spanning(text, style | {"text_wrap": True}, first, span, rows)
        for _ in range(rows):
            self.cells.set_row(self.row, lines * LINE / rows + 1.5)
            self.row += 1

    def entry(self, text: str, depth: int, sheet: str | None) -> None:
        """A line of the contents."""
        style = self.book.style((LINK if sheet else {}) | {"align": "left", "indent": depth - 1, "bold": depth == 1})
        self._spanning("", {}, 0, len(self.widths))
        if sheet:
            self.cells.write_url(self.row, 0, link_to(sheet))
        self.cells.write_string(self.row, 0, text, style)
        self.row += 1

    def table(self, table: PrintedTable, only: bool) -> None:
        columns = printed(table, self.book.document.currency)
        if table.title:
            self.line(table.title, CAPTION)
        top = self.row
        self._header(columns)
        if only:
            self.cells.repeat_rows(top, self.row - 1)
            if self.row <= FROZEN_ROWS and not self.charted:
                self.cells.freeze_panes(self.row, 0)
        for at, column in enumerate(columns):
            self._column(at, column)
        wraps = any(column.longest > width - 2 for column, width in zip(columns, self.widths, strict=False))
        for cells in zip(*(column.cells for column in columns), strict=True):
            if wraps:
                self._fit_height([cell.text for cell in cells])
            if "base" in cells[0].marks:
                self.cells.write_string(self.row, len(cells), " (base)", self.book.style(NOTE))
            self.row += 1
        for note in table.notes:
            self.prose(note, NOTE)

    def chart(self, chart: Chart) -> None:
        self.cells.insert_chart(self.row, 0, self.book.charts.draw(chart), {"description": chart.title})
        self.cells.set_row_pixels(self.row, CHART_HEIGHT + 4)  # in one row, no page break can cut it
        self.row += 1
        self.charted = True

    def map(self, shown: Map) -> None:
        from rateplan.documents.map_drawing import HEIGHT, map_png  # matplotlib is slow to import

        self.line(shown.title, CAPTION)
        options = {"image_data": io.BytesIO(map_png(shown)), "description": shown.title, "object_position": 2}
        self.cells.insert_image(self.row, 0, "map.png", options)
        self.cells.set_row(self.row, HEIGHT + 4)
        self.row += 1
        self.charted = True

    def _header(self, columns: list[PrintedColumn]) -> None:
        first = 0
        for group, span in spans(columns):
            rule: Style = {"bottom": 1, "bottom_color": "white"} if group else {}
            self._spanning(group, HEADER | rule | {"align": "center"}, first, span)
            first += span
        if first:  # there was a row of spanning headers
            self.row += 1
        for at, column in enumerate(columns):
            self._spanning(column.header, HEADER | _aligned(column.numeric, at), at, 1)
        self._fit_height([column.header + "  " for column in columns])
        self.row += 1

    def _column(self, at: int, column: PrintedColumn) -> None:
        """Write a column's cells from the current row down."""
        styles: dict[object, CellStyle] = {}
        for row, cell in enumerate(column.cells, self.row):
            decimals = cell.format.decimals
            digits = cell.number if decimals is None else cell.number is None  # all that the number's format turns on
            look = (cell.marks, cell.fill, id(cell.format), digits)
            if look not in styles:
                styles[look] = self._style(cell, _aligned(column.numeric, at))
            if cell.number is None:
                self.cells.write_string(row, at, cell.text, styles[look])
            else:
                self.cells.write_number(row, at, float(cell.number), styles[look])

    def _style(self, cell: Cell, aligned: Style) -> CellStyle:
        style: Style = {"bottom": 1, "bottom_color": GRID, "valign": "vcenter"} | aligned
        for mark in cell.marks:
            style |= MARKS[mark]
        if cell.fill:
            style["bg_color"] = cell.fill
        if cell.number is None:
            return self.book.style(style, {"text_wrap": True})
        return self.book.style(style, {"num_format": cell.format.excel(self.book.document.currency, cell.number)})

    def _spanning(self, text: str, style: Style, first: int, span: int, rows: int = 1) -> None:
        """Write text across `span` columns from `first`, merging the cells if there are several."""
        if span * rows > 1:
            self.cells.merge_range(self.row, first, self.row + rows - 1, first + span - 1, "", self.book.style(style))
        self.cells.write_string(self.row, first, text, self.book.style(style))

    def _fit_height(self, texts: list[str]) -> None:
        lines = max(map(_lines, texts, self.widths))
        if lines > 1:
            self.cells.set_row(self.row, min(lines * LINE + 1.5, TALLEST))

    def _set_up_printing(self, document: Document) -> None:
        self.cells.hide_gridlines(2)
        self.cells.set_paper(1)
        self.cells.set_margins(left=0.6, right=0.6, top=0.9, bottom=0.9)
        self.cells.fit_to_pages(1, 0)
        if sum(self.widths) > PORTRAIT:
            self.cells.set_landscape()
        self.cells.set_header(f"&L{_margin_text(document.header)}&R&8 &A")
        self.cells.set_footer(f"&L{_margin_text(document.footer)}&R&8 Page &P of &N")


def _cover(sheet: _Sheet, document: Document) -> _Sheet:
    if document.logo:
        logo = Image(io.BytesIO(document.logo.data))
        scale = min(56 * logo.y_dpi / logo.height, 300 * logo.x_dpi / logo.width) / 96
        sheet.cells.insert_image(0, 0, logo, {"x_scale": scale, "y_scale": scale, "description": "Logo"})
        sheet.row = 4
    sheet.line(document.title, TITLE | {"font_size": 20})
    sheet.line(document.subtitle, {"font_size": 13, "font_color": MUTED})
    sheet.row += 1
    for label, value in document.facts.items():
        sheet.cells.write_string(sheet.row, 0, label, sheet.book.style({"font_color": MUTED}))
        sheet.prose(value, {}, first=1)
    sheet.row += 1
    sheet.line("Contents", CAPTION)
    return sheet


def _fill(book: _Book, worksheet: Worksheet, first: Heading, headings: list[Heading]) -> None:
    """Write a sheet: the section `first`, and the other sections that share its sheet."""
    blocks = {heading: [_native(block) for block in heading.section.blocks] for heading in headings}
    tables = [block for each in blocks.values() for block in each if isinstance(block, PrintedTable)]
    sheet = _Sheet(book, worksheet, [printed(table, book.document.currency) for table in tables])
    sheet.line(first.text, TITLE)
    for heading in headings:
        if heading is not first:
            sheet.row += 1
            sheet.line(heading.text, CAPTION)
        for block in blocks[heading]:
            sheet.row += 1
            _write_block(sheet, block, only_table=len(tables) == 1)


def _write_block(sheet: _Sheet, block: Block, only_table: bool) -> None:
    match block:
        case str():
            sheet.prose(block, {})
        case Bullets(items):
            for item in items:
                sheet.prose(f"• {item}", {})
        case Rules():
            for rule, text in block.numbered():
                sheet.line(rule, CAPTION)
                sheet.prose(text, {})
        case PrintedTable():
            sheet.table(block, only_table)
        case Chart():
            sheet.chart(block)
        case Map():
            sheet.map(block)


def _native(block: Block) -> Block:
    """The nearest thing to a block that a worksheet has."""
    if isinstance(block, KeyFigures):
        return PrintedTable([Column("Key figure", list(block.items)), Column.of("Value", block.items.values())])
    return block.fan() if isinstance(block, Surface) else block


def _aligned(numeric: bool, column: int) -> Style:
    return {"align": "right"} if numeric else {"align": "left", "indent": min(column, 1)}


def _lines(text: str, width: float) -> int:
    return sum(max(1, math.ceil(len(line) / width)) for line in text.split("\n"))


def _margin_text(phrases: Sequence[str]) -> str:
    """Text for a page's margin, where `&` starts a code and Excel allows 255 characters in all."""
    return "&8 " + " · ".join(phrases).replace("&", "&&")[:220].rstrip("&")
