"""A wildcard as one part of a key of several columns, as in "all other Ford models"."""

import pandas as pd
import pytest

import rateplan
from rateplan import InputError

RISKS = pd.DataFrame({"make": ["Ford", "Ford", "VW", "VW"], "model": ["Focus", "Ka", "Golf", "Ka"]})
LEVELS = ["Ford | Focus", "Ford | Ka", "VW | Golf", "VW | Ka"]


def plan_of(tmp_path, rows, **variable):
    (tmp_path / "vehicle.csv").write_text("\n".join(["make,model,factor", *rows]))
    variables = {"vehicle": {"column": ["make", "model"]} | variable}
    return rateplan.load({"variables": variables, "base_rate": 100, "tables": {"vehicle": tmp_path / "vehicle.csv"}})


@pytest.mark.parametrize(
    ("rows", "premiums"),
    [
        (["Ford,Focus,1.1", "Ford,*,1.2", "*,*,1.3"], [110, 120, 130, 130]),
        (["All,All,1.3", "FORD,All,1", "Ford,Focus,1.1"], [110, 100, 130, 130]),
        (["*,Ka,0.9", "*,*,1"], [100, 90, 100, 90]),
        (["Ford,*,1.2", "*,Ka,0.9", "Ford,Ka,1", "VW,Golf,1.3"], [120, 100, 130, 90]),
    ],
)
def test_the_narrowest_row_wins(tmp_path, rows, premiums):
    assert plan_of(tmp_path, rows, levels=LEVELS).rate(RISKS)["premium"].tolist() == premiums


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        (["Ford,*,1.2", "*,Ka,0.9", "VW,Golf,1"], r"both cover Ford \| Ka, and they differ"),
        (["Frod,*,1.2", "*,*,1"], r'row 2: "Frod \| \*" stands for no level of vehicle'),
    ],
)
def test_a_row_that_settles_nothing_is_refused(tmp_path, rows, problem):
    with pytest.raises(InputError, match=problem):
        plan_of(tmp_path, rows, levels=LEVELS)


def test_a_star_is_never_taken_for_a_level(tmp_path):
    with pytest.raises(InputError, match=r'"Ford \| \*" stands for .* `levels: '):
        plan_of(tmp_path, ["Ford,Focus,1.1", "Ford,*,1.2"])


def test_a_mapping_takes_no_wildcard(tmp_path):
    (tmp_path / "groups.csv").write_text("make,model,symbol\nFord,Focus,A\nFord,*,B\n")
    symbol = {"column": ["make", "model"], "mapping": tmp_path / "groups.csv", "unknown": "A"}
    with pytest.raises(InputError, match="a mapping takes no wildcard"):
        rateplan.load({"variables": {"symbol": symbol}, "base_rate": 100, "tables": {"symbol": {"A": 1, "B": 2}}})
