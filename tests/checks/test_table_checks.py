import numpy as np
import pandas as pd
import pytest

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


def built(tables, variables, **more):
    return rateplan.build({"variables": variables, "base_rate": 100, "tables": tables, **more})


def banded(factors, name="age", **keys):
    edges = [10 * n for n in range(len(factors))]
    return flags({name: dict(zip(edges, factors, strict=True))}, {name: {"bands": edges, **keys}})


@pytest.mark.parametrize(
    "factors",
    [
        [1.4, 1.2, 1.0, 0.95, 1.05, 1.25],  # a U
        [0.9, 1.0, 1.1, 1.05, 0.9],  # a hump
        [1.5, 1.25, 1.05, 1.1, 1.0, 1.2],  # a U with a hump in middle age
        [1.0, 1.1, 1.2, 1.19, 1.3, 1.4],  # a dent too slight to matter
    ],
)
def test_a_curve_may_turn(factors):
    assert banded(factors) == []


def test_a_dent_in_a_curve_is_flagged():
    assert banded([1.0, 1.1, 1.2, 1.1, 1.3, 1.4]) == [("reversal", "age", "30 to 39")]


def test_a_scale_may_not_turn_and_the_spec_settles_what_is_one():
    hump = [1.0, 1.1, 1.2, 1.15]
    assert banded(hump, "bonus_malus") == [("reversal", "bonus_malus", "30 and over")]
    assert banded(hump, ordered=True) == banded(hump, monotone="increasing") == [("reversal", "age", "30 and over")]
    assert banded(hump, "bonus_malus", ordered=False) == []


@pytest.mark.parametrize("variable", [{}, {"bands": [1000, 2000, 3000, 4000, 5000]}])
def test_codes_have_no_order(variable):
    factors = {1000: 1, 2000: 1.6, 3000: 1.1, 4000: 1.9, 5000: 0.8}
    assert flags({"postcode": factors}, {"postcode": variable}) == []


def test_a_run_of_cells_is_one_flag_for_all_the_perils_that_share_it():
    curve = {1000: 1, 2000: 1.5, 3000: 1.45, 4000: 1.4, 5000: 1.35, 6000: 1.6}
    build = built({"aoi": curve}, {"aoi": {"range": "data"}}, coverages={"fire": {}, "wind": {}})
    (flag,) = build.checks.itertuples()
    assert "falls from 1.500 at 2,000 to 1.350 at 5,000" in flag.message
    assert (flag.position, flag.coverages) == (2, ["fire", "wind"])
    assert flag.positions == {"fire": [2, 3, 4], "wind": [2, 3, 4]}
    assert build.diagnosis.table("aoi", "wind")["flags"].ne("").tolist() == [False, False, True, True, True, False]


def test_a_table_full_of_reversals_gets_three_flags_that_hold_every_cell():
    saw = {1000 * n: 1 + n / 10 - (n % 2) / 5 for n in range(2, 42)}
    checks = built({"aoi": saw}, {"aoi": {"range": "data"}}).checks
    assert len(checks) == 3
    assert sorted(cell for cells in checks["positions"] for cell in cells["all"]) == list(range(1, 40, 2))


def test_a_main_tables_reversal_is_not_repeated_in_its_interaction():
    adjustments = {"No": {1000: 1, 2000: 1, 4000: 1}, "Yes": {1000: 1, 2000: 0.99, 4000: 0.98}}
    tables = {"aoi": {1000: 1, 2000: 1.5, 4000: 1.3}, "alarm:aoi": adjustments}
    assert flags(tables, {"alarm": {}, "aoi": {"range": "data"}}) == [("reversal", "aoi", "4,000")]


@pytest.mark.parametrize(("busy", "quiet"), [("limit", "deductible"), ("deductible", "limit")])
def test_the_most_premium_at_stake_comes_first(busy, quiet):
    tables = {"limit": {1000: 1, 2000: 1.2, 3000: 1.1}, "deductible": {1000: 1, 2000: 0.8, 3000: 0.9}}
    book = pd.DataFrame({busy: [3000] * 9 + [1000], quiet: [1000] * 9 + [3000]})
    checks = built(tables, {"limit": {}, "deductible": {}}, book={"file": book}).checks
    assert checks["table"].tolist() == [busy, quiet]
    assert checks["premium"].iloc[0] == pytest.approx(9 * 100 * 0.1, rel=0.15)


