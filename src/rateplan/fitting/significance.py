"""Analysis of deviance: refit with a term more or less, and test between the nested models."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.fitting import linear_algebra
from rateplan.fitting.design_matrix import DesignMatrix
from rateplan.fitting.dispersion import squared_scores, telling_policies
from rateplan.fitting.estimate import Estimate
from rateplan.fitting.families import NegativeBinomial
from rateplan.fitting.merging import merge
from rateplan.fitting.preconditioning import CurveValues
from rateplan.fitting.solver import Solver
from rateplan.fitting.unestimated_cells import claimless_rows
from rateplan.model.atoms import Atom
from rateplan.spec.formula import FormulaTerm, term_name

DEVIANCE_TOLERANCE = 1e-7  # in units of the dispersion
DEVIANCE_NOISE = 1e-12  # of the total information: what rounding can make of a deviance of 0
TEST_COLUMNS = ["parameters", "deviance_drop", "deviance_drop_pct", "statistic", "p_value", "aic_change", "bic_change"]
DROP_COLUMNS = [*TEST_COLUMNS, "dispersion", "scaled_p_value", "dropped_with"]
NestedTest = Callable[[Estimate, Estimate], dict[str, float] | None]  # None if neither model is nested in the other


@dataclass(frozen=True, eq=False)
class NestedFit:
    """A refit, reduced to what a test needs. A cell with no claims counts as a parameter, and adds no deviance."""

    parameters: int
    deviance: float
    pearson: float
    coefficients: Array


class Refitter:
    """Fits other formulas to the rows of an estimate, starting from its predictions."""

    def __init__(self, fitted: Estimate) -> None:
        self.problem = fitted.problem
        self.sample = fitted.whole
        self.family = fitted.problem.family
        self.has_claimless = fitted.whole is not fitted.sample
        self.merged = merge(self.sample, self.family) if self.has_claimless else fitted.merged
        self.curves = CurveValues(self.problem.variables, self.merged.sample.risks, len(self.merged.sample))
        self.eta = self.problem.eta(fitted.coefficients, self.merged.sample)
        self.noise = DEVIANCE_NOISE * self.family.information(*self.merged.sample.at(slice(None), self.eta)).sum()
        self.tolerance = float(np.fmax(DEVIANCE_TOLERANCE * fitted.dispersion, self.noise / 100))

    def start(self, terms: Sequence[FormulaTerm]) -> Solver:
        return Solver(DesignMatrix(self._columns(terms), self.curves), self.merged.sample, self.family, self.eta)

    def start_within(self, terms: Sequence[FormulaTerm], full: Solver) -> Solver:
        """Like `start`, but reusing a larger model's matrix where that gives the same fit.

        It does not if preconditioning has mixed a dropped column into one that stays.
        """
        wanted = set(self._columns(terms))
        kept = np.array([atoms in wanted for atoms in full.matrix.columns])
        if self.has_claimless or kept.sum() < len(wanted) or full.matrix.preconditioner.to_columns[~kept][:, kept].nnz:
            return self.start(terms)
        return full.within(kept)

    def finish(self, terms: Sequence[FormulaTerm], solver: Solver) -> NestedFit:
        """Run a started solver. Rows in cells with no claims get no weight, since their fitted rate tends to 0."""
        parameters = int(solver.free.sum())
        sample = self.sample
        claimless = claimless_rows(terms, self.problem.variables, solver.sample)
        if claimless.any():
            sample = sample.with_zero_weight(self.merged.repeated(claimless))
            solver = Solver(solver.matrix, solver.sample.with_zero_weight(claimless), self.family, self.eta)
        coefficients = solver.matrix.preconditioner.to_columns @ solver.solve(solver.nearest(), self.tolerance)
        misfit = sample.misfit(self.family, self.merged.original_eta(solver.eta))
        return NestedFit(
            parameters=parameters, deviance=misfit.deviance, pearson=misfit.pearson, coefficients=coefficients
        )

    def fit(self, terms: Sequence[FormulaTerm]) -> NestedFit:
        return self.finish(terms, self.start(terms))

    def sandwich_trace(self, solver: Solver) -> float:
        """The trace of the inverse information times the outer product of the scores, as in the sandwich estimator.

        If the variance function is right, each parameter adds about the dispersion to it. So its rise when a term is
        added measures the dispersion where that term acts, which may be above the model's average.
        """
        meat = solver.matrix.gram(lambda rows: self._squared_scores[rows])
        return float(np.sum(linear_algebra.inverse(solver.factor) * meat[np.ix_(solver.free, solver.free)]))

    @cached_property
    def _squared_scores(self) -> Array:
        scores = self.family.loss_and_score(self.sample.y, self.sample.weights, self.merged.original_eta(self.eta))[1]
        return self.merged.added(squared_scores(scores, telling_policies(self.problem.policies(self.sample))))

    @np.errstate(all="ignore")
    def test(self, small: NestedFit, large: NestedFit, least_dispersion: float = 0.0) -> dict[str, float]:
        """The likelihood ratio test: chi-square for counts, and F otherwise.

        `scaled_p_value` is an F test for counts too, which allows for overdispersion.
        """
        added = large.parameters - small.parameters
        drop = small.deviance - large.deviance
        drop = drop if drop > self.noise else 0.0
        freedom = len(self.sample) - large.parameters
        counts = self.family.counts
        tested = added or np.nan
        estimated = np.float64(large.pearson) / (freedom or np.nan)
        dispersion = np.max([estimated, least_dispersion, 1 if counts else 0])
        scaled = drop if counts else drop / estimated
        return {
            "parameters": added,
            "deviance_drop": drop,
            "deviance_drop_pct": 100 * drop / (small.deviance or np.nan),
            "statistic": scaled if counts else scaled / tested,
            "p_value": chdtrc(tested, drop) if counts else fdtrc(tested, freedom, scaled / tested),
            "aic_change": 2 * added - scaled,
            "bic_change": np.log(len(self.sample)) * added - scaled,
            "dispersion": dispersion,
            "scaled_p_value": fdtrc(tested, freedom, drop / dispersion / tested),
        }

    def _columns(self, terms: Sequence[FormulaTerm]) -> list[tuple[Atom, ...]]:
        return [column.atoms for column in replace(self.problem, terms=tuple(terms)).columns]


def terms_without(terms: Sequence[FormulaTerm], dropped: Sequence[FormulaTerm]) -> tuple[FormulaTerm, ...]:
    """The terms left once some are dropped, each with the interactions that contain it."""
    return tuple(term for term in terms if not any(set(each).issubset(term) for each in dropped))


def drop_tests(fitted: Estimate) -> pd.DataFrame:
    refitter = Refitter(fitted)
    terms = fitted.problem.terms
    shared = refitter.start(terms)
    full = refitter.finish(terms, refitter.start_within(terms, shared))
    rows = []
    for term in terms:
        rest = terms_without(terms, [term])
        small = refitter.finish(rest, refitter.start_within(rest, shared))
        along = ", ".join(term_name(other) for other in terms if other not in (*rest, term))
        rows.append({"term": term_name(term), **refitter.test(small, full), "dropped_with": along})
    return pd.DataFrame(rows, columns=["term", *DROP_COLUMNS]).set_index("term")


def compare(first: Estimate, second: Estimate, test: NestedTest) -> pd.Series:
    """Each one's figures and, if one is nested in the other, the test of what the larger adds."""
    if not np.array_equal(first.whole.positions, second.whole.positions) or not _same_response(first, second):
        raise InputError("two models can be compared only on the same rows, response and weights.")
    figures: dict[str, float] = {}
    for label, each in (("first", first), ("second", second)):
        figures |= {f"{label}_{name}": each.statistics.get(name, np.nan) for name in ("deviance", "aic", "bic")}
        figures[f"{label}_parameters"] = each.effective_parameters
    tested = test(first, second)
    figures |= tested or {}
    return pd.Series([tested is not None, *figures.values()], ["nested", *figures], dtype=object)


