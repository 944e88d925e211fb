import numpy as np
import pytest

import rateplan


@pytest.fixture
def book(books):
    return books(mixing=0.5).assign(id=lambda frame: frame.index // 4)


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie"])
def test_each_fold_is_predicted_as_statsmodels_would_from_the_others(book, fit, oracle, family):
    crossed = fit(book, "zone + log(aoi)", family, data={"folds": {"count": 3, "by": "id"}}).cross_validate()
    rows = book.loc[crossed.predictions.index - 1].assign(**crossed.predictions.to_dict("list"))
    assert set(rows.groupby("id")["fold"].nunique()) == {1}
    deviance = 0
    for fold, tested in rows.groupby("fold"):
        trained = oracle(rows[rows["fold"] != fold], "zone + np.log(aoi)", family)
        assert tested["predicted"].to_numpy() == pytest.approx(trained.predict(tested).to_numpy(), rel=1e-6)
        model = oracle(tested, "1", family).model
        means = tested["predicted"].to_numpy() * np.exp(model.offset)
        deviance += model.family.deviance(model.endog, means, model.var_weights)
    assert crossed.deviance == pytest.approx(deviance)
    assert len(crossed.by_fold) == 3


def test_the_holdout_is_not_touched_and_the_order_of_rows_does_not_matter(book, fit):
    data = {"holdout": {"share": "25%", "by": "id"}, "final_fit": "all"}
    first = fit(book, "zone + log(aoi)", data=data)
    spoilt = book.assign(claims=np.where(first.experience.holdout, 3, book["claims"])).sample(frac=1, random_state=0)
    crossed = first.cross_validate()
    assert crossed.by_fold["rows"].sum() == np.count_nonzero(~first.experience.holdout)
    assert fit(spoilt, "zone + log(aoi)", data=data).cross_validate().statistics == pytest.approx(crossed.statistics)
    assert first.cross_validate(seed=1).deviance != pytest.approx(crossed.deviance)


def test_noise_looks_good_as_fitted_and_bad_out_of_fold(book, fit):
    book["noise"] = [f"n{each}" for each in np.random.default_rng(0).integers(0, 80, len(book))]
    ours = fit(book, "noise", variables={"noise": {}})
    crossed = ours.cross_validate(by="id").statistics
    assert ours.deviance < ours.null_deviance < crossed["null_deviance"] < crossed["deviance"]
    assert crossed["gini_low"] < 0 < crossed["gini_high"]


def test_a_model_with_no_variables_has_a_gini_of_zero(book, fit):
    assert fit(book, "1").cross_validate(by="none").gini == pytest.approx(0, abs=1e-12)


def test_a_level_with_claims_in_one_fold_alone_is_rated_at_the_base_there(book, fit):
    book.loc[book["claims"].idxmax(), "zone"] = "E"
    predictions = fit(book, "zone").cross_validate(by="id").predictions.assign(zone=book["zone"].to_numpy())
    (fold, predicted, _), *_ = predictions[predictions["zone"] == "E"].to_numpy()
    assert predicted == pytest.approx(predictions.query(f"zone == 'A' and fold == {fold}")["predicted"].iloc[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, 'by="policy_id"'),
        ({"by": "policy"}, r"data: \{policy: policy\}"),
        ({"by": "alarm"}, "too few policies"),
        ({"by": "id", "folds": 1}, "from 2 to 100"),
        ({"by": "id", "seed": -1}, "whole number from 0"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(book, fit, arguments, message):
    with pytest.raises(rateplan.InputError, match=message):
        fit(book, "zone").cross_validate(**arguments)
