"""The one view of a table's change, which the exhibits and the review share."""

import sys

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan.demo import write_demo
from rateplan.documents.change_extremes import known_moves
from rateplan.documents.manual import manual
from rateplan.documents.review.tables import tables
from rateplan.documents.table_changes import table_changes
from rateplan.documents.table_charts import change_chart
from rateplan.documents.table_grids import change_tables
from rateplan.documents.view import Chart, PrintedTable
from rateplan.workbooks.review.columns import sheets_of

BOOK = pd.DataFrame({"zone": ["A", "A", "B"], "age": [5, 15, 30], "amount": [100, 500, 9000], "pool": "Y"})
CURRENT = {
    "variables": {
        "zone": {"base": "A"},
        "age": {"bands": [0, 10, 20], "base": 0},
        "amount": {"range": [100, 10_000], "base": 100},
        "pool": {"base": "N"},
    },
    "coverages": {
        "fire": {"base_rate": 300, "tables": {"zone": {"A": 1, "B": 2}, "pool": {"N": 1, "Y": 1.25}}},
        "wind": {"base_rate": 100, "tables": {"zone": {"A": 1, "B": 2}}},
    },
    "tables": {"age": {0: 1, 10: 1.2, 20: 1.4}, "amount": {100: 1, 10_000: 20}},
}
PROPOSED = CURRENT | {
    "variables": {name: each for name, each in CURRENT["variables"].items() if name != "pool"}
    | {"age": {"bands": [0, 10], "base": 0}},
    "coverages": {
        "fire": {"base_rate": 300, "tables": {"zone": {"A": 1, "B": 2}}},
        "wind": {"base_rate": 100, "tables": {"zone": {"A": 1, "B": 3}}},
    },
    "tables": {"age": {0: 1, 10: 1.3}, "amount": {100: 1, 10_000: 20}},
}


def by_name(build):
    return {each.page.name: each for each in table_changes(build)}


def cells(table, header, group=""):
    (column,) = (each for each in table.columns if (each.header, each.group) == (header, group))
    formats = column.format if isinstance(column.format, list) else [column.format] * len(column.values)
    return [format.show(value) for value, format in zip(column.values, formats, strict=True)]


@pytest.fixture(scope="module")
def changes():
    return by_name(rateplan.compare(rateplan.build(CURRENT).plan, rateplan.build(PROPOSED).plan, BOOK))


def test_each_table_is_changed_new_dropped_or_unchanged(changes):
    statuses = {name: each.status for name, each in changes.items()}
    assert statuses == {"zone": "changed", "age": "changed", "amount": "unchanged", "pool": "dropped"}
    assert by_name(rateplan.compare(changes["zone"].plan, changes["pool"].plan))["pool"].status == "new"


def test_the_premium_in_force_is_each_coverage_s_current_one(changes):
    rated = rateplan.build(CURRENT).plan.rate(BOOK, explain=True)
    for coverage in ("fire", "wind"):
        figures = changes["zone"].figures(coverage)
        assert figures["premium"].tolist() == pytest.approx(rated.groupby("zone")[f"premium_{coverage}"].sum().tolist())
        assert figures["risks"].tolist() == [2, 1]
    assert changes["zone"].figures()["premium"].sum() == pytest.approx(rated["premium"].sum())


def test_coverages_together_are_weighted_by_premium(changes):
    rated = rateplan.build(PROPOSED).plan.rate(BOOK, explain=True)
    weights = [rated["premium_fire"].sum(), rated["premium_wind"].sum()]
    assert changes["zone"].figures()["proposed"].tolist() == pytest.approx([1, np.average([2, 3], weights=weights)])


def test_a_dropped_table_goes_to_one_and_a_wider_band_averages_the_book(changes):
    assert changes["pool"].figures()["change"].tolist() == pytest.approx([0, -0.2])
    assert changes["pool"].figures()["risks"].tolist() == [0, 3]
    assert changes["age"].figures("fire")["current"].tolist() == pytest.approx([1, 1.3])
    assert all(each.steps for each in change_chart(changes["age"]).series)


def test_in_brief_only_the_coverage_that_changes_has_columns(changes):
    (table,) = change_tables(changes["zone"], in_brief=True)
    assert cells(table, "Change", "Wind") == ["0.0%", "+50.0%"]
    assert "No other coverage's factors change." in table.notes
    assert "Indicated" not in [each.header for each in table.columns]


