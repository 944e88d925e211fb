"""Apply the files that reviewers returned: copies of review.xlsx, and edits saved by the live page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rateplan.errors import InputError
from rateplan.plan.plan import Plan
from rateplan.plan.trail import Entry
from rateplan.selections.carry import carry_edits
from rateplan.selections.meanings import Meanings
from rateplan.selections.review import Edit, apply_edits, conflicts
from rateplan.workbooks.review.layout import Identity
from rateplan.workbooks.review.returned_workbook import ReturnedWorkbook
from rateplan.workbooks.review.saved_edits import saved_edits
from rateplan.workbooks.review.saved_file import SUFFIXES, SavedFile
from rateplan.workbooks.styles import without_collecting

MAX_SHOWN = 20  # faults in one message
Returned = ReturnedWorkbook | SavedFile


@without_collecting()
def apply_reviews(
    plan: Plan,
    files: Sequence[Path | SavedFile],
    occasion: str = "",
    *,
    carry: bool = False,
    current: Plan | None = None,
) -> Plan:
    """The plan with every reviewer's changes, or all their faults in one error.

    With `carry`, the files may be of an earlier plan. The live page gives its file unsaved, in place of a path.
    """
    problems: list[str] = []
    edits: list[Edit] = []
    not_carried: list[Entry] = []
    for file in files:
        try:
            returned = _opened(file)
            if carry:
                earlier, meanings = _reviewed_plan(returned, [plan, current])
                carried, left = carry_edits(plan, _edits(returned, earlier, problems), meanings, occasion)
                edits += carried
                not_carried += left
            else:
                Identity.of(plan).require_same(returned.identity, returned.place, returned.name)
                edits += _edits(returned, plan, problems)
        except InputError as error:
            problems.append(str(error))
    problems = list(dict.fromkeys([*problems, *conflicts(plan, edits)]))
    if len(problems) > MAX_SHOWN:
        problems[MAX_SHOWN:] = [f"There are {len(problems) - MAX_SHOWN:,} more."]
    if problems:
        raise InputError("\n".join(problems))
    plan = apply_edits(plan, edits, "Carried from an earlier review." if carry else "Set in review.", occasion)
    return replace(plan, trail=(*plan.trail, *not_carried))


def _opened(file: Path | SavedFile) -> Returned:
    if isinstance(file, SavedFile):
        return file
    return SavedFile.read(file) if file.suffix.lower() in SUFFIXES else ReturnedWorkbook(file)


def _edits(returned: Returned, plan: Plan, problems: list[str]) -> list[Edit]:
    if isinstance(returned, SavedFile):
        return list(saved_edits(plan, returned, problems))
    return list(returned.edits(plan, problems))


def _reviewed_plan(returned: Returned, known: list[Plan | None]) -> tuple[Plan, Meanings]:
    """The plan to read an earlier file against, and what its cells meant. Some files do not record that."""
    if returned.meanings:
        return returned.meanings.stand_in(), returned.meanings
    for plan in filter(None, known):
        if Identity.of(plan).matches(returned.identity):
            return plan, Meanings.of(plan)
    raise InputError(
        f"{returned.place}: this file does not record its plan's bases and levels, so it can be carried only from that "
        "plan. Name its plan.json as `current`, or write its changes as `set` selections."
    )
