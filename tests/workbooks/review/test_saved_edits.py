import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reviewing import changes, revision

from rateplan.errors import InputError
from rateplan.workbooks.review.layout import Identity
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.saved_file import SavedEdit, SavedFile

EDIT = "{table: zone, cell: {zone: A}, sent: 2, factor: 1.8, reason: Thin data}"


@pytest.fixture(scope="module")
def plan():
    return revision().plan


@pytest.fixture
def saved(plan, tmp_path):
    def write(*edits, old="", new="", encoding="utf-8"):
        text = SavedFile(identity=Identity.of(plan)).text("plan.review.yaml")
        text = text.replace("edits: []", "edits:" + "".join(f"\n- {edit}" for edit in edits))
        path = tmp_path / "plan.review.yaml"
        path.write_text(text.replace(old, new), encoding=encoding)
        return path

    return write


def test_a_build_applies_the_file_and_names_it_in_the_trail(saved):
    both = "{table: zone:alarm, cell: {alarm: Yes, zone: '1'}, sent: 1.02, factor: 95%, reason: Alarms work}"
    plan = revision(selections=[{"review": saved(EDIT, both), "reason": "Committee"}]).plan
    assert changes(plan) == {("zone", "A"): 1.8, ("zone:alarm", "1", "Yes"): 0.95}
    assert plan.trail[0].reason == "Committee: Thin data (plan.review.yaml)"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_may_be_saved_again_by_any_editor(plan, saved, encoding):
    path = saved(EDIT.replace("Thin data", "Données rares"), old="\n", new="\r\n", encoding=encoding)
    assert apply_reviews(plan, [path]).trail[-1].reason == "Données rares (plan.review.yaml)"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", reason: Thin data", "", r"yaml:9: edits\[1\]: the change to 1.8 in zone at A has no reason"),
        ("1.8", "+15%", '"\\+15%" has a sign'),
        ("1.8", "15", "may mean the factor 15 in place of 2"),
        ("1.8", "0.15", "a 15% surcharge"),
        ("1.8", "high", '"high" is not a number'),
        ("1.8", "1,8", "reads as two entries"),
        ("{zone: A}", "{zone: B}", '"B" is not a level of zone'),
        ("{zone: A}", "{zone: '01'}", "is at the base"),
        ("{zone: A}", "{alarm: A}", "a cell of zone is named by zone, not by alarm"),
        ("table: zone", "table: zones", 'There is no table "zones". Did you mean "zone"'),
        ("table: zone", "table: paid", "a step applies the table paid"),
        ("table: zone, cell: {zone: A}", "table: amount, cell: {amount: 12345}", "not a point of the curve"),
        ("table: zone", "coverage: fire, table: zone", '"fire" is not a coverage'),
        ("factor: 1.8", "facter: 1.8", r'yaml:9: edits\[1\].facter: unknown key. Did you mean "factor"'),
        ("version: 1", "version: 2", "yaml:5: version: the format version is 2. Upgrade"),
        ("version: 1", "", "`version` is missing"),
        ("format: rateplan edits", "", "this is not a file of edits"),
        ("signature: ", "signature: 1", "(of another plan, whose indicated factors differ|is not a number)"),
        ("layout: plan ", "layout: plan 0", "of another plan, whose tables, levels or bases differ"),
        ("data}", "data", "this is not YAML"),
    ],
)
def test_a_fault_is_named_with_its_line(plan, saved, old, new, message):
    with pytest.raises(InputError, match=message):
        apply_reviews(plan, [saved(EDIT, old=old, new=new)])


def test_a_cell_is_edited_only_once(plan, saved):
    with pytest.raises(InputError, match=r"yaml:10: edits\[2\]: the edit on line 9 is of the same cell"):
        apply_reviews(plan, [saved(EDIT, EDIT)])


words = st.text(st.characters(exclude_categories=["Cs"]), min_size=1)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(words, words, st.sampled_from(["1.15", "2", "95%", "+15%", "1.10"]))
def test_any_text_survives_saving(label, reason, factor):
    edit = SavedEdit(table="a:b", cell={"a": label, "b": "No"}, sent=1.1, factor=factor, reason=reason)
    saved = SavedFile(identity=Identity("plan 0", -1e-8), edits=(edit,), undo=((edit, edit),))
    read = SavedFile.parse(saved.text("edits.yaml"), "edits.yaml")
    assert (read.identity, read.edits, read.undo) == (saved.identity, saved.edits, saved.undo)
