"""Drop a variable: its tables leave the filed plan."""

import math
from dataclasses import replace

from rateplan.errors import InputError, listing
from rateplan.passes.lock import require_unlocked
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.plan.steps import named_tables
from rateplan.plan.trail import Entry
from rateplan.tables.table import Table, grid


def drop(plan: Plan, name: str, reason: str) -> Plan:
    if any(name in (each.variable, each.name) for each in plan.zonings):
        raise InputError(f"{name} is filed by zones. To drop it, remove the `zones` selection.")
    for table in (table for page in plan.pages for table in page.tables.values() if name in table.keys):
        require_unlocked(plan, table)
    owners = [each for each in plan.coverages if any(name in table.keys for table in each.tables)]
    if not owners:
        raise InputError(f"no coverage has a table of {name}, so there is nothing to drop.")
    for coverage in owners:
        tables = [table for table in coverage.tables if name in table.keys]
        rate = coverage.selected_rate * math.prod(_at_base(plan, coverage, table, name) for table in tables)
        summary = f"Dropped {listing(table.name for table in tables)}: the rate no longer depends on {name}."
        if any(table.referred for table in tables):
            summary += " Risks that were not offered there are now rated."
        plan = plan.with_coverage(replace(coverage, selected_rate=rate)).noting(
            Entry("drop", summary, reason, coverage.name, name)
        )
    return plan.without(name)


def _at_base(plan: Plan, coverage: Coverage, table: Table, name: str) -> float:
    """The factor that a table leaves behind when a variable is held at its base: 1, unless it was set by hand."""
    if table.name in named_tables(coverage.steps):
        raise InputError(f"a floor names {table.name}. Take it out of that step first.")
    left = set(
        table.unrounded(grid(table.keys | {name: (plan.variables[name].base,)}, plan.variables), "selected").round(12)
    )
    if len(left) > 1:
        raise InputError(f"the hand-set table {table.name} would still vary without {name}. Edit it under `tables`.")
    return float(left.pop())
