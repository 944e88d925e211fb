"""The printed tables of one page's factors, and of a lookup."""

from dataclasses import replace

import numpy as np

from rateplan.diagnosed import Build
from rateplan.documents.formats import percent
from rateplan.documents.manual.layout import PageLayout, exposure, offered, tables_within, titled_owners
from rateplan.documents.names import gap_reasons, is_relativity, shows_base
from rateplan.documents.view import Column, PrintedTable
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table

MAX_WITH_CREDITS = 40  # levels; a longer table is only looked up in, and is kept narrow so that more fit a page
MAX_WITH_BASE = 1000  # levels; likewise, and the Definitions give the base
GAP_NOTE = "Highlighted cells (†) were not estimated by the model, for lack of data or claims, or through aliasing."


def factor_table(build: Build, page: Page, *, is_internal: bool) -> PrintedTable:
    """The filed factors. An internal document adds the exposure, and marks the cells that no data estimated."""
    plan = build.plan
    is_long_list = len(page.first.keys) == 1 and len(page.first.factors) > MAX_WITH_BASE
    layout = replace(PageLayout.of(plan, page), has_base=shows_base(build, page) and not is_long_list)
    shown: list[Column] = []
    notes = []
    for owner, title in titled_owners(plan, page).items():
        table = page.tables[owner]
        gaps = np.array(gap_reasons(plan, owner if is_internal else None, table)) != ""
        shown += layout.factor_columns(table, gaps, layout.across.title if layout.across else title)
        if gaps.any():
            notes = [GAP_NOTE]
    is_whole_curve = page.first.points and not tables_within(build, page)  # far from 1.000 nearly everywhere
    if is_whole_curve or not is_internal:
        shown = [replace(column, shaded=False) for column in shown]
    if len(shown) == 1 and _has_credits(plan, page.first):
        change = percent(min(max(1, page.first.decimals - 2), 3), signed=True)
        shown.append(Column("Credit or surcharge", offered(page.first.array(), page.first.referred) - 1, change))
    if is_internal and (volume := exposure(build, page)):
        shown += layout.volume_columns(volume)
        if page.first.points:
            notes.append(f"{volume.name}: each risk counts at the nearest printed amount.")
    return layout.beside_keys(shown, "", notes)


def _has_credits(plan: Plan, table: Table) -> bool:
    is_short_list = len(table.keys) == 1 and not table.points and len(table.factors) <= MAX_WITH_CREDITS
    return is_short_list and is_relativity(plan, table)


def lookup_table(plan: Plan, table: Table, title: str) -> PrintedTable:
    layout = replace(PageLayout.of(plan, Page(table.name, {None: table})), has_base=False)
    shown = layout.factor_columns(table, np.zeros(len(table.factors)), layout.across.title if layout.across else title)
    return layout.beside_keys(shown, "", [])
