"""The change in base rate that goes with the changes in restated factors."""

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.confidential import WITHHELD, is_base_factor_confidential
from rateplan.documents.formats import CHANGE, fixed
from rateplan.documents.names import coverage_title
from rateplan.documents.view import Block, Column, PrintedTable
from rateplan.impact.changes import base_rate_places
from rateplan.impact.counterparts import counterparts
from rateplan.impact.current_factors import current_base_factor

TITLE = "Base rate, on the proposed bases"
NOTE = (
    "Restated: the current base rate times the current factors of the proposed base risk. The changes in factors are "
    "measured from that risk too, so they compound with the change in this table."
)


def restated_base_rates(build: Build) -> list[Block]:
    """One table, or none if restating the current factors leaves every base rate as it is."""
    current = build.current
    if current is None:
        return []
    plan = build.plan
    paired = counterparts(current, plan)
    factors = pd.Series(
        {name: current_base_factor(current, plan, name, build.overlaps) for name in paired}, dtype=float
    )
    factors = factors[factors.notna() & (factors != 1)]
    if factors.empty:
        return []
    if any(is_base_factor_confidential(build, name) for name in factors.index):
        return [f"{TITLE}: {WITHHELD}"]
    restated = factors * [current.base_rates[paired[name].name] for name in factors.index]
    proposed = pd.Series(plan.base_rates)[factors.index]
    formats = [fixed(base_rate_places(plan, rate)) for rate in proposed]
    columns = [
        Column("Coverage", [coverage_title(plan, name) for name in factors.index]),
        Column("Current factor of the proposed base risk", factors, fixed(4)),
        Column("Current, restated", restated, formats),
        Column("Proposed", proposed, formats),
        Column("Change", proposed / restated.where(restated > 0) - 1, CHANGE),
    ]
    return [PrintedTable(columns if len(plan.coverages) > 1 else columns[1:], TITLE, notes=[NOTE])]
