"""One table beside all that bears on it: volume, experience, the current plan, the models and the checks."""

from __future__ import annotations

import numpy as np
import pandas as pd

from rateplan.compiled import Compiled
from rateplan.decimals import Array
from rateplan.evidence.outcome import Outcome
from rateplan.impact.what_if import Impact
from rateplan.plan.frames import combined, has_combined, interval, parts
from rateplan.plan.indicated import Indicated
from rateplan.tables.table import Table, grid
from rateplan.tables.variables import Variables, base_risk

Columns = dict[str, Array]
OWN_FACTORS = ("indicated", "low", "high", "selected", "surcharge", "combined", "change")  # columns that start so


def table_evidence(
    build: Compiled,
    owner: str | None,
    table: Table,
    outcome: Outcome | None,
    impact: Impact | None,
    flags: dict[int, str],
) -> pd.DataFrame:
    """One row a cell, indexed by its printed keys. The `owner` is its coverage, or None if a step applies it.

    A cell that is `referred`, or not `printed` for its level, has no factors of this plan.
    """
    variables = build.plan.variables
    exact = build.plan.exact[owner] if owner else None
    columns: Columns = {"base": np.asarray(table.at_base(variables).all(axis=1)), "fixed": table.anchors(variables)}
    if volume := build.volume(owner, table):
        columns |= {"exposure": volume.exposure} | ({} if volume.claims is None else {"claims": volume.claims})
    if outcome and table.keys.keys() <= outcome.experience.risks.keys():
        columns |= _experience(outcome, table)
    indicated = table.array("indicated")
    if (current := build.current_factors(owner, table)) is not None:
        columns["current"] = current
    columns |= _indication(exact, table, [table], indicated)
    columns |= {"selected": table.array(), "surcharge": table.array() - 1}
    if exact and len(table.keys) > 1:
        columns |= _combined_view(exact, table)
    columns["change"] = table.array() / compared_factors(build, owner, table) - 1
    if impact is not None:
        columns |= {"premium": impact.premium, "impact": impact.change}
    columns |= _without_stand_ins(columns, table)
    columns["flags"] = np.array([flags.get(cell, "") for cell in range(len(table.factors))], dtype=object)
    return pd.DataFrame(columns, _index(table, variables))


def _without_stand_ins(columns: Columns, table: Table) -> Columns:
    cells = np.arange(len(table.factors))
    referred = np.isin(cells, table.referred)
    printed = ~np.isin(cells, table.unprinted)
    names = [name for name in columns if name.startswith(OWN_FACTORS)] if table.has_holes else []
    blanked = {name: np.where(printed & ~referred, columns[name], np.nan) for name in names}
    return blanked | {"referred": referred, "printed": printed}


def compared_factors(build: Compiled, owner: str | None, table: Table) -> Array:
    """What a table's change is from: the current factor or, where there is none, the indicated one."""
    current = build.current_factors(owner, table)
    indicated = table.array("indicated")
    return indicated if current is None else np.where(np.isnan(current), indicated, current)


def _index(table: Table, variables: Variables) -> pd.Index:
    labels = [[variables[name].label(key) for key in keys] for name, keys in table.keys.items()]
    index = pd.MultiIndex.from_product(labels, names=table.variables)
    return index if len(labels) > 1 else index.get_level_values(0)


def _ratio(above: Array, below: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.nan)


def _experience(outcome: Outcome, table: Table) -> Columns:
    """The one-way result against the base cell's, and the models' fit with the totals brought level."""
    cells = table.nearest_cell(outcome.risks)
    size = len(table.factors)
    actual = np.bincount(cells, outcome.actual, size)
    rates = _ratio(actual, np.bincount(cells, outcome.exposure, size))
    columns = {"actual": actual, "one_way": _ratio(rates, rates[table.nearest_cell(base_risk(outcome.variables))])}
    if outcome.expected is not None:
        expected = np.bincount(cells, outcome.expected, size) * actual.sum() / outcome.expected.sum()
        columns |= {"expected": expected, "actual_to_expected": _ratio(actual, expected)}
    return columns


def _indication(exact: Indicated | None, table: Table, within: list[Table], factors: Array) -> Columns:
    """The indicated product of the tables `within` this one, with its interval if the models give one."""
    if exact is None or table.typed:
        return {"indicated": factors}
    low, high = interval(factors, exact.std_error([each.name for each in within], grid(table.keys, exact.variables)))
    return {"indicated": factors, "low": low, "high": high}


def _combined_view(exact: Indicated, table: Table) -> Columns:
    """Each adjustment times its main factors. That product is what a risk feels as a credit or surcharge."""
    filed = combined(exact.variables, exact.coverage, table)
    indicated = combined(exact.variables, exact.coverage, table, "indicated")
    view = _indication(exact, table, parts(exact.coverage, table), indicated)
    columns = {f"combined_{name}": values for name, values in view.items()}
    columns |= {"combined": filed, "surcharge": filed - 1}
    is_offered = has_combined(exact.variables, exact.coverage, table)
    return {name: np.where(is_offered, values, np.nan) for name, values in columns.items()}
