"""The printed manual of a plan with formulas is enough to reach its premiums."""

import math
import random
from fractions import Fraction
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import yaml
from calculations import random_calculation
from documents.manual_reader import Manual, Rating, plain, tables_in
from documents.words_reader import Refer, Words, number

import rateplan
from rateplan.documents.manual import manual
from rateplan.documents.render import write_document
from rateplan.documents.wording import formula_words
from rateplan.errors import InputError

FIXTURES = Path(__file__).parents[2] / "fixtures"
FORMAT_2 = FIXTURES / "format_2" / "plan.yaml"
EVERY_FORMULA = Path(__file__).with_name("every_formula.yaml")
CHOICES = {
    FORMAT_2: {
        "effective": ["2027-09-01", "2028-02-29", "2024-12-31"],
        "year_built": ["1900", "1920", "1988", "2018", "2024"],
        "jewelry": ["", "1500", "1550", "7350"],
        "boats": ["", "2"],
        "agency": ["", "Online"],
        "form": ["HO3", "HO4", "HO6"],
        "amount": ["50000", "77500", "100000", "217500", "450000", "800000"],
        "deductible": ["500", "1000", "2%"],
        "roof_score": ["", "N/A", "10", "50", "93"],
        "since": ["2014-12-31", "2015-01-01", "2017-09-01", "2022-07-01"],
        "county": ["Middlesex", "New London"],
        "town": ["Essex", "Essex", "Essex", "Groton"],
        "claims": ["0", "1", "5"],
        "alarm": ["None", "Local", "Central"],
        "sprinklers": ["No", "Yes"],
        "replacement": ["N", "Y"],
    },
    EVERY_FORMULA: {
        "start": ["2026-12-31", "2027-01-01", "2027-08-15"],
        "items": ["", "2", "3"],
        "channel": ["", "Web", "Phone", "Post"],
        "make": ["Ford"] * 3 + ["Kia"],
        "model": ["Ka", "Focus"] * 3 + ["Rio"],
        "value": ["500", "1000", "1750", "3000", "4200", "5000", "7000", "9000"],
        "plan": ["Basic", "Full", "Gold"],
        "built": ["1899", "1949", "1950", "1979", "1980", "2030", "2031", "Unknown"],
        "miles": ["0", "5049", "5050", "12000"],
        "club": ["No", "Yes"],
    },
}


@pytest.fixture
def printed(tmp_path):
    def text(build):
        write_document(manual(build), tmp_path / "manual.md")
        return (tmp_path / "manual.md").read_text("utf-8")

    return text


def every_formula(**changes):
    return rateplan.build(yaml.load(EVERY_FORMULA.read_text(), yaml.BaseLoader) | changes)


def some_risks(spec, count):
    choose = random.Random(0).choice
    return pd.DataFrame([{column: choose(values) for column, values in CHOICES[spec].items()} for _ in range(count)])


def by_hand(reader, risk, expiring=None):
    try:
        return float(reader.premium(risk, expiring))
    except Refer:
        return None


def or_none(premiums):
    return [None if math.isnan(each) else each for each in premiums]


@pytest.mark.parametrize("spec", CHOICES, ids=["format 2", "every formula"])
def test_the_manual_alone_gives_the_premium_and_the_capped_premium_or_refers(spec, printed):
    build = rateplan.build(spec)
    reader = Manual(printed(build))
    risks = some_risks(spec, 500)
    risks["paid"] = [f"{150 + 3.37 * at:.2f}" for at in range(len(risks))]
    rated = build.plan.rate(risks, keep_unrated=True, expiring="paid")
    assert 0.2 < rated["premium"].notna().mean() < 0.9
    assert (rated["capped_premium"] > rated["premium"]).any()
    records = risks.to_dict("records")
    assert [by_hand(reader, risk) for risk in records] == or_none(rated["premium"])
    assert [by_hand(reader, risk, Fraction(risk["paid"])) for risk in records] == or_none(rated["capped_premium"])


@pytest.mark.parametrize("seed", range(25))
def test_the_words_of_a_random_calculation_have_one_reading(seed, printed):
    spec, risks, premiums = random_calculation(seed)
    reader = Manual(printed(rateplan.build(spec)))
    assert [by_hand(reader, risk) for risk in risks.to_dict("records")] == premiums


def test_the_printed_connecticut_manual_gives_the_expected_premiums(printed, manuals):
    reader = Manual(printed(rateplan.build(FIXTURES / "connecticut" / "plan.yaml")))
    book = manuals / "connecticut" / "book.csv"
    for risk in pd.read_csv(book, dtype="str", keep_default_na=False, nrows=8).to_dict("records"):
        assert reader.premium(risk) == Fraction(risk["expected"])


def example_risk(reader, facts):
    fields = {title: row["Field"] for title, row in (reader.variables | reader.inputs).items()}
    columns = (fields.get(row["The risk"]) or row["The risk"].split('"')[1] for row in facts)
    return {column: row["Value"].replace("missing", "") for column, row in zip(columns, facts, strict=True)}


