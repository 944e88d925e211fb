"""The products of a design matrix, computed on integer codes without building it.

Variables are packed into joint codes. A product with a vector is then a few look-ups a row, and `X'WX` is one weighted
cross-tabulation for each pair of packs. Work is cut the same way on any machine, so that results repeat exactly.
"""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from rateplan.fitting.basis import Strand, make_basis
from rateplan.plan.atoms import Atom
from rateplan.plan.decimals import Array
from rateplan.plan.design import Block, cell_codes, make_blocks
from rateplan.plan.variables import Risks, Variables

CHUNK_ROWS = 1 << 15
PACK_CELLS = 400
DENSE_CELLS = 1 << 22
MOST_THREADS = 8
Item, Result = TypeVar("Item"), TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], rows: int) -> list[Result]:
    if rows <= 2 * CHUNK_ROWS:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
        return list(pool.map(work, items))


def by_chunk(work: Callable[[slice], Result], rows: int) -> list[Result]:
    return in_threads(work, _slices(rows), rows)


def _slices(rows: int) -> list[slice]:
    return [slice(start, min(start + CHUNK_ROWS, rows)) for start in range(0, rows, CHUNK_ROWS)]


@dataclass(frozen=True, eq=False)
class Pack:
    """Some columns whose values are `map[:, code] * scale` in each row."""

    codes: Array
    scale: Array | None
    columns: Array
    map: csr_array

    @property
    def cells(self) -> int:
        return int(self.map.shape[1])

    def scaled(self, values: Array) -> Array:
        return values if self.scale is None else values * self.scale


class Matrix:
    """Its columns are the stand-ins of `basis`. `dense` holds those that depend on no levels."""

    def __init__(self, columns: Sequence[tuple[Atom, ...]], variables: Variables, risks: Risks, rows: int) -> None:
        self.columns, self.variables, self.rows, self.width = columns, variables, rows, len(columns)
        self.basis = make_basis(columns, variables, risks)
        self.packs: list[Pack] = []
        self.dense: dict[int, Array] = {}
        for strand in self.basis.strands:
            if strand.scale is not None and list(strand.stems.values()) == [()]:
                self.dense[next(iter(strand.stems))] = strand.scale
            else:
                self.packs += _packs(strand, variables, risks, rows)
        self._to_cells = vstack([self._widened(pack) for pack in self.packs], format="csr")
        self._chunks = self._indicators()

    def _widened(self, pack: Pack) -> csr_array:
        entries = pack.map.tocoo()
        return csr_array((entries.data, (entries.col, pack.columns[entries.row])), shape=(pack.cells, self.width))

    def _indicators(self) -> dict[int, tuple[csr_array, csr_array]]:
        """For each chunk, its rows by the packs' cells, and the transpose."""
        starts = np.cumsum([0, *(pack.cells for pack in self.packs)], dtype=np.int32)
        shape = (min(self.rows, CHUNK_ROWS), len(self.packs))
        ones, pointers = np.ones(shape), np.arange(0, math.prod(shape) + 1, shape[1], dtype=np.int32)
        scaled = {at: pack.scale for at, pack in enumerate(self.packs) if pack.scale is not None}

        def indicators(rows: slice) -> tuple[int, tuple[csr_array, csr_array]]:
            count = rows.stop - rows.start
            cells, values = np.empty((count, shape[1]), np.int32), ones[:count].copy() if scaled else ones[:count]
            for at, pack in enumerate(self.packs):
                np.add(pack.codes[rows], starts[at], out=cells[:, at])
            for at, scale in scaled.items():
                values[:, at] = scale[rows]
            chunk = csr_array((values.ravel(), cells.ravel(), pointers[: count + 1]), shape=(count, starts[-1]))
            return rows.start, (chunk, chunk.T)

        return dict(by_chunk(indicators, self.rows))

    def sweep(self, vector: Array, respond: Callable[[slice, Array], tuple[float, Array]]) -> tuple[float, Array]:
        """Give `respond` each chunk of `X vector`. Add up the numbers that it returns, and `X'` times the arrays."""
        by_cell = self._to_cells @ vector

        def work(rows: slice) -> Array:
            with np.errstate(all="ignore"):
                number, values = respond(rows, self._times(vector, by_cell, rows))
                dots = [np.einsum("i,i", values, column[rows]) for column in self.dense.values()]
            return np.concatenate([[number], dots, self._chunks[rows.start][1] @ values])

        with np.errstate(all="ignore"):
            number, dots, by_cell = np.split(
                sum(by_chunk(work, self.rows), start=np.zeros(1)), [1, 1 + len(self.dense)]
            )
        product = by_cell @ self._to_cells
        product[list(self.dense)] = dots
        return float(number[0]), product

    def times(self, vector: Array) -> Array:
        by_cell = self._to_cells @ vector
        return np.concatenate(by_chunk(lambda rows: self._times(vector, by_cell, rows), self.rows))

    def _times(self, vector: Array, by_cell: Array, rows: slice) -> Array:
        values: Array = self._chunks[rows.start][0] @ by_cell
        for place, column in self.dense.items():
            values += vector[place] * column[rows]
        return values

    def gram(self, weights: Array) -> Array:
        """`X'WX`."""
        gram = np.zeros((self.width, self.width))

        def fill(pair: tuple[Pack, Pack]) -> None:
            first, second = pair
            block = first.map @ _cross_table(first, second, weights) @ second.map.T
            block = block if isinstance(block, np.ndarray) else block.toarray()
            gram[np.ix_(first.columns, second.columns)] = block
            gram[np.ix_(second.columns, first.columns)] = block.T

        in_threads(fill, itertools.combinations_with_replacement(self.packs, 2), self.rows)
        for place, column in self.dense.items():
            gram[place] = gram[:, place] = self._transposed_times(weights * column)
        return gram

    def _transposed_times(self, values: Array) -> Array:
        by_cell = sum(by_chunk(lambda rows: self._chunks[rows.start][1] @ values[rows], self.rows))
        product: Array = by_cell @ self._to_cells
        product[list(self.dense)] = [np.einsum("i,i", values, column) for column in self.dense.values()]
        return product

    def quadratic(self, inner: Array) -> Array:
        """The diagonal of `X inner X'`, for a symmetric `inner`."""
        total = np.zeros(self.rows)
        for first, second in itertools.combinations_with_replacement(self.packs, 2):
            block = csr_array(inner[np.ix_(first.columns, second.columns)] * (1 if first is second else 2))
            if first.cells * second.cells <= DENSE_CELLS:
                values = (first.map.T @ block @ second.map).toarray()[first.codes, second.codes]
            else:
                values = _paired(first, block.toarray(), second)
            total += first.scaled(second.scaled(values))
        doubled = np.full(self.width, 2.0)
        doubled[list(self.dense)] = 1
        return sum((column * self.times(inner[at] * doubled) for at, column in self.dense.items()), start=total)


