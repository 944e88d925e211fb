"""Which exhibits could give a confidential number away, and so move to the confidential file.

An exhibit that is not listed here is taken to reveal one. A new exhibit therefore leaks nothing by default.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from rateplan.diagnosed import Build
from rateplan.documents.assembly import Part
from rateplan.documents.confidential import WITHHELD, disclosed, has_confidential, is_confidential
from rateplan.documents.view import Section
from rateplan.spec.documents import section_named

OF_TOTALS = (  # they print no table's numbers, and no one risk's or level's premium
    "actuarial_memorandum",
    "rate_information",
    "percent_change",
    "change_in_amount",
    "roll_up_by_element",
    "change_by_coverage",
    "run_off_of_the_cap",
    "position_against_competitors",
    "from_the_source_files_to_the_fits",
    "reconciliation",
    "off_balance",
    "expected_loss_ratios",
    "record_of_inputs",
)
BY_TABLE = ("factors", "marginal_premium", "redline")  # they leave out each table that `is_confidential` themselves
BY_SUBSECTION = ("dislocation",)


def _models_reveal(build: Build) -> bool:
    modelled = [each for each in build.plan.coverages if each.models]
    tables = [table.name for each in modelled for table in each.tables]
    variables = [name for each in modelled for model in each.models for name in model.variables]
    return any(is_confidential(build, name) for name in (*tables, *variables))


def _zones_reveal(build: Build) -> bool:
    return any(is_confidential(build, name) for each in build.plan.zonings for name in (each.name, each.variable))


def _selections_reveal(build: Build) -> bool:
    return _zones_reveal(build) or any(is_confidential(build, each.table) for each in build.plan.trail if each.table)


REVEALS_IF: dict[str | None, Callable[[Build], bool]] = {
    "model_support": _models_reveal,
    "credibility_and_smoothing": _models_reveal,
    "significance": _models_reveal,
    "validation": _models_reveal,
    "from_coefficients_to_tables": _models_reveal,
    "grouping_into_zones": _zones_reveal,
    "sources_and_selections": _selections_reveal,
}


def reveals(build: Build, part: Part) -> bool:
    """Whether the whole exhibit may hold a confidential number."""
    name = section_named(part.__name__)
    if not has_confidential(build) or name in OF_TOTALS:
        return False
    return REVEALS_IF.get(name, has_confidential)(build)


def in_public(part: Part) -> Part:
    """The exhibit without what is confidential. It keeps its title and its place, and so its number."""
    name = section_named(part.__name__)

    @wraps(part)
    def public(build: Build) -> Section | str | None:
        if not reveals(build, part):
            return part(build)
        if name in BY_TABLE and (section := part(build)):
            return section
        whole = part(disclosed(build))
        if not isinstance(whole, Section):
            return whole
        if name not in BY_SUBSECTION:
            return _withheld(whole)
        kept = [each if section_named(each.title) in OF_TOTALS else _withheld(each) for each in whole.sections]
        return replace(whole, sections=kept)

    return public


def _withheld(section: Section) -> Section:
    return Section(section.title, [WITHHELD], label=section.label)
