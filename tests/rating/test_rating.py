import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from strategies import plans, premium_by_hand, random_risks

import rateplan
from rateplan import InputError
from rateplan.decimals import half_up, round_all, round_rate
from rateplan.passes.tabulate import round_plan


def hand_set(tables, variables=None, **more):
    variables = {name: {} for table in tables for name in table.split(":")} | (variables or {})
    return rateplan.load({"variables": variables, "base_rate": 100, "tables": tables, **more})


def premiums(plan, **columns):
    return list(plan.rate(pd.DataFrame(columns))["premium"])


@pytest.mark.parametrize(("number", "places", "rounded"), [(262.5, 0, 263), (1.0625, 3, 1.063), (2.675, 2, 2.68)])
def test_rounding_is_decimal_half_up(number, places, rounded):
    assert float(half_up(number, places)) == round_all(np.array([number]), places)[0] == rounded


def test_a_product_that_floats_put_just_under_a_tie_rounds_up_and_a_true_near_miss_down():
    plan = hand_set({"use": {"a": 1.005, "b": "1.00499999999999"}}, steps=[{"round": 0}])
    assert premiums(plan, use=["a", "b"]) == [101, 100]


def test_an_unrounded_premium_is_the_decimal_product():
    assert premiums(hand_set({"use": {"a": 1.005, "b": 1.1, "c": 0.0001007}}), use=list("abc")) == [100.5, 110, 0.01007]


def test_a_missing_amount_goes_to_the_band_with_that_lower_edge():
    age = {"bands": ["-.inf", 10, 25], "closed": "right", "missing": 10}
    assert premiums(hand_set({"age": {"-.inf": 1, 10: 2, 25: 3}}, {"age": age}), age=[None, 10]) == [200, 100]


def test_a_floor_at_the_head_of_the_steps_is_on_the_coverages_tables():
    steps = [{"floor": 0.7, "tables": ["alarm", "gate"]}, {"fee": 1}]
    plan = hand_set({"alarm": {0: 1, 1: 0.8}, "gate": {0: 1, 1: 0.8}}, steps=steps)
    assert premiums(plan, alarm=[True, True], gate=[False, True]) == [81, 71]


def test_a_base_rate_keeps_cents_and_five_digits():
    assert [round_rate(rate) for rate in (1234.567, 12.34567, 0.02302449)] == [1234.57, 12.346, 0.023024]


def test_interpolation_of_a_filed_homeowners_manual():
    plan = hand_set({"aoi": {200_000: 2.837, 205_000: 2.937}}, {"aoi": {"range": "data"}})
    assert plan.rate(pd.DataFrame({"aoi": [203_000, 200_025]}), explain=True)["factor_aoi"].tolist() == [2.897, 2.838]


@given(plans())
def test_premiums_equal_a_calculation_in_fractions(plan):
    risks = random_risks(plan)
    expected = [premium_by_hand(plan, [risk]) for risk in risks.to_dict("records")]
    np.testing.assert_allclose(
        plan.rate(risks)["premium"], expected, rtol=0 if plan.premium_places is not None else 1e-13
    )


@given(plans())
def test_a_policys_rows_add_up_to_its_premium(plan):
    risks = random_risks(plan).assign(policy=np.arange(60) % 23)
    rated = plan.rate(risks, policy="policy", explain=True).groupby("policy")
    expected = [premium_by_hand(plan, rows.to_dict("records")) for _, rows in risks.groupby("policy")]
    np.testing.assert_allclose(rated["premium"].sum(), expected, rtol=1e-13)
    np.testing.assert_allclose(rated["policy_premium"].first(), expected, rtol=1e-13)


@given(plans())
def test_rounding_twice_changes_nothing(plan):
    assert round_plan(plan) == plan


def test_ties_within_policies_are_settled_exactly():
    coverages = {"all": {"steps": [{"round": 0}]}}
    plan = hand_set(
        {"use": {"a": 1.005, "b": "1.00499999999999"}}, coverages=coverages, steps=[{"factor": 0.5}, {"round": 0}]
    )
    risks = pd.DataFrame({"use": list("abbab"), "policy": [7, 8, 7, 9, 8]})
    assert plan.rate(risks, policy="policy")["policy_premium"].tolist() == [101, 100, 101, 51, 100]


@pytest.mark.parametrize(("closed", "expected"), [("left", [100, 100, 200, 200]), ("right", [100, 100, 100, 200])])
def test_a_band_edge_goes_where_its_label_says(closed, expected):
    plan = hand_set({"age": {0: 1, 10: 2}}, {"age": {"bands": [0, 10], "closed": closed}})
    assert premiums(plan, age=[0, 9.999, 10, 10.001]) == expected
    assert plan.variables["age"].label("0") == {"left": "0 to 9", "right": "0 to 10"}[closed]


def test_outside_the_range_a_risk_is_refused_held_or_extended():
    curve = {"aoi": {"factors": {100: 1, 200: 1.5}}}
    with pytest.raises(InputError, match=r"aoi \(such as 201\) in 1 row \(row 2\) is above the range"):
        premiums(hand_set(curve, {"aoi": {"range": [100, 200]}}), aoi=[150, 201])
    assert premiums(
        hand_set(curve, {"aoi": {"range": [100, 200], "above": "flat", "below": "flat"}}), aoi=[1, 999]
    ) == [100, 150]
    curve["aoi"]["each_additional"] = {"per": 10, "add": 0.02}
    extended = hand_set(curve, {"aoi": {"range": [100, 200], "above": {"extend": 400}}})
    assert premiums(extended, aoi=[205, 400]) == pytest.approx([151, 190])
    with pytest.raises(InputError, match="ends at 400"):
        premiums(extended, aoi=[401])


