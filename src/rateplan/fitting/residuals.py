"""Residuals and influence, row by row and in bins."""

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.fitting import linear_algebra
from rateplan.fitting.estimate import Estimate
from rateplan.fitting.solver import Solver


def residuals(fitted: Estimate) -> pd.DataFrame:
    sample = fitted.sample
    family = fitted.problem.family
    mu = np.exp(fitted.eta)
    leverage = (family.information(sample.y, sample.weights, fitted.eta) * _eta_variances(fitted)).clip(0, 1)
    # A row that has a parameter to itself has a leverage of 1, and no standardised residual.
    residual_share = np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)
    residual_variance = family.variance(mu) * (fitted.row_dispersion or np.nan) * residual_share
    pearson = (sample.y - mu) * np.sqrt(sample.weights / residual_variance)
    columns = {
        "actual": sample.y,
        "fitted": mu,
        "weight": sample.weights,
        "deviance": np.sign(sample.y - mu) * np.sqrt(sample.weights * family.unit_deviance(sample.y, mu).clip(0)),
        "standardised_pearson": pearson,
        "leverage": leverage,
        "cooks_distance": pearson**2 * leverage / residual_share / fitted.effective_parameters,
    }
    return pd.DataFrame(columns, pd.Index(fitted.problem.rows.row_numbers[sample.positions], name="row"))


def _eta_variances(fitted: Estimate) -> Array:
    """The variance of each row's linear predictor, at dispersion 1.

    It is computed on the preconditioned columns, since raw powers of large amounts would lose digits.
    """
    if fitted.penalised:
        return fitted.merged.repeated(fitted.penalised.eta_variances())
    problem = fitted.problem
    sample = fitted.merged.sample
    eta = problem.eta(fitted.coefficients, sample)
    solver = Solver(problem.matrix(sample, fitted.columns), sample, problem.family, eta)
    covariance = np.zeros((len(solver.free), len(solver.free)))
    covariance[np.ix_(solver.free, solver.free)] = linear_algebra.inverse(solver.factor)
    return fitted.merged.repeated(solver.matrix.quadratic(covariance))


def binned_residuals(fitted: Estimate, bins: int) -> pd.DataFrame:
    """Pearson residuals of the totals in quantile bins of the fitted rate."""
    sample = fitted.sample
    mu = np.exp(fitted.eta)
    rate = np.exp(fitted.eta - sample.offset).astype(np.float32)  # so that rows with one rate share a bin
    codes = np.quantile(rate, np.arange(1, bins) / bins).searchsorted(rate)
    values = {"rate": rate, "actual": sample.weights * sample.y, "expected": sample.weights * mu}
    sums = {name: np.bincount(codes, each) for name, each in values.items()}
    frame = pd.DataFrame({"rows": np.bincount(codes), **sums})
    variance = np.bincount(codes, sample.weights * fitted.problem.family.variance(mu)) * fitted.dispersion
    frame["rate"] /= frame["rows"]
    frame["residual"] = (frame["actual"] - frame["expected"]) / np.sqrt(variance)
    return frame[frame["rows"] > 0].reset_index(drop=True)