def nested_test(first: Estimate, second: Estimate) -> dict[str, float] | None:
    small, large = sorted((first, second), key=lambda each: each.parameters)
    if not _nested(small, large):
        return None
    one_alpha = replace(small, problem=replace(small.problem, family=large.problem.family))
    refitter = Refitter(large)
    return refitter.test(Refitter(one_alpha).fit(small.problem.terms), refitter.fit(large.problem.terms))


def _same_response(first: Estimate, second: Estimate) -> bool:
    return np.allclose(first.whole.y, second.whole.y) and np.allclose(first.whole.weights, second.whole.weights)


def _nested(small: Estimate, large: Estimate) -> bool:
    """Whether the larger model can reproduce the smaller. So grouped levels are nested in the levels themselves."""
    family = large.problem.family
    differ_in_alpha_at_most = isinstance(family, NegativeBinomial) and isinstance(
        small.problem.family, NegativeBinomial
    )
    if small.problem.family != family and not differ_in_alpha_at_most:
        return False
    sample = large.whole
    eta = small.problem.eta(small.coefficients, small.whole)
    solver = Solver(large.problem.matrix(sample, large.problem.columns), sample, family, eta)
    return bool(np.allclose(solver.matrix.times(solver.nearest()) + sample.offset, eta, rtol=0, atol=1e-6))
