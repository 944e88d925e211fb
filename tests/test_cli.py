import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan import cli
from rateplan.files import datasets
from rateplan.impact import grouping

SPEC = """
variables: {use: {levels: [N/A, 01, =5+ years]}, aoi: {range: [100, 200]}}
base_rate: 100
tables: {use: {N/A: 1, 01: 1.005, =5+ years: 2}, aoi: {100: 1, 200: 1.5}}
steps: [{round: 0}, {fee: 10}]
"""
RISKS = pd.DataFrame({"id": ["007", "008", "007"], "use": ["01", "=5+ years", "N/A"], "aoi": [100, 150, 200]})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan.yaml").write_text(SPEC)
    RISKS.to_csv("risks.csv", index=False)

    def run(command, code=0):
        monkeypatch.setattr(sys, "argv", ["rateplan", *command.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        said = capsys.readouterr()
        assert stop.value.code == code, said
        return said.out + said.err

    return run


def test_the_public_names():
    names = {
        "Build",
        "InputError",
        "Plan",
        "build",
        "compare",
        "diagnose",
        "fit",
        "from_model",
        "interactions",
        "load",
        "write",
    }
    assert {name for name in rateplan.__all__ if getattr(rateplan, name)} == names


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_rate_reads_and_writes_each_format_and_keeps_text_as_text(run, suffix):
    run(f"rate plan.yaml risks.csv -o once.{suffix}")
    run(f"rate plan.yaml once.{suffix} -o twice.parquet --explain")
    rated = pd.read_parquet("twice.parquet")
    assert rated[["id", "use"]].equals(RISKS[["id", "use"]])
    assert rated["premium"].tolist() == rated["input_premium"].astype(float).tolist() == [111, 260, 160]
    assert rated["factor_aoi"].tolist() == [1, 1.25, 1.5]


def test_policy_steps_apply_once_and_rows_keep_their_order_through_the_disk(run, monkeypatch):
    risks = RISKS.sample(700, replace=True, random_state=1).assign(id=np.arange(700) % 97).reset_index(drop=True)
    risks.to_parquet("risks.parquet")
    monkeypatch.setattr(datasets, "BATCH_ROWS", 100)
    monkeypatch.setattr(grouping, "ROWS_IN_MEMORY", 150)
    monkeypatch.setattr(grouping, "BATCH_ROWS", 100)
    run("rate plan.yaml risks.parquet -o rated.parquet --policy id")
    rated, expected = pd.read_parquet("rated.parquet"), rateplan.load("plan.yaml").rate(risks, policy="id")
    assert rated.to_dict("list") == expected.to_dict("list")


def test_bad_rows_write_nothing_unless_they_are_to_be_kept(run, tmp_path):
    RISKS.assign(use=["1", "01", "x"]).to_csv("risks.csv", index=False)
    said = run("rate plan.yaml risks.csv -o rated.csv", code=1)
    assert 'risks.csv: use "1" in 1 row (row 2) is not in the plan. Did you mean "01"?' in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plan.yaml", "risks.csv"]
    assert "2 rows could not be rated" in run("rate plan.yaml risks.csv -o rated.csv --keep-unrated")
    assert pd.read_csv("rated.csv")["premium"].isna().tolist() == [True, False, True]


def test_an_output_never_replaces_an_input(run, tmp_path):
    before = (tmp_path / "risks.csv").read_bytes()
    run("rate plan.yaml risks.csv -o risks.csv", code=1)
    assert (tmp_path / "risks.csv").read_bytes() == before


@pytest.mark.parametrize("command", ["build", "rate plan.yaml risks.csv", "build plan.yaml --only manuel", "nonsense"])
def test_wrong_usage_exits_2(run, command):
    assert "Usage" in run(command, code=2)


@pytest.mark.parametrize(
    "command",
    [
        "build absent.yaml",
        "build risks.csv",
        "rate risks.csv risks.csv -o x.csv",
        "rate plan.yaml risks.csv -o x.doc",
        "build plan.yaml -o risks.csv",
    ],
)
def test_bad_input_exits_1_with_one_message(run, command):
    assert len(run(command, code=1).splitlines()) == 1


def test_compare_writes_the_summary_the_document_and_on_request_the_movers(run, tmp_path):
    (tmp_path / "new.yaml").write_text(SPEC.replace("years: 2", "years: 2.2"))
    run("build plan.yaml -o old --only plan")
    run("compare old/plan.json new.yaml --book risks.csv --policy id -o out --only comparison.md --movers moved.csv")
    assert "holds a build" in run("compare plan.yaml new.yaml -o old", code=1)
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())["dislocation"]
    assert (summary["policies"], summary["current_premium"], summary["proposed_premium"]) == (2, 521, 546)
    assert pd.read_csv("moved.csv", dtype=str)[["policy", "current", "proposed"]].values.tolist() == [
        ["008", "260", "285"]
    ]
    assert "008" not in (tmp_path / "out" / "comparison.md").read_text()


def test_a_pdf_that_cannot_be_printed_is_left_out_unless_it_was_asked_for(run, tmp_path):
    (tmp_path / "plan.yaml").write_text(SPEC.replace("N/A", "\U0010fffd"), encoding="utf-8")
    assert "manual.pdf was not written" in run("build plan.yaml --only manual")
    assert sorted(path.name for path in tmp_path.glob("out/manual.*")) == ["manual.md", "manual.xlsx"]
    run("build plan.yaml --only manual.pdf", code=1)


def test_a_plain_build_imports_no_slow_library(tmp_path, pytestconfig):
    coefficients = pytestconfig.rootpath / "fixtures" / "exports" / "textbook" / "table-11.csv"
    (tmp_path / "plan.yaml").write_text(
        "variables: {occupancy: {levels: [1, 2, 3, 4]}, sprinklered: {levels: [No, Yes]}, aoi: {range: [1e4, 1e6]}}\n"
        f"models: {{frequency: {{coefficients: '{coefficients}', link: log}}}}"
    )
    command = [sys.executable, "-X", "importtime", "-m", "rateplan", "build", "plan.yaml", "--only", "plan"]
    imported = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert not [
        name for name in ("scipy", "matplotlib", "openpyxl", "jinja2", "statsmodels") if f" {name}\n" in imported
    ]
