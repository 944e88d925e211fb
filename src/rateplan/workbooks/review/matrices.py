"""An interaction's shaded matrices. They read the table's own cells, so they follow what a reviewer types."""

import math
from collections.abc import Sequence

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from rateplan.documents.cells import CREDIT_SHADES, SURCHARGE_SHADES
from rateplan.documents.excel import CAPTION, HEADER, LINK, TITLE, Style, link_to
from rateplan.workbooks.review.columns import HEADERS
from rateplan.workbooks.review.layout import ADJUSTMENTS, COVERAGE, MATRIX_NOTE
from rateplan.workbooks.review.sheet import FIRST_ROW, HEADER_ROW, TableSheet
from rateplan.workbooks.styles import RIGHT, set_up

MAX_IN_MATRICES = 20_000  # factors; each cell of a matrix searches the table


def add_matrices(workbook: Workbook, sheet: TableSheet, name: str) -> None:
    """For an interaction, a read-only sheet: its whole factors now and as proposed, their change, its adjustments."""
    content = sheet.content
    table = content.table
    if len(table.keys) == 1 or len(content.cells) * len(content.owners) > MAX_IN_MATRICES:
        return
    cells = workbook.add_worksheet(name)
    styles = sheet.styles
    across = len(table.shape) - 1 - int(np.argmin(table.shape[::-1]))  # the last of the variables with the fewest keys
    lines = table.lines(table.variables[across]).tolist()
    labels = table.labels(content.change.plan.variables)
    down = [*([COVERAGE] if len(content.owners) > 1 else []), *_without(content.key_headers, across)]
    cells.write(0, 0, content.title, styles(TITLE))
    cells.write_url(1, 0, link_to(sheet.cells.name), styles(LINK), MATRIX_NOTE)
    cells.write_row(HEADER_ROW, 0, down, styles(HEADER))
    rows = ([title, *_without(labels[line[0]], across)] for title in content.titles.values() for line in lines)
    for row, texts in enumerate(rows, FIRST_ROW):
        cells.write_row(row, 0, texts[-len(down) :], styles({"bold": True}))
    tops = [labels[at][across] for at in lines[0]]
    needed = max(*map(len, tops), 36 // len(tops), 7)  # the caption above a matrix takes about 36 characters
    widths = [24] * len(down)
    for measure, caption in _captions(sheet).items():
        cells.write(2, len(widths), f"{caption}, by {content.key_headers[across]}", styles(CAPTION))
        cells.write_row(HEADER_ROW, len(widths), tops, styles(HEADER, RIGHT))
        _write_matrix(cells, sheet, measure, lines, len(widths))
        widths += [*[min(needed + 2, 20)] * len(tops), 2]
    set_up(cells, widths, FIRST_ROW, len(down))
    cells.protect()


def _without(texts: Sequence[str], at: int) -> list[str]:
    return [*texts[:at], *texts[at + 1 :]]


def _captions(sheet: TableSheet) -> dict[str, str]:
    adjusts = sheet.has("combined")
    current, proposed = ("current_combined", "combined") if adjusts else ("current", "selected")
    shown = [current, proposed, "change"] if sheet.has(current) else [proposed]
    return {measure: HEADERS[measure][0] for measure in shown} | ({"selected": ADJUSTMENTS} if adjusts else {})


def _write_matrix(cells: Worksheet, sheet: TableSheet, measure: str, lines: list[list[int]], left: int) -> None:
    """Each cell finds its row by number, wherever sorting has put it."""
    content = sheet.content
    look = sheet.styles(sheet.style(measure))
    source = quote_sheetname(sheet.cells.name)
    numbers = f"{source}!{sheet.span('number')}"
    row = FIRST_ROW
    for owner in content.owners:
        values = dict(zip(content.cells.tolist(), content.values(measure, owner).tolist(), strict=True))
        column = f"{source}!{sheet.span(measure, owner)}"
        for line in lines:
            for place, at in enumerate(line, left):
                if not math.isnan(values.get(at, math.nan)):
                    cells.write_formula(row, place, f"=INDEX({column},MATCH({at + 1},{numbers},0))", look, values[at])
            row += 1
    shades = _shades(-0.25, 0, 0.25) if measure == "change" else _shades(0.6, 1, 1.6)
    cells.conditional_format(FIRST_ROW, left, row - 1, left + len(lines[0]) - 1, shades)


def _shades(low: float, middle: float, high: float) -> Style:
    shades: Style = {"type": "3_color_scale"}
    points = {"min": (low, CREDIT_SHADES[-1]), "mid": (middle, "#ffffff"), "max": (high, SURCHARGE_SHADES[-1])}
    for name, (value, colour) in points.items():
        shades |= {f"{name}_type": "num", f"{name}_value": value, f"{name}_color": colour}
    return shades
