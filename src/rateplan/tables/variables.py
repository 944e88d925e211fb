"""Rating variables, and how a column of a user's table becomes codes or amounts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from rateplan.decimals import Array, spell
from rateplan.errors import InputError, listing, suggest
from rateplan.files.cells import is_missing_number, parse_number
from rateplan.files.dates import DateOrder, iso_date, read_days
from rateplan.files.faults import Faults
from rateplan.files.matching import Matcher
from rateplan.files.rows import Rows
from rateplan.tables.band_labels import read_band_label
from rateplan.tables.band_wording import BandEnds
from rateplan.tables.commas import are_round_amounts, are_years, names_a_code, with_commas, words_in
from rateplan.tables.joined_keys import distinct_keys

Key: TypeAlias = str | float
"""A row of a table: a level, a band's lower edge as text, or a point of a curve."""

Risks: TypeAlias = dict[str, Array]
"""For each variable, a level's position or an amount per risk. An array of one entry holds for every risk."""

ANY_OTHER = "Any other"  # stands for new values, as a credible level and in a file of a mapping
NAMED_FAULTS = 20
FEW_BANDS = 30  # comparing an amount with so few edges is faster than searching among them
FRACTIONAL = {"miles", "km", "distance", "acres", "bathrooms", "ratio", "share", "percent", "pct"}  # in a name
MAKES_FRACTIONS = re.compile(r"[/%^]|\.\d|\b(?:sqrt|log|exp)\(")  # in a formula


@dataclass(frozen=True, kw_only=True)
class _Variable:
    name: str
    column: str
    title: str
    description: str = ""
    rated: bool = True
    mapping: dict[str, str] = field(default_factory=dict)  # a value of the column -> a level or an amount
    unknown: str | None = None  # what a value outside the levels or the mapping is rated as
    missing: str | None = None  # what an empty cell is rated as
    formula: str | None = None  # works it out from other names; `column` is then only where the result is put
    key_columns: tuple[str, ...] = ()  # of a key of several columns; `column` is then their joined names
    commas: bool | None = None  # whether its numbers print as 1,000; by default, unless they are years or codes

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads itself."""
        return () if self.formula else self.key_columns or (self.column,)

    def amount_of(self, text: str) -> float:
        """The amount that its `missing`, its `unknown` or its mapping gives."""
        return float(text)

    def _numbers(self, rows: Rows, faults: Faults, needed: Array | None) -> Array:
        return rows.numbers(self.column, faults, needed)

    def _translate(
        self, rows: Rows, keys: Matcher, faults: Faults, needed: Array | None
    ) -> tuple[Array, list[str | None]]:
        """The column's codes, and the level or amount that each stands for: None where there is none."""
        is_joined = not self.key_columns or rows.has(self.column)
        codes, values = rows.distinct(self.column) if is_joined else distinct_keys(rows, self.key_columns)
        meanings = [self._meaning(value, rows, keys) for value in values]
        if self.unknown is not None:
            new = [code for code, value in enumerate(values) if value and not (meanings[code] or keys.doubt(value))]
            for code in new:
                meanings[code] = self.unknown
            taken = np.isin(codes, new)
            faults.unknown_rows[self.name] += int(np.count_nonzero(taken if needed is None else taken & needed))
        lost = np.array([meaning is None for meaning in meanings], dtype=bool)
        if lost.any():
            faulty = lost[codes] if needed is None else lost[codes] & needed
            present = np.unique(codes[faulty])
            for code in present[:NAMED_FAULTS]:
                faults.add(rows, faulty & (codes == code), *self._complaint(values[code], keys))
            rest = faulty & np.isin(codes, present[NAMED_FAULTS:])
            faults.add(rows, rest, self.column, "has still other values that are not in the plan.")
        return codes, meanings

    def _meaning(self, value: str | None, rows: Rows, keys: Matcher) -> str | None:
        if value is None:
            return self.missing
        key = keys.match(value, rows.number)
        if key is not None:
            return self.mapping.get(key, key)
        return self.missing if is_missing_number(value) else None

    def _complaint(self, value: str | None, keys: Matcher) -> tuple[str, str]:
        if value is None:
            return self.column, f"is missing. Fill it in, or say where it goes: `missing:` under {self.name}."
        hint = keys.doubt(value) or suggest(value, keys.keys, "values" if self.mapping else "levels")
        return f'{self.column} "{value}"', f"is not in the plan. {hint}"

    def amounts(self, rows: Rows, faults: Faults, needed: Array | None = None) -> Array:
        """The column as numbers, through the mapping if there is one. NaN marks a fault."""
        if self.mapping:
            codes, meanings = self._translate(rows, Matcher(self.mapping), faults, needed)
            mapped: Array = np.array([self.amount_of(meaning) if meaning else np.nan for meaning in meanings])[codes]
            return mapped
        amounts = self._numbers(rows, faults, needed)
        if np.isnan(amounts).any():
            blank = rows.blank(self.column)
            if self.missing is not None:
                return np.where(blank, self.amount_of(self.missing), amounts)
            faults.add(rows, blank if needed is None else blank & needed, *self._complaint(None, Matcher([])))
        return amounts

    def _refuse(
        self, rows: Rows, amounts: Array, outside: Array, faults: Faults, needed: Array | None, remedy: str
    ) -> None:
        faulty = outside if needed is None else outside & needed
        if faulty.any():
            faults.add(rows, faulty, f"{self.column} (such as {self.spelled(amounts[faulty.argmax()])})", remedy)

    def spelled(self, amount: float) -> str:
        return spell(amount, grouped=self.has_commas)

    @cached_property
    def has_commas(self) -> bool:
        return self._holds_amounts() if self.commas is None else self.commas

    def _holds_amounts(self) -> bool:
        """As against years or codes."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class _Discrete(_Variable):
    levels: tuple[str, ...]
    base: str
    labels: dict[str, str] = field(default_factory=dict)  # the user's words for a level

    @cached_property
    def positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.levels)

    def key(self, typed: object) -> str:
        """The level that a user's text or number names."""
        text = spell(typed) if isinstance(typed, float) else str(typed)
        level = self.matcher.match(text)
        if level is None:
            hint = self.matcher.doubt(text) or suggest(text, self.levels, "levels")
            raise InputError(f'"{text}" is not a level of {self.name}. {hint}')
        return level

    def codes(self, keys: Iterable[Key]) -> Array:
        return np.array([self.positions[str(key)] for key in keys], dtype=np.intp)


