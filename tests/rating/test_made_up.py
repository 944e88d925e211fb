import re
import shutil

import numpy as np
import pytest
from calculations import random_calculation

import rateplan
from rateplan.documents.exhibits import exhibits
from rateplan.documents.samples import example_risks, risk_frame, risk_values
from rateplan.formulas.values import Values
from rateplan.plan.lines import PREMIUM
from rateplan.rating.made_up.covering import covering_risks
from rateplan.rating.made_up.trial import Trial
from rateplan.workbooks.engine.risks import expected_premiums


@pytest.fixture(params=["with examples", "without examples"])
def plan(request, pytestconfig, tmp_path):
    spec = shutil.copytree(pytestconfig.rootpath / "fixtures" / "format_2", tmp_path / "plan") / "plan.yaml"
    if request.param == "without examples":
        spec.write_text(re.sub(r", example: [\d-]+", "", spec.read_text()))
    return rateplan.load(spec)


def test_the_risks_can_be_rated_and_are_the_same_each_time(plan):
    risks = covering_risks(plan)
    assert plan.rate(risk_frame(risks))["premium"].gt(0).all()
    assert risks == covering_risks(plan)
    assert len(risks) < 150


def test_the_risks_reach_derived_edges_named_levels_and_dates(plan):
    risks = covering_risks(plan)
    ages = {int(risk["effective"][:4]) - float(risk["year_built"]) for risk in risks}
    assert ages >= {0, 9, 10, 39, 40, 100, 101, 120}
    assert {risk["jewelry"] for risk in risks} >= {"", "1499", "1500", "1501"}
    assert {risk["roof_score"] for risk in risks} >= {"", "N/A", "49", "50"}
    assert {risk["since"] for risk in risks} >= {"2014-12-31", "2015-01-01", "2022-07-01"}


def test_a_wrong_number_in_any_offered_cell_moves_a_premium(plan):
    sheet = Trial(plan, covering_risks(plan)).rated.sheet
    for line in plan.calculation.of_kind("factor", "lookup"):
        table = line.source.table
        if table.levels:
            continue
        cells = table.nearest_cell(sheet.keys(table.keys))
        moved = np.zeros(len(cells), dtype=bool)
        for error in (-5, 5):
            wrong = sheet.giving({line.name: Values(sheet.amounts(line.name) + error)})
            moved |= wrong.amounts(PREMIUM) != sheet.amounts(PREMIUM)
        unreachable = {*table.referred, *table.unprinted}
        if line.name == "factor:wind:form:roof_score":
            unreachable |= {at for at, cell in enumerate(table.cells) if cell[0] == "HO4"}
        if line.name == "lookup:least_premium":
            unreachable.add(table.cells.index(("HO6",)))  # no such risk is cheap enough
        assert set(cells[moved]) >= set(range(len(table.factors))) - unreachable, line.name


def test_the_worked_example_has_every_charge(plan):
    (example,) = example_risks(plan)
    risk = {column: text or "" for column, text in example.items()}
    trial = Trial(plan, [risk])
    assert trial.is_ratable.all()
    assert all(trial.rated.amounts(f"line:{line.name}")[0] for line in plan.named_lines)
    assert 1900 < float(risk["year_built"]) < 2030


@pytest.mark.parametrize(("name", "key"), [("tier", "Basic"), ("home_age", "40"), ("territory", "Shore")])
def test_a_risk_is_found_at_a_key_that_has_no_column(plan, name, key):
    risk = {column: text or "" for column, text in risk_values(plan, {name: key}).items()}
    assert Trial(plan, [risk]).rated.risks[name].tolist() == plan.variables[name].codes([key]).tolist()


def test_with_no_ratable_risk_the_exhibits_say_which_example_to_add():
    spec = {
        "inputs": {"code": "number"},
        "variables": {"use": {}},
        "base_rate": 100,
        "tables": {"use": {"a": 1, "b": 2}},
        "refer": [{"when": "round(code * code * code, -3) / 1000 - floor(code) != 1860744", "reason": "No."}],
    }
    build = rateplan.build(spec)
    assert any("Add an `example:`" in note and "code" in note for note in exhibits(build).left_out)
    assert example_risks(build.plan) == []
    assert np.array(expected_premiums(build.plan, covering_risks(build.plan)).columns["expected_premium"]) == [None]


@pytest.mark.parametrize("seed", range(8))
def test_random_calculations_get_ratable_risks(seed):
    spec, _, premiums = random_calculation(seed)
    plan = rateplan.load(spec)
    if any(premium is not None for premium in premiums):
        examples = example_risks(plan)
        assert examples
        assert plan.rate(risk_frame([*covering_risks(plan), *examples]))["premium"].notna().all()
