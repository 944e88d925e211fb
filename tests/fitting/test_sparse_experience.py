"""Penalised terms where the experience is lopsided: levels with no rows or no claims, and summaries by class."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import rateplan
from rateplan import InputError

YEARS = {"A": 20_000.0, "B": 19_000.0, "C": 21_000.0, "Stored": 200.0}
CLAIMS = {"A": 3000, "B": 2900, "C": 3100, "Stored": 0}


def spec_of(data, formula, variables, **model):
    model = {"family": "poisson", "response": "claims", "formula": formula} | model
    return {"data": {"file": data, "exposure": "years"}, "variables": variables, "models": {"m": model}}


@pytest.fixture
def uses():
    return pd.DataFrame({"use": list(YEARS), "years": YEARS.values(), "claims": CLAIMS.values()})


def policies(seed=0, rows=20_000, effect=lambda data: 0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": random.integers(25, 71, rows),
            "value": np.exp(random.uniform(np.log(1e4), np.log(1e7), rows)).round(),
            "kind": random.choice(list("PQRS"), rows),
            "years": 1.0,
        }
    )
    return data.assign(claims=random.poisson(0.2 * np.exp(effect(data)), rows))


def by_integration(strength):
    """The gain, with each level's log rate and their mean integrated out on a grid."""
    claims = np.array(list(CLAIMS.values()))
    years = np.array(list(YEARS.values()))
    overall = np.log(claims.sum() / years.sum())
    means = overall + np.linspace(-5, 5, 2001)
    logs = overall + np.linspace(-12, 6, 3601)
    prior = -strength / 2 * (logs - means[:, None]) ** 2 + np.log(strength / 2 / np.pi) / 2 + np.log(logs[1] - logs[0])
    by_mean = sum(logsumexp(prior + y * logs - e * np.exp(logs), axis=1) for y, e in zip(claims, years, strict=True))
    return logsumexp(by_mean) - logsumexp(claims.sum() * means - years.sum() * np.exp(means))


@pytest.mark.parametrize("strength", [0.5, 5, 500])
def test_the_gain_counts_a_level_with_no_claims(uses, strength):
    fit = rateplan.fit(spec_of(uses, f"credible(use, penalty={strength})", {"use": {}}))["m"]
    assert fit.dispersion == 1
    expected = by_integration(strength)
    assert fit.penalties["gain"].iloc[0] == pytest.approx(expected, abs=1.5)


def test_auto_keeps_a_variable_for_a_level_with_no_claims_and_flags_that_level(uses):
    built = rateplan.build(spec_of(uses, "auto", {"use": {}}))
    assert built.fits["m"].formula == "credible(use)"
    thin = built.checks.set_index("check").loc["thin"]
    assert thin["cell"] == "Stored"
    assert "rests on no claims" in thin["message"]


@pytest.mark.parametrize(("variable", "level"), [({}, "Unheard of"), ({"levels": [*YEARS, "Hired"]}, "Hired")])
def test_one_extreme_class_does_not_drag_a_level_with_no_rows(uses, variable, level):
    built = rateplan.build(spec_of(uses, "credible(use)", {"use": variable}))
    a, b, c, stored, new = built.plan.rate(pd.DataFrame({"use": [*YEARS, level]}))["premium"]
    assert stored < a / 10
    assert new == min(a, b, c)


def test_a_level_with_no_rows_changes_no_other_factor():
    data = policies(effect=lambda data: (data["kind"] == "P") * (data["age"] - 50) / 40)
    formula = "smooth(age) + credible(kind) + smooth(age):kind"
    rates = [
        rateplan.fit(spec_of(data, formula, {"age": {"range": "data"}, "kind": kind}))["m"].predict(data)
        for kind in ({}, {"levels": list("PQRS")}, {"levels": list("PQRSTU")})
    ]
    np.testing.assert_allclose(rates[0], rates[1], rtol=1e-6)
    np.testing.assert_allclose(rates[2], rates[1], rtol=1e-6)


