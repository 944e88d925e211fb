"""The files of a build. They replace the earlier ones all together, or not at all."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import pyarrow as pa

from rateplan.diagnosed import Build
from rateplan.documents.pdf import Typesetter
from rateplan.errors import InputError, counted, suggest
from rateplan.files.outputs import write_folder
from rateplan.files.ownership import Changes
from rateplan.plan.store import to_json
from rateplan.progress import OUTPUTS_LOGGER, report

if TYPE_CHECKING:
    from rateplan.documents.view import Document

# Writers and views go by name, so that a build imports only those that it uses.
FILES = {  # each is called with the build and the path
    "plan.json": "rateplan.outputs:write_plan",
    "summary.json": "rateplan.outputs:write_summary",
    "engine.xlsx": "rateplan.workbooks.engine.writer:write_engine",
    "engine_tables": "rateplan.workbooks.engine.writer:write_engine_tables",
    "zones": "rateplan.zone_mappings:write_zone_mappings",
    "review.xlsx": "rateplan.workbooks.review.writer:write_review",
}
DOCUMENTS = {  # each is called with the build, and gives a Document
    "rate_pages": ("rateplan.documents.manual:rate_pages", (".md", ".xlsx", ".pdf")),
    "confidential": ("rateplan.documents.confidential_file:confidential_file", (".md", ".xlsx", ".pdf")),
    "manual": ("rateplan.documents.manual:manual", (".md", ".xlsx", ".pdf")),
    "exhibits": ("rateplan.documents.exhibits:exhibits", (".md", ".xlsx", ".pdf")),
    "review": ("rateplan.documents.review:review", (".html",)),
    "comparison": ("rateplan.documents.comparison:comparison", (".md", ".xlsx", ".pdf")),
}
ALL = [*FILES, *(stem + suffix for stem, (_, suffixes) in DOCUMENTS.items() for suffix in suffixes)]
OF_A_BUILD = ("plan", "rate_pages", "confidential", "manual", "exhibits", "engine", "review", "zones")
OF_A_COMPARISON = ("comparison",)


@dataclass(frozen=True)
class Written:
    files: list[Path]
    notes: list[str]  # what was left out, and what became of earlier outputs


def choose(only: Collection[str]) -> list[str]:
    """The outputs that some stems or file names ask for. The summary is always written."""
    names = {name: {name, Path(name).stem.removesuffix("_tables")} for name in ALL}
    known = sorted({alias for aliases in names.values() for alias in aliases}, key=len)
    for asked in only:
        if asked not in known:
            raise InputError(f'"{asked}" is not an output. {suggest(asked, known, "outputs")}')
    return [name for name, aliases in names.items() if aliases & {*only, "summary"}]


def write(build: Build, folder: Path, only: Collection[str]) -> Written:
    """Write the chosen outputs. A PDF that cannot be made is left out with a note, unless it was asked for by name."""
    names = [name for name in choose(only) if Path(name).stem != "confidential" or build.spec.documents.confidential]
    notes: list[str] = []
    files: list[Path] = []

    def write_all(stage: Path) -> None:
        with Typesetter(build.spec.documents.templates) as typesetter:  # the documents come first, to give it time
            for stem, (view, _) in DOCUMENTS.items():
                paths = [stage / name for name in names if Path(name).stem == stem and name not in FILES]
                if paths:
                    notes.extend(_write_document(build, resolve_name(view), paths, typesetter))
            for name in names:
                if name in FILES:
                    report(f"Writing {name}")
                    resolve_name(FILES[name])(build, stage / name)
            for path, error in typesetter.finish().items():
                if path.name in only:
                    raise error
                notes.append(str(error))
        files.extend(folder / name for name in names if (stage / name).exists())

    pa.default_memory_pool().release_unused()  # Arrow keeps what reading the data took, and typst will need room
    changes = write_folder(folder, write_all, _command(build, names), build.inputs)
    for note in _notes_on_earlier_outputs(changes):
        OUTPUTS_LOGGER.warning("%s: %s", folder, note)
        notes.append(note)
    return Written(files, list(dict.fromkeys(notes)))


def _command(build: Build, names: list[str]) -> str:
    """The command to record as the outputs' owner, `build` or `compare`."""
    stems = {Path(name).stem for name in names}
    return "compare" if build.is_comparison or stems == {"summary", *OF_A_COMPARISON} else "build"


def _notes_on_earlier_outputs(changes: Changes) -> Iterator[str]:
    if changes.removed:
        yield f"Removed earlier outputs that this run did not write: {_by_folder(changes.removed)}"
    if changes.kept:
        yield f"Kept earlier outputs that may now be out of date: {_by_folder(changes.kept)}"


def _by_folder(names: list[str]) -> str:
    """Every file at the top by name, and those in a subfolder as a count."""
    parts = [name for name in names if "/" not in name]
    folders = Counter(name.partition("/")[0] for name in names if "/" in name)
    parts += [f"{counted(count, 'file')} in {folder}" for folder, count in folders.items()]
    return ", ".join(parts)


def _write_document(
    build: Build, view: Callable[[Build], Document], paths: list[Path], typesetter: Typesetter
) -> Sequence[str]:
    from rateplan.documents.render import write_document

    report(f"Drawing up the {paths[0].stem}")
    document = view(build)
    for path in sorted(paths, key=lambda path: path.suffix != ".pdf"):
        report(f"Writing {path.name}")
        if path.suffix == ".pdf":
            typesetter.start(document, path)
        else:
            write_document(document, path, build.spec.documents.templates)
    return document.left_out


def write_plan(build: Build, path: Path) -> None:
    path.write_bytes(to_json(build.plan).encode())


def write_summary(build: Build, path: Path) -> None:
    path.write_bytes(f"{json.dumps(build.summary, indent=2, ensure_ascii=False, allow_nan=False)}\n".encode())
