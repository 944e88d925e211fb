"""A number under Selected is taken only if it has one reading."""

import ironcalc
import pytest
from reviewing import Reviewer, changes, current

import rateplan
from rateplan import InputError
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.writer import write_review

PLAIN_TAKEN = [(1.2, 0.6), (1.2, 1.9), (1.5, 0.7), (0.6, 0.45), (0.3, 0.15), (0.12, 0.05), (0.1, 0.15), (4, 6)]
PLAIN_REFUSED = [(1.2, 0.15), (0.85, 0.1), (0.43, 0.15), (1.5, 0.55), (1.2, 10), (0.85, -0.1), (1.2, 0), (0.1, 2)]


def typed_over(folder, sent, typed, number_format="0.000"):
    variables = {"zone": {"levels": ["x", "y"], "base": "x"}}
    plan = current(variables=variables, tables={"zone": {"x": 1, "y": sent}})
    write_review(rateplan.Build(plan), folder / "review.xlsx")
    reviewer = Reviewer(folder / "review.xlsx").select("Zone", "y", typed)
    reviewer.cell("Zone", "y", "Selected").number_format = number_format
    return plan, reviewer.save(folder / "ann.xlsx")


@pytest.mark.parametrize(
    ("sent", "typed", "number_format", "factor"),
    [
        *((sent, typed, "0.000", typed) for sent, typed in PLAIN_TAKEN),
        (1.2, 0.95, "0%", 0.95),
        (2.0, "95%", "@", 0.95),
        (0.85, 0.8, "0%", 0.8),
        (1.2, "115%", "@", 1.15),
        (0.12, 0.1, "0%", 0.1),
    ],
)
def test_a_factor_with_one_reading_is_taken(tmp_path, sent, typed, number_format, factor):
    plan, path = typed_over(tmp_path, sent, typed, number_format)
    assert changes(apply_reviews(plan, [path])) == {("zone", "y"): factor}


@pytest.mark.parametrize(
    ("sent", "typed", "number_format", "readings"),
    [
        (1.2, "+15%", "@", "15% surcharge, which is 1.15 on the base or 1.38 on top of 1.2"),
        (1.2, 0.15, "0%", "factor 0.15 in place of 1.2; or a 15% surcharge, which is 1.15"),
        (1.2, 0.15, "0.000", "factor 0.15 in place of 1.2; or a 15% surcharge, which is 1.15"),
        (0.85, "10%", "@", "factor 0.1 .* 10% credit, which is 0.9 on the base or 0.765"),
        (0.85, -0.1, "0%", "10% credit, which is 0.9 on the base or 0.765"),
        (0.12, "+15%", "@", "15% surcharge"),
        (0.6, 0.45, "0%", "factor 0.45 .* 45% credit, which is 0.55"),
        (1.8, 0.65, "0%", "factor 0.65 .* 65% surcharge, which is 1.65"),
        (1.2, 10, "0.000", "factor 10 .* 10% surcharge, which is 1.1 "),
    ],
)
def test_two_readings_are_both_shown(tmp_path, sent, typed, number_format, readings):
    plan, path = typed_over(tmp_path, sent, typed, number_format)
    with pytest.raises(InputError, match=f'ann.xlsx, sheet "Zone", cell B6: .*{readings}'):
        apply_reviews(plan, [path])


@pytest.mark.parametrize(("sent", "typed"), PLAIN_TAKEN + PLAIN_REFUSED)
def test_the_sheet_refuses_as_it_is_typed_what_the_reader_would(tmp_path, sent, typed):
    plan, path = typed_over(tmp_path, sent, typed)
    reviewer = Reviewer(path)
    sheet = reviewer.book["Zone"]
    (rule,) = (each for each in sheet.data_validations.dataValidation if "B6" in each.sqref)
    sheet["Z5"] = f"={rule.formula1}"
    sheet.move_range("Z5", rows=1, translate=True)
    model = ironcalc.load_from_xlsx(str(reviewer.save(tmp_path / "rule.xlsx")), "en", "UTC")
    model.evaluate()
    assert model.get_cell_value(1, 6, 26) is ((sent, typed) in PLAIN_TAKEN)
    if (sent, typed) in PLAIN_REFUSED:
        with pytest.raises(InputError, match="cell B6"):
            apply_reviews(plan, [path])
