"""Formulas that read a typed cell as rating reads a file's: as a number, a date, or one of some levels.

A spreadsheet's own look-ups take `*`, `?` and `~` for wildcards, so lists are searched with `=` in SUMPRODUCT. That
ignores letter case, so levels that differ only by case are told apart with EXACT.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property

from rateplan.files.cells import FALSE_WORDS, MISSING_NUMBERS, TRUE_WORDS, is_padded, loosely, parse_number, truth_of
from rateplan.files.matching import TRUTH_DIGITS, ranges_among
from rateplan.workbooks.engine.workings import DAY_ZERO, Workings

FIRST_DAY = date(1900, 3, 1).toordinal() - DAY_ZERO  # Excel counts a 29 February in 1900
LAST_DAY = date.max.toordinal() - DAY_ZERO
# A spreadsheet's own date is a count of days. One outside these is more likely a year, such as 2021 or 202103.
LIKELY_DAYS = range(date(1910, 1, 1).toordinal() - DAY_ZERO, date(2200, 1, 1).toordinal() - DAY_ZERO)
# The characters from keyboards and autocorrection that rating reads as others, beyond what LOWER and TRIM do.
RESPELLINGS = {each: loosely(each) or " " for each in "\t\n\u00a0\u202fßςµ\u2018’“”–—…ºª²³½ﬁﬂ"}
_RESPELLED = str.maketrans(RESPELLINGS)
# Accents, Korean letters and Japanese marks that rating joins to the letter before them.
JOINING = (*range(0x300, 0x370), *range(0x1161, 0x11C3), 0x3099, 0x309A)
RARE_NUMBER_SIGNS = "()e€£−' "  # with which rating reads a text as a number, and the Rater does not
MAX_SEARCHED = 99  # characters; a longer text is taken to have a rare one
MONTHS = ",jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec,"
NO_NUMBER = "-"  # in a list of numbers, where a blank would equal 0


@dataclass(frozen=True)
class TypedValue:
    """A value that cannot be read as is asked gives #N/A."""

    workings: Workings
    given: str  # the formula of the value, which may be text or a number
    _searches: dict[tuple[str, ...], str] = field(default_factory=dict)  # a long list is prepared only once

    @cached_property
    def plain(self) -> str:
        """The text in lower case, in plain characters and without stray spaces."""
        text = f"LOWER({self._text})"
        for character, plain in RESPELLINGS.items():
            text = f"SUBSTITUTE({text},{self.workings.text(character)},{self.workings.text(plain)})"
        return self.workings.cell(f"TRIM({text})")

    @property
    def is_empty(self) -> str:
        return f'{self.plain}=""'

    @property
    def is_missing(self) -> str:
        """Whether it is empty, or is a word such as `NA`."""
        return self._is_among(["", *MISSING_NUMBERS])

    @cached_property
    def number(self) -> str:
        """With an exponent added, VALUE refuses dates and times."""
        digits = f'SUBSTITUTE({self.plain},"$","")'
        spelled = f'VALUE(IF(RIGHT({self.plain},1)="%",SUBSTITUTE({digits},"%","e-2"),{digits}&"e0"))'
        return self.workings.cell(f"IF(ISNUMBER({self.given}),{self.given},IFERROR({spelled},NA()))")

    @property
    def day(self) -> str:
        """From a spreadsheet's own date, or from text such as 2027-01-31."""
        text = self.plain
        spelled = self.workings.cell(f"DATE(VALUE(LEFT({text},4)),VALUE(MID({text},6,2)),VALUE(MID({text},9,2)))")
        again = f'YEAR({spelled})&"-"&RIGHT("0"&MONTH({spelled}),2)&"-"&RIGHT("0"&DAY({spelled}),2)'
        from_text = f"IFERROR(IF({again}={text},{spelled},0),0)"  # DATE takes 30 February for a day in March
        counted = f"IF(AND({self.given}>={LIKELY_DAYS.start},{self.given}<{LIKELY_DAYS.stop}),INT({self.given}),0)"
        day = self.workings.cell(f"IF(ISNUMBER({self.given}),{counted},{from_text})")
        return f"IF(AND({day}>={FIRST_DAY},{day}<={LAST_DAY}),{day},NA())"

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
        if respelled := [loosely(key) for key in keys if loosely(key) != _plain(key)]:
            counts.append(self._count(self.workings.column(respelled), self.plain))
        if numbers := self._numbers([parse_number(key) for key in keys]):
            counts.append(self._count(numbers, self._number_if_any))
        tests = [f"{'+'.join(counts)}>0", self._is_rarely_spelled if numbers else self._has_rare_character]
        if ranges_among(keys):
            tests.append(self._may_be_date)
        return self.workings.joined(tests, ",", "OR")

    def may_equal(self, levels: Sequence[str]) -> str:
        """Whether rating may equate the value with one of the levels, though their `meaning` differs here.

        With no levels, the other text may be any.
        """
        rare = [level for level in levels if _is_rare_spelling(level)]
        if rare:
            return f"OR({self.resembles(rare)},{self._is_rarely_spelled})"
        has_numbers = any(parse_number(level) is not None or truth_of(level) is not None for level in levels)
        return self._is_rarely_spelled if has_numbers or not levels else self._has_rare_character

    @cached_property
    def _may_be_date(self) -> str:
        """Whether it is a spreadsheet's count of days, or digits with two separators or with a month's name."""
        rest = self.workings.cell(_without(self.plain, "0123456789"))
        letters = self.workings.cell(_without(rest, "-/.: "))
        is_counted = f"IF(ISNUMBER({self.given}),{self.given}>={LIKELY_DAYS.start},FALSE)"
        has_month = f'ISNUMBER(FIND(","&LEFT({letters},3)&",","{MONTHS}"))'
        is_spelled = f'AND(LEN({rest})<LEN({self.plain}),OR(AND({letters}="",LEN({rest})>1),{has_month}))'
        return self.workings.cell(f"OR({is_counted},{is_spelled})")

    @cached_property
    def _has_rare_character(self) -> str:
        """Each character is sought by itself, since not every spreadsheet program has FIND work through a list."""
        rare = self.workings.text(_rare_characters())
        padded = self.workings.cell(f'{self._text}&REPT("a",{MAX_SEARCHED})')
        tests = [f"ISNUMBER(FIND(MID({padded},{at + 1},1),{rare}))" for at in range(MAX_SEARCHED)]
        is_too_long = f"LEN({self._text})>{MAX_SEARCHED}"
        # LibreOffice turns a tab into another control character in a cell of several lines.
        has_control = f"LEN(CLEAN({self.plain}))<LEN({self.plain})"
        return self.workings.cell(self.workings.joined([*tests, is_too_long, has_control], ",", "OR"))

    @cached_property
    def _is_rarely_spelled(self) -> str:
        """Whether it has a rare character, or may be a number such as `(120)`, `1e3` or `1 000`."""
        # The caret marks the start, so that a sign is removed only there and in an exponent: `1-4` keeps its dash.
        unsigned = self.workings.cell(_without(f'"^"&{self.plain}', ["^-", "^+", "^", "e-", "e+"]))
        others = self.workings.cell(_without(unsigned, "0123456789.,$%"))
        is_all_signs = f'{_without(others, RARE_NUMBER_SIGNS)}=""'
        has_signed_exponent = f"LEN({unsigned})<LEN({self.plain})-1"
        has_rare_sign = f'OR({others}<>"",{has_signed_exponent})'
        has_digits = f'AND(LEN({others})<LEN({unsigned}),RIGHT({self.plain},1)<>"e",LEFT({self.plain},1)<>"e")'
        is_unread = f"NOT(ISNUMBER({self.number}))"
        may_be_number = self.workings.cell(f"AND({is_all_signs},{has_rare_sign},{has_digits},{is_unread})")
        return f"OR({self._has_rare_character},{may_be_number})"

    @property
    def _text(self) -> str:
        return f'({self.given})&""'

    @property
    def _is_padded(self) -> str:
        return f'AND(LEFT({self.plain},1)="0",ISNUMBER(FIND(MID({self.plain}&"x",2,1),"0123456789")))'

    @property
    def _number_if_any(self) -> str:
        return self.workings.cell(f'IFERROR({self.number},"")')

    def _is_among(self, words: Collection[str]) -> str:
        return self.workings.short("OR(" + ",".join(f'{self.plain}="{word}"' for word in sorted(words)) + ")")

    def _plain_keys(self, keys: Sequence[str]) -> str:
        return self.workings.column([_plain(key) for key in keys])

    def _numbers(self, numbers: list[float | None]) -> str | None:
        if all(number is None for number in numbers):
            return None
        return self.workings.column([NO_NUMBER if number is None else number for number in numbers])

    def _count(self, column: str, value: str) -> str:
        return self.workings.cell(f"SUMPRODUCT(({column}={value})*1)")

    def _exactly(self, keys: Sequence[str]) -> str:
        """The position among the keys that are alike but for case or spaces."""
        tests = [f"IF(EXACT({self._text},{self.workings.text(keys[at])}),{at + 1},0)" for at in alike_positions(keys)]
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


