"""Penalised maximum likelihood, with the strength of each penalty chosen by restricted maximum likelihood.

While the strengths are sought, each Newton step is followed by a Fellner-Schall update of them (Wood and Fasiolo,
2017). With the strengths settled, BFGS steps finish the coefficients.
"""

import copy
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from rateplan.decimals import Array, weighted_sum
from rateplan.errors import InputError
from rateplan.fitting import linear_algebra
from rateplan.fitting.chunks import summed
from rateplan.fitting.design_matrix import DesignMatrix
from rateplan.fitting.dispersion import Dispersion
from rateplan.fitting.families import GAMMA, Family, NegativeBinomial, likeliest_alpha
from rateplan.fitting.merging import Merged
from rateplan.fitting.penalised.monotone import nearest_monotone
from rateplan.fitting.penalised.posterior import Information, PenaltyBlock, Posterior
from rateplan.fitting.solver import (
    CONVERGED_STEP,
    MAX_STEPS,
    NOISY_STEP,
    NotConverged,
    Point,
    backtrack,
    bfgs_step,
    flat_level,
    point_at,
)
from rateplan.rating.policies import Policies

FIRST_STRENGTH = 50.0  # times the dispersion: as if factors lay about 15% from their prior
MAX_STRENGTH = 1e12  # times the dispersion
MAX_UPDATES = 300
STRETCHED_UPDATES = 40  # later updates are plain ones, which are slower but do not overshoot
MAX_LOG_UPDATE = 3.0
MAX_STRETCH = 8.0  # of an update, by the secant method
SETTLED_UPDATE = 0.003  # in the log of a strength
SETTLED_PARAMETERS = 0.02  # a strength has settled too if its update would move fewer effective parameters than this,
SETTLED_SHARE = 0.002  # or than this share of the model's
SETTLED_GAIN = 0.05  # of a Newton step, in deviance over the dispersion
# `X'WX` is computed again once `eta` has moved this far, as a root mean square. It costs far more with many packs.
STALE_WEIGHTS = 0.05
STALE_WITH_MANY_PACKS = 0.25
MANY_PACKS = 10
STEPS_A_HESSIAN = 25
LEFT_OUT = 1e14  # a strength, times the dispersion, that holds a term at 0
FAR_COEFFICIENT = 0.5
PLAIN_GAIN = 50.0
DEVIANCE_TOLERANCE = 1e-4  # of a refit, in units of the dispersion
SATURATED = 0.9  # effective parameters for each row, past which the residuals cannot show the dispersion


