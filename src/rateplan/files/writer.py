"""Writes a table batch by batch, in the format that its extension names."""

import codecs
import gzip
import shutil
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rateplan.errors import InputError
from rateplan.files.cells import loosely, spelling
from rateplan.files.guard import guarded_column, holds_any
from rateplan.parallel import one_ahead

TEXT = pa.large_string()
ENDINGS = (".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx")
MAX_SHEET_DIGITS = 15
_AMOUNT = r"^(-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?)?$"
_SHORTEST_NUMBER = r"^(0|-?[1-9][0-9]{0,10}|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])?$"  # Excel shows 12 digits as 1.2E+11
_POINT_OR_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"


def write_table(path: Path, frames: Iterable[pd.DataFrame], amounts: Collection[str] = ()) -> None:
    """Write frames that have the same columns. `amounts` names columns of text that are known to hold numbers."""
    name = path.name.lower()
    if not name.endswith(ENDINGS):
        raise InputError(f"{path.name}: the extension picks the format. Use one of {', '.join(ENDINGS)}.")
    rest = map(_table, frames)
    first = next(rest, pa.table({}))
    tables = one_ahead(chain([first], rest))
    if name.endswith(".parquet"):
        _write_parquet(path, first.schema, tables)
    elif name.endswith(".xlsx"):
        _write_sheet(path, first.schema, tables, amounts)
    else:
        _write_text(path, first.schema, tables)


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
    import pyarrow.parquet as pq

    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for table in tables:
            writer.write_table(table.cast(schema))


def _write_text(path: Path, schema: pa.Schema, tables: Iterator[pa.Table]) -> None:
    """Write CSV or TSV. pyarrow's own writer is not used: it quotes all text, even numbers read from a CSV file."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    header = pa.table([pa.array([name], TEXT) for name in schema.names], schema.names)
    is_packed = path.suffix.lower() == ".gz"
    is_ascii = True
    with gzip.GzipFile(path, "wb", 3, mtime=0) if is_packed else path.open("wb") as file:
        for table in filter(len, chain([header], tables)):
            fields = [_fields(column, separator) for column in table.columns]
            lines = pc.binary_join_element_wise(*fields, _text(separator)).combine_chunks()
            page = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), _text("\n"))
            content = page[0].as_buffer().to_pybytes()
            is_ascii = is_ascii and content.isascii()
            file.write(content)
            file.write(b"\n")
    if not is_ascii and not is_packed:
        _mark_as_utf8(path)


def _mark_as_utf8(path: Path) -> None:
    """Put a byte-order mark in front. Without one, Excel reads the file in the machine's own code page."""
    marked = path.with_name(f".{path.name}.marked")
    with path.open("rb") as source, marked.open("wb") as target:
        target.write(codecs.BOM_UTF8)
        shutil.copyfileobj(source, target)
    marked.replace(path)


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
    if kind in (TEXT, pa.date32()) or pa.types.is_integer(kind):
        return column.cast(TEXT)
    if pa.types.is_floating(kind):
        return _without_exponents(column.cast(TEXT))
    values = column if pa.types.is_nested(kind) else pc.unique(column)
    texts = pa.chunked_array([[None if each is None else spelling(each) for each in values.to_pylist()]], TEXT)
    return texts if values is column else texts.take(pc.index_in(column, values))


def _without_exponents(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spell out numbers such as `1.2e+10`, which is how pyarrow writes a float of over ten digits.

    They are often identifiers, since SAS holds every number as a float.
    """
    if not holds_any(numbers, "+"):
        return numbers
    texts = [spelling(float(text)) if text and "+" in text else text for text in numbers.to_pylist()]
    return pa.chunked_array([texts], TEXT)


def _write_sheet(path: Path, schema: pa.Schema, tables: Iterator[pa.Table], amounts: Collection[str]) -> None:
    from rateplan.files.workbook import MAX_SHEET_ROWS, new_workbook

    whole = schema.empty_table()
    for table in tables:
        whole = pa.concat_tables([whole, table.cast(schema)])
        if len(whole) >= MAX_SHEET_ROWS:
            raise _too_large(path, f"{MAX_SHEET_ROWS - 1:,} rows")
    known = {loosely(name) for name in amounts}
    columns = [_typed(whole.column(at), is_amount=loosely(name) in known) for at, name in enumerate(schema.names)]
    whole = pa.table(columns, schema.names)
    with new_workbook(path, in_row_order=True) as workbook:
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


def _typed(column: pa.ChunkedArray, *, is_amount: bool) -> pa.ChunkedArray:
    """Numbers where a sheet holds them without loss, dates and booleans as they are, and the rest as text."""
    if pa.types.is_date(column.type) or pa.types.is_boolean(column.type):
        return column
    if column.type == pa.float64() and not pc.any(pc.is_inf(column)).as_py():
        return pc.if_else(pc.is_nan(column), None, column)
    text = _spelled(column)
    if is_amount:
        are_numbers = _all_match(text, _AMOUNT)
    else:
        are_numbers = _survive_as_numbers(text) and not (column.type == TEXT and _may_be_thousands(text))
    return pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()) if are_numbers else text


def _survive_as_numbers(text: pa.ChunkedArray) -> bool:
    """Whether a sheet would give back each cell as it is spelled. It would not for `007`, `1.10` or 16 digits."""
    if not _all_match(text, _SHORTEST_NUMBER):
        return False
    digits = pc.replace_substring_regex(text, r"^[-0.]+|\.", "")
    return bool(pc.max(pc.binary_length(digits)).as_py() <= MAX_SHEET_DIGITS)


def _may_be_thousands(text: pa.ChunkedArray) -> bool:
    """Whether every point in the column could be a thousands separator, as in `250.125`."""
    return _all_match(text.filter(pc.match_substring(text, ".")), _POINT_OR_THOUSANDS)


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    """False for a column with no values."""
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())
