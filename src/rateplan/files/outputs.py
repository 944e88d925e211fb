"""Outputs replace earlier ones all together or not at all.

A run writes into `new` in a hidden staging folder. It lists the new files in a journal, moves the earlier
outputs to `old` and the new ones into place, and deletes the journal. Until then, the swap can be undone.
"""

import shutil
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from rateplan.errors import InputError
from rateplan.files.ownership import Changes, plan_changes, refuse_unsafe
from rateplan.files.record import RECORD, RecordedFile, is_intact, read_record, record_of_file, write_record
from rateplan.files.text import files_in, fingerprint, fingerprints

STAGING = ".rateplan-staging-"
DRAFT = ".rateplan-draft-"
Writer = Callable[[Path], object]


def write_folder(folder: Path, write: Writer, command: str, inputs: Collection[Path] = ()) -> Changes:
    """`write` fills an empty folder, whose files then become the command's outputs in `folder`."""
    with writing(folder), _created(folder):
        for abandoned in list(folder.glob(STAGING + "*")):
            _clear(abandoned)
        with _staging(folder, STAGING) as stage:
            new = stage / "new"
            write(new)
            if not (stage / "old").exists():
                raise InputError(f"{folder}: another run has started to write here. Use one folder for each.")
            names = _names(new)
            hashes = fingerprints(new / name for name in names)
            written = {name: hashes[new / name] for name in names}
            changes = plan_changes(folder, read_record(folder / RECORD), written, command, inputs)
            write_record(new / RECORD, changes.record)
            _swap(stage, [RECORD, *changes.changed], changes.removed, command)
    return changes


def write_file(path: Path, write: Writer, command: str, inputs: Collection[Path] = ()) -> None:
    """`write` makes a draft of the same name, which then replaces `path`."""
    with pending_file(path, write, command, inputs):
        pass


@contextmanager
def pending_file(path: Path, write: Writer, command: str, inputs: Collection[Path] = ()) -> Iterator[None]:
    """The file is drafted and checked before the block, and replaces `path` only if the block succeeds."""
    with writing(path):
        refuse_unsafe(path, inputs)
        with _created(path.parent), _staging(path.parent, DRAFT) as stage:
            draft = stage / "new" / path.name
            write(draft)
            record = record_of_file(path)
            in_folder = read_record(path.parent / RECORD)
            earlier = {name: entry for name, entry in in_folder.items() if name == path.name} | read_record(record)
            changes = plan_changes(path.parent, earlier, {path.name: fingerprint(draft)}, command, inputs)
            write_record(record_of_file(draft), changes.record)
            yield
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
            record_of_file(draft).replace(record)


def write_new_file(path: Path, content: bytes) -> None:
    """Write a file that must not exist yet. It is the user's to edit, so it is not recorded as an output."""
    with writing(path), _created(path.parent), _staging(path.parent, DRAFT) as stage:
        if path.exists():
            raise InputError(f"{path} exists already, and is left as it is. Name a new file.")
        draft = stage / "new" / path.name
        draft.write_bytes(content)
        draft.replace(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusals into a message, and SIGTERM into an exit that tidies up."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    can_trap = is_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if can_trap:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). Earlier outputs are unchanged. "
            "Close any that are open, check the space and the permissions, and run again."
        ) from None
    finally:
        if can_trap:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _created(folder: Path) -> Iterator[None]:
    """Make the folder and its parents, and afterwards remove those that are new and still empty."""
    absent = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for each in absent:
            _remove_if_empty(each)


@contextmanager
def _staging(folder: Path, prefix: str) -> Iterator[Path]:
    """A hidden folder with `old` and `new` in it, which is cleared afterwards.

    It uses `mkdir`: on Windows, a file made under `mkdtemp` stays private to its author even after a move.
    """
    stage = folder / f"{prefix}{uuid4().hex[:12]}"
    stage.mkdir()
    try:
        (stage / "old").mkdir()
        (stage / "new").mkdir()
        yield stage
    finally:
        _clear(stage)


def _names(folder: Path) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in files_in(folder)]


def _swap(stage: Path, arriving: list[str], removed: list[str], command: str) -> None:
    """Move the earlier outputs to `old` and the new ones into place, under a journal by which `_clear` can undo it."""
    folder = stage.parent
    new = stage / "new"
    leaving = [name for name in arriving + removed if (folder / name).exists()]
    write_record(stage / "journal", {name: RecordedFile(command, fingerprint(new / name)) for name in arriving})
    for name in leaving:
        _move(folder / name, stage / "old" / name)
    for name in arriving:
        _move(new / name, folder / name)
    (stage / "journal").unlink()
    for parent in (parent for name in removed for parent in Path(name).parents[:-1]):
        _remove_if_empty(folder / parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _clear(stage: Path) -> None:
    """Undo a swap that did not finish, then delete the staging folder. Safe to interrupt and repeat."""
    folder = stage.parent
    journal = stage / "journal"
    if journal.exists():
        for name, entry in read_record(journal).items():
            if not (stage / "new" / name).exists() and is_intact(folder / name, entry.fingerprint):
                _move(folder / name, stage / "new" / name)
        for name in _names(stage / "old"):
            if not (folder / name).exists():
                _move(stage / "old" / name, folder / name)
        journal.unlink()
    shutil.rmtree(stage, ignore_errors=True)
