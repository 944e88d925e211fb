"""Each factor from current through indicated to selected, and what a reviewer may question."""

import numpy as np
import pandas as pd

from rateplan.compiled import Build
from rateplan.documents import view
from rateplan.documents.exhibits.selections import Selection, selections
from rateplan.documents.formats import CHANGE, COUNT, TEXT, fixed
from rateplan.documents.names import alike, coverage_title, coverages_title, element_title, page_labels, page_title
from rateplan.documents.view import Column, Section, columns
from rateplan.plan.frames import table_frame
from rateplan.plan.plan import Page, Plan
from rateplan.plan.tables import Table

Owners = tuple[str | None, ...]

MOST_FLAGS = 200


def factors(build: Build) -> Section | None:
    plan, labels = build.plan, page_labels(build.plan)
    text = (
        "Indicated is the value from the models or as set by hand, with its 95% interval where the models give one. "
        "Selected is the filed factor. One that departs from the indicated is highlighted (†), and has its reason."
    )
    if build.current:
        text += " Current factors are restated on the proposed bases, and the change is from current to selected."
    pages = [Section(page_title(plan, page), [_page(build, page)], label=labels[page.name]) for page in plan.pages]
    return Section("Current, indicated and selected factors", [text], pages) if pages else None


def plan_checks(build: Build) -> Section:
    text = (
        "Every table was checked for reversals, a marginal charge that rises with the limit, jumps at band edges, thin "
        "or unestimated cells, and selections outside the range from current to indicated."
    )
    tables = [_flags(build.plan, str(check), flags) for check, flags in build.checks.groupby("check", sort=False)]
    return Section("Plan checks", [text if tables else f"{text} Nothing was flagged.", *tables])


def _flags(plan: Plan, check: str, flags: pd.DataFrame) -> view.Table:
    first = flags.head(MOST_FLAGS)
    shown = [Column("Table", [element_title(plan, name) for name in first["table"]])]
    if len(plan.coverages) > 1:
        shown.append(Column("Coverage", [coverage_title(plan, name) for name in first["coverage"]]))
    shown += columns(first, cell=("Cell", TEXT), message=("Finding", TEXT))
    notes = [f"The first {MOST_FLAGS} of {len(flags):,}. All are in summary.json."] if len(flags) > MOST_FLAGS else []
    return view.Table(shown, check.capitalize(), notes=notes)


def _page(build: Build, page: Page) -> view.Table:
    made = [each for each in selections(build.plan) if each.on(page.first.name, page.tables)]
    groups = _groups(build, page)
    cells = pd.concat([_cells(build, owners, table, made) for owners, table in groups.items()])
    cells = cells.sort_index(kind="stable").reset_index(drop=True)
    frame = cells[cells["base"] | ~cells["anchor"] | (cells["current"].fillna(1) != 1)]
    keys = [Column(build.plan.variables[name].title, frame[at]) for at, name in enumerate(page.first.keys)]
    keys += [Column("Coverage", frame["coverage"])] if len(groups) > 1 else []
    notes = [f"{each.label}: {each.summary} {each.reason}" for each in made]
    if len(frame) < len(cells):
        notes.append("Other cells with a variable at its base are 1.000, and are not shown.")
    shown = _figures(frame, max(table.decimals for table in page.tables.values()))
    return view.Table([*keys, *shown], marks={"base": frame["base"]}, notes=notes, keys=len(keys))


def _figures(frame: pd.DataFrame, decimals: int) -> list[Column]:
    factor, departs = fixed(decimals), ~np.isclose(frame["selected"], frame["indicated"], rtol=1e-9, atol=0)
    intervals = frame[["low", "high"]].where(frame["std_error"] > 0, axis=0)
    frame = frame.assign(change=frame["factor"] / frame["current"] - 1)
    return [
        *columns(frame, claims=("Claims", COUNT), current=("Current", factor), indicated=("Indicated", factor)),
        *columns(intervals, "95% interval", low=("Low", factor), high=("High", factor)),
        Column("Selected", frame["factor"], factor, {"flagged": departs}),
        *columns(frame, change=("Change", CHANGE), combined=("Combined", factor), reason=("Reason", TEXT)),
    ]


def _groups(build: Build, page: Page) -> dict[Owners, Table]:
    """Coverages stand together only if they share the table now, and shared it before."""
    for owners, table in alike(page).items():
        before = [build.current_factors(owner, table) for owner in owners]
        if len({each.tobytes() for each in before if each is not None}) > 1:
            return {(owner,): table for owner, table in page.tables.items()}
    return alike(page)


def _cells(build: Build, owners: Owners, table: Table, made: list[Selection]) -> pd.DataFrame:
    plan, owner = build.plan, owners[0]
    frame = table_frame(plan, plan.coverage(owner) if owner else plan.coverages[0], table).reset_index(drop=True)
    if owner is None or len(owners) > 1:
        frame = frame.drop(columns="combined", errors="ignore")
    labels = table.labels(plan.variables)
    reasons = {label: [note] if note else [] for label, note in zip(labels, frame["note"], strict=True)}
    for selection in made:
        for change in (change for entry in selection.on(table.name, [owner]) for change in entry.changes):
            reasons.get(change.cell, []).append(selection.label)
    volume, current = build.volume(owner, table), build.current_factors(owner, table)
    added = {
        "coverage": coverages_title(plan, owners),
        "anchor": table.anchors(plan.variables) & (table.array() == 1),
        "claims": volume.claims if volume and len(owners) == 1 else None,
        "current": np.nan if current is None else current,
        "reason": [", ".join(reasons[label]) or None for label in labels],
    }
    return pd.concat([pd.DataFrame(labels), frame, pd.DataFrame(added)], axis=1)
