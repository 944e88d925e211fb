"""Numbers whose meaning rests on their file's decimal mark, respelled so that they keep it in any other file."""

import re
from collections.abc import Collection

import pandas as pd
import pyarrow as pa

from rateplan.files.cells import LIKELY_POINT, loosely, parse_number, spelling
from rateplan.files.guard import holds_any
from rateplan.files.rows import Rows

MAX_DIGITS = 15  # a float holds this many exactly
_PADDED = re.compile(r"\s*0\d")
_DOTTED = re.compile(r"\d+(\.\d+)+")


def respelled(rows: Rows, header: str, levels: Collection[str] | None) -> pd.Series:
    """A column that rating reads, with numbers such as `1.250,5` spelled plainly, as `1250.5`.

    A cell that spells one of `levels` is a name, and stays as it is. For a column of amounts, `levels` is None.
    """
    names = {loosely(level) for level in levels or ()}
    texts = _marked_texts(rows, header)
    if levels is not None:
        texts = [text for text in texts if loosely(text) not in names and not _is_identifier(text)]
    return _replaced(rows, header, texts)


def respelled_unless_codes(rows: Rows, header: str) -> pd.Series:
    """A column that rating does not read, respelled only if its file has decimal commas.

    In such a file a cell such as `1.10` is no number, so its column holds codes and is left as it is.
    """
    if rows.decimal != ",":
        return rows.column(header)
    texts = _marked_texts(rows, header)
    if any(_is_identifier(text) or (_DOTTED.fullmatch(text) and rows.number(text) is None) for text in texts):
        return rows.column(header)
    return _replaced(rows, header, texts)


def _marked_texts(rows: Rows, header: str) -> list[str]:
    """The distinct cells that hold a mark other than a decimal point."""
    column = rows.column(header)
    if column.dtype.kind != "O":
        return []
    marks = ".," if rows.decimal == "," else ","
    cells = column.cat.categories.to_series() if isinstance(column.dtype, pd.CategoricalDtype) else column
    texts = cells.astype("string[pyarrow]")
    if not holds_any(pa.chunked_array(pa.array(texts)), marks):
        return []
    return list(texts[texts.str.contains(f"[{marks}]", na=False)].unique())


def _is_identifier(text: str) -> bool:
    """Whether the text has digits that a number would lose: leading zeros, or too many before the decimals."""
    whole = text.partition(",")[0]
    return _PADDED.match(text) is not None or sum(map(str.isdigit, whole)) > MAX_DIGITS


def _replaced(rows: Rows, header: str, texts: list[str]) -> pd.Series:
    column = rows.column(header)
    plain = {}
    for text in texts:
        number = rows.number(text)
        if number is not None and any(parse_number(text, mark) != number for mark in (".", LIKELY_POINT)):
            plain[text] = spelling(number)
    if not plain:
        return column
    cells = column.astype(object)
    return cells.mask(cells.isin(plain), cells.map(plain))
