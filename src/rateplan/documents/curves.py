"""Charts along an amount. They draw what is charged, which a straight line on a log axis is not."""

from collections.abc import Sequence

import numpy as np

from rateplan.decimals import Array
from rateplan.documents.names import key_format
from rateplan.documents.view import Chart, Series
from rateplan.tables.table import Table
from rateplan.tables.variables import Continuous, Variable

SAMPLES = 80
WIDE = 30  # an axis whose ends are further apart than this ratio is logarithmic


def is_wide(points: Array) -> bool:
    return bool(points[0] > 0 and points[-1] > WIDE * points[0])


def rated_points(variable: Variable, table: Table) -> Array:
    """A table may run past its variable's range, where no risk is rated. Such a point counts at the range's end."""
    assert isinstance(variable, Continuous)
    return table.points[variable.name].clip(variable.low, variable.top)


def chart_amounts(
    variable: Variable, table: Table, others: Sequence[Array] = (), *, to_the_limit: bool = False
) -> Array:
    """A curve's own points, those of `others` between its ends, and enough more that lines between them are true.

    It ends at its last point or, `to_the_limit`, where its variable's extension does.
    """
    assert isinstance(variable, Continuous)
    points = rated_points(variable, table)
    if to_the_limit and variable.limit is not None:
        points = np.append(points, variable.limit)
    spacing = np.geomspace if is_wide(points) else np.linspace
    amounts = np.unique(np.concatenate([points, *others, spacing(points[0], points[-1], SAMPLES)[1:-1]]))
    return np.asarray(amounts[(amounts >= points[0]) & (amounts <= points[-1])])


def curve_chart(measure: str, variable: Variable, table: Table, curves: list[Series], volume: Series | None) -> Chart:
    """A curve without its own `x` has a value at each of the table's points, and is straight in the amount between."""
    points = rated_points(variable, table)
    printed = table.points[variable.name]
    amounts = chart_amounts(variable, table)

    def sampled(curve: Series) -> Series:
        if curve.x is not None or (not is_wide(points) and np.array_equal(points, printed)):
            return curve
        return Series(curve.name, np.interp(amounts, printed, list(curve.values)), curve.style, x=amounts)

    title = f"{measure} by {variable.title}"
    series = list(map(sampled, curves))
    reach = np.unique(np.concatenate([points, *(np.asarray(each.x) for each in series if each.x is not None)]))
    return Chart(
        title,
        points,
        series,
        variable.title,
        measure,
        key_format(variable),
        volume=volume,
        reference=1,
        log_x=is_wide(reach),
    )
