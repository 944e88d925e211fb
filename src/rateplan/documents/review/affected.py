"""Who is affected: the segments that move most and the spread of changes, with the rest of the dislocation folded."""

from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.dislocation import dislocation_without_segments
from rateplan.documents.review.links import AFFECTED, SEGMENTS
from rateplan.documents.segments import moving_segments
from rateplan.documents.view import Section


def who_is_affected(build: Build) -> Section | str:
    dislocation = dislocation_without_segments(build)
    if isinstance(dislocation, str):
        return dislocation
    spread, *details = dislocation.sections
    shown = [replace(segments, name=SEGMENTS)] if (segments := moving_segments(build)) else []
    totals = Section("Totals", dislocation.blocks, look="folded")
    folded = [replace(each, look="folded") for each in details]
    return Section("Who is affected", sections=[*shown, spread, totals, *folded], name=AFFECTED)
