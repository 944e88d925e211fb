"""A table's change in rows and columns, with coverages side by side."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.documents.change_extremes import averages_current_factors, trades_few_values
from rateplan.documents.formats import CHANGE, COUNT, WHOLE_MONEY, Format, fixed
from rateplan.documents.manual.layout import related, shortest_variable
from rateplan.documents.measures import NOT_OFFERED
from rateplan.documents.names import amount_word, combined_format, phrase
from rateplan.documents.panels import Panel, Panels, at_rows, total_of
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Column, FactorCell, PrintedTable, has_values
from rateplan.tables.variables import Variable, is_ordered

LARGE = 30  # rows
CROWDED = 6  # coverages; beside more, a page has room for two other columns
MAX_AMOUNTS = 8  # of a curve, in a grid that is in brief
INDICATION = {"indicated": "Indicated", "low": "95% low", "high": "95% high"}
WHOLE_FIGURES = ["current", "proposed", "change"]
COMPARED = ["as_printed", "current", "change"]
TOGETHER = "{name}: the average of the coverages' factors, weighted by their {weight}."
RESTATED = (
    "Current is restated: it is what the current plan charges the risks of this row, against the proposed base. "
    "The change is from it."
)
AVERAGE = "Where a row takes in several current factors, Current is their average, and some risks move further."
NOT_AVERAGED = "A level that stays is not averaged over the values that are reassigned to it."
WHOLE = "The adjustment times the factors of its own variables, as filed and against the base risk."
WHOLE_AVERAGE = "A current whole factor is averaged as a whole, so it may differ from the product of the averages."
NEAREST = "Each risk counts at the nearest printed amount."


def change_tables(
    change: TableChange, coverage: str | None = None, *, in_brief: bool = False, reasons: Sequence[str | None] = ()
) -> list[PrintedTable]:
    """For one coverage, or for all side by side. An interaction leads with the grid of its whole factor.

    `in_brief` leaves out the coverages that do not change and, of a large table, the rows that do not.
    `reasons` has an entry for each cell.
    """
    table = factor_rows(change, coverage, in_brief=in_brief, reasons=reasons)
    if len(change.page.first.keys) == 1 or change.is_dropped:
        return [table]
    title = "The adjustments" if change.adjusts else "The factors"
    return [whole_grid(change, coverage, in_brief=in_brief), replace(table, title=title)]


def whole_grid(change: TableChange, coverage: str | None = None, *, in_brief: bool = False) -> PrintedTable:
    """An interaction's whole factor, current against proposed. The variable with the fewest levels runs across."""
    table = change.page.first
    across = shortest_variable(change.plan, table)
    panel = change.figures(coverage, whole=True)
    lines = table.lines(across.name)
    levels = list(range(lines.shape[1]))
    notes = [WHOLE] if change.adjusts else []
    if change.adjusts and averages_current_factors(change):
        notes.append(WHOLE_AVERAGE)
    is_shown = panel["printed"]
    if in_brief and len(is_shown) > LARGE and panel["moved"].any():
        is_shown = panel["moved"]
        levels = [at for at in levels if is_shown[lines[:, at]].any()]
    lines = lines[is_shown[lines].any(axis=1)]
    if in_brief and table.points and len(lines) > MAX_AMOUNTS:
        lines = lines[np.linspace(0, len(lines) - 1, MAX_AMOUNTS).round().astype(int)]
        notes.append("These are some of the rows. The next table has all that change.")
    owner = coverage or (next(iter(change.page.tables)) if len(change.page.tables) == 1 else None)
    panel = _blanked(panel, WHOLE_FIGURES, ~panel["printed"])
    panel |= {"departs": np.zeros(len(is_shown), dtype=bool), "factor_cell": _factor_cells(change, owner)}
    titles = [f"{across.title}: {across.label(key)}" for key in table.keys[across.name]]
    panels = {titles[at]: at_rows(panel, lines[:, at]) for at in levels}
    headers = {"current": "Current", "proposed": _proposed_word(change), "change": "Change"}
    keys = _key_columns(change, lines[:, 0], without=across.name)
    layout = _panels(panels, headers, combined_format(change.plan, change.page))
    whose = change.coverage_name(coverage)
    title = f"The whole factor, for {whose.lower() if coverage is None and len(change.page.tables) > 1 else whose}"
    notes += _together_note(change) if coverage is None else []
    return replace(layout.table(keys, []), title=title if whose else "The whole factor", notes=notes)


