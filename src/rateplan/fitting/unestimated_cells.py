"""Find the levels and cells that cannot be estimated, because they have no rows or no claims.

Each is recorded as a `Gap`. With no claims, the likelihood rises without end as the cell's factor falls to 0.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from rateplan.decimals import Array
from rateplan.fitting.columns import factors, subsets
from rateplan.fitting.sample import Sample
from rateplan.model.model import Gap
from rateplan.spec.formula import FormulaTerm
from rateplan.tables.cells import cell_codes, count_cells
from rateplan.tables.variables import Continuous, Risks, Variables

FIRST_ROWS = 8192
CellKey = frozenset[tuple[str, str]]  # pairs of a variable and its level


def levels_of(names: Sequence[str], variables: Variables) -> dict[str, tuple[str, ...]]:
    """The levels of those of the variables that have any."""
    return {name: each.levels for name, each in variables.items() if name in names and not isinstance(each, Continuous)}


def sizes_of(names: Sequence[str], variables: Variables) -> dict[str, int]:
    return {name: len(levels) for name, levels in levels_of(names, variables).items()}


def within(cell: CellKey, known: dict[CellKey, Gap]) -> bool:
    """Whether the cell is a known gap, or part of one."""
    parts = (part for size in range(1, len(cell) + 1) for part in itertools.combinations(cell, size))
    return any(frozenset(part) in known for part in parts)


def find_gaps(terms: Sequence[FormulaTerm], variables: Variables, sample: Sample) -> dict[CellKey, Gap]:
    """The cells with no rows or no claims. If a whole level is one, its cells in interactions are not listed too."""
    gaps: dict[CellKey, Gap] = {}
    for names, own_factor in _tables(terms, variables):
        levels = levels_of(names, variables)
        sizes = sizes_of(names, variables)
        claimed = _occupied(sizes, sample.with_claims)
        if claimed.all():
            continue
        filled = _occupied(sizes, sample.risks)
        for at, keys in enumerate(itertools.product(*levels.values())):
            cell = dict(zip(levels, keys, strict=True))
            key = frozenset(cell.items())
            estimable = claimed[at] if own_factor else filled[at]
            if not estimable and not within(key, gaps):
                gaps[key] = Gap(cell, "no claims" if filled[at] else "no data")
    return gaps


def claimless_rows(terms: Sequence[FormulaTerm], variables: Variables, sample: Sample) -> Array:
    """The rows in cells that have a factor of their own and no claims."""
    rows = np.zeros(len(sample), dtype=bool)
    for sizes in (sizes_of(names, variables) for names, own_factor in _tables(terms, variables) if own_factor):
        claimed = _occupied(sizes, sample.with_claims)
        if not claimed.all():
            rows |= ~claimed[cell_codes(sizes, sample.risks)]
    return rows


def _occupied(sizes: dict[str, int], risks: Risks) -> Array:
    """Whether each cell has a row. The first rows often settle it."""
    for rows in (slice(FIRST_ROWS), slice(None)):
        own = {name: risks[name][rows] for name in sizes}
        occupied = np.bincount(cell_codes(sizes, own), minlength=count_cells(sizes)) > 0
        if occupied.all():
            break
    return occupied


def _tables(terms: Sequence[FormulaTerm], variables: Variables) -> list[tuple[tuple[str, ...], bool]]:
    """Each set of variables whose levels the terms cross, smallest first.

    The flag is true if each cell has a factor of its own, and false if it has only a slope, as in `territory:age`.
    """
    tables: dict[tuple[str, ...], bool] = {}
    for term in terms:
        levelled = factors(term, variables)
        for subset in subsets(levelled)[1:]:
            names = tuple(sorted(piece.variable for piece in subset))
            tables[names] = tables.get(names, False) or levelled == term
    return sorted(tables.items(), key=lambda table: len(table[0]))
