"""A further unit of cover that costs more than one below it, though it is less likely to be paid out."""

from collections.abc import Iterator

import numpy as np

from rateplan.checks.checked_table import CheckedTable, Line
from rateplan.checks.finding import Finding
from rateplan.checks.order import amounts_of
from rateplan.decimals import Array, spell
from rateplan.tables.variables import Banded

LEAST_RISE = 1.1  # times an earlier marginal charge, beyond what rounding explains


def rising_marginal_charges(checked: CheckedTable) -> Iterator[Finding]:
    for line in checked.lines:
        if line.order == "amount" and not isinstance(line.variable, Banded) and line.factors[-1] > line.factors[0]:
            yield from _along(checked, line)
            yield from _of_extension(checked, line)


def _along(checked: CheckedTable, line: Line) -> Iterator[Finding]:
    """Only the stretches before any fall are judged, since the recovery from a reversal is always steep."""
    gaps, slopes, noise = _slopes(checked, line)
    cheapest = np.minimum.accumulate(slopes + noise)
    is_dearer = (slopes - noise > LEAST_RISE * cheapest) & (np.minimum.accumulate(slopes) >= 0)
    dearer = np.flatnonzero(is_dearer)
    if not len(dearer):
        return
    excess = (slopes - cheapest) * gaps / line.factors[1:]
    dearer = dearer[np.argsort(-(excess * checked.shares[line.cells[1:]])[dearer], kind="stable")]
    worst = int(dearer[0])
    least = int(np.argmin((slopes + noise)[:worst]))
    unit = 10 ** np.floor(np.log10(gaps[[least, worst]].min()))

    def charge(at: int) -> str:
        low, high = (f"{checked.printed(line.factors[k])} at {checked.key_label(line, k)}" for k in (at, at + 1))
        return f"{_three_digits(slopes[at] * unit)} ({low} to {high})"

    held = checked.held_at(line)
    message = (
        f"More cover costs more for each unit{held}. What each {unit:,.0f} adds to the {checked.factor_word} "
        f"rises from {charge(least)} to {charge(worst)}."
    )
    yield checked.finding(line.cells[dearer + 1], message, size=excess[dearer], topic=line.variable.name, aside=held)


def _of_extension(checked: CheckedTable, line: Line) -> Iterator[Finding]:
    """A stated "each additional" amount against the last stretch. A curve that is rising there is flagged as such."""
    table = checked.table
    rule = table.each_additional
    if rule is None or len(table.keys) > 1:
        return
    _, slopes, noise = _slopes(checked, line)
    is_on_course = slopes[-1] - noise[-1] <= LEAST_RISE * (slopes + noise).min()
    last = slopes[-1] * rule.per
    if slopes.min() >= 0 and is_on_course and rule.add[0] > LEAST_RISE * (last + noise[-1] * rule.per):
        message = (
            f"More cover costs more for each unit. What each {line.variable.label(rule.per)} adds to the factor rises "
            f"from {_three_digits(last)} just below {checked.key_label(line, -1)} to {spell(rule.add[0])} above it."
        )
        yield checked.finding(line.cells[-1:], message, size=(rule.add[0] - last) / line.factors[-1], topic="above")


def _slopes(checked: CheckedTable, line: Line) -> tuple[Array, Array, Array]:
    """For each stretch: its width, what a unit adds to the factor, and how much of that rounding may explain."""
    gaps = np.diff(amounts_of(checked.table.keys[line.variable.name])[line.keys])
    return gaps, np.diff(line.factors) / gaps, (line.rounding[1:] + line.rounding[:-1]) / gaps


def _three_digits(number: float) -> str:
    return spell(float(f"{number:.3g}"))
