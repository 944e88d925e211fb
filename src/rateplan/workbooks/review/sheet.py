"""Write a table's sheet in the review workbook, with live formulas."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from rateplan.documents.cells import BASE_FILL
from rateplan.documents.excel import HEADER, LINE, NOTE, TITLE, Style, Styles
from rateplan.documents.formats import TEXT, fixed
from rateplan.documents.palette import MUTED
from rateplan.errors import InputError
from rateplan.files.workbook import MAX_SHEET_ROWS
from rateplan.workbooks.review.columns import BY_CELL, HEADERS, Column, SheetContent
from rateplan.workbooks.review.layout import AS_SENT, COMBINED, EVIDENCE, IMPACT, INDICATED, SELECTED
from rateplan.workbooks.review.readings import WHEN_TYPED, validation_formula
from rateplan.workbooks.review.record import SentRows, SentSheet
from rateplan.workbooks.styles import AS_TEXT, INPUT, LEFT, RIGHT, make_room, set_up, text_writer

HEADER_ROW = 3  # counted from 0
FIRST_ROW = 4  # counted from 0
EDITS_TOTAL = "B3"
WIDTHS = {"reason": 26, "sent": 0, "number": 0, "premium": 14, "impact": 13, "remarks": 44}
PAGE_WIDTH = 290  # the characters across a printed page that can still be read
FORMULAS = ("combined", "surcharge", "change", "impact")
READ_ONLY = f"This column is only for reading. Type the factor under {SELECTED}."
BASE_ROW: Style = {"bold": True, "bg_color": BASE_FILL}
WORDS = LEFT | {"text_wrap": True}


class TableSheet:
    """Its chart, its matrices and the opening sheet find its cells through `places` and `span`."""

    def __init__(self, content: SheetContent, cells: Worksheet, styles: Styles) -> None:
        self.content = content
        self.cells = cells
        self.styles = styles
        self.last_row = HEADER_ROW + len(content.cells)
        if self.last_row >= MAX_SHEET_ROWS:
            raise InputError(
                f"{content.title} has more factors than a sheet has rows. Leave review.xlsx out with --only."
            )
        self.positions = {column: at for at, column in enumerate(content.columns, len(content.key_headers))}
        self.places = {(each.measure, owner): at for each, at in self.positions.items() for owner in each.coverages}

    def has(self, measure: str) -> bool:
        return (measure, self.content.owners[0]) in self.places

    def span(self, measure: str, *owners: str | None, row: str = "") -> str:
        """The reference to a measure's cells, of one coverage or by default all, and in one row or by default all."""
        owners = owners or self.content.owners
        first, last = (xl_col_to_name(self.places[measure, owner]) for owner in (owners[0], owners[-1]))
        if row:
            return f"{first}{row}" if first == last else f"{first}{row}:{last}{row}"
        return f"${first}${FIRST_ROW + 1}:${last}${self.last_row + 1}"

    def style(self, measure: str) -> Style:
        change = self.content.change
        decimals = max(table.decimals for table in change.page.tables.values())
        format = HEADERS[measure][1] or fixed(max(decimals, 3))
        return WORDS if format == TEXT else {"num_format": format.excel(change.build.spec.documents.currency)}

    @cached_property
    def record(self) -> SentSheet:
        """What the reader must know of the sheet, with the numbers that a reviewer might type over."""
        content = self.content
        labels = [list(row) for row in content.labels]
        coverages = {}
        rows = {}
        for owner, title in content.titles.items():
            own = {HEADERS[each.measure][0]: each.values for each in content.columns if owner in each.coverages}
            own[INDICATED] = content.values("indicated", owner)
            kept = (header for header in own if header in (*EVIDENCE, INDICATED, COMBINED, IMPACT, AS_SENT))
            name = str(owner) if title else ""
            coverages[name] = title
            rows[name] = SentRows(labels, {header: own[header].tolist() for header in kept})
        return SentSheet(
            name=self.cells.name,
            table=content.table.name,
            key_headers=content.key_headers,
            coverages=coverages,
            rows=rows,
        )

    def write(self) -> None:
        content = self.content
        self._write_heading()
        anchors = np.all([own["fixed"] for own in content.measures.values()], axis=0).tolist()
        looks = self._looks(AS_TEXT, anchors)
        for column, labels in enumerate(zip(*content.labels, strict=True)):
            write = text_writer(self.cells, set(labels))
            for row, (label, look) in enumerate(zip(labels, looks, strict=True), FIRST_ROW):
                write(row, column, label, look)
        for each in content.columns:
            self._write_column(each, anchors)
        self._dress()
        if content.takes_edits:
            self._guide_edits()
        else:
            self.cells.protect()

    def _write_heading(self) -> None:
        content = self.content
        self.cells.write(0, 0, content.title, self.styles(TITLE))
        self.cells.set_row(0, 22)
        self.cells.write(1, 0, " ".join(self._notes()), self.styles(NOTE))
        if self.has("premium"):
            self._write_totals()
        self.cells.write_row(HEADER_ROW, 0, content.key_headers, self.styles(HEADER, {"valign": "top"}))
        names = dict(zip(content.owners, self.record.coverages, strict=True))
        for column, at in self.positions.items():
            header, format = HEADERS[column.measure]
            if len(column.coverages) == 1:
                header = self.record.header(header, names[column.coverages[0]])
            look = self.styles(HEADER, {"valign": "top"}, WORDS if format == TEXT else RIGHT, self._rule(column))
            self.cells.write(HEADER_ROW, at, header, look)

    def _write_totals(self) -> None:
        impact = next(column for column in self.content.columns if column.measure == "impact")
        at = self.positions[impact]
        look = self.styles(self.style("impact"), {"bold": True})
        self.cells.write(2, at - 1, "In all", self.styles({"bold": True}, RIGHT))
        self.cells.write_formula(2, at, f"=SUM({self.span('impact')})", look, impact.values.sum())
        self.cells.write(2, 0, "Your edits", self.styles({"bold": True}))
        self.cells.write_formula(EDITS_TOTAL, f"={self._edits()}", look, 0)

    def _notes(self) -> Iterator[str]:
        content = self.content
        if content.takes_edits:
            yield "Type in the yellow cells, and give a reason for each change. The base stays 1.000."
        else:
            cause = "the table is locked" if content.table.locked else "a step applies this table"
            yield f"This sheet is read-only: {cause}, and only the spec can change it."
        if len(content.owners) == 1 and (title := content.titles[content.owners[0]]):
            yield f"It is for {title} alone."
        if self.has("combined"):
            yield "Selected adjusts the main tables. Combined is the whole factor, and Change is of that."
        yield from dict.fromkeys(entry.summary for entry in content.selections if entry.action not in BY_CELL)
        if content.table.points:
            yield "An amount counts at its nearest point."
        additions = map(content.change.additions, content.owners)
        if any(before and before != after for before, after in additions):
            yield 'The "each additional" amount above the last point changes too, and is in none of these rows.'
        if content.table.referred:
            yield "Cells that are not offered have no row."
        if self.has("premium") and not content.change.build.tally:
            yield "With no book, premium is the data's exposure times the filed rate."

    def _rule(self, column: Column) -> Style:
        """Where coverages stand abreast, a line sets each measure apart from the one before."""
        owners = self.content.owners
        return {"left": 1, "left_color": MUTED} if len(owners) > 1 and column.coverages[0] == owners[0] else {}

    def _looks(self, style: Style, anchors: list[bool], typed_in: bool = False) -> list[object]:
        """Each row's format. A row that stays 1.000 is shaded."""
        plain = self.styles(style, INPUT if typed_in else {})
        shaded = self.styles(style, BASE_ROW)
        return [shaded if is_anchor else plain for is_anchor in anchors]

    def _write_column(self, column: Column, anchors: list[bool]) -> None:
        at = self.positions[column]
        cells = self.cells
        typed_in = self.content.takes_edits and column.measure in ("selected", "reason")
        looks = self._looks(self.style(column.measure) | self._rule(column), anchors, typed_in)
        rows = enumerate(zip(column.values.tolist(), looks, strict=True), FIRST_ROW)
        if column.measure in FORMULAS:
            for (row, (value, look)), formula in zip(rows, self._formulas(column), strict=True):
                cells.write_formula(row, at, formula, look, value)
            return
        for row, (value, look) in rows:
            if isinstance(value, float) and not math.isnan(value):
                cells.write_number(row, at, value, look)
            elif isinstance(value, str) and value:
                cells.write(row, at, value, look)
            elif typed_in or anchors[row - FIRST_ROW]:
                cells.write_blank(row, at, None, look)

    def _edits(self, row: str = "") -> str:
        """An estimate of what the typed factors are worth."""
        premium, selected, sent = (self.span(measure, row=row) for measure in ("premium", "selected", "sent"))
        return f"SUMPRODUCT({premium},{selected}/{sent}-1)"

    def _formulas(self, column: Column) -> list[str]:
        """A column's formula for each row."""
        owner = column.coverages[0]
        rows = range(FIRST_ROW + 1, self.last_row + 2)
        cell = {measure: self.span(measure, owner, row="{0}") for measure, each in self.places if each == owner}
        if column.measure == "impact":
            formula = "={1:.6f}+" + self._edits(row="{0}")
            return list(map(formula.format, rows, column.values.tolist()))
        if column.measure == "combined":
            mains = (column.values / self.content.values("selected", owner)).round(12)
            return list(map(f"={cell['selected']}*{{1!r}}".format, rows, mains.tolist()))
        if column.measure == "surcharge":
            return list(map(f"={cell.get('combined', cell['selected'])}-1".format, rows))
        # A change is from the current whole factor, or else the current factor, or else the one before any selection.
        choices = np.full(len(rows), f"={cell['selected']}/{cell.get('indicated', '{1!r}')}-1", dtype=object)
        for after, before in (("selected", "current"), ("combined", "current_combined")):
            if before in cell:
                choices[~np.isnan(self.content.values(before, owner))] = f"={cell[after]}/{cell[before]}-1"
        return list(map(str.format, choices, rows, self.content.values("indicated", owner).tolist()))

    def _dress(self) -> None:
        """Set the widths and heights, hide the columns that only the reader needs, and add the filter."""
        content = self.content
        keys = len(content.key_headers)
        widths = []
        for header, labels in zip(content.key_headers, zip(*content.labels, strict=True), strict=True):
            needed = max(len(header) + 3, *map(len, labels), 10)
            widths.append(min(needed + 2, 44))
        widths += [WIDTHS.get(column.measure, 10) for column in content.columns]
        set_up(self.cells, widths, FIRST_ROW, keys)
        for at in (at for at, width in enumerate(widths) if not width):
            self.cells.set_column(at, at, None, None, {"hidden": True})
        self.cells.set_row(HEADER_ROW, (3 if len(content.owners) == 1 else 4) * LINE)
        remarks = next(column for column in content.columns if column.measure == "remarks")
        for row, remark in enumerate(remarks.values.tolist(), FIRST_ROW):
            make_room(self.cells, row, len(remark), WIDTHS["remarks"])
        self.cells.autofilter(HEADER_ROW, 0, self.last_row, len(widths) - 1)
        self.cells.ignore_errors({"number_stored_as_text": f"A1:{xl_col_to_name(keys)}{self.last_row + 1}"})
        self.cells.repeat_columns(0, keys - 1)
        self.cells.fit_to_pages(math.ceil(sum(widths) / PAGE_WIDTH), 0)

    def _guide_edits(self) -> None:
        """Add the spreadsheet's own checks: refuse an unlikely factor, and highlight each change and missing reason."""
        first = self.content.owners[0]
        selected, sent, reason = (
            xl_rowcol_to_cell(FIRST_ROW, self.places[measure, first]) for measure in ("selected", "sent", "reason")
        )
        rule = {"validate": "custom", "value": validation_formula(selected, sent), "error_message": WHEN_TYPED}
        self.cells.data_validation(self.span("selected"), rule)
        closed = {"validate": "custom", "value": "=FALSE", "error_message": READ_ONLY}
        for measure in dict.fromkeys(column.measure for column in self.content.columns):
            if measure not in ("selected", "reason", "remarks"):
                self.cells.data_validation(self.span(measure), closed)
        all_selected, all_sent = (self.span(measure, row=str(FIRST_ROW + 1)) for measure in ("selected", "sent"))
        self._highlight("selected", f"={selected}<>{sent}", "#ffd966")
        self._highlight("reason", f'=AND(SUMPRODUCT(--({all_selected}<>{all_sent}))>0,{reason}="")', "#f8b4ae")

    def _highlight(self, measure: str, test: str, colour: str) -> None:
        rule = {"type": "formula", "criteria": test, "format": self.styles({"bg_color": colour})}
        self.cells.conditional_format(self.span(measure), rule)