def assert_figures_hold(reader, rating, rows):
    """Each value and coverage is the reader's, and each formula's printed numbers lead to its value."""
    order = {row["Step"]: row["Calculation"] for row in reader.order}
    steps = {f"Work out {title}: {words}": title for title, words in reader.formulas.items()}
    steps |= {f"Look up {title} in {table}": title for title, table in reader.lookups.items()}
    for row in rows:
        if row["Calculation"] == "The coverage's premium":
            assert all(number(row[each]) == rating.value(each) for each in reader.base_rates if row.get(each))
        if not (title := steps.get(order.get(row["Step"]))) or row["Value"] == "not needed":
            continue
        if isinstance(value := rating.value(title), str):
            assert row["Value"] == value
            continue
        assert number(row["Value"]) == pytest.approx(value, abs=1e-4)
        if title in reader.formulas:
            words = Words(reader.titles, rating.value, rating.is_blank)
            assert words.read(row["Calculation"].removeprefix(f"{title}: ")) == pytest.approx(value, abs=1e-3)
    assert number([*rows[-1].values()][-1]) == rating.premium()


@pytest.mark.parametrize("spec", CHOICES, ids=["format 2", "every formula"])
def test_the_worked_examples_hold_with_and_without_the_cap(spec, printed):
    reader = Manual(printed(rateplan.build(spec)))
    facts, *stages = tables_in(reader.sections["Example 1"])
    risk = example_risk(reader, facts)
    assert_figures_hold(reader, Rating(reader, risk), [row for stage in stages for row in stage])
    cap, *stages = tables_in(reader.sections["A capped renewal"])
    before, expiring, limit, after = (number(row["Amount"]) for row in cap)
    rating = Rating(reader, risk, expiring)
    assert before != limit == after == rating.capped(before)
    assert_figures_hold(reader, rating, [row for stage in stages for row in stage])


def test_a_cap_on_the_premium_has_an_example_that_the_rater_confirms(printed):
    build = rateplan.build({"variables": {}, "base_rate": 333.33, "steps": [{"round": 0}], "cap": {"up": "12.5%"}})
    (cap,) = tables_in(Manual(printed(build)).sections["A capped renewal"])
    before, expiring, _, after = (number(row["Amount"]) for row in cap)
    rated = build.plan.rate(pd.DataFrame({"paid": [float(expiring)]}), expiring="paid")
    assert [before, after] == [333, 302] == rated.loc[0, ["premium", "capped_premium"]].tolist()


def test_an_example_has_round_inputs_and_prints_money_and_percentages_as_such(printed):
    spec = {
        "inputs": {"signs": {"type": "number", "missing": 0}, "books": {"type": "number", "missing": 10000}},
        "base_rate": 1000,
        "calculation": {
            "discount": "min(5% + 2.5%, 17%)",
            "sign_charge": "round(1.85 * signs / 100, 2)",
            "book_charge": "0.45 * max(books - 10000, 0) / 1000",
            "premium": "all * (1 - discount) + sign_charge + book_charge",
        },
    }
    facts, *stages = tables_in(Manual(printed(rateplan.build(spec))).sections["Example 1"])
    assert [row["Value"] for row in facts] == ["2,500", "25,000"]
    texts = [row["Calculation"] for stage in stages for row in stage]
    assert "Premium of the risk: ($1,000.00 × (1 − 7.5%)) + $46.25 + $6.75" in texts
    assert [*stages[-1][-1].values()][-1] == "$978.00"


def test_tables_print_as_typed_with_no_stand_in_and_no_plumbing(printed):
    text = printed(every_formula())
    reader = Manual(text)
    towing = reader.tables[reader.lookups["Towing (table)"]]
    assert [list(row.values())[1:] for row in towing] == [["$12.50", "$0.00"], ["$30.00"] * 2, ["Refer", "-$5.00"]]
    assert [row["Load"] for row in reader.tables[reader.lookups["Load"]]] == ["-2.50%", "1.25%", "6.00%"]
    section = next(body for title, body in reader.sections.items() if title.endswith("Value by Plan"))
    for table in list(tables_in(section))[:2]:
        assert table[3]["Plan: Gold"] == "Refer"
        assert table[2]["Plan: Full"] == "—"
    assert "1900 to 1979" in text
    assert "Has extra" not in text
    assert "has_extra" not in text


def test_a_stated_example_may_name_inputs_and_key_columns_but_no_derived_variable(printed):
    stated = {"make": "Kia", "model": "Rio", "items": "7", "start": "2026-05-01"}
    reader = Manual(printed(every_formula(documents={"examples": [stated]})))
    assert example_risk(reader, next(tables_in(reader.sections["Example 1"]))).items() >= stated.items()
    with pytest.raises(InputError, match='"is_new" is worked out from start'):
        manual(every_formula(documents={"examples": [{"is_new": "Yes"}]}))


def test_a_title_in_a_formula_stays_text(printed, tmp_path):
    build = every_formula()
    words = '“=Channel <b>*x*” is one of "Web" or "Phone"'
    assert words in plain(printed(build))
    for suffix in (".xlsx", ".html"):
        write_document(manual(build), tmp_path / f"manual{suffix}")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "manual.xlsx") for row in sheet for cell in row]
    assert any(words in str(cell.value) for cell in cells)
    assert all(cell.data_type != "f" for cell in cells)
    assert "<b>*x*" not in (tmp_path / "manual.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("max(fire + wind, least_premium)", "the greater of (Fire + Wind) and Minimum premium"),
        ("boats - (jewelry - 25000) * 2", "Boats − ((Scheduled jewelry − 25,000) × 2)"),
        ("boats / (2 * 3) / 4", "Boats ÷ (2 × 3) ÷ 4"),
        ("since < 2020-01-01 or boats < 2", "First insured is before 2020-01-01 or Boats is less than 2"),
        ("deductible == 1000.0", 'Deductible is "1000"'),
    ],
)
def test_a_formula_in_words(formula, words):
    assert formula_words(rateplan.build(FORMAT_2).plan, formula) == words
