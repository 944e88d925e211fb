"""Each table that changes, from current through indicated to proposed, with the reason for each departure."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.assembly import is_omitted
from rateplan.documents.confidential import WITHHELD, is_change_confidential
from rateplan.documents.exhibits.selections import Selection, selections
from rateplan.documents.extension_changes import extension_tables
from rateplan.documents.maps import table_maps
from rateplan.documents.names import gap_reasons
from rateplan.documents.reassignments import moves_between_levels, reassignments
from rateplan.documents.redline import changed_lookups
from rateplan.documents.table_changes import TableChange, table_changes
from rateplan.documents.table_charts import change_chart
from rateplan.documents.table_grids import change_tables
from rateplan.documents.table_summaries import overview, status_in_words
from rateplan.documents.view import Block, PrintedTable, Section
from rateplan.errors import counted
from rateplan.plan.frames import is_shrunk

MAX_SHRUNK_ROWS = 200  # the pages show an excerpt of a shrunk table with more
EXCERPT_CELLS = 40


def factors(build: Build) -> Section | None:
    made = selections(build.plan)
    changes = table_changes(build)
    shown = [each for each in changes if _is_shown(each, made)]
    if not (shown or (changes and build.current)):
        return None
    is_modelled = any(each.is_modelled for each in shown)
    blocks: list[Block] = [_introduction(build, shown, is_modelled=is_modelled)]
    if build.current and shown:
        blocks.append(overview(shown))
    if rest := [f"{each.title} ({each.label})" for each in changes if each not in shown]:
        state = "do not change" if build.current else "are set by hand"
        blocks.append(f"These tables {state}, and the rate pages give their factors: {'; '.join(rest)}.")
    blocks += moves_between_levels(build)
    sections = [Section(each.title, list(_blocks(each, made)), label=each.label or "Withdrawn table") for each in shown]
    if build.current:
        title = "Current, indicated and selected factors" if is_modelled else "Current and proposed factors"
    else:
        title = "Indicated and selected factors" if is_modelled else "Selected factors"
    return Section(title, blocks, sections)


def _is_shown(change: TableChange, made: list[Selection]) -> bool:
    """A table that stays as it is still needs support if a selection keeps it from its indication."""
    is_selected = any(each.on(change.page.first.name, change.page.tables) for each in made)
    if change.build.current is None:
        return change.is_modelled or is_selected
    return change.status != "unchanged" or (change.is_modelled and is_selected)


def _introduction(build: Build, shown: list[TableChange], *, is_modelled: bool) -> str:
    has_lookups = changed_lookups(build) and not is_omitted(build, "redline")
    of_lookups = ["The changes in lookup tables are in the redline."] if has_lookups else []
    if not shown:
        return " ".join(["No factor changes.", *of_lookups])
    sentences = []
    if build.current:
        sentences.append("The change is from the current factor to the proposed one, before any change in base rate.")
    if is_modelled:
        sentences.append("Indicated is the factor from the models, with its 95% interval where they give one.")
    if any(each.figures()["departs"].any() for each in shown):
        sentences.append("A factor that a selection moved is highlighted (†), and has its reason.")
    return " ".join([*sentences, *of_lookups])


def _blocks(change: TableChange, made: list[Selection]) -> Iterator[Block]:
    if is_change_confidential(change.build, change.page.name):
        yield WITHHELD
        return
    if opening := status_in_words(change):
        yield opening
    if not change.is_dropped:
        yield from table_maps(change.plan, change.page)
    figures = change.figures()
    extension = extension_tables(change)
    if change.is_dropped or (figures["moved"] | figures["departs"]).any() or change.is_modelled:
        made = [each for each in made if each.on(change.page.first.name, change.page.tables)]
        *leading, table = change_tables(change, in_brief=True, reasons=_reasons(change, made))
        table = replace(table, notes=[*table.notes, *(f"{each.label}: {each.summary} {each.reason}" for each in made)])
        yield from leading
        yield change_chart(change, _charted_coverage(change))
        yield _excerpted(change, table)
    elif extension:
        yield change_chart(change)
    yield from extension
    if len(change.page.first.keys) == 1 and not change.is_dropped:
        yield from reassignments(change.build, change.page.first.variables[0], change)


def _charted_coverage(change: TableChange) -> str | None:
    """All together, unless some do not change: then the one whose premium moves most."""
    moved = [owner for owner in change.page.tables if change.figures(owner)["moved"].any()]
    if len(moved) in (0, len(change.page.tables)):
        return None

    def premium_moved(owner: str | None) -> float:
        figures = change.figures(owner)
        return float(np.nansum(np.abs(figures["change"]) * np.nan_to_num(figures["premium"], nan=1)))

    return max(moved, key=premium_moved)


def _excerpted(change: TableChange, table: PrintedTable) -> PrintedTable:
    """A long table of shrunk factors is too much for pages, which show the levels that matter most."""
    plan = change.plan
    tables = change.page.tables.items()
    if len(table.columns[0].values) <= MAX_SHRUNK_ROWS or change.is_dropped:
        return table
    if not all(owner and is_shrunk(plan.variables, plan.coverage(owner), each) for owner, each in tables):
        return table
    figures = pd.DataFrame(change.figures())
    order = figures.sort_values(["base", "departs", "exposure", "risks"], ascending=False, kind="stable")
    labels = change.page.first.labels(plan.variables)
    foremost = {labels[cell] for cell in order.index[:EXCERPT_CELLS]}
    keys = zip(*(column.values for column in table.columns[: len(change.page.first.keys)]), strict=True)
    note = (
        f"These are {EXCERPT_CELLS} of {counted(len(order), 'row')}: the base, then any that depart from the "
        "indicated, then those with the most exposure. All are in exhibits.xlsx, and the manual has every factor."
    )
    return table.excerpted([row for row, key in enumerate(keys) if key in foremost], note)


def _reasons(change: TableChange, made: list[Selection]) -> list[str | None]:
    """For each cell, any gap in the models, then the selections that moved it."""
    if change.is_dropped:
        return []
    labels = change.page.first.labels(change.plan.variables)
    reasons: dict[tuple[str, ...], list[str]] = {label: [] for label in labels}
    for owner, table in change.page.tables.items():
        for label, gap in zip(labels, gap_reasons(change.plan, owner, table), strict=True):
            reasons[label] += [gap] if gap else []
    for selection in made:
        for entry in selection.on(change.page.first.name, change.page.tables):
            for moved in entry.changes:
                reasons.get(moved.cell, []).append(selection.label)
    return [", ".join(dict.fromkeys(reasons[label])) or None for label in labels]
