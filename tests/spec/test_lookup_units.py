"""A lookup's bare number beside a percentage has two readings, and is refused."""

import pandas as pd
import pytest

import rateplan


def plan(lookup, variable=None):
    lookups = {"credit": {"by": "key", **lookup}}
    spec = {"variables": {"key": variable or {}}, "base_rate": 100, "lookups": lookups}
    return rateplan.load(spec | {"steps": [{"fee": "100 * credit"}]})


@pytest.mark.parametrize(
    ("first", "bare", "readings"),
    [("0%", 10, "10% or 1000%"), ("5%", 0.1, "0.1% or 10%"), ("90%", 1, "1% or 100%"), ("5%", -2, "-2% or -200%")],
)
def test_a_bare_number_beside_a_percentage_is_refused(first, bare, readings):
    with pytest.raises(rateplan.InputError, match=f'lookups.credit: key b: "{bare}" .* {readings}. Write'):
        plan({"values": {"a": first, "b": bare}})


def test_so_is_one_in_a_file(tmp_path):
    (tmp_path / "credits.csv").write_text("key,credit\na,5%\nb,10\n")
    with pytest.raises(rateplan.InputError, match=r'credits.csv.*3.*"10" .* 10% or 1000%'):
        plan({"file": tmp_path / "credits.csv"})


def test_so_is_a_bare_amount_for_each_additional():
    variable = {"range": [1, 5], "above": {"extend": 9}}
    lookup = {"values": {1: "2%", 5: "10%"}}
    with pytest.raises(rateplan.InputError, match=r'each_additional.*"2" .* 2% or 200%'):
        plan(lookup | {"each_additional": {"per": 1, "add": 2}}, variable)
    extended = plan(lookup | {"each_additional": {"per": 1, "add": "2%"}}, variable)
    assert extended.rate(pd.DataFrame({"key": [7]}))["premium"][0] == pytest.approx(114)


@pytest.mark.parametrize(("other", "premium"), [(0, 100), ("0.00", 100), ("$2", 300)])
def test_a_number_with_one_reading_stands(other, premium):
    rated = plan({"values": {"a": "10%", "b": other, "c": "refer"}}).rate(pd.DataFrame({"key": ["a", "b"]}))
    assert rated["premium"].tolist() == pytest.approx([110, premium])


def test_a_table_of_factors_may_mix_them():
    table = rateplan.load({"variables": {"key": {}}, "base_rate": 100, "tables": {"key": {"a": 1, "b": "110%"}}})
    assert table.rate(pd.DataFrame({"key": ["b"]}))["premium"][0] == pytest.approx(110)
