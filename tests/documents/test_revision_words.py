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


def aged(factors):
    return {"variables": {"age": {"bands": list(factors), "base": 0}}, "base_rate": 100, "tables": {"age": factors}}


@pytest.mark.parametrize("more", [{}, {"book": pd.DataFrame({"age": [5, 25, 40, 50, 60]})}])
def test_a_wider_band_counts_by_the_risks_that_move_and_not_by_their_average(exhibits, more):
    text = exhibits(aged({0: 1, 30: 1.25}), aged({0: 1, 20: 1.1}), **more)
    assert "| -12.0% | +10.0% |" in text
    assert ("Current is their average" in text) == bool(more)


def tiered(cut_off):
    variables = {"tier": {"from": "tier_of", "levels": ["A", "B"]}, "score": {"bands": [0, cut_off]}}
    lookups = {"tier_of": {"by": "score", "values": {0: "A", cut_off: "B"}}}
    return {"variables": variables, "lookups": lookups, "base_rate": 100, "tables": {"tier": {"A": 1, "B": 2}}}


def test_risks_that_a_new_cut_off_puts_in_another_tier_are_counted(exhibits):
    book = pd.DataFrame({"score": [1, 3, 4, 4, 9]})
    text = exhibits(tiered(5), tiered(3), book=book)
    assert "No factor changes. The changes in lookup tables are in the redline." in text
    assert "| A | B | 3 |" in text
    secret = tiered(3) | {"documents": {"confidential": ["tier"]}}
    assert "| A | B | 3 |" not in exhibits(tiered(5), secret, book=book)


def shop(**coverages):
    variables = {"use": {"base": "a"}, "extra": {"levels": ["Y", "N"], "base": "Y"}}
    return {"variables": variables, "tables": {"use": {"a": 1, "b": 2}}, "coverages": coverages}


FIRE = {"base_rate": 100}
GLASS = {"base_rate": 10, "title": "Plate glass"}


def test_a_profile_leaves_out_a_new_optional_coverage_and_names_one_that_it_cannot(exhibits):
    text = exhibits(shop(fire=FIRE, glass=GLASS), shop(fire=FIRE, glass=GLASS, cyber=FIRE | {"when": {"extra": "Y"}}))
    assert "| a | $110 | $110 | 0.0% |" in text
    text = exhibits(shop(fire=FIRE, glass=GLASS), shop(fire=FIRE, cyber=FIRE))
    assert "Only Proposed includes Cyber." in text
    assert "Only Current includes Plate glass." in text


def test_a_withdrawn_coverage_keeps_its_title_in_the_dislocation(exhibits):
    text = exhibits(shop(fire=FIRE, glass=GLASS), shop(fire=FIRE), book=pd.DataFrame({"use": ["a"], "extra": "Y"}))
    assert "| Plate glass | 1 | $10 | $0 | -100.0% |" in text


def test_a_renamed_coverage_is_paired_in_a_comparison_and_named_in_the_redline(tmp_path):
    current = tmp_path / "current.yaml"
    current.write_text(yaml.safe_dump(shop(fire=FIRE, glass=GLASS)))
    proposed = shop(fire=FIRE, windows={"base_rate": 11})
    proposed["current"] = {"file": str(current), "coverages": {"glass": "windows"}}
    compared = rateplan.compare(current, proposed, pd.DataFrame({"use": ["a"], "extra": "Y"}))
    assert compared.dislocation.by_coverage["change"].to_dict() == pytest.approx({"fire": 0, "windows": 0.1})
    rateplan.write(compared, tmp_path / "out", "comparison.md")
    assert "The coverage Plate glass is now called Windows." in (tmp_path / "out/comparison.md").read_text("utf-8")


def test_a_coverage_s_minimum_is_set_against_that_coverage_s_premium(exhibits):
    plan = shop(fire=FIRE, glass=GLASS | {"steps": [{"minimum": 15}]})
    text = exhibits(plan, plan, book=pd.DataFrame({"use": ["a", "b"], "extra": "Y"}))
    assert "| Share of the coverage's premium that it adds | 14.29% | 14.29% |" in text  # 5 of 15 + 20
    assert "whole premium" not in text


def test_a_book_with_risks_that_are_now_referred_is_given_a_way_out():
    proposed = shop(fire=FIRE) | {"refer": [{"when": 'use == "b"', "reason": "Too hazardous."}]}
    with pytest.raises(rateplan.InputError, match="Leave such rows out with the book's `where`"):
        rateplan.compare(shop(fire=FIRE), proposed, pd.DataFrame({"use": ["a", "b"], "extra": "Y"}))


def test_referred_risks_are_left_out_by_the_reason_that_rating_gives(tmp_path):
    proposed = shop(fire={"base_rate": 110}) | {"refer": [{"when": 'use == "b"', "reason": "Too hazardous."}]}
    risks = pd.DataFrame({"use": ["a", "b"], "extra": "Y"})
    rateplan.load(proposed).rate(risks, keep_unrated=True).to_csv(tmp_path / "marked.csv", index=False)
    book = {"file": str(tmp_path / "marked.csv"), "where": "unrated_reason is missing"}
    build = rateplan.build(proposed | {"book": book}, current=rateplan.load(shop(fire=FIRE)))
    assert build.dislocation.change == pytest.approx(0.1)


def based_on(base, base_rate, factors, **more):
    return {"variables": {"use": {"base": base}}, "base_rate": base_rate, "tables": {"use": factors}} | more


def test_a_new_base_restates_the_base_rate_with_the_factors(exhibits):
    text = exhibits(based_on("a", 100, {"a": 1, "b": 2}), based_on("b", 210, {"a": 0.6, "b": 1}))
    assert "| 2.0000 | 200.00 | 210.00 | +5.0% |" in text
    assert "| +20.0% |" in text  # level a goes from 100 to 126, which is 1.05 × 1.20


def test_the_same_base_restates_no_base_rate(exhibits):
    text = exhibits(based_on("a", 100, {"a": 1.1, "b": 2}), based_on("a", 105, {"a": 1.2, "b": 2}))
    assert "Base rate, on the proposed bases" not in text


def test_a_restated_base_rate_gives_away_no_confidential_factor(exhibits):
    proposed = based_on("b", 210, {"a": 0.6, "b": 1}, documents={"confidential": ["use"]})
    text = exhibits(based_on("a", 100, {"a": 1, "b": 2}), proposed)
    assert "Base rate, on the proposed bases: Filed separately" in text
    assert "200.00" not in text