@pytest.mark.parametrize("model", [{"family": "gamma", "per": "claims"}, {"family": "tweedie", "power": 1.5}])
def test_amounts_with_one_row_for_each_level_need_a_stated_strength(model):
    random = np.random.default_rng(1)
    claims = 1 + random.poisson(random.lognormal(2, 1.2, 150))
    loss = random.gamma(claims, 1000 * random.lognormal(0, 0.3, 150))
    data = pd.DataFrame(
        {"make": [f"M{at}" for at in range(150)], "years": claims * 9.0, "claims": claims, "loss": loss}
    )
    with pytest.raises(InputError, match=r"150 rows with claims are about one for each factor.*`penalty=`"):
        rateplan.fit(spec_of(data, "credible(make)", {"make": {}}, response="loss", **model))
    stated = rateplan.fit(spec_of(data, "credible(make, penalty=10)", {"make": {}}, response="loss", **model))["m"]
    assert stated.penalties["strength"].iloc[0] == 10


def test_a_steep_grid_of_amounts_gets_points_where_its_risks_need_them():
    data = policies(effect=lambda data: (data["age"] > 55) * 4 * np.log10(data["value"] / 1e6).clip(lower=0))
    variables = {"age": {"range": "data", "points": list(range(25, 71, 5))}, "value": {"range": [1e4, 1e7]}}
    data["age"] = data["age"] // 5 * 5
    plan = rateplan.build(spec_of(data, "smooth(age) + smooth(value) + smooth(age):smooth(value)", variables)).plan
    ratios = plan.rate(data)["premium"] / plan.rate(data, indicated=True)["premium"]
    assert ratios.between(0.99, 1.06).all()  # on the knots alone, some risks would pay 40% over the model


def test_a_curve_far_past_its_data_is_flagged():
    checks = rateplan.build(spec_of(policies(), "smooth(age)", {"age": {"range": [24, 110]}})).checks
    assert checks["message"].tolist() == ["The data has no row above 70, so the curve there rests on none."]


def test_one_place_is_refused_and_auto_leaves_it_out():
    data = policies().assign(zip="Z1", long=4.0, lat=50.0)
    variables = {"zip": {"coordinates": ["long", "lat"]}}
    with pytest.raises(InputError, match="zip has only one level, Z1"):
        rateplan.fit(spec_of(data, "spatial(zip)", variables))
    assert rateplan.fit(spec_of(data, "auto", variables))["m"].formula == "1"


@pytest.mark.parametrize(
    ("variable", "advice"), [({"ordered": False}, "credible"), ({"coordinates": ["long", "lat"]}, "spatial")]
)
def test_numbered_codes_are_not_smoothed(variable, advice):
    data = policies().assign(zip=lambda data: 1000 + data["age"], long=lambda data: data["age"] / 10, lat=50.0)
    with pytest.raises(InputError, match=rf"needs an order.*Write {advice}\(zip\)"):
        rateplan.fit(spec_of(data, "smooth(zip)", {"zip": variable}))


def test_the_exhibit_says_when_the_budget_left_a_variable_out(tmp_path):
    data = policies(effect=lambda data: (data["kind"] == "P") * 0.5 + data["age"] / 60)
    built = rateplan.build(spec_of(data, "auto", {"age": {"range": "data"}, "kind": {}}, cells=10))
    assert built.fits["m"].past_budget == ["age"]
    rateplan.write(built, tmp_path, ["exhibits.md"])
    assert "Left out, to print fewer cells" in (tmp_path / "exhibits.md").read_text()


def test_the_mapping_of_zones_still_rates_new_values_next_year(tmp_path):
    data = policies(effect=lambda data: (data["kind"] == "P") * 0.5)
    spec = spec_of(data, "credible(kind)", {"kind": {}})
    first = rateplan.build(spec | {"selections": [{"table": "kind", "zones": 2, "reason": "Fewer classes."}]})
    rateplan.write(first, tmp_path, ["zones"])
    (mapping,) = (tmp_path / "zones").iterdir()
    second = rateplan.build(spec_of(data, mapping.stem, {mapping.stem: {"column": "kind", "mapping": str(mapping)}}))
    new, like_it = second.plan.rate(pd.DataFrame({"kind": ["Unheard of", "Q"]}))["premium"]
    assert new == like_it


