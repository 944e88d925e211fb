"""The cap in the second year, caps on a line, and rates that balancing holds."""

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan import InputError
from rateplan.impact.dislocation import moving_policies

CAP = {"up": "10%", "down": "10%"}
BOOK = pd.DataFrame({"zone": ["a", "b", "b"], "paid": [100, 132, np.nan], "perils_paid": [100, 132, np.nan]})


def zones(base_rate, **more):
    tables = {"zone": {"a": 1, "b": 2}}
    return {"variables": {"zone": {}}, "base_rate": base_rate, "tables": tables, "steps": [{"round": 0}]} | more


def with_endorsement(base_rate, **more):
    coverages = {"fire": {"base_rate": base_rate, "steps": [{"round": 0}]}, "fraud": {"base_rate": 35}}
    tables = {"zone": {"factors": {"a": 1, "b": 2}, "coverages": "fire"}}
    calculation = {"perils": "max(fire, 50)", "premium": "perils + round(10% * perils) + fraud"}
    return {"variables": {"zone": {}}, "coverages": coverages, "tables": tables, "calculation": calculation} | more


def test_the_cap_runs_from_what_was_paid():
    current = rateplan.load(zones(100, cap=CAP))
    build = rateplan.build(zones(105, cap=CAP, book={"expiring": "paid"}), book=BOOK.head(2), current=current)
    assert build.dislocation.change == pytest.approx(0.05)
    assert build.dislocation.capped.change == pytest.approx((105 + 145) / 232 - 1)
    assert build.plan.rate(BOOK, expiring="paid")["capped_premium"].tolist() == [105, 145, 210]


def test_a_target_after_the_cap_is_met_on_what_was_paid():
    current = rateplan.load(zones(100, cap=CAP))
    spec = zones(100, cap=CAP, book={"expiring": "paid"}, target={"change": "8%", "after_cap": True})
    plan = rateplan.build(spec, book=BOOK.head(2), current=current).plan
    assert plan.rate(BOOK.head(2), expiring="paid")["capped_premium"].sum() == pytest.approx(232 * 1.08, abs=0.5)


def test_a_capped_current_plan_needs_the_expiring_premium():
    current = rateplan.load(zones(100, cap=CAP))
    proposed = zones(120, cap=CAP)
    with pytest.raises(InputError, match="`expiring: COLUMN`"):
        rateplan.build(proposed, book=BOOK, current=current)
    settled = rateplan.build(proposed | {"book": {"expiring": "none"}}, book=BOOK, current=current)
    assert settled.dislocation.capped.change == pytest.approx(0.1)
    compared = rateplan.compare(current, rateplan.load(proposed), BOOK)
    assert compared.dislocation.change == pytest.approx(0.2)
    assert compared.dislocation.capped is None
    assert "expiring" in " ".join(compared.notes)


@pytest.mark.parametrize(("paid", "capped"), [(95, 104), (100, 110), (145, 131), (0, 120)])
def test_a_cap_rounds_as_the_plan_does_toward_the_expiring_premium(paid, capped):
    plan = rateplan.load(zones(120, cap=CAP))
    assert plan.rate(pd.DataFrame({"zone": ["a"], "paid": [paid]}), expiring="paid")["capped_premium"].item() == capped


def test_a_cap_on_a_line_leaves_the_other_charges_free():
    current = rateplan.load(with_endorsement(100))
    spec = with_endorsement(150, cap=CAP | {"line": "perils", "renewals": 2})
    dislocation = rateplan.build(spec, book=BOOK.head(1), current=current).dislocation
    assert dislocation.capped.change == pytest.approx((110 + 11 + 35) / 145 - 1)
    assert dislocation.cap_path["change"].tolist() == pytest.approx([156 / 145 - 1, 168 / 156 - 1, 200 / 168 - 1])


def test_a_coverage_that_was_dropped_is_not_charged_for_by_its_cap():
    coverages = {"fire": {"base_rate": 100}, "wind": {"base_rate": 40, "when": {"zone": "b"}}}
    spec = {"variables": {"zone": {"levels": ["a", "b"]}}, "coverages": coverages, "cap": CAP | {"line": "wind"}}
    rated = rateplan.load(spec).rate(pd.DataFrame({"zone": ["a", "b"], "paid": 50}), expiring="paid")
    assert rated["capped_premium"].tolist() == [100, 145]


def test_a_held_rate_stays_as_it_was_selected():
    book = pd.DataFrame({"zone": ["a", "b"] * 5})
    current = rateplan.load(with_endorsement(100))
    spec = with_endorsement(100, target={"change": "20%", "hold": "fraud"}, rounding={"base_rates": 0})
    build = rateplan.build(spec, book=book, current=current)
    assert build.plan.base_rates == {"fire": 124, "fraud": 35}
    assert build.dislocation.change == pytest.approx(0.2, abs=0.005)


