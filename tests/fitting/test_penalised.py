"""Smooth, credible and spatial terms, against dense algebra, mgcv and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.optimize import minimize

import rateplan
from rateplan import InputError
from rateplan.fitting.penalised import posterior
from rateplan.model.atoms import Hat, Level

POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5, "gaussian": 0, "inverse_gaussian": 3}


def age_effect(age):
    return 0.9 * np.exp(-(age - 18) / 8) + 0.3 * (age / 80) ** 3


def book(seed=0, rows=6000, places=40, frequency=0.3, interaction=0.0):
    random = np.random.default_rng(seed)
    long, lat = random.random((2, places))
    model_effects = random.normal(0, 0.25, 30)
    place = np.resize(random.permutation(places), rows)
    model = random.integers(0, 30, rows)
    data = pd.DataFrame(
        {
            "age": random.integers(18, 81, rows),
            "value": random.lognormal(10, 0.5, rows).clip(5000, 90000),
            "fuel": random.choice(["Diesel", "Petrol"], rows),
            "model": [f"M{each}" for each in model],
            "make": [f"K{each // 6}" for each in model],
            "place": [f"P{each}" for each in place],
            "long": long[place],
            "lat": lat[place],
            "years": random.uniform(0.2, 1, rows),
        }
    )
    diesel = data["fuel"] == "Diesel"
    eta = age_effect(data["age"]) + model_effects[model] + 0.6 * long[place] + 0.2 * diesel
    data["truth"] = frequency * np.exp(eta + interaction * diesel * (data["age"] - 50) / 30)
    data["claims"] = random.poisson(data["truth"] * data["years"])
    data["size"] = random.gamma(2, data["truth"] * data["years"] / 2)
    data["loss"] = data["claims"] * random.gamma(2, 500, rows)
    data["clustered"] = random.poisson(data["truth"] * data["years"] * random.gamma(0.5, 2, rows))
    return data


def spec_of(data, formula, family="poisson", variables=None, **keys):
    responses = {"poisson": "claims", "tweedie": "loss", "negative_binomial": "clustered"}
    model = {"family": family, "response": responses.get(family, "size"), "formula": formula} | keys
    model |= {"power": 1.5} if family == "tweedie" else {}
    known = {"age": {"range": [18, 80]}, "value": {"range": [5000, 90000]}, "fuel": {}, "model": {}, "make": {}}
    known["place"] = {"coordinates": ["long", "lat"]}
    used = {name: each for name, each in known.items() if name in formula or formula == "auto"}
    return {"data": {"file": data, "exposure": "years"}, "variables": used | (variables or {}), "models": {"m": model}}


def fit_of(*arguments, **keys):
    return rateplan.fit(spec_of(*arguments, **keys))["m"]


def written_out(fit, data):
    """The design matrix row by row, and the whole penalty matrix."""

    def values(atom):
        if isinstance(atom, Level):
            return (data[atom.variable] == atom.level).to_numpy(float)
        return atom.at(data[atom.variable].to_numpy(float))

    design = np.array([np.prod([np.ones(len(data)), *map(values, term.atoms)], axis=0) for term in fit.model.terms]).T
    terms = fit.filed.penalised.terms
    penalties = [fit.penalties["strength"][term.name] * term.penalty.toarray() for term in terms]
    plain = design.shape[1] - sum(map(len, penalties))
    return design, block_diag(np.zeros((plain, plain)), *penalties)


FORMULA = "log(value) + fuel + smooth(age) + credible(model, within=make) + spatial(place) + smooth(age):fuel"


@pytest.mark.parametrize("places", [40, 700])
@pytest.mark.parametrize("family", [*POWERS, "negative_binomial"])
def test_a_fit_equals_a_dense_solve_with_its_penalty(family, places):
    data = book(places=places, interaction=0.3)
    fit = fit_of(data, FORMULA, family)
    design, penalty = written_out(fit, data)
    rate = np.exp(design @ fit.model.coefficients)
    assert fit.predict(data).to_numpy() == pytest.approx(rate, rel=1e-10)
    years = data["years"].to_numpy()
    variance = rate ** POWERS[family] if family in POWERS else rate + fit.statistics["alpha"] * rate**2 * years
    weights = years * rate**2 / variance
    score = design.T @ (weights * (data[fit.spec.response] / years / rate - 1)) - penalty @ fit.model.coefficients
    information = design.T @ (weights[:, None] * design)
    covariance = np.linalg.inv(information + penalty)
    assert np.abs(covariance @ score).max() < 1e-6
    assert fit.coefficients["unscaled_std_error"].to_numpy() == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-5)
    assert fit.parameters == pytest.approx(np.trace(covariance @ information), rel=1e-5)
    leverage = weights * np.einsum("ij,ij->i", design @ covariance, design)
    assert fit.residuals()["leverage"].to_numpy() == pytest.approx(leverage, rel=1e-4)


def test_a_model_too_large_for_a_covariance_matrix_has_the_same_intervals(monkeypatch):
    data = book(places=700)
    for formula in ("smooth(age) + spatial(place)", "smooth(age) + credible(place)", "credible(place:fuel)"):
        spec = spec_of(data, formula, load=1.1)
        monkeypatch.setattr(posterior, "MAX_DENSE_COVARIANCE", 3000)
        dense = rateplan.build(spec).plan
        monkeypatch.setattr(posterior, "MAX_DENSE_COVARIANCE", 0)
        factored = rateplan.build(spec).plan
        for table in dense.coverage().tables:
            pd.testing.assert_frame_equal(factored.table(table.name), dense.table(table.name), atol=1e-7)


def test_the_gain_is_the_difference_in_marginal_likelihood():
    data = book(places=400)
    fit = fit_of(data, "credible(model) + spatial(place)", "gamma")
    design, penalty = written_out(fit, data)
    hessian = design.T @ (data["years"].to_numpy()[:, None] * design) + penalty
    for term, block in zip(fit.filed.penalised.terms, fit.filed.penalised.search.blocks, strict=True):
        own = fit.model.coefficients[block.place]
        precision = np.linalg.inv(np.linalg.inv(hessian)[block.place, block.place])
        occam = np.linalg.slogdet(penalty[block.place, block.place])[1] - np.linalg.slogdet(precision)[1]
        assert fit.penalties["gain"][term.name] == pytest.approx((own @ precision @ own / fit.dispersion + occam) / 2)


def test_credible_agrees_with_the_random_effect_of_mgcv():
    """From mgcv 1.8-41: gam(claims ~ fuel + s(model, bs = "re") + offset(log(years)), poisson, method = "REML")."""
    data = book(seed=3)
    fit = fit_of(data.assign(claims=data["claims"].clip(upper=2)), "fuel + credible(model)")
    risks = pd.DataFrame({"fuel": "Diesel", "model": ["M0", "M7", "M29"]})
    assert fit.dispersion == 1
    assert fit.penalties["strength"].iloc[0] == pytest.approx(20.43303, rel=0.03)
    assert fit.parameters == pytest.approx(24.14169, abs=0.15)
    assert fit.predict(risks).tolist() == pytest.approx([0.566594, 0.7229054, 0.5568557], rel=1e-3)


def test_overdispersion_shrinks_more():
    data = book()
    once = fit_of(data, "credible(model)", "tweedie")
    thousandfold = fit_of(data.assign(loss=data["loss"] * 1000), "credible(model)", "tweedie")
    assert thousandfold.predict(data).to_numpy() == pytest.approx(1000 * once.predict(data).to_numpy(), rel=1e-6)
    single = fit_of(data, "credible(model)")
    in_fives = fit_of(data.assign(claims=data["claims"] * 5), "credible(model)")
    assert in_fives.parameters == pytest.approx(single.parameters, rel=0.02)


@pytest.mark.parametrize("formula", ["smooth(age, decreasing, penalty=3)", "smooth(age, decreasing) * fuel"])
def test_a_monotone_fit_is_the_constrained_optimum(formula):
    data = book(interaction=0.5)
    fit = fit_of(data, formula, variables={"age": {"points": [18, 22, 30, 40, 50, 60, 70, 80]}})
    design, penalty = written_out(fit, data)
    grid = pd.DataFrame([(age, fuel) for fuel in ("Diesel", "Petrol") for age in fit.variables["age"].points])
    falls = -np.diff(written_out(fit, grid.set_axis(["age", "fuel"], axis=1))[0].reshape(2, 8, -1), axis=1)
    falls = falls.reshape(14, -1)

    def loss(coefficients):
        eta = design @ coefficients
        means = data["years"].to_numpy() * np.exp(eta)
        value = means.sum() - data["claims"] @ eta + coefficients @ penalty @ coefficients / 2
        return value / 100, (design.T @ (means - data["claims"]) + penalty @ coefficients) / 100

    constraint = {"type": "ineq", "fun": lambda each: falls @ each, "jac": lambda _: falls}
    best = minimize(loss, np.zeros(len(penalty)), jac=True, constraints=constraint, tol=1e-13, options={"maxiter": 999})
    assert -1e-9 < (falls @ fit.model.coefficients).min() < 1e-9
    assert design @ fit.model.coefficients == pytest.approx(design @ best.x, abs=1e-4)


def test_no_rate_depends_on_the_bases_and_the_knots_are_the_printed_points(tmp_path):
    data = book(interaction=0.3)
    bases = {"age": {"range": [18, 80], "base": 33}, "fuel": {"base": "Petrol"}, "model": {"base": "M3"}}
    bases["place"] = {"coordinates": ["long", "lat"], "base": "P5"}
    first, second = (rateplan.build(spec_of(data, FORMULA, variables=each)) for each in ({}, bases))
    rates = first.plan.rate(data, indicated=True)["premium"].to_numpy()
    assert second.plan.rate(data, indicated=True)["premium"].to_numpy() == pytest.approx(rates, rel=1e-6)
    rateplan.write(first, tmp_path, ["plan"])
    rebased = rateplan.load(tmp_path / "plan.json").rebase(age=61, model="M9")
    assert rebased.rate(data, indicated=True)["premium"].to_numpy() == pytest.approx(rates, rel=1e-10)
    hats = (term.atoms[0] for term in second.fits["m"].model.terms if len(term.atoms) == 1)
    knots = {each for hat in hats if isinstance(hat, Hat) for each in (hat.left, hat.knot, hat.right)}
    assert knots | {33} <= set(second.plan.table("age").index)
    assert len(second.plan.table("age")) < len(knots) + 6
    assert all(knot % 1 == 0 for knot in knots)
    assert len(second.plan.table("age:fuel")) <= 24


def test_levels_without_claims_or_rows_get_a_factor_and_a_new_one_its_parents():
    data = book()
    data.loc[data["model"] == "M1", "claims"] = 0
    fit = fit_of(data, "credible(model, within=make)")
    plan = rateplan.build(spec_of(data, "credible(model, within=make)")).plan
    risks = pd.DataFrame({"model": ["M1", "New", "New"], "make": ["K0", "K0", "New"]})
    claimless, of_parent, average = plan.rate(risks, indicated=True)["premium"]
    estimates = fit.coefficients["estimate"]
    assert 0 < claimless < of_parent
    assert average == pytest.approx(np.exp(estimates["(Intercept)"]))
    assert of_parent == pytest.approx(average * np.exp(estimates["credible make:K0"]))
    listed = {"model": {"levels": [f"M{each}" for each in range(31)]}}
    closed = rateplan.build(spec_of(data, "credible(model)", variables=listed)).plan
    assert closed.table("model")["std_error"]["M30"] > 0.2
    with pytest.raises(InputError, match="is not in the plan"):
        closed.rate(risks)


def test_a_steep_curve_is_printed_close_to_the_model():
    data = book().assign(size=lambda each: (each["value"] / 20000) ** 1.5 * (1 + each.index % 7 / 50))
    build = rateplan.build(spec_of(data.assign(years=1), "smooth(value)", "gamma"))
    interpolated = build.reconciliation.set_index("stage").loc["Interpolated"]
    assert -0.001 < interpolated["lowest"] <= interpolated["highest"] < 0.003


def test_credible_takes_any_number_of_numeric_codes():
    data = book(rows=2000).assign(model=lambda each: 10_000 + each.index % 900)
    assert fit_of(data, "credible(model)").penalties["columns"].iloc[0] == 901


def test_bands_are_smoothed_beside_a_named_level():
    data = book().astype({"age": str})
    data.loc[::20, "age"] = "Unknown"
    bands = {"age": {"bands": [18, 21, 25, 30, 40, 50, 60, 70], "levels": ["Unknown"]}}
    factors = rateplan.build(spec_of(data, "smooth(age, decreasing)", variables=bands)).plan.table("age")["factor"]
    assert factors.iloc[:-1].is_monotonic_decreasing
    assert factors.min() <= factors["Unknown"] < factors.max()


def coverage(seed):
    """The shares of a curve's intervals, and of levels', that hold the truth."""
    data = book(seed)
    spec = spec_of(data, "smooth(age) + credible(model) + fuel + long", variables={"long": {"range": [0, 1]}})
    plan = rateplan.build(spec).plan
    curve = plan.table("age").query("not base")
    along_curve = np.exp(age_effect(curve.index.to_numpy()) - age_effect(plan.variables["age"].base))
    levels = plan.table("model").query("not base").drop("Any other")
    rest = np.exp(age_effect(data["age"]) + 0.6 * data["long"] + 0.2 * (data["fuel"] == "Diesel"))
    by_level = (data["truth"] / rest).groupby(data["model"]).first()
    by_level = by_level[levels.index] / by_level[plan.variables["model"].base]
    pairs = (curve, along_curve), (levels, by_level)
    return [((table["low"] <= truth) & (truth <= table["high"])).mean() for table, truth in pairs]


def test_intervals_cover_the_truth():
    assert np.mean([coverage(seed) for seed in range(25)], axis=0).min() > 0.9


def test_terms_are_tested_and_models_compared():
    fit = fit_of(book(), "fuel + smooth(age) + smooth(value) + credible(model) + smooth(age):fuel")
    tests = fit.drop_tests()
    assert (tests["p_value"] < 0.001).to_dict() == {
        "fuel": True,
        "smooth(age)": True,
        "smooth(value)": False,
        "credible(model)": True,
        "smooth(age):fuel": False,
    }
    smaller = fit.without("credible(model)")
    assert tests["deviance_drop"]["credible(model)"] == pytest.approx(smaller.deviance - fit.deviance, rel=0.02)
    assert fit.compare(smaller)["nested"] and fit.compare(smaller)["p_value"] < 1e-6
    assert not smaller.compare(fit_of(book(), "credible(model)"))["nested"]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("smooth(model)", "needs an order"),
        ("spatial(model)", "needs coordinates"),
        ("spatial(model, long, lat)", "two|other|differ"),
        ("spatial(age, long, lat)", "is an amount"),
        ("credible(model, within=fuel)", "is under two levels of fuel"),
        ("credible(value)", "needs whole numbers"),
        ("smooth(age):log(value)", r"Write smooth\(value\)"),
        ("smooth(age):age", "with itself"),
        ("smooth(age, up)", r"smooth\(age, increasing\)"),
        ("smooth(log(age))", r"write smooth\(age\)"),
        ("credible(model, penalty=0)", "a penalty is from"),
        ("smooth(age, increasing) + smooth(age, decreasing):fuel", "both increasing and decreasing"),
    ],
)
def test_bad_terms_are_refused(formula, cause):
    with pytest.raises(InputError, match=cause):
        fit_of(book(rows=500), formula)


def test_auto_finds_what_is_there_and_its_formula_gives_the_same_fit():
    data = book(rows=20_000, interaction=0.4)
    fit = fit_of(data, "auto")
    assert fit.formula == "smooth(age) + fuel + credible(model) + spatial(place) + smooth(age):fuel"
    assert fit_of(data, fit.formula).predict(data).to_numpy() == pytest.approx(fit.predict(data).to_numpy(), rel=1e-12)


def test_auto_keeps_to_what_the_spec_allows():
    data = book(rows=20_000, interaction=0.4).assign(
        test=lambda each: each.index % 4 == 0, year=lambda each: each.index % 3
    )
    variables = {"age": {"range": [18, 80], "monotone": "decreasing"}, "year": {"rated": False, "base": 2}}
    spec = spec_of(data, "auto", variables=variables) | {"checks": {"prohibited": ["fuel"]}}
    spec["data"]["holdout"] = "test == true"
    spec["tables"] = {"make": {f"K{each}": 1 + each / 100 for each in range(5)}}
    fit = rateplan.build(spec).fits["m"]
    assert fit.formula == "smooth(age, decreasing) + credible(model) + spatial(place) + year"
    spec["data"]["file"] = data.assign(claims=np.where(data["test"], data["value"] // 9000, data["claims"]))
    assert rateplan.fit(spec)["m"].model.terms == fit.model.terms
    for cells in (55, 100, 130):
        plan = rateplan.build(spec_of(data, "auto", cells=cells)).plan
        assert cells / 2 < sum(len(table.factors) for table in plan.coverage().tables) <= cells


@pytest.mark.parametrize(("family", "response"), [("poisson", "claims"), ("poisson", "clustered"), ("tweedie", "loss")])
def test_auto_seldom_adds_an_interaction_that_is_not_there(family, response):
    formulas = [fit_of(book(seed, rows=4000), "auto", family, response=response).formula for seed in range(10)]
    assert sum(":" in formula for formula in formulas) <= 1


def test_a_wide_amount_follows_its_power_to_both_ends_and_above_the_range():
    random = np.random.default_rng(0)
    value = random.lognormal(9.7, 0.7, 8000).clip(1000, 400_000).round()
    data = pd.DataFrame({"value": value, "years": 1.0, "size": random.gamma(2, 0.15 * value / 2)})
    wide = {"value": {"range": [1000, 60_000], "above": {"extend": 500_000}}}
    plan = rateplan.build(spec_of(data, "smooth(value)", "gamma", wide)).plan
    risks = pd.DataFrame({"value": [1000, 2000, 20_000, 70_000, 100_000, 500_000]})
    assert plan.rate(risks)["premium"].tolist() == pytest.approx((0.15 * risks["value"]).tolist(), rel=0.15)


def test_a_shrunk_severity_keeps_the_datas_total():
    random = np.random.default_rng(0)
    model = random.integers(0, 400, 1200)
    data = pd.DataFrame({"model": model, "years": 1.0})
    data["size"] = random.lognormal(7 + random.normal(0, 0.7, 400)[model], 1.2)
    build = rateplan.build(spec_of(data, "credible(model)", "gamma"))
    assert build.fits["m"].predict(data).sum() < 0.95 * data["size"].sum()
    assert build.plan.rate(data, indicated=True)["premium"].sum() == pytest.approx(data["size"].sum())


def test_a_few_claims_cannot_buy_many_parameters():
    fit = fit_of(book(1, rows=300, frequency=0.1), "smooth(age) + credible(model) + spatial(place)", "tweedie")
    assert fit.parameters < 20


def test_auto_keeps_a_selected_variable_and_leaves_a_contrary_severity_free():
    data = book(rows=10_000)
    data["loss"] *= data["age"] / 40
    spec = spec_of(data, "auto")
    spec["variables"] = {"age": {"range": [18, 80], "base": 40}, "value": {"range": [5000, 90000], "base": 20000}}
    spec["models"]["s"] = {"family": "gamma", "response": "loss", "per": "claims", "formula": "auto"}
    spec["selections"] = [{"table": name, "monotone": "decreasing", "reason": "Judgment."} for name in ("age", "value")]
    build = rateplan.build(spec)
    assert build.fits["m"].formula == "smooth(age, decreasing) + smooth(value, decreasing)"
    assert build.fits["s"].formula == "smooth(age) + smooth(value)"
    assert build.plan.table("age")["factor"].is_monotonic_decreasing
    spec["variables"]["age"]["monotone"] = "decreasing"
    with pytest.raises(InputError, match="this severity runs against it"):
        rateplan.build(spec)


def test_strengths_that_do_not_settle_stop_the_fit(monkeypatch):
    monkeypatch.setattr("rateplan.fitting.penalised.search.MAX_UPDATES", 1)
    random = np.random.default_rng(0)
    ages = random.integers(18, 80, 2000)
    data = pd.DataFrame({"age": ages, "claims": random.poisson(np.exp(np.sin(ages / 9)))})
    model = {"family": "poisson", "response": "claims", "formula": "smooth(age)"}
    with pytest.raises(rateplan.InputError, match=r"models\.frequency: the data does not settle.*penalty="):
        rateplan.fit({"variables": {"age": {"range": "data"}}, "models": {"frequency": model}}, data=data)
