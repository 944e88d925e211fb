"""Formulas that read a typed cell as rating reads a file's: as plain text, a number or a date."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from rateplan.files.cells import MISSING_NUMBERS, loosely
from rateplan.workbooks.engine.workings import DAY_ZERO, Workings

FIRST_DAY = date(1900, 3, 1).toordinal() - DAY_ZERO  # Excel counts a 29 February in 1900
LAST_DAY = date.max.toordinal() - DAY_ZERO
# A spreadsheet's own date is a count of days. One outside these is more likely a year, such as 2021 or 202103.
LIKELY_DAYS = range(date(1910, 1, 1).toordinal() - DAY_ZERO, date(2200, 1, 1).toordinal() - DAY_ZERO)
# The characters from keyboards and autocorrection that rating reads as others, beyond what LOWER and TRIM do.
RESPELLINGS = {each: loosely(each) or " " for each in "\t\n\u00a0\u202fßςµ\u2018’“”–—…ºª²³½ﬁﬂ"}
_RESPELLED = str.maketrans(RESPELLINGS)


@dataclass(frozen=True)
class TypedCell:
    """A value that cannot be read as is asked gives #N/A."""

    workings: Workings
    given: str  # the formula of the value, which may be text or a number

    @property
    def text(self) -> str:
        return f'({self.given})&""'

    @cached_property
    def plain(self) -> str:
        """The text in lower case, in plain characters and without stray spaces."""
        text = f"LOWER({self.text})"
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

    def _is_among(self, words: Collection[str]) -> str:
        return self.workings.short("OR(" + ",".join(f'{self.plain}="{word}"' for word in sorted(words)) + ")")


def plain_text(text: str) -> str:
    """What the formula `TypedCell.plain` makes of a text."""
    return " ".join(filter(None, text.lower().translate(_RESPELLED).split(" ")))
