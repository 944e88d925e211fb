"""The order of day and month is settled for a whole column, wherever its batches end."""

import pandas as pd
import pytest

from rateplan import InputError
from rateplan.data.condition import parse_condition
from rateplan.files import datasets
from rateplan.files.dates import iso_date, read_days
from rateplan.files.faults import Faults
from rateplan.files.reader import Source, read_batches


def days_in_batches(cells, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "BATCH_ROWS", 2)
    pd.DataFrame({"on": cells}).to_parquet(tmp_path / "dates.parquet")
    faults = Faults()
    batches = [read_days(rows, "on", faults) for rows in read_batches(Source(tmp_path / "dates.parquet"), ["on"])]
    faults.raise_any()
    assert len(batches) > 1
    return [iso_date(day) for batch in batches for day in batch]


def test_one_date_settles_every_batch(tmp_path, monkeypatch):
    assert days_in_batches(["03/04/2027"] * 4 + ["13/04/2027"], tmp_path, monkeypatch)[:4] == ["2027-04-03"] * 4


def test_batches_in_different_orders_are_ambiguous(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"2 rows \(rows 2, 3\) is ambiguous"):
        days_in_batches(["13/04/2027", "03/04/2027", "03/04/2027", "04/13/2027"], tmp_path, monkeypatch)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_condition_and_the_rows_that_it_keeps_go_by_the_whole_columns_order(tmp_path, monkeypatch, as_file):
    monkeypatch.setattr(datasets, "BATCH_ROWS", 2)
    frame = pd.DataFrame({"start": ["03/04/2026", "04/03/2026", "05/04/2026", "25/02/2026"]})
    frame.to_parquet(tmp_path / "book.parquet")
    source = Source(tmp_path / "book.parquet" if as_file else frame)
    kept = parse_condition("start >= 2026-04-01").kept(read_batches(source, ["start"]))
    days = [iso_date(day) for rows in kept for day in read_days(rows, "start", Faults())]
    assert days == ["2026-04-03", "2026-04-05"]


def test_a_condition_counts_the_bad_rows_of_every_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "BATCH_ROWS", 2)
    pd.DataFrame({"start": ["03/04/2026"] * 5}).to_parquet(tmp_path / "book.parquet")
    with pytest.raises(InputError, match="in 5 rows"):
        list(parse_condition("start >= 2026-04-01").kept(read_batches(Source(tmp_path / "book.parquet"), ["start"])))


def test_a_column_in_both_orders_is_not_told_to_state_one(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="some dates with the month first, and some with the day first") as refusal:
        days_in_batches(["13/04/2027", "03/04/2027", "04/13/2027"], tmp_path, monkeypatch)
    assert "order:" not in str(refusal.value)


@pytest.mark.parametrize("cell", ["3/14/27", "14.03.27", "14-Mar-27", "14MAR27", "3/14/27 0:00"])
def test_a_year_of_two_digits_is_named_as_the_cause(cell, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="has a year of two digits"):
        days_in_batches([cell] * 3, tmp_path, monkeypatch)
