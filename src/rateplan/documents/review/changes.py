"""What changes in the manual: tables, base rates and rules, and where judgment was applied."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.current_manual import current_manual
from rateplan.documents.formats import CHANGE
from rateplan.documents.names import either_coverage_title, element_title, phrase, rate_format
from rateplan.documents.redline import changed_lookups, changed_rules
from rateplan.documents.review.links import CHANGES, table_target
from rateplan.documents.table_changes import TableChange
from rateplan.documents.table_summaries import overview
from rateplan.documents.view import Block, Bullets, Column, Linked, PrintedTable, Section, columns
from rateplan.errors import counted
from rateplan.impact.rollup import BASE_RATE

VERBS = {"changed": ("changes", "change"), "new": ("is new", "are new"), "dropped": ("is dropped", "are dropped")}


def what_changes(build: Build, changes: list[TableChange]) -> Section:
    blocks: list[Block] = [tables_in_words(build, changes)]
    changed = [each for each in changes if each.status != "unchanged"]
    if build.current and changed:
        blocks.append(_linked_overview(changed))
    parts: dict[str, list[Block]] = {
        "Base rates": list(_base_rates(build)),
        "Rules and lookup tables": [*changed_rules(build), *changed_lookups(build)],
        "Judgment": list(_judgment(build)),
    }
    sections = [Section(title, own) for title, own in parts.items() if own]
    return Section("What changes" if build.current else "The plan", blocks, sections, name=CHANGES)


def tables_in_words(build: Build, changes: list[TableChange]) -> str:
    """`Of 9 tables, 6 change, 2 are new and 1 is dropped.`"""
    counts: Counter[str] = Counter(each.status for each in changes)
    if build.current is None:
        return f"The plan has {counted(counts.total(), 'table')}, and no current plan to compare them with."
    parts = [f"{counts[status]:,} {verbs[counts[status] > 1]}" for status, verbs in VERBS.items() if counts[status]]
    return f"Of {counted(counts.total(), 'table')}, {phrase(parts)}." if parts else "No table changes."


def judgments(build: Build) -> list[tuple[str, str]]:
    """Each selection's table, and what was done to it and why."""
    made = [
        (each.table, f"{each.summary} {each.reason}")
        for each in build.plan.trail
        if each.table and each.action != "refit"
    ]
    return list(dict.fromkeys(made))


def _linked_overview(changed: list[TableChange]) -> PrintedTable:
    table = overview(changed)
    titles, *figures = table.columns
    pairs = zip(titles.values, changed, strict=True)
    links = [Linked.whole(str(title), table_target(each.page.name)) for title, each in pairs]
    return replace(table, columns=[replace(titles, values=links), *figures])


def _base_rates(build: Build) -> Iterator[PrintedTable]:
    plan = build.plan
    if build.changes is None:
        names = list(plan.base_rates)
        shown = [Column.of("Base rate", [(rate, rate_format(build, rate)) for rate in plan.base_rates.values()])]
        notes = []
    else:
        rates = build.changes[build.changes["element"] == BASE_RATE]
        names = list(rates["coverage"])
        shown = [
            Column(side.capitalize(), rates[side], [rate_format(manual, rate) for rate in rates[side].fillna(0)])
            for side, manual in {"current": current_manual(build), "proposed": build}.items()
        ]
        shown += columns(rates, change=("Change", CHANGE))
        notes = ["This is not the change that customers see, which comes from the tables and the rules too."]
    yield PrintedTable(
        [Column("Coverage", [either_coverage_title(build, name) for name in names]), *shown], notes=notes
    )


def _judgment(build: Build) -> Iterator[Bullets]:
    targets = {page.first.name: table_target(page.name) for page in build.plan.pages}
    lines = []
    for table, words in judgments(build):
        title = f"{element_title(build.plan, table)}:"
        lines.append(Linked.of(f"{title} {words}", {title: targets[table]} if table in targets else {}))
    if lines:
        yield Bullets(lines)
