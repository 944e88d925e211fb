"""The points of a table of two or more amounts.

Its cells are the product of its amounts' points, and most of them lie where no risk does. So a grid is within 0.1%
everywhere only if that takes few cells. Otherwise it has a budget of cells, which go where they help the risks most.
"""

import bisect
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.model.lowering import Lowered
from rateplan.model.points import TOLERANCE, Axis, curve_points, most_splits, round_middle
from rateplan.tables.distinct import number_risks
from rateplan.tables.samples import sample_risks
from rateplan.tables.table import Keys, Table
from rateplan.tables.variables import Continuous, Key, Risks, Variables, take

GRID_CELLS = 1000  # of a whole table
LEAST_GRID_CELLS = 100  # for each level of its other variables, however many those are
LATTICE_CELLS = 10_000  # each holds at most one of the risks that a grid is judged at
WORST_ERROR = 1.0  # a larger one counts as this, so that one far-off risk cannot take the whole budget
STEEP_TOLERANCE = 0.02  # of a smooth grid, whose model is itself far less sure than that
_SHARES = np.linspace(0, 1, 5)


class Spread(NamedTuple):
    """Where risks lie: each of these stands for `counts` of them."""

    risks: Risks
    counts: Array


def table_points(axes: Sequence[Axis], spread: Spread | None, earlier: Table | None = None) -> Keys:
    """The points of each of a table's amounts.

    A grid that cannot be fine everywhere keeps the points of an `earlier` table, if there is one. Otherwise it serves
    the `spread` of risks or, with none known, made-up ones that stand everywhere.
    """
    if len(axes) < 2:
        return {axis.variable.name: curve_points(axis) for axis in axes}
    fine = _fine_grid(axes)
    if fine and not any(axis.is_smooth for axis in axes):
        return fine
    if earlier:
        before = {name: points.tolist() for name, points in earlier.points.items()}
        return {axis.variable.name: tuple(sorted({*axis.stops, *before[axis.variable.name]})) for axis in axes}
    variables = {name: axes[0].plans[0].variables[name] for name in axes[0].names}
    spread = spread or _thinned(sample_risks(variables), 1, variables)
    points = fine or _coarse_grid(axes, spread)
    return {axis.variable.name: _split_where_steep(axis, points[axis.variable.name], spread) for axis in axes}


def _fine_grid(axes: Sequence[Axis]) -> Keys | None:
    """Points that are within 0.1% everywhere, if the budget allows. The axes grow in step, so as to give up early."""
    points: dict[str, list[float]] = {axis.variable.name: [] for axis in axes}
    for step in itertools.zip_longest(*(axis.points_within(_tolerance(axes)) for axis in axes)):
        for own, point in zip(points.values(), step, strict=True):
            if point is not None:
                own.append(point)
        if math.prod(map(len, points.values())) > _budget(axes):
            return None
    is_complete = all(points[axis.variable.name][-1] == axis.variable.high for axis in axes)
    return {name: tuple(each) for name, each in points.items()} if is_complete else None


@dataclass(frozen=True)
class _Stretch:
    """The part of an axis between two neighbouring points."""

    axis: Axis
    start: float
    stop: float
    middle: float  # where it would be split
    squared_error: float  # over the risks in it


def _coarse_grid(axes: Sequence[Axis], spread: Spread) -> Keys:
    """Split the stretch with the most error for each cell that this adds, until the risks are within 0.1%."""
    points = {axis.variable.name: list(axis.stops) for axis in axes}
    budget = _budget(axes)

    def too_coarse(axis: Axis, ends: Sequence[float]) -> list[_Stretch]:
        stretches = (_judged(axis, *pair, spread, _tolerance(axes)) for pair in itertools.pairwise(ends))
        return [each for each in stretches if each]

    def added_cells(stretch: _Stretch) -> int:
        return math.prod(len(each) for name, each in points.items() if name != stretch.axis.variable.name)

    stretches = [stretch for axis in axes if axis.curved for stretch in too_coarse(axis, axis.stops)]
    while True:
        spare = budget - math.prod(map(len, points.values()))
        stretches = [each for each in stretches if added_cells(each) <= spare]
        if not stretches:
            return {name: tuple(sorted(each)) for name, each in points.items()}
        worst = max(stretches, key=lambda each: each.squared_error / added_cells(each))
        points[worst.axis.variable.name].append(worst.middle)
        stretches.remove(worst)
        stretches += too_coarse(worst.axis, [worst.start, worst.middle, worst.stop])


