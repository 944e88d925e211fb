"""Locked tables, which no selection or reviewer may change. `Table.locked` says whether a table is one.

A table that has all of a locked table's variables could undo it, so it is locked too, unless the spec frees it.
"""

from collections.abc import Sequence
from dataclasses import replace

from rateplan.errors import InputError, listing, located
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.plan.steps import named_tables
from rateplan.spec.tables import Lock
from rateplan.tables.table import Table


def lock_tables(plan: Plan, locks: Sequence[Lock]) -> Plan:
    """The tabulated plan, with the spec's locks on its tables."""
    stated: dict[tuple[str | None, str], bool] = {}  # by coverage and table; None for a table that a step applies
    for lock in locks:
        with located(lock.place):
            stated |= dict.fromkeys(_locked_by(plan, lock), lock.is_locked)
    step_tables = tuple(replace(table, locked=stated.get((None, table.name), False)) for table in plan.step_tables)
    plan = replace(plan, step_tables=step_tables)
    for coverage in plan.coverages:
        stepped = named_tables((*coverage.steps, *plan.steps))
        locked = [table for table in step_tables if table.locked and table.name in stepped]
        locked += [table for table in coverage.tables if stated.get((coverage.name, table.name))]
        tables = [
            replace(table, locked=stated.get((coverage.name, table.name), any(_undoes(table, each) for each in locked)))
            for table in coverage.tables
        ]
        plan = plan.with_coverage(replace(coverage, tables=tuple(tables)))
    return plan


def require_unlocked(plan: Plan, table: Table) -> None:
    """Refuse a change to a locked table, and say how to free it."""
    if not table.locked:
        return
    others = (each for page in plan.pages for each in page.tables.values() if each.locked and each.name != table.name)
    if cause := next((each for each in others if _undoes(table, each) and not _undoes(each, table)), None):
        raise InputError(
            f"this would change {table.name}, which is locked so that it cannot undo the locked table {cause.name}. "
            f'Leave it as it is or, to free it, give "{table.name}" `locked: false` under `tables`.'
        )
    raise InputError(
        f"this would change {table.name}, which is locked. Leave it as it is or, to free it, give it `locked: false` "
        "under `tables`."
    )


def _undoes(table: Table, locked: Table) -> bool:
    return table.keys.keys() >= locked.keys.keys()


def _locked_by(plan: Plan, lock: Lock) -> list[tuple[str | None, str]]:
    """The coverages and names of the tables that a lock is on."""
    coverages = [coverage for coverage in plan.coverages if coverage.name in lock.coverages]
    every = (*plan.step_tables, *(table for coverage in coverages for table in coverage.tables))
    found = plan.find_table(lock.table, every)
    if found in plan.step_tables:
        return [(None, found.name)]
    owners = [coverage for coverage in coverages if coverage.table(found.name)]
    for coverage in owners if lock.is_locked else ():
        _require_as_typed(coverage, found.name)
    return [(coverage.name, found.name) for coverage in owners]


def _require_as_typed(coverage: Coverage, name: str) -> None:
    """A hand-set table is multiplied by any term that a model has on the same variables."""
    table = coverage.table(name)
    if table and not table.typed and any(each.name == name for each in coverage.given):
        models = [model.name for model in coverage.models if set(model.variables) & table.keys.keys()]
        raise InputError(
            f"{name} is locked, but would not be filed as typed, since the terms of {listing(models)} would multiply "
            f"it. Take {listing(table.keys)} out of the model, and keep the table as its `offset`."
        )
