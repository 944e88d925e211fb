"""The rate pages: base rates, then each table with its base, its exposure and any chart, then the lookups."""

from rateplan.diagnosed import Build
from rateplan.documents.curves import curve_chart
from rateplan.documents.manual.interactions import interaction_blocks
from rateplan.documents.manual.layout import exposure, factor_table, lookup_table, offered, titled_owners
from rateplan.documents.names import coverage_title, line_titles, lookup_labels, page_headings, rate_format
from rateplan.documents.view import Block, Column, PrintedTable, Section, Series
from rateplan.plan.lines import line_name
from rateplan.plan.pages import Page


def rate_pages(build: Build) -> Section:
    pages = [Section(title, _blocks(build, page), label=label) for page, label, title in page_headings(build)]
    return Section("Rate pages", sections=[_base_rates(build), *pages, *_lookups(build)])


def _lookups(build: Build) -> list[Section]:
    plan = build.plan
    titles = line_titles(plan)
    labels = lookup_labels(build)
    sections = []
    for table in plan.lookups:
        title = titles[line_name("lookup", table.name)]
        sections.append(Section(title, [lookup_table(plan, table, title)], label=labels[table.name]))
    return sections


def _base_rates(build: Build) -> Section:
    plan = build.plan
    rates = list(plan.base_rates.values())
    titles = [coverage_title(plan, name) for name in plan.base_rates]
    formats = [rate_format(build, rate) for rate in rates]
    return Section("Base rates", [PrintedTable([Column("Coverage", titles), Column("Base rate", rates, formats)])])


def _blocks(build: Build, page: Page) -> list[Block]:
    if len(page.first.keys) > 1:
        return interaction_blocks(build, page)
    blocks: list[Block] = [factor_table(build, page)]
    for name in page.first.points:
        tables = {title: page.tables[owner] for owner, title in titled_owners(build.plan, page).items()}
        curves = [Series(title, offered(table.array(), table.referred)) for title, table in tables.items()]
        blocks.append(curve_chart("Factor", build.plan.variables[name], page.first, curves, exposure(build, page)))
    return blocks
