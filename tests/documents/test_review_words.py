"""What the review page says, read in Chromium and held against its own tables."""

import re

import pandas as pd
import pytest
from reviewing import current, experience, revision, spec, two_perils

import rateplan
from rateplan.demo import write_demo
from rateplan.documents.render import write_document
from rateplan.documents.review import review
from rateplan.documents.view import Bullets, KeyFigures
from rateplan.documents.web_page import page_html

READ_TABLES = """tables => tables.map(table => {
  const groups = [...table.querySelectorAll(".spans th")].flatMap(th => Array(th.colSpan).fill(th.textContent));
  const headers = [...table.querySelectorAll("th[scope=col]")].map((th, at) => `${groups[at] ?? ""} ${th.textContent}`);
  const rows = [...table.tBodies[0].rows];
  return rows.map(row => Object.fromEntries(headers.map((header, at) => [header.trim(), row.cells[at].textContent])));
})"""
TYPED = {
    "variables": {"zone": {"levels": ["A", "B"], "base": "A"}},
    "base_rate": 100,
    "tables": {"zone": {"A": 1, "B": 2}},
}
BOOK = pd.DataFrame({"zone": ["A", "B"] * 10, "premium": [100, 160] * 10, "paid": [80, 160] * 10})


def saved(build, folder):
    write_document(review(build), path := folder / "review.html")
    return path


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    write_demo(folder := tmp_path_factory.mktemp("demo") / "demo")
    return saved(rateplan.build(folder / "plan.yaml"), folder)


@pytest.fixture(scope="module")
def perils():
    selections = [{"table": "zone", "coverage": "fire", "set": {"A": 3}, "reason": "<b>Bold</b> move"}]
    return two_perils(selections=selections)


def tables(page, section):
    """Each table of a section, as rows of text by header, under the row's first cell."""
    found = page.locator(f"#{section} table").evaluate_all(READ_TABLES)
    return [{next(iter(row.values())): row for row in rows} for rows in found]


def number(text):
    return float(re.sub(r"[^\d.-]", "", text))


def first_screen(build):
    opening = review(build).sections[0]
    lines = []
    for block in [*opening.blocks, *(block for each in opening.sections for block in each.blocks)]:
        if isinstance(block, KeyFigures):
            lines += [f"{label} {style.show(value, '$')}" for label, (value, style) in block.items.items()]
        else:
            lines += block.items if isinstance(block, Bullets) else [block] if isinstance(block, str) else []
    return " | ".join(lines)


def test_the_first_screen_has_the_change_who_is_hit_and_the_cap(visit, demo):
    page = visit(demo)
    for words in (
        "customers will pay 4.4% more",
        "+5.0%",
        "4 (Warehouse); Sprinklers: Yes",
        "2 (Retail); Sprinklers: Yes",
    ):
        box = page.locator("#summary").get_by_text(words).first.bounding_box()
        assert box["y"] + box["height"] < 768
    assert "cap" in page.locator("#to-decide").inner_text()
    assert "fingerprint" not in page.locator("header, #summary").first.inner_text()


def test_the_figures_of_the_first_screen_are_those_of_the_tables(visit, demo):
    page = visit(demo)
    headline, spread = page.locator("#summary > p").all_inner_texts()
    renewal, manual, premium, capped = page.locator("#summary dd").all_inner_texts()
    totals, directions = tables(page, "affected-totals")
    seen = totals["Capped against expiring"]
    assert f"pay {renewal[1:]} more" in headline
    assert number(renewal) == round(number(seen["Overall change"]), 1)
    assert number(manual) == round(number(totals["Manual against manual"]["Overall change"]), 1)
    assert number(premium) == number(seen["Premium after"]) - number(seen["Premium before"])
    assert seen["Premium before"] in page.locator("#summary dl").inner_text()
    policies, more, highest, less, lowest, same = map(number, re.findall(r"\d[\d,]*(?:\.\d)?", spread))
    assert (highest, -lowest) == (number(seen["Highest"]), number(seen["Lowest"]))
    assert policies == more + less + same == sum(number(row["Policies"]) for row in directions.values())
    (bands,) = tables(page, "affected-percent-change")
    rises = [row["Capped against expiring Policies"] for band, row in bands.items() if "+" in band]
    assert more == sum(map(number, rises))
    (run_off,) = tables(page, "affected-run-off-of-the-cap")
    assert capped == run_off["1"]["Policies capped"]
    assert capped in page.locator("#to-decide").inner_text()
    segments = {name: row for table in tables(page, "segments") for name, row in table.items()}
    (hit,) = tables(page, "hit-hardest")
    for name, row in hit.items():
        full = [segments[name][header] for header in ("Policies", "Manual change", "At renewal")]
        assert [row["Policies"], row["Manual"], row["Renewal"]] == full


