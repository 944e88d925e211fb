"""The picture of a table's change, for one coverage or for all together. An interaction shows its whole factor."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.documents.change_extremes import averages_current_factors
from rateplan.documents.curves import chart_amounts, curve_chart, rated_points
from rateplan.documents.panels import Panel, at_rows
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Chart, Series, Surface, has_values
from rateplan.evidence.models import without_interaction
from rateplan.tables.table import Table
from rateplan.tables.variables import Banded, is_ordered

MAX_LEVELS = 50
MAX_LINES = 4  # of an interaction, each with a current and a proposed curve
FEW_CLAIMS = 10  # under this, a one-way result is noise that would set the chart's scale
Style = Literal["line", "dashed", "points"]


def change_chart(change: TableChange, coverage: str | None = None, *, one_way: bool = False) -> Chart:
    """Current against proposed, with any indication. `one_way` adds the data's own result to a main table."""
    table = change.page.first
    along = max(table.keys, key=lambda name: (name in table.points, len(table.keys[name])))
    chart = (_curves if along in table.points else _levels)(change, coverage, along, one_way)
    whose = change.coverage_name(coverage)
    return replace(chart, title=f"{whose}: {chart.title[0].lower()}{chart.title[1:]}") if whose else chart


def interaction_surfaces(change: TableChange, coverage: str) -> list[Surface]:
    """For a model's interaction of two amounts, the indicated factor with it and without it. Otherwise, none."""
    plan = change.plan
    table = change.page.tables[coverage]
    if not (len(table.keys) == len(table.points) == 2 and change.is_modelled) or table.referred:
        return []
    down, across = (pd.Index(points, name=plan.variables[name].title) for name, points in table.points.items())
    heights = {
        "With the interaction": change.figures(coverage, whole=True)["indicated"],
        "Without it": without_interaction(plan.variables, plan.coverage(coverage), table, change.build.fits),
    }
    return [
        Surface(title, pd.DataFrame(values.reshape(table.shape), down, across), "Factor")
        for title, values in heights.items()
    ]


def _curves(change: TableChange, coverage: str | None, along: str, one_way: bool) -> Chart:
    table = change.page.first
    figures = change.figures(coverage, whole=True)
    current = change.build.current
    earlier = [page.first.points[along] for page in (current.pages if current else ()) if along in page.first.points]
    amounts = chart_amounts(change.plan.variables[along], table, earlier, to_the_limit=current is not None)
    keys = table.keys | {along: tuple(amounts.tolist())}
    factors = change.factors_at(keys, coverage)
    lines = Table.of("", keys, factors["proposed"]).lines(along)
    series = []
    for hue, at, name in _chosen_lines(change, figures, along):
        series += [replace(each, x=amounts) for each in _series(change, at_rows(factors, lines[at]), "line", name, hue)]
    if one_way:
        series += [
            replace(each, x=rated_points(change.plan.variables[along], table))
            for each in _one_way(change, coverage, np.arange(len(table.factors)))
        ]
    volume = _volume(figures, table.lines(along))
    return curve_chart(_measure(change), change.plan.variables[along], table, series, volume)


def _levels(change: TableChange, coverage: str | None, along: str, one_way: bool) -> Chart:
    table = change.page.first
    variable = change.plan.variables[along]
    figures = change.figures(coverage, whole=True)
    lines = table.lines(along)
    count = lines.shape[1]
    title = f"{_measure(change)} by {variable.title}"
    if count > MAX_LEVELS and not is_ordered(variable):
        lines = lines[:, _foremost(figures, lines)]
        title += f", for {MAX_LEVELS} of its {count:,} levels"
    is_banded = isinstance(variable, Banded)
    series = []
    for hue, at, name in _chosen_lines(change, figures, along):
        style: Style = "line" if is_banded or hue is not None else "points"  # the dots of several lines would mingle
        drawn = _series(change, at_rows(figures, lines[at]), style, name, hue)
        series += [replace(each, steps=is_banded) for each in drawn]
    if one_way:
        series += _one_way(change, coverage, lines[0])
    axis = table.variables.index(along)
    labels = table.labels(change.plan.variables)
    names = [labels[cell][axis] for cell in lines[0]]
    return Chart(title, names, series, variable.title, _measure(change), volume=_volume(figures, lines), reference=1)


