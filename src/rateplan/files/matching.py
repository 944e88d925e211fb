"""Which level a value in a user's file names."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from rateplan.files.cells import is_padded, looks_like_date, loosely, parse_number

TRUTH_DIGITS = {"true": "1", "false": "0"}


class Matcher:
    """Matches by spelling, then ignoring case and spaces, then by numeric value, if just one key fits.

    Leading zeros mark a code rather than a number, so `1` never matches `01`.
    """

    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = dict.fromkeys(keys)

    @cached_property
    def _alike(self) -> dict[str | float, list[str]]:
        alike: dict[str | float, list[str]] = {}
        for key in self.keys:
            alike.setdefault(loosely(key), []).append(key)
            if (number := parse_number(key)) is not None:
                alike.setdefault(number, []).append(key)
        return alike

    def match(self, text: str, number: Callable[[str], float | None] = parse_number) -> str | None:
        for spelling in (text, text.strip()):
            if spelling in self.keys:
                return spelling
        fits = self._alike.get(loosely(text)) or self._alike.get(TRUTH_DIGITS.get(loosely(text), ""), [])
        if not fits and not is_padded(text) and (value := number(text)) is not None:
            fits = [key for key in self._alike.get(value, []) if not is_padded(key)]
        return fits[0] if len(fits) == 1 else None

    def doubt(self, text: str) -> str | None:
        """Why an unmatched value may be a damaged level rather than a new one."""
        number = parse_number(text)
        near = self._alike.get(loosely(text)) or (number is not None and self._alike.get(number))
        if near:
            return "Did you mean " + " or ".join(f'"{key}"' for key in near) + "?"
        ranges = ranges_among(self.keys) if looks_like_date(text) else []
        if ranges:
            return f'A spreadsheet may have turned a level such as "{ranges[0]}" into a date: save it as text.'
        return None


def ranges_among(keys: Iterable[str]) -> list[str]:
    """Those such as `1-4`, which a spreadsheet turns into dates."""
    return [key for key in keys if re.fullmatch(r"\d\d?[-/]\d\d?", key)]
