from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import plans, random_plan, random_risks

import rateplan
from rateplan.data import book, whole_policies
from rateplan.files import datasets
from rateplan.files.rows import Rows
from rateplan.plan.steps import Cap


def plan_of(tables, variables=None, base_rate=100, **more):
    return rateplan.load(
        {"variables": variables or {name: {} for name in tables}, "base_rate": base_rate, "tables": tables, **more}
    )


def revision(plan, seed):
    """Other models and steps on the same variables."""
    random = np.random.default_rng(seed)
    for coverage in plan.coverages:
        tables = [
            replace(t, factors=tuple((t.array() * random.uniform(0.9, 1.1, len(t.factors))).round(3)))
            for t in coverage.tables
        ]
        plan = plan.with_coverage(
            replace(coverage, tables=tuple(tables), base_rate=round(coverage.base_rate * 1.03, 2))
        )
    return replace(plan, steps=plan.steps[:-1], cap=Cap(0.05, 0.05))


@given(plans())
@settings(max_examples=15)
def test_a_plan_against_itself_has_no_dislocation(plan):
    built = rateplan.compare(plan, plan, random_risks(plan))
    dislocation = built.dislocation
    assert (dislocation.change, dislocation.max_change, dislocation.min_change, dislocation.policies_changed) == (
        0,
        0,
        0,
        0,
    )
    assert dislocation.by_percent["policies"].to_dict() == {"no change": 60}
    assert dislocation.movers.empty
    assert set(built.changes["status"]) == {"same"}
    assert built.changes["change"].abs().max() < 1e-9


@given(plans(), st.integers(0, 99))
@settings(max_examples=15)
def test_the_figures_are_those_of_the_policies_and_the_rollup_ties_to_the_cent(current, seed):
    proposed, risks = revision(current, seed), random_risks(current).assign(policy=np.arange(60) % 41)
    old, new = (plan.rate(risks, policy="policy").groupby("policy")["premium"].sum() for plan in (current, proposed))
    dislocation = rateplan.compare(current, proposed, risks, policy="policy").dislocation
    assert (
        dislocation.policies
        == dislocation.by_percent["policies"].sum()
        == dislocation.by_amount["policies"].sum()
        == 41
    )
    assert dislocation.change == pytest.approx(new.sum() / old.sum() - 1)
    assert (dislocation.min_change, dislocation.max_change) == pytest.approx(
        ((new / old - 1).min(), (new / old - 1).max())
    )
    assert dislocation.rollup.index[0] == "Base rate"
    assert dislocation.rollup["amount"].sum() == pytest.approx(
        round(dislocation.proposed_premium, 2) - round(dislocation.current_premium, 2), abs=1e-6
    )
    assert dislocation.by(dislocation.variables[0])["proposed"].sum() == pytest.approx(new.sum())
    movers = dislocation.movers
    np.testing.assert_allclose((1 + movers["effect"]).prod(axis=1) - 1, movers["policy", "change"], atol=1e-9)


