"""What people type into the Rater and its tables: it is read as rating reads it, or is refused in its own row."""

# ruff: noqa: RUF001

from datetime import date

import openpyxl
import pytest
from workbooks.engine_cases import SPECS, Case, assert_agree, case, written
from workbooks.spreadsheets import EXPIRING, IronCalc, Job, is_error, libreoffice

import rateplan
from rateplan.documents.manual.order import order_rows
from rateplan.workbooks.engine.layout import HIDDEN

TIERS = {
    "variables": {"k": {"levels": ["A", "B"]}, "tier": {"from": "tier_of", "levels": ["Good", "Fair", "Basic"]}},
    "lookups": {"tier_of": {"by": "k", "values": {"A": "Good", "B": "Fair"}}},
    "base_rate": 100,
    "tables": {"tier": {"Good": 0.9, "Fair": 1, "Basic": 1.2}},
}
TEXTS = {
    "inputs": {"t": "text", "u": "text"},
    "variables": {"town": {"levels": ["Gießen", "O'Fallon", "Rest"], "unknown": "Rest"}},
    "base_rate": 100,
    "tables": {"town": {"Gießen": 2, "O'Fallon": 3, "Rest": 1}},
    "calculation": {"premium": "all + if(t == u, 7, 0)"},
}
ALIKE = [("straße", "STRASSE"), ("ΟΔΟΣ", "οδοσ"), ("a–b", "A-B"), ("“a”", '"a"'), ("a b\n", "a b"), ("m²", "M2")]
RARELY_ALIKE = [
    ("ＡＢ", "ab"),
    ("e\u0301", "é"),
    ("a\u2003b", "a b"),
    ("a\tb\nc", "a b c"),
    ("(120)", "-120"),
    ("1e3", "1000"),
    ("1E-3", "0.001"),
    ("€5", "5"),
    ("1 000", "1'000"),
]


def marked(engine):
    """The titles of the rows that say that they cannot be rated."""
    rows = range(1, engine.book["Rater"].max_row + 1)
    refused = (row for row in rows if str(engine.model.get_cell_value(0, row, 3)).startswith("Cannot be rated"))
    return [engine.model.get_cell_value(0, row, 1) for row in refused]


def with_cell(made, folder, sheet, cell, value):
    def change(book):
        book[sheet][cell] = value

    return made.edited(folder, change)


@pytest.mark.parametrize(
    ("change", "row", "reason"),
    [
        ({"jewelry": "abc"}, "Scheduled jewelry", "An input cannot be rated: Scheduled jewelry."),
        ({"form": "HO?"}, "Form", "An input cannot be rated: Form."),
        ({"year_built": None}, "Year built", "An input cannot be rated: Year built."),
        ({"year_built": 1800}, "1. Age of home", "An input cannot be rated: Age of home."),
        ({"effective": "2027-02-30"}, "Effective date", "An input cannot be rated: Effective date."),
        ({"effective": 2027}, "Effective date", "An input cannot be rated: Effective date."),
        ({"since": 2021}, "First insured", "An input cannot be rated: First insured."),
        ({"since": 202103}, "First insured", "An input cannot be rated: First insured."),
        ({EXPIRING: -100}, "Expiring", "The expiring amount must be"),
        ({EXPIRING: "abc"}, "Expiring", "The expiring amount must be"),
    ],
)
def test_a_bad_input_is_marked_and_named_and_nothing_else_is(change, row, reason, tmp_path):
    engine = IronCalc(case("format 2").path, tmp_path)
    engine.rate(change)
    (title,) = marked(engine)
    assert title.startswith(row)
    assert engine.value("Xoutput_reason").startswith(reason)
    assert is_error(engine.value("Xoutput_capped_premium"))


def test_an_early_date_is_taken_as_text(tmp_path):
    made = case("format 2")
    risks = [made.base_risk | {"since": "1905-07-13"}]
    assert [IronCalc(made.path, tmp_path).rate(*risks)] == made.premiums(risks)


