"""Batches of whole policies from a file of any size, whatever the order of its rows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from rateplan.files.rows import Rows
from rateplan.plan.decimals import Array
from rateplan.plan.quoting import policy_identifiers

ROWS_IN_MEMORY = 1_000_000
BUCKETS = 64


class Buckets:
    """Numbered rows, sorted into buckets on disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pieces: dict[int, list[Path]] = {}

    def add(self, frame: pd.DataFrame, row_numbers: Array, buckets: Array) -> None:
        order = np.argsort(buckets, kind="stable")
        table = pa.Table.from_pandas(frame.set_axis(pd.Index(row_numbers)), preserve_index=True)
        for rows in filter(len, np.split(order, np.flatnonzero(np.diff(buckets[order])) + 1)):
            pieces = self.pieces.setdefault(bucket := int(buckets[rows[0]]), [])
            pieces.append(self.folder / f"{bucket}-{len(pieces)}.arrow")
            with pa.ipc.new_stream(str(pieces[-1]), table.schema) as file:
                file.write_table(table.take(rows))

    def take(self, bucket: int) -> pd.DataFrame:
        """A bucket's rows in their first order, indexed by their numbers."""
        tables = [pa.ipc.open_stream(path.read_bytes()).read_all() for path in self.pieces[bucket]]
        frame: pd.DataFrame = pa.concat_tables(tables, promote_options="permissive").to_pandas()
        return frame.sort_index()


@contextmanager
def buckets_on_disk() -> Iterator[Buckets]:
    with TemporaryDirectory(prefix="rateplan-") as folder:
        yield Buckets(Path(folder))


def whole_policies(batches: Iterable[Rows], policy: str | None) -> Iterator[Rows]:
    """The same rows, in batches that each hold all the rows of their policies."""
    batches = iter(batches)
    if policy is None:
        yield from batches
        return
    held: list[Rows] = []
    for rows in batches:
        held.append(rows)
        if len(held) > 1 and sum(map(len, held)) > ROWS_IN_MEMORY:
            yield from _through_disk(chain((held.pop(0) for _ in range(len(held))), batches), policy)
            return
    if len(held) > 1:
        frame = pd.concat([rows.frame for rows in held], ignore_index=True)
        held = [replace(held[0], frame=frame, lines=np.concatenate([rows.row_numbers for rows in held]))]
    yield from held


def _through_disk(batches: Iterable[Rows], policy: str) -> Iterator[Rows]:
    with buckets_on_disk() as buckets:
        for rows in batches:
            hashes = pd.util.hash_array(policy_identifiers(rows, policy).to_numpy(), categorize=False)
            buckets.add(rows.frame, rows.row_numbers, (hashes % BUCKETS).astype(np.uint8))
        for bucket in sorted(buckets.pieces):
            frame = buckets.take(bucket)
            yield replace(rows, frame=frame, first=frame.index[0], lines=frame.index.to_numpy())
