"""The live page in Chromium, against a server on 127.0.0.1."""

import re

import pandas as pd
import pytest
from live_projects import POLICY_PREFIX, SPEC, built_from_saved, serving, write_project
from playwright.sync_api import expect, sync_playwright

from rateplan.plan.store import plan_fingerprint

RISK = {"zone": "A", "alarm": "Yes", "age": "35", "amount": "61234", "paid": "yearly"}
PATIENCE = 60_000  # milliseconds, for a machine that is busy
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def review(tmp_path_factory, program):
    """The spec, the address and the browser."""
    spec = write_project(tmp_path_factory.mktemp("browser"), tables=SPEC["tables"] | {"age": {"locked": True}})
    with serving(spec) as address, sync_playwright() as playwright:
        yield spec, address, playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu"])


@pytest.fixture
def saved(review):
    path = review[0].with_name("plan.review.yaml")
    path.unlink(missing_ok=True)
    return path


@pytest.fixture
def new_tab(review, saved):
    """The test fails if a page asks for anything elsewhere, breaks its policy, or has a script that fails."""
    _, address, browser = review
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(PATIENCE)
    faults = []

    def opened():
        tab = context.new_page()
        tab.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.goto(address)
        expect(tab.locator("#live_summary")).not_to_be_empty()
        return tab

    yield opened
    context.close()
    assert not faults


def cell(tab, table="zone", position=4, coverage="fire"):
    return tab.locator(f'td[data-table="{table}"][data-coverage="{coverage}"][data-cell="{position}"]:visible').first


def choose(tab, *where):
    cell(tab, *where).click()
    expect(tab.locator("#live_factor")).to_be_focused()


def type_factor(tab, factor, reason=None):
    tab.keyboard.type(factor)
    tab.keyboard.press("Enter")
    if reason:
        tab.keyboard.type(reason)
        tab.keyboard.press("Enter")
        expect(tab.locator("#live_form")).to_be_hidden()


def figure(tab, label):
    """As sent, and now."""
    return tab.locator("#live_figures tr", has=tab.get_by_text(label, exact=True)).first.locator("td").all_inner_texts()


def up_to_date(tab):
    expect(tab.locator("main")).to_have_attribute("aria-busy", "false")


def test_a_premium_and_a_dislocation_shown_live_equal_a_build_from_the_saved_file(review, new_tab):
    tab = new_tab()
    (sent_rate,) = figure(tab, "Base rate, Fire")
    choose(tab)
    type_factor(tab, "2.1", "Large fires")
    tab.select_option("#coverage_choice", label="Fire")
    whole = cell(tab, "zone:alarm", 3).inner_text()
    choose(tab, "zone:alarm", 3)
    expect(tab.locator("#live_factor")).to_have_value(whole)
    expect(tab.locator("#live_choices")).to_contain_text("Current 1.190")
    type_factor(tab, "1.2", "Alarms <work>")
    expect(tab.locator("#live_summary")).to_have_text("2 changes saved")

    build = built_from_saved(review[0])
    effect = build.dislocation
    assert figure(tab, "Change at renewal")[1] == f"{effect.capped.change:+.2%}"
    assert figure(tab, "Highest change uncapped")[1] == f"{effect.max_change:+.1%}"
    assert figure(tab, "Policies capped")[1] == f"{effect.cap_path['policies_capped'][1]:.0f}"
    assert figure(tab, "Base rate, Fire") == [sent_rate, f"${build.plan.base_rates['fire']:.2f}"]
    assert figure(tab, "Gini index")[1] == f"{build.diagnosis.validation().gini['filed']:.4f}"
    for band, policies in effect.capped.by_percent["policies"].items():
        assert figure(tab, band)[1] == f"{policies:.0f}"

    up_to_date(tab)
    expect(cell(tab, "zone:alarm", 3)).to_have_text("1.200")
    expect(tab.locator("main")).to_contain_text("Alarms <work> (plan.review.yaml)")
    expect(tab.locator("main > footer")).to_contain_text(plan_fingerprint(build.plan))
    assert POLICY_PREFIX not in tab.content()

    tab.click("#live_price_button")
    for column, value in RISK.items():
        field = tab.locator(f"#live_risk [name={column}]")
        (field.fill if column in ("age", "amount") else field.select_option)(value)
    for label, plan in (("Current", build.current), ("Proposed", build.plan)):
        premium = plan.rate(pd.DataFrame([RISK]))["premium"][0]
        expect(tab.locator("#risk .figures div", has_text=label).locator("dd")).to_have_text(f"${premium:,.0f}")
        expect(tab.locator("#risk-lines section", has_text=label).locator("tfoot")).to_contain_text(f"${premium:,.0f}")
    tab.fill("#live_risk [name=amount]", "lots")
    expect(tab.locator("#risk-problems")).to_contain_text("is not a number")


