"""Plans with formulas, run as they are exported: in LibreOffice, in ironcalc, and read back."""

import itertools
from datetime import date

import openpyxl
import pytest
from calculations import random_calculation
from workbooks.engine_cases import FIXTURES, Case, assert_agree, case, read_risks, written
from workbooks.spreadsheets import EXPIRING, IronCalc, Job, is_error, libreoffice

import rateplan

SEEDS = range(12)
REASONS = [
    ({"form": "HO6", "year_built": 1920}, "Referred: Refer an old condominium to an underwriter."),
    ({"form": "HO6", "replacement": "Y"}, "Not offered in the table replacement_rate."),
    ({"form": "HO6", "roof_score": 49}, "Not offered in the table form:roof_score."),
    ({"deductible": "2%", "amount": 99_999}, "Not offered in the table amount:deductible."),
    ({"boats": -100}, "The premium is below zero."),
    ({"form": "HO6", "amount": None}, "An input cannot be rated"),
    ({"year_built": 1906}, "An input cannot be rated"),
    ({"effective": "2027-02-30"}, "An input cannot be rated"),
    ({"since": "03/04/2020"}, "An input cannot be rated"),
    ({"town": None}, "An input cannot be rated"),
    ({"form": "HO?"}, "An input cannot be rated"),
    ({"form": "HO6", "replacement": "N"}, ""),
    ({"deductible": "2%", "amount": 100_000}, ""),
    ({"year_built": 1907}, ""),
    ({"form": "HO4", "roof_score": "poor"}, ""),
    ({"since": date(2017, 9, 1), "effective": date(2027, 9, 1)}, ""),
]
AWKWARD_VALUES = {
    "a": [0, 1, 3, 6, 14.7, 60],
    "b cell": [0, 0.1, 0.2],
    "note": ["Yes", "T", "1", "01", None, "1000.0"],
    "other": ["1,000", "1", "01", "n/a", "true"],
    "flag": [None, "NA", 0],
    "tested": [None, "a", "NA"],
    "start": [None, "2017-02-28", "2017-03-01", "2021-01-01", "2024-01-01", "2024-01-02"],
    "make": ["A?", "A*", "a*", "AB", " A? ", None],
    "year": [2020, "2020.0", 2021],
    "size": [None, 0, 9.5, 19, 20, 999, "none"],
}


def with_expiring(made, risks):
    """Expiring amounts that are far below, near and far above the premium, and new business."""
    ratios = itertools.cycle([0.5, 0.8, 0.91, 1, 1.2, 2, None, 0])
    paid = (
        ratio and round(ratio * (each or 100), 2) for each, ratio in zip(made.premiums(risks), ratios, strict=False)
    )
    return [risk | {EXPIRING: amount} for risk, amount in zip(risks, paid, strict=True)]


def test_random_calculations_give_the_premiums_of_a_rater_in_fractions(tmp_path):
    jobs = []
    expected = []
    for seed in SEEDS:
        spec, frame, premiums = random_calculation(seed)
        made = written(rateplan.load(spec), tmp_path / f"seed {seed}")
        risks = frame.to_dict("records")
        assert_agree(map(IronCalc(made.path, made.folder).rate, risks), premiums)
        assert Case(rateplan.load(made.path), tmp_path).premiums(risks) == made.premiums(risks)
        jobs.append(Job(made.path, risks))
        expected.append(premiums)
    for answers, premiums in zip(libreoffice(jobs, tmp_path), expected, strict=True):
        assert_agree(answers.premiums, premiums)


def test_a_filed_manual_gives_every_expected_premium(manuals, tmp_path):
    made = written(rateplan.load(FIXTURES / "connecticut/plan.yaml"), tmp_path)
    risks = read_risks(manuals / "connecticut/book.csv")
    expected = tuple(float(risk["expected"]) for risk in risks)
    (answers,) = libreoffice([Job(made.path, risks)], tmp_path)
    assert len(expected) == 1000
    assert answers.premiums == expected
    for path in (made.path, answers.saved):
        assert tuple(Case(rateplan.load(path), tmp_path).premiums(risks)) == expected


def test_libreoffice_caps_as_we_do_and_says_why_a_risk_has_no_premium(tmp_path):
    made = case("format 2")
    stored = read_risks(FIXTURES / "format_2/risks.csv")
    capped = {"format 2": stored, "formulas": awkward_risks(), "awkward": case("awkward").risks(40)}
    jobs = [Job(case(name).path, with_expiring(case(name), risks)) for name, risks in capped.items()]
    refused = Job(made.path, [made.base_risk | change for change, _ in REASONS])
    *rated, explained = libreoffice([*jobs, refused], tmp_path)
    assert rated[0].premiums == tuple(float(risk["premium"]) for risk in stored)
    for name, job, answers in zip(capped, jobs, rated, strict=True):
        assert_agree(answers.premiums, case(name).premiums(job.risks))
        assert_agree(answers.capped, case(name).capped(job.risks))
        assert answers.capped != answers.premiums
    assert "A formula divides by zero." in rated[1].reasons
    assert_agree(explained.premiums, made.premiums(refused.risks))
    for (change, expected), premium, reason in zip(REASONS, explained.premiums, explained.reasons, strict=True):
        assert (reason or "").startswith(expected), change
        assert is_error(premium) == bool(expected), change


def awkward_risks():
    base = case("formulas").base_risk
    pairs = [("a", "b cell"), ("note", "other"), ("flag", "tested"), ("make", "year"), ("start",), ("size",)]
    return [
        base | dict(zip(columns, values, strict=True))
        for columns in pairs
        for values in itertools.product(*(AWKWARD_VALUES[column] for column in columns))
    ]


def test_ironcalc_works_every_operator_as_we_do(tmp_path):
    risks = awkward_risks()
    premiums = case("formulas").premiums(risks)
    assert 0 < premiums.count(None) < len(risks) / 4
    assert_agree(map(IronCalc(case("formulas").path, tmp_path).rate, risks), premiums)


@pytest.mark.parametrize("expiring", [-1, "unknown"])
def test_a_bad_expiring_premium_leaves_only_the_uncapped_one(expiring, tmp_path):
    engine = IronCalc(case("format 2").path, tmp_path)
    assert not is_error(engine.rate({EXPIRING: expiring}))
    assert is_error(engine.value("Xoutput_capped_premium"))


def test_a_plan_that_refers_every_risk_saves_no_premium(tmp_path):
    spec = {"inputs": {"a": "number"}, "base_rate": 10, "refer": [{"when": "a == a", "reason": "Closed."}]}
    rater = openpyxl.load_workbook(written(rateplan.load(spec), tmp_path).path, data_only=True)["Rater"]
    assert is_error(rater["B2"].value)
    assert "Closed." in rater["A3"].value


def test_the_rater_gives_no_capped_premium_below_zero(tmp_path):
    calculation = {"core": "all", "premium": "core - 60"}
    spec = {"variables": {"zone": {}}, "base_rate": 100, "tables": {"zone": {"a": 1, "b": 2}}}
    made = written(rateplan.load(spec | {"calculation": calculation, "cap": {"up": "20%", "line": "core"}}), tmp_path)
    (answers,) = libreoffice([Job(made.path, [{"zone": "a", EXPIRING: paid} for paid in (45, 50, 60)])], tmp_path)
    assert answers.premiums == (40, 40, 40)
    assert is_error(answers.capped[0])
    assert answers.reasons[0] == "The capped premium is below zero."
    assert answers.capped[1:] == pytest.approx((0, 12))
