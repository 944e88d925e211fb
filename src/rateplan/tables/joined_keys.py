"""A key of several columns, such as make and model, as one text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.files.rows import Distinct, Rows
from rateplan.tables.distinct import number_risks

SEPARATOR = " | "


def joined_key(parts: Iterable[str]) -> str:
    """A whole number that a program has written as `2020.0` is `2020`."""
    return SEPARATOR.join(re.sub(r"^(-?\d+)\.0+$", r"\1", part.strip()) for part in parts)


def split_key(key: str, count: int) -> list[str]:
    """Its part in each of so many columns. A level with no parts, such as that for new values, fills them all."""
    parts = key.split(SEPARATOR, count - 1)
    return parts if len(parts) == count else [key] * count


def distinct_keys(rows: Rows, columns: Sequence[str]) -> Distinct:
    """A code for each row and the joined text of each code, which is None if any part is blank."""
    if not len(rows):
        return np.zeros(0, dtype=np.intp), []
    parts = [rows.distinct(column) for column in columns]
    codes, examples = number_risks({str(at): part[0] for at, part in enumerate(parts)}, len(rows))
    cells = [[texts[own[row]] or "" for own, texts in parts] for row in examples]
    return codes, [joined_key(each) if all(each) else None for each in cells]


def with_key(rows: Rows, columns: Sequence[str]) -> Rows:
    """The rows with one more column, of the joined key and under the joined names, if it has several columns."""
    if len(columns) < 2:
        return rows
    codes, texts = distinct_keys(rows, columns)
    joined = pd.Series(np.array(texts, dtype=object)[codes], index=rows.frame.index)
    return replace(rows, frame=rows.frame.assign(**{SEPARATOR.join(columns): joined}))