def test_a_drag_is_one_step_of_undo_also_after_a_reload(new_tab, saved):
    tab = new_tab()
    sent = cell(tab).inner_text()
    choose(tab)
    box = tab.locator("#live_slider").bounding_box()
    tab.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + box["height"] / 2)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + box["height"] / 2, steps=8)
    tab.mouse.up()
    dragged = f"{float(tab.input_value('#live_slider')):.3f}"
    expect(tab.locator("#live_changes")).to_contain_text(f"{sent} to {dragged}")
    expect(tab.locator("#live_summary")).to_have_text("1 change saved, 1 without a reason")
    tab.reload()
    expect(cell(tab)).to_have_text(dragged)
    tab.click("#live_undo")
    expect(tab.locator("#live_summary")).to_have_text("No changes")
    expect(cell(tab)).to_have_text(sent)
    assert "edits: []" in saved.read_text()


def test_nothing_out_of_date_is_shown_or_printed_as_current(new_tab):
    tab = new_tab()
    held = []
    tab.route(tab.url, lambda route: held.append(route))
    choose(tab)
    with tab.expect_request(tab.url):
        type_factor(tab, "2.1", "Large fires")
    expect(tab.locator("#table-zone")).to_have_class(re.compile("live-fresh"))
    expect(tab.locator("#table-zone")).to_contain_text("Set in review")
    expect(tab.locator("main > section").first).to_have_css("opacity", "0.4")
    expect(tab.locator("#live_updating")).to_be_visible()
    tab.emulate_media(media="print")
    expect(tab.locator("main")).to_be_hidden()

    held[0].continue_()
    up_to_date(tab)
    for shown in ("main", "#live_changes"):
        expect(tab.locator(shown)).to_be_visible()
    for hidden in ("#live_undo", "#live_editing", "#live_updating", "nav"):
        expect(tab.locator(hidden)).to_be_hidden()
    expect(tab.locator("#live_panel")).to_have_css("position", "static")
    assert tab.pdf().startswith(b"%PDF")


def test_an_undone_factor_is_not_left_on_the_page(new_tab):
    tab = new_tab()
    sent = cell(tab).inner_text()
    tab.route(tab.url, lambda route: None)  # the whole page is never drawn again
    choose(tab)
    type_factor(tab, "2.1", "Large fires")
    expect(tab.locator("#table-zone")).to_contain_text("Set in review")
    tab.click("#live_undo")
    expect(tab.locator("#live_summary")).to_have_text("No changes")
    expect(cell(tab)).to_have_text(sent)
    expect(tab.locator("#table-zone")).not_to_contain_text("Set in review")


def test_a_doubtful_factor_is_refused_and_a_locked_table_offers_none(new_tab, saved):
    tab = new_tab()
    assert tab.locator("#table-age td").count()
    assert not tab.locator("#table-age td[data-cell]").count()
    choose(tab)
    type_factor(tab, "+15%")
    expect(tab.locator("#live_error")).to_contain_text("may mean a 15% surcharge")
    expect(tab.locator("#live_factor")).to_be_focused()
    assert not saved.exists()
    tab.click("#live_close")
    expect(tab.locator("#live_form")).to_be_hidden()
    expect(tab.locator("#live_error")).to_contain_text("Not saved for Zone: A (Fire).")
    up_to_date(tab)


def test_two_tabs_never_overwrite_each_other(new_tab, saved):
    first, second = new_tab(), new_tab()
    choose(second)
    second.keyboard.type("1.6")
    choose(first)
    type_factor(first, "2.1", "Large fires")
    second.keyboard.press("Enter")
    expect(second.locator("#live_error")).to_contain_text("changed elsewhere")
    expect(second.locator("#live_changes")).to_contain_text("to 2.100")
    assert "factor: 2.1" in saved.read_text()
    second.press("#live_factor", "Enter")
    expect(first.locator("#live_changes")).to_contain_text("to 1.600")


def test_a_fault_in_the_file_is_shown_until_it_is_mended(new_tab, saved):
    tab = new_tab()
    saved.write_text("edits: mine")
    expect(tab.locator("#live_warning")).to_contain_text("not a file of edits")
    expect(tab.locator("#live_figures")).to_have_css("opacity", "0.4")
    saved.unlink()
    expect(tab.locator("#live_warning")).to_be_hidden()
    up_to_date(tab)


def test_on_a_tablet_the_factor_stays_in_sight_above_the_panel(new_tab):
    tab = new_tab()
    tab.set_viewport_size({"width": 820, "height": 1180})
    choose(tab)
    type_factor(tab, "2.1")
    expect(tab.locator("#live_summary")).to_contain_text("1 change saved")
    before = cell(tab).bounding_box()
    up_to_date(tab)
    after = cell(tab).bounding_box()
    assert after["y"] == pytest.approx(before["y"], abs=2)
    assert after["y"] + after["height"] < tab.locator("#live_panel").bounding_box()["y"]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 820
    tab.set_viewport_size({"width": 1180, "height": 820})
    expect(tab.locator("#live_reason")).to_be_in_viewport(ratio=1)
