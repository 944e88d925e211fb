"""The current plan's factors on the proposed plan's cells and bases, even where bands or variables differ."""

from dataclasses import dataclass
from functools import partial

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


@dataclass(frozen=True, eq=False)
class _Translation:
    """Some keys of a proposed variable, with its base last, as a current variable codes them."""

    proposed: Variable
    current: Variable
    codes: Array
    lost: Array  # the keys that the current variable cannot rate


def current_factors(current: Plan, plan: Plan, coverage: str | None, table: Table) -> Array:
    """For each cell of a proposed table, the current plan's factor: NaN where that plan cannot rate it.

    A band stands for its closed edge. `coverage` is None for a table that a step applies.
    """
    old = counterparts(current, plan).get(coverage or "")
    if old is None and coverage is not None:
        return np.full(len(table.factors), np.nan)
    concerned = {twin.name for name in table.keys for twin in _twins(current, plan.variables[name])}
    tables = [each for each in (old.tables if old else current.step_tables) if concerned & each.keys.keys()]
    translations = _translations(current, plan, table, {name for each in tables for name in each.keys})
    base = {name: np.full(1, -1) for name in plan.variables}
    cells = dict(zip(table.keys, np.indices(table.shape).reshape(len(table.shape), -1), strict=True))
    namesake = [each for each in tables if each.name == table.name]
    same_bases = all(each.current.base == each.proposed.base for each in translations if each.proposed.name in cells)
    if table.typed and namesake and same_bases:  # such tables need not be 1.000 at the base, so they stand as typed
        logs = _log_factor(current, namesake, translations, base | cells)
    else:
        logs = difference(partial(_log_factor, current, tables, translations), table.variables, cells, base)
    return np.broadcast_to(np.exp(logs).round(12), len(table.factors))


def _log_factor(current: Plan, tables: list[Table], translations: list[_Translation], positions: Risks) -> Array:
    """Of the current tables, at some positions among the proposed keys."""
    risks, logs = base_risk(current.variables), np.zeros(1)
    for each in translations:
        risks[each.current.name] = each.codes[positions[each.proposed.name]]
        logs = np.where(each.lost[positions[each.proposed.name]], np.nan, logs)
    return sum((np.log(table.look_up(risks)) for table in tables), start=logs)


def _translations(current: Plan, plan: Plan, table: Table, wanted: set[str]) -> list[_Translation]:
    """One for each wanted current variable that has a twin. Of two twins, the table's own is taken."""
    variables = sorted(plan.variables.values(), key=lambda variable: variable.name in table.keys)
    pairs = {twin.name: (variable, twin) for variable in variables for twin in _twins(current, variable)}
    return [
        _translate(variable, (*table.keys.get(variable.name, ()), variable.base), twin)
        for variable, twin in pairs.values()
        if twin.name in wanted
    ]


def _twins(current: Plan, variable: Variable) -> list[Variable]:
    """The current variable of the same name or, if there is none, those that read the same column."""
    if variable.name in current.variables:
        return [current.variables[variable.name]]
    return [each for each in current.variables.values() if loosely(each.column) == loosely(variable.column)]


def _translate(variable: Variable, keys: tuple[Key, ...], twin: Variable) -> _Translation:
    rows = Rows(pd.DataFrame({twin.column: pd.array([example_value(variable, key) for key in keys], dtype="str")}))
    faults = Faults()
    codes, lost = twin.code(rows, faults).copy(), faults.reasons(rows) != ""
    if isinstance(variable, Categorical) and isinstance(twin, Categorical) and variable.name == twin.name:
        for position, key in enumerate(keys):
            if key in twin.positions:
                codes[position], lost[position] = twin.positions[str(key)], False
    return _Translation(variable, twin, codes, lost)
