"""Outputs replace earlier ones all together or not at all, and never replace anything of the user's.

A run writes into `new` in a hidden staging folder. It lists the new files in a journal, moves the earlier
outputs to `old` and the new ones into place, and deletes the journal. Until then, the swap can be undone.
"""

import json
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rateplan.errors import InputError, listing
from rateplan.files.text import files_in, fingerprint

RECORD = ".rateplan-outputs.json"
STAGING = ".rateplan-staging-"


@contextmanager
def staged(folder: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    """An empty folder to write into. Its files become the outputs in `folder` if the block succeeds."""
    with _writing(folder):
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        for abandoned in list(folder.glob(STAGING + "*")):
            _clear(abandoned)
        stage = Path(tempfile.mkdtemp(prefix=STAGING, dir=folder))
        try:
            (stage / "old").mkdir()
            (stage / "new").mkdir()
            yield stage / "new"
            if not (stage / "old").exists():
                raise InputError(f"{folder}: another run has started to write here. Use one folder for each.")
            _swap(stage, _plan_swap(folder, stage / "new", list(inputs)))
        finally:
            _clear(stage)
            if is_new:
                _remove_if_empty(folder)


@contextmanager
def staged_file(path: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    """A draft of the same name, which replaces `path` if the block succeeds."""
    with _writing(path):
        _refuse_unsafe(path, list(inputs))
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".rateplan-", dir=path.parent) as stage:
            draft = Path(stage, path.name)
            yield draft
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn the system's refusals into a message, and SIGTERM into an exit that tidies up."""
    can_trap = threading.current_thread() is threading.main_thread()
    can_trap = can_trap and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if can_trap:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except Exception as error:
        cause = next((each for each in (error, *error.args) if isinstance(each, OSError)), None)
        if cause is None:  # XlsxWriter passes an OSError as the argument of its own error
            raise
        raise InputError(
            f"{path}: cannot be written ({cause.strerror or cause}). Earlier outputs are unchanged. "
            "Close any that are open, check the space and the permissions, and run again."
        ) from None
    finally:
        if can_trap:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _is_input(path: Path, inputs: list[Path]) -> bool:
    """Whether the path is an input, or lies in a folder that is one, through links too."""
    places = [place for place in (path, *path.resolve().parents) if place.exists()]
    return any(place.samefile(source) for source in inputs if source.exists() for place in places)


def _refuse_unsafe(path: Path, inputs: list[Path]) -> None:
    if _is_input(path, inputs):
        raise InputError(f"{path}: an output cannot replace an input. Write it elsewhere, or move the input.")
    if path.is_dir():
        raise InputError(f"{path}: a folder is in the way. Move it, or write elsewhere.")
    for lock in (f"~${path.name}", f".~lock.{path.name}#"):
        if path.exists() and path.with_name(lock).exists():
            raise InputError(f"{path}: it is open in a spreadsheet. Close it. If it is closed, delete {lock}.")


def _names(folder: Path) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in files_in(folder)]


def _read_record(path: Path) -> dict[str, str]:
    """Names and fingerprints. A damaged record claims nothing, and none claims a file outside its folder."""
    try:
        record = dict(json.loads(path.read_bytes()))
        inside = [name for name in record if not Path(name).anchor and ".." not in Path(name).parts]
    except (FileNotFoundError, ValueError, TypeError):
        return {}
    return {name: record[name] for name in inside}


def _is_intact(path: Path, expected: str | None) -> bool:
    return path.is_file() and fingerprint(path) == expected


def _plan_swap(folder: Path, new: Path, inputs: list[Path]) -> list[str]:
    """The earlier outputs that must go. A new file that is already in place is dropped from `new`."""
    written = {name: fingerprint(new / name) for name in _names(new)}
    earlier = _read_record(folder / RECORD)
    ours = [name for name in earlier if _is_intact(folder / name, earlier[name])]
    stale = [name for name in ours if name not in written and not _is_input(folder / name, inputs)]
    changed = [name for name in written if not _is_intact(folder / name, written[name])]
    for name in changed + stale:
        _refuse_unsafe(folder / name, inputs)
    if theirs := [name for name in changed if name not in ours and (folder / name).exists()]:
        raise InputError(
            f"{folder}: {listing(theirs)} would be replaced, but rateplan did not write it, or it has been "
            "edited since. Move, rename or delete it, or write to another folder."
        )
    for name in written.keys() - changed:
        (new / name).unlink()
    (new / RECORD).write_text(json.dumps(written, indent=1))
    return [name for name in [RECORD, *changed, *stale] if (folder / name).exists()]


def _swap(stage: Path, leaving: list[str]) -> None:
    folder, new = stage.parent, stage / "new"
    arriving = {name: fingerprint(new / name) for name in _names(new)}
    (stage / "journal").write_text(json.dumps(arriving))
    for name in leaving:
        _move(folder / name, stage / "old" / name)
    for name in arriving:
        _move(new / name, folder / name)
    (stage / "journal").unlink()
    for parent in (parent for name in leaving for parent in Path(name).parents[:-1]):
        _remove_if_empty(folder / parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _clear(stage: Path) -> None:
    """Undo a swap that did not finish, then delete the staging folder. Safe to interrupt and repeat."""
    folder, journal = stage.parent, stage / "journal"
    if journal.exists():
        for name, expected in _read_record(journal).items():
            if not (stage / "new" / name).exists() and _is_intact(folder / name, expected):
                _move(folder / name, stage / "new" / name)
        for name in _names(stage / "old"):
            if not (folder / name).exists():
                _move(stage / "old" / name, folder / name)
        journal.unlink()
    shutil.rmtree(stage, ignore_errors=True)
