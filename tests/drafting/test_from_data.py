import re

import numpy as np
import pandas as pd
import pytest
from drafting.drafts import CASES, drafted, sections

import rateplan
from rateplan import InputError
from rateplan.drafting import draft_spec

ROWS = 4000


def policies(seed=0):
    """A book whose true rating variables are zone and age."""
    random = np.random.default_rng(seed)
    zone = random.choice(["north", "south", "west"], ROWS)
    age = random.integers(18, 80, ROWS)
    exposure = np.minimum(random.uniform(0.02, 1.5, ROWS), 1).round(3)
    count = random.poisson(0.3 * exposure * np.where(zone == "west", 1.5, 1) * np.where(age < 25, 2, 1))
    amount = random.gamma(2 * count, 800).round(2)
    return pd.DataFrame({"zone": zone, "age": age, "exposure": exposure, "claim_count": count, "incurred": amount})


def cells():
    book = policies().assign(age=lambda book: book["age"] // 10)
    return book.groupby(["zone", "age"], as_index=False).sum()


def draft(frame, folder, *answers):
    frame.to_csv(folder / "experience.csv", index=False)
    return drafted(folder / "experience.csv", folder, *answers)


def roles(spec):
    found = sections(spec)
    models = {name: (model["response"], model.get("per")) for name, model in found["models"].items()}
    return found["data"].get("exposure"), models, list(found["variables"] or ())


def indicated(plan, risks):
    return plan.rate(risks, indicated=True)["premium"].to_numpy()


def assert_prices_the_losses(spec, book, exposure, losses):
    assert indicated(rateplan.load(spec), book) @ exposure == pytest.approx(losses.sum(), rel=0.03)


@pytest.mark.parametrize(
    ("name", "models", "west"),
    [
        ("counts_and_amounts.csv", ["frequency", "severity"], 1553.798),
        ("exposure_named_exp.csv", ["frequency"], 0.8278581),
        ("one_row_a_claim.csv", ["severity"], 1942.583),
    ],
)
def test_a_small_case_has_the_rate_that_r_gives(name, models, west, tmp_path):
    built = rateplan.build(drafted(CASES / name, tmp_path))
    assert (list(built.fits), list(built.plan.variables)) == (models, ["region"])
    assert indicated(built.plan, pd.DataFrame({"region": ["west"]})) == pytest.approx([west], rel=5e-7)


def test_cells_are_fitted_on_their_exposure_and_payments(tmp_path):
    fits = rateplan.fit(drafted(CASES / "cells.csv", tmp_path))
    first = pd.read_csv(CASES / "cells.csv").head(1)
    assert fits["frequency"].predict(first).item() == pytest.approx(0.053922, abs=5e-7)
    assert fits["severity"].predict(first).item() == pytest.approx(1321.29, abs=0.01)  # statsmodels: 1321.2978


def test_a_pure_premium_is_the_loss_cost(tmp_path):
    west = pd.read_csv(CASES / "pure_premium.csv").query("region == 'west'")
    plan = rateplan.load(drafted(CASES / "pure_premium.csv", tmp_path))
    assert indicated(plan, west.head(1)) == pytest.approx([np.average(west["pure_premium"], weights=west["exposure"])])


@pytest.mark.parametrize("table", [policies, cells])
@pytest.mark.parametrize(
    "names",
    [
        "Earned Exposure|Claim Count|Incurred Loss",
        "duration|antskad|skadkost",
        "Jahreseinheiten|Schadenanzahl|Schadenaufwand",
        "Durée|Nb sinistres|Coût total",
        "exposición|num_siniestros|importe",
        "Exp_weights|Clm_Count|Paid",
        "ECY|NumClaims|Losses",
        "Expo|Freq|TotalCost",
        "EE|claim_number|claim_total",
        "w|claims|cost",
        "years|N_claims_year|Cost_claims_year",
    ],
)
def test_roles_are_found_under_other_names(table, names, tmp_path):
    exposure, count, amount = names.split("|")
    frame = table().set_axis(["zone", "age", exposure, count, amount], axis=1)
    models = {"frequency": (count, None), "severity": (amount, count)}
    assert roles(draft(frame, tmp_path)) == (exposure, models, ["zone", "age"])


def test_roles_are_found_from_the_values_alone(tmp_path):
    spec = draft(policies().set_axis(["v1", "v2", "v3", "v4", "v5"], axis=1), tmp_path)
    assert roles(spec) == ("v3", {"frequency": ("v4", None), "severity": ("v5", "v4")}, ["v1", "v2"])


def test_only_true_rating_variables_are_kept(tmp_path):
    book = policies()
    random = np.random.default_rng(1)
    has_claim = book["claim_count"] > 0
    prior = random.poisson(0.3, ROWS)
    kept = {
        "payment_frequency": random.choice([1, 2, 4, 12], ROWS),
        "Premium Freq": random.choice(["annual", "monthly"], ROWS),
        "Roof: type": random.choice(["tile", "slate", None], ROWS),
        "prior_claims": prior,
        "territory_id": random.integers(101, 121, ROWS),
        "exp": random.integers(0, 40, ROWS),
        "sum insured": random.lognormal(12, 1, ROWS).round(),
        "paid_in_full": random.choice([True, False], ROWS),
        "vehicle_year": random.integers(2015, 2026, ROWS),
        "year": random.choice([2024, 2025], ROWS),
    }
    left_out = {
        "policy_id": random.integers(0, 1000, ROWS),
        "ref": random.permutation(ROWS),
        "written_premium": random.gamma(5, 100, ROWS).round(2),
        "pv": (300 * book["exposure"] * np.where(book["zone"] == "west", 1.5, 1) * 1.2**prior).round(2),
        "adjuster": np.where(has_claim, random.choice(["a", "b"], ROWS), "none"),
        "claim_no": pd.Series(np.arange(ROWS) + 70_000).where(has_claim),
        "had_claim": has_claim.astype(int),
        "claims_history": book["claim_count"] + random.poisson(0.5, ROWS),
        "days": (book["exposure"] * 365).round(),
        "LNWEIGHT": np.log(book["exposure"]),
        "start": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 30, ROWS), "D"),
        "is_west": book["zone"] == "west",
        "birth_year": 2025 - book["age"],
    }
    built = rateplan.build(draft(book.assign(**kept, **left_out), tmp_path))
    rated = {each.column: each.rated for each in built.plan.variables.values()}
    assert rated == dict.fromkeys(["zone", "age", *kept], True) | {"year": False}
    assert list(built.fits) == ["frequency", "severity"]
    assert all(each.base is not None for each in built.spec.variables.values())


