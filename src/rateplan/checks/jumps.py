"""A cliff at the edge of a band, where two almost equal risks pay very different premiums."""

from collections.abc import Iterator

import numpy as np

from rateplan.checks.checked_table import CheckedTable
from rateplan.checks.finding import Finding
from rateplan.checks.order import is_scale_by_name
from rateplan.tables.variables import Banded


def jumps(checked: CheckedTable) -> Iterator[Finding]:
    """A scale of claims or convictions is meant to have steps."""
    limit = checked.build.spec.checks.jump
    for line in checked.lines:
        if not isinstance(line.variable, Banded) or is_scale_by_name(line.variable):
            continue
        steps = line.factors[1:] / line.factors[:-1]
        sizes = np.maximum(steps, 1 / steps) - 1
        for at in np.flatnonzero(sizes > limit + 1e-12).tolist():
            in_main = checked.main_change(line, at, at + 1)
            if abs(in_main) > np.log1p(limit) and in_main / np.log(steps[at]) > 0.5:
                continue  # it is flagged in the main table
            was, now = (f"{checked.printed(line.factors[k])} at {checked.key_label(line, k)}" for k in (at, at + 1))
            message = (
                f"Between two bands of {line.variable.title}, the {checked.factor_word} jumps by {steps[at] - 1:+.0%}, "
                f"from {was} to {now}{checked.held_at(line)}."
            )
            excess = (sizes[at] - limit) / (1 + sizes[at])
            aside = f"from {was} to {now}{checked.held_at(line)}"
            yield checked.finding([line.cells[at + 1]], message, size=excess, topic=line.variable.name, aside=aside)
