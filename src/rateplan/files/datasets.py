"""Parquet and SAS: tables that carry their own headers and types."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rateplan.errors import InputError
from rateplan.files.rows import BATCH_ROWS, Choice
from rateplan.files.text import files_in

BATCH_CELLS = 5_000_000  # a wide table is read in batches of fewer rows
XPORT_ZERO = 2.0**-260  # what pandas makes of a zero in a transport file


def read_parquet(path: Path, choose: Choice) -> Iterator[pd.DataFrame]:
    """A file, or a folder of files whose `name=value` subfolders give further columns."""
    parts = [file for file in files_in(path) if not _is_hidden(file, path)] if path.is_dir() else [path]
    if not parts:
        raise InputError(f"{path}: the folder holds no Parquet files. Name a file instead.")
    expected = None
    for part in parts:
        keys = _partition(part.relative_to(path))
        stored = [name for name in pq.read_schema(part).names if not name.startswith("__index_level_")]
        chosen = choose(stored + [key for key in keys if key not in stored], path.name)
        expected = expected or chosen
        if set(chosen) != set(expected):
            raise InputError(f"{part}: its columns differ from those of {parts[0].name}. Keep one table in a folder.")
        for frame in _frames(part, [name for name in stored if name in chosen]):
            yield frame.assign(**{key: keys[key] for key in chosen if key not in stored})[expected]


def _partition(part: Path) -> dict[str, str]:
    """The values that a file's folders give, as text so that `territory=01` keeps its zero."""
    pairs = (name.split("=", 1) for name in part.parts[:-1] if "=" in name)
    return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}


def _is_hidden(file: Path, folder: Path) -> bool:
    return any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)


def _frames(path: Path, names: list[str]) -> Iterator[pd.DataFrame]:
    coded = _coded_columns(pq.read_metadata(path))
    with pq.ParquetFile(path, read_dictionary=coded, pre_buffer=False, buffer_size=1 << 20) as file:
        size = min(BATCH_ROWS, BATCH_CELLS // (len(names) + 1))
        for batch in file.iter_batches(size, columns=names) if file.metadata.num_rows else [file.read(names)]:
            pairs = zip(batch.schema.names, batch.columns, strict=True)
            yield pd.DataFrame({name: _series(column) for name, column in pairs}, range(len(batch)), copy=False)


def _series(column: pa.Array) -> pd.Series:
    """A column for pandas. Integers with missing values keep their Arrow type, since pandas would make them floats."""
    kind = column.type
    is_text = pa.types.is_dictionary(kind) or kind in (pa.string(), pa.large_string())
    is_plain = is_text or pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not column.null_count)
    return cast("pd.Series", column.to_pandas(types_mapper=None if is_plain else pd.ArrowDtype))


def _coded_columns(metadata: pq.FileMetaData) -> list[str]:
    """The columns that seem dictionary-encoded, at under 3 bytes a value. They are read fastest as categories."""
    if not metadata.num_row_groups:
        return []
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    return [chunk.path_in_schema for chunk in chunks if chunk.total_uncompressed_size < 3 * chunk.num_values]


def read_sas(path: Path) -> Iterator[pd.DataFrame]:
    is_transport = path.suffix.lower() == ".xpt"
    encoding = "cp1252" if is_transport else "infer"
    with pd.read_sas(path, encoding=encoding, chunksize=BATCH_ROWS // 5) as chunks:
        for frame in chunks:
            yield frame.replace(XPORT_ZERO, 0.0) if is_transport else frame