class Search:
    """One search for coefficients and strengths. `eta` is overwritten as it moves, and ends at the fit."""

    def __init__(
        self,
        matrix: DesignMatrix,
        merged: Merged,
        family: Family,
        blocks: Sequence[PenaltyBlock],
        constraints: sparse.csr_array | None,
        policies: Policies,
    ) -> None:
        self.matrix = matrix
        self.merged = merged
        self.sample = merged.sample
        self.family = family
        self.blocks = blocks
        self.constraints = constraints
        self.level = flat_level(self.sample, family)
        self.eta = np.empty(len(self.sample))
        self.dispersion = 1.0
        self.small = min([matrix.width, *(block.place.start for block in blocks if block.is_large)])
        self.unpenalised = matrix.width - sum(block.size for block in blocks)
        self._least_strengths = np.array([block.least_strength for block in blocks])
        self.dispersions = Dispersion(family, merged.original.y, policies)
        self.point: Point
        self.posterior: Posterior

    def seek(self, stated: Array, *, start: Array | None, guesses: Array, free_alpha: bool) -> None:
        """Settle the strengths, with the coefficients nearly right. The arrays have one for each term, or NaN."""
        with linear_algebra.threads_for(self.small):
            self.point = self._at(np.eye(1, self.matrix.width)[0] * self.level if start is None else start)
            self.dispersion = self._dispersion(0)
            guesses = np.where(np.isnan(guesses), FIRST_STRENGTH * self.dispersion, guesses)
            self._seek_strengths(np.where(np.isnan(stated), guesses, stated), np.isnan(stated), free_alpha)

    def finish(self, free_alpha: bool) -> None:
        """Settle the coefficients, and take the posterior there."""
        with linear_algebra.threads_for(self.small):
            self._converge(0.0)
            while free_alpha and self._update_alpha() > 1e-7:
                self._converge(0.0)
            if self.family != GAMMA:  # whose information is the same everywhere
                self.posterior = Posterior(self._information(), self.blocks, self.posterior.strengths)
            self.dispersion = self._dispersion(self.effective_parameters)

    def without(self, terms: Array, tolerance: float) -> "Search":
        """The fit with the same strengths, but with some terms held at 0."""
        search = copy.copy(self)
        search.eta = np.empty_like(self.eta)
        strengths = np.where(terms, LEFT_OUT * self.dispersion, self.posterior.strengths)
        coefficients = self.point.coefficients.copy()
        for block in (block for block, is_out in zip(self.blocks, terms, strict=True) if is_out):
            coefficients[block.place] = 0
        with linear_algebra.threads_for(self.small):
            search.posterior = Posterior(self.posterior.information, self.blocks, strengths)
            search.point = search._at(coefficients)
            search._converge(tolerance)
        return search

    def gain(self, position: int) -> float:
        """What a term adds to the log marginal likelihood.

        A quadratic misjudges a factor that is far from 1: it sees no information in a level with no claims. So unless
        the gain is plain anyway, the model is then fitted without the term.
        """
        saving, cost = self.posterior.saving_and_cost(position, self.point.coefficients)
        is_far = np.abs(self.point.coefficients[self.blocks[position].place]).max() > FAR_COEFFICIENT
        if is_far and self.family != GAMMA and saving / self.dispersion - cost < 2 * PLAIN_GAIN:
            rest = self.without(np.arange(len(self.blocks)) == position, DEVIANCE_TOLERANCE * self.dispersion)
            saving = 2 * (rest._loss(rest.point) - self._loss(self.point))
        return (saving / self.dispersion - cost) / 2

    @property
    def effective_parameters(self) -> float:
        return self.unpenalised + float(self.posterior.effective_parameters.sum())

    @property
    def row_dispersion(self) -> float:
        """That of one row by itself. `dispersion` allows too for what the rows of a policy share."""
        if self.dispersions.policies.codes is None:
            return self.dispersion
        return self.dispersions.of_rows(*self._scores_and_information(), self.effective_parameters)

    def _seek_strengths(self, strengths: Array, is_free: Array, free_alpha: bool) -> None:
        information = self._information()
        informed_at = self.eta.copy()
        last_logs = np.full(len(strengths), np.nan)
        last_updates = last_logs
        for count in range(MAX_UPDATES):
            self.posterior = Posterior(information, self.blocks, strengths)
            unconstrained = self.point.coefficients + self.posterior.solve(self._score(self.point))
            target = self._allowed(unconstrained)
            step = target - self.point.coefficients
            gain = step @ self._score(self.point) / self.dispersion
            self.point = self._line_search(step)
            if free_alpha:
                self._update_alpha()
            self.dispersion = self._dispersion(self.effective_parameters)
            if is_free.any():
                self._require_residuals()
            updates = np.where(is_free, self._fellner_schall(target), 0.0)
            is_stale = self._has_moved_from(informed_at) or (free_alpha and gain > 1)
            if is_stale:
                information = self._information()
                informed_at = self.eta.copy()
            elif gain < SETTLED_GAIN and not updates.any():
                return
            logs = np.log(strengths)
            with np.errstate(all="ignore"):
                stretch = np.nan_to_num((logs - last_logs) / (last_updates - updates), nan=1.0)
            stretch = np.where(stretch < 0, np.where(updates * last_updates > 0, MAX_STRETCH, 1.0), stretch)
            stretch = stretch.clip(0.5, MAX_STRETCH if count < STRETCHED_UPDATES else 1.0)
            moves = (updates * stretch).clip(-MAX_LOG_UPDATE, MAX_LOG_UPDATE)
            strengths = strengths * np.exp(moves)
            strengths = np.where(is_free, np.maximum(strengths, self._least_strengths * self.dispersion), strengths)
            last_logs = logs
            last_updates = updates
        raise InputError(
            "the data does not settle how much to smooth. Cap large losses, or state each term's `penalty=`."
        )

    def _require_residuals(self) -> None:
        """With one row for each level, weaker shrinking looks like less noise, and the search would shrink nothing."""
        rows = self.dispersions.informative_rows
        if not self.family.counts and self.effective_parameters > SATURATED * rows:
            raise InputError(
                f"its {rows:,} rows with claims are about one for each factor, so they cannot tell "
                "noise from real differences. Use rows by policy, claim or year, or state each term's `penalty=`."
            )

    def _fellner_schall(self, coefficients: Array) -> Array:
        """The change that is due in the log of each strength, and 0 for one that has settled."""
        strengths = self.posterior.strengths
        parameters = self.posterior.effective_parameters
        roughness = np.array([block.roughness(coefficients) for block in self.blocks])
        wanted = (parameters / roughness.clip(1e-300)).clip(self._least_strengths, MAX_STRENGTH) * self.dispersion
        updates = np.log(wanted / strengths)
        moved = parameters * np.abs(np.expm1(-updates))
        is_slight = (moved < max(SETTLED_SHARE * parameters.sum(), SETTLED_PARAMETERS)) & (updates > -0.1)
        return np.where((np.abs(updates) < SETTLED_UPDATE) | is_slight | (parameters < 1e-6), 0.0, updates)

    def _converge(self, tolerance: float) -> None:
        """Until the coefficients converge, or the penalised deviance has less than `tolerance` left to lose."""
        hessian = self.posterior
        history: list[tuple[Array, Array]] = []
        for count in range(1, MAX_STEPS + 1):
            score = self._score(self.point)
            step = bfgs_step(hessian.solve, history, score)
            if self.constraints is not None:
                step = nearest_monotone(self.point.coefficients + step, self.constraints, hessian)
                step = step - self.point.coefficients
            if np.abs(step).max() < CONVERGED_STEP or (tolerance and step @ score < tolerance):
                return
            last = self.point
            self.point = self._line_search(step)
            moved = self.point.coefficients - last.coefficients
            turned = score - self._score(self.point)
            if self.constraints is None and moved @ turned > 0:
                history.append((moved, turned))
            if count % (STEPS_A_HESSIAN if self.constraints is None else 4) == 0:
                hessian = self._observed_hessian()
                history = []
        if np.abs(step).max() > NOISY_STEP:
            raise NotConverged(step)

    def _observed_hessian(self) -> Posterior:
        """Or the expected one, where the observed is not positive definite."""
        try:
            return Posterior(self._information(self.family.curvature), self.blocks, self.posterior.strengths)
        except NotConverged:
            return Posterior(self._information(), self.blocks, self.posterior.strengths)

    def _allowed(self, coefficients: Array) -> Array:
        if self.constraints is None:
            return coefficients
        return nearest_monotone(coefficients, self.constraints, self.posterior)

    def _information(self, weigh: Callable[[Array, Array, Array], Array] | None = None) -> Information:
        weights_of = weigh or self.family.information

        def weights(rows: slice) -> Array:
            return weights_of(*self.sample.at(rows, self.eta))

        rows = self.matrix.gram(weights, self.small)
        has_large = self.small < self.matrix.width
        return Information(rows, self.matrix.transposed_times(weights)[self.small :] if has_large else np.zeros(0))

    def _has_moved_from(self, eta: Array) -> bool:
        def sums(rows: slice) -> Array:
            weights = self.family.information(*self.sample.at(rows, self.eta))
            return np.array([weighted_sum(weights, (self.eta[rows] - eta[rows]) ** 2), weights.sum()])

        if self.family == GAMMA:
            return False
        squares, total = summed(sums, len(eta))
        limit = STALE_WITH_MANY_PACKS if len(self.matrix.packs) >= MANY_PACKS else STALE_WEIGHTS
        return bool(squares > limit**2 * total)

    def _dispersion(self, parameters: float) -> float:
        return self.dispersions.of_policies(*self._scores_and_information(), parameters)

    def _scores_and_information(self) -> tuple[Array, float]:
        """The score of each row before merging, and their total information."""
        rows = self.merged.original
        eta = self.merged.original_eta(self.eta)
        scores = np.empty(len(rows))

        def information(part: slice) -> Array:
            scores[part] = self.family.loss_and_score(*rows.at(part, eta))[1]
            return np.asarray(self.family.information(*rows.at(part, eta)).sum())

        return scores, float(summed(information, len(rows))[0])

    def _update_alpha(self) -> float:
        """Set the negative binomial's alpha to the likeliest, and return its change."""
        assert isinstance(self.family, NegativeBinomial)
        before = self.family.alpha
        self.family = NegativeBinomial(likeliest_alpha(self.sample.y, self.sample.weights, np.exp(self.eta)))
        self.point = self._at(self.point.coefficients)
        return abs(self.family.alpha - before) / max(before, 1)

    def _at(self, coefficients: Array) -> Point:
        return point_at(coefficients, self.matrix, self.sample, self.family, self.eta)

    def _pull(self, coefficients: Array) -> Array:
        """The gradient of half the penalties."""
        pull = np.zeros(len(coefficients))
        for block, strength in zip(self.blocks, self.posterior.strengths, strict=True):
            pull[block.place] = strength * (block.matrix @ coefficients[block.place])
        return pull

    def _score(self, point: Point) -> Array:
        return np.asarray(point.score - self._pull(point.coefficients))

    def _loss(self, point: Point) -> float:
        return float(point.loss + point.coefficients @ self._pull(point.coefficients) / 2)

    def _line_search(self, step: Array) -> Point:
        trial = backtrack(self._at, self._loss, self.point, step, slope=float(step @ self._score(self.point)))
        if trial is None:
            raise NotConverged(step)
        return trial
