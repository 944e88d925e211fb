"""Batches of whole policies from a file of any size, whatever the order of its rows."""

import math
import shutil
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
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
from rateplan.parallel import one_ahead

ROWS_IN_MEMORY = 1_000_000
BUCKETS = 256
PAGE_ROWS = 4096  # the least that is read back from a file


class Buckets:
    """Numbered rows, sorted into buckets on disk: a file for each frame added, with its rows in order of bucket.

    The files are removed when the object is no longer used, or else when Python exits.
    """

    def __init__(self) -> None:
        with _explaining_a_full_disk():
            self.folder = Path(mkdtemp(prefix="rateplan-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        self.files: dict[str, Array] = {}  # the number of rows in each of its buckets

    @property
    def rows(self) -> int:
        return sum(int(counts.sum()) for counts in self.files.values())

    def add(self, frame: pd.DataFrame, row_numbers: Array, buckets: Array) -> None:
        table = pa.Table.from_pandas(frame.set_axis(pd.Index(row_numbers)), preserve_index=True).combine_chunks()
        path = str(self.folder / f"{len(self.files)}.arrow")
        self.files[path] = np.bincount(buckets)
        with _explaining_a_full_disk(), pa.ipc.new_file(path, table.schema) as file:
            file.write_table(table.take(np.argsort(buckets, kind="stable")), max_chunksize=PAGE_ROWS)

    def take(self, buckets: range) -> pd.DataFrame:
        """A run of buckets' rows in their first order, indexed by their numbers. It is empty if they have none."""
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
        for frame in one_ahead(filter(len, groups)):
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
