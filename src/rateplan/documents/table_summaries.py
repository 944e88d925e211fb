"""The tables' changes in short: a row for each, and a sentence on what became of one."""

from collections.abc import Collection, Iterable

import numpy as np

from rateplan.diagnosed import Build
from rateplan.documents.change_extremes import known_moves
from rateplan.documents.confidential import is_change_confidential
from rateplan.documents.formats import CHANGE, COUNT, TEXT
from rateplan.documents.names import either_coverage_title, phrase
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Column, PrintedTable, has_values

STATUSES = {"changed": "Changed", "new": "New", "dropped": "Withdrawn", "unchanged": "Unchanged"}


def overview(shown: list[TableChange]) -> PrintedTable:
    statuses = []
    counts = []
    extremes = []
    for change in shown:
        count = change.count_of_changes(change.page.tables)
        moves = np.concatenate([known_moves(change, owner) for owner in change.page.tables])
        is_withheld = is_change_confidential(change.build, change.page.name)
        is_only_coverages = change.status == "changed" and change.keeps_its_factors and not count
        statuses.append(_coverage_change(change) if is_only_coverages else STATUSES[change.status])
        counts.append(None if is_withheld or is_only_coverages else count)
        extremes.append((moves.min(), moves.max()) if len(moves) and not is_withheld else (None, None))
    lowest, highest = zip(*extremes, strict=True)
    return PrintedTable(
        [
            Column("Table", [". ".join(filter(None, [each.label, each.title])) for each in shown]),
            Column("Status", statuses, TEXT),
            Column("Factors that change", counts, COUNT),
            Column("Lowest", lowest, CHANGE, group="Change"),
            Column("Highest", highest, CHANGE, group="Change"),
        ]
    )


def status_in_words(change: TableChange) -> str:
    sentences = []
    if change.ends_with_its_coverages:
        sentences.append(f"It is withdrawn with {_titles(change.build, change.page.tables)}.")
    elif change.is_dropped:
        is_replaced = not has_values(change.figures()["proposed"])
        effect = "Every level is now rated alike." if len(change.page.first.keys) == 1 else "It no longer applies."
        sentences.append("Another table takes its place." if is_replaced else effect)
    elif change.status == "new" and change.build.current:
        sentences.append("This table is new.")
    elif change.status == "unchanged" or (change.keeps_its_factors and not change.extended_to):
        sentences.append("The current factors are kept.")
    elif change.build.current and not (change.keeps_its_factors or change.count_of_changes(change.page.tables)):
        sentences.append("None of the factors that remain changes. What changes is its levels or its rules.")
    return " ".join(filter(None, [*sentences, coverages_in_words(change)]))


def coverages_in_words(change: TableChange) -> str:
    """Which coverages a table gains and loses, or nothing."""
    sentences = [
        f"It now also applies to {_titles(change.build, [owner])}{_whose_factors(change, owner)}."
        for owner in change.extended_to
    ]
    if change.withdrawn_from:
        sentences.append(f"It no longer applies to {_titles(change.build, change.withdrawn_from)}.")
    return " ".join(sentences)


def coverage_change_in_words(build: Build, gained: Collection[str | None], lost: Collection[str | None]) -> str:
    """Of a step or a table: `Now also applies to Theft`, `No longer applies to Glass`, or both."""
    sentences = [f"Now also applies to {_titles(build, gained)}"] if gained else []
    if lost:
        sentences.append(f"No longer applies to {_titles(build, lost)}")
    return ". ".join(sentences)


def _coverage_change(change: TableChange) -> str:
    return coverage_change_in_words(change.build, change.extended_to, change.withdrawn_from)


def _whose_factors(change: TableChange, owner: str) -> str:
    same = change.same_factors_as(owner)
    if not same:
        return ", with factors of its own"
    if len(same) + len(change.extended_to) == len(change.page.tables):
        return ", with the same factors"
    return f", with the factors of {_titles(change.build, same[:1])}"


def _titles(build: Build, coverages: Iterable[str | None]) -> str:
    return phrase(either_coverage_title(build, name) for name in coverages)
