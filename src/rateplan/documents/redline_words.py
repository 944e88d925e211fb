"""The redline of a manual's words: its order of calculation, and the company's own rules."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from rateplan.diagnosed import Build
from rateplan.documents.manual.order import NumberedInstruction, order_rows
from rateplan.documents.names import coverages_title, lookup_labels, page_labels
from rateplan.documents.view import Block, Column, Marks, PrintedTable
from rateplan.impact.counterparts import proposed_names
from rateplan.spec.documents import DocumentsSpec, RuleSpec
from rateplan.spec.schema import Spec

Entry = TypeVar("Entry")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
NOT_COMPARED = "The current plan is not given as a spec, so the company's own rules are not compared."


def changed_order(build: Build) -> list[PrintedTable]:
    """One table of the steps that are struck or added, or none. A step that only has a new number is neither."""
    if build.current is None:
        return []
    documents = build.current_documents or DocumentsSpec()
    before = Build(build.current, Spec(variables={}).model_copy(update={"documents": _in_currency(documents, build)}))
    old = _steps(before, proposed_names(build.current, build.plan))
    new = _steps(build, {})
    rows = [(before, old[at][1]) if is_old else (build, new[at][1]) for is_old, at in _differences(old, new)]
    if not rows:
        return []
    are_old = [each is before for each, _ in rows]
    marks: Marks = {"deleted": are_old, "inserted": [not is_old for is_old in are_old]}
    shown = [
        Column("Current", [row.number if each is before else "" for each, row in rows], group="Step"),
        Column("Proposed", [row.number if each is build else "" for each, row in rows], group="Step"),
        Column("Calculation", [row.text for _, row in rows], marks=marks),
    ]
    owners = [coverages_title(each.plan, row.lines) if row.is_by_coverage else "" for each, row in rows]
    if any(owners) and max(len(build.plan.coverages), len(build.current.coverages)) > 1:
        shown.append(Column("Applies to", owners))
    return [PrintedTable(shown, keys=2, notes=["Each step has the numbers of its own manual, for steps and tables."])]


def _in_currency(documents: DocumentsSpec, build: Build) -> DocumentsSpec:
    return documents.model_copy(update={"currency": build.spec.documents.currency})


def _steps(build: Build, renamed: dict[str, str]) -> list[tuple[object, NumberedInstruction]]:
    """Each row, after what it says without the numbers of tables and steps."""
    names = {label: name for name, label in (page_labels(build) | lookup_labels(build)).items()}
    numbered = re.compile("|".join([*(rf"{re.escape(label)}\b" for label in sorted(names, reverse=True)), r"step \d+"]))
    steps: list[tuple[object, NumberedInstruction]] = []
    for row in (row for row in order_rows(build) if row.number):
        text = row.page.first.name if row.page else numbered.sub(lambda found: names.get(found[0], ""), row.text)
        steps.append(((text, frozenset(renamed.get(owner or "", owner) for owner in row.lines)), row))
    return steps


def _differences(
    old: Sequence[tuple[object, Entry]], new: Sequence[tuple[object, Entry]]
) -> Iterator[tuple[bool, int]]:
    """Whether it is an old entry, and its position, for each that the other list lacks."""
    matcher = SequenceMatcher(None, [key for key, _ in old], [key for key, _ in new], autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield from ((True, at) for at in range(old_start, old_end))
            yield from ((False, at) for at in range(new_start, new_end))


def changed_own_rules(build: Build) -> list[Block]:
    """Each rule that changes, sentence by sentence."""
    if build.current_documents is None:
        return [NOT_COMPARED] if build.spec.documents.rules else []
    old = _by_heading(build.current_documents.rules)
    new = _by_heading(build.spec.documents.rules)
    rows = []
    for heading in new | old:
        before = old.get(heading, [])
        after = new.get(heading, [])
        if before != after:
            rows += [(heading or "Rules without a title", *each) for each in _marked_sentences(before, after)]
    if not rows:
        return []
    headings, states, sentences = zip(*rows, strict=True)
    marks: Marks = {
        "deleted": [each == "deleted" for each in states],
        "inserted": [each == "inserted" for each in states],
    }
    return [PrintedTable([Column("Rule", headings), Column("Text", sentences, marks=marks)])]


def _by_heading(rules: list[RuleSpec]) -> dict[str, list[str]]:
    sentences: dict[str, list[str]] = {}
    for rule in rules:
        heading = ". ".join(filter(None, [rule.number, rule.title]))
        sentences.setdefault(heading, []).extend(SENTENCE_END.split(" ".join(rule.text.split())))
    return sentences


def _marked_sentences(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        if kind != "equal" and old_end > old_start:
            yield "deleted", " ".join(before[old_start:old_end])
        if new_end > new_start:
            yield "kept" if kind == "equal" else "inserted", " ".join(after[new_start:new_end])
