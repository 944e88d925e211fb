"""A section for each table: its chart, its numbers and its flags."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.formats import COUNT, fixed
from rateplan.documents.maps import table_maps
from rateplan.documents.measures import MEANINGS, MEASURES, MOVED, selected_cells
from rateplan.documents.names import coverage_title, page_labels, page_title
from rateplan.documents.table_changes import TableChange
from rateplan.documents.table_charts import change_chart, interaction_surfaces
from rateplan.documents.view import Block, Bullets, Column, Marks, PrintedTable, Section, columns
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan

MAX_ROWS = 5000
MAX_FLAGS = 12
MAX_IN_FULL = 400  # rows, over several coverages; past that, each coverage has only its selected factor
EXPERIENCE = ("exposure", "claims", "one_way", "actual_to_expected")
FACTORS = ("current", "indicated", "low", "high", "selected")
MAIN = (*EXPERIENCE, *FACTORS, "surcharge", "impact")
ADJUSTMENTS = (*FACTORS, "change", "impact")
COMBINED = (*EXPERIENCE, "combined_indicated", "combined_low", "combined_high", "combined", "surcharge")


def tables(build: Build) -> Section | None:
    labels = page_labels(build)
    sections = [
        Section(
            page_title(build.plan, page), list(_blocks(build, page)), label=labels[page.name], name=f"table {page.name}"
        )
        for page in build.plan.pages
    ]
    meanings = Bullets([f"{name}: {meaning}" for name, meaning in MEANINGS.items()])
    return Section("The tables", [meanings], sections) if sections else None


def _blocks(build: Build, page: Page) -> Iterator[Block]:
    plan = build.plan
    frame = build.diagnosis.page(page)
    if "combined" in frame:
        yield "An interaction: its adjustments apply on top of the main tables. Combined is the whole effect."
    else:
        descriptions = [plan.variables[name].description for name in page.first.keys]
        if any(descriptions):
            yield " ".join(filter(None, descriptions))
    yield from table_maps(plan, page)
    change = TableChange(build, page)
    yield change_chart(change, one_way=True)
    for owner in filter(None, list(page.tables)[:1]):
        yield from interaction_surfaces(change, owner)
    if len(page.tables) > 1 and len(frame) > MAX_IN_FULL:
        yield _by_coverage(build, page)
    elif "combined" in frame:
        yield _numbers(plan, page, frame[~frame["fixed"]], ADJUSTMENTS, "Adjustments")
        yield _numbers(plan, page, frame, COMBINED, "Combined")
    else:
        yield _numbers(plan, page, frame, MAIN)
    flags = frame["flags"][frame["flags"] != ""]
    lines = [
        f"† {_place(plan, page, cell)}: {text}" for cell, text in zip(flags.index[:MAX_FLAGS], flags, strict=False)
    ]
    if len(flags) > MAX_FLAGS:
        lines.append(f"{len(flags) - MAX_FLAGS:,} more are in review.xlsx.")
    if lines:
        yield Bullets(lines)


def _place(plan: Plan, page: Page, cell: tuple[str, ...]) -> str:
    owner, *labels = cell
    if len(page.tables) > 1:
        labels.insert(0, coverage_title(plan, owner))
    return ", ".join(labels)


def _keys(plan: Plan, page: Page, frame: pd.DataFrame) -> list[Column]:
    return [Column(plan.variables[name].title, frame.index.get_level_values(name)) for name in page.first.keys]


def _left_out(count: int) -> list[str]:
    if count <= MAX_ROWS:
        return []
    return [f"The first {MAX_ROWS:,} rows of {count:,}. All are in review.xlsx."]


def _numbers(plan: Plan, page: Page, whole: pd.DataFrame, names: Sequence[str], title: str = "") -> PrintedTable:
    """A table of the named measures, leaving out any that are empty."""
    whole = whole[whole["printed"]]
    frame = whole.head(MAX_ROWS)
    factor = fixed(max(table.decimals for table in page.tables.values()))
    keys = _keys(plan, page, frame)
    if len(page.tables) > 1:
        keys.append(Column("Coverage", [coverage_title(plan, name) for name, *_ in frame.index]))
    shown = []
    for name in names:
        if name not in frame or frame[name].isna().all():
            continue
        header, format = MEASURES[name]
        marks: Marks = {"flagged": frame["flags"] != ""} if name == "selected" else {}
        group = "95% interval" if header in ("Low", "High") else ""
        values = selected_cells(frame) if name == "selected" else frame[name]
        shown.append(Column(header, values, format or factor, marks=marks, group=group))
    return PrintedTable(
        [*keys, *shown], title, marks={"base": frame["base"]}, notes=_left_out(len(whole)), keys=len(keys)
    )


def _by_coverage(build: Build, page: Page) -> PrintedTable:
    """A long table in short: each coverage's selected factor, side by side."""
    frames = {owner: build.diagnosis.of(owner, table) for owner, table in page.tables.items()}
    each = {owner: frame[frame["printed"]].head(MAX_ROWS) for owner, frame in frames.items()}
    plan = build.plan
    first = next(iter(each.values()))
    keys = len(page.first.keys)
    shown = [*_keys(plan, page, first), *columns(first, exposure=("Exposure", COUNT))]
    for owner, rows in each.items():
        format = fixed(page.tables[owner].decimals)
        flagged = rows["flags"] != ""
        shown.append(
            Column(
                coverage_title(plan, owner), selected_cells(rows), format, marks={"flagged": flagged}, group="Selected"
            )
        )
    impacts = [rows["impact"] for rows in each.values() if "impact" in rows]
    if impacts:
        shown.append(Column(MEASURES["impact"][0], np.sum(impacts, axis=0), MOVED))
    notes = [
        "Each coverage's current and indicated factors are in review.xlsx.",
        *_left_out(len(page.first.factors) - len(page.first.unprinted)),
    ]
    return PrintedTable(shown, marks={"base": first["base"]}, notes=notes, keys=keys)
