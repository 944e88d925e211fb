"""What the exhibit of factors and the redline say of extensions, of coverages that come and go, and of bases."""

import pandas as pd
import pytest
import yaml

import rateplan
from rateplan.documents.table_changes import table_changes
from rateplan.documents.table_charts import change_chart


@pytest.fixture
def exhibits(tmp_path):
    """The text of a revision's exhibits. Writing the review too shows that it can be drawn."""

    def text(current, proposed, **more):
        (tmp_path / "current.yaml").write_text(yaml.safe_dump(current, sort_keys=False))
        build = rateplan.build(proposed, current=tmp_path / "current.yaml", **more)
        rateplan.write(build, tmp_path, ["exhibits.md", "review"])
        return (tmp_path / "exhibits.md").read_text("utf-8")

    return text


def curve(factors, add, limit=50_000, **tables):
    variables = {"value": {"range": [10_000, 30_000], "base": 10_000, "above": {"extend": limit}}}
    variables |= {"use": {"base": "a"}} if tables else {}
    table = {"factors": factors, "each_additional": {"per": 10_000, "add": add}}
    return {"variables": variables, "base_rate": 100, "tables": {"value": table, **tables}}


LINE = {10_000: 1, 30_000: 2}


def test_the_highest_change_covers_the_extension_to_its_limit(exhibits):
    text = exhibits(curve(LINE, 0.25), curve({10_000: 1, 30_000: 2.1}, 0.45))
    assert "| Table 1. Value | Changed | 2 | +5.0% | +20.0% |" in text  # 2.1 + 2 × 0.45 over 2 + 2 × 0.25
    assert "| each additional 10,000 | 0.250 | 0.450 |  |" in text
    assert "| 50,000 | 2.500 | 3.000 | +20.0% |" in text


def test_a_change_in_the_each_additional_amount_alone_is_shown_and_drawn(exhibits):
    text = exhibits(curve(LINE, 0.25), curve(LINE, 0.125))
    assert "| Table 1. Value | Changed | 1 | -10.0% | -10.0% |" in text
    assert "| 50,000 | 2.500 | 2.250 | -10.0% |" in text
    assert "None of the factors" not in text
    (change,) = table_changes(rateplan.compare(curve(LINE, 0.25), curve(LINE, 0.125)))
    assert [(each.x[-1], each.values[-1]) for each in change_chart(change).series] == [(50_000, 2.5), (50_000, 2.25)]


def test_a_higher_limit_is_compared_as_far_as_the_current_one(exhibits):
    text = exhibits(curve(LINE, 0.25), curve(LINE, 0.5, limit=70_000))
    assert "| Changed | 1 | +20.0% | +20.0% |" in text
    assert "| 70,000 |  | 4.000 |  |" in text


def test_a_withdrawn_point_counts_in_the_range(exhibits):
    assert "| -6.3% | -6.3% |" in exhibits(curve(LINE | {20_000: 1.6}, 0.25), curve(LINE, 0.25))  # 1.5 over 1.6


def test_an_interaction_s_range_is_of_its_whole_factor_at_the_limit(exhibits):
    def crossed(last):
        return {"use:value": {"a": {10_000: 1, 30_000: 1}, "b": {10_000: 1, 30_000: last}}}

    text = exhibits(curve(LINE, 0.25, **crossed(1)), curve(LINE, 0.5, **crossed(1.1)))
    assert "| Changed | 1 | +10.0% | +32.0% |" in text  # 3 × 1.1 over 2.5
    assert "| b, 50,000 | 2.500 | 3.300 | +32.0% |" in text


def covered(*names, shop=1.5):
    limits = {"fire": 1.2, "theft": 1.4}
    coverages = {name: {"title": f"{name.title()} cover", "base_rate": 100, "steps": [{"round": 0}]} for name in names}
    for name in limits.keys() & coverages.keys():
        coverages[name]["tables"] = {"limit": {"low": 1, "high": limits[name]}}
    variables = {"use": {"base": "home"}, "limit": {"base": "low"}}
    return {"variables": variables, "coverages": coverages, "tables": {"use": {"home": 1, "shop": shop}}}


BOOK = pd.DataFrame({"use": ["home", "shop"], "limit": ["low", "high"]})


def test_steps_and_tables_now_also_apply_to_a_new_coverage(exhibits):
    text = exhibits(covered("fire", "wind"), covered("fire", "wind", "theft"), book=BOOK)
    factors = text.partition("Current and proposed factors\n")[2].partition("\n## ")[0]
    assert "| Table 1. Use | Now also applies to Theft cover |  |  |  |" in factors
    assert "It now also applies to Theft cover, with the same factors." in factors
    assert "It now also applies to Theft cover, with factors of its own." in factors
    assert "| high | 1.400 | 1 |\n" in factors
    assert "$0" not in factors
    redline = text.partition("Redline\n")[2]
    assert "| 1 | 1 | Start with the base rate | <ins>Now also applies to Theft cover</ins> |" in redline
    assert "~~" not in redline


def test_a_new_coverage_is_not_counted_among_the_factors_that_change(exhibits):
    text = exhibits(covered("fire", "wind"), covered("fire", "wind", "theft", shop=1.65), book=BOOK)
    assert "| Table 1. Use | Changed | 2 | +10.0% | +10.0% |" in text
    assert "| shop | 1.500 | 1.650 | +10.0% | 1 | $330 |" in text  # 180 of fire and 150 of wind


def test_steps_and_tables_no_longer_apply_to_a_withdrawn_coverage(exhibits):
    text = exhibits(covered("fire", "wind", "theft"), covered("fire", "wind"), book=BOOK)
    assert "| Table 1. Use | No longer applies to Theft cover |  |  |  |" in text
    assert "| 1 | 1 | Start with the base rate | <ins>No longer applies to Theft cover</ins> |" in text
    assert "Use: It no longer applies to Theft cover." in text
    assert "rows withdrawn" not in text


def test_a_table_that_ends_with_its_coverage_has_no_change(exhibits):
    proposed = covered("wind", "hail") | {"variables": {"use": {"base": "home"}}}
    text = exhibits(covered("wind", "hail", "theft"), proposed, book=BOOK)
    assert "It is withdrawn with Theft cover." in text
    assert "-28.6%" not in text  # 1 over 1.4


def scored(edge, age_factors=(1, 1.2), **age):
    return {
        "variables": {"score": {"bands": [300, edge]}, "age": {"bands": [0, edge], **age}},
        "lookups": {"charge": {"by": "score", "values": {300: 20, edge: 0}}},
        "tables": {"age": dict(zip([0, edge], age_factors, strict=True))},
        "base_rate": 100,
        "steps": [{"fee": "charge"}],
    }


@pytest.mark.parametrize(
    ("age", "is_printed"),
    [({}, True), ({"age_factors": (1.1, 1.2)}, False), ({"age_factors": (1.1, 1.2), "base": 0}, True)],
)
def test_the_redline_has_only_the_bases_that_the_rate_pages_print(exhibits, age, is_printed):
    text = exhibits(scored(600, **age), scored(620, **age))
    assert "Score, base" not in text
    assert ("Age, base" in text) == is_printed
    assert ("| Age, base | ~~0 to 599~~ | <ins>0 to 619</ins> |" in text) == is_printed


def test_each_base_rate_has_the_decimals_of_its_own_manual(exhibits):
    text = exhibits(scored(600) | {"base_rate": 80}, scored(600) | {"base_rate": 79.125})
    assert "| ~~80.00~~ | <ins>79.125</ins> |" in text
