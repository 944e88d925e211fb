import subprocess
import sys

import pandas as pd
import pytest

import rateplan
from rateplan import InputError
from rateplan.data.book import Book
from rateplan.files.reader import Source

BOOK = pd.DataFrame({"id": ["A", "A", "B"], "use": ["x", "y", "x"], "year": 2026})
SPEC = {
    "variables": {"use": {"unknown": "x", "missing": "y"}},
    "base_rate": 100,
    "tables": {"use": {"x": 1, "y": 2}},
    "steps": [{"fee": 30}],
    "data": {"file": BOOK, "period": "year"},
    "book": {"file": BOOK, "policy": "id"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    rateplan.write(rateplan.build(SPEC), folder, only=["plan", "engine.xlsx"])
    return folder


@pytest.mark.parametrize("file", ["plan.json", "engine.xlsx"])
def test_a_plan_goes_by_its_own_policy_column_where_the_risks_have_it(folder, file):
    plan = rateplan.load(folder / file)
    assert plan.rate(BOOK)["premium"].tolist() == [110, 220, 130]
    assert rateplan.compare(plan, plan, BOOK).dislocation.proposed_premium == 460
    assert rateplan.compare(plan, plan, BOOK, policy="none").dislocation.proposed_premium == 490
    for alone in (plan.rate(BOOK, policy="none"), plan.rate(BOOK.drop(columns="id"))):
        assert alone["premium"].tolist() == [130, 230, 130]
    assert plan.rate(BOOK.assign(year=[2025, 2026, 2026]))["premium"].tolist() == [130, 230, 130]


def test_the_command_says_what_it_took_for_a_policy_and_what_unknown_took(folder, tmp_path):
    BOOK.assign(use=["z", "NA", "z"]).to_csv(tmp_path / "risks.csv", index=False)
    command = [sys.executable, "-m", "rateplan", "rate", folder / "plan.json", "risks.csv", "-o", "rated.csv"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert pd.read_csv(tmp_path / "rated.csv")["premium"].tolist() == [110, 220, 130]
    assert "Rows that share id and year were rated as one policy" in said
    assert "use is not in the plan in 2 rows, rated as use x." in said


def test_a_build_counts_the_rows_that_unknown_took():
    summary = rateplan.build(SPEC, book=BOOK.assign(use=["z", "NA", "x"])).summary
    assert summary["unknown_rows"] == {"book": {"use": 1}}


@pytest.mark.parametrize("identifier", ["NA", "#N/A", "NULL", "nan", "#REF!", "1.23457E+11", "1,23457E+11", " ", None])
def test_a_placeholder_does_not_join_rows_into_a_policy(folder, identifier):
    with pytest.raises(InputError, match=r"id .*in 2 rows \(rows 1, 2\)"):
        rateplan.load(folder).rate(BOOK.assign(id=[identifier, identifier, "1e+05"]))


def test_an_odd_cent_does_not_go_by_the_order_of_the_rows():
    plan = rateplan.load(SPEC | {"tables": {"use": {"x": 1, "y": 2, "z": 4}}, "steps": [{"fee": 1}, {"round": 0}]})
    risks = pd.DataFrame({"id": "A", "use": list("xyz")})
    for order in ([0, 1, 2], [2, 0, 1], [1, 2, 0]):
        assert plan.rate(risks.loc[order])["premium"].sort_index().tolist() == [100.14, 200.29, 400.57]


def test_a_rating_that_starts_from_an_earlier_one_counts_unknown_rows_afresh():
    book = Book(Source(BOOK.assign(use=["z", "x", "z"])))

    def unknown_rows(variable, table):
        plan = rateplan.load({"variables": {"use": variable}, "base_rate": 100, "tables": {"use": table}})
        (batch,) = book.batches(plan)
        return +batch.proposed.sheet.unknown_rows

    assert unknown_rows({"unknown": "x"}, {"x": 1, "y": 2}) == {"use": 2}
    assert unknown_rows({"unknown": "x"}, {"x": 1, "y": 3}) == {"use": 2}
    assert unknown_rows({"unknown": "y"}, {"x": 1, "y": 3}) == {"use": 2}
    assert unknown_rows({"unknown": "y"}, {"x": 1, "y": 3, "z": 4}) == {}
