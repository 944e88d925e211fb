"""Last year's decisions, in this year's plan."""

import json
from pathlib import Path

import pandas as pd
import pytest
from reviewing import Reviewer, changes, experience, revision

import rateplan
from rateplan import InputError, outputs
from rateplan.plan.store import from_json, to_json
from rateplan.report import report_lines
from rateplan.selections.meanings import Meanings
from rateplan.workbooks.review.layout import Identity
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.saved_file import SavedEdit, SavedFile
from rateplan.workbooks.review.writer import write_review


def remapped(**zips):
    areas = {"z11": "N", "z12": "N", "z21": "S", "z22": "S", "z31": "W"} | zips
    mapping = pd.DataFrame({"zip": list(areas), "area": list(areas.values())})
    return {"area": {"column": "zip", "mapping": {"file": mapping}, "base": "N"}}


VARIABLES = {
    **remapped(),
    "age": {"bands": [0, 10, 25], "base": 0},
    "amount": {"range": [100, 300], "base": 100},
    "use": {"levels": ["home", "work"], "base": "home"},
}
TABLES = {
    "area": {"N": 1, "S": 1.2, "W": 1.3},
    "age": {0: 1, 10: 1.2, 25: 1.3},
    "amount": {100: 1, 200: 1.2, 300: 1.3},
    "use": {"home": 1, "work": 1.2},
}
DECIDED = {("area", "S"): 1.11, ("age", "10 to 24"): 1.12, ("amount", "200"): 1.13, ("use", "work"): 1.14}


def spec(variables=(), tables=(), **more):
    every = TABLES | dict(tables)
    stated = {name: each for name, each in (VARIABLES | dict(variables)).items() if every[name]}
    return {
        "variables": stated,
        "tables": {name: each for name, each in every.items() if each},
        "base_rate": 100,
    } | more


@pytest.fixture(scope="module", params=["ann.xlsx", "ann.yaml"])
def decided(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("last_year") / request.param
    built = rateplan.build(spec())
    if path.suffix == ".xlsx":
        write_review(built, path)
        reviewer = Reviewer(path)
        for (table, label), factor in DECIDED.items():
            reviewer.select(table.capitalize(), label, factor)
        return reviewer.save(path)
    edits = [
        SavedEdit(table=table, cell={table: label}, sent=1.2, factor=factor, reason="Judgment")
        for (table, label), factor in DECIDED.items()
    ]
    saved = SavedFile(identity=Identity.of(built.plan), meanings=Meanings.of(built.plan), edits=tuple(edits))
    path.write_text(saved.text(path.name), encoding="utf-8")
    return path


def carried(path, *stated):
    return rateplan.build(spec(*stated, selections=[{"review": path, "carry": True}]))


def test_another_plans_file_is_refused_with_the_line_that_carries_it(decided):
    tables = {"area": {"N": 1, "S": 1.5, "W": 1.6}}
    with pytest.raises(InputError, match=f"another plan.*`- {{review: {decided.name}, carry: true}}`"):
        rateplan.build(spec((), tables, selections=[decided]))
    built = carried(decided, (), tables)
    assert changes(built.plan) == DECIDED
    assert built.summary["not_carried"] == []
    assert built.plan.trail[0].reason == f"Judgment ({decided.name})"


CHANGED = {
    "base": (
        "use",
        {"use": {"levels": ["home", "work"], "base": "work"}},
        {"use": {"home": 0.8, "work": 1}},
        "another base",
    ),
    "scale": ("use", {}, {"use": {"home": 2, "work": 2.4}}, "another base"),
    "level gone": ("use", {"use": {"levels": ["home", "farm"]}}, {"use": {"home": 1, "farm": 1.2}}, 'no level "work"'),
    "column": ("use", {"use": VARIABLES["use"] | {"column": "other"}}, {}, "another base"),
    "upper edge": ("age", {"age": {"bands": [0, 10, 30]}}, {"age": {0: 1, 10: 1.2, 30: 1.3}}, 'no level "10 to 24"'),
    "closed": ("age", {"age": VARIABLES["age"] | {"closed": "right"}}, {}, "another base"),
    "territory": ("area", remapped(z22="W"), {}, '"S" now holds other risks'),
    "base territory": ("area", remapped(z12="W"), {}, "another base"),
    "point": ("amount", {}, {"amount": {100: 1, 250: 1.2, 300: 1.3}}, 'no point "200"'),
    "locked": ("use", {}, {"use": TABLES["use"] | {"locked": True}}, "locked"),
    "dropped": ("use", {}, {"use": None}, "no longer has the table"),
    "not offered": ("use", {}, {"use": {"home": 1, "work": "refer"}}, "no factor"),
}


@pytest.mark.parametrize(("table", "variables", "tables", "cause"), CHANGED.values(), ids=CHANGED)
def test_a_cell_that_means_something_else_is_listed_and_the_rest_are_carried(decided, table, variables, tables, cause):
    plan = carried(decided, variables, tables).plan
    (left,) = (entry.not_carried for entry in plan.trail if entry.not_carried)
    assert cause in left.cause
    assert changes(plan) | {(table, *left.cell): left.factor} == DECIDED
    assert (table, *left.cell) not in changes(plan)


def test_a_new_interaction_changes_what_a_main_factor_means(decided):
    crossed = {"area:use": {area: {"home": 1, "work": 1} for area in "NSW"}}
    assert {table for table, _ in changes(carried(decided, (), crossed).plan)} == {"age", "amount"}


def test_a_decision_follows_its_risks_to_a_new_name(decided):
    plan = carried(decided, remapped(z21="W", z22="W", z31="S")).plan
    assert plan.table("area")["factor"].to_dict() == {"N": 1, "S": 1.2, "W": 1.11}


def test_what_is_not_carried_is_printed_summarised_exhibited_and_stored(decided, tmp_path):
    built = carried(decided, remapped(z22="W"))
    written = outputs.write(built, tmp_path, ["summary.json", "exhibits.md"])
    cause = 'Area "S" now holds other risks.'
    expected = {"coverage": "all", "table": "area", "cell": ["S"], "factor": 1.11, "cause": cause}
    summary = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))
    assert summary["not_carried"] == [expected | {"reason": f"Judgment ({decided.name})"}]
    assert f"  1.11 in area at S is not carried. {cause}" in list(report_lines(built, written))
    assert "now holds other risks" in (tmp_path / "exhibits.md").read_text(encoding="utf-8")
    assert from_json(to_json(built.plan)).trail == built.plan.trail


