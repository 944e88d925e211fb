"""The output formats of a document."""

from collections.abc import Callable
from pathlib import Path

from rateplan.documents.excel import write_workbook
from rateplan.documents.pdf import write_pdf
from rateplan.documents.templating import Content, fill
from rateplan.documents.view import Document
from rateplan.documents.web_page import page_html


def write_document(document: Document, path: Path, templates: Path | None = None) -> None:
    """Write in the format of the path's extension. `templates` is a folder of a company's own."""
    WRITERS[path.suffix](document, path, templates)


def pictures_folder(path: Path) -> Path:
    """Where a Markdown document keeps its charts and logo."""
    return path.with_name(f"{path.stem}_files")


def _write_markdown(document: Document, path: Path, templates: Path | None) -> None:
    content = Content(document, pictures_folder(path).name)
    path.write_bytes(fill("document.md.j2", content.data, templates).encode())
    content.save_pictures(path.parent)


def _write_html(document: Document, path: Path, templates: Path | None) -> None:
    path.write_bytes(page_html(document, templates).encode())


WRITERS: dict[str, Callable[[Document, Path, Path | None], None]] = {
    ".md": _write_markdown,
    ".html": _write_html,
    ".pdf": write_pdf,
    ".xlsx": lambda document, path, _: write_workbook(document, path),
}