@dataclass(frozen=True, kw_only=True)
class Categorical(_Discrete):
    """Named levels. With a mapping, they are groups of the column's values."""

    ordered: bool = False
    coordinates: tuple[tuple[float, float] | None, ...] = ()  # each level's (long, lat); `unknown` may have none
    kind: Literal["categorical"] = "categorical"

    def label(self, key: Key) -> str:
        return self._with_words(key, with_commas(str(key)) if self.has_commas else str(key))

    def plain_label(self, key: Key) -> str:
        """What a program looks a level up by: its label without commas."""
        return self._with_words(key, str(key))

    def _with_words(self, key: Key, level: str) -> str:
        return f"{level} ({self.labels[str(key)]})" if key in self.labels else level

    def key(self, typed: object) -> str:
        """The level that a user's text or number names, also with the commas that it prints with."""
        bare = str(typed).replace(",", "")
        is_as_printed = self.has_commas and bare in self.positions and with_commas(bare) == typed
        return bare if is_as_printed else super().key(typed)

    def _holds_amounts(self) -> bool:
        is_code = self.coordinates or self.key_columns or names_a_code(self.name, self.title)
        return not is_code and are_round_amounts(self.levels)

    def code(self, rows: Rows, faults: Faults, needed: Array | None = None) -> Array:
        keys = Matcher(self.mapping) if self.mapping else self.matcher
        codes, levels = self._translate(rows, keys, faults, needed)
        positions = self.codes(self.base if level is None else level for level in levels)
        small = np.min_scalar_type(len(self.levels))
        if not np.array_equal(positions, np.arange(len(positions))):
            return positions.astype(small).take(codes)
        return codes.view(small) if codes.itemsize == small.itemsize else codes.astype(small)


