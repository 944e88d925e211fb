"""A plan's minimum premiums, and the business that each one holds up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from rateplan.data.book import Batch
from rateplan.decimals import Array
from rateplan.formulas.arithmetic import Floats
from rateplan.formulas.evaluation import Evaluator
from rateplan.formulas.tree import Apply, Expr, Number, names_in
from rateplan.impact.counterparts import proposed_names
from rateplan.impact.loss_ratios import WHOLE_PLAN, LossSources, row_losses
from rateplan.plan.lines import Line, line_name
from rateplan.plan.plan import Plan
from rateplan.rating.rated import Rated

Side: TypeAlias = Literal["current", "proposed"]
SHARES = (0.5, 0.75, 0.9)  # of the minimum: the edges of the bands of what would otherwise be paid
HALF_A_CENT = 0.005


@dataclass(frozen=True, eq=False)
class MinimumPremium:
    """A `minimum` step, or a named line that takes the greater of a premium and another amount."""

    line: Line
    premium: Expr  # before the minimum
    least: Expr


def minimums(plan: Plan, proposed: Plan) -> dict[str, MinimumPremium]:
    """By a key that is the same in both plans wherever it is the same minimum."""
    renamed = proposed_names(plan, proposed)
    found: dict[str, MinimumPremium] = {}
    for each in _minimums(plan):
        line = each.line
        key = line.name if line.kind == "line" else line_name("step", renamed.get(line.coverage or "", line.coverage))
        while key in found:
            key += "+"
        found[key] = each
    return found


def _minimums(plan: Plan) -> Iterator[MinimumPremium]:
    premiums = plan.calculation.following(line_name("base_rate", name) for name in plan.base_rates)
    for line in plan.calculation.of_kind("step", "line"):
        formula = line.source
        while isinstance(formula, Apply) and _passes_on(formula):
            formula = formula.arguments[formula.operator == "if"]
        if isinstance(formula, Apply) and formula.operator == "max" and len(formula.arguments) == 2:
            sides = sorted(formula.arguments, key=lambda side: premiums.isdisjoint(names_in(side)))
            are_premiums = [not premiums.isdisjoint(names_in(side)) for side in sides]
            if (line.kind == "step" or are_premiums == [True, False]) and sides[1] != Number("0"):
                yield MinimumPremium(line, *sides)


def _passes_on(formula: Apply) -> bool:
    """Whether it only rounds an amount, or gives 0 in its place."""
    return formula.operator == "round" or (formula.operator == "if" and formula.arguments[2] == Number("0"))


def minimum_sums(batch: Batch, sources: LossSources) -> dict[tuple[str, Side], pd.DataFrame]:
    """For each minimum of either plan, a row for each band of SHARES, and a last for what is not held up."""
    plans: dict[Side, Rated | None] = {"current": batch.current, "proposed": batch.proposed}
    sums = {}
    losses = None
    for side, rated in plans.items():
        for key, minimum in minimums(rated.plan, batch.proposed.plan).items() if rated else ():
            losses = row_losses(batch, sources) if losses is None else losses
            assert rated is not None
            sums[key, side] = _sums(batch, rated, minimum, losses.get(minimum.line.coverage or WHOLE_PLAN))
    return sums


def _sums(batch: Batch, rated: Rated, minimum: MinimumPremium, losses: Array | None) -> pd.DataFrame:
    """`charged` and `losses` are the whole premium's, or the coverage's if the minimum is a coverage's."""
    line = minimum.line
    is_of_policy = line.scope == "policy"
    weights = batch.policy_weights if is_of_policy else batch.weights
    values = rated.values([*names_in(minimum.premium), *names_in(minimum.least)])
    evaluator = Evaluator(values.__getitem__, Floats(is_careful=False), "")
    premium, least = (np.broadcast_to(evaluator(each).array, len(weights)) for each in (minimum.premium, minimum.least))
    charged = rated.premiums if is_of_policy else rated.coverages[line.coverage] if line.coverage else rated.by_row
    applies = np.nan_to_num(rated.amounts(line.name)) * charged != 0
    is_held = applies & (premium < least - HALF_A_CENT)
    shares = premium / np.where(is_held, least, 1)
    bands = np.where(is_held, np.searchsorted(SHARES, shares, side="right"), len(SHARES) + 1)
    if losses is None:
        losses = np.full(len(batch.rows), np.nan)
    amounts = {
        "count": applies,
        "otherwise": np.where(is_held, premium, 0),
        "minimum": np.where(is_held, least, 0),
        "charged": charged,
        "losses": rated.policies.total(losses) if is_of_policy else losses,
    }
    return pd.DataFrame({name: np.bincount(bands, weights * each, len(SHARES) + 2) for name, each in amounts.items()})
