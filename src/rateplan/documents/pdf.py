"""PDF, typeset by typst. Text reaches it as JSON, so none of it is ever read as markup."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import unicodedata
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from rateplan.documents import run_typst
from rateplan.errors import InputError, UnprintableError

if TYPE_CHECKING:
    from rateplan.documents.view import Document

LARGE = 1_500_000  # bytes of text; the build waits for a longer document, so that both do not grow at once
UNSEEN = ("Cc", "Cf", "Zs", "Zl", "Zp")  # controls and spaces


def write_pdf(document: Document, path: Path, templates: Path | None) -> None:
    with Typesetter(templates) as typesetter:
        typesetter.start(document, path)
        for error in typesetter.finish().values():
            raise error


class Typesetter(ExitStack):
    """Makes PDFs in the background, one at a time so that their memory does not add up."""

    def __init__(self, templates: Path | None) -> None:
        super().__init__()
        self._templates = templates
        self._queue = ThreadPoolExecutor(1)
        self._started: dict[Path, Future[None]] = {}
        self._unmade: dict[Path, UnprintableError] = {}

    def start(self, document: Document, path: Path) -> None:
        if not find_spec("typst"):
            advice = 'The `pdf` extra brings them in: pip install ".[pdf]".'
            self._unmade[path] = UnprintableError(f"No PDF was written. {advice}")
            return
        scratch = Path(self.enter_context(TemporaryDirectory(dir=path.parent)))  # typst can read nothing outside it
        self.callback(self._queue.shutdown, cancel_futures=True)  # before the folder is removed
        command = _prepare(document, scratch, self._templates)
        self._started[path] = self._queue.submit(self._typeset, command, scratch, path)
        if (scratch / "document.json").stat().st_size > LARGE:
            self._started[path].result()

    def finish(self) -> dict[Path, UnprintableError]:
        """Wait for every PDF. Gives those that this machine cannot print, each with the reason."""
        for job in self._started.values():
            job.result()
        return self._unmade

    def _typeset(self, command: list[str], scratch: Path, path: Path) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False)
        message = done.stderr.decode(errors="replace").strip()
        if done.returncode == 0:
            path.write_bytes(done.stdout)
        elif done.returncode == run_typst.LACKS_GLYPH:
            self._unmade[path] = _unprintable(path, (scratch / run_typst.LETTERS).read_text("utf-8").split(), message)
        elif done.returncode == run_typst.FAULTY_SOURCE:
            raise InputError(f"{self._templates or path.name}: typst made no PDF: {message}")
        else:
            cause = message.rpartition("\n")[2] or f"status {done.returncode}"
            raise InputError(
                f"{path.name}: typst stopped ({cause}), as it does when memory runs out. "
                "Free some, or name the other outputs with `--only`."
            )


def _prepare(document: Document, scratch: Path, templates: Path | None) -> list[str]:
    """Write all that typst reads, and give the command that typesets it."""
    from rateplan.documents.lettering import FONT_FOLDER
    from rateplan.documents.pdf_tables import fitted
    from rateplan.documents.templating import Content, fill

    content = Content(document, "pictures", partial(fitted, with_rows=templates is not None))
    data = json.dumps(content.data, ensure_ascii=False)
    charts = [picture.decode() for name, picture in content.pictures.items() if name.endswith(".svg")]
    used = set().union(data, *charts)
    letters = sorted(each for each in used if not each.isascii() and unicodedata.category(each) not in UNSEEN)
    (scratch / run_typst.LETTERS).write_bytes(" ".join(letters).encode())
    (scratch / run_typst.SOURCE).write_bytes(fill("document.typ.j2", {}, templates).encode())
    (scratch / "document.json").write_bytes(data.encode())
    content.save_pictures(scratch)
    fonts = sorted(FONT_FOLDER.glob("DejaVuSans*.ttf"))
    return [sys.executable, "-P", run_typst.__file__, str(scratch), *map(str, fonts)]


def _unprintable(path: Path, letters: list[str], message: str) -> UnprintableError:
    """Typst's message has the letter itself, or its code."""
    lacking = [letter for letter in letters if letter in message or f"{{{ord(letter):x}}}" in message]
    named = f'"{lacking[0]}" (U+{ord(lacking[0]):04X})' if lacking else f"one of its letters ({message})"
    return UnprintableError(
        f"{path.name} was not written: no font on this machine can print {named}. Install one that can, such as Noto."
    )
