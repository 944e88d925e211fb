import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from documents.manual_reader import tables_in

import rateplan
from rateplan.diagnosed import Build
from rateplan.documents.comparison import comparison
from rateplan.documents.exhibits import exhibits
from rateplan.documents.render import write_document
from rateplan.outputs import Written
from rateplan.report import report_lines

FORMULA = "smooth(age) + fuel + smooth(age):fuel + credible(car, within=make, penalty=10)"
VARIABLES = {"age": {"range": [18, 80], "base": 50}, "fuel": {"base": "diesel"}, "paint": {}}
VARIABLES |= {"make": {"base": "make 0"}, "car": {"base": "car 0"}}


@pytest.fixture(scope="module")
def book():
    random = np.random.default_rng(0)
    rows = 6000
    car = random.integers(0, 250, rows)
    age = random.integers(18, 81, rows)
    frame = pd.DataFrame({"car": [f"car {each}" for each in car], "make": [f"make {each % 5}" for each in car]})
    frame = frame.assign(age=age, fuel=random.choice(["diesel", "petrol"], rows), years=random.uniform(0.5, 1, rows))
    frame = frame.assign(paint=random.choice(list("abcdefgh"), rows), year=random.integers(2024, 2026, rows))
    eta = random.normal(0, 0.3, 250)[car] + car % 5 / 5 + np.sin(age / 5) / 2 + 0.4 * (frame["fuel"] == "diesel")
    return frame.assign(claims=random.poisson(0.3 * frame["years"] * np.exp(eta)))


def spec_of(formula, variables=VARIABLES, **more):
    model = {"family": "poisson", "response": "claims", "formula": formula}
    data = {"exposure": "years", "period": "year"}
    return {"data": data, "variables": variables, "models": {"frequency": model}} | more


@pytest.fixture(scope="module")
def build(book):
    return rateplan.build(spec_of(FORMULA), data=book)


@pytest.fixture(scope="module")
def text(build, markdown):
    return markdown(exhibits(build))


def exhibit(title, text):
    return re.search(rf"(?ms)^## Exhibit \d+\. {title}$.*?(?=^## )", text)[0]


def figure(text):
    return float(text.replace(",", "").removesuffix("%") or 0) / (100 if text.endswith("%") else 1)


def test_a_reader_can_tie_every_printed_row(text):
    _, *tables = tables_in(exhibit("Credibility and smoothing", text))
    assert len(tables) == 4
    for printed in (row for table in tables for row in table):
        row = {name.removeprefix("Credibility: "): value for name, value in printed.items()}
        z = figure(row["Z"])
        blend = z * figure(row["Own"]) + (1 - z) * figure(row["Complement"])
        assert blend == pytest.approx(figure(row["Result"]), abs=0.002)
        if row["Own"]:
            assert figure(row["Claims"]) / figure(row["Expected claims"]) == pytest.approx(figure(row["Own"]), rel=0.01)
        if "Car" in row:
            assert figure(row["n"]) / (figure(row["n"]) + 10) == pytest.approx(z, abs=0.001)


def test_the_words_come_from_the_stored_plan(build, markdown, tmp_path):
    rateplan.write(build, tmp_path, only="plan")
    stored = rateplan.load(tmp_path / "plan.json")
    assert stored.coverage().models[0].penalties == build.fits["frequency"].model.penalties
    words = exhibit("Credibility and smoothing", markdown(exhibits(Build(stored.rebase(age=30, car="car 7")))))
    assert "Each level of Car is shrunk toward its Make" in words
    assert "half credible at a volume of k = 10.00. The actuary stated the strength." in words
    assert "estimated from the data, by restricted maximum likelihood" in words


def test_pages_show_a_few_of_many_levels_and_the_workbook_all(build, text, tmp_path):
    assert len(list(tables_in(exhibit("Credibility and smoothing", text)))[3]) in (24, 25)
    assert "Of 251 rows" in text
    assert "These are 40 of 251 rows" in text
    assert "| credible car" not in text
    write_document(exhibits(build), tmp_path / "exhibits.xlsx")
    sheets = openpyxl.load_workbook(tmp_path / "exhibits.xlsx", read_only=True)
    cells = [str(cell) for sheet in sheets for row in sheet.values for cell in row[:2]]
    sheets.close()
    for number in range(250):
        assert cells.count(f"car {number}") >= 2
        assert f"credible car:car {number}" in cells


def test_the_derivation_adds_up_however_many_terms_it_has(text):
    rows = next(tables_in(exhibit("From coefficients to tables", text)))
    for row in rows:
        parts = re.findall(r"(−?) ?(?:([\d.]+) × )?(?:b\d+|\d+ smaller terms?) \((.*?)\)", row["frequency: Arithmetic"])
        total = sum((-1 if minus else 1) * float(times or 1) * float(value) for minus, times, value in parts)
        assert total == pytest.approx(figure(row["frequency: Sum"]), abs=2e-5)


def test_shrunk_tables_are_not_thin_and_get_no_reversal_and_no_knots(build):
    assert "thin" not in set(build.checks["check"])
    assert build.checks.query("table == 'age' and check == 'reversal'").empty
    assert "knots" not in set(build.diagnosis.suggestions["kind"])
    assert build.fits["frequency"].coefficients["p_value"].dropna().index.tolist() == ["(Intercept)", "fuel:petrol"]


def test_selections_and_a_comparison_work_on_a_penalised_plan(build, book, markdown):
    selections = [
        {"table": "age", "smooth": 5},
        {"table": "age", "monotone": "decreasing"},
        {"table": "car", "set": {"Any other": 1.2}},
        {"table": "car", "limit": {"min": 0.8, "max": 1.25}},
        {"table": "make", "shrink": 1082},
        {"table": "age:fuel", "move": "50%"},
    ]
    spec = spec_of(FORMULA, selections=[each | {"reason": "Judgment."} for each in selections], target={"change": "0%"})
    revised = rateplan.build(spec, data=book, book=book, current=build.plan)
    assert revised.plan.table("car")["factor"].between(0.8, 1.25).all()
    assert "rows do not change" in markdown(exhibits(revised))
    compared = markdown(comparison(rateplan.compare(build.plan, revised.plan, book)))
    assert "Any other" in compared
    assert "Car: the 20 levels with the most premium, of 250." in compared


def test_auto_says_what_it_chose_and_what_it_left_out(book, markdown, tmp_path):
    variables = {name: VARIABLES[name] for name in ("age", "fuel", "paint")}
    chosen = rateplan.build(spec_of("auto", variables), data=book)
    lines = [line.strip() for line in report_lines(chosen, Written([tmp_path / "plan.json"], []))]
    pasted = yaml.safe_load(next(line for line in lines if line.startswith("formula:")))["formula"]
    stated = rateplan.build(spec_of(pasted, variables), data=book)
    assert stated.plan.rate(book)["premium"].equals(chosen.plan.rate(book)["premium"])
    assert any(line.startswith("Left out: paint (gain") for line in lines)
    summary = json.loads(json.dumps(chosen.summary))["models"]["frequency"]
    assert summary["formula"] == pasted == "smooth(age) + fuel"
    assert list(summary["auto"]["left_out"]) == ["paint"]
    assert min(summary["auto"]["gains"][term] for term in ("smooth(age)", "fuel")) > 1
    assert re.search(r"\| paint \| .* \| Left out \|", markdown(exhibits(chosen)))
