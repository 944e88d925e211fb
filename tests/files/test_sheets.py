import zipfile
from datetime import date, datetime

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from rateplan.errors import InputError
from rateplan.files.cells import spelling
from rateplan.files.reader import read_grids
from rateplan.files.workbook import new_workbook

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
SHEET = "xl/worksheets/sheet1.xml"


def with_xml(folder, xml):
    """A workbook whose one sheet is this XML."""
    openpyxl.Workbook().save(folder / "empty.xlsx")
    with zipfile.ZipFile(folder / "empty.xlsx") as empty, zipfile.ZipFile(folder / "book.xlsx", "w") as book:
        for name in empty.namelist():
            book.writestr(name, xml if name == SHEET else empty.read(name))
    return folder / "book.xlsx"


def cells_of(folder, rows):
    xml = f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'
    return read_grids(with_xml(folder, xml))["Sheet"].cells


@settings(max_examples=20)
@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1) | st.integers(-(10**15), 10**15),
        min_size=1,
        max_size=30,
    )
)
def test_text_and_numbers_are_read_as_written(tmp_path_factory, values):
    with new_workbook(path := tmp_path_factory.mktemp("sheets") / "book.xlsx") as book:
        book.add_worksheet("Book").write_row(0, 0, values)
    assert read_grids(path)["Book"].cells == [list(map(spelling, values))]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<c><v>1E-005</v></c>", "0.00001"),
        ("<c><v>1000.0</v></c>", "1000"),
        ("<c><v>0.94999999999999996</v></c>", "0.95"),
        ("<c><v>12345678901234567890</v></c>", "12345678901234567890"),
        ('<c t="b"><v>0</v></c>', "False"),
        ('<c t="d"><v>2027-07-01T00:00:00</v></c>', "2027-07-01"),
        ('<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', "#DIV/0!"),
        ("<c><f>B1*2</f></c>", "=B1*2"),
        ('<c><f t="shared" si="0"/><v/></c>', "="),
        ('<c t="str"><f>""</f><v></v></c>', ""),
        (
            '<c t="inlineStr"><is><r><t>Fr</t></r><r><rPr><b/></rPr><t>ame</t></r></is></c>',
            "Frame",
        ),
    ],
)
def test_each_kind_of_cell_gives_its_text(tmp_path, cell, text):
    assert cells_of(tmp_path, f"<row>{cell}<c><v>7</v></c></row>") == [[text, "7"]]


def test_gaps_are_kept_and_formatting_alone_is_not(tmp_path):
    rows = '<row r="2"><c r="B2"><v>1</v></c><c><v>2</v></c><c r="XFD2" s="0"/></row>'
    assert cells_of(tmp_path, rows) == [[], ["", "1", "2"]]


@pytest.mark.parametrize("date_1904", [False, True])
def test_dates_are_read_in_either_epoch(tmp_path, date_1904):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"date_1904": date_1904, "default_date_format": "d-mmm"}) as book:
        book.add_worksheet("Book").write_row(0, 0, [date(2027, 1, 4), datetime(2027, 1, 4, 12, 30)])
    assert read_grids(tmp_path / "book.xlsx")["Book"].cells == [["2027-01-04", "2027-01-04 12:30:00"]]


def test_a_namespace_may_have_a_prefix(tmp_path):
    xml = (
        f'<x:worksheet xmlns:x="{MAIN}"><x:sheetData><x:row><x:c><x:v>1</x:v></x:c></x:row></x:sheetData></x:worksheet>'
    )
    assert read_grids(with_xml(tmp_path, xml))["Sheet"].cells == [["1"]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("<row>", "damaged"),
        ('<row><c t="s"><v>5</v></c></row>', "damaged"),
        ('<row r="999999999"/>', "over the limit"),
        ('<row r="1"><c r="XFD1"><v>1</v></c></row><row r="1000"/>', "over the limit"),
    ],
)
def test_a_damaged_or_vast_sheet_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        cells_of(tmp_path, rows)


def test_xml_that_declares_entities_is_refused(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read_grids(with_xml(tmp_path, f'<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet xmlns="{MAIN}"/>'))


def test_a_skipped_sheet_is_left_out(tmp_path):
    assert read_grids(with_xml(tmp_path, f'<worksheet xmlns="{MAIN}"/>'), skip=["Sheet"]) == {}
