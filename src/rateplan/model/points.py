"""The points of one curve: its knots, or round numbers that keep straight lines within 0.1% of the model."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from rateplan.decimals import Array, half_up, places_for
from rateplan.errors import InputError
from rateplan.model.lowering import Lowered
from rateplan.model.scales import is_wide
from rateplan.tables.table import grid, table_name
from rateplan.tables.variables import Continuous, Key, Risks

TOLERANCE = 0.00095  # a little under 0.1%, as the error is sampled
MAX_POINTS = 2000
MAX_SPLITS = 12  # further points on a smooth main curve
MAX_ADJUSTMENT_SPLITS = 6  # and on a wide amount in an interaction
_SHARES = np.linspace(0, 1, 13)
KeptPoints: TypeAlias = Mapping[tuple[str, str], Sequence[float]]  # by table and variable


@dataclass(frozen=True, eq=False)
class Axis:
    """One amount of a table, in every coverage that has the table."""

    variable: Continuous
    names: tuple[str, ...]  # the table's variables
    plans: Sequence[Lowered]
    kept: Sequence[float] = ()

    @cached_property
    def curved(self) -> list[Lowered]:
        """The effects that further points serve: those with no knots in this amount. Stated points need no more."""
        if self.variable.points:
            return []
        plans = (
            Lowered(
                [each for each in plan.effects_on(self.names) if self.variable.name not in each.knots], plan.variables
            )
            for plan in self.plans
        )
        return [plan for plan in plans if plan.effects]

    @property
    def is_smooth(self) -> bool:
        """Whether a penalised term gives the table any knots."""
        return any(effect.knots for plan in self.plans for effect in plan.effects_on(self.names))

    @cached_property
    def stops(self) -> tuple[float, ...]:
        """Its points whatever the error: ends, base, kept points, and knots and corners or stated points."""
        variable = self.variable
        effects = [effect for plan in self.plans for effect in plan.effects_on(self.names)]
        stops = self._in_range(knot for effect in effects for knot in effect.knots.get(variable.name, ()))
        is_knotted = all(variable.name in effect.knots for effect in effects)
        if variable.points and not (is_knotted and stops <= {*variable.points, variable.base}):
            stops = set(variable.points)
        corners = [
            at for plan in self.curved for each in plan.effects for name, at in each.kinks if name == variable.name
        ]
        if variable.whole:
            corners = [side(corner) for corner in corners for side in (math.floor, math.ceil)]
        return tuple(sorted(stops | self._in_range([variable.low, variable.high, variable.base, *self.kept, *corners])))

    def errors(
        self, start: float, ends: Array, others: Risks, shares: Array = _SHARES, plans: Sequence[Lowered] | None = None
    ) -> Array:
        """Lines by ends: the worst error of a straight line, where the table's other variables are at `others`."""
        lengths = (ends - start)[:, None]
        amounts = start + lengths * shares
        if self.variable.whole:
            amounts[:, 1:-1] = np.clip(amounts[:, 1:-1].round(), start, ends[:, None])
        count = max(map(len, others.values()), default=1)
        risks = {name: np.repeat(values, amounts.size) for name, values in others.items()}
        risks[self.variable.name] = np.tile(amounts.ravel(), count)
        worst = np.zeros((count, len(ends)))
        for plan in self.curved if plans is None else plans:
            with np.errstate(all="ignore"):
                factors = plan.factor(self.names, risks).reshape(count, *amounts.shape)
                line = factors[..., :1] + (factors[..., -1:] - factors[..., :1]) * (amounts - start) / lengths
                worst = np.maximum(worst, np.abs(line / factors - 1).max(axis=2))
        return np.nan_to_num(worst, nan=np.inf, posinf=np.inf)

    def points_within(self, tolerance: float) -> Iterator[float]:
        """From the low end, each farthest round number that is within the tolerance on every line of the table.

        They stop short of the high end where no step is small enough.
        """
        if not self.curved:
            yield from self.stops
            return
        point = self.variable.low
        yield point
        for stop in self.stops[1:]:
            while point < stop:
                ends = round_numbers(point, stop, self.variable.whole)
                close = self.errors(point, ends, self.lines).max(axis=0) <= tolerance
                reach = int(np.logical_and.accumulate(close).sum())
                if not reach:
                    return
                point = float(ends[reach - 1])
                yield point

    @cached_property
    def lines(self) -> Risks:
        """Every level of the table's other variables, and amounts across their ranges."""
        variables = self.plans[0].variables
        keys: dict[str, Sequence[Key]] = {}
        for other in (variables[name] for name in self.names if name != self.variable.name):
            if isinstance(other, Continuous):
                keys[other.name] = np.linspace(other.low, other.high, 9).tolist()
            else:
                keys[other.name] = other.levels
        return grid(keys, variables)

    def _in_range(self, amounts: Iterable[float]) -> set[float]:
        return {float(amount) for amount in amounts if self.variable.low <= amount <= self.variable.high}