def test_the_impact_of_a_table_goes_through_the_whole_calculation():
    current = rateplan.load(with_endorsement(100))
    spec = with_endorsement(100)
    spec["tables"]["zone"]["factors"]["b"] = 0.2  # to 20, which the minimum raises to 50
    build = rateplan.build(spec, book=BOOK, current=current)
    assert build.diagnosis.table("zone", "fire")["impact"].tolist() == pytest.approx([0, 2 * (55 - 220)])


@pytest.mark.parametrize(("paid", "capped"), [(97, 97), (55, 55), (103, 103), (99, 100)])
def test_a_limit_is_never_rounded_past_the_expiring_premium(paid, capped):
    plan = rateplan.load({"base_rate": 100, "steps": [{"round": -1}], "cap": {"up": "2%", "down": "2%"}})
    assert plan.rate(pd.DataFrame({"paid": [paid]}), expiring="paid")["capped_premium"].tolist() == [capped]


def test_a_new_row_does_not_lift_the_cap_from_its_policy():
    book = pd.DataFrame({"policy": [1, 1], "paid": [80, None]})
    spec = {"base_rate": 100, "calculation": {"own": "all", "premium": "own"}, "cap": {"up": "10%"}}
    with pytest.raises(InputError, match=r"paid in 1 row \(row 2\) is blank, though its policy renews"):
        rateplan.load(spec).rate(book, policy="policy", expiring="paid")
    by_row = rateplan.load(spec | {"cap": {"up": "10%", "line": "own"}})
    assert by_row.rate(book, policy="policy", expiring="paid")["capped_premium"].sum() == pytest.approx(188)


def two_cars(cap, **more):
    coverages = {"liability": {"base_rate": 1000, "steps": [{"round": 0}]}}
    tables = {"zone": {"a": 1.4, "b": 0.65}}
    return {"variables": {"zone": {}}, "coverages": coverages, "tables": tables, "cap": cap} | more


TWO_CARS = pd.DataFrame({"policy": 1, "zone": ["a", "b"], "paid": [1000, 1000.0]})
ON_LIABILITY = {"up": "10%", "down": "5%", "line": "liability", "renewals": 5}


@pytest.mark.parametrize(("steps", "premiums"), [([], [1100, 950]), ([{"fee": 41}], [1122, 969])])
def test_under_a_cap_on_a_line_each_row_keeps_its_own_capped_amount(steps, premiums):
    rated = rateplan.load(two_cars(ON_LIABILITY, steps=steps)).rate(TWO_CARS, policy="policy", expiring="paid")
    assert rated["capped_line"].tolist() == [1100, 950]
    assert rated["capped_premium"].tolist() == premiums


