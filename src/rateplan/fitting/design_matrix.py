"""Products with the design matrix `X`, computed on integer codes without building it.

Variables with few levels are combined into a pack, which has one code for each combination of their levels (a cell).
`X` times a vector is then one look-up for each pack and row, and `X'WX` is one weighted cross-tabulation for each pair
of packs.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from rateplan.decimals import Array, weighted_sum
from rateplan.fitting.chunks import CHUNK_ROWS, by_chunk, in_threads, joined, summed
from rateplan.fitting.preconditioning import CurveValues, ScaledGroup, precondition
from rateplan.model.atoms import Atom
from rateplan.model.design import Block, make_blocks
from rateplan.tables.cells import cell_codes, count_cells, small_cell_codes

MAX_PACK_CELLS = 400  # variables are combined up to this size; one term alone may be larger
MAX_DENSE_CELLS = 1 << 22  # a larger cross-tabulation is kept sparse
MAX_CROSSED_CELLS = 1 << 19


@dataclass(frozen=True, eq=False, kw_only=True)
class Pack:
    """Some columns whose values in a row are `map[:, code] * scale`."""

    codes: Array  # each row's cell
    scale: Array | None  # each row's value of a curve, or None for 1
    columns: Array  # their places in the matrix
    map: csr_array  # columns by cells

    @property
    def cells(self) -> int:
        return int(self.map.shape[1])

    @cached_property
    def transposed(self) -> csc_array:
        return self.map.T

    @cached_property
    def by_cell(self) -> list[tuple[Array, Array]]:
        """Each cell's first nonzero column with its value, then its second, and so on. A cell with fewer has zeros."""
        cells = self.transposed.tocsr()
        counts = np.diff(cells.indptr)
        entries = []
        for rank in range(counts.max()):
            places = (cells.indptr[:-1] + rank).clip(max=cells.nnz - 1)
            entries.append((cells.indices[places].astype(np.int32), cells.data[places] * (rank < counts)))
        return entries

    def scaled(self, values: Array) -> Array:
        return values if self.scale is None else values * self.scale


