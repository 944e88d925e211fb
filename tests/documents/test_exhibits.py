"""The exhibits of a revision of real size, and the exhibits that regulators ask for by name."""

import re

import pandas as pd
import pytest

import rateplan
from rateplan.demo import write_demo
from rateplan.documents.cells import printed
from rateplan.documents.comparison import comparison
from rateplan.documents.exhibits import exhibits
from rateplan.documents.exhibits.marginal_premium import marginal_premium
from rateplan.documents.exhibits.minimum_premium import minimum_premium
from rateplan.documents.exhibits.profiles import premium_profiles
from rateplan.documents.redline import redline
from rateplan.documents.render import write_document
from rateplan.documents.table_changes import table_changes
from rateplan.documents.table_grids import whole_grid
from rateplan.documents.view import Chart, PrintedTable
from rateplan.errors import InputError

SMALL = {
    "variables": {
        "territory": {"column": "zip", "groups": {"North": ["06001", "06002"], "South": ["06003"]}, "base": "North"},
        "aoi": {"title": "Amount", "column": "limit", "range": [100_000, 400_000], "base": 100_000},
        "walls": {"base": "Frame"},
        "age": {"from": "2027 - built", "bands": [0, 10], "base": 0},
    },
    "inputs": {"built": {"type": "number", "example": 2020}},
    "base_rate": 200,
    "tables": {
        "territory": {"North": 1, "South": 1.5},
        "aoi": {100_000: 1, 200_000: 1.8, 300_000: 2.4, 400_000: 3.4},
        "walls": {"Frame": 1, "Brick": 0.5},
        "age": {0: 1, 10: 1.1},
    },
}


def tables(section):
    own = [each for each in section.blocks if isinstance(each, PrintedTable)]
    return own + [table for each in section.sections for table in tables(each)]


def texts(table):
    """Each column's printed cells, by its group and header."""
    return {
        f"{column.group}: {column.header}".removeprefix(": "): [cell.text for cell in column.cells]
        for column in printed(table, "$")
    }


def section(document, title):
    return next(each.section for each in document.outline() if each.section.title == title)


@pytest.fixture(scope="module")
def connecticut(connecticut_revision):
    return exhibits(connecticut_revision)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exhibits") / "demo"
    write_demo(folder)
    return exhibits(rateplan.build(folder / "plan.yaml"))


def test_a_revision_of_real_size_takes_under_80_pages(connecticut, tmp_path):
    write_document(connecticut, tmp_path / "exhibits.pdf")
    pages = re.findall(rb"/Type\s*/Page\b", (tmp_path / "exhibits.pdf").read_bytes())
    assert 20 < len(pages) < 80


def test_only_changed_tables_are_shown_and_each_has_a_chart(connecticut):
    factors = section(connecticut, "Current and proposed factors")
    changed = ["Territory", "Feet to the coast", "Age of home", "Prior claims", "Roof", "Leak sensor"]
    assert [each.title for each in factors.sections] == [*changed, "Coverage A by Deductible", "Trampoline"]
    assert all(any(isinstance(block, Chart) for block in each.blocks) for each in factors.sections)
    assert "Protection class (Table" in factors.blocks[-1]
    territories, reassigned = map(texts, tables(factors.sections[0]))
    assert territories["Territory"] == [str(number) for number in range(8, 324, 8)]
    assert len(reassigned["zip"]) == 30


def test_a_plan_with_no_model_has_nothing_indicated_and_nothing_to_reconcile(connecticut, markdown):
    text = markdown(connecticut)
    assert "Indicated" not in text
    assert "Reconciliation" not in text
    assert not re.search(r"[-−]\$?0(\.0+)?(e[+-]0+|%|\s)", text)


@pytest.mark.parametrize("document", ["connecticut", "demo"])
def test_a_note_quotes_only_figures_that_stand_in_its_table(document, request):
    quoted = 0
    for table in (table for each in request.getfixturevalue(document).sections for table in tables(each)):
        cells = {cell.lstrip("+") for column in texts(table).values() for cell in column}
        notes = [note for note in table.notes if "more such" not in note]  # those are about rows that are not shown
        for figure in re.findall(r"-?\$?\d[\d,]*\.\d+%?", " ".join(notes)):
            quoted += 1
            assert figure in cells or figure == "1.000", table.notes
    assert quoted


