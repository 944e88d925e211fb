"""Aggregation of identical risks before a fit, so that the solver passes over fewer rows.

Under a power variance function, two totals for each distinct risk (actual and expected) are sufficient statistics for
the coefficients. The merged rows therefore give the same estimates and standard errors as the original rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from rateplan.decimals import Array
from rateplan.fitting.chunks import by_chunk, in_threads, joined
from rateplan.fitting.families import Family, Power
from rateplan.fitting.sample import Sample
from rateplan.tables.distinct import number_risks, number_risks_by_sorting
from rateplan.tables.variables import take

# A row's twins are the other rows with the same risk. With fewer on average, merging costs more than it saves.
MIN_TWINS = 2
REPEATS_PER_TWIN = 50  # `_twins` draws enough rows to expect this many repeats for each twin


@dataclass(frozen=True, eq=False)
class Merged:
    """`sample` has the same score and information as `original`, but not its deviance or its residuals."""

    original: Sample
    sample: Sample
    places: Array | None = None  # of each original row in `sample`; None if nothing was merged

    def repeated(self, values: Array) -> Array:
        """For each original row, the value of its merged row."""
        return values if self.places is None else values.take(self.places)

    def added(self, values: Array) -> Array:
        """For each merged row, the total over its original rows."""
        return values if self.places is None else np.bincount(self.places, values)

    def original_eta(self, eta: Array) -> Array:
        """The linear predictor of each original row, with its own offset, from that of the merged rows."""
        places = self.places
        if places is None:
            return eta
        return joined(lambda rows: eta.take(places[rows]) + self.original.offset[rows], len(places))


def merge(sample: Sample, family: Family) -> Merged:
    """One row for each distinct risk, or the sample unchanged if the family forbids merging or it would not pay."""
    if not isinstance(family, Power) or _twins(sample) < MIN_TWINS:
        return Merged(sample, sample)
    places, examples = number_risks_by_sorting(sample.risks, len(sample))
    totals = np.empty((2, len(sample)))

    def fill(rows: slice) -> None:
        totals[0, rows], totals[1, rows] = family.expected_and_actual(*sample.at(rows, sample.offset))

    by_chunk(fill, len(sample))
    expected, actual = in_threads(lambda each: np.bincount(places, each), totals, len(sample))
    no_offset = np.broadcast_to(0.0, len(expected))
    columns = in_threads(lambda values: values.take(examples), sample.risks.values(), len(sample))
    merged = Sample(
        risks=dict(zip(sample.risks, columns, strict=True)),
        y=actual / expected,
        weights=expected,
        offset=no_offset,
        positions=sample.positions[examples],
    )
    return Merged(sample, merged, places)


def _twins(sample: Sample) -> float:
    """Estimate the average number of twins from the repeats in a random draw, as in the birthday problem.

    The estimate runs low where twins are very many, which does not change the decision to merge.
    """
    count = min(len(sample), math.isqrt(2 * REPEATS_PER_TWIN * len(sample)))
    some = np.random.default_rng(0).choice(len(sample), count, replace=False)
    repeats = count - len(number_risks(take(sample.risks, some), count)[1])
    return repeats / REPEATS_PER_TWIN
