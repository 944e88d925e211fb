"""What needs a decision: the policies at the cap, and the plan checks' flags that the spec has not accepted."""

import math
from dataclasses import dataclass

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.exhibits.checks import AT_STAKE, flag_places
from rateplan.documents.formats import COUNT, SHARE, WHOLE_MONEY
from rateplan.documents.review.links import CAP, DECISIONS, table_target
from rateplan.documents.view import Block, Column, Linked, PrintedTable, Section

NOTHING = "The plan checks flagged nothing that needs a decision."
HOW_TO_ANSWER = (
    "To change a factor, use review.xlsx or the command rateplan review. To accept a flag, list it with a reason "
    "under checks in the spec."
)


@dataclass(frozen=True, kw_only=True)
class Question:
    asked: str
    subject: str  # the cell, the coverage or the rule that it is about
    target: str  # the name of the subject's section
    finding: str
    at_stake: float = math.nan
    reason: str = ""  # for which it is accepted, if it is


def decisions(build: Build) -> Section | None:
    unanswered = questions(build)
    accepted = _from_flags(build, build.checks[build.checks["accepted"]])
    if not (unanswered or accepted):
        return None
    blocks: list[Block] = [_table(unanswered), HOW_TO_ANSWER] if unanswered else [NOTHING]
    settled = [Section("Accepted", [_table(accepted)], look="folded")] if accepted else []
    return Section("Decisions", blocks, settled, name=DECISIONS)


def questions(build: Build) -> list[Question]:
    """The most pressing first. Policies at the cap are one, even if they are too few for the checks to flag."""
    found = _from_flags(build, build.checks[~build.checks["accepted"]])
    count = policies_capped(build)
    if count and build.dislocation and "cap" not in set(build.checks["check"]):
        share = SHARE.show(count / build.dislocation.policies)
        finding = f"At renewal, {COUNT.show(count)} of the policies ({share}) stop short of their new premium."
        found.append(Question(asked="Accept what the cap holds back?", subject="The cap", target=CAP, finding=finding))
    return found


def policies_capped(build: Build) -> float | None:
    """At the first renewal. None without a cap, or a premium for it to run from."""
    years = build.dislocation.cap_path if build.dislocation else None
    return None if years is None or years.empty else float(years["policies_capped"].iloc[0])


def _from_flags(build: Build, flags: pd.DataFrame) -> list[Question]:
    plan = build.plan
    targets = {(owner or "", page.first.name): table_target(page.name) for page in plan.pages for owner in page.tables}
    found = []
    for flag, place in zip(flags.to_dict("records"), flag_places(plan, flags), strict=True):
        is_cap = flag["check"] == "cap"
        question = Question(
            asked=flag["question"],
            subject="The cap" if is_cap else place,
            target=CAP if is_cap else targets.get((flag["coverage"], flag["table"]), DECISIONS),
            finding=flag["message"],
            at_stake=flag["premium"],
            reason=flag["reason"],
        )
        found.append(question)
    return found


def _table(found: list[Question]) -> PrintedTable:
    subjects = [each.subject if each.target == DECISIONS else Linked.whole(each.subject, each.target) for each in found]
    shown = [
        Column("About", subjects),
        Column("Question", [each.asked for each in found]),
        Column("What was found", [each.finding for each in found]),
    ]
    notes = []
    if not all(math.isnan(each.at_stake) for each in found):
        shown.append(Column("At stake", [each.at_stake for each in found], WHOLE_MONEY))
        notes.append(AT_STAKE)
    if any(each.reason for each in found):
        shown.append(Column("Accepted because", [each.reason for each in found]))
    return PrintedTable(shown, notes=notes)
