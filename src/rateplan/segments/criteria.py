"""What names a segment: a level or a range of each of a few variables."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from rateplan.decimals import Array
from rateplan.tables.variables import Banded, Categorical, Continuous, Risks, Variable, Variables, is_ordered

NOT_RATED = -1  # in place of the level of a row that is not rated on the variable
MAX_RANGES = 12  # an ordered variable with more levels is cut like an amount
CUT_SHARES = np.array([0.002, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.998])  # finer in the tails
ROUND_STEPS = np.array([size * 10.0**power for power in range(12, -7, -1) for size in (5, 2.5, 1)])


class Criterion(NamedTuple):
    """The rows whose amount, or whose level's position, is at least `low` and under `high`."""

    variable: str
    low: float
    high: float

    def holds(self, keys: Array) -> Array:
        return (keys >= self.low) & (keys < self.high)

    def label(self, variable: Variable) -> str:
        if isinstance(variable, Continuous):
            low, high = (variable.label(edge) if np.isfinite(edge) else "" for edge in (self.low, self.high))
            if not high:
                return f"{low} and over"
            return f"{low} to under {high}" if low else f"under {high}"
        levels = variable.levels[int(self.low) : int(self.high)]
        if len(levels) == 1:
            return variable.label(levels[0])
        if isinstance(variable, Categorical):
            return f"{variable.label(levels[0])} to {variable.label(levels[-1])}"
        kept = tuple(level for level in variable.levels if level not in levels[1:])
        merged = replace(variable, levels=kept, labels={}, whole=variable.counts_whole)
        return merged.label(levels[0])


Segment: TypeAlias = tuple[Criterion, ...]


def labels(segment: Segment, variables: Variables) -> dict[str, str]:
    """By variable, its level or range."""
    return {each.variable: each.label(variables[each.variable]) for each in segment}


def describe(segment: Segment, variables: Variables) -> str:
    """`Occupancy: Warehouse; Sprinklers: Yes`."""
    return "; ".join(f"{variables[name].title}: {label}" for name, label in labels(segment, variables).items())


def keys_where_rated(variable: Variable, keys: Array, is_rated: Array | bool) -> Array:
    """Each row's key, such that no criterion holds for a row that is not rated on the variable."""
    if isinstance(variable, Continuous):
        return np.where(is_rated, keys, np.nan)
    return np.where(is_rated, keys.astype(np.min_scalar_type(-len(variable.levels) - 1)), NOT_RATED)


@dataclass(frozen=True, eq=False)
class RowIndex:
    """Finds a segment's rows in a time that follows their number, so that thousands of small ones are quick."""

    risks: Risks
    _sorted: dict[str, tuple[Array, Array]] = field(default_factory=dict)

    def rows(self, segment: Segment) -> Array:
        first, *others = sorted(segment, key=lambda each: self.risks[each.variable].itemsize)  # codes sort fastest
        if first.variable not in self._sorted:
            order = np.argsort(self.risks[first.variable], kind="stable")
            self._sorted[first.variable] = order.astype(np.int32), self.risks[first.variable][order]
        order, keys = self._sorted[first.variable]
        start, stop = np.searchsorted(keys, np.array([first.low, first.high], dtype=keys.dtype))
        rows = order[start:stop]
        for each in others:
            rows = rows[each.holds(self.risks[each.variable][rows])]
        return rows


@dataclass(frozen=True, eq=False)
class Binning:
    """A variable's keys in bins. Bin `i` runs from `edges[i]` to `edges[i + 1]`, and a criterion is a run of bins."""

    name: str
    edges: Array
    runs: Array  # for each criterion, its first bin and the one after its last

    @classmethod
    def of(cls, name: str, variable: Variable, keys: Array) -> "Binning":
        if isinstance(variable, Continuous):
            edges = np.array([-np.inf, *_round_cuts(keys[~np.isnan(keys)]), np.inf])
            return cls(name, edges, _runs(len(edges) - 1, len(edges) - 1))
        count = len(variable.levels)
        in_order = len(variable.bands) if isinstance(variable, Banded) else count * is_ordered(variable)
        edges = np.arange(count + 1)
        if in_order > MAX_RANGES:
            cuts = _quantiles(keys[(keys >= 0) & (keys < in_order)]).astype(int)
            edges = np.unique([0, *cuts, *edges[in_order:]])
        return cls(name, edges, _runs(len(edges) - 1, int(np.searchsorted(edges, in_order))))

    @property
    def size(self) -> int:
        """The number of bins, with a last one for the rows that are in no other."""
        return len(self.edges)

    def bins(self, keys: Array) -> Array:
        if keys.dtype.kind == "f":
            return np.searchsorted(self.edges, keys, side="right") - 1
        of_levels = np.repeat(np.arange(self.size), [*np.diff(self.edges), 1])
        return of_levels[keys]

    def criterion(self, position: int) -> Criterion:
        return Criterion(self.name, *self.edges[self.runs[position]].tolist())

    def add_up(self, sums: Array, axis: int = -1) -> Array:
        """From sums by bin along an axis, those by criterion."""
        running = sums.cumsum(axis)
        before = running - sums
        totals: Array = running.take(self.runs[:, 1] - 1, axis) - before.take(self.runs[:, 0], axis)
        return totals


def _runs(count: int, in_order: int) -> Array:
    """Every range of the bins that are in order, and each later bin alone."""
    alone = ((each, each + 1) for each in range(in_order, count))
    runs: Iterable[tuple[int, int]] = (*combinations(range(in_order + 1), 2), *alone)
    return np.array([run for run in runs if run != (0, count)], dtype=np.intp).reshape(-1, 2)


def _quantiles(keys: Array) -> Array:
    return np.quantile(keys, CUT_SHARES, method="lower") if len(keys) else np.empty(0)


def _round_cuts(amounts: Array) -> list[float]:
    """Near each quantile, the roundest amount that lies nearer to it than to its neighbours, if one is round."""
    if not len(amounts):
        return []
    marks = np.unique([amounts.min(), *_quantiles(amounts), amounts.max()])
    steps = ROUND_STEPS[ROUND_STEPS % 1 == 0] if (marks % 1 == 0).all() else ROUND_STEPS
    middles = np.append((marks[1:] + marks[:-1]) / 2, marks[-1])
    cuts = []
    for mark, low, high in zip(marks[1:], middles[:-1], middles[1:], strict=True):
        coarse = steps[steps >= min(abs(mark), marks[-1] - marks[0]) / 100]
        rounded = (np.round(mark / coarse) * coarse).round(9)
        cuts += rounded[(rounded > low) & (rounded <= high)][:1].tolist()
    return cuts