def test_levels_match_by_number_case_and_spaces_but_keep_leading_zeros():
    plan = hand_set({"zone": {"01": 1, "1000": 2, "Frame": 3, "a": 4, "A": 5, "N/A": 6}})
    assert premiums(plan, zone=["1000.0", "$1,000", " frame ", "a", "A", "N/A"]) == [200, 200, 300, 400, 500, 600]
    assert premiums(plan, zone=[1000.0]) == [200]
    with pytest.raises(InputError, match=r'zone "1" in 2 rows \(rows 1, 3\) is not in the plan. Did you mean "01"\?'):
        premiums(plan, zone=[1, 1000, 1])


def test_levels_match_however_their_accents_and_quotes_are_encoded():
    plan = hand_set({"zone": {"Béton": 2, "St. Mary's": 3, "rest": 1}}, {"zone": {"unknown": "rest"}})
    assert premiums(plan, zone=["Be\u0301ton", "St. Mary’s"]) == [200, 300]


def test_a_damaged_level_is_not_taken_for_an_unknown_one():
    plan = hand_set({"zone": {"01": 1, "1-4": 3, "rest": 2}}, {"zone": {"unknown": "rest", "missing": "01"}})
    assert premiums(plan, zone=["99", None]) == [200, 100]
    with pytest.raises(InputError, match=r'(?s)Did you mean "01".*"1-4" into a date'):
        premiums(plan, zone=["1", "4-Jan"])


def test_all_bad_rows_are_reported_at_once_or_kept_with_the_reason():
    plan = hand_set({"use": {"a": 1}, "age": {0: 1, 10: 2}}, {"age": {"bands": [0, 10]}})
    risks = pd.DataFrame({"use": ["a", "z", "a", "a", "a"], "age": [1, 1, None, -1, "old"]}, index=[5, 5, 3, 2, 1])
    with pytest.raises(InputError) as error:
        plan.rate(risks)
    assert len(str(error.value).splitlines()) == 4
    kept = plan.rate(risks, keep_unrated=True)
    assert kept["premium"].isna().tolist() == [False, True, True, True, True]
    assert "is missing" in kept["unrated_reason"].iloc[2]
    assert list(kept.index) == [5, 5, 3, 2, 1]


def test_a_row_needs_only_the_variables_of_its_coverages():
    coverages = {"fire": {}, "wind": {"when": {"has_wind": "Yes"}, "tables": {"roof": {"tile": 2}}}}
    plan = hand_set({}, {"has_wind": {"levels": ["No", "Yes"]}, "roof": {}}, coverages=coverages)
    assert premiums(plan, has_wind=["No", "Yes"], roof=[None, "tile"]) == [100, 300]
    with pytest.raises(InputError, match="roof in 1 row"):
        premiums(plan, has_wind=["Yes"], roof=[None])


def test_a_policy_factor_applies_once_and_must_agree_across_rows():
    steps = [{"factor": "bundle"}, {"factor": "loyal"}, {"floor": 0.7, "tables": ["bundle", "loyal"]}, {"fee": 10}]
    plan = hand_set({"bundle": {"No": 1, "Yes": 0.8}, "loyal": {"No": 1, "Yes": 0.8}}, steps=steps)
    risks = pd.DataFrame({"bundle": "Yes", "loyal": ["Yes", "Yes", "No"], "policy": [1, 1, 2]})
    assert plan.rate(risks, policy="policy")["premium"].tolist() == pytest.approx([75, 75, 90])
    with pytest.raises(InputError, match=r"loyal in 3 rows .* differs within one policy"):
        plan.rate(risks.assign(policy=1), policy="policy")


def test_a_mapping_gives_levels_bands_or_amounts():
    zips = pd.DataFrame({"zip": ["06001", "06002"], "zone": ["north", "south"], "density": [50, 900]})
    variables = {"zone": {"column": "zip", "mapping": {"file": zips}}}
    variables["density"] = {"column": "zip", "mapping": {"file": zips}, "bands": [0, 100]}
    plan = hand_set({"zone": {"north": 1, "south": 2}, "density": {0: 1, 100: 1.5}}, variables)
    assert premiums(plan, zip=["06002", "06001"]) == [300, 100]
    with pytest.raises(InputError, match='Did you mean "06001"'):
        premiums(plan, zip=[6001])


def test_the_users_own_premium_column_is_kept():
    risks = pd.DataFrame({"use": ["a"], "premium": [7]})
    assert hand_set({"use": {"a": 1}}).rate(risks).to_dict("records") == [
        {"use": "a", "input_premium": 7, "premium": 100}
    ]
    assert list(risks) == ["use", "premium"]


def test_no_rows_give_no_premiums():
    plan = hand_set({"use": {"a": 1}, "aoi": {1: 1, 2: 2}}, {"aoi": {"range": "data"}}, steps=[{"round": 0}])
    for options in ({}, {"indicated": True}, {"explain": True, "policy": "use"}):
        assert plan.rate(pd.DataFrame({"use": [], "aoi": []}), **options)["premium"].empty


def test_rebasing_a_hand_set_table_moves_the_base_rate():
    plan = hand_set({"use": {"a": 1, "b": 1.25}, "zone": {"x": 1, "y": "1.2345"}}).rebase(use="b")
    assert plan.base_rates == {"all": 125}
    assert plan.table("use")["factor"].tolist() == [0.8, 1]
    assert plan.table("zone")["factor"].tolist() == [1, 1.2345]
