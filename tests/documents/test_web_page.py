"""What any document does as a web page, in Chromium."""

import subprocess

import pytest

import rateplan
from rateplan.documents import formats as f
from rateplan.documents.render import write_document
from rateplan.documents.view import Bullets, Chart, Column, Document, FactorCell, Linked, PrintedTable, Section, Series
from rateplan.documents.web_page import page_html, section_html, section_ids

ORDERS = {
    "Bands": ["Under 500", "500 to 999", "1,000 to 2,499", "2,500", "10,000", "Over 10,000", "N/A"],
    "Money": ["$900", "$2,000", "$10,000", "$250K", "$1M", "$1,500,000", "None"],
    "Changes": ["below −100%", "−15% to −10%", "−5% to 0%", "no change", "0% to +5%", "+10% to +15%", "over +100%"],
    "Shares": ["0.25%", "0.5%", "1%", "2%", "10%", "Zone 2", "Zone 10"],
}
SHUFFLE = [4, 0, 6, 2, 5, 1, 3]
PLACES = [f"Place {number}" for number in range(1, 201)]


def sample(factor=1.25):
    names = ["Sprinklered retail", "Sprinklered warehouse", "Plain warehouse", "Côte d'Or"]
    cells = [None, *(FactorCell('cl"ass', "fire", at) for at in (1, 2, 3))]
    classes = [
        Column("Class", names),
        Column("Limit", [250_000, 1_250_000, 2_500, 7], f.WHOLE_MONEY),
        Column("Factor", [1, factor, 0.8, 1.1], f.FACTOR, factor_cells=cells),
    ]
    mixed = [Column(header, [order[at] for at in SHUFFLE]) for header, order in ORDERS.items()]
    moved = Column("Moved", [-1200, 30, None, -5, 1000, 0, 7], f.money(0, signed=True))
    wide = [Column(f"Peril{n}", [1000 + n] * len(PLACES), f.FACTOR) for n in range(1, 21)]
    views = [
        Section("", [f"Factors of {choice}."], name=f"roof {choice}", shown_for=[choice])
        for choice in ("All together", "Fire", "Wind")
    ]
    chart = Chart("Lift", ["a", "b"], [Series("Actual", [1, 2])])
    sections = [
        Section(
            "Summary", [Bullets([Linked.of("See the <b>residuals</b> first.", {"<b>residuals</b>": "residuals"})])]
        ),
        Section("Classes", [PrintedTable(classes)], label="Table 1"),
        Section("Orders", [PrintedTable([*mixed, moved])]),
        Section("Territory", [PrintedTable([Column("Place", PLACES), Column("Zone", ["Z"] * 200), *wide], keys=2)]),
        Section("Roof", sections=views),
        Section(
            "Diagnostics", sections=[Section("Residuals", ["All is well.", chart], name="residuals", look="folded")]
        ),
    ]
    return Document("Review", sections, currency="CHF ", choices=["All together", "Fire", "Wind"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    write_document(sample(), path := tmp_path_factory.mktemp("page") / "page.html")
    return path


@pytest.fixture
def page(visit, path):
    return visit(path)


def column(page, section, position=1):
    return page.locator(f"#{section} tbody tr:visible td:nth-child({position})").all_inner_texts()


def test_search_takes_words_in_any_order_and_marks_them(page):
    page.get_by_role("searchbox").fill("WAREHOUSE sprink")
    assert column(page, "classes") == ["Sprinklered warehouse"]
    assert page.locator("mark").all_inner_texts() == ["Sprink", "warehouse"]
    assert page.locator("main > section:visible").count() == page.locator("nav a:visible").count() == 1
    page.get_by_role("searchbox").fill("")
    assert (len(column(page, "classes")), page.locator("mark").count()) == (4, 0)


def test_search_finds_amounts_accents_folded_rows_and_words_in_headings(page):
    for query, section, found in [
        ("250000", "classes", ["Sprinklered retail"]),
        ("1,250,000", "classes", ["Sprinklered warehouse"]),
        ("cote", "classes", ["Côte d'Or"]),
        ("177 territory", "territory", ["Place 177"]),
        ("territory 100", "territory", ["Place 100"]),  # though every row has a figure that starts with 1,00
    ]:
        page.get_by_role("searchbox").fill(query)
        assert column(page, section) == found
    page.get_by_role("searchbox").fill("well")
    assert page.get_by_text("All is well.").is_visible()
    page.get_by_role("searchbox").fill("(.* [")
    assert page.get_by_role("status").inner_text() == "Nothing found"


def test_amounts_and_bands_sort_as_numbers(page):
    for position, (header, order) in enumerate(ORDERS.items(), 1):
        page.get_by_role("button", name=header).click()
        assert column(page, "orders", position) == order
    moved = page.get_by_role("button", name="Moved")
    rising = ["-CHF 1,200", "-CHF 5", "CHF 0", "+CHF 7", "+CHF 30", "+CHF 1,000"]
    moved.click()
    assert column(page, "orders", 5) == [*rising, ""]
    moved.click()
    assert column(page, "orders", 5) == [*reversed(rising), ""]
    moved.click()
    assert column(page, "orders") == [ORDERS["Bands"][at] for at in SHUFFLE]


def test_ordered_levels_sort_in_their_own_order(visit, tmp_path):
    levels = ["Low", "Medium", "High"]
    spec = {"variables": {"hazard": {"levels": levels, "ordered": True}}, "base_rate": 100}
    build = rateplan.build(spec | {"tables": {"hazard": dict(zip(levels, [1, 1.2, 1.5], strict=True))}})
    page = visit(rateplan.write(build, tmp_path, only=["review.html"])[-1])
    for order in (levels, levels[::-1]):
        page.get_by_role("button", name="Hazard", exact=True).click()
        assert column(page, "table-hazard") == order


def test_a_long_table_sorts_all_its_rows_and_shows_them_when_asked(page):
    assert column(page, "territory") == PLACES[:15]
    page.get_by_role("button", name="Place", exact=True).dblclick()
    assert column(page, "territory")[0] == "Place 200"
    page.get_by_role("button", name="Show all 200 rows").click()
    assert column(page, "territory") == PLACES[::-1]


def test_a_replaced_section_keeps_its_search_order_and_coverage(page):
    assert page.locator("#roof p:visible").all_inner_texts() == ["Factors of All together."]
    page.get_by_role("combobox").select_option(label="Wind")
    page.get_by_role("button", name="Factor", exact=True).click()
    page.get_by_role("searchbox").fill("warehouse")
    assert column(page, "classes", 3) == ["0.800", "1.250"]
    for name in ("classes", "roof"):
        page.locator(f"#{name}").evaluate("(old, html) => old.outerHTML = html", section_html(sample(0.5), name))
    assert column(page, "classes", 3) == ["0.500", "0.800"]
    assert page.locator("mark").count() == 2
    page.get_by_role("searchbox").fill("")
    assert page.locator("#roof p:visible").all_inner_texts() == ["Factors of Wind."]


def test_a_factor_names_its_table_coverage_and_cell(page):
    found = page.locator("[data-cell]").evaluate_all("cells => cells.map(cell => ({...cell.dataset}))")
    assert found == [{"table": 'cl"ass', "coverage": "fire", "cell": at} for at in "123"]


def test_the_keyboard_skips_to_the_content_and_a_link_unfolds_its_target(page):
    assert page.get_by_text("All is well.").is_hidden()
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert page.locator(":focus").inner_text() == "<b>residuals</b>"
    page.keyboard.press("Enter")
    assert page.get_by_text("All is well.").is_visible()
    page.keyboard.press("/")
    assert page.locator(":focus").get_attribute("type") == "search"


def test_on_a_phone_row_labels_stay_in_view_and_charts_are_legible(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.get_by_role("button", name="Contents").click()
    page.get_by_role("navigation").get_by_role("link", name="Residuals").click()
    label = page.get_by_role("img", name="Lift").locator("text:visible").first
    assert label.evaluate("text => text.getScreenCTM().a * parseFloat(getComputedStyle(text).fontSize)") >= 10
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator("#territory .scroll").evaluate(
        "box => new Promise(done => { box.onscroll = done; box.scrollLeft = 9999; })"
    )
    place, zone, *_, last = (cell.bounding_box() for cell in page.locator("#territory tbody tr >> nth=0 >> td").all())
    assert 0 < place["x"] < zone["x"] < last["x"] < 390
    assert zone["x"] == pytest.approx(place["x"] + place["width"], abs=1)


def test_print_has_everything_and_repeats_a_tables_headings(page, program):
    page.get_by_role("searchbox").fill("retail")
    text = subprocess.run([program("pdftotext"), "-layout", "-", "-"], input=page.pdf(), capture_output=True).stdout
    sheets = [" ".join(sheet.split()) for sheet in text.decode().split("\f")]
    assert all(any(wanted in sheet for sheet in sheets) for wanted in [*PLACES, "All is well.", "Plain warehouse"])
    of_places = [sheet for sheet in sheets if " Z " in sheet]
    assert len(of_places) > 1
    assert all("Territory" in sheet and "Peril20" in sheet and "1,020.000" in sheet for sheet in of_places)


def test_a_section_alone_is_as_the_page_has_it():
    whole = page_html(sample())
    assert all(section_html(sample(), name) in whole for name in section_ids(sample()))


def test_ids_come_from_names_and_never_repeat():
    sections = [Section("A b", sections=[Section("C")]), Section("A, b"), Section("?"), Section("D", name="table x:y")]
    assert section_ids(Document("T", sections)) == ["a-b", "a-b-c", "a-b--2", "section", "table-x-y"]
