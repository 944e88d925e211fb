"""An offset has no coefficient, but all of it save the exposure belongs in the rate."""

import re
from collections.abc import Collection, Sequence

from rateplan.errors import InputError, listing, located
from rateplan.importers.calls import parse_call, split, unquoted
from rateplan.importers.export import Doubt, OffsetDoubt
from rateplan.importers.subjects import Subjects
from rateplan.plan.model import Term

_COLUMN = r"(?:[\w.]+\$)?(`[^`]+`|[^\W\d][\w.]*)"
_PART = re.compile(rf"{_COLUMN}|log\({_COLUMN}(?: ?/ ?[\d.]+)?\)")
_EXPOSURE = re.compile(
    r"expo|earn|year|yrs?\b|dur|time|term|month|days|polic|holder|count|claim|^(l|ln|log)?_?(n|e|ee|exp)$", re.I
)


def read_offsets(
    texts: Sequence[str], subjects: Subjects, tables: Collection[str], exposure: str | None
) -> tuple[list[Term], list[Doubt]]:
    """Fixed terms for the curves in an offset. `tables` holds the variables of the spec's own offset tables."""
    terms, others = [], []
    for text in (part for whole in texts for part in _addends(whole)):
        column = _column(text)
        if column and (column == exposure or not (subjects.named(column) or subjects.is_derived(column))):
            others.append(column)
            continue
        with located(f'the offset "{text[:80]}"'):
            curve = subjects.amount(text)
        if curve.variable not in tables:
            terms.append(Term(f"offset({text})", (curve,), 1.0, fixed=True))
    exposures = [exposure] if exposure in others else [name for name in others if _EXPOSURE.search(name)]
    unexplained = [name for name in others if name not in exposures[:1]]
    if not unexplained or tables:
        return terms, []
    message = (
        f"the model has an offset in {listing(unexplained)}, which the spec does not explain. If it is the exposure, "
        f"add `exposure: {unexplained[0]}`. If it holds rating factors, add their table and `offset: [TABLE]`, "
        "or state them as `offset_curve: ...`."
    )
    return terms, [OffsetDoubt(message)]


def _column(text: str) -> str | None:
    """The column that the text is, or is the log of."""
    part = _PART.fullmatch(text)
    return unquoted(part[1] or part[2]) if part else None


def _addends(text: str) -> list[str]:
    """The parts of a sum, with the log of a product as a sum of logs."""
    if len(text) > 2000:
        raise InputError("the offset is too long to read.")
    parts = []
    for part in split(text, "+"):
        call = parse_call(part)
        is_log = call and call.function == "log" and len(call.arguments) == 1 and not call.keywords
        factors = split(call.arguments[0], "*") if call and is_log else []
        is_product = factors and all(re.fullmatch(_COLUMN, factor) for factor in factors)
        parts += [f"log({factor})" for factor in factors] if is_product else [part]
    return parts
