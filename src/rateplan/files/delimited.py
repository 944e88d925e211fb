"""CSV and its relatives. The top of a file settles how all of it is read, so batches cannot disagree."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rateplan.errors import InputError, listing
from rateplan.files.cells import FORMULA, decimal_mark, unguarded
from rateplan.files.grid import TOP_ROWS, Grid, ragged_row, refuse_totals
from rateplan.files.rows import Rows, find_columns
from rateplan.files.text import encoding_of

SEPARATORS = "\t;|,"
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
BLOCK_BYTES = 1 << 20
BLOCKS_IN_BATCH = 16
SAMPLE_CELLS = 20_000
MOST_GRID_CHARACTERS = 50_000_000
MOST_COLUMNS = 16_384


@contextmanager
def _opened(path: Path) -> Iterator[pa.NativeFile]:
    """The file's bytes, unpacked."""
    if path.suffix.lower() != ".zip":
        with pa.input_stream(path, compression=CODECS.get(path.suffix.lower())) as stream:
            yield stream
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise InputError(f"{path.name}: it holds {listing(names) or 'nothing'}. Zip one CSV file alone.")
        with archive.open(names[0]) as member:
            yield pa.PythonFile(member, "r")


def _encoding(path: Path) -> str:
    """The encoding of the first stretch of the file that is more than ASCII."""
    with _opened(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            if b"\0" in block:
                return encoding_of(block, path.name)
            if not block.isascii():
                return encoding_of(block + stream.read(BLOCK_BYTES).partition(b"\n")[0], path.name)
    return "utf_8"


def _records(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator)


def _agreement(text: str, separator: str) -> int:
    """How many of the top rows this separator splits into the same number of cells."""
    widths = Counter(len(row) for row in islice(_records(text[:100_000], separator), TOP_ROWS) if row[1:])
    return max(widths.values(), default=-(separator != ","))


@dataclass(frozen=True)
class _Top:
    """The start of a file, or all of a small one."""

    grid: Grid
    separator: str
    encoding: str
    is_whole: bool


def _read_top(path: Path, characters: int) -> _Top:
    encoding = _encoding(path)
    with _opened(path) as stream:
        text = io.TextIOWrapper(stream, encoding, newline="").read(characters)
    is_whole, text = len(text) < characters, text.removeprefix("\ufeff")
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text, re.I):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(SEPARATORS, key=lambda separator: _agreement(text, separator))
    records = islice(_records(text, separator), None if is_whole else SAMPLE_CELLS // 10)
    cells = [[unguarded(cell) for cell in row] for row in records]
    if max(map(len, cells), default=0) > MOST_COLUMNS:
        raise InputError(f"{path.name}: over the limit of {MOST_COLUMNS:,} columns. Is it the right file?")
    if is_whole and cells and cells[-1]:
        _refuse_open_quote(path.name, len(cells), cells[-1][-1], separator)
    sample = islice(chain.from_iterable(cells if is_whole else cells[:-1]), SAMPLE_CELLS)
    grid = Grid(cells, path.name, decimal_mark(sample, separator), is_sheet=False)
    return _Top(grid, separator, encoding, is_whole)


def read_grid(path: Path) -> Grid:
    top = _read_top(path, MOST_GRID_CHARACTERS)
    if not top.is_whole:
        raise InputError(f"{path.name}: over the limit of {MOST_GRID_CHARACTERS // 10**6} MB for a table.")
    return top.grid


def _refuse_open_quote(source: str, number: int, last_cell: str, separator: str) -> None:
    """A quote that is never closed makes one cell of the rest of the file."""
    if separator in last_cell.partition("\n")[2]:
        raise InputError(f"{source}: row {number} opens a quote that is never closed. Remove it.")


def read_delimited(path: Path, columns: Collection[str]) -> Iterator[Rows]:
    """Batches with every column, as text."""
    top = _read_top(path, BLOCK_BYTES // 4)
    if top.is_whole:
        yield top.grid.rows(columns)
        return
    index = top.grid.header_index(columns)
    names = top.grid.header(index, len(top.grid.cells[index]))
    find_columns(columns, names, path.name)
    last = None
    for table, lines in _tables(path, top, index, names):
        filled = _filled(table)
        if not filled.all():
            table, lines = table.filter(filled), lines[filled]
        if len(lines):
            frame = pa.table([_unguarded(column) for column in table.columns], names).to_pandas()
            last = Rows(frame, path.name, top.grid.decimal, int(lines[0]), lines)
            yield last
    if last is None:
        yield top.grid.rows(columns)
        return
    _refuse_open_quote(path.name, last.row_numbers[-1], str(last.frame.iloc[-1, -1]), top.separator)
    refuse_totals(last)


def _tables(path: Path, top: _Top, index: int, names: list[str]) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """The rows below the header, with their numbers."""
    skipped: list[int] = []
    ragged: list[InputError] = []

    def on_odd_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(top.separator, "").strip():
            ragged.append(ragged_row(path.name, row.number, row.actual_columns, row.expected_columns))
            return "error"
        skipped.append(row.number)
        return "skip"

    title_lines = sum(1 + "".join(row).count("\n") for row in top.grid.cells[: index + 1])
    options = (
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=title_lines,
            column_names=names,
            encoding=top.encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=top.separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_odd_row
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    start = title_lines + 1
    try:
        with _opened(path) as stream, pyarrow.csv.open_csv(stream, *options) as reader:
            while blocks := list(islice(reader, BLOCKS_IN_BATCH)):
                table = pa.Table.from_batches(blocks)
                lines = np.arange(start, start + len(table) + len(skipped))
                lines = lines[~np.isin(lines, skipped)][: len(table)]
                start = int(lines.max(initial=start - 1)) + 1
                yield table, lines - (title_lines - index - 1)
    except pa.ArrowInvalid:
        if ragged:
            raise ragged[0] from None
        raise


def _filled(table: pa.Table) -> np.ndarray:
    """Which rows have something in a cell. The first column nearly always settles it."""
    filled = np.zeros(len(table), dtype=np.bool_)
    for column in table.columns:
        filled |= np.asarray(pc.binary_length(column)).astype(bool) & ~np.asarray(pc.utf8_is_space(column))
        if filled.all():
            break
    return filled


def _unguarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return respelled(column, unguarded) if holds_any(column, "'") else column


def holds_any(column: pa.ChunkedArray, characters: str) -> bool:
    """A quick look at the bytes behind a column of text, which spares most columns a closer one."""
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(byte in content for content in contents for byte in characters.encode())


def respelled(column: pa.ChunkedArray, change: Callable[[str], str]) -> pa.ChunkedArray:
    """The column with `change` applied once to each distinct text that opens with a sign or an apostrophe."""
    chosen = pc.unique(column.filter(pc.match_substring_regex(column, "^" + FORMULA)))
    changed = pa.array([change(text) for text in chosen.to_pylist()], column.type)
    return pc.coalesce(changed.take(pc.index_in(column, chosen)), column) if len(chosen) else column
