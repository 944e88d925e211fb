"""The colours that charts and workbooks share."""

from collections.abc import Sequence

import numpy as np

from rateplan.documents.view import Series

INK = "#1f3a5f"
LABEL = "#333333"
MUTED = "#6b7280"
GRID = "#e3e6ea"
VOLUME = "#d9dde3"
SERIES = ("#1f5fa6", "#d9730d", "#2e8b6a", "#a23b72", "#6b7280", "#c9a400", "#4fb0d8", "#7a4a21")


def chart_colours(series: Sequence[Series]) -> list[str]:
    hues = [at if each.hue is None else each.hue for at, each in enumerate(series)]
    colours = series_colours(max(hues, default=0) + 1)
    return [colours[hue] for hue in hues]


def series_colours(count: int) -> list[str]:
    """Distinct colours for a few series, and for many a ramp from blue to orange."""
    if count <= len(SERIES):
        return list(SERIES[:count])
    return ramp((31, 95, 166), (240, 140, 20), count)


def ramp(first: tuple[int, int, int], last: tuple[int, int, int], count: int) -> list[str]:
    """Colours in even steps from one to another, each of which is its red, green and blue."""
    return ["#" + colour.tobytes().hex() for colour in np.linspace(first, last, count).astype(np.uint8)]
