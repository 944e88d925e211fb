"""The same model fitted by statsmodels, and how closely the two fits agree.

The two share the rows, with their response, weights and offset, and the definition of each column. Nothing else is
shared: here the design matrix is written out row by row, no rows are merged, and statsmodels brings its own families,
starting values and solver. A penalised model shares its penalty matrices and their strengths too.
"""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, qr, solve_triangular

from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.fitting.dispersion import Dispersion
from rateplan.fitting.estimate import Estimate
from rateplan.fitting.families import GAMMA, Family, NegativeBinomial
from rateplan.model.atoms import Atom, Level, level_amounts
from rateplan.tables.variables import Continuous, Variable

MAX_CELLS = 100_000_000  # rows times parameters; statsmodels holds about nine copies of the design matrix
MAX_PENALISED_COLUMNS = 3000
MAX_ITERATIONS = 100
NOISE = 1e-9  # in the deviance of an exact fit
TOLERANCE = 1e-5  # of each relative difference between the fits


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """The largest differences between rateplan's fit and statsmodels', each as a share."""

    version: str  # of statsmodels
    rows: int
    fitted_values: float
    coefficients: float  # as a share of the coefficient's size plus its standard error
    std_errors: float | None
    deviance: float | None  # None where the two are not comparable
    is_restarted: bool  # statsmodels could not find the maximum from its own start, and was given rateplan's
    is_penalised: bool = False  # it was given the penalties, and did not choose their strengths

    @property
    def differences(self) -> Mapping[str, float]:
        sizes = {
            "fitted values": self.fitted_values,
            "coefficients": self.coefficients,
            "standard errors": self.std_errors,
            "deviance": self.deviance,
        }
        return {name: size for name, size in sizes.items() if size is not None}

    @property
    def agrees(self) -> bool:
        return all(difference <= TOLERANCE for difference in self.differences.values())

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {max(size, 1e-16):.0e}" for name, size in self.differences.items())
        verdict = "agrees" if self.agrees else "does not agree"
        text = f"statsmodels {self.version} fitted the same model to the same {self.rows:,} rows, and {verdict}."
        if self.is_penalised:
            text += " It was given the penalties and their strengths."
        if self.is_restarted:
            text += (
                " It did not reach the maximum from its own starting values, so it was started from these estimates."
            )
        return f"{text} The largest relative differences are: {figures}."


def require_room(fitted: Estimate) -> None:
    for piece in (piece for term in fitted.problem.terms for piece in term if piece.direction):
        raise InputError(
            f"statsmodels cannot keep a curve monotone, as {piece.text} asks. Check the model with that curve left "
            f"free: take `{piece.direction}` out of the formula, or `monotone` off {piece.variable}."
        )
    if fitted.penalised and fitted.parameters > MAX_PENALISED_COLUMNS:
        raise InputError(
            f"{fitted.parameters:,} coefficients are too many for statsmodels, which holds a matrix of every pair. "
            f"The limit is {MAX_PENALISED_COLUMNS:,}. Check the model without its largest term."
        )
    rows = len(fitted.sample)
    if rows * fitted.parameters > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows by {fitted.parameters:,} parameters is too large for statsmodels, which holds the whole "
            f"design matrix several times. The limit is {MAX_CELLS:,} cells. Check the model on up to "
            f"{MAX_CELLS // fitted.parameters:,} rows, chosen with `where:`."
        )


def fit_with_statsmodels(fitted: Estimate, response: str) -> Any:
    """statsmodels' `GLMResults`, with the standard errors scaled as rateplan scales them.

    It solves on orthogonal columns from a QR factorisation, and its answer is mapped back to the model's own. On raw
    powers of an amount or a year it would lose every digit of the standard errors.
    """
    require_room(fitted)
    from statsmodels.genmod.generalized_linear_model import GLMResults, GLMResultsWrapper

    design = _design_matrix(fitted)
    if fitted.penalised:
        return GLMResultsWrapper(_penalised_results(fitted, design, response))
    orthogonal, triangle = _orthogonalised(design.to_numpy())
    start = triangle @ fitted.coefficients[fitted.kept]
    deviance = fitted.misfit.deviance if _has_deviance(fitted) else np.inf
    solved = _solved(_glm(fitted, fitted.sample.y, orthogonal), start, deviance)
    to_columns = solve_triangular(triangle, np.eye(len(triangle)))
    unscaled = to_columns @ solved.normalized_cov_params @ to_columns.T
    is_overdispersed = fitted.problem.family.counts and solved.pearson_chi2 > solved.df_resid > 0
    if is_overdispersed:  # `scale="X2"` would do this too, but would divide the likelihood and spoil the AIC
        unscaled *= solved.pearson_chi2 / solved.df_resid
    model = _glm(fitted, pd.Series(fitted.sample.y, design.index, name=response), design)
    model.scale = solved.scale
    model.scaletype = None
    result = GLMResults(model, to_columns @ solved.params, unscaled, solved.scale)
    result.cov_type = "Pearson-scaled" if is_overdispersed else result.cov_type
    return GLMResultsWrapper(_with_history(result, solved))


