"""Bands as people label them, such as `10-24`, `<10`, `50+` or `(10, 25]`, and which ends those labels include."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from rateplan.files.cells import dates_of, loosely, parse_number

_NUMBER = r"\d{4}-\d\d-\d\d|-?\$?[\d.,]*\d"  # or a date
_UPPER_ONLY = {
    rf"(?:<=|≤|up to) ?({_NUMBER})": True,
    rf"({_NUMBER}) (?:or|and|&) (?:less|fewer|under|below|lower|younger|earlier|prior|before)": True,
    rf"(?:<|under|below|less than|before|prior to|pre-) ?({_NUMBER})": False,
}
_LOWER_ONLY = {
    rf"(?:>=|≥) ?({_NUMBER})": True,
    rf"({_NUMBER}) ?(?:\+|plus|(?:or|and|&) (?:more|over|above|up|greater|higher|older|later|subsequent|after))": True,
    rf"(?:>|over|above|more than|after) ?({_NUMBER})": False,
}
_BOTH_ENDS = re.compile(rf"(over |after )?({_NUMBER}|-inf) ?(?:-|–|to|thru|through) ?(under |before |< ?)?({_NUMBER})")
_INTERVAL = re.compile(rf"([\[(])({_NUMBER}), ?({_NUMBER})([\])])")


@dataclass(frozen=True)
class BandLabel:
    """The ends that a label gives, and whether it includes each. None is what it leaves unsaid."""

    low: float | None = None
    high: float | None = None
    includes_low: bool | None = None
    includes_high: bool | None = None

    def spans(self, low: float, high: float, is_first: bool) -> bool:
        """Whether it names the band between these edges. Whole numbers may stop one short, as `10-24` does."""
        starts = self.low in ((None, low) if is_first else (low, low + 1))
        ends = high == math.inf if self.high is None else high - 1 <= self.high <= high
        return starts and ends

    def closings(self, low: float, high: float, is_first: bool) -> set[Literal["left", "right"]]:
        """The sides on which it shows that band to be closed. The first band includes its lower edge either way."""
        sides: set[Literal["left", "right"]] = set()
        if self.low is not None and not is_first:
            if self.low > low or self.includes_low is False:
                sides.add("right")
            elif self.includes_low:
                sides.add("left")
        if self.high is not None:
            if self.high < high or self.includes_high is False:
                sides.add("left")
            elif self.includes_high:
                sides.add("right")
        return sides


def read_band_label(text: str) -> BandLabel | None:
    """None if the text is no label."""
    text = _with_ages_as_amounts(" ".join(text.lower().split()))
    label = None
    for pattern, included in _UPPER_ONLY.items():
        if found := re.fullmatch(pattern, text):
            label = BandLabel(high=_amount(found[1]), includes_high=included)
    for pattern, included in _LOWER_ONLY.items():
        if found := re.fullmatch(pattern, text):
            label = BandLabel(low=_amount(found[1]), includes_low=included)
    if found := _BOTH_ENDS.fullmatch(text):
        label = BandLabel(
            low=_amount(found[2]),
            high=_amount(found[4]),
            includes_low=False if found[1] else None,
            includes_high=False if found[3] else None,
        )
    if found := _INTERVAL.fullmatch(text):
        label = BandLabel(_amount(found[2]), _amount(found[3]), found[1] == "[", found[4] == "]")
    return label


def _with_ages_as_amounts(text: str) -> str:
    """An older thing has a higher age, but an earlier year or date. So `2019 and older` is `2019 and earlier`."""
    if re.match(r"(19|20)\d\d(-\d\d-\d\d)? ", text):
        return text.replace("older", "earlier").replace("newer", "later")
    return text.replace("newer", "younger")


def band_order(label: str) -> float:
    """Where a band starts, to sort by. A named level goes last."""
    if (edge := parse_number(label)) is not None:
        return edge
    if days := dates_of(label):
        return min(days).toordinal()
    if ends := read_band_label(label):
        return -math.inf if ends.low is None else ends.low
    return -math.inf if loosely(label) in ("-inf", "-.inf") else math.inf


def _amount(text: str) -> float:
    """NaN, which names no band, if the text is no number."""
    if text == "-inf":
        return -math.inf
    if days := dates_of(text):
        return min(days).toordinal()
    amount = parse_number(text)
    return math.nan if amount is None else amount