def test_a_page_that_stands_off_the_model_between_its_points():
    export = pd.DataFrame({"term": ["Intercept", "log(aoi)"], "estimate": [0, 0.5]})
    models = {"cost": {"coefficients": export, "check": "none", "link": "log", "exponentiated": False}}
    coarse = {"aoi": {"range": [10_000, 1_000_000], "base": 10_000, "points": [10_000, 90_000, 100_000, 1_000_000]}}
    (flag,) = rateplan.build({"variables": coarse, "models": models}).checks.itertuples()
    amounts = np.linspace(100_000, 1_000_000, 10_000)
    error = 1 - (np.interp(amounts, [1e5, 1e6], np.sqrt([1e5, 1e6])) / np.sqrt(amounts)).min()
    assert f"between 100,000 and 1,000,000, the page's straight line is up to {error:.1%} below" in flag.message
    assert flag.positions == {"all": [0, 2]}
    del coarse["aoi"]["points"]
    assert rateplan.build({"variables": coarse, "models": models}).checks.empty


def test_the_real_filings_fall_is_caught_among_a_few_flags(connecticut_revision):
    checks = connecticut_revision.checks
    assert len(checks) < 15
    (message,) = checks.query("check == 'reversal' and cell == '1,000,000, 4%'")["message"]
    assert "falls from 0.542 at 750,000 to 0.496 at 1,000,000" in message


def test_a_deductibles_factor_must_fall_whatever_its_trend():
    found = flags({"deductible": {500: 1.1, 1000: 1, 5000: 1.3}}, {"deductible": {}})
    assert found == [("reversal", "deductible", "5,000")]


@pytest.mark.parametrize(
    ("name", "factors", "reversed_at"),
    [
        ("bi", {"50/100": 1, "100/300": 1.3, "250/500": 1.2}, ["250/500"]),
        ("bi", {"250/500": 1.2, "50/100": 1, "100/300": 1.3}, ["250/500"]),
        ("liability", {"25/50/25": 1, "25/50/50": 0.98, "100/300/50": 1.4}, ["25/50/50"]),
        ("um", {"None": 2, "$100K/$300K": 1, "$500K/$1M": 1.5, "$1M/$1M": 1.4}, ["$1M/$1M"]),
        ("gl_limit", {"1/2": 1, "2/4": 0.9, "3/6": 1.3}, ["2/4"]),
        ("deductible", {"250/500": 1, "500/750": 1.1}, ["500/750"]),
        ("bi", {"100/300": 1, "250/500": 1.3, "300/300": 1.2, "500/500": 1.4}, []),
        ("bi", {"100/300": 1, "250/500": 1.3, "300/300": 1.2, "500/500": 1.25}, ["500/500"]),
        ("prior_bi", {"25/50": 1, "50/100": 0.95, "100/300": 0.9}, []),
        ("protection", {"1/2": 1, "3/4": 1.2, "5/6": 1.1}, []),
        ("season", {"2010/2015": 1, "2015/2020": 1.2, "2020/2025": 1.1}, []),
    ],
)
def test_a_split_limit_is_judged_against_those_below_it_in_every_part(name, factors, reversed_at):
    found = flags({name: factors}, {name: {"levels": list(factors)}})
    assert found == [("reversal", name, level) for level in reversed_at]


def test_split_limits_whose_order_means_nothing_are_not_judged():
    assert flags({"bi": {"50/100": 1, "100/300": 1.3, "250/500": 1.2}}, {"bi": {"ordered": False}}) == []


@pytest.mark.parametrize(("add", "found"), [(0.3, []), (0.5, [("rising marginal charge", "aoi", "3,000")])])
def test_an_each_additional_amount_that_is_dearer_than_the_last_stretch(add, found):
    table = {"factors": {1000: 1, 2000: 1.5, 3000: 1.8}, "each_additional": {"per": 1000, "add": add}}
    assert flags({"aoi": table}, {"aoi": {"range": [1000, 3000], "above": {"extend": 9000}}}) == found
