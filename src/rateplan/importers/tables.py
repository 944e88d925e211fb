"""Tables of coefficients in cells: any tool's CSV, a sheet, or a printed table once it is split."""

import math
import re
from dataclasses import dataclass

from rateplan.errors import InputError
from rateplan.files.cells import is_missing_number
from rateplan.files.grid import TOP_ROWS, Grid, ragged_row
from rateplan.importers.export import INTERCEPTS, Estimate, Export, roundings

MOST_ESTIMATES = 100_000
# A column's role, and its titles in lower case without punctuation. An earlier title wins.
_TITLES = {
    "name": "term terms parameter parameters names name feature features variable effect predictor coefficient",
    "value": "estimate estimates coef coefs coefficient coefficients coeff beta params value x 0 s0 s1",
    "factor": "expcoef expestimate expcoefficient relativity multiplier",
    "error": "stderror stderr se standarderror robustse",
    "statistic": "statistic zvalue tvalue z t",
    "p": "pvalue prz prt pz pt p probchisq prchisq",
    "df": "df",
    "chi": "chisq waldchisquare chisquare",
}
_TOOLS = {
    "R": r"Pr\(>\|[zt]\|\)|std\.error|^,x$",
    "statsmodels": r"P>\|[zt]\|",
    "SAS": r"(?i)\bDF,Estimate",
    "H2O": r"names,coefficients",
    "glum": r"^,coef(,se,|$)",
}
_FOOTER = re.compile(r"---|===|Signif\. codes|\(Dispersion parameter|Null deviance|NOTE:|Omnibus:", re.I)
_SAS_SCALES = ("scale", "dispersion", "power")


@dataclass(frozen=True)
class _Layout:
    first_row: int
    header: list[str]
    columns: dict[str, int]  # by role
    levels: list[int]


def has_estimates(grid: Grid) -> bool:
    return _layout(grid) is not None


def read_table(grid: Grid) -> Export:
    layout = _layout(grid)
    if layout is None:
        raise InputError(
            f"{grid.source}: no coefficients were found. It needs a column of names and one headed `estimate`."
        )
    header = ",".join(cell.strip() for cell in layout.header)
    tool = next((tool for tool, sign in _TOOLS.items() if re.search(sign, header)), "")
    rows = _body(grid, layout)
    while tool == "SAS" and rows and _is_scale(rows[max(rows)], layout):
        rows.popitem()
    if not 0 < len(rows) <= MOST_ESTIMATES:
        raise InputError(f"{grid.source}: it has {len(rows):,} coefficients. It may have 1 to {MOST_ESTIMATES:,}.")
    cells = [{role: row[at] for role, at in layout.columns.items()} for row in rows.values()]
    estimates = tuple(
        _estimate(grid, number, own, tuple(row[at] for at in layout.levels if row[at]), rounding)
        for (number, row), own, rounding in zip(
            rows.items(), cells, roundings([c["value"] for c in cells]), strict=True
        )
    )
    exponentiated = "factor" in layout.columns or _statistics_show_exp(grid, cells)
    every_cell = tool not in ("SAS", "H2O") and "Pr(" not in header  # R's coef(summary()) drops aliased rows
    return Export(estimates, tool, exponentiated=exponentiated, lists_every_cell=every_cell)


def _layout(grid: Grid) -> _Layout | None:
    """The first header that has a column of estimates or, failing that, bare names beside numbers."""
    for index, header in enumerate(grid.cells[:TOP_ROWS]):
        below = next((row for row in grid.cells[index + 1 : index + TOP_ROWS] if any(row)), [])
        if header[:1] in (["Estimate"], ["estimate"], ["x"]) and len(below) >= max(len(header), 2):
            header = ["", *header] if grid.number(below[0]) is None and "term" not in header else header
        columns = _columns(header)
        if columns and (header[columns["value"]].strip() != "0" or not header[columns["name"]]):
            return _Layout(index + 1, header, columns, _level_columns(header, columns))
    filled = [[at for at, cell in enumerate(row) if cell] for row in grid.cells if any(row)]
    if filled and len(filled[0]) == 2 and all(places == filled[0] for places in filled):
        name, value = filled[0]
        first = next(row for row in grid.cells if any(row))
        if grid.number(first[name]) is None and grid.number(first[value]) is not None:
            return _Layout(0, [""] * len(first), {"name": name, "value": value}, [])
    return None


