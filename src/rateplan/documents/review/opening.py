"""What a meeting wants first: what changed, who is affected, and what needs a decision."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.dislocation import headline, percent_histogram, uncapped_words
from rateplan.documents.formats import CHANGE, COUNT, FACTOR, SHARE, TEXT, money
from rateplan.documents.names import coverage_title, element_title, page_labels, page_title, phrase, rate_format
from rateplan.documents.redline import changed_lookups, changed_rules
from rateplan.documents.segments import moving_segments
from rateplan.documents.view import Block, Bullets, Column, KeyFigures, PrintedTable, Section, columns
from rateplan.errors import counted
from rateplan.plan.pages import Page

MAX_TABLES = 10
MAX_DECISIONS = 25
LEAST_CHANGE = 5e-4  # a smaller change would print as 0.0%
QUESTIONS = {  # by check, the most pressing first
    "misfit": "Trust an imported model that the data contradicts?",
    "reversal": "Accept a factor that runs against its trend?",
    "outside current to indicated": "Defend a selection beyond both the current factor and the model's?",
    "not estimated": "Select a factor that the model could not estimate?",
    "rising marginal charge": "Accept that more cover costs more for each unit?",
    "jump": "Soften a jump between bands?",
    "base": "Keep a base that is not 1.000?",
    "thin": "Trust a factor that rests on few claims?",
}


def what_changed(build: Build) -> Section:
    blocks: list[Block] = headline(build)
    blocks += [_base_rates(build), *_largest_moves(build)]
    if formulas := [*changed_rules(build), *changed_lookups(build)]:
        blocks += ["These rules and lookup tables change:", *formulas]
    judged = [entry for entry in build.plan.trail if entry.table and entry.action != "refit"]
    lines = [f"{element_title(build.plan, str(each.table))}: {each.summary} {each.reason}" for each in judged]
    if lines:
        blocks += ["Judgment has been applied here:", Bullets(list(dict.fromkeys(lines)))]
    return Section("What changed", blocks)


def who_is_affected(build: Build) -> Section | None:
    effect = build.dislocation
    if effect is None:
        return None
    counts = effect.groups["policies"]
    labels = {"increase": "Pay more", "decrease": "Pay less", "no change": "Pay the same"}
    figures = {label: (counts[group] / effect.policies, SHARE) for group, label in labels.items()}
    blocks: list[Block] = [KeyFigures(figures), f"Shares of {effect.policies:,.0f} policies, {uncapped_words(build)}."]
    segments = moving_segments(build)
    return Section("Who is affected", [*blocks, percent_histogram(build)[0]], [segments] if segments else [])


def needs_a_decision(build: Build) -> Section:
    plan = build.plan
    checks = build.checks
    if checks.empty:
        return Section("What needs a decision", ["The plan checks flagged nothing."])
    order = {check: position for position, check in enumerate(QUESTIONS)}
    ranked = checks.sort_values("check", key=lambda names: names.map(order), kind="stable")
    alike = ranked.groupby(["check", "table"], sort=False)
    found = alike.first().assign(count=alike.size()).reset_index()
    shown = found.head(MAX_DECISIONS)
    owners = [f"{coverage_title(plan, name)}, " if len(plan.coverages) > 1 else "" for name in shown["coverage"]]
    table = [
        Column("Table", [element_title(plan, name) for name in shown["table"]]),
        Column("Question", [QUESTIONS.get(check, check) for check in shown["check"]]),
        Column("Places", shown["count"], COUNT),
        Column("The first of them", owners + shown["cell"] + ": " + shown["message"]),
    ]
    notes = []
    if len(found) > len(shown):
        notes.append(f"The first {len(shown)} of {len(found):,}. Each table's section has its own.")
    text = f"{counted(len(found), 'question')} from the plan checks. To change a factor, type it into review.xlsx."
    return Section("What needs a decision", [text, PrintedTable(table, notes=notes)])


def _base_rates(build: Build) -> str:
    currency = build.spec.documents.currency
    rates = []
    for name, rate in build.plan.base_rates.items():
        text = rate_format(build, rate).show(rate, currency)
        if len(build.plan.coverages) > 1:
            text += f" for {coverage_title(build.plan, name)}"
        rates.append(text)
    return f"The proposed base rate is {phrase(rates)}."


def _largest_moves(build: Build) -> Iterator[PrintedTable]:
    """A table of each rating table's largest change. Those that move the most premium between risks come first."""
    if not build.current or not build.plan.pages:
        return
    moves = pd.DataFrame([_largest_move(build, page) for page in build.plan.pages])
    moves = moves[moves["change"].abs() > LEAST_CHANGE]
    if moves.empty:
        return
    ranked = moves.assign(size=moves["change"].abs()).sort_values(["moved", "size"], ascending=False, kind="stable")
    shown = ranked.head(MAX_TABLES)
    largest = columns(
        shown,
        "Its largest change",
        cell=("At", TEXT),
        current=("Current", FACTOR),
        selected=("Selected", FACTOR),
        change=("Change", CHANGE),
    )
    title = "The tables that change"
    if len(moves) > len(shown):
        title += f" most, of {len(moves)}"
    notes = []
    if shown["moved"].notna().any():
        notes.append("Premium moved adds up the rises and the falls that the table alone makes, before any cap.")
    yield PrintedTable(
        [*columns(shown, table=("Table", TEXT), moved=("Premium moved", money(0))), *largest], title, notes=notes
    )


def _largest_move(build: Build, page: Page) -> dict[Hashable, object]:
    plan = build.plan
    frame = build.diagnosis.page(page).reindex(columns=["current", "selected", "change", "impact"])
    at = int(np.argmax(frame["change"].abs().where(frame["current"].notna()).fillna(0).to_numpy()))
    owner, *labels = frame.index[at]
    if len(page.tables) > 1:
        labels.insert(0, coverage_title(plan, owner))
    return frame.iloc[at].to_dict() | {
        "table": f"{page_title(plan, page)} ({page_labels(build)[page.name]})",
        "cell": ", ".join(labels),
        "moved": frame["impact"].abs().sum(min_count=1),
        "change": frame["change"].iloc[at] if pd.notna(frame["current"].iloc[at]) else 0.0,
    }
