"""Solving with a large sparse matrix: a diagonal plus a multiple of a map's or a ridge's penalty.

In reverse Cuthill-McKee order, places fall into layers that each touch only the next, so the matrix is block
tridiagonal. Its blocks are factored in turn, and a pass back over them gives the exact diagonal of its inverse.
"""

import itertools
from functools import cached_property

import numpy as np
from scipy import sparse

from rateplan.decimals import Array
from rateplan.fitting import linear_algebra
from rateplan.fitting.solver import NotConverged

MIN_LAYER = 64  # thinner layers are joined, so that there are few


class Layers:
    """A penalty matrix, cut into blocks."""

    def __init__(self, penalty: sparse.csr_array) -> None:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        self.order = reverse_cuthill_mckee(penalty, symmetric_mode=True)
        ordered = penalty[self.order][:, self.order]
        reach = np.maximum.accumulate(np.maximum.reduceat(ordered.indices, ordered.indptr[:-1])) + 1
        bounds = [0]
        while bounds[-1] < len(reach):
            touched = int(reach[bounds[-1] - 1]) if bounds[-1] else 0
            bounds.append(min(max(touched, bounds[-1] + MIN_LAYER), len(reach)))
        self.slices = list(itertools.starmap(slice, itertools.pairwise(bounds)))
        self.within = [ordered[layer, layer] for layer in self.slices]
        self.from_previous = [ordered[layer, previous] for previous, layer in itertools.pairwise(self.slices)]


class LayeredFactor:
    """Of `diag(weights) + strength × penalty`."""

    def __init__(self, layers: Layers, weights: Array, strength: float) -> None:
        self.layers = layers
        self.log_determinant = 0.0
        self._inverses: list[Array] = []  # of each layer's Schur complement
        self._multipliers: list[Array] = []  # each layer's link to the previous one, times that one's inverse
        weights = weights[layers.order]
        for at, layer in enumerate(layers.slices):
            block = strength * layers.within[at].toarray() + np.diag(weights[layer])
            if at:
                link = strength * layers.from_previous[at - 1]
                self._multipliers.append(link @ self._inverses[-1])
                block -= link @ self._multipliers[-1].T
            factor = linear_algebra.cholesky(block)
            if factor is None:
                raise NotConverged(np.zeros(0))
            self.log_determinant += linear_algebra.log_determinant(factor)
            self._inverses.append(linear_algebra.inverse(factor))

    def solve(self, values: Array) -> Array:
        """For a vector, or each column of a matrix."""
        ordered = values[self.layers.order]
        parts = [ordered[layer] for layer in self.layers.slices]
        for at, multiplier in enumerate(self._multipliers):
            parts[at + 1] -= multiplier @ parts[at]
        for at in reversed(range(len(parts))):
            parts[at][:] = self._inverses[at] @ parts[at]
            if at < len(self._multipliers):
                parts[at] -= self._multipliers[at].T @ parts[at + 1]
        return self._in_given_order(ordered)

    @cached_property
    def inverse_diagonal(self) -> Array:
        block = self._inverses[-1]
        diagonals = [block.diagonal()]
        for inverse, multiplier in zip(self._inverses[-2::-1], self._multipliers[::-1], strict=True):
            block = inverse + multiplier.T @ block @ multiplier
            diagonals.append(block.diagonal().copy())
        return self._in_given_order(np.concatenate(diagonals[::-1]))

    def _in_given_order(self, ordered: Array) -> Array:
        values = np.empty_like(ordered)
        values[self.layers.order] = ordered
        return values
