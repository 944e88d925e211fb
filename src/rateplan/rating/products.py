"""The product of each coverage's tables, which is most of the work of rating."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from rateplan.decimals import Array
from rateplan.parallel import in_chunks
from rateplan.tables.cells import cell_codes
from rateplan.tables.table import Stage, Table
from rateplan.tables.variables import Risks, take

MAX_MERGED_CELLS = 1024  # so that a merged table is quick to make, and stays in the processor's nearest cache
Alike = list[tuple[str, Table]]  # tables with the same keys, each with the name of the product that it is in


def table_products(
    tables: Mapping[str, Sequence[Table]], risks: Risks, count: int, stage: Stage = "factors"
) -> dict[str, Array]:
    """For each list of tables. Rows go in chunks, and are located once for all the tables with the same keys.

    Only filed factors are rounded after interpolation.
    """
    by_layout: dict[object, Alike] = {}
    for name, own in tables.items():
        for table in own:
            if table.each_additional or (table.array(stage) != 1).any():
                by_layout.setdefault(table.layout, []).append((name, table))
    curves = [alike for alike in by_layout.values() if alike[0][1].points]
    discrete = [alike for alike in by_layout.values() if not alike[0][1].points]
    merged = [_Merged.of(group, stage) for group in _small_groups(discrete)]
    products = {name: np.empty(count) for name in tables}

    def factors_of(chunk: Risks) -> Iterator[tuple[str, Array]]:
        for each in merged:
            cells = cell_codes(each.sizes, chunk)
            for name, factors in each.factors.items():
                yield name, factors.take(cells)
        for alike in curves:
            at = alike[0][1].locate(chunk)
            for name, table in alike:
                yield name, table.look_up(chunk, at) if stage == "factors" else table.unrounded(chunk, stage, at)

    def multiply(rows: slice) -> None:
        started = set()
        for name, factors in factors_of(take(risks, rows)):
            if name in started:
                products[name][rows] *= factors
            else:
                products[name][rows] = factors
                started.add(name)
        for name in products.keys() - started:
            products[name][rows] = 1

    in_chunks(multiply, count)
    return products


@dataclass(frozen=True, eq=False)
class _Merged:
    """Several tables of levels multiplied into one, so that a row is looked up once for them all."""

    sizes: dict[str, int]  # the number of each variable's levels
    factors: dict[str, Array]  # by product, flat

    @classmethod
    def of(cls, group: list[Alike], stage: Stage) -> "_Merged":
        sizes = _sizes(group)
        parts: dict[str, list[Array]] = {}
        for alike in group:
            own = alike[0][1].keys
            shape = [size if variable in own else 1 for variable, size in sizes.items()]
            order = [list(own).index(variable) for variable in sizes if variable in own]
            for name, table in alike:
                aligned = table.array(stage).reshape(table.shape).transpose(order)
                parts.setdefault(name, []).append(aligned.reshape(shape))
        whole = tuple(sizes.values())
        factors = {name: np.broadcast_to(reduce(np.multiply, own), whole).ravel() for name, own in parts.items()}
        return cls(sizes, factors)


def _small_groups(layouts: list[Alike]) -> list[list[Alike]]:
    """Each layout joins the latest group, unless that would give it too many cells."""
    groups: list[list[Alike]] = []
    for alike in layouts:
        if groups and _is_small([*groups[-1], alike]):
            groups[-1].append(alike)
        else:
            groups.append([alike])
    return groups


def _is_small(group: list[Alike]) -> bool:
    """A variable of one level counts as two, since numpy also limits the number of an array's axes."""
    return math.prod(max(size, 2) for size in _sizes(group).values()) <= MAX_MERGED_CELLS


def _sizes(group: list[Alike]) -> dict[str, int]:
    return {name: len(levels) for alike in group for name, levels in alike[0][1].keys.items()}
