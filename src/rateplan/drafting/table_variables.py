"""A variable's entry in a draft, from the keys that its tables give it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rateplan.drafting.yaml_lines import choice, flow
from rateplan.errors import InputError
from rateplan.files.cells import dates_of, is_padded, loosely, parse_number
from rateplan.spec.factor_columns import header_words
from rateplan.spec.variables import VariableSpec, draft_variable
from rateplan.spec.wildcards import is_wildcard
from rateplan.tables.band_labels import band_order, read_band_label

LEAST_TOP_AMOUNT = 1000  # a column of smaller numbers is no amount of insurance
_LISTED = re.compile(
    r"\b(ded|deductibles?|excess|limits?|codes?|class|zip|postcode|territory|terr|zone|region|area|tier|group|symbol|"
    r"ppc|category|grade|term|cov(erage)? [ef])\b"
)
_INSURED = re.compile(r"\b(aoi|amount|insured|tiv|value|cov(erage)? [ac])\b")
_COUNTED = re.compile(r"\b(age|years?|tenure|claims|accidents|violations)\b")


def variable_keys(header: str, levels: Sequence[str], has_lower_edges: bool) -> tuple[dict[str, str], str]:
    """Its keys in the spec, and a comment. Plain levels are the safe reading: any other value is refused."""
    levels = [level for level in levels if not is_wildcard(level)]
    words = header_words(header)
    amounts = sorted(amount for level in levels if (amount := parse_number(level)) is not None)
    are_dates = any(dates_of(level) for level in levels)
    if has_lower_edges or are_dates or any(read_band_label(level) or loosely(level) == "-inf" for level in levels):
        return _bands(levels)
    if len(amounts) < max(len(levels), 2) or any(map(is_padded, levels)) or _LISTED.search(words):
        return {}, ""
    if _INSURED.search(words) and amounts[-1] >= LEAST_TOP_AMOUNT:
        return {"range": "data"}, "TODO: it is read as a curve; if the amounts start bands, write `bands: table`"
    has_gaps = any(higher - lower != 1 for lower, higher in pairwise(amounts))
    if _COUNTED.search(words):
        keys, comment = _bands(levels)
        guess = "each number is read as the start of a band" if has_gaps else "the last factor is held for all above"
        return keys, comment or f"TODO: {guess}"
    if not has_gaps or len(amounts) < 3:
        return {}, ""
    return {"bands": choice("table")}, (
        "Do its numbers start bands? If they are a curve's points, write `range: data`; if the only values, `{}`."
    )


def _bands(levels: Sequence[str]) -> tuple[dict[str, str], str]:
    """Closed on whichever side fits the labels."""
    rising = sorted(levels, key=band_order)
    starts = [band_order(level) for level in levels if re.search(r"\d|inf", level)]
    keys = {"bands": "table" if starts == sorted(starts) else flow(rising)}
    for closed in ("left", "right"):
        try:
            draft_variable("it", VariableSpec.model_validate({"bands": rising, "closed": closed}))
        except InputError:
            continue
        return keys | ({"closed": closed} if closed == "right" else {}), ""
    return {}, "TODO: its labels are read as levels, since as bands they would overlap or leave a gap"
