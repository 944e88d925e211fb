"""One live review: its file of edits, and the plan and the figures that the file now gives.

The file is the only state. It is read before every answer, so another tab, another server and a text editor all
change the review in the same way.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rateplan.diagnosed import Build
from rateplan.documents.view import FactorCell
from rateplan.errors import InputError
from rateplan.live.editing import Editor, with_reason
from rateplan.live.edits_file import EditsFile, OutdatedError, revision_of
from rateplan.live.effect import Effect
from rateplan.live.rebuilding import Rebuilder
from rateplan.spec.reading import read_spec
from rateplan.workbooks.review.saved_file import SavedFile


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """The review as one text of the file gives it."""

    text: str
    editor: Editor
    filed: Build  # without the book's totals
    effect: Effect

    @property
    def revision(self) -> str:
        return revision_of(self.text)

    @property
    def unexplained(self) -> int:
        """The edits that have no reason yet."""
        return sum(not (edit.reason or "").strip() for edit in self.editor.edits.values())


class Session:
    def __init__(self, spec: Path) -> None:
        self.spec = read_spec(spec)
        self.file = EditsFile.beside(spec)
        self._refuse_another_file()
        self.rebuilder = Rebuilder(self.spec, self.file.path)
        self._lock = threading.RLock()
        self._sent = self.rebuilder.filed(SavedFile(identity=self.rebuilder.identity))
        self.sent = self._snapshot("")
        self.latest = self.sent
        inputs = (path for path in self._sent.inputs if not self.rebuilder.is_ours(path))
        self._read_at = {path: _modified(path) for path in inputs}
        self.refresh()

    def refresh(self) -> Snapshot:
        """The review as the file has it now."""
        with self._lock:
            text = self.file.text()
            if text != self.latest.text:
                self.latest = self._snapshot(text)
            return self.latest

    def edit(
        self,
        revision: str,
        cell: FactorCell,
        factor: str | None = None,
        reason: str | None = None,
        *,
        everywhere: bool = False,
        continues: bool = False,
    ) -> Snapshot:
        """Select a whole factor, give a reason or both: in one coverage, or `everywhere` that the table is."""

        def change(editor: Editor) -> SavedFile:
            others = editor.companions(cell) if everywhere else []
            if factor is None:
                edits = {each: editor.edits[each] for each in (cell, *others) if each in editor.edits}
            else:
                edits = editor.selecting(cell, factor, others)
            return editor.changed(edits if reason is None else with_reason(edits, reason), continues)

        return self._save(revision, change)

    def revert(self, revision: str, cell: FactorCell, *, everywhere: bool = False) -> Snapshot:
        """Go back to the factor that was sent."""

        def change(editor: Editor) -> SavedFile:
            cells = [cell, *editor.companions(cell)] if everywhere else [cell]
            return editor.changed(editor.as_sent(each for each in cells if each in editor.edits))

        return self._save(revision, change)

    def undo(self, revision: str) -> Snapshot:
        return self._save(revision, Editor.undone)

    def changed_inputs(self) -> list[str]:
        """The names of the spec's files that have changed since they were read."""
        return [path.name for path, modified in self._read_at.items() if _modified(path) != modified]

    def _save(self, revision: str, change: Callable[[Editor], SavedFile]) -> Snapshot:
        """A change is saved only once it is known to build, so the file never holds one that a build would refuse."""
        with self._lock:
            before = self.refresh()
            if before.revision != revision:
                raise OutdatedError
            saved = change(before.editor)
            if saved is not before.editor.saved:
                saved = replace(saved, meanings=self.rebuilder.meanings)
                after = self._snapshot(saved.text(self.file.path.name))
                self.file.replace(before.text, after.text)
                self.latest = after
            return self.latest

    def _snapshot(self, text: str) -> Snapshot:
        identity = self.rebuilder.identity
        saved = SavedFile.parse(text, self.file.path.name) if text else None
        if saved is None or not (saved.edits or identity.matches(saved.identity)):
            saved = SavedFile(identity=identity)
        filed = self.rebuilder.filed(saved) if saved.edits else self._sent
        editor = Editor(saved=saved, reviewed=self.rebuilder.before.plan, sent=self._sent.plan, now=filed.plan)
        return Snapshot(text=text, editor=editor, filed=filed, effect=Effect.of(filed))

    def _refuse_another_file(self) -> None:
        """Before any model is fitted, so that nobody waits to hear it."""
        try:
            if text := self.file.text():
                SavedFile.parse(text, self.file.path.name)
        except InputError as error:
            raise InputError(
                f"{error}\nThe review saves its edits as {self.file.path}, and has left that file as it is. "
                "Correct it, or rename it."
            ) from None


def _modified(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return None
