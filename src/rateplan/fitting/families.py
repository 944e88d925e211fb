"""The families under a log link. Throughout, `y` is the response, `w` its weight and `eta` the log of its mean."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import digamma, gammaln, logsumexp, xlogy

from rateplan.decimals import Array, weighted_sum
from rateplan.fitting.chunks import summed

ALPHA_RANGE = (1e-6, 1e6)
SERIES_GRID = 4096  # with more rows than this, the Tweedie density is interpolated on a grid


@dataclass(frozen=True)
class Power:
    """Variance in proportion to a power of the mean: 0 is Gaussian, 1 Poisson, 2 gamma and 3 inverse Gaussian."""

    title: str
    power: float
    counts: bool = False  # the dispersion is 1 by assumption

    def expected_and_actual(self, y: Array, w: Array, eta: Array) -> tuple[Array, Array]:
        """The two sides of the score equation: `mu` and `y`, each times `w * mu ** (1 - power)`.

        `actual` is 0 where there is no claim, which is most rows, so its `exp` is taken only for the others.
        """
        actual = w * y
        if self.power != 1:
            rows = np.flatnonzero(y > 0) if self.power < 2 else slice(None)
            actual[rows] *= np.exp((1 - self.power) * eta[rows])
        return self.information(y, w, eta), actual

    def loss_and_score(self, y: Array, w: Array, eta: Array) -> tuple[float, Array]:
        """Half the deviance, up to a constant, and the score: minus its derivative in each `eta`."""
        expected, actual = self.expected_and_actual(y, w, eta)
        return _integral(expected, eta, 2 - self.power) - _integral(actual, eta, 1 - self.power), actual - expected

    def information(self, y: Array, w: Array, eta: Array) -> Array:
        """Each row's expected (Fisher) information about its `eta`: the working weight of IRLS."""
        if self.power == 2:
            return w
        weights: Array = np.exp(eta if self.power == 1 else (2 - self.power) * eta)
        weights *= w
        return weights

    def curvature(self, y: Array, w: Array, eta: Array) -> Array:
        """Each row's observed information: the second derivative of the loss in its `eta`."""
        expected, actual = self.expected_and_actual(y, w, eta)
        return np.asarray((2 - self.power) * expected + (self.power - 1) * actual)

    def variance(self, mu: Array) -> Array:
        return np.asarray(mu**self.power)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        p = self.power
        if p == 0:
            return np.asarray((y - mu) ** 2)
        if p == 1:
            half = xlogy(y, y / mu) - (y - mu)
        elif p == 2:
            # At y = 0 the deviance is infinite, by a constant that is the same for every model. It is left out.
            half = (y - mu) / mu - np.log(np.where(y > 0, y, 1.0) / mu)
        else:
            half = y ** (2 - p) / ((1 - p) * (2 - p)) - mu ** (2 - p) * (y / mu / (1 - p) - 1 / (2 - p))
        return np.asarray(2 * half)

    def saturated(self, y: Array, w: Array, dispersion: float) -> float:
        """The log likelihood of the saturated model, in which `mu` equals `y`. NaN for a power with no formula here."""
        p = self.power
        rows = np.flatnonzero(y > 0) if 0 < p < 2 else slice(None)
        if p >= 2 and not y.all():
            return np.nan
        y = y[rows]
        precision = w[rows] / dispersion
        if self.counts or p == 2:
            of_rows = _poisson_saturated if self.counts else _gamma_saturated
            return float(summed(lambda chunk: of_rows(y[chunk], precision[chunk]), len(y))[0])
        if p in (0, 3):
            return float(np.sum(np.log(precision / (2 * np.pi * y**p))) / 2)
        if not 1 < p < 2:
            return np.nan
        return float(_tweedie_series(precision * y ** (2 - p) / (2 - p), (2 - p) / (p - 1)).sum() - np.log(y).sum())


