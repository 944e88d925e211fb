"""Which files a command may replace or remove: only those that it wrote itself, and that nobody has edited."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from rateplan.errors import InputError, listing
from rateplan.files.record import Record, RecordedFile, is_intact


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What a run does to a folder. Each file goes by its path within the folder."""

    changed: list[str]  # written by this run, and not in place already
    removed: list[str]  # earlier outputs that this run did not write again
    kept: list[str]  # earlier outputs that stay: edited, read by this run, or recorded without their command
    record: Record


def plan_changes(
    folder: Path, earlier: Record, written: dict[str, str], command: str, inputs: Collection[Path]
) -> Changes:
    """The changes that put files with the `written` fingerprints in place. Refuses any that would lose work."""
    earlier = {name: entry for name, entry in earlier.items() if (folder / name).is_file()}
    changed = [name for name in written if not is_intact(folder / name, written[name])]
    stale = [name for name, entry in earlier.items() if entry.command == command and name not in written]
    removed = [name for name in stale if _is_removable(folder / name, earlier[name], inputs)]
    for name in changed + removed:
        refuse_unsafe(folder / name, inputs)
    refuse_other_commands(folder, earlier, written, command)
    _refuse_users_files(folder, earlier, changed)
    record = {name: entry for name, entry in earlier.items() if name not in removed}
    record |= {name: RecordedFile(command, fingerprint) for name, fingerprint in written.items()}
    kept = [name for name in stale if name not in removed]
    return Changes(changed=changed, removed=removed, kept=kept, record=record)


def refuse_unsafe(path: Path, inputs: Collection[Path]) -> None:
    """Refuse to write over an input, a folder, or a workbook that is open."""
    if _is_input(path, inputs):
        raise InputError(f"{path}: an output cannot replace an input. Write it elsewhere, or move the input.")
    if path.is_dir():
        raise InputError(f"{path}: a folder is in the way. Move it, or write elsewhere.")
    for lock in (f"~${path.name}", f".~lock.{path.name}#"):
        if path.exists() and path.with_name(lock).exists():
            raise InputError(f"{path}: it is open in a spreadsheet. Close it. If it is closed, delete {lock}.")


def refuse_other_commands(folder: Path, earlier: Record, names: Collection[str], command: str) -> None:
    for name in names:
        if name in earlier and earlier[name].command != command and (folder / name).exists():
            raise InputError(
                f"{folder / name}: `rateplan {earlier[name].command}` wrote it, so `rateplan {command}` will not "
                "replace it. Write elsewhere, or move or delete the earlier outputs."
            )


def _refuse_users_files(folder: Path, earlier: Record, names: list[str]) -> None:
    """Refuse to replace a file that the user made or edited.

    An empty file passes: it holds no work, and a script may have made it only to reserve the name.
    """
    filled = [name for name in names if (folder / name).exists() and (folder / name).stat().st_size]
    unknown = [name for name in filled if name not in earlier]
    edited = [name for name in filled if name in earlier and not is_intact(folder / name, earlier[name].fingerprint)]
    reasons = {
        "it has been edited since rateplan wrote it": edited,
        "rateplan has no record of writing it": unknown,
    }
    problems = [
        f"{listing(folder / name for name in theirs)} would be replaced, but {reason}. "
        "Move, rename or delete it, or write elsewhere."
        for reason, theirs in reasons.items()
        if theirs
    ]
    if problems:
        raise InputError("\n".join(problems))


def _is_removable(path: Path, entry: RecordedFile, inputs: Collection[Path]) -> bool:
    return not entry.is_inferred and is_intact(path, entry.fingerprint) and not _is_input(path, inputs)


def _is_input(path: Path, inputs: Collection[Path]) -> bool:
    """Whether the path is an input, or lies in a folder that is one, through links too."""
    places = [place.stat() for place in (path, *path.resolve().parents) if place.exists()]
    sources = [source.stat() for source in inputs if source.exists()]
    return any(os.path.samestat(place, source) for source in sources for place in places)
