"""The rows that one model is fitted on, as a response, weights and an offset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from rateplan.data.claims import AMOUNT, COUNT
from rateplan.data.experience import Experience, quantities
from rateplan.decimals import Array, weighted_sum
from rateplan.errors import InputError
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.fitting.chunks import joined, summed
from rateplan.fitting.families import Family, Power
from rateplan.spec.fitted import FittedSpec
from rateplan.tables.table import Table
from rateplan.tables.variables import Risks, take

WAY_OUT = "Correct the rows, or leave them out with `where:`."


class Misfit(NamedTuple):
    deviance: float
    pearson: float  # chi-square


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    """The rows of a GLM.

    For a count family, `y` is the count and the log of the exposure is part of `offset`. For any other family, `y` is
    the average for one unit of exposure, and the exposure is part of `weights`.
    """

    risks: Risks
    y: Array
    weights: Array
    offset: Array
    positions: Array  # among the experience's rows

    def __len__(self) -> int:
        return len(self.y)

    def where(self, kept: Array) -> Sample:
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return Sample(
            risks=take(self.risks, rows),
            y=_taken(self.y, rows),
            weights=_taken(self.weights, rows),
            offset=_taken(self.offset, rows),
            positions=_taken(self.positions, rows),
        )

    def with_zero_weight(self, rows: Array) -> Sample:
        """The same rows, with no weight on those that a mask picks."""
        return replace(self, weights=self.weights * ~rows)

    def at(self, rows: slice, eta: Array) -> tuple[Array, Array, Array]:
        """The `(y, w, eta)` of some rows, which are the arguments of a family's methods."""
        return self.y[rows], self.weights[rows], eta[rows]

    def flat_eta(self, level: float) -> Array:
        """The linear predictor of a model with only an intercept, not to be written to."""
        return self.offset + level if self.offset.strides[0] else np.broadcast_to(self.offset[:1] + level, len(self))

    @cached_property
    def with_claims(self) -> Risks:
        has_claims = self.y > 0
        return self.risks if has_claims.all() else take(self.risks, np.flatnonzero(has_claims))

    def misfit(self, family: Family, eta: Array) -> Misfit:
        deviance, pearson = summed(lambda rows: _misfit(family, *self.at(rows, eta)), len(self))
        return Misfit(max(float(deviance), 0.0), float(pearson))

    def refuse(self, rows: Rows, faulty: Array, what: str, remedy: str) -> NoReturn:
        """Stop, naming the faulty rows."""
        faults = Faults()
        mask = np.zeros(len(rows), dtype=bool)
        mask[self.positions[faulty]] = True
        faults.add(rows, mask, what, remedy)
        faults.raise_any()
        raise InputError(f"{what} {remedy}")


def _misfit(family: Family, y: Array, weights: Array, eta: Array) -> Array:
    """The deviance and Pearson's chi-square of some rows.

    For a power below 2, a row with no claim adds a multiple of its Fisher information to each. Most rows have no claim,
    so using that saves most of the logs and powers.
    """
    claimless = np.zeros(2)
    if isinstance(family, Power) and family.power < 2:
        claimless = weighted_sum(family.information(y, weights, eta), y == 0) * np.array([2 / (2 - family.power), 1])
        claims = np.flatnonzero(y > 0)
        y = y[claims]
        weights = weights[claims]
        eta = eta[claims]
    mu = np.exp(eta).clip(1e-100)
    measures = family.unit_deviance(y, mu), (y - mu) ** 2 / family.variance(mu)
    return np.asarray(claimless + [weighted_sum(weights, each) for each in measures])


def _taken(values: Array, rows: Array) -> Array:
    """`values[rows]`, except that a broadcast constant stays broadcast, and so takes no memory."""
    return values.take(rows) if values.strides[0] else values[: len(rows)]


