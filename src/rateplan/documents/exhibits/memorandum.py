"""The actuary's own words, and a list of what is still to be written."""

import re

from rateplan.compiled import Build
from rateplan.documents.names import element_title
from rateplan.documents.view import Block, Bullets, Column, Section, Table
from rateplan.errors import listing

TOPICS = {
    "indication": "The indication",
    "data": "The data",
    "methods": "The methods",
    "limitations": "Limitations",
    "reliances": "Reliances",
    "signature": "Signature",
}


def memorandum(build: Build) -> Section:
    prose, plan = build.spec.prose, build.plan
    texts = {title: getattr(prose, key).strip() for key, title in TOPICS.items()}
    sections = [Section(title, re.split(r"\n\s*\n", text)) for title, text in texts.items() if text]
    if explained := {element_title(plan, name): text for name, text in prose.variables.items() if text}:
        table = Table([Column("Variable", list(explained)), Column("Why it bears on loss", list(explained.values()))])
        sections.insert(len(sections) - bool(texts["Signature"]), Section("The variables", [table]))
    missing = [f"{title} (prose: {key})" for key, title in TOPICS.items() if not texts[title]]
    if unexplained := [plan.variables[name].title for name in plan.used() if not prose.variables.get(name)]:
        missing.append(f"Why each of these bears on loss: {listing(unexplained, len(unexplained))} (prose: variables)")
    if build.dislocation and build.spec.filing.indicated_change is None:
        missing.append("The overall indicated change (filing: indicated_change)")
    blocks: list[Block] = [
        "Only the actuary can supply the following, each at its place in the spec.",
        Bullets(missing),
    ]
    return Section("Actuarial memorandum", sections=sections + [Section("Still to be written", blocks)] * bool(missing))
