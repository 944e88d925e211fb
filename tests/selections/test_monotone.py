"""Pooling four levels of equal exposure, against averages worked by hand."""

import pandas as pd
import pytest

import rateplan

LEVELS = [1, 2, 3, 4]


def premiums(spec, direction):
    selection = {"table": "step", "monotone": direction, "reason": "Order"}
    plan = rateplan.build(spec | {"selections": [selection], "rounding": {"factors": 6}}).plan
    return plan.rate(pd.DataFrame({"step": LEVELS}))["premium"].tolist()


@pytest.mark.parametrize("base", LEVELS)
@pytest.mark.parametrize(
    ("direction", "claims", "pooled"),
    [
        ("decreasing", [1000, 900, 400, 800], [1000, 900, 600, 600]),
        ("decreasing", [1000, 1600, 900, 800], [1300, 1300, 900, 800]),
        ("increasing", [1000, 600, 1100, 1200], [800, 800, 1100, 1200]),
    ],
)
def test_a_modelled_table_pools_at_the_average_on_any_base(base, direction, claims, pooled):
    spec = {
        "data": {"file": pd.DataFrame({"step": LEVELS, "claims": claims, "years": 1000}), "exposure": "years"},
        "variables": {"step": {"levels": LEVELS, "base": base}},
        "models": {"m": {"family": "poisson", "response": "claims", "formula": "step"}},
    }
    assert premiums(spec, direction) == pytest.approx([each / 1000 for each in pooled], rel=1e-5)


def test_a_hand_set_table_keeps_its_base_and_the_levels_that_are_in_order():
    tables = {"step": {1: 1, 2: 1.6, 3: 0.4, 4: 0.8}}
    spec = {"variables": {"step": {"base": 1}}, "base_rate": 100, "tables": tables}
    assert premiums(spec, "decreasing") == pytest.approx([100, 100, 60, 60])
