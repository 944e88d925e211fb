"""Who is affected: the segments of the book that move most, and why."""

from collections.abc import Iterator

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, COUNT, TEXT, WHOLE_MONEY
from rateplan.documents.names import stage_title
from rateplan.documents.view import Block, PrintedTable, Section, columns
from rateplan.errors import counted
from rateplan.impact.reasons import ALL_ELSE
from rateplan.impact.segments import LEAST_GAP, LEAST_POLICIES, SMALL

SHOWN = 5  # each way
SMALL_SHOWN = 3  # each way
TITLE = "Segments that move most"


def moving_segments(build: Build) -> Section | None:
    segments = build.segments
    if segments is None or build.dislocation is None or not build.dislocation.current_premium:
        return None
    overall = f"the book's change in the manual, {CHANGE.show(build.dislocation.change)}"
    if segments.empty:
        gap = f"{LEAST_GAP * 100:.0f} points"
        return Section(
            TITLE, [f"No segment of {LEAST_POLICIES} or more policies was found {gap} or more from {overall}."]
        )
    sentences = [
        f"These groups of risks stand furthest from {overall}. They were found by searching combinations of up to "
        "three variables, and they may overlap."
    ]
    if build.plan.cap and build.dislocation.capped:
        sentences.append(
            "New business sees the change in the manual. A renewal sees its whole policy's change, under the cap."
        )
    if build.current:
        sentences.append(
            "Each reason is a table's or a rule's effect on the segment's premium, and they compound to the change. "
            "An interaction includes its variables' own tables."
        )
    else:
        sentences.append("Only the current premium is known, not the current plan, so no reasons can be given.")
    blocks: list[Block] = [" ".join(sentences), *_tables(build, segments)]
    return Section(TITLE, blocks)


def reasons_in_words(build: Build, reasons: dict[str, float]) -> str:
    """`Sprinklers +12.0%, Territory +3.1%, all else -0.4%`."""
    titles = {name: stage_title(build, name) for name in reasons}
    titles[ALL_ELSE] = ALL_ELSE if len(reasons) > 1 else "Base rate and small changes"
    return ", ".join(
        f"{titles[name]} {CHANGE.show(effect)}" for name, effect in reasons.items() if CHANGE.number(effect)
    )


def _tables(build: Build, segments: pd.DataFrame) -> Iterator[PrintedTable]:
    for is_small, most in ((False, SHOWN), (True, SMALL_SHOWN)):
        for is_higher, word in ((True, "highest"), (False, "lowest")):
            found = segments[(segments["small"] == is_small) & (segments["higher"] == is_higher)]
            found = found.sort_values("change", ascending=not is_higher, kind="stable")
            if len(found):
                subject = f"Small segments, of under {SMALL:.0%} of the risks," if is_small else "Segments"
                shown = _table(build, found.head(most), f"{subject} with the {word} change", _others(found.iloc[most:]))
                yield shown


def _table(build: Build, found: pd.DataFrame, title: str, notes: list[str]) -> PrintedTable:
    why = found["reasons"].map(lambda reasons: reasons_in_words(build, reasons) or None)
    shown = columns(
        found.assign(why=why),
        segment=("Segment", TEXT),
        policies=("Policies", COUNT),
        current=("Current premium", WHOLE_MONEY),
        change=("Manual change" if "capped_change" in found else "Change", CHANGE),
        capped_change=("At renewal", CHANGE),
        why=("Why", TEXT),
    )
    return PrintedTable(shown, title, notes=notes)


def _others(rest: pd.DataFrame) -> list[str]:
    if rest.empty:
        return []
    changes = " to ".join(dict.fromkeys(CHANGE.show(each) for each in rest["change"].iloc[[0, -1]]))
    return [f"The search found {counted(len(rest), 'more such segment')}, at {changes}."]
