"""A column of premiums that repeats each policy's total in all of its rows."""

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan import InputError

FACTORS = {"a": 1, "b": 2, "c": 3}
PLAN = {
    "variables": {"zone": {}},
    "base_rate": 100,
    "tables": {"zone": FACTORS},
    "steps": [{"round": 0}],
    "cap": {"up": "10%", "down": "5%"},
}
REFUSAL = "paid in .* repeats one amount throughout a policy"


def book(seed, level, fewest_rows=1):
    """Policies of up to three rows, which paid about `level` times the plan's premium."""
    random = np.random.default_rng(seed)
    policy = np.repeat(np.arange(60), random.integers(fewest_rows, 4, 60))
    rows = pd.DataFrame({"policy": policy, "zone": random.choice(list(FACTORS), len(policy))})
    own = (100 * level * rows["zone"].map(FACTORS) * random.uniform(0.9, 1.1, len(rows))).round()
    by_policy = own.groupby(policy)
    return rows.assign(own=own, total=by_policy.transform("sum"), even=by_policy.transform("mean"))


def rate(rows):
    return rateplan.load(PLAN).rate(rows, policy="policy", expiring="paid")


def build(rows, book=None, **more):
    return rateplan.build(PLAN | {"book": {"policy": "policy"} | (book or {})} | more, book=rows)


USES = {
    "rate": rate,
    "expiring": lambda rows: build(rows, {"expiring": "paid"}),
    "current": lambda rows: build(rows, current={"premium": "paid"}),
    "competitor": lambda rows: build(rows, {"competitors": ["paid"]}, current={"premium": "own"}),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("level", "fewest_rows"), [(1, 1), (0.4, 1), (2.5, 1), (0.95, 2)])
def test_a_repeated_total_is_refused(use, level, fewest_rows):
    rows = book(1, level, fewest_rows)
    with pytest.raises(InputError, match=REFUSAL):
        USES[use](rows.assign(paid=rows["total"]))


@pytest.mark.parametrize("column", ["own", "even"])
@pytest.mark.parametrize(("level", "fewest_rows"), [(1, 1), (0.4, 1), (2.5, 1), (1.2, 2)])
def test_own_premiums_and_an_even_split_are_added_up(column, level, fewest_rows):
    rows = book(2, level, fewest_rows)
    built = USES["current"](rows.assign(paid=rows[column]))
    assert built.dislocation.change == pytest.approx(100 * rows["zone"].map(FACTORS).sum() / rows["own"].sum() - 1)


def test_rows_that_rate_alike_may_have_paid_alike():
    rows = pd.DataFrame({"policy": [1, 1], "zone": "a", "paid": 200})
    assert rate(rows)["capped_premium"].sum() == 380