def test_zones_of_a_key_of_several_columns_print_and_serve_next_year(tmp_path):
    data = policies(effect=lambda data: (data["kind"] == "P") * 0.5)
    data["decade"] = data["age"] // 10
    spec = spec_of(data, "credible(pair)", {"pair": {"column": ["kind", "decade"]}})
    first = rateplan.build(spec | {"selections": [{"table": "pair", "zones": 2, "reason": "Fewer classes."}]})
    rateplan.write(first, tmp_path, ["zones", "rate_pages.md"])
    assert "| Any other | Any other |" in (tmp_path / "rate_pages.md").read_text()
    (mapping,) = (tmp_path / "zones").iterdir()
    zone = {"column": ["kind", "decade"], "mapping": str(mapping)}
    second = rateplan.build(spec_of(data, mapping.stem, {mapping.stem: zone}))
    new, like_it = second.plan.rate(pd.DataFrame({"kind": ["Unheard of", "Q"], "decade": 3}))["premium"]
    assert new == like_it


def test_the_default_profile_varies_a_shared_column_once(tmp_path):
    data = policies(effect=lambda data: (data["kind"] == "P") * 0.5)
    data["decade"] = data["age"] // 10
    variables = {"kind": {}, "pair": {"column": ["kind", "decade"]}}
    rateplan.write(rateplan.build(spec_of(data, "credible(pair, within=kind)", variables)), tmp_path, ["exhibits.md"])
    text = (tmp_path / "exhibits.md").read_text()
    assert "Modelled rate profiles" in text
    assert "A level with no experience is kept among" in text


def test_a_level_under_two_parents_is_reported_in_the_rows_that_stray():
    data = policies()
    data["group"] = data["kind"].isin(["P", "Q"]).map({True: "G", False: "H"})
    data.loc[0, "group"] = "X"
    with pytest.raises(InputError, match=r"kind in 1 row \(row 1\) is under two levels of group"):
        rateplan.fit(spec_of(data, "credible(kind, within=group)", {"kind": {}, "group": {}}))


