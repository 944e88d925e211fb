"""A model's columns without a design matrix.

Columns that share their variables and their curves form a block: a sparse map from the cells of the
discrete variables to columns, times one product of curves. Rating, standard errors and fitting all use it.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rateplan.decimals import Array
from rateplan.model.atoms import Atom, Curve, Expression, Hat, Spline, curve_values, level_weights
from rateplan.tables.cells import cell_codes, count_cells
from rateplan.tables.variables import Continuous, Risks, Variables

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Block:
    """Column `columns[i]` is `weights[i]` in cell `cells[i]`, times the product of `curves`.

    The cells run over the levels of the discrete variables, and then over the `knots` of any piecewise linear ones.
    A risk between knots is shared among the cells around it.
    """

    sizes: dict[str, int]
    curves: tuple[Curve, ...]
    cells: Array
    columns: Array
    weights: Array
    knots: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset([*self.sizes, *self.knots, *(curve.variable for curve in self.curves)])

    @property
    def cell_count(self) -> int:
        return count_cells(self.sizes | {name: len(knots) for name, knots in self.knots.items()})

    def shifted(self, columns: int) -> "Block":
        return replace(self, columns=self.columns + columns)

    def scale(self, risks: Risks) -> Array:
        """The product of the curves for each risk."""
        return math.prod((curve_values(curve, risks[curve.variable]) for curve in self.curves), start=np.ones(1))

    def corners(self, risks: Risks) -> list[tuple[Array, Array]]:
        """The cells around each risk, each with the share of it that the risk takes, times the curves."""
        corners = [(cell_codes(self.sizes, risks), self.scale(risks))]
        for name, knots in self.knots.items():
            below, above_share = between_knots(knots, risks[name])
            sides = ((below, 1 - above_share), (below + 1, above_share))
            corners = [(cells * len(knots) + at, shares * share) for cells, shares in corners for at, share in sides]
        return corners

    def value(self, coefficients: Array, risks: Risks) -> Array:
        """The block's part of the linear predictor."""
        by_cell = np.bincount(self.cells, self.weights * coefficients[self.columns], self.cell_count)
        return reduce(np.add, (by_cell[cells] * shares for cells, shares in self.corners(risks)))

    def map(self, width: int) -> "csr_array":
        """Cells by columns, not to be written to."""
        from scipy.sparse import csr_array

        if width not in self._maps:
            self._maps[width] = csr_array((self.weights, (self.cells, self.columns)), shape=(self.cell_count, width))
        return self._maps[width]

    @cached_property
    def _maps(self) -> dict[int, "csr_array"]:
        return {}

    def rows(self, width: int, risks: Risks, count: int) -> "csr_array":
        """The block's part of the design matrix for `count` risks."""
        by_cell = self.map(width)
        parts = []
        for cells, shares in self.corners(risks):
            rows = by_cell[np.broadcast_to(cells, count)]
            rows.data *= np.repeat(np.broadcast_to(shares, count), np.diff(rows.indptr))
            parts.append(rows)
        return reduce(operator.add, parts)


def between_knots(knots: Array, amounts: Array) -> tuple[Array, Array]:
    """The position of the knot below each amount, and how far the amount is toward the next, from 0 to 1."""
    positions = np.interp(amounts, knots, np.arange(len(knots)))
    below = np.nan_to_num(positions).astype(np.intp).clip(max=len(knots) - 2)
    return below, positions - below


class _Parts(NamedTuple):
    """A column's atoms by kind."""

    sizes: dict[str, int]  # of its discrete variables
    weights: dict[int, float]  # in each of their cells
    curves: tuple[Curve, ...]
    hats: tuple[Hat, ...]


def make_blocks(columns: Sequence[tuple[Atom, ...]], variables: Variables) -> list[Block]:
    """Sort columns, each a product of atoms, into blocks."""
    alike: dict[object, dict[int, _Parts]] = {}
    for column, atoms in enumerate(columns):
        parts = _split(atoms, variables)
        shape = tuple(parts.sizes), parts.curves, tuple(hat.variable for hat in parts.hats)
        alike.setdefault(shape, {})[column] = parts
    return [_block(members) for members in alike.values()]


def _block(members: dict[int, _Parts]) -> Block:
    """Its knots are all those of its hats, on which each hat is still piecewise linear."""
    first = next(iter(members.values()))
    knots = {}
    heights: dict[Hat, dict[int, float]] = {}
    for same_variable in zip(*(parts.hats for parts in members.values()), strict=True):
        own = np.unique([(hat.left, hat.knot, hat.right) for hat in set(same_variable)])
        knots[same_variable[0].variable] = own
        for hat in set(same_variable):
            heights[hat] = {at: height for at, height in enumerate(hat.at(own).tolist()) if height}
    entries = []
    for column, parts in members.items():
        weights = parts.weights
        for hat in parts.hats:
            weights = _crossed(weights, heights[hat], len(knots[hat.variable]))
        entries += [(cell, column, weight) for cell, weight in weights.items()]
    cells, positions, values = np.array(entries, dtype=float).reshape(-1, 3).T
    return Block(first.sizes, first.curves, cells.astype(np.intp), positions.astype(np.intp), values, knots)


def _split(atoms: tuple[Atom, ...], variables: Variables) -> _Parts:
    sizes: dict[str, int] = {}
    weights = {0: 1.0}
    curves: list[Curve] = []
    hats: list[Hat] = []
    for atom in sorted(atoms, key=lambda atom: atom.variable):
        variable = variables[atom.variable]
        if isinstance(variable, Continuous):
            assert isinstance(atom, Expression | Spline | Hat)
            if isinstance(atom, Hat):
                hats.append(atom)
            else:
                curves.append(atom)
            continue
        own = level_weights(atom, variable)
        size = len(variable.levels)
        if atom.variable in sizes:
            weights = {cell: weight * own[cell % size] for cell, weight in weights.items() if cell % size in own}
        else:
            sizes[atom.variable] = size
            count_cells(sizes)
            weights = _crossed(weights, own, size)
    return _Parts(sizes, weights, tuple(curves), tuple(hats))


def _crossed(weights: dict[int, float], own: dict[int, float], size: int) -> dict[int, float]:
    """Weights by cell, after one more variable with `size` positions and its `own` weights in them."""
    return {cell * size + at: weight * own[at] for cell, weight in weights.items() for at in own}
