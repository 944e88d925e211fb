"""The policies that move most, explained factor by factor and never identified."""

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, money
from rateplan.documents.names import premium_format, stage_title
from rateplan.documents.view import Block, Column, PrintedTable, Section
from rateplan.impact.dislocation import Dislocation
from rateplan.impact.rollup import BASE_RATE

SHOWN = 3
PREMIUMS = {"current": "Current premium", "proposed": "Proposed premium", "amount": "Change in amount"}


def largest_movers(build: Build, effect: Dislocation) -> Section | None:
    if (movers := effect.movers).empty:
        return None
    sentences = ["Before any cap. A policy with several risks is described by the one with the most premium."]
    if effect.rollup is None:
        sentences.append("Only the current premium is known, not the current plan, so a change cannot be split up.")
    else:
        sentences.append("Each element's percentage is its effect on the premium, and they compound to the change.")
    blocks: list[Block] = [" ".join(sentences)]
    for ranking, leaders in movers.groupby(level="ranking", sort=False):
        title = str(ranking).capitalize().replace("dollar ", "amount of ")
        blocks.append(_ranking(build, title, leaders.head(SHOWN)))
    return Section("Largest movers", blocks)


def _ranking(build: Build, title: str, leaders: pd.DataFrame) -> PrintedTable:
    plan = build.plan
    names = _elements(leaders)
    premium = premium_format(plan)
    formats = [premium, premium, money(premium.decimals, signed=True), *[CHANGE] * (len(names) + 1)]
    shown = [Column("Element", [*PREMIUMS.values(), *(stage_title(build, name) for name in names), "Change"])]
    for rank, (_, policy) in enumerate(leaders.iterrows(), 1):
        levels = [""] * len(PREMIUMS) + [policy.get(("profile", name)) for name in names] + [""]
        effects = [policy.get(("effect", name)) for name in names]
        amounts = [*(policy["policy", name] for name in PREMIUMS), *effects, policy["policy", "change"]]
        shown.append(Column("Rated as", levels, group=f"Rank {rank}"))
        shown.append(Column("Premium", amounts, formats, group=f"Rank {rank}"))
    return PrintedTable(shown, title, total=True)


def _elements(leaders: pd.DataFrame) -> list[str]:
    """The base rate, the variables, then whatever else moved one of these policies."""
    parts = [(label[0], label[1]) for label in leaders.columns]
    described = [name for part, name in parts if part == "profile"]
    moved = [name for part, name in parts if part == "effect" and leaders[part, name].any()]
    return sorted(dict.fromkeys(described + moved), key=lambda name: name != BASE_RATE)
