"""The rows that a search looks at, kept to a bounded number."""

from dataclasses import dataclass

import numpy as np

from rateplan.decimals import Array
from rateplan.tables.variables import Risks, take

COUNT, EXPECTED, ACTUAL = range(3)


@dataclass(frozen=True, eq=False)
class Sample:
    """A row may stand for many. Its amounts are then those of them all."""

    risks: Risks
    amounts: Array  # by row: the COUNT of risks, their EXPECTED amount and their ACTUAL one

    def __len__(self) -> int:
        return int(self.amounts.shape[1])

    def __add__(self, other: "Sample") -> "Sample":
        risks = {name: np.concatenate([keys, other.risks[name]]) for name, keys in self.risks.items()}
        return Sample(risks, np.hstack([self.amounts, other.amounts]))

    def thinned(self, most: int, seed: int = 0) -> "Sample":
        """Priority sampling, which leaves any sum unbiased.

        Rows that stand far from what is expected are the likeliest to stay, so a small, sharp segment is not lost.
        """
        if len(self) <= most:
            return self
        count, expected, actual = self.amounts
        parts = (count, expected, np.abs(actual - expected))
        sizes = np.sum([part / (part.sum() or 1) for part in parts], axis=0) + np.finfo(float).tiny
        priorities = sizes / (1 - np.random.default_rng(seed).random(len(self)))
        threshold = np.partition(priorities, -most - 1)[-most - 1]
        kept = np.flatnonzero(priorities > threshold)
        return Sample(take(self.risks, kept), self.amounts[:, kept] * np.maximum(1, threshold / sizes[kept]))
