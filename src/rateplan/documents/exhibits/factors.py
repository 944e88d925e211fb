"""Each factor from current through indicated to selected, where it came from, and what a reviewer may question."""

import numpy as np
import pandas as pd

from rateplan.compiled import Build
from rateplan.documents import view
from rateplan.documents.formats import CHANGE, COUNT, FACTOR, TEXT, fixed
from rateplan.documents.names import (
    alike,
    coverage_title,
    coverages_title,
    element_title,
    page_labels,
    page_title,
    phrase,
)
from rateplan.documents.view import Block, Column, Section, columns
from rateplan.plan.frames import gap_notes, table_frame
from rateplan.plan.plan import Page, Plan
from rateplan.plan.tables import Table
from rateplan.plan.trail import Entry

MOST_FLAGS = 200


def sources_and_selections(build: Build) -> Section:
    plan, labels, numbered = build.plan, page_labels(build.plan), _selections(build.plan)
    sources = [
        Column("Table", [f"{labels[page.name]}. {page_title(plan, page)}" for page in plan.pages]),
        Column("Source", [_source(plan, page) for page in plan.pages]),
        Column("Selections", [_numbers(numbered, page.first.name, list(page.tables)) or "None" for page in plan.pages]),
    ]
    sections = [Section("Source of each table", [view.Table(sources)])]
    if numbered:
        firsts = [entries[0] for entries in numbered]
        owners = [coverages_title(plan, dict.fromkeys(each.coverage for each in entries)) for entries in numbered]
        shown = [
            Column("No.", [f"S{number}" for number in range(1, len(numbered) + 1)]),
            Column("Table", [element_title(plan, entry.table or "") for entry in firsts]),
            *([Column("Coverage", owners)] if len(plan.coverages) > 1 else []),
            Column("What was done", [entry.summary for entry in firsts]),
            Column("Cells moved", [sum(len(each.changes) for each in entries) or None for entries in numbered], COUNT),
            Column("Reason", [entry.reason for entry in firsts]),
        ]
        sections.append(Section("Selections, in the order applied", [view.Table(shown)]))
    return Section("Sources and selections", sections=sections)


def factors(build: Build) -> Section | None:
    plan, labels = build.plan, page_labels(build.plan)
    text = (
        "Indicated is the exact value from the models or as set by hand, with its 95% interval where the models give "
        "one. Selected is the filed factor. A selected factor that departs from the indicated one is highlighted (†)."
    )
    if build.current:
        text += " Current factors are restated on the proposed bases, and the change is from current to selected."
    pages = [Section(page_title(plan, page), [_page(build, page)], label=labels[page.name]) for page in plan.pages]
    return Section("Current, indicated and selected factors", [text], pages) if pages else None


def plan_checks(build: Build) -> Section:
    plan, checks = build.plan, build.checks
    text = (
        "Every table was checked for reversals, a marginal charge that rises with the limit, jumps at band edges, thin "
        "or unestimated cells, and selections outside the range from current to indicated."
    )
    blocks: list[Block] = [text + " Nothing was flagged." * checks.empty]
    for check, flags in checks.groupby("check", sort=False):
        shown = flags.head(MOST_FLAGS)
        shown = shown.assign(
            table=[element_title(plan, name) for name in shown["table"]],
            coverage=[coverage_title(plan, name) if len(plan.coverages) > 1 else None for name in shown["coverage"]],
        )
        listed = columns(
            shown, table=("Table", TEXT), coverage=("Coverage", TEXT), cell=("Cell", TEXT), message=("Finding", TEXT)
        )
        notes = [f"The first {MOST_FLAGS} of {len(flags):,}. All are in summary.json."] * (len(flags) > MOST_FLAGS)
        blocks.append(view.Table(listed, str(check).capitalize(), notes=notes))
    return Section("Plan checks", blocks)


def _selections(plan: Plan) -> list[list[Entry]]:
    """The trail's selections, with one that was applied to several coverages kept together."""
    grouped: dict[tuple[str | None, ...], list[Entry]] = {}
    for entry in plan.trail:
        if entry.table:
            grouped.setdefault((entry.table, entry.summary, entry.reason), []).append(entry)
    return list(grouped.values())