def test_a_flag_on_an_interaction_quotes_the_whole_factors_that_stand_in_its_grid():
    adjustments = {age: {"A": 1, "B": 0.453 if age == 20 else 1} for age in (0, 10, 20, 30)}
    variables = {"age": {"bands": [0, 10, 20, 30], "base": 0}, "use": {"base": "A"}}
    mains = {"age": {0: 1, 10: 1.2, 20: 1.4, 30: 1.6}, "use": {"A": 1, "B": 2.268}}
    build = rateplan.build({"variables": variables, "base_rate": 100, "tables": mains | {"age:use": adjustments}})
    quoted = set(re.findall(r"\d\.\d{3}", " ".join(build.checks.query("table == 'age:use'")["message"])))
    assert "1.438" in quoted  # and not 0.634, which leaves out the factor of B
    assert quoted <= set(texts(whole_grid(table_changes(build)[-1]))["Use: B"])


def test_the_marginal_premium_is_the_slope_of_the_rates_and_a_rise_is_named():
    slopes, rises = map(texts, tables(marginal_premium(rateplan.build(SMALL))))
    assert slopes["Total"] == ["$1.60", "$1.20", "$2.00"]
    assert (rises["Amount"], rises["Just below"], rises["Just above"]) == (["300,000"], ["$1.20"], ["$2.00"])


def test_the_fall_in_the_filed_wind_deductible_is_named_and_a_deductible_is_no_amount_of_cover(connecticut):
    marginal = section(connecticut, "Marginal premium")
    assert [each.title for each in marginal.sections] == ["Coverage A", "Coverage E"]
    falls = texts(tables(marginal.sections[0])[-1])
    assert falls["To"][falls["Curve"].index("Wind deductible 4%")] == "1,000,000"


@pytest.mark.parametrize(
    "minimum",
    [
        lambda least: {"steps": [{"minimum": least}, {"fee": 10}]},
        lambda least: {"calculation": {"held": f"round(max({least}, all))", "premium": "held + 10"}},
    ],
)
def test_the_minimum_premium_is_supported_current_against_proposed(minimum):
    book = pd.DataFrame(
        {"zip": ["06001", "06001", "06003"], "limit": 100_000, "built": 2020, "walls": ["Brick", "Frame", "Frame"]}
    )
    spec = SMALL | minimum(250) | {"prose": {"minimum_premium": "A policy costs $120 to issue."}}
    exhibit = minimum_premium(rateplan.build(spec, book=book, current=rateplan.build(SMALL | minimum(150)).plan))
    summary = texts(tables(exhibit)[0])
    figures = dict(zip(summary["Item"], zip(summary["Current"], summary["Proposed"], strict=True), strict=True))
    assert exhibit.blocks[0] == "A policy costs $120 to issue."
    assert list(figures.values())[:2] == [("$150", "$250"), ("1", "2")]
    assert figures["What they would otherwise pay"] == ("$100", "$300")
    assert figures["Premium that the minimum adds"] == ("$50", "$200")
    assert figures["Their whole premium"] == ("$160", "$520")


def test_the_losses_at_the_minimum_are_given_where_models_know_them(demo):
    assert "Their expected loss ratio" in texts(tables(section(demo, "Minimum premium"))[0])["Item"]


def profiles(stated, **more):
    return premium_profiles(rateplan.build(SMALL | {"documents": {"profiles": stated}}, **more))


def test_a_profile_prices_a_stated_risk_by_zip_and_amount_under_both_plans():
    groups = {"North": ["06001"], "South": ["06002", "06003"]}
    variables = SMALL["variables"] | {"territory": SMALL["variables"]["territory"] | {"groups": groups}}
    current = rateplan.build(SMALL | {"variables": variables}).plan
    stated = {"risk": {"walls": "Brick", "built": 1990}, "by": {"zip": ["06002", "06003"], "aoi": [100_000, "150,000"]}}
    (grid,) = map(texts, tables(profiles(stated, current=current)))
    assert grid["zip"] == ["06002", "06003"]
    assert grid["Amount: 150,000: Current"] == ["$231", "$231"]  # 200 x 1.5 x 1.4 x 0.5 x 1.1
    assert grid["Amount: 150,000: Proposed"] == ["$154", "$231"]


