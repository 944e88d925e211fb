"""Every number and rule that differs from the current manual."""

import numpy as np
import pandas as pd

from rateplan.compiled import Build
from rateplan.documents.formats import CHANGE, TEXT, Format, fixed
from rateplan.documents.names import coverage_title, element_title
from rateplan.documents.view import Block, Column, Section, Table
from rateplan.errors import counted
from rateplan.plan.plan import Plan


def redline(build: Build) -> Section | str:
    if build.changes is None or build.rule_changes is None:
        return "No redline: a `current` plan would bring it in."
    plan = build.plan
    numbers, rules = (frame[frame["status"] != "same"] for frame in (build.changes, build.rule_changes))
    text = (
        f"Against the current manual, the proposed one differs in {counted(len(numbers), 'number')} and "
        f"{counted(len(rules), 'rule')}. Deletions are struck through and additions are underlined. Whatever is not "
        "shown is unchanged."
    )
    sections = []
    if len(rules):
        where = [
            ", ".join(filter(None, (element_title(plan, str(row.element)), str(row.key)))) for row in rules.itertuples()
        ]
        shown = [*_coverages(plan, rules), Column("Rule", where), *_marked(rules, TEXT)]
        sections.append(Section("Changed rules", [Table(shown)]))
    if len(numbers):
        tables: list[Block] = [_numbers(plan, str(name), rows) for name, rows in numbers.groupby("element", sort=False)]
        sections.append(Section("Changed rates and factors", tables))
    return Section("Redline", [text], sections)


def _numbers(plan: Plan, element: str, rows: pd.DataFrame) -> Table:
    formats = [fixed(places) for places in rows["decimals"]]
    keys = [*_coverages(plan, rows), *([Column("Level", rows["key"])] if any(rows["key"]) else [])]
    shown = [*keys, *_marked(rows, formats)]
    restated = rows["restated"].notna() & ~np.isclose(rows["restated"], rows["current"])
    notes = []
    if restated.any():
        shown.append(Column("Current, restated", rows["restated"], formats))
        notes.append(
            "Restated: what the current plan gives at this level, on the proposed bases. The change is from it."
        )
    return Table(
        [*shown, Column("Change", rows["change"], CHANGE)],
        element_title(plan, element),
        notes=notes,
        keys=len(keys) or 1,
    )


def _coverages(plan: Plan, rows: pd.DataFrame) -> list[Column]:
    if len(plan.coverages) == 1 and set(rows["coverage"]) <= {"", *plan.base_rates}:
        return []
    return [Column("Coverage", [name and coverage_title(plan, name) for name in rows["coverage"]])]


def _marked(rows: pd.DataFrame, format: Format | list[Format]) -> list[Column]:
    return [
        Column("Current", rows["current"], format, {"deleted": rows["current"].notna()}),
        Column("Proposed", rows["proposed"], format, {"inserted": rows["proposed"].notna()}),
    ]