def test_a_fit_without_a_term_keeps_the_strengths():
    data = policies(effect=lambda data: (data["kind"] == "P") * 0.5 + data["age"] / 60)
    data["decade"] = "D" + (data["age"] // 10).astype(str)
    variables = {"age": {"range": "data"}, "decade": {}}
    fit = rateplan.fit(spec_of(data, "smooth(age) + credible(decade)", variables))["m"]
    smaller = fit.without("smooth(age)")
    assert smaller.penalties["strength"].item() == pytest.approx(fit.penalties["strength"]["credible(decade)"])
    drop = fit.drop_tests()["deviance_drop"]["smooth(age)"]
    assert smaller.deviance - fit.deviance == pytest.approx(drop, abs=0.01)


def test_auto_leaves_out_what_is_prohibited_in_any_letter_case():
    data = policies(effect=lambda data: (data["kind"] == "P") * 0.5 + data["age"] / 60)
    spec = spec_of(data, "auto", {"age": {"range": "data"}, "kind": {}}) | {"checks": {"prohibited": ["Age"]}}
    assert rateplan.build(spec).fits["m"].formula == "kind"


def test_auto_takes_back_a_small_table_once_a_large_one_is_out_of_the_budget():
    data = policies(effect=lambda data: (data["kind"] == "P") * 0.13 + data["age"] / 20)
    fit = rateplan.fit(spec_of(data, "auto", {"age": {"range": "data"}, "kind": {}}, cells=10))["m"]
    assert fit.formula == "kind"
    assert fit.past_budget == ["age"]


@pytest.mark.parametrize("strength", [50, 500])
def test_a_curve_on_uneven_points_follows_the_documented_roughness(strength):
    points = np.array([25, 27, 32, 37, 47, 57, 70])
    data = policies(effect=lambda data: data["age"] / 60)
    fit = rateplan.fit(spec_of(data, f"smooth(age, penalty={strength})", {"age": {"points": points.tolist()}}))["m"]
    logs = np.pad(np.log(np.diff(points)), 2, mode="edge")
    typical = [np.exp(np.average(logs[at : at + 5], weights=[1, 2, 3, 2, 1])) for at in range(len(points) - 1)]
    steps = (np.diff(points) / typical).clip(0.25, 4)

    def objective(curve):
        eta = np.interp(data["age"], points, curve)
        slopes = np.diff(curve) / steps
        roughness = np.sum(np.diff(slopes) ** 2) + 0.1 * np.sum(steps * slopes**2)
        return 2 * np.sum(np.exp(eta) - data["claims"] * eta) + strength * roughness

    expected = np.exp(minimize(objective, np.zeros(len(points))).x)
    assert fit.predict(pd.DataFrame({"age": points})).tolist() == pytest.approx(expected, rel=1e-4)


def test_frequency_times_severity_keeps_the_total_of_the_losses():
    """The frequency is held from rising with the deductible, which moves claims to where they are small."""
    random = np.random.default_rng(0)
    data = pd.DataFrame({"deductible": random.choice([500, 1000, 5000], 6000), "years": 1.0})
    is_high = data["deductible"] == 5000
    data["claims"] = random.poisson(np.where(is_high, 0.6, 0.2))
    data["losses"] = random.gamma(data["claims"], np.where(is_high, 9000, 1000))
    spec = spec_of(data, "smooth(deductible, decreasing)", {"deductible": {}})
    spec["models"]["size"] = {"family": "gamma", "response": "losses", "per": "claims", "formula": "deductible"}
    premiums = rateplan.build(spec).plan.rate(data)["premium"]
    assert premiums.sum() == pytest.approx(data["losses"].sum(), rel=0.001)


@pytest.mark.parametrize(
    "twin", [{"column": "value", "bands": [0, 1e5, 1e6]}, {"from": "value / 1000", "range": "data"}]
)
def test_auto_lets_no_other_view_of_a_monotone_amount_undo_its_order(twin):
    data = policies(effect=lambda data: np.where(data["value"].between(1e5, 1e6), 0.8, 0))
    variables = {"value": {"range": "data", "monotone": "increasing"}, "size": twin}
    plan = rateplan.build(spec_of(data, "auto", variables)).plan
    assert plan.rate(data.sort_values("value"))["premium"].is_monotonic_increasing


def test_a_variable_that_is_filed_in_zones_counts_as_that_many_cells():
    data = policies(effect=lambda data: 0.02 * (data["age"] - 45) + np.sin(data["value"] % 200) / 2)
    spec = spec_of(data.assign(zip=data["value"] % 200), "auto", {"zip": {}, "age": {"range": "data"}}, cells=100)
    fit = rateplan.fit(spec | {"selections": [{"table": "zip", "zones": 5, "reason": "Fewer"}]})["m"]
    assert fit.formula == "credible(zip) + smooth(age)"


def test_a_fall_in_the_premium_is_flagged_though_only_the_frequency_is_monotone():
    data = policies(effect=lambda data: 0.005 * data["age"])
    data["losses"] = np.random.default_rng(1).gamma(5 * data["claims"], np.exp(((data["age"] - 55) / 20) ** 2))
    spec = spec_of(data, "smooth(age, increasing)", {"age": {"range": "data"}})
    spec["models"]["size"] = {"family": "gamma", "response": "losses", "per": "claims", "formula": "smooth(age)"}
    assert "reversal" in set(rateplan.build(spec).checks["check"])


def test_a_place_that_a_geocoder_left_at_zero_is_refused():
    data = policies(rows=500)
    data = data.assign(long=-90 + data["age"] / 20, lat=44 + data["age"] % 7 / 5)
    data.loc[data["age"] == 30, ["long", "lat"]] = 0
    with pytest.raises(InputError, match=r"lies at \(0, 0\)"):
        rateplan.fit(spec_of(data, "spatial(age, long, lat)", {"age": {}}))
