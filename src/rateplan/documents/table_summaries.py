"""The tables' changes in short: a row for each, and a sentence on what became of one."""

import numpy as np

from rateplan.documents.confidential import is_change_confidential
from rateplan.documents.formats import CHANGE, COUNT, TEXT
from rateplan.documents.names import coverage_title, phrase
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Column, PrintedTable, has_values

STATUSES = {"changed": "Changed", "new": "New", "dropped": "Withdrawn", "unchanged": "Unchanged"}


def overview(shown: list[TableChange]) -> PrintedTable:
    counts = []
    extremes = []
    for change in shown:
        every = np.concatenate([change.moves(owner) for owner in change.page.tables])
        moves = every[~np.isnan(every)]
        is_withheld = is_change_confidential(change.build, change.page.name)
        counts.append(None if is_withheld else len(every))
        extremes.append((moves.min(), moves.max()) if len(moves) and not is_withheld else (None, None))
    lowest, highest = zip(*extremes, strict=True)
    return PrintedTable(
        [
            Column("Table", [". ".join(filter(None, [each.label, each.title])) for each in shown]),
            Column("Status", [STATUSES[each.status] for each in shown], TEXT),
            Column("Factors that change", counts, COUNT),
            Column("Lowest", lowest, CHANGE, group="Change"),
            Column("Highest", highest, CHANGE, group="Change"),
        ]
    )


def status_in_words(change: TableChange) -> str:
    sentences = []
    if change.is_dropped:
        is_replaced = not has_values(change.figures()["proposed"])
        effect = "Every level is now rated alike." if len(change.page.first.keys) == 1 else "It no longer applies."
        sentences.append("Another table takes its place." if is_replaced else effect)
    elif change.status == "new" and change.build.current:
        sentences.append("This table is new.")
    elif change.status == "unchanged":
        sentences.append("The current factors are kept.")
    elif change.build.current and not change.figures()["moved"].any():
        sentences.append(
            "None of the factors that remain changes. What changes is its levels, its rules or its coverages."
        )
    if change.withdrawn_from:
        titles = (coverage_title(change.plan, name) for name in change.withdrawn_from)
        sentences.append(f"It no longer applies to {phrase(titles)}.")
    return " ".join(sentences)
