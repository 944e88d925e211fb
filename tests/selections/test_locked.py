from functools import cache

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan import InputError
from rateplan.plan.store import from_json, to_json

SCALE = {"0": 0.5425, "1": 1.0, "2": 1.25, "3": 1.1}
LOCKED = {"factors": SCALE, "locked": True}


@cache
def experience():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"step": random.integers(0, 4, 2000), "use": random.choice(["home", "work"], 2000, p=[0.3, 0.7])}
    )
    frame["area"] = np.where(random.random(2000) < 0.2 + frame["step"] / 6, "town", "rural")
    frame["claims"] = random.poisson(0.3 + 0.1 * frame["step"])
    return frame.assign(years=1.0, paid=100.0)


def spec(*selections, **more):
    return {
        "variables": {"step": {"levels": list(SCALE), "base": "1", "ordered": True}, "use": {"base": "home"}},
        "base_rate": 100,
        "tables": {"step": LOCKED, "use": {"home": 1, "work": 1.2}},
        "selections": [{"reason": "Judgment.", **each} for each in selections],
    } | more


def fitted(*selections, formula, tables, offset=()):
    model = {"family": "poisson", "response": "claims", "formula": formula, "offset": list(offset)}
    stated = spec(*selections, data={"file": experience(), "exposure": "years"}, models={"frequency": model})
    stated["variables"]["area"] = {"base": "town"}
    del stated["base_rate"]
    return rateplan.build(stated | {"tables": tables}).plan


def table(plan, name, coverage=None):
    return plan.coverage(coverage).table(name)


@pytest.mark.parametrize(
    "selection",
    [
        {"table": "step", "set": {"2": 1.3}},
        {"table": "step", "limit": {"max": 1.2}},
        {"table": "step", "monotone": "increasing"},
        {"table": "step", "smooth": 10},
        {"table": "step", "shrink": {"exposure": 5000}},
        {"table": "step", "move": "50%"},
        {"table": "step", "limit_change": {"up": "5%"}},
        {"table": "step", "zones": 2},
        {"drop": "step"},
    ],
)
def test_no_selection_changes_a_locked_table(selection):
    revision = {"book": {"file": experience()}, "current": rateplan.build(spec()).plan, "target": "0%"}
    with pytest.raises(InputError, match=r"selections.*step, which is locked.*`locked: false`"):
        rateplan.build(spec(selection, **revision))


def test_a_lock_stands_beside_bare_factors_or_a_file_and_may_also_be_a_level(tmp_path):
    (tmp_path / "all.csv").write_text("variable,level,factor\nstep,0,0.5\nstep,1,1\nuse,home,1\nuse,locked,0.9\n")
    (tmp_path / "step.csv").write_text("step,factor\n0,0.5\n1,1\n")
    for tables, expected in {
        "{step: {0: 0.5, 1: 1, locked: true}, use: {home: 1, locked: 0.9}}": [True, False],
        "{step: {file: step.csv, locked: true}, use: {home: 1, locked: 0.9}}": [True, False],
        "{file: all.csv, locked: [step]}": [True, False],
        "{file: all.csv, locked: use}": [False, True],
        "{file: all.csv, locked: true}": [True, True],
    }.items():
        (tmp_path / "plan.yaml").write_text(f"variables: {{step: {{}}, use: {{}}}}\nbase_rate: 100\ntables: {tables}\n")
        plan = from_json(to_json(rateplan.build(tmp_path / "plan.yaml").plan))
        assert [each.locked for each in plan.coverage().tables] == expected
        assert table(plan, "use").factors == (1, 0.9)


def test_a_lock_on_no_table_is_refused():
    with pytest.raises(InputError, match=r'tables.stepp.*There is no table "stepp"'):
        rateplan.build(spec(tables=spec()["tables"] | {"stepp": {"locked": True}}))


def test_a_selection_on_all_coverages_passes_over_the_one_that_locks_the_table():
    coverages = {"liability": {"tables": {"step": LOCKED}}, "hull": {"tables": {"step": SCALE}}}
    more = {"coverages": coverages, "tables": {"use": {"home": 1, "work": 1.2}}}
    plan = rateplan.build(spec({"table": "step", "set": {"2": 1.3}}, **more)).plan
    assert [table(plan, "step", name).factors[2] for name in coverages] == [1.25, 1.3]
    with pytest.raises(InputError, match="step, which is locked"):
        rateplan.build(spec({"table": "step", "coverage": list(coverages), "set": {"2": 1.3}}, **more))


@pytest.mark.parametrize("steps", [[], [{"factor": "step"}]])
def test_an_interaction_cannot_undo_a_locked_table_until_it_is_freed(steps):
    adjustments = {"factors": {level: {"home": 1, "work": 1} for level in SCALE}}
    selection = {"table": "step:use", "set": {"2": {"work": 0.8}}}
    with pytest.raises(InputError, match="cannot undo the locked table step"):
        rateplan.build(spec(selection, steps=steps, tables=spec()["tables"] | {"step:use": adjustments}))
    freed = spec(selection, steps=steps, tables=spec()["tables"] | {"step:use": adjustments | {"locked": False}})
    assert 0.8 in table(rateplan.build(freed).plan, "step:use").factors


def test_rounding_and_a_new_base_leave_the_typed_numbers():
    plan = rateplan.build(spec(rounding={"factors": 2})).plan.rebase(step="2", use="work")
    assert table(plan, "step").factors == tuple(SCALE.values())
    assert table(plan, "step").locked
    assert table(plan, "use").factors == (0.83, 1)


def test_a_locked_offset_is_filed_as_typed_and_no_term_may_multiply_it():
    refit = {"table": "use", "set": {"work": 1.5}, "refit": True}
    plan = fitted(refit, formula="use + area", tables={"step": LOCKED}, offset=["step"])
    assert table(plan, "step").factors == tuple(SCALE.values())
    with pytest.raises(InputError, match="terms of frequency would multiply it"):
        fitted(formula="use + area + step", tables={"step": LOCKED}, offset=["step"])


def test_a_refit_passes_over_a_locked_table_of_a_model():
    refit = {"table": "step", "set": {"3": 3}, "refit": True}
    free = table(fitted(refit, formula="step + use + area", tables={}), "area")
    plan = fitted(refit, formula="step + use + area", tables={"area": {"locked": True}})
    assert free.selected != free.indicated
    assert table(plan, "area").selected == free.indicated
    assert table(plan.rebase(use="work"), "area").locked
    with pytest.raises(InputError, match="area, which is locked"):
        plan.rebase(area="rural")


@pytest.mark.parametrize("selection", [{"table": "step:use", "shrink": 5000}, {"table": "step", "zones": 2}])
def test_a_selection_that_would_move_a_locked_table_through_an_interaction_is_refused(selection):
    locked = "step" if "shrink" in selection else "use"
    tables = {locked: {"locked": True}, "step:use": {"locked": False}}
    with pytest.raises(InputError, match=f"change {locked}, which is locked"):
        fitted(selection, formula="step * use + area", tables=tables)
