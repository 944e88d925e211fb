"""How a band's ends are put in words. `band_labels` reads such words back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class BandEnds:
    low: float
    high: float
    includes_low: bool
    includes_high: bool
    is_last: bool
    holds: Literal["amounts", "years", "dates"]
    spelled: Callable[[float], str]

    @property
    def exact(self) -> str:
        """Such as `10 to under 25`."""
        low = self.spelled(self.low)
        high = self.spelled(self.high)
        of_dates = self.holds == "dates"
        over, under = ("after", "before") if of_dates else ("over", "under")
        if self.low == -math.inf:
            return f"{high} or {'earlier' if of_dates else 'less'}" if self.includes_high else f"{under} {high}"
        if self.high == math.inf:
            return f"{low} and {'later' if of_dates else 'over'}" if self.includes_low else f"{over} {low}"
        start = low if self.includes_low else f"{over} {low}"
        return f"{start} to {high}" if self.includes_high else f"{start} to {under} {high}"

    @property
    def whole(self) -> str:
        """Such as `10 to 24`, or `1`. A bare number is never the lower edge of another band, since that names it."""
        if self.is_last and not self.includes_high:  # no band follows to show where a fraction goes
            return self.exact
        low = self.low if self.includes_low else self.low + 1
        high = self.high if self.includes_high else self.high - 1
        of_years = self.holds == "years"
        if low == -math.inf:
            return f"{self.spelled(high)} or {'earlier' if of_years else 'less'}"
        if high == math.inf:
            return f"{self.spelled(low)} and {'later' if of_years else 'over'}"
        if low == high:
            return self.spelled(low) if self.includes_low else f"exactly {self.spelled(low)}"
        return f"{self.spelled(low)} to {self.spelled(high)}"
