"""The rate pages: base rates, then each table with its base, its exposure and, for a curve, its chart."""

from dataclasses import replace

import numpy as np

from rateplan.compiled import Build
from rateplan.documents.formats import CHANGE, COUNT
from rateplan.documents.manual.interactions import interaction_blocks
from rateplan.documents.manual.layout import Layout, curve_chart, exposure, gap_marks, gap_note
from rateplan.documents.names import alike, coverage_title, page_labels, page_title, rate_format
from rateplan.documents.view import Block, Column, Section, Series, Table
from rateplan.plan.plan import Page


def rate_pages(build: Build) -> Section:
    plan, labels = build.plan, page_labels(build.plan)
    pages = [
        Section(
            page_title(plan, page),
            (interaction_blocks if len(page.first.keys) > 1 else _main)(build, page),
            label=labels[page.name],
        )
        for page in plan.pages
    ]
    return Section("Rate pages", sections=[_base_rates(build), *pages])


def _base_rates(build: Build) -> Section:
    plan, rates = build.plan, list(build.plan.base_rates.values())
    titles = [coverage_title(plan, name) for name in plan.base_rates] if len(rates) > 1 else [plan.name]
    table = Table(
        [Column("Coverage", titles), Column("Base rate", rates, [rate_format(build, rate) for rate in rates])]
    )
    return Section("Base rates", [table])


def _main(build: Build, page: Page) -> list[Block]:
    plan, shared = build.plan, len(alike(page)) == 1
    tables = (
        {"Factor": next(iter(page.tables))} if shared else {coverage_title(plan, owner): owner for owner in page.tables}
    )
    extensions = {table.each_additional.per: table for table in page.tables.values() if table.each_additional}
    layout = Layout(plan.variables, page.first.keys, tuple(extensions))
    shown = layout.key_columns()
    for header, owner in tables.items():
        (column,) = layout.factor_columns(page.tables[owner], gap_marks(plan, owner, page.tables[owner]))
        shown.append(replace(column, header=header))
    if shared and not page.first.points:
        shown.append(
            Column(
                "Credit or surcharge", page.first.array() - 1, replace(CHANGE, decimals=max(1, page.first.decimals - 2))
            )
        )
    if volume := exposure(build, page):
        shown += layout.columns(np.asarray(volume.values), COUNT, volume.name)
    blocks: list[Block] = [
        Table(shown, marks={"base": layout.base_rows}, notes=gap_note(shown) + layout.volume_note(volume))
    ]
    if page.first.points:
        curves = [Series(header, page.tables[owner].factors) for header, owner in tables.items()]
        blocks.append(curve_chart("Factor", plan.variables[page.first.variables[0]], page.first, curves, volume))
    return blocks
