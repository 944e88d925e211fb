"""A filed homeowners manual, against a separate rater's premiums and against charges worked by hand."""

from pathlib import Path

import pandas as pd
import pytest

import rateplan
from rateplan import InputError

FOLDER = Path(__file__).parents[1] / "fixtures/connecticut"


def test_every_expected_premium_comes_out(manuals):
    rated = rateplan.load(FOLDER / "plan.yaml").rate(manuals / "connecticut/book.csv")
    assert len(rated) == 1000
    assert rated["premium"].tolist() == rated["expected"].astype(float).tolist()


@pytest.fixture(scope="module")
def charges():
    return rateplan.load(FOLDER / "charges.yaml")


def risk(plan, **stated):
    usual = {"form": "HO3", "cov_a": 300_000, "cov_e": 100_000, "cov_f": 1000}
    return pd.DataFrame([dict.fromkeys(plan.columns()) | usual | stated])


@pytest.mark.parametrize(
    ("stated", "premium"),
    [
        ({}, 240),  # a minimum by form
        ({"form": "HO4"}, 200),
        ({"computer": "Y"}, 257.26),  # flat
        ({"additions": 7000}, 275),  # per $1,000
        ({"cameras": 1230}, 259.07),  # per $100: 19.065 is a tie
        ({"special": "Y"}, 252),  # a share of the peril premium, by form
        ({"special": "Y", "form": "HO4"}, 280),
        ({"unit_limit": 5000}, 242.30),  # a base charge, and a rate above the included limit
        ({"unit_limit": 12_000}, 250.42),
        ({"business_limit": 5000}, 297.52),  # by limit
        ({"structure_limit": 10_000, "cov_f": 2000}, 325.22),  # flat by two limits, and a rate
        ({"secondary": "Y"}, 208.86),  # a credit
        ({"quake": "10%"}, 276),  # a rate by form and deductible
        ({"computer": "Y", "additions": 7000, "special": "Y"}, 302.97),  # 64.26 x 0.980, by both ends of a count
        ({"umbrella": 3_000_000, "autos": 4, "motorcycles": 1}, 903),  # 533 + 2 x 40 + 50, per item
    ],
)
def test_a_charge_of_each_shape(charges, stated, premium):
    assert charges.rate(risk(charges, **stated))["premium"].item() == premium


@pytest.mark.parametrize("stated", [{"form": "HO6", "special": "Y"}, {"form": "HO4", "quake": "5%"}])
def test_what_is_not_offered_gets_no_premium(charges, stated):
    with pytest.raises(InputError, match="is not offered"):
        charges.rate(risk(charges, **stated))


def test_the_cap_holds_the_peril_premium_and_the_charges_follow_it(charges):
    rated = charges.rate(risk(charges, special="Y", computer="Y", paid=200), expiring="paid")
    assert rated["capped_premium"].item() == 247.98  # 220 + (5% of 220 + 17.26) x 0.990


def test_the_revision_starts_from_the_filed_premiums(connecticut_revision, manuals):
    rated = connecticut_revision.current.rate(manuals / "connecticut/book.csv")
    assert rated["premium"].tolist() == rated["expected"].astype(float).tolist()
