"""Where each table came from, and what the actuary did to it."""

from collections.abc import Collection
from dataclasses import dataclass

from rateplan.diagnosed import Build
from rateplan.documents.formats import COUNT, NUMBER, fixed
from rateplan.documents.names import coverage_column, coverages_title, element_title, models_of, page_headings, phrase
from rateplan.documents.table_changes import TableChange, table_changes
from rateplan.documents.view import Block, Column, PrintedTable, Section
from rateplan.plan.plan import Plan
from rateplan.plan.trail import Entry


@dataclass(frozen=True)
class Selection:
    """A selection's entries in the audit trail: one for each coverage that it reached."""

    label: str
    table: str
    summary: str
    reason: str
    entries: list[Entry]

    def on(self, table: str, owners: Collection[str | None]) -> list[Entry]:
        return [entry for entry in self.entries if entry.table == table and entry.coverage in owners]


def selections(plan: Plan) -> list[Selection]:
    grouped: dict[tuple[str, str, str], list[Entry]] = {}
    for entry in plan.trail:
        if entry.table:
            grouped.setdefault((entry.table, entry.summary, entry.reason), []).append(entry)
    return [Selection(f"S{number}", *what, entries) for number, (what, entries) in enumerate(grouped.items(), 1)]


def sources_and_selections(build: Build) -> Section | None:
    plan = build.plan
    made = selections(build.plan)
    applied = ([each.label for each in made if each.on(page.first.name, page.tables)] for page in plan.pages)
    sources = [
        Column("Table", [f"{label}. {title}" for _, label, title in page_headings(build)]),
        Column("Source", [_source(each) for each in table_changes(build) if not each.is_dropped]),
        Column("Selections", [", ".join(each) or "None" for each in applied]),
    ]
    sections = [Section("Source of each table", [PrintedTable(sources)])] if plan.pages else []
    if made:
        sections.append(Section("Selections, in the order applied", [_trail(plan, made), *_off_balances(plan, made)]))
    if any(entry.not_carried for entry in plan.trail):
        sections.append(Section("Earlier decisions that were not carried", [_not_carried(plan)]))
    return Section("Sources and selections", sections=sections) if sections else None


def _trail(plan: Plan, made: list[Selection]) -> PrintedTable:
    owners = [coverages_title(plan, dict.fromkeys(entry.coverage for entry in each.entries)) for each in made]
    shown = [
        Column("No.", [each.label for each in made]),
        Column("Table", [element_title(plan, each.table) for each in made]),
        *([Column("Coverage", owners)] if len(plan.coverages) > 1 else []),
        Column("What was done", [each.summary for each in made]),
        Column("Cells moved", [sum(len(entry.changes) for entry in each.entries) or None for each in made], COUNT),
        Column("Reason", [each.reason for each in made]),
    ]
    return PrintedTable(shown)


def _not_carried(plan: Plan) -> PrintedTable:
    decisions = [entry.not_carried for entry in plan.trail if entry.not_carried]
    shown = [
        Column("Table", [element_title(plan, each.table) for each in decisions]),
        *coverage_column(plan, [each.coverage for each in decisions]),
        Column("Cell", [", ".join(each.cell) for each in decisions]),
        Column("Factor", [each.factor for each in decisions], NUMBER.fitting(each.factor for each in decisions)),
        Column("Why not", [each.cause for each in decisions]),
        Column("Its reason", [entry.reason for entry in plan.trail if entry.not_carried]),
    ]
    return PrintedTable(shown)


def _off_balances(plan: Plan, made: list[Selection]) -> list[Block]:
    rows = [(each.label, entry) for each in made for entry in each.entries if entry.off_balance]
    if not rows:
        return []
    text = (
        "Every table stays 1.000 at its base, so a selection alone would move the level of the rates. The base rate is "
        "multiplied by an off-balance factor, which keeps the coverage's total as it was."
    )
    shown = [
        Column("No.", [label for label, _ in rows]),
        *coverage_column(plan, [entry.coverage for _, entry in rows]),
        Column("Off-balance factor", [entry.off_balance for _, entry in rows], fixed(6)),
    ]
    return [text, PrintedTable(shown)]


def _source(change: TableChange) -> str:
    plan = change.plan
    page = change.page
    by_default = "the current manual" if change.status == "unchanged" else "set by hand"
    known = {model.name for model in models_of(plan)}
    origins = dict.fromkeys(part for table in page.tables.values() for part in table.source.split(" × "))
    models = [name for name in origins if name in known]
    others = [by_default if origin in ("", "set by hand") else origin for origin in origins if origin not in known]
    text = "; ".join([f"GLM: {phrase(models)}", *others] if models else others)
    return text[0].upper() + text[1:]
