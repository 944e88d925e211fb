from dataclasses import replace

import openpyxl
import pytest
from workbooks.engine_cases import NAMES, SPECS, Case, case, written

import rateplan
from rateplan.errors import InputError
from rateplan.passes.tabulate import round_plan, tabulate
from rateplan.plan.pages import Page
from rateplan.plan.store import plan_fingerprint
from rateplan.workbooks.engine.layout import PLAN_SHEETS


def filed(plan):
    """All of a plan that a workbook must keep."""
    tables = {
        (owner, table.name): (
            table.keys,
            table.cell_values,
            table.decimals,
            table.each_additional,
            table.title,
            table.unit,
        )
        for page in (*plan.pages, *(Page(table.name, {"lookups": table}) for table in plan.lookups))
        for owner, table in page.tables.items()
    }
    coverages = [(each.name, each.title, each.when, each.steps, each.base_rate) for each in plan.coverages]
    variables = [plan.variables[name] for name in plan.used()]
    facts = plan.name, plan.filing, plan.factor_decimals, plan.base_rate_decimals
    formulas = plan.inputs, plan.named_lines, plan.referrals
    return facts, formulas, plan.cap, plan.steps, variables, coverages, tables


@pytest.mark.parametrize("name", NAMES)
def test_a_workbook_reads_back_as_the_plan_that_was_filed(name):
    again = rateplan.load(case(name).path)
    assert filed(again) == filed(case(name).plan)
    assert plan_fingerprint(again) == plan_fingerprint(case(name).plan)
    assert all(table.indicated == table.factors for each in again.coverages for table in each.tables)


@pytest.mark.parametrize("name", ["awkward", "demo", "format 2"])
def test_the_plan_read_back_can_be_built_again(name, tmp_path):
    again = rateplan.load(case(name).path)
    assert filed(round_plan(tabulate(again))) == filed(again)
    assert filed(rateplan.load(written(again, tmp_path).folder)) == filed(again)
    assert filed(rateplan.load(tmp_path / "engine.xlsx")) == filed(again)


def test_last_years_workbook_is_this_years_current_plan(tmp_path):
    book = case("awkward").folder / "engine_tables/test_risks.csv"
    built = rateplan.compare(case("awkward").path, SPECS["awkward"], book)
    assert built.dislocation.summary()["change"] == 0


