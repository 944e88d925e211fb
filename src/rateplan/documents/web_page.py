"""A document as one web page, or one of its sections alone.

A section's id comes from its name and never from its position, so links to it outlive a new build.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from rateplan.documents.cells import Cell, PrintedColumn, printed
from rateplan.documents.drawing import PHONE_WIDTH, svg
from rateplan.documents.templating import Content, Data, fill, grid
from rateplan.documents.view import Block, Chart, Column, Document, FactorCell, Heading, Linked, PrintedTable, Surface
from rateplan.errors import InputError

MAX_UNFOLDED = 30  # rows; a longer table shows only its first ones until the rest are asked for
FIRST_ROWS = 15
SHORT_KEY = 24  # characters; row labels up to this long do not wrap
CELL_PADDING = 2  # characters
SOUGHT_FOR_SEARCH = re.compile(r'getElementById\("(search\w*)"\)')  # without these, the whole script stops


class WebCell(NamedTuple):
    text: str
    classes: str
    fill: str
    factor: FactorCell | None
    link: Linked | None


def page_html(
    document: Document,
    templates: Path | None = None,
    template: str = "document.html.j2",
    extra: Mapping[str, object] | None = None,
) -> str:
    """The whole page. Another `template` may extend the usual one, and sees the names in `extra` too."""
    data = _page_data(document, section_ids(document))
    page = fill(template, data | dict(extra or {}), templates)
    if templates and (lost := [name for name in SOUGHT_FOR_SEARCH.findall(page) if f'id="{name}"' not in page]):
        raise InputError(
            f'{templates}: the script of the review page needs the element "{lost[0]}", which the page lacks. Copy '
            "document.html.j2 and page.js.j2 from this release of rateplan, and make your edits again."
        )
    return page


def section_html(document: Document, section_id: str, templates: Path | None = None) -> str:
    """One section and those inside it, exactly as the whole page has them. No other section's charts are drawn."""
    ids = section_ids(document)
    position = ids.index(section_id)
    heading = document.outline()[position]
    data = _page_data(replace(document, sections=[heading.section]), ids[position:], len(heading.path) - 1)
    (section,) = cast(list[Data], data["outline"])
    return fill("section.html.j2", data | {"section": section}, templates)


def section_ids(document: Document) -> list[str]:
    """Every section's id, in reading order."""
    by_path: dict[tuple[int, ...], str] = {}
    uses: Counter[str] = Counter()
    for heading in document.outline():
        parent = by_path.get(heading.path[:-1], "")
        wanted = id_of(heading.section.name or f"{parent} {heading.section.title.lower()}") or "section"
        uses[wanted] += 1
        by_path[heading.path] = wanted if uses[wanted] == 1 else f"{wanted}--{uses[wanted]}"
    return list(by_path.values())


def id_of(name: str) -> str:
    """The id of the section with this name.

    >>> id_of("table occupancy:sprinklered")
    'table-occupancy-sprinklered'
    """
    return re.sub(r"\W+", "-", name).strip("-")


def _page_data(document: Document, ids: Sequence[str], ancestors: int = 0) -> Data:
    """What any template sees, with an `outline` in which each section holds its own `sections`."""
    content = Content(document, "pictures", _table_data)
    outline: list[Data] = []
    inside: dict[tuple[int, ...], list[Data]] = {(): outline}
    sections = cast(list[Data], content.data["sections"])
    for heading, section, section_id in zip(document.outline(), sections, ids, strict=False):
        inside[heading.path] = []
        inside[heading.path[:-1]].append(section)
        section |= _section_data(document, heading)
        for block, shown in zip(heading.section.blocks, cast(list[Data], section["blocks"]), strict=True):
            shown["drawings"] = _drawings(document, heading, block)
        section |= {"anchor": section_id, "depth": ancestors + len(heading.path), "sections": inside[heading.path]}
    pictures = {name: content.data_uri(name) for name in content.pictures}
    return content.data | {
        "outline": outline,
        "choices": list(document.choices),
        "pictures": pictures,
        "pieces": _pieces,
    }


def _drawings(document: Document, heading: Heading, block: Block) -> list[str]:
    """A chart as the page holds it, and again for a phone unless it shows only under another choice than the first.

    Hundreds of charts open several times as fast within the page as they do as pictures.
    """
    if not isinstance(block, Chart | Surface):
        return []
    choices = heading.section.shown_for
    drawings = [svg(block, document.currency)]
    if not choices or document.choices[0] in choices:
        drawings.append(svg(block, document.currency, PHONE_WIDTH))
    return [each.decode() for each in drawings]


def _pieces(text: str) -> list[tuple[str, str]]:
    """Text in pieces, each with the id of any section that it links to."""
    targets = text.targets if isinstance(text, Linked) else {}
    phrases = sorted(filter(None, targets), key=len, reverse=True)
    pieces = re.split(f"({'|'.join(map(re.escape, phrases))})", text) if phrases else [text]
    return [(piece, id_of(targets.get(piece, ""))) for piece in pieces if piece]


def _section_data(document: Document, heading: Heading) -> Data:
    section = heading.section
    return {
        "title": section.title,
        "label": section.label,
        "look": section.look,
        "tags": list(section.tags),
        "choices": [document.choices.index(choice) for choice in section.shown_for],
    }


def _table_data(table: PrintedTable, currency: str) -> Data:
    columns = printed(table, currency)
    cells = [
        _web_cells(column, shown, is_key=position < table.keys)
        for position, (column, shown) in enumerate(zip(table.columns, columns, strict=True))
    ]
    for position in range(table.keys - 1):
        cells[position] = _with_repeats_marked(cells[position])
    rows = list(zip(*cells, strict=True))
    body = rows[:-1] if table.total else rows
    return grid(columns) | {
        "key_columns": table.keys,
        "in_order": [column.in_order for column in table.columns],
        "has_short_keys": all(column.width <= SHORT_KEY for column in columns[: table.keys]),
        "body": body,
        "totals": rows[len(body) :],
        "first_rows": FIRST_ROWS if len(body) > MAX_UNFOLDED else len(body),
        "characters": round(sum(column.least + CELL_PADDING for column in columns)),
    }


def _web_cells(column: Column, shown: PrintedColumn, is_key: bool) -> Iterator[WebCell]:
    classes = [name for name, applies in (("key", is_key), ("number", shown.numeric)) if applies]
    factor_cells = column.factor_cells or [None] * len(shown.cells)
    for value, cell, factor in zip(column.values, shown.cells, factor_cells, strict=True):
        link = value if isinstance(value, Linked) else None
        yield WebCell(cell.text, " ".join([*classes, *cell.marks, *_direction(cell)]), cell.fill, factor, link)


def _with_repeats_marked(cells: Iterable[WebCell]) -> Iterator[WebCell]:
    """A label that the row above has too is printed faintly."""
    above = None
    for cell in cells:
        yield cell._replace(classes=f"{cell.classes} repeat") if cell.text == above else cell
        above = cell.text


def _direction(cell: Cell) -> list[str]:
    """A change in percent is coloured by its sign."""
    if not (cell.number and cell.format.signed and cell.format.kind == "percent"):
        return []
    return ["up" if cell.number > 0 else "down"]