class DesignMatrix:
    """A model's preconditioned columns. `dense` holds the curves that depend on no levels, and `packs` the rest.

    The `further` packs hold columns that come after the others, and are not preconditioned.
    """

    def __init__(self, columns: Sequence[tuple[Atom, ...]], curves: CurveValues, further: Sequence[Pack] = ()) -> None:
        self.columns = columns
        self.curves = curves
        self.rows = curves.rows
        self.width = len(columns) + sum(len(pack.columns) for pack in further)
        self.preconditioner = precondition(columns, curves)
        self.packs: list[Pack] = []
        self.dense: dict[int, Array] = {}
        for group in self.preconditioner.groups:
            if group.scale is not None and list(group.level_parts.values()) == [()]:
                self.dense[next(iter(group.level_parts))] = group.scale
            else:
                self.packs += _packs(group, curves)
        self.packs += further
        self._starts = np.cumsum([0, *(pack.cells for pack in self.packs)], dtype=np.int32)
        self._chunks = self._indicators()

    def _indicators(self) -> list[tuple[csr_array, csc_array]]:
        """For each chunk, the sparse one-hot matrix of its rows by the packs' cells, and its transpose.

        Chunks share the row pointers, and the array of ones where nothing is scaled, to save memory.
        """
        shape = (min(self.rows, CHUNK_ROWS), len(self.packs))
        ones = np.ones(shape)
        pointers = np.arange(0, math.prod(shape) + 1, shape[1], dtype=np.int32)
        scales = {at: pack.scale for at, pack in enumerate(self.packs) if pack.scale is not None}

        def indicators(rows: slice) -> tuple[csr_array, csc_array]:
            count = rows.stop - rows.start
            cells = np.empty((count, shape[1]), np.int32)
            values = ones[:count].copy() if scales else ones[:count]
            for at, pack in enumerate(self.packs):
                np.add(pack.codes[rows], self._starts[at], out=cells[:, at])
            for at, scale in scales.items():
                values[:, at] = scale[rows]
            chunk = csr_array((values.ravel(), cells.ravel(), pointers[: count + 1]), shape=(count, self._starts[-1]))
            return chunk, chunk.T

        return by_chunk(indicators, self.rows)

    def _multiplier(self, vector: Array) -> Callable[[slice], Array]:
        """A function that gives `X vector` for a chunk of rows."""
        by_cell = np.concatenate([pack.transposed @ vector[pack.columns] for pack in self.packs])

        def product(rows: slice) -> Array:
            values: Array = self._chunks[rows.start // CHUNK_ROWS][0] @ by_cell
            for place, column in self.dense.items():
                values += vector[place] * column[rows]
            return values

        return product

    def _totals(self, rows: slice, values: Array) -> Array:
        """A chunk's values added up by cell, and then against each dense column."""
        dots = [weighted_sum(values, column[rows]) for column in self.dense.values()]
        return np.append(self._chunks[rows.start // CHUNK_ROWS][1] @ values, dots)

    def _by_column(self, totals: Array) -> Array:
        """`X' values`, from the `_totals` of those values."""
        product = np.empty(self.width)
        product[list(self.dense)] = totals[self._starts[-1] :]
        for pack, start in zip(self.packs, self._starts, strict=False):
            product[pack.columns] = pack.map @ totals[start : start + pack.cells]
        return product

    def times(self, vector: Array) -> Array:
        return joined(self._multiplier(vector), self.rows)

    def transposed_times(self, values: Callable[[slice], Array]) -> Array:
        return self._by_column(summed(lambda rows: self._totals(rows, values(rows)), self.rows))

    def one_ways(self, totals: Callable[[slice], tuple[Array, Array]]) -> Callable[[slice], Array]:
        """A starting linear predictor, by chunk: the sum over the packs of log(actual / expected) in a row's cell.

        A small constant is added to both sides, which shrinks thin cells towards 0 and keeps the log finite.
        """

        def by_cell(rows: slice) -> Array:
            return np.array([self._chunks[rows.start // CHUNK_ROWS][1] @ each for each in totals(rows)])

        expected, actual = summed(by_cell, self.rows)
        plain = np.repeat([pack.scale is None for pack in self.packs], np.diff(self._starts))
        trace = expected[plain].mean() / 50
        logs = np.log((actual + trace) / (expected + trace), out=np.zeros(len(plain)), where=plain)
        return lambda rows: self._chunks[rows.start // CHUNK_ROWS][0] @ logs

    def sweep(self, vector: Array, respond: Callable[[slice, Array], tuple[float, Array]]) -> tuple[float, Array]:
        """A loss and its gradient in one pass, while each chunk is still in the cache.

        `respond` is given a chunk of `X vector`, and returns a number and a value for each row. The result is the sum
        of those numbers, and `X'` times those values.
        """
        product = self._multiplier(vector)

        def work(rows: slice) -> Array:
            number, values = respond(rows, product(rows))
            return np.append(self._totals(rows, values), number)

        totals = summed(work, self.rows)
        return float(totals[-1]), self._by_column(totals[:-1])

    def gram(self, weigh: Callable[[slice], Array], height: int | None = None) -> Array:
        """`X'WX`, with the weights that `weigh` gives for each chunk. A `height` leaves out the last pack's rows."""
        height = height or self.width
        gram = np.empty((height, self.width))
        weights = np.empty(self.rows)

        def add_up(rows: slice) -> Array:
            """The totals of the weights, and then of their products with each dense column."""
            weights[rows] = weigh(rows)
            products = (weights[rows] * column[rows] for column in self.dense.values())
            return np.array([self._totals(rows, values) for values in (weights[rows], *products)])

        of_weights, *of_dense = summed(add_up, self.rows)
        by_cell = np.split(of_weights, self._starts[1:])

        def fill(position: int) -> None:
            second = self.packs[position]
            weighted = _WeightedPack(second, weights, by_cell[position])
            is_kept = second.columns[0] < height
            for first in self.packs[: position + is_kept]:
                block = weighted.gram_with(first)
                gram[np.ix_(first.columns, second.columns)] = block
                if is_kept:
                    gram[np.ix_(second.columns, first.columns)] = block.T

        for place, totals in zip(self.dense, of_dense, strict=True):
            gram[place] = self._by_column(totals)
            gram[:, place] = gram[place, :height]
        in_threads(fill, reversed(range(len(self.packs))), self.rows)
        return gram

    def quadratic(self, inner: Array) -> Array:
        """The diagonal of `X inner X'`, for a symmetric `inner`.

        If it lacks the last pack's rows, as `gram` may, that pack's own block counts as 0.
        """
        total = np.zeros(self.rows)
        for first, second in itertools.combinations_with_replacement(self.packs, 2):
            if first.columns[0] < len(inner):
                block = inner[np.ix_(first.columns, second.columns)] * (1 if first is second else 2)
                total += first.scaled(second.scaled(_pair_quadratic(first, second, block)))
        doubled = np.full(self.width, 2.0)
        doubled[list(self.dense)] = 1
        return sum((column * self.times(inner[at] * doubled) for at, column in self.dense.items()), start=total)


class _WeightedPack:
    """A pack with each row's weight, for its blocks of `X'WX`. `by_cell` has the totals of the scaled weights."""

    def __init__(self, pack: Pack, weights: Array, by_cell: Array) -> None:
        self.pack = pack
        self.by_cell = by_cell
        self.weights = pack.scaled(weights)

    @cached_property
    def _entries(self) -> list[tuple[Array, Array]]:
        """Each row's first nonzero column with its weighted value, then its second, and so on."""
        codes = self.pack.codes
        return [(columns.take(codes), values.take(codes) * self.weights) for columns, values in self.pack.by_cell]

    def gram_with(self, first: Pack) -> Array:
        pack = self.pack
        if first is pack:
            by_cell = self.by_cell
            if pack.scale is not None:
                by_cell = coo_array((pack.scaled(self.weights), (pack.codes,)), shape=(pack.cells,)).toarray()
            entries = first.map.data * by_cell[first.map.indices], first.map.indices, first.map.indptr
            block = csr_array(entries, shape=first.map.shape) @ first.transposed
        elif _has_too_many_cells(first, pack) and first.cells * len(pack.columns) <= MAX_DENSE_CELLS * 4:
            shape = first.cells, len(pack.columns)
            table = np.zeros(shape)
            for columns, values in self._entries:
                table += coo_array((first.scaled(values), (first.codes, columns)), shape=shape).toarray()
            block = first.map @ table
        else:
            crossed = cross_table((first.codes, pack.codes), (first.cells, pack.cells), first.scaled(self.weights))
            block = (pack.map @ (first.map @ crossed).T).T
        return block if isinstance(block, np.ndarray) else np.asarray(block.toarray())


def _has_too_many_cells(first: Pack, second: Pack) -> bool:
    """Whether the second, a curve on many distinct amounts, is better tabulated by its columns than by its cells."""
    return first.cells * second.cells > MAX_CROSSED_CELLS and second.cells > 4 * len(second.columns)


def cross_table(codes: tuple[Array, Array], shape: tuple[int, int], weights: Array) -> Array | csr_array:
    """The total weight of each pair of codes. It is sparse if it is large."""
    table = coo_array((weights, codes), shape=shape)
    return table.toarray() if math.prod(shape) <= MAX_DENSE_CELLS else table.tocsr()


def _pair_quadratic(first: Pack, second: Pack, block: Array) -> Array:
    """For each row, its values in the first pack times `block` times its values in the second, before scaling."""
    left = first.transposed @ block
    if first.cells * second.cells <= MAX_DENSE_CELLS:
        return np.asarray((second.transposed @ left.T)[second.codes, first.codes])
    entries = ((columns.take(second.codes), values.take(second.codes)) for columns, values in second.by_cell)
    return sum((values * left[first.codes, columns] for columns, values in entries), start=np.zeros(1))


def _packs(group: ScaledGroup, curves: CurveValues) -> list[Pack]:
    """First-fit bin packing: largest first, a block joins a pack that has its variables, or the first with room."""
    blocks = make_blocks(list(group.level_parts.values()), curves.variables)
    bins: list[tuple[dict[str, int], list[Block]]] = []  # each pack's variables with their sizes, and its blocks
    for block in sorted(blocks, key=lambda block: -count_cells(block.sizes)):
        candidates = [(sizes, members) for sizes, members in bins if block.sizes.keys() <= sizes.keys()]
        candidates += [
            (sizes, members) for sizes, members in bins if math.prod((sizes | block.sizes).values()) <= MAX_PACK_CELLS
        ]
        if candidates:
            sizes, members = candidates[0]
            sizes.update(block.sizes)
            members.append(block)
        else:
            bins.append((dict(block.sizes), [block]))
    return [_pack(sizes, members, group, curves) for sizes, members in bins]


def _pack(sizes: dict[str, int], blocks: list[Block], group: ScaledGroup, curves: CurveValues) -> Pack:
    count = count_cells(sizes)
    levels = dict(zip(sizes, np.indices(tuple(sizes.values())).reshape(len(sizes), count), strict=True))
    entries = [_entries(block, np.broadcast_to(cell_codes(block.sizes, levels), count)) for block in blocks]
    weights, columns, cells = map(np.concatenate, zip(*entries, strict=True))
    used = np.unique(np.concatenate([block.columns for block in blocks]))
    by_cell = csr_array((weights, (used.searchsorted(columns), cells)), shape=(len(used), count))
    digits = [(curves.risks[name], size) for name, size in sizes.items()] or [(np.zeros(curves.rows, np.int8), 1)]
    codes = joined(lambda rows: small_cell_codes([(own[rows], size) for own, size in digits]), curves.rows, np.int32)
    return Pack(codes=codes, scale=group.scale, columns=np.array(list(group.level_parts))[used], map=by_cell)


def _entries(block: Block, own_cells: Array) -> tuple[Array, Array, Array]:
    """The nonzero entries that a block gives its pack's `map`: their values, columns and cells.

    `own_cells` gives the block's cell for each cell of the pack. A pack may have more variables than the block, so each
    entry is repeated for every combination of their levels.
    """
    cells = own_cells.argsort(kind="stable").reshape(count_cells(block.sizes), -1)[block.cells]
    return block.weights.repeat(cells.shape[1]), block.columns.repeat(cells.shape[1]), cells.ravel()
