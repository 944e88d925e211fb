"""What `documents.confidential` keeps out of the public documents.

An exhibit leaves out whatever `is_confidential`, and may print `WITHHELD` in its place. The confidential file prints
that exhibit again from `disclosed(build)`, in which nothing is confidential.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from rateplan.diagnosed import Build
from rateplan.impact.current_factors import current_base_factor, current_factors, current_whole_factors
from rateplan.plan.plan import Plan
from rateplan.spec.confidential_names import covers

WITHHELD = "Filed separately, as confidential."


def is_confidential(build: Build, name: str) -> bool:
    """Whether the numbers of the table or lookup of this name, or the mapping of this variable, are kept out."""
    plans: list[Plan] = [build.plan, build.current] if build.current else [build.plan]
    return any(covers(text, name, plans) for text in build.spec.documents.confidential)


def is_change_confidential(build: Build, name: str) -> bool:
    """Whether a table's change is kept out. A public table's is, if its restated current factors hold a secret one."""
    current = build.current
    if is_confidential(build, name):
        return True
    if current is None or not has_confidential(build):
        return False
    public = _without_confidential(build, current)
    return any(
        not np.allclose(
            restated(current, build.plan, owner, table, build.overlaps),
            restated(public, build.plan, owner, table, build.overlaps),
            rtol=1e-9,
            equal_nan=True,
        )
        for page in build.plan.pages
        if name in (page.name, page.first.name)
        for owner, table in page.tables.items()
        for restated in (current_factors, current_whole_factors)
    )


def is_base_factor_confidential(build: Build, coverage: str) -> bool:
    """Whether a coverage's restated current base rate holds a secret factor."""
    if build.current is None or not has_confidential(build):
        return False
    plans = (build.current, _without_confidential(build, build.current))
    whole, public = (current_base_factor(each, build.plan, coverage, build.overlaps) for each in plans)
    return not np.isclose(whole, public, rtol=1e-9, equal_nan=True)


def has_confidential(build: Build) -> bool:
    return bool(build.spec.documents.confidential)


def has_confidential_rates(build: Build) -> bool:
    """Whether a premium under the proposed plan reads anything confidential."""
    plan = build.plan
    names = [*(page.first.name for page in plan.pages), *(table.name for table in plan.lookups), *plan.used()]
    return has_confidential(build) and any(is_confidential(build, name) for name in names)


def disclosed(build: Build) -> Build:
    """The same build with nothing confidential. A copy keeps all that the build has already worked out."""
    opened = copy(build)
    vars(opened)["spec"] = build.spec.with_documents(confidential=[])
    return opened


def _without_confidential(build: Build, plan: Plan) -> Plan:
    """Only for reading its other tables, since its steps may name one that is gone."""
    names = {page.first.name for page in plan.pages}
    public = {name for name in names if not is_confidential(build, name)}
    coverages = [
        replace(each, tables=tuple(table for table in each.tables if table.name in public)) for each in plan.coverages
    ]
    step_tables = tuple(table for table in plan.step_tables if table.name in public)
    return replace(plan, coverages=tuple(coverages), step_tables=step_tables)
