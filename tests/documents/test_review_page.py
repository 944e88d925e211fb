import pytest
from reviewing import experience, revision, spec, two_perils

import rateplan
from rateplan.documents.exhibits import exhibits
from rateplan.documents.review import review
from rateplan.documents.view import Chart, Surface


@pytest.fixture(scope="module")
def built():
    return revision(selections=[{"table": "zone", "set": {"A": 3}, "reason": "<b>Bold</b> move"}])


def sections(document):
    return {heading.section.title: heading.section for heading in document.outline()}


def pictures(section):
    own = [block for block in section.blocks if isinstance(block, Chart | Surface)]
    return own + [picture for each in section.sections for picture in pictures(each)]


def test_each_table_has_a_chart_and_the_diagnostics_come_last(built):
    document = review(built)
    _, *tables = sections(document)["The tables"].sections
    assert [len(pictures(each)) for each in tables] == [1] * len(built.plan.pages)
    assert document.sections[-1].look == "technical"
    assert "Validation" in [each.title for each in document.sections[-1].sections]


def test_validation_and_significance_are_exhibits_too(built):
    assert {"Validation", "Significance and stability"} <= sections(exhibits(built)).keys()


def test_a_fit_to_its_own_rows_is_not_headed_validation():
    document = review(rateplan.build(spec(data={"exposure": "years"}, target=None), data=experience()))
    assert sections(document).keys() & {"Validation", "Fit to the data"} == {"Fit to the data"}


def test_coverages_are_charted_and_validated_together_and_apart():
    found = sections(review(two_perils()))
    assert [each.title.partition(":")[0] for each in pictures(found["Zone"])] == ["All coverages", "Fire", "Theft"]
    assert [each.title for each in found["Validation"].sections] == ["All coverages together", "Fire", "Theft"]


def test_two_curves_are_drawn_with_their_interaction_and_refitted_without_it():
    def fitted(formula):
        variables = {"amount": spec()["variables"]["amount"], "age": {"points": [0, 20, 40, 59], "base": 20}}
        models = {"claims": {"family": "poisson", "response": "claims", "formula": formula}}
        return rateplan.build(
            {"data": {"exposure": "years"}, "variables": variables, "models": models}, data=experience()
        )

    _, both, without = pictures(sections(review(fitted("log(amount) * age")))["Amount by Age"])
    mains = fitted("log(amount) + age").plan
    corner = mains.table("amount")["indicated"].iloc[-1] * mains.table("age")["indicated"].iloc[-1]
    assert without.heights.iloc[-1, -1] == pytest.approx(corner)
    assert both.heights.iloc[-1, -1] != pytest.approx(corner)


def test_a_period_that_departs_is_flagged():
    data = experience()
    data = data.assign(claims=data["claims"] * (1 + ((data["zone"] == "1") & (data["year"] == 2025))))
    frame = revision(data).diagnosis.models["frequency"].consistency.set_index(["table", "cell", "period"])
    assert frame["departs"]["zone", "1", "2025"]
    assert not frame["departs"]["zone", "01", "2025"]


def test_variables_may_be_named_like_the_evidence_columns():
    data = experience().assign(exposure=experience()["alarm"], coverage=experience()["zone"])
    models = {"claims": {"family": "poisson", "response": "claims", "formula": "coverage * exposure"}}
    variables = {"coverage": {"levels": sorted(set(data["zone"]))}, "exposure": {}}
    built = rateplan.build({"variables": variables, "models": models}, data=data)
    (fan,) = pictures(sections(review(built))["Coverage by Exposure"])
    assert [series.name for series in fan.series] == ["Exposure No", "Exposure Yes"]
