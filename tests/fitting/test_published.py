"""Fits whose answers were published, or computed with other tools."""

import pytest
from pytest import approx

import rateplan


def fitted(path, variables, data=None, **models):
    return rateplan.fit({"data": {"file": str(path)} | (data or {}), "variables": variables, "models": models})


def poisson(response, formula):
    return {"family": "poisson", "response": response, "formula": formula}


def test_french_motor_is_glm1_of_noll_salzmann_and_wuthrich(public_data):
    variables = {
        "VehPower": {"bands": [4, 5, 6, 7, 8, 9], "base": 4},
        "VehAge": {"bands": [0, 1, 11], "base": 1},
        "DrivAge": {"bands": [18, 21, 26, 31, 41, 51, 71], "base": 41},
        "BonusMalus": {"range": [50, 150], "above": "flat"},
        "Density": {"range": "data"},
        "AreaCode": {"range": "data"},
    } | {name: {} for name in ("VehBrand", "VehGas", "Region")}
    model = poisson("ClaimNb", " + ".join(variables).replace("Density", "log(Density)"))
    data = {"exposure": "Exposure", "holdout": 'Sample == "test"'}
    fit = fitted(public_data / "french_motor.parquet", variables, data, glm1=model)["glm1"]
    assert fit.parameters == 49
    assert [fit.deviance, fit.statistics["holdout_deviance"]] == approx([190_797.3, 21_812.42], abs=0.05)
    steps = [fit.aic, fit.without("AreaCode").aic, fit.without("AreaCode + VehBrand").aic]
    assert [fit.null_deviance, *steps] == approx([200_974, 253_062, 253_060, 253_108], abs=0.5)
    for term, (estimate, error) in {
        "VehPower:5 to under 6": (0.1994946, 0.0192540),
        "VehPower:9 and over": (0.2159906, 0.0211925),
        "VehAge:0 to under 1": (1.1679454, 0.0171983),
        "VehAge:11 and over": (-0.1994063, 0.0141042),
        "DrivAge:18 to under 21": (0.0429243, 0.0455867),
        "DrivAge:26 to under 31": (-0.4253654, 0.0232287),
    }.items():
        assert fit.coefficients.estimate[term] == approx(estimate, abs=1e-7)
        assert fit.coefficients.unscaled_std_error[term] == approx(error, abs=1e-6)


def test_swedish_moped_is_table_2_7_of_ohlsson_and_johansson(public_data):
    formula = "premiekl + moptva + zon"
    severity = {"family": "gamma", "response": "medskad", "per": "antskad", "average": True, "formula": formula}
    variables = {name: {} for name in formula.split(" + ")}
    frequency = poisson("antskad", formula)
    fits = fitted(public_data / "swedish_moped.csv", variables, {"exposure": "dur"}, counts=frequency, costs=severity)
    counts, costs = (fit.coefficients.estimate.transform("exp").to_numpy() for fit in fits.values())
    assert counts[1:] == approx([0.78, 1.55, 7.10, 4.17, 2.23, 1.20, 0.79, 1.00], abs=0.005)
    assert costs[1:] == approx([0.55, 1.79, 1.21, 1.07, 1.07, 1.21, 0.98, 1.20], abs=0.005)
    assert counts * costs == approx([152.61, 0.42, 2.78, 8.62, 4.48, 2.38, 1.46, 0.78, 1.20], abs=0.005)


def test_uk_motor_is_the_example_in_mass(public_data):
    variables = {"District": {"base": 1}, "Group": {}, "Age": {}}
    model = poisson("Claims", "District + Group + Age")
    fit = fitted(public_data / "uk_motor_cells.csv", variables, {"exposure": "Holders"}, claims=model)["claims"]
    assert list(fit.coefficients.estimate[1:4]) == approx([0.025868, 0.038524, 0.234205], abs=1e-6)
    figures = [fit.statistics[name] for name in ("deviance", "degrees_of_freedom", "pearson")]
    assert figures == approx([51.42003, 54, 48.62933], abs=1e-5)
    assert fit.aic == approx(388.7, abs=0.05)


@pytest.mark.parametrize(
    ("model", "deviance", "slope", "tolerance"),
    [
        ({"family": "poisson", "response": "numclaims"}, 25_350.45, -0.089366, 1e-6),
        ({"family": "gamma", "response": "claimcst0", "per": "numclaims"}, 7_417.677, -0.060173, 1e-4),
    ],
)
def test_australian_motor_equals_r(model, deviance, slope, tolerance, public_data):
    variables = {"veh_body": {}, "gender": {}, "area": {}, "veh_age": {"range": "data"}, "agecat": {"range": "data"}}
    model = model | {"formula": " + ".join(variables)}
    fit = fitted(public_data / "australian_motor.parquet", variables, {"exposure": "exposure"}, only=model)["only"]
    assert fit.deviance == approx(deviance, abs=0.005)
    assert fit.coefficients.estimate["agecat"] == approx(slope, abs=tolerance)


def test_wisconsin_property_is_overdispersed(public_data):
    variables = {"EntityType": {}, "Deduct": {"range": "data"}, "BCcov": {"range": "data"}}
    variables["alarm"] = {"column": "AlarmCredit", "groups": {"No": [1], "Yes": [2, 3, 4]}, "base": "No"}
    model = poisson("Freq", "EntityType + log(Deduct) + log(BCcov / 10000000) * alarm")
    fit = fitted(public_data / "wisconsin_property.csv", variables, claims=model)["claims"]
    assert list(fit.coefficients.estimate[-3:]) == approx([0.747321, -0.518345, 0.491217], abs=1e-6)
    assert fit.deviance == approx(14_888.22, abs=0.005)
    assert fit.dispersion == approx(7.233, abs=0.0005)
