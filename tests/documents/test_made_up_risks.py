"""Worked examples and premium profiles are of risks that could be real."""

from datetime import date

import pytest

import rateplan
from rateplan.documents.exhibits.profiles import premium_profiles
from rateplan.documents.manual import rate_pages
from rateplan.documents.manual.examples import examples
from rateplan.documents.profile_risks import make_profile
from rateplan.errors import InputError
from rateplan.rating.made_up.trial import Trial
from rateplan.spec.documents import ProfileSpec

MOTORCYCLE = {
    "filing": {"new_business": "2028-04-01"},
    "inputs": {"effective": "date", "born": "date", "model_year": "number", "claims": "number", "spills": "number"},
    "variables": {
        "zone": {"levels": list("ABCDEFG")},
        "rider_age": {"from": "years(born, effective)", "bands": [16, 25, 60], "base": 25},
        "credit": {"bands": [350, 640, 790], "levels": ["Thin file"]},
        "points": {"from": "credit_points + 4 * claims + 3 * spills", "bands": [-3, 0, 2]},
        "tier": {"from": "tier_of_points", "levels": ["Best", "Good", "Poor"], "base": "Good"},
        "vehicles": {"bands": [1, 2, 3]},
        "hull": {"levels": ["N", "Y"]},
        "value": {"range": [2000, 30000], "base": 10000, "above": {"extend": 60000}},
        "deductible": {"levels": [250, 500], "base": 250},
        "use": {"levels": ["Road", "Track", "Show"]},
    },
    "lookups": {
        "credit_points": {"by": "credit", "values": {350: 4, 640: 0, 790: -3, "Thin file": 1}},
        "tier_of_points": {"by": "points", "values": {-3: "Best", 0: "Good", 2: "Poor"}},
    },
    "tables": {
        "zone": {zone: 1 + at / 50 for at, zone in enumerate("ABCDEFG")},
        "rider_age": {16: 1.8, 25: 1, 60: 1.1},
        "tier": {"Best": 0.8, "Good": 1, "Poor": 1.5},
        "vehicles": {1: 1, 2: 0.9, 3: 0.8},
        "use": {"Road": 1, "Track": 3, "Show": 0.5},
        "value": {
            "factors": {2000: 0.4, 10000: 1, 30000: 2.2},
            "each_additional": {"per": 1000, "add": 0.05},
            "coverages": "damage",
        },
        "deductible": {"factors": {250: 1, 500: 0.9}, "coverages": "damage"},
    },
    "coverages": {"liability": {"base_rate": 200}, "damage": {"base_rate": 150, "when": 'hull == "Y"'}},
    "calculation": {
        "filing_fee": {"when": "spills >= 3 or claims >= 4", "formula": 1},
        "new_bike": {"when": "model_year >= 2027", "formula": 2},
        "premium": "liability + damage + filing_fee + new_bike",
    },
}


def motorcycle(**documents):
    return rateplan.build(MOTORCYCLE | {"documents": documents})


@pytest.fixture(scope="module")
def build():
    return motorcycle()


def profile(build, **stated):
    return make_profile(build.plan, None, ProfileSpec(**stated) if stated else None)


def levels(plan, risks, name):
    return [plan.variables[name].levels[code] for code in Trial(plan, risks).rated.risks[name]]


def age(risk):
    born = date.fromisoformat(risk["born"])
    today = date.fromisoformat(risk["effective"])
    return today.year - born.year - ((today.month, today.day) < (born.month, born.day))


def example_of(spec):
    return examples(rateplan.build({"base_rate": 100} | spec))[0][0]


def test_every_made_up_risk_could_be_real(build):
    worked = [risk for risk, _ in examples(build)]
    assert len(worked) == 2
    for risk in [*worked, *profile(build).risks, *profile(build, by=["tier", "rider_age"]).risks]:
        assert {risk["claims"], risk["spills"]} <= set("01234")
        assert 2000 <= int(risk["model_year"]) <= 2028
        assert 350 <= int(risk["credit"]) <= 850
        assert 16 <= age(risk) <= 90
        assert risk["effective"] == "2028-04-01"
        assert risk["vehicles"] == "1"


def test_the_first_example_reaches_each_charge_by_the_least_move(build):
    risk, _ = examples(build)[0]
    assert (risk["spills"], risk["claims"], risk["model_year"]) == ("3", "0", "2027")


def test_a_count_stays_whole_though_only_a_fraction_would_reach_the_base():
    variables = {"points": {"from": "4 * marks", "bands": [0, 1, 3], "base": 1}}
    spec = {"inputs": {"marks": "number"}, "variables": variables, "tables": {"points": {0: 0.9, 1: 1, 3: 1.2}}}
    assert example_of(spec)["marks"].isdecimal()


def test_an_input_that_the_plan_bands_by_fractions_takes_one():
    variables = {"loan": {"from": "ltv", "bands": [0, 0.5, 0.9], "base": 0.5}}
    spec = {"inputs": {"ltv": "number"}, "variables": variables, "tables": {"loan": {0: 0.9, 0.5: 1, 0.9: 1.2}}}
    assert 0.5 <= float(example_of(spec)["ltv"]) < 0.9


