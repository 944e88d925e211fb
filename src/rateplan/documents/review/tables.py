"""A section for each table: its change as a chart and in figures, for all coverages together and for each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rateplan.documents.extension_changes import extension_tables
from rateplan.documents.formats import fixed
from rateplan.documents.maps import table_maps
from rateplan.documents.measures import MEANINGS, MEASURES
from rateplan.documents.names import coverage_title, is_relativity
from rateplan.documents.reassignments import reassignments
from rateplan.documents.review.changes import judgments
from rateplan.documents.review.links import ALL_TOGETHER, coverage_choices, table_target
from rateplan.documents.table_changes import TableChange
from rateplan.documents.table_charts import change_chart, interaction_surfaces
from rateplan.documents.table_grids import INDICATION, change_tables, factor_rows, key_column, whole_grid
from rateplan.documents.table_summaries import status_in_words
from rateplan.documents.view import Block, Bullets, Column, Linked, PrintedTable, Section

MAX_FLAGS = 12
MAX_ROWS = 15_000  # of one printed table, which is three lines for each of 5,000 levels
MAX_FOR_EACH = 1000  # factors of a table, over its coverages; past that, they all share one list of rows
EVIDENCE = ("exposure", "claims", "one_way", "actual_to_expected", "surcharge", "impact")
TERMS = {
    "Factor": "It multiplies the base rate. 1.200 is a 20% surcharge, and 0.900 a 10% credit.",
    "Change": "From the current factor to the proposed one. Customers also see any change in the base rate.",
    "Indicated": "The models' factor. 95% low and high bound the range that the data supports.",
    "†": "A factor that was selected by judgment. The reason stands above its table.",
    "Whole factor": "Where two variables interact, all that they do to a premium together.",
    **{name: MEANINGS[name] for name in ("One-way", "Actual to expected", "Premium impact")},
}


def tables(changes: Sequence[TableChange]) -> Section | None:
    references = {each.label: table_target(each.page.name) for each in changes if each.label}
    terms = Section("How to read them", [Bullets([f"{name}: {text}" for name, text in TERMS.items()])], look="folded")
    sections = [_section(each, references) for each in changes]
    return Section("The tables", sections=[terms, *sections], name="tables") if sections else None


def _section(change: TableChange, references: Mapping[str, str]) -> Section:
    """A table that does not change is folded."""
    tags = [change.status.capitalize()] if change.build.current else []
    if not change.is_dropped and any(table.locked for table in change.page.tables.values()):
        tags.append("Locked")
    return Section(
        change.title,
        list(_introduction(change)),
        [_with_links(each, references) for each in _views(change)],
        label=change.label,
        name=table_target(change.page.name),
        look="folded" if change.status == "unchanged" else "plain",
        tags=tags,
    )


def _introduction(change: TableChange) -> Iterator[Block]:
    plan = change.plan
    keys = change.page.first.keys
    sentences = [plan.variables[name].description for name in keys if len(keys) == 1]
    if text := " ".join(filter(None, [*sentences, status_in_words(change)])):
        yield text
    if change.is_dropped:
        return
    selected = [f"† {words}" for table, words in judgments(change.build) if table == change.page.first.name]
    if lines := [*selected, *_flags(change)]:
        yield Bullets(lines)
    yield from table_maps(plan, change.page)


def _flags(change: TableChange) -> list[str]:
    checks = change.build.checks
    owners = {owner or "" for owner in change.page.tables}
    is_here = checks["positions"].map(lambda cells: not owners.isdisjoint(cells)).astype(bool)
    flags = checks[(checks["table"] == change.page.first.name) & is_here]
    lines = []
    for _, flag in flags.head(MAX_FLAGS).iterrows():
        place = ", ".join(filter(None, [change.coverage_name(flag["coverage"] or None), flag["cell"]]))
        accepted = f" Accepted: {flag['reason']}" if flag["accepted"] else ""
        lines.append(f"Flagged at {place}: {flag['message']}{accepted}")
    if len(flags) > MAX_FLAGS:
        lines.append(f"{len(flags) - MAX_FLAGS:,} more flags are in review.xlsx.")
    return lines


def _views(change: TableChange) -> Iterator[Section]:
    """What shows under each choice of coverage, and then what shows under all of them."""
    name = table_target(change.page.name)
    owners = list(change.page.tables)
    titles = {owner: coverage_title(change.build.plan, owner) for owner in owners}
    is_shared = len(owners) > 1 and len(owners) * len(change.page.first.factors) > MAX_FOR_EACH
    choices = coverage_choices(change.build)
    if not choices or change.is_dropped or None in owners:
        yield _view(change, owners[0] if len(owners) == 1 else None, f"{name} figures", [])
    elif len(owners) > 1 and _is_at_rest(change):
        is_shared = False
        yield _view(change, None, f"{name} figures", [ALL_TOGETHER, *titles.values()])
    elif len(owners) == 1:
        yield _view(change, owners[0], f"{name} figures", [ALL_TOGETHER, titles[owners[0]]])
    else:
        yield _view(change, None, f"{name} figures", [ALL_TOGETHER], is_brief=is_shared)
        for owner in owners:
            yield _view(change, owner, f"{name} for {owner}", [titles[owner]], is_brief=is_shared)
    others = [each for each in choices[1:] if each not in titles.values()]
    if others and not change.is_dropped and None not in owners:
        yield Section("", ["It does not apply to this coverage."], name=f"{name} for others", shown_for=others)
    blocks = [factor_rows(change, is_compact=True)] if is_shared and not change.is_dropped else []
    blocks += extension_tables(change)
    if len(change.page.first.keys) == 1 and not change.is_dropped:
        blocks += reassignments(change.build, change.page.first.variables[0], change)
    if blocks:
        yield Section("", [_within_limit(each) for each in blocks], name=f"{name} for any")


def _is_at_rest(change: TableChange) -> bool:
    """Whether it has neither a change nor experience to show, so that one view serves all of its coverages.

    An interaction's whole factors are chosen in each coverage's own grid.
    """
    return change.status == "unchanged" and change.build.experience is None and not change.adjusts


def _view(change: TableChange, owner: str | None, name: str, shown_for: list[str], is_brief: bool = False) -> Section:
    """An interaction leads with its whole factor. A brief view leaves the rows to the list that all views share."""
    chart = change_chart(change, owner, one_way=True)
    if is_brief:
        is_edited_here = change.adjusts and owner is not None  # the list has adjustments, and whole factors are typed
        has_grid = is_edited_here or (len(change.page.first.keys) > 1 and change.status != "unchanged")
        grids = [_within_limit(whole_grid(change, owner, in_brief=not is_edited_here))] if has_grid else []
        return Section("", [*grids, chart], name=name, shown_for=shown_for)
    *grids, rows = map(_within_limit, change_tables(change, owner))
    surfaces = interaction_surfaces(change, owner) if owner else []
    evidence = list(_evidence(change, owner))
    return Section("", [*grids, chart, *surfaces, _change_first(rows)], evidence, name=name, shown_for=shown_for)


def _change_first(table: PrintedTable) -> PrintedTable:
    """The indication goes last, so that a narrow screen shows current, proposed and the change together."""
    if len({column.group for column in table.columns if column.group}) > 1:
        return table
    figures = sorted(table.columns[table.keys :], key=lambda column: column.header in INDICATION.values())
    return replace(table, columns=[*table.columns[: table.keys], *figures])


def _evidence(change: TableChange, owner: str | None) -> Iterator[Section]:
    """One coverage's own experience, and what the table's change is worth, where either is known."""
    if change.is_dropped or owner not in change.page.tables or _is_at_rest(change):
        return
    table = change.page.tables[owner]
    frame = change.build.diagnosis.of(owner, table)
    frame = frame[frame["printed"]].dropna(axis=1, how="all")
    has_impact = "impact" in frame and frame["impact"].any()
    if not (has_impact or "one_way" in frame):
        return
    absent = {"exposure"} if "one_way" not in frame else set()  # without data, it would repeat the risks in force
    absent |= set() if has_impact else {"impact"}
    absent |= set() if is_relativity(change.plan, table) else {"surcharge"}
    keys = [key_column(change.plan.variables[name], frame.index.get_level_values(name)) for name in table.keys]
    shown = [
        Column(MEASURES[name][0], frame[name], MEASURES[name][1] or fixed(table.decimals))
        for name in EVIDENCE
        if name in frame and name not in absent
    ]
    figures = PrintedTable([*keys, *shown], marks={"base": frame["base"]}, keys=len(keys))
    title = "Claims experience" if "one_way" in frame else "What the change is worth"
    yield Section(title, [_within_limit(figures)], look="folded")


def _within_limit(table: PrintedTable) -> PrintedTable:
    count = len(table.columns[0].values)
    if count <= MAX_ROWS:
        return table
    return table.excerpted(
        range(MAX_ROWS), f"These are the first {MAX_ROWS:,} rows of {count:,}. All are in review.xlsx."
    )


def _with_links(section: Section, references: Mapping[str, str]) -> Section:
    """Where a note names another table, the name is a link."""

    def linked(block: Block) -> Block:
        if not isinstance(block, PrintedTable):
            return block
        return replace(block, notes=[Linked.of(note, references) for note in block.notes])

    return replace(section, blocks=[linked(block) for block in section.blocks])
