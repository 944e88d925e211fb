"""The scales of a chart, which its picture and its Excel form share."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.documents.formats import Format
from rateplan.documents.view import Chart

CROWDED = 60  # more levels or points than this get finer marks
MAX_DECADES = 8  # on a logarithmic axis; past this, some powers of ten have no tick


def x_limits(chart: Chart) -> tuple[float, float]:
    """The ends of the x axis. Levels stand at 0, 1, 2 and so on."""
    if chart.by_level:
        return -0.6, len(chart.x) - 0.4
    x = finite([chart.x, *(series.x for series in chart.series)])
    if chart.log_x:
        return x.min() / 1.05, x.max() * 1.05
    margin = 0.02 * np.ptp(x) or 0.5
    return x.min() - margin, x.max() + margin


def x_ticks(chart: Chart) -> list[float]:
    """Round numbers within a numeric axis. An axis of whole numbers, such as years, has only whole ticks."""
    low, high = x_limits(chart)
    if chart.log_x and high > 5 * low:
        multiples = (1, 2, 5) if high < 500 * low else (1,)
        ticks = [multiple * 10.0**power for power in _powers(low, high) for multiple in multiples]
    else:
        ticks = round_numbers(low, high, 7, whole=not (finite([chart.x]) % 1).any())
    return [tick for tick in ticks if low <= tick <= high]


def y_ticks(chart: Chart) -> list[float]:
    """Round numbers that span every value. They span the intervals too, unless those would dwarf the values."""
    anchors = [0.0 for series in chart.series if series.style == "bars"]
    if chart.reference is not None:
        anchors.append(chart.reference)
    values = finite([anchors, *(series.values for series in chart.series)])
    low = values.min()
    high = values.max()
    if log_y(chart):
        powers = _powers(low, high)
        step = math.ceil(len(powers) / MAX_DECADES)
        return [10.0**power for power in range(powers[0], powers[-1] + step, step)]
    reach = max(high - low, 0.25 * abs(high)) or 1.0
    bounds = finite([values, *(bound for series in chart.series for bound in (series.low, series.high))])
    low = max(bounds.min(), low - reach)
    high = min(bounds.max(), high + reach)
    margin = 0.02 * (high - low) or 0.1 * reach
    top = high if high == 1 else high + margin  # a share ends at 100%
    bottom = low - margin if low < 0 else max(low - margin, 0)
    return round_numbers(bottom, top, 7)


def log_y(chart: Chart) -> bool:
    """Whether the y axis is logarithmic: it is if the x axis is, and the values span orders of magnitude."""
    values = finite(series.values for series in chart.series)
    return bool(chart.log_x and 0 < 200 * values.min() < values.max())


def round_numbers(low: float, high: float, most: int, whole: bool = False) -> list[float]:
    """The finest evenly spaced round numbers that reach from `low` to `high` in at most `most` steps."""
    if math.isclose(low, high):
        high = low + (abs(low) / 10 or 1)
    powers = count(math.floor(math.log10((high - low) / most)))
    steps = (multiple * 10.0**power for power in powers for multiple in (1, 2, 2.5, 5))
    while True:
        step = next(steps)
        first = math.floor(round(low / step, 9))
        last = math.ceil(round(high / step, 9))
        if last - first <= most and not (whole and step % 1):
            return [float(f"{multiple * step:.14g}") for multiple in range(first, last + 1)]


def tick_labels(ticks: Collection[float], format: Format, currency: str) -> list[str]:
    """Evenly spaced ticks share their decimals. Large ones are in millions."""
    millions = replace(format, decimals=None)
    plain = format.fitting(ticks) if np.allclose(np.diff(list(ticks), 2), 0) else millions
    return [
        millions.show(tick / 1e6, currency) + "M" if abs(tick) >= 1e6 else plain.show(tick, currency) for tick in ticks
    ]


def _powers(low: float, high: float) -> range:
    """The powers of ten that reach from `low` to `high`."""
    return range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)


def as_floats(values: Collection[object]) -> Array:
    return values.to_numpy(float) if isinstance(values, pd.Series) else np.asarray(values, dtype=float)


def finite(groups: Iterable[Collection[object] | None]) -> Array:
    """The finite numbers of all the groups together, or 1 if there are none."""
    values = np.concatenate([as_floats(group) for group in groups if group is not None])
    kept: Array = values[np.isfinite(values)]
    return kept if len(kept) else np.ones(1)
