"""Keep each modelled coverage's total through a selection, by moving its base rate.

A table stays 1.000 at its base, so a change to its other factors would otherwise move the level of the rates, by an
amount that depends on the base.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from rateplan.decimals import Array, weighted_sum
from rateplan.impact.volumes import Exposures
from rateplan.passes.unestimated_cells import in_open_gaps
from rateplan.plan.plan import Plan
from rateplan.rating.products import table_products
from rateplan.selections.subject import Evidence


def keep_totals(before: Plan, after: Plan, evidence: Evidence, reached: Collection[str | None] = ()) -> Plan:
    """Totals are on the data or, without it, the book. Under a target they are on the book, as the target is.

    By default, the coverages `reached` are those with new entries in the trail.
    """
    reached = reached or {entry.coverage for entry in after.trail[len(before.trail) :]}
    totals = {name: np.zeros(2) for name in evidence.modelled_levels if name in reached}
    for batch in _exposures(before, after, list(totals), evidence) if totals else ():
        for name, own in _totals(before, after, list(totals), batch).items():
            totals[name] += own
    for name, (old, new) in totals.items():
        if old > 0 and new > 0:
            coverage = after.coverage(name)
            after = after.with_coverage(replace(coverage, selected_rate=coverage.selected_rate * (old / new)))
    return after


def noting_off_balances(before: Plan, after: Plan) -> Plan:
    """The plan with each base rate's move on the selection's first entry for that coverage."""
    entries = list(after.trail)
    for coverage in (each for each in after.coverages if each.models or after.zonings != before.zonings):
        ratio = coverage.selected_rate / before.coverage(coverage.name).selected_rate
        own = [at for at in range(len(before.trail), len(entries)) if entries[at].coverage == coverage.name]
        if own and ratio != 1:
            entries[own[0]] = replace(entries[own[0]], off_balance=ratio)
    return replace(after, trail=tuple(entries))


def _exposures(before: Plan, after: Plan, coverages: list[str], evidence: Evidence) -> Iterable[Exposures]:
    """Rows with every variable of these coverages or, failing that, those of the tables that changed."""
    every: set[str] = set()
    changed: set[str] = set()
    for old in map(before.coverage, coverages):
        changed |= old.when.keys()
        for table in old.tables:
            every |= table.keys.keys()
            if table != after.coverage(old.name).table(table.name):
                changed |= table.keys.keys()
    for names in (every | changed, changed):
        batches = evidence.exposures(before, sorted(names), book_first=evidence.balances)
        if batches is not None:
            return batches
    return ()


def _totals(before: Plan, after: Plan, names: list[str], batch: Exposures) -> dict[str, Array]:
    """Each coverage's total before and after.

    A cell with no claims adds nothing until it has a selected factor. One with no data is left out of both.
    """
    count = len(batch.weights)
    risks = {name: np.broadcast_to(keys, count) for name, keys in batch.as_rated(before.variables).items()}
    kept = {}
    for name in names:
        kept[name] = [
            table for table in before.coverage(name).tables if table == after.coverage(name).table(table.name)
        ]
    weights = table_products(kept, risks, count, "selected")
    for old in map(before.coverage, names):
        weights[old.name] *= batch.of(old, before.variables)
        weights[old.name] *= ~in_open_gaps(before, old, risks) | in_open_gaps(before, old, risks, "no claims")
    totals = {name: np.zeros(2) for name in names}
    for side, plan in enumerate((before, after)):
        changed = {name: [table for table in plan.coverage(name).tables if table not in kept[name]] for name in names}
        for name, factors in table_products(changed, risks, count, "selected").items():
            coverage = plan.coverage(name)
            factors *= ~in_open_gaps(plan, coverage, risks)
            totals[name][side] = coverage.selected_rate * weighted_sum(weights[name], factors)
    return totals
