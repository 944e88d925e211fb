"""The tables: base rates, the mappings that lead to levels, each table of factors, and the lookups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from rateplan.diagnosed import Build
from rateplan.documents.assembly import is_omitted
from rateplan.documents.confidential import WITHHELD, is_confidential
from rateplan.documents.curves import curve_chart
from rateplan.documents.manual.factors import factor_tables, lookup_table
from rateplan.documents.manual.interactions import interaction_views
from rateplan.documents.manual.layout import exposure, offered, related, tables_within, titled_owners
from rateplan.documents.manual.mappings import mapping_blocks
from rateplan.documents.manual.order import order_rows
from rateplan.documents.maps import territory_maps
from rateplan.documents.names import (
    coverage_title,
    coverages_title,
    line_titles,
    lookup_labels,
    page_headings,
    phrase,
    rate_format,
)
from rateplan.documents.view import Block, Column, PrintedTable, Section, Series
from rateplan.plan.lines import line_name
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.plan.steps import named_tables
from rateplan.tables.table import Table


def rate_tables(build: Build) -> Section:
    """As they are filed. A confidential table keeps its number and its title, so the order of calculation holds."""
    sections = [
        Section(each.title, [WITHHELD] if is_confidential(build, each.name) else each.blocks(), label=each.label)
        for each in _entries(build, is_internal=False)
    ]
    return Section("Rate tables", sections=[_base_rates(build), *sections])


def confidential_tables(build: Build) -> Section:
    entries = [each for each in _entries(build, is_internal=False) if is_confidential(build, each.name)]
    sections = [Section(each.title, each.blocks(), label=each.label) for each in entries]
    return Section("Confidential tables", sections=sections)


def annotated_tables(build: Build) -> Section:
    """Every table, with its exposure, its charts and its combined view."""
    sections = []
    for entry in _entries(build, is_internal=True):
        warning = ["Confidential: the rate pages leave this out."] if is_confidential(build, entry.name) else []
        sections.append(Section(entry.title, [*warning, *entry.blocks()], label=entry.label))
    return Section("Rate pages", sections=[_base_rates(build), *sections])


@dataclass(frozen=True)
class _Entry:
    """A mapping, a table or a lookup. Its blocks are made only for a document that prints them."""

    name: str
    title: str
    label: str
    blocks: Callable[[], list[Block]]


def _entries(build: Build, *, is_internal: bool) -> Iterator[_Entry]:
    plan = build.plan
    for variable in (plan.variables[name] for name in plan.used() if plan.variables[name].mapping):
        maps = territory_maps(plan, variable.name) if is_internal else []  # the data may have placed the levels
        yield _Entry(variable.name, f"Assignment of {variable.title}", "", partial(mapping_blocks, variable, maps))
    for page, label, title in page_headings(build):
        yield _Entry(page.first.name, title, label, partial(_page_blocks, build, page, is_internal=is_internal))
    titles = line_titles(plan)
    labels = lookup_labels(build)
    steps = {row.first.name: row.number for row in order_rows(build)} if plan.lookups else {}
    for table in plan.lookups:
        line = line_name("lookup", table.name)
        step = None if is_omitted(build, "order_of_calculation") else steps.get(line)
        yield _Entry(
            table.name, titles[line], labels[table.name], partial(_lookup_blocks, plan, table, titles[line], step)
        )


def _base_rates(build: Build) -> Section:
    plan = build.plan
    rates = list(plan.base_rates.values())
    titles = [coverage_title(plan, name) for name in plan.base_rates]
    formats = [rate_format(build, rate) for rate in rates]
    return Section("Base rates", [PrintedTable([Column("Coverage", titles), Column("Base rate", rates, formats)])])


def _lookup_blocks(plan: Plan, table: Table, title: str, step: str | None) -> list[Block]:
    use = [f"Used at step {step} of the order of calculation."] if step else []
    return [*use, lookup_table(plan, table, title)]


def _page_blocks(build: Build, page: Page, *, is_internal: bool) -> list[Block]:
    introduction = " ".join(_introduction(build, page))
    blocks: list[Block] = [introduction] if introduction else []
    blocks += factor_tables(build, page, is_internal=is_internal)
    if not is_internal:
        return blocks
    if len(page.first.keys) > 1:
        return [*blocks, *interaction_views(build, page)]
    for name in page.first.points:
        tables = {title: page.tables[owner] for owner, title in titled_owners(build.plan, page).items()}
        curves = [Series(title, offered(table.array(), table.referred)) for title, table in tables.items()]
        blocks.append(curve_chart("Factor", build.plan.variables[name], page.first, curves, exposure(build, page)))
    return blocks


def _introduction(build: Build, page: Page) -> Iterator[str]:
    if len(build.plan.coverages) > 1:
        yield f"Applies to {_served(build.plan, page)}."
    if within := tables_within(build, page):
        yield f"These adjustments apply in addition to {phrase(within)}."
    if adjusting := [label for each, label in related(build, page) if each.first.keys.keys() > page.first.keys.keys()]:
        yield f"These factors are adjusted by {phrase(adjusting)}."


def _served(plan: Plan, page: Page) -> str:
    """The coverages that have the table among their own or in a step, and the policy if one of its steps has."""
    stepped = None in page.tables
    name = page.first.name
    owners = [
        each.name
        for each in plan.coverages
        if each.name in page.tables or (stepped and name in named_tables(each.steps))
    ]
    served = []
    if owners:
        served.append("all coverages" if len(owners) == len(plan.coverages) else coverages_title(plan, owners))
    if stepped and name in named_tables(plan.steps):
        served.append("the policy as a whole")
    return ", and to ".join(served) or "no coverage"
