"""Selections that state their result: set cells, move part of the way, or limit the factors."""

import numpy as np

from rateplan.errors import InputError
from rateplan.impact.restating import current_factors
from rateplan.passes.selecting import Selected, Subject
from rateplan.plan.decimals import spell
from rateplan.plan.plan import variable_names
from rateplan.spec.revision import SelectionSpec
from rateplan.spec.tables import by_cell, nested_factors


def set_cells(subject: Subject, selection: SelectionSpec) -> Selected:
    table, named = subject.table, variable_names(str(selection.table))
    typed = nested_factors(selection.set, named if set(named) == set(table.keys) else list(table.keys))
    positions = {cell: position for position, cell in enumerate(table.cells)}
    factors, chosen = subject.factors.copy(), np.zeros(len(positions), dtype=bool)
    for cell, factor in by_cell(typed, table.variables, subject.plan.variables).items():
        if cell not in positions:
            raise InputError(f"{cell} is not a point of the hand-set table {table.name}. Add it to the table.")
        subject.require_free(positions[cell], factor)
        factors[positions[cell]], chosen[positions[cell]] = factor, True
    return Selected(factors, "Set by judgment.", chosen)


def move(subject: Subject, selection: SelectionSpec) -> Selected:
    """A cell that the current plan cannot rate keeps its factor."""
    if subject.evidence.current is None:
        raise InputError("`move` starts from the current factors, so `current` must be a plan, not a premium column.")
    current = current_factors(subject.evidence.current, subject.plan, subject.coverage.name, subject.table)
    share = selection.move or 0.0
    factors = np.where(np.isnan(current), subject.factors, current + share * (subject.factors - current))
    return Selected(factors, f"Moved {share * 100:g}% of the way from current to indicated.")


def limit(subject: Subject, selection: SelectionSpec) -> Selected:
    assert selection.limit
    least, most = selection.limit.min, selection.limit.max
    bounds = [f"{word} {spell(bound)}" for word, bound in (("at least", least), ("at most", most)) if bound]
    return Selected(subject.factors.clip(least or 0, most or np.inf), f"Factors limited to {' and '.join(bounds)}.")
