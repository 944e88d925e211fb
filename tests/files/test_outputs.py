import errno
import itertools
import json
import signal
from pathlib import Path

import pytest

from rateplan.errors import InputError
from rateplan.files import outputs
from rateplan.files.text import files_in, fingerprint

OLD = {"plan.json": "old", "charts/a.png": "old", "same.md": "same"}
NEW = {"plan.json": "new", "review.xlsx": "new", "same.md": "same"}


def build(folder, files, inputs=(), then=lambda: None):
    with outputs.staged(folder, inputs) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)
        then()


def contents(folder):
    files = [file for file in files_in(folder) if file.name != outputs.RECORD]
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def fail(error):
    raise error


def test_earlier_outputs_go_and_the_users_files_stay(tmp_path):
    build(tmp_path, {**OLD, "edited.md": "old"})
    (tmp_path / "edited.md").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    build(tmp_path, NEW)
    assert contents(tmp_path) == {**NEW, "edited.md": "mine", "notes.txt": "mine"}
    assert not (tmp_path / "charts").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("plan.json", "edited since"),
        ("review.xlsx", "did not write it"),
        ("~$plan.json", "open in a spreadsheet"),
        (".~lock.plan.json#", "open in a spreadsheet"),
    ],
)
def test_a_file_in_the_way_stops_the_whole_swap(tmp_path, name, message):
    build(tmp_path, OLD)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=message):
        build(tmp_path, NEW)
    assert contents(tmp_path) == {**OLD, name: "mine"}


def test_an_input_is_neither_replaced_nor_removed(tmp_path):
    out, link = tmp_path / "out", tmp_path / "current.json"
    build(out, OLD)
    link.hardlink_to(out / "plan.json")
    with pytest.raises(InputError, match="cannot replace an input"):
        build(out, NEW, [link])
    build(out, {"impact.md": "new"}, [link])
    assert contents(out) == {"plan.json": "old", "impact.md": "new"}


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (lambda: fail(KeyboardInterrupt()), KeyboardInterrupt),
        (lambda: fail(OSError(errno.ENOSPC, "No space left on device")), InputError),
        (lambda: signal.raise_signal(signal.SIGTERM), SystemExit),
    ],
)
def test_a_failed_run_leaves_things_as_they_were(tmp_path, fault, raised):
    build(tmp_path, OLD)
    for folder in (tmp_path, tmp_path / "fresh"):
        with pytest.raises(raised):
            build(folder, NEW, then=fault)
    assert contents(tmp_path) == OLD
    assert not (tmp_path / "fresh").exists()


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("failing", range(6))
def test_a_swap_that_stops_at_any_step_is_undone(tmp_path, monkeypatch, failing, is_killed):
    build(tmp_path, OLD)
    steps, rename = itertools.count(), Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *ends: fail(OSError()) if next(steps) == failing else rename(*ends))
        if is_killed:
            patch.setattr(outputs, "_clear", lambda stage: None)
        with pytest.raises(InputError):
            build(tmp_path, NEW)
    if is_killed:
        with pytest.raises(KeyboardInterrupt):
            build(tmp_path, {}, then=lambda: fail(KeyboardInterrupt()))
    assert contents(tmp_path) == OLD
    build(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_two_runs_at_once_never_mix(tmp_path):
    with pytest.raises(InputError, match="another run"):
        build(tmp_path, OLD, then=lambda: build(tmp_path, NEW))
    assert contents(tmp_path) == NEW


def test_the_record_cannot_claim_a_file_outside_its_folder(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / outputs.RECORD).write_text(json.dumps({"../mine": fingerprint(tmp_path / "mine")}))
    build(tmp_path / "out", NEW)
    assert (tmp_path / "mine").exists()
