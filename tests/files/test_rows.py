from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rateplan.errors import InputError
from rateplan.files.cells import UNKNOWN_MARK, parse_number
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows


def rows_of(values, dtype=None, **options):
    return Rows(pd.DataFrame({"x": pd.Series(values, [7] * len(values), dtype=dtype)}), **options)


@pytest.mark.parametrize(
    ("values", "dtype", "spelled"),
    [
        (["01", " ", None, "NA"], "str", ["01", None, None, "NA"]),
        (["b", None, "a"], "category", ["b", None, "a"]),
        ([1000.0, np.nan, 1.1, -0.0], "float64", ["1000", None, "1.1", "0"]),
        ([1.1, None], "float32", ["1.1", None]),
        ([1.1, None], "Float32", ["1.1", None]),
        ([127, -128, 5], "int8", ["127", "-128", "5"]),
        ([2**60 + 1, 0], "int64", [str(2**60 + 1), "0"]),
        ([2**60 + 1, None], "Int64", [str(2**60 + 1), None]),
        ([2**60 + 1, None], "int64[pyarrow]", [str(2**60 + 1), None]),
        ([True, None], "boolean", ["True", None]),
        (["2026-01-04", None], "datetime64[s]", ["2026-01-04", None]),
        ([Decimal("1000.00"), "a", 2.0, None], object, ["1000", "a", "2", None]),
        ([], "int64", []),
    ],
)
def test_every_type_is_spelled_as_a_person_would(values, dtype, spelled):
    codes, texts = rows_of(values, dtype).distinct("x")
    assert [texts[code] for code in codes] == spelled
    assert (codes >= 0).all()


@pytest.mark.parametrize("dtype", ["float32", "Float64", "float[pyarrow]", "category", object, "str"])
def test_every_type_gives_the_numbers_that_it_prints(dtype):
    rows = rows_of([0.7, None, 2], dtype)
    np.testing.assert_array_equal(rows.numbers("x", Faults()), [0.7, np.nan, 2])
    assert rows.blank("x").tolist() == [False, True, False]


@given(st.lists(st.text("015.,-+e ", max_size=5), max_size=3), st.sampled_from([".", ",", UNKNOWN_MARK]))
def test_a_cell_reads_the_same_whatever_its_neighbours(texts, decimal):
    together = rows_of(texts, "str", decimal=decimal).numbers("x", Faults())
    np.testing.assert_array_equal(together, np.array([parse_number(text, decimal) for text in texts], float))


def test_only_needed_rows_are_blamed_and_missing_is_no_fault():
    rows, faults = rows_of(["1,250", "N/A", "lots", "inf", "2"], "str"), Faults()
    assert np.isnan(rows.numbers("x", faults, np.array([1, 1, 0, 1, 1], bool))).sum() == 4
    assert [bool(reason) for reason in faults.reasons(rows)] == [True, False, False, True, False]
    assert rows.blank("x").tolist() == [False, True, False, False, False]
    with pytest.raises(InputError, match=r'x "1,250" in 1 row \(row 1\) is ambiguous: it may be 1250 or 1.25'):
        faults.raise_any()


def test_a_header_matches_loosely_only_when_one_fits():
    rows = Rows(pd.DataFrame({" Territory ": [1], "AOI": [2], "aoi": [3]}))
    assert [rows.column(name).item() for name in ["territory", "AOI", "aoi"]] == [1, 2, 3]
    with pytest.raises(InputError, match="duplicate header"):
        rows.column("Aoi")


def test_faults_merge_across_batches_and_count_a_row_once():
    faults = Faults()
    for first in (2, 5):
        rows = rows_of([1, 2, 3], source="book.csv", first=first)
        faults.add(rows.take(np.array([2])), np.array([True]), 'zone "1"', "is unknown.")
        faults.add(rows, np.array([False, True, True]), 'zone "1"', "is unknown.")
    assert faults.reasons(rows).tolist() == ["", 'zone "1" is unknown.', 'zone "1" is unknown.']
    with pytest.raises(InputError) as error:
        faults.raise_any()
    assert str(error.value) == 'book.csv: zone "1" in 4 rows (first: rows 3, 4, 6) is unknown.'


def test_the_message_stays_short_however_many_the_causes():
    faults, rows = Faults(), rows_of(range(500))
    for row in range(500):
        faults.add(rows, np.arange(500) == row, f"value {row}", "is unknown.")
    with pytest.raises(InputError, match="other faults in 450 rows") as error:
        faults.raise_any()
    assert len(str(error.value).splitlines()) == 51
