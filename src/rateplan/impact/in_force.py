"""The risks and the premium in force in each cell of each table, and at each minimum premium."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rateplan.data.book import Batch, Book
from rateplan.decimals import Array, weighted_sum
from rateplan.impact.counterparts import current_coverages, proposed_names
from rateplan.impact.loss_ratios import loss_columns, loss_sources
from rateplan.impact.minimums import Side, minimum_sums
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.rating.rated import Rated
from rateplan.spec.revision import TargetSpec
from rateplan.tables.variables import Continuous


@dataclass(frozen=True, eq=False)
class InForce:
    """For the proposed tables, and the current ones that are dropped. An amount counts at its nearest point.

    The premium is the current one or, where the book has none, the proposed one. Of several coverages, each one's is
    before the policy's steps.
    """

    risks: dict[str, Array] = field(default_factory=dict)  # by page
    premium: dict[tuple[str, str | None], Array] = field(default_factory=dict)  # by page and coverage
    proposed: dict[str | None, float] = field(default_factory=dict)  # each coverage's whole proposed premium
    minimums: dict[tuple[str, Side], pd.DataFrame] = field(default_factory=dict)  # by each one's key, in either plan
    moves: dict[str, pd.Series] = field(default_factory=dict)  # by derived variable, the risks by old and new level

    def add_page(self, page: Page, rated: Rated, weights: Array, premiums: dict[str | None, Array]) -> None:
        cells = page.first.nearest_cell(rated.risks)
        size = len(page.first.factors)
        counted = weights * rated.on_page(page)
        self.risks[page.name] = self.risks.get(page.name, 0) + np.bincount(cells, counted, size)
        for owner in page.tables:
            earlier = self.premium.get((page.name, owner), 0)
            self.premium[page.name, owner] = earlier + np.bincount(cells, premiums[owner], size)


def dropped_pages(current: Plan, plan: Plan) -> list[Page]:
    """The current tables that no coverage of the proposed plan has."""
    kept = {page.first.name for page in plan.pages}
    return [page for page in current.pages if page.first.name not in kept]


def in_force(book: Book, plan: Plan, target: TargetSpec | None = None) -> InForce:
    """A loss-ratio `target` says where the book's expected losses come from."""
    totals = InForce()
    losses = loss_sources(book, plan, target)
    for batch in book.batches(plan, also=tuple(loss_columns(plan, losses))):
        for key, sums in minimum_sums(batch, losses).items():
            totals.minimums[key] = totals.minimums.get(key, 0) + sums
        by_row = batch.proposed.by_row if book.current is None else np.nan_to_num(batch.current_by_row)
        premiums = {owner: batch.weights * amounts for owner, amounts in _by_coverage(batch, by_row).items()}
        for page in plan.pages:
            totals.add_page(page, batch.proposed, batch.weights, premiums)
        if current := batch.current:
            for name, counts in _moves_between_levels(batch, current):
                totals.moves[name] = counts.add(totals.moves[name], fill_value=0) if name in totals.moves else counts
            names = proposed_names(current.plan, plan)
            own = {old: premiums[names.get(old, old)] for old in current.coverages}
            for page in dropped_pages(current.plan, plan):
                totals.add_page(page, current, batch.weights, own | {None: premiums[None]})
        for name, amounts in batch.proposed.coverages.items():
            totals.proposed[name] = totals.proposed.get(name, 0) + weighted_sum(batch.weights, amounts)
    return totals


def _moves_between_levels(batch: Batch, current: Rated) -> Iterator[tuple[str, pd.Series]]:
    """A tier keeps its levels, yet other points or cut-offs put risks in another."""
    plan = batch.proposed.plan
    for name in dict.fromkeys(name for page in plan.pages for name in page.first.keys if name in current.risks):
        variable = plan.variables[name]
        old = current.plan.variables[name]
        if variable.formula and not isinstance(variable, Continuous) and getattr(old, "levels", ()) == variable.levels:
            codes = [current.risks[name], batch.proposed.risks[name]]
            weights = batch.weights * batch.proposed.reading([name]) * current.reading([name])
            moved = np.flatnonzero((codes[0] != codes[1]) & (weights > 0))
            if len(moved):
                yield name, pd.Series(weights[moved]).groupby([each[moved] for each in codes]).sum()


def _by_coverage(batch: Batch, by_row: Array) -> dict[str | None, Array]:
    """Each row's premium under None, and each coverage's. One premium for all is shared as the proposed one is."""
    proposed = batch.proposed.coverages
    current = current_coverages(batch)
    if len(proposed.keys() | current.keys()) == 1:
        return dict.fromkeys([None, *proposed], by_row)
    if current:
        nothing = np.zeros(len(by_row))
        return {None: by_row} | {name: np.nan_to_num(current.get(name, nothing)) for name in proposed | current}
    total = np.sum(list(proposed.values()), axis=0)
    scale = 1 if np.isnan(batch.current_by_row).all() else by_row / np.where(total > 0, total, 1)
    return {None: by_row} | {name: amounts * scale for name, amounts in proposed.items()}
