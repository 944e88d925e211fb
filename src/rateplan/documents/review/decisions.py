"""What needs a decision: the policies that reach the cap, then what the plan checks found."""

from dataclasses import dataclass

from rateplan.diagnosed import Build
from rateplan.documents.formats import COUNT, SHARE, WHOLE_MONEY
from rateplan.documents.names import coverage_title, element_title, phrase
from rateplan.documents.review.links import CAP, DECISIONS, table_target
from rateplan.documents.view import Column, Linked, PrintedTable, Section

NOTHING = "The plan checks flagged nothing."
QUESTIONS = {  # by check, the most pressing first
    "misfit": "Trust an imported model that the data contradicts?",
    "reversal": "Accept a factor that runs against its trend?",
    "outside current to indicated": "Defend a selection beyond both the current factor and the model's?",
    "not estimated": "Select a factor that the model could not estimate?",
    "rising marginal charge": "Accept that more cover costs more for each unit?",
    "jump": "Soften a jump between bands?",
    "base": "Keep a base that is not 1.000?",
    "thin": "Trust a factor that rests on few claims?",
}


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
    return [*_about_the_cap(build), *_from_the_checks(build)]


def policies_capped(build: Build) -> float | None:
    """At the first renewal. None without a cap, or a premium for it to run from."""
    years = build.dislocation.cap_path if build.dislocation else None
    return None if years is None or years.empty else float(years["policies_capped"].iloc[0])


def _about_the_cap(build: Build) -> list[Question]:
    if not (count := policies_capped(build)):
        return []
    assert build.dislocation is not None
    assert build.dislocation.cap_path is not None
    first = build.dislocation.cap_path.iloc[0]
    currency = build.spec.documents.currency
    amounts = {"increases": first["held_back"], "decreases": first["kept_on"]}
    held = phrase(f"{WHOLE_MONEY.show(amount, currency)} of {way}" for way, amount in amounts.items() if amount)
    finding = (
        f"{COUNT.show(count)} of the policies ({SHARE.show(count / build.dislocation.policies)}) stop short of their "
        f"new premium. In the first year, it holds back {held}."
    )
    return [Question(asked="Accept what the cap holds back?", subject="The cap", target=CAP, finding=finding)]


def _from_the_checks(build: Build) -> list[Question]:
    plan = build.plan
    order = {check: position for position, check in enumerate(QUESTIONS)}
    ranked = build.checks.sort_values("check", key=lambda names: names.map(order), kind="stable")
    targets = {(owner, page.first.name): table_target(page.name) for page in plan.pages for owner in page.tables}
    found = []
    for _, flags in ranked.groupby(["check", "table"], sort=False):
        first = flags.iloc[0]
        owner = f"{coverage_title(plan, first['coverage'])}, " if len(plan.coverages) > 1 else ""
        others = f" There are {len(flags):,} such flags." if len(flags) > 1 else ""
        question = Question(
            asked=QUESTIONS.get(first["check"], first["check"]),
            subject=element_title(plan, first["table"]),
            target=targets.get((first["coverage"], first["table"]), DECISIONS),
            finding=f"{owner}{first['cell']}: {first['message']}{others}",
        )
        found.append(question)
    return found
