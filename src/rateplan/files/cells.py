"""What one cell means: its spelling, its number or its date.

Numbers such as `1,250` and `1.250` can be read in two ways, and a file's `decimal` says which. It is "." or ","
if the file's other cells show its decimal mark. If they do not, it is LIKELY_POINT, under which `1,250` is refused,
or UNKNOWN_MARK, under which both are.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache

import numpy as np

LIKELY_POINT = ""
UNKNOWN_MARK = "?"
MISSING_NUMBERS = frozenset({"na", "n/a", "#n/a", "nan", ".", "null"})

TRUE_WORDS = frozenset({"true", "t", "yes", "y", "1", "1.0"})
FALSE_WORDS = frozenset({"false", "f", "no", "n", "0", "0.0"})
# A sign, a currency, another sign, the digits, an exponent, and a percent sign or currency.
_DECORATED_NUMBER = re.compile(r"([+-]?)[$€£]? ?([+-]?)([0-9.,][0-9.,' ]*?)([eE][+-]?[0-9]{1,4})? ?([%$€£]?)")
_DIGITS = {
    ".": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([,' ][0-9]{3})+)(\.[0-9]*)?"),
    ",": re.compile(r"([0-9]*|[1-9][0-9]{0,2}([.' ][0-9]{3})+)(,[0-9]+)?"),
}
_SHAPE = str.maketrans("23456789", "11111111")  # makes numbers of one layout alike, so that each is tried once
_PLAIN_SIGNS = str.maketrans("−’\u00a0\u202f", "-'  ")
_PLAIN_PUNCTUATION = str.maketrans("\u2018’“”–—", "''\"\"--")
_DATE_LAYOUTS = ("%Y-%m-%d", "%m-%d-%Y", "%d-%m-%Y", "%d-%b-%Y", "%d%b%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%B-%Y")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"\d+[-/.]\d+[-/.]\d+( [\d:]+)?|\d+[-/. ]+{_MONTH}([- ]\d+)?|{_MONTH}[-/. ]+\d+", re.I)


def loosely(text: str) -> str:
    """The text without its letter case, its stray spaces, and the ways that programs encode one character."""
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION)
    return " ".join(plain.split()).casefold()


def spelling(value: object) -> str:
    """A value as text: numbers at their shortest, dates as ISO."""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return format(value.normalize(), "f")
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value + 0, trim="-")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def looks_like_date(text: str) -> bool:
    """Whether this may be what a spreadsheet makes of a label such as `1-4`."""
    return _DATE.fullmatch(text.strip()) is not None


@lru_cache(maxsize=50_000)
def dates_of(text: str) -> set[date]:
    """The days that the text may mean: two for `03/04/2026`, none if it is no date."""
    if clock := re.search(r"[ T:]\d\d?:\d\d", text):
        return dates_of(text[: clock.start()])
    day = re.sub(r"[-/., ]+", "-", text.strip())
    if re.fullmatch(r"[\d-]{0,7}", day) and day.count("-") < 2:  # as are most amounts; trying each layout is slow
        return set()
    dates = set()
    for layout in _DATE_LAYOUTS:
        with suppress(ValueError):
            dates.add(datetime.strptime(day, layout).date())
    return dates


def is_missing_number(text: str | None) -> bool:
    return text is None or loosely(text) in MISSING_NUMBERS


def truth_of(text: str) -> bool | None:
    """What a cell of a yes-or-no column says. None if it says neither."""
    word = loosely(text)
    return word in TRUE_WORDS if word in TRUE_WORDS or word in FALSE_WORDS else None


def is_padded(text: str) -> bool:
    """Whether leading zeros mark the text as a code rather than a number."""
    return re.match(r"\s*0\d", text) is not None


def is_short_code(text: str) -> bool:
    """Whether the text is too short to be a word, so that its case may carry meaning, as in `a` and `A`."""
    return re.search(r"[^\W\d_]{3}", text) is None and loosely(text) != "no"


@lru_cache(maxsize=8192)  # a table of factors repeats its numbers
def _reading(text: str, mark: str) -> float | None:
    """The number that the text spells if its decimal mark is `mark`."""
    text = text.translate(_PLAIN_SIGNS).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    match = _DECORATED_NUMBER.fullmatch(text) if len(text) < 400 else None
    if match is None:
        return None
    before, after, digits, exponent, unit = match.groups("")
    if (before and after) or digits == "." or not _DIGITS[mark].fullmatch(digits):
        return None
    plain = re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".")
    power = int(exponent[1:] or 0)
    if unit == "%":
        power -= 2
    value = float(f"{before}{after}{plain}e{power}")
    return value if math.isfinite(value) else None


def parse_number(text: str, decimal: str = ".") -> float | None:
    """`$1,250,000`, `5%`, `(120)` or `1 250,5` as a number. None if it is no number, or may be two."""
    if text[:1].isalpha() and text[:1].isascii():  # as most levels do
        return None
    if decimal in _DIGITS:
        return _reading(text, decimal)
    point = _reading(text, ".")
    comma = _reading(text, ",")
    if point is None or comma is None:
        return comma if point is None else point
    is_point = text.lstrip(" -(").startswith(("$", "£")) or (decimal == LIKELY_POINT and "," not in text)
    return point if point == comma or is_point else None


def why_no_number(text: str) -> str:
    """The cause, and the way out, for text that `parse_number` refused."""
    values = [_reading(text, mark) for mark in _DIGITS]
    readings = [spelling(value) for value in values if value is not None]
    if len(readings) == 2:
        return f"is ambiguous: it may be {' or '.join(readings)}. Save numbers without thousands separators."
    if readings:
        return "has another decimal mark than the rest of the file. Use one decimal mark throughout."
    if text.startswith("="):
        return "is a formula with no saved value. Open the workbook in a spreadsheet and save it."
    if looks_like_date(text):
        return "is a date, not a number. A spreadsheet may have changed it: type it again."
    return "is not a number. Correct it."


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The decimal mark that the cells show, allowing that `1.10` may be a class code and `1,2` a list."""
    shapes = {cell.translate(_SHAPE) for cell in cells if "." in cell or "," in cell}
    by_point = {cell for cell in shapes if _reading(cell, ".") is not None}
    by_comma = {cell for cell in shapes if _reading(cell, ",") is not None}
    points = by_point - by_comma
    commas = by_comma - by_point
    if separator == ",":
        if commas and not any("." in cell for cell in by_point):
            return ","
        if any(cell.startswith("0") or "." in cell for cell in commas):
            return UNKNOWN_MARK
        return LIKELY_POINT if commas else "."
    if commas:
        return UNKNOWN_MARK if points else ","
    if points:
        return "." if separator != ";" or any("," in cell for cell in points) else LIKELY_POINT
    return UNKNOWN_MARK if separator == ";" else LIKELY_POINT


def natural_order(levels: set[str]) -> list[str]:
    """Levels sorted as a person would: 2 before 10, and B2 before B10."""

    def rank(level: str) -> tuple[float, list[tuple[int, str]], str]:
        amount = parse_number(level)
        words = [(len(word) if word.isdecimal() else 99, word) for word in re.findall(r"\d+|\D+", level.casefold())]
        return math.inf if amount is None else amount, words, level

    return sorted(levels, key=rank)
