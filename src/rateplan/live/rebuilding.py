"""The build that a file of edits would give, from the stages that `rateplan build` runs."""

from dataclasses import replace
from pathlib import Path

from rateplan.diagnosed import Build
from rateplan.errors import InputError
from rateplan.live.held_book import HeldEvidence
from rateplan.pipeline import complete, file_plan, tabulate_spec
from rateplan.selection_order import apply_selections
from rateplan.selections.meanings import Meanings
from rateplan.spec.revision import SelectionSpec
from rateplan.spec.schema import Spec
from rateplan.workbooks.review.layout import Identity
from rateplan.workbooks.review.saved_file import SavedFile

NO_REASON = "No reason has been given yet"


class Rebuilder:
    """The edits take the place in which the spec lists their file. If it lists it nowhere, they come last."""

    def __init__(self, spec: Spec, path: Path) -> None:
        self.spec = spec
        self.path = path
        listing = [at for at, each in enumerate(spec.selections) for file in each.review or () if self.is_ours(file)]
        if len(listing) > 1:
            raise InputError(f"{spec.place('selections', listing[1])}: {path.name} is listed twice. Keep one.")
        if listing and spec.selections[listing[0]].carry:
            raise InputError(
                f"{spec.place('selections', listing[0])}: {path.name} is carried from an earlier plan, but this review "
                "saves its own edits under that name. Rename the file, there and in the spec."
            )
        self.is_listed = bool(listing)
        position = listing[0] if listing else len(spec.selections)
        self._remaining = spec.selections[position:] or [SelectionSpec.model_construct(review=[path])]
        self.tabulated = tabulate_spec(spec)
        before = apply_selections(self.tabulated.layout, self.tabulated.unselected, spec.selections[:position])
        self._book = before.evidence.book
        self.before = replace(before, evidence=HeldEvidence.of(before.evidence, before.plan))
        self.identity = Identity.of(before.plan)
        self.meanings = Meanings.of(before.plan)

    def filed(self, saved: SavedFile) -> Build:
        """The balanced plan, without the book's totals. A missing reason stops a real build, but not this one."""
        edits = tuple(
            edit.model_copy(update={"reason": (edit.reason or "").strip() or NO_REASON}) for edit in saved.edits
        )
        review, *later = self._remaining
        files = [replace(saved, edits=edits) if self.is_ours(file) else file for file in review.review or ()]
        selections = [review.model_copy(update={"review": files}), *later]
        try:
            selected = apply_selections(self.tabulated.layout, self.before, selections)
        except InputError as error:  # the spec may not list the file yet, so its place there would mislead
            place = self.spec.place("selections", len(self.before.applied))
            raise InputError(str(error).removeprefix(f"{place}: ")) from None
        return file_plan(self.tabulated, selected)

    def completed(self, filed: Build) -> Build:
        """With all that the page shows. It leaves the held book alone, so an edit need not wait for it."""
        return complete(replace(filed, book=self._book))

    def is_ours(self, file: Path) -> bool:
        return file == self.path or (file.exists() and self.path.exists() and file.samefile(self.path))
