"""The values that a mapping now puts in another level, such as ZIP codes that change territory."""

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.confidential import is_confidential
from rateplan.documents.formats import CHANGE
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Column, PrintedTable
from rateplan.errors import counted
from rateplan.tables.variables import Categorical

NONE = "not listed"


def reassignments(build: Build, name: str, change: TableChange | None = None) -> list[PrintedTable]:
    """One table for a variable of both plans, or none if no value moves. `change` is that of its own table."""
    old = build.current.variables.get(name) if build.current else None
    new = build.plan.variables[name]
    if old is None or is_confidential(build, name):
        return []
    values = [value for value in new.mapping | old.mapping if old.mapping.get(value) != new.mapping.get(value)]
    if not values:
        return []
    before = [old.mapping.get(value, NONE) for value in values]
    after = [new.mapping.get(value, NONE) for value in values]
    shown = [
        Column(new.column, values),
        Column("Current", before, marks={"deleted": [each != NONE for each in before]}, group=new.title),
        Column("Proposed", after, marks={"inserted": [each != NONE for each in after]}, group=new.title),
    ]
    notes = []
    if change and isinstance(new, Categorical) and old.base == new.base:
        figures = pd.DataFrame(change.figures(), pd.Index(new.levels))
        moves = figures["proposed"].reindex(after).to_numpy() / figures["as_printed"].reindex(before).to_numpy() - 1
        shown.append(Column("Change in factor", moves, CHANGE))
        whose = " for its coverages together" if len(change.page.tables) > 1 else ""
        notes.append(f"The change{whose} is from the current factor of the old level to the proposed one of the new.")
    title = f'Reassigned: {counted(len(values), "value")} of the field "{new.column}"'
    return [PrintedTable(shown, title, notes=notes)]
