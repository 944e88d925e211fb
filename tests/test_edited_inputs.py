"""A build's documents show the inputs as it read them, whatever is edited before they are written."""

import hashlib

import pandas as pd
import pytest

import rateplan
from rateplan.data import book as books
from rateplan.demo import write_demo

CURRENT = {"variables": {"use": {"base": "x"}}, "base_rate": 100, "tables": {"use": {"x": 1, "y": 2}}}
PROPOSED = CURRENT | {"tables": {"use": {"x": 1, "y": 3}}}
MAKERS = {
    "build": lambda book: rateplan.build(PROPOSED, current=rateplan.load(CURRENT), book=book),
    "compare": lambda book: rateplan.compare(CURRENT, PROPOSED, book),
}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "book.csv"
    path.write_text("use\nx\ny\ny\n")
    return path


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_an_edit_to_a_frame_does_not_reach_a_finished_build(make):
    book = pd.DataFrame({"use": ["x", "y", "y"]})
    built = make(book)
    book.loc[0, "use"] = "y"
    assert built.diagnosis.table("use")["impact"].tolist() == [0, 200]


def test_the_record_has_the_fingerprint_of_the_file_that_was_read(path, tmp_path):
    read = hashlib.sha256(path.read_bytes()).hexdigest()
    built = MAKERS["build"](path)
    path.write_text("use\nx\n")
    rateplan.write(built, tmp_path / "out", ["exhibits.md"])
    assert read[:24] in (tmp_path / "out/exhibits.md").read_text()


def test_a_large_book_that_has_changed_is_not_read_again(path, tmp_path, monkeypatch):
    monkeypatch.setattr(books, "ROWS_IN_MEMORY", 1)
    built = MAKERS["build"](path)
    path.write_text("use\nx\n")
    with pytest.raises(rateplan.InputError, match="has changed since"):
        rateplan.write(built, tmp_path / "out", ["exhibits.md"])


def test_an_edit_to_a_result_does_not_reach_the_documents(tmp_path):
    built = rateplan.build(write_demo(tmp_path))
    outputs = ["exhibits.md", "review.html"]
    untouched = rateplan.build(tmp_path / "plan.yaml")
    expected = [path.read_bytes() for path in rateplan.write(untouched, tmp_path / "a", outputs)]
    found = built.diagnosis
    validation = found.validation()
    frames = [built.changes, built.checks, built.loss_ratios, built.reconciliation, built.segments, built.trail]
    frames += [found.data, found.table("territory"), found.minimum_bias().relativities]
    frames += [validation.gini_intervals, validation.gini_differences, found.models["frequency"].drop_tests]
    for frame in frames:
        frame.loc[:, frame.select_dtypes("float").columns] *= 100
    assert [path.read_bytes() for path in rateplan.write(built, tmp_path / "b", outputs)] == expected
