"""The tables: base rates, the mappings that lead to levels, each table of factors, and the lookups."""

from collections.abc import Iterator
from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.assembly import is_omitted
from rateplan.documents.confidential import WITHHELD, is_confidential
from rateplan.documents.curves import curve_chart
from rateplan.documents.manual.factors import factor_table, lookup_table
from rateplan.documents.manual.interactions import interaction_views
from rateplan.documents.manual.layout import exposure, in_matrices, offered, related, tables_within, titled_owners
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
from rateplan.documents.numbering import place_of
from rateplan.documents.view import Block, Column, PrintedTable, Section, Series
from rateplan.plan.lines import line_name
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.plan.steps import named_tables


def rate_tables(build: Build) -> Section:
    """As they are filed. A confidential table keeps its number and its title, so the order of calculation holds."""
    sections = [
        Section(section.title, [WITHHELD], label=section.label) if is_confidential(build, name) else section
        for name, section in _sections(build, is_internal=False)
    ]
    return Section("Rate tables", sections=[_base_rates(build), *sections])


def confidential_tables(build: Build) -> Section:
    sections = [section for name, section in _sections(build, is_internal=False) if is_confidential(build, name)]
    return Section("Confidential tables", sections=sections)


def annotated_tables(build: Build) -> Section:
    """Every table, with its exposure, its charts and its combined view."""
    sections = []
    for name, section in _sections(build, is_internal=True):
        warning = ["Confidential: the rate pages leave this out."] if is_confidential(build, name) else []
        sections.append(replace(section, blocks=[*warning, *section.blocks]))
    return Section("Rate pages", sections=[_base_rates(build), *sections])


def _sections(build: Build, *, is_internal: bool) -> Iterator[tuple[str, Section]]:
    """Each mapping, table and lookup, under its name. Tables are looked up by number, so they stand in that order."""
    plan = build.plan
    for variable in (plan.variables[name] for name in plan.used() if plan.variables[name].mapping):
        maps = territory_maps(plan, variable.name) if is_internal else []  # the data may have placed the levels
        yield variable.name, Section(f"Assignment of {variable.title}", mapping_blocks(variable, maps))
    yield from sorted(_numbered_sections(build, is_internal=is_internal), key=lambda each: place_of(each[1].label))


def _numbered_sections(build: Build, *, is_internal: bool) -> Iterator[tuple[str, Section]]:
    plan = build.plan
    for page, label, title in page_headings(build):
        yield page.first.name, replace(_page(build, page, title, is_internal=is_internal), label=label)
    titles = line_titles(plan)
    labels = lookup_labels(build)
    rows = [] if is_omitted(build, "order_of_calculation") else order_rows(build)
    uses = {row.first.name: [f"Used at step {row.number} of the order of calculation."] for row in rows}
    for table in plan.lookups:
        line = line_name("lookup", table.name)
        blocks: list[Block] = [*uses.get(line, []), lookup_table(plan, table, titles[line])]
        yield table.name, Section(titles[line], blocks, label=labels[table.name])


def _base_rates(build: Build) -> Section:
    plan = build.plan
    rates = list(plan.base_rates.values())
    titles = [coverage_title(plan, name) for name in plan.base_rates]
    formats = [rate_format(build, rate) for rate in rates]
    return Section("Base rates", [PrintedTable([Column("Coverage", titles), Column("Base rate", rates, formats)])])


def _page(build: Build, page: Page, title: str, *, is_internal: bool) -> Section:
    """A matrix for each coverage has a heading of its own, which every page of it then carries."""
    views = _views(build, page) if is_internal else []
    pieces = in_matrices(build.plan, page)
    if len(pieces) == 1:
        return Section(title, [*_table_blocks(build, page, is_internal=is_internal), *views])
    matrices = [
        Section(
            f"{coverages_title(build.plan, each.tables)}: {title}", _table_blocks(build, each, is_internal=is_internal)
        )
        for each in pieces
    ]
    return Section(title, sections=[*matrices, Section(f"Views of {title}", views)] if views else matrices)


def _table_blocks(build: Build, page: Page, *, is_internal: bool) -> list[Block]:
    table = factor_table(build, page, is_internal=is_internal)
    introduction = " ".join(_introduction(build, page))
    return [introduction, table] if introduction else [table]


def _views(build: Build, page: Page) -> list[Block]:
    if len(page.first.keys) > 1:
        return interaction_views(build, page)
    blocks: list[Block] = []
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
