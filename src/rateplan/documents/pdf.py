"""PDF, typeset by typst. Text reaches it as JSON, so none of it is ever read as markup."""

import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib as mpl

from rateplan.documents.cells import WIDEST, PrintedColumn, printed
from rateplan.documents.templating import Content, Data, fill, grid
from rateplan.documents.view import Document, Table
from rateplan.errors import InputError

PAGE, NARROW = 504, 340  # points between the margins, and the width of a table that needs less
SIZE, SMALLEST = 9.5, 7.5  # of a table's type
DIGIT, PADDING, GUTTER = (
    0.5,
    1.1,
    14,
)  # a character and a cell's padding in ems; points between flowed columns
ELBOW_ROOM = 14  # ems; type shrinks before text is wrapped any tighter than this above the least
BASE_TAG = 5  # characters
LONG = 19  # rows; a longer table may break across pages, and flows in columns if it is narrow


def write_pdf(document: Document, path: Path, templates: Path | None) -> None:
    try:
        import typst
    except ImportError:
        raise InputError('PDF output needs typst. Install it with: pip install "rateplan[pdf]"') from None
    content = Content(document, "pictures", _fitted)
    fonts = [str(font) for font in sorted(Path(mpl.get_data_path()).glob("fonts/ttf/DejaVuSans*.ttf"))]
    with TemporaryDirectory() as scratch:  # typst can read nothing outside this folder
        source = Path(scratch, "document.typ")
        source.write_bytes(fill("document.typ.j2", {}, templates).encode())
        source.with_suffix(".json").write_bytes(json.dumps(content.data).encode())
        content.save_pictures(source.parent)
        try:
            path.write_bytes(typst.compile(str(source), font_paths=fonts, pdf_tags=False))
        except typst.TypstError as error:
            raise InputError(f"{templates or path.name}: typst made no PDF: {error.message}") from None


def _fitted(table: Table, currency: str) -> Data:
    """A table cut to the page: in smaller type if it is wide, and then in panels that repeat its keys."""
    columns = printed(table, currency)
    keys, rest = columns[: table.keys], columns[table.keys :]
    least, full = (sum(_ems(columns, wrapped)) for wrapped in (True, False))
    size = max(SMALLEST, min(SIZE, PAGE / min(full, least + ELBOW_ROOM)))
    panels = [keys + rest[:1]]
    for column in rest[1:]:
        if size * sum(_ems([*panels[-1], column], wrapped=True)) > PAGE + 0.01:
            panels.append([*keys])
        panels[-1].append(column)
    return {"size": size, "panels": [_panel(panel, size, alone=len(panels) == 1) for panel in panels]}


def _panel(columns: list[PrintedColumn], size: float, alone: bool) -> Data:
    """A long, narrow table is cut into parts of `depth` rows, which stand `abreast` across the page."""
    widths, count = _widths(columns, size), len(columns[0].cells)
    fitting = int((PAGE + GUTTER) / (sum(widths) + GUTTER)) if alone else 1
    abreast = max(1, min(fitting, math.ceil(count / LONG)))
    room = (PAGE - GUTTER * (abreast - 1)) / abreast
    stretch = (room if abreast > 1 or sum(widths) > NARROW else NARROW) / sum(widths)
    parts = abreast * max(1, math.ceil(count / (abreast * LONG)))
    return grid(columns) | {
        "widths": [width * stretch for width in widths],
        "abreast": abreast,
        "depth": math.ceil(count / parts),
        "breakable": count > LONG or any(column.width >= WIDEST for column in columns),
    }


def _widths(columns: list[PrintedColumn], size: float) -> list[float]:
    """Points for each column. Where the page is short of room, the columns that can wrap give it up."""
    full, least = _ems(columns, wrapped=False), _ems(columns, wrapped=True)
    slack = sum(full) - sum(least)
    share = min(1, max(0, (PAGE / size - sum(least)) / slack)) if slack else 0
    return [size * (low + share * (high - low)) for low, high in zip(least, full, strict=True)]


def _ems(columns: list[PrintedColumn], wrapped: bool) -> list[float]:
    ems = [DIGIT * (column.least if wrapped else column.width) + PADDING for column in columns]
    if any("base" in cell.marks for cell in columns[0].cells):
        ems[0] += DIGIT * BASE_TAG
    return ems
