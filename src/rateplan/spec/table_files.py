"""Factor tables in users' files: long or as a matrix, one to a file or one to a sheet."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from rateplan.errors import InputError, listing, suggest
from rateplan.files.cells import loosely, spelling
from rateplan.files.grid import Grid
from rateplan.files.reader import read_grids
from rateplan.plan.matching import Matcher
from rateplan.spec.tables import TableSpec, Typed, typed_factor
from rateplan.spec.variables import VariableSpec

FACTOR_HEADERS = ("factor", "factors", "filed", "selected", "relativity", "relativities", "rate", "value")
NO_FACTOR = re.compile("credit|debit|discount|surcharge|change|exposure|claim|count|premium|weight", re.IGNORECASE)
Line = tuple[int, list[str]]
ByCoverage = dict[str | None, list[Typed]]


def choose_grid(name: str, spec: TableSpec) -> Grid:
    """The stated sheet, the only one with numbers, or the one named like the table."""
    if isinstance(spec.file, pd.DataFrame):
        frame = spec.file.reset_index(drop=spec.file.index.names == [None])
        rows = [tuple(frame.columns), *frame.itertuples(index=False)]
        return Grid([[spelling(cell) for cell in row] for row in rows], f"the frame for {name}", ".")
    assert isinstance(spec.file, Path)
    grids = read_grids(spec.file)
    filled = [grid for grid in grids.values() if len(grids) == 1 or has_numbers(grid)]
    if spec.sheet is None and len(filled) == 1:
        return filled[0]
    wanted = (
        {loosely(spec.sheet)}
        if spec.sheet
        else {loosely(name.replace(":", sign)) for sign in (" x ", "_", " ", "_x_", " by ")}
    )
    for sheet, grid in grids.items():
        if loosely(sheet) in wanted:
            return grid
    raise InputError(f'{spec.file.name} has no sheet "{spec.sheet or name}". Set `sheet:` to one of {listing(grids)}.')


def has_numbers(grid: Grid) -> bool:
    """Whether a sheet may be a table, rather than notes."""
    return any(grid.number(cell) is not None for row in grid.cells for cell in row)


def variables_in(grid: Grid, sheet: str, variables: Mapping[str, VariableSpec]) -> list[str]:
    """The variables of a sheet's table: those in its name, and those in its header."""
    aliases = _aliases(variables)
    named = [aliases.get(loosely(part)) for part in _parts(sheet)]
    headed = [
        [aliases.get(loosely(part)) for cell in cells for part in _parts(cell)]
        for _, cells in _lines(grid)[:20]
        if len(_filled(cells)) > 1
    ]
    found = {aliases.get(loosely(sheet)), *named, *next((names for names in headed if any(names)), [])}
    return [name for name in variables if name in found]


def read_factors(
    grid: Grid,
    names: list[str],
    spec: TableSpec,
    variables: Mapping[str, VariableSpec],
    coverages: Collection[str],
) -> ByCoverage:
    """The factors by coverage where the file has a column for each, and otherwise under None."""
    aliases = _aliases({name: variables[name] for name in names})
    lines = _lines(grid)
    wide = [at for at, (_, cells) in enumerate(lines) if len(_filled(cells)) > 1]
    if len(wide) < 2:
        raise InputError(f"{grid.source} has no table: it needs a header, and rows of {listing(names)} and a factor.")
    for at in wide[:20]:
        headed = {
            aliases[loosely(cell)]: column
            for column, cell in reversed(list(enumerate(lines[at][1])))
            if loosely(cell) in aliases
        }
        if len(headed) == len(names):
            return _long(grid, lines[at], lines[at + 1 :], headed, spec.column, coverages)
    widest = max(len(_filled(cells)) for _, cells in lines)
    start = next(at for at in wide if len(_filled(lines[at][1])) >= widest - 1)
    header, body = lines[start], lines[start + 1 :]
    if len(names) == 2:
        return {None: _matrix(grid, header, body, _orientation(grid, header, body, names, variables))}
    if len(names) > 2 or grid.number(header[1][1]) is not None:
        raise InputError(f"{grid.source} has no header. Add a row that names {listing(names)} and factor.")
    return _long(grid, header, body, {names[0]: 0}, spec.column, coverages)


