"""Writes a table batch by batch, in the format that its extension names."""

import gzip
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rateplan.errors import InputError
from rateplan.files.cells import spelling
from rateplan.files.guard import guarded_column, holds_any
from rateplan.files.outputs import staged_file

_PLAIN_NUMBER = r"^(0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]*)\.[0-9]+)?$"
TEXT = pa.large_string()


def write_table(path: Path, frames: Iterable[pd.DataFrame], inputs: Iterable[Path] = ()) -> None:
    """Write frames that have the same columns. `path` changes only once all are written."""
    ending = next((ending for ending in _WRITERS if path.name.lower().endswith(ending)), None)
    if ending is None:
        raise InputError(f"{path.name}: the extension picks the format. Use one of {', '.join(_WRITERS)}.")
    with staged_file(path, inputs) as draft:
        tables = map(_table, frames)
        first = next(tables, pa.table({}))
        _WRITERS[ending](draft, first.schema, chain([first], tables))


def _table(frame: pd.DataFrame) -> pa.Table:
    return pa.table([_array(column) for _, column in frame.items()], [str(name) for name in frame.columns])


def _array(column: pd.Series) -> pa.Array:
    """Categories become their values, and a column of mixed or no type becomes text."""
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        array = pa.array(column.map(spelling, na_action="ignore"), from_pandas=True)
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    return array.cast(TEXT) if array.type in (pa.null(), pa.string(), pa.string_view()) else array


def _write_parquet(path: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write_table(table.cast(schema))


def _write_text(path: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    """pyarrow's own writer would quote all text, and so every number that came from a CSV file."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    header = pa.table([pa.array([name], TEXT) for name in schema.names], schema.names)
    with gzip.GzipFile(path, "wb", 3, mtime=0) if path.suffix.lower() == ".gz" else path.open("wb") as file:
        for table in filter(len, chain([header], tables)):
            fields = [_fields(column, separator) for column in table.columns]
            lines = pc.binary_join_element_wise(*fields, _text(separator)).combine_chunks()
            page = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), _text("\n"))
            file.write(page[0].as_buffer())
            file.write(b"\n")


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def _fields(column: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    """The column as the fields of a CSV file: guarded, and quoted where that is needed."""
    text = _spelled(column).fill_null("")
    if not pa.types.is_primitive(column.type):
        text = guarded_column(text)
    special = separator + '";\t\r\n'
    if not holds_any(text, special):
        return text
    doubled = pc.replace_substring(text, '"', '""')
    quoted = pc.binary_join_element_wise(_text(""), doubled, _text(""), _text('"'))
    return pc.if_else(pc.match_substring_regex(text, f"[{special}]"), quoted, text)


def _spelled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if kind in (TEXT, pa.date32()) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column.cast(TEXT)
    values = column if pa.types.is_nested(kind) else pc.unique(column)
    texts = pa.chunked_array([[None if each is None else spelling(each) for each in values.to_pylist()]], TEXT)
    return texts if values is column else texts.take(pc.index_in(column, values))


def _write_sheet(path: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    from rateplan.files.workbook import MOST_SHEET_ROWS, new_workbook

    whole = schema.empty_table()
    for table in tables:
        whole = pa.concat_tables([whole, table.cast(schema)])
        if len(whole) >= MOST_SHEET_ROWS:
            raise _too_large(path, f"{MOST_SHEET_ROWS - 1:,} rows")
    whole = pa.table([_typed(column) for column in whole.columns], schema.names)
    with new_workbook(path, constant_memory=True) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for at, name in enumerate(schema.names):
            sheet.set_column(at, at, max(12, len(name) + 3))
        sheet.write_row(0, 0, schema.names, workbook.add_format({"bold": True}))
        for row, record in enumerate(_records(whole), 1):
            if sheet.write_row(row, 0, record):
                raise _too_large(path, "16,384 columns, and 32,767 characters in a cell")


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path.name}: a sheet holds at most {limit}. Write .csv or .parquet instead.")


def _records(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for batch in table.to_batches(10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers where a sheet holds them without loss, dates and booleans as they are, and the rest as text."""
    if pa.types.is_date(column.type) or pa.types.is_boolean(column.type):
        return column
    if column.type == pa.float64() and not pc.any(pc.is_inf(column)).as_py():
        return pc.if_else(pc.is_nan(column), None, column)
    text = _spelled(column)
    if not pc.all(pc.match_substring_regex(text, _PLAIN_NUMBER)).as_py():
        return text
    numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    return numbers if len(pc.unique(numbers)) == len(pc.unique(text)) else text


_WRITERS = {
    ".csv": _write_text,
    ".tsv": _write_text,
    ".csv.gz": _write_text,
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
}
