"""Rating a file of any size into another, batch by batch and in the input's order."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rateplan.files.faults import Faults
from rateplan.files.reader import Source, read_batches
from rateplan.files.rows import Rows
from rateplan.impact.grouping import buckets_on_disk, whole_policies
from rateplan.plan.plan import Plan
from rateplan.plan.quoting import RateOptions, join, quote
from rateplan.progress import report


def rated_batches(
    plan: Plan, source: Source, options: RateOptions, also: tuple[str, ...] = ()
) -> Iterator[tuple[Rows, pd.DataFrame]]:
    """Each batch with the columns that rating adds. Rows that cannot be rated are reported at the end."""
    columns, faults, count = [*options.columns(plan), *also], Faults(), 0
    if options.policy:
        yield from _by_policy(plan, source, options, columns)
        return
    for rows in read_batches(source, columns, keep_all=True):
        added, count = quote(plan, rows, options, faults), count + len(rows)
        report(f"Rated {count:,} rows")
        if options.keep_unrated or not faults:
            yield rows, added
    if not options.keep_unrated:
        faults.raise_any()


def joined(rows: Rows, added: pd.DataFrame) -> pd.DataFrame:
    return join(rows.frame, added.set_axis(rows.frame.index))


def _by_policy(
    plan: Plan, source: Source, options: RateOptions, columns: list[str]
) -> Iterator[tuple[Rows, pd.DataFrame]]:
    """A policy's rows may lie anywhere, so they are rated in one pass and put back in order in a second."""
    faults = Faults()
    starts: list[int] = []

    def batches() -> Iterator[Rows]:
        for rows in read_batches(source, columns):
            starts.extend(rows.row_numbers[:1])
            yield rows

    with buckets_on_disk() as buckets:
        for rows in whole_policies(batches(), options.policy):
            report("Rating whole policies")
            added = quote(plan, rows, options, faults)
            buckets.add(added, rows.row_numbers, np.array(starts).searchsorted(rows.row_numbers, side="right") - 1)
        if not options.keep_unrated:
            faults.raise_any()
        for rows in read_batches(source, columns, keep_all=True):
            yield rows, buckets.take({starts.index(rows.row_numbers[0])}) if len(rows) else added.iloc[:0]
