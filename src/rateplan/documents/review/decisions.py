"""What needs a decision: the flags of the plan checks that the spec has not accepted."""

from dataclasses import dataclass

from rateplan.diagnosed import Build
from rateplan.documents.exhibits.checks import flag_places
from rateplan.documents.review.links import CAP, DECISIONS, table_target
from rateplan.documents.view import Column, Linked, PrintedTable, Section

NOTHING = "The plan checks flagged nothing that needs a decision."


@dataclass(frozen=True, kw_only=True)
class Question:
    asked: str
    subject: str  # the title of the table or the rule that it is about
    target: str  # the name of the subject's section
    finding: str

    @property
    def in_words(self) -> str:
        return f"{self.asked} {self.subject}: {self.finding}"


def decisions(build: Build) -> Section | None:
    if not (found := questions(build)):
        return None
    shown = [
        Column("About", [Linked.whole(each.subject, each.target) for each in found]),
        Column("Question", [each.asked for each in found]),
        Column("What was found", [each.finding for each in found]),
    ]
    text = "The most pressing come first. To change a factor, type it into review.xlsx."
    return Section("Decisions", [text, PrintedTable(shown)], name=DECISIONS)


def questions(build: Build) -> list[Question]:
    """The most pressing first."""
    plan = build.plan
    flags = build.checks[~build.checks["accepted"]]
    targets = {(owner or "", page.first.name): table_target(page.name) for page in plan.pages for owner in page.tables}
    found = []
    for flag, place in zip(flags.to_dict("records"), flag_places(plan, flags), strict=True):
        is_cap = flag["check"] == "cap"
        question = Question(
            asked=flag["question"],
            subject="The cap" if is_cap else place,
            target=CAP if is_cap else targets.get((flag["coverage"], flag["table"]), DECISIONS),
            finding=flag["message"],
        )
        found.append(question)
    return found


def policies_capped(build: Build) -> float | None:
    """At the first renewal. None without a cap, or a premium for it to run from."""
    years = build.dislocation.cap_path if build.dislocation else None
    return None if years is None or years.empty else float(years["policies_capped"].iloc[0])