def test_a_curve_on_a_log_axis_reads_what_is_charged(changes):
    sections = [heading.section for heading in manual(changes["amount"].build).outline()]
    charts = [each for section in sections for each in section.blocks if isinstance(each, Chart) and each.log_x]
    assert charts
    for chart in [change_chart(changes["amount"]), *charts]:
        curve = chart.series[0]
        assert np.interp(np.log(1000), np.log(curve.x), curve.values) == pytest.approx(2.727, abs=0.005)


def test_an_interaction_leads_with_its_whole_factor(tmp_path):
    write_demo(tmp_path / "demo")
    grid, adjustments = change_tables(by_name(rateplan.build(tmp_path / "demo/plan.yaml"))["occupancy:sprinklered"])
    restaurants = [cells(grid, header, "Sprinklers: Yes")[2] for header in ("Current", "Proposed", "Change")]
    assert restaurants == ["1.274", "1.200", "-5.8%"]
    assert cells(adjustments, "Whole factor's change")[5] == "-5.8%"
    assert any(any(each.factor_cells) for each in grid.columns)
    assert not any(any(each.factor_cells) for each in adjustments.columns)


def test_one_table_in_place_of_two_is_set_against_their_product():
    variables = {"a": {"base": "x"}, "b": {"base": "u"}}
    two = {"a": {"x": 1, "y": 2}, "b": {"u": 1, "v": 0.8}}
    one = {"a:b": {"x": {"u": 1, "v": 0.8}, "y": {"u": 2, "v": 2}}}
    plans = [rateplan.build({"variables": variables, "base_rate": 100, "tables": each}).plan for each in (two, one)]
    changes = by_name(rateplan.compare(*plans))
    assert changes["a:b"].figures()["change"].tolist() == pytest.approx([0, 0, 0, 0.25])
    assert np.isnan(changes["a"].figures()["change"]).all()


def test_a_whole_factor_is_what_a_risk_is_charged_in_every_output():
    variables = {"a": {"base": "x"}, "b": {"base": "u"}}
    mains = {"a": {"x": 1, "y": 1.9504999999}, "b": {"u": 1, "v": 0.7204999999}}
    current = rateplan.build({"variables": variables, "base_rate": 1, "tables": mains, "rounding": {"factors": 3}})
    adjustments = {"a:b": {"x": {"u": 1, "v": 1}, "y": {"u": 1, "v": 0.855}}}
    spec = {"variables": variables, "base_rate": 1, "tables": mains | adjustments, "rounding": {"factors": 3}}
    build = rateplan.build(spec, current=current.plan)
    charged = build.plan.rate(pd.DataFrame({"a": ["y"], "b": ["v"]}))["premium"][0]
    assert charged == pytest.approx(1.950 * 0.720 * 0.855)
    change = by_name(build)["a:b"]
    (sheet,) = sheets_of(change)
    assert change.figures(whole=True)["proposed"][3] == pytest.approx(charged)
    assert sheet.values("combined", "all")[3] == pytest.approx(charged)
    assert sheet.values("change", "all")[3] == pytest.approx(known_moves(change, "all")[0])
    blocks = [each for heading in manual(build).outline() for each in heading.section.blocks]
    (view,) = (each for each in blocks if getattr(each, "title", "") == "Combined view")
    assert list(view.columns[-1].values)[-1] == pytest.approx(charged)


def test_a_territory_that_trades_a_zip_has_one_current_factor():
    def spec(groups, north):
        variables = {"territory": {"column": "zip", "groups": groups, "base": "Mid"}}
        return {"variables": variables, "base_rate": 100, "tables": {"territory": {"North": north, "Mid": 1}}}

    current = rateplan.build(spec({"North": ["a", "b", "c"], "Mid": ["d", "e"]}, 1.2)).plan
    halfway = {"selections": [{"table": "territory", "move": "50%", "reason": "In two steps."}]}
    proposed = spec({"North": ["a", "b"], "Mid": ["c", "d", "e"]}, 1.3) | halfway
    build = rateplan.build(proposed, current=current, book=pd.DataFrame({"zip": list("abcde")}))
    assert by_name(build)["territory"].figures()["current"][0] == 1.2
    assert build.changes.set_index("key")["restated"]["North"] == 1.2
    assert build.diagnosis.table("territory")["current"]["North"] == 1.2
    assert build.plan.table("territory")["factor"]["North"] == 1.25


def test_words_that_give_a_bands_ends_with_a_unit_stand_alone():
    labels = {0: "Under 5 years", 5: "5 years or so", 50: "50 years and over"}
    spec = {"variables": {"age": {"bands": [0, 5, 50], "labels": labels}}, "base_rate": 100}
    (table,) = change_tables(by_name(rateplan.build(spec | {"tables": {"age": {0: 1, 5: 1.1, 50: 1.2}}}))["age"])
    assert cells(table, "Age") == ["Under 5 years", "5 to 49 (5 years or so)", "50 years and over"]


