import html
import itertools
import re
import zipfile
from datetime import datetime

import openpyxl
import pytest
from openpyxl.utils.datetime import to_excel
from workbooks.engine_cases import NAMES, Case, assert_agree, case, written
from workbooks.spreadsheets import AS_OPENED, EXPIRING, IronCalc, Job, is_error, libreoffice

import rateplan

COUNTS = dict.fromkeys(NAMES, 100) | {"awkward": 300, "demo": 200}
REFUSED = [
    {"Class code": "b"},
    {"Class code": "02"},
    {"Class code": "*"},
    {"Class code": "?"},
    {"Class code": None},
    {"Class_code": "Frame"},
    {"zip": 6001},
    {"größe": None},
    {"age": -0.001},
    {"age": None},
    {"age": " "},
    {"age": "old"},
    {"age": "1-4"},
    {"age": "12:30"},
    {"score": "high"},
    {"aoi": 900_000.01},
    {"aoi": None},
    {"factor": -0.01},
    {"factor": 2.51},
    {"wind": "Partly"},
    {"roof": None},
]
ACCEPTED = [
    {"zip": "NA"},
    {"zip": "0?"},
    {"größe": "*"},
    {"share": "1000"},
    {"aoi": "$203,000"},
    {"score": "N/A"},
    {"paid": "yes"},
    {"größe": "Farm "},
    {"größe": "farm"},
    {"zip": "x1"},
    {"Class_code": "f"},
    {"Class code": 1},
    {"zip": 6002},
    {"zip": "99999"},
    {"zip": None},
    {"share": 0.5},
    {"share": 2.5},
    {"share": 1000},
    {"share": 1000.5},
    {"age": "25"},
    {"aoi": "203000.50"},
    {"aoi": 1},
    {"score": "-0.5"},
    {"score": -1e9},
    {"wind": "Excluded", "roof": None},
    {"age": 25, "roof": "Straw"},
]
EXCEL_2010 = """ABS AND CLEAN COUNTIF DATE DAY ERROR.TYPE EXACT EXP FIND IF IFERROR INDEX INDIRECT INT ISERROR ISNA
ISNUMBER LEFT LEN LN LOG10 LOWER MAX MID MIN MONTH N NA NOT OR POWER RIGHT ROUND ROW SIGN SQRT
REPT SUBSTITUTE SUMPRODUCT TRIM VALUE YEAR"""


def changed(changes):
    return [case("awkward").base_risk | change for change in changes]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return IronCalc(case("awkward").path, tmp_path_factory.mktemp("awkward"))


@pytest.mark.parametrize("name", NAMES)
def test_ironcalc_gives_the_saved_values_and_then_our_premiums(name, tmp_path):
    engine = IronCalc(case(name).path, tmp_path)
    saved = openpyxl.load_workbook(case(name).path, data_only=True)["Rater"]
    with_formulas = {sheet.title for sheet in engine.book for row in sheet for cell in row if cell.data_type == "f"}
    assert with_formulas == {"Rater", "Workings"}
    for cell in (cell for row in engine.book["Rater"] for cell in row if cell.data_type == "f"):
        found = engine.model.get_cell_value(0, cell.row, cell.column)
        value = saved[cell.coordinate].value
        if isinstance(value, datetime):
            value = to_excel(value)
        assert is_error(found) if is_error(value) else found == pytest.approx("" if value is None else value), cell
    risks = case(name).risks(COUNTS[name])
    assert_agree([engine.rate(risk) for risk in risks], case(name).premiums(risks))


def test_libreoffice_gives_our_premiums_and_saves_a_workbook_that_reads_back(tmp_path):
    jobs = [(name, case(name).risks(COUNTS[name])) for name in NAMES]
    jobs += [("awkward", changed(ACCEPTED + REFUSED))]
    rated = libreoffice([Job(case(name).path, risks, [AS_OPENED]) for name, risks in jobs], tmp_path)
    for (name, risks), answers in zip(jobs, rated, strict=True):
        assert_agree(answers.premiums, case(name).premiums(risks))
        assert_agree(answers.premiums, Case(rateplan.load(answers.saved), tmp_path).premiums(risks))
        assert [bool(reason) for reason in answers.reasons] == list(map(is_error, answers.premiums))


@pytest.mark.parametrize("change", REFUSED, ids=str)
def test_a_risk_outside_the_plan_gets_an_error_and_no_premium(awkward, change):
    assert is_error(awkward.rate(*changed([change])))


@pytest.mark.parametrize("change", ACCEPTED, ids=str)
def test_inputs_may_be_text_or_numbers_and_need_not_suit_an_absent_coverage(awkward, change):
    risks = changed([change])
    assert [awkward.rate(*risks)] == case("awkward").premiums(risks)


