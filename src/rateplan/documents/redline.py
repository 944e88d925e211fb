"""Every step, rule and number that differs from the current manual."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.diagnosed import Build
from rateplan.documents.assembly import is_omitted
from rateplan.documents.confidential import WITHHELD, is_change_confidential, is_confidential
from rateplan.documents.current_manual import current_manual
from rateplan.documents.formats import CHANGE, TEXT, Format, fixed
from rateplan.documents.manual.as_filed import as_filed
from rateplan.documents.manual.definitions import printed_bases
from rateplan.documents.measures import NOT_OFFERED
from rateplan.documents.names import cell_format, coverage_title, either_coverage_title, element_title, phrase
from rateplan.documents.panels import MAX_ABREAST
from rateplan.documents.reassignments import reassignments
from rateplan.documents.redline_words import changed_definitions, changed_order, changed_own_rules
from rateplan.documents.restated_base_rates import restated_base_rates
from rateplan.documents.table_changes import table_changes
from rateplan.documents.table_summaries import coverages_in_words
from rateplan.documents.view import Block, Column, Marks, PrintedTable, Section
from rateplan.documents.wording import formula_words
from rateplan.errors import counted
from rateplan.impact.changes import base_rate_places
from rateplan.impact.counterparts import counterparts
from rateplan.impact.rollup import BASE_RATE
from rateplan.impact.rule_changes import BASE
from rateplan.plan.plan import Plan
from rateplan.tables.table import REFER

MEASURES = {"current": "Current", "proposed": "Proposed", "restated": "Current, restated", "change": "Change"}
MAX_REPEATED = 60  # changed numbers; with no more, the redline has them all
MAX_NAMED = 12  # tables
STEP_LISTS = ("Steps", "Policy steps")
IN_STEPS = ("formula", "applies when", "worked out as")  # the facts of a line or a variable that its step states
RESTATED = "Restated: what the current plan gives at this level, on the proposed bases. The change is from it."
NEW = "These factors are new, so the change is from 1.000."


def redline(build: Build, *, in_full: bool = False) -> Section | str:
    """Unless `in_full`, many changed factors are left to the exhibit of factors, which sets them side by side."""
    if build.changes is None or build.rule_changes is None or build.current is None:
        return "No redline: a `current` plan would bring it in."
    changes = build.changes.assign(place=build.changes.groupby(["element", "key"], sort=False).ngroup())
    is_new_table = (changes["status"] == "added").groupby([changes["coverage"], changes["element"]]).transform("all")
    is_neutral = is_new_table & (changes["proposed"] == 1) & (changes["restated"] == 1)
    sentences, told = _gained_and_lost_coverages(build)
    is_told = pd.MultiIndex.from_frame(changes[["coverage", "element"]]).isin(told)
    changed = changes[(changes["status"] != "same") & ~is_neutral & ~changes["lookup"] & ~is_told]
    has_exhibit = not (in_full or is_omitted(build, "factors"))
    is_in_brief = has_exhibit and len(changed) > MAX_REPEATED
    factors = _factors_in_brief(build, changed) if is_in_brief else _tables(build, changed)
    order = changed_order(build)
    parts: dict[str, Sequence[Block]] = {
        "Changed order of calculation": order,
        "Changed rules": [*changed_rules(build, but_for_steps=bool(order)), *changed_own_rules(build)],
        "Changed definitions": changed_definitions(build),
        "Changed mappings": _mappings(build, has_exhibit=has_exhibit),
        "Changed rates and factors": [*_renamed_coverages(build), *sentences, *factors, *restated_base_rates(build)],
        "Changed lookup tables": changed_lookups(build),
    }
    text = (
        "Against the current manual, deletions are struck through and additions are underlined. Whatever is not shown"
    )
    text += (
        " is unchanged, or is a new factor of 1.000 that moves no premium." if is_neutral.any() else " is unchanged."
    )
    sections = [Section(title, blocks) for title, blocks in parts.items() if blocks]
    return Section(
        "Redline", [text if sections else "The two manuals have the same rules, rates and factors."], sections
    )


def changed_rules(build: Build, *, but_for_steps: bool = False) -> list[PrintedTable]:
    """One table, or none if no rule changes. `but_for_steps` leaves out what the order of calculation shows."""
    if build.rule_changes is None or build.current is None:
        return []
    rows = build.rule_changes[(build.rule_changes["status"] != "same") & ~build.rule_changes["is_mapping"]]
    rows = _with_printed_bases(build, rows)
    before = _in_words(build.current, rows["current"], rows["current_is_formula"])
    after = _in_words(build.plan, rows["proposed"], rows["proposed_is_formula"])
    are_told_apart = before != after  # two formulas read alike if their names have the same titles
    rows = rows.assign(
        current=before.where(are_told_apart, rows["current"]), proposed=after.where(are_told_apart, rows["proposed"])
    )
    if but_for_steps:
        rows = rows[~(are_told_apart & (rows["element"].isin(STEP_LISTS) | rows["key"].isin(IN_STEPS)))]
    if rows.empty:
        return []
    places = zip(rows["element"], rows["key"], strict=True)
    where = Column("Rule", [", ".join(filter(None, [_title(build, element), key])) for element, key in places])
    sides = [_column(name, rows[name], TEXT) for name in ("current", "proposed")]
    return [PrintedTable([*_coverages(build, rows), where, *sides])]


def _with_printed_bases(build: Build, rows: pd.DataFrame) -> pd.DataFrame:
    """Every variable has a base, but the rate pages print only some. Any other is no part of a manual."""
    is_base = (rows["key"] == BASE) & (rows["coverage"] == "")
    if not is_base.any():
        return rows
    for side, manual in {"current": current_manual(build), "proposed": build}.items():
        printed = rows["element"].map(printed_bases(as_filed(manual)).get)
        rows = rows.assign(**{side: rows[side].astype(object).mask(is_base, printed)})
    return rows[~is_base | (rows["current"].fillna("") != rows["proposed"].fillna(""))]


def changed_lookups(build: Build) -> list[Block]:
    if build.changes is None:
        return []
    return _tables(build, build.changes[build.changes["lookup"] & (build.changes["status"] != "same")])


def _renamed_coverages(build: Build) -> list[str]:
    """A plan's only coverage has no name in its manual."""
    current = build.current
    if current is None or len(build.plan.coverages) == 1:
        return []
    pairs = counterparts(current, build.plan).items()
    titles = ((coverage_title(current, old.name), coverage_title(build.plan, name)) for name, old in pairs)
    return [f"The coverage {before} is now called {after}." for before, after in titles if before != after]