def _with(**columns):
    return lambda: policies().assign(**columns)


def _average(book):
    return (book["incurred"] / book["claim_count"]).fillna(0)


@pytest.mark.parametrize(
    "table",
    [
        _with(incurred=lambda book: book["incurred"].where(book["claim_count"] > 0)),
        _with(incurred=lambda book: book["incurred"].where(book.index % 5 > 0, 0)),
        _with(claim_count=lambda book: book["claim_count"].where(book.index % 9 > 0, 0)),
        _with(paid=lambda book: book["incurred"] * 0.7, claim_reserve=lambda book: book["incurred"] * 0.3),
        _with(exposure=lambda book: book["exposure"].where((book.index > 9) | (book["claim_count"] > 0))),
        _with(zone=lambda book: book["zone"].where((book.index > 9) | (book["claim_count"] > 0), "isle")),
        _with(age=lambda book: book["age"].where(book.index % 7 > 0)),
        _with(doors=lambda book: np.where(book.index < 3, 1 + book["claim_count"].clip(0, 1), 2 + book.index % 3)),
        _with(sample=lambda book: np.where(book.index % 5, "train", "test")),
        lambda: policies().drop(columns="claim_count"),
    ],
    ids=[
        *("blank amounts", "claims closed unpaid", "losses without a count", "paid and reserved", "blank exposures"),
        *("a level without claims", "blank ages", "a number without claims", "a holdout", "no count"),
    ],
)
def test_untidy_data_is_priced_at_its_losses(table, tmp_path):
    book = table()
    assert_prices_the_losses(draft(book, tmp_path), book, book["exposure"].fillna(0), book["incurred"])


@pytest.mark.parametrize("table", [policies, cells])
def test_an_average_claim_is_not_divided_again(table, tmp_path):
    book = table()
    frame = book.assign(avg_claim=_average).drop(columns="incurred")
    assert_prices_the_losses(draft(frame, tmp_path), book, book["exposure"], book["incurred"])


def test_a_frequency_and_a_severity_give_the_rates_of_their_totals(tmp_path):
    book = policies()
    expected = indicated(rateplan.load(draft(book[["zone", "exposure", "claim_count", "incurred"]], tmp_path)), book)
    rates = book[["zone", "exposure"]].assign(Frequency=book["claim_count"] / book["exposure"], Severity=_average(book))
    assert indicated(rateplan.load(draft(rates, tmp_path)), book) == pytest.approx(expected)