def axes_of(names: tuple[str, ...], plans: Sequence[Lowered], kept: KeptPoints | None = None) -> list[Axis]:
    """The amounts of the table of these variables, in the plans that have it."""
    variables = plans[0].variables
    table = table_name(names, variables)
    amounts = [variable for name in names if isinstance(variable := variables[name], Continuous)]
    return [Axis(each, names, plans, (kept or {}).get((table, each.name), ())) for each in amounts]


def curve_points(axis: Axis) -> tuple[float, ...]:
    """The points of a table's only amount."""
    variable = axis.variable
    points = tuple(itertools.islice(axis.points_within(TOLERANCE), max(MAX_POINTS, len(axis.stops))))
    if points[-1] < variable.high:
        raise InputError(
            f"The curve of {variable.name} is too steep near {variable.label(points[-1])} "
            f"to be tabulated within 0.1% on {MAX_POINTS:,} points. "
            "Narrow its range, or state its `points:`."
        )
    return _with_steep_stretches_split(axis, points)


def most_splits(variable: Continuous, order: int) -> int:
    """How many points a smooth table of `order` variables may print in this amount, besides its knots."""
    if variable.points:
        return 0
    if order == 1:
        return MAX_SPLITS
    return MAX_ADJUSTMENT_SPLITS if is_wide(variable) else 0


def _with_steep_stretches_split(axis: Axis, points: tuple[float, ...]) -> tuple[float, ...]:
    """A smooth curve is straight between its knots on logs, and the page on factors. The two part where it is steep."""
    if not axis.is_smooth:
        return points

    @cache
    def error(stretch: tuple[float, float]) -> float:
        return float(axis.errors(stretch[0], np.array(stretch[1:]), axis.lines, plans=axis.plans).max())

    for _ in range(most_splits(axis.variable, len(axis.names))):
        worst = max(itertools.pairwise(points), key=error)
        middle = round_middle(*worst, axis.variable.whole)
        if error(worst) <= TOLERANCE or middle is None:
            break
        points = tuple(sorted({*points, middle}))
    return points


def round_numbers(start: float, stop: float, whole: bool) -> Array:
    """The next multiple of each round step above `start`, rising, and ending at `stop`."""
    ends = {(math.floor(start / step + 1e-6) + 1) * step for step in _round_steps(start, stop, whole)}
    return np.array([*sorted(end for end in map(_tidy, ends) if start < end < stop), stop])


def round_middle(start: float, stop: float, whole: bool) -> float | None:
    """The roundest number in the middle half of a stretch. None if there is none, as between two ages."""
    middle = (start + stop) / 2
    nearest = (_tidy(round(middle / step) * step) for step in reversed(_round_steps(start, stop, whole)))
    return next((each for each in nearest if abs(each - middle) <= (stop - start) / 4), None)


def _round_steps(start: float, stop: float, whole: bool) -> list[float]:
    """1, 2 and 5 times the powers of ten that suit a stretch, rising."""
    top = max(math.ceil(math.log10(stop - start)), 0) if whole else math.ceil(math.log10(stop - start))
    steps = [size * 10.0**power for power in range(top - 12, top + 1) for size in (1, 2, 5)]
    return [step for step in steps if step > abs(start) * 1e-7 and (step >= 1 or not whole)]


def _tidy(number: float) -> float:
    return float(half_up(number, places_for(number, 12)))