@dataclass(frozen=True, kw_only=True)
class Banded(_Discrete):
    """Bands of an amount or a date, each named by its lower edge. The first includes its edge.

    Its `levels` are the bands, and after them any levels that are `named`, such as N/A.
    """

    closed: Literal["left", "right"] = "left"
    named: tuple[str, ...] = ()
    end: float | None = None  # of the last band, if it has one
    includes_end: bool = True
    of_dates: bool = False
    order: DateOrder | None = None  # of the month and the day, in its column of dates
    whole: bool | None = None  # whether its bands print as `10 to 24`; by default, if the plan shows no fractions
    kind: Literal["banded"] = "banded"

    @property
    def bands(self) -> tuple[str, ...]:
        return self.levels[: len(self.levels) - len(self.named)]

    @cached_property
    def edges(self) -> tuple[float, ...]:
        return tuple(map(self.amount_of, self.bands))

    @cached_property
    def tops(self) -> tuple[float, ...]:
        return (*self.edges[1:], np.inf if self.end is None else self.end)

    def amount_of(self, text: str) -> float:
        if text in self.named:
            return np.nan
        return date.fromisoformat(text).toordinal() if self.of_dates and text != "-inf" else float(text)

    def spelled(self, amount: float) -> str:
        if self.of_dates and np.isfinite(amount):
            return iso_date(amount)
        return super().spelled(amount)

    def _holds_amounts(self) -> bool:
        return not (self._is_of_years or names_a_code(self.name, self.title))

    @cached_property
    def _is_of_years(self) -> bool:
        return are_years(self.edges)

    @cached_property
    def counts_whole(self) -> bool:
        """Whether its bands print by the whole numbers that they hold. No data decides it, so no label moves with data.

        A fraction is still rated in the band between whose edges it lies, and the manual has a rule that says so.
        """
        amounts = [*self.edges, self.tops[-1], *map(self.amount_of, self.mapping.values())]
        if self.of_dates or any(amount % 1 for amount in amounts if np.isfinite(amount)):
            return False
        if self.whole is None:
            has_fractions = MAKES_FRACTIONS.search(self.formula or "") or FRACTIONAL.intersection(words_in(self.name))
            return self.closed == "left" and not has_fractions
        return self.whole

    def label(self, key: Key) -> str:
        """Its ends, and the user's words beside them. Words that give the ends themselves stand alone."""
        words = self.labels.get(str(key))
        if key in self.named:
            return f"{key} ({words})" if words else str(key)
        position = self.positions[str(key)]
        ends = self._ends(position).whole if self.counts_whole else self._ends(position).exact
        if not words:
            return ends
        return words if words == ends or self._gives_ends(words, position) else f"{ends} ({words})"

    def plain_label(self, key: Key) -> str:
        """What a program looks a band up by: its exact ends, whatever `whole` and `labels` make it print as."""
        return str(key) if key in self.named else self._ends(self.positions[str(key)]).exact

    def _gives_ends(self, words: str, position: int) -> bool:
        """Whether the words begin with a label of this band, as `Under 25 years` and `50 years or more` do."""
        parts = words.split()
        without_unit = parts[:1] + parts[2:]
        starts = (each[:count] for each in (parts, without_unit) for count in range(1, len(each) + 1))
        labels = (read_band_label(" ".join(start)) for start in starts)
        band = (self.edges[position], self.tops[position], position == 0)
        return any(each and each.spans(*band) and each.closings(*band) <= {self.closed} for each in labels)

    def _ends(self, position: int) -> BandEnds:
        is_last = position == len(self.edges) - 1
        return BandEnds(
            low=self.edges[position],
            high=self.tops[position],
            includes_low=self.closed == "left" or position == 0,
            includes_high=self.includes_end if is_last else self.closed == "right",
            is_last=is_last,
            holds="dates" if self.of_dates else "years" if self._is_of_years else "amounts",
            spelled=self.spelled,
        )

    def key(self, typed: object) -> str:
        """The band that a lower edge names, or a label such as `10 to under 25`, `10-24`, `<10` or `50+`."""
        text = str(typed).strip().replace("-.inf", "-inf")
        if text in self._labelled and text not in self.positions:
            return self._labelled[text]
        if self.matcher.match(text) or (label := read_band_label(text)) is None:
            return super().key(text)
        sides = {}
        for level, low, high in zip(self.bands, self.edges, (*self.edges[1:], np.inf), strict=True):
            own = replace(label, high=None) if high == np.inf and label.high == self.end else label
            if own.spans(low, high, is_first=level == self.levels[0]):
                sides[level] = own.closings(low, high, is_first=level == self.levels[0])
        for level, shown in sides.items():
            if shown <= {self.closed}:
                return level
        for level, shown in sides.items():
            if len(shown) == 1:
                raise InputError(
                    f'"{text}" is closed on the {min(shown)}, but that band of {self.name} is "{self.label(level)}". '
                    f"If the label is right, add `closed: {min(shown)}` under {self.name}. If not, correct it."
                )
        raise InputError(f'"{text}" is not a band of {self.name}. They are {listing(map(self.label, self.levels))}.')

    @cached_property
    def _labelled(self) -> dict[str, str]:
        """Each band by its exact ends, its printed label and the user's words, if no other band has those too."""
        uses = Counter(self.labels.values())
        worded = {words: level for level, words in self.labels.items() if uses[words] == 1}
        exact = {self._ends(position).exact: band for position, band in enumerate(self.bands)}
        return worded | exact | {self.label(level): level for level in self.levels}

    def band(self, amounts: Array) -> Array:
        """The position of each amount's band."""
        positions = np.zeros(len(amounts), dtype=np.min_scalar_type(len(self.levels)))
        if len(self.edges) > FEW_BANDS:
            side: Literal["left", "right"] = "left" if self.closed == "right" else "right"
            np.copyto(positions, np.searchsorted(self.edges[1:], amounts, side), "unsafe", where=~np.isnan(amounts))
            return positions
        for edge in self.edges[1:]:
            positions += amounts > edge if self.closed == "right" else amounts >= edge
        return positions

    def code(self, rows: Rows, faults: Faults, needed: Array | None = None) -> Array:
        return self.read(rows, faults, needed)[1]

    def read(self, rows: Rows, faults: Faults, needed: Array | None = None) -> tuple[Array, Array]:
        """Each row's amount, and the position of its band or named level."""
        named = self._named_positions(rows) if self.named else None
        if named is not None:
            needed = named == 0 if needed is None else needed & (named == 0)
        amounts = np.ascontiguousarray(self.amounts(rows, faults, needed))
        remedy = f"is below the first band, which starts at {self.levels[0]}. Correct it, or add a band."
        self._refuse(rows, amounts, amounts < self.edges[0], faults, needed, remedy)
        if self.end is not None:
            beyond = amounts > self.end if self.includes_end else amounts >= self.end
            remedy = f"is above the last band, {self.label(self.bands[-1])}. Correct it, or add a band."
            self._refuse(rows, amounts, beyond, faults, needed, remedy)
        return amounts, self.band(amounts) if named is None else np.where(named, named, self.band(amounts))

    def _named_positions(self, rows: Rows) -> Array:
        """Each row's position if it is at a named level, and otherwise 0."""
        codes, values = rows.distinct(self.column)
        names = Matcher(self.named)
        levels = [names.match(value or "") or (self.missing if is_missing_number(value) else None) for value in values]
        positions = [self.positions[level] if level in self.named else 0 for level in levels]
        return np.array(positions, dtype=np.min_scalar_type(len(self.levels))).take(codes)

    def _numbers(self, rows: Rows, faults: Faults, needed: Array | None) -> Array:
        if self.of_dates:
            return read_days(rows, self.column, faults, self.order, needed)
        return super()._numbers(rows, faults, needed)