def test_a_book_in_many_batches_with_scattered_policies_gives_the_same_result(tmp_path, monkeypatch):
    current = random_plan(5)
    proposed, risks = revision(current, 0), random_risks(current, 900)
    risks = risks.assign(policy=np.arange(900) % 377, agent=np.arange(900) // 100)
    risks.to_parquet(tmp_path / "book.parquet")
    whole = rateplan.compare(current, proposed, risks, policy="policy", by="agent").dislocation
    monkeypatch.setattr(datasets, "BATCH_ROWS", 200)
    for module in (whole_policies, book):
        monkeypatch.setattr(module, "ROWS_IN_MEMORY", 300)
    monkeypatch.setattr(whole_policies, "BATCH_ROWS", 200)
    pieces = rateplan.compare(current, proposed, tmp_path / "book.parquet", policy="policy", by="agent").dislocation
    assert pieces.summary() == pytest.approx(whole.summary())
    for frame in ("by_percent", "rollup", "cap_path", "movers"):
        pd.testing.assert_frame_equal(getattr(pieces, frame), getattr(whole, frame), atol=0.011)
    pd.testing.assert_frame_equal(pieces.by("agent"), whole.by("agent"))


@pytest.mark.parametrize("policies", [None, np.arange(900) // 7, np.arange(900) % 377], ids=["none", "runs", "spread"])
def test_a_long_frame_rated_in_pieces_gives_the_same_result(monkeypatch, policies):
    current = random_plan(5)
    proposed = revision(current, 0)
    risks = random_risks(current, 900).assign(policy=policies)
    policy = None if policies is None else "policy"
    whole = rateplan.compare(current, proposed, risks, policy=policy).dislocation
    monkeypatch.setattr(whole_policies, "BATCH_ROWS", 170)
    assert len(whole_policies.in_pieces(Rows(risks), policy)) == 5
    pieces = rateplan.compare(current, proposed, risks, policy=policy).dislocation
    assert pieces.summary() == pytest.approx(whole.summary())
    for frame in ("by_percent", "rollup", "cap_path", "movers"):
        pd.testing.assert_frame_equal(getattr(pieces, frame), getattr(whole, frame), atol=0.011)


def test_the_pieces_of_a_frame_share_a_date_order_and_keep_their_row_numbers(monkeypatch):
    monkeypatch.setattr(whole_policies, "BATCH_ROWS", 2)
    plan = plan_of(
        {"use": {"a": 1}},
        inputs={"start": {"type": "date"}},
        calculation={"premium": "all * if(start < 2027-04-01, 3, 4)"},
    )
    risks = pd.DataFrame({"use": "a", "id": [1, 2, 3, 1, 2, 3], "start": ["03/04/2027"] * 5 + ["13/04/2027"]})
    assert rateplan.compare(plan, plan, risks).dislocation.proposed_premium == 6 * 400
    with pytest.raises(rateplan.InputError, match=r"2 rows \(rows 3, 4\)"):
        rateplan.compare(plan, plan, risks.assign(use=list("aazzaa"), start="2027-04-03"), policy="id")


def test_bands_hold_their_outer_end_and_no_change_has_its_own():
    new = {"a": 1, "b": 1.05, "c": 1.051, "d": 0.95, "e": 3}
    book = pd.DataFrame({"use": list(new)})
    bands = rateplan.compare(
        plan_of({"use": dict.fromkeys(new, 1)}), plan_of({"use": new}), book
    ).dislocation.by_percent
    assert list(bands.index[bands["policies"] == 1]) == [
        "−5% to 0%",
        "no change",
        "0% to +5%",
        "+5% to +10%",
        "over +100%",
    ]


def test_policies_with_a_zero_or_missing_current_premium_are_counted_and_shown():
    book = pd.DataFrame(
        {"use": "a", "was": [80, 0, None, 50, None], "id": [1, 2, 3, 4, 4], "rival": [90, 120, 1, 1, 1]}
    )
    spec = {"variables": {"use": {}}, "base_rate": 100, "tables": {"use": {"a": 1}}, "current": {"premium": "was"}}
    built = rateplan.build(spec | {"book": {"policy": "id", "competitors": "rival"}}, book=book)
    figures = {
        "policies": 4,
        "zero_current_premium": 1,
        "no_current_premium": 2,
        "current_premium": 80,
        "max_change": 0.25,
    }
    assert built.summary["dislocation"].items() >= figures.items()
    assert built.dislocation.groups["proposed"].sum() == 500
    assert built.dislocation.competitors.loc["rival", ["policies", "cheaper_now", "cheaper_proposed"]].tolist() == [
        2,
        1,
        0.5,
    ]


def test_plans_with_other_bases_bands_and_variables_stand_side_by_side():
    old = plan_of({"age": {0: 0.8, 10: 1, 30: 1.2}, "gone": {"x": 1}}, {"age": {"bands": [0, 10, 30]}, "gone": {}})
    variables = {"built": {"column": "age", "bands": [0, 20]}, "alarm": {}}
    new = plan_of({"built": {0: 1, 20: 1.5}, "alarm": {"No": 1, "Yes": 0.9}}, variables, 80, steps=[{"fee": 5}])
    built = rateplan.compare(old, new)
    changes = built.changes.set_index(["element", "key"])
    assert changes.loc["built", "20 and over"][["restated", "change"]].isna().all()  # it spans two current bands
    book = pd.DataFrame({"age": [5, 15, 25, 35], "gone": "x", "alarm": "No"})
    averaged = rateplan.compare(old, new, book).changes.set_index(["element", "key"])
    assert averaged.loc["built", "20 and over"]["restated"] == pytest.approx(1.1 / 0.9)
    assert changes.loc["alarm", "Yes"][["status", "restated"]].tolist() == ["added", 1]
    assert changes.loc["gone", "x"]["status"] == "removed"
    assert "Add a fee of 5" in built.rule_changes["proposed"].tolist()


def test_programs_look_levels_up_by_labels_that_do_not_follow_the_print(tmp_path):
    book = pd.DataFrame({"age": [5, 12, 30] * 2, "limit": [100_000, 300_000] * 3, "claims": [1, 2, 1, 3, 1, 2]})
    spec = {
        "data": {"file": book},
        "variables": {"age": {"bands": [0, 10, 25], "base": 0, "labels": {10: "Settled"}}, "limit": {"base": 100_000}},
        "models": {"counts": {"family": "poisson", "response": "claims", "formula": "age + limit"}},
        "book": book.assign(paid=100),
        "current": {"premium": "paid"},
        "target": {"change": "5%"},
    }
    build = rateplan.build(spec)
    assert list(build.dislocation.by("age").index) == ["0 to under 10", "10 to under 25", "25 and over"]
    assert list(build.dislocation.by("limit").index) == ["100000", "300000"]
    assert "age:10 to under 25" in build.fits["counts"].coefficients.index
    rateplan.write(build, tmp_path, ["manual.md"])
    manual = (tmp_path / "manual.md").read_text("utf-8")
    assert "| Age | 10 to 24 (Settled) |" in manual
    assert "| Limit | 300,000 |" in manual


def test_a_changed_line_that_reads_a_premium_has_its_own_row_in_the_roll_up():
    def plan(least, factor):
        return {
            "variables": {"zone": {}},
            "coverages": {"fire": {"base_rate": 100}},
            "tables": {"zone": {"A": 1, "B": factor}},
            "calculation": {"perils": f"max(fire, {least})", "premium": "perils + 10"},
        }

    rollup = rateplan.compare(plan(50, 2), plan(150, 3), pd.DataFrame({"zone": ["A", "B"]})).dislocation.rollup
    assert rollup["amount"].to_dict() == {"Base rate": 0, "zone": 100, "perils": 50}