def _gained_and_lost_coverages(build: Build) -> tuple[list[str], set[tuple[str, str]]]:
    """A line for each table that applies to other coverages, and the (coverage, table) pairs that need no more."""
    sentences = []
    told = set()
    for change in table_changes(build):
        if words := coverages_in_words(change):
            sentences.append(f"{change.title}: {words}")
        coverages = [*filter(change.is_only_extended_to, change.extended_to), *change.withdrawn_from]
        told |= {(coverage, change.page.first.name) for coverage in coverages}
    return sentences, told


def _tables(build: Build, changed: pd.DataFrame) -> list[Block]:
    return [
        f"{_title(build, str(element))}: {WITHHELD}"
        if is_change_confidential(build, str(element))
        else _numbers(build, str(element), rows)
        for element, rows in changed.groupby("element", sort=False)
    ]


def _factors_in_brief(build: Build, changed: pd.DataFrame) -> list[Block]:
    """What the exhibit of factors lacks: base rates, and the rows that a table loses."""
    kept = {page.first.name for page in build.plan.pages}
    is_lost = (changed["status"] == "removed") & changed["element"].isin(kept)
    is_own = is_lost | (changed["element"] == BASE_RATE)
    titles = [_title(build, element) for element in changed["element"][~is_own].unique()]
    named = phrase(titles) if 0 < len(titles) <= MAX_NAMED else counted(len(titles), "table")
    text = (
        f"The exhibit of factors has the current and the proposed factors side by side for {named}. Below are the "
        "numbers that it does not show."
    )
    own = _tables(build, changed[is_own])
    return [text if own else text.rpartition(" Below")[0], *own] if titles else own


def _mappings(build: Build, *, has_exhibit: bool) -> list[Block]:
    """The exhibit of factors has the reassignments of a variable with a table of its own."""
    assert build.rule_changes is not None
    rows = build.rule_changes[(build.rule_changes["status"] != "same") & build.rule_changes["is_mapping"]]
    own_tables = {each.page.first.variables: each for each in table_changes(build) if not each.is_dropped}
    blocks: list[Block] = []
    for name, count in rows["element"].value_counts(sort=False).items():
        change = own_tables.get((str(name),))
        tables = reassignments(build, str(name), change) if name in build.plan.variables else []
        title = _title(build, str(name))
        if is_confidential(build, str(name)):
            blocks.append(f"{title}: {WITHHELD}")
        elif tables and change and has_exhibit and not is_change_confidential(build, change.page.name):
            blocks.append(f"{title}: the exhibit of factors lists the {counted(count, 'value')} reassigned.")
        elif tables:
            blocks += tables
        elif name in build.plan.used():
            blocks.append(f"{title}: a new mapping of {counted(count, 'value')}, which the rate pages give in full.")
        else:
            blocks.append(f"{title}: its mapping is withdrawn.")
    return blocks


def _in_words(plan: Plan, texts: pd.Series, are_formulas: pd.Series) -> pd.Series:
    pairs = zip(texts, are_formulas, strict=True)
    return pd.Series([formula_words(plan, text) if is_formula else text for text, is_formula in pairs], texts.index)


def _title(build: Build, element: str) -> str:
    """What the proposed plan calls it or, if it is withdrawn, the current one."""
    plan = build.plan
    is_proposed = element in {line.subject for line in plan.calculation.lines.values()}
    return element_title(plan if is_proposed else build.current or plan, element)


