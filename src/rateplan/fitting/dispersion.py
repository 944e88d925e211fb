"""How much the scores vary, row by row and policy by policy.

A policy that is worse than its class is so in every year. Its rows then hold less evidence than as many strangers' do,
and a fit that counted them apart would take a few bad policies for a pattern.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rateplan.decimals import Array, weighted_sum
from rateplan.fitting.families import Family
from rateplan.rating.policies import Policies

MIN_POLICIES = 50  # the totals of fewer do not show their variance
MIN_POLICIES_A_LEVEL = 2


def telling_policies(policies: Policies, levels: int = 0) -> Policies:
    """The policies, or else the rows if the policies are too few to tell their own luck from a term's `levels`."""
    is_enough = policies.count >= max(MIN_POLICIES, MIN_POLICIES_A_LEVEL * levels)
    return policies if is_enough else Policies(policies.rows)


def squared_scores(scores: Array, policies: Policies) -> Array:
    """Each row's part of their variance. Where policies vary more than rows, its part of its policy's squared total."""
    squares = scores**2
    if policies.codes is None:
        return squares
    of_policies = policies.total(scores) ** 2
    if of_policies.sum() <= squares.sum():
        return squares
    return np.asarray(squares * policies.of_rows(of_policies / policies.total(squares).clip(1e-300)))


@dataclass(frozen=True, eq=False)
class Dispersion:
    """The variance of the scores over the `information` that the family expects. For counts it is never below 1.

    Pearson's estimate weighs all rows alike, so a claim on a day's exposure can double it. This one weighs them as a
    level's total does.
    """

    family: Family
    y: Array
    policies: Policies

    @cached_property
    def informative_rows(self) -> int:
        """Those that show the dispersion. The variance of amounts shows only in the rows with claims."""
        return len(self.y) if self.family.counts else int(np.count_nonzero(self.y))

    def of_rows(self, scores: Array, information: float, parameters: float) -> float:
        least = 1.0 if self.family.counts else 1e-12 * information / len(scores)
        return max(_variance(scores, self.informative_rows, parameters) / information, least)

    def of_policies(self, scores: Array, information: float, parameters: float) -> float:
        """Never less than that of the rows."""
        of_rows = self.of_rows(scores, information, parameters)
        if self.policies.codes is None:
            return of_rows
        variance = _variance(self.policies.total(scores), self._informative_policies, parameters)
        return max(variance / information, of_rows)

    @cached_property
    def _informative_policies(self) -> int:
        return self.policies.count if self.family.counts else int(np.count_nonzero(self.policies.total(self.y)))


def _variance(scores: Array, informative: int, parameters: float) -> float:
    """Of their total. Residuals understate it, since each parameter uses up one of the `informative` scores."""
    return float(weighted_sum(scores, scores)) * informative / max(informative - parameters, informative / 10)
