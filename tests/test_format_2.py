"""Files that were stored in format version 2. Every release opens them, so they are never written again."""

from pathlib import Path

import pandas as pd
import pytest
from workbooks.spreadsheets import IronCalc

import rateplan
from rateplan.plan.steps import Cap
from rateplan.plan.store import plan_fingerprint
from rateplan.workbooks.review.reader import apply_reviews

STORED = Path(__file__).parents[1] / "fixtures/format_2"


@pytest.fixture(scope="module")
def risks():
    return pd.read_csv(STORED / "risks.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("file", ["plan.yaml", "plan.json", "engine.xlsx"])
def test_a_stored_plan_charges_what_it_did(file, risks):
    plan = rateplan.load(STORED / file)
    assert plan.rate(risks.drop(columns="premium"))["premium"].tolist() == list(map(float, risks["premium"]))
    assert plan.name == "Dwelling"
    assert plan.cap == Cap(up=0.15, down=0.1, line="perils", renewals=3)


@pytest.mark.parametrize("file", ["plan.json", "engine.xlsx"])
def test_a_stored_plan_refuses_what_it_did(file, risks):
    changes = [{"year_built": "1920"}, {"replacement": "Y"}, {"roof_score": "10"}, {"year_built": "1800"}]
    condominiums = pd.DataFrame([risks.iloc[0].to_dict() | {"form": "HO6"} | change for change in changes])
    reasons = rateplan.load(STORED / file).rate(condominiums, keep_unrated=True)["unrated_reason"]
    for reason, words in zip(
        reasons, ["is referred", "not offered", "not offered", "above the last band"], strict=True
    ):
        assert words in reason


def test_both_stored_files_hold_one_plan():
    fingerprints = {plan_fingerprint(rateplan.load(STORED / file)) for file in ("plan.json", "engine.xlsx")}
    assert len(fingerprints) == 1


@pytest.mark.parametrize("file", ["plan.yaml", "plan.json"])
@pytest.mark.parametrize("folder", ["format_2", "review_format_2"])
def test_the_stored_review_applies_to_the_stored_plan(file, folder):
    plan = rateplan.load(STORED / file)
    entries = apply_reviews(plan, [STORED.with_name(folder) / "review.xlsx"]).trail[len(plan.trail) :]
    changes = [
        (entry.coverage, entry.table, change.cell, change.after, entry.reason)
        for entry in entries
        for change in entry.changes
    ]
    assert changes == [
        ("fire", "tier", ("Basic",), 1.2, "Competitors charge less (review.xlsx)"),
        ("wind", "territory", ("Shore",), 1.45, "Nearer the coast (review.xlsx)"),
    ]


def test_the_stored_review_still_finds_its_cells_when_it_is_carried():
    plan = rateplan.load(STORED / "plan.json")
    entries = apply_reviews(plan, [STORED.with_name("review_format_2") / "review.xlsx"], carry=True).trail
    assert [change.after for entry in entries[len(plan.trail) :] for change in entry.changes] == [1.2, 1.45]


def test_the_stored_rater_charges_what_it_did(risks, tmp_path):
    engine = IronCalc(STORED / "engine.xlsx", tmp_path)
    assert [engine.rate(risk) for risk in risks.to_dict("records")] == list(map(float, risks["premium"]))