@pytest.mark.parametrize(("edge", "amount"), [(780, "800"), (825, "830"), (10_001, "11000"), (3, "3")])
def test_an_open_last_band_has_an_amount_near_its_edge(edge, amount):
    spec = {"variables": {"score": {"bands": [1, edge]}}, "tables": {"score": {1: 1, edge: 0.9}}}
    assert example_of(spec)["score"] == amount


@pytest.mark.parametrize(("name", "amount"), [("square_feet", "600"), ("prior_claims", "0")])
def test_a_band_from_zero_has_its_middle_unless_it_counts_incidents(name, amount):
    spec = {"variables": {name: {"bands": [0, 1200], "base": 1200}}, "tables": {name: {0: 0.9, 1200: 1}}}
    assert example_of(spec)[name] == amount


@pytest.mark.parametrize(
    ("name", "factors", "value"),
    [
        ("multi_car", {"Yes": 1, "No": 1.2}, "No"),
        ("number_of_vehicles", {"1": 1, "2": 0.9, "3+": 0.8}, "1"),
        ("vehicle_doors", {"1": 1, "2": 0.9, "3+": 0.8}, "2"),
    ],
)
def test_a_policy_of_one_risk_counts_one(name, factors, value):
    assert example_of({"variables": {name: {}}, "tables": {name: factors}})[name] == value


def test_the_example_above_a_table_has_the_coverage_that_reads_it(build, markdown):
    risk, rated = examples(build)[1]
    assert float(risk["value"]) > 30_000
    assert rated.coverages["damage"][0] > 150 * 2.2
    assert "0.05" in markdown(rate_pages(build)).partition("Example 2")[2]


def test_an_example_gives_no_deductible_for_a_coverage_that_it_lacks(markdown):
    text = markdown(rate_pages(motorcycle(examples=[{"hull": "N"}]))).partition("A made-up policy")[2]
    (line,) = (line for line in text.splitlines() if "Deductible" in line)
    assert "Deductible: does not apply" in line


def test_the_default_profile_is_at_the_base_tier_with_the_coverage_of_its_amount(build):
    default = profile(build)
    assert [axis.title for axis in default.axes] == ["Zone", "Use", "Value"]
    assert default.axes[0].labels == list("ABCDEFG")
    assert set(levels(build.plan, default.risks, "tier")) == {"Good"}
    assert (default.risk["claims"], default.risk["spills"]) == ("0", "0")
    assert len(set(Trial(build.plan, default.risks[:3]).rated.premiums)) == 3


def test_a_profile_neither_varies_nor_describes_a_coverage_that_is_ruled_out():
    (section,) = premium_profiles(motorcycle(profiles={"risk": {"hull": "N"}})).sections
    assert "Value" not in section.title + section.blocks[0]
    assert "Deductible" not in section.title + section.blocks[0]


def test_a_profile_by_a_derived_variable_prints_what_it_comes_from():
    build = motorcycle(profiles={"by": ["rider_age", "zone"]})
    (section,) = premium_profiles(build).sections
    ages, births, *zones = section.blocks[1].columns
    assert list(ages.values) == ["16 to 24", "25 to 59", "60 and over"]
    risks = [profile(build, by=["zone"]).risk | {"born": born} for born in births.values]
    assert levels(build.plan, risks, "rider_age") == ["16", "25", "60"]
    assert list(zones[0].values) == [360, 200, 220]


def test_a_profile_takes_amounts_and_levels_of_derived_variables(build):
    risks = profile(build, risk={"tier": "Best"}, by={"rider_age": [17, 43]}).risks
    assert list(map(age, risks)) == [17, 43]
    assert levels(build.plan, risks, "tier") == ["Best", "Best"]


def test_a_derived_variable_keeps_its_level_as_what_it_comes_from_varies(build):
    risks = profile(build, by={"tier": ["Poor"], "credit": []}).risks
    assert levels(build.plan, risks, "tier") == ["Poor"] * 4
    assert levels(build.plan, risks, "credit") == ["350", "640", "790", "Thin file"]


def test_a_level_that_no_risk_reaches_is_left_out_unless_it_was_stated(build):
    assert profile(build, risk={"credit": 700}, by=["tier"]).axes[0].labels == ["Good", "Poor"]
    with pytest.raises(InputError, match='found with Credit "700" and Tier "Best"'):
        profile(build, risk={"credit": 700}, by={"tier": ["Best", "Good"]})


def test_an_example_has_sales_a_score_and_a_date_that_a_business_could_have():
    spec = {
        "filing": {"edition": "2029-07"},
        "inputs": {"sales": "number", "effective": "date"},
        "variables": {"score": {"bands": [0, 40], "base": 40}},
        "lookups": {"charge": {"by": "score", "values": {0: 5, 40: 1}}},
        "steps": [{"fee": "charge + 2 * sales / 1000 + year(effective) - 2000"}],
    }
    assert example_of(spec) == {"sales": "100000", "score": "20", "effective": "2029-07-01"}
