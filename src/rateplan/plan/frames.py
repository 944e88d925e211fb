"""A plan's tables as data frames, with the combined view of an interaction and confidence intervals."""

from __future__ import annotations

import html
import math

import numpy as np
import pandas as pd

from rateplan.decimals import Array, spell
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.tables.table import Keys, Stage, Table, grid
from rateplan.tables.variables import Variables

Z_95 = 1.959963984540054


def parts(coverage: Coverage, table: Table, of: str | None = None) -> list[Table]:
    """The table and those within it; with `of`, only the ones that hold that variable."""
    within = [each for each in coverage.tables if each.keys.keys() < table.keys.keys()]
    return [each for each in (*within, table) if of is None or of in each.keys]


def combined(
    variables: Variables, coverage: Coverage, table: Table, stage: Stage = "factors", of: str | None = None
) -> Array:
    """For each cell of an interaction, its adjustment times its main factors, or times just that of `of`."""
    cells = grid(table.keys, variables)
    each = (
        part.look_up(cells) if stage == "factors" else part.unrounded(cells, stage)
        for part in parts(coverage, table, of)
    )
    return math.prod(each, start=np.ones(1))


def charged_at(tables: list[Table], keys: Keys, variables: Variables) -> Table:
    """The product of some filed tables at any keys, as a risk is charged it. It is NaN where one is not offered."""
    cells = grid(keys, variables)
    factors = math.prod(table.look_up(cells) for table in tables)
    for table in (table for table in tables if table.referred):
        factors = np.where(table.refers(cells), np.nan, factors)
    return Table.of("", keys, np.asarray(factors))


def has_combined(variables: Variables, coverage: Coverage, table: Table, of: str | None = None) -> Array:
    """For each cell, whether `combined` is a real factor: the cell is printed, and no part of it is referred."""
    is_real = ~np.isin(np.arange(len(table.factors)), table.unprinted)
    for part in parts(coverage, table, of):
        if part.referred:
            is_real &= ~part.refers(grid(table.keys, variables))
    return is_real


def is_shrunk(variables: Variables, coverage: Coverage, table: Table) -> bool:
    """Whether the models give the table by penalised terms alone, so that its thin cells are allowed for."""
    blocks = [each for model in coverage.models for each in model.shrinks(table.keys, variables)]
    return bool(blocks) and all(blocks)


def interval(factors: Array, std_errors: Array) -> tuple[Array, Array]:
    """The 95% interval of factors whose logs have these standard errors."""
    with np.errstate(over="ignore"):
        return factors * np.exp(-Z_95 * std_errors), factors * np.exp(Z_95 * std_errors)


def gap_notes(coverage: Coverage, table: Table) -> list[str]:
    """For each cell, why a model could not estimate it, or nothing."""
    gaps = [
        gap
        for model in coverage.models
        for gap in model.gaps
        if gap.cell.keys() == table.keys.keys() - table.points.keys()
    ]
    causes = {tuple(gap.cell.get(name) for name in table.keys): gap.cause for gap in gaps}
    cells = (tuple(key if isinstance(key, str) else None for key in cell) for cell in table.cells)
    return [f"not estimated: {causes[cell]}" if cell in causes else "" for cell in cells]


def table_frame(plan: Plan, coverage: Coverage, table: Table) -> pd.DataFrame:
    """One row a cell, indexed by its keys. The combined factors are taken before rounding."""
    keys = [list(axis) for axis in table.keys.values()]
    index = (
        pd.MultiIndex.from_product(keys, names=table.variables)
        if len(keys) > 1
        else pd.Index(keys[0], name=table.variables[0])
    )
    errors = plan.exact[coverage.name].std_error([table.name], grid(table.keys, plan.variables))
    low, high = interval(table.array("indicated"), errors)
    columns = {"factor": table.factors, "selected": table.selected, "indicated": table.indicated}
    frame = pd.DataFrame(columns | {"std_error": errors, "low": low, "high": high}, index=index)
    if len(keys) > 1:
        frame["combined"] = combined(plan.variables, coverage, table, "selected")
        for name in table.keys:
            frame[f"combined_{name}"] = combined(plan.variables, coverage, table, "selected", of=name)
    frame.loc[~has_combined(plan.variables, coverage, table), frame.columns.str.startswith("combined")] = np.nan
    frame.iloc[[*table.referred, *table.unprinted]] = np.nan
    frame["base"] = np.asarray(table.at_base(plan.variables).all(axis=1))
    frame["note"] = gap_notes(coverage, table)
    return frame


def plan_html(plan: Plan) -> str:
    """The filed tables, for a notebook."""
    pieces = [f"<h3>{html.escape(plan.name)}</h3>"]
    for coverage in plan.coverages:
        name = f"{html.escape(coverage.name)}: " if len(plan.coverages) > 1 else ""
        pieces.append(f"<p><b>{name}Base rate {spell(coverage.base_rate, grouped=True)}</b></p>")
        for table in coverage.tables:
            index = pd.MultiIndex.from_tuples(table.labels(plan.variables), names=table.variables)
            frame = pd.DataFrame({"factor": table.cell_values}, index=index).dropna()
            pieces.append(frame.to_html(max_rows=60, float_format=f"{{:.{table.decimals}f}}".format))
    return "\n".join(pieces)
