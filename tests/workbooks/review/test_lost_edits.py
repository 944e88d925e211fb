"""What is typed anywhere but under Selected is refused if it may be a selection, and is otherwise harmless."""

from pathlib import Path

import pytest
from openpyxl.comments import Comment
from reviewing import HEADER_ROW, Reviewer, changes, current, revision, two_perils

import rateplan
from rateplan import InputError
from rateplan.workbooks.review.layout import EVIDENCE
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.writer import write_review

CROSSED = "Zone by Alarm"
MATRICES = "Grid Zone by Alarm"


def at(cell):
    return f'ann.xlsx, sheet "{cell.parent.title}", cell {cell.coordinate}: '


def add_column(reviewer, header, value):
    reviewer.book["Zone"].cell(HEADER_ROW, 30, header)
    return reviewer.book["Zone"].cell(reviewer.cell("Zone", "A", "Selected").row, 30, value)


def add_sheet(reviewer, title, rows):
    sheet = reviewer.book.create_sheet(title)
    for row in rows:
        sheet.append(row)
    return sheet


@pytest.mark.parametrize(
    "header",
    [
        *sorted(set(EVIDENCE) - {"Current combined"}),
        "Credit or surcharge",
        "Change",
        "Premium impact",
        "Flags",
        "Reason",
    ],
)
def test_a_number_over_any_column_of_ours_is_refused(sent, read, header):
    reviewer = Reviewer(sent).put("Zone", "A", header, 1.25)
    with pytest.raises(InputError, match=at(reviewer.cell("Zone", "A", header)) + ".*under Selected"):
        read(reviewer)


@pytest.mark.parametrize("typed", [1.25, "+10%", "=1.1*1.05", "make it 1.25"])
@pytest.mark.parametrize("header", ["Current combined", "Combined", "Change", "Premium impact"])
def test_a_number_over_a_formula_is_refused(sent, read, header, typed):
    reviewer = Reviewer(sent).put(CROSSED, ("A", "Yes"), header, typed)
    with pytest.raises(InputError, match=at(reviewer.cell(CROSSED, ("A", "Yes"), header))):
        read(reviewer)


def test_a_changed_row_is_checked_too(sent, read):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8).put("Zone", "A", "Change", 0.05)
    with pytest.raises(InputError, match=at(reviewer.cell("Zone", "A", "Change"))):
        read(reviewer)


@pytest.mark.parametrize("as_values", [False, True])
@pytest.mark.parametrize("address", ["C6", "F6", "I6", "L6"])
def test_a_number_in_a_matrix_is_refused(sent, read, address, as_values):
    reviewer = Reviewer(sent, as_values)
    reviewer.book[MATRICES][address] = 0.77
    with pytest.raises(InputError, match=at(reviewer.book[MATRICES][address]) + ".*table's own sheet"):
        read(reviewer)


def test_pasted_values_read_clean_even_after_the_main_factors_move(sent, tmp_path):
    reviewer = Reviewer(sent, as_values=True).select(CROSSED, ("A", "Yes"), 0.9).reverse(CROSSED)
    earlier = {"table": "zone", "set": {"A": 1.7}, "reason": "Thin data"}
    plan = revision(selections=[earlier, reviewer.save(tmp_path / "ann.xlsx")]).plan
    assert changes(plan) == {("zone:alarm", "A", "Yes"): 0.9}


def test_a_recalculated_copy_reads_clean_with_formulas_or_values(resave, tmp_path):
    built = two_perils()
    write_review(built, tmp_path / "review.xlsx")
    reviewer = Reviewer(tmp_path / "review.xlsx").select(CROSSED, ("A", "Yes"), 0.9).reverse(CROSSED)
    reviewer.select("Zone", "A", 1.8, coverage="Theft").cell("Zone", "A", "Selected: Theft").comment = Comment(
        "1.9?", ""
    )
    saved = resave(reviewer.save(tmp_path / "ann.xlsx"))
    pasted = Reviewer(saved, as_values=True).save(tmp_path / "pasted.xlsx")
    for path in (saved, pasted):
        assert changes(apply_reviews(built.plan, [path])) == {("zone:alarm", "A", "Yes"): 0.9, ("zone", "A"): 1.8}


@pytest.mark.parametrize(
    ("header", "value"), [("New factor", 1.8), ("New factor", 3), ("Proposed", "=J9*1.1"), ("Ann", "+5%"), (None, 1.8)]
)
def test_a_factor_in_an_added_column_is_refused(sent, read, header, value):
    reviewer = Reviewer(sent)
    with pytest.raises(InputError, match=at(add_column(reviewer, header, value)) + '.*"Notes"'):
        read(reviewer)


