"""A number under Selected that may be a credit or a surcharge rather than a factor.

A spreadsheet stores `+15%` as 0.15, and need not keep the sign or the percentage format. So the number is also
judged by its size, beside the factor that was sent.
"""

from rateplan.decimals import spell
from rateplan.workbooks.review.layout import SELECTED
from rateplan.workbooks.row import Row

MAX_CHANGE = 10  # a factor is refused if it is this many times higher or lower than the one sent
LARGEST_CREDIT = 0.5  # a plain number up to this is doubted if it would more than halve the factor
SMALL_FACTOR = 0.25  # a factor sent this low is expected to come back low
SURE_FACTOR = 0.9  # from here up a number is a factor, with or without a percent sign
NEAR_SURCHARGE = 0.1  # 0.55 is doubted in place of 1.5, whose surcharge shows as +50%
BARE_PERCENTAGE = 5  # a number from here up is doubted if it would more than triple the factor
WAY_OUT = "Type the factor itself, as 0.95 or 95% for a 5% credit."
IF_MEANT = "If it is meant as a factor, select it with `set` in the spec."
WHEN_TYPED = (
    "Type the factor itself: 1.15 for a 15% surcharge, or 0.90 for a 10% credit. "
    "If you do mean a factor this far from the one sent, ask the actuary to set it."
)


def require_one_reading(row: Row, factor: float, sent: float) -> None:
    """Refuse a changed factor that could as well be a credit or a surcharge."""
    if doubt := second_reading(row.text(SELECTED), factor, sent, row.is_percentage(SELECTED)):
        raise row.error(SELECTED, doubt)


def second_reading(typed: str, factor: float, sent: float, is_percentage: bool) -> str | None:
    """Why a typed factor may be something else, and what each reading would give. None if it has only one."""
    text = typed.strip()
    if text.startswith("+") or factor < 0:
        return f'"{text}" has a sign, so it may mean {_as_change(factor, sent)}. {WAY_OUT}'
    if _may_be_change(factor, sent):
        return f"{_both_readings(text, factor, factor, sent)} {WAY_OUT} {IF_MEANT}"
    if is_percentage and _percentage_may_be_change(factor, sent):
        way_out = "Type the factor as a plain number, in a cell that is not formatted as a percentage."
        return f"{_both_readings(f'{100 * factor:g}%', factor, factor, sent)} {way_out}"
    if factor >= BARE_PERCENTAGE and factor > 3 * sent:
        return f"{_both_readings(text, factor, factor / 100, sent)} {WAY_OUT} {IF_MEANT}"
    if not sent / MAX_CHANGE < factor < sent * MAX_CHANGE:
        return f"{spell(factor)} is too far from {spell(sent)} to be its factor. {WAY_OUT} {IF_MEANT}"
    return None


def validation_formula(selected: str, sent: str) -> str:
    """A spreadsheet formula that makes the same tests of size while the reviewer types. It takes cell addresses."""
    credit_sized = f"OR({selected}<={LARGEST_CREDIT},ABS(1+{selected}-{sent})<={NEAR_SURCHARGE})"
    change = f"AND({sent}>{SMALL_FACTOR},{selected}<MIN({sent}/2,{SURE_FACTOR}),{credit_sized})"
    bare = f"AND({selected}>={BARE_PERCENTAGE},{selected}>3*{sent})"
    near = f"{selected}>{sent}/{MAX_CHANGE},{selected}<{sent}*{MAX_CHANGE}"
    return f"=AND(ISNUMBER({selected}),{near},NOT({change}),NOT({bare}))"


def _may_be_change(factor: float, sent: float) -> bool:
    """Whether a low number, such as 0.15 in place of 1.2, may be a credit or a surcharge rather than a factor."""
    credit_sized = factor <= LARGEST_CREDIT or abs(1 + factor - sent) <= NEAR_SURCHARGE
    return sent > SMALL_FACTOR and 0 < factor < min(sent / 2, SURE_FACTOR) and credit_sized


def _percentage_may_be_change(factor: float, sent: float) -> bool:
    """Whether it would more than halve the factor, or would stay nearer to it if read as a credit."""
    nearer_as_credit = abs(1 - factor - sent) < abs(factor - sent)
    return 0 < factor < SURE_FACTOR and (factor < sent / 2 or nearer_as_credit)


def _both_readings(typed: str, factor: float, change: float, sent: float) -> str:
    changes = [_as_change(each, sent) for each in (change, -change) if each > -1]
    return f'"{typed}" may mean the factor {spell(factor)} in place of {spell(sent)}; or {"; or ".join(changes)}.'


def _as_change(change: float, sent: float) -> str:
    kind = "surcharge" if change > 0 else "credit"
    on_base = f"{1 + change:.4g} on the base"
    on_sent = f"{sent * (1 + change):.4g} on top of {spell(sent)}"
    return f"a {100 * abs(change):g}% {kind}, which is {on_base} or {on_sent}"
