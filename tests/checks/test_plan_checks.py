"""The checks of the whole plan, and acceptances."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan import outputs
from rateplan.report import report_lines

SIMULATION = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/false_alarms.py"))
USE = {"variables": {"use": {}}, "base_rate": 100}
BOOK = pd.DataFrame({"use": ["a"] * 70 + ["b"] * 30})


def found(spec, check, **files):
    return rateplan.build(spec, **files).checks.query("check == @check")


@pytest.mark.parametrize(("proposed", "is_flagged"), [(0.8, True), (2.1, False)])
def test_a_plan_that_sorts_risks_worse_than_the_current_one(proposed, is_flagged):
    data = pd.DataFrame({"use": ["a", "b"] * 1000})
    data["losses"] = 500 * np.random.default_rng(0).poisson(np.where(data["use"] == "b", 0.4, 0.2))
    current = rateplan.load(USE | {"tables": {"use": {"a": 1, "b": 2}}})
    spec = USE | {"tables": {"use": {"a": 1, "b": proposed}}, "data": {"file": data, "losses": "losses"}}
    build = rateplan.build(spec, current=current)
    messages = build.checks.query("check == 'ranking'")["message"].tolist()
    gini = build.diagnosis.validation().gini
    assert [f"{gini['filed']:.3f} against {gini['current']:.3f}" in each for each in messages] == [True] * is_flagged


def two_coverages(target):
    """Losses are 60 for fire and 10 for glass, on premiums of 100 and 50."""
    data = pd.DataFrame({"use": ["a", "b"] * 2, "fire": [50, 50, 70, 70], "glass": [5, 5, 15, 15]})
    model = {"family": "tweedie", "power": 1.5, "formula": "use"}
    return {
        "data": {"file": data},
        "variables": {"use": {}},
        "coverages": {"fire": {}, "glass": {}},
        "models": {name: model | {"coverage": name, "response": name} for name in ("fire", "glass")},
        "book": {"file": BOOK.assign(fire=100, glass=50)},
        "current": {"premium": {"fire": "fire", "glass": "glass"}},
        "target": target,
    }


def test_a_coverage_far_from_the_loss_ratio_of_all():
    flags = found(two_coverages({"coverages": {"fire": {"change": 0}, "glass": {"change": 0}}}), "loss ratio")
    assert "20.0%, against 46.7%" in flags.set_index("coverage")["message"]["glass"]
    assert flags["premium"].tolist() == pytest.approx([100 * (60 * 150 / 70 - 100)] * 2, rel=1e-3)
    assert found(two_coverages({"change": 0}), "loss ratio").empty


def test_rates_that_do_not_cover_the_losses():
    (message,) = found(two_coverages({"change": "-60%"}), "loss ratio")["message"]
    assert "116.7%" in message


def capped(factor, **more):
    tables = {"use": {"a": 1, "b": factor}}
    book = {"file": BOOK.assign(paid=100)}
    return USE | {"tables": tables, "book": book, "current": {"premium": "paid"}, "cap": {"up": "10%"}, **more}


def test_a_cap_that_hides_a_large_change():
    (flag,) = found(capped(1.5), "cap").itertuples()
    assert flag.premium == 30 * 40
    assert all(words in flag.message for words in ("30 of 100 policies", "$1,200 of increases", "+3.0%", "+15.0%"))
    assert found(capped(1.1), "cap").empty


def test_a_missing_term_is_found_with_the_figures_of_its_rows():
    spec = SIMULATION["simulated"]("overdispersed", 0, missing=2.5)
    claims = spec["data"]["file"].query("use == 0 and age < 20")["claims"].sum()
    messages = SIMULATION["flags"](spec).set_index("cell")["message"]
    assert f"has {claims} claims" in messages["Use: 0; Age: 0 to 19"]


@pytest.mark.parametrize("kind", SIMULATION["KINDS"])
def test_a_correct_model_is_not_flagged(kind):
    assert all(SIMULATION["flags"](SIMULATION["simulated"](kind, seed, rows=5000)).empty for seed in range(2))


def test_an_accepted_flag_stays_in_the_exhibits_with_its_reason_and_needs_no_decision(tmp_path):
    BOOK.assign(paid=100, limit=1000).to_csv(tmp_path / "book.csv", index=False)
    accept = [
        {"check": "cap", "reason": "Agreed with the regulator."},
        {"table": "limit", "check": "reversal", "reason": "A competitor's price."},
        {"table": "use", "check": "thin", "reason": "Last year's."},
    ]
    spec = capped(1.5, checks={"accept": accept}, book={"file": "book.csv"}, variables={"use": {}, "limit": {}})
    spec["tables"] = spec["tables"] | {"limit": {1000: 1, 2000: 1.2, 3000: 1.1}}
    (tmp_path / "plan.yaml").write_text(json.dumps(spec))
    build = rateplan.build(tmp_path / "plan.yaml")
    written = outputs.write(build, tmp_path / "out", ("summary", "exhibits.md", "review.html"))
    printed = "\n".join(report_lines(build, written))
    assert "0 flags to decide, and 2 accepted" in printed
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert [(each["check"], each["reason"]) for each in summary["checks"]] == [
        (a["check"], a["reason"]) for a in accept[:2]
    ]
    exhibits = (tmp_path / "out/exhibits.md").read_text("utf-8")
    assert "Agreed with the regulator." in exhibits
    assert all('accepts "thin" in use, but there is no such flag' in text for text in (printed, exhibits))
    assert "nothing that needs a decision" in (tmp_path / "out/review.html").read_text("utf-8")


def test_one_acceptance_may_stand_alone_and_name_things_as_the_exhibits_print_them():
    accept = {"table": "PD limit", "check": "Reversal", "reason": "As filed."}
    spec = {"variables": {"pd": {"title": "PD limit"}}, "base_rate": 1, "checks": {"accept": accept}}
    flags = found(spec | {"tables": {"pd": {1000: 1, 2000: 1.2, 3000: 1.1}}}, "reversal")
    assert flags["accepted"].tolist() == [True]


def test_an_acceptance_for_one_coverage_leaves_the_others_open():
    accept = [{"table": "limit", "check": "reversal", "coverage": "wind", "reason": "As filed."}]
    spec = {"variables": {"limit": {}}, "base_rate": 1, "tables": {"limit": {1000: 1, 2000: 1.2, 3000: 1.1}}}
    flags = found(spec | {"coverages": {"fire": {}, "wind": {}}, "checks": {"accept": accept}}, "reversal")
    assert flags[["coverage", "accepted"]].to_numpy().tolist() == [["fire", False], ["wind", True]]


@pytest.mark.parametrize(
    ("acceptance", "words"),
    [
        ({"table": "uses", "check": "thin"}, 'Did you mean "use"'),
        ({"table": "use", "check": "reversals"}, "reversal"),
        ({"check": "jump"}, "Say which with `table:`"),
        ({"check": "cap", "coverage": "flood"}, "not a coverage"),
        ({"check": "cap", "reason": " "}, "reason"),
    ],
)
def test_an_acceptance_that_names_nothing_in_the_plan_is_refused(acceptance, words):
    with pytest.raises(rateplan.InputError, match=words) as error:
        rateplan.build(capped(1.5, checks={"accept": [{"reason": "Seen."} | acceptance]}))
    assert "checks.accept" in str(error.value)


def test_no_segment_is_named_by_what_is_prohibited_or_worked_out_from_it():
    data = pd.DataFrame({"use": ["a", "b"] * 2000, "credit": [500] * 2000 + [800] * 2000})
    data["claims"] = (data.index % 5 < np.where(data["credit"] < 600, 3, 1)).astype(int)
    spec = {
        "data": {"file": data},
        "variables": {"use": {}, "tier": {"column": "credit", "bands": [0, 600]}},
        "models": {"m": {"family": "poisson", "response": "claims", "formula": "use"}},
    }
    assert len(found(spec, "actual to expected"))
    assert not len(found(spec | {"checks": {"prohibited": ["credit"]}}, "actual to expected"))
