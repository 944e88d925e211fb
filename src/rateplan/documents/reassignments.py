"""What is now put in another level: ZIP codes that change territory, and risks that change tier."""

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.confidential import is_change_confidential, is_confidential
from rateplan.documents.formats import CHANGE, COUNT
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Column, PrintedTable
from rateplan.errors import counted
from rateplan.impact.counterparts import mapping_beside
from rateplan.tables.variables import Categorical, Continuous

NONE = "not listed"


def reassignments(build: Build, name: str, change: TableChange | None = None) -> list[PrintedTable]:
    """One table for a variable of both plans, or none if no value moves. `change` is that of its own table."""
    old = build.current.variables.get(name) if build.current else None
    new = build.plan.variables[name]
    if old is None or is_confidential(build, name):
        return []
    was = mapping_beside(old, new)
    now = mapping_beside(new, old)
    values = [value for value in now | was if was.get(value) != now.get(value)]
    if not values:
        return []
    before = [was.get(value, NONE) for value in values]
    after = [now.get(value, NONE) for value in values]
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


def moves_between_levels(build: Build) -> list[PrintedTable]:
    """A table for each derived variable that puts some risks of the book in another level than it did."""
    tables = []
    for name, counts in build.in_force.moves.items():
        variable = build.plan.variables[name]
        assert not isinstance(variable, Continuous)
        if not is_change_confidential(build, name):
            shown = [
                Column(header, [variable.label(variable.levels[code]) for code in counts.index.get_level_values(at)])
                for at, header in enumerate(["Current", "Proposed"])
            ]
            note = f"Wherever risks are counted by {variable.title}, these are at their proposed level."
            title = f"Risks that change level of {variable.title}"
            tables.append(PrintedTable([*shown, Column("Risks", counts, COUNT)], title, notes=[note], keys=2))
    return tables