def _orthogonalised(columns: Array) -> tuple[Array, Array]:
    """Orthogonal columns, and the triangle that they multiply to give the model's own."""
    orthogonal, triangle = qr(columns, mode="economic")
    root = np.sqrt(len(columns))  # so that a column's values, and its coefficient, are of the order of 1
    orthogonal *= root
    return orthogonal, triangle / root


def _penalised_results(fitted: Estimate, design: pd.DataFrame, response: str) -> Any:
    """By statsmodels' `PenalizedMixin`, with the posterior covariance and the effective degrees of freedom.

    Only the unpenalised columns are made orthogonal, which leaves the penalties as they are.
    """
    from statsmodels.genmod.generalized_linear_model import GLMResults

    problem = fitted.problem
    blocks = [problem.strengths[term.name] * term.penalty.toarray() for term in problem.penalised]
    plain = fitted.parameters - sum(map(len, blocks))
    penalty = block_diag(np.zeros((plain, plain)), *blocks)
    orthogonal, triangle = _orthogonalised(design.to_numpy()[:, :plain])
    to_solved = block_diag(triangle, np.eye(len(penalty) - plain))
    solving = _glm(fitted, fitted.sample.y, np.hstack([orthogonal, design.to_numpy()[:, plain:]]), penalty)
    flat = np.log(np.average(solving.endog, weights=solving.var_weights) / np.exp(solving.offset).mean())
    own_start = to_solved[:, 0] * flat
    deviance = fitted.misfit.deviance if _has_deviance(fitted) else np.inf
    solved = _solved(solving, to_solved @ fitted.coefficients[fitted.kept], deviance, own_start)
    covariance = np.linalg.inv(-solving.hessian(solved.params, scale=1, observed=False))
    effective = len(penalty) - np.sum(covariance * penalty)
    freedom = max(len(design) - effective, 1)
    scores = solving.score_factor(solved.params, scale=1)
    information = solving.hessian_factor(solved.params, scale=1, observed=False)
    dispersions = Dispersion(problem.family, fitted.sample.y, fitted.policies)
    dispersion = dispersions.of_policies(scores, information.sum(), effective)
    to_columns = solve_triangular(to_solved, np.eye(len(penalty)))
    unscaled = to_columns @ covariance @ to_columns.T
    model = _glm(fitted, pd.Series(fitted.sample.y, design.index, name=response), design, penalty)
    model.df_model = effective - 1
    model.df_resid = freedom
    model.scale = 1.0 if problem.family.counts else dispersion
    model.scaletype = None
    if problem.family.counts:
        unscaled *= dispersion
    result = GLMResults(model, to_columns @ solved.params, unscaled, model.scale)
    result.cov_type = "posterior"
    return _with_history(result, solved)


def _with_history(result: Any, solved: Any) -> Any:
    result.method = solved.method
    result.fit_history = solved.fit_history
    result.converged = solved.mle_retvals["converged"]
    result.is_restarted = solved.is_restarted
    return result


@dataclass(frozen=True)
class _Quadratic:
    """The penalty `β'Sβ / 2` on the log likelihood, with its derivatives, under the names that statsmodels calls."""

    matrix: Array

    def func(self, params: Array) -> float:
        return float(params @ self.matrix @ params / 2)

    def deriv(self, params: Array) -> Array:
        return np.asarray(self.matrix @ params)

    def deriv2(self, params: Array) -> Array:
        return self.matrix


