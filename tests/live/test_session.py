import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from live_projects import built_from_saved, write_project

from rateplan.documents.view import FactorCell
from rateplan.errors import InputError
from rateplan.live import held_book
from rateplan.live.editing import whole_factor
from rateplan.live.edits_file import EditsFile, OutdatedError
from rateplan.live.session import Session

ZONE_A = FactorCell("zone", "fire", 4)
ZONE_1 = FactorCell("zone", "fire", 1)
MONTHLY = FactorCell("paid", "fire", 0)
ZONE_A_WITH_ALARM = FactorCell("zone:alarm", "fire", 9)


@pytest.fixture
def session(page):
    return page.session


def edit(session, cell, factor=None, reason=None, **options):
    return session.edit(session.latest.revision, cell, factor, reason, **options)


def factor(session, cell):
    return whole_factor(session.refresh().filed.plan, cell)


def spec_of(session):
    return session.file.path.with_name("plan.yaml")


def test_nothing_is_written_until_a_factor_changes(session):
    edit(session, ZONE_A, str(factor(session, ZONE_A)), "The same")
    edit(session, ZONE_A, reason="A note")
    assert not session.file.path.exists()


def test_an_edit_is_saved_as_it_is_made_in_a_readable_file(session):
    sent = factor(session, ZONE_A)
    edit(session, ZONE_A, "1.8", ' Thin data: "A" is\n#1 (new\x00 ')
    saved = yaml.safe_load(session.file.path.read_text())
    assert saved["edits"] == [
        {
            "coverage": "fire",
            "table": "zone",
            "cell": {"zone": "A"},
            "sent": sent,
            "factor": 1.8,
            "reason": 'Thin data: "A" is #1 (new',
        }
    ]
    assert not list(session.file.path.parent.glob("*.draft"))


def test_an_edit_with_no_reason_is_kept_but_stops_a_build(session):
    assert edit(session, ZONE_A, "1.8").unexplained == 1
    with pytest.raises(InputError, match=r"plan.review.yaml:\d+: edits\[1\]: the change to 1.8 .* has no reason"):
        built_from_saved(spec_of(session))
    assert edit(session, ZONE_A, reason="Thin data").unexplained == 0
    assert edit(session, ZONE_A, "1.7").unexplained == 0
    assert built_from_saved(spec_of(session)).plan.trail[0].reason == "Thin data (plan.review.yaml)"


@pytest.mark.parametrize(
    ("cell", "typed", "message"),
    [
        (ZONE_A, "+15%", "has a sign"),
        (ZONE_A, "15", "may mean the factor 15"),
        (ZONE_A, "15%", "a 15% surcharge"),
        (ZONE_A_WITH_ALARM, "15", "may mean the factor 15"),
        (ZONE_A, "", "is not a number"),
        (ZONE_A, "nan", "is not a number"),
        (ZONE_A, "0", "too far"),
        (ZONE_A, "1,150", "is ambiguous"),
        (FactorCell("zone", "fire", 0), "1.1", "at the base"),
        (FactorCell("zone", "fire", 99), "1.1", "no such factor"),
        (FactorCell("zone", "flood", 1), "1.1", "is not a coverage"),
        (FactorCell("age", "fire", 0), "1.1", "which is locked"),
    ],
)
def test_a_refused_factor_changes_nothing(session, cell, typed, message):
    with pytest.raises(InputError, match=message):
        edit(session, cell, typed, "Judgment")
    assert not session.file.path.exists()


@pytest.mark.parametrize("typed", ["1.75", " 1,75 ", "175%"])
def test_a_factor_may_be_spelled_in_any_way_that_has_one_reading(session, typed):
    edit(session, ZONE_A, typed)
    assert factor(session, ZONE_A) == 1.75


def test_an_interaction_takes_the_whole_factor(session):
    edit(session, ZONE_A_WITH_ALARM, "1.4")
    half_a_step = 0.0005 * session.latest.editor.main_factors(ZONE_A_WITH_ALARM)
    assert factor(session, ZONE_A_WITH_ALARM) == pytest.approx(1.4, abs=half_a_step)
    assert factor(session, ZONE_A) == whole_factor(session.sent.filed.plan, ZONE_A)
    assert not edit(
        session, ZONE_A_WITH_ALARM, f"{whole_factor(session.sent.filed.plan, ZONE_A_WITH_ALARM):.3f}"
    ).editor.edits


