from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rateplan.files import cells, guard


@pytest.mark.parametrize(
    ("text", "decimal", "number"),
    [
        ("$1,250,000", ".", 1_250_000),
        ("-$12.50", ".", -12.5),
        ("($120)", ".", -120),
        ("1.1%", ".", 0.011),
        ("−3e2", ".", -300),
        ("1,250", ".", 1250),
        ("1,250", ",", 1.25),
        ("1.250", ",", 1250),
        ("1\u00a0250,5 €", ",", 1250.5),
        ("1.250", cells.LIKELY_POINT, 1.25),
        ("$1,250", cells.LIKELY_POINT, 1250),
        ("0,875", cells.UNKNOWN_MARK, 0.875),
        ("1,250", cells.LIKELY_POINT, None),
        ("1.250", cells.UNKNOWN_MARK, None),
        *[(text, ".", None) for text in ["", ".", "-", "1,25", "1-4", "inf", "1e999", "1_000", "--1", "1 2", "(-1)"]],
    ],
)
def test_a_number_is_read_one_way_or_not_at_all(text, decimal, number):
    assert cells.parse_number(text, decimal) == number


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_spelled_number_reads_back_exactly(number):
    assert cells.parse_number(cells.spelling(number)) == number


@pytest.mark.parametrize(
    ("sample", "separator", "mark"),
    [
        (["1,250"], ",", "."),
        (["1,250", "0,875"], ",", ","),
        (["1,250", "0,875", "12.5"], ",", cells.UNKNOWN_MARK),
        (["1,2", "1.125"], ",", cells.LIKELY_POINT),
        (["1.10", "1,250"], ";", cells.LIKELY_POINT),
        (["1.250"], ";", cells.UNKNOWN_MARK),
        (["1.250", "0,5"], ";", ","),
        (["1,250", "0.5"], "\t", "."),
    ],
)
def test_a_decimal_mark_is_taken_only_from_evidence(sample, separator, mark):
    assert cells.decimal_mark(sample, separator) == mark


@given(st.text("'=+-@1a\t", max_size=4))
def test_removing_the_guard_gives_the_text_back(text):
    assert guard.unguarded(guard.guarded(text)) == text
    assert not guard.guarded(text).startswith(("=", "@"))


def test_dates_are_recognised_in_their_usual_spellings():
    for text in ["2026-03-24 00:00:00", "3/24/2026", "24.03.2026", "24MAR2026", "March 24, 2026"]:
        assert cells.dates_of(text) == {date(2026, 3, 24)}
    assert all(map(cells.looks_like_date, ["4-Jan", "Jan-04", "2026-01-04", "1/4/2026"]))
    assert not any(map(cells.looks_like_date, ["1-4", "Frame", "1.5"]))
