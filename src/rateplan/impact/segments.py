"""Who is affected: the segments of a book whose premium moves most, and the elements of the plan that move each.

A large book is searched on a sample. The figures of the segments found are then added up over all of it.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from rateplan.data.book import Batch, Book
from rateplan.decimals import Array
from rateplan.impact.dislocation import Dislocation
from rateplan.impact.reasons import reasons
from rateplan.impact.rollup import THE_REST, stages
from rateplan.impact.segment_ranges import with_ranges_joined
from rateplan.impact.traits import Traits
from rateplan.plan.lines import PREMIUM, RISK_PREMIUM
from rateplan.plan.plan import Plan
from rateplan.segments.criteria import RowIndex, Segment, describe, labels
from rateplan.segments.sample import ACTUAL, COUNT, EXPECTED, Sample
from rateplan.segments.search import Search

MAX_SEARCHED = 250_000  # rows
LEAST_POLICIES = 5  # fewer are no segment, and might be recognised
LEAST_GAP = 0.02  # between a segment's change and the book's
SMALL = 0.01  # a segment with a lesser share of the risks is small
STANDARD_ERRORS = 3  # by which a further variable must sharpen a segment
COLUMNS = ["segment", "criteria", "higher", "small", "policies", "risks", "share", "current", "proposed", "change"]
RENEWAL_COLUMNS = ["expiring", "capped", "capped_change"]


def moving_segments(book: Book, plan: Plan, overall: Dislocation) -> pd.DataFrame:
    """A row for each segment, from the highest change to the lowest. docs/checks.md describes the columns."""
    columns = [*COLUMNS, *(RENEWAL_COLUMNS if overall.capped else ()), "reasons"]
    if not (overall.current_premium > 0 and overall.proposed_premium > 0):
        return pd.DataFrame(columns=columns)
    traits = Traits(book, plan, overall)
    samples = []
    book_risks = 0.0
    only_batch = None  # a book of one batch is not rated twice
    for number, batch in enumerate(book.batches(plan)):
        samples.append(_sample(traits, batch))
        book_risks += samples[-1].amounts[COUNT].sum()
        samples = [reduce(Sample.__add__, samples).thinned(MAX_SEARCHED, seed=number)]
        only_batch = None if number else batch
    measure = _Movement.of(samples[0], overall.change)
    segments = Search(variables=traits.variables, sample=samples[0], measure=measure, with_triples=True).segments
    if not segments:
        return pd.DataFrame(columns=columns)
    batches = [only_batch] if only_batch else book.batches(plan)
    totals = reduce(pd.DataFrame.add, (_sums(traits, batch, segments) for batch in batches))
    frame = _with_changes(pd.DataFrame(totals["total"]))
    plans = [each for each in (plan, book.current) if isinstance(each, Plan)]
    named = [with_ranges_joined(each, traits.variables, plans) for each in segments]
    frame["segment"] = [describe(*each) for each in named]
    frame["criteria"] = pd.Series([labels(*each) for each in named])
    frame["reasons"] = reasons(frame["current"], pd.DataFrame(totals["after"]), segments, overall)
    frame["share"] = frame["risks"] / book_risks
    frame["small"] = frame["share"] < SMALL
    frame["higher"] = frame["change"] > overall.change
    frame = frame[(frame["policies"] >= LEAST_POLICIES) & ((frame["change"] - overall.change).abs() >= LEAST_GAP)]
    return frame[columns].sort_values("change", ascending=False, kind="stable", ignore_index=True)


def _weights(batch: Batch) -> Array:
    """A policy with no current premium has no change, and is in no segment."""
    return batch.weights * ~np.isnan(batch.current_by_row)


def _sample(traits: Traits, batch: Batch) -> Sample:
    """A row is expected to change as the book does."""
    _, current, proposed = batch.comparable
    weights = _weights(batch)
    expected = current * (1 + traits.overall.change)
    return Sample(traits.risks(batch), np.array([weights, weights * expected, weights * proposed]))


@dataclass(frozen=True, eq=False)
class _Movement:
    """A segment's strength is the gap between its change and the book's, times the cube root of its share.

    So one that is twice as far from the book's change counts like one that is eight times as large.
    """

    book_change: float
    totals: Array
    scatter: float  # the standard deviation of the risks' changes

    @classmethod
    def of(cls, sample: Sample, book_change: float) -> Self:
        _, expected, actual = sample.amounts[:, sample.amounts[EXPECTED] > 0]
        variance = ((actual - expected) ** 2 / expected).sum() / expected.sum()
        return cls(book_change, sample.amounts.sum(axis=1), (1 + book_change) * float(np.sqrt(variance)))

    def strength(self, sums: Array) -> Array:
        return np.asarray(self._gap(sums) * self._weight(sums))

    def chance(self, sums: Array) -> Array:
        return np.asarray(STANDARD_ERRORS * self.scatter / np.sqrt(np.maximum(sums[COUNT], 1)) * self._weight(sums))

    def is_notable(self, sums: Array) -> Array:
        return np.asarray((sums[COUNT] >= LEAST_POLICIES) & (np.abs(self._gap(sums)) >= LEAST_GAP))

    def _gap(self, sums: Array) -> Array:
        least = 1e-12 * self.totals[EXPECTED]  # a smaller sum is the floats' noise
        departure = (sums[ACTUAL] - sums[EXPECTED]) / np.maximum(sums[EXPECTED], least)
        return np.where(sums[EXPECTED] > least, departure * (1 + self.book_change), 0)

    def _weight(self, sums: Array) -> Array:
        """The share is the mean of those of the risks and of the premium."""
        return np.asarray(np.cbrt((sums[COUNT] / self.totals[COUNT] + sums[EXPECTED] / self.totals[EXPECTED]) / 2))


def _sums(traits: Traits, batch: Batch, segments: list[Segment]) -> pd.DataFrame:
    """By segment: each `total`, and the premium `after` each element of the roll-up."""
    index = RowIndex(traits.risks(batch))
    members = [index.rows(each) for each in segments]
    rows = np.concatenate(members)
    owners = np.repeat(np.arange(len(segments)), list(map(len, members)))
    weights = _weights(batch)[rows]
    policies = batch.policies

    def total(amounts: Array) -> Array:
        return np.bincount(owners, weights * np.nan_to_num(amounts[rows]), len(segments))

    policy_of_row = policies.of_rows(np.arange(policies.count))
    is_first = ~pd.Index(owners * policies.count + policy_of_row[rows]).duplicated()
    sums = {
        ("total", "policies"): np.bincount(owners, weights * is_first, len(segments)),
        ("total", "risks"): np.bincount(owners, weights, len(segments)),
        ("total", "current"): total(batch.current_by_row),
        ("total", "proposed"): total(batch.proposed.by_row),
    }
    if batch.renewal:
        has_paid = ~np.isnan(batch.renewal.paid)
        capped = batch.capped.premiums * has_paid
        shares = np.nan_to_num(
            batch.current_by_row
        )  # the same for both, since a customer sees the whole policy's change
        sums["total", "expiring"] = total(policies.spread(batch.renewal.paid, shares))
        sums["total", "capped"] = total(policies.spread(capped, shares))
    for element, sheet in stages(batch.current, batch.proposed) if batch.current else ():
        sums["after", element] = total(policies.spread(sheet.amounts(PREMIUM), sheet.amounts(RISK_PREMIUM)))
    sums["after", THE_REST] = sums["total", "proposed"]
    return pd.DataFrame(sums)


def _with_changes(totals: pd.DataFrame) -> pd.DataFrame:
    pairs = {"change": ("current", "proposed"), "capped_change": ("expiring", "capped")}
    changes = {
        name: totals[after] / totals[before].where(totals[before] > 0) - 1
        for name, (before, after) in pairs.items()
        if before in totals
    }
    return totals.assign(**changes)
