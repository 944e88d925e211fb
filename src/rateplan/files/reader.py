"""The one reader for every table: in batches, whole, or as raw cells."""

import csv
import struct
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from rateplan.errors import InputError, listing
from rateplan.files.cell_range import CellRange
from rateplan.files.delimited import read_delimited, read_grid
from rateplan.files.grid import Grid
from rateplan.files.rows import Choice, Rows, find_columns, is_repeated_text, present, texts_in
from rateplan.files.text import reading
from rateplan.files.totals import without_totals
from rateplan.memory import own_copy
from rateplan.parallel import one_ahead

__all__ = ["WORKBOOKS", "Grid", "Source", "choose_sheet", "read_batches", "read_grids", "read_rows"]

WORKBOOKS = (".xlsx", ".xlsm")
_DAMAGE = (  # what the libraries raise for a damaged file
    ValueError,
    EOFError,
    LookupError,
    RuntimeError,
    csv.Error,
    struct.error,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
)


@dataclass(frozen=True)
class Source:
    """Where a table is. `label` names a frame in messages."""

    origin: Path | pd.DataFrame
    sheet: str | None = None
    label: str = "data"
    area: CellRange | None = None

    def as_it_stands(self) -> "Source":
        """The same table, safe from later edits to a frame."""
        if isinstance(self.origin, Path):
            return self
        return replace(self, origin=own_copy(self.origin))


def as_source(table: object, label: str, sheet: str | None = None) -> Source:
    """A frame or a path, as a caller from Python gives it."""
    if not isinstance(table, pd.DataFrame | str | PathLike):
        raise InputError(f"{label}: expected a pandas DataFrame or a file's path, not a {type(table).__name__}.")
    return Source(table if isinstance(table, pd.DataFrame) else Path(table), sheet, label)


def read_batches(
    source: Source, columns: Collection[str], *, optional: Collection[str] = (), keep_all: bool = False
) -> Iterator[Rows]:
    """At least one batch, with `columns` and those of `optional` that exist. `keep_all` brings the rest."""
    if isinstance(source.origin, pd.DataFrame):
        refuse_range(source.area, source.label)
        rows = Rows(source.origin, source.label)
        find_columns(columns, rows.headers, rows.source)
        rows = replace(rows, whole_column=partial(texts_in, rows))
        yield from without_totals([rows], [*columns, *optional] or None)
        return

    def choose(headers: list[str], place: str) -> list[str]:
        places = find_columns([*columns, *present(optional, headers)], headers, place)
        return headers if keep_all or not columns else [headers[at] for at in sorted(set(places))]

    @cache
    def whole_column(name: str) -> set[str | None]:
        return {text for rows in read_batches(source, [*columns, name]) for text in rows.distinct(name)[1]}

    with _readable(source.origin):
        batches = _file_batches(source.origin, source.sheet, source.area, columns, choose)
        for rows in one_ahead(without_totals(batches)):
            yield replace(rows, frame=rows.frame[choose(rows.headers, rows.source)], whole_column=whole_column)


def read_rows(
    source: Source, columns: Collection[str] = (), *, optional: Collection[str] = (), keep_all: bool = False
) -> Rows:
    """The whole table, with all its columns if none is named. A long one is kept in compact types."""
    batches = read_batches(source, columns, optional=optional, keep_all=keep_all)
    first = replace(next(batches), whole_column=None)
    second = next(batches, None)
    if second is None:
        return first
    repeats = [name for name, column in first.frame.items() if is_repeated_text(column, len(column))]
    pieces: dict[str, list[pd.Series]] = {name: [] for name in first.headers}
    lines = []
    for rows in chain([first, second], batches):
        lines.append(rows.row_numbers)
        for name, parts in pieces.items():
            parts.append(rows.frame[name].astype("category") if name in repeats else _shrunk(rows.frame[name]))
    frame = pd.DataFrame({name: _joined(pieces.pop(name)) for name in first.headers}, copy=False)
    return replace(first, frame=frame, lines=np.concatenate(lines))


def read_grids(
    path: Path, sheet: str | None = None, area: CellRange | None = None, *, skip: Collection[str] = ()
) -> dict[str, Grid]:
    """The raw cells of a small file: of the sheet named, or of all but those to skip. A text file has one entry."""
    with _readable(path):
        if path.suffix.lower() not in WORKBOOKS:
            return {path.name: read_grid(path).within(area)}
        from rateplan.files.sheets import read_sheets

        return {title: grid.within(area) for title, grid in read_sheets(path, sheet, skip).items()}


def choose_sheet(path: Path, sheet: str | None, columns: Collection[str] = (), area: CellRange | None = None) -> Grid:
    """The named sheet or, with no name, the only one that has the columns."""
    grids = read_grids(path, sheet, area)
    filled = {title: grid for title, grid in grids.items() if any(map(any, grid.cells))}
    matches = {title: max(grid.names_by_row(columns)) for title, grid in filled.items()}
    best = [title for title in matches if matches[title] == max(matches.values())] or list(grids)[:1]
    if len(best) != 1:
        raise InputError(f"{path.name}: the table may be on any of the sheets {listing(best)}. Name its sheet.")
    return grids[best[0]]


def refuse_range(area: CellRange | None, source: str) -> None:
    if area is not None:
        raise InputError(f"{source}: only a workbook or a text file has cells. Leave out the range {area}.")


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    """Turn any failure to read the file into a message."""
    if path.suffix.lower() in (".xls", ".xlsb", ".ods"):
        raise InputError(f"{path.name}: this kind of workbook cannot be read. Save it as .xlsx or CSV.")
    try:
        with reading(path):
            yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path.name}: cannot be read as a table ({str(error)[:200]}). It may be damaged, "
            "protected by a password, or not what its extension says. Save it again."
        ) from None


def _file_batches(
    path: Path, sheet: str | None, area: CellRange | None, columns: Collection[str], choose: Choice
) -> Iterator[Rows]:
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return iter([choose_sheet(path, sheet, columns, area).rows(columns)])
    if sheet is not None:
        raise InputError(f'{path.name}: only a workbook has sheets. Leave out the sheet "{sheet}".')
    if suffix in (".parquet", ".pq") or path.is_dir():
        from rateplan.files.datasets import read_parquet

        refuse_range(area, path.name)
        return _numbered(read_parquet(path, choose), path.name)
    if suffix in (".sas7bdat", ".xpt"):
        from rateplan.files.datasets import read_sas

        refuse_range(area, path.name)
        return _numbered(read_sas(path), path.name)
    if area is not None:
        return iter([read_grid(path).within(area).rows(columns)])
    return read_delimited(path, columns)


def _numbered(frames: Iterator[pd.DataFrame], source: str) -> Iterator[Rows]:
    first = 1
    for frame in chain([next(frames, pd.DataFrame())], frames):
        yield Rows(frame, source, first=first)
        first += len(frame)


def _shrunk(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column, downcast="integer") if column.dtype in ("int32", "int64") else column


def _joined(parts: list[pd.Series]) -> pd.Series:
    """One column from its batches. It stays categorical if every batch is, with categories of one type."""
    kinds = {str(part.cat.categories.dtype) if part.dtype == "category" else None for part in parts}
    if len(kinds) == 1 and None not in kinds:
        return pd.Series(union_categoricals([part.cat.as_unordered() for part in parts]))
    return pd.concat(parts, ignore_index=True)
