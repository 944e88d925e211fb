import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from reviewing import experience, revision, spec

import rateplan


@pytest.fixture(scope="module")
def frequency():
    changes = {"models": {"frequency": spec()["models"]["frequency"]}, "data": {"exposure": "years"}, "target": None}
    return rateplan.diagnose(rateplan.build(spec(**changes), data=experience()))


def test_the_one_way_result_is_the_datas_own(frequency):
    sums = experience().groupby("zone")[["claims", "years"]].sum()
    rates, frame = sums["claims"] / sums["years"], frequency.table("zone")
    assert frame["one_way"].to_dict() == pytest.approx((rates / rates["01"]).to_dict())
    assert frame["exposure"].to_dict() == pytest.approx(sums["years"].to_dict())


def test_a_poisson_fit_expects_each_cells_actual_claims(frequency):
    assert list(frequency.table("alarm * zone")["actual_to_expected"]) == pytest.approx([1] * 10)


def test_a_combined_interval_matches_statsmodels_on_the_joined_variable(frequency):
    data = experience().assign(cell=lambda rows: rows["zone"] + "|" + rows["alarm"])
    formula = "claims ~ C(cell, Treatment('01|No')) + np.log(amount) + C(year)"
    fitted = smf.glm(formula, data, family=sm.families.Poisson(), exposure=data["years"]).fit()
    fitted = fitted.model.fit(scale=max(float(fitted.pearson_chi2 / fitted.df_resid), 1.0))
    expected = np.exp(fitted.conf_int().loc["C(cell, Treatment('01|No'))[T.A|Yes]"])
    row = frequency.table("zone:alarm").loc["A", "Yes"]
    assert [row["combined_low"], row["combined_high"]] == pytest.approx(list(expected), rel=1e-6)


def test_without_a_book_premium_comes_from_the_data(frequency):
    rated = frequency.plan.rate(experience())
    assert frequency.table("zone")["premium"].sum() == pytest.approx(rated["premium"] @ rated["years"], rel=2e-3)


def test_a_selection_shows_with_its_impact_and_its_flag():
    diagnosis = revision(selections=[{"table": "zone", "set": {"A": 3}, "reason": "Test"}]).diagnosis
    row = diagnosis.table("zone").loc["A"]
    assert (row["current"], row["selected"], row["surcharge"], row["change"]) == (1.5, 3, 2, 1)
    assert row["impact"] == pytest.approx(row["premium"] / 2, rel=1e-4)
    assert "above both" in row["flags"]
    assert list(diagnosis.table("paid")["selected"]) == [1.05, 1]
