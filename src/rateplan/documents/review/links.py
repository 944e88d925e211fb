"""The names by which the page's sections refer to one another, and the views that its reader may choose."""

from rateplan.diagnosed import Build
from rateplan.documents.names import coverage_title

CHANGES = "changes"
AFFECTED = "affected"
SEGMENTS = "segments"
CAP = "affected run-off of the cap"
DECISIONS = "decisions"
ALL_TOGETHER = "All coverages"


def table_target(page_name: str) -> str:
    return f"table {page_name}"


def coverage_choices(build: Build) -> list[str]:
    """None for a plan of one coverage."""
    titles = [coverage_title(build.plan, each.name) for each in build.plan.coverages]
    return [ALL_TOGETHER, *titles] if len(titles) > 1 else []
