"""The pictures of the review workbook: a chart on each table's sheet, and an interaction's shaded matrices.

Both read the table's own cells, so they follow what a reviewer types.
"""

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from rateplan.documents.cells import CREDIT_SHADES, SURCHARGE_SHADES
from rateplan.documents.excel_charts import FONT
from rateplan.documents.palette import GRID, INK, MUTED, SERIES, VOLUME
from rateplan.workbooks.review_sheet import COLUMNS, FIRST_ROW, HEADER_ROW, TableSheet
from rateplan.workbooks.styles import CAPTION, HEADER, LINK, RIGHT, TITLE, Style, link_to, set_up

SHORT_TABLE = 40  # rows; a chart stands below such a table, and beside a longer one
MOST_CHARTED = 160  # rows
MOST_IN_MATRICES = 20_000  # factors; each cell of a matrix searches the table
BOUND: Style = {"line": {"color": SERIES[0], "width": 0.75, "dash_type": "dash"}}
LINES: dict[str, Style] = {
    "current": {"line": {"color": MUTED, "width": 1.5}},
    "low": BOUND,
    "high": BOUND,
    "indicated": {"line": {"color": SERIES[0], "width": 1.5}},
    "selected": {
        "line": {"color": SERIES[1], "width": 2},
        "marker": {"type": "circle", "size": 5, "fill": {"color": SERIES[1]}, "border": {"color": SERIES[1]}},
    },
}
SHADES: Style = {
    "type": "3_color_scale",
    "min_type": "num",
    "min_value": 0.6,
    "min_color": CREDIT_SHADES[-1],
    "mid_type": "num",
    "mid_value": 1,
    "mid_color": "#ffffff",
    "max_type": "num",
    "max_value": 1.6,
    "max_color": SURCHARGE_SHADES[-1],
}


def add_chart(workbook: Workbook, sheet: TableSheet) -> None:
    """The factors as lines over bars of exposure."""
    rows = len(sheet.frame)
    shown = rows if rows <= MOST_CHARTED else min(len(sheet.page.first.factors), MOST_CHARTED)
    name, last = sheet.cells.name, HEADER_ROW + shown

    def series(column: str) -> Style:
        at = sheet.places[column]
        labels = [name, FIRST_ROW, 0, last, len(sheet.keys) - 1]
        return {"name": COLUMNS[column][0], "values": [name, FIRST_ROW, at, last, at], "categories": labels}

    chart = workbook.add_chart({"type": "line"})
    for column in (column for column in LINES if column in sheet.places):
        chart.add_series(series(column) | LINES[column])
    if "exposure" in sheet.places:
        bars = workbook.add_chart({"type": "column"})
        bars.add_series(
            series("exposure") | {"y2_axis": True, "fill": {"color": VOLUME, "transparency": 40}, "gap": 40}
        )
        top = float(f"{2.5 * sheet.frame['exposure'].max():.1g}") or 1
        bars.set_y2_axis(
            {
                "num_format": "#,##0",
                "name": "Exposure (bars)",
                "name_font": FONT,
                "num_font": FONT,
                "min": 0,
                "max": top,
            }
        )
        chart.combine(bars)
    title = "Factors and exposure" + f": the top {shown} rows. Sort to bring others up" * (shown < rows)
    chart.set_title({"name": title, "name_font": {"size": 11, "color": INK}})
    grid = {"visible": True, "line": {"color": GRID}}
    chart.set_y_axis(
        {"name": "Factor", "name_font": FONT, "num_font": FONT, "num_format": "0.00", "major_gridlines": grid}
    )
    chart.set_x_axis({"num_font": FONT})
    chart.set_legend({"position": "bottom", "font": FONT})
    chart.set_chartarea({"border": {"color": GRID}})
    chart.set_size({"width": 760, "height": 340})
    corner = (
        (sheet.last_row + 2, len(sheet.keys)) if rows <= SHORT_TABLE else (FIRST_ROW, max(sheet.places.values()) + 2)
    )
    sheet.cells.insert_chart(*corner, chart, {"object_position": 3 if rows > SHORT_TABLE else 2})
    if rows > SHORT_TABLE:
        sheet.cells.print_area(0, 0, sheet.last_row, max(sheet.places.values()))


def add_matrices(workbook: Workbook, sheet: TableSheet, name: str) -> None:
    """For an interaction, a read-only sheet with the adjustments and, beside them, the combined factors."""
    if "combined" not in sheet.places or len(sheet.frame) > MOST_IN_MATRICES:
        return
    cells, styles, shape = workbook.add_worksheet(name), sheet.styles, sheet.page.first.shape
    across = len(shape) - 1 - int(np.argmin(shape[::-1]))
    numbers = np.moveaxis(np.arange(len(sheet.frame)).reshape(-1, *shape), across + 1, -1).reshape(-1, shape[across])
    down = dict(sheet.keys)
    tops = down.pop(sheet.key_headers[across])
    cells.write(0, 0, sheet.title, styles(TITLE))
    cells.write_url(1, 0, link_to(sheet.cells.name), styles(LINK), "Type changes on the table's own sheet.")
    cells.write_row(HEADER_ROW, 0, list(down), styles(HEADER))
    for column, labels in enumerate(down.values()):
        cells.write_column(FIRST_ROW, column, [labels[at] for at in numbers[:, 0]], styles({"bold": True}))
    headers = [tops[at] for at in numbers[0]]
    for position, (measure, caption) in enumerate({"selected": "Adjustments", "combined": "Combined"}.items()):
        left = len(down) + position * (len(headers) + 1)
        cells.write(2, left, f"{caption}, by {sheet.key_headers[across]}", styles(CAPTION))
        cells.write_row(HEADER_ROW, left, headers, styles(HEADER, RIGHT))
        _write_matrix(cells, sheet, measure, numbers.tolist(), left)
    widths = [min(max(*map(len, headers), 36 // len(headers), 8) + 2, 20)] * len(headers)
    set_up(cells, [*[32] * len(down), *widths, 3, *widths], FIRST_ROW, len(down))
    cells.protect()


def _write_matrix(cells: Worksheet, sheet: TableSheet, column: str, numbers: list[list[int]], left: int) -> None:
    """Each cell finds its row by number, wherever sorting has put it."""
    values, look = sheet.frame[column].round(10).tolist(), sheet.styles(sheet.style(column))
    factors, rows = (f"{quote_sheetname(sheet.cells.name)}!{sheet.span(name)}" for name in (column, "number"))
    for row, line in enumerate(numbers, FIRST_ROW):
        for place, at in enumerate(line, left):
            cells.write_formula(row, place, f"=INDEX({factors},MATCH({at + 1},{rows},0))", look, values[at])
    cells.conditional_format(FIRST_ROW, left, HEADER_ROW + len(numbers), left + len(numbers[0]) - 1, SHADES)