def test_sorted_rows_notes_and_empty_rows_change_nothing(tmp_path):
    def change(book):
        for name in ("age x aoi", "age x aoi each additional", "class", "Calculation"):
            sheet = book[name]
            for row in list(sheet.values)[:0:-1]:
                sheet.append(row)
                if row[0] == "=5+ years":
                    sheet.cell(sheet.max_row, 1).data_type = "s"
            sheet.delete_rows(2, sheet.max_row // 2)
            sheet.insert_rows(3)
            sheet.cell(1, 20, "Notes")
            sheet.cell(2, 20, "checked")
        book.create_sheet("Mine")["A1"] = "hello"

    risks = case("awkward").risks(50)
    again = rateplan.load(case("awkward").edited(tmp_path, change))
    assert Case(again, tmp_path).premiums(risks) == case("awkward").premiums(risks)


def test_a_factor_typed_with_more_decimals_keeps_them(tmp_path):
    again = rateplan.load(case("awkward").edited(tmp_path, lambda book: book["walls"].cell(2, 2, 1.23456)))
    table = again.coverage("fire").table("walls")
    before = case("awkward").plan.coverage("fire").table("walls")
    assert (table.factors, table.decimals) == ((1.23456, 0.95), 5)
    assert replace(again.coverage("wind storm").table("walls"), source=before.source) == before


@pytest.mark.parametrize(
    ("sheet", "cell", "value", "message"),
    [
        ("walls", "B2", "tbd", 'sheet "walls", cell B2: "tbd" is not a number'),
        ("walls", "B2", None, 'sheet "walls", cell B2: fire factor is empty'),
        ("walls", "B2", 0, 'sheet "walls", cell B2: fire factor is 0'),
        ("walls", "B2", "=B3*2", 'sheet "walls", cell B2: "=B3\\*2" is a formula with no saved value'),
        ("walls", "A2", "Frme", 'sheet "walls", cell A2: "Frme" .* Did you mean "Frame"'),
        ("walls", "A2", "Masonry", 'sheet "walls", cell A3: row 2 has the same keys'),
        ("walls", "A1", "Walls?", 'sheet "walls": row 1 names no variable'),
        ("walls", "B1", "Fire", 'sheet "walls": row 1 needs exactly one column "fire factor"'),
        ("young", "B2", 4, 'sheet "young", cell A2: this band is not on the sheet "Levels"'),
        ("age x aoi", "C3", 199_000, 'sheet "age x aoi": there is no row for age 0 to 9, aoi 200,000'),
        ("age x aoi each additional", "C3", 5, 'each additional", cell C3: it differs from the first row'),
        ("territory mapping", "B2", "02", 'sheet "territory mapping", cell B2: "02"'),
        ("territory mapping", "A3", "06001", 'sheet "territory mapping", cell A3: "06001" is also in row 2'),
        ("Base rates", "C2", -5, 'sheet "Base rates", cell C2: base_rate is -5'),
        ("Base rates", "A2", "flood", 'sheet "Calculation", cell A2: "fire"'),
        ("Calculation", "C3", "multiply", 'sheet "Calculation", cell C3: "multiply"'),
        ("Calculation", "B3", 1, 'sheet "Calculation", cell B3: another operation has this number'),
        ("Calculation", "B3", 99, 'sheet "Calculation", cell B3: base rates and tables come before'),
        ("Calculation", "E3", "gone", 'sheet "Calculation", cell E3: "gone"'),
        ("Calculation", "G3", 1e9, 'sheet "Calculation", cell G3: 1000000000 is not a number of decimals'),
        ("Conditions", "C2", "Some", 'sheet "Conditions", cell C2: "Some"'),
        ("Variables", "G2", "zz", 'sheet "Variables", cell G2: "zz"'),
        ("Levels", "E30", 7, 'sheet "Levels", cell E30: a band must end where the next starts'),
        ("Manifest", "B3", 3, 'sheet "Manifest", cell B3: this release reads format versions 1 to 2'),
    ],
)
def test_a_damaged_cell_is_named(sheet, cell, value, message, tmp_path):
    def change(book):
        book[sheet][cell] = value

    with pytest.raises(InputError, match=message):
        rateplan.load(case("awkward").edited(tmp_path, change))


@pytest.mark.parametrize(
    ("sheet", "cell", "value", "message"),
    [
        ("Lines", "D2", "min(alarm_credit,", 'sheet "Lines", cell D2: cannot read'),
        ("Lines", "D2", "alarm_credt + sprinkler_credit", 'sheet "Lines", cell D2: .* Did you mean "alarm_credit"'),
        ("Lines", "D2", "__import__('os')", 'sheet "Lines", cell D2: .* is not a known function'),
        ("Lines", "D3", "premium", 'sheet "Lines", cell D\\d: it is part of a circle'),
        ("Lines", "D2", "alarm_credit", 'sheet "Lookups", cell A6: the premium never reads it'),
        ("Lines", "C4", 'replacement == "Z"', 'sheet "Lines", cell C4: replacement is never "Z"'),
        ("Calculation", "I8", "1 - effective", 'sheet "Calculation", cell I8: effective is a date'),
        ("Calculation", "H8", 2, 'sheet "Calculation", cell H8: this step has a formula too'),
        ("Variables", "E5", "effective", 'sheet "Variables", cell E5: it gives a value of the type date'),
        ("Referrals", "A2", "home_age", 'sheet "Referrals", cell A2: home_age is a number, where a condition'),
        ("Inputs", "D2", "day", 'sheet "Inputs", cell D2: "day" is not known'),
        ("Inputs", "E2", "soon", 'sheet "Inputs", cell E2: "soon" is not a date'),
        ("Cap", "C2", "peril", 'sheet "Cap", cell C2: .* Did you mean "perils"'),
        ("Cap", "A2", -0.1, 'sheet "Cap", cell A2: .* below zero'),
        ("least_premium", "B2", 240.5, 'sheet "Cap", cell D2: the capped amount no longer has these decimals'),
        ("since", "B2", "2015-13-01", 'sheet "since", cell B2: "2015-13-01" is not a date'),
        ("amount x deductible", "A2", 60_000, "there is no row for amount 50,000, deductible 500"),
    ],
)
def test_an_edited_formula_is_checked_and_its_cell_is_named(sheet, cell, value, message, tmp_path):
    def change(book):
        book[sheet][cell] = value

    with pytest.raises(InputError, match=message):
        rateplan.load(case("format 2").edited(tmp_path, change))


def test_of_several_steps_with_formulas_the_faulty_one_is_named(tmp_path):
    spec = {"inputs": {"a": "number"}, "base_rate": 10, "steps": [{"fee": "a + 1"}, {"factor": "a * 2"}]}
    made = written(rateplan.load(spec), tmp_path)
    with pytest.raises(InputError, match='sheet "Calculation", cell I5: "b" is no input'):
        rateplan.load(made.edited(tmp_path, lambda book: book["Calculation"].cell(5, 9, "b * 2")))


@pytest.mark.parametrize("sheet", [*PLAN_SHEETS, "walls mapping"])
def test_a_deleted_sheet_is_an_error(sheet, tmp_path):
    with pytest.raises(InputError, match=f'"{sheet}"'):
        rateplan.load(case("awkward").edited(tmp_path, lambda book: book.remove(book[sheet])))


def test_another_workbook_is_refused_with_the_way_out(tmp_path):
    openpyxl.Workbook().save(tmp_path / "rates.xlsx")
    with pytest.raises(InputError, match=r'rates.xlsx: no sheet "Manifest" .* under `tables:`'):
        rateplan.load(tmp_path / "rates.xlsx")