def _paired(first: Pack, block: Array, second: Pack) -> Array:
    """Each row's `first' block second`, where a table of all pairs of cells would be too large."""
    left, right = first.map.T @ block, second.map.T.tocsr()[second.codes].tocoo()
    return np.bincount(right.row, right.data * left[first.codes[right.row], right.col], len(first.codes))


def _cross_table(first: Pack, second: Pack, weights: Array) -> Array | csr_array:
    weights = first.scaled(second.scaled(weights))
    if first is second:
        cells = np.arange(first.cells)
        return csr_array((np.bincount(first.codes, weights, first.cells), (cells, cells)))
    table = coo_array((weights, (first.codes, second.codes)), shape=(first.cells, second.cells))
    return table.toarray() if first.cells * second.cells <= DENSE_CELLS else table.tocsr()


def _packs(strand: Strand, variables: Variables, risks: Risks, rows: int) -> list[Pack]:
    """Largest first, each block joins a pack that has its variables already, or else the first with room."""
    places = np.array(list(strand.stems))
    groups: list[tuple[dict[str, int], list[Block]]] = []
    for block in sorted(make_blocks(list(strand.stems.values()), variables), key=lambda each: -_cells(each.sizes)):
        holding = [group for group in groups if block.sizes.keys() <= group[0].keys()]
        roomy = [group for group in groups if _cells(group[0] | block.sizes) <= PACK_CELLS]
        if not holding + roomy:
            groups.append(({}, []))
        sizes, blocks = (holding + roomy + groups[-1:])[0]
        sizes.update(block.sizes)
        blocks.append(block)
    return [_pack(sizes, blocks, places, strand.scale, risks, rows) for sizes, blocks in groups]


def _cells(sizes: dict[str, int]) -> int:
    return math.prod(sizes.values())


def _pack(
    sizes: dict[str, int], blocks: list[Block], places: Array, scale: Array | None, risks: Risks, rows: int
) -> Pack:
    cells = dict(zip(sizes, np.indices(tuple(sizes.values())).reshape(len(sizes), _cells(sizes)), strict=True))
    by_cell = sum(block.rows(len(places), cells, _cells(sizes)) for block in blocks[1:]) + blocks[0].rows(
        len(places), cells, _cells(sizes)
    )
    used = np.unique(np.concatenate([block.columns for block in blocks]))
    codes = np.broadcast_to(cell_codes(sizes, risks), rows).astype(np.int32)
    return Pack(codes, scale, places[used], by_cell.T.tocsr()[used])
