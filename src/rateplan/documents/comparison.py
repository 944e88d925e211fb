"""Two plans side by side, and with a book the whole dislocation."""

from rateplan.diagnosed import Build
from rateplan.documents import redline as redlines
from rateplan.documents.assembly import assemble, record_of_inputs
from rateplan.documents.dislocation import full_dislocation
from rateplan.documents.excerpts import with_excerpts
from rateplan.documents.exhibits.profiles import premium_profiles
from rateplan.documents.exhibits.rate_information import rate_information
from rateplan.documents.loss_ratios import loss_ratios
from rateplan.documents.view import Document, Section
from rateplan.documents.withholding import in_public


def comparison(build: Build) -> Document:
    on_book = (rate_information, full_dislocation, loss_ratios) if build.dislocation else (_needs_book,)
    parts = [redline, *on_book, premium_profiles, record_of_inputs]
    document = assemble(build, "Comparison of Plans", map(in_public, parts))
    return with_excerpts(document, "comparison.xlsx")


def redline(build: Build) -> Section | str:
    """In full, since a comparison has no exhibit of factors."""
    return redlines.redline(build, in_full=True)


def _needs_book(_: Build) -> str:
    return "No dislocation: --book would bring it in."
