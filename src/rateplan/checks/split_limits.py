"""Levels such as 100/300 or 25/50/25, and their order. One is above another if none of its parts is lower."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rateplan.decimals import Array
from rateplan.files.cells import parse_number

SCALES = {"": 1, "k": 1_000, "m": 1_000_000}


def split_limits(levels: Sequence[str]) -> dict[int, tuple[float, ...]]:
    """By position, the parts of each level that is several amounts. Others, such as None, stand outside the order."""
    found = {}
    for position, level in enumerate(levels):
        parts = [_amount(part) for part in level.split("/")] if "/" in level else []
        if parts and None not in parts:
            found[position] = tuple(part for part in parts if part is not None)
    return found


def rising_runs(limits: dict[int, tuple[float, ...]]) -> list[Array]:
    """Runs of positions that hold every step from a limit to one next above it, the longest first.

    Most lists make one run. But neither 250/500 nor 300/300 is above the other, so they stand in different runs.
    """
    above: dict[int, set[int]] = {position: set() for position in sorted(limits, key=limits.__getitem__)}
    for low, high in combinations(above, 2):
        if len(limits[low]) == len(limits[high]) and (np.array(limits[low]) <= limits[high]).all():
            above[low].add(high)
    runs: list[list[int]] = []
    for low, higher in above.items():
        next_above = higher.difference(*(above[each] for each in higher))
        for high in sorted(next_above, key=limits.__getitem__):
            if run := next((run for run in runs if run[-1] == low), None):
                run.append(high)
            else:
                runs.append([low, high])
    return [np.array(run) for run in sorted(runs, key=len, reverse=True)]


def _amount(part: str) -> float | None:
    """Of `300`, `$300,000` or `300K`."""
    found = re.fullmatch(r"\s*(.*\d)\s*([km]?)\s*", part.lower())
    if found is None or (number := parse_number(found[1])) is None:
        return None
    return number * SCALES[found[2]]
