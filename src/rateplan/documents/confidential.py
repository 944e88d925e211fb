"""What `documents.confidential` keeps out of the public documents.

An exhibit leaves out whatever `is_confidential`, and may print `WITHHELD` in its place. The confidential file prints
that exhibit again from `disclosed(build)`, in which nothing is confidential.
"""

from copy import copy

from rateplan.diagnosed import Build
from rateplan.plan.plan import Plan, variable_names
from rateplan.spec.document_names import confidential_named

WITHHELD = "Filed separately, as confidential."


def is_confidential(build: Build, name: str) -> bool:
    """Whether the numbers of a table or a lookup, or the mapping of a variable, are kept out. `name` is any of those.

    An interaction that adjusts a confidential table is confidential too, since its whole factor would reveal it.
    """
    variables = set(variable_names(name.partition(" (")[0]))  # a page's name may end in its coverages
    return any(set(variable_names(named)) <= variables for named in _named(build))


def has_confidential(build: Build) -> bool:
    return bool(build.spec.documents.confidential)


def has_confidential_rates(build: Build) -> bool:
    """Whether a premium under the proposed plan reads anything confidential."""
    plan = build.plan
    names = [*(page.first.name for page in plan.pages), *(table.name for table in plan.lookups), *plan.used()]
    return has_confidential(build) and any(is_confidential(build, name) for name in names)


def disclosed(build: Build) -> Build:
    """The same build with nothing confidential. A copy keeps all that the build has already worked out."""
    documents = build.spec.documents.model_copy(update={"confidential": []})
    opened = copy(build)
    vars(opened)["spec"] = build.spec.model_copy(update={"documents": documents})
    return opened


def _named(build: Build) -> set[str]:
    plans: list[Plan] = [build.plan, build.current] if build.current else [build.plan]
    return {name for text in build.spec.documents.confidential for name in confidential_named(text, plans)}
