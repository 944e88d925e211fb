"""A surface in perspective, as an SVG picture. Lengths are in points."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rateplan.decimals import Array
from rateplan.documents.axes import as_floats, finite, round_numbers, tick_labels
from rateplan.documents.canvas import Anchor, Canvas
from rateplan.documents.formats import NUMBER, TEXT
from rateplan.documents.lettering import LINE, shortened
from rateplan.documents.palette import GRID, MUTED, ramp
from rateplan.documents.view import Surface

HEIGHT = 240  # of the whole picture
WALL = 95  # the height of the box that the surface stands in
RISE = 55  # how far each edge of the box's floor climbs the picture
MARGIN = 62  # on either side, for labels
MAX_LINES = 17  # of the mesh, in each direction
SHADES = ramp((234, 242, 250), (31, 95, 166), 32)


def surface_svg(surface: Surface, width: int) -> bytes:
    """A point in the box lies some way right, left and up from the nearest corner, each from 0 to 1."""
    canvas = Canvas(width, HEIGHT)
    reach = min(width / 2 - MARGIN, 150)

    def seen(right: ArrayLike, left: ArrayLike, up: ArrayLike) -> tuple[Array, Array]:
        x = width / 2 + reach * np.subtract(right, left)
        y = HEIGHT - 3 * LINE - RISE * np.add(right, left) - WALL * np.asarray(up)
        return x, y

    heights = _rising_away(_rising_away(surface.heights).T).T
    values = finite([heights.to_numpy(float).ravel()])
    ticks = round_numbers(values.min(), values.max(), 4)
    for up, label in zip(np.linspace(0, 1, len(ticks)), tick_labels(ticks, NUMBER, ""), strict=True):
        x, y = seen([0, 1, 1], [1, 1, 0], up)
        canvas.line(x, y, GRID, 0.6)
        canvas.text(x[0] - 6, y[0] - 3, label, "end")
    title = shortened(TEXT.show(surface.z_title), 1.6 * WALL)
    canvas.text(width / 2 - reach - MARGIN + LINE, y[0] + WALL / 2, title, "middle", 90)
    canvas.line(*seen([0, 0, 1], [1, 0, 0], 0), MUTED, 0.6)

    edges: list[tuple[pd.Index, int, Anchor]] = [(heights.index, 1, "start"), (heights.columns, -1, "end")]
    for points, side, anchor in edges:
        marks = [mark for mark in round_numbers(min(points), max(points), 5) if min(points) <= mark <= max(points)]
        for along, label in zip(_shares(marks, points), tick_labels(marks, NUMBER, ""), strict=True):
            x, y = seen(along, 0, 0) if side > 0 else seen(0, along, 0)
            canvas.line([x, x + 4 * side], [y, y + 3], MUTED, 0.6)
            canvas.text(float(x) + 6 * side, float(y) + 8, label, anchor)
        title = shortened(TEXT.show(points.name), reach + MARGIN - 2 * LINE)
        canvas.text(width / 2 + side * (reach + MARGIN) / 2, HEIGHT - 6, title, "middle")

    rights, lefts = np.meshgrid(*(_shares(points, points) for points in heights.axes), indexing="ij")
    ups = (heights.to_numpy(float) - ticks[0]) / (ticks[-1] - ticks[0])
    x, y = seen(rights, lefts, ups)
    for row, column in reversed(list(np.ndindex(len(heights) - 1, len(heights.columns) - 1))):  # the farthest first
        corners = (row + np.array([0, 1, 1, 0, 0]), column + np.array([0, 0, 1, 1, 0]))
        canvas.area(x[corners], y[corners], SHADES[int(np.nan_to_num(ups[corners].mean()) * (len(SHADES) - 1))])
        canvas.line(x[corners], y[corners], MUTED, 0.25)
    return canvas.svg()


def _rising_away(heights: pd.DataFrame) -> pd.DataFrame:
    """A few of the rows, with the lower end first, so that the near part of the surface does not hide the far."""
    rows = np.linspace(0, len(heights) - 1, min(len(heights), MAX_LINES)).round().astype(int)
    return heights.iloc[rows if heights.iloc[0].mean() <= heights.iloc[-1].mean() else rows[::-1]]


def _shares(values: "list[float] | pd.Index", points: pd.Index) -> Array:
    """How far each value lies along the way from the first point to the last."""
    return np.asarray((as_floats(values) - points[0]) / (points[-1] - points[0] or 1))
