"""The losses that a book is expected to have, against its premium: for each coverage, and for the whole plan."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rateplan.data.book import Batch, Book
from rateplan.decimals import Array, weighted_sum
from rateplan.files.faults import Faults
from rateplan.formulas.values import failed_rows, merged, only_in
from rateplan.impact.counterparts import current_coverages
from rateplan.model.model import Model
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.rating.rated import code_variables, report_failures
from rateplan.spec.revision import TargetSpec

WHOLE_PLAN = "whole plan"
LossSources = Mapping[str, str | None]  # by coverage or WHOLE_PLAN: a column of the book, or None for the models


def loss_sources(book: Book, plan: Plan, target: TargetSpec | None = None) -> LossSources:
    """Those that a loss-ratio target goes by, and the models of each other coverage that are known to give losses."""
    goals = {name: goal for name, goal in (target.goals if target else {}).items() if goal.loss_ratio}
    sources: dict[str, str | None] = {}
    for coverage in plan.coverages:
        goal = goals.get(coverage.name) or goals.get(None)
        if goal and goal.losses and (coverage.name in goals or len(plan.coverages) == 1):
            sources[coverage.name] = goal.losses
        elif (goal and not goal.losses) or (_gives_losses(coverage.models) and _can_rate(book, plan, coverage)):
            sources[coverage.name] = None
    if None in goals and goals[None].losses:
        sources[WHOLE_PLAN] = goals[None].losses
    return sources


def loss_columns(plan: Plan, sources: LossSources) -> list[str]:
    """What must be read of the book for these losses."""
    modelled = [plan.coverage(name) for name, column in sources.items() if column is None]
    variables = [name for coverage in modelled for name in sorted(plan.needs(coverage, indicated=True))]
    return [*filter(None, sources.values()), *plan.columns_of(variables)]


def modelled_losses(batch: Batch, coverage: Coverage, faults: Faults) -> Array:
    """Each row's indicated rate: 0 without the coverage, and NaN where the models cannot rate it."""
    rated = batch.proposed
    plan = rated.plan
    covered = rated.covered[coverage.name]
    has = np.ones(len(batch.rows), dtype=bool) if covered is None else covered
    risks, failures = code_variables(plan, batch.rows, plan.needs(coverage, indicated=True) - rated.risks.keys())
    failed = only_in(merged(failures.values()), has)
    report_failures(failed, batch.rows, faults)
    rates = np.where(has, plan.exact[coverage.name].rate(rated.risks | risks), 0.0)
    return np.where(failed_rows(failed), np.nan, rates) if failed else rates


def row_losses(batch: Batch, sources: LossSources) -> dict[str, Array]:
    """Each row's expected losses, by coverage and for the whole plan, as far as they are known."""
    rated = batch.proposed
    losses = {
        name: batch.rows.numbers(column, Faults())
        if column
        else modelled_losses(batch, rated.plan.coverage(name), Faults())
        for name, column in sources.items()
    }
    if losses.keys() == rated.coverages.keys():
        losses[WHOLE_PLAN] = sum(losses.values(), start=np.zeros(len(batch.rows)))
    return losses


def loss_sums(batch: Batch, sources: LossSources) -> pd.DataFrame:
    """Losses and premium, and the same two over the policies whose current premium is known."""
    rated = batch.proposed
    losses = row_losses(batch, sources)
    proposed = rated.coverages | {WHOLE_PLAN: rated.by_row}
    current = current_coverages(batch) | {WHOLE_PLAN: batch.current_by_row}
    sums = {}
    for name, amounts in losses.items():
        before = current.get(name, np.full(len(amounts), np.nan))
        known = ~np.isnan(before)
        sums[name] = {
            "losses": weighted_sum(batch.weights, amounts),
            "premium": weighted_sum(batch.weights, proposed[name]),
            "compared_losses": weighted_sum(batch.weights * known, amounts),
            "current": weighted_sum(batch.weights, np.nan_to_num(before)),
        }
    return pd.DataFrame.from_dict(sums, orient="index")


def loss_ratios(sums: pd.DataFrame, capped_premium: float | None) -> pd.DataFrame | None:
    """A coverage whose losses are not known for every row is left out."""
    if (sums := sums.dropna()).empty:
        return None
    frame = sums[["losses", "premium"]].rename_axis("coverage")
    frame = frame.assign(
        loss_ratio=sums["losses"] / sums["premium"].where(sums["premium"] > 0),
        current_loss_ratio=sums["compared_losses"] / sums["current"].where(sums["current"] > 0),
    )
    if capped_premium and WHOLE_PLAN in frame.index:
        frame["capped_loss_ratio"] = frame["losses"].where(frame.index == WHOLE_PLAN) / capped_premium
    return frame


def _gives_losses(models: tuple[Model, ...]) -> bool:
    """A Tweedie model, or a frequency times a severity. One other model may give claims, or the cost of a claim."""
    families = [model.facts.get("family", "").lower() for model in models]
    has_severity = any(word in family for family in families for word in ("gamma", "gauss", "normal"))
    has_frequency = any(model.is_of_counts for model in models)
    return any("tweedie" in family for family in families) or (has_frequency and has_severity)


def _can_rate(book: Book, plan: Plan, coverage: Coverage) -> bool:
    """The book may lack a variable that the models have and the filed plan has dropped."""
    further = [name for name in loss_columns(plan, {coverage.name: None}) if name not in book.columns(plan)]
    return not plan.filed_only and (not further or book.has(further))
