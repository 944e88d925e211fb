import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reviewing import ZONES, Reviewer, changes, experience, revision, spec, two_perils

import rateplan
from rateplan import InputError
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.writer import write_review


def test_an_untouched_workbook_changes_nothing(built, sent):
    assert apply_reviews(built.plan, [sent]) == built.plan


def test_a_returned_workbook_is_filed_balanced_and_in_the_trail(built, sent, tmp_path):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8, "Too steep").select("Zone by Alarm", ("1", "Yes"), 0.9)
    again = revision(selections=[reviewer.save(tmp_path / "ann.xlsx")])
    expected = built.plan.table("zone")["factor"].to_dict() | {"A": 1.8}
    assert again.plan.table("zone")["factor"].to_dict() == expected
    assert again.plan.table("zone:alarm")["factor"]["1", "Yes"] == 0.9
    assert "Too steep (ann.xlsx)" in list(again.trail["reason"])
    assert again.dislocation.change == pytest.approx(0.05, abs=1e-4)
    assert again.plan.base_rates != built.plan.base_rates


def test_a_reason_in_the_spec_joins_the_reviewers_own(sent, tmp_path):
    ann = Reviewer(sent).select("Zone", "A", 1.8, "Too steep").save(tmp_path / "ann.xlsx")
    again = revision(selections=[{"file": ann, "reason": "March meeting."}])
    assert "March meeting: Too steep (ann.xlsx)" in list(again.trail["reason"])


@settings(max_examples=5)
@given(
    st.dictionaries(st.sampled_from(list(ZONES)[1:]), st.integers(3001, 4999).map(lambda n: n / 1000)), st.booleans()
)
def test_just_the_typed_cells_change_in_any_order_of_rows(built, sent, tmp_path_factory, typed, reverse):
    reviewer = Reviewer(sent)
    for level, factor in typed.items():
        reviewer.select("Zone", level, factor)
    path = (reviewer.reverse("Zone") if reverse else reviewer).save(tmp_path_factory.mktemp("copy") / "copy.xlsx")
    assert changes(apply_reviews(built.plan, [path])) == {("zone", level): typed[level] for level in typed}


@pytest.mark.parametrize("typed", [0.95, "0.95", "95%", " 95 % ", "0,95"])
def test_a_factor_may_be_typed_in_any_usual_way(sent, read, typed):
    assert changes(read(Reviewer(sent).select("Alarm", "Yes", typed))) == {("alarm", "Yes"): 0.95}


def test_notes_filters_and_rearranged_sheets_are_harmless(sent, read):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8).put("Zone", "1", "Reason", "Agreed")
    zone = reviewer.book["Zone"]
    zone.delete_rows(reviewer.cell("Zone", "a", "Selected").row)
    zone.row_dimensions[reviewer.cell("Zone", "A", "Selected").row].hidden = True
    zone.insert_cols(2)
    zone["B4"], zone["B6"], zone["A30"] = "My notes", "Ask claims", "Looked at in March"
    zone.insert_rows(1, 3)
    zone.title = "Zones, done"
    reviewer.book.create_sheet("Scratch", 0).append(["Selected", "Reason", 12])
    del reviewer.book["Amount"]
    assert changes(read(reviewer)) == {("zone", "A"): 1.8}


def test_copies_merge_and_keep_both_reasons(sent, read):
    ann = Reviewer(sent).select("Zone", "A", 1.8, "Steep").select("Amount", "100,000", 1.4)
    plan = read(ann, Reviewer(sent).select("Zone", "A", "180%", "Market"))
    assert changes(plan) == {("zone", "A"): 1.8, ("amount", "100,000"): 1.4}
    assert plan.trail[-1].reason == "Steep (ann.xlsx); Market (bob.xlsx)"


def test_a_conflict_names_both_cells(sent, read):
    cell = Reviewer(sent).cell("Zone", "A", "Selected").coordinate
    message = f'bob.xlsx, sheet "Zone", cell {cell}: 1.7 conflicts with 1.8 in ann.xlsx, sheet "Zone", cell {cell}'
    with pytest.raises(InputError, match=message):
        read(Reviewer(sent).select("Zone", "A", 1.8), Reviewer(sent).select("Zone", "A", 1.7))


def test_copies_listed_apart_conflict_too_but_a_later_round_overrules(sent, tmp_path):
    ann = Reviewer(sent).select("Zone", "A", 1.804).save(tmp_path / "ann.xlsx")
    bob = Reviewer(sent).select("Zone", "A", 1.7).save(tmp_path / "bob.xlsx")
    with pytest.raises(InputError, match=r"(?s)bob.xlsx.*cell \w+: 1.7 conflicts with 1.8.*ann.xlsx"):
        revision(selections=[ann, bob])
    write_review(revision(selections=[ann], rounding={"factors": 2}), second := tmp_path / "second.xlsx")
    Reviewer(second).select("Zone", "A", 1.7).save(second)
    assert revision(selections=[ann, second], rounding={"factors": 2}).plan.table("zone")["factor"]["A"] == 1.7


