import codecs
import gzip
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rateplan.errors import InputError
from rateplan.files import workbook
from rateplan.files.outputs import write_file
from rateplan.files.reader import Source, read_rows
from rateplan.files.writer import write_table

FRAME = pd.DataFrame(
    {
        "=age": ["=5+ years", "{=1}", "-5"],
        "zone": pd.Categorical(["01", "<r>&</r>", None]),
        "aoi": ["1000", "", "12.5"],
        "start": [date(2026, 1, 4), None, date(2026, 1, 5)],
        "premium": [240.0, None, -1.25],
    }
)


@pytest.mark.parametrize("ending", ["csv", "tsv", "CSV.GZ", "parquet", "xlsx"])
@pytest.mark.parametrize("batches", [[FRAME[:0], FRAME[:1], FRAME[1:]], [FRAME[:0]]], ids=["rows", "no rows"])
def test_a_written_table_reads_back_the_same(tmp_path, ending, batches):
    write_table(tmp_path / f"rated.{ending}", batches[-2:])
    after, before = (read_rows(Source(origin)) for origin in (tmp_path / f"rated.{ending}", pd.concat(batches)))
    assert after.headers == before.headers
    for name in FRAME:
        spelled = [[texts[code] for code in codes] for codes, texts in (after.distinct(name), before.distinct(name))]
        assert spelled[0] == spelled[1]


@given(st.lists(st.text("'=-@1é,;|\" \t\n", max_size=4), min_size=1, max_size=4))
def test_any_text_survives_a_csv_file(tmp_path, texts):
    write_table(tmp_path / "out.csv", [pd.DataFrame({"text": texts, "n": 1})])
    assert read_rows(Source(tmp_path / "out.csv"), ["text"]).column("text").tolist() == texts


def test_csv_guards_formulas_and_quotes_nothing_else(tmp_path):
    write_table(tmp_path / "out.csv", [FRAME])
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "'=age,zone,aoi,start,premium",
        "'=5+ years,01,1000,2026-01-04,240",
        "{=1},<r>&</r>,,,",
        "-5,,12.5,2026-01-05,-1.25",
    ]


def test_a_sheet_gets_numbers_as_numbers_and_text_as_text(tmp_path):
    write_table(tmp_path / "out.xlsx", [FRAME])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.data_type for cell in sheet[2]] == ["s", "s", "n", "d", "n"]
    assert sheet["A3"].data_type == "s"


def test_a_refused_table_leaves_the_earlier_file_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 3)
    path = tmp_path / "out.xlsx"
    path.write_text("earlier")
    with pytest.raises(InputError, match="at most 2 rows"):
        write_file(path, lambda draft: write_table(draft, [FRAME]), "rate")
    with pytest.raises(InputError, match="cannot replace an input"):
        write_file(path, lambda draft: write_table(draft, [FRAME[:1]]), "rate", [path])
    with pytest.raises(InputError, match="extension picks the format"):
        write_table(tmp_path / "out.doc", [FRAME])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@given(st.lists(st.sampled_from(["History", "a", "A", "a (2)", "'a/b'", "", "x" * 40, "x" * 30 + "'s"])))
def test_sheet_names_are_legal_and_distinct(tmp_path, titles):
    with workbook.new_workbook(tmp_path / "book.xlsx") as book:
        assert len([book.add_worksheet(name) for name in workbook.sheet_names(titles)]) == len(titles)


@pytest.mark.parametrize("ending", ["csv", "tsv"])
@pytest.mark.parametrize(("last", "is_marked"), [("Liège", True), ("Gent", False)])
def test_only_a_file_with_accents_gets_a_byte_order_mark(tmp_path, ending, last, is_marked):
    path = tmp_path / f"out.{ending}"
    write_table(path, [pd.DataFrame({"city": ["Brugge"] * 50_000, "n": 1}), pd.DataFrame({"city": [last], "n": 1})])
    assert path.read_bytes().startswith(codecs.BOM_UTF8 + b"city" if is_marked else b"city")
    rows = read_rows(Source(path))
    assert rows.headers == ["city", "n"]
    assert rows.column("city").iloc[-1] == last
    assert list(tmp_path.iterdir()) == [path]


def test_a_packed_file_is_for_programs_and_gets_no_mark(tmp_path):
    write_table(tmp_path / "out.csv.gz", [pd.DataFrame({"city": ["Liège"]})])
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == "city\nLiège\n"


@pytest.mark.parametrize("text", ["1.10", "250.000", "250.125", "007", "123456789012", "0.12345678901234567"])
def test_text_that_a_number_would_change_stays_text_in_a_sheet(tmp_path, text):
    write_table(tmp_path / "out.xlsx", [pd.DataFrame({"code": [text, "2"]})])
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]] == ["code", text, "2"]


def test_known_amounts_are_numbers_in_a_sheet(tmp_path):
    write_table(tmp_path / "out.xlsx", [pd.DataFrame({"AOI": ["1250.50"]})], amounts=["aoi"])
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == 1250.5


def test_an_identifier_held_as_a_float_is_written_in_full(tmp_path):
    write_table(tmp_path / "out.csv", [pd.DataFrame({"id": [123456789012.0, None, 7.5], "n": 1})])
    assert (tmp_path / "out.csv").read_text() == "id,n\n123456789012,1\n,1\n7.5,1\n"


def test_cells_are_written_just_as_xlsxwriter_writes_them(tmp_path, monkeypatch):
    def written():
        with workbook.new_workbook(tmp_path / "numbers.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 30, [0, -1.25, 1 / 3, 1e-20, 12345678901234, "a"], book.add_format({"bold": True}))
            sheet.write_row(1, 0, [2.5, True, "b"])
            for row, value in enumerate([0.0, 1.5, 1e-20, 2, "<a>", True], 2):
                sheet.write_formula(row, 0, '=IF(A1<2,"a"&"\'b",3)', book.add_format({"italic": True}), value)
        return (tmp_path / "numbers.xlsx").read_bytes()

    quick = written()
    monkeypatch.delattr(workbook._QuickSheet, "_write_cell")
    assert written() == quick
