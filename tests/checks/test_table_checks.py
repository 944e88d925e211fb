import pandas as pd

import rateplan


def flags(tables, variables, current=None, data=None, **more):
    spec = {"variables": variables, "base_rate": 1, "tables": tables, **more}
    checks = rateplan.build(spec, current=current, data=data).checks
    return list(zip(checks["check"], checks["table"], checks["cell"], strict=True))


def test_a_sound_curve_has_no_flag():
    assert flags({"aoi": {1000: 1, 2000: 1.5, 4000: 2.2}}, {"aoi": {"range": "data"}}) == []


def test_a_reversal_is_judged_on_the_combined_factor():
    adjustments = {"No": {1000: 1, 2000: 1, 4000: 1}, "Yes": {1000: 1, 2000: 0.9, 4000: 0.5}}
    tables = {"aoi": {1000: 1, 2000: 1.5, 4000: 2.2}, "alarm:aoi": adjustments}
    assert flags(tables, {"alarm": {}, "aoi": {"range": "data"}}) == [("reversal", "alarm:aoi", "Yes, 4,000")]


def test_a_marginal_charge_that_rises_with_the_limit():
    found = flags({"limit": {1000: 1, 2000: 1.1, 3000: 1.3}}, {"limit": {}})
    assert found == [("rising marginal charge", "limit", "3,000")]


def test_a_big_jump_at_a_band_edge():
    assert flags({"age": {0: 1, 10: 1.1, 20: 1.6}}, {"age": {"bands": [0, 10, 20]}}) == [("jump", "age", "20 and over")]


def test_a_selection_outside_current_to_indicated():
    current = rateplan.load({"variables": {"use": {}}, "base_rate": 1, "tables": {"use": {"a": 1, "b": 1.1, "c": 1.1}}})
    selections = [{"table": "use", "set": {"b": 1.2, "c": 1.4}, "reason": "Judgment."}]
    found = flags({"use": {"a": 1, "b": 1.3, "c": 1.3}}, {"use": {}}, current, selections=selections)
    assert found == [("outside current to indicated", "use", "c")]


def test_levels_that_differ_only_by_case():
    assert flags({"use": {"north": 1, "North": 1.1}}, {"use": {}}) == [("alike levels", "use", "North")]


def test_a_thin_cell():
    models = {"frequency": {"family": "poisson", "response": "claims", "formula": "use"}}
    data = pd.DataFrame({"use": ["a", "a", "b"], "claims": [40, 40, 29]})
    assert flags({}, {"use": {}}, data=data, models=models) == [("thin", "use", "b")]
