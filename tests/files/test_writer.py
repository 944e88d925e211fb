from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rateplan.errors import InputError
from rateplan.files import workbook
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
    monkeypatch.setattr(workbook, "MOST_SHEET_ROWS", 3)
    path = tmp_path / "out.xlsx"
    path.write_text("earlier")
    with pytest.raises(InputError, match="at most 2 rows"):
        write_table(path, [FRAME])
    with pytest.raises(InputError, match="cannot replace an input"):
        write_table(path, [FRAME[:1]], [path])
    with pytest.raises(InputError, match="extension picks the format"):
        write_table(tmp_path / "out.doc", [FRAME])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@given(st.lists(st.sampled_from(["History", "a", "A", "a (2)", "'a/b'", "", "x" * 40, "x" * 30 + "'s"])))
def test_sheet_names_are_legal_and_distinct(tmp_path, titles):
    with workbook.new_workbook(tmp_path / "book.xlsx") as book:
        assert len([book.add_worksheet(name) for name in workbook.sheet_names(titles)]) == len(titles)
