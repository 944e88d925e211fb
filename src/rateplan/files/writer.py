"""Writes a table batch by batch, in the format that its extension names."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rateplan.errors import InputError
from rateplan.files.cells import guarded, spelling
from rateplan.files.delimited import holds_any, respelled
from rateplan.files.outputs import staged_file

_PLAIN_NUMBER = r"^(0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]*)\.[0-9]+)?$"
MOST_CELL_CHARACTERS = 32_767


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
    return (
        array.cast(pa.large_string()) if array.type in (pa.null(), pa.string(), pa.string_view()) else array
    )


def _write_parquet(path: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for table in tables:
            writer.write_table(table.cast(schema))


def _write_text(path: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    """pyarrow's own writer would quote every cell of text, and so every number that came from a CSV file."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    header = pa.table([pa.array([name], pa.large_string()) for name in schema.names], schema.names)
    with pa.output_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None) as stream:
        for table in chain([header], tables):
            if len(table):
                fields = [_fields(column, separator) for column in table.columns]
                lines = pc.binary_join_element_wise(*fields, _text(separator)).combine_chunks()
                stream.write(
                    pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), _text("\n"))[
                        0
                    ].as_buffer()
                )
                stream.write(b"\n")


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _fields(column: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    """The column as the fields of a CSV file: guarded, and quoted where that is needed."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.large_string()).fill_null("")
    if column.type != pa.large_string():
        column = pa.chunked_array([_spelled(column)])
    column = column.fill_null("")
    if holds_any(column, "=+-@\t\r"):
        column = respelled(column, guarded)
    special = separator + '";\t\r\n'
    if not holds_any(column, special):
        return column
    quoted = pc.binary_join_element_wise(
        _text('"'), pc.replace_substring(column, '"', '""'), _text('"'), _text("")
    )
    return pc.if_else(pc.match_substring_regex(column, f"[{special}]"), quoted, column)


def _spelled(column: pa.ChunkedArray) -> pa.Array:
    values = column.combine_chunks()
    values, codes = (values, None) if pa.types.is_nested(column.type) else (pc.unique(values), values)
    texts = pa.array(
        [None if value is None else spelling(value) for value in values.to_pylist()], pa.large_string()
    )
    return texts if codes is None else texts.take(pc.index_in(codes, values))


def _write_sheet(path: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    from rateplan.files.workbook import MOST_SHEET_ROWS, new_workbook

    kept = []
    for table in tables:
        kept.append(table.cast(schema))
        if sum(map(len, kept)) >= MOST_SHEET_ROWS:
            raise InputError(
                f"{path.name}: a sheet holds {MOST_SHEET_ROWS - 1:,} rows. Write .csv or .parquet."
            )
    whole = pa.table([_typed(column) for column in pa.concat_tables(kept).columns], schema.names)
    workbook = new_workbook(path, constant_memory=True)
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    bold, iso = workbook.add_format({"bold": True}), workbook.add_format({"num_format": "yyyy-mm-dd"})
    for at, name in enumerate(schema.names):
        sheet.set_column(at, at, max(12, len(name) + 3), iso if pa.types.is_date(whole[at].type) else None)
        sheet.write_string(0, at, name, bold)
    records = (
        record
        for batch in whole.to_batches(10_000)
        for record in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    for row, record in enumerate(records, 1):
        for at, value in enumerate(record):
            if value not in (None, "") and (sheet.write_string if isinstance(value, str) else sheet.write)(
                row, at, value
            ):
                raise InputError(
                    f"{path.name}: row {row + 1} does not fit in a sheet. Write .csv or .parquet."
                )
    workbook.close()


def _typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers where a sheet holds them without loss, dates and booleans as they are, and the rest as text."""
    if pa.types.is_date(column.type) or pa.types.is_boolean(column.type):
        return column
    if pa.types.is_floating(column.type) and not pc.any(pc.is_inf(column)).as_py():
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