def test_the_run_off_follows_a_policy_whose_capped_rows_offset_each_other():
    spec = two_cars(ON_LIABILITY, book={"policy": "policy", "expiring": "paid"})
    path = rateplan.build(spec, book=TWO_CARS, current=rateplan.load(two_cars(None))).dislocation.cap_path
    assert path["premium"].tolist() == [1100 + 950, 1210 + 903, 1331 + 858, 1400 + 816, 1400 + 776, 1400 + 650]
    assert path["policies_capped"].tolist() == [0, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("steps", [[], [{"minimum": 400}, {"round": 0}]])
def test_the_run_off_is_what_rating_gives_year_after_year(steps):
    random = np.random.default_rng(3)
    book = pd.DataFrame({"policy": random.integers(0, 150, 300), "zone": random.choice(["a", "b"], 300)})
    book["paid"] = random.integers(5, 30, 300) * 10
    current = rateplan.load(with_endorsement(100, steps=steps))
    stated = {"cap": CAP | {"line": "perils"}, "book": {"policy": "policy", "expiring": "paid"}, "steps": steps}
    build = rateplan.build(with_endorsement(110, **stated), book=book, current=current)
    for premium in build.dislocation.cap_path["premium"]:
        rated = build.plan.rate(book, expiring="paid")
        assert rated["capped_premium"].sum() == pytest.approx(premium)
        book = book.assign(paid=rated["capped_line"])
    assert rated["capped_premium"].tolist() == pytest.approx(rated["premium"].tolist())


@pytest.mark.parametrize(("premium", "problem"), [("core - 60", "below zero"), ("900 / (core - 55)^2", "by zero")])
def test_a_row_with_no_premium_after_the_cap_is_refused(premium, problem):
    spec = zones(100, calculation={"core": "all", "premium": premium}, cap=CAP | {"line": "core"})
    book = pd.DataFrame({"zone": "a", "paid": [100, 50]})
    plan = rateplan.load(spec)
    with pytest.raises(InputError, match=f"after the cap, .* in 1 row .*{problem}"):
        plan.rate(book, expiring="paid")
    with pytest.raises(InputError, match=f"after the cap, .* in 1 row .*{problem}"):
        rateplan.compare(plan, plan, book, expiring="paid")
    assert plan.rate(book, expiring="paid", keep_unrated=True)["capped_premium"].isna().tolist() == [False, True]


def auto(injury, damage, fee, cap=None, subtotal="core", **book):
    coverages = {"injury": {"base_rate": injury}, "damage": {"base_rate": damage, "when": {"covered": "Y"}}}
    return {
        "variables": {"zone": {}, "covered": {"levels": ["N", "Y"]}},
        "tables": {"zone": {"a": 1, "b": 2}},
        "coverages": coverages,
        "calculation": {subtotal: "injury + damage", "premium": f"{subtotal} + 10"},
        "steps": [{"fee": fee}, {"round": 0}],
        "cap": cap and {"up": "10%", "line": None if cap == "whole" else cap},
    } | ({"book": {"policy": "policy"} | book} if book else {})


CARS = pd.DataFrame(
    {
        "policy": [1, 1, 2],
        "zone": ["a", "b", "a"],
        "covered": ["Y", "N", "Y"],
        "core_paid": [150, 200, 150],
        "damage_paid": [50, np.nan, 50],
        "injury_paid": [90, 180, 100],
        "all_paid": [162.5, 202.5, 185],
    }
)


def renewed(proposed, current_cap=None, book=CARS):
    """What the book paid, and what it pays at renewal. By the current manual it would have paid 580."""
    current = rateplan.load(auto(100, 50, 25, current_cap))
    capped = rateplan.build(proposed, book=book, current=current).dislocation.capped
    return capped.current_premium, capped.proposed_premium


@pytest.mark.parametrize("subtotal", ["core", "renamed"])
def test_what_was_paid_never_takes_in_a_proposed_fee(subtotal):
    assert renewed(auto(150, 60, 60, subtotal, subtotal, expiring="core_paid")) == (580, 700)


@pytest.mark.parametrize("current_cap", ["injury", "whole"])
def test_a_cap_that_moves_to_another_line_needs_the_whole_premium_paid(current_cap):
    with pytest.raises(InputError, match=r"does not show all that was paid.*`paid: COLUMN`"):
        renewed(auto(150, 60, 25, "damage", expiring="damage_paid"), current_cap)
    assert renewed(auto(150, 60, 25, "damage", expiring="damage_paid", paid="all_paid"), current_cap) == (550, 790)
    assert renewed(auto(150, 60, 25, "damage", paid="all_paid"), current_cap) == (550, 790)


def test_the_whole_premium_does_not_show_what_was_paid_for_a_line_that_stays_capped():
    with pytest.raises(InputError, match="what each row paid for injury"):
        renewed(auto(150, 60, 25, "injury", paid="all_paid"), "injury")
    assert renewed(auto(150, 60, 25, "injury", expiring="injury_paid"), "injury") == (550, 607)


def test_a_withdrawn_caps_line_is_not_taken_for_the_whole_premium():
    with pytest.raises(InputError, match="nearer to injury"):
        renewed(auto(150, 60, 25, expiring="injury_paid"), "injury")
    assert renewed(auto(150, 60, 25, expiring="all_paid"), "injury") == (550, 800)
    plans = [rateplan.load(each) for each in (auto(100, 50, 25, "injury"), auto(150, 60, 25))]
    assert rateplan.compare(*plans, CARS, policy="policy", paid="all_paid").dislocation.capped.current_premium == 550


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"expiring": "injury_paid", "paid": "all_paid"}, "nearer to injury.*now on damage"),
        ({"expiring": "damage_paid", "paid": "damage_paid"}, "`paid` holds the amounts of damage"),
        ({"expiring": "damage_paid", "paid": "injury_paid"}, "`paid` holds the amounts of injury"),
    ],
)
def test_the_column_of_another_line_is_refused(columns, problem):
    with pytest.raises(InputError, match=problem):
        renewed(auto(150, 60, 25, "damage", **columns), "injury")


def test_a_blank_is_zero_in_a_row_without_the_capped_coverage():
    assert renewed(auto(150, 60, 25, "damage", expiring="damage_paid")) == (580, 790)


def test_a_policy_with_a_new_row_is_charged_as_rate_does_and_is_in_no_capped_total():
    book = CARS.assign(injury_paid=[100, np.nan, 100])
    spec = auto(150, 60, 25, "injury", expiring="injury_paid")
    build = rateplan.build(spec, book=book, current=rateplan.load(auto(100, 50, 25)))
    charged = build.plan.rate(book, expiring="injury_paid").groupby(book["policy"])["capped_premium"].sum()
    assert pd.concat(moving_policies(build.book, build.plan))["capped"].tolist() == charged.tolist() == [515, 205]
    assert build.dislocation.cap_path["premium"].tolist() == [205, 216, 228, 241, 245]


def test_the_trail_says_that_a_dropped_table_offers_what_it_referred():
    spec = zones(100, selections=[{"drop": "zone", "reason": "Withdrawn."}])
    spec["tables"]["zone"]["c"] = "refer"
    assert "not offered there are now rated" in rateplan.load(spec).trail[0].summary