def _measure(change: TableChange) -> str:
    return "Whole factor" if change.adjusts else "Factor"


def _chosen_lines(change: TableChange, figures: Panel, along: str) -> list[tuple[int | None, int, str]]:
    """The hue, position and name of each line to draw. Of too many, they are some of those that change."""
    table = change.page.first
    lines = table.lines(along)
    chosen = np.arange(len(lines))
    most = MAX_LINES if has_values(figures["current"]) else 2 * MAX_LINES
    moved = figures["moved"][lines].any(axis=1)
    if len(chosen) > most and moved.any():
        chosen = chosen[moved]
    chosen = np.unique(chosen[np.linspace(0, len(chosen) - 1, most).round().astype(int)])
    labels = table.labels(change.plan.variables)
    titles = [change.plan.variables[name].title for name in table.keys]
    others = [at for at, name in enumerate(table.keys) if name != along]
    names = [", ".join(f"{titles[axis]} {labels[lines[at, 0]][axis]}" for axis in others) for at in chosen]
    return [(hue if len(chosen) > 1 else None, int(chosen[hue]), name) for hue, name in enumerate(names)]


def _series(change: TableChange, figures: Panel, style: Style, line: str, hue: int | None) -> list[Series]:
    """Those of one line of the table. Among several lines, there is room only for current and proposed."""
    has_current = has_values(figures["current"]) and change.status != "unchanged"
    current = "Current, averaged" if averages_current_factors(change) else "Current"
    before = Series(current, figures["current"], "dashed" if style == "line" else style, hue=1)
    after = Series("Proposed" if change.build.current else "Selected", figures["proposed"], style, hue=0)
    if line and (change.is_dropped or not has_current):
        return [replace(before if change.is_dropped else after, name=line, style=style, hue=None)]
    if line:
        pair = [replace(each, name=f"{line}: {each.name.lower()}") for each in (before, after)]
        return pair if hue is None else [replace(each, hue=hue) for each in pair]
    if change.is_dropped and not has_values(figures["proposed"]):
        return [before]
    series = [before, after] if has_current else [after]
    if change.is_modelled:
        low, high = (figures[name] if has_values(figures[name]) else None for name in ("low", "high"))
        if change.figures()["departs"].any():
            series.append(Series("Indicated", figures["indicated"], style, low, high, hue=2))
        else:
            series[-1] = replace(after, name=f"{after.name}, as indicated", low=low, high=high)
    return series


def _one_way(change: TableChange, coverage: str | None, cells: Array) -> list[Series]:
    """The data has one for a single coverage."""
    owners = [coverage] if coverage else list(change.page.tables)
    if change.build.experience is None or change.is_dropped or len(owners) > 1 or len(change.page.first.keys) > 1:
        return []
    frame = change.build.diagnosis.of(owners[0], change.page.tables[owners[0]]).iloc[cells]
    if "one_way" not in frame:
        return []
    credible = frame["claims" if "claims" in frame else "actual"] >= FEW_CLAIMS
    return [Series("One-way", frame["one_way"].where(credible), "points", hue=3)] if credible.any() else []


def _foremost(figures: Panel, lines: Array) -> Array:
    """The positions of the levels to chart: those that change, then those with the most business."""
    volume = _volume(figures, lines)
    business = np.asarray(volume.values) if volume else np.zeros(lines.shape[1])
    moved = figures["moved"][lines].any(axis=0)
    return np.sort(np.lexsort((-business, ~moved))[:MAX_LEVELS])


def _volume(figures: Panel, lines: Array) -> Series | None:
    for name, title in {"risks": "Risks in force", "exposure": "Exposure"}.items():
        if has_values(figures[name]):
            return Series(title, figures[name][lines].sum(axis=0))
    return None
