"""Several years of the same policies, each of which is better or worse than its class throughout."""

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan import InputError

YEARS = 5
VARIABLES = {"age": {"range": [0, 79]}, "kind": {}, "agent": {}, "noise": {"range": [0, 49]}}


def panel(seed, policies=2000, spread=1.0):
    """`spread` is the variance of a policy's own relativity."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "id": np.arange(policies),
            "age": random.integers(0, 80, policies),
            "kind": random.choice(list("abcdefgh"), policies),
            "agent": random.choice([f"A{number}" for number in range(60)], policies),
            "noise": random.integers(0, 50, policies),
            "own": random.gamma(1 / spread, spread, policies),
        }
    )
    data["truth"] = np.exp(0.015 * (data["age"] - 60))
    data = data.loc[data.index.repeat(YEARS)].reset_index(drop=True)
    return data.assign(claims=random.poisson(data["truth"] * data["own"]))


def spec_of(data, formula, variables=VARIABLES, family="poisson", **keys):
    model = {"family": family, "response": "claims", "formula": formula}
    return {"data": {"file": data, **keys}, "variables": variables, "models": {"m": model}}


def fit_of(*arguments, **keys):
    return rateplan.fit(spec_of(*arguments, **keys))["m"]


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
@pytest.mark.parametrize("seed", range(3))
def test_auto_does_not_take_a_few_bad_policies_for_a_pattern(seed, family):
    data = panel(seed)
    fit = fit_of(data, "auto", family=family, policy="id")
    assert ":" not in fit.formula
    assert np.log(fit.predict(data) / data["truth"]).std() < 0.1


def test_years_of_a_policy_weigh_as_their_total_does():
    data = panel(0)
    totals = data.groupby("id", as_index=False).agg(dict.fromkeys(VARIABLES, "first") | {"claims": "sum"})
    variables = {"agent": {"base": "A0"}, "kind": {"base": "a"}}
    by_year = fit_of(data, "credible(agent, penalty=50) + kind", variables, policy="id")
    by_total = fit_of(totals.assign(years=YEARS), "credible(agent, penalty=50) + kind", variables, exposure="years")
    assert by_year.dispersion == pytest.approx(by_total.dispersion, rel=1e-6)
    assert by_year.coefficients["std_error"].tolist() == pytest.approx(by_total.coefficients["std_error"].tolist())


def test_a_row_s_residual_keeps_the_dispersion_of_rows():
    formula = "smooth(age, penalty=500)"
    variables = {"age": VARIABLES["age"]}
    together, apart = (fit_of(panel(0), formula, variables, policy=policy) for policy in ("id", "none"))
    assert together.dispersion > 2 * apart.dispersion
    pd.testing.assert_frame_equal(together.residuals(), apart.residuals(), rtol=1e-5)


def test_a_policy_s_own_credibility_is_still_found():
    """Bühlmann's k, in expected claims, is about 1 over the variance of the policies' relativities."""
    variables = {"age": VARIABLES["age"], "id": {}}
    fit = fit_of(panel(1, spread=0.25), "age + credible(id)", variables, policy="id")
    assert fit.penalties["strength"].item() == pytest.approx(4, rel=0.25)


@pytest.mark.parametrize("formula", ["age + kind + noise", "smooth(age) + credible(kind) + smooth(noise)"])
def test_screening_recommends_no_pair_for_them(formula):
    variables = {name: VARIABLES[name] for name in ("age", "kind", "noise")}

    def recommended(policy):
        specs = (spec_of(panel(seed), formula, variables, policy=policy) for seed in range(4))
        return sum(rateplan.interactions(spec)["recommended"].sum() for spec in specs)

    assert recommended("id") == 0 < recommended("none")


def test_statsmodels_agrees_on_the_standard_errors():
    fit = fit_of(panel(0, 300), "smooth(age)", {"age": VARIABLES["age"]}, policy="id")
    assert np.asarray(fit.to_statsmodels().bse) == pytest.approx(fit.coefficients["std_error"].to_numpy(), rel=1e-5)


def test_the_policy_serves_the_holdout_and_another_is_refused():
    data = panel(0, 300)
    variables = {"kind": {}}
    assert (
        fit_of(data, "kind", variables, policy="id", holdout={"share": "20%"}).statistics["holdout_rows"] % YEARS == 0
    )
    with pytest.raises(InputError, match=r"this is by agent, and `policy` names id\. Leave `by` out"):
        fit_of(data, "kind", variables, policy="id", holdout={"share": "20%", "by": "agent"})