def test_losses_that_grow_with_an_unknown_column_are_no_severity(tmp_path):
    random = np.random.default_rng(0)
    payroll = random.lognormal(14, 1, 300).round()
    book = pd.DataFrame({"class": np.arange(300) % 5, "PR": payroll, "LOSS": payroll * random.gamma(1, 0.01, 300)})
    assert_prices_the_losses(draft(book, tmp_path, "PR"), book, book["PR"], book["LOSS"])


def test_a_score_is_not_taken_for_the_exposure(tmp_path):
    random = np.random.default_rng(0)
    score = random.uniform(0.05, 1, ROWS)
    book = policies()[["zone"]].assign(score=score, claims=random.poisson(score / 2))
    assert roles(draft(book, tmp_path))[0] == "CHOOSE(score)"


def test_policies_get_auto_with_amounts_long_codes_and_places(tmp_path):
    random = np.random.default_rng(1)
    places = random.integers(0, 150, ROWS)
    book = policies().assign(
        value=random.lognormal(10, 1, ROWS).round(),
        postcode=5000 + places,
        Longitude=4 + places % 15 / 10,
        Latitude=50 + places // 15 / 10,
        pol_model=pd.Series(random.integers(0, 200, ROWS)).map("M{}".format).where(lambda models: models.index > 30),
        make=lambda book: book["pol_model"].str[-1],
        mileage=pd.Series(random.uniform(1000, 30_000, ROWS).round()).where(lambda miles: miles.index % 4 > 0),
    )
    book["incurred"] *= (book["value"] / 20_000) ** 0.3
    spec = draft(book, tmp_path)
    found = sections(spec)
    assert [model["formula"] for model in found["models"].values()] == ["auto", "auto"]
    assert list(found["variables"]) == ["zone", "age", "value", "postcode", "pol_model", "make", "mileage"]
    assert found["variables"]["age"]["range"] == "data"
    assert found["variables"]["postcode"]["coordinates"] == ["Longitude", "Latitude"]
    built = rateplan.build(spec)
    assert "smooth(value)" in built.fits["severity"].formula
    assert indicated(built.plan, book) @ book["exposure"] == pytest.approx(book["incurred"].sum(), rel=0.03)


@pytest.mark.parametrize("table", [cells, lambda: policies().head(600), lambda: policies().drop(columns="age")])
def test_small_tables_and_few_levels_keep_plain_formulas(table, tmp_path):
    assert sections(draft(table(), tmp_path))["models"]["frequency"]["formula"].startswith("zone")


def test_exposure_is_earned_from_the_dates_of_cover(tmp_path):
    book = policies()
    days = pd.to_timedelta((book["exposure"] * 365).round(), "D")
    start = pd.Timestamp("2025-01-01")
    dated = book.drop(columns="exposure").assign(first_start="2011-04-01", effective=start, expiry=start + days)
    spec = draft(dated, tmp_path)
    assert sections(spec)["data"]["exposure"] == {"from": "effective", "to": "expiry"}
    assert_prices_the_losses(spec, book, book["exposure"], book["incurred"])


def test_perils_become_coverages_that_add(tmp_path):
    book = policies().rename(columns={"claim_count": "fire_claims", "incurred": "fire_loss"})
    counts = np.random.default_rng(1).poisson(0.1 * book["exposure"])
    book = book.assign(theft_claims=counts, theft_loss=counts * np.linspace(200, 900, ROWS))
    spec = draft(book, tmp_path)
    assert [model["coverage"] for model in sections(spec)["models"].values()] == ["fire", "fire", "theft", "theft"]
    assert_prices_the_losses(spec, book, book["exposure"], book["fire_loss"] + book["theft_loss"])


def test_a_file_of_policies_with_claims_gives_a_severity_alone(tmp_path):
    spec = draft(policies().query("claim_count > 0"), tmp_path)
    assert roles(spec) == (None, {"severity": ("incurred", "claim_count")}, ["zone", "age"])


