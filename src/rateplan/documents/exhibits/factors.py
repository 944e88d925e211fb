"""Each factor from current through indicated to selected, with the reason for each departure."""

import numpy as np
import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents import view
from rateplan.documents.exhibits.selections import Selection, selections
from rateplan.documents.formats import CHANGE, COUNT, TEXT, Format, fixed
from rateplan.documents.maps import table_maps
from rateplan.documents.measures import selected_cells
from rateplan.documents.names import alike, combined_format, coverages_title, gap_reasons, page_headings
from rateplan.documents.view import Column, Section, columns
from rateplan.plan.frames import is_shrunk
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table

MAX_UNCHANGED_CELLS = 100
MAX_SHRUNK_CELLS = 200  # the pages show an excerpt of a shrunk table with more
EXCERPT_CELLS = 40
Owners = tuple[str | None, ...]


def factors(build: Build) -> Section | None:
    text = (
        "Indicated is the value from the models or as set by hand, with its 95% interval where the models give one. "
        "Selected is the filed factor. One that departs from the indicated is highlighted (†), and has its reason."
    )
    if build.current:
        text += " Current factors are restated on the proposed bases, and the change is from current to selected."
    made = selections(build.plan)
    pages = [
        Section(title, [*table_maps(build.plan, page), _page(build, page, made)], label=label)
        for page, label, title in page_headings(build)
    ]
    name = "Current, indicated and selected factors" if build.current else "Indicated and selected factors"
    return Section(name, [text], pages) if pages else None


def _is_long_and_unchanged(build: Build, page: Page) -> bool:
    """Whether it is set by hand, with no selection, and has the current plan's factors in more cells than a page."""
    if len(page.tables) * len(page.first.factors) <= MAX_UNCHANGED_CELLS or build.changes is None:
        return False
    statuses = build.changes["status"][build.changes["element"] == page.first.name]
    is_as_typed = all(table.typed and table.selected == table.indicated for table in page.tables.values())
    return is_as_typed and bool((statuses == "same").all())


def _page(build: Build, page: Page, made: list[Selection]) -> view.PrintedTable | str:
    if _is_long_and_unchanged(build, page):
        return "Set by hand, and unchanged from the current manual. The rate pages give its factors."
    plan = build.plan
    groups = _groups(build, page)
    made = [each for each in made if each.on(page.first.name, page.tables)]
    cells = pd.concat([_cells(build, owners, table, made) for owners, table in groups.items()])
    cells = cells[cells["printed"]]
    cells = cells.reindex(columns=cells.columns.union(["current", "low", "high"])).sort_values("cell", kind="stable")
    needless = cells["fixed"] & (cells["selected"] == 1) & (cells["current"].fillna(1) == 1)
    frame = cells[~needless | cells["base"]] if len(groups) == 1 else cells[~needless]
    keys = [Column(plan.variables[name].title, frame.index.get_level_values(name)) for name in page.first.keys]
    if len(groups) > 1:
        keys.append(Column("Coverage", frame["coverage"]))
    notes = [f"{each.label}: {each.summary} {each.reason}" for each in made]
    if len(frame) < len(cells):
        bases = " or ".join(plan.variables[name].label(plan.variables[name].base) for name in page.first.keys)
        notes.append(f"Where a cell at the base ({bases}) is not shown, its factor is 1.000.")
    shown = _figures(frame, fixed(max(table.decimals for table in page.tables.values())), combined_format(plan, page))
    whole = view.PrintedTable([*keys, *shown], marks={"base": frame["base"]}, notes=notes, keys=len(keys))
    if len(frame) > MAX_SHRUNK_CELLS and _is_shrunk(plan, page):
        return whole.excerpted(*_foremost(frame))
    return whole


def _is_shrunk(plan: Plan, page: Page) -> bool:
    return all(owner and is_shrunk(plan.variables, plan.coverage(owner), table) for owner, table in page.tables.items())


def _foremost(frame: pd.DataFrame) -> tuple[list[int], str]:
    """The rows that stand for a long table on the page, and the note that says so."""
    order = [name for name in ("base", "departs", "exposure") if name in frame]
    rows = frame.reset_index(drop=True).sort_values(order, ascending=False, kind="stable").index[:EXCERPT_CELLS]
    note = (
        f"These are {len(rows)} of {len(frame):,} rows: the base, then any that depart from the indicated, then those "
        "with the most exposure. All are in exhibits.xlsx, and the manual has every factor."
    )
    return sorted(rows), note


def _figures(frame: pd.DataFrame, factor: Format, combined: Format) -> list[Column]:
    intervals = frame[["low", "high"]].where(frame["low"] < frame["high"], axis=0)
    frame = frame.assign(change=frame["change"].where(frame["current"].notna()))
    return [
        *columns(frame, claims=("Claims", COUNT), current=("Current", factor), indicated=("Indicated", factor)),
        *columns(intervals, "95% interval", low=("Low", factor), high=("High", factor)),
        Column("Selected", selected_cells(frame), factor, {"flagged": frame["departs"]}),
        *columns(frame, change=("Change", CHANGE), combined=("Combined", combined), reason=("Reason", TEXT)),
    ]


def _groups(build: Build, page: Page) -> dict[Owners, Table]:
    """Coverages stand together only if they share the table now, and shared it before."""
    for owners, table in alike(page).items():
        before = [build.current_factors(owner, table) for owner in owners]
        if len({each.tobytes() for each in before if each is not None}) > 1:
            return {(owner,): table for owner, table in page.tables.items()}
    return alike(page)


def _cells(build: Build, owners: Owners, table: Table, made: list[Selection]) -> pd.DataFrame:
    frame = build.diagnosis.of(owners[0], table)
    if len(owners) > 1:  # these differ by coverage
        frame = frame.drop(columns=["claims", "combined"], errors="ignore")
    return frame.assign(
        cell=np.arange(len(frame)),
        coverage=coverages_title(build.plan, owners),
        departs=~np.isclose(table.array("selected"), table.array("indicated"), rtol=1e-9, atol=0),
        reason=np.array(_reasons(build.plan, owners[0], table, made)),
    )


def _reasons(plan: Plan, owner: str | None, table: Table, made: list[Selection]) -> list[str | None]:
    """For each cell, any gap in the model, then the selections that moved it."""
    labels = table.labels(plan.variables)
    gaps = gap_reasons(plan, owner, table)
    reasons = {label: [gap] if gap else [] for label, gap in zip(labels, gaps, strict=True)}
    for selection in made:
        for entry in selection.on(table.name, [owner]):
            for change in entry.changes:
                reasons.get(change.cell, []).append(selection.label)
    return [", ".join(reasons[label]) or None for label in labels]
