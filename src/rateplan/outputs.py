"""The files of a build. They replace the earlier ones all together, or not at all."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from rateplan.compiled import Build
from rateplan.files.outputs import staged
from rateplan.plan.store import to_json
from rateplan.progress import report


@dataclass(frozen=True)
class Written:
    files: list[Path]
    notes: list[str] = field(default_factory=list)  # what was left out, and what would bring it in


def _plan(build: Build, folder: Path) -> None:
    (folder / "plan.json").write_text(to_json(build.plan), encoding="utf-8", newline="\n")


def _summary(build: Build, folder: Path) -> None:
    text = json.dumps(build.summary, indent=2, ensure_ascii=False, allow_nan=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8", newline="\n")


OUTPUTS: dict[str, Callable[[Build, Path], None]] = {"plan.json": _plan, "summary.json": _summary}


def write(build: Build, folder: Path, only: Collection[str] | None = None) -> Written:
    with staged(folder, build.inputs) as stage:
        for name, writer in OUTPUTS.items():
            report(f"Writing {name}")
            writer(build, stage)
    return Written([folder / name for name in OUTPUTS])
