"""The review page, for a meeting with underwriters."""

from rateplan.compiled import Build
from rateplan.documents.view import Document, Section


def review(build: Build) -> Document:
    return Document("Review", [Section("Tables", [page.name for page in build.plan.pages])], build.plan.name)
