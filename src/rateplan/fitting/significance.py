"""Exact refits with a term more or less, and the tests between nested models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from rateplan.errors import InputError
from rateplan.fitting import linear
from rateplan.fitting.basis import Curves
from rateplan.fitting.columns import term_name
from rateplan.fitting.estimate import Estimate, misfit
from rateplan.fitting.families import NegativeBinomial
from rateplan.fitting.gaps import claimless_rows
from rateplan.fitting.matrix import Matrix
from rateplan.fitting.solver import Solver
from rateplan.plan.decimals import Array
from rateplan.spec.formula import FormulaTerm

DEVIANCE_TOLERANCE = 1e-7  # in units of the dispersion
TEST_COLUMNS = ["parameters", "deviance_drop", "deviance_drop_pct", "statistic", "p_value", "aic_change", "bic_change"]


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit for testing. A cell with no claims counts as a parameter, and adds nothing to the deviance."""

    parameters: int
    deviance: float
    pearson: float
    coefficients: Array


class Refitter:
    """Fits other formulas to the rows of an estimate, starting from its predictions."""

    def __init__(self, fitted: Estimate) -> None:
        self.problem, self.sample = fitted.problem, fitted.whole
        self.curves = Curves(self.problem.variables, self.sample.risks, len(self.sample))
        self.eta = fitted.eta if fitted.whole is fitted.sample else self.problem.eta(fitted.coefficients, self.sample)
        self.enough = DEVIANCE_TOLERANCE * float(np.fmax(fitted.dispersion, 1e-30))

    def start(self, terms: Sequence[FormulaTerm]) -> Solver:
        columns = replace(self.problem, terms=tuple(terms)).columns
        return Solver(Matrix([each.atoms for each in columns], self.curves), self.sample, self.problem.family, self.eta)

    def finish(self, terms: Sequence[FormulaTerm], solver: Solver) -> Trial:
        parameters, sample = int(solver.free.sum()), self.sample
        if (claimless := claimless_rows(terms, self.problem.variables, sample)).any():
            sample = replace(sample, weights=sample.weights * ~claimless)
            solver = Solver(solver.matrix, sample, solver.family, self.eta)
        solution = solver.solve(solver.nearest(), self.enough)
        return Trial(parameters, *misfit(solver.family, sample, solver.eta), solver.matrix.basis.to_columns @ solution)

    def fit(self, terms: Sequence[FormulaTerm]) -> Trial:
        return self.finish(terms, self.start(terms))

    def test(self, small: Trial, large: Trial, least_dispersion: float = 0.0) -> dict[str, float]:
        """Chi-square for counts and F otherwise. `scaled_p_value` is F for counts too, allowing for overdispersion."""
        added, drop = large.parameters - small.parameters, max(small.deviance - large.deviance, 0.0)
        freedom, counts = len(self.sample) - large.parameters, self.problem.family.counts
        with np.errstate(all="ignore"):
            estimated = np.float64(large.pearson) / (freedom or np.nan)
            dispersion = np.max([estimated, least_dispersion, counts])
            scaled = drop if counts else drop / estimated
            return {
                "parameters": added,
                "deviance_drop": drop,
                "deviance_drop_pct": 100 * drop / (small.deviance or np.nan),
                "statistic": scaled if counts else scaled / (added or np.nan),
                "p_value": chdtrc(added or np.nan, drop) if counts else fdtrc(added, freedom, scaled / added),
                "aic_change": 2 * added - scaled,
                "bic_change": np.log(len(self.sample)) * added - scaled,
                "dispersion": dispersion,
                "scaled_p_value": fdtrc(added, freedom, drop / dispersion / added),
            }


def lacking(terms: Sequence[FormulaTerm], dropped: Sequence[FormulaTerm]) -> tuple[FormulaTerm, ...]:
    """The terms left once some are dropped, each with the interactions that contain it."""
    return tuple(term for term in terms if not any(set(each).issubset(term) for each in dropped))


def drop_tests(fitted: Estimate) -> pd.DataFrame:
    refitter, terms = Refitter(fitted), fitted.problem.terms
    full, rows = refitter.fit(terms), []
    for term in terms:
        rest = lacking(terms, [term])
        along = ", ".join(term_name(other) for other in terms if other not in (*rest, term))
        rows.append({"term": term_name(term), **refitter.test(refitter.fit(rest), full), "dropped_with": along})
    columns = ["term", *TEST_COLUMNS, "dispersion", "scaled_p_value", "dropped_with"]
    return pd.DataFrame(rows, columns=columns).set_index("term")


def compare(first: Estimate, second: Estimate) -> pd.Series:
    """Each one's figures and, if one is nested in the other, the test of what the larger adds."""
    if not np.array_equal(first.whole.positions, second.whole.positions) or not _same_response(first, second):
        raise InputError("two models can be compared only on the same rows, response and weights.")
    figures: dict[str, float] = {}
    for label, each in (("first", first), ("second", second)):
        figures |= {f"{label}_{name}": each.statistics.get(name, np.nan) for name in ("deviance", "aic", "bic")}
        figures[f"{label}_parameters"] = each.parameters
    small, large = (Refitter(each) for each in sorted((first, second), key=lambda each: each.parameters))
    if nested := _nested(small, large):
        small.problem = replace(small.problem, family=large.problem.family)  # one alpha for both
        figures |= large.test(small.fit(small.problem.terms), large.fit(large.problem.terms))
    return pd.Series([nested, *figures.values()], ["nested", *figures], dtype=object)


def _same_response(first: Estimate, second: Estimate) -> bool:
    return np.allclose(first.whole.y, second.whole.y) and np.allclose(first.whole.weights, second.whole.weights)


def _nested(small: Refitter, large: Refitter) -> bool:
    """Whether the larger model can reproduce the smaller. So grouped levels are nested in the levels themselves."""
    families = small.problem.family, large.problem.family
    if families[0] != families[1] and not all(isinstance(each, NegativeBinomial) for each in families):
        return False
    solver = Solver(large.start(large.problem.terms).matrix, large.sample, families[1], small.eta)
    return bool(np.allclose(solver.matrix.times(solver.nearest()) + large.sample.offset, small.eta, rtol=0, atol=1e-6))


def spread(solver: Solver) -> float:
    """The sum of each parameter's own dispersion, as the squared residuals show it: the trace of the sandwich."""
    sample = solver.sample
    meat = solver.matrix.gram(lambda rows: solver.family.loss_and_score(*sample.at(rows, solver.eta))[1] ** 2)
    return float(np.sum(linear.inverse(solver.factor) * meat[np.ix_(solver.free, solver.free)]))
