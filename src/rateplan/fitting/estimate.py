"""One model on one sample: its coefficients, their covariance, and what could not be estimated."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from rateplan.data.holdout import Grouping
from rateplan.decimals import Array
from rateplan.errors import InputError, listing
from rateplan.files.rows import Rows
from rateplan.fitting import linear_algebra
from rateplan.fitting.chunks import chunks_of
from rateplan.fitting.columns import DesignColumn, NamedAtom, make_columns
from rateplan.fitting.design_matrix import DesignMatrix
from rateplan.fitting.dispersion import telling_policies
from rateplan.fitting.families import Family, NegativeBinomial, Power, likeliest_alpha
from rateplan.fitting.merging import Merged, merge
from rateplan.fitting.penalised.knots import Knots
from rateplan.fitting.penalised.solving import PenalisedFit, in_solving_order, solve_penalised
from rateplan.fitting.penalised.terms import PenalisedTerm, penalised_term
from rateplan.fitting.preconditioning import CurveValues
from rateplan.fitting.sample import Misfit, Sample
from rateplan.fitting.solver import MAX_STEPS, NotConverged, Solver, starting_solver
from rateplan.fitting.unestimated_cells import CellKey, claimless_rows, find_gaps, within
from rateplan.model.atoms import Level
from rateplan.model.covariance import Covariance
from rateplan.model.design import make_blocks
from rateplan.model.model import Gap
from rateplan.rating.policies import Policies
from rateplan.spec.formula import FormulaTerm, Piece, is_penalised
from rateplan.tables.variables import Variables

NEGLIGIBLE = 1e-6  # a column is not named in a message if its part in a combination is below this share of the largest


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """What is to be fitted, apart from the rows, so that it can be fitted again on other rows."""

    terms: tuple[FormulaTerm, ...]
    curves: dict[Piece, list[NamedAtom]]
    variables: Variables
    family: Family
    free_alpha: bool  # whether the negative binomial's alpha is estimated too
    rows: Rows  # the experience's, to name in messages
    grouping: Grouping = field(default_factory=Grouping)  # which of them make one policy
    knots: dict[str, Knots] = field(default_factory=dict)  # of each amount in a penalised term
    has_rows: dict[str, Array] = field(default_factory=dict)  # which levels have any, by variable
    strengths: dict[str, float] = field(default_factory=dict)  # by term, those of penalties that are settled

    @property
    def plain_terms(self) -> list[FormulaTerm]:
        return [term for term in self.terms if not is_penalised(term)]

    @cached_property
    def plain_columns(self) -> list[DesignColumn]:
        return make_columns(self.plain_terms, self.variables, self.curves)

    @cached_property
    def penalised(self) -> list[PenalisedTerm]:
        terms = filter(is_penalised, self.terms)
        made = [penalised_term(term, self.variables, self.knots, self.terms, self.has_rows) for term in terms]
        return in_solving_order(made)

    @cached_property
    def columns(self) -> list[DesignColumn]:
        return [*self.plain_columns, *(column for term in self.penalised for column in term.columns)]

    def settled(self, family: Family, strengths: dict[str, float]) -> Problem:
        """The same columns, with what a fit found for alpha and for the penalties. A refit starts from these."""
        settled = copy.copy(self)
        vars(settled).update(family=family, strengths=strengths)
        return settled

    def policies(self, sample: Sample) -> Policies:
        return self.grouping.policies(self.rows, sample.positions)

    def matrix(self, sample: Sample, columns: Sequence[DesignColumn]) -> DesignMatrix:
        return DesignMatrix(
            [column.atoms for column in columns], CurveValues(self.variables, sample.risks, len(sample))
        )

    def eta(self, coefficients: Array, sample: Sample) -> Array:
        blocks = make_blocks([column.atoms for column in self.plain_columns], self.variables)
        start = len(self.plain_columns)
        for term in self.penalised:
            blocks.append(term.block.shifted(start))
            start += term.size
        return sum((block.value(coefficients, sample.risks) for block in blocks), start=sample.offset)


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """The maximum likelihood fit of a problem to a sample, penalised if any of its terms is."""

    problem: Problem
    whole: Sample  # every row that was given
    merged: Merged  # the rows that were fitted: all but those in cells with no claims
    kept: Array  # which columns were estimated
    coefficients: Array
    unscaled: Covariance  # their covariance at dispersion 1
    eta: Array  # the linear predictor of each row of `sample`, with its offset
    level: float  # the intercept of the null model
    gaps: tuple[Gap, ...]
    aliases: dict[str, list[str]]  # what each aliased column is a combination of, unless a gap explains it
    penalised: PenalisedFit | None = None

    @property
    def sample(self) -> Sample:
        return self.merged.original

    @property
    def columns(self) -> list[DesignColumn]:
        return [column for column, kept in zip(self.problem.columns, self.kept, strict=True) if kept]

    @property
    def parameters(self) -> int:
        return int(self.kept.sum())

    @property
    def effective_parameters(self) -> float:
        return self.penalised.search.effective_parameters if self.penalised else self.parameters

    @property
    def freedom(self) -> float:
        """The residual degrees of freedom."""
        return max(len(self.sample) - self.effective_parameters, 0)

    @cached_property
    def policies(self) -> Policies:
        """Those of `sample`, as the dispersion counts them."""
        if self.penalised:
            return self.penalised.search.dispersions.policies
        return telling_policies(self.problem.policies(self.sample))

    @cached_property
    def misfit(self) -> Misfit:
        return self.sample.misfit(self.problem.family, self.eta)

    @property
    def pearson_dispersion(self) -> float:
        return self.misfit.pearson / self.freedom if self.freedom else np.nan

    @property
    def dispersion(self) -> float:
        """What the covariance is scaled by. For counts it is never below 1."""
        if self.penalised:
            return self.penalised.search.dispersion
        return float(np.fmax(self.pearson_dispersion, 1)) if self.problem.family.counts else self.pearson_dispersion

    @cached_property
    def row_dispersion(self) -> float:
        """What a row's residual and its likelihood are scaled by."""
        return self.penalised.search.row_dispersion if self.penalised else self.dispersion

    @cached_property
    def statistics(self) -> dict[str, float]:
        family = self.problem.family
        sample = self.sample
        likelihood = self._log_likelihood()
        parameters = self.effective_parameters + self.problem.free_alpha
        statistics = {
            "deviance": self.misfit.deviance,
            "null_deviance": sample.misfit(family, self._flat_eta()).deviance,
            "log_likelihood": likelihood,
            "aic": 2 * parameters - 2 * likelihood,
            "bic": np.log(len(sample)) * parameters - 2 * likelihood,
            "dispersion": self.dispersion,
            "pearson": self.misfit.pearson,
            "pearson_dispersion": self.pearson_dispersion,
            "degrees_of_freedom": self.freedom,
            "rows": len(sample),
            "alpha": family.alpha if isinstance(family, NegativeBinomial) else np.nan,
        }
        return {name: float(value) for name, value in statistics.items() if np.isfinite(value)}

    def _log_likelihood(self) -> float:
        family = self.problem.family
        if not family.counts and (not self.dispersion > 0 or self.is_exact):
            return np.nan
        scale = 1.0 if family.counts else self.row_dispersion
        return family.saturated(self.sample.y, self.sample.weights, scale) - self.misfit.deviance / scale / 2

    @property
    def is_exact(self) -> bool:
        """Whether every row is fitted exactly, as with a fixed benefit. The likelihood then has no bound."""
        y = self.sample.y
        chunks = [slice(1), *chunks_of(len(y))]  # the first row nearly always settles it
        return all(y[rows].all() and np.allclose(np.exp(self.eta[rows]), y[rows], rtol=1e-7, atol=0) for rows in chunks)

    def _flat_eta(self) -> Array:
        """The linear predictor of the null model, which has only the intercept and the offset."""
        if isinstance(self.problem.family, Power):
            return self.sample.flat_eta(self.level)
        solver = Solver(self.problem.matrix(self.sample, self.columns[:1]), self.sample, self.problem.family)
        solver.solve()
        return solver.eta


