"""Charts as native Excel charts. Their numbers are written to the workbook's last sheet."""

from collections.abc import Collection

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.chart import Chart as NativeChart
from xlsxwriter.utility import xl_range_abs

from rateplan.documents.axes import CROWDED, as_floats, finite, log_y, round_numbers, x_limits, y_ticks
from rateplan.documents.formats import COUNT, TEXT, Format
from rateplan.documents.lettering import shortened
from rateplan.documents.palette import GRID, INK, MUTED, chart_colours
from rateplan.documents.view import Chart, Series

Options = dict[str, object]

DATA_SHEET = "Chart data"
CHART_HEIGHT = 320  # pixels
LONGEST_LABEL = 90  # in points, as is the next; longer ones would squeeze out the plot
LONGEST_TITLE = 150
MAX_SERIES = 250  # Excel stops at 255
FONT = {"size": 9, "bold": False, "color": "#333333"}


class ChartData:
    """Each chart takes the next free rows of the data sheet, which is added with the first of them."""

    def __init__(self, workbook: Workbook, currency: str) -> None:
        self._workbook = workbook
        self._currency = currency
        self._top = 0  # the data sheet's first free row
        self._column = 0  # the next free column in the current chart's rows

    def draw(self, chart: Chart) -> NativeChart:
        self._sheet = self._workbook.get_worksheet_by_name(DATA_SHEET) or self._workbook.add_worksheet(DATA_SHEET)
        self._sheet.write_string(self._top, 0, chart.title)
        self._sheet.fit_to_pages(1, 0)
        self._column = 0
        x = self._store(chart.x_title, chart.x, text=chart.by_level)
        bars = all(series.style == "bars" for series in chart.series)
        if bars:
            kind = "column"
        elif chart.by_level:
            kind = "line"
        else:
            kind = "scatter"
        native = self._workbook.add_chart({"type": kind})
        shown = chart.series[:MAX_SERIES]
        for series, colour in zip(shown, chart_colours(shown), strict=True):
            native.add_series(self._series(series, x) | _look(series, colour, bars) | self._interval(series, colour))
        if chart.volume:
            self._add_volume(native, chart.volume, x, chart.by_level)
        self._dress(native, chart)
        self._top += max(len(series.values) for series in shown) + 3
        return native

    def _store(self, name: str, values: Collection[object], text: bool = False) -> str:
        """Write a column of the data sheet, and give the reference to it."""
        first = self._top + 2
        column = self._column
        self._column += 1
        self._sheet.set_column(column, column, 18)
        self._sheet.write_string(first - 1, column, name)
        if text:
            for row, level in enumerate(values, first):
                self._sheet.write_string(row, column, shortened(TEXT.show(level), LONGEST_LABEL))
        else:
            self._sheet.write_column(first, column, [n if np.isfinite(n) else None for n in as_floats(values)])
        return f"='{DATA_SHEET}'!{xl_range_abs(first, column, first + len(values) - 1, column)}"

    def _series(self, series: Series, x: str) -> Options:
        name = [DATA_SHEET, self._top + 1, self._column]
        values = self._store(series.name, series.values)
        return {"name": name, "values": values, "categories": x if series.x is None else self._store("at", series.x)}

    def _interval(self, series: Series, colour: str) -> Options:
        """The series' interval as error bars, if it has one."""
        if series.low is None or series.high is None:
            return {}
        values = as_floats(series.values)
        reaches = [values - as_floats(series.low), as_floats(series.high) - values]
        below, above = np.nan_to_num(reaches, posinf=0, neginf=0)
        bars = {
            "type": "custom",
            "minus_values": self._store("Interval below", below),
            "minus_data": below.tolist(),
            "plus_values": self._store("Interval above", above),
            "plus_data": above.tolist(),
        }
        return {"y_error_bars": bars | {"end_style": 0, "line": {"color": colour, "transparency": 55, "width": 1.25}}}

    def _add_volume(self, native: NativeChart, volume: Series, x: str, by_level: bool) -> None:
        """Bars on a second axis. A scatter chart has no bars, so there thick error bars stand in."""
        series = self._series(volume, x) | {"y2_axis": True}
        grey = {"color": MUTED, "transparency": 75}
        holder = self._workbook.add_chart({"type": "column"}) if by_level else native
        if by_level:
            holder.add_series(series | {"fill": grey, "gap": 40})
            native.combine(holder)
        else:
            stems = {"type": "percentage", "value": 100, "direction": "minus", "end_style": 0}
            look = {"marker": {"type": "none"}, "y_error_bars": stems | {"line": grey | {"width": 6}}}
            holder.add_series(series | look)
        top = round_numbers(0, 2.2 * np.nan_to_num(as_floats(volume.values)).max() or 1, 5)[-1]
        holder.set_y2_axis(self._axis(f"{volume.name} (bars)", COUNT, [top]) | {"min": 0, "max": top})

    def _dress(self, native: NativeChart, chart: Chart) -> None:
        """Set the axes, the title, the legend and the size."""
        ticks = y_ticks(chart)
        scale: Options = {"min": ticks[0], "max": ticks[-1], "crossing": "min"}
        if log_y(chart):
            scale |= {"log_base": 10, "num_format": "General"}
        else:
            scale["major_unit"] = round(ticks[1] - ticks[0], 12)
        grid = {"major_gridlines": {"visible": True, "line": {"color": GRID}}, "line": {"none": True}}
        native.set_y_axis(self._axis(chart.y_title, chart.y_format, ticks) | scale | grid)
        x = finite([[]] if chart.by_level else [chart.x, *(series.x for series in chart.series)])
        x_ticks = [] if chart.by_level else round_numbers(x.min(), x.max(), 7, whole=not (x % 1).any())
        ends: Options = {"crossing": "min", "label_position": "low"}  # labels stay clear of bars below zero
        if chart.log_x:
            ends |= {"log_base": 10, "min": 10 ** np.floor(np.log10(x.min())), "max": x_limits(chart)[1]}
        elif x_ticks:
            ends |= {"min": x_ticks[0], "max": x_ticks[-1], "major_unit": round(x_ticks[1] - x_ticks[0], 12)}
        native.set_x_axis(self._axis(chart.x_title, chart.x_format, x_ticks) | ends)
        native.set_title({"name": _literal(chart.title), "name_font": {"size": 11, "color": INK}})
        native.set_legend({"none": len(chart.series) == 1, "position": "bottom", "font": FONT})
        native.set_chartarea({"border": {"color": GRID}})
        native.set_size({"width": 660, "height": CHART_HEIGHT})

    def _axis(self, title: str, format: Format, ticks: list[float]) -> Options:
        number_format = format.fitting(ticks).excel(self._currency) if ticks else "General"
        return {
            "name": _literal(shortened(title, LONGEST_TITLE)),
            "name_font": FONT,
            "num_font": FONT,
            "num_format": number_format,
        }


def _look(series: Series, colour: str, bars: bool) -> Options:
    solid = {"color": colour}
    if bars:
        return {"fill": solid, "gap": 25}
    if series.steps:  # Excel has no stepped line
        return {"line": {"none": True}, "marker": {"type": "long_dash", "size": 10, "fill": solid, "border": solid}}
    line = solid | {"width": 1.5, "dash_type": "dash" if series.style == "dashed" else "solid"}
    marker = {"type": "circle", "size": 3 if len(series.values) > CROWDED else 6, "fill": solid, "border": solid}
    return {
        "smooth": False,  # a smoothed line would swing away from the factors between its points
        "line": {"none": True} if series.style == "points" else line,
        "marker": marker if series.style in ("points", "joined") else {"type": "none"},
    }


def _literal(title: str) -> str:
    """A title that stays text. XlsxWriter would read `Zone!A1` as a reference, so a zero-width space breaks it up."""
    return TEXT.show(title).replace("!", "!\u200b")
