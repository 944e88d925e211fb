import re
import zipfile

import openpyxl
import pytest
from workbooks.engine_cases import NAMES, Case, case, written
from workbooks.spreadsheets import IronCalc, libreoffice

import rateplan

COUNTS = dict.fromkeys(NAMES, 100) | {"awkward": 300, "demo": 200}
REFUSED = [
    {"Class code": "b"},
    {"Class code": "02"},
    {"Class code": "*"},
    {"Class code": "?"},
    {"Class code": None},
    {"Class_code": "Frame"},
    {"Class_code": "f"},
    {"zip": 6001},
    {"zip": "x1"},
    {"größe": "farm"},
    {"größe": "Farm "},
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
    {"paid": "yes"},
]
ACCEPTED = [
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
EXCEL_2016 = "AND EXACT IF IFERROR INDEX INT ISNUMBER MATCH MAX MIN NA OR PRODUCT ROUND SUM TRIM VALUE"


def agree(found, expected):
    return found == pytest.approx(expected, rel=1e-12, abs=0)


def is_error(value):
    return isinstance(value, str) and value.startswith("#")


def changed(changes):
    return [case("awkward").base_risk | change for change in changes]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return IronCalc(case("awkward").path, tmp_path_factory.mktemp("awkward"))


@pytest.mark.parametrize("name", NAMES)
def test_ironcalc_gives_the_saved_values_and_then_our_premiums(name, tmp_path):
    engine, saved = IronCalc(case(name).path, tmp_path), openpyxl.load_workbook(case(name).path, data_only=True)
    for at, sheet in enumerate(engine.book):
        formulas = [(cell.row, cell.column) for row in sheet for cell in row if cell.data_type == "f"]
        assert bool(formulas) == (sheet.title in ("Rater", "Workings"))
        values = {place: saved[sheet.title].cell(*place).value for place in formulas}
        assert {place: engine.model.get_cell_value(at, *place) for place in formulas} == pytest.approx(values)
    risks = case(name).risks(COUNTS[name])
    assert agree([engine.rate(risk) for risk in risks], case(name).premiums(risks))


def test_libreoffice_gives_our_premiums_and_saves_a_workbook_that_reads_back(tmp_path):
    jobs = [(name, case(name).risks(COUNTS[name])) for name in NAMES] + [("awkward", changed(ACCEPTED))]
    jobs += [("awkward", changed(REFUSED))]
    *rated, (refused, _) = libreoffice([(case(name).path, risks) for name, risks in jobs], tmp_path)
    assert sum(len(premiums) for premiums, _ in rated) >= 1000
    assert [change for change, value in zip(REFUSED, refused, strict=True) if not is_error(value)] == []
    for (name, risks), (premiums, saved) in zip(jobs, rated, strict=False):
        assert agree(premiums, case(name).premiums(risks)), name
        assert agree(Case(rateplan.load(saved), tmp_path).premiums(risks), premiums), name


@pytest.mark.parametrize("change", REFUSED, ids=str)
def test_a_risk_outside_the_plan_gets_an_error_and_no_premium(awkward, change):
    assert is_error(awkward.rate(*changed([change])))


@pytest.mark.parametrize("change", ACCEPTED, ids=str)
def test_inputs_may_be_text_or_numbers_and_need_not_suit_an_absent_coverage(awkward, change):
    risks = changed([change])
    assert agree([awkward.rate(*risks)], case("awkward").premiums(risks))


def test_each_coverage_has_its_own_output(awkward):
    for risk in case("awkward").test_risks[:30]:
        awkward.rate({column: risk[column] for column in awkward.names})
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

    path, risks = case("awkward").edited(tmp_path, change), case("awkward").risks(60)
    engine, again = IronCalc(path, tmp_path), Case(rateplan.load(path), tmp_path)
    assert agree([engine.rate(risk) for risk in risks], again.premiums(risks))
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


@pytest.mark.parametrize("name", ["awkward", "homeowners", "random 1"])
def test_formulas_keep_to_excel_2016_and_its_limits(name):
    with zipfile.ZipFile(case(name).path) as archive:
        text = "".join(archive.read(each).decode() for each in archive.namelist() if "worksheets/sheet" in each)
    formulas = re.findall("<f>(.*?)</f>", text)
    assert max(map(len, formulas)) < 8192
    assert set(re.findall(r"([A-Za-z_.]+)\(", " ".join(formulas))) <= set(EXCEL_2016.split())