def factor_rows(
    change: TableChange,
    coverage: str | None = None,
    *,
    in_brief: bool = False,
    reasons: Sequence[str | None] = (),
    is_compact: bool = False,
) -> PrintedTable:
    """A row for each cell. An adjustment alone means little, so an interaction's change is its whole factor's.

    If it `is_compact`, a row that does not change has its factor only once, as the proposed one.
    """
    overall = change.figures(coverage)
    owners = [coverage] if coverage else list(change.page.tables)
    notes = []
    is_shown = overall["printed"]
    moved = [each for each in owners if _has_news(change, each)]
    if in_brief and change.build.current and 0 < len(moved) < len(owners):
        notes.append("No other coverage's factors change.")
        overall = overall | {name: total_of(map(change.figures, moved), name) for name in ("premium", "claims")}
        owners = moved
    if in_brief and change.build.current and len(is_shown) > LARGE and not change.is_dropped:
        is_shown = is_shown & (overall["moved"] | overall["departs"])
        if left_out := overall["printed"].sum() - is_shown.sum():
            notes.append(f"The other {left_out:,} rows do not change.")
    rows = np.flatnonzero(is_shown)
    panels = {change.coverage_name(each): at_rows(_figures(change, each), rows) for each in owners}
    if len(panels) > 1 and _are_alike(list(panels.values())):
        everyone = len(owners) == len(change.plan.coverages)
        named = "; ".join(panels) if any("," in title for title in panels) else phrase(panels)
        notes.append(f"These factors are the same for {'every coverage' if everyone else named}.")
        panels = {"": next(iter(panels.values()))}
    elif len(owners) > 1 and len(owners) == len(change.page.tables):
        together = at_rows(_figures(change, None), rows)
        panels[change.coverage_name(None)] = together | {"departs": np.zeros(len(rows), dtype=bool)}
        notes += _together_note(change)
    if is_compact and change.build.current:
        stays = np.all([~each["moved"] & ~(np.abs(each["change"]) > 1e-9) for each in panels.values()], axis=0)
        panels = {title: _blanked(each, COMPARED, stays) for title, each in panels.items()}
        notes += ["A factor that is given only as proposed does not change."] if stays.any() else []
    if change.adjusts:  # a reviewer types whole factors, and so chooses them in their grid
        for each in panels.values():
            del each["factor_cell"]
    factor = fixed(max(table.decimals for table in change.page.tables.values()))
    headers = _headers(change, list(panels.values()), factor)
    beside = _volume_columns(change, at_rows(overall, rows))
    if in_brief and len(panels) > CROWDED:
        beside = beside[-2:] if len(change.page.first.keys) == 1 else []
        if change.is_modelled and not overall["departs"].any():
            del headers["indicated"]
            notes.append(f"The {_proposed_word(change).lower()} factors are the indicated ones.")
        notes += _reason_notes(change, reasons)
    elif any(reasons):
        beside.append(Column("Reason", [reasons[row] for row in rows.tolist()]))
    layout = _panels(panels, headers, factor)
    notes += _notes(change, layout, owners, has_volume=bool(beside))
    table = layout.table(_key_columns(change, rows), beside, base=overall["base"][rows])
    return replace(table, notes=notes)


def _reason_notes(change: TableChange, reasons: Sequence[str | None]) -> list[str]:
    """Where a page has no room for a column of reasons, the rows that each one is about."""
    rows: dict[str, list[str]] = {}
    for reason, label in zip(reasons, change.page.first.labels(change.plan.variables), strict=False):
        if reason:
            rows.setdefault(reason, []).append(", ".join(label))
    return [
        f"Reason {reason}: {'; '.join(labels) if len(labels) <= LARGE else 'the highlighted rows'}."
        for reason, labels in rows.items()
    ]


def _has_news(change: TableChange, owner: str | None) -> bool:
    panel = change.figures(owner)
    return bool((panel["moved"] | panel["departs"]).any())


def _figures(change: TableChange, owner: str | None) -> Panel:
    whole = change.figures(owner, whole=True)
    return change.figures(owner) | {"change": whole["change"], "factor_cell": _factor_cells(change, owner)}


def _blanked(panel: Panel, names: Sequence[str], rows: Array) -> Panel:
    """Without these figures in the rows that a mask picks."""
    return panel | {name: np.where(rows, np.nan, panel[name]) for name in names}


def _joined(panels: Collection[Panel], names: Sequence[str]) -> Panel:
    """These figures of all the panels, one after another."""
    return {name: np.concatenate([panel[name] for panel in panels]) for name in names}


def _factor_cells(change: TableChange, owner: str | None) -> Array:
    """Those that a reviewer may change. A base stays 1.000, and only the spec changes a table that a step applies."""
    cells = np.full(len(change.page.first.factors), None)
    table = change.page.tables.get(owner)
    if owner is None or table is None or table.locked or change.is_dropped:
        return cells
    is_held = table.anchors(change.plan.variables)
    is_held[[*table.referred, *table.unprinted]] = True
    for at in np.flatnonzero(~is_held).tolist():
        cells[at] = FactorCell(table.name, owner, at)
    return cells


