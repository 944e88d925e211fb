"""Finding the rows that are alike, so that their work is done once."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.parallel import MANY_ROWS, in_parallel

AMOUNTS_EXPECTED = 20_000  # a hash table with this much room has few collisions, and still fits the cache
MAX_OWN_CODE = 1000


def number_risks(risks: Mapping[str, Array], count: int) -> tuple[Array, Array]:
    """Each row's position among the distinct risks, which stand in the order of their first rows, and a row of each."""
    codes, distinct = pd.factorize(_keys(risks, count, 2**62), size_hint=count // 2)
    examples = np.empty(len(distinct), dtype=np.intp)
    examples[codes] = np.arange(count)
    return codes, examples


def number_risks_by_sorting(risks: Mapping[str, Array], count: int) -> tuple[Array, Array]:
    """The same in another order. Where the distinct risks are too many for the cache, sorting beats hashing.

    Each key carries its row's number in its last bits, since numpy sorts values much faster than it ranks them.
    """
    row_bits = count.bit_length()
    keys = _keys(risks, count, 2 ** (62 - row_bits))
    keys <<= row_bits
    keys |= np.arange(count)
    keys.sort()
    rows = keys & (2**row_bits - 1)
    keys >>= row_bits
    is_new = np.append(True, keys[1:] != keys[:-1])
    codes = np.empty(count, dtype=np.intp)
    codes[rows] = is_new.cumsum(dtype=np.int32) - 1
    return codes, rows.take(np.flatnonzero(is_new))


def _keys(risks: Mapping[str, Array], count: int, limit: int) -> Array:
    """A whole number below the limit for each row, which is the same for rows with the same risk."""
    columns = list(risks.values())
    numbered = in_parallel(_numbered, columns) if count > MANY_ROWS else map(_numbered, columns)
    keys = np.zeros(count, dtype=np.int64)
    span = 1
    for own in numbered:
        size = int(own.max()) + 1
        if span * size > 2**62:
            keys = pd.factorize(keys)[0]
            span = count
        keys *= size
        keys += own
        span *= size
    return keys if span <= limit else pd.factorize(keys)[0]


def _numbered(values: Array) -> Array:
    """Codes as they are, and a code for each amount. An age is its own, and others are hashed by their bits."""
    if values.dtype.kind != "f":
        return values
    if _are_small_and_whole(values):
        return values.astype(np.int16)
    bits = np.add(values, 0.0, dtype=np.float64).view(np.int64)  # adding 0 gives -0 the bits of 0
    codes, distinct = pd.factorize(bits, size_hint=min(len(bits), AMOUNTS_EXPECTED))
    return codes.astype(np.int16 if len(distinct) < 2**15 else np.int64, copy=False)


def _are_small_and_whole(amounts: Array) -> bool:
    is_in_range = amounts.min(initial=0) >= 0 and amounts.max(initial=0) <= MAX_OWN_CODE
    return bool(is_in_range and (amounts.astype(np.int16) == amounts).all())
