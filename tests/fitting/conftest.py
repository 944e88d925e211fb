import numpy as np
import pandas as pd
import pytest

import rateplan

VARIABLES = {
    "zone": {"base": "A"},
    "walls": {"base": "brick"},
    "alarm": {"base": "No"},
    "aoi": {"range": "data"},
    "age": {"range": [0, 80]},
}


def simulate(rows=4000, seed=0, planted=0.0, mixing=0.0, heavy=False):
    """A property book. `planted` is an interaction of zone and alarm, and `mixing` the counts' extra variance."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "zone": random.choice(list("ABCD"), rows, p=[0.4, 0.3, 0.2, 0.1]),
            "walls": random.choice(["brick", "frame", "steel"], rows),
            "alarm": random.choice(["No", "Yes"], rows),
            "aoi": np.round(random.lognormal(14, 0.5, rows), -3),
            "age": random.integers(0, 81, rows),
            "year": random.integers(2015, 2026, rows),
            "years": random.uniform(0.2, 1, rows),
            "trust": random.uniform(0.5, 2, rows),
        }
    )
    eta = 0.4 * (frame.zone == "B") - 0.3 * (frame.alarm == "Yes") + 0.5 * np.log(frame.aoi / 1e6)
    eta += planted * (frame.zone == "C") * (frame.alarm == "Yes")
    spread = random.gamma(1 / mixing, mixing, rows) if mixing else 1
    frame["claims"] = random.poisson(0.5 * frame.years * np.exp(eta) * spread)
    frame["loss"] = random.gamma(2 * frame.claims, 500 * np.exp(eta / 2))
    if heavy:
        frame["loss"] *= random.lognormal(0, 1.5, rows)
    return frame


def spec_for(formula, family="poisson", variables=None, data=None, tables=None, **model):
    severity = family in ("gamma", "inverse_gaussian", "gaussian")
    response = {"response": "claims" if family in ("poisson", "negative_binomial") else "loss"}
    response |= {"per": "claims"} if severity else {"power": 1.5} if family == "tweedie" else {}
    return {
        "data": {"exposure": "years"} | (data or {}),
        "variables": VARIABLES | (variables or {}),
        "tables": tables or {},
        "models": {"model": {"family": family, "formula": formula} | response | model},
    }


@pytest.fixture(scope="session")
def books():
    return simulate


@pytest.fixture(scope="session")
def specs():
    return spec_for


@pytest.fixture
def book():
    return simulate(mixing=0.5)


@pytest.fixture(scope="session")
def fit():
    return lambda frame, *formula, **options: rateplan.fit(spec_for(*formula, **options), data=frame)["model"]


@pytest.fixture(scope="session")
def oracle():
    """The same model in statsmodels, with a patsy formula."""
    import statsmodels.api as sm

    def fitted(frame, formula, family="poisson", weight=1.0, offset=0.0, alpha=1.0):
        log = sm.families.links.Log()
        known = {
            "poisson": sm.families.Poisson(log),
            "negative_binomial": sm.families.NegativeBinomial(log, alpha),
            "gamma": sm.families.Gamma(log),
            "tweedie": sm.families.Tweedie(log, 1.5),
            "gaussian": sm.families.Gaussian(log),
            "inverse_gaussian": sm.families.InverseGaussian(log),
        }
        frame = frame.assign(w=weight, o=offset)
        if family in ("poisson", "negative_binomial"):
            frame = frame.assign(y=frame.claims, o=frame.o + np.log(frame.years))
        else:
            per = frame.years if family == "tweedie" else frame.claims
            frame = frame.assign(y=frame.loss / per, w=frame.w * per)[per > 0]
        model = sm.GLM.from_formula(f"y ~ {formula}", frame, family=known[family], var_weights=frame.w, offset=frame.o)
        return model.fit(tol=1e-11, tol_criterion="params", maxiter=60)

    return fitted
