"""The effect of a plan on a book, as figures and data frames."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from rateplan.data.book import Book
from rateplan.decimals import without_noise
from rateplan.errors import InputError, suggest
from rateplan.files.cells import natural_order
from rateplan.impact.book_totals import MOVERS, RANKINGS, BookTotals, tally
from rateplan.impact.loss_ratios import loss_columns, loss_sources
from rateplan.impact.premium_change import PremiumChange, movement, with_change
from rateplan.impact.rollup import BASE_RATE, CURRENT, THE_REST
from rateplan.parallel import in_pairs
from rateplan.plan.plan import Plan
from rateplan.spec.revision import TargetSpec


def tally_book(book: Book, plan: Plan, target: TargetSpec | None = None) -> BookTotals:
    """A loss-ratio `target` says where the book's expected losses come from."""
    losses = loss_sources(book, plan, target)
    batches = book.batches(plan, also=tuple(loss_columns(plan, losses)))
    return reduce(add, in_pairs(lambda batch: tally(book, batch, losses), batches))


@dataclass(frozen=True, eq=False, repr=False)
class Dislocation(PremiumChange):
    """Its own figures are uncapped, and `capped` has the same ones under the plan's cap, against what was paid."""

    tally: BookTotals

    @classmethod
    def from_tally(cls, tally: BookTotals) -> "Dislocation":
        uncapped = tally.shifts["uncapped"]
        return cls(**{each.name: getattr(uncapped, each.name) for each in fields(uncapped)}, tally=tally)

    def __repr__(self) -> str:
        return f"<Dislocation of {self.policies:,.0f} policies: {self.change:+.3%}>"

    @property
    def capped(self) -> PremiumChange | None:
        return self.tally.shifts.get("capped")

    @property
    def variables(self) -> list[str]:
        return [name for topic, name in self.tally.sums if topic == "level"]

    @property
    def columns(self) -> list[str]:
        return [name for topic, name in self.tally.sums if topic == "by"]

    def by(self, name: str) -> pd.DataFrame:
        """The change by a variable's levels, or by one of the book's `by` columns. `policies` counts rows."""
        if name in self.columns:
            frame = self.tally.sums["by", name]
            frame = frame.loc[natural_order(set(frame.index))]
        elif name in self.variables:
            frame = self.tally.sums["level", name]
        else:
            hint = suggest(name, [*self.variables, *self.columns], "breakdowns")
            raise InputError(f'There is no breakdown by "{name}". {hint} Other columns go under `by`.')
        return with_change(frame[frame["policies"] > 0].rename_axis(name))

    @property
    def by_coverage(self) -> pd.DataFrame | None:
        """Before the policy's steps, and any cap. None unless each coverage's current premium is known."""
        totals = self.tally.sums["coverages", ""]
        return None if totals.empty else with_change(totals.rename_axis("coverage"))

    @property
    def coverages(self) -> dict[str, PremiumChange]:
        """Where that has several coverages, each one's own extremes and histograms, over the policies that have it."""
        return self.tally.coverages

    @property
    def rollup(self) -> pd.DataFrame | None:
        """Each changed element's part of the change, in cents that add up to it. None without a current plan."""
        totals = self.tally.sums["rollup", ""]
        if totals.empty:
            return None
        totals = totals.copy()
        totals.loc[[CURRENT, THE_REST], ""] = [self.current_premium, self.proposed_premium]
        totals = totals.round(2)
        steps = totals.diff().round(2).iloc[1:]
        frame = pd.DataFrame({"premium": totals[""], "amount": steps[""], "change": steps[""] / self.current_premium})
        frame = frame.loc[steps.index]
        if len(steps.columns) > 2:
            frame = frame.join(steps.drop(columns="").add_prefix("amount_"))
        return frame.loc[steps.any(axis=1) | (steps.index == BASE_RATE)].rename_axis("element")

    @property
    def cap_path(self) -> pd.DataFrame | None:
        """The book's premium at each renewal, until the cap has run off. None without a cap."""
        years = self.tally.sums.get(("cap", ""))
        if years is None:
            return None
        cost = years["held_back"] - years["kept_on"]
        capped = self.tally.shifts["capped"]
        premium = capped.proposed_premium + cost.iloc[0] - cost
        change = premium / premium.shift(fill_value=capped.current_premium or np.nan) - 1
        return years.assign(cost=cost, premium=premium, change=change).rename_axis("renewal")

    @property
    def competitors(self) -> pd.DataFrame:
        """Over the policies that each quotes: our premium against theirs, and the share where ours is lower."""
        sums = self.tally.sums["competitors", ""].rename_axis("name")
        ratios = {f"{ours}_position": sums[ours] / sums["competitor"] - 1 for ours in ("current", "proposed")}
        shares = {name: sums[name] / sums["policies"] for name in ("cheaper_now", "cheaper_proposed")}
        return sums.assign(**ratios, **shares)

    @property
    def movers(self) -> pd.DataFrame:
        """The top of each ranking, with no identifier. Columns are under `policy`, `profile` and `effect`.

        An effect is the change that one element makes to the policy's premium; effects compound to its change.
        """
        frame = self.tally.movers
        ranked = {}

        def part(name: str) -> pd.DataFrame:
            return frame.loc[:, frame.columns.get_level_values(0) == name].droplevel(0, axis=1)

        after = part("premium after")
        effects = (after / after.shift(axis=1) - 1).iloc[:, 1:]
        parts = {"policy": part("policy").drop(columns="row"), "profile": part("profile"), "effect": effects}
        table = pd.concat(parts, axis=1)
        for ranking, (measure, sign) in RANKINGS.items():
            values = sign * parts["policy"][measure]
            leaders = table.loc[values[values > 0].nlargest(MOVERS).index]
            ranked[ranking] = leaders.set_axis(range(1, len(leaders) + 1))
        return pd.concat(ranked, names=["ranking", "rank"])


def moving_policies(book: Book, plan: Plan) -> Iterator[pd.DataFrame]:
    """Each policy whose premium changes or is not known, with its identifier. This is not for a filing."""
    for batch in book.batches(plan):
        current = without_noise(batch.current_by_policy)
        proposed = batch.proposed.premiums
        rows = batch.policies.shared(np.arange(len(batch.rows)))
        frame = pd.DataFrame({"policy": batch.rows.column(book.policy).iloc[rows].array} if book.policy else {})
        amount = movement(current, proposed)
        frame = frame.assign(
            row=batch.rows.row_numbers[rows], current=current, proposed=proposed, amount=amount.round(9)
        )
        frame["change"] = amount / np.where(current > 0, current, np.nan)
        if batch.renewal:
            frame["capped"] = batch.capped.premiums
        if batch.renewal and book.paid_columns:
            frame["expiring"] = without_noise(batch.renewal.paid)
            amount = np.abs(amount) + np.abs(movement(batch.renewal.paid, frame["capped"].to_numpy()))
        yield frame[amount != 0]
