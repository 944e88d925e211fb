"""The exhibits and the review of a plan with lookups, lines, cells that are not offered and a cap on a line."""

import shutil

import openpyxl
import pandas as pd
import pytest

import rateplan
from rateplan.documents.comparison import comparison
from rateplan.documents.exhibits import exhibits
from rateplan.documents.review import review
from rateplan.documents.view import Chart
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.writer import write_review

REVISION = """
current: plan.yaml
book: {file: paid.csv, expiring: paid}
target: {change: 6%, hold: [identity]}
"""


@pytest.fixture(scope="module")
def folder(pytestconfig, tmp_path_factory):
    folder = shutil.copytree(pytestconfig.rootpath / "fixtures" / "format_2", tmp_path_factory.mktemp("plan") / "plan")
    book = pd.read_csv(folder / "risks.csv", dtype=str, keep_default_na=False)
    book.assign(paid=book["premium"].astype(float) // 2).to_csv(folder / "paid.csv", index=False)
    text = (folder / "plan.yaml").read_text().replace("80: 0.85", "80: 0.70").replace("22 * boats", "25 * boats")
    (folder / "new.yaml").write_text(text + REVISION)
    return folder


@pytest.fixture(scope="module")
def built(folder):
    return rateplan.build(folder / "new.yaml")


def test_the_exhibits_say_what_each_figure_is_against(built, markdown):
    text = markdown(exhibits(built))
    capped = built.dislocation.capped
    assert f"customers will see an overall change of {capped.change:+.3%}" in text
    assert f"| Capped against expiring | ${capped.current_premium:,.0f}" in " ".join(text.replace("\\", "").split())
    assert 'The cap on "Peril premium" limits a rise to 15% and a fall to 10%, for 3 renewals.' in text
    assert "Balancing leaves Identity fraud as selected" in text
    assert "Has " not in text
    assert {"home_age", "tier"} <= set(built.dislocation.variables)


def test_each_histogram_holds_every_policy_of_both_comparisons(built):
    charts = [each for heading in exhibits(built).outline() for each in heading.section.blocks if type(each) is Chart]
    bars = [series for chart in charts for series in chart.series if series.style == "bars"]
    assert {sum(series.values) for series in bars} == {built.dislocation.policies}


def test_a_comparison_without_what_was_paid_says_why_it_has_no_capped_figures(built, folder, markdown):
    text = markdown(comparison(rateplan.compare(built.current, built.plan, folder / "paid.csv")))
    assert "The capped figures are left out" in text
    assert "Capped against expiring" not in text


def test_a_cell_with_no_factor_has_no_number_in_the_evidence_or_the_charts(built):
    referred = built.diagnosis.table("form:roof_score", "wind").loc["HO6", "0 to 49"]
    assert referred[["indicated", "selected", "combined", "surcharge", "change"]].isna().all()
    curves = built.diagnosis.table("amount:deductible", "fire")
    assert curves.loc[~curves["printed"], "exposure"].sum() == 0
    charts = [each for heading in review(built).outline() for each in heading.section.blocks if type(each) is Chart]
    curve, *_ = (each for chart in charts for each in chart.series if each.name == "Deductible 2%")
    drawn = pd.Series(list(curve.values), curve.x).dropna().index
    assert (drawn.min(), drawn.max()) == (100_000, 800_000)


def test_the_review_workbook_sends_only_real_factors_and_reads_back(built, tmp_path):
    write_review(built, tmp_path / "review.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "review.xlsx")
    sheet = next(each for each in workbook if each.title.startswith("Form by"))
    headers = [cell.value for cell in sheet[4]]
    rows = {(row[0].value, row[1].value): row for row in sheet.iter_rows(min_row=5)}
    assert len(rows) == 11
    assert ("HO6", "0 to 49") not in rows
    assert apply_reviews(built.plan, [tmp_path / "review.xlsx"]).trail == built.plan.trail
    rows["HO6", "80 and over"][headers.index("Selected")].value = 0.75
    rows["HO6", "80 and over"][headers.index("Reason")].value = "Too steep."
    workbook.save(tmp_path / "returned.xlsx")
    (change,) = apply_reviews(built.plan, [tmp_path / "returned.xlsx"]).trail[-1].changes
    assert (change.cell, change.after) == (("HO6", "80 and over"), 0.75)


def test_the_live_impact_starts_from_the_exact_one(built, tmp_path):
    write_review(built, tmp_path / "review.xlsx")
    sheet = next(each for each in openpyxl.load_workbook(tmp_path / "review.xlsx") if each.title.startswith("Form by"))
    column = [cell.value for cell in sheet[4]].index("Premium impact")
    sent = [float(row[column].value[1:].partition("+")[0]) for row in sheet.iter_rows(min_row=5)]
    assert sum(sent) == pytest.approx(built.diagnosis.table("form:roof_score", "wind")["impact"].sum())
    assert sum(sent) < 0


def tiered(points, bad):
    return {
        "inputs": {"accidents": "number"},
        "variables": {
            "score": {"from": f"{points} * accidents", "bands": [0, 4]},
            "tier": {"from": "tier_of", "levels": ["Good", "Bad"]},
        },
        "lookups": {"tier_of": {"by": "score", "title": "Tier chart", "values": {0: "Good", 4: "Bad"}}},
        "tables": {"tier": {"Good": 1, "Bad": bad}},
        "coverages": {name: {"base_rate": 100} for name in ("liability", "collision", "glass")},
    }


def test_the_exhibits_name_and_count_only_what_changes(markdown):
    book = pd.DataFrame({"accidents": [0, 1, 2]})
    text = markdown(exhibits(rateplan.build(tiered(4, 1.6), book=book, current=rateplan.load(tiered(3, 1.5)))))
    assert "| Score, through Tier chart | +$150.00 |" in text
    assert "| Table 1. Tier | Changed | 1 | +6.7% | +6.7% |" in text
