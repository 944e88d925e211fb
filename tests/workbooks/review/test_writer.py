import itertools
import zipfile

import ironcalc
import openpyxl
import pandas as pd
import pytest
from reviewing import Reviewer, current, experience, revision, two_perils

import rateplan
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.writer import write_review


def written(build, folder):
    write_review(build, path := folder / "review.xlsx")
    return path


def opening(book):
    """The first sheet's cells, by table and header."""
    rows = itertools.dropwhile(lambda row: row[0].value != "Table", book.worksheets[0])
    headers, *lines = itertools.takewhile(lambda row: row[0].value, rows)
    return {line[0].value: {header.value: cell for header, cell in zip(headers, line, strict=True)} for line in lines}


def in_ironcalc(path):
    """A function from a cell to its value, recalculated."""
    model, names = ironcalc.load_from_xlsx(str(path), "en", "UTC"), openpyxl.load_workbook(path).sheetnames
    model.evaluate()
    return lambda cell: model.get_cell_value(names.index(cell.parent.title), cell.row, cell.column)


def assert_cached_values_are_right(path, value_of):
    cached = openpyxl.load_workbook(path, data_only=True)
    formulas = [
        cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row if cell.data_type == "f"
    ]
    assert formulas
    for cell in formulas:
        assert value_of(cell) == pytest.approx(cached[cell.parent.title][cell.coordinate].value, rel=1e-8, abs=1e-4)


@pytest.mark.parametrize("make", [revision, two_perils, lambda: rateplan.Build(current())])
def test_cached_values_equal_a_recalculation(make, tmp_path):
    path = written(make(), tmp_path)
    assert_cached_values_are_right(path, in_ironcalc(Reviewer(path).save(tmp_path / "stripped.xlsx")))


def test_libreoffice_agrees_and_its_copy_reads_back(built, resave, tmp_path):
    path = written(built, tmp_path)
    saved = openpyxl.load_workbook(resave(Reviewer(path).save(tmp_path / "stripped.xlsx")), data_only=True)
    assert_cached_values_are_right(path, lambda cell: saved[cell.parent.title][cell.coordinate].value)
    edited = Reviewer(path).select("Zone", "=5+ years", "=1.5/2").reverse("Zone").save(tmp_path / "edited.xlsx")
    (change,) = apply_reviews(built.plan, [resave(edited)]).trail[-1].changes
    assert (change.cell, change.after) == (("=5+ years",), 0.75)


def test_an_edit_shows_what_rating_the_book_again_would(built, tmp_path):
    reviewer = Reviewer(written(built, tmp_path)).select("Zone", "A", 1.8).reverse("Zone")
    value_of = in_ironcalc(reviewer.save(tmp_path / "edited.xlsx"))
    book = experience().head(2000).query("zone == 'A'")
    moved = built.plan.rate(book)["premium"].sum() * (1.8 / built.plan.table("zone")["factor"]["A"] - 1)
    sent = built.diagnosis.table("zone")["impact"]["A"]
    for cell in (reviewer.book["Zone"]["B3"], opening(reviewer.book)["Zone"]["Your edits"]):
        assert value_of(cell) == pytest.approx(moved, rel=1e-4)
    assert value_of(reviewer.cell("Zone", "A", "Credit or surcharge")) == pytest.approx(0.8)
    assert value_of(reviewer.cell("Zone", "A", "Premium impact")) == pytest.approx(moved + sent, rel=1e-4)
    assert value_of(reviewer.cell("Zone", "A", "Change")) == pytest.approx(1.8 / 1.5 - 1)


def test_the_matrices_follow_an_edit_through_a_sort(built, tmp_path):
    reviewer = Reviewer(written(built, tmp_path)).select("Zone by Alarm", ("1", "Yes"), 0.5).reverse("Zone by Alarm")
    value_of, grid = in_ironcalc(reviewer.save(tmp_path / "edited.xlsx")), reviewer.book["Grid Zone by Alarm"]
    mains = built.plan.table("zone")["selected"]["1"] * built.plan.table("alarm")["selected"]["Yes"]
    captions = ["Current combined, by Alarm", "Combined, by Alarm", "Change, by Alarm", "Adjustments, by Alarm"]
    assert [cell.value for cell in grid[3] if cell.value] == captions
    assert (grid["A6"].value, grid["C4"].value) == ("1", "Yes")
    shown = [value_of(grid[f"{column}6"]) for column in "CFIL"]
    assert shown == pytest.approx([1.2, 0.5 * mains, 0.5 * mains / 1.2 - 1, 0.5], rel=1e-3)
    assert value_of(reviewer.cell("Zone by Alarm", ("1", "Yes"), "Change")) == shown[2]


