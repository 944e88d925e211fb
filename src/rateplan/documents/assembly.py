"""A document from its parts, under the filing's facts and the company's branding."""

import io
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from PIL import Image

from rateplan import __version__
from rateplan.diagnosed import Build
from rateplan.documents.numbering import labels_in_order, own_label
from rateplan.documents.view import Block, Column, Document, Logo, PrintedTable, Section
from rateplan.errors import InputError
from rateplan.plan.plan import Plan
from rateplan.plan.store import plan_fingerprint
from rateplan.spec.document_names import table_named
from rateplan.spec.documents import section_named

Part: TypeAlias = Callable[[Build], Section | str | None]
"""Makes one section. If an input is missing it gives a sentence that says which, and with nothing to say, None."""

FACTS = {
    "company": "Company",
    "state": "State",
    "program": "Program",
    "edition": "Edition",
    "new_business": "New business effective",
    "renewals": "Renewals effective",
}


def assemble(build: Build, title: str, parts: Iterable[Part], section_word: str = "Section") -> Document:
    """The spec's `omit` and `numbers` apply to a document that is filed, which is one with a `section_word`."""
    made = _as_filed(build, parts, section_word) if section_word else [part(build) for part in parts]
    plan = build.plan
    branding = build.spec.documents
    filing = {"program": plan.name} | plan.filing
    dates = [f"{FACTS[key]} {filing[key]}" for key in ("edition", "new_business", "renewals") if key in filing]
    return Document(
        title,
        [section for section in made if isinstance(section, Section)],
        subtitle=plan.name,
        facts=filing_facts(plan) | {"Plan fingerprint": plan_fingerprint(plan), "Made with": f"rateplan {__version__}"},
        header=[filing[key] for key in ("company", "state", "program") if key in filing],
        footer=[*dates, branding.footer] if branding.footer else dates,
        section_word=section_word,
        logo=_logo(branding.logo) if branding.logo else None,
        currency=branding.currency,
        left_out=[sentence for sentence in made if isinstance(sentence, str)],
    )


def filing_facts(plan: Plan) -> dict[str, str]:
    return {label: plan.filing[key] for key, label in FACTS.items() if key in plan.filing}


def is_omitted(build: Build, section: str) -> bool:
    """Whether the spec leaves out the section with this name or title."""
    return section_named(section) in build.spec.documents.omit


def _as_filed(build: Build, parts: Iterable[Part], word: str) -> list[Section | str | None]:
    """A part goes by its function's name, since some titles vary with the plan."""
    stated = build.spec.documents.numbers
    own = {section_named(text): number for text, number in stated.items() if not table_named(text, build.plan)}

    def trimmed(section: Section) -> Section:
        kept = [each for each in section.sections if each.label or not is_omitted(build, each.title)]
        return replace(section, sections=[numbered(trimmed(each)) for each in kept])

    def numbered(subsection: Section) -> Section:
        number = None if subsection.label else own.get(section_named(subsection.title))
        return replace(subsection, label=own_label(word, number)) if number else subsection

    sections = []
    numbers = []
    sentences = []
    for part in (part for part in parts if not is_omitted(build, part.__name__)):
        made = part(build)
        if not isinstance(made, Section):
            sentences.append(made)
        elif not is_omitted(build, made.title):
            sections.append(trimmed(made))
            numbers.append(own.get(section_named(part.__name__) or section_named(made.title)))
    within = (subsection.label for section in sections for subsection in section.sections)
    labelled_alike = [label for label in (*stated.values(), *within) if label.startswith(f"{word} ")]
    labels = labels_in_order(word, numbers, labelled_alike)
    return [*(replace(each, label=label) for each, label in zip(sections, labels, strict=True)), *sentences]


def record_of_inputs(build: Build) -> Section:
    """The input files and their fingerprints. Paths are left out, since a filing is public."""
    files = build.fingerprints
    blocks: list[Block] = [
        f"Made with rateplan {__version__}. The plan's fingerprint is {plan_fingerprint(build.plan)}: "
        "it changes with any number or rule that decides a premium."
    ]
    if files:
        hashes = [each[:24] for each in files.values()]
        blocks.append(PrintedTable([Column("Input", [path.name for path in files]), Column("SHA-256 begins", hashes)]))
    return Section("Record of inputs", blocks)


def _logo(path: Path) -> Logo:
    try:
        data = path.read_bytes()
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as picture:
            picture.load()
    except (OSError, Image.DecompressionBombError):
        raise InputError(f"{path}: the logo is not a readable PNG or JPEG picture. Save it as one.") from None
    return Logo(data, "png" if picture.format == "PNG" else "jpeg")
