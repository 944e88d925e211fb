"""Which numbers print with commas: amounts do, and years and codes do not."""

import math
import re
from collections.abc import Iterable, Sequence

CALENDAR_YEARS = range(1700, 2101)
ROUND_AMOUNT = 50  # limits and deductibles are multiples of this
LONG_NUMBER = re.compile(r"(?<![^/$\s])[1-9]\d{3,}(?![^/+\s])")  # alone, or in a split limit such as 25000/50000
CODE_WORDS = re.compile(
    r"zip|zipcode|postcode|postal|pc|code|class|symbol|terr|territory|zone|region|county|tract|fips|sic|naics"
)


def with_commas(level: str) -> str:
    """`1000000` as `1,000,000`. Any other text stays as it is."""
    return LONG_NUMBER.sub(lambda number: f"{int(number[0]):,}", level)


def are_years(numbers: Iterable[float]) -> bool:
    """An open end, or a first band that starts at 0, says nothing."""
    telling = [number for number in numbers if math.isfinite(number) and number != 0]
    return bool(telling) and all(number in CALENDAR_YEARS for number in telling)


def are_round_amounts(levels: Sequence[str]) -> bool:
    """Whether the long numbers among some levels look like limits or deductibles."""
    if any(re.fullmatch(r"0\d+", level) for level in levels):
        return False
    numbers = [int(number) for level in levels for number in LONG_NUMBER.findall(level)]
    is_round = bool(numbers) and all(number % ROUND_AMOUNT == 0 for number in numbers)
    has_short_amounts = any(level.isdecimal() and len(level) == 3 for level in levels)
    return is_round and (has_short_amounts or not are_years(numbers))


def names_a_code(*names: str) -> bool:
    """Whether a variable's name or title has a word such as ZIP, as in `zip_code` or `ZipCode`."""
    return any(map(CODE_WORDS.fullmatch, words_in(" ".join(names))))


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
