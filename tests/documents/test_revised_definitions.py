"""A revision that moves ZIP codes, groups levels or rewords a definition, and what its public documents say."""

import copy

import pandas as pd
import pytest
import yaml

import rateplan
from rateplan import InputError
from rateplan.documents.exhibits import exhibits
from rateplan.documents.manual import rate_pages

CURRENT = {
    "variables": {
        "territory": {"column": "zip", "groups": {"A": [1, 2, 3], "B": [4, 5, 6]}, "base": "B"},
        "fuel": {"levels": ["Gas", "Diesel"], "base": "Gas"},
        "insures_hull": {"levels": ["N", "Y"]},
        "deductible": {"levels": [500, 1000], "base": 500},
    },
    "coverages": {
        "liability": {"base_rate": 100},
        "hull": {"base_rate": 300, "when": {"insures_hull": "Y"}, "tables": {"deductible": {500: 1, 1000: 0.8}}},
    },
    "tables": {"territory": {"A": 0.8, "B": 1}, "fuel": {"Gas": 1, "Diesel": 1.37913}},
}
BOOK = pd.DataFrame({"zip": [1, 2, 3, 3, 3, 4, 5, 6], "fuel": "Gas", "insures_hull": "Y", "deductible": 500})


def revised(variables=None, tables=None, **more):
    spec = copy.deepcopy(CURRENT) | more
    for name, keys in (variables or {}).items():
        spec["variables"][name] = {key: value for key, value in (spec["variables"][name] | keys).items() if value}
    spec["tables"] |= tables or {}
    return spec


def built(spec):
    return rateplan.build(spec, book=BOOK, current=rateplan.load(CURRENT))


def test_a_new_territory_is_set_against_the_books_average_of_its_zip_codes(markdown):
    groups = {"A": [1, 2], "B": [4, 5], "C": [3, 6]}
    build = built(revised({"territory": {"groups": groups}}, {"territory": {"A": 0.8, "B": 1, "C": 0.935}}))
    rows = build.changes[(build.changes["element"] == "territory") & (build.changes["coverage"] == "hull")]
    assert rows["restated"].tolist() == pytest.approx([0.8, 1, (3 * 0.8 + 1) / 4])
    text = markdown(exhibits(build))
    assert "| 0.850 | 0.935 | +10.0% |" in text
    assert "A level that stays is not averaged" in text


def test_a_profile_stands_a_territory_on_a_zip_code_that_stays(markdown):
    spec = revised({"territory": {"groups": {"A": [2, 3], "B": [1, 4, 5, 6]}}})
    text = markdown(exhibits(built(spec | {"documents": {"profiles": {"by": {"fuel": ["Gas"]}}}})))
    assert "| $100 | $100 | 0.0% |" in text
    assert "Current, averaged" not in text


def test_a_stated_deductible_brings_the_coverage_that_it_serves(markdown):
    risk = {"deductible": 1000}
    build = built(revised(documents={"examples": [risk], "profiles": {"risk": risk, "by": {"fuel": ["Gas"]}}}))
    assert "| $340 | $340 | 0.0% |" in markdown(exhibits(build))
    assert "Hull does not apply" not in markdown(rate_pages(build))


def test_levels_that_become_groups_reassign_only_the_new_value(markdown):
    build = built(revised({"fuel": {"levels": None, "groups": {"Gas": ["Gas", "LPG"], "Diesel": ["Diesel"]}}}))
    assert build.rule_changes.query("status != 'same'")["key"].tolist() == ["fuel LPG"]
    assert "Reassigned: 1 value" in markdown(exhibits(build))


@pytest.mark.parametrize(
    ("keys", "row"),
    [
        ({"description": "That of the main engine."}, "Fuel, definition"),
        ({"title": "Power"}, "Power, title"),
        ({"labels": {"Gas": "Petrol"}}, "Fuel, label of Gas"),
    ],
)
def test_the_redline_has_a_reworded_definition(markdown, keys, row):
    assert f"| {row} |" in markdown(exhibits(built(revised({"fuel": keys}))))


def test_no_exhibit_takes_the_number_of_a_table_that_is_called_an_exhibit():
    document = exhibits(built(revised(documents={"numbers": {"fuel": "Exhibit 2"}})))
    assert [section.label for section in document.sections][:2] == ["Exhibit 1", "Exhibit 3"]


def test_what_the_current_spec_calls_confidential_stays_so(tmp_path):
    (tmp_path / "current.yaml").write_text(yaml.safe_dump(revised(documents={"confidential": ["fuel"]})))
    spec = revised(current=str(tmp_path / "current.yaml"))
    del spec["variables"]["fuel"], spec["tables"]["fuel"]
    rateplan.write(rateplan.build(spec), tmp_path / "out", ["exhibits.md", "confidential.md"])
    assert "1.37913" not in (tmp_path / "out/exhibits.md").read_text()
    assert "1.37913" in (tmp_path / "out/confidential.md").read_text()


def test_a_confidential_variable_keeps_back_the_lookup_that_gives_it(markdown):
    spec = revised(lookups={"chart": {"by": "fuel", "values": {"Gas": "Gold", "Diesel": "Tin"}}})
    spec["variables"]["tier"] = {"from": "chart", "levels": ["Gold", "Tin"]}
    spec["tables"]["tier"] = {"Gold": 1, "Tin": 1.2}
    assert "| Diesel | Tin |" in markdown(rate_pages(rateplan.build(spec)))
    secret = rateplan.build(spec | {"documents": {"confidential": ["tier"]}})
    assert "| Diesel | Tin |" not in markdown(rate_pages(secret))


def test_the_names_in_a_book_never_become_printed_levels(markdown):
    book = pd.DataFrame({"agent": [f"Agency {number}" for number in range(20)]})
    spec = {"base_rate": 100, "steps": [{"fee": 'if(agent == "Agency 1", 20, 22)'}]}
    with pytest.raises(InputError, match=r"variables\.agent: only formulas read it.*`inputs: {agent: text}`"):
        rateplan.build(spec | {"variables": {"agent": {}}}, book=book)
    assert "Agency 7" not in markdown(rate_pages(rateplan.build(spec | {"inputs": {"agent": "text"}}, book=book)))