def test_an_interaction_is_a_grid_of_whole_factors_and_every_table_has_its_change(visit, demo):
    page = visit(demo)
    restaurants = tables(page, "table-occupancy-sprinklered")[0]["3 (Restaurant)"]
    shown = [restaurants[f"Sprinklers: Yes {header}"] for header in ("Current", "Proposed", "Change")]
    assert shown == ["1.274", "1.200", "-5.8%"]
    for name in ("occupancy", "aoi", "territory", "deductible"):
        for row in tables(page, f"table-{name}")[0].values():
            assert {"Risks in force", "Premium in force"} <= row.keys()
            change = 100 * (number(row["Proposed"]) / number(row["Current"]) - 1)
            assert number(row["Change"]) == pytest.approx(change, abs=0.2)


def test_every_link_has_a_target_and_no_policy_is_named(visit, demo):
    page = visit(demo)
    assert page.evaluate("[...document.links].filter(link => !document.getElementById(link.hash.slice(1)))") == []
    page.locator("#table-occupancy").get_by_role("link", name="Table 8").click()
    assert page.locator("#table-occupancy-sprinklered h3").bounding_box()["y"] < 100
    policies = set(pd.read_csv(demo.with_name("inforce.csv"), dtype=str)["policy_id"])
    assert policies.isdisjoint(re.findall(r"[\w-]+", page.locator("main").text_content()))


def test_a_peril_is_seen_alone_or_with_the_others(visit, perils, tmp_path):
    page = visit(saved(perils, tmp_path))
    for choice in ("All coverages", "Theft", "Fire"):
        page.get_by_role("combobox").select_option(label=choice)
        assert page.locator("#table-zone figcaption:visible").inner_text().startswith(choice)
    assert page.locator("#table-zone").get_by_text("<b>Bold</b> move").is_visible()
    assert tables(page, "table-zone-for-fire")[0]["A"]["Fire Proposed"] == "3.000"
    page.get_by_role("combobox").select_option(label="Theft")
    assert "does not apply" in page.locator("#table-amount").inner_text()


def test_a_flag_quotes_the_cells_of_its_table(visit, tmp_path):
    page = visit(saved(revision(selections=[{"table": "zone", "set": {"A": 3}, "reason": "Judgment"}]), tmp_path))
    row = tables(page, "table-zone")[0]["A"]
    for place in ("#table-zone li", "#decisions td"):
        flag = page.locator(place, has_text="above both").inner_text()
        assert re.findall(r"\d\.\d{3}", flag) == [row["Proposed"], row["Current"], row["Indicated"]]


def test_a_cell_that_names_a_factor_shows_that_factor(visit, perils, tmp_path):
    cells = visit(saved(perils, tmp_path)).locator("#table-zone [data-cell], #table-amount [data-cell]")
    found = cells.evaluate_all("cells => cells.map(cell => [{...cell.dataset}, cell.textContent])")
    assert {place["coverage"] for place, _ in found} >= {"fire", "theft"}
    for place, text in found:
        assert perils.plan.coverage(place["coverage"]).table(place["table"]).factors[int(place["cell"])] == float(text)


def test_a_dropped_table_counts_and_a_locked_one_shows_its_lock():
    variables = {"variables": {"alarm": {"levels": ["No", "Yes"], "base": "No"}}}
    locked = {"tables": {"alarm": {"factors": {"No": 1, "Yes": 0.9}, "locked": True}}}
    build = rateplan.build(TYPED | variables | locked, current=current())
    assert "Of 2 tables, 1 is new and 1 is dropped." in first_screen(build)
    (section,) = (each for each in review(build).sections if each.name == "tables")
    assert [each.tags for each in section.sections[1:]] == [["New", "Locked"], ["Dropped"]]
    assert "data-cell=" not in page_html(review(build))


@pytest.mark.parametrize(
    ("keys", "book", "said", "unsaid"),
    [
        ({}, None, ["no current plan", "no book of policies", "Base rate $100.00"], "%"),
        ({}, BOOK, ["no current premium to compare with"], "%"),
        ({"current": {"premium": "premium"}}, BOOK, ["pay 15.4% more", "10 will pay more (by up to 25.0%)"], "manual"),
        (
            {"current": {"premium": "premium"}, "cap": {"up": "10%"}},
            BOOK,
            ["pay 6.2% more", "before the cap +15.4%", "Policies at the cap 10"],
            "flagged nothing",
        ),
        ({"current": {"premium": "premium"}, "book": {"expiring": "paid"}}, BOOK, ["pay 25.0% more", "+15.4%"], "cap"),
    ],
)
def test_the_first_screen_says_only_what_is_known(keys, book, said, unsaid):
    words = first_screen(rateplan.build(TYPED | keys, book=book))
    assert [each for each in said if each not in words] == []
    assert unsaid not in words


def test_a_plan_against_itself_changes_nothing():
    words = first_screen(rateplan.build(TYPED, book=BOOK, current=rateplan.load(TYPED)))
    assert "no customer's premium changes" in words
    assert "No table changes." in words


def test_a_model_with_no_level_has_no_premium():
    assert "$" not in first_screen(rateplan.build(spec(target=None), data=experience()))
