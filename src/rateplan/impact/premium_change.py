"""How premiums shift, policy by policy: totals, extremes and histograms. Shifts of batches add up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from rateplan.decimals import Array, spell

PERCENT_EDGES = np.arange(0, 101, 5) / 100
AMOUNT_EDGES = np.array(
    [0, *(size * 10**power for power in range(9) for size in (1, 2.5, 5) if size * 10**power != 2.5)]
)
GROUPS = ["decrease", "no change", "increase", "zero current premium", "no current premium"]
SAME = 1e-9


def add_up(codes: Array, size: int, weights: Array, current: Array, proposed: Array) -> pd.DataFrame:
    """Policies and premiums under each code."""
    columns = {"policies": weights, "current": weights * current, "proposed": weights * proposed}
    return pd.DataFrame({name: np.bincount(codes, values, size) for name, values in columns.items()})


def with_change(frame: pd.DataFrame) -> pd.DataFrame:
    current = frame["current"].to_numpy()
    return frame.assign(change=frame["proposed"].to_numpy() / np.where(current > 0, current, np.nan) - 1)


def movement(current: Array, proposed: Array) -> Array:
    """The change in each premium, with the floats' noise taken as none."""
    change = proposed - current
    return np.where(np.abs(change) <= SAME * current, 0.0, change)


@dataclass(frozen=True, eq=False)
class PremiumChange:
    """A policy with no current premium is counted and shown, but is in neither premium total."""

    groups: pd.DataFrame
    percent_bands: pd.DataFrame
    amount_bands: pd.DataFrame
    max_change: float
    min_change: float

    @classmethod
    def of(cls, weights: Array, current: Array, proposed: Array) -> PremiumChange:
        change = movement(current, proposed)
        rated = current > 0
        codes = np.where(rated, 1 + np.sign(change), np.where(current == 0, 3, 4)).astype(np.intp)
        groups = add_up(codes, len(GROUPS), weights, np.nan_to_num(current), proposed).set_axis(GROUPS)
        rated = rated & (weights > 0)
        if not rated.all():
            weights = weights[rated]
            current = current[rated]
            proposed = proposed[rated]
            change = change[rated]
        percent = (change / current).round(13)
        bands = [
            add_up(_band(values, edges), 2 * len(edges) + 1, weights, current, proposed)
            for values, edges in ((percent, PERCENT_EDGES), (change, AMOUNT_EDGES))
        ]
        return cls(groups, bands[0], bands[1], float(percent.max(initial=-np.inf)), float(percent.min(initial=np.inf)))

    def __add__(self, other: PremiumChange) -> PremiumChange:
        return PremiumChange(
            self.groups + other.groups,
            self.percent_bands + other.percent_bands,
            self.amount_bands + other.amount_bands,
            max(self.max_change, other.max_change),
            min(self.min_change, other.min_change),
        )

    @cached_property
    def policies(self) -> float:
        return float(self.groups["policies"].sum())

    @cached_property
    def policies_changed(self) -> float:
        return float(self.groups["policies"][["decrease", "increase", "zero current premium"]].sum())

    @cached_property
    def current_premium(self) -> float:
        return float(self.groups["current"].sum())

    @cached_property
    def proposed_premium(self) -> float:
        return float(self.groups["proposed"].drop("no current premium").sum())

    @property
    def change(self) -> float:
        return self.proposed_premium / self.current_premium - 1 if self.current_premium else np.nan

    @property
    def by_percent(self) -> pd.DataFrame:
        """Five-point bands. Each includes its end that is farther from no change."""
        return _histogram(self.percent_bands, [f"{edge:.0%}" for edge in PERCENT_EDGES])

    @property
    def by_amount(self) -> pd.DataFrame:
        return _histogram(self.amount_bands, [spell(edge, grouped=True) for edge in AMOUNT_EDGES])

    def summary(self) -> dict[str, float | None]:
        names = ("policies", "policies_changed", "current_premium", "proposed_premium", "change")
        figures = {name: getattr(self, name) for name in (*names, "max_change", "min_change")}
        figures |= {name.replace(" ", "_"): float(self.groups["policies"][name]) for name in GROUPS[3:]}
        return {name: _plain(figure) for name, figure in figures.items()}


def _plain(figure: float) -> float | None:
    """Without the floats' noise, and whole where it is."""
    figure = float(f"{figure:.14g}")
    return None if not np.isfinite(figure) else int(figure) if figure.is_integer() else figure


def _band(changes: Array, edges: Array) -> Array:
    """Bands outward from the middle one, which is no change."""
    outward = np.searchsorted(edges * (1 + SAME), np.abs(changes))
    return len(edges) + np.where(changes < 0, -outward, outward)


def _histogram(bands: pd.DataFrame, edges: list[str]) -> pd.DataFrame:
    """The bands from the lowest to the highest that holds a policy, with no change always among them."""
    inner = list(pairwise(edges[1:]))
    rises = [f"{edges[0]} to +{edges[1]}", *(f"+{low} to +{high}" for low, high in inner), f"over +{edges[-1]}"]
    falls = [f"−{edges[1]} to {edges[0]}", *(f"−{high} to −{low}" for low, high in inner), f"below −{edges[-1]}"]
    held = [*np.flatnonzero(bands["policies"]), len(edges)]
    frame = bands.set_axis(pd.Index([*falls[::-1], "no change", *rises], name="band")).iloc[min(held) : max(held) + 1]
    return with_change(frame.assign(share=frame["policies"] / (frame["policies"].sum() or 1)))