def _numbers(build: Build, element: str, rows: pd.DataFrame) -> PrintedTable:
    plan = build.plan
    is_new = (rows["status"] == "added").all() and (rows["restated"] == 1).all()
    is_evident = is_new | np.isclose(rows["restated"], rows["current"]) | rows["current_text"].notna()
    rows = rows.assign(
        key=rows["key"].replace("", "Base risk"),
        restated=rows["restated"].mask(is_evident),
        current=_cells(rows["current"], rows["current_text"]),
        proposed=_cells(rows["proposed"], rows["proposed_text"]),
    )
    measures = [name for name in MEASURES if rows[name].notna().any()]
    if element == BASE_RATE and len(rows) > 1:
        keys = _coverages(build, rows)
        shown = [_column(name, rows[name], _formats(build, name, rows)) for name in measures]
    elif rows["key"].duplicated().any():
        keys, shown = _by_coverage(build, rows, measures)
    else:
        keys = [*_coverages(build, rows), Column(_key_header(build, element), rows["key"])]
        shown = [_column(name, rows[name], _formats(build, name, rows)) for name in measures]
    notes = []
    if is_new:
        notes.append(NEW)
    elif "restated" in measures:
        notes.append(RESTATED)
    title = _title(build, element)
    if (rows["status"] == "removed").all() and any(page.first.name == element for page in plan.pages):
        title += ": rows withdrawn"
    return PrintedTable([*keys, *shown], title, notes=notes, keys=len(keys))


def _key_header(build: Build, element: str) -> str:
    """A lookup's title does not tell its variables, so its column of keys does."""
    for plan in filter(None, (build.plan, build.current)):
        for table in (table for table in plan.lookups if table.name == element):
            return ", ".join(plan.variables[name].title for name in table.keys)
    return "Level"


def _cells(numbers: pd.Series, texts: pd.Series) -> pd.Series:
    """Each cell as the manual prints it: a number, a level or Refer."""
    printed = [NOT_OFFERED if text == REFER else text for text in texts]
    return numbers.astype(object).where(texts.isna(), pd.Series(printed, texts.index, dtype=object))


def _by_coverage(build: Build, rows: pd.DataFrame, measures: list[str]) -> tuple[list[Column], list[Column]]:
    """As on the rate pages, coverages are columns. Of many, each level has a row for each measure that it has."""
    cells = {(row["key"], row["coverage"]): row for row in rows.to_dict("records")}
    given = {(row["key"], name) for row in cells.values() for name in measures if pd.notna(row[name])}
    levels = rows.sort_values("place")["key"].unique()
    coverages = rows["coverage"].unique()

    def column(header: str, coverage: str, lines: list[tuple[str, str]], group: str = "") -> Column:
        found = [(cells.get((key, coverage), {}), name) for key, name in lines]
        formats = [_format(name, row.get("decimals", 0)) for row, name in found]
        marks = _marks(np.array([name if pd.notna(row.get(name)) else "" for row, name in found]))
        return Column(header, [row.get(name) for row, name in found], formats, marks, group)

    if len(coverages) * len(measures) <= MAX_ABREAST:
        return [Column("Level", levels)], [
            column(MEASURES[name], coverage, [(key, name) for key in levels], either_coverage_title(build, coverage))
            for coverage in coverages
            for name in measures
        ]
    lines = [(key, name) for key in levels for name in measures if (key, name) in given]
    keys = [Column("Level", [key for key, _ in lines]), Column("Figure", [MEASURES[name] for _, name in lines])]
    return keys, [column(either_coverage_title(build, coverage), coverage, lines) for coverage in coverages]


def _formats(build: Build, measure: str, rows: pd.DataFrame) -> Format | list[Format]:
    """A base rate prints with the decimals that its own manual gives it, and a lookup's cell in that manual's unit."""
    plan = {"current": build.current, "proposed": build.plan}.get(measure)
    if plan and rows["element"].iloc[0] == BASE_RATE:
        return [fixed(base_rate_places(plan, rate)) for rate in pd.to_numeric(rows[measure]).fillna(0)]
    lookups = {table.name: table for table in plan.lookups} if plan else {}
    lookup = lookups.get(rows["element"].iloc[0])
    if lookup and not lookup.each_additional:
        return cell_format(lookup)
    return [_format(measure, places) for places in rows["decimals"]]


def _format(measure: str, decimals: int) -> Format:
    return CHANGE if measure == "change" else fixed(decimals)


def _coverages(build: Build, rows: pd.DataFrame) -> list[Column]:
    """A column of coverages, where there can be any doubt. One may be in the current plan alone."""
    plan = build.plan
    if set(rows["coverage"]) <= ({"", *plan.base_rates} if len(plan.coverages) == 1 else {""}):
        return []
    return [Column("Coverage", [name and either_coverage_title(build, name) for name in rows["coverage"]])]


def _column(measure: str, values: pd.Series, format: Format | Sequence[Format]) -> Column:
    return Column(MEASURES[measure], values, format, _marks(np.where(values.notna(), measure, "")))


def _marks(measures: Array) -> Marks:
    return {"deleted": measures == "current", "inserted": measures == "proposed"}