def test_a_profile_prints_amounts_with_commas_and_codes_without():
    spec = {
        "inputs": {"cost": "number"},
        "variables": {"zip": {"base": 50010}, "fleet": {"labels": {0: "No", 1: "Yes"}}},
        "base_rate": 100,
        "tables": {"zip": {50010: 1, 50020: 1.1}, "fleet": {0: 1, 1: 0.9}},
        "steps": [{"fee": "cost / 1000"}],
        "documents": {"profiles": {"by": {"cost": [20000, 50000]}}},
    }
    (section,) = premium_profiles(rateplan.build(spec)).sections
    description, table = section.blocks
    assert "Zip: 50010; Fleet: 0 (No)" in description
    assert table.columns[0].values == ["20,000", "50,000"]


def test_profiles_take_names_alone_levels_and_titles():
    exhibit = profiles([{"by": ["territory", "walls"]}, {"title": "Old homes", "by": {"built": [1950, 2026]}}])
    assert [each.title for each in exhibit.sections] == ["By Territory and Walls", "Old homes"]
    by_level, by_input = map(texts, tables(exhibit))
    assert by_level["Walls: Brick"] == ["$100", "$150"]
    assert list(by_input.values())[-1] == ["$220", "$200"]


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"by": ["wals"]}, 'Did you mean "walls"'),
        ({"by": {"walls": ["Straw"]}}, '"Straw" is not a level'),
        ({"by": {"zip": ["06001", "99999"]}}, 'no risk at "99999"'),
        ({"by": {"aoi": [100_000, 900_000]}}, "above the range"),
        ({"risk": {"built": 2020}, "by": {"age": [30]}}, "what they come from: built"),
        ({"by": ["built"]}, "List its values"),
        ({"risk": {"limit": 200_000}, "by": ["aoi"]}, "given twice"),
        ({"risk": {"zip": "1"}}, "none of these risks"),
    ],
)
def test_a_faulty_profile_is_refused_with_its_place(stated, message):
    with pytest.raises(InputError, match=rf"(?s)documents\.profiles.*{message}"):
        profiles(stated)


def test_the_default_profile_is_a_consistent_risk(connecticut):
    description = section(connecticut, "Premium profiles").blocks[0]
    assert "Coverage C: 50% of Coverage A" in description
    assert "Motorcycles: 0" in description


def marked(table, mark):
    return [cell.text for column in printed(table, "$") for cell in column.cells if mark in cell.marks and cell.text]


def test_the_redline_has_the_steps_that_change_and_not_those_that_are_renumbered():
    kept = {name: table for name, table in SMALL["tables"].items() if name != "territory"}
    variables = {name: each for name, each in SMALL["variables"].items() if name != "territory"}
    current = SMALL | {"steps": [{"fee": 10}, {"minimum": 250}]}
    proposed = SMALL | {"variables": variables, "tables": kept, "steps": [{"fee": 10}, {"minimum": 300}]}
    order = tables(redline(rateplan.compare(current, proposed)))[0]
    assert [text.split()[-1] for text in marked(order, "deleted")] == ["Territory", "it"]
    assert marked(order, "inserted") == ["Raise to the minimum premium of $300 if below it"]


def test_the_redline_has_the_sentences_that_change_in_the_company_s_own_rules():
    def spec(**rules):
        return SMALL | {"documents": {"rules": rules}}

    current = spec(Term="Policies run a year. They renew.", Pets="No dogs.", Fees="None.")
    compared = rateplan.compare(current, spec(Term="Policies run a year. They lapse.", Fees="None."))
    (rules,) = tables(redline(compared))
    assert (marked(rules, "deleted"), marked(rules, "inserted")) == (["They renew.", "No dogs."], ["They lapse."])


def test_the_redline_leaves_many_factors_to_their_exhibit_and_a_comparison_has_them(connecticut, connecticut_revision):
    def rows(document):
        return sum(len(table.columns[0].values) for table in tables(section(document, "Redline")))

    assert rows(connecticut) < 60
    assert rows(comparison(rateplan.compare(connecticut_revision.current, connecticut_revision.plan))) > 250


def test_a_comparison_of_specs_keeps_out_what_is_confidential(markdown):
    revised = SMALL["tables"] | {"walls": {"Frame": 1, "Brick": 0.737}, "age": {0: 1, 10: 1.234}}
    text = markdown(
        comparison(rateplan.compare(SMALL, SMALL | {"tables": revised, "documents": {"confidential": "walls"}}))
    )
    assert "1.234" in text
    assert "0.737" not in text
