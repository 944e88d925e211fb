"""Spellings that rating can read and the Rater cannot. The Rater refuses them, so that the two never disagree."""

import unicodedata
from collections.abc import Iterable
from functools import cache, cached_property

from rateplan.files.cells import loosely, parse_number
from rateplan.workbooks.engine.typed_cells import LIKELY_DAYS, TypedCell, plain_text

# Accents, Korean letters and Japanese marks that rating joins to the letter before them.
JOINING = (*range(0x300, 0x370), *range(0x1161, 0x11C3), 0x3099, 0x309A)
RARE_NUMBER_SIGNS = "()e€£−' "  # with which rating reads a text as a number, and the Rater does not
MAX_SEARCHED = 99  # characters; a longer text is taken to have a rare one
MONTHS = ",jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec,"


class RareSpellings:
    """Formulas that test one typed cell."""

    def __init__(self, typed: TypedCell) -> None:
        self._typed = typed
        self._workings = typed.workings
        self._plain = typed.plain

    @cached_property
    def may_be_date(self) -> str:
        """Whether it is a spreadsheet's count of days, or digits with two separators or with a month's name."""
        rest = self._workings.cell(_without(self._plain, "0123456789"))
        letters = self._workings.cell(_without(rest, "-/.: "))
        is_counted = f"IF(ISNUMBER({self._typed.given}),{self._typed.given}>={LIKELY_DAYS.start},FALSE)"
        has_month = f'ISNUMBER(FIND(","&LEFT({letters},3)&",","{MONTHS}"))'
        is_spelled = f'AND(LEN({rest})<LEN({self._plain}),OR(AND({letters}="",LEN({rest})>1),{has_month}))'
        return self._workings.cell(f"OR({is_counted},{is_spelled})")

    @cached_property
    def has_rare_character(self) -> str:
        """Each character is sought by itself, since not every spreadsheet program has FIND work through a list."""
        rare = self._workings.text(_rare_characters())
        padded = self._workings.cell(f'{self._typed.text}&REPT("a",{MAX_SEARCHED})')
        tests = [f"ISNUMBER(FIND(MID({padded},{at + 1},1),{rare}))" for at in range(MAX_SEARCHED)]
        is_too_long = f"LEN({self._typed.text})>{MAX_SEARCHED}"
        # LibreOffice turns a tab into another control character in a cell of several lines.
        has_control = f"LEN(CLEAN({self._plain}))<LEN({self._plain})"
        return self._workings.cell(self._workings.joined([*tests, is_too_long, has_control], ",", "OR"))

    @cached_property
    def is_rarely_spelled(self) -> str:
        """Whether it has a rare character, or may be a number such as `(120)`, `1e3` or `1 000`."""
        # The caret marks the start, so that a sign is removed only there and in an exponent: `1-4` keeps its dash.
        unsigned = self._workings.cell(_without(f'"^"&{self._plain}', ["^-", "^+", "^", "e-", "e+"]))
        others = self._workings.cell(_without(unsigned, "0123456789.,$%"))
        is_all_signs = f'{_without(others, RARE_NUMBER_SIGNS)}=""'
        has_signed_exponent = f"LEN({unsigned})<LEN({self._plain})-1"
        has_rare_sign = f'OR({others}<>"",{has_signed_exponent})'
        has_digits = f'AND(LEN({others})<LEN({unsigned}),RIGHT({self._plain},1)<>"e",LEFT({self._plain},1)<>"e")'
        is_unread = f"NOT(ISNUMBER({self._typed.number}))"
        may_be_number = self._workings.cell(f"AND({is_all_signs},{has_rare_sign},{has_digits},{is_unread})")
        return f"OR({self.has_rare_character},{may_be_number})"


def is_rare_spelling(text: str) -> bool:
    is_rare_number = parse_number(text) is not None and any(sign in plain_text(text) for sign in RARE_NUMBER_SIGNS)
    return is_rare_number or loosely(text) != plain_text(text)


@cache
def _rare_characters() -> str:
    """Those that rating reads as others, and the Rater does not, such as full-width letters."""
    rare = list(map(chr, JOINING))
    for each in map(chr, range(0x85, 0x20000)):
        may_change = each.isspace() or each.casefold() != each.lower() or not unicodedata.is_normalized("NFKC", each)
        if may_change and loosely(each) != plain_text(each):
            rare.append(each)
    return "".join(rare)


def _without(text: str, parts: Iterable[str]) -> str:
    for part in parts:
        text = f'SUBSTITUTE({text},"{part}","")'
    return text
