"""The comparisons in a condition, such as `state == "WI"` or `year >= 2023`. Unlike things are never compared.

A comparison's `meeting` gives the rows of a batch that meet it, and adds a fault for any row in `asked` that it
cannot judge. Some mistakes show only over the whole column, such as a value that it holds only in another spelling.
A comparison gathers the evidence for those over all batches, and `conclude` raises them.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rateplan.errors import InputError, listing
from rateplan.files.cells import (
    dates_of,
    is_missing_number,
    is_padded,
    is_short_code,
    loosely,
    parse_number,
    spelling,
    truth_of,
)
from rateplan.files.dates import read_days
from rateplan.files.faults import Faults
from rateplan.files.rows import Mask, Rows
from rateplan.formulas.parser import how_to_list

ISO_DATE = r"\d{4}-\d\d-\d\d"
EXACT_DIGITS = 15  # a longer number is an identifier, which a float would merge with its neighbours
FIRST_LOOK = 100  # the rows that are classified first, in the hope that the rest need not be
Amounts = NDArray[np.float64]
Kind = Literal["number", "date", "text"]
_PLURALS = {"number": "numbers", "date": "dates", "text": "text"}


@dataclass(frozen=True)
class Operand:
    """One side of a comparison, or one item of a list: a column's name or a value."""

    kind: Literal["column", "text", "number", "truth"]
    text: str
    rivals: tuple[str, ...] = ()  # other readings of a listed number: in `[1,000]`, the 1 may start 1,000

    @property
    def day(self) -> int | None:
        """The ordinal of an ISO date, or None for anything else."""
        dates = dates_of(self.text) if self.kind == "text" and re.fullmatch(ISO_DATE, self.text) else None
        return min(dates).toordinal() if dates else None


