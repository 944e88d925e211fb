"""A factor that runs against its trend: more cover for less premium, or a dent in a curve."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from rateplan.checks.checked_table import CheckedTable, Line
from rateplan.checks.finding import Finding
from rateplan.checks.order import rising_keys, stated_direction
from rateplan.decimals import Array
from rateplan.plan.frames import parts

LEAST_DENT = 0.02
LONGEST_DENT = 2  # steps. A longer stretch is a part of the curve's shape
Stretch = tuple[int, int]  # its first and last positions along a line


def reversals(checked: CheckedTable) -> Iterator[Finding]:
    for line in checked.lines:
        if line.order == "curve":
            stretches = () if checked.is_shrunk else _dents(line.factors)  # a penalty leaves only well-founded turns
        else:
            direction = _direction(checked, line)
            stretches = _against(checked, line, direction)
            yield from _falling_extension(checked, line) if direction > 0 else ()
        for start, end in stretches:
            is_the_main_tables = (
                checked.main_change(line, start, end) / np.log(line.factors[end] / line.factors[start]) > 0.5
            )
            if not is_the_main_tables:
                yield _finding(checked, line, start, end)


def _finding(checked: CheckedTable, line: Line, start: int, end: int) -> Finding:
    """The topic leaves out the other variables, so a stretch that many lines share is one flag."""
    way = "falls" if line.factors[end] < line.factors[start] else "rises"
    was, now = (f"{checked.printed(line.factors[at])} at {checked.key_label(line, at)}" for at in (start, end))
    message = f"As {line.variable.title} goes up, the {checked.factor_word} {way} from {was} to {now}"
    message += f"{checked.held_at(line)}."
    if line.order == "curve":
        message += f" It {'rises' if way == 'falls' else 'falls'} on either side."
    after = slice(start + 1, end + 1)
    topic = (line.variable.name, checked.key_label(line, start), way)
    sizes = np.abs(line.factors[start] / line.factors[after] - 1)
    aside = f"{checked.held_at(line)} (it {way} from {was} to {now})"
    return checked.finding(line.cells[after], message, size=sizes, topic=topic, aside=aside)


def _direction(checked: CheckedTable, line: Line) -> int:
    """The stated one, or else that of the variable's main table. An amount that starts out rising is a limit."""
    if stated := stated_direction(checked.build, line.variable.name):
        return 1 if stated == "increasing" else -1
    if line.order == "deductible":
        return -1
    trend = line.factors
    main = checked.coverage.table(line.variable.name)
    if main and main.variables == (line.variable.name,):
        rising = rising_keys(main, line.variable)[0]
        offered = rising[~np.isin(rising, main.referred)]
        trend = main.array()[offered] if len(offered) > 1 else trend
    starts_rising = line.order == "amount" and line.variable.kind == "continuous" and trend[1] > trend[0]
    return 1 if trend[-1] >= trend[0] or starts_rising else -1


def _against(checked: CheckedTable, line: Line, direction: int) -> Iterator[Stretch]:
    """Rounding keeps one table in order, but may put a product of several out of it."""
    is_product = len(parts(checked.coverage, checked.table, line.variable.name)) > 1
    for start, end in _stretches(line.factors):
        noise = line.rounding[[start, end]].sum() if is_product else 0
        if direction * (line.factors[start] - line.factors[end]) > noise:
            yield start, end


def _dents(factors: Array) -> Iterator[Stretch]:
    """Short stretches that interrupt a trend. The turn of a U or of a hump is none."""
    stretches = _stretches(factors)
    sizes = [abs(np.log(factors[end] / factors[start])) for start, end in stretches]
    steps = [end - start for start, end in stretches]
    for at in range(1, len(stretches) - 1):
        is_minor = sizes[at] < min(sizes[at - 1], sizes[at + 1])
        has_trend_around = min(steps[at - 1], steps[at + 1]) > steps[at]
        is_dent = (has_trend_around and (is_minor or steps[at] == 1)) or (is_minor and len(stretches) == 3)
        if is_dent and sizes[at] >= LEAST_DENT and steps[at] <= LONGEST_DENT:
            yield stretches[at]


def _stretches(factors: Array) -> list[Stretch]:
    """The rises and the falls, in turn. A level step between two rises, or two falls, joins them."""
    moving = np.flatnonzero(np.diff(factors))
    turns = np.flatnonzero(np.diff(np.sign(np.diff(factors))[moving])) + 1
    bounds = [0, *turns, len(moving)] if len(moving) else []
    return [(int(moving[first]), int(moving[after - 1]) + 1) for first, after in pairwise(bounds)]


def _falling_extension(checked: CheckedTable, line: Line) -> Iterator[Finding]:
    table = checked.table
    if table.each_additional and line.variable.name in table.points:
        row = int(np.flatnonzero((table.lines(line.variable.name) == line.cells[0]).any(axis=1))[0])
        if (add := table.each_additional.add[row]) < 0:
            message = (
                f"Above {checked.key_label(line, -1)}, the factor falls by {-add:g} for each additional "
                f"{line.variable.label(table.each_additional.per)}{checked.held_at(line)}."
            )
            yield checked.finding(
                line.cells[-1:],
                message,
                size=-add / table.factors[line.cells[-1]],
                topic="above",
                aside=checked.held_at(line),
            )
