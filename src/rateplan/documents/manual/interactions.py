"""What the manual adds to a table of several variables: its combined view, its whole effect and its charts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.diagnosed import Build
from rateplan.documents import view
from rateplan.documents.curves import chart_amounts, curve_chart
from rateplan.documents.formats import FACTOR, NUMBER
from rateplan.documents.manual.layout import (
    PageLayout,
    exposure,
    in_matrices,
    offered,
    shortest_variable,
    tables_within,
    titled_owners,
    with_holes,
)
from rateplan.documents.names import alike, combined_format, coverage_column, coverages_title, in_words, phrase
from rateplan.documents.view import Block, Column, Series, Surface
from rateplan.plan.frames import charged_at, combined, parts
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table, grid

MAX_IN_WORDS = 8
MAX_CURVES = 12
COMBINED_NOTE = (
    "The adjustments times the tables of their own variables, against the base risk. This view is for reading: "
    "premiums use the printed tables."
)


def interaction_views(build: Build, page: Page) -> list[Block]:
    """A table that several coverages share has no one combined view, and is charted as it stands."""
    plan = build.plan
    within = tables_within(build, page)
    blocks: list[Block] = []
    combines = bool(within) and None not in page.tables and len(titled_owners(plan, page)) == len(page.tables)
    if combines:
        pieces = in_matrices(plan, page)
        for piece in pieces:
            whose = f": {coverages_title(plan, piece.tables)}" if len(pieces) > 1 else ""
            blocks.append(_combined_view(plan, piece, f"Combined view{whose}"))
        blocks += _whole_effect(plan, page)
    for owners, table in alike(page).items():
        factors = _combined(plan, owners[0], table) if combines else offered(table.array(), table.referred)
        charged = parts(plan.coverage(owners[0]), table) if combines else [table]
        whose = f" of {coverages_title(plan, owners)}" if len(alike(page)) > 1 else ""
        measure = f"{'Combined factor' if combines else 'Factor'}{whose}"
        blocks += _charts(plan, charged, factors, measure, exposure(build, page))
    return blocks


def _combined(plan: Plan, owner: str | None, table: Table, of: str | None = None) -> Array:
    """The combined factors, and NaN where any of their tables is not offered."""
    coverage = plan.coverage(owner)
    factors = combined(plan.variables, coverage, table, of=of)
    for part in (part for part in parts(coverage, table) if part.referred):
        factors = np.where(part.refers(grid(table.keys, plan.variables)), np.nan, factors)
    return factors


def _combined_view(plan: Plan, page: Page, heading: str) -> view.PrintedTable:
    layout = replace(PageLayout.of(plan, page), additional=())
    shown: list[Column] = []
    for owner, title in titled_owners(plan, page).items():
        factors = _combined(plan, owner, page.tables[owner])
        cells = with_holes(factors, np.flatnonzero(np.isnan(factors)).tolist(), page.first.unprinted)
        shown += layout.columns(cells, combined_format(plan, page), layout.across.title if layout.across else title)
    shown = [replace(column, shaded=not page.first.points) for column in shown]
    return layout.beside_keys(shown, heading, [COMBINED_NOTE])


def _whole_effect(plan: Plan, page: Page) -> list[view.PrintedTable]:
    """What the shortest variable is worth at each level of the others or, where there are many, at its extremes."""
    subject = shortest_variable(plan, page.first)
    off_base = np.flatnonzero(~page.first.at_base(plan.variables)[:, page.first.variables.index(subject.name)])
    printed = np.setdiff1d(off_base, page.first.unprinted)
    labels = page.first.labels(plan.variables)
    many = len(printed) > MAX_IN_WORDS
    rows = []
    for owner, table in page.tables.items():
        factors = _combined(plan, owner, table, subject.name)
        cells = printed[~np.isnan(factors[printed])]
        chosen = [cells[factors[cells].argmin()], cells[factors[cells].argmax()]] if many and len(cells) else cells
        rows += [(owner, labels[cell], factors[cell]) for cell in chosen]
    if not rows:
        return []
    owners, keys, effects = zip(*rows, strict=True)
    shown = coverage_column(plan, owners)
    shown += [Column(plan.variables[name].title, [key[at] for key in keys]) for at, name in enumerate(page.first.keys)]
    shown += [Column("Factor", effects, FACTOR), Column("In words", [in_words(each) for each in effects], NUMBER)]
    title = f"The whole effect of {subject.title}, against {subject.label(subject.base)}"
    if many:
        title += ", at its lowest and highest"
    return [
        view.PrintedTable(
            shown, title, notes=["Its own factor times the adjustment. Other variables are at their base."]
        )
    ]


def _charts(plan: Plan, charged: list[Table], factors: Array, measure: str, volume: Series | None) -> list[Block]:
    """A fan of curves for one amount, or a surface for two. The last of the `charged` tables is the page's own."""
    table = charged[-1]
    variables = [plan.variables[name] for name in table.keys]
    if len(table.points) == len(variables) == 2 and not np.isnan(factors).any():
        rows, columns = (pd.Index(table.points[each.name], name=each.title) for each in variables)
        title = f"{measure} by {phrase(each.title for each in variables)}"
        return [Surface(title, pd.DataFrame(factors.reshape(table.shape), rows, columns), measure)]
    if len(table.points) != 1:
        return []
    axis = table.variables.index(next(iter(table.points)))

    def by_point(values: Array) -> Array:
        return np.moveaxis(values.reshape(table.shape), axis, -1).reshape(-1, table.shape[axis])

    others = variables[:axis] + variables[axis + 1 :]
    labels = dict.fromkeys(cell[:axis] + cell[axis + 1 :] for cell in table.labels(plan.variables))
    names = [", ".join(f"{each.title} {label}" for each, label in zip(others, cell, strict=True)) for cell in labels]
    along = variables[axis].name
    amounts = chart_amounts(plan.variables[along], table)
    sampled = charged_at(charged, table.keys | {along: tuple(amounts.tolist())}, plan.variables)
    lines = sampled.array()[sampled.lines(along)]
    curves = [Series(name, values, x=amounts) for name, values in zip(names, lines, strict=True)]
    total = replace(volume, values=by_point(np.asarray(volume.values)).sum(axis=0)) if volume else None
    return [curve_chart(measure, variables[axis], table, curves[:: -(-len(curves) // MAX_CURVES)], total)]