class Membership:
    """A column against the values of `==` or `in`. `named` is all the text that the whole condition spells out."""

    def __init__(self, name: str, values: Collection[Operand], named: Collection[str]) -> None:
        self._name = name
        self._named = named
        self._values = values
        self._days = [value.day for value in values if value.day]
        self._numbers = [value for value in values if value.kind == "number"]
        self._truths = {truth_of(value.text) for value in values if value.kind == "truth"}
        self._texts = [value.text for value in values if value.kind == "text" and not value.day]
        self._kinds = _Kinds(name)
        self._value_kinds = {_kind_of(value.text) for value in values}
        self._source = ""
        self._found: set[str] = set()  # the values that some cell matches
        self._spelled: set[str] = set()  # the values that some cell spells exactly
        self._respelled: dict[str, Faults] = {}  # by value, the rows that spell it otherwise
        self._near_misses: dict[str, str] = {}  # by value, a cell that it may be a misspelling of
        self._paddings: dict[float, dict[bool, str]] = {}  # by number, a cell with leading zeros and one without
        self._truth_cells: set[str] = set()
        self._other_cell: str | None = None  # the first that is neither true nor false

    def meeting(self, rows: Rows, asked: Mask, faults: Faults) -> Mask:
        self._source = rows.source
        self._survey(rows)
        met = np.zeros_like(asked)
        if self._days:
            met |= np.isin(_days(rows, self._name, asked, faults), self._days)
        if self._numbers:
            met |= self._has_number(rows, asked, faults)
        if self._truths or any(truth_of(text) is not None for text in self._texts):
            met |= self._has_truth(rows)
        if self._texts:
            met |= self._has_text(rows, asked)
        return met

    def conclude(self) -> None:
        for value, faults in self._respelled.items():
            if value in self._spelled:
                faults.raise_any()
        for doubt in self._doubts():
            raise InputError(f"{self._source}: {self._name} {doubt}")

    def _survey(self, rows: Rows) -> None:
        """Note whether the column holds numbers, dates or text.

        This is slow for text, so it stops as soon as both a value and a cell are known to be text.
        """
        for part in (rows.take(np.arange(min(len(rows), FIRST_LOOK))), rows):
            if "text" not in self._value_kinds & self._kinds.examples.keys():
                self._kinds.add(part)

    def _has_number(self, rows: Rows, asked: Mask, faults: Faults) -> Mask:
        """The rows that hold one of the numbers.

        A cell that is no number is just unequal. It is a fault only if another decimal mark would make it equal.
        """
        numbers = {parse_number(value.text) for value in self._numbers}
        amounts = rows.numbers(self._name, Faults())
        unread = rows.take(np.isnan(amounts) & asked)
        codes, texts = unread.distinct(self._name)
        doubtful = [any(parse_number(text or "", mark) in numbers for mark in ".,") for text in texts]
        unread.numbers(self._name, faults, np.array(doubtful, dtype=np.bool_)[codes])
        for value in self._numbers:
            if value.rivals and (amounts == parse_number(value.text)).any():
                self._found.add(value.text)
            for rival in value.rivals:
                remedy = f"makes {rival} in the list ambiguous. {how_to_list(rival)}"
                what = f"{self._name} {rival.replace(',', '')}"
                faults.add(rows, asked & (amounts == parse_number(rival)), what, remedy)
        met = np.isin(amounts, np.array(list(numbers)))
        if rows.column(self._name).dtype.kind not in "fiub":
            for cell in _cells(rows.take(met & asked), self._name):
                self._paddings.setdefault(rows.number(cell) or 0, {}).setdefault(is_padded(cell), cell)
        return met

    def _has_truth(self, rows: Rows) -> Mask:
        for cell in _cells(rows, self._name):
            if truth_of(cell) is not None:
                self._truth_cells.add(cell)
            elif self._other_cell is None and not is_missing_number(cell):
                self._other_cell = cell
        codes, cells = rows.distinct(self._name)
        return np.array([truth_of(cell or "") in self._truths for cell in cells], dtype=np.bool_)[codes]

    def _has_text(self, rows: Rows, asked: Mask) -> Mask:
        """The rows that hold one of the texts.

        A cell matches in spite of its case or leading zeros. If the column also has the exact spelling, the two may be
        different levels, and `conclude` refuses them.
        """
        codes, cells = rows.distinct(self._name)
        texts = [(cell or "").strip() for cell in cells]
        by_key = {_key(value, "."): value for value in self._texts}
        fits = np.zeros(len(texts), dtype=np.bool_)
        others = []
        for code in np.flatnonzero(np.bincount(codes)):
            text = texts[code]
            if text in self._texts:
                fits[code] = True
                self._found.add(text)
                self._spelled.add(text)
                continue
            if text in self._named:
                continue
            value = by_key.get(_key(text, rows.decimal))
            if value is not None:
                fits[code] = True
                self._found.add(value)
                remedy = f'is nearly "{value}". List it too, or leave it out with !=.'
                respelled = self._respelled.setdefault(value, Faults())
                respelled.add(rows, asked & (codes == code), f'{self._name} "{text}"', remedy)
            else:
                others.append(text)
        absent = [value for value in self._texts if value not in self._found and value not in self._near_misses]
        self._near_misses |= _near_misses(absent, others)
        return fits[codes]

    def _doubts(self) -> Iterable[str]:
        """Reasons to think that the condition does not say what was meant.

        Each follows the column's name in a message.
        """
        yield from self._doubts_of_truths()
        if not self._found:
            yield from self._doubts_of_kind()
        for value, cell in self._near_misses.items():
            if value not in self._found:
                yield f'is never "{value}". Did you mean "{cell}"? If not, take "{value}" out of the condition.'
        for number in self._numbers:
            if number.rivals and number.text not in self._found and len(number.text) < 3:
                rival = number.rivals[-1]
                yield f"is never {number.text}, so {rival} in the list is ambiguous. {how_to_list(rival)}"
        for cells in self._paddings.values():
            if len(cells) > 1:
                yield (
                    f'has both "{cells[False]}" and "{cells[True]}". '
                    f'Quote those that you mean, as in: {self._name} in ["{cells[False]}", "{cells[True]}"].'
                )

    def _doubts_of_truths(self) -> Iterable[str]:
        is_spelled_out = self._truth_cells and all(loosely(cell) in ("true", "false") for cell in self._truth_cells)
        if self._truths and self._other_cell is not None and not is_spelled_out:
            yield f'holds "{self._other_cell}", which is neither true nor false. Compare it with its own values.'
        if self._other_cell is not None:
            return
        keys = {_key(text, ".") for text in self._named}
        for value in self._texts:
            for cell in sorted(self._truth_cells):
                if truth_of(cell) == truth_of(value) and _key(cell, ".") not in keys:
                    word = "true" if truth_of(value) else "false"
                    yield f'has "{cell}" for "{value}". Write {word}, without quotes, to take every spelling.'

    def _doubts_of_kind(self) -> Iterable[str]:
        shown = listing(value.text if value.kind == "number" else f'"{value.text}"' for value in self._values)
        kinds = self._value_kinds
        if self._truths or self._days or None in kinds:
            return
        if self._kinds.examples.keys() == {"date"} and (kinds != {"date"} or self._kinds.has_iso_dates):
            yield f"holds {self._kinds}, and is compared with {shown}. {_how_to_date(self._name, self._values)}"
        elif self._kinds.are_packed_dates and _years(self._values):
            yield self._kinds.packed_dates_doubt(_years(self._values)[0])
        elif self._kinds.examples and not kinds & self._kinds.examples.keys():
            yield f"holds {self._kinds}, and is compared with {shown}. Compare it with one of its own values."


