"""Apply one of the spec's selections."""

from collections.abc import Callable, Sequence

from rateplan.errors import InputError, listing
from rateplan.passes.judgment import limit, move, set_cells
from rateplan.passes.limit_change import limit_change
from rateplan.passes.refit import refit
from rateplan.passes.selecting import Evidence, Selected, Subject
from rateplan.passes.shape import monotone, smooth
from rateplan.passes.shrink import shrink
from rateplan.plan.plan import Plan, variable_names
from rateplan.plan.steps import named_tables
from rateplan.plan.trail import Entry
from rateplan.plan.variables import Continuous
from rateplan.spec.revision import SelectionSpec
from rateplan.spec.tables import nested_factors

SELECTIONS: dict[str, Callable[[Subject, SelectionSpec], Selected]] = {
    "set": set_cells,
    "move": move,
    "limit": limit,
    "limit_change": limit_change,
    "monotone": monotone,
    "smooth": smooth,
    "shrink": shrink,
}


def select(plan: Plan, selection: SelectionSpec, evidence: Evidence) -> Plan:
    if selection.drop:
        return _drop(plan, selection.drop, selection.reason)
    owners = [plan.coverage(name) for name in selection.coverage or plan.base_rates]
    name = plan.find_table(str(selection.table), tuple(table for owner in owners for table in owner.tables)).name
    for owner in owners:
        if table := owner.table(name):
            subject = Subject(plan, owner, table, evidence)
            plan = subject.record(SELECTIONS[selection.action](subject, selection), selection.action, selection.reason)
        elif selection.coverage:
            raise InputError(f"{owner.name} has no table {name}. Take it out of `coverage`.")
    return plan


def refit_changed(before: Plan, plan: Plan, selection: SelectionSpec, evidence: Evidence) -> Plan:
    """Refit each coverage that a selection reached."""
    assert evidence.experience
    reached = {entry.coverage for entry in plan.trail[len(before.trail) :]}
    for name in plan.base_rates:
        if name in reached:
            plan = refit(plan, plan.coverage(name), evidence.experience, selection.reason or "Follows the review.")
    return plan


def selected_points(plan: Plan, selections: Sequence[SelectionSpec]) -> dict[str, list[float]]:
    """The amounts that `set` selections name, which must therefore be points of their curves."""
    points: dict[str, list[float]] = {}
    for selection in selections:
        names = variable_names(selection.table or "")
        if selection.set and plan.variables.keys() >= set(names):
            for typed in nested_factors(selection.set, names):
                for variable in (plan.variables[name] for name in names):
                    if isinstance(variable, Continuous):
                        points.setdefault(variable.name, []).append(variable.key(typed.keys[variable.name]))
    return points


def _drop(plan: Plan, name: str, reason: str) -> Plan:
    dropped = {each.name: [table.name for table in each.tables if name in table.keys] for each in plan.coverages}
    if not any(dropped.values()):
        raise InputError(f"no coverage has a table of {name}, so there is nothing to drop.")
    for coverage in plan.coverages:
        if floored := set(named_tables(coverage.steps)).intersection(dropped[coverage.name]):
            raise InputError(f"a floor names {listing(floored)}. Take it out of that step first.")
    variable, plan = plan.variables[name], plan.without(name)
    for owner, tables in dropped.items():
        summary = f"Dropped {listing(tables)}: every risk is rated at {name} {variable.label(variable.base)}."
        plan = plan.noting(Entry("drop", summary, reason, owner, name)) if tables else plan
    return plan
