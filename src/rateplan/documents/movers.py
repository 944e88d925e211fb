"""The policies that move most, explained factor by factor and never identified."""

import pandas as pd

from rateplan.documents.formats import CHANGE, money
from rateplan.documents.names import element_title, premium_format
from rateplan.documents.view import Block, Column, Section, Table
from rateplan.impact.dislocation import Dislocation
from rateplan.plan.plan import Plan

SHOWN = 3


def largest_movers(plan: Plan, effect: Dislocation) -> Section | None:
    if (movers := effect.movers).empty:
        return None
    blocks: list[Block] = [
        "Uncapped. Each effect is the change that one element makes to the policy's premium, and the effects "
        "compound to its change. A policy with several risks is described by the one with the most premium."
    ]
    for ranking, leaders in movers.groupby(level="ranking", sort=False):
        blocks.append(_ranking(plan, str(ranking).capitalize(), leaders.head(SHOWN)))
    return Section("Largest movers", blocks)


def _ranking(plan: Plan, title: str, leaders: pd.DataFrame) -> Table:
    policies = [policy for _, policy in leaders.iterrows()]
    parts = [(label[0], label[1]) for label in leaders.columns]
    described = [name for part, name in parts if part == "profile"]
    moved = [name for part, name in parts if part == "effect" and leaders[part, name].abs().max() > 0]
    names = list(dict.fromkeys([*(name for name in moved[:1] if name not in described), *described, *moved]))
    figures = {"current": "Current premium", "proposed": "Proposed premium", "amount": "Change in amount"}
    premium = premium_format(plan)
    formats = [premium, premium, money(premium.decimals, signed=True), *[CHANGE] * (len(names) + 1)]
    shown = [Column("Element", [*figures.values(), *(element_title(plan, name) for name in names), "Change"])]
    for rank, policy in enumerate(policies, 1):
        levels = ["", "", "", *(policy.get(("profile", name)) for name in names), ""]
        effects = [policy.get(("effect", name)) for name in names]
        amounts = [*(policy["policy", name] for name in figures), *effects, policy["policy", "change"]]
        shown += [
            Column("Rated as", levels, group=f"Rank {rank}"),
            Column("Effect", amounts, formats, group=f"Rank {rank}"),
        ]
    return Table(shown, title, total=True)