def test_a_fitted_plans_decisions_outlive_new_data_and_its_guards_still_hold(sent, tmp_path):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8).select("Zone by Alarm", ("1", "Yes"), 0.9)
    selections = [{"review": reviewer.save(tmp_path / "ann.xlsx"), "carry": True}]
    built = revision(experience(seed=2), selections=selections)
    assert changes(built.plan) == {("zone", "A"): 1.8, ("zone:alarm", "1", "Yes"): 0.9}
    assert built.dislocation.change == pytest.approx(0.05, abs=1e-4)
    reviewer.put("Zone", "a", "Indicated", 1.3).select("Alarm", "Yes", "+5%").save(tmp_path / "ann.xlsx")
    with pytest.raises(InputError, match=r"(?s)Indicated is 1.3.*has a sign"):
        apply_reviews(built.plan, [tmp_path / "ann.xlsx"], carry=True)


def test_an_earlier_format_is_carried_from_the_current_plan():
    stored = Path(__file__).parents[3] / "fixtures/format_2"
    last_year = rateplan.load(stored / "plan.json")
    plan = last_year.rebase(tier="Preferred")
    with pytest.raises(InputError, match=r"Name its plan\.json as `current`"):
        apply_reviews(plan, [stored / "review.xlsx"], carry=True)
    plan = apply_reviews(plan, [stored / "review.xlsx"], carry=True, current=last_year)
    assert changes(plan) == {("territory", "Shore"): 1.45}
    assert plan.trail[-1].not_carried.table == "tier"


def test_a_table_of_two_variables_that_adjusts_no_others_is_carried(tmp_path):
    crossed = {"age:use": {band: {"home": 1.1, "work": 1.3} for band in (0, 10, 25)}}
    built = rateplan.build(
        spec() | {"tables": crossed, "variables": {name: VARIABLES[name] for name in ("age", "use")}}
    )
    write_review(built, path := tmp_path / "review.xlsx")
    Reviewer(path, as_values=True).select("Age by Use", ("10 to 24", "work"), 1.4).save(path)
    assert changes(apply_reviews(built.plan, [path], carry=True)) == {("age:use", "10 to 24", "work"): 1.4}
