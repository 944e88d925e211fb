"""The file in which `rateplan review` saves its edits. It is YAML, and every later release must read this format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from rateplan.errors import InputError
from rateplan.files.text import read_text
from rateplan.selections.meanings import Meanings
from rateplan.spec.fields import Number, Positive, SpecSection, Text
from rateplan.spec.problems import Origin
from rateplan.spec.reading import checked_section
from rateplan.spec.yaml_text import read_yaml
from rateplan.workbooks.review.layout import Identity

SUFFIXES = (".yaml", ".yml")
FORMAT = "rateplan edits"
VERSION = 1
HEADING = """\
# Factors selected with `rateplan review`. To file them, list this file under `selections` in the spec:
#   - {{review: {name}}}
# You may change a `factor` or a `reason`, or delete an edit. Comments are lost when the page next saves.
"""
MEANINGS_HEADING = (
    "\n# What those cells mean, so that `carry: true` can find them in a later plan. Leave this as it is.\n"
)
UNDO_HEADING = "\n# What Undo puts back, the latest step last. A build applies none of this.\n"
ONE_LINE = 1_000_000  # a width at which no reason is folded


class SavedEdit(SpecSection):
    """One factor that a reviewer changed. In an interaction it is the adjustment, as under Selected in a workbook."""

    coverage: Text | None = None  # needed only if the plan has several
    table: Text
    cell: dict[Text, Text]  # by variable, its level or point as the tables print it
    sent: Positive
    factor: Text  # as it was typed, since `+15%` must not pass for 0.15
    reason: Text | None = None


class _Identity(SpecSection):
    layout: Text
    signature: Number


class _Contents(SpecSection):
    format: Text
    version: Text
    plan: _Identity
    edits: list[SavedEdit] = []
    undo: list[list[SavedEdit]] = []
    meanings: Meanings | None = None


@dataclass(frozen=True, kw_only=True)
class SavedFile:
    identity: Identity  # of the plan that was reviewed
    edits: tuple[SavedEdit, ...] = ()
    undo: tuple[tuple[SavedEdit, ...], ...] = ()  # for each step, its cells as they were before it
    meanings: Meanings | None = None  # of that plan's cells; only those of the edits are saved
    origin: Origin = field(default_factory=Origin)

    @property
    def name(self) -> str:
        return self.origin.label

    @property
    def place(self) -> str:
        """Where the file names its plan."""
        return self.origin.describe(("plan",))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_text(path), path.name)

    @classmethod
    def parse(cls, text: str, name: str) -> Self:
        raw, lines = read_yaml(text, name)
        origin = Origin(name, lines)
        if not isinstance(raw, dict) or raw.get("format") != FORMAT:
            raise InputError(
                f"{name}: this is not a file of edits from `rateplan review`, or its line `format: {FORMAT}` is gone."
            )
        if raw.get("version") not in (None, str(VERSION)):
            place = origin.describe(("version",))
            raise InputError(f"{place}: the format version is {raw['version']}. Upgrade rateplan to read it.")
        contents = checked_section(_Contents, {key: each for key, each in raw.items() if each is not None}, origin)
        return cls(
            identity=Identity(contents.plan.layout, contents.plan.signature),
            edits=tuple(contents.edits),
            undo=tuple(map(tuple, contents.undo)),
            meanings=contents.meanings,
            origin=origin,
        )

    def text(self, name: str) -> str:
        """The file's contents, if it is saved under this name."""
        plan = {"layout": self.identity.layout, "signature": self.identity.signature}
        text = HEADING.format(name=name) + _dumped({"format": FORMAT, "version": VERSION, "plan": plan})
        text += "\n" + _dumped({"edits": [_entry(edit) for edit in self.edits]})
        if self.meanings and self.edits:
            labels = {pair for edit in self.edits for pair in edit.cell.items()}
            meanings = self.meanings.only({edit.table for edit in self.edits}, labels)
            text += MEANINGS_HEADING + _dumped({"meanings": meanings.model_dump(exclude_none=True)})
        if self.undo:
            steps = (_dumped([_entry(edit) for edit in step], on_one_line=True) for step in self.undo)
            text += UNDO_HEADING + "undo:\n" + "".join(f"- {step}" for step in steps)
        return text


def _entry(edit: SavedEdit) -> dict[str, Any]:
    entry = edit.model_dump(exclude_none=True) | {"reason": edit.reason or ""}
    is_plain = edit.factor.replace(".", "", 1).isdecimal() and repr(float(edit.factor)) == edit.factor
    return entry | {"factor": float(edit.factor)} if is_plain else entry


def _dumped(value: object, on_one_line: bool = False) -> str:
    return yaml.dump(
        value,
        Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper),
        default_flow_style=on_one_line or None,
        sort_keys=False,
        allow_unicode=True,
        width=ONE_LINE,
    )