def test_texts_that_rating_takes_for_one_are_one_in_the_rater(tmp_path):
    made = written(rateplan.load(TEXTS), tmp_path)
    risks = [{"t": t, "u": u, "town": "Rest"} for t, u in ALIKE]
    risks += [{"t": "é", "u": "e", "town": town} for town in ("GIESSEN", "Gießen", "O’Fallon", "Giesen")]
    expected = [107] * len(ALIKE) + [200, 200, 300, 100]
    assert made.premiums(risks) == expected
    assert_agree(map(IronCalc(made.path, tmp_path).rate, risks), expected)
    assert_agree(libreoffice([Job(made.path, risks)], tmp_path)[0].premiums, expected)


def test_a_rare_spelling_gives_our_premium_or_none(tmp_path):
    spec = TEXTS | {
        "variables": {"town": {"levels": ["Café", "Ｏｎｅ", "1000", "-120", "Rest"], "unknown": "Rest"}},
        "tables": {"town": {"Café": 2, "Ｏｎｅ": 3, "1000": 4, "-120": 5, "Rest": 1}},
        "calculation": {"premium": 'all + if(t == u, 7, 0) + if(t == "Ｔｗｏ", 20, 0) + if(t == "(5)", 40, 0)'},
    }
    made = written(rateplan.load(spec), tmp_path)
    pairs = [*RARELY_ALIKE, *((u, t) for t, u in RARELY_ALIKE), ("two", "x"), ("-5", "x")]
    risks = [{"t": t, "u": u, "town": "Rest"} for t, u in pairs]
    risks += [{"t": "a", "u": "b", "town": town} for town in ("Cafe\u0301", "one", "1e3", "1 000", "(120)", "−120")]
    ours = made.premiums(risks)
    assert min(ours) > 100
    plain = [{"t": text, "u": "1", "town": text} for text in ("1-4", "1 - 4", "3+", "2E", "E2", "1.2.3", "東京", "é")]
    plain.append({"t": "a", "u": "A", "town": "Ｏｎｅ"})
    (answers,) = libreoffice([Job(made.path, risks + plain)], tmp_path)
    for theirs in (list(map(IronCalc(made.path, tmp_path).rate, risks + plain)), answers.premiums):
        for risk, premium, own in zip(risks, theirs, ours, strict=False):
            assert is_error(premium) or premium == own, risk
        assert_agree(theirs[len(risks) :], [100] * 8 + [307])


@pytest.mark.parametrize(("level", "premium"), [("Basic", 120), ("good ", 90), ("Refer", None)])
def test_a_lookup_may_give_a_level_that_it_did_not(level, premium, tmp_path):
    path = with_cell(written(rateplan.load(TIERS), tmp_path), tmp_path, "tier_of", "B3", level)
    assert Case(rateplan.load(path), tmp_path).premiums([{"k": "B"}]) == [premium]
    assert_agree([IronCalc(path, tmp_path).rate({"k": "B"})], [premium])


@pytest.mark.parametrize(("level", "premium"), [("Basic", 120), ("Good", 95), ("good", None)])
def test_a_level_that_a_formula_tests_for_must_keep_its_spelling(level, premium, tmp_path):
    spec = TIERS | {"calculation": {"premium": 'all + if(tier_of == "Good", 5, 0)'}}
    path = with_cell(written(rateplan.load(spec), tmp_path), tmp_path, "tier_of", "B3", level)
    assert_agree([IronCalc(path, tmp_path).rate({"k": "B"})], [premium])


@pytest.mark.parametrize("word", ["refer", "Refer", " REFER ", "Not offered"])
@pytest.mark.parametrize(("sheet", "cell"), [("territory", "B2"), ("least_premium", "B2")])
def test_any_cell_may_be_made_one_that_is_not_offered(sheet, cell, word, tmp_path):
    path = with_cell(case("format 2"), tmp_path, sheet, cell, word)
    engine = IronCalc(path, tmp_path)
    assert engine.value("Xoutput_reason").startswith(f"Not offered in the table {sheet}.")
    risks = case("format 2").risks(20)
    assert_agree(map(engine.rate, risks), Case(rateplan.load(path), tmp_path).premiums(risks))


def test_a_point_of_a_curve_that_is_not_offered_leaves_the_next_point(tmp_path):
    spec = {"variables": {"a": {"range": [0, 20], "base": 0}}, "base_rate": 100, "tables": {"a": {0: 1, 10: 2, 20: 3}}}
    path = with_cell(written(rateplan.load(spec), tmp_path), tmp_path, "a", "B4", "Refer")
    risks = [{"a": 5}, {"a": 10}, {"a": 11}]
    assert Case(rateplan.load(path), tmp_path).premiums(risks) == [150, 200, None]
    assert_agree(map(IronCalc(path, tmp_path).rate, risks), [150, 200, None])


