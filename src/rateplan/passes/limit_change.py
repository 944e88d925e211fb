"""Limit each level's premium change, and let the other levels make up the target."""

from dataclasses import replace

import numpy as np

from rateplan.errors import InputError
from rateplan.passes.balance import balance
from rateplan.passes.selecting import Selected, Subject
from rateplan.plan.decimals import Array
from rateplan.plan.steps import Cap
from rateplan.plan.tabulate import round_plan
from rateplan.spec.revision import SelectionSpec

MAX_ROUNDS = 15
SETTLED = 1e-5


def limit_change(subject: Subject, selection: SelectionSpec) -> Selected:
    """Fees and minimums keep premium from following a factor in full, so the adjustment is repeated."""
    assert selection.limit_change
    cap, factors = selection.limit_change.cap, subject.factors
    if len(subject.table.keys) > 1 or subject.table.points:
        raise InputError("`limit_change` is for a table of one variable's levels or bands. Use `limit` or `move`.")
    for _ in range(MAX_ROUNDS):
        current, proposed = _premiums(subject, factors)
        moves = _moves(cap, current, proposed, subject.factors / factors)
        factors = factors * moves
        factors = factors / (factors[subject.anchors][0] if subject.anchors.any() else 1)
        if np.abs(moves - 1).max() < SETTLED:
            break
    sizes = [f"{sign}{size * 100:g}%" for sign, size in (("+", cap.up), ("−", cap.down)) if size is not None]
    return Selected(factors, f"Each level's premium change limited to {' and '.join(sizes)}.")


def _moves(cap: Cap, current: Array, proposed: Array, undo: Array) -> Array:
    """What to multiply each level by: to its limit or, for the others, to one scale that keeps the total."""
    from scipy.optimize import brentq

    def limited(scale: float) -> Array:
        return cap.apply(current, proposed * undo * scale, to_cents=False)

    def excess(log_scale: float) -> float:
        return float(limited(np.exp(log_scale)).sum() / proposed.sum() - 1)

    if not excess(-20) < 0 < excess(20):
        overall = proposed.sum() / current.sum() - 1
        raise InputError(f"the book changes by {overall:+.1%}, so its levels cannot all stay in this limit. Widen it.")
    scale = np.exp(brentq(excess, -20, 20, xtol=1e-14))
    moves: Array = np.divide(limited(scale), proposed, out=undo * scale, where=proposed > 0)
    return moves


def _premiums(subject: Subject, factors: Array) -> tuple[Array, Array]:
    """Current and proposed premium by level, with these factors unrounded in the table and the plan balanced."""
    book, sums = subject.evidence.book, np.zeros((2, len(factors)))
    assert book
    plan = round_plan(subject.plan)
    table = replace(subject.table, factors=tuple(factors.tolist()))
    plan = plan.with_coverage(plan.coverage(subject.coverage.name).with_table(table))
    plan, balances = balance(plan, book, subject.evidence.target)
    unrounded = balances[-1].target_premium / balances[-1].premium if balances else 1  # undoes the rate's rounding
    for batch in book.batches(plan):
        weights, cells = batch.weights * ~np.isnan(batch.current_by_row), table.nearest_cell(batch.proposed.risks)
        amounts = np.nan_to_num(batch.current_by_row), batch.proposed.by_row
        sums += [np.bincount(cells, weights * each, len(factors)) for each in amounts]
    return sums[0], sums[1] * unrounded
