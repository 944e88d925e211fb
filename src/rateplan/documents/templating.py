"""A document as plain data, and the Jinja2 templates that print it. A company's own templates come first."""

import base64
import re
import traceback
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from operator import attrgetter
from pathlib import Path

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PackageLoader,
    StrictUndefined,
    select_autoescape,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rateplan.documents.cells import PrintedColumn, printed, spans
from rateplan.documents.drawing import svg
from rateplan.documents.formats import TEXT
from rateplan.documents.view import Block, Bullets, Chart, Document, KeyFigures, Map, PrintedTable, Rules, Surface
from rateplan.errors import InputError, suggest

Data = dict[str, object]

MEDIA_TYPES = {".svg": "image/svg+xml", ".png": "image/png", ".jpeg": "image/jpeg"}
# What Markdown reads as markup within a line, and then what starts a list, a quotation or a heading's underline.
MARKUP = re.compile(r"[\\`*|~]|(?<![^\W_])_|_(?![^\W_])|<(?=[^\s\d=])|&(?=#?\w+;)|(?<=\])[(\[:]|\$(?!\d)|#(?!\w)")
BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=>|[-+=](?![\d$])))")


def whole_table(table: PrintedTable, currency: str) -> Data:
    return grid(printed(table, currency))


def grid(columns: list[PrintedColumn]) -> Data:
    """A table's headers and rows, as the templates see them."""
    cells = [map(attrgetter("text", "marks", "fill"), column.cells) for column in columns]
    return headers(columns) | {"rows": list(zip(*cells, strict=True))}


def headers(columns: list[PrintedColumn]) -> Data:
    return {
        "spans": spans(columns),
        "columns": [{"header": each.header, "group": each.group, "numeric": each.numeric} for each in columns],
    }


class Content:
    """What the templates see, in `data`, and the pictures that it names, in `pictures`."""

    def __init__(self, document: Document, folder: str, tabulate: Callable[[PrintedTable, str], Data] = whole_table):
        self.pictures: dict[str, bytes] = {}
        self._folder = folder
        self._currency = document.currency
        self._tabulate = tabulate
        logo = document.logo
        self.data: Data = {
            "title": document.title,
            "subtitle": document.subtitle,
            "section_word": document.section_word,
            "facts": list(document.facts.items()),
            "header": list(document.header),
            "footer": list(document.footer),
            "logo": logo and self._picture(f"logo.{logo.kind}", logo.data),
            "sections": [
                {
                    "heading": heading.text,
                    "depth": len(heading.path),
                    "anchor": "section-" + "-".join(map(str, heading.path)),
                    "blocks": [self._block(block) for block in heading.section.blocks],
                }
                for heading in document.outline()
            ],
        }

    def save_pictures(self, beside: Path) -> None:
        for name, picture in self.pictures.items():
            (beside / self._folder).mkdir(exist_ok=True)
            (beside / name).write_bytes(picture)

    def data_uri(self, name: str) -> str:
        return f"data:{MEDIA_TYPES[Path(name).suffix]};base64,{base64.b64encode(self.pictures[name]).decode()}"

    def _picture(self, name: str, data: bytes) -> str:
        path = f"{self._folder}/{name}"
        self.pictures[path] = data
        return path

    def _block(self, block: Block) -> Data:
        match block:
            case str():
                return {"kind": "paragraph", "text": block}
            case Bullets(items):
                return {"kind": "bullets", "entries": list(items)}
            case Rules():
                return {"kind": "rules", "entries": block.numbered()}
            case KeyFigures(figures):
                shown = [(label, style.show(value, self._currency)) for label, (value, style) in figures.items()]
                return {"kind": "figures", "entries": shown}
            case PrintedTable(excerpt=excerpt) if excerpt:
                return self._block(excerpt)
            case PrintedTable(title=title, notes=notes):
                return {"kind": "table", "title": title, "notes": list(notes)} | self._tabulate(block, self._currency)
            case Chart(title=title) | Surface(title=title) | Map(title=title):
                file = self._picture(f"chart-{len(self.pictures) + 1}.svg", svg(block, self._currency))
                return {"kind": "chart", "title": title, "file": file}


def fill(name: str, data: Mapping[str, object], templates: Path | None) -> str:
    environment = _own_environment() if templates is None else _environment(templates)
    try:
        return environment.get_template(name).render(data)
    except Exception as error:  # a template is a program, and can raise anything
        if templates is None:
            raise
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".j2")]
        place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else templates
        raise InputError(f"{place}: the template failed: {error}. Correct it, or remove it.") from None


@cache
def _own_environment() -> Environment:
    """It is kept, with the templates that it has compiled."""
    return _environment(None)


def _environment(templates: Path | None) -> Environment:
    """A company's templates run in the sandbox. Ours need not, and are faster outside it."""
    kind = Environment if templates is None else ImmutableSandboxedEnvironment
    environment = kind(
        loader=_loader(templates),
        autoescape=select_autoescape(["html.j2"], default_for_string=False),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _markdown_text, "paragraph": _markdown_paragraph}
    return environment


def _loader(templates: Path | None) -> BaseLoader:
    own = PackageLoader("rateplan_templates", "")
    if templates is None:
        return own
    if not templates.is_dir():
        raise InputError(f"{templates}: there is no such folder of templates.")
    known = [name for name in own.list_templates() if name.endswith(".j2")]
    for path in sorted(templates.glob("*.j2")):
        if path.name not in known:
            raise InputError(f"{path}: no template has this name. {suggest(path.name, known, 'templates')}")
    return ChoiceLoader([FileSystemLoader(templates, encoding="utf-8-sig"), own])


@lru_cache(maxsize=4096)
def _markdown_text(text: str) -> str:
    """Escape only what Markdown would read as markup, so that the file stays readable as it is."""
    return MARKUP.sub(r"\\\g<0>", TEXT.show(text))


def _markdown_paragraph(text: str) -> str:
    return BLOCK_START.sub(r"\1\\", _markdown_text(text).strip())