class Order:
    """A column against a number, a date or another column, by `<`, `<=`, `>` or `>=`."""

    def __init__(self, left: Operand, sign: Callable[[Any, Any], Any], right: Operand) -> None:
        self._sides = (left, right)
        self._sign = sign
        self._kinds = _Kinds(left.text if left.kind == "column" else right.text)
        self._source = ""

    def meeting(self, rows: Rows, asked: Mask, faults: Faults) -> Mask:
        self._source = rows.source
        if _years(self._sides) and self._kinds.may_be_packed_dates:
            self._kinds.add(rows)
        by_date = np.full(len(rows), any(side.day for side in self._sides))
        if all(side.kind == "column" for side in self._sides):
            by_date = _are_dates(rows, self._sides[0].text) & _are_dates(rows, self._sides[1].text)
        amounts = [self._amounts(side, rows, asked, by_date, faults) for side in self._sides]
        return np.asarray(self._sign(*amounts))

    def conclude(self) -> None:
        if self._kinds.are_packed_dates:
            doubt = self._kinds.packed_dates_doubt(_years(self._sides)[0])
            raise InputError(f"{self._source}: {self._kinds.name} {doubt}")

    def _amounts(self, side: Operand, rows: Rows, asked: Mask, by_date: Mask, faults: Faults) -> Amounts | float:
        if side.kind != "column":
            amount = side.day or parse_number(side.text)
            if amount is None:
                raise InputError(f'"{side.text}" has no order. Compare with a number, or a date: 2026-01-31.')
            return amount
        name = side.text
        amounts = rows.numbers(name, Faults()) if not by_date.all() else np.full(len(rows), np.nan)
        if not np.isnan(amounts).any():
            return amounts
        if by_date.any():
            amounts = np.where(by_date, _days(rows, name, asked & by_date, faults), amounts)
        blank = rows.blank(name)
        remedy = f"cannot be compared. Fill it in, or start the condition with: {name} is not missing and"
        faults.add(rows, asked & blank, f"missing {name}", remedy)
        unread = asked & ~by_date & ~blank & np.isnan(amounts)
        if unread.any():
            dates = unread & _are_dates(rows, name)
            faults.add(rows, dates, name, f"is a date, and is compared with none. {_how_to_date(name, self._sides)}")
            rows.numbers(name, faults, unread & ~dates)
        return amounts


