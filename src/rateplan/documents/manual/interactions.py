"""The rate page of a table with several variables: its matrix, and the combined view."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.compiled import Build
from rateplan.documents import view
from rateplan.documents.formats import COUNT, fixed
from rateplan.documents.manual.layout import Layout, curve_chart, exposure, gap_marks, gap_note
from rateplan.documents.names import alike, coverages_title, in_words, phrase
from rateplan.documents.view import Block, Bullets, Column, Series, Surface
from rateplan.plan.coverage import Coverage
from rateplan.plan.decimals import Array
from rateplan.plan.frames import combined, parts
from rateplan.plan.plan import Page, Plan
from rateplan.plan.tables import Table

MOST_BESIDE = 5  # columns of exposure beside the factors; past that, their total
MOST_IN_WORDS = 8
MOST_CURVES = 12


def interaction_blocks(build: Build, page: Page) -> list[Block]:
    plan, volume = build.plan, exposure(build, page)
    blocks: list[Block] = []
    for owners, table in alike(page).items():
        title = coverages_title(plan, owners) if len(plan.coverages) > 1 else ""
        blocks.append(_matrix(plan, owners[0], table, title, volume))
        if owners[0] and len(owners) == 1 and len(parts(coverage := plan.coverage(owners[0]), table)) > 1:
            blocks += _combined_view(plan, coverage, table, f"{title}: combined" if title else "Combined", volume)
        elif table.points:
            blocks += _charts(Layout(plan.variables, table.keys), table, table.array(), "Factor", volume)
    return blocks


def _matrix(plan: Plan, owner: str | None, table: Table, title: str, volume: Series | None) -> view.Table:
    layout = Layout(plan.variables, table.keys, (table.each_additional.per,) if table.each_additional else ())
    factors = layout.factor_columns(table, gap_marks(plan, owner, table))
    shown = [*layout.key_columns(), *(replace(column, shaded=not layout.additional) for column in factors)]
    if volume and len(factors) <= MOST_BESIDE:
        shown += layout.columns(np.asarray(volume.values), COUNT, volume.name)
    elif volume:
        shown.append(Column(volume.name, layout.matrix(np.asarray(volume.values)).sum(axis=1), COUNT))
    notes = gap_note(factors) + layout.volume_note(volume)
    return view.Table(shown, title, {"base": layout.base_rows}, notes=notes, keys=len(layout.down))


def _combined_view(plan: Plan, coverage: Coverage, table: Table, title: str, volume: Series | None) -> Iterator[Block]:
    layout = Layout(plan.variables, table.keys)
    assert layout.across
    across, factors = plan.variables[layout.across], combined(plan.variables, coverage, table)
    shown = [replace(each, shaded=True) for each in layout.columns(factors, fixed(table.decimals), across.title)]
    note = "The table above times the tables of its own variables, against the base risk. Not used in rating."
    yield view.Table(
        [*layout.key_columns(), *shown],
        f"{title} view",
        {"base": layout.base_rows},
        notes=[note],
        keys=len(layout.down),
    )
    yield f"The whole effect of {across.title}, against {across.label(across.base)}:"
    yield Bullets(_in_words(plan, coverage, table, across.name))
    yield from _charts(layout, table, factors, f"{title} factor", volume)


def _in_words(plan: Plan, coverage: Coverage, table: Table, of: str) -> list[str]:
    """What one variable is worth at each level of the others or, where there are many, at its extremes."""
    factors, labels = combined(plan.variables, coverage, table, of=of), table.labels(plan.variables)
    cells = np.flatnonzero(~table.at_base(plan.variables)[:, table.variables.index(of)])
    chosen = dict.fromkeys(cells.tolist(), "")
    if len(cells) > MOST_IN_WORDS:
        chosen = {cells[factors[cells].argmin()]: " (the lowest)", cells[factors[cells].argmax()]: " (the highest)"}
    sentences = []
    for cell, rank in chosen.items():
        at = dict(zip(table.keys, labels[cell], strict=True))
        own = f"{plan.variables[of].title} {at.pop(of)}"
        where = phrase(f"{plan.variables[name].title} is {label}" for name, label in at.items())
        sentences.append(
            f"{own} where {where}: {fixed(table.decimals).show(factors[cell])}, {in_words(factors[cell])}{rank}."
        )
    return sentences


def _charts(layout: Layout, table: Table, factors: Array, measure: str, volume: Series | None) -> list[Block]:
    """A fan of curves for one amount, or a surface for two."""
    variables = [layout.variables[name] for name in table.keys]
    if len(table.points) == len(variables) == 2:
        axes = [pd.Index(table.points[each.name], name=each.title) for each in variables]
        return [Surface(measure, pd.DataFrame(factors.reshape(table.shape), *axes), measure)]
    if len(table.points) != 1:
        return []
    axis = table.variables.index(layout.curves[0])

    def by_point(values: Array) -> Array:
        return np.moveaxis(values.reshape(table.shape), axis, -1).reshape(-1, table.shape[axis])

    others = variables[:axis] + variables[axis + 1 :]
    labels = dict.fromkeys(cell[:axis] + cell[axis + 1 :] for cell in table.labels(layout.variables))
    names = [", ".join(f"{each.title} {label}" for each, label in zip(others, cell, strict=True)) for cell in labels]
    curves = [Series(name, values) for name, values in zip(names, by_point(factors), strict=True)]
    total = volume and replace(volume, values=by_point(np.asarray(volume.values)).sum(axis=0))
    return [curve_chart(measure, variables[axis], table, curves[:: -(-len(curves) // MOST_CURVES)], total)]
