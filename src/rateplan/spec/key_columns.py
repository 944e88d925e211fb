"""Keys that a table's file gives in several columns: a band's two ends, or parts such as make and model."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from rateplan.decimals import spell
from rateplan.errors import InputError
from rateplan.files.cells import dates_of, loosely
from rateplan.files.grid import Grid
from rateplan.spec.table_lines import TOP_LINES, FileLine, aliases_of
from rateplan.spec.variables import VariableSpec
from rateplan.tables.joined_keys import joined_key

ENDS = {"from": "to", "min": "max", "minimum": "maximum", "low": "high", "lower": "upper", "start": "end"}
_OPEN_END = re.compile(r"|\+|-?inf|(and|or) (over|above|more|later|under|below|less)|over|up|no limit")


def with_keys_joined(grid: Grid, lines: list[FileLine], variables: Mapping[str, VariableSpec]) -> list[FileLine]:
    """The lines with each such key in its first column, under the variable's name, and its other columns emptied."""
    for name, variable in variables.items():
        for start, header in enumerate(lines[:TOP_LINES]):
            if positions := _parts(header, variable) or _ends(header, name, variables):
                body = [_joined(grid, line, positions, variable) for line in lines[start + 1 :]]
                lines = [*lines[:start], _with_cells(header, positions, name), *body]
                break
    return lines


def _parts(header: FileLine, variable: VariableSpec) -> list[int]:
    headers = [loosely(cell) for cell in header.cells]
    wanted = [loosely(column) for column in variable.key_columns] if variable.mapping is None else []
    return [headers.index(column) for column in wanted] if set(wanted) <= set(headers) else []


def _ends(header: FileLine, name: str, variables: Mapping[str, VariableSpec]) -> list[int]:
    """Two headers such as `age from` and `age to`. Bare `from` and `to` are those of the table's only bands."""
    banded = [each for each in variables if variables[each].kind == "banded"]
    headers = [re.findall(r"[^\W_]+", loosely(cell)) for cell in header.cells]
    own = [re.findall(r"[^\W_]+", alias) for alias in aliases_of({name: variables[name]})]
    pairs = []
    for position, words in enumerate(headers):
        for at, word in enumerate(words):
            upper = [*words[:at], ENDS.get(word), *words[at + 1 :]]
            if upper in headers:
                pairs.append((words, words[:at] + words[at + 1 :], [position, headers.index(upper)]))
    for words, stem, positions in pairs:
        is_named = words in own or stem in own
        is_only = len(pairs) == 1 and banded == [name] and not any(each in own for each in headers)
        if is_named and name not in banded:
            raise InputError(
                f'"{header.cells[positions[0]]}" and "{header.cells[positions[1]]}" are the ends of bands. '
                f"List their lower edges under {name}: `bands: [...]`."
            )
        if is_named or is_only:
            return positions
    return []


def _joined(grid: Grid, line: FileLine, positions: list[int], variable: VariableSpec) -> FileLine:
    cells = [line.cells[at] for at in positions]
    if variable.kind != "banded":
        return _with_cells(line, positions, joined_key(cells) if all(cells) else "")
    return _with_cells(line, positions, band_label(grid, cells[0], cells[1], variable.levels or ()))


def band_label(grid: Grid, first: str, last: str, named: Collection[str] = ()) -> str:
    """One label from the cells of a band's two ends. `named` are the levels beside the bands."""
    low, high = ("" if _OPEN_END.fullmatch(loosely(cell)) else band_end(grid, cell) for cell in (first, last))
    if not low:
        return f"-inf to {high}" if high else ""
    is_band = high and re.search(r"\d", low) and low not in named
    return f"{low} to {high}" if is_band else low


def band_end(grid: Grid, cell: str) -> str:
    """An amount with a decimal point, or a date as 2027-01-31. Anything else stays as it is."""
    amount = grid.number(cell)
    if amount is not None:
        return spell(amount)
    days = dates_of(cell)
    if len(days) > 1:
        raise InputError(f'{grid.source}: "{cell}" may have its month or its day first. Write it as 2027-01-31.')
    return min(days).isoformat() if days else cell


def _with_cells(line: FileLine, positions: list[int], first: str) -> FileLine:
    cells = ["" if at in positions else cell for at, cell in enumerate(line.cells)]
    cells[positions[0]] = first
    return replace(line, cells=cells)