class Equality:
    """Two columns, compared row by row as numbers, as dates or as text."""

    def __init__(self, left: str, right: str) -> None:
        self._names = (left, right)
        self._kinds = (_Kinds(left), _Kinds(right))
        self._source = ""

    def meeting(self, rows: Rows, asked: Mask, faults: Faults) -> Mask:
        self._source = rows.source
        for kinds in self._kinds:
            kinds.add(rows)
        left, right = self._names
        amounts = [rows.numbers(name, Faults()) for name in self._names]
        met: Mask = amounts[0] == amounts[1]
        unread = asked & (np.isnan(amounts[0]) | np.isnan(amounts[1])) & ~rows.blank(left) & ~rows.blank(right)
        if not unread.any():
            return met
        rest = rows.take(unread)
        left_codes, left_cells = rest.distinct(left)
        right_codes, right_cells = rest.distinct(right)
        pairs, codes = np.unique(np.column_stack([left_codes, right_codes]), axis=0, return_inverse=True)
        verdicts = [_are_same(str(left_cells[one]), str(right_cells[other])) for one, other in pairs]
        doubtful = np.array([verdict is None for verdict in verdicts])[codes.ravel()]
        remedy = f"may or may not be the same as {right}, which is spelled otherwise. Spell both columns alike."
        faults.add(rest, doubtful, left, remedy)
        met[unread] = np.array([bool(verdict) for verdict in verdicts])[codes.ravel()]
        return met

    def conclude(self) -> None:
        left, right = self._kinds
        if left.examples and right.examples and not left.examples.keys() & right.examples.keys():
            raise InputError(
                f"{self._source}: {left.name} holds {left}, and {right.name} holds {right}. Compare like columns."
            )


Comparison = Membership | Order | Equality


class _Kinds:
    """The kinds of thing that a column has held so far, with the first cell of each."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.examples: dict[Kind, str] = {}
        self.may_be_packed_dates = True  # as 20260131 or 202601

    def __str__(self) -> str:
        return " and ".join(f'{_PLURALS[kind]} such as "{cell}"' for kind, cell in self.examples.items())

    def add(self, rows: Rows) -> None:
        amounts = rows.numbers(self.name, Faults())
        is_number = ~np.isnan(amounts)
        if is_number.any():
            self.examples.setdefault("number", spelling(amounts[is_number.argmax()]))
            self.may_be_packed_dates = self.may_be_packed_dates and _are_packed_dates(amounts[is_number])
        if not is_number.all():
            for cell in _cells(rows.take(~is_number), self.name):
                if kind := _kind_of(cell):
                    self.examples.setdefault(kind, cell)

    @property
    def has_iso_dates(self) -> bool:
        return re.match(ISO_DATE, self.examples.get("date", "")) is not None

    @property
    def are_packed_dates(self) -> bool:
        return self.may_be_packed_dates and self.examples.keys() == {"number"}

    def packed_dates_doubt(self, year: str) -> str:
        example = self.examples["number"]
        start = f"{year}0101"[: len(example)]
        return f"holds dates such as {example}, and is compared with the year {year}. Write it as they are: {start}."


def _are_packed_dates(amounts: Amounts) -> bool:
    """Whether every number could be a date written as 20260131 or 202601."""
    if amounts.min() < 190001:
        return False
    has_day = amounts > 1e7
    year, month = np.divmod(np.where(has_day, amounts // 100, amounts), 100)
    day = np.where(has_day, amounts % 100, 1)
    is_whole = amounts % 1 == 0
    return bool((is_whole & (year >= 1900) & (year <= 9999) & (month >= 1) & (month <= 12) & (day <= 31)).all())


def _years(values: Iterable[Operand]) -> list[str]:
    return [value.text for value in values if value.kind != "column" and re.fullmatch(r"(19|20)\d\d", value.text)]


def _how_to_date(name: str, values: Iterable[Operand]) -> str:
    years = _years(values)
    if not years:
        return "Write a date as 2026-01-31."
    column = name if name.isidentifier() else f"`{name}`"
    return f"Write dates in full. The year {years[0]} is: {years[0]}-01-01 <= {column} <= {years[0]}-12-31."


def _cells(rows: Rows, name: str) -> list[str]:
    """The distinct filled cells of a column."""
    codes, cells = rows.distinct(name)
    used = [cells[code] for code in np.flatnonzero(np.bincount(codes))]
    return [cell.strip() for cell in used if cell]


def _is_date(cell: str) -> bool:
    """Parsing a date is slow, so text without a year and a second part is turned away first."""
    has_parts = re.search(r"\d[-/., ]+\d{4}|\d{4}[-/.]\d|\d[-/. ]?[A-Za-z]{3,9}[-/. ]?\d{4}", cell)
    return has_parts is not None and bool(dates_of(cell))


def _kind_of(cell: str) -> Kind | None:
    if not cell or is_missing_number(cell):
        return None
    if any(parse_number(cell, mark) is not None for mark in ".,"):
        return "number"
    return "date" if _is_date(cell) else "text"


def _are_dates(rows: Rows, name: str) -> Mask:
    if rows.column(name).dtype.kind in "fiub":
        return np.zeros(len(rows), dtype=np.bool_)
    codes, cells = rows.distinct(name)
    return np.array([_is_date(cell or "") for cell in cells], dtype=np.bool_)[codes]


def _days(rows: Rows, name: str, asked: Mask, faults: Faults) -> Amounts:
    """Each row's date as an ordinal, or NaN. A filled cell that is no date, or may be two, is a fault."""
    days = read_days(rows, name, Faults())
    bad = np.isnan(days) & asked & ~rows.blank(name)
    if bad.any():
        codes, texts = rows.distinct(name)
        remedy = "is no date, or is ambiguous (day or month first). Save dates as 2026-01-31."
        faults.add(rows, bad, f'{name} such as "{texts[codes[bad][0]]}"', remedy)
    return days


