"""The penalised information `H = X'WX + Σ strength × S`, factored. Its inverse is the posterior covariance.

One term may have too many levels for a dense matrix. Its columns come last, its block `D` of `H` stays sparse, and it
is eliminated first: with `B` the block between it and the rest, the rest are solved by the Schur complement of `D`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rateplan.decimals import Array
from rateplan.fitting import linear_algebra
from rateplan.fitting.penalised.layered import LayeredFactor, Layers
from rateplan.fitting.solver import NotConverged
from rateplan.model.covariance import Covariance, FactoredCovariance

MAX_DENSE_COVARIANCE = 3000  # columns


@dataclass(frozen=True, eq=False)
class PenaltyBlock:
    """A term's penalty matrix, and its columns' place among all."""

    place: slice
    matrix: sparse.csr_array
    is_large: bool
    least_strength: float  # that the data may choose, times the dispersion

    @property
    def size(self) -> int:
        return int(self.matrix.shape[0])

    @cached_property
    def dense(self) -> Array:
        return np.asarray(self.matrix.toarray())

    @cached_property
    def layers(self) -> Layers:
        return Layers(self.matrix)

    def roughness(self, coefficients: Array) -> float:
        own = coefficients[self.place]
        return float(own @ (self.matrix @ own))


@dataclass(frozen=True, eq=False)
class Information:
    """`X'WX`. The rows of a large term are left out, but for their diagonal: no risk has two of its levels."""

    rows: Array
    large_diagonal: Array


class Posterior:
    def __init__(self, information: Information, blocks: Sequence[PenaltyBlock], strengths: Array) -> None:
        self.information = information
        self.blocks = blocks
        self.strengths = strengths
        self.small = len(information.rows)
        self._dense_block = information.rows[:, : self.small].copy()
        self._between = information.rows[:, self.small :]
        self.large: LayeredFactor | None = None
        for block, strength in zip(blocks, strengths, strict=True):
            if block.is_large:
                self.large = LayeredFactor(block.layers, information.large_diagonal, strength)
            else:
                self._dense_block[block.place, block.place] += strength * block.dense
        self.regression = self.large.solve(self._between.T) if self.large else self._between.T  # `D⁻¹B'`
        schur = self._dense_block - self._between @ self.regression if self.large else self._dense_block
        self._factor = _cholesky(schur)

    def solve(self, values: Array) -> Array:
        """`H⁻¹ values`, for a vector or a matrix."""
        head = values[: self.small]
        tail = values[self.small :]
        if self.large is None:
            return linear_algebra.solve(self._factor, head)
        head = linear_algebra.solve(self._factor, head - self.regression.T @ tail)
        return np.concatenate([head, self.large.solve(tail) - self.regression @ head])

    @cached_property
    def small_covariance(self) -> Array:
        return linear_algebra.inverse(self._factor)

    @cached_property
    def _root(self) -> Array:
        """The inverse of the Cholesky factor, which costs half as much as the whole covariance."""
        return linear_algebra.inverse_of_factor(self._factor)

    def _own_covariance(self, block: PenaltyBlock) -> Array:
        columns = self._root[block.place.start :, block.place]
        return np.asarray(columns.T @ columns)

    @cached_property
    def cross_covariance(self) -> Array:
        """The large term's columns by the others."""
        return np.asarray(-self.regression @ self.small_covariance)

    @cached_property
    def large_variances(self) -> Array:
        if self.large is None:
            return np.zeros(0)
        return np.asarray(self.large.inverse_diagonal - np.einsum("ij,ij->i", self.regression, self.cross_covariance))

    @cached_property
    def effective_parameters(self) -> Array:
        """Of each term: the trace of its block of `H⁻¹X'WX`."""
        counts = []
        for block, strength in zip(self.blocks, self.strengths, strict=True):
            if block.is_large:
                shared = np.einsum("ij,ji->", self.cross_covariance, self._between)
                counts.append(self.large_variances @ self.information.large_diagonal + shared)
            else:
                counts.append(block.size - strength * np.einsum("ij,ij->", self._own_covariance(block), block.dense))
        return np.array(counts).clip(0)

    def saving_and_cost(self, position: int, coefficients: Array) -> tuple[float, float]:
        """The penalised deviance that a term saves if that is quadratic, and the cost of the freedom that it adds.

        They are twice the two parts of the log of the Savage-Dickey ratio of its prior and posterior at 0.
        """
        block = self.blocks[position]
        strength = self.strengths[position]
        own = coefficients[block.place]
        if self.large and block.is_large:
            rest = _cholesky(self._dense_block)
            shared = self._between @ own
            distance = own**2 @ self.information.large_diagonal + strength * block.roughness(coefficients)
            distance -= shared @ linear_algebra.solve(rest, shared)
            posterior = linear_algebra.log_determinant(self._factor) - linear_algebra.log_determinant(rest)
            posterior += self.large.log_determinant
            prior = LayeredFactor(block.layers, np.zeros(block.size), strength).log_determinant
        else:
            covariance = _cholesky(self._own_covariance(block))
            distance = own @ linear_algebra.solve(covariance, own)
            posterior = -linear_algebra.log_determinant(covariance)
            prior = linear_algebra.log_determinant(_cholesky(strength * block.dense))
        return float(distance), posterior - prior

    def covariance(self, to_columns: sparse.csr_array, kept: Array) -> Covariance:
        """Of the model's own columns that are `kept`, at a dispersion of 1."""
        width = to_columns.shape[0]
        if self.large and width > MAX_DENSE_COVARIANCE:
            return _LargeCovariance(self, to_columns, np.flatnonzero(kept))
        inverse = self.solve(np.eye(width)) if self.large else self.small_covariance
        return np.asarray(to_columns @ (to_columns @ inverse).T)


def _cholesky(matrix: Array) -> Array:
    factor = linear_algebra.cholesky(matrix)
    if factor is None:
        raise NotConverged(np.zeros(0))
    return factor


@dataclass(frozen=True, eq=False)
class _LargeCovariance(FactoredCovariance):
    posterior: Posterior
    to_columns: sparse.csr_array  # from the solver's coefficients
    kept: Array  # the positions of the estimated columns among the model's terms
    dispersion: float = 1.0

    def __mul__(self, dispersion: float) -> _LargeCovariance:
        return replace(self, dispersion=self.dispersion * dispersion)

    def diagonal(self) -> Array:
        posterior = self.posterior
        small = self.to_columns[: posterior.small, : posterior.small]
        of_small = small.multiply(small @ posterior.small_covariance).sum(axis=1)
        return np.asarray(np.concatenate([of_small, posterior.large_variances]) * self.dispersion)

    def variances(self, weights: Any) -> Array:
        """Exact for a table's cells: each is one level of the large term, against a base level that they all share."""
        posterior = self.posterior
        assert posterior.large
        weights = weights[:, self.kept] @ self.to_columns
        of_large = weights[:, posterior.small :]
        through_small = weights[:, : posterior.small].toarray() - of_large @ posterior.regression
        variances = np.einsum("ij,ij->i", through_small @ posterior.small_covariance, through_small)
        variances += of_large.power(2) @ posterior.large.inverse_diagonal
        if of_large.nnz:
            base = int(np.bincount(of_large.indices).argmax())
            with_base = posterior.large.solve(np.eye(1, of_large.shape[1], base)[0])
            with_base[base] = 0
            variances += 2 * of_large[:, [base]].toarray()[:, 0] * (of_large @ with_base)
        return np.asarray(variances * self.dispersion)
