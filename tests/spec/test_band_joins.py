"""Where one band ends and the next begins, in tables that give both ends."""

import pandas as pd
import pytest

import rateplan
from rateplan import InputError


def plan_of(tmp_path, rows, **variable):
    lines = [f"{row},{number}" for number, row in enumerate(rows, 1)]
    (tmp_path / "age.csv").write_text("\n".join(["age from,age to,factor", *lines]))
    variables = {"age": {"bands": "table"} | variable}
    return rateplan.load({"variables": variables, "base_rate": 1, "tables": {"age": tmp_path / "age.csv"}})


def factors(plan, ages):
    return plan.rate(pd.DataFrame({"age": ages}))["premium"].tolist()


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        (["16,24", "25,30", "30,64", "65,90"], '"25 to 30" and "30 to 64" overlap'),
        (["16,24", "25,65", "65,"], '"25 to 65" and "65" overlap'),
        (["2020-01-01,2020-12-31", "2021-01-01,2022-01-01", "2022-01-01,"], "overlap"),
        (["0,0.5", "1.5,3"], '"0 to 0.5" and "1.5 to 3" leave a gap'),
        (["0.00,0.50", "0.60,0.99"], "leave a gap"),
    ],
)
@pytest.mark.parametrize("closed", ["left", "right"])
def test_bands_that_do_not_meet_are_refused(tmp_path, rows, problem, closed):
    with pytest.raises(InputError, match=problem if closed == "left" else "variables.age"):
        plan_of(tmp_path, rows, closed=closed)


def test_labels_in_the_spec_must_meet_too():
    with pytest.raises(InputError, match='"16-24" and "24-64" overlap'):
        rateplan.load({"variables": {"age": {"bands": ["16-24", "24-64", "65-90"]}}, "base_rate": 1})


@pytest.mark.parametrize(
    ("rows", "ages", "expected"),
    [
        (["0,10", "10,25", "25,"], [0, 10, 25], [1, 2, 3]),
        (["0,0.5", "0.6,1", "1.1,2"], [0.5, 0.6, 1.1], [1, 2, 3]),
        (["0,999.99", "1000,4999.99", "5000,"], [999.99, 1000, 5000], [1, 2, 3]),
        (["65,", "16,24", "25,64"], [16, 25, 65], [2, 3, 1]),
    ],
)
def test_bands_that_meet_may_stand_in_any_order(tmp_path, rows, ages, expected):
    assert factors(plan_of(tmp_path, rows), ages) == expected


def test_listed_edges_settle_a_gap_in_which_no_risk_lies(tmp_path):
    assert factors(plan_of(tmp_path, ["1,1.5", "2,2.5"], bands=[1, 2]), [1.5, 2]) == [1, 2]


def test_a_lower_edge_out_of_order_may_be_mistyped(tmp_path):
    with pytest.raises(InputError, match=r"not 0, 100, 25\. Put them in order .* in the table"):
        plan_of(tmp_path, ["0,", "100,", "25,"])


@pytest.mark.parametrize("level", ["N/A", "0"])
def test_a_named_level_may_be_listed_as_well_as_tabled(level):
    variables = {"age": {"bands": "table", "levels": [level]}}
    tables = {"age": {"25-64": 1, level: 3, "16-24": 2}}
    assert factors(rateplan.load({"variables": variables, "base_rate": 1, "tables": tables}), [20, level]) == [2, 3]


def test_two_tables_may_spell_the_same_bands_differently():
    tables = {"age": {"16-24": 2, "25+": 1}}
    lookups = {"fee": {"by": "age", "values": {"16 to 24": 10, "25 and over": 5}}}
    spec = {"variables": {"age": {"bands": "table"}}, "base_rate": 100, "tables": tables, "lookups": lookups}
    assert factors(rateplan.load(spec | {"calculation": {"premium": "all + fee"}}), [20, 30]) == [210, 105]


def by_labels(*labels):
    table = {label: number for number, label in enumerate(labels, 1)}
    return rateplan.load({"variables": {"age": {"bands": "table"}}, "base_rate": 1, "tables": {"age": table}})


@pytest.mark.parametrize("newest", ["2026", "2026 and newer", "2026 & Subsequent"])
@pytest.mark.parametrize("oldest", ["2019 & Prior", "2019 and older", "Prior to 2020", "Pre-2020"])
def test_model_years_as_filings_print_them(newest, oldest):
    plan = by_labels(newest, "2025", "2020 thru 2024", oldest)
    assert factors(plan, [2027, 2026, 2025, 2024, 2020, 2019, 1990]) == [1, 1, 2, 3, 3, 4, 4]


def test_an_older_age_is_a_higher_one():
    assert factors(by_labels("5 and newer", "6 through 10", "11 and older"), [0, 5, 6, 11, 40]) == [1, 1, 2, 3, 3]


def test_more_than_a_listed_count_gets_a_way_out_that_works():
    with pytest.raises(InputError, match='write "3 or more"'):
        by_labels("0", "1", "2", "More than 2")
    assert factors(by_labels("0", "1", "2", "3 or more"), [2, 3, 9]) == [3, 4, 4]