def _are_same(left: str, right: str) -> bool | None:
    """Whether two cells, not both plain numbers, say the same. None if that depends on how they are read."""
    if left.split() == right.split():
        return True
    if loosely(left) == loosely(right):
        return None if is_short_code(left) else True
    if _is_date(left) and _is_date(right):
        if not dates_of(left) & dates_of(right):
            return False
        return True if len(dates_of(left) | dates_of(right)) == 1 else None
    numbers = [{parse_number(cell, mark) for mark in ".,"} - {None} for cell in (left, right)]
    has_same_truth = truth_of(left) is not None and truth_of(left) == truth_of(right)
    return None if numbers[0] & numbers[1] or has_same_truth else False


def _key(text: str, decimal: str) -> float | str:
    """What two spellings of one value share: its number, or its text without case and stray spaces."""
    is_identifier = len(text) > EXACT_DIGITS and text.isdecimal()
    number = None if is_identifier else parse_number(text, decimal)
    return loosely(text) if number is None else number


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", loosely(text)))


def _near_misses(values: list[str], cells: list[str]) -> dict[str, str]:
    """For each value, a cell that differs only in punctuation, or by a slip in one long word."""
    if not values:
        return {}
    worded = {_words(cell): cell for cell in cells if re.search(r"[^\W\d_]", cell)}
    by_letters = {"".join(words): cell for words, cell in worded.items()}
    # By the words before and after it, each word that stands there and its cell.
    by_rest: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[str, str]] = {}
    for words, cell in worded.items():
        for at, word in enumerate(words):
            if word.isalpha():
                by_rest.setdefault((words[:at], words[at + 1 :]), {})[word] = cell
    found = {}
    for value in values:
        words = _words(value)
        letters = "".join(words)
        if letters in by_letters and len(letters) > 3:
            found[value] = by_letters[letters]
        for at, word in enumerate(words):
            rivals = by_rest.get((words[:at], words[at + 1 :]), {})
            alike = [rival for rival in rivals if abs(len(rival) - len(word)) < 2 and max(len(rival), len(word)) > 4]
            for rival in get_close_matches(word, alike, n=1, cutoff=0.8):
                found.setdefault(value, rivals[rival])
    return found