def estimate(problem: Problem, whole: Sample) -> Estimate:
    """Fit by maximum likelihood.

    A cell with no claims has no finite estimate, as its rate tends to 0. So its rows are left out, which gives the
    other coefficients their limiting values, and its own column is held at 0.
    """
    if not whole.y.any():
        raise InputError("the response is 0 in every row that is fitted. Check `response`, `where` and `holdout`.")
    columns = problem.plain_columns
    plain = problem.plain_terms
    gaps = find_gaps(plain, problem.variables, whole)
    sample = whole.where(~claimless_rows(plain, problem.variables, whole)) if gaps else whole
    merged = merge(sample, problem.family)
    begin = Solver if problem.penalised else starting_solver
    solver = begin(problem.matrix(merged.sample, columns), merged.sample, problem.family)
    aliases = _aliases(solver, columns, gaps)
    solver = solver.without_aliased()
    estimated = set(solver.matrix.columns)
    kept = np.ones(len(problem.columns), dtype=bool)
    kept[: len(columns)] = [column.atoms in estimated for column in columns]
    columns = [column for column in columns if column.atoms in estimated]
    try:
        solution = (
            _penalised_solution(problem, solver, merged, kept) if problem.penalised else _solution(problem, solver)
        )
    except NotConverged as failure:
        _refuse_divergence(problem, merged, solver, columns, failure.direction)
    coefficients = np.zeros(len(kept))
    coefficients[kept] = solution.coefficients
    return Estimate(
        problem=problem.settled(solution.family, solution.penalised.strengths if solution.penalised else {}),
        whole=whole,
        merged=merged,
        kept=kept,
        coefficients=coefficients,
        unscaled=solution.unscaled,
        eta=merged.original_eta(solution.eta),
        level=solver.level,
        gaps=tuple(gaps.values()),
        aliases=aliases,
        penalised=solution.penalised,
    )


