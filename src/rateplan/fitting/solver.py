"""Maximum likelihood by Newton's method, with BFGS updates and step halving.

A gradient costs much less than a Hessian. So the Hessian is reused, with BFGS corrections, for as long as the steps
shrink fast, and is computed again only when they do not. Coefficients here are those of the preconditioned columns.
"""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np

from rateplan.decimals import Array
from rateplan.fitting import linear_algebra
from rateplan.fitting.chunks import joined, summed
from rateplan.fitting.design_matrix import DesignMatrix
from rateplan.fitting.families import GAMMA, POISSON, Family, Power
from rateplan.fitting.sample import Sample

MAX_STEPS = 100
MAX_HALVINGS = 30
# A step's length is the largest change that it makes to a coefficient.
MAX_NEWTON_STEP = 1.5  # Newton overshoots on a log link, so a longer step is shortened to log(1 + length)
CONVERGED_STEP = 1e-8  # a step this short ends the search
NOISY_STEP = 1e-5  # a shorter step may be rounding noise, so it need not lower the loss
MIN_ROWS_FOR_ONE_WAYS = 100_000  # with fewer rows, a start from the one-way relativities saves no time
STALLED_GAIN = 0.05  # if a step promises more than this share of the last step's gain, the Hessian is recomputed


class NotConverged(Exception):
    """`direction` is where the coefficients were heading."""

    def __init__(self, direction: Array) -> None:
        self.direction = direction


@dataclass(frozen=True, eq=False)
class Point:
    coefficients: Array
    loss: float  # half the deviance, up to a constant, without any penalties
    score: Array


def point_at(coefficients: Array, matrix: DesignMatrix, sample: Sample, family: Family, eta: Array) -> Point:
    """Overwrite `eta` for these coefficients, and find the loss and the score in the same pass over the rows."""

    def respond(rows: slice, product: Array) -> tuple[float, Array]:
        np.add(product, sample.offset[rows], out=eta[rows])
        return family.loss_and_score(*sample.at(rows, eta))

    return Point(coefficients, *matrix.sweep(coefficients, respond))


def backtrack(
    at: Callable[[Array], Point], loss_of: Callable[[Point], float], point: Point, step: Array, *, slope: float
) -> Point | None:
    """A line search: halve the step until the loss falls, or its change is lost in rounding. None if it never does."""
    loss = loss_of(point)
    is_slight = abs(slope) < 1e-11 * abs(loss) or np.abs(step).max() < NOISY_STEP
    for halvings in range(MAX_HALVINGS):
        trial = at(point.coefficients + step / 2**halvings)
        if np.isfinite(trial.loss) and np.isfinite(trial.score).all() and (is_slight or loss_of(trial) <= loss):
            return trial
    return None


