"""What a reviewer may question, and what has been looked at and accepted."""

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.formats import TEXT, WHOLE_MONEY
from rateplan.documents.names import coverage_title, element_title
from rateplan.documents.view import Block, Column, PrintedTable, Section, columns
from rateplan.plan.plan import Plan
from rateplan.rating.quoting import unknown_notes

MAX_FLAGS = 100
CHECKED = (
    "The tables were checked for reversals, rising marginal charges, jumps between bands, thin and unestimated cells, "
    "selections outside the range from current to indicated, and curves that stand off the model. Where the inputs "
    "allow, the plan was checked for how it sorts risks, its loss ratios, what its cap hides, and segments whose "
    "claims are far from expected."
)
AT_STAKE = "At stake is a rough measure of the premium that would move if the finding were acted on."


def plan_checks(build: Build) -> Section:
    checks = build.checks
    blocks: list[Block] = [CHECKED if len(checks) else f"{CHECKED} Nothing was flagged."]
    blocks += [
        f"In the {source}, {note}"
        for source, rows in build.unknown_rows.items()
        for note in unknown_notes(build.plan, rows)
    ]
    groups = {"Flagged": checks[~checks["accepted"]], "Flagged and accepted": checks[checks["accepted"]]}
    blocks += [_flags(build.plan, title, flags) for title, flags in groups.items() if len(flags)]
    return Section("Plan checks", [*blocks, *build.plan_checks.unused_acceptances])


def flag_places(plan: Plan, flags: pd.DataFrame) -> list[str]:
    """Each flag's coverage, table and cell, in words."""
    places = []
    for coverage, table, cell in flags[["coverage", "table", "cell"]].to_numpy():
        owner = coverage_title(plan, coverage) if coverage and len(plan.coverages) > 1 else ""
        place = f"{element_title(plan, table)}, at {cell}" if table else cell
        places.append(": ".join(filter(None, [owner, place])) or "Whole plan")
    return places


def _flags(plan: Plan, title: str, flags: pd.DataFrame) -> PrintedTable:
    first = flags.head(MAX_FLAGS)
    shown = [
        Column("Flag", first["check"].str.capitalize() + ". " + flag_places(plan, first)),
        *columns(
            first.assign(reason=first["reason"].where(first["accepted"])),
            message=("Finding", TEXT),
            premium=("At stake", WHOLE_MONEY),
            reason=("Reason for accepting", TEXT),
        ),
    ]
    notes = [AT_STAKE] if first["premium"].notna().any() else []
    if len(flags) > MAX_FLAGS:
        notes.append(f"The first {MAX_FLAGS} of {len(flags):,}. summary.json has all.")
    return PrintedTable(shown, title, notes=notes)
