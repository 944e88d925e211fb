"""One batch of a user's table, and its columns as codes or numbers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rateplan.errors import InputError, listing, suggest
from rateplan.files import cells
from rateplan.files.faults import Faults
from rateplan.parallel import in_parallel

BATCH_ROWS = 250_000
VALUES_NAMED = 10  # the distinct bad values of a column that a message spells out
SAMPLE_ROWS = 4000
SMALL_RANGE = 1 << 16  # integers within a range this wide are coded by subtraction, without hashing
Mask = NDArray[np.bool_]
Codes = NDArray[np.signedinteger]
Choice = Callable[[list[str], str], list[str]]  # from a table's headers and name to the columns wanted
Distinct = tuple[Codes, list[str | None]]


def _matches(name: str, headers: Sequence[str]) -> list[int]:
    exact = [at for at, header in enumerate(headers) if header == name]
    return exact or [at for at, header in enumerate(headers) if cells.loosely(header) == cells.loosely(name)]


def present(names: Collection[str], headers: Sequence[str]) -> list[str]:
    return [name for name in names if _matches(name, headers)]


def find_columns(names: Collection[str], headers: Sequence[str], source: str) -> list[int]:
    """The position of each named column. All that are absent or doubled are reported together."""
    found = {name: _matches(name, headers) for name in names}
    problems = [
        f'{source}: duplicate header "{name}" in columns {listing(at + 1 for at in places)}. Rename one.'
        if places
        else f'{source}: there is no column "{name}". {suggest(name, headers, "columns")}'
        for name, places in found.items()
        if len(places) != 1
    ]
    if problems:
        raise InputError("\n".join(problems))
    return [places[0] for places in found.values()]


@dataclass(frozen=True, eq=False)
class Rows:
    """One batch of a table, whose frame is never changed.

    Messages number its rows from `first`, unless `lines` gives each row's number.
    """

    frame: pd.DataFrame
    source: str = "data"
    decimal: str = cells.LIKELY_POINT
    first: int = 1
    lines: NDArray[np.int64] | None = None
    whole_column: Callable[[str], Collection[str | None]] | None = None  # its distinct texts in the whole table

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def row_numbers(self) -> NDArray[np.int64]:
        """Each row's number as the user sees it."""
        return np.arange(self.first, self.first + len(self)) if self.lines is None else self.lines

    @cached_property
    def headers(self) -> list[str]:
        return [str(header) for header in self.frame.columns.tolist()]

    def has(self, name: str) -> bool:
        return bool(_matches(name, self.headers))

    def column(self, name: str) -> pd.Series:
        """The column with this header, or the only one that differs just by case and spaces."""
        return self.column_at(find_columns([name], self.headers, self.source)[0])

    def column_at(self, position: int) -> pd.Series:
        if position not in self._columns:
            self._columns[position] = self.frame.iloc[:, position]
        return self._columns[position]

    @cached_property
    def _columns(self) -> dict[int, pd.Series]:
        """Those that were asked for, since pandas is slow to make one."""
        return {}

    def take(self, chosen: NDArray[np.bool_] | NDArray[np.integer]) -> Rows:
        positions = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen.astype(np.int64, copy=False)
        lines = self.first + positions if self.lines is None else self.lines[positions]
        return replace(self, frame=self.frame.iloc[positions], lines=lines)

    def part(self, start: int, stop: int) -> Rows:
        """The rows from one position up to another, which are not copied. A start before the first row is that row."""
        chosen = slice(max(start, 0), stop)
        lines = None if self.lines is None else self.lines[chosen]
        return replace(self, frame=self.frame.iloc[chosen], first=self.first + chosen.start, lines=lines)

    def where(self, kept: Mask) -> Rows:
        return self if kept.all() else self.take(kept)

    def with_columns(self, added: Mapping[str, NDArray[np.float64]]) -> Rows:
        """With these columns in place of any of the same names. Nothing is copied."""
        replaced = set(map(cells.loosely, added))
        kept = {str(name): column for name, column in self.frame.items() if cells.loosely(str(name)) not in replaced}
        return replace(self, frame=pd.DataFrame({**kept, **added}, self.frame.index, copy=False))

    def with_categories(self, names: Collection[str]) -> Rows:
        """With those of these columns that are repeated text as categories, which are quick to read again and again."""
        places = set(find_columns(present(names, self.headers), self.headers, self.source))
        repeated = [at for at in places if is_repeated_text(self.column_at(at), SAMPLE_ROWS)]
        factorized = in_parallel(lambda at: self.column_at(at).factorize(), repeated)
        frame = self.frame.copy(deep=False)
        for at, (codes, values) in zip(repeated, factorized, strict=True):
            frame.isetitem(at, pd.Categorical.from_codes(codes, pd.Index(values)))
        return replace(self, frame=frame)

    def distinct(self, name: str) -> Distinct:
        """A code for each row and the text of each code, None if blank. A text may recur, or be unused."""
        coded = self._latest.get(name)
        if coded is None:
            self._latest.clear()
            coded = _coded(self.column(name))
            self._latest[name] = coded
        return coded

    @cached_property
    def _latest(self) -> dict[str, Distinct]:
        """The last answer of `distinct`, which is often asked for twice. Callers must not change it."""
        return {}

    def number(self, text: str) -> float | None:
        """The number that a cell of this table spells."""
        return cells.parse_number(text, self.decimal)

    def numbers(self, name: str, faults: Faults, needed: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        """The column as floats, not to be written to. NaN is a missing cell, or one added to `faults`."""
        column = self.column(name)
        plain = self._plain_numbers(name)
        if plain is not None and (column.dtype.kind in "iub" or not np.isinf(plain).any()):
            return plain
        codes, texts = self.distinct(name)
        values = _parsed(texts, self.decimal)
        unread = np.isnan(values)
        unread[unread] = [not cells.is_missing_number(texts[code]) for code in np.flatnonzero(unread)]
        bad = unread[codes] if needed is None else unread[codes] & needed
        for code in pd.unique(codes[bad])[:VALUES_NAMED]:
            text = str(texts[code])
            alike = bad & (codes == code)
            faults.add(self, alike, f'{name} "{text[:60]}"', cells.why_no_number(text))
            bad &= ~alike
        faults.add(self, bad, f"other text in {name}", "cannot be read as a number either.")
        return values[codes]

    def blank(self, name: str) -> NDArray[np.bool_]:
        """Where a column of numbers has none: an empty cell, `NA`, `N/A`, `#N/A`, `.` or `NULL`."""
        plain = self._plain_numbers(name)
        if plain is not None:
            return np.isnan(plain)
        codes, texts = self.distinct(name)
        return np.array([cells.is_missing_number(text) for text in texts], dtype=np.bool_)[codes]

    def _plain_numbers(self, name: str) -> NDArray[np.float64] | None:
        """Kept for the next caller, unless the table is so long that memory matters more."""
        if len(self) > BATCH_ROWS:
            return _plain_numbers(self.column(name), self.decimal)
        if name not in self._floats:
            self._floats[name] = _plain_numbers(self.column(name), self.decimal)
        return self._floats[name]

    @cached_property
    def _floats(self) -> dict[str, NDArray[np.float64] | None]:
        return {}


def texts_in(rows: Rows, column: str) -> list[str | None]:
    return rows.distinct(column)[1]


def is_repeated_text(column: pd.Series, sample_rows: int) -> bool:
    """Whether a column is all text, with few distinct values among its first rows."""
    sample = column.head(sample_rows)
    return pd.api.types.infer_dtype(column) == "string" and sample.nunique() < len(sample) / 4


def _parsed(texts: list[str | None], decimal: str) -> NDArray[np.float64]:
    """The texts as numbers. If any shows a decimal comma, a point is no longer assumed, and `1.250` is refused."""
    if decimal == cells.LIKELY_POINT and cells.decimal_mark(filter(None, texts), "") in (",", cells.UNKNOWN_MARK):
        decimal = cells.UNKNOWN_MARK
    return np.array([text and cells.parse_number(text, decimal) for text in texts], dtype=np.float64)


def _coded(column: pd.Series) -> Distinct:
    codes, values = _factorize(column)
    texts: list[str | None] = [text if text.strip() else None for text in map(cells.spelling, values)]
    if codes.min(initial=0) < 0:
        return np.where(codes < 0, np.intp(len(texts)), codes), [*texts, None]
    return codes, texts


def _factorize(column: pd.Series) -> tuple[Codes, Sequence[object]]:
    """Codes, negative where missing, and their values. Categories and small integers need no hashing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.array.codes), _values(column.cat.categories)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        integers = column.to_numpy()
        low = int(integers.min())
        high = int(integers.max())
        if high - low < SMALL_RANGE:
            offsets = np.subtract(integers, low, dtype=np.intp)
            used = np.bincount(offsets) > 0
            codes = offsets if used.all() else (np.cumsum(used) - 1)[offsets]
            return codes, (np.flatnonzero(used) + low).tolist()
    try:
        codes, values = column.factorize()
    except (TypeError, pa.ArrowNotImplementedError):
        codes, values = column.map(str).factorize()
    return codes, _values(pd.Index(values))


def _values(index: pd.Index) -> Sequence[object]:
    return list(index.to_numpy()) if index.dtype.kind == "f" else index.tolist()


def _plain_numbers(column: pd.Series, decimal: str) -> NDArray[np.float64] | None:
    """The fast way to read a column as floats, or None if some cell must be parsed by itself.

    A float32 goes by way of its text, so that 1.1 does not become 1.100000024.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = _plain_numbers(column.cat.categories.to_series(), decimal)
        return None if values is None else np.append(values, np.nan)[column.array.codes]
    if column.dtype.kind in "fiub" and str(column.dtype) not in ("float32", "Float32", "float[pyarrow]"):
        return column.to_numpy(dtype=np.float64)
    try:
        text = pa.array(column, from_pandas=True).cast(pa.large_string())
        if column.dtype.kind != "f" and decimal in (",", cells.UNKNOWN_MARK):
            if pc.any(pc.match_substring(text, ".")).as_py():
                return None
            text = pc.replace_substring(text, ",", ".") if decimal == "," else text
        missing = pc.is_in(text, pa.array(["", "NA", "."], text.type))
        text = pc.if_else(missing, None, text) if pc.any(missing).as_py() else text
        return np.asarray(text.cast(pa.float64()), dtype=np.float64)
    except (pa.ArrowException, OverflowError):
        return None
