"""How numbers print. One rounding, decimal and half up, serves every output format."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal, Self

import numpy as np
import pandas as pd

from rateplan.decimals import half_up, places_of

CONTROL = re.compile(r"[\x00-\x1f\x7f\ufffe\uffff]")
# A number is first rounded this many digits past the last printed one, so that a float's error cannot break a tie.
NOISE = 8


@dataclass(frozen=True)
class Format:
    """How a value prints. With no `decimals`, a number keeps those that it has. Text always prints as it is."""

    kind: Literal["text", "number", "money", "percent", "p-value"]
    decimals: int | None = None
    signed: bool = False
    commas: bool = True

    @property
    def _shift(self) -> int:
        """How far the decimal point moves in print."""
        return 2 if self.kind == "percent" else 0

    def number(self, value: object) -> Decimal | None:
        """The value as printed, or None if it does not print as a number."""
        if self.kind == "text" or not isinstance(value, float | int | np.number | Decimal):
            return None
        number = float(value)
        if not math.isfinite(number):
            return None
        if self.decimals is None:
            return Decimal(f"{number:.15g}")
        places = self.decimals + self._shift
        return half_up(round(number, places + NOISE), places)

    def show(self, value: object, currency: str = "") -> str:
        number = self.number(value)
        if number is not None:
            return self.spell(number, currency)
        missing = value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value))
        return "" if missing else CONTROL.sub(" ", str(value))

    def spell(self, number: Decimal, currency: str) -> str:
        """The text of a number that is rounded already."""
        size = number.copy_abs()
        sign = ""
        if number < 0:
            sign = "-"
        elif self.signed and number:
            sign = "+"
        if self.kind == "percent":
            return f"{sign}{size.scaleb(2):,f}%"
        if self.kind == "p-value" and not number:
            return f"<{Decimal(1).scaleb(number.adjusted()):f}"
        return f"{sign}{currency if self.kind == 'money' else ''}{size:{',' if self.commas else ''}f}"

    def excel(self, currency: str, number: Decimal = Decimal(0)) -> str:
        """The number format under which Excel shows what `spell` does."""
        places = places_of(float(number)) if self.decimals is None else self.decimals
        digits = f"{'#,##0' if self.commas else '0'}.{'0' * places}".removesuffix(".")
        if self.kind == "percent":
            digits += "%"
        if self.kind == "money":
            digits = "".join(f"\\{letter}" for letter in currency) + digits
        if self.kind == "p-value":
            return f'{digits};{digits};"{self.show(0)}"'
        return f"+{digits};-{digits};{digits}" if self.signed else digits

    def fitting(self, numbers: Iterable[float]) -> Self:
        """This format with the fewest decimals that spell all of `numbers`."""
        places = max((places_of(round(number, 12)) for number in numbers), default=0)
        return replace(self, decimals=max(0, places - self._shift))


def fixed(decimals: int = 3, signed: bool = False) -> Format:
    return Format("number", decimals, signed)


def money(decimals: int | None = 2, signed: bool = False) -> Format:
    return Format("money", decimals, signed)


def percent(decimals: int = 1, signed: bool = False) -> Format:
    """A fraction, printed as a percentage."""
    return Format("percent", decimals, signed)


TEXT = Format("text")
NUMBER = Format("number")
COUNT = fixed(0)
FACTOR = fixed(3)
MONEY = money()
WHOLE_MONEY = money(0)
SHARE = percent()
CHANGE = percent(signed=True)
FILED_CHANGE = percent(3, signed=True)
P_VALUE = Format("p-value", 4)