def _columns(header: list[str]) -> dict[str, int]:
    titles = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    columns: dict[str, int] = {}
    for role in ("value", *_TITLES):
        free = {title: at for at, title in reversed(list(enumerate(titles))) if at not in columns.values()}
        if role not in columns and (found := [free[title] for title in _TITLES[role].split() if title in free]):
            columns[role] = found[0]
    if "value" in columns:
        columns.pop("factor", None)
    elif "factor" in columns:
        columns["value"] = columns["factor"]
    return {"name": columns["value"] - 1} | columns if columns.get("value") else {}


def _level_columns(header: list[str], columns: dict[str, int]) -> list[int]:
    """Those that are titled so, or that stand untitled between the names and their numbers."""
    between = range(columns["name"] + 1, columns.get("df", columns["value"]))
    titled = [at for at, title in enumerate(header) if re.match(r" *(level|class|categ|value)", title, re.I)]
    found = {*titled, *(at for at in between if not header[at].strip())} - {*columns.values()}
    return sorted(found, key=lambda at: (header[at], at))


def _body(grid: Grid, layout: _Layout) -> dict[int, list[str]]:
    """The rows by their numbers, as wide as the header."""
    rows, width = {}, len(layout.header)
    for number, row in enumerate(grid.cells[layout.first_row :], layout.first_row + 1):
        if _FOOTER.match("".join(row).strip()):
            break
        if not "".join(row).strip() or row == layout.header:
            continue
        if not grid.is_sheet and (extra := len(row) - width):
            if extra < 0 or any(grid.number(cell) is not None for cell in row[extra : extra + 1]):
                raise ragged_row(grid.source, number, len(row), width)
            row = [",".join(row[: extra + 1]), *row[extra + 1 :]]  # statsmodels leaves a name's commas unquoted
        rows[number] = [cell.strip() for cell in row] + [""] * (width - len(row))
    return rows


def _is_scale(row: list[str], layout: _Layout) -> bool:
    """SAS ends with a row that is no coefficient. In any language, it has a value but no test."""
    name, value = (row[layout.columns[role]] for role in ("name", "value"))
    untested = "chi" in layout.columns and row[layout.columns["chi"]] in ("", ".", "_") and value.strip("0.,") != ""
    return not any(row[at] for at in layout.levels) and (untested or name.casefold() in _SAS_SCALES)


def _estimate(grid: Grid, number: int, cells: dict[str, str], levels: tuple[str, ...], rounding: float) -> Estimate:
    name, text = cells["name"], cells["value"]
    value = grid.number(text)
    if not name or (value is None and (not is_missing_number(text) or name.casefold() in INTERCEPTS)):
        raise InputError(
            f'{grid.source}: row {number} has the name "{name[:80]}" and the estimate "{text[:40]}". '
            "Each row needs a name and a number, or NA for an aliased term."
        )
    if value is None or (cells.get("df") == "0" and value == 0):
        return Estimate(name, 0.0, aliased=value is None, reference=value is not None, levels=levels)
    error, p_value = (grid.number(cells.get(role, "")) for role in ("error", "p"))
    return Estimate(name, value, error, p_value, rounding, levels=levels)


def _statistics_show_exp(grid: Grid, rows: list[dict[str, str]]) -> bool | None:
    """Whether the test statistics fit the logs of the estimates better than the estimates."""
    votes = []
    for row in rows:
        value, error, statistic = (grid.number(row.get(role, "")) for role in ("value", "error", "statistic"))
        if value is not None and value <= 0:
            return False
        if value and error and statistic is not None:
            votes.append(abs(math.log(value) - statistic * error) < abs(value - statistic * error))
    return sum(votes) > len(votes) / 2 if votes else None