@dataclass(frozen=True)
class NegativeBinomial:
    """Counts with variance `mu + alpha * mu**2`."""

    alpha: float
    title: str = "negative binomial"
    counts: bool = True

    def loss_and_score(self, y: Array, w: Array, eta: Array) -> tuple[float, Array]:
        mu = np.exp(eta)
        losses = w * ((y + 1 / self.alpha) * np.log1p(self.alpha * mu) - y * eta)
        return float(losses.sum()), w * (y - mu) / (1 + self.alpha * mu)

    def information(self, y: Array, w: Array, eta: Array) -> Array:
        return np.asarray(w / (np.exp(-eta) + self.alpha))

    def curvature(self, y: Array, w: Array, eta: Array) -> Array:
        return np.asarray(self.information(y, w, eta) * (1 + self.alpha * y) / (1 + self.alpha * np.exp(eta)))

    def variance(self, mu: Array) -> Array:
        return np.asarray(mu + self.alpha * mu**2)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        size = 1 / self.alpha
        return np.asarray(2 * (xlogy(y, y / mu) - (y + size) * np.log1p((y - mu) / (mu + size))))

    def saturated(self, y: Array, w: Array, dispersion: float) -> float:
        claims = y > 0
        y = y[claims]
        w = w[claims]
        size = 1 / self.alpha
        ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
        return float(np.sum(w * (ways + y * np.log(y / size) - (y + size) * np.log1p(y / size))))


Family: TypeAlias = Power | NegativeBinomial
POISSON = Power("Poisson", 1, counts=True)
GAMMA = Power("gamma", 2)


def family_named(name: str, power: float | None, alpha: float | None) -> Family:
    return {
        "poisson": POISSON,
        "gamma": GAMMA,
        "tweedie": Power("Tweedie", power or 0),
        "gaussian": Power("Gaussian", 0),
        "inverse_gaussian": Power("inverse Gaussian", 3),
    }.get(name) or NegativeBinomial(alpha or 1.0)


def likeliest_alpha(y: Array, w: Array, mu: Array) -> float:
    """The negative binomial's alpha, by maximum likelihood at these means."""
    from scipy.optimize import brentq

    claims = y[y > 0]
    weights = w[y > 0]

    def slope(log_alpha: float) -> float:
        size = np.exp(-log_alpha)
        of_claims = np.sum(weights * (digamma(claims + size) - digamma(size)))
        return float(np.sum(w * (np.log1p(mu / size) + (y - mu) / (size + mu))) - of_claims)

    if np.sum(w * ((y - mu) ** 2 - y)) <= 0 or slope(np.log(ALPHA_RANGE[0])) <= 0:
        return ALPHA_RANGE[0]
    return float(np.exp(brentq(slope, *np.log(ALPHA_RANGE))))


def _integral(values: Array, eta: Array, rate: float) -> float:
    """The sum of the integrals over `eta` of values that grow as `exp(rate * eta)`."""
    return float(values.sum() / rate if rate else weighted_sum(values, eta))


def _poisson_saturated(y: Array, weights: Array) -> Array:
    """The weighted sum of the Poisson log probabilities, each at its own mean."""
    return np.asarray(np.sum(weights * (y * np.log(y) - y - gammaln(y + 1))))


def _gamma_saturated(y: Array, shape: Array) -> Array:
    """The sum of the gamma log densities, each at its own mean."""
    return np.asarray(np.sum(shape * (np.log(shape) - 1) - gammaln(shape) - np.log(y)))


def _tweedie_series(claims: Array, shape: float) -> Array:
    """The Tweedie log density at `y = mu = 1`, for each expected number of claims, in no set order.

    It is a series over the number of claims: a Poisson probability times the gamma density of that many claims' total.
    """
    if len(claims) > SERIES_GRID:
        grid = np.geomspace(claims.min(), claims.max(), SERIES_GRID - 1)
        logs = np.sort(np.log(claims))  # `interp` is several times as fast on sorted values
        return np.asarray(np.interp(logs, np.log(grid), _tweedie_series(grid, shape)))
    mean = claims[:, None]
    # The terms form a smooth bell around the mean, so 44 evenly spaced ones, each times the stride, give the sum.
    stride = np.floor(np.sqrt(mean / (1 + shape)) / 1.5).clip(1)
    count = (np.round(mean) - 20 * stride).clip(1) + stride * np.arange(44)
    poisson = count * np.log(mean) - mean - gammaln(count + 1)
    gamma = count * shape * np.log(mean * shape) - mean * shape - gammaln(count * shape)
    return np.asarray(logsumexp(poisson + gamma + np.log(stride), axis=1))
