"""Subgroup discovery: the segments whose actual amount stands furthest from the expected, without near duplicates.

Every level and range is tried, and every pair of them. The best pairs are tried with a third. Segments are then
chosen one at a time, and each brings the expected amount of its rows to the actual. A near duplicate is then left
with nothing to show, while a much sharper part of a chosen segment still stands out.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np

from rateplan.decimals import Array
from rateplan.segments.criteria import Binning, RowIndex, Segment
from rateplan.segments.sample import ACTUAL, EXPECTED, Sample
from rateplan.tables.variables import Variables

GAIN = 1.1  # how many times stronger a further variable must make a segment, to be named
LEVELS_IN_PAIRS = 40  # of a variable with more, the strongest
ROWS_TIMES_PAIRS = 6_000_000  # the work that is spent on pairs
LEAST_ROWS = 10_000  # on which pairs are tried
KEPT_OF_A_PAIR = 8  # candidates, from one pair of variables
MAX_PAIRS = 300  # candidates, from all pairs
MAX_REFINED = 12  # pairs that are tried with a third variable
MAX_COMPARED = 20  # of the segments chosen first, with which each later one is compared row by row
UNEXPLAINED = 0.5  # the share of a segment's departure that those chosen before it must leave


class Measure(Protocol):
    """Judges segments by the sums of their amounts, which run along the first axis."""

    def strength(self, sums: Array) -> Array:
        """Positive where the actual is above the expected, and negative where it is below."""

    def chance(self, sums: Array) -> Array | float:
        """The strength that the best of many arbitrary groups of this size might have."""

    def is_notable(self, sums: Array) -> Array:
        """Whether a segment is worth naming at all."""


class Candidate(NamedTuple):
    strength: float
    segment: Segment


@dataclass(frozen=True, eq=False, kw_only=True)
class Search:
    variables: Variables
    sample: Sample
    measure: Measure
    with_triples: bool

    @cached_property
    def segments(self) -> list[Segment]:
        """The strongest first. Each has its criteria in the order of the variables."""
        pairs = heapq.nlargest(MAX_PAIRS, self._pairs(), key=lambda each: abs(each.strength))
        refined = pairs[:MAX_REFINED] if self.with_triples else []
        triples = [triple for pair in refined for triple in self._refinements(pair.segment)]
        order = list(self.variables)
        chosen = self._distinct([*self._singles(), *pairs, *triples])
        return [tuple(sorted(each, key=lambda criterion: order.index(criterion.variable))) for each in chosen]

    @property
    def tests(self) -> int:
        """How many segments of one or two variables there are to choose from."""
        counts = [len(binning.runs) for binning in self._binnings]
        return sum(counts) + sum(first * second for first, second in combinations(counts, 2))

    @cached_property
    def index(self) -> RowIndex:
        return RowIndex(self.sample.risks)

    @cached_property
    def _binnings(self) -> list[Binning]:
        every = (Binning.of(name, each, self._thin.risks[name]) for name, each in self.variables.items())
        return [binning for binning in every if len(binning.runs)]

    @cached_property
    def _thin(self) -> Sample:
        pairs = max(1, len(self.variables) * (len(self.variables) - 1) // 2)
        return self.sample.thinned(max(LEAST_ROWS, ROWS_TIMES_PAIRS // pairs))

    @cached_property
    def _one_way(self) -> dict[str, Array]:
        return {each.name: self._sums(each, slice(None)) for each in self._binnings}

    def _sums(self, binning: Binning, rows: Array | slice) -> Array:
        """By criterion, over some rows."""
        bins = binning.bins(self.sample.risks[binning.name][rows])
        return binning.add_up(_bin_sums(bins, self.sample.amounts[:, rows], binning.size))

    def _singles(self) -> Iterator[Candidate]:
        for binning in self._binnings:
            sums = self._one_way[binning.name]
            strengths = self.measure.strength(sums)
            for at in np.flatnonzero(self.measure.is_notable(sums)):
                yield Candidate(strengths[at], (binning.criterion(int(at)),))

    def _pairs(self) -> Iterator[Candidate]:
        sides = [self._side(binning) for binning in self._binnings]
        for first, second in combinations(sides, 2):
            shape = (first.members.shape[1], second.members.shape[1])
            cells = _bin_sums(first.bins * shape[1] + second.bins, self._thin.amounts, shape[0] * shape[1])
            sums = first.members @ cells.reshape(-1, *shape) @ second.members.T
            strengths = self._gains(sums, first.strengths[:, None], second.strengths)
            for at in _strongest(strengths.ravel(), KEPT_OF_A_PAIR):
                row, column = divmod(int(at), strengths.shape[1])
                segment = (first.binning.criterion(row), second.binning.criterion(column))
                yield Candidate(strengths[row, column] / GAIN, segment)

    def _side(self, binning: Binning) -> "_Side":
        strengths = self.measure.strength(self._one_way[binning.name])
        bins = binning.bins(self._thin.risks[binning.name])
        kept = np.arange(binning.size)
        if binning.size > LEVELS_IN_PAIRS + 1:
            is_alone = np.diff(binning.runs).ravel() == 1
            chosen = np.sort(np.argsort(-np.abs(strengths) * is_alone, kind="stable")[:LEVELS_IN_PAIRS])
            binning = replace(binning, runs=binning.runs[chosen])
            strengths = strengths[chosen]
            kept = np.unique(np.concatenate([np.arange(*run) for run in binning.runs]))
        renumbered = np.full(binning.size, len(kept))
        renumbered[kept] = np.arange(len(kept))
        kept = np.append(kept, -1)
        members = (kept >= binning.runs[:, :1]) & (kept < binning.runs[:, 1:])
        return _Side(binning, renumbered[bins], members.astype(float), strengths)

    def _refinements(self, pair: Segment) -> Iterator[Candidate]:
        rows = self.index.rows(pair)
        own = self.measure.strength(self.sample.amounts[:, rows].sum(axis=1))
        for binning in self._binnings:
            if all(binning.name != each.variable for each in pair):
                strengths = self._gains(
                    self._sums(binning, rows), own, self.measure.strength(self._one_way[binning.name])
                )
                for at in _strongest(strengths, 2):
                    yield Candidate(strengths[at] / GAIN**2, (*pair, binning.criterion(int(at))))

    def _gains(self, sums: Array, *wider: Array) -> Array:
        """The strength of each notable segment that gains on the wider ones that it is part of, and otherwise 0."""
        strengths = self.measure.strength(sums)
        beyond_chance = np.abs(strengths) - self.measure.chance(sums)
        signs = GAIN * np.sign(strengths)
        kept = self.measure.is_notable(sums) & (beyond_chance > 0)
        for each in wider:
            kept &= beyond_chance > each * signs
        return np.where(kept, strengths, 0)

    def _distinct(self, candidates: list[Candidate]) -> Iterator[Segment]:
        """Lazy greedy choice: a candidate is weighed again only when it comes to the top."""
        left = self.sample.amounts.copy()
        waiting = [(-abs(each.strength), len(each.segment), each.segment) for each in candidates]
        heapq.heapify(waiting)
        members = np.zeros((MAX_COMPARED, len(self.sample)), dtype=bool)  # of the segments chosen first
        sizes: list[int] = []
        while waiting:
            _, named, segment = heapq.heappop(waiting)
            rows = self.index.rows(segment)
            sums = left.take(rows, axis=1).sum(axis=1)
            at_first = sums.copy()
            at_first[EXPECTED] = self.sample.amounts[EXPECTED].take(rows).sum()
            if not (self.measure.is_notable(sums) and self.measure.is_notable(at_first)):
                continue
            if (sums[ACTUAL] - sums[EXPECTED]) / (at_first[ACTUAL] - at_first[EXPECTED]) < UNEXPLAINED:
                continue
            strength = min(abs(self.measure.strength(sums)), abs(self.measure.strength(at_first))) / GAIN ** (named - 1)
            if waiting and strength < -waiting[0][0] * (1 - 1e-9):
                heapq.heappush(waiting, (-float(strength), named, segment))
                continue
            shared = members[: len(sizes)].take(rows, axis=1).sum(axis=1)
            if (2 * shared > np.maximum(sizes, len(rows))).any():  # the rows that they share are most of each
                continue
            if len(sizes) < MAX_COMPARED:
                members[len(sizes), rows] = True
                sizes.append(len(rows))
            left[EXPECTED, rows] *= sums[ACTUAL] / sums[EXPECTED]
            yield segment


class _Side(NamedTuple):
    """One variable of a pair."""

    binning: Binning
    bins: Array  # of each row
    members: Array  # criteria by bins: 1 where the criterion holds
    strengths: Array  # of each criterion alone


def _bin_sums(bins: Array, amounts: Array, size: int) -> Array:
    return np.array([np.bincount(bins, each, size) for each in amounts])


def _strongest(strengths: Array, most: int) -> Array:
    """The positions of the highest few that are above 0, and of the lowest few that are below."""
    notable = np.flatnonzero(strengths)
    ranked = notable[np.argsort(strengths[notable], kind="stable")]
    return np.concatenate([ranked[strengths[ranked] < 0][: most // 2], ranked[strengths[ranked] > 0][-(most // 2) :]])
