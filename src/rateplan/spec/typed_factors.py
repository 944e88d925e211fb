"""Factors as they were typed, and the refusal of those that can be read in two ways."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from rateplan.decimals import places_of, spell
from rateplan.errors import InputError
from rateplan.files.cells import is_padded, loosely, parse_number, why_no_number
from rateplan.tables.table import REFER

NOT_OFFERED = ("refer", "refer to company", "not offered", "ineligible")
LEAST_PLAIN_PERCENTAGE = 0.75  # credits and surcharges are seldom this large, so from here up a percentage is a factor
LEAST_AMOUNT = 20  # from here up, a number is more likely points or money than a factor
LARGEST_BASE = 5  # a table with nothing this small is not relative to 1
WIDEST_GAP = 25  # a factor this many times the next one below has probably lost its decimal point


@dataclass(frozen=True, kw_only=True)
class Typed:
    """One factor as the user wrote it, and where."""

    keys: dict[str, str]
    factor: float
    decimals: int
    place: str
    text: str
    is_referred: bool = False  # the cell is not offered
    is_level: bool = False  # it is text, in a lookup

    @property
    def meaning(self) -> float | str:
        return REFER if self.is_referred else self.text if self.is_level else self.factor

    @property
    def is_percentage(self) -> bool:
        return "%" in self.text

    @property
    def is_bare(self) -> bool:
        """Whether it has no unit to show its scale."""
        return not re.search("[%$€£]", self.text)


def typed_value(keys: dict[str, str], cell: str, number: float | None, place: str) -> Typed:
    """A cell of a lookup: any number, or a level."""
    if not cell.strip():
        raise _refusal(place, cell, "is empty. Fill it in, with 0 for no charge or `refer` for not offered.")
    is_referred = loosely(cell) in NOT_OFFERED
    is_level = not is_referred and (number is None or is_padded(cell))
    if is_level and not is_padded(cell) and any(parse_number(cell, mark) is not None for mark in ".,"):
        raise _refusal(place, cell, why_no_number(cell))
    digits = re.fullmatch(r"\s*-?\$?\d*[.,](\d+)\s*", cell) if number is not None and number % 1 else None
    return Typed(
        keys=keys,
        factor=1.0 if number is None else number,
        decimals=max(places_of(number or 0), len(digits[1]) if digits else 0),
        place=place,
        text=cell,
        is_referred=is_referred,
        is_level=is_level,
    )


def typed_factor(keys: dict[str, str], cell: str, factor: float | None, place: str) -> Typed:
    if factor is None and loosely(cell) in NOT_OFFERED:
        return typed_value(keys, cell, factor, place)
    if factor is None and not cell.strip():
        raise _refusal(place, cell, "is not a number: the factor is empty. Fill it in, or remove a row that is a note.")
    if factor is None:
        raise _refusal(place, cell, why_no_number(cell))
    if "%" in cell and re.fullmatch(r"\s*[-+−(].*%.*", cell):
        raise _refusal(place, cell, f"reads as a credit or surcharge. Write the factor: {_short(1 + factor)}.")
    return Typed(keys=keys, factor=factor, decimals=_decimals(cell, factor), place=place, text=cell)


@lru_cache(maxsize=8192)
def _decimals(cell: str, factor: float) -> int:
    """Those that were typed, with any zeros at the end."""
    digits = re.fullmatch(r"\s*\d*[.,](\d+)\s*", cell)
    return max(places_of(factor), len(digits[1]) if digits else 0)


def constant_factor(cell: str) -> float | None:
    """The number in a `factor` step, or None if it names a table. One with two readings is refused."""
    factor = parse_number(cell)
    if factor is None:
        return None
    typed = [typed_factor({}, cell, factor, "")]
    refuse_two_readings(typed)
    refuse_points(typed)
    return factor


def refuse_two_readings(factors: Sequence[Typed], way_out: str = "") -> None:
    """Refuse `5%`, which may be a credit, and `1,125`, which may have a decimal comma. `way_out` ends the message."""
    least = _least_plain_percentage(factors)
    has_amounts = any(each.factor >= LEAST_AMOUNT and not _may_be_thousands(each) for each in factors)
    for each in factors:
        if each.is_percentage and each.factor < least:
            problem = (
                f"may be a credit or surcharge, or the factor itself. Write the factor: {_short(1 - each.factor)} for "
                f"a credit, {_short(1 + each.factor)} for a surcharge, or {_short(each.factor)}."
            )
            raise _refusal(each.place, each.text, problem + way_out)
        if _may_be_thousands(each) and not has_amounts:
            problem = f"may be {_short(each.factor / 1000)} or {_short(each.factor)}. Write the one that you mean."
            raise _refusal(each.place, each.text, problem + way_out)


def refuse_bare_among_percentages(numbers: Sequence[Typed]) -> None:
    """Refuse a lookup's `10` beside `5%`, which may have lost its sign. A zero is the same either way."""
    percentage = next((each for each in numbers if each.is_percentage), None)
    bare = next((each for each in numbers if each.is_bare and each.factor and not each.is_referred), None)
    if percentage and bare:
        problem = (
            f'stands beside the percentage "{percentage.text}", so it may be {_short(bare.factor)}% or '
            f"{_short(100 * bare.factor)}%. Write the one that you mean, or ${_short(bare.factor)} if it is money."
        )
        raise _refusal(bare.place, bare.text, problem)