def test_a_large_interaction_of_several_coverages_is_edited_in_its_grids_alone(monkeypatch):
    monkeypatch.setattr(sys.modules[tables.__module__], "MAX_FOR_EACH", 1)
    spec = {
        "variables": {"use": {}, "alarm": {}},
        "coverages": {"fire": {"base_rate": 100}, "theft": {"base_rate": 50}},
        "tables": {
            "use": {"office": 1, "shop": 2},
            "alarm": {"No": 1, "Yes": 0.9},
            "use:alarm": {"office": {"No": 1, "Yes": 1}, "shop": {"No": 1, "Yes": 0.8}},
        },
    }
    section = tables([by_name(rateplan.compare(spec, spec))["use:alarm"]]).sections[-1]
    printed = [block for view in section.sections for block in view.blocks if isinstance(block, PrintedTable)]
    offered = {
        (cell.coverage, value)
        for table in printed
        for column in table.columns
        for cell, value in zip(column.factor_cells, column.values, strict=False)
        if cell
    }
    assert sorted(offered) == [("fire", pytest.approx(1.44)), ("theft", pytest.approx(1.44))]


def test_a_withdrawn_interaction_changes_by_its_own_adjustments():
    variables = {"a": {"base": "x"}, "b": {"base": "u"}}
    mains = {"a": {"x": 1, "y": 2}, "b": {"u": 1, "v": 1.5}}
    crossed = mains | {"a:b": {"x": {"u": 1, "v": 1}, "y": {"u": 1, "v": 0.8}}}
    plans = [rateplan.load({"variables": variables, "base_rate": 100, "tables": each}) for each in (crossed, mains)]
    change = by_name(rateplan.compare(*plans))["a:b"]
    (table,) = change_tables(change)
    assert table.columns[-1].header == "Change"
    assert list(table.columns[-1].values) == pytest.approx([0, 0, 0, 0.25])
    assert known_moves(change, next(iter(change.page.tables))) == pytest.approx([0.25])


def test_a_coverages_own_table_counts_only_the_risks_with_that_coverage():
    spec = {
        "variables": {"roof": {"base": "x"}, "age": {"base": "new"}, "has_wind": {"levels": ["No", "Yes"]}},
        "coverages": {"fire": {"base_rate": 100}, "wind": {"base_rate": 50, "when": {"has_wind": "Yes"}}},
        "tables": {
            "roof": {"coverages": ["wind"], "factors": {"x": 1, "y": 2}},
            "roof:age": {"coverages": ["fire"], "factors": {"x": {"new": 1, "old": 1}, "y": {"new": 1, "old": 2}}},
        },
    }
    book = pd.DataFrame({"roof": list("xxyy"), "age": "new", "has_wind": ["Yes", "No", "Yes", "Yes"]})
    changes = by_name(rateplan.build(spec, book=book))
    assert changes["roof"].figures()["risks"].tolist() == [1, 2]
    assert changes["roof:age"].figures()["risks"].tolist() == [2, 0, 2, 0]


@pytest.mark.parametrize("married", [{}, {"groups": {"Y": ["Y", "Widowed"], "N": ["N"]}}])
def test_a_wider_band_averages_the_book_in_an_interaction_too(married):
    def spec(ages, unmarried, more):
        variables = {"age": {"bands": list(ages), "base": 30}, "married": {"base": "Y", **more}}
        crossed = {age: {"Y": 1, "N": factor} for age, factor in zip(ages, unmarried, strict=True)}
        return {"variables": variables, "base_rate": 100, "tables": {"age": ages, "age:married": crossed}}

    current = spec({16: 2, 20: 1.6, 30: 1, 60: 1.2}, [1.5, 1.25, 1, 1], {})
    proposed = spec({16: 1.8, 30: 1}, [1.3, 1], married)
    book = pd.DataFrame({"age": [17, 22, 23, 24, 40, 65], "married": list("NNYYYN")})
    changes = by_name(rateplan.compare(current, proposed, book))
    young = (2 + 3 * 1.6) / 4
    young_unmarried = (2 * 1.5 + 3 * 1.6 * 1.25) / 4
    assert changes["age"].figures()["current"].tolist() == pytest.approx([young, 1.1])
    whole = changes["age:married"].figures(whole=True)["current"]
    assert whole.tolist() == pytest.approx([young, young_unmarried, 1.1, 1.1])