def test_a_spoilt_cell_names_its_table(tmp_path):
    engine = IronCalc(with_cell(case("format 2"), tmp_path, "territory", "B2", "tbd"), tmp_path)
    assert engine.value("Xoutput_reason").startswith("A cell of the table territory is spoilt")


def test_notes_to_the_right_may_run_on_below_any_table(tmp_path):
    def change(book):
        for name in set(book.sheetnames) - {"Rater", "Columns", *HIDDEN}:
            sheet = book[name]
            row, column = sheet.max_row, sheet.max_column
            sheet.cell(1, column + 1, "Notes")
            sheet.cell(row + 1, column + 1, "checked")
            sheet.cell(row + 3, column + 3, date(2027, 1, 1))

    made = case("format 2")
    path = made.edited(tmp_path, change)
    risks = made.risks(10)
    assert Case(rateplan.load(path), tmp_path).premiums(risks) == made.premiums(risks)
    assert_agree(map(IronCalc(path, tmp_path).rate, risks), made.premiums(risks))


def test_a_factor_below_a_table_with_no_key_is_no_note(tmp_path):
    with pytest.raises(rateplan.InputError, match="cell A6: territory is empty"):
        rateplan.load(with_cell(case("format 2"), tmp_path, "territory", "C6", 1.2))


def test_the_rater_has_the_manuals_step_numbers_and_units():
    rows = {row[0].value: row for row in openpyxl.load_workbook(case("format 2").path)["Rater"]}
    order = order_rows(rateplan.build(SPECS["format 2"]))
    numbers = {row.first.subject: row.number for row in order if row.kind == "line"}
    assert rows[f"{numbers['discount']}. Protective devices discount"][2].number_format == "#,##0.0%"
    assert rows[f"{numbers['boat_charge']}. Boat charge"][2].number_format == "\\$#,##0.00"


def test_each_part_of_a_key_has_a_drop_down():
    book = openpyxl.load_workbook(case("format 2").path)
    lists = {str(rule.sqref): rule.formula1 for rule in book["Rater"].data_validations.dataValidation}
    keys = [key.split(" | ") for key in case("format 2").plan.variables["territory"].mapping]
    for at, column in enumerate(("county", "town")):
        ((_, cell),) = book.defined_names[f"Xinput_{column}"].destinations
        span = lists[cell.replace("$", "")].partition("!")[2]
        assert {each.value for (each,) in book["Workings lists"][span]} == {key[at] for key in keys}


@pytest.mark.parametrize(("examples", "level"), [([], "No"), ([{"pool": "Heated"}], "Heated")])
def test_the_rater_opens_on_the_first_example_or_on_levels_with_no_charge(examples, level, tmp_path):
    spec = {
        "variables": {"pool": {"levels": ["Yes", "Heated", "No"], "base": "Yes"}},
        "base_rate": 100,
        "tables": {"pool": {"Yes": 1.2, "Heated": 1.3, "No": 1}},
        "documents": {"examples": examples},
    }
    rateplan.write(rateplan.build(spec), tmp_path, ["engine"])
    assert IronCalc(tmp_path / "engine.xlsx", tmp_path).value("Xinput_pool") == level


def test_a_range_that_became_a_date_is_not_rated_as_unknown(tmp_path):
    variables = {"units": {"levels": ["1-4", "Rest"], "unknown": "Rest"}}
    plan = rateplan.load({"variables": variables, "base_rate": 100, "tables": {"units": {"1-4": 2, "Rest": 1}}})
    made = written(plan, tmp_path)
    risks = [{"units": each} for each in ("1-4", "5-9", "7", "May", "2027-01-04", "1/4/2027", "4-Jan", "Jan 4")]
    expected = [200, 100, 100, 100, None, None, None, None]
    assert made.premiums(risks) == expected
    engine = IronCalc(made.path, tmp_path)
    assert_agree(map(engine.rate, risks), expected)
    assert is_error(engine.rate({"units": 46391}))
