"""The review page, for a meeting with underwriters."""

from rateplan.diagnosed import Build
from rateplan.documents.assembly import Part, assemble
from rateplan.documents.dislocation import dislocation_without_segments
from rateplan.documents.loss_ratios import loss_ratios
from rateplan.documents.review.minimum_bias import minimum_bias
from rateplan.documents.review.models import residuals, significance, suggestions
from rateplan.documents.review.opening import needs_a_decision, what_changed, who_is_affected
from rateplan.documents.review.tables import tables
from rateplan.documents.review.validation import validation
from rateplan.documents.view import Document

PARTS: tuple[Part, ...] = (
    what_changed,
    who_is_affected,
    needs_a_decision,
    tables,
    dislocation_without_segments,
    loss_ratios,
    validation,
    significance,
    residuals,
    minimum_bias,
    suggestions,
)


def review(build: Build) -> Document:
    return assemble(build, "Rate Review", PARTS, section_word="")
