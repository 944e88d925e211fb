"""The rate page of a table with several variables: its adjustments, and the combined view."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.compiled import Build
from rateplan.documents.formats import fixed
from rateplan.documents.manual.layout import Layout, curve_chart, exposure, factor_table, titled_owners
from rateplan.documents.names import alike, coverages_title, in_words, page_labels, phrase
from rateplan.documents.view import Block, Bullets, Column, Series, Surface
from rateplan.plan.coverage import Coverage
from rateplan.plan.decimals import Array
from rateplan.plan.frames import combined, parts
from rateplan.plan.plan import Page, Plan
from rateplan.plan.tables import Table
from rateplan.plan.variables import Variable

MOST_IN_WORDS = 8
MOST_CURVES = 12
COMBINED_NOTE = (
    "The adjustments times the tables of their own variables, against the base risk. This view is for reading: it is "
    "taken before rounding, and premiums use the printed tables."
)


def interaction_blocks(build: Build, page: Page) -> list[Block]:
    """A table that several coverages share has no one combined view, and is charted as it stands."""
    plan, labels = build.plan, page_labels(build.plan)
    beside = (each for each in plan.pages if each.tables.keys() & page.tables.keys())
    within = [labels[each.name] for each in beside if each.first.keys.keys() < page.first.keys.keys()]
    blocks: list[Block] = [f"These adjustments apply in addition to {phrase(within)}."] if within else []
    blocks.append(factor_table(build, page))
    combines = bool(within) and None not in page.tables and len(titled_owners(plan, page)) == len(page.tables)
    if combines:
        blocks += _combined_view(plan, page)
    for owners, table in alike(page).items():
        factors = combined(plan.variables, plan.coverage(owners[0]), table, "selected") if combines else table.array()
        whose = f" of {coverages_title(plan, owners)}" if len(alike(page)) > 1 else ""
        measure = f"{'Combined factor' if combines else 'Factor'}{whose}"
        blocks += _charts(plan, table, factors, measure, exposure(build, page))
    return blocks


def _combined_view(plan: Plan, page: Page) -> Iterator[Block]:
    layout = replace(Layout.of(plan, page), additional=())
    subject = layout.across or plan.variables[min(layout.down, key=lambda name: len(page.first.keys[name]))]
    shown: list[Column] = []
    sentences = []
    for owner, title in titled_owners(plan, page).items():
        coverage, table = plan.coverage(owner), page.tables[owner]
        format = fixed(max(part.decimals for part in parts(coverage, table)))
        shown += layout.columns(
            combined(plan.variables, coverage, table, "selected"), format, subject.title if layout.across else title
        )
        prefix = "" if layout.across else f"{title}: "
        sentences += [prefix + sentence for sentence in _in_words(plan, coverage, table, subject)]
    yield layout.beside_keys(
        [replace(each, shaded=not page.first.points) for each in shown], "Combined view", [COMBINED_NOTE]
    )
    if sentences:
        yield f"The whole effect of {subject.title}, against {subject.label(subject.base)}:"
        yield Bullets(sentences)


def _in_words(plan: Plan, coverage: Coverage, table: Table, subject: Variable) -> Iterator[str]:
    """What one variable is worth at each level of the others or, where there are many, at its extremes."""
    factors, labels = combined(plan.variables, coverage, table, "selected", subject.name), table.labels(plan.variables)
    cells = np.flatnonzero(~table.at_base(plan.variables)[:, table.variables.index(subject.name)])
    chosen = dict.fromkeys(cells.tolist(), "")
    if len(cells) > MOST_IN_WORDS:
        chosen = {cells[factors[cells].argmin()]: " (the lowest)", cells[factors[cells].argmax()]: " (the highest)"}
    for cell, rank in chosen.items():
        at = dict(zip(table.keys, labels[cell], strict=True))
        own = f"{subject.title} {at.pop(subject.name)}"
        where = phrase(f"{plan.variables[name].title} is {label}" for name, label in at.items())
        yield f"{own} where {where}: {fixed(table.decimals).show(factors[cell])}, {in_words(factors[cell])}{rank}."


def _charts(plan: Plan, table: Table, factors: Array, measure: str, volume: Series | None) -> list[Block]:
    """A fan of curves for one amount, or a surface for two."""
    variables = [plan.variables[name] for name in table.keys]
    if len(table.points) == len(variables) == 2:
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
    curves = [Series(name, values) for name, values in zip(names, by_point(factors), strict=True)]
    total = replace(volume, values=by_point(np.asarray(volume.values)).sum(axis=0)) if volume else None
    return [curve_chart(measure, variables[axis], table, curves[:: -(-len(curves) // MOST_CURVES)], total)]
