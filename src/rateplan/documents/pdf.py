"""PDF, typeset by typst. Text reaches it as JSON, so none of it is ever read as markup."""

import json
import math
import unicodedata
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rateplan.decimals import Array
from rateplan.documents.cells import WIDEST, PrintedColumn, printed
from rateplan.documents.lettering import FONT_FOLDER
from rateplan.documents.templating import Content, Data, fill, grid
from rateplan.documents.view import Document, PrintedTable
from rateplan.errors import InputError, UnprintableError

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
FONTS = [str(font) for font in sorted(FONT_FOLDER.glob("DejaVuSans*.ttf"))]
UNSEEN = ("Cc", "Cf", "Zs", "Zl", "Zp")  # controls and spaces
GLYPH_TEST = "#set document(date: datetime(year: 2000, month: 1, day: 1))\n#sys.inputs.letters"


def write_pdf(document: Document, path: Path, templates: Path | None) -> None:
    if not find_spec("typst"):
        raise UnprintableError('No PDF was written. The `pdf` extra brings them in: pip install ".[pdf]".')
    import typst

    content = Content(document, "pictures", _fitted)
    data = json.dumps(content.data, ensure_ascii=False)
    charts = [picture.decode() for name, picture in content.pictures.items() if name.endswith(".svg")]
    with TemporaryDirectory(dir=path.parent) as scratch:  # typst can read nothing outside this folder
        _check_glyphs("".join([data, *charts]), Path(scratch, "glyphs.typ"), path)
        source = Path(scratch, "document.typ")
        source.write_bytes(fill("document.typ.j2", {}, templates).encode())
        source.with_suffix(".json").write_bytes(data.encode())
        content.save_pictures(source.parent)
        try:
            path.write_bytes(typst.compile(str(source), font_paths=FONTS, pdf_tags=False))
        except typst.TypstError as error:
            raise InputError(f"{templates or path.name}: typst made no PDF: {error.message}") from None


def _check_glyphs(text: str, source: Path, path: Path) -> None:
    """Refuse a letter that no font has, for which typst would silently print a box.

    Typst reports such letters only when it makes an archival PDF, so this compiles a small one that holds them all.
    """
    import typst

    letters = sorted(each for each in set(text) if not each.isascii() and unicodedata.category(each) not in UNSEEN)
    source.write_bytes(GLYPH_TEST.encode())
    try:
        typst.compile(str(source), sys_inputs={"letters": " ".join(letters)}, font_paths=FONTS, pdf_standards="a-2b")
    except typst.TypstError as error:
        for letter in letters:
            if letter in error.message or f"{{{ord(letter):x}}}" in error.message:
                raise UnprintableError(
                    f'{path.name} was not written: no font on this machine can print "{letter}" (U+{ord(letter):04X}). '
                    "Install one that can, such as Noto."
                ) from None


def _fitted(table: PrintedTable, currency: str) -> Data:
    """A table cut to the page: in smaller type if it is long or wide, and then in panels that repeat its keys."""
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
    return {"size": size, "panels": [_panel(panel, size, alone=len(panels) == 1) for panel in panels]}


def _panel(columns: list[PrintedColumn], size: float, alone: bool) -> Data:
    """A panel's cells and column widths. `alone` says that the table has no other panel.

    A long, narrow table is cut into parts that stand side by side, and `abreast` is their number.
    """
    least, full = size * _ems(columns)
    count = len(columns[0].cells)
    fitting = int((PAGE + GUTTER) / (full.sum() + GUTTER)) if alone else 1
    abreast = max(1, min(fitting, math.ceil(count / LONG)))
    room = (PAGE - GUTTER * (abreast - 1)) / abreast
    # The widths to aim for, each more generous than the last: no wrapping (`full`), a margin for error (`safe`),
    # equal columns of numbers (`even`), and headers on one line (`headed`).
    figures = np.array([False, *(column.numeric for column in columns[1:])])
    safe = np.where(figures, full, full * HEADROOM)
    even = np.where(figures, full[figures].max(initial=0), safe)
    headed = np.maximum(even, [size * (DIGIT * HEADROOM * len(column.header) + PADDING) for column in columns])
    widths = _share_out(room, least, [full, safe, even, headed])
    prose = sum(len(cell.text) for column in columns if column.width >= WIDEST for cell in column.cells)
    return grid(columns) | {
        "widths": widths.tolist(),
        "abreast": abreast,
        "breakable": count > LONG or prose > MAX_PROSE,
        "one_line": bool(count > LONG and safe.sum() <= room and not prose),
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
    if any("base" in cell.marks for cell in columns[0].cells):
        ems[:, 0] += DIGIT * BASE_TAG
    return ems
