"""Each wrong engine here is the plan itself, with one thing changed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from strategies import with_base_rates
from workbooks.engine_cases import case

from rateplan.errors import InputError
from rateplan.files.rows import Rows
from rateplan.impact.engine_check import EngineCheck
from rateplan.plan.steps import Fee, Minimum, Round


def verdict(name, engine=None, spoil=lambda premiums: premiums, batch=70):
    plan, frame = case(name).plan, pd.DataFrame(case(name).test_risks)
    frame["engine"] = spoil((engine or plan).rate(frame)["premium"].copy())
    check = EngineCheck(plan, "engine")
    for start in range(0, len(frame), batch):
        part = frame.iloc[start : start + batch]
        check.compare(Rows(part, first=start + 2), plan.rate(part)[["premium"]])
    try:
        return check.verdict().split("\n  ")
    except InputError as error:
        return str(error).split("\n  ")


def with_factor(plan, name, cells, coverage=None, times=1.2):
    owner = plan.coverage(coverage)
    factors = owner.table(name).array().copy()
    factors[cells] *= times
    return plan.with_coverage(owner.with_table(replace(owner.table(name), factors=tuple(factors.tolist()))))


def test_a_right_engine_agrees():
    assert verdict("demo") == [f"engine agrees with the plan in all {len(case('demo').test_risks)} rows."]


def test_one_cent_is_a_difference():
    found, _ = verdict("awkward", spoil=lambda premiums: premiums + 0.01 * (premiums.index == 3))
    assert "differs from the plan in 1 of" in found and "(first: 5)" in found


@pytest.mark.parametrize(
    ("name", "table", "cells", "coverage", "named"),
    [
        ("demo", "territory", [1], None, "Table territory at 2:"),
        ("demo", "walls", [0, 2], None, "Table walls at Frame, Fire resistive:"),
        ("demo", "occupancy:sprinklered", [5], None, "Table occupancy:sprinklered at 3 (Restaurant) / Yes:"),
        ("homeowners", "roof_shape", [1], "wind", "Table roof_shape at Hip:"),
    ],
)
def test_a_wrong_factor_is_traced_to_its_cell_and_nothing_else(name, table, cells, coverage, named):
    _, cause = verdict(name, with_factor(case(name).plan, table, cells, coverage))
    assert cause.startswith(named)


def test_a_cell_that_one_row_reaches_is_named_as_a_possible_cause():
    plan = case("homeowners").plan
    territory = plan.variables["territory"]
    counts = pd.DataFrame(case("homeowners").test_risks)[territory.column].map(territory.mapping).value_counts()
    level = min(counts.index[counts == 1])
    _, cause = verdict("homeowners", with_factor(plan, "territory", [territory.positions[level]], "fire"))
    assert cause.startswith(f"Too few rows to be sure of 1 row. The cause may be territory at {level}")


def test_a_wrong_lookup_is_named():
    plan = case("homeowners").plan
    wrong = [replace(each, factors=(0, 58, 92)) if each.name == "backup_charge" else each for each in plan.lookups]
    _, cause = verdict("homeowners", replace(plan, lookups=tuple(wrong)))
    assert cause.startswith("Table backup_charge at 5,000:")


def test_two_wrong_tables_are_both_named():
    engine = with_factor(with_factor(case("homeowners").plan, "tier", [2], "fire"), "heating", [1], "water")
    assert sorted(cause.split(":")[0] for cause in verdict("homeowners", engine)[1:]) == [
        "Table heating at Electric",
        "Table tier at C",
    ]


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ((Round(0), Minimum(350.0)), "Check the fees: about -25.00 off"),
        ((Minimum(350.0), Fee(25.0)), "Check the rounding"),
        ((Round(0), Fee(25.0)), "Check the minimum"),
    ],
)
def test_a_missing_step_is_not_blamed_on_a_table(steps, named):
    _, cause = verdict("demo", replace(case("demo").plan, steps=steps))
    assert named in cause


@pytest.mark.parametrize(
    ("name", "coverage", "named"),
    [("demo", "all", "Check the base rate, and"), ("homeowners", "wind", "Check the base rate of wind: about +")],
)
def test_a_wrong_base_rate_is_named(name, coverage, named):
    plan = case(name).plan
    _, cause = verdict(name, with_base_rates(plan, {coverage: plan.base_rates[coverage] * 1.1}))
    assert cause.startswith(named)


def test_a_wrong_table_is_found_behind_a_wrong_base_rate():
    plan = case("demo").plan
    engine = with_base_rates(with_factor(plan, "territory", [1]), {"all": plan.base_rates["all"] * 1.1})
    _, level, table = verdict("demo", engine)
    assert level.startswith("Check the base rate") and table.startswith("Table territory at 2:")


@pytest.mark.parametrize("seed", range(5))
def test_differences_at_random_accuse_no_table(seed):
    random = np.random.default_rng(seed)
    _, cause = verdict("homeowners", spoil=lambda premiums: premiums + 9 * (random.random(len(premiums)) < 0.2))
    assert cause.startswith("No one table explains")


def test_a_missing_premium_differs():
    _, cause = verdict("demo", spoil=lambda premiums: premiums.mask(premiums.index < 2))
    assert cause == "The engine gave no premium in 2 rows."