def _are_alike(panels: list[Panel]) -> bool:
    names = ["current", "as_printed", "indicated", "proposed", "change"]
    return all(np.array_equal(panel[name], panels[0][name], equal_nan=True) for panel in panels for name in names)


def _proposed_word(change: TableChange) -> str:
    return "Proposed" if change.build.current else "Selected"


def _headers(change: TableChange, panels: list[Panel], factor: Format) -> dict[str, str]:
    """The figures to show. One that would repeat another is left out."""
    panel = _joined(panels, ["as_printed", "current", "indicated", "departs"])
    headers = {}
    if _differ(panel["as_printed"], panel["current"], factor):
        headers["as_printed"] = "Current, as printed"
    headers["current"] = "Current"
    if change.is_modelled:
        headers |= INDICATION
    elif panel["departs"].any() and _differ(panel["indicated"], np.nan_to_num(panel["current"]), factor):
        headers["indicated"] = "Before selection"
    headers["proposed"] = _proposed_word(change)
    headers["change"] = "Whole factor's change" if change.adjusts else "Change"
    return headers


def _differ(first: Array, second: Array, factor: Format) -> bool:
    """Whether they would print differently, anywhere that both are known."""
    return bool((np.abs(first - second) > 0.5 * 10 ** -(factor.decimals or 0)).any())


def key_column(variable: Variable, labels: Collection[object]) -> Column:
    return Column(variable.title, labels, in_order=is_ordered(variable))


def _key_columns(change: TableChange, rows: Array, without: str = "") -> list[Column]:
    table = change.page.first
    labels = table.labels(change.plan.variables)
    return [
        key_column(change.plan.variables[name], [labels[row][at] for row in rows])
        for at, name in enumerate(table.keys)
        if name != without
    ]


def _volume_columns(change: TableChange, panel: Panel) -> list[Column]:
    build = change.build
    is_in_force = build.book is not None and build.book.current is not None
    shown = {
        "claims": ("Claims", COUNT),
        "risks": ("Risks in force", COUNT),
        "premium": ("Premium in force" if is_in_force else amount_word(build).capitalize(), WHOLE_MONEY),
    }
    if not has_values(panel["risks"]):
        shown = {"exposure": ("Exposure", COUNT)} | shown
    return [Column(header, panel[name], format) for name, (header, format) in shown.items() if has_values(panel[name])]


def _together_note(change: TableChange) -> list[str]:
    if len(change.page.tables) == 1:
        return []
    weight = "premium" if change.build.in_force.proposed else "base rates"
    return [TOGETHER.format(name=change.coverage_name(None), weight=weight)]


def _notes(change: TableChange, layout: Panels, owners: Collection[str | None], *, has_volume: bool) -> list[str]:
    notes = []
    panel = _joined(layout.panels.values(), ["as_printed", "current"])
    is_derived = (_has_only_current(panel) & (panel["current"] != 1)).any()
    if "as_printed" in layout.figures or (is_derived and not change.is_dropped and _has_new_cells(change)):
        notes.append(RESTATED)
    if has_values(panel["current"]) and averages_current_factors(change):
        notes.append(AVERAGE)
        if trades_few_values(change):
            notes.append(NOT_AVERAGED)
    keys = change.page.first.keys.keys()
    pages = [] if change.is_dropped else related(change.build, change.page)
    pages = [(page, label) for page, label in pages if page.tables.keys() & owners]
    if adjusting := [label for page, label in pages if page.first.keys.keys() > keys]:
        has = "has" if len(adjusting) == 1 else "have"
        notes.append(f"These factors hold where other variables are at their base. {phrase(adjusting)} {has} the rest.")
    if has_volume and change.page.first.points:
        notes.append(NEAREST)
    return notes


def _has_new_cells(change: TableChange) -> bool:
    panels = map(change.figures, change.page.tables)
    return any((_has_only_current(panel) & panel["printed"]).any() for panel in panels)


def _has_only_current(panel: Panel) -> Array:
    """The rows with a current factor that the current manual does not print."""
    return np.asarray(pd.isna(panel["as_printed"]) & pd.notna(panel["current"]))


def _panels(panels: Mapping[str, Panel], headers: Mapping[str, str], factor: Format) -> Panels:
    """With a word in each cell that is not offered, and no interval where the factor is fixed."""
    printed = {}
    for title, panel in panels.items():
        has_interval = panel["low"] < panel["high"]
        printed[title] = _blanked(panel, ["low", "high"], ~has_interval) | {
            "current": np.where(panel["was_referred"], NOT_OFFERED, panel["current"].astype(object)),
            "proposed": np.where(panel["referred"], NOT_OFFERED, panel["proposed"].astype(object)),
            "flagged": panel["departs"],
        }
    return Panels(printed, {name: (header, CHANGE if name == "change" else factor) for name, header in headers.items()})
