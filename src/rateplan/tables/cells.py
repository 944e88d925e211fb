"""Numbering the cells of a table."""

import math

import numpy as np

from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.tables.variables import Risks

MAX_CELLS = 1_000_000


def count_cells(sizes: dict[str, int]) -> int:
    """The cells of a table with these sizes by variable, refused past the limit."""
    cells = math.prod(sizes.values())
    if cells > MAX_CELLS:
        raise InputError(
            f"The table {':'.join(sizes)} would have {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Group levels, state fewer points, or leave the interaction out."
        )
    return cells


def cell_codes(sizes: dict[str, int], risks: Risks) -> Array:
    """Each risk's cell among the levels of some variables, with the last one varying fastest."""
    codes = np.zeros(1, dtype=np.intp)
    for position, (name, size) in enumerate(sizes.items()):
        codes = codes * size + risks[name] if position else risks[name].astype(np.intp, copy=False)
    return codes


def small_cell_codes(digits: list[tuple[Array, int]]) -> Array:
    """The same from each variable's codes and their number, in the smallest type that holds them, which is faster."""
    cells, span = digits[0]
    for codes, size in digits[1:]:
        span *= size
        cells = np.multiply(cells, size, dtype=np.min_scalar_type(span), casting="unsafe")
        np.add(cells, codes, out=cells, casting="unsafe")
    return cells
