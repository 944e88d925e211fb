"""Blocks that may be more of a table, under a heading of their own such as `Coastal, Factor`.

A level that a table lacks is refused when it is rated. But `unknown`, a wildcard, a band or a curve would give it
another level's factor, so there a block that nothing reads must be told apart from the table.
"""

from collections.abc import Sequence

from rateplan.errors import InputError
from rateplan.files.cell_range import CellRange
from rateplan.files.cells import loosely
from rateplan.files.matching import Matcher
from rateplan.spec.sheet_cells import SheetCells
from rateplan.spec.table_blocks import Block
from rateplan.spec.table_files import ByCoverage
from rateplan.spec.table_finder import TableFinder
from rateplan.spec.variables import VariableSpec
from rateplan.spec.wildcards import is_wildcard
from rateplan.tables.band_labels import band_order


def continuations(finder: TableFinder, pieces: list[Block], names: list[str], factors: ByCoverage) -> list[Block]:
    """The sheet's other blocks that are laid out like the table, and whose keys it would rate without a row."""
    typed = [each for column in factors.values() for each in column]
    keys = {name: list(dict.fromkeys(each.keys[name] for each in typed)) for name in names}
    found = []
    for block in finder.blocks:
        named = finder.variables_of(block)
        if block in pieces or not set(named) < set(names) or not _is_laid_out_alike(finder, block, pieces[0]):
            continue
        columns = [block.column(at) for at in {0, _key_position(finder, pieces[0], block)}]
        unnamed = [name for name in names if name not in named]
        if any(_would_take(finder.variables[name], keys[name], cells) for name in unnamed for cells in columns):
            found.append(block)
    return found


def which_rows(source: str, table: Block, other: Block) -> InputError:
    own = table.area
    way_to_join = "give it the same header"
    if own.columns == other.area.columns and own.rows.start < other.area.rows.start:
        way_to_join = f"add `range: {CellRange(range(own.rows.start, other.area.rows.stop), own.columns)}`"
    return InputError(
        f'{source}: {other.area} ("{(other.captions or other.header)[0][:40]}") may be more of the table at {own}, '
        f"and without it those risks would get another row's factor. If it is, {way_to_join}. "
        f"If it is not, add `range: {own}`."
    )


def _is_laid_out_alike(finder: TableFinder, block: Block, table: Block) -> bool:
    """Whether it has numbers under a header of factors, under one of the table's own, or under none."""
    headers = set(map(loosely, table.header[1:]))
    sheet = SheetCells(finder.grid)
    return any(
        block.has_numbers(at)
        and (loosely(header) in headers or finder.words.heads_factors(header) or sheet.is_fraction(header))
        for at, header in enumerate(block.header)
        if at
    )


def _key_position(finder: TableFinder, table: Block, block: Block) -> int:
    """The block's column that stands where the table has its keys."""
    headers = table.header[: len(block.header) - 1]
    return next((at for at, header in enumerate(headers) if finder.words.names_key(header)), 0)


def _would_take(variable: VariableSpec, own: Sequence[str], cells: Sequence[str]) -> bool:
    """Whether the cells are further keys of the variable, which would be rated although the table lacks them."""
    has_wildcard = any(map(is_wildcard, own))
    keys = [cell for cell in cells if cell and not is_wildcard(cell)]
    if not keys or set(map(loosely, keys)) & set(map(loosely, own)):
        return False
    if variable.kind != "categorical":
        return _lie_beyond(own, keys) and (has_wildcard or variable.bands == [] or variable.kind == "continuous")
    if levels := variable.levels or list(variable.groups or ()):
        return has_wildcard and any(map(Matcher(levels).match, keys))
    return has_wildcard or variable.unknown is not None


def _lie_beyond(own: Sequence[str], keys: Sequence[str]) -> bool:
    """Whether some are amounts or bands, and none of those falls among the table's own."""
    edges = _starts(own)
    starts = _starts(keys)
    return bool(edges and starts) and not any(min(edges) <= start <= max(edges) for start in starts)


def _starts(keys: Sequence[str]) -> list[float]:
    return [start for start in map(band_order, keys) if start < float("inf")]