FAULTS = {
    "no reason": ("Zone", "A", {"Selected": 1.8, "Reason": " "}, "Reason", "has no reason"),
    "base": ("Zone", "01", {"Selected": 1.1, "Reason": "Why not"}, "Selected", "stays 1.000"),
    "base row": ("Zone by Alarm", ("A", "No"), {"Selected": 1.1, "Reason": "Why not"}, "Selected", "stays 1.000"),
    "indicated": ("Zone", "A", {"Indicated": 1.8}, "Indicated", "type under Selected"),
    "typed credit": ("Zone", "A", {"Credit or surcharge": -0.05}, "Credit or surcharge", "under Selected"),
    "words": ("Zone", "A", {"Selected": "about 2"}, "Selected", "not a number"),
    "emptied": ("Zone", "A", {"Selected": None}, "Selected", "is empty"),
    "no percent sign": ("Zone", "A", {"Selected": 95, "Reason": "Less"}, "Selected", "0.95 or 95%"),
    "negative": ("Zone", "A", {"Selected": "-5%", "Reason": "Less"}, "Selected", "0.95 or 95%"),
    "uncalculated": ("Zone", "A", {"Selected": "=1+1", "Reason": "Less"}, "Selected", "no saved value"),
    "unknown level": ("Zone", "A", {"Zone": "B"}, "Zone", "not a level"),
    "repeated level": ("Zone", "A", {"Zone": "a"}, "Zone", "also in row"),
    "moved point": ("Amount", "100,000", {"Amount": "99,999"}, "Amount", "not a point"),
    "step table": ("Paid", "monthly", {"Selected": 1.1, "Reason": "Costs"}, "Selected", "read-only"),
}


@pytest.mark.parametrize(("sheet", "keys", "typed", "blamed", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_names_its_file_sheet_and_cell(sent, read, sheet, keys, typed, blamed, message):
    reviewer = Reviewer(sent)
    if sheet == "Amount":
        reviewer.select(sheet, keys, 1.4)
    place = f'ann.xlsx, sheet "{sheet}", cell {reviewer.cell(sheet, keys, blamed).coordinate}: '
    for header, value in typed.items():
        reviewer.put(sheet, keys, header, value)
    with pytest.raises(InputError, match=f"{re.escape(place)}.*{message}"):
        read(reviewer)


def test_all_faults_are_reported_together(sent, read):
    ann = Reviewer(sent).select("Zone", "A", "x").select("Zone", "1", 1.2, "")
    with pytest.raises(InputError) as error:
        read(ann, Reviewer(sent).select("Alarm", "No", 2))
    assert len(str(error.value).splitlines()) == 3


def test_a_row_cannot_take_a_deleted_rows_level(sent, read):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8)
    reviewer.book["Zone"].delete_rows(reviewer.cell("Zone", "1", "Selected").row)
    with pytest.raises(InputError, match="Put the level or the number back"):
        read(reviewer.put("Zone", "A", "Zone", "1"))


@pytest.mark.parametrize("header", ["Selected", "Reason", "Zone", "As sent: zone"])
def test_a_lost_column_is_never_taken_for_no_change(sent, read, header):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8)
    reviewer.book["Zone"].delete_cols(reviewer.cell("Zone", "A", header).column)
    with pytest.raises(InputError, match=r'sheet "Zone".*is gone'):
        read(reviewer)


def test_an_added_row_is_not_dropped_in_silence(sent, read):
    reviewer = Reviewer(sent)
    column = reviewer.cell("Zone", "A", "Selected").column
    reviewer.book["Zone"].append({1: "B", column: 1.3})
    with pytest.raises(InputError, match="was added"):
        read(reviewer)


def with_variable(name, **stated):
    return {"variables": spec()["variables"] | {name: spec()["variables"][name] | stated}}


@pytest.mark.parametrize("other", [{"data": experience(seed=2)}, with_variable("zone", base="1")])
def test_a_workbook_from_another_plan_is_refused(sent, other):
    with pytest.raises(InputError, match=r"review.xlsx.*another plan"):
        revision(selections=[sent], **other)


@pytest.mark.parametrize(
    ("others", "changed"),
    [
        ([{"table": "amount", "set": {33_333: 0.8}, "reason": "Moves the points"}], {}),
        ([{"drop": "alarm", "reason": "Unverified"}, {"table": "zone", "limit": {"max": 1.4}, "reason": "Cap"}], {}),
        ([], {"target": {"change": "9%"}, "name": "Renamed", "rounding": {"factors": 2}}),
        ([], with_variable("zone", title="District", labels={"A": "Coast"})),
        ([], {"data": experience().assign(cost=experience()["cost"] * (1 + 1e-10))}),
    ],
)
def test_a_workbook_outlives_changes_that_leave_the_indication(sent, tmp_path, others, changed):
    ann = Reviewer(sent).select("Zone", "A", 1.8).save(tmp_path / "ann.xlsx")
    assert revision(selections=[*others, ann], **changed).plan.table("zone")["factor"]["A"] == 1.8


def test_a_change_reaches_only_its_coverage(tmp_path):
    write_review(before := two_perils(), path := tmp_path / "review.xlsx")
    Reviewer(path).select("Zone", "A", 1.8, coverage="Theft").reverse("Zone").save(path)
    after = two_perils(selections=[path]).plan
    assert after.table("zone", "theft")["factor"]["A"] == 1.8
    assert after.coverage("fire").tables == before.plan.coverage("fire").tables


def test_other_workbooks_and_later_formats_are_refused(sent, read):
    reviewer = Reviewer(sent)
    reviewer.book["Record"]["B1"] = 3
    with pytest.raises(InputError, match="Upgrade rateplan"):
        read(reviewer)
    del reviewer.book["Record"]
    with pytest.raises(InputError, match=r"not a review\.xlsx"):
        read(reviewer)


def test_a_rebuild_never_replaces_an_edited_workbook(built, tmp_path):
    rateplan.write(built, tmp_path, "review.xlsx")
    path = Reviewer(tmp_path / "review.xlsx").select("Zone", "A", 1.8).save(tmp_path / "review.xlsx")
    edited = path.read_bytes()
    for again in (built, revision(selections=[path])):
        with pytest.raises(InputError, match=r"review\.xlsx"):
            rateplan.write(again, tmp_path, "review.xlsx")
    assert path.read_bytes() == edited