def test_a_shared_table_moves_in_one_coverage_or_in_all(session):
    in_theft = MONTHLY._replace(coverage="theft")
    edit(session, MONTHLY, "1.08")
    assert factor(session, in_theft) == 1.05
    edit(session, MONTHLY, "1.09", "Billing costs", everywhere=True)
    assert (factor(session, MONTHLY), factor(session, in_theft), session.latest.unexplained) == (1.09, 1.09, 0)
    session.revert(session.latest.revision, MONTHLY, everywhere=True)
    assert session.latest.filed.plan.coverages == session.sent.filed.plan.coverages


def test_undo_takes_a_drag_and_its_reason_as_one_step_and_outlives_the_server(session):
    edit(session, ZONE_1, "1.3", "First")
    edit(session, ZONE_A, "1.8")
    edit(session, ZONE_A, "1.7", continues=True)
    edit(session, ZONE_A, reason="Second", continues=True)
    restarted = Session(spec_of(session))
    assert factor(restarted, ZONE_A) == 1.7
    assert list(restarted.undo(restarted.latest.revision).editor.edits) == [ZONE_1]
    assert restarted.undo(restarted.latest.revision).effect.base_rates == session.sent.effect.base_rates
    with pytest.raises(InputError, match="nothing to undo"):
        restarted.undo(restarted.latest.revision)


def test_a_file_that_the_spec_lists_is_applied_once(session, tmp_path):
    live = edit(session, ZONE_A, "1.8", "Thin data")
    spec = Path(shutil.copytree(session.file.path.parent, tmp_path / "copy")) / "plan.yaml"
    spec.write_text(spec.read_text() + "selections: [{review: ./plan.review.yaml}]\n")
    again = Session(spec)
    assert again.latest.filed.plan.trail == live.filed.plan.trail
    assert again.sent.effect.base_rates == session.sent.effect.base_rates
    edit(again, ZONE_A, "1.7")
    assert again.changed_inputs() == []


def test_of_two_servers_the_second_to_save_is_refused_until_it_has_looked(session):
    other = Session(spec_of(session))
    edit(session, ZONE_A, "1.8")
    with pytest.raises(OutdatedError):
        edit(other, ZONE_1, "1.3")
    edit(other, ZONE_1, "1.3")
    assert (factor(session, ZONE_A), factor(session, ZONE_1)) == (1.8, 1.3)


def test_of_many_saves_from_one_text_just_one_succeeds(tmp_path):
    def saves(text):
        try:
            EditsFile(tmp_path / "edits.yaml").replace("", text)
        except OutdatedError:
            return False
        return True

    texts = [f"text {number}" for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        (winner,) = [text for text, saved in zip(texts, threads.map(saves, texts), strict=True) if saved]
    assert (tmp_path / "edits.yaml").read_text() == winner


def test_a_failed_save_leaves_the_earlier_edits(session, monkeypatch):
    before = edit(session, ZONE_A, "1.8")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match=r"cannot be written \(No space left on device\)"):
        edit(session, ZONE_A, "1.7")
    assert session.refresh() is before
    assert not list(session.file.path.parent.glob("*.draft"))


def test_an_edit_by_hand_is_taken_in_and_a_faulty_one_is_never_overwritten(session):
    path = session.file.path
    text = edit(session, ZONE_A, "1.8").text
    path.write_text(text.replace("factor: 1.8", "factor: 1.6"))
    assert factor(session, ZONE_A) == 1.6
    path.write_text(faulty := text.replace("factor: 1.8", "factor: +15%"))
    with pytest.raises(InputError, match=r"plan.review.yaml:9: .* has a sign"):
        edit(session, ZONE_1, "1.3")
    assert path.read_text() == faulty


def test_a_file_of_another_kind_or_plan_is_left_alone(session, tmp_path):
    spec = write_project(tmp_path, tables={"paid": {"monthly": 1.07, "yearly": 1}})
    path = tmp_path / "plan.review.yaml"
    for text, message in [
        ("notes: mine\n", "has left that file as it is"),
        (edit(session, ZONE_A, "1.8").text, "of another plan, whose indicated factors differ"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            Session(spec)
        assert path.read_text() == text


def test_a_book_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(held_book, "MAX_ROWS", 599)
    with pytest.raises(InputError, match=r"inforce\.csv: a live review .* takes up to 599 rows"):
        Session(write_project(tmp_path))
