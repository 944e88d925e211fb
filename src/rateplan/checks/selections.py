"""A selected factor that neither the current plan nor the indication supports."""

from collections.abc import Iterator

import numpy as np

from rateplan.checks.checked_table import CheckedTable
from rateplan.checks.finding import Finding


def selections_outside(checked: CheckedTable) -> Iterator[Finding]:
    """A hand-set table that starts from the current factors has no indication to depart from."""
    table = checked.table
    if table.selected == table.indicated or (current := checked.build.current_factors(checked.owner, table)) is None:
        return
    indicated = table.array("indicated")
    half = 0.5 * 10.0**-table.decimals
    is_modelled = any(table.keys.keys() <= model.variables for model in checked.coverage.models)
    if not is_modelled and not (np.abs(current - indicated) > half).any():
        return
    selected = table.array("selected")
    beyond = np.maximum(np.minimum(current, indicated) - selected, selected - np.maximum(current, indicated))
    word = "factor" if checked.factor_word == "factor" else "adjustment"
    for cell in np.flatnonzero(beyond > half).tolist():
        side = "above" if selected[cell] > indicated[cell] else "below"
        message = (
            f"The selected {word}, {checked.printed(table.factors[cell])}, is {side} both the current "
            f"{checked.printed(current[cell])} and the indicated {checked.printed(indicated[cell])}."
        )
        yield checked.finding([cell], message, size=beyond[cell] / selected[cell])