def agreement(fitted: Estimate, result: Any) -> Agreement:
    from statsmodels import __version__

    coefficients = fitted.coefficients[fitted.kept]
    errors = np.sqrt(fitted.unscaled.diagonal() * fitted.dispersion)
    means = np.exp(fitted.problem.eta(fitted.coefficients, fitted.sample))
    # Where every row is fitted exactly, the deviance and the standard errors are only the floats' noise.
    has_noise = fitted.freedom > 0 and not fitted.is_exact
    sizes = np.abs(coefficients) + (errors if has_noise else 1)
    return Agreement(
        version=__version__,
        rows=len(fitted.sample),
        fitted_values=float(np.abs(np.asarray(result.mu) / means - 1).max()),
        coefficients=float((np.abs(np.asarray(result.params) - coefficients) / sizes).max()),
        std_errors=float(np.abs(np.asarray(result.bse) / errors - 1).max()) if has_noise else None,
        deviance=float(abs(result.deviance / fitted.misfit.deviance - 1))
        if has_noise and _has_deviance(fitted)
        else None,
        is_restarted=result.is_restarted,
        is_penalised=fitted.penalised is not None,
    )


def require_agreement(found: Agreement) -> Agreement:
    if found.agrees:
        return found
    cause = "Columns that nearly repeat one another are the usual cause: see `fit.aliasing()`."
    if (found.deviance or 0) > TOLERANCE:
        cause = "A Gaussian or inverse Gaussian likelihood can have several peaks: cap the outliers, or use gamma."
    way_out = "To see where they differ, compare `fit.coefficients` with `fit.to_statsmodels().params`."
    raise InputError(f"{found} The limit is {TOLERANCE:.0e}. {cause} {way_out}")


def _has_deviance(fitted: Estimate) -> bool:
    """A gamma deviance has no value at a nil claim, and each program puts something else in its place."""
    return fitted.problem.family != GAMMA or bool(fitted.sample.y.all())


def _glm(
    fitted: Estimate, response: Array | pd.Series, design: Array | pd.DataFrame, penalty: Array | None = None
) -> Any:
    from statsmodels.base._penalized import PenalizedMixin
    from statsmodels.genmod.generalized_linear_model import GLM

    kind = GLM
    if penalty is not None:
        kind = partial(type("PenalizedGLM", (PenalizedMixin, GLM), {}), penal=_Quadratic(penalty), pen_weight=1)
    model = kind(
        response,
        design,
        family=_family(fitted.problem.family),
        var_weights=np.array(fitted.sample.weights),
        offset=np.array(fitted.sample.offset),
        hasconst=True,
    )
    # statsmodels takes these from a rank that misses a column of small values beside the cube of a large amount.
    model.df_model = design.shape[1] - 1
    model.df_resid = design.shape[0] - design.shape[1]
    return model


def _solved(model: Any, start: Array, deviance: float, own_start: Array | None = None) -> Any:
    """By Newton's method, from statsmodels' own start or, if that ends above rateplan's `deviance`, from `start`.

    statsmodels has no start of its own for a penalised model, which is given a flat rate as `own_start`.
    """
    newton = partial(model.fit, method="newton", max_start_irls=1, cov_type="eim", maxiter=MAX_ITERATIONS)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # a search that goes astray is caught by its result
        with suppress(ValueError):
            result = newton(start_params=own_start)
            if result.mle_retvals["converged"] and result.deviance <= deviance * (1 + TOLERANCE) + NOISE:
                result.is_restarted = False
                return result
        result = newton(start_params=start)
    result.is_restarted = True
    return result


def _design_matrix(fitted: Estimate) -> pd.DataFrame:
    """The columns that could be estimated, indexed by each row's number in the data."""
    sample = fitted.sample
    variables = fitted.problem.variables
    matrix = np.ones((len(sample), fitted.parameters), order="F")
    for place, column in enumerate(fitted.columns):
        for atom in column.atoms:
            matrix[:, place] *= _values(atom, variables[atom.variable], sample.risks[atom.variable])
    rows = pd.Index(fitted.problem.rows.row_numbers[sample.positions], name="row")
    return pd.DataFrame(matrix, rows, [column.name for column in fitted.columns], copy=False)


def _values(atom: Atom, variable: Variable, keys: Array) -> Array:
    """`keys` are amounts, or positions among the variable's levels."""
    if isinstance(atom, Level):
        assert not isinstance(variable, Continuous)
        return np.asarray(keys == variable.levels.index(atom.level))
    assert atom.kind != "contrast"
    return atom.at(keys if isinstance(variable, Continuous) else level_amounts(variable)[keys])


def _family(family: Family) -> Any:
    from statsmodels.genmod import families

    log = families.links.Log()
    if isinstance(family, NegativeBinomial):
        return families.NegativeBinomial(log, family.alpha)
    if family.counts:
        return families.Poisson(log)
    named = {0.0: families.Gaussian, 2.0: families.Gamma, 3.0: families.InverseGaussian}
    return named[family.power](log) if family.power in named else families.Tweedie(log, family.power)
