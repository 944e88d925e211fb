"""A bare number that a formula sets beside a percentage."""

import pandas as pd
import pytest

import rateplan


def plan(discount):
    return {
        "variables": {"alarm": {"levels": ["N", "Y"], "base": "N"}},
        "lookups": {"credit": {"by": "alarm", "values": {"N": "0%", "Y": "20%"}}},
        "coverages": {"fire": {"base_rate": 100}},
        "calculation": {"discount": discount, "premium": "fire * (1 - discount)"},
    }


@pytest.mark.parametrize(
    "discount",
    [
        "min(credit + credit, 25)",
        "if(credit > 25, 0, credit)",
        "credit + 25",
        "min(credit + 0.05, 25)",
        "min(1 - (1 - credit) * (1 - 5%), 25)",
        "min(0.5 * credit, 25)",
        'if(alarm == "Y", 25, credit)',
    ],
)
def test_it_is_refused_with_both_readings(discount):
    with pytest.raises(rateplan.InputError, match=r"calculation.discount: 25 .* may be 25% or 2500%"):
        rateplan.load(plan(discount))


@pytest.mark.parametrize(
    ("discount", "premium"),
    [("min(credit + credit, 25%)", 75), ("min(credit + credit, 0.25)", 75), ("min(credit * 100, 25) / 100", 80)],
)
def test_a_number_with_one_reading_is_taken(discount, premium):
    assert rateplan.load(plan(discount)).rate(pd.DataFrame({"alarm": ["Y"]}))["premium"].tolist() == [premium]


def test_a_percentage_is_followed_through_named_lines():
    spec = plan("min(earned, 25)")
    spec["calculation"]["earned"] = "credit + 2% * years"
    with pytest.raises(rateplan.InputError, match=r"calculation\.discount: 25 "):
        rateplan.load(spec | {"inputs": {"years": "number"}})


def test_a_percentage_of_an_amount_may_have_a_limit_in_money():
    spec = plan("credit") | {"inputs": {"amount": "number"}, "steps": [{"fee": "min(2% * amount, 25)"}]}
    assert rateplan.load(spec).rate(pd.DataFrame({"alarm": ["Y"], "amount": [5000]}))["premium"].tolist() == [105]


SLIP = "1 - min(credit, 25)"


@pytest.mark.parametrize(
    ("more", "place"),
    [
        ({"steps": [{"factor": SLIP}]}, "steps"),
        ({"coverages": {"fire": {"base_rate": 100, "steps": [{"factor": SLIP}]}}}, "coverages.fire"),
        ({"refer": [{"when": "credit > 25", "reason": "Too large a credit."}]}, "refer"),
    ],
)
def test_it_is_refused_in_any_formula(more, place):
    with pytest.raises(rateplan.InputError, match=f"{place}: 25 stands beside a percentage"):
        rateplan.load(plan("credit") | more)