class Solver:
    """One search for the coefficients of a design matrix.

    `free` marks the columns that are not aliased at the start, and the others are held at 0. `factor` is the Cholesky
    factor of their information at the start. `eta` is overwritten as the search moves, and ends at the fit.
    """

    def __init__(self, matrix: DesignMatrix, sample: Sample, family: Family, eta: Array | None = None) -> None:
        self.matrix = matrix
        self.sample = sample
        self.family = family
        self.level = flat_level(sample, family) if eta is None else 0.0
        self.eta = sample.offset + self.level if eta is None else eta.copy()
        self.start: Array | None = None  # the first coefficients; None starts from the null model
        self.first_gram = self.gram(family.information)
        self.free, self.factor = linear_algebra.independent(self.first_gram)

    def without_aliased(self) -> "Solver":
        """A solver on a matrix that lacks the aliased columns.

        Preconditioning mixes columns, so holding a preconditioned column at 0 would not hold the model's own at 0.
        """
        if self.free.all():
            return self
        columns = list(itertools.compress(self.matrix.columns, self.free))
        return Solver(DesignMatrix(columns, self.matrix.curves), self.sample, self.family).without_aliased()

    def within(self, allowed: Array) -> "Solver":
        """Another search from the same start and on the same matrix, which moves only the `allowed` columns."""
        narrowed = copy.copy(self)
        narrowed.eta = self.eta.copy()
        narrowed.free = allowed.copy()
        narrowed.free[allowed], narrowed.factor = linear_algebra.independent(self.first_gram[np.ix_(allowed, allowed)])
        return narrowed

    def gram(self, weigh: Callable[[Array, Array, Array], Array]) -> Array:
        """`X'WX` at the current `eta`, with a family's `information` or `curvature` as the weights."""
        return self.matrix.gram(lambda rows: weigh(*self.sample.at(rows, self.eta)))

    def nearest(self) -> Array:
        """The coefficients that come nearest to the starting `eta`, by weighted least squares."""

        def weighted(rows: slice) -> Array:
            wanted: Array = self.eta[rows] - self.sample.offset[rows]
            return wanted * self.family.information(*self.sample.at(rows, self.eta))

        totals = self.matrix.transposed_times(weighted)
        return self._with_held_columns(linear_algebra.solve(self.factor, totals[self.free]))

    def solve(self, start: Array | None = None, tolerance: float = 0.0) -> Array:
        """The coefficients, once they converge or the deviance has less than `tolerance` left to lose.

        A `tolerance` means that only the deviance is wanted, so coefficients that drift without end are no error.
        """
        start = self.start if start is None else start
        point = self._at(np.eye(1, len(self.factor))[0] * self.level if start is None else start[self.free])
        factor = self.factor
        last_gain = np.inf
        moved = np.zeros(len(self.factor))
        history: list[tuple[Array, Array]] = []
        for _ in range(MAX_STEPS):
            step = bfgs_step(partial(linear_algebra.solve, factor), history, point.score)
            stalled = step @ point.score > STALLED_GAIN * last_gain and np.abs(step).max() > CONVERGED_STEP
            if stalled:
                factor = self._hessian(factor, moved, tolerance)
                history = []
                step = linear_algebra.solve(factor, point.score)
            gain = float(step @ point.score)  # the squared Newton decrement: the fall in deviance that is expected
            length = np.abs(step).max()
            only_noise = stalled and gain > last_gain and length < NOISY_STEP
            if length < CONVERGED_STEP or gain < tolerance or only_noise:
                if length < NOISY_STEP:
                    return self._with_held_columns(point.coefficients + step)
                return self._with_held_columns(point.coefficients)
            if length > MAX_NEWTON_STEP:
                step = step * np.log1p(length) / length
            following = self._line_search(point, step)
            moved = following.coefficients - point.coefficients
            turned = point.score - following.score
            if moved @ turned > 0:  # BFGS's curvature condition, which keeps the Hessian positive definite
                history.append((moved, turned))
            point = following
            last_gain = gain
        if tolerance:
            return self._with_held_columns(point.coefficients)
        raise NotConverged(self._with_held_columns(moved))

    def information_factor(self, solution: Array) -> Array:
        """The Cholesky factor of the Fisher information where the search ended. Gamma's is the same everywhere."""
        factor = self.factor if self.family == GAMMA else linear_algebra.cholesky(self.gram(self.family.information))
        if factor is None:
            raise NotConverged(solution)
        return factor

    def _with_held_columns(self, values: Array) -> Array:
        """The values of the free columns, with 0 for the others."""
        widened = np.zeros(len(self.free))
        widened[self.free] = values
        return widened

    def _at(self, coefficients: Array) -> Point:
        """Of the free columns alone."""
        point = point_at(self._with_held_columns(coefficients), self.matrix, self.sample, self.family, self.eta)
        return Point(coefficients, point.loss, point.score[self.free])

    def _line_search(self, point: Point, step: Array) -> Point:
        trial = backtrack(self._at, attrgetter("loss"), point, step, slope=float(step @ point.score))
        if trial is None:
            raise NotConverged(self._with_held_columns(step))
        return trial

    def _hessian(self, last: Array, moved: Array, tolerance: float) -> Array:
        """The Cholesky factor of the observed information or, if that is not positive definite, of the expected."""
        for weigh in (self.family.curvature, self.family.information):
            gram = self.gram(weigh)
            factor = linear_algebra.cholesky(gram if self.free.all() else gram[np.ix_(self.free, self.free)])
            if factor is not None:
                return factor
        if tolerance:
            return last
        raise NotConverged(self._with_held_columns(moved))


def starting_solver(matrix: DesignMatrix, sample: Sample, family: Family) -> Solver:
    """A solver that starts from the null model or, on many rows, from the one-way relativities.

    Those are usually so near the fit that the first Hessian serves to the end.
    """
    if len(sample) < MIN_ROWS_FOR_ONE_WAYS or not isinstance(family, Power):
        return Solver(matrix, sample, family)
    level = flat_level(sample, family)

    def totals(rows: slice) -> tuple[Array, Array]:
        return family.expected_and_actual(sample.y[rows], sample.weights[rows], sample.offset[rows] + level)

    one_ways = matrix.one_ways(totals)
    eta = joined(lambda rows: sample.offset[rows] + level + one_ways(rows).clip(-2, 2), len(sample))
    solver = Solver(matrix, sample, family, eta)
    solver.level = level
    solver.start = solver.nearest()
    return solver


def flat_level(sample: Sample, family: Family) -> float:
    """The intercept of the null model. For the negative binomial, Poisson's is near enough to start from."""
    totals = (family if isinstance(family, Power) else POISSON).expected_and_actual
    expected, actual = summed(
        lambda rows: np.array([side.sum() for side in totals(*sample.at(rows, sample.offset))]), len(sample)
    )
    return float(np.log(actual / expected))


def bfgs_step(solve: Callable[[Array], Array], history: list[tuple[Array, Array]], score: Array) -> Array:
    """The quasi-Newton step, by the L-BFGS recursion from a Hessian that `solve` divides by.

    `history` holds, for each step since that Hessian, the change in the coefficients and the fall in the score.
    """
    if not history:
        return solve(score)
    moved, turned = history[-1]
    share = moved @ score / (moved @ turned)
    step = bfgs_step(solve, history[:-1], score - share * turned)
    return np.asarray(step + (share - turned @ step / (moved @ turned)) * moved)
