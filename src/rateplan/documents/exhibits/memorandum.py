"""The actuary's own words, and a list of what is still to be written."""

import re

from rateplan.diagnosed import Build
from rateplan.documents.names import element_title, phrase
from rateplan.documents.view import Bullets, Column, PrintedTable, Section
from rateplan.impact.minimums import minimums

TOPICS = {
    "indication": "The indication",
    "data": "The data",
    "methods": "The methods",
    "limitations": "Limitations",
    "reliances": "Reliances",
    "signature": "Signature",
}


def memorandum(build: Build) -> Section:
    prose = build.spec.prose
    plan = build.plan
    texts = {title: getattr(prose, key).strip() for key, title in TOPICS.items()}
    sections = [Section(title, paragraphs(text)) for title, text in texts.items() if text]
    if explained := {element_title(plan, name): text for name, text in prose.variables.items() if text}:
        table = PrintedTable(
            [Column("Variable", list(explained)), Column("Why it bears on loss", list(explained.values()))]
        )
        sections.append(Section("The variables", [table]))
    sections.sort(key=lambda section: section.title == TOPICS["signature"])
    if missing := _missing(build):
        text = "Only the actuary can supply the following, each at its place in the spec."
        sections.append(Section("Still to be written", [text, Bullets(missing)]))
    return Section("Actuarial memorandum", sections=sections)


def paragraphs(text: str) -> list[str]:
    return [each for each in re.split(r"\n\s*\n", text.strip()) if each]


def _missing(build: Build) -> list[str]:
    prose = build.spec.prose
    variables = [build.plan.variables[name] for name in build.plan.used() if name not in build.plan.coverage_tests]
    missing = [f"{title} (prose: {key})" for key, title in TOPICS.items() if not getattr(prose, key).strip()]
    if undefined := [each.title for each in variables if not each.description]:
        missing.append(f"A definition of {phrase(undefined)} (variables: description)")
    if unexplained := [each.title for each in variables if not prose.variables.get(each.name)]:
        missing.append(f"The bearing on loss of {phrase(unexplained)} (prose: variables)")
    if minimums(build.plan, build.plan) and not prose.minimum_premium.strip():
        missing.append("The expenses that support the minimum premium (prose: minimum_premium)")
    if build.dislocation and build.spec.filing.indicated_change is None:
        missing.append("The overall indicated change (filing: indicated_change)")
    return missing