def test_it_opens_on_what_customers_will_see_and_the_tables_that_change(tmp_path):
    levels = {"zone": ["a", "b"], "pool": ["No", "Yes"], "dog": ["No", "Yes"], "scale": ["0", "1"]}
    variables = {name: {"levels": own, "base": own[0]} for name, own in levels.items()}
    tables = {name: {own[0]: 1, own[1]: 1.25} for name, own in levels.items()}
    before = current(variables=variables, tables=tables)
    book = pd.DataFrame({"zone": ["a", "b"], "pool": "No", "dog": ["Yes", "No"], "scale": "0"})
    del tables["dog"], variables["dog"]
    tables |= {"zone": {"a": 1, "b": 2}, "scale": tables["scale"] | {"locked": True}}
    stated = {"variables": variables, "tables": tables, "base_rate": 500, "cap": {"up": "20%"}}
    book = openpyxl.load_workbook(written(rateplan.build(stated, book=book, current=before), tmp_path))
    assert book.active["A2"].value.startswith("Customers will see 0.0% in all, from $1,250 to $1,250.")
    assert book.active["A3"].value.endswith("the change is +20.0%.")
    lines = opening(book)
    shown = [[line[header].value for header in ("Table", "Status", "Highest change")] for line in lines.values()]
    assert shown[:3] == [
        ["Zone", "Changed", pytest.approx(0.6)],
        ["Dog", "Dropped", pytest.approx(-0.2)],
        ["Pool", "Unchanged", None],
    ]
    assert [lines[title]["Part of the change"].value for title in ("Zone", "Dog")] == [375, -125]
    assert lines["Zone"]["Table"].hyperlink.location == "Zone!A1"
    assert "Locked" in lines["Scale"]["Note"].value
    assert book["Scale"].protection.sheet
    assert "Indicated" not in [cell.value for cell in book["Zone"][4]]


def test_coverages_stand_in_columns_under_their_titles(tmp_path):
    built = two_perils(coverages={"fire": {"title": "Fire and smoke"}, "theft": {}})
    reviewer = Reviewer(written(built, tmp_path)).select("Zone", "A", 1.8, coverage="Theft").reverse("Zone")
    fire = built.plan.table("zone", "fire")["factor"]["A"]
    assert reviewer.cell("Zone", "A", "Selected: Fire and smoke").value == fire
    assert reviewer.book["Zone"].max_row == 4 + 5
    theft = built.diagnosis.table("zone", "theft").loc["A"]
    typed = theft["premium"] * (1.8 / theft["selected"] - 1)
    value_of = in_ironcalc(reviewer.save(tmp_path / "edited.xlsx"))
    assert value_of(reviewer.book["Zone"]["B3"]) == pytest.approx(typed)
    sent = theft["impact"] + built.diagnosis.table("zone", "fire")["impact"]["A"]
    assert value_of(reviewer.cell("Zone", "A", "Premium impact")) == pytest.approx(sent + typed)


def test_each_table_has_a_chart_text_stays_text_and_bytes_repeat(built, tmp_path):
    first = written(built, tmp_path).read_bytes()
    path = written(revision(), tmp_path)
    assert path.read_bytes() == first
    assert sum("charts/chart" in name for name in zipfile.ZipFile(path).namelist()) == len(built.plan.pages)
    assert Reviewer(path).cell("Zone", "=5+ years", "Zone").data_type == "s"


def test_titles_that_repeat_a_header_or_a_sheet_stay_apart(tmp_path):
    titles = {"a": "Selected", "b": "Record", "c": "Record"}
    variables = {name: {"title": title, "levels": ["x", "y"], "base": "x"} for name, title in titles.items()}
    plan = current(variables=variables, tables={name: {"x": 1, "y": 1.1} for name in titles})
    path = written(rateplan.Build(plan), tmp_path)
    Reviewer(path).select("Selected", "y", 1.2).select("Record (3)", "y", 1.3).save(path)
    assert [table.selected[1] for table in apply_reviews(plan, [path]).coverage().tables] == [1.2, 1.1, 1.3]
