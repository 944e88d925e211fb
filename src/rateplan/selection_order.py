"""Apply a spec's selections in their order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rateplan.errors import InputError, listing, located
from rateplan.plan.plan import Plan
from rateplan.plan.trail import Entry
from rateplan.progress import report
from rateplan.selections.apply import refit_changed, select
from rateplan.selections.keep_totals import keep_totals, noting_off_balances
from rateplan.selections.subject import Evidence, Selected, Subject
from rateplan.selections.verify_limits import Applied
from rateplan.spec.layout import Layout
from rateplan.spec.revision import SelectionSpec
from rateplan.spec.schema import Spec


@dataclass(frozen=True, eq=False)
class PartlySelected:
    """A plan after the first of its spec's selections, or none, or all."""

    plan: Plan
    evidence: Evidence
    applied: tuple[Applied, ...] = ()


def apply_selections(layout: Layout, start: PartlySelected, selections: Sequence[SelectionSpec]) -> PartlySelected:
    """The `selections` are those that come next."""
    spec = layout.draft.spec
    plan = start.plan
    evidence = start.evidence
    applied = list(start.applied)
    for position, selection in enumerate(selections, len(applied)):
        report(f"Selection {position + 1} of {max(len(spec.selections), position + 1)}")  # a live review adds one
        place = spec.place("selections", position)
        before = plan
        with located(place):
            if selection.review:
                from rateplan.workbooks.review.reader import apply_reviews

                reviewed = apply_reviews(
                    plan, selection.review, selection.reason, carry=selection.carry, current=evidence.current
                )
                plan = keep_totals(plan, reviewed, evidence)
            else:
                plan = select(plan, selection, evidence)
            if not selection.zones:  # they give the same rates from any base
                _require_stated_bases(layout, before, plan)
            evidence = evidence.with_zones_of(plan)
            plan = noting_off_balances(before, _finished(spec, before, plan, selection, evidence))
        applied.append(Applied(selection, place, range(len(before.trail), len(plan.trail))))
    return PartlySelected(plan, evidence, tuple(applied))


def repeat_selections(spec: Spec, plan: Plan, filed: Plan, applied: Sequence[Applied], evidence: Evidence) -> Plan:
    """The selections that gave the `filed` plan, on other indicated tables, as far as they can be made there."""
    for each in applied:
        before = plan
        with suppress(InputError):
            if each.selection.review:
                for entry in (filed.trail[at] for at in each.entries if filed.trail[at].action == "review"):
                    plan = _set_as_in(plan, entry)
                plan = keep_totals(before, plan, evidence)
            else:
                plan = select(plan, each.selection, evidence)
            evidence = evidence.with_zones_of(plan)
            plan = _finished(spec, before, plan, each.selection, evidence)
    return plan


def at_stated_rates(spec: Spec, plan: Plan) -> Plan:
    """A `base_rate` beside models is the filed level, whatever theirs is."""
    for coverage in plan.coverages:
        if coverage.models and (rate := spec.all_coverages[coverage.name].base_rate or spec.base_rate):
            plan = plan.with_coverage(replace(coverage, off_balance=rate / coverage.selected_rate))
    return plan


def _finished(spec: Spec, before: Plan, plan: Plan, selection: SelectionSpec, evidence: Evidence) -> Plan:
    """The plan with any refit, and back at its stated base rates if the selection may have moved them."""
    if selection.refit:
        plan = refit_changed(before, plan, selection, evidence)
    return at_stated_rates(spec, plan) if selection.refit or selection.zones else plan


def _set_as_in(plan: Plan, entry: Entry) -> Plan:
    subject = Subject.of(plan, str(entry.coverage), str(entry.table))
    stated = {change.cell: change.after for change in entry.changes}
    cells = zip(subject.table.labels(plan.variables), subject.factors, strict=True)
    factors = np.array([stated.get(cell, factor) for cell, factor in cells])
    return subject.record(Selected(factors, entry.summary), entry.action, entry.reason)


def _require_stated_bases(layout: Layout, before: Plan, plan: Plan) -> None:
    """A selected factor is relative to a base, and "most exposure" moves with the data."""
    tables = [table for coverage in before.coverages for table in coverage.tables]
    selected = {entry.table for entry in plan.trail[len(before.trail) :]}
    names = {name for table in tables if table.name in selected for name in table.keys}
    partners = {name for table in tables if names & table.keys.keys() for name in table.keys}
    partners |= {each.variable for each in before.zonings if each.name in partners}
    if floating := [name for name in layout.floating if name in partners]:
        bases = listing(f"`base: {plan.variables[name].base}` under {name}" for name in floating)
        raise InputError(f"a selection is relative to a base, which must therefore be stated. Add {bases}.")
