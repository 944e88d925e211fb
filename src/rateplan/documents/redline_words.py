"""The redline of a manual's words: its order of calculation, its definitions, and the company's own rules."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TypeAlias

from rateplan.diagnosed import Build
from rateplan.documents.current_manual import current_manual
from rateplan.documents.manual.order import NumberedInstruction, order_rows
from rateplan.documents.names import coverages_title, lookup_labels, page_headings
from rateplan.documents.table_summaries import coverage_change_in_words
from rateplan.documents.view import Block, Column, Marks, PrintedTable
from rateplan.impact.counterparts import proposed_names
from rateplan.plan.plan import Plan
from rateplan.spec.documents import RuleSpec
from rateplan.tables.variables import Continuous

SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
NOT_COMPARED = "The current plan is not given as a spec, so the company's own rules are not compared."


@dataclass(frozen=True, eq=False)
class _Step:
    """A row of one manual's order of calculation."""

    row: NumberedInstruction
    gist: str  # what it says, without the numbers of tables and steps
    owners: tuple[str | None, ...]  # under their proposed names
    applies_to: str


Pair: TypeAlias = tuple[_Step | None, _Step | None]  # a current step and the proposed one that it becomes


def changed_order(build: Build) -> list[PrintedTable]:
    """One table, or none, of the steps that are struck or added, or that apply to other coverages than they did.

    A step that only has a new number is not shown.
    """
    if build.current is None:
        return []
    renamed = proposed_names(build.current, build.plan)
    continuing = {None, *renamed.values()}
    likenesses: list[Callable[[_Step], Hashable]] = [
        lambda step: (step.gist, frozenset(continuing.intersection(step.owners))),
        lambda step: step.gist,
    ]
    pairs = _aligned(_steps(current_manual(build), renamed), _steps(build, {}), likenesses)
    rows = [(old, new) for old, new in pairs if not (old and new and set(old.owners) == set(new.owners))]
    if not rows:
        return []
    marks: Marks = {"deleted": [new is None for _, new in rows], "inserted": [old is None for old, _ in rows]}
    steps = [step for old, new in rows if (step := new or old)]
    shown = [
        Column("Current", [old.row.number if old else "" for old, _ in rows], group="Step"),
        Column("Proposed", [new.row.number if new else "" for _, new in rows], group="Step"),
        Column("Calculation", [step.row.text for step in steps], marks=marks),
    ]
    owners = [
        _coverage_change(build, old, new) if old and new else step.applies_to
        for (old, new), step in zip(rows, steps, strict=True)
    ]
    coverages = {*build.plan.base_rates, *(renamed.get(name, name) for name in build.current.base_rates)}
    if any(owners) and len(coverages) > 1:
        shown.append(Column("Applies to", owners, marks={"inserted": [bool(old and new) for old, new in rows]}))
    return [PrintedTable(shown, keys=2, notes=["Each step has the numbers of its own manual, for steps and tables."])]


def _coverage_change(build: Build, old: _Step, new: _Step) -> str:
    gained = [owner for owner in new.owners if owner not in old.owners]
    lost = [owner for owner in old.owners if owner not in new.owners]
    return coverage_change_in_words(build, gained, lost)


def _steps(build: Build, renamed: dict[str, str]) -> list[_Step]:
    names = {label: page.first.name for page, label, _ in page_headings(build)}
    names |= {label: name for name, label in lookup_labels(build).items()}
    numbered = re.compile("|".join([*(rf"{re.escape(label)}\b" for label in sorted(names, reverse=True)), r"step \d+"]))
    steps = []
    for row in (row for row in order_rows(build) if row.number):
        gist = row.page.first.name if row.page else numbered.sub(lambda found: names.get(found[0], ""), row.text)
        owners = tuple(renamed.get(owner or "", owner) for owner in row.lines)
        applies_to = coverages_title(build.plan, row.lines) if row.is_by_coverage else ""
        steps.append(_Step(row, gist, owners, applies_to))
    return steps


def _aligned(old: list[_Step], new: list[_Step], likenesses: Sequence[Callable[[_Step], Hashable]]) -> Iterator[Pair]:
    """Every step in order, with its match if it has one. Those that one likeness leaves over are tried by the next."""
    if not likenesses:
        yield from ((step, None) for step in old)
        yield from ((None, step) for step in new)
        return
    likeness, *looser = likenesses
    matcher = SequenceMatcher(None, list(map(likeness, old)), list(map(likeness, new)), autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        before = old[old_start:old_end]
        after = new[new_start:new_end]
        yield from zip(before, after, strict=True) if kind == "equal" else _aligned(before, after, looser)


def changed_definitions(build: Build) -> list[PrintedTable]:
    """One table, or none, of the titles, definitions and labels that are reworded. A workbook lacks some."""
    if build.current is None or build.current.filed_only:
        return []
    old = _wordings(build.current)
    new = _wordings(build.plan)
    places = [place for place in new if place in old and old[place] != new[place]]
    if not places:
        return []
    before = [old[place] for place in places]
    after = [new[place] for place in places]
    shown = [
        Column("Wording", [f"{new[name, 'title']}, {what}" for name, what in places]),
        Column("Current", before, marks={"deleted": list(map(bool, before))}),
        Column("Proposed", after, marks={"inserted": list(map(bool, after))}),
    ]
    return [PrintedTable(shown)]


def _wordings(plan: Plan) -> dict[tuple[str, str], str]:
    """By the name of each input and variable that the definitions print, and what of it is worded."""
    wordings = {}
    inputs = [plan.inputs[line.subject] for line in plan.calculation.of_kind("input")]
    variables = [plan.variables[name] for name in plan.used() if name not in plan.coverage_tests]
    for each in (*inputs, *variables):
        wordings[each.name, "title"] = each.title
        wordings[each.name, "definition"] = each.description
    for variable in (each for each in variables if not isinstance(each, Continuous)):
        wordings |= {(variable.name, f"label of {level}"): variable.labels.get(level, "") for level in variable.levels}
    return wordings


def changed_own_rules(build: Build) -> list[Block]:
    """Each rule that changes, sentence by sentence."""
    if build.current_spec is None:
        return [NOT_COMPARED] if build.spec.documents.rules else []
    old = _by_heading(build.current_spec.documents.rules)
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
