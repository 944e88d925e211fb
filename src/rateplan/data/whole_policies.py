"""Batches of whole policies from a file of any size, whatever the order of its rows."""

import math
import shutil
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pyarrow as pa

from rateplan.data.identifiers import hashed_column
from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.files.faults import Faults
from rateplan.files.rows import BATCH_ROWS, Rows
from rateplan.rating.policies import policy_identifiers

ROWS_IN_MEMORY = 1_000_000
BUCKETS = 256
PAGE_ROWS = 2048  # the least that is read back from a file


class Buckets:
    """Numbered rows, sorted into buckets on disk: a file for each batch, with its rows in order of bucket.

    The files are removed when the object is no longer used, or else when Python exits.
    """

    def __init__(self) -> None:
        with _explaining_a_full_disk():
            self.folder = Path(mkdtemp(prefix="rateplan-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self.files: dict[str, Array] = {}  # the number of rows in each of its buckets
        self.rows = 0
        self._waiting: list[tuple[pa.Table, Array]] = []  # with each row's bucket

    def add(self, frame: pd.DataFrame, row_numbers: Array, buckets: Array) -> None:
        """Small frames wait for more, since a page of every file is read for each run of buckets."""
        table = pa.Table.from_pandas(frame.set_axis(pd.Index(row_numbers)), preserve_index=True)
        self._waiting.append((_with_wide_codes(table), buckets))
        self.rows += len(frame)
        if sum(len(each) for each, _ in self._waiting) >= BATCH_ROWS * 0.8:
            self._write()

    def _write(self) -> None:
        tables, parts = zip(*self._waiting, strict=True)
        self._waiting = []
        table = pa.concat_tables(tables, promote_options="permissive").unify_dictionaries().combine_chunks()
        buckets = np.concatenate(parts)
        path = str(self.folder / f"{len(self.files)}.arrow")
        self.files[path] = np.bincount(buckets)
        with _explaining_a_full_disk(), pa.ipc.new_file(path, table.schema) as file:
            file.write_table(table.take(np.argsort(buckets, kind="stable")), max_chunksize=PAGE_ROWS)

    def take(self, buckets: range) -> pd.DataFrame:
        """A run of buckets' rows in their first order, indexed by their numbers. It is empty if they have none."""
        if self._waiting:
            self._write()
        tables = []
        for path, counts in self.files.items():
            start = int(counts[: buckets.start].sum())
            stop = int(counts[: buckets.stop].sum())
            with pa.OSFile(path) as file:
                reader = pa.ipc.open_file(file)
                pages = map(reader.get_batch, range(start // PAGE_ROWS, math.ceil(stop / PAGE_ROWS)))
                tables.append(pa.Table.from_batches(pages, reader.schema).slice(start % PAGE_ROWS, stop - start))
        frame: pd.DataFrame = pa.concat_tables(tables, promote_options="permissive").to_pandas()
        return frame.sort_index(kind="stable")


def _with_wide_codes(table: pa.Table) -> pa.Table:
    """Each frame has its own categories, and together they may be too many for the codes of any one."""
    for at, column in enumerate(table.schema):
        if pa.types.is_dictionary(column.type):
            wide = pa.dictionary(pa.int32(), column.type.value_type)
            table = table.set_column(at, column.name, table[at].cast(wide))
    return table


@contextmanager
def _explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Sorting a large book by policy failed: {error}. Set TMPDIR to a folder with room.") from None


class SortedOnDisk:
    """A large table's rows in batches of whole policies. They can be gone through again without another sort."""

    def __init__(self, batches: Iterable[Rows], policy: str) -> None:
        self._buckets = Buckets()
        for rows in batches:
            hashes = hashed_column(rows, policy, Faults())  # a missing identifier is reported when it is rated
            self._buckets.add(rows.frame, rows.row_numbers, (hashes % BUCKETS).astype(np.uint8))
        self._no_rows = rows.take(np.arange(0))

    def __iter__(self) -> Iterator[Rows]:
        step = max(BUCKETS * BATCH_ROWS // self._buckets.rows, 1)
        groups = (self._buckets.take(range(start, start + step)) for start in range(0, BUCKETS, step))
        for frame in filter(len, groups):
            yield replace(self._no_rows, frame=frame, first=frame.index[0], lines=frame.index.to_numpy())


def whole_policies(batches: Iterable[Rows], policy: str | None, sort_if_large: bool = True) -> Iterable[Rows]:
    """The same rows, in batches that each hold all the rows of their policies.

    Without `sort_if_large`, that holds only for rows that fit in memory.
    """
    batches = iter(batches)
    if policy is None:
        return batches
    held: list[Rows] = []
    for rows in batches:
        held.append(rows)
        if len(held) > 1 and sum(map(len, held)) > ROWS_IN_MEMORY:
            every = chain((held.pop(0) for _ in range(len(held))), batches)
            return SortedOnDisk(every, policy) if sort_if_large else every
    if len(held) > 1:
        frame = pd.concat([rows.frame for rows in held], ignore_index=True)
        return [replace(held[0], frame=frame, lines=np.concatenate([rows.row_numbers for rows in held]))]
    return held


def in_pieces(rows: Rows, policy: str | None) -> list[Rows]:
    """A long batch of whole policies as batches of the usual length, which take less memory and time to rate."""
    count = round(len(rows) / BATCH_ROWS)
    if count < 2:
        return [rows]
    policies = np.arange(len(rows))
    if policy is not None:
        policies = pd.factorize(policy_identifiers(rows, policy), use_na_sentinel=False)[0]
    pieces = policies // math.ceil((policies.max() + 1) / count)
    if (pieces[1:] < pieces[:-1]).any():
        rows = rows.take(np.argsort(pieces, kind="stable"))
    ends = np.bincount(pieces).cumsum().tolist()
    return [rows.part(start, stop) for start, stop in pairwise([0, *ends])]
