"""Loads: constant factors that put back into a model's rate the claims that its fit did not see."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rateplan.data.experience import Experience
from rateplan.decimals import Array, weighted_sum
from rateplan.fitting.adjustments import Adjustment
from rateplan.model.model import Model, Term
from rateplan.spec.fitted import FittedSpec
from rateplan.tables.table import Table
from rateplan.tables.variables import take

if TYPE_CHECKING:
    from rateplan.fitting.estimate import Estimate

LARGE_LOSSES = "large-loss load"
STATED = "load"
UNMATCHED = "load for unmatched claims"
BALANCE = "balance to the data's total"
MATERIAL_IMBALANCE = 0.01


def loads_of(
    spec: FittedSpec, experience: Experience, adjustment: Adjustment | None, positions: Array
) -> dict[str, float]:
    """For a model that is fitted on the rows at these positions."""
    loads = {}
    if spec.cap and adjustment:
        loads[LARGE_LOSSES] = spec.load or adjustment.uncapped_over_capped(positions)
    elif spec.load:
        loads[STATED] = spec.load
    claims = experience.claims_file
    if claims and claims.unmatched == "load" and spec.response in claims.columns:
        # A severity takes only the part that its frequency's load has not.
        of_response = claims.unmatched_load(experience.coverage, spec.response)
        loads[UNMATCHED] = of_response / claims.unmatched_load(experience.coverage, spec.per)
    return loads


def with_loads(model: Model, loads: dict[str, float]) -> Model:
    """Each load becomes a fixed term that adds to the intercept."""
    if not loads:
        return model
    covariance = model.covariance
    terms = (Term(name, (), math.log(load), fixed=True) for name, load in loads.items())
    return replace(
        model,
        terms=(*model.terms, *terms),
        facts=model.facts | {name: f"{load:.6f}" for name, load in loads.items()},
        covariance=np.pad(covariance, (0, len(loads))) if isinstance(covariance, np.ndarray) else covariance,
    )


def balancing(fitted: Estimate, mix: float = 1.0) -> dict[str, float]:
    """The factor that brings a penalised model's total back to the data's, if that matters.

    A Poisson fit balances by itself. The others shrink each level's log, which leaves their total short.
    """
    sample = fitted.sample
    ratio = mix
    if fitted.penalised:
        ratio *= weighted_sum(sample.weights, sample.y) / weighted_sum(sample.weights, np.exp(fitted.eta))
    return {BALANCE: float(ratio)} if abs(ratio - 1) > MATERIAL_IMBALANCE else {}


def claim_mix(severity: Estimate, frequency: Estimate, experience: Experience, offsets: Sequence[Table]) -> float:
    """A severity's total over the actual claims, against that over the claims that its frequency predicts.

    A frequency that is shrunk or held monotone moves claims between risks of unlike severity. Each model may then
    balance while their product does not.
    """
    if not (severity.penalised or frequency.penalised):
        return 1.0
    rows = frequency.sample
    risks = take({name: experience.risks[name] for name in severity.sample.risks}, rows.positions)
    offset = sum((np.log(table.unrounded(risks)) for table in offsets), start=np.zeros(len(rows)))
    eta = severity.problem.eta(severity.coefficients, replace(rows, risks=risks, offset=offset))
    sizes = rows.weights * np.exp(eta)
    predicted = np.exp(frequency.eta) * balancing(frequency).get(BALANCE, 1.0)
    return float(weighted_sum(sizes, rows.y) / weighted_sum(sizes, predicted))