@pytest.mark.parametrize(
    ("table", "place", "answer"),
    [
        (_with(paid_loss=lambda book: book["incurred"] * 0.7), "models.severity.response", "incurred"),
        (_with(exposure_2=lambda book: book["exposure"] ** 0.5), "data.exposure", "exposure"),
        (_with(exposure=lambda book: (book["exposure"] * 365).round()), "data.exposure", "exposure"),
        (_with(exposure=lambda book: book["exposure"].where(book.index > 40, 0)), "data.where", "exposure > 0"),
        (_with(incurred=_average), "models.severity.average", "true"),
        (lambda: policies().assign(end_date="2025-06-30").drop(columns="exposure"), "data.exposure", None),
        (lambda: cells().drop(columns=["exposure", "incurred"]).assign(claim_count=range(21)), "data.exposure", None),
        (lambda: cells().rename(columns={"incurred": "y"}), "models.severity.response", "y"),
        (
            _with(bi_loss=lambda book: (book["incurred"] * 9).where(book.index % 4 == 0, 0)),
            "models.severity.response",
            "incurred",
        ),
        (lambda: policies()[["zone", "claim_count"]].set_axis(["zone", "k"], axis=1), "models.frequency.response", "k"),
    ],
    ids=[
        "paid or incurred",
        "two exposures",
        "days",
        "claims without exposure",
        "an average",
        "dates of cover",
        "cells",
        "unnamed losses",
        "further losses",
        "an unknown name",
    ],
)
def test_a_doubtful_role_stops_the_build_at_its_line(table, place, answer, tmp_path):
    spec = draft(table(), tmp_path)
    line = next(at for at, text in enumerate(spec.read_text().splitlines(), 1) if "CHOOSE(" in text)
    with pytest.raises(InputError, match=re.escape(f"plan.yaml:{line}: {place}: write your choice in place of")):
        rateplan.build(spec)
    assert rateplan.build(draft(table(), tmp_path, answer)).fits


def test_data_is_taken_from_the_sheet_that_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        cells().to_excel(book, sheet_name="Auto", index=False)
        cells().rename(columns={"zone": "town"}).to_excel(book, sheet_name="Home", index=False)
    spec = drafted(tmp_path / "book.xlsx", tmp_path, sheet="Home")
    assert list(rateplan.load(spec).variables) == ["town", "age"]


@pytest.mark.parametrize(
    ("text", "cause"), [("territory,exposure,claims\n", "no rows"), ("policy_id,zone\n1,a\n2,b\n", "no column holds")]
)
def test_a_file_with_nothing_to_fit_gives_no_draft(text, cause, tmp_path):
    (tmp_path / "experience.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        draft_spec(tmp_path / "experience.csv", tmp_path)


@pytest.mark.parametrize(
    ("name", "exposure", "losses", "variables"),
    [
        ("australian_motor.parquet", "exposure", "claimcst0", "veh_value veh_body veh_age gender area agecat"),
        ("belgian_motor.parquet", "expo", "amount", "coverage ageph sex bm power agec fuel use fleet postcode"),
        (
            "french_motor.parquet",
            "Exposure",
            "PaidAmount",
            "VehPower VehAge DrivAge BonusMalus VehBrand VehGas Density Region",
        ),
        ("french_motor_claims.parquet", None, "ClaimAmount", ""),
        ("swedish_moped.csv", "dur", "medskad * antskad", "premiekl moptva zon"),
        ("uk_motor_cells.csv", "Holders", "Claims", "District Group Age"),
        ("wisconsin_property.csv", None, "BCClaim", "Deduct BCcov Fire5 NoClaimCredit EntityType AlarmCredit Year"),
    ],
)
def test_public_data_is_priced_at_its_losses_with_no_edit(public_data, tmp_path, name, exposure, losses, variables):
    spec = drafted(public_data / name, tmp_path)
    assert roles(spec)[2] == variables.split()
    plan = rateplan.load(spec)
    book = pd.read_csv(public_data / name) if name.endswith(".csv") else pd.read_parquet(public_data / name)
    if "Year" in variables:  # Wisconsin is priced at its last year's level, and one loss is a third of that year's
        book = book.query("Year == 2010")
    priced = indicated(plan, book) * (book[exposure] if exposure else 1)
    assert priced.sum() == pytest.approx(book.eval(losses).sum(), rel=0.3 if "Year" in variables else 0.02)


def test_paid_amounts_beside_reserves_are_not_taken_for_the_losses(tmp_path):
    book = policies()
    book = book.assign(paid=(0.7 * book["incurred"]).round(2), reserve=(0.3 * book["incurred"]).round(2))
    assert roles(draft(book, tmp_path))[1]["severity"] == ("incurred", "claim_count")
    with pytest.raises(InputError, match="paid leaves out reserve"):
        rateplan.build(draft(book.drop(columns="incurred"), tmp_path))


def test_what_was_written_is_a_premium(tmp_path):
    book = policies().assign(written=np.random.default_rng(1).gamma(9, 50, ROWS).round(2))
    assert roles(draft(book, tmp_path))[2] == ["zone", "age"]


@pytest.mark.parametrize(("terms", "policy"), [(1, None), (3, "policy_id")])
def test_a_policy_with_several_rows_is_named(terms, policy, tmp_path):
    frame = policies().assign(policy_id=np.arange(ROWS) // terms)
    assert sections(draft(frame, tmp_path))["data"].get("policy") == policy
