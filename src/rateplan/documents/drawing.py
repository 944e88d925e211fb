"""Charts as SVG pictures. Lengths are in points. Margins grow to hold their labels, so none is cut off or covered."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from rateplan.decimals import Array
from rateplan.documents.axes import CROWDED, as_floats, log_y, round_numbers, tick_labels, x_limits, x_ticks, y_ticks
from rateplan.documents.canvas import Anchor, Canvas
from rateplan.documents.formats import NUMBER, TEXT
from rateplan.documents.lettering import LINE, shortened, two_lines, width_of, wrapped
from rateplan.documents.palette import GRID, LABEL, MUTED, VOLUME, chart_colours
from rateplan.documents.surface_drawing import surface_svg
from rateplan.documents.view import Chart, Map, Series, Surface

WIDTH = 504  # of a picture on a page
PHONE_WIDTH = 260  # a picture this wide has legible labels on a phone
HEIGHT = 136  # of the plot alone
GAP = 5  # between a label and its neighbour
SAMPLE = 14  # the length of a series' sample in the legend
MAX_IN_LEGEND = 16
LONGEST_LABEL = 110
DOTTED = ("points", "joined")
SLANT = 40  # degrees
VOLUME_SHARE = 0.45  # the bars of exposure keep to this lower part of the plot


@lru_cache(maxsize=1024)
def svg(chart: Chart | Surface | Map, currency: str, width: int = WIDTH) -> bytes:
    """The picture, drawn once however many documents show it. Its title is left to the document.

    Labels have the same size at any width. A map has only one width.
    """
    if isinstance(chart, Map):
        from rateplan.documents.map_drawing import map_svg  # matplotlib is slow to import

        return map_svg(chart)
    return surface_svg(chart, width) if isinstance(chart, Surface) else _Plot(chart, currency, width).draw()


@dataclass(frozen=True)
class _Scale:
    """Where values stand in the picture: `low` at `start`, and `high` at `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    def __call__(self, values: ArrayLike) -> Array:
        """A value beyond an end stands at that end."""
        if self.log:
            logs = np.log(np.maximum(values, self.low))
            return np.asarray(np.interp(logs, np.log([self.low, self.high]), [self.start, self.end]))
        return np.asarray(np.interp(np.asarray(values, dtype=float), [self.low, self.high], [self.start, self.end]))


class _SideAxis:
    """The ticks, labels and title on the left or right of the plot."""

    def __init__(self, ticks: list[float], labels: list[str], title: str) -> None:
        self.ticks = ticks
        self.labels = labels
        self.title = two_lines(TEXT.show(title), HEIGHT)
        self.margin = LINE * len(self.title) + max(map(width_of, labels)) + 2 * GAP


class _Plot:
    """A chart, laid out."""

    def __init__(self, chart: Chart, currency: str, width: int) -> None:
        self.chart = chart
        self.width = width
        ticks = y_ticks(chart)
        self.y_axis = _SideAxis(ticks, tick_labels(ticks, chart.y_format, currency), chart.y_title)
        self.volume_axis = _volume_axis(chart.volume) if chart.volume else None
        self.left = self.y_axis.margin
        self.right = width - (self.volume_axis.margin if self.volume_axis else 4 * GAP)
        self.legend = _legend(chart, self.left, width)
        self.top = 8 + max((y + GAP for _, y, _ in self.legend.values()), default=0)
        self.bottom = self.top + HEIGHT
        self.x = _Scale(*x_limits(chart), self.left, self.right, chart.log_x)
        self.y = _Scale(ticks[0], ticks[-1], self.bottom, self.top, log_y(chart))
        self.positions = np.arange(len(chart.x), dtype=float) if chart.by_level else as_floats(chart.x)
        self.labels, self.angle = self._level_labels() if chart.by_level else (self._number_labels(currency), 0)
        self.height = self.bottom + max(map(self._depth, self.labels.values()), default=0) + LINE + 3 * GAP
        self.canvas = Canvas(width, self.height)

    def draw(self) -> bytes:
        heights = self.y(self.y_axis.ticks)
        self.canvas.segments([self.left, self.right], [heights, heights], GRID, 0.5)
        self._side(self.y_axis, heights, on_left=True)
        if self.chart.volume and self.volume_axis:
            self._volume(self.chart.volume, self.volume_axis)
        if self.chart.reference is not None:
            self.canvas.line([self.left, self.right], self.y([self.chart.reference] * 2), MUTED, 0.7)
        for at, colour in enumerate(chart_colours(self.chart.series)):
            self._series(at, colour)
            if at in self.legend:
                self._legend_entry(at, colour)
        self._x_axis()
        return self.canvas.svg()

    def _level_labels(self) -> tuple[dict[float, list[str]], int]:
        """The lines of each label, and their angle. Labels are wrapped if they fit, and else turned and thinned out."""
        count = len(self.chart.x)
        room = (self.right - self.left) / (count + 0.2)
        step = 1 if room >= LINE else math.ceil(1.5 * LINE / room)
        names = {float(at): TEXT.show(level) for at, level in enumerate(self.chart.x) if at % step == 0}
        level = {at: wrapped(name, room - GAP) for at, name in names.items()}
        if all(
            len(lines) <= 3 and all(width_of(line) <= room * step - GAP for line in lines) for lines in level.values()
        ):
            return level, 0
        widest = {at: min(width_of(name), LONGEST_LABEL) for at, name in names.items()}
        overhangs = any(width * math.cos(math.radians(SLANT)) + GAP > self.x(at) for at, width in widest.items())
        angle = 90 if overhangs or room * math.sin(math.radians(SLANT)) < LINE else SLANT
        return {at: [shortened(name, LONGEST_LABEL)] for at, name in names.items()}, angle

    def _number_labels(self, currency: str) -> dict[float, list[str]]:
        """Every tick's label or, if those would touch, every second or third one's."""
        ticks = x_ticks(self.chart)
        labels = tick_labels(ticks, self.chart.x_format, currency)
        needed = max(map(width_of, labels)) + 2 * GAP
        step = next(n for n in range(1, len(ticks) + 1) if (np.diff(self.x(ticks[::n])) >= needed).all())
        chosen = zip(ticks[::step], labels[::step], strict=True)
        return {tick: [label] for tick, label in chosen if width_of(label) / 2 <= self.width - self.x(tick)}

    def _depth(self, lines: list[str]) -> float:
        """How far a label reaches below the axis."""
        turn = math.radians(self.angle)
        return math.sin(turn) * max(map(width_of, lines), default=0) + math.cos(turn) * LINE * len(lines)

    def _x_axis(self) -> None:
        places = self.x(list(self.labels))
        self.canvas.line([self.left, self.right], [self.bottom] * 2, MUTED, 0.6)
        self.canvas.segments([places, places], [self.bottom, self.bottom + 3], MUTED, 0.6)
        anchor: Anchor = "end" if self.angle else "middle"
        first = self.bottom + (7 if self.angle else LINE)
        for x, lines in zip(places, self.labels.values(), strict=True):
            for row, line in enumerate(lines):
                self.canvas.text(x, first + row * LINE, line, anchor, self.angle)
        title = shortened(TEXT.show(self.chart.x_title), self.right - self.left)
        self.canvas.text((self.left + self.right) / 2, self.height - 6, title, "middle")

    def _side(self, axis: _SideAxis, heights: Array, on_left: bool) -> None:
        ink = LABEL if on_left else MUTED
        for y, label in zip(heights, axis.labels, strict=True):
            if on_left:
                self.canvas.text(self.left - GAP, y, label, "end")
            else:
                self.canvas.text(self.right + GAP, y, label, ink=ink)
        edge = 0 if on_left else self.width - LINE * len(axis.title)
        for row, line in enumerate(axis.title):
            self.canvas.text(edge + (row + 0.5) * LINE, self.top + HEIGHT / 2, line, "middle", 90, ink)

    def _volume(self, volume: Series, axis: _SideAxis) -> None:
        """Draw the exposure as grey bars behind the series, with its own scale on the right."""
        scale = _Scale(0, axis.ticks[-1], self.bottom, self.bottom - VOLUME_SHARE * HEIGHT)
        x = self.positions if volume.x is None else as_floats(volume.x)
        edges = np.concatenate([[self.x.low], (x[1:] + x[:-1]) / 2, [self.x.high]])
        has_gaps = self.chart.by_level and len(x) <= CROWDED
        left = x - 0.35 if has_gaps else edges[:-1]
        right = x + 0.35 if has_gaps else edges[1:]
        self.canvas.bars(self.x(left), self.x(right), self.bottom, scale(as_floats(volume.values)), VOLUME)
        self._side(axis, scale(axis.ticks), on_left=False)

    def _series(self, at: int, colour: str) -> None:
        """Draw a series. At a level, the bars or points of several stand side by side."""
        series = self.chart.series[at]
        count = len(self.chart.series)
        x = self.positions if series.x is None else as_floats(series.x)
        times = 2 if series.steps else 1  # a step has two ends
        if series.steps:
            x = np.column_stack([x - 0.5, x + 0.5]).ravel()
        y = self.y(as_floats(series.values).repeat(times))
        if series.style == "bars":
            left = x - 0.4 + 0.8 * at / count
            self.canvas.bars(self.x(left), self.x(left + 0.8 / count), self.y(0), y, colour)
            return
        if self.chart.by_level and series.style == "points":
            x = x + 0.4 * ((at + 0.5) / count - 0.5)
        fine = len(x) > CROWDED * self.width / WIDTH
        if series.low is not None and series.high is not None:
            bounds = [self.y(as_floats(bound).repeat(times)) for bound in (series.low, series.high)]
            self._interval(series, self.x(x), bounds, colour, fine)
        self._line(series, self.x(x), y, colour)
        if series.style in DOTTED:
            self.canvas.dots(self.x(x), y, colour, 2 if fine else 4.5)

    def _interval(self, series: Series, x: Array, bounds: list[Array], colour: str, fine: bool) -> None:
        """Whiskers on points, or a band along each stretch of a line that has bounds."""
        if series.style == "points":
            self.canvas.segments([x, x], bounds, colour, 0.4 if fine else 1.6, opacity=0.35)
            return
        low, high = bounds
        is_known = np.isfinite(low + high)
        for run in np.split(np.flatnonzero(is_known), np.cumsum(is_known)[~is_known]):
            if len(run) > 1:
                self.canvas.area(np.append(x[run], x[run[::-1]]), np.append(low[run], high[run[::-1]]), colour, 0.15)

    def _line(self, series: Series, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        if series.style != "points":
            self.canvas.line(x, y, colour, 1.3, dashes="5 2" if series.style == "dashed" else "none")

    def _legend_entry(self, at: int, colour: str) -> None:
        series = self.chart.series[at]
        x, y, name = self.legend[at]
        self._line(series, [x, x + SAMPLE], [y, y], colour)
        if series.style == "bars":
            self.canvas.bars(x, x + SAMPLE, y - 3, y + 3, colour)
        if series.style in DOTTED:
            self.canvas.dots([x + SAMPLE / 2], [y], colour, 4.5)
        self.canvas.text(x + SAMPLE + GAP, y, name)


def _volume_axis(volume: Series) -> _SideAxis:
    ticks = round_numbers(0, np.nan_to_num(as_floats(volume.values)).max() or 1, 3)
    return _SideAxis(ticks, tick_labels(ticks, NUMBER, ""), f"{volume.name} (bars)")


def _legend(chart: Chart, left: float, right: float) -> dict[int, tuple[float, float, str]]:
    """The place and name of each series in the legend, by its position. Of very many, evenly spaced ones are named."""
    count = len(chart.series)
    if count == 1:
        return {}
    listed = np.linspace(0, count - 1, min(count, MAX_IN_LEGEND)).round().astype(int).tolist()
    names = [shortened(TEXT.show(chart.series[at].name), right - left - SAMPLE - 2 * GAP) for at in listed]
    widths = [SAMPLE + width_of(name) + 3 * GAP for name in names]
    if sum(widths) > right - left:  # on several rows, entries stand in columns
        widths = [max(widths)] * len(widths)
    across = len(names) if sum(widths) <= right - left else max(1, int((right - left) / widths[0]))
    return {
        at: (left + sum(widths[: n % across]), 6 + 12 * (n // across), name)
        for n, (at, name) in enumerate(zip(listed, names, strict=True))
    }
