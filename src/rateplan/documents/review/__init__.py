"""The review page, for a meeting with underwriters."""

from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.assembly import Part, assemble
from rateplan.documents.confidential import disclosed, has_confidential
from rateplan.documents.loss_ratios import loss_ratios
from rateplan.documents.review.affected import who_is_affected
from rateplan.documents.review.changes import what_changes
from rateplan.documents.review.decisions import decisions
from rateplan.documents.review.links import coverage_choices
from rateplan.documents.review.minimum_bias import minimum_bias
from rateplan.documents.review.models import residuals, significance, suggestions
from rateplan.documents.review.opening import opening
from rateplan.documents.review.tables import tables
from rateplan.documents.review.validation import validation
from rateplan.documents.table_changes import table_changes
from rateplan.documents.view import Document, Section

DIAGNOSTICS: tuple[Part, ...] = (validation, significance, residuals, minimum_bias, suggestions)


def review(build: Build) -> Document:
    build = disclosed(build) if has_confidential(build) else build  # the page is for the company alone
    changes = table_changes(build)  # each keeps its figures, so the parts share them
    parts: list[Part] = [
        lambda build: opening(build, changes),
        who_is_affected,
        decisions,
        lambda build: what_changes(build, changes),
        lambda _: tables(changes),
        loss_ratios,
    ]
    document = assemble(build, "Rate Review", parts, section_word="")
    diagnostics = assemble(build, "", DIAGNOSTICS, section_word="")
    sections = list(document.sections)
    if diagnostics.sections:
        text = "How well the models fit, and how far they can be trusted. No premium is decided here."
        folded = [replace(each, look="folded") for each in diagnostics.sections]
        sections.append(Section("For the actuary", [text], folded, name="diagnostics", look="technical"))
    left_out = [*document.left_out, *diagnostics.left_out]
    return replace(document, sections=sections, left_out=left_out, choices=coverage_choices(build))