def _parts(text: str) -> list[str]:
    for sign in (" x ", "_x_", " by ", "\\", "/", "×", "*"):
        text = text.replace(sign, ":")
    return text.split(":")


def _aliases(variables: Mapping[str, VariableSpec]) -> dict[str, str]:
    """The headers that may stand for each variable."""
    others = {loosely(alias): name for name, spec in variables.items() for alias in (spec.column, spec.title) if alias}
    return others | {loosely(alias): name for name in variables for alias in (name.replace("_", " "), name)}


def _filled(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell.strip()]


def _lines(grid: Grid) -> list[Line]:
    """The rows that hold something, with their numbers, and without the empty columns."""
    used = sorted({column for cells in grid.cells for column in _filled(cells)})
    rows = ([cells[column].strip() if column < len(cells) else "" for column in used] for cells in grid.cells)
    return [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]


def _typed(grid: Grid, number: int, keys: dict[str, str], cell: str) -> Typed:
    place = f"{grid.source}, row {number}"
    if not all(keys.values()):
        raise InputError(
            f"{place}: {listing(name for name in keys if not keys[name])} is empty. Fill it in, or remove the row."
        )
    return typed_factor(keys, cell, grid.number(cell), place)


def _long(
    grid: Grid,
    header: Line,
    body: list[Line],
    keys: dict[str, int],
    stated: str | None,
    coverages: Collection[str],
) -> ByCoverage:
    others = {loosely(cell): column for column, cell in enumerate(header[1]) if column not in keys.values()}
    if len(others) + len(keys) < len([cell for cell in header[1] if cell]):
        raise InputError(f"{grid.source}, row {header[0]}: a header stands twice. Rename one.")
    columns: dict[str | None, int] = {name: others[loosely(name)] for name in coverages if loosely(name) in others}
    numeric = [column for column in others.values() if all(grid.number(cells[column]) is not None for _, cells in body)]
    unnamed = [at for at in numeric or others.values() if not NO_FACTOR.search(header[1][at])]
    if 0 < len(columns) < len(coverages) and not stated and (stray := set(unnamed) - set(columns.values())):
        word = header[1][min(stray)]
        raise InputError(
            f'{grid.source}: the column "{word}" is not a coverage. {suggest(word, coverages, "coverages")}'
        )
    if stated or not columns:
        named = [others[name] for name in ([loosely(stated)] if stated else FACTOR_HEADERS) if name in others]
        fits = named[: 1 if "factor" in others else None] if named or stated else unnamed
        if len(fits) != 1:
            choices = listing(header[1][column] for column in others.values())
            raise InputError(
                f"{grid.source}: which column has the factors? Head it `factor`, or set `column:` to one of {choices}."
            )
        columns = {None: fits[0]}
    if not body:
        raise InputError(f"{grid.source} has a header but no factors.")
    return {
        coverage: [
            _typed(grid, number, {name: cells[at] for name, at in keys.items()}, cells[column])
            for number, cells in body
        ]
        for coverage, column in columns.items()
    }


def _orientation(
    grid: Grid, header: Line, body: list[Line], names: list[str], variables: Mapping[str, VariableSpec]
) -> list[str]:
    """The variable down the side, then the one across the top: from the corner, or else from the levels."""
    corner = _aliases({name: variables[name] for name in names}).get(loosely(_parts(header[1][0])[0]))

    def fits(name: str, keys: list[str]) -> bool:
        levels = variables[name].levels or list(variables[name].groups or ())
        return not levels or all(map(Matcher(levels).match, keys))

    ways = [way for way in (names, names[::-1]) if corner in (None, way[0])]
    if len(ways) > 1:
        ways = [way for way in ways if fits(way[0], [cells[0] for _, cells in body]) and fits(way[1], header[1][1:])]
    if len(ways) != 1:
        raise InputError(
            f"{grid.source}, row {header[0]}: are the rows {names[0]} or {names[1]}? "
            "Put the name of the rows' variable in the top left cell, or use a column for each variable."
        )
    return ways[0]


def _matrix(grid: Grid, header: Line, body: list[Line], names: list[str]) -> list[Typed]:
    return [
        _typed(grid, number, {names[0]: cells[0], names[1]: across}, cell)
        for number, cells in body
        for across, cell in zip(header[1][1:], cells[1:], strict=True)
    ]
