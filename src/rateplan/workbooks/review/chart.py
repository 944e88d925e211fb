"""The chart on a table's sheet: factors over bars of exposure. It follows what a reviewer types."""

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.chart import Chart

from rateplan.documents.excel import Style
from rateplan.documents.excel_charts import FONT
from rateplan.documents.palette import GRID, INK, MUTED, SERIES, VOLUME, series_colours
from rateplan.workbooks.review.columns import HEADERS
from rateplan.workbooks.review.sheet import FIRST_ROW, HEADER_ROW, TableSheet

SHORT_TABLE = 40  # rows; a chart stands below such a table, and beside a longer one
MAX_CHARTED = 160  # rows
AXIS = {"name_font": FONT, "num_font": FONT}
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
WHOLE_LINES = {"current_combined": LINES["current"], "combined": LINES["selected"]}


def add_chart(workbook: Workbook, sheet: TableSheet) -> None:
    """Where coverages stand abreast, it has a line for each one's selected factors."""
    content = sheet.content
    first = content.owners[0]
    rows = len(content.cells)
    chart = workbook.add_chart({"type": "line"})
    lines = WHOLE_LINES if sheet.has("combined") else LINES
    proposed = "combined" if sheet.has("combined") else "selected"
    if len(content.owners) == 1:
        for measure in filter(sheet.has, lines):
            chart.add_series(_series(sheet, measure, first) | lines[measure])
    else:
        for (owner, title), colour in zip(content.titles.items(), series_colours(len(content.owners)), strict=True):
            chart.add_series(_series(sheet, proposed, owner) | {"name": title, "line": {"color": colour, "width": 1.5}})
    if sheet.has("exposure"):
        chart.combine(_exposure_bars(workbook, sheet))
    title = "Whole factors" if sheet.has("combined") else "Factors"
    if rows > MAX_CHARTED:
        title += f": the top {MAX_CHARTED} rows. Sort to bring others up"
    _dress(chart, title)
    if rows <= SHORT_TABLE:
        sheet.cells.insert_chart(sheet.last_row + 2, len(content.key_headers), chart, {"object_position": 2})
    else:
        last_column = max(sheet.places.values())
        sheet.cells.insert_chart(FIRST_ROW, last_column + 2, chart, {"object_position": 3})
        sheet.cells.print_area(0, 0, sheet.last_row, last_column)


def _series(sheet: TableSheet, measure: str, owner: str | None) -> Style:
    name = sheet.cells.name
    at = sheet.places[measure, owner]
    last = min(sheet.last_row, HEADER_ROW + MAX_CHARTED)
    labels = [name, FIRST_ROW, 0, last, len(sheet.content.key_headers) - 1]
    return {"name": HEADERS[measure][0], "values": [name, FIRST_ROW, at, last, at], "categories": labels}


def _exposure_bars(workbook: Workbook, sheet: TableSheet) -> Chart:
    """Of the coverage that has the most."""
    exposures = {owner: np.nan_to_num(sheet.content.values("exposure", owner)) for owner in sheet.content.owners}
    owner = max(exposures, key=lambda each: exposures[each].sum())
    bars = workbook.add_chart({"type": "column"})
    look = {"y2_axis": True, "fill": {"color": VOLUME, "transparency": 40}, "gap": 40}
    bars.add_series(_series(sheet, "exposure", owner) | look)
    top = float(f"{2.5 * exposures[owner].max():.1g}") or 1  # keeps the bars low, under the lines
    bars.set_y2_axis({**AXIS, "name": "Exposure (bars)", "num_format": "#,##0", "min": 0, "max": top})
    return bars


def _dress(chart: Chart, title: str) -> None:
    """Set the title, the axes, the legend and the size."""
    grid = {"visible": True, "line": {"color": GRID}}
    chart.set_title({"name": title, "name_font": {"size": 11, "color": INK}})
    chart.set_y_axis({**AXIS, "name": "Factor", "num_format": "0.00", "major_gridlines": grid})
    chart.set_x_axis({"num_font": FONT})
    chart.set_legend({"position": "bottom", "font": FONT})
    chart.set_chartarea({"border": {"color": GRID}})
    chart.set_size({"width": 760, "height": 340})
