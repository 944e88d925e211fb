"""Whatever can move a premium shows in the redline."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan.documents.comparison import comparison
from rateplan.documents.redline import redline
from rateplan.impact.counterparts import with_coverages_renamed
from rateplan.rating.made_up.covering import covering_risks
from rateplan.rating.made_up.trial import Trial

MUTATIONS = 100


@pytest.fixture
def folder(pytestconfig, tmp_path):
    return shutil.copytree(pytestconfig.rootpath / "fixtures" / "format_2", tmp_path / "plan")


def revised(folder, old, new, file="plan.yaml"):
    """The comparison of the plan with itself after one edit."""
    current = rateplan.load(folder / "plan.yaml")
    text = (folder / file).read_text()
    assert old in text
    (folder / file).write_text(text.replace(old, new))
    return rateplan.compare(current, folder / "plan.yaml")


@pytest.mark.parametrize(
    ("old", "new", "struck", "underlined"),
    [
        ("boats: {type: number, missing: 0", "boats: {type: number, missing: 1", "0", "1"),
        ("year_built: {type: number", "year_built: {column: built, type: number", "from year", "from built"),
        ("- year_built, bands", "- year_built + 1, bands", "Year built", "+ 1"),
        ("claims: {title", "claims: {column: losses, title", "claims", "losses"),
        ("Central: 7.5%", "Central: 9.5%", "7.5%", "9.5%"),
        ("6: Basic}}", "6: Standard}}", "Basic", "Standard"),
        ("HO6: refer}}", "HO6: 20%}}", "Refer", "20%"),
        ("HO6: {0: refer}", "HO6: {0: 1.00}", "Refer", "1.000"),
        ("Shore: 1.375", "Shore: refer", "1.375", "Refer"),
        ("22 * boats", "25 * boats", "22 × Boats", "25 × Boats"),
        ("when: jewelry > 1500", "when: jewelry >= 1500", "is more than 1,500", "is at least 1,500"),
        ('agency != "Online"', 'agency != "Web"', 'is not "Online"', 'is not "Web"'),
        ("home_age > 100", "home_age > 90", "more than 100", "more than 90"),
        ("line: perils", "line: fire", "Peril premium", "Fire"),
        ("renewals: 3", "renewals: 2", "3 renewals", "2 renewals"),
        ("base_rates: 2", "base_rates: 1", "2 decimals", "1 decimal"),
        ("N/A", "None", "N/A", "None"),
    ],
)
def test_each_construct_shows_its_change(folder, markdown, old, new, struck, underlined):
    text = markdown(comparison(revised(folder, old, new))).replace("\\", "")
    assert any(struck in each for each in re.findall(r"~~(.*?)~~", text))
    assert any(underlined in each for each in re.findall(r"<ins>(.*?)</ins>", text))
    assert "has_" not in text
    assert "Has " not in text


def test_a_point_that_one_level_gains_is_added_and_replaces_no_number(folder):
    changes = revised(folder, "800000,2%", "400000,2%,1.5,1.2\n800000,2%", "amounts.csv").changes
    changed = changes[changes["status"] != "same"]
    assert set(changed["key"]) == {"400,000, 2%"}
    assert set(changed["status"]) == {"added"}


def test_another_spelling_of_a_formula_is_no_change(folder):
    assert not redline(revised(folder, "22 * boats", "(22*boats)")).sections


def test_a_renamed_coverage_is_renamed_in_formulas(folder):
    plan = rateplan.load(folder / "plan.yaml")
    risks = covering_risks(plan)
    renamed = with_coverages_renamed(plan, {"fire": "dwelling fire"})
    assert Trial(renamed, risks).rated.premiums.tolist() == Trial(plan, risks).rated.premiums.tolist()


def mutated(text, random):
    """The text with one number, sign or word changed."""
    swaps = {
        ">": "<",
        "==": "!=",
        "!=": "==",
        " + ": " - ",
        " * ": " + ",
        "min(": "max(",
        "max(": "min(",
        "refer}": "1}",
    }
    places = list(re.finditer("|".join([r"\d+", *map(re.escape, swaps)]), text))
    found = places[random.integers(len(places))]
    new = swaps.get(found[0]) or str(int(found[0]) + 1).zfill(len(found[0]))
    return text[: found.start()] + new + text[found.end() :]


def outcomes(plan, risks):
    """Each risk's premium, new and on renewal, or NaN."""
    frame = pd.DataFrame(risks).assign(paid=400)
    return plan.rate(frame, keep_unrated=True, expiring="paid")[["premium", "capped_premium"]]


def test_any_edit_that_moves_a_premium_is_in_the_redline(folder):
    current = rateplan.load(folder / "plan.yaml")
    risks = covering_risks(current)
    before = outcomes(current, risks)
    random = np.random.default_rng(0)
    moved = 0
    for _ in range(MUTATIONS):
        path = folder / random.choice(["plan.yaml", "amounts.csv", "home_age.csv"], p=[0.8, 0.1, 0.1])
        text = path.read_text()
        path.write_text(mutated(text, random))
        try:
            proposed = rateplan.load(folder / "plan.yaml")
        except rateplan.InputError:
            proposed = current
        if not outcomes(proposed, risks).equals(before):
            moved += 1
            assert redline(rateplan.compare(current, proposed)).sections, path.read_text()
        path.write_text(text)
    assert moved > MUTATIONS / 4


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("home_age", {"end": 99.0}),
        ("home_age", {"includes_end": False, "end": 120.0}),
        ("claims", {"closed": "right"}),
        ("since", {"order": "dmy"}),
        ("territory", {"key_columns": ("town", "county")}),
        ("amount", {"above": "flat"}),
        ("replacement", {"levels": ("N", "Y", "Partial")}),
        ("alarm", {"unknown": "None"}),
    ],
)
def test_each_part_of_a_definition_is_in_the_redline(folder, name, change):
    current = rateplan.load(folder / "plan.yaml")
    proposed = replace(current, variables=current.variables | {name: replace(current.variables[name], **change)})
    assert redline(rateplan.compare(current, proposed)).sections
