"""Levels and bands print as people write them, and every spelling names the same level."""

import pytest

import rateplan
from rateplan.spec.variables import VariableSpec, draft_variable

LABELS = [
    ("claims", {"bands": [0, 1, 2, 5]}, ["0", "1", "2 to 4", "5 and over"]),
    ("built", {"bands": ["-inf", 1930, 1931, 2000]}, ["1929 or earlier", "1930", "1931 to 1999", "2000 and later"]),
    ("value", {"bands": [0, 250000]}, ["0 to 249,999", "250,000 and over"]),
    ("miles_to_coast", {"bands": [0, 2]}, ["0 to under 2", "2 and over"]),
    ("term", {"bands": [0, 1, 2], "whole": False}, ["0 to under 1", "1 to under 2", "2 and over"]),
    ("ratio", {"bands": [0, 0.5, 1]}, ["0 to under 0.5", "0.5 to under 1", "1 and over"]),
    ("part", {"bands": [0, 50], "from": "100 * a / b"}, ["0 to under 50", "50 and over"]),
    ("cars", {"bands": [0, 1, 2], "closed": "right"}, ["0 to 1", "over 1 to 2", "over 2"]),
    ("cars", {"bands": [0, 1, 2], "closed": "right", "whole": True}, ["0 to 1", "exactly 2", "3 and over"]),
    ("age", {"bands": [18, 25], "labels": {18: "Young", 25: "25+ years"}}, ["18 to 24 (Young)", "25+ years"]),
    ("limit", {"levels": ["None", 500, 1000000, "2%"]}, ["None", "500", "1,000,000", "2%"]),
    ("limit", {"levels": ["25000/50000", "100000/300000"]}, ["25,000/50,000", "100,000/300,000"]),
    ("limit", {"levels": [1234, 5678], "commas": True}, ["1,234", "5,678"]),
    ("trade", {"levels": [1000, 8800], "commas": False}, ["1000", "8800"]),
    ("trade", {"levels": [8810, 5403]}, ["8810", "5403"]),
    ("ZipCode", {"levels": [1000, 9000]}, ["1000", "9000"]),
    ("town", {"levels": ["06100", "10000"]}, ["06100", "10000"]),
    ("model_year", {"levels": [1950, 2000]}, ["1950", "2000"]),
]


def variable(name, keys):
    return draft_variable(name, VariableSpec.model_validate(keys))


@pytest.mark.parametrize(("name", "keys", "expected"), LABELS)
def test_each_level_prints_naturally_and_its_label_names_it(name, keys, expected):
    made = variable(name, keys)
    assert [made.label(level) for level in made.levels] == expected
    assert tuple(map(made.key, expected)) == made.levels


def test_a_band_is_still_named_by_its_exact_ends():
    claims = variable("claims", {"bands": [0, 1, 2, 5], "labels": {"1 to under 2": "One"}})
    assert [claims.key(text) for text in ("1 to under 2", "One", "2 to under 5")] == ["1", "1", "2"]


def test_years_on_a_curve_have_no_commas():
    assert variable("built", {"range": [1900, 2025]}).label(2000.0) == "2000"
    assert variable("area", {"range": [500, 9000]}).label(2000.0) == "2,000"


def test_a_label_may_not_name_another_band():
    with pytest.raises(rateplan.InputError, match='the label "2" of the band 1 names the band 2 and over'):
        variable("claims", {"bands": [0, 1, 2], "labels": {1: "2"}})