def test_each_coverage_has_its_own_output(awkward):
    for risk in case("awkward").test_risks[:30]:
        awkward.rate({column: risk[column] for column in awkward.names if column != EXPIRING})
        assert awkward.value("Xoutput_premium_fire") == risk["expected_premium_fire"]
        assert awkward.value("Xoutput_premium_wind_storm") == risk["expected_premium_wind storm"]


def test_a_legal_column_keeps_its_name_and_an_awkward_one_gets_another(awkward):
    assert awkward.names["Class_code"] == "Xinput_Class_code"
    assert awkward.names["Class code"] == "Xinput_Class_code_2"


@pytest.mark.parametrize(
    ("rate", "factor", "places", "premium"),
    [(262.5, 1, 0, 263), (1.0625, 1, 3, 1.063), (2.675, 1, 2, 2.68), (100, 1.005, 0, 101), (1.15, 100, -1, 120)],
)
def test_a_half_goes_up_despite_binary_floats(rate, factor, places, premium, tmp_path):
    spec = {"variables": {"x": None}, "base_rate": rate, "tables": {"x": {"a": factor}}, "steps": [{"round": places}]}
    assert IronCalc(written(rateplan.load(spec), tmp_path).path, tmp_path).rate({"x": "a"}) == premium


def test_edits_to_the_tables_move_the_rater_and_the_plan_alike(tmp_path):
    def change(book):
        book["Base rates"]["C2"] = 150
        book["walls"]["B2"] = 1.23456
        book["age x aoi"]["D7"] = 1.5
        book["age x aoi each additional"]["D3"] = 0.05
        book["territory mapping"]["B2"] = "A"
        next(row for row in book["Calculation"] if row[2].value == "fee")[7].value = 99

    path = case("awkward").edited(tmp_path, change)
    risks = case("awkward").risks(60)
    engine = IronCalc(path, tmp_path)
    again = Case(rateplan.load(path), tmp_path)
    assert_agree([engine.rate(risk) for risk in risks], again.premiums(risks))
    assert all(new != old for new, old in zip(again.premiums(risks), case("awkward").premiums(risks), strict=True))


@pytest.mark.parametrize(
    ("sheet", "cells"),
    [
        ("walls", {"B3": None}),
        ("walls", {"B3": "tbd"}),
        ("walls", {"A2": "Masonry", "A3": "Frame"}),
        ("Base rates", {"C2": None}),
    ],
)
def test_a_spoilt_or_sorted_table_gives_no_premium(sheet, cells, tmp_path):
    def change(book):
        for cell, value in cells.items():
            book[sheet][cell] = value

    assert is_error(IronCalc(case("awkward").edited(tmp_path, change), tmp_path).value("Xoutput_premium"))


def assert_within_excels_limits(path):
    with zipfile.ZipFile(path) as archive:
        text = "".join(archive.read(each).decode() for each in archive.namelist() if "worksheets/sheet" in each)
    formulas = [html.unescape(formula) for formula in re.findall("<f>(.*?)</f>", text)]
    assert max(map(len, formulas)) < 8192
    assert all(len(text) < 255 for formula in formulas for text in re.findall('"[^"]*"', formula))
    bare = [re.sub("\"[^\"]*\"|'[^']*'", "", formula) for formula in formulas]
    assert max(max(itertools.accumulate((c == "(") - (c == ")") for c in formula)) for formula in bare) < 64
    assert set(re.findall(r"([\w.]+)\(", " ".join(bare))) <= set(EXCEL_2010.split())


@pytest.mark.parametrize("name", ["awkward", "formulas", "format 2", "homeowners", "random 1"])
def test_formulas_keep_to_excel_2010_and_its_limits(name):
    assert_within_excels_limits(case(name).path)


def test_a_formula_beyond_excels_limits_is_split(tmp_path):
    nested = "a"
    for depth in range(24):
        nested = f"round(if(a > {depth}.5 or t == 'x', {nested} - 0.015, 1), 2)"
    lines = {
        "long": " + ".join(f"a * {number}.5" for number in range(900)),
        "deep": nested,
        "widest": f"max({', '.join(f'a - {number}' for number in range(250))})",
        "worded": f"if(t == '{'SORT(x) ' * 50}', 7, 0)",
        "premium": "round(all + long + deep + widest + worded, 2)",
    }
    made = written(
        rateplan.load({"inputs": {"a": "number", "t": "text"}, "base_rate": 1, "calculation": lines}), tmp_path
    )
    assert_within_excels_limits(made.path)
    risks = [{"a": 30.1, "t": "SORT(x) " * 50}, {"a": 7, "t": "y"}, {"a": 2, "t": "X"}]
    assert_agree(map(IronCalc(made.path, tmp_path).rate, risks), made.premiums(risks))