def draw_sample(
    spec: FittedSpec, family: Family, experience: Experience, offsets: Sequence[Table], covered: Array | None
) -> tuple[Sample, dict[str, int]]:
    """The usable rows, holdout included, and how many others there are for each reason."""
    rows = experience.rows
    count = len(experience.rows)
    chosen = np.ones(count, dtype=bool)
    left_out = {"by the data's filter": len(experience.filtered)}

    def keep(mask: Array | None, reason: str) -> None:
        if mask is not None:
            left_out[reason] = int(np.count_nonzero(chosen & ~mask))
            np.logical_and(chosen, mask, out=chosen)

    wanted = spec.where.holds(rows) if spec.where else None
    if covered is not None:
        _refuse_uncovered_claims(spec, rows, ~covered if wanted is None else ~covered & wanted)
    keep(covered, "without the coverage")
    keep(wanted, "by the model's filter")
    response, per, prior = _quantities(spec, family, experience, chosen)
    keep(per > 0, f"with no {spec.per or experience.exposure_column}")
    keep(prior > 0 if spec.weight else None, f"with no {spec.weight}")
    if not chosen.any():
        raise InputError(f"{rows.source} has no rows left to fit. Check `where`, `per` and `weight`.")
    names = dict.fromkeys([*spec.formula.variables, *(name for table in offsets for name in table.keys)])
    risks = {name: experience.risks[name] for name in names}
    positions = np.arange(count, dtype=np.min_scalar_type(count))
    no_offset = np.broadcast_to(0.0, count)
    raw = Sample(risks=risks, y=response, weights=prior, offset=no_offset, positions=positions).where(chosen)
    return _scaled(raw, per if len(raw) == count else per[chosen], spec, family, offsets), left_out


def _refuse_uncovered_claims(spec: FittedSpec, rows: Rows, uncovered: Array) -> None:
    faults = Faults()
    remedy = "is above 0, though `when` says that the row lacks this coverage."
    remedy += " Correct the rows or, if the claims belong elsewhere, leave them out with the model's `where:`."
    faults.add(rows, uncovered & (rows.numbers(spec.response, Faults()) > 0), spec.response, remedy)
    faults.raise_any()


def _quantities(spec: FittedSpec, family: Family, experience: Experience, chosen: Array) -> tuple[Array, Array, Array]:
    """The response, what it is divided by, and the further weight. A row with no weight needs no response."""
    rows = experience.rows
    faults = Faults()
    per_column = spec.per or experience.exposure_column
    if spec.weight and spec.weight == per_column:
        raise InputError(f"{per_column} weighs the rows already, so `weight` would count it twice. Leave `weight` out.")
    per = quantities(rows, spec.per, faults, chosen) if spec.per else experience.exposure
    prior = quantities(rows, spec.weight, faults, chosen) if spec.weight else np.broadcast_to(1.0, len(rows))
    weighted = chosen & (per > 0) & (prior > 0)
    response = quantities(rows, spec.response, faults, weighted)
    if (not spec.average or spec.per is None) and not per.all():
        unexposed = chosen & (per == 0) & (np.abs(response) > 0)
        faults.add(rows, unexposed, spec.response, f"comes with no {per_column}. {WAY_OUT}")
    if isinstance(family, Power) and family.power >= 2 and not _has_nil_claims(spec, family, experience):
        remedy = f"is 0, which the {family.title} family cannot fit. Add `where: {spec.response} > 0` to the model"
        remedy += "." if spec.per else ", and `per:` with the claim count if this is a severity."
        if experience.claims_file and spec.response == AMOUNT and spec.per == COUNT:
            # Filtering the severity alone would leave the nil claims in the frequency, and overstate the rate.
            remedy = f"is 0, which the {family.title} family cannot fit. Use `family: gamma`, or `nil: drop`."
        faults.add(rows, weighted & (response == 0), spec.response, remedy)
    faults.raise_any()
    return response, per, prior


def _has_nil_claims(spec: FittedSpec, family: Power, experience: Experience) -> bool:
    """Whether a gamma severity is to average over claims that cost nothing, which its quasi-likelihood allows."""
    claims = experience.claims_file
    is_severity = spec.response == AMOUNT and spec.per == COUNT
    return claims is not None and claims.nil == "count" and is_severity and family.power == 2


def _scaled(raw: Sample, per: Array, spec: FittedSpec, family: Family, offsets: Sequence[Table]) -> Sample:
    """Bring in the exposure and the offset tables, in the form that `Sample` describes."""
    offset = joined(lambda rows: np.log(per[rows]), len(per)) if family.counts else raw.offset
    offset = sum((np.log(table.unrounded(raw.risks)) for table in offsets), start=offset)
    if family.counts:
        return replace(raw, y=raw.y * per if spec.average else raw.y, offset=offset)
    weights = raw.weights * per if spec.weight else per
    return replace(raw, y=raw.y if spec.average else raw.y / per, weights=weights, offset=offset)
