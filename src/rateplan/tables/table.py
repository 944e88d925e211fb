"""A table of factors, and how a risk finds its factor in it."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from rateplan.decimals import HAIR, Array, as_fractions, round_floats, round_fractions
from rateplan.tables.cells import cell_codes, count_cells
from rateplan.tables.distinct import number_risks
from rateplan.tables.variables import Banded, Key, Risks, Variable, Variables, take

REFER = "refer"  # in a cell that is not offered
Stage = Literal["indicated", "selected", "factors"]
Keys = dict[str, tuple[Key, ...]]


@dataclass(frozen=True)
class EachAdditional:
    """Above a curve's last point, add `add` to the factor for each `per`, pro rata."""

    per: float
    add: tuple[float, ...]  # one for each cell of the table's other variables


@dataclass(frozen=True, eq=False)
class Location:
    """Each risk's cell and, on a curve, the surrounding cells with weights that add up to `width`."""

    cells: Array
    corners: list[tuple[Array, Array]]
    width: Array


@dataclass(frozen=True)
class Table:
    """Factors by the keys of one or more variables, in rows with the last variable varying fastest.

    A discrete variable's keys are all of its levels, in its order. A continuous variable's keys are rising
    points; between them the factor is interpolated, and beyond them it stays level unless `each_additional`.
    A lookup is a table too, of any numbers or of levels.
    """

    name: str
    keys: Keys
    factors: tuple[float, ...]  # as filed
    selected: tuple[float, ...]  # before rounding
    indicated: tuple[float, ...]  # before selections
    decimals: int = 3
    each_additional: EachAdditional | None = None
    typed: bool = False  # set by hand, and filed with the digits that were typed
    locked: bool = False  # no selection or reviewer may change it
    source: str = ""
    title: str = ""  # by default, from its variables' titles or its name
    referred: tuple[int, ...] = ()  # the cells that are not offered; each holds a stand-in
    unprinted: tuple[int, ...] = ()  # the cells at a point that only other levels have; each holds the line's value
    levels: tuple[str, ...] = ()  # of a lookup of levels, whose numbers are positions among these
    unit: Literal["money", "percent"] | None = field(default=None, compare=False)  # how a lookup was typed, to print it

    @classmethod
    def of(cls, name: str, keys: Keys, factors: Iterable[float]) -> Self:
        """A table whose factors are the same at every stage."""
        same = tuple(float(factor) for factor in factors)
        return cls(name, keys, same, same, same)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.keys)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(keys) for keys in self.keys.values())

    @cached_property
    def points(self) -> dict[str, Array]:
        """The points of each continuous variable."""
        return {name: np.array(keys) for name, keys in self.keys.items() if not isinstance(keys[0], str)}

    @property
    def cells(self) -> list[tuple[Key, ...]]:
        return list(itertools.product(*self.keys.values()))

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return {}

    def array(self, stage: Stage = "factors") -> Array:
        """A stage's factors, flat and read-only."""
        if stage not in self._arrays:
            self._arrays[stage] = np.array(getattr(self, stage))
            self._arrays[stage].flags.writeable = False
        return self._arrays[stage]

    def select(self, factors: Array) -> Self:
        return replace(self, selected=tuple(factors.ravel().tolist()))

    def at_base(self, variables: Variables) -> Array:
        """Cells by variables: whether the variable is at its base in that cell."""
        axes = [[key == variables[name].base for key in keys] for name, keys in self.keys.items()]
        return np.stack([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")], axis=1)

    def anchors(self, variables: Variables) -> Array:
        """The cells that stay 1.000: the base, and an adjustment table's base rows and columns."""
        at_base = self.at_base(variables)
        one = self.array("indicated") == 1
        edges = np.asarray(at_base.any(axis=1))
        return edges if one[edges].all() else at_base.all(axis=1) & one

    def lines(self, name: str) -> Array:
        """The cells' positions, with a row for each line of the table along one variable."""
        axis = self.variables.index(name)
        return np.moveaxis(np.arange(len(self.factors)).reshape(self.shape), axis, -1).reshape(-1, self.shape[axis])

    def labels(self, variables: Variables) -> list[tuple[str, ...]]:
        """Each cell's keys as they are printed."""
        return list(itertools.product(*(map(variables[name].label, keys) for name, keys in self.keys.items())))

    def nearest_cell(self, risks: Risks) -> Array:
        """Each risk's cell, taking an amount to the nearest point that its level has."""
        if self.unprinted:
            (low, low_weight), (high, high_weight) = self.locate(risks).corners
            return np.where(high_weight > low_weight, high, low)
        nearest = {name: np.searchsorted((at[1:] + at[:-1]) / 2, risks[name]) for name, at in self.points.items()}
        return cell_codes(self._sizes, risks | nearest)

    @property
    def cell_values(self) -> list[float | str | None]:
        """What is printed in each cell: a number, a level, REFER, or None at a point that its level lacks."""
        values: list[float | str | None] = [self.levels[int(each)] if self.levels else each for each in self.factors]
        for at in self.referred:
            values[at] = REFER
        for at in self.unprinted:
            values[at] = None
        return values

    @cached_property
    def places(self) -> int | None:
        """The decimals of every number that `look_up` gives, or None while the table is not yet rounded."""
        is_rounded = bool(self.points) or np.array_equal(self.array().round(self.decimals), self.array())
        return self.decimals if is_rounded else None

    @property
    def has_holes(self) -> bool:
        return bool(self.referred or self.unprinted)

    @cached_property
    def layout(self) -> object:
        """Equal for tables in which every risk has the same location."""
        return tuple(self.keys.items()), self.unprinted

    def locate(self, risks: Risks) -> Location:
        """Where the risks lie among the keys. Amounts that are Fractions give weights that are too."""
        amounts = {name: np.clip(risks[name], *_like(risks[name], at[[0, -1]])) for name, at in self.points.items()}
        stretches = {
            name: np.searchsorted(_like(amounts[name], points[1:-1]), amounts[name], side="right")
            for name, points in self.points.items()
        }
        cells = cell_codes(self._sizes, risks | stretches)
        corners = [(cells, np.ones(1, dtype=int))]
        width = np.ones(1, dtype=int)
        for name, points in self.points.items():
            stride = math.prod(self.shape[self.variables.index(name) + 1 :])
            down, up = (steps.take(cells) for steps in self._steps_to_printed) if self.unprinted else (0, 1)
            low = _like(amounts[name], points).take(stretches[name] - down)
            high = _like(amounts[name], points).take(stretches[name] + up)
            sides = ((-down * stride, high - amounts[name]), (up * stride, amounts[name] - low))
            corners = [(at + step, weight * share) for at, weight in corners for step, share in sides]
            width = width * (high - low)
        return Location(cells, corners, width)

    def unrounded(self, risks: Risks, stage: Stage = "factors", at: Location | None = None) -> Array:
        """Each risk's factor at a stage, with no rounding after interpolation."""
        at = at or self.locate(risks)
        factors = self.array(stage)
        if not self.points:
            return factors.take(at.cells)
        first, *rest = (_like(weight, factors.take(cells)) * weight for cells, weight in at.corners)
        between: Array = sum(rest, start=first) / at.width
        return between if self.each_additional is None else between + self._extension(risks)

    def look_up(self, risks: Risks, at: Location | None = None) -> Array:
        """Each risk's filed factor. An interpolated one is rounded like the table, and exactly."""
        at = at or self.locate(risks)
        factors = self.unrounded(risks, at=at)
        if not self.points:
            return factors
        if factors.dtype == object:
            return round_fractions(factors, self.decimals).astype(float)
        sizes = factors if self._is_positive else np.abs(factors)
        rounded = round_floats(sizes, self.decimals)
        near_ties = rounded != round_floats(sizes, self.decimals, -HAIR)
        if not self._is_positive:
            rounded = np.copysign(rounded, factors) + 0.0
            near_ties[:] = True  # numbers of both signs cancel, which leaves the floats' error unknown
        close = self._unproved(np.flatnonzero(near_ties), risks, at)
        if len(close):
            close_risks = {name: np.broadcast_to(risks[name], factors.shape)[close] for name in self.keys}
            codes, examples = number_risks(close_risks, len(close))
            distinct = take(close_risks, examples)
            rounded[close] = self.look_up(distinct | {name: as_fractions(distinct[name]) for name in self.points})[
                codes
            ]
        return rounded

    def refers(self, risks: Risks, at: Location | None = None) -> Array:
        """Whether each risk needs a cell that is not offered."""
        is_referred = np.isin(np.arange(len(self.factors)), self.referred)
        corners = (at or self.locate(risks)).corners
        return np.asarray(sum(is_referred[cells] & np.asarray(weight > 0, dtype=bool) for cells, weight in corners) > 0)

    def _unproved(self, near_ties: Array, risks: Risks, at: Location) -> Array:
        """A whole amount between near enough whole points cannot come within a hair of a tie and miss it."""
        if not (len(near_ties) and self._is_in_whole_units):
            return near_ties
        count = max(len(at.cells), len(at.width))
        widths = np.broadcast_to(at.width, count)[near_ties]
        proved = 4 * HAIR * max(self.factors) * 10.0**self.decimals * widths < 1
        for name, points in self.points.items():
            amounts = np.broadcast_to(risks[name], count)[near_ties]
            proved &= (amounts % 1 == 0) & (amounts <= points[-1])
        return np.asarray(near_ties[~proved])

    @cached_property
    def _is_positive(self) -> bool:
        return min(self.factors) >= 0

    @cached_property
    def _is_in_whole_units(self) -> bool:
        printed = np.delete(self.array(), self.unprinted)
        has_whole_points = all((points % 1 == 0).all() for points in self.points.values())
        return self._is_positive and has_whole_points and np.array_equal(printed.round(self.decimals), printed)

    @cached_property
    def _steps_to_printed(self) -> tuple[Array, Array]:
        """From each cell along its curve: the points down to a printed one, and up to the next printed one."""
        lines = self.lines(next(iter(self.points)))
        along = np.arange(lines.shape[1])
        is_printed = ~np.isin(lines, self.unprinted)
        is_printed[:, [0, -1]] = True
        below = np.maximum.accumulate(np.where(is_printed, along, 0), axis=1)
        at_or_above = np.minimum.accumulate(np.where(is_printed, along, along[-1])[:, ::-1], axis=1)[:, ::-1]
        down = np.zeros(len(self.factors), dtype=np.intp)
        up = np.zeros(len(self.factors), dtype=np.intp)
        down[lines] = along - below
        up[lines[:, :-1]] = at_or_above[:, 1:] - along[:-1]
        return down, up

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return dict(zip(self.keys, self.shape, strict=True))

    def _extension(self, risks: Risks) -> Array:
        assert self.each_additional is not None
        ((name, points),) = self.points.items()
        others = {other: size for other, size in self._sizes.items() if other != name}
        add = _like(risks[name], np.array(self.each_additional.add)).take(cell_codes(others, risks))
        last, per = _like(risks[name], np.array([points[-1], self.each_additional.per]))
        extension: Array = add * (np.maximum(risks[name], last) - last) / per
        return extension


def _like(amounts: Array, numbers: Array) -> Array:
    """Printed numbers as Fractions if the amounts are."""
    return as_fractions(numbers) if amounts.dtype == object else numbers


def ordered_lines(table: Table, variable: Variable) -> Array:
    """The table's lines along a variable, without any named levels, which stand outside the order of its bands."""
    lines = table.lines(variable.name)
    return lines[:, : len(variable.bands)] if isinstance(variable, Banded) else lines


def table_name(names: Iterable[str], variables: Iterable[str]) -> str:
    """`occupancy:sprinklered`, in the order of the plan's variables."""
    wanted = set(names)
    return ":".join(name for name in variables if name in wanted)


def grid(keys: Mapping[str, Sequence[Key]], variables: Variables) -> Risks:
    """One risk for each cell of a table with these keys."""
    count_cells({name: len(axis) for name, axis in keys.items()})
    axes = np.meshgrid(*(variables[name].codes(axis) for name, axis in keys.items()), indexing="ij")
    return {name: axis.ravel() for name, axis in zip(keys, axes, strict=True)}