def _plain(text: str) -> str:
    """What the formula `TypedValue.plain` makes of a text."""
    return " ".join(filter(None, text.lower().translate(_RESPELLED).split(" ")))


def _is_rare_spelling(text: str) -> bool:
    is_rare_number = parse_number(text) is not None and any(sign in _plain(text) for sign in RARE_NUMBER_SIGNS)
    return is_rare_number or loosely(text) != _plain(text)


@cache
def _rare_characters() -> str:
    """Those that rating reads as others, and the Rater does not, such as full-width letters."""
    rare = list(map(chr, JOINING))
    for each in map(chr, range(0x85, 0x20000)):
        may_change = each.isspace() or each.casefold() != each.lower() or not unicodedata.is_normalized("NFKC", each)
        if may_change and loosely(each) != _plain(each):
            rare.append(each)
    return "".join(rare)


def _without(text: str, parts: Iterable[str]) -> str:
    for part in parts:
        text = f'SUBSTITUTE({text},"{part}","")'
    return text


def alike_positions(texts: Sequence[str]) -> list[int]:
    """Those of the texts that `=` may not tell from a different one among them."""
    loose = {text: loosely(text) for text in set(texts)}
    counts = Counter(loose.values())
    return [at for at, text in enumerate(texts) if counts[loose[text]] > 1]


def _row_of(column: str, value: str) -> str:
    return f"SUMPRODUCT(({column}={value})*ROW({column}))"
