"""Threads for work on long arrays, during which numpy and Arrow let other threads run."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 8
CHUNK = 65_536  # rows whose arrays stay in the processor's cache
MANY_ROWS = 200_000
THREAD_NAME = "rateplan-worker"


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in the items' order, so that nothing depends on the number of threads.

    A worker does any nested work itself, since workers that waited for each other could wait for ever.
    """
    if len(items) < 2 or threading.current_thread().name.startswith(THREAD_NAME):
        return [function(item) for item in items]
    return list(_workers(os.getpid()).map(function, items))


def in_pairs(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, for items so large that no more than two should be held at once."""
    rest = iter(items)
    while pair := list(islice(rest, 2)):
        results = in_parallel(function, pair)
        pair.clear()
        yield from results


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked process has none of its parent's threads."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), THREAD_NAME)


def in_chunks(function: Callable[[slice], None], count: int, size: int = CHUNK) -> None:
    """Call the function on each run of rows, in threads if there are enough rows to repay starting them."""
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    if count >= MANY_ROWS:
        in_parallel(function, chunks)
        return
    for chunk in chunks:
        function(chunk)


def one_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, none of which is None. From the third on, a thread makes each while the one before is used."""
    rest = iter(items)
    yield from islice(rest, 1)  # a caller that wants only the first pays for no other
    item = next(rest, None)
    with ThreadPoolExecutor(1) as maker:
        while item is not None:
            coming = maker.submit(next, rest, None)
            yield item
            item = coming.result()