@dataclass(frozen=True, kw_only=True)
class Continuous(_Variable):
    """An amount that is rated on a curve from `low` to `high`."""

    low: float
    high: float
    base: float
    points: tuple[float, ...] = ()  # stated by the user; otherwise each build chooses them
    whole: bool = False  # its amounts are whole numbers, and so are the points that a build chooses
    below: Literal["refer", "flat"] = "refer"
    above: Literal["refer", "flat", "extend"] = "refer"
    limit: float | None = None  # the top of an extension
    kind: Literal["continuous"] = "continuous"

    @property
    def top(self) -> float:
        """The largest amount that a curve is read at."""
        return self.high if self.limit is None else self.limit

    def label(self, key: Key) -> str:
        return self.spelled(float(key))

    def plain_label(self, key: Key) -> str:
        return self.label(key)

    def _holds_amounts(self) -> bool:
        return not are_years([self.low, self.high])

    def key(self, typed: object) -> float:
        """The point that a user's text or number names."""
        point = parse_number(str(typed))
        if point is None or not self.low <= point <= self.high:
            span = f"{self.label(self.low)} to {self.label(self.high)}"
            raise InputError(f'"{typed}" is not an amount in the range of {self.name}, {span}.')
        return point

    def codes(self, keys: Iterable[Key]) -> Array:
        return np.array(list(keys), dtype=float)

    def code(self, rows: Rows, faults: Faults, needed: Array | None = None) -> Array:
        return self.read(rows, faults, needed)[1]

    def read(self, rows: Rows, faults: Faults, needed: Array | None = None) -> tuple[Array, Array]:
        """Each row's amount, and the amount within the range at which its curves are read."""
        amounts = self.amounts(rows, faults, needed)
        if not len(amounts) or self.low <= amounts.min() <= amounts.max() <= self.top:
            return amounts, amounts
        if self.below == "refer":
            remedy = f"is below the range, which starts at {self.label(self.low)}."
            remedy += f" Refer the risk, widen the range, or set `below: flat` under {self.name}."
            self._refuse(rows, amounts, amounts < self.low, faults, needed, remedy)
        if self.above != "flat":
            remedy = f"is above the range, which ends at {self.label(self.top)}."
            remedy += f" Refer the risk, widen the range, or change `above:` under {self.name}."
            self._refuse(rows, amounts, amounts > self.top, faults, needed, remedy)
        return amounts, np.where(np.isnan(amounts), self.base, amounts.clip(self.low, self.top))


Discrete: TypeAlias = Categorical | Banded
Variable: TypeAlias = Categorical | Banded | Continuous
Variables: TypeAlias = Mapping[str, Variable]


def base_risk(variables: Variables) -> Risks:
    return {name: variable.codes([variable.base]) for name, variable in variables.items()}


def take(risks: Risks, rows: Array | slice) -> Risks:
    return {name: values[rows] for name, values in risks.items()}


def is_ordered(variable: Variable) -> bool:
    return variable.ordered if isinstance(variable, Categorical) else True
