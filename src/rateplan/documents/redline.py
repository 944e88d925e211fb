"""Every number and rule that differs from the current manual."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rateplan.compiled import Build
from rateplan.documents.formats import CHANGE, TEXT, Format, fixed
from rateplan.documents.names import coverage_title, element_title
from rateplan.documents.view import Column, Marks, Section, Table
from rateplan.errors import counted
from rateplan.plan.decimals import Array
from rateplan.plan.plan import Plan

MEASURES = {"current": "Current", "proposed": "Proposed", "restated": "Current, restated", "change": "Change"}
RESTATED = "Restated: what the current plan gives at this level, on the proposed bases. The change is from it."


def redline(build: Build) -> Section | str:
    if build.changes is None or build.rule_changes is None:
        return "No redline: a `current` plan would bring it in."
    plan = build.plan
    placed = build.changes.assign(place=build.changes.groupby(["element", "key"], sort=False).ngroup())
    neutral = (placed["status"] == "added") & (placed["proposed"] == 1) & (placed["restated"] == 1)
    numbers = placed[(placed["status"] != "same") & ~neutral]
    rules = build.rule_changes[build.rule_changes["status"] != "same"]
    text = (
        f"Against the current manual, the proposed one differs in {counted(len(numbers), 'number')} and "
        f"{counted(len(rules), 'rule')}. Deletions are struck through and additions are underlined. Whatever is not "
        "shown is unchanged"
    )
    text += ", or is a new factor of 1.000 that moves no premium." if neutral.any() else "."
    sections = [Section("Changed rules", [_rules(plan, rules)])] if len(rules) else []
    if tables := [_numbers(plan, str(element), rows) for element, rows in numbers.groupby("element", sort=False)]:
        sections.append(Section("Changed rates and factors", tables))
    return Section("Redline", [text], sections)


def _rules(plan: Plan, rows: pd.DataFrame) -> Table:
    places = zip(rows["element"], rows["key"], strict=True)
    where = Column("Rule", [f"{element_title(plan, element)}, {key}" for element, key in places])
    return Table([*_coverages(plan, rows), where, *(_measure(rows, name, TEXT) for name in ("current", "proposed"))])


def _numbers(plan: Plan, element: str, rows: pd.DataFrame) -> Table:
    restates = (rows["restated"].notna() & ~np.isclose(rows["restated"], rows["current"])).any()
    measures = [name for name in MEASURES if rows[name].notna().any() and (restates or name != "restated")]
    rows = rows.assign(key=rows["key"].replace("", "Base risk"))
    if rows["key"].duplicated().any():
        keys, shown = _by_coverage(plan, rows, measures)
    else:
        keys, formats = [*_coverages(plan, rows), Column("Level", rows["key"])], [*map(fixed, rows["decimals"])]
        shown = [_measure(rows, name, CHANGE if name == "change" else formats) for name in measures]
    return Table([*keys, *shown], element_title(plan, element), notes=[RESTATED] if restates else [], keys=len(keys))


def _by_coverage(plan: Plan, rows: pd.DataFrame, measures: list[str]) -> tuple[list[Column], list[Column]]:
    """As on the rate pages, a column for each coverage. Each level has a row for each measure."""
    levels = rows.sort_values("place")["key"].unique()
    names = np.tile(measures, len(levels))
    cells = rows.pivot(index="key", columns="coverage", values=measures).loc[levels]
    shown = []
    for coverage, decimals in rows.groupby("coverage", sort=False)["decimals"].max().items():
        number = fixed(decimals)
        formats = [CHANGE if name == "change" else number for name in names]
        values = cells.to_numpy()[:, cells.columns.get_level_values("coverage") == coverage].ravel()
        shown.append(Column(coverage_title(plan, str(coverage)), values, formats, _marks(names)))
    return [Column("Level", np.repeat(levels, len(measures))), Column("", [MEASURES[name] for name in names])], shown


def _coverages(plan: Plan, rows: pd.DataFrame) -> list[Column]:
    """A column of coverages, where there can be any doubt. One may be in the current plan alone."""
    if set(rows["coverage"]) <= ({"", *plan.base_rates} if len(plan.coverages) == 1 else {""}):
        return []
    return [Column("Coverage", [name and coverage_title(plan, name) for name in rows["coverage"]])]


def _measure(rows: pd.DataFrame, name: str, format: Format | Sequence[Format]) -> Column:
    return Column(MEASURES[name], rows[name], format, _marks(np.full(len(rows), name)))


def _marks(measures: Array) -> Marks:
    return {"deleted": measures == "current", "inserted": measures == "proposed"}
