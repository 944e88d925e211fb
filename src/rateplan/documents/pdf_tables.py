"""A table cut to the pages of a PDF."""

import math

import numpy as np

from rateplan.decimals import Array
from rateplan.documents.cells import WIDEST, PrintedColumn, printed
from rateplan.documents.pdf_bands import HUGE, bands
from rateplan.documents.templating import Data, grid, headers
from rateplan.documents.view import PrintedTable

PAGE = 504  # the width between the margins, in points
GUTTER = 14  # between the parts of a table that stand side by side, in points
SIZE = 9.5  # a table's usual type size, in points
DENSE = 8.5  # the type size of a very long table
SMALLEST = 7.5  # a table too wide even at this size is split into panels
DIGIT = 0.5  # the width of a digit, in ems
PADDING = 1.1  # around a cell's text, in ems
ELBOW_ROOM = 14  # ems kept beyond a table's tightest wrapping; to keep them, the type shrinks
HEADROOM = 1.15  # for the error in a text's estimated width
MAX_PROSE = 1000  # characters of wrapped text in a table that is kept on one page
BASE_TAG = 5  # the characters allowed for the tag on a base row
LONG = 19  # rows; a longer table may break across pages or, if narrow, stand in parts side by side


def fitted(table: PrintedTable, currency: str, with_rows: bool) -> Data:
    """A table cut to the page: in smaller type if it is long or wide, and then in panels that repeat its keys.

    The package's template prints a panel's `bands`. `with_rows` adds its plain `rows`, which a company's may read.
    """
    columns = printed(table, currency)
    keys = columns[: table.keys]
    rest = columns[table.keys :]
    least, full = _ems(columns).sum(axis=1)
    largest = DENSE if len(columns[0].cells) > 2 * LONG else SIZE
    size = max(SMALLEST, min(largest, PAGE / min(full, least + ELBOW_ROOM)))
    panels = [keys + rest[:1]]
    for column in rest[1:]:
        if size * _ems([*panels[-1], column])[0].sum() > PAGE + 0.01:
            panels.append([*keys])
        panels[-1].append(column)
    listed = grid if with_rows else headers
    return {"size": size, "panels": [listed(panel) | _panel(panel, size, alone=len(panels) == 1) for panel in panels]}


def _panel(columns: list[PrintedColumn], size: float, alone: bool) -> Data:
    """A panel's cells and column widths. `alone` says that the table has no other panel.

    A long, narrow table is cut into parts that stand side by side, and `abreast` is their number.
    """
    least, full = size * _ems(columns)
    count = len(columns[0].cells)
    figures = np.array([False, *(column.numeric for column in columns[1:])])
    safe = np.where(figures, full, full * HEADROOM)
    fitting = int((PAGE + GUTTER) / (safe.sum() + GUTTER)) if alone else 1
    abreast = max(1, min(fitting, math.ceil(count / LONG)))
    room = (PAGE - GUTTER * (abreast - 1)) / abreast
    # The widths to aim for, each more generous than the last: no wrapping (`full`), a margin for error (`safe`),
    # equal columns of numbers (`even`), and headers on one line (`headed`).
    even = np.where(figures, full[figures].max(initial=0), safe)
    headed = np.maximum(even, [size * (DIGIT * HEADROOM * len(column.header) + PADDING) for column in columns])
    widths = _share_out(room, least, [full, safe, even] if count > HUGE else [full, safe, even, headed])
    prose = sum(len(cell.text) for column in columns if column.width >= WIDEST for cell in column.cells)
    rooms = (widths / size - PADDING - _tag_room(columns)) / DIGIT / np.where(figures, 1, HEADROOM)  # in digits
    one_line = count > LONG and all(column.longest <= each + 0.01 for column, each in zip(columns, rooms, strict=True))
    is_banded = one_line or count > HUGE
    return {
        "bands": bands(columns, rooms.tolist() if is_banded else None, widths.tolist()),
        "banded": is_banded,
        "count": count,
        "huge": count > HUGE,
        "widths": widths.tolist(),
        "abreast": abreast,
        "breakable": count > LONG or prose > MAX_PROSE,
        "one_line": one_line,
    }


def _share_out(room: float, widths: Array, wishes: list[Array]) -> Array:
    """Widen the columns toward each wish in turn, as far as the room allows, and then to fill it."""
    for wish in wishes:
        lacking = wish - widths
        widths = widths + lacking * np.clip((room - widths.sum()) / (lacking.sum() or 1), 0, 1)
    filled: Array = widths * room / widths.sum()
    return filled


def _ems(columns: list[PrintedColumn]) -> Array:
    """Each column's width in ems, as two rows: with its text wrapped, and without."""
    ems: Array = DIGIT * np.array([(column.least, column.width) for column in columns]).T + PADDING
    return ems + _tag_room(columns)


def _tag_room(columns: list[PrintedColumn]) -> Array:
    """The ems that each column keeps for the tag on a base row, which stands in the first."""
    room = np.zeros(len(columns))
    if "base" in columns[0].marks:
        room[0] = DIGIT * BASE_TAG
    return room
