"""The files of a build. They replace the earlier ones all together, or not at all."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from rateplan.compiled import Build
from rateplan.errors import InputError, UnprintableError, suggest
from rateplan.files.outputs import staged
from rateplan.plan.store import to_json
from rateplan.progress import report

if TYPE_CHECKING:
    from rateplan.documents.view import Document

# Writers and views go by name, so that a build imports only those that it uses.
FILES = {  # each is called with the build and the path
    "plan.json": "rateplan.outputs:write_plan",
    "summary.json": "rateplan.outputs:write_summary",
    "engine.xlsx": "rateplan.workbooks.engine.writer:write_engine",
    "engine_tables": "rateplan.workbooks.engine.writer:write_engine_tables",
    "review.xlsx": "rateplan.workbooks.review.writer:write_review",
}
DOCUMENTS = {  # each is called with the build, and gives a Document
    "manual": ("rateplan.documents.manual:manual", (".md", ".xlsx", ".pdf")),
    "exhibits": ("rateplan.documents.exhibits:exhibits", (".md", ".xlsx", ".pdf")),
    "review": ("rateplan.documents.review:review", (".html",)),
    "comparison": ("rateplan.documents.comparison:comparison", (".md", ".xlsx", ".pdf")),
}
ALL = [*FILES, *(stem + suffix for stem, (_, suffixes) in DOCUMENTS.items() for suffix in suffixes)]
OF_A_BUILD = ("plan", "manual", "exhibits", "engine", "review")
OF_A_COMPARISON = ("comparison",)


@dataclass(frozen=True)
class Written:
    files: list[Path]
    notes: list[str]  # what was left out, and what would bring it in


def choose(only: Collection[str]) -> list[str]:
    """The outputs that some stems or file names ask for. The summary is always written."""
    names = {name: {name, name.replace("_", ".").partition(".")[0]} for name in ALL}
    known = sorted({alias for aliases in names.values() for alias in aliases}, key=len)
    for asked in only:
        if asked not in known:
            raise InputError(f'"{asked}" is not an output. {suggest(asked, known, "outputs")}')
    return [name for name, aliases in names.items() if aliases & {*only, "summary"}]


def write(build: Build, folder: Path, only: Collection[str]) -> Written:
    """A PDF that this machine cannot make is left out with a note, unless it was asked for by name."""
    names, notes = choose(only), []
    is_comparison = "plan.json" not in names and any(name.startswith(OF_A_COMPARISON) for name in names)
    if is_comparison and (folder / "plan.json").exists():
        raise InputError(f"{folder} holds a build, which a comparison would replace. Write to another folder.")
    with staged(folder, build.inputs) as stage:
        for name in (name for name in names if name in FILES):
            report(f"Writing {name}")
            resolve_name(FILES[name])(build, stage / name)
        for stem, (view, _) in DOCUMENTS.items():
            if paths := [stage / name for name in names if Path(name).stem == stem and name not in FILES]:
                notes += _write_document(build, resolve_name(view), paths, only)
        files = [folder / name for name in names if (stage / name).exists()]
    return Written(files, list(dict.fromkeys(notes)))


def _write_document(
    build: Build, view: Callable[[Build], Document], paths: list[Path], only: Collection[str]
) -> list[str]:
    from rateplan.documents.render import write_document

    report(f"Drawing up the {paths[0].stem}")
    document = view(build)
    notes = list(document.left_out)
    for path in paths:
        report(f"Writing {path.name}")
        try:
            write_document(document, path, build.spec.documents.templates)
        except UnprintableError as error:
            if path.name in only:
                raise
            notes.append(str(error))
    return notes


def write_plan(build: Build, path: Path) -> None:
    path.write_bytes(to_json(build.plan).encode())


def write_summary(build: Build, path: Path) -> None:
    path.write_bytes(f"{json.dumps(build.summary, indent=2, ensure_ascii=False, allow_nan=False)}\n".encode())
