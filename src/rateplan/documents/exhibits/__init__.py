"""The exhibits: the support for a filing."""

from rateplan.diagnosed import Build
from rateplan.documents.assembly import Part, assemble, record_of_inputs
from rateplan.documents.dislocation import full_dislocation
from rateplan.documents.excerpts import with_excerpts
from rateplan.documents.exhibits.checks import plan_checks
from rateplan.documents.exhibits.credibility import credibility
from rateplan.documents.exhibits.data import data_exhibit
from rateplan.documents.exhibits.derivation import derivation
from rateplan.documents.exhibits.factors import factors
from rateplan.documents.exhibits.marginal_premium import marginal_premium
from rateplan.documents.exhibits.memorandum import memorandum
from rateplan.documents.exhibits.minimum_premium import minimum_premium
from rateplan.documents.exhibits.models import model_support
from rateplan.documents.exhibits.off_balance import off_balance
from rateplan.documents.exhibits.profiles import premium_profiles
from rateplan.documents.exhibits.rate_information import rate_information
from rateplan.documents.exhibits.selections import sources_and_selections
from rateplan.documents.exhibits.zones import zones
from rateplan.documents.loss_ratios import loss_ratios
from rateplan.documents.reconciliation import reconciliation
from rateplan.documents.redline import redline
from rateplan.documents.review.models import significance
from rateplan.documents.review.validation import validation
from rateplan.documents.view import Document
from rateplan.documents.withholding import in_public

EXHIBITS: tuple[Part, ...] = (
    memorandum,
    rate_information,
    full_dislocation,
    premium_profiles,
    sources_and_selections,
    factors,
    marginal_premium,
    minimum_premium,
    zones,
    data_exhibit,
    model_support,
    credibility,
    significance,
    validation,
    derivation,
    reconciliation,
    off_balance,
    loss_ratios,
    plan_checks,
    redline,
    record_of_inputs,
)


def exhibits(build: Build) -> Document:
    document = assemble(build, "Filing Exhibits", map(in_public, EXHIBITS), section_word="Exhibit")
    return with_excerpts(document, "exhibits.xlsx")
