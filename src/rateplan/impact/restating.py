"""The current plan's factors on the proposed plan's cells and bases, even where bands or variables differ."""

import numpy as np
import pandas as pd

from rateplan.files.cells import loosely
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.impact.rollup import counterparts
from rateplan.plan.decimals import Array
from rateplan.plan.lowering import difference
from rateplan.plan.plan import Plan
from rateplan.plan.samples import example_value
from rateplan.plan.tables import Table
from rateplan.plan.variables import Categorical, Key, Risks, Variable, base_risk


def current_factors(current: Plan, plan: Plan, coverage: str | None, table: Table) -> Array:
    """For each cell of a proposed table, the current plan's factor: NaN where that plan cannot rate it.

    A band stands for its closed edge. `coverage` is None for a table that a step applies.
    """
    old = counterparts(current, plan).get(coverage or "")
    if old is None and coverage is not None:
        return np.full(len(table.factors), np.nan)
    twins = {name: _twins(current, plan.variables[name]) for name in plan.variables}
    concerned = {twin.name for name in table.keys for twin in twins[name]}
    tables = [each for each in (old.tables if old else current.step_tables) if concerned & each.keys.keys()]
    read = {name for each in tables for name in each.keys}
    keys = {name: (*table.keys.get(name, ()), plan.variables[name].base) for name in plan.variables}
    names = sorted(plan.variables, key=lambda name: name in table.keys)  # of two on one column, the table's wins
    coded = {
        twin.name: (name, *_translate(plan.variables[name], keys[name], twin))
        for name in names
        for twin in twins[name]
        if twin.name in read
    }
    same = [each for each in tables if each.name == table.name]
    as_typed = (
        table.typed
        and same
        and all(
            current.variables[name].base == plan.variables[coded[name][0]].base
            for name in same[0].keys
            if name in coded
        )
    )

    def log_factor(positions: Risks) -> Array:
        risks = base_risk(current.variables) | {
            twin: codes[positions[name]] for twin, (name, codes, _) in coded.items()
        }
        logs = sum((np.log(each.look_up(risks)) for each in (same if as_typed else tables)), start=np.zeros(1))
        unrated = (np.where(lost[positions[name]], np.nan, 0) for name, _, lost in coded.values())
        return sum(unrated, start=logs)

    base = {name: np.full(1, -1) for name in plan.variables}
    cells = dict(zip(table.keys, np.indices(table.shape).reshape(len(table.shape), -1), strict=True))
    logs = log_factor(base | cells) if as_typed else difference(log_factor, table.variables, cells, base)
    return np.broadcast_to(np.exp(logs).round(12), len(table.factors))


def _twins(current: Plan, variable: Variable) -> list[Variable]:
    """The current variable of the same name or, if there is none, those that read the same column."""
    if variable.name in current.variables:
        return [current.variables[variable.name]]
    return [each for each in current.variables.values() if loosely(each.column) == loosely(variable.column)]


def _translate(variable: Variable, keys: tuple[Key, ...], twin: Variable) -> tuple[Array, Array]:
    """The keys as the twin codes them, and which of them it cannot."""
    rows = Rows(pd.DataFrame({twin.column: pd.array([example_value(variable, key) for key in keys], dtype="str")}))
    faults = Faults()
    codes, lost = twin.code(rows, faults).copy(), faults.reasons(rows) != ""
    if isinstance(variable, Categorical) and isinstance(twin, Categorical) and variable.name == twin.name:
        for position, key in enumerate(keys):
            if key in twin.positions:
                codes[position], lost[position] = twin.positions[str(key)], False
    return codes, lost
