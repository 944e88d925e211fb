"""Apply one of the spec's selections."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rateplan.errors import InputError
from rateplan.passes.lock import require_unlocked
from rateplan.passes.zoned_tables import by_level
from rateplan.plan.plan import Plan, variable_names
from rateplan.selections.drop import drop
from rateplan.selections.extension import from_the_limit, to_the_limit
from rateplan.selections.keep_totals import keep_totals
from rateplan.selections.limit import limit
from rateplan.selections.limit_change import ChangeLimit
from rateplan.selections.monotone import monotone
from rateplan.selections.move import move
from rateplan.selections.refit import refit
from rateplan.selections.set_cells import set_cells
from rateplan.selections.shrink import shrink
from rateplan.selections.smoothing import smooth
from rateplan.selections.subject import Evidence, Selected, Subject
from rateplan.selections.zones import zones
from rateplan.spec.revision import SelectionSpec
from rateplan.spec.tables import nested_factors
from rateplan.tables.table import table_name
from rateplan.tables.variables import Continuous

SELECTIONS: dict[str, Callable[[Subject, SelectionSpec], Selected]] = {
    "set": set_cells,
    "move": move,
    "limit": limit,
    "monotone": monotone,
    "smooth": smooth,
    "shrink": shrink,
}


def select(plan: Plan, selection: SelectionSpec, evidence: Evidence) -> Plan:
    """The plan after a selection, with the totals of its modelled coverages kept."""
    if selection.zones:
        return zones(plan, selection, evidence)
    if selection.drop:
        return keep_totals(plan, drop(plan, selection.drop, selection.reason), evidence)
    owners = [plan.coverage(name) for name in dict.fromkeys(selection.coverage or plan.base_rates)]
    for stepped in (each for each in plan.step_tables if each.name == selection.table):
        require_unlocked(plan, stepped)
    name = plan.find_table(str(selection.table), tuple(table for owner in owners for table in owner.tables)).name
    if selection.set and any(each.variable in variable_names(str(selection.table)) for each in plan.zonings):
        raise InputError(
            f"{selection.table} is filed by zones now. To set a zone, write `table: {name}`. To set a level before the "
            "zones are formed, list this selection before them."
        )
    if selection.coverage and (lacking := [owner.name for owner in owners if not owner.table(name)]):
        raise InputError(f"{lacking[0]} has no table {name}. Take it out of `coverage`.")
    subjects = [Subject(plan, owner, table, evidence) for owner in owners if (table := owner.table(name))]
    if not selection.coverage:  # it passes over the coverages in which the table is locked, unless that is all of them
        subjects = [each for each in subjects if not each.table.locked] or subjects
    for subject in subjects:
        require_unlocked(plan, subject.table)
    if selection.set is None and any(each.table.has_holes for each in subjects):
        raise InputError(f"{name} has cells that are not offered, or points by level. Use `set`, or edit it by hand.")
    if selection.limit_change:
        return ChangeLimit.of(selection, subjects, evidence).apply(plan)
    selected = plan
    for subject in subjects:
        selected = _apply(replace(subject, plan=selected), selection)
    return keep_totals(plan, selected, evidence)


def _apply(subject: Subject, selection: SelectionSpec) -> Plan:
    table = subject.table
    variables = subject.plan.variables
    choose = SELECTIONS[selection.action]
    if table.each_additional is None or selection.set is not None:
        return subject.record(choose(subject, selection), selection.action, selection.reason)
    selected = choose(replace(subject, table=to_the_limit(table, variables)), selection)
    factors, rule = from_the_limit(table, selected.factors, variables)
    summary = selected.summary
    if rule != table.each_additional:
        summary += ' The "each additional" amount follows.'
    subject = replace(subject, table=replace(table, each_additional=rule))
    return subject.record(Selected(factors, summary), selection.action, selection.reason)


def refit_changed(before: Plan, plan: Plan, selection: SelectionSpec, evidence: Evidence) -> Plan:
    """Refit each coverage that a selection reached. That keeps its total on the data, but not on a book."""
    assert evidence.experience
    reached = {entry.coverage for entry in plan.trail[len(before.trail) :]}
    for name in plan.base_rates:
        if name in reached:
            plan = refit(plan, plan.coverage(name), evidence.experience, selection.reason or "Follows the review.")
    if not evidence.balances:
        return plan
    for coverage in keep_totals(by_level(before), by_level(plan), evidence).coverages:
        plan = plan.with_coverage(replace(plan.coverage(coverage.name), selected_rate=coverage.selected_rate))
    return plan


def selected_points(plan: Plan, selections: Sequence[SelectionSpec]) -> dict[tuple[str, str], list[float]]:
    """The amounts that `set` selections name, by table and variable. They must be points of those tables."""
    points: dict[tuple[str, str], list[float]] = {}
    zoned = {selection.zone_name: str(selection.table) for selection in selections if selection.zones}
    for selection in selections:
        names = [zoned.get(name, name) for name in variable_names(selection.table or "")]
        if selection.set and plan.variables.keys() >= set(names):
            for typed in nested_factors(selection.set, names):
                for variable in (plan.variables[name] for name in names):
                    if isinstance(variable, Continuous):
                        own = points.setdefault((table_name(names, plan.variables), variable.name), [])
                        own.append(variable.key(typed.keys[variable.name]))
    return points
