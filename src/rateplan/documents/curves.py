"""Charts along an amount. They draw what is charged, which a straight line on a log axis is not."""

from collections.abc import Sequence

import numpy as np

from rateplan.decimals import Array
from rateplan.documents.names import key_format
from rateplan.documents.view import Chart, Series
from rateplan.tables.table import Table
from rateplan.tables.variables import Variable

SAMPLES = 80
WIDE = 30  # an axis whose ends are further apart than this ratio is logarithmic


def is_wide(points: Array) -> bool:
    return bool(points[0] > 0 and points[-1] > WIDE * points[0])


def chart_amounts(points: Array, others: Sequence[Array] = ()) -> Array:
    """A curve's own points, those of `others` between its ends, and enough more that lines between them are true."""
    spacing = np.geomspace if is_wide(points) else np.linspace
    amounts = np.unique(np.concatenate([points, *others, spacing(points[0], points[-1], SAMPLES)[1:-1]]))
    return np.asarray(amounts[(amounts >= points[0]) & (amounts <= points[-1])])


def curve_chart(measure: str, variable: Variable, table: Table, curves: list[Series], volume: Series | None) -> Chart:
    """A curve without its own `x` has a value at each of the table's points, and is straight in the amount between."""
    points = table.points[variable.name]
    amounts = chart_amounts(points)

    def sampled(curve: Series) -> Series:
        if curve.x is not None or not is_wide(points):
            return curve
        return Series(curve.name, np.interp(amounts, points, list(curve.values)), curve.style, x=amounts)

    title = f"{measure} by {variable.title}"
    series = list(map(sampled, curves))
    return Chart(
        title,
        points,
        series,
        variable.title,
        measure,
        key_format(variable),
        volume=volume,
        reference=1,
        log_x=is_wide(points),
    )
