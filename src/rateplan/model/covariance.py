"""The covariance of a model's coefficients: a matrix or, with very many levels, an object that stands for one."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np

from rateplan.decimals import Array

CHUNK_ROWS = 1000


class FactoredCovariance(ABC):
    """For a model whose matrix would not fit in memory."""

    @abstractmethod
    def diagonal(self) -> Array: ...

    @abstractmethod
    def variances(self, weights: Any) -> Array:
        """Of each row's combination of the coefficients. `weights` is sparse, and may go on with fixed terms."""

    @abstractmethod
    def __mul__(self, dispersion: float) -> "FactoredCovariance": ...


Covariance: TypeAlias = Array | FactoredCovariance


def variances(covariance: Covariance, weights: Any) -> Array:
    """Of each row's combination of the coefficients. `weights` is a sparse array."""
    count = weights.shape[0]
    chunks = [weights] if count <= CHUNK_ROWS else (weights[at : at + CHUNK_ROWS] for at in range(0, count, CHUNK_ROWS))
    if isinstance(covariance, FactoredCovariance):
        return np.concatenate([covariance.variances(chunk) for chunk in chunks]).clip(0)
    return np.concatenate([np.einsum("ij,ij->i", chunk @ covariance, chunk.toarray()) for chunk in chunks]).clip(0)
