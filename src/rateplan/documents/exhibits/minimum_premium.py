"""Support for each minimum premium: who pays it, and what they would otherwise pay."""

from itertools import pairwise

import numpy as np
import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.exhibits.memorandum import paragraphs
from rateplan.documents.formats import COUNT, SHARE, WHOLE_MONEY, money, percent
from rateplan.documents.names import coverage_title, element_title, line_titles
from rateplan.documents.view import Block, Column, Figure, PrintedTable, Section
from rateplan.formulas.tree import Name, Number
from rateplan.impact.minimums import SHARES, MinimumPremium, Side, minimums
from rateplan.plan.lines import Line
from rateplan.plan.plan import Plan

WHOLE_PREMIUM = "The figures are before any cap. The whole premium takes in the charges and steps after the minimum."
OF_A_COVERAGE = "The figures are before any cap, and are of this coverage alone."


def minimum_premium(build: Build) -> Section | str | None:
    proposed = minimums(build.plan, build.plan)
    current = minimums(build.current, build.plan) if build.current else {}
    support = paragraphs(build.spec.prose.minimum_premium)
    if not (proposed or current or support):
        return None
    if not (build.in_force.minimums or support):
        return "No support for the minimum premium: a `book`, or `minimum_premium` under `prose`, would bring it in."
    blocks: list[Block] = [*support]
    for key in proposed | current if build.in_force.minimums else ():
        stated: dict[Side, tuple[Plan, MinimumPremium]] = {}
        if build.current and key in current:
            stated["current"] = (build.current, current[key])
        if key in proposed:
            stated["proposed"] = (build.plan, proposed[key])
        blocks += _tables(build, key, stated)
    return Section("Minimum premium", blocks)


def _tables(build: Build, key: str, stated: dict[Side, tuple[Plan, MinimumPremium]]) -> list[PrintedTable]:
    plan, minimum = list(stated.values())[-1]
    line = minimum.line
    unit = "Policies" if line.scope == "policy" else "Risks"
    whose = "the policy" if line.scope == "policy" else coverage_title(plan, line.coverage)
    if line.kind == "line":
        whose = element_title(plan, line.subject)
    elif line.coverage and len(plan.coverages) == 1:
        whose = "each risk"
    sums = {side: build.in_force.minimums[key, side] for side in stated}
    figures = {side: {"Minimum": _amount(*stated[side])} | _figures(sums[side], unit, line) for side in stated}
    items = [item for item in figures[next(iter(stated))] if any(pd.notna(each[item][0]) for each in figures.values())]
    is_idle = not any(each["count"].iloc[:-1].any() for each in sums.values())
    if is_idle:
        items = items[:2]
    headers = {side: side.capitalize() if build.current else "Value" for side in stated}
    shown = [Column.of(headers[side], [each[item] for item in items]) for side, each in figures.items()]
    notes = [] if is_idle else [OF_A_COVERAGE if line.coverage else WHOLE_PREMIUM]
    if len(stated) == 1 and build.current:
        notes.append(f"Only the {next(iter(stated))} plan has this minimum.")
    summary = PrintedTable([Column("Item", items), *shown], f"The minimum for {whose}", notes=notes)
    return [summary] if is_idle else [summary, _bands(sums, unit, compared=build.current is not None)]


def _amount(plan: Plan, minimum: MinimumPremium) -> Figure:
    """The minimum, if it is one number for all."""
    least: object = minimum.least
    titles = line_titles(plan)
    title = "By formula"
    while isinstance(least, Name):
        title = f"By {titles[least.name]}" if least.name in titles else title
        line = plan.calculation[least.name]
        least = Name(line.reads[0]) if line.kind == "shared" else line.source
    if isinstance(least, Number):
        return float(least.value), money(2 if least.value % 1 else 0)
    return title, WHOLE_MONEY


def _figures(sums: pd.DataFrame, unit: str, line: Line) -> dict[str, Figure]:
    held = sums.iloc[:-1].sum(skipna=False)
    total = sums.sum()
    count = held["count"] or np.nan
    added = held["minimum"] - held["otherwise"]
    losses = held["losses"] if held["count"] else np.nan
    all_premium = "the coverage's premium" if line.coverage else "all premium"
    return {
        f"{unit} at the minimum": (held["count"], COUNT),
        f"Share of all {unit.lower()}": (held["count"] / (total["count"] or np.nan), SHARE),
        "Their premium at the minimum": (held["minimum"], WHOLE_MONEY),
        "What they would otherwise pay": (held["otherwise"], WHOLE_MONEY),
        "Average that they would otherwise pay": (held["otherwise"] / count, WHOLE_MONEY),
        "Premium that the minimum adds": (added, WHOLE_MONEY),
        f"Share of {all_premium} that it adds": (added / (total["charged"] or np.nan), percent(2)),
        "Their premium for the coverage" if line.coverage else "Their whole premium": (held["charged"], WHOLE_MONEY),
        "Their expected losses": (losses, WHOLE_MONEY),
        "Their expected loss ratio": (losses / (held["charged"] or np.nan), SHARE),
        "Left for expenses and profit, on average": ((held["charged"] - losses) / count, WHOLE_MONEY),
    }


def _bands(sums: dict[Side, pd.DataFrame], unit: str, *, compared: bool) -> PrintedTable:
    edges = [percent(0).show(share) for share in (*SHARES, 1)]
    labels = [f"under {edges[0]}", *(f"{low} to under {high}" for low, high in pairwise(edges))]
    shown = [Column("Share of the minimum", labels)]
    for side, frame in sums.items():
        held = frame.iloc[:-1]
        group = side.capitalize() if compared else ""
        average = held["otherwise"] / held["count"].where(held["count"] > 0)
        shown += [Column(unit, held["count"], COUNT, group=group), Column("Average", average, WHOLE_MONEY, group=group)]
    return PrintedTable(shown, "What they would otherwise pay")
