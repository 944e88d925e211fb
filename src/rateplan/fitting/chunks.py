"""Work on rows in pieces that fit the cache. They are cut the same way on any machine, so results repeat exactly."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from rateplan.plan.decimals import Array

CHUNK_ROWS = 1 << 15
MOST_THREADS = 8
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], rows: int) -> list[Result]:
    """A trial step may overflow, so floating-point warnings are off."""
    quietly = np.errstate(all="ignore")(work)
    if rows <= 2 * CHUNK_ROWS:
        return [quietly(item) for item in items]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list(pool.map(quietly, items))


def by_chunk(work: Callable[[slice], Result], rows: int) -> list[Result]:
    chunks = [slice(start, min(start + CHUNK_ROWS, rows)) for start in range(0, rows, CHUNK_ROWS)]
    return in_threads(work, chunks, rows)


def summed(work: Callable[[slice], Array], rows: int) -> Array:
    with np.errstate(all="ignore"):
        return sum(by_chunk(work, rows), start=np.zeros(1))


def joined(work: Callable[[slice], Array], rows: int, dtype: type = float) -> Array:
    whole: Array = np.empty(rows, dtype)
    by_chunk(lambda chunk: np.copyto(whole[chunk], work(chunk), "unsafe"), rows)
    return whole


def dot(first: Array, second: Array) -> float:
    """Without BLAS, whose threads would contend with ours."""
    return float(np.einsum("i,i", first, second))
