"""What looks like a slip in typing a table: one level spelled twice, or a base that is not 1.000."""

from collections.abc import Iterator

import numpy as np

from rateplan.checks.checked_table import CheckedTable
from rateplan.checks.finding import Finding
from rateplan.files.cells import loosely


def alike_levels(checked: CheckedTable) -> Iterator[Finding]:
    table = checked.table
    if len(table.keys) > 1 or table.points:
        return
    (levels,) = table.keys.values()
    first: dict[str, int] = {}
    for cell, level in enumerate(levels):
        twin = first.setdefault(loosely(str(level)), cell)
        if twin != cell:
            message = (
                f'"{level}" differs from "{levels[twin]}" only by case or spaces. If they are one level, group them.'
            )
            yield checked.finding([cell], message, size=abs(table.factors[twin] / table.factors[cell] - 1))


def bases_off_one(checked: CheckedTable) -> Iterator[Finding]:
    """Only a base that the spec states is held to 1.000. No premium is at stake, since the base rate makes it up."""
    table = checked.table
    stated = map(checked.build.spec.variables.get, table.keys)
    if not all(each and each.base is not None for each in stated):
        return
    for cell in np.flatnonzero(table.at_base(checked.variables).all(axis=1) & (table.array() != 1)).tolist():
        if cell not in (*table.unprinted, *table.referred):
            message = f"The hand-set factor at the base is {checked.printed(table.factors[cell])}, not 1.000."
            yield checked.finding([cell], message, size=0)
