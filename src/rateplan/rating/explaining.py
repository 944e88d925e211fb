"""The worksheet behind each premium, as columns."""

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.formulas.values import Values, failed_rows
from rateplan.plan.lines import RISK_PREMIUM, Line
from rateplan.plan.plan import Plan
from rateplan.rating.columns import as_column
from rateplan.rating.rated import Rated, tidy

OUR_COLUMNS = ("premium", "policy_premium", "capped_line", "capped_premium", "unrated_reason", "difference")


def explanation(rated: Rated) -> dict[str, Array]:
    """A column for each line that a reader would look for, empty where the row has no use for it."""
    headed = _headed_lines(rated.plan)
    values = rated.values([line.name for line, _ in headed.values()])
    columns = {}
    for header, (line, coverage) in headed.items():
        column = line_values(rated, line, values[line.name])
        covered = rated.covered[coverage] if coverage else None
        columns[header] = column if covered is None else np.where(covered, column, np.nan)
    return columns


def line_values(rated: Rated, line: Line, values: Values) -> Array:
    """For each row, as numbers or text, and empty where the line has failed."""
    count = rated.sheet.length(line.name)
    if line.type != "number":
        column = as_column(values, line.type, count)
        return column.astype(object).where(column.notna()).to_numpy() if line.type != "date" else _days(column)
    amounts = tidy(np.broadcast_to(values.array, count), values)
    if line.scope == "policy":
        return rated.policies.of_rows(amounts)
    return np.where(failed_rows(values.failures), np.nan, amounts)


def _days(column: pd.Series) -> Array:
    return np.asarray(column.dt.strftime("%Y-%m-%d"), dtype=object)


def coverage_prefix(plan: Plan, coverage: str | None) -> str:
    return f"{coverage}_" if coverage and len(plan.coverages) > 1 else ""


def _headed_lines(plan: Plan) -> dict[str, tuple[Line, str | None]]:
    """By header, a line and the coverage that it belongs to there."""
    calculation = plan.calculation
    headed: dict[str, tuple[Line, str | None]] = {}

    def add(header: str, line: Line, coverage: str | None = None) -> None:
        headed[coverage_prefix(plan, coverage) + header] = line, coverage

    for coverage in plan.coverages:
        own = [line for line in calculation.used if line.coverage == coverage.name]
        factors = [calculation[name] for line in own for name in line.reads if calculation[name].kind == "factor"]
        add("base_rate", next(line for line in own if line.kind == "base_rate"), coverage.name)
        for line in factors:
            add(f"factor_{line.subject}", line, coverage.name)
        for line in (line for line in own if line.kind == "step"):
            add(f"step_{line.position + 1}_{line.title}", line, coverage.name)
    if plan.steps:
        add("subtotal", calculation[RISK_PREMIUM])
    for line in calculation.of_kind("shared", "step"):
        if line.kind == "shared" and calculation[line.reads[0]].kind == "factor":
            add(f"factor_{line.subject}", line)
        elif line.kind == "step" and line.coverage is None:
            add(f"policy_step_{line.position + 1}_{line.title}", line)
    named = [
        line for line in calculation.of_kind("variable", "lookup", "line") if line.kind != "variable" or line.reads
    ]
    taken = {*headed, *OUR_COLUMNS, *(f"premium_{name}" for name in plan.base_rates)}
    lines = {
        f"{line.kind}_{line.subject}" if line.subject in taken else line.subject: (line, None)
        for line in named
        if line.name != calculation[RISK_PREMIUM].reads[0]
    }
    return {**lines, **headed}
