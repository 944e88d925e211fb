import math

import numpy as np
import pytest
from scipy import optimize, stats

import rateplan
from rateplan.fitting.interaction_forms import plain_gain


def planted(books, effect, rows=20_000):
    """Counts with no interaction but `effect`, on the log scale."""
    book = books(rows)
    rates = 0.5 * book.years * np.exp(0.4 * (book.zone == "B") + (book.age / 80 - 0.5) ** 2 + effect(book))
    return book.assign(claims=np.random.default_rng(1).poisson(rates))


def printed(spec, book, table):
    return math.prod(rateplan.build(spec, data=book).plan.coverages[0].table(table).shape)


@pytest.mark.parametrize(
    ("formula", "effect", "simplest", "table"),
    [
        ("alarm + bs(age, df=7)", lambda book: (book.alarm == "Yes") * book.age / 160, "alarm:age", "alarm:age"),
        (
            "alarm + poly(log(aoi / 1000), 4)",
            lambda book: (book.alarm == "Yes") * np.log(book.aoi / 1e6) / 3,
            "alarm:log(aoi / 1000)",
            "alarm:aoi",
        ),
        ("zone + alarm", lambda book: (book.zone == "C") * (book.alarm == "Yes") * 0.6, "zone:alarm", "zone:alarm"),
        (
            "bs(age, df=4) + bs(log(aoi), df=4)",
            lambda book: 1.0 * (book.age < 20) * (book.aoi > 1.3e6),
            "smooth(age):smooth(aoi)",
            "aoi:age",
        ),
        (
            "zone + smooth(age)",
            lambda book: (book.zone == "A") * (book.age < 25) * 0.6,
            "zone:smooth(age)",
            "zone:age",
        ),
    ],
)
def test_the_simplest_form_can_be_pasted_and_prints_the_cells_that_it_says(
    formula, effect, simplest, table, books, specs
):
    book = planted(books, effect)
    row = rateplan.interactions(specs(formula), data=book).iloc[0]
    assert row.recommended
    assert row.simplest_formula == simplest
    assert simplest in row.reason
    cells = printed(specs(f"{formula} + {simplest}"), book, table)
    assert cells <= row.simplest_cells <= row.cells
    assert cells == row.simplest_cells or "smooth(aoi)" in simplest


def test_a_cell_without_claims_gets_the_shrunk_form(books, specs):
    book = planted(books, lambda book: -30.0 * (book.zone == "D") * (book.walls == "steel"))
    row = rateplan.interactions(specs("zone + walls"), data=book).iloc[0]
    assert (row.formula, row.simplest_formula) == ("zone:walls", "credible(zone:walls)")


def test_a_penalised_model_is_screened_on_its_training_rows(books, specs):
    book = planted(books, lambda book: (book.zone == "C") * (book.alarm == "Yes") * 0.6)
    formula = "credible(zone) + alarm + smooth(age)"
    data = {"holdout": "year > 2023", "final_fit": "training"}
    table = rateplan.interactions(specs(formula, data=data), data=book)
    assert list(table.recommended) == [True, False, False]
    assert list(table.simplest_formula) == ["credible(zone:alarm)", "", ""]
    small, large = (
        rateplan.fit(specs(each, data=data), data=book)["model"]
        for each in (formula, f"{formula} + credible(zone:alarm)")
    )
    assert table.deviance_drop[0] == pytest.approx(small.deviance - large.deviance, rel=0.02)
    assert table.holdout[0] == "better"


def test_auto_has_taken_the_planted_pair_and_the_rest_are_screened(books, specs):
    book = planted(books, lambda book: (book.zone == "C") * (book.alarm == "Yes") * 0.6)
    table = rateplan.interactions(specs("auto"), data=book)
    assert set(zip(table["first"], table["second"], strict=True)) >= {("zone", "age")}
    assert ("zone", "alarm") not in zip(table["first"], table["second"], strict=True)
    assert not table.recommended.any()


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie"])
def test_a_penalised_model_seldom_gets_a_false_recommendation(family, books, specs):
    spec = specs("credible(zone) + alarm + smooth(aoi)", family)
    tables = [rateplan.interactions(spec, data=books(1500, seed, mixing=4, heavy=True)) for seed in range(20)]
    assert sum(table.recommended.any() for table in tables) <= 1


def test_a_plain_gain_is_the_best_ratio_of_marginal_likelihoods():
    estimates = np.array([3.0, -2.0, 1.0])

    def loss(spread):
        return np.sum(stats.norm.logpdf(estimates) - stats.norm.logpdf(estimates, scale=spread))

    assert plain_gain(14.0, 3) == pytest.approx(-optimize.minimize_scalar(loss, bounds=(1, 10)).fun)
    assert plain_gain(2.0, 3) == 0