def _split_where_steep(axis: Axis, keys: Sequence[Key], spread: Spread) -> tuple[float, ...]:
    """A smooth surface is straight between its knots on logs, and the page on factors, so they part where steep."""
    points = sorted(map(float, keys))

    @cache
    def judged(ends: tuple[float, float]) -> _Stretch | None:
        return _judged(axis, *ends, spread, STEEP_TOLERANCE, axis.plans)

    for _ in range(most_splits(axis.variable, len(axis.names)) if axis.is_smooth else 0):
        steep = list(filter(None, map(judged, itertools.pairwise(points))))
        if not steep:
            break
        bisect.insort(points, max(steep, key=lambda each: each.squared_error).middle)
    return tuple(points)


def _judged(
    axis: Axis, start: float, stop: float, spread: Spread, tolerance: float, plans: Sequence[Lowered] | None = None
) -> _Stretch | None:
    """The stretch, if it can be split and is past the tolerance on the line through any risk in it."""
    variable = axis.variable
    risks = spread.risks
    middle = round_middle(start, stop, variable.whole)
    inside = (start <= risks[variable.name]) & (risks[variable.name] <= stop)
    if middle is None or not inside.any():
        return None
    others = take({name: risks[name] for name in axis.names if name != variable.name}, inside)
    lines, examples = number_risks(others, int(inside.sum()))
    by_line = axis.errors(start, np.array([stop]), take(others, examples), _SHARES, plans)
    errors = np.minimum(by_line[lines], WORST_ERROR)
    squared_error = float(np.sum(spread.counts[inside] * errors.ravel() ** 2))
    return _Stretch(axis, start, stop, middle, squared_error) if errors.max() > tolerance else None


def _tolerance(axes: Sequence[Axis]) -> float:
    """For each direction, as their errors add."""
    return TOLERANCE / max(sum(bool(axis.curved) for axis in axes), 1)


def _budget(axes: Sequence[Axis]) -> int:
    """The most that the numbers of points may multiply to."""
    variables = [axes[0].plans[0].variables[name] for name in axes[0].names]
    levels = math.prod(len(each.levels) for each in variables if not isinstance(each, Continuous))
    return max(GRID_CELLS // levels, LEAST_GRID_CELLS)


def spread_of(batches: Iterable[Risks], variables: Variables) -> Spread | None:
    """A few thousand risks that stand for these, whatever their number and order. None if there are none."""
    parts = [_thinned(risks, 1, variables) for risks in batches]
    if not parts:
        return None
    risks = {name: np.concatenate([part.risks[name] for part in parts]) for name in variables}
    return _thinned(risks, np.concatenate([part.counts for part in parts]), variables)


def _thinned(risks: Risks, counts: Array | int, variables: Variables) -> Spread:
    """One risk for each occupied cell of a lattice, at the highest amount in each of the cell's steps.

    Half of an amount's steps are even, and half are on logs.
    """
    frame = pd.DataFrame({name: risks[name] for name in variables})
    amounts = {name: each for name, each in variables.items() if isinstance(each, Continuous)}
    steps = round(LATTICE_CELLS ** (1 / len(amounts)) / 2)
    for name, variable in amounts.items():
        span = variable.high - variable.low
        edges = variable.low + np.union1d(np.linspace(0, span, steps), np.geomspace(span / 1000, span, steps))
        held = frame[name].clip(upper=variable.high)
        frame[name] = held.groupby(np.searchsorted(edges, held)).transform("max")
    totals = pd.Series(counts, frame.index).groupby([frame[name] for name in variables]).sum()
    return Spread({name: totals.index.get_level_values(name).to_numpy() for name in variables}, totals.to_numpy())
