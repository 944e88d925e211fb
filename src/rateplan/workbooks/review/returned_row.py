"""One coverage's part of a level's row in a returned review workbook, once its level and its factors are known."""

import math
from dataclasses import dataclass

from rateplan.tables.variables import Key
from rateplan.workbooks.review.layout import COMBINED, SHOWN_PRECISION
from rateplan.workbooks.row import Row

Numbers = dict[str, float | None]  # by header; None where the cell was empty


@dataclass(kw_only=True, slots=True)
class ReturnedRow:
    row: Row
    table: str
    coverage: str | None
    keys: tuple[Key, ...]
    labels: tuple[str, ...]  # as the sheet shows them, with any coverage first
    selected: float
    sent: float
    is_changed: bool
    original: Numbers  # empty if the workbook does not record them
    planned_mains: float  # in an interaction, the product of the main factors that the plan has now

    @property
    def factors(self) -> list[float]:
        """The factors that a formula's result may stem from.

        The one sent is among them, since the reviewer may have pasted the results as values before editing.
        """
        return [self.selected, self.sent]

    @property
    def combined_factors(self) -> list[float]:
        """What Combined may show without having been typed in."""
        if sent_combined := self.original.get(COMBINED):
            return [factor * sent_combined / self.sent for factor in self.factors]
        if self.original:  # it was sent with no Combined, as a table of several variables that adjusts no others is
            return self.factors
        return [factor * self.planned_mains for factor in self.factors]


def differs_from_sent(factor: float, sent: float) -> bool:
    return not math.isclose(factor, sent, rel_tol=1e-12)


def is_among(number: float, expected: list[float]) -> bool:
    """Whether the number is one of these, to the decimals that a sheet shows."""
    return any(abs(number - each) <= SHOWN_PRECISION for each in expected)
