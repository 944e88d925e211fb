"""Rating a file of any size into another, batch by batch and in the input's order."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from rateplan.data.whole_policies import Buckets, whole_policies
from rateplan.files.faults import Faults
from rateplan.files.reader import Source, read_batches
from rateplan.files.respelling import respelled, respelled_unless_codes
from rateplan.files.rows import Rows, present
from rateplan.plan.plan import Plan
from rateplan.progress import report
from rateplan.rating.quoting import RateOptions, join, quote
from rateplan.tables.variables import Banded, Categorical


def options_for(plan: Plan, source: Source, stated: RateOptions) -> RateOptions:
    """The options, with the plan's own policy column if the file has it."""

    @cache
    def first() -> Rows:
        return next(read_batches(source, plan.columns(), optional=[*filter(None, [plan.policy, plan.period])]))

    return stated.for_risks(plan, lambda column: first().has(column))


def rated_batches(
    plan: Plan, source: Source, options: RateOptions, faults: Faults, also: tuple[str, ...] = ()
) -> Iterator[tuple[Rows, pd.DataFrame]]:
    """Each batch with the columns that rating adds. Rows that cannot be rated are reported at the end."""
    columns = [*options.columns(plan), *also]
    count = 0
    if options.policy:
        yield from _by_policy(plan, source, options, faults, columns)
        return
    for rows in read_batches(source, columns, keep_all=True):
        added = quote(plan, rows, options, faults)
        count = count + len(rows)
        report(f"Rated {count:,} rows")
        if options.keep_unrated or not faults:
            yield rows, added
    if not options.keep_unrated:
        faults.raise_any()


def joined(plan: Plan, rows: Rows, added: pd.DataFrame, policy: str | None) -> pd.DataFrame:
    """The user's columns, spelled so that they mean the same in any format, and then ours."""
    levels = _levels_by_column(plan)
    read = {str(rows.column(name).name): levels[name] for name in present(levels, rows.headers)}
    identifier = rows.column(policy).name if policy else None
    frame = rows.frame.copy(deep=False)
    for header in rows.headers:
        if header in read:
            frame[header] = respelled(rows, header, read[header])
        elif header != identifier:
            frame[header] = respelled_unless_codes(rows, header)
    return join(frame, added.set_axis(frame.index))


def amount_columns(plan: Plan) -> list[str]:
    """The columns that the plan reads only as numbers."""
    return [column for column, levels in _levels_by_column(plan).items() if levels is None]


def _levels_by_column(plan: Plan) -> dict[str, list[str] | None]:
    """For each column that the plan reads, the values that it knows by name: None if it holds amounts."""
    variables = [variable for variable in plan.variables.values() if variable.columns == (variable.column,)]
    amounts = [each.column for each in plan.inputs.values() if each.type == "number"]
    amounts += [each.column for each in variables if not getattr(each, "of_dates", False)]
    levels: dict[str, list[str]] = {column: [] for column in amounts}
    for variable in variables:
        if variable.mapping:
            levels[variable.column] += variable.mapping
        elif isinstance(variable, Categorical):
            levels[variable.column] += variable.levels
        elif isinstance(variable, Banded) and variable.column in levels:
            levels[variable.column] += variable.named
    return {column: names or None for column, names in levels.items()}


def _by_policy(
    plan: Plan, source: Source, options: RateOptions, faults: Faults, columns: list[str]
) -> Iterator[tuple[Rows, pd.DataFrame]]:
    """A policy's rows may lie anywhere, so they are rated in one pass and put back in order in a second."""
    starts: list[int] = []

    def batches() -> Iterator[Rows]:
        for rows in read_batches(source, columns):
            starts.extend(rows.row_numbers[:1])
            yield rows

    buckets = Buckets()
    for rows in whole_policies(batches(), options.policy):
        report("Rating whole policies")
        added = quote(plan, rows, options, faults)
        buckets.add(added, rows.row_numbers, np.array(starts).searchsorted(rows.row_numbers, side="right") - 1)
    if not options.keep_unrated:
        faults.raise_any()
    for rows in read_batches(source, columns, keep_all=True):
        if len(rows):
            bucket = starts.index(rows.row_numbers[0])
            yield rows, buckets.take(range(bucket, bucket + 1))
        else:
            yield rows, added.iloc[:0]