@pytest.mark.parametrize(
    ("header", "value"),
    [("New factor", 1.8), ("Notes: rival factor", 1.6), ("Loss ratio", 0.65), ("Rank", 2), ("Check", "=J9/G9")],
)
def test_other_added_columns_are_harmless(sent, read, header, value):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8)
    add_column(reviewer, header, value)
    assert changes(read(reviewer)) == {("zone", "A"): 1.8}


@pytest.mark.parametrize(
    ("rows", "address"),
    [
        ([["Zone", "Selected", "Reason"], ["A", 1.8, "Steep"]], "B2"),
        ([["yes", "90%"]], "B1"),
        ([["Amount"], [100000, 1.6]], "B2"),
        ([["No", "Yes"], [1, 0.5]], "B2"),
        ([["Zone", "Alarm", "Factor"], ["A", "Yes", 3]], "C2"),
    ],
)
def test_factors_on_a_new_sheet_are_refused(sent, read, rows, address):
    reviewer = Reviewer(sent)
    with pytest.raises(InputError, match=at(add_sheet(reviewer, "Sheet1", rows)[address]) + '.*"Notes"'):
        read(reviewer)


@pytest.mark.parametrize(
    "label",
    ["Zone A", "Zones: A", "zone=A", "ZoneA", "zone[T.A]", "A zone", "Class A", "A - Urban", "Zone 1", "Amo. 100,000"],
)
def test_a_level_is_recognised_with_words_around_it(sent, read, label):
    reviewer = Reviewer(sent)
    with pytest.raises(InputError, match=at(add_sheet(reviewer, "Mine", [[label, 1.77]])["B1"])):
        read(reviewer)


def test_other_words_beside_a_level_are_harmless(sent, read):
    reviewer = Reviewer(sent).select("Zone", "A", 1.8)
    add_sheet(reviewer, "Mine", [["Option A", 1.04], ["Year 1", 0.25], ["Alarm A", 1.3], ["Zone A", 1.8]])
    assert changes(read(reviewer)) == {("zone", "A"): 1.8}


def test_a_factor_below_a_table_is_refused(sent, read):
    reviewer = Reviewer(sent)
    reviewer.book["Zone"].append(["A", 1.8])
    with pytest.raises(InputError, match=at(reviewer.book["Zone"]["B10"])):
        read(reviewer)


def test_other_new_sheets_are_harmless(sent, read):
    reviewer = Reviewer(sent, as_values=True).select("Zone", "A", 1.8)
    add_sheet(reviewer, "Rivals (notes)", [["A", 1.6]])
    add_sheet(reviewer, "Summary", [["Zone", "Factor", "Loss ratio", "Quotes"], ["A", 1.8, 0.65, 120]])
    add_sheet(reviewer, "Sums", [["Trend", 1.04], [1, 0.25]])
    add_sheet(reviewer, "Pasted", [row[:12] for row in reviewer.book["Zone"].values])
    assert changes(read(reviewer)) == {("zone", "A"): 1.8}


@pytest.mark.parametrize(
    ("edited", "hidden", "message"),
    [
        ("Zone Copy", "Zone Copy", "hidden sheet. Unhide"),
        ("Zone", "Zone", "hidden sheet. Unhide"),
        ("Zone Copy", None, 'but ann.xlsx, sheet "Zone", cell .* Delete the copy'),
        ("Zone", None, 'but ann.xlsx, sheet "Zone Copy", cell .* Delete the copy'),
    ],
)
def test_a_change_in_just_one_copy_of_a_sheet_is_refused(sent, read, edited, hidden, message):
    reviewer = Reviewer(sent)
    reviewer.book.copy_worksheet(reviewer.book["Zone"])
    if hidden:
        reviewer.book[hidden].sheet_state = "hidden"
    with pytest.raises(InputError, match=at(reviewer.cell(edited, "A", "Selected")) + f".*{message}"):
        read(reviewer.select(edited, "A", 1.8))


def test_a_hidden_backup_and_copies_that_agree_are_harmless(sent, read):
    reviewer = Reviewer(sent)
    reviewer.book.copy_worksheet(reviewer.book["Zone"]).sheet_state = "hidden"
    reviewer.select("Zone", "A", 1.8).book.copy_worksheet(reviewer.book["Zone"])
    assert changes(read(reviewer)) == {("zone", "A"): 1.8}


def test_a_comment_is_refused_only_if_it_may_be_a_selection(sent, read):
    reviewer = Reviewer(sent)
    reviewer.cell("Zone", "1", "Selected").comment = Comment("Agreed on 3 March.", "Ann")
    cell = reviewer.cell("Zone", "A", "Selected")
    cell.comment = Comment("Use 1.8 here.", "Ann")
    with pytest.raises(InputError, match=at(cell) + 'its comment says "1.8"'):
        read(reviewer)
    assert changes(read(reviewer.select("Zone", "A", 1.8))) == {("zone", "A"): 1.8}


