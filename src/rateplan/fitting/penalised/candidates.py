"""Scoring a shrunk interaction without fitting it, from a cross-table of the fitted model's residuals.

Each amount is taken at its nearest knot. On that table, the log likelihood is nearly quadratic in the interaction's
coefficients, so its gain in log marginal likelihood has a closed form for any strength of its penalty.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from rateplan.decimals import Array
from rateplan.fitting.dispersion import squared_scores
from rateplan.fitting.estimate import Estimate
from rateplan.fitting.penalised.knots import Knots
from rateplan.fitting.penalised.packing import DistinctValues
from rateplan.fitting.penalised.terms import Margin, PenalisedTerm, penalised_term
from rateplan.model.atoms import Hat
from rateplan.model.design import between_knots
from rateplan.spec.formula import FormulaTerm, parse_formula, written
from rateplan.tables.variables import Banded, Categorical, Continuous, Variable

STRENGTHS = np.geomspace(1, 1e8, 65)  # those that are tried, times the dispersion
NEWTON_STEPS = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    term: PenalisedTerm
    gain: float  # in the log marginal likelihood, at the best strength
    effective_parameters: float
    strength: float
    scores: Array  # the cross-tables
    information: Array
    bases: list[Array]  # for each of their axes


def has_order(variable: Variable) -> bool:
    return isinstance(variable, Continuous | Banded) or (isinstance(variable, Categorical) and variable.ordered)


def shrunk_interaction(variables: Sequence[Variable]) -> FormulaTerm:
    """Smooth along the variables that have an order."""
    names = [written(each.name) for each in variables]
    if not any(map(has_order, variables)):
        return parse_formula(f"credible({':'.join(names)})").terms[0]
    pieces = (f"smooth({name})" if has_order(each) else name for name, each in zip(names, variables, strict=True))
    return parse_formula(":".join(pieces)).terms[0]


class Scorer:
    """For the rows of one estimate. `knots` has those of every amount that may be asked about."""

    def __init__(self, fitted: Estimate, knots: dict[str, Knots]) -> None:
        self.fitted = fitted
        self.knots = knots
        self.variables = fitted.problem.variables
        self.family = fitted.problem.family
        self.sample = fitted.merged.sample
        self._distinct = DistinctValues(self.variables, self.sample.risks)
        self._codes = cache(self._codes_of)
        self._move_to(fitted.problem.eta(fitted.coefficients, self.sample))

    def term(self, names: Sequence[str]) -> PenalisedTerm:
        return penalised_term(shrunk_interaction([self.variables[name] for name in names]), self.variables, self.knots)

    def score(self, term: PenalisedTerm) -> Candidate:
        shape = [self._size(name) for name in term.names]
        cells = self._cells(term)
        scores, information, squares = (
            np.bincount(cells, each, math.prod(shape)).reshape(shape)
            for each in (self._scores, self._information, self._squares)
        )
        bases = [
            self._basis(*pair, information, axis)
            for axis, pair in enumerate(zip(term.names, term.margins, strict=True))
        ]
        with_constants = [np.column_stack([np.ones(len(basis)), basis]) for basis in bases]
        gram = _gram(information, with_constants)
        own = _beyond_lower_orders(gram, [basis.shape[1] for basis in with_constants])
        sizes, directions = np.linalg.eigh(own.T @ gram @ own)
        sizes = sizes.clip(0)
        directions = own @ directions
        pulls = _along_each_axis(scores, with_constants).ravel() @ directions
        spreads = np.einsum("ij,ij->j", directions, _gram(squares, with_constants) @ directions)
        strengths = (STRENGTHS * self.fitted.dispersion)[:, None]
        credibilities = sizes / (sizes + strengths)
        # A few large claims in thin cells can make the scores vary more here than in the model as a whole.
        local = (spreads / (sizes + strengths)).sum(axis=1) / credibilities.sum(axis=1).clip(1e-300)
        dispersions = np.maximum(local, self.fitted.dispersion)
        explained = (pulls**2 / (sizes + strengths)).sum(axis=1) / dispersions
        gains = (explained - np.log1p(sizes / strengths).sum(axis=1)) / 2
        best = int(gains.argmax())
        return Candidate(
            term=term,
            gain=float(gains[best]),
            effective_parameters=float(credibilities[best].sum()),
            strength=float(strengths[best, 0]),
            scores=scores,
            information=information,
            bases=bases,
        )

    def add(self, candidate: Candidate) -> None:
        """Later candidates are scored on what this one leaves."""
        self._move_to(self._eta + _effects(candidate).ravel()[self._cells(candidate.term)])

    def _move_to(self, eta: Array) -> None:
        self._eta = eta
        rows = self.sample.at(slice(None), eta)
        self._scores = self.family.loss_and_score(*rows)[1]
        self._information = self.family.information(*rows)

    @cached_property
    def _squares(self) -> Array:
        original = self.fitted.sample
        scores = self.family.loss_and_score(*original.at(slice(None), self.fitted.eta))[1]
        return self.fitted.merged.added(squared_scores(scores, self.fitted.policies))

    def _size(self, name: str) -> int:
        variable = self.variables[name]
        return len(self.knots[name] if isinstance(variable, Continuous) else variable.levels)

    def _codes_of(self, name: str) -> Array:
        codes, values = self._distinct.of(name)
        if not isinstance(self.variables[name], Continuous):
            return codes
        below, share = between_knots(np.array(self.knots[name]), values)
        return np.asarray((below + (share > 0.5)).astype(np.int16).take(codes))

    def _cells(self, term: PenalisedTerm) -> Array:
        cells = self._codes(term.names[0]).astype(np.intp)
        for name in term.names[1:]:
            cells *= self._size(name)
            cells += self._codes(name)
        return cells

    def _basis(self, name: str, margin: Margin, information: Array, axis: int) -> Array:
        """A margin's columns on its axis of the table, scaled so that their penalty is a plain sum of squares.

        They are centred, since the terms without this variable are in the model already.
        """
        atoms = [atom for _, atom in margin.atoms if isinstance(atom, Hat)]
        columns = (
            np.array([atom.at(np.array(self.knots[name])) for atom in atoms]) if atoms else np.eye(self._size(name))
        )
        basis = np.linalg.solve(np.linalg.cholesky(margin.penalty.toarray()), columns).T
        weights = np.moveaxis(information, axis, 0).reshape(len(basis), -1).sum(axis=1)
        return np.asarray(basis - weights @ basis / weights.sum())


def _beyond_lower_orders(gram: Array, shape: list[int]) -> Array:
    """The interaction's own columns, less their regression on the columns that hold a constant on some axis.

    Those are its lower-order terms, which the model has already, or which are candidates of their own.
    """
    is_own = np.indices(shape).all(axis=0).ravel()
    lower = gram[np.ix_(~is_own, ~is_own)] + 1e-9 * gram[0, 0] * np.eye(int(np.sum(~is_own)))
    columns = np.eye(len(gram))[:, is_own]
    columns[~is_own] = -np.linalg.solve(lower, gram[np.ix_(~is_own, is_own)])
    return columns


def _effects(candidate: Candidate) -> Array:
    """On `eta`, in each cell: a few Newton steps of a Poisson fit of the cells' actual to their expected."""
    bases = candidate.bases
    actual = candidate.information + candidate.scores
    coefficients = np.zeros([basis.shape[1] for basis in bases])
    effects = np.zeros(actual.shape)
    for _ in range(NEWTON_STEPS):
        expected = candidate.information * np.exp(effects)
        hessian = _gram(expected, bases) + candidate.strength * np.eye(coefficients.size)
        pull = _along_each_axis(actual - expected, bases) - candidate.strength * coefficients
        step = np.linalg.solve(hessian, pull.ravel()).reshape(pull.shape)
        moves = _along_each_axis(step, [basis.T for basis in bases])
        share = 1 / max(np.abs(moves).max(), 1)
        coefficients += share * step
        effects += share * moves
    return effects


def _along_each_axis(table: Array, matrices: Sequence[Array]) -> Array:
    """The table with each of its axes multiplied by a matrix."""
    for matrix in matrices:
        table = np.tensordot(table, matrix, axes=(0, 0))
    return table


def _gram(weights: Array, bases: Sequence[Array]) -> Array:
    """`X'WX`, where `X` is the Kronecker product of the bases and `weights` has an axis for each."""
    products = _along_each_axis(weights, [np.einsum("ij,ik->ijk", basis, basis) for basis in bases])
    width = math.prod(basis.shape[1] for basis in bases)
    return products.transpose([*range(0, products.ndim, 2), *range(1, products.ndim, 2)]).reshape(width, width)