def refuse_outlier(factors: Sequence[Typed], way_out: str) -> None:
    """Refuse a number such as 110 or 1125 among factors near 1."""
    rising = sorted((each for each in factors if each.factor > 0), key=lambda each: each.factor)
    for lower, upper in pairwise(rising):
        if upper.is_bare and lower.factor < LEAST_AMOUNT <= upper.factor and upper.factor > WIDEST_GAP * lower.factor:
            problem = f"stands among factors of {lower.text} or less. If it means {_near_one(upper)}, write that."
            raise _refusal(upper.place, upper.text, problem + way_out)


def are_amounts(factors: Sequence[Typed]) -> bool:
    """Whether they are large, with none that could be a base of about 1."""
    sizes = [each.factor for each in factors]
    return max(sizes) >= LEAST_AMOUNT and min(sizes) > LARGEST_BASE


def refuse_points(factors: Sequence[Typed], way_out: str = "") -> None:
    """Refuse factors such as 95, 100 and 110, which may be relative to 100."""
    bare = [each for each in factors if each.is_bare]
    if not bare or not are_amounts(bare):
        return
    first = next(each for each in bare if each.factor >= LEAST_AMOUNT)
    problem = (
        f"may be in points, for a factor of {_near_one(first)}, or may multiply the premium by {_short(first.factor)}. "
        f"For points, write {_near_one(first)}."
    )
    way_out = way_out or f" Otherwise write {_short(100 * first.factor)}%."
    raise _refusal(first.place, first.text, problem + way_out)


def _least_plain_percentage(factors: Sequence[Typed]) -> float:
    """Where a table has 100%, those that run down from it without halving at any step are factors too."""
    falling = sorted({each.factor for each in factors if each.is_percentage and each.factor <= 1}, reverse=True)
    if 1 not in falling:
        return LEAST_PLAIN_PERCENTAGE
    return next((upper for upper, lower in pairwise(falling) if lower <= upper / 2), falling[-1])


def _may_be_thousands(typed: Typed) -> bool:
    return typed.factor >= 1000 and re.fullmatch(r"\s*\d{1,3}[.,]\d{3}\s*", typed.text) is not None


def _near_one(typed: Typed) -> str:
    """The number as hundredths or, if that is still far from 1, as thousandths."""
    return _short(typed.factor / (100 if typed.factor < 500 else 1000))


def _short(number: float) -> str:
    return spell(round(number, 10))


def _refusal(place: str, cell: str, problem: str) -> InputError:
    message = f'"{cell}" {problem}'
    return InputError(f"{place}: {message}" if place else message)
