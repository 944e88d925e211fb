"""Formulas that match a typed cell with some levels, as rating matches a file's.

A spreadsheet's own look-ups take `*`, `?` and `~` for wildcards, so lists are searched with `=` in SUMPRODUCT. That
ignores letter case, so levels that differ only by case are told apart with EXACT.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rateplan.files.cells import FALSE_WORDS, TRUE_WORDS, is_padded, loosely, parse_number, truth_of
from rateplan.files.matching import TRUTH_DIGITS, ranges_among
from rateplan.workbooks.engine.rare_spellings import RareSpellings, is_rare_spelling
from rateplan.workbooks.engine.typed_cells import TypedCell, plain_text

NO_NUMBER = "-"  # in a list of numbers, where a blank would equal 0


@dataclass(frozen=True)
class TypedValue(TypedCell):
    _searches: dict[tuple[str, ...], str] = field(default_factory=dict)  # a long list is prepared only once

    @property
    def meaning(self) -> str:
        """What texts that count as equal share: `y` is `Yes`, and `1,000` is `1000`, but `01` is not `1`."""
        other = f"IF({self._is_padded},{self.plain},IFERROR({self.number},{self.plain}))"
        return self.workings.cell(f"IF({self._is_among(TRUE_WORDS)},1,IF({self._is_among(FALSE_WORDS)},0,{other}))")

    def position(self, keys: Sequence[str]) -> str:
        """That of the key which the value names, from 1."""
        found = self.search(keys)
        return f"IF({found}>0,{found},NA())"

    def search(self, keys: Sequence[str]) -> str:
        """The position from 1, or 0. A key is found without case and stray spaces, or else as a number."""
        known = tuple(keys)
        if known not in self._searches:
            self._searches[known] = self._search(keys)
        return self._searches[known]

    def _search(self, keys: Sequence[str]) -> str:
        texts = self._plain_keys(keys)
        count = self._count(texts, self.plain)
        found = f"IF({count}=1,{_row_of(texts, self.plain)},IF({count}>1,{self._exactly(keys)},{self._by_value(keys)}))"
        return self.workings.cell(f"IF({self.is_empty},0,{found})")

    def resembles(self, keys: Sequence[str]) -> str:
        """Whether a value that was not found may be a damaged key, or one in a rare spelling, rather than a new one."""
        counts = [self._count(self._plain_keys(keys), self.plain)]
        if respelled := [loosely(key) for key in keys if loosely(key) != plain_text(key)]:
            counts.append(self._count(self.workings.column(respelled), self.plain))
        if numbers := self._numbers([parse_number(key) for key in keys]):
            counts.append(self._count(numbers, self._number_if_any))
        tests = [f"{'+'.join(counts)}>0", self._rare.is_rarely_spelled if numbers else self._rare.has_rare_character]
        if ranges_among(keys):
            tests.append(self._rare.may_be_date)
        return self.workings.joined(tests, ",", "OR")

    def may_equal(self, levels: Sequence[str]) -> str:
        """Whether rating may equate the value with one of the levels, though their `meaning` differs here.

        With no levels, the other text may be any.
        """
        rare = [level for level in levels if is_rare_spelling(level)]
        if rare:
            return f"OR({self.resembles(rare)},{self._rare.is_rarely_spelled})"
        has_numbers = any(parse_number(level) is not None or truth_of(level) is not None for level in levels)
        return self._rare.is_rarely_spelled if has_numbers or not levels else self._rare.has_rare_character

    @cached_property
    def _rare(self) -> RareSpellings:
        return RareSpellings(self)

    @property
    def _is_padded(self) -> str:
        return f'AND(LEFT({self.plain},1)="0",ISNUMBER(FIND(MID({self.plain}&"x",2,1),"0123456789")))'

    @property
    def _number_if_any(self) -> str:
        return self.workings.cell(f'IFERROR({self.number},"")')

    def _plain_keys(self, keys: Sequence[str]) -> str:
        return self.workings.column([plain_text(key) for key in keys])

    def _numbers(self, numbers: list[float | None]) -> str | None:
        if all(number is None for number in numbers):
            return None
        return self.workings.column([NO_NUMBER if number is None else number for number in numbers])

    def _count(self, column: str, value: str) -> str:
        return self.workings.cell(f"SUMPRODUCT(({column}={value})*1)")

    def _exactly(self, keys: Sequence[str]) -> str:
        """The position among the keys that are alike but for case or spaces."""
        tests = [f"IF(EXACT({self.text},{self.workings.text(keys[at])}),{at + 1},0)" for at in alike_positions(keys)]
        return self.workings.short(self.workings.joined(tests, "+")) if tests else "0"

    def _by_value(self, keys: Sequence[str]) -> str:
        """The position of the one key that spells the same number. Leading zeros mark a code, which is no number."""
        numbers = self._numbers([None if is_padded(key) else parse_number(key) for key in keys])
        if numbers is None:
            return "0"
        value = self._number_if_any
        found = f"IF(AND({self._count(numbers, value)}=1,NOT({self._is_padded})),{_row_of(numbers, value)},0)"
        for word, digit in TRUTH_DIGITS.items():
            if digit in keys:
                found = f'IF({self.plain}="{word}",{keys.index(digit) + 1},{found})'
        return found


def alike_positions(texts: Sequence[str]) -> list[int]:
    """Those of the texts that `=` may not tell from a different one among them."""
    loose = {text: loosely(text) for text in set(texts)}
    counts = Counter(loose.values())
    return [at for at, text in enumerate(texts) if counts[loose[text]] > 1]


def _row_of(column: str, value: str) -> str:
    return f"SUMPRODUCT(({column}={value})*ROW({column}))"