@pytest.fixture(scope="module")
def perils(tmp_path_factory):
    write_review(built := two_perils(), path := tmp_path_factory.mktemp("perils") / "review.xlsx")
    return built.plan, path


@pytest.mark.parametrize(
    "header",
    ["Exposure", "Indicated: Theft", "Low: Fire", "Premium: Theft", "Change: Theft", "Premium impact", "Flags"],
)
def test_a_number_over_any_coverages_column_is_refused(perils, tmp_path, header):
    plan, path = perils
    reviewer = Reviewer(path).put("Zone", "A", header, 1.25)
    with pytest.raises(InputError, match=at(reviewer.cell("Zone", "A", header))) as error:
        apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")])
    assert len(str(error.value).splitlines()) == 1


@pytest.mark.parametrize("header", ["Selected: Theft", "As sent: zone: fire", "As sent: zone: theft"])
def test_one_coverages_lost_column_is_never_taken_for_no_change(perils, tmp_path, header):
    plan, path = perils
    reviewer = Reviewer(path)
    reviewer.book["Zone"].delete_cols(reviewer.cell("Zone", "A", header).column)
    with pytest.raises(InputError, match=f'"{header}" is gone'):
        apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")])


def test_a_pasted_copy_of_several_coverages_is_harmless_until_it_differs(perils, tmp_path):
    plan, path = perils
    reviewer = Reviewer(path, as_values=True)
    pasted = add_sheet(reviewer, "Pasted", [row[:8] for row in reviewer.book["Zone"].values])
    assert apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")]) == plan
    cell = reviewer.cell("Pasted", "A", "Selected: Theft")
    cell.value = 1.77
    with pytest.raises(InputError, match=at(pasted[cell.coordinate])):
        apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")])


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
@pytest.mark.parametrize("typed", [1.77, "+10%", "=1.1*1.05", "make it 1.25"])
def test_an_earlier_formats_formulas_are_guarded_too(tmp_path, stored, typed):
    folder = Path(__file__).parents[3] / "fixtures" / stored
    plan = rateplan.load(folder / "plan.json")
    reviewer = Reviewer(folder / "review.xlsx", as_values=True)
    assert changes(apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")]))
    sheet = next(each for each in reviewer.book if " by " in each.title)
    columns = [cell.column for cell in sheet[HEADER_ROW] if cell.value in ("Credit or surcharge", "Change")]
    cells = [sheet.cell(HEADER_ROW + 1 + row, column, typed) for row, column in enumerate(columns)]
    with pytest.raises(InputError, match="(?s)" + ".*".join(map(at, cells))):
        apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")])


def test_a_long_record_is_read_whole_and_a_damaged_one_is_refused(tmp_path):
    factors = {f"zone {at}": 1 + at / 10_000 for at in range(1000)}
    plan = current(variables={"zone": {}}, tables={"zone": factors})
    write_review(rateplan.Build(plan), tmp_path / "review.xlsx")
    reviewer = Reviewer(tmp_path / "review.xlsx").select("Zone", "zone 999", 1.2)
    assert changes(apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")])) == {("zone", "zone 999"): 1.2}
    reviewer.book["Record"].delete_rows(4)
    with pytest.raises(InputError, match="hidden sheet was changed"):
        apply_reviews(plan, [reviewer.save(tmp_path / "ann.xlsx")])


def test_with_no_indicated_column_a_row_still_cannot_take_anothers_level(tmp_path):
    write_review(rateplan.Build(current()), tmp_path / "review.xlsx")
    reviewer = Reviewer(tmp_path / "review.xlsx").select("Zone", "A", 1.8)
    reviewer.book["Zone"].delete_rows(reviewer.cell("Zone", "1", "Selected").row)
    with pytest.raises(InputError, match='not sent for "1"'):
        apply_reviews(current(), [reviewer.put("Zone", "A", "Zone", "1").save(tmp_path / "ann.xlsx")])


def test_a_table_that_is_locked_after_it_was_sent_takes_no_change(tmp_path):
    tables = {"zone": {"01": 1, "1": 1.2, "=5+ years": 0.9, "a": 1.1, "A": 1.5, "locked": True}}
    write_review(rateplan.Build(current()), tmp_path / "review.xlsx")
    reviewer = Reviewer(tmp_path / "review.xlsx").select("Zone", "A", 1.8)
    with pytest.raises(InputError, match=at(reviewer.cell("Zone", "A", "Selected")) + ".*zone, which is locked"):
        apply_reviews(current(tables=tables), [reviewer.save(tmp_path / "ann.xlsx")])