class _Solution(NamedTuple):
    coefficients: Array  # of the columns that are kept
    unscaled: Covariance
    eta: Array  # of the merged rows
    family: Family
    penalised: PenalisedFit | None = None


def _solution(problem: Problem, solver: Solver) -> _Solution:
    solution = _with_alpha(solver) if problem.free_alpha else solver.solve()
    inverse = linear_algebra.inverse(solver.information_factor(solution))
    to_columns = solver.matrix.preconditioner.to_columns
    return _Solution(to_columns @ solution, to_columns @ (to_columns @ inverse).T, solver.eta, solver.family)


def _penalised_solution(problem: Problem, plain: Solver, merged: Merged, kept: Array) -> _Solution:
    fit = solve_penalised(
        plain.matrix,
        problem.penalised,
        merged,
        problem.family,
        policies=problem.policies(merged.original),
        strengths=problem.strengths,
        free_alpha=problem.free_alpha,
    )
    search = fit.search
    unscaled = search.posterior.covariance(fit.to_columns, kept)
    return _Solution(fit.to_columns @ search.point.coefficients, unscaled, search.eta, search.family, fit)


def _with_alpha(solver: Solver) -> Array:
    """Fit the coefficients and the negative binomial's alpha in turn."""
    solution = solver.solve()
    last = np.inf
    for _ in range(MAX_STEPS):
        alpha = likeliest_alpha(solver.sample.y, solver.sample.weights, np.exp(solver.eta))
        if abs(alpha - last) < 1e-8 * max(alpha, 1):
            return solution
        solver.family = NegativeBinomial(alpha)
        last = alpha
        solution = solver.solve(solution)
    raise InputError("the negative binomial's alpha does not settle. State it with `alpha:`.")


def _aliases(solver: Solver, columns: list[DesignColumn], gaps: dict[CellKey, Gap]) -> dict[str, list[str]]:
    """For each aliased column, the columns of which it is a linear combination. Aliased cells are added to `gaps`."""
    aliases = {}
    for place in np.flatnonzero(~solver.free).tolist():
        column = columns[place]
        cell = {atom.variable: atom.level for atom in column.atoms if isinstance(atom, Level)}
        if not within(frozenset(cell.items()), gaps):
            null = np.eye(1, len(columns), place)[0]
            null[solver.free] = -linear_algebra.solve(solver.factor, solver.first_gram[place, solver.free])
            aliases[column.name] = [name for name in _involved(solver, columns, null) if name != column.name]
            if len(cell) == len(column.atoms):
                gaps[frozenset(cell.items())] = Gap(cell, "aliased")
    return aliases


def _involved(solver: Solver, columns: list[DesignColumn], direction: Array, share: float = NEGLIGIBLE) -> list[str]:
    """The names of the columns that take a real part in a direction of the preconditioned coefficients."""
    parts = np.abs(solver.matrix.preconditioner.to_columns @ direction) * solver.matrix.preconditioner.sizes
    return [columns[place].name for place in np.flatnonzero(parts > share * parts.max())]


def _refuse_divergence(
    problem: Problem, merged: Merged, solver: Solver, columns: list[DesignColumn], direction: Array
) -> NoReturn:
    """Stop with the rows and columns that were still moving when the solver gave up."""
    drifting = direction[: len(columns)]
    if not len(direction) or np.abs(drifting).max() < np.abs(direction).max() / 2:
        raise InputError(
            "the penalised fit does not converge. Check the data for extreme amounts, cap large losses, state a larger "
            "`penalty=`, or simplify the formula."
        )
    direction = drifting
    names = listing((f'"{name}"' for name in _involved(solver, columns, direction, 0.01)), 6)
    sample = merged.original
    drift = merged.repeated(solver.matrix.times(direction))
    moving = np.abs(drift) > 1e-3 * np.abs(drift).max()
    if sample.y[moving].any():
        remedy = f"as {names} will not settle. Check the rows for extreme values, or simplify the formula."
        sample.refuse(problem.rows, moving, "the fit does not converge", remedy)
    cause = f"since they have no claims and {names} can single them out."
    remedy = f"{cause} Group levels, move knots, or simplify the formula."
    sample.refuse(problem.rows, moving, "the fitted rate runs to zero", remedy)