def _numbers(numbered: list[list[Entry]], table: str, owners: list[str | None]) -> str:
    applies = (any(each.table == table and each.coverage in owners for each in entries) for entries in numbered)
    return ", ".join(f"S{number}" for number, does in enumerate(applies, 1) if does)


def _source(plan: Plan, page: Page) -> str:
    known = {model.name for coverage in plan.coverages for model in coverage.models}
    origins = dict.fromkeys(part for table in page.tables.values() for part in table.source.split(" × "))
    models = [name for name in origins if name in known]
    others = [origin or "set by hand" for origin in origins if origin not in known]
    text = "; ".join([f"GLM: {phrase(models)}", *others] if models else others)
    return text[0].upper() + text[1:]


def _page(build: Build, page: Page) -> view.Table:
    plan, selections = build.plan, _selections(build.plan)
    groups = (
        alike(page)
        if build.current is None or _one_current(build, page)
        else {(owner,): each for owner, each in page.tables.items()}
    )
    frame = pd.concat([_rows(build, owners, table, selections) for owners, table in groups.items()], ignore_index=True)
    decimals = max(table.decimals for table in page.tables.values())
    factor = fixed(decimals)
    keys = [Column(plan.variables[name].title, frame[at]) for at, name in enumerate(page.first.keys)]
    if len(groups) > 1:
        keys.insert(0, Column("Coverage", frame["coverage"]))
    shown = [
        *keys,
        *columns(
            frame, claims=("Claims", COUNT), current=("Current", factor), indicated=("Indicated", fixed(decimals + 1))
        ),
        *columns(frame, "95% interval", low=("Low", FACTOR), high=("High", FACTOR)),
        Column("Selected", frame["factor"], factor, {"flagged": frame["departs"]}),
        *columns(frame, change=("Change", CHANGE), combined=("Combined", factor), reason=("Reason", TEXT)),
    ]
    applied = _numbers(selections, page.first.name, list(page.tables)).split(", ")
    notes = [f"S{n}: {each[0].summary} {each[0].reason}" for n, each in enumerate(selections, 1) if f"S{n}" in applied]
    return view.Table(shown, marks={"base": frame["base"]}, notes=notes, keys=len(keys))


def _one_current(build: Build, page: Page) -> bool:
    """Whether coverages that share a table now also shared it before."""
    return all(
        len({np.asarray(build.current_factors(owner, table)).tobytes() for owner in owners}) == 1
        for owners, table in alike(page).items()
    )


def _rows(build: Build, owners: tuple[str | None, ...], table: Table, selections: list[list[Entry]]) -> pd.DataFrame:
    plan, owner = build.plan, owners[0]
    coverage = plan.coverage(owner) if owner else plan.coverages[0]
    frame = table_frame(plan, coverage, table).reset_index(drop=True)
    labels, volume, current = (
        table.labels(plan.variables),
        build.volume(owner, table),
        build.current_factors(owner, table),
    )
    reasons = {label: [note] * bool(note) for label, note in zip(labels, gap_notes(coverage, table), strict=True)}
    for number, entries in enumerate(selections, 1):
        for entry in (each for each in entries if (each.table, each.coverage) == (table.name, owner)):
            for change in entry.changes:
                reasons.get(change.cell, []).append(f"S{number}")
    if len(owners) > 1 or owner is None:
        frame = frame.drop(columns="combined", errors="ignore")
    frame.loc[~(frame["std_error"] > 0), ["low", "high"]] = np.nan
    return frame.join(pd.DataFrame(labels)).assign(
        coverage=coverages_title(plan, owners),
        claims=np.nan if volume is None or volume.claims is None or len(owners) > 1 else volume.claims,
        current=np.nan if current is None else current,
        change=lambda rows: rows["factor"] / rows["current"] - 1,
        departs=~np.isclose(frame["selected"], frame["indicated"], rtol=1e-9),
        reason=[", ".join(reasons[label]) or None for label in labels],
    )
