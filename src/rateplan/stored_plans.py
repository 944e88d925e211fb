"""Opening a plan that a build has stored. This needs none of the code that compiles a spec, so it starts quickly."""

from pathlib import Path

from rateplan.files.reader import WORKBOOKS
from rateplan.plan.store import read_plan
from rateplan.rating_plan import RatingPlan


def is_stored_plan(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".json", *WORKBOOKS)


def open_stored_plan(path: Path) -> tuple[RatingPlan, tuple[Path, ...]]:
    """The plan of a plan.json, an output folder or an engine workbook, and the file that was read."""
    if path.is_dir():
        path = path / "plan.json"
    if path.suffix.lower() not in WORKBOOKS:
        return RatingPlan.of(read_plan(path)), (path,)
    from rateplan.workbooks.engine.reader import read_engine

    return RatingPlan.of(read_engine(path)), (path,)
