"""The confidential file: the tables that the rate pages leave out, and in full each exhibit that would reveal them."""

from dataclasses import replace
from functools import wraps

from rateplan.diagnosed import Build
from rateplan.documents.assembly import Part, assemble
from rateplan.documents.confidential import disclosed, has_confidential_rates
from rateplan.documents.exhibits import EXHIBITS
from rateplan.documents.manual.as_filed import as_filed
from rateplan.documents.manual.examples import worked_examples
from rateplan.documents.manual.tables import confidential_tables
from rateplan.documents.view import Document, Section
from rateplan.documents.withholding import reveals

STATUS = "Confidential. File it apart from the rate pages and the exhibits."


def confidential_file(build: Build) -> Document:
    """Its tables and exhibits have the numbers that they have in the public documents."""
    filed = as_filed(build)
    parts: list[Part] = [confidential_tables, worked_examples] if has_confidential_rates(filed) else []
    pages = assemble(filed, "Confidential Pages", parts, section_word="Part")
    exhibits = assemble(build, "Exhibits", map(_in_full, EXHIBITS), section_word="Exhibit")
    return replace(
        pages,
        sections=[*pages.sections, *(each for each in exhibits.sections if each.blocks or each.sections)],
        facts={"Status": STATUS, **pages.facts},
        header=["CONFIDENTIAL", *pages.header],
    )


def _in_full(part: Part) -> Part:
    """An exhibit that is public already only holds its place in the numbering."""

    @wraps(part)
    def full(build: Build) -> Section | str | None:
        made = part(disclosed(build))
        return Section(made.title) if isinstance(made, Section) and not reveals(build, part) else made

    return full
