"""What a build tells the person at the terminal."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rateplan.decimals import spell
from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, COUNT, FILED_CHANGE, WHOLE_MONEY
from rateplan.errors import counted, listing
from rateplan.evidence.data_notes import data_notes
from rateplan.impact.dislocation import Dislocation
from rateplan.impact.premium_change import PremiumChange
from rateplan.outputs import Written
from rateplan.rating.quoting import unknown_notes

if TYPE_CHECKING:
    from rateplan.fitting.fit import Fit

FLAGS_SHOWN = 5
DECISIONS_SHOWN = 20


def report_lines(build: Build, written: Written) -> Iterator[str]:
    yield from _plan(build)
    if build.experience and (notes := list(data_notes(build.experience))):
        yield "\nData"
        yield from (f"  {note}" for note in notes)
    yield from _not_carried(build)
    if any(coverage.models for coverage in build.plan.coverages):
        yield from _reconciliation(build)
    if build.dislocation:
        yield from _dislocation(build.dislocation, has_cap=build.plan.cap is not None)
    yield from (f"  {note}" for note in build.notes)
    yield from _loss_ratios(build)
    for source, unknown_rows in build.unknown_rows.items():
        yield from (f"\nIn the {source}, {note}" for note in unknown_notes(build.plan, unknown_rows))
    if len(build.checks) or build.spec.checks.accept:
        yield from _flags(build)
    yield f"\nWrote {written.files[0].parent}: {', '.join(path.name for path in written.files)}"
    yield from (f"  {note}" for note in written.notes)


def _of(build: Build, coverage: object) -> str:
    """A coverage's name in front of a line, where there are several."""
    return f"{coverage} " if coverage and len(build.plan.coverages) > 1 else ""


def _plan(build: Build) -> Iterator[str]:
    plan = build.plan
    rates = listing(_of(build, name) + spell(rate, grouped=True) for name, rate in plan.base_rates.items())
    yield f"{plan.name}: {counted(len(plan.pages), 'table')}; base rate {rates}"
    for model in (model for coverage in plan.coverages for model in coverage.models):
        deviance = f", deviance {model.statistics['deviance']:,.2f}" if "deviance" in model.statistics else ""
        loads = build.fits[model.name].constant_factors if model.name in build.fits else {}
        loaded = "".join(f", {name} {load:.4f}" for name, load in loads.items())
        parameters = counted(model.parameters, "effective parameter" if model.penalties else "parameter")
        yield f"  {model.name}: {parameters}{deviance}{loaded}"
        if model.name in build.fits:
            yield from _terms(build.fits[model.name])
        yield from (f"    {note}" for note in model.notes)
        if build.agreements is not None:
            yield f"    {build.agreements.get(model.name, 'Not verified with statsmodels: it was fitted elsewhere.')}"
    if build.agreements is not None and not any(coverage.models for coverage in plan.coverages):
        yield "  There is no model to verify with statsmodels."
    yield from (f"  {_of(build, each.coverage)}{each.summary}" for each in build.balances)


def _terms(fit: Fit) -> Iterator[str]:
    """What `auto` chose, and how far each term was shrunk."""
    if fit.offered is not None:
        yield "    Chosen by auto. To file it as a stated model, paste:"
        yield f"      formula: {json.dumps(fit.formula, ensure_ascii=False)}"
    penalties = {each.term: each for each in fit.model.penalties}
    width = max(map(len, fit.gains), default=0)
    for term, gain in fit.gains.items():
        penalty = penalties.get(term)
        kept = f"{penalty.effective_parameters:,.1f} of {counted(penalty.columns, 'parameter')}" if penalty else ""
        yield f"    {term:<{width}}  gain {gain:>z8,.1f}  {kept or 'not shrunk'}"
    if fit.left_out:
        yield f"    Left out: {', '.join(f'{name} (gain {gain:z,.1f})' for name, gain in fit.left_out.items())}"
    if fit.past_budget:
        yield f"    Raise `cells` to keep {listing(fit.past_budget)}."


def _not_carried(build: Build) -> Iterator[str]:
    entries = [entry for entry in build.plan.trail if entry.not_carried]
    if entries:
        yield f"\nNot carried from an earlier review: {counted(len(entries), 'decision')}"
    for entry in entries[:DECISIONS_SHOWN]:
        assert entry.not_carried
        yield f"  {_of(build, entry.not_carried.coverage)}{entry.summary}"
    if len(entries) > DECISIONS_SHOWN:
        yield "  The rest are in summary.json and the exhibits."


def _reconciliation(build: Build) -> Iterator[str]:
    if not any(coverage.models for coverage in build.plan.coverages):
        return
    yield "\nReconciliation: each stage against the one before"
    for stage, rows in build.reconciliation.groupby("stage", sort=False):
        low = rows["lowest"].min()
        high = rows["highest"].max()
        if stage == "Exact tables":
            yield f"  {stage!s:<16} within {max(-low, high):z.0e} of the model"
        else:
            yield f"  {stage!s:<16} {low:+z.3%} to {high:+z.3%}"


def _dislocation(dislocation: Dislocation, *, has_cap: bool) -> Iterator[str]:
    yield f"\nDislocation of {COUNT.show(dislocation.policies)} policies"
    yield _shift("Uncapped" if dislocation.capped and has_cap else "Change", dislocation)
    yield from (_shift(f"  {name}", shift) for name, shift in dislocation.coverages.items())
    if dislocation.capped:
        yield _shift("Capped" if has_cap else "At renewal", dislocation.capped)
    unusual = dislocation.groups["policies"].filter(like="current premium")
    yield from (f"  {COUNT.show(count)} with {group}" for group, count in unusual.items() if count)


def _shift(name: str, shift: PremiumChange) -> str:
    premiums = f"{WHOLE_MONEY.show(shift.current_premium)} to {WHOLE_MONEY.show(shift.proposed_premium)}"
    if not shift.current_premium:
        return f"  {name:<16} {premiums}"
    extremes = f"policies from {CHANGE.show(shift.min_change)} to {CHANGE.show(shift.max_change)}"
    return f"  {name:<16} {FILED_CHANGE.show(shift.change)} ({premiums}); {extremes}"


def _loss_ratios(build: Build) -> Iterator[str]:
    if build.loss_ratios is not None:
        ratios = build.loss_ratios["loss_ratio"].dropna()
        shown = ratios.tail(1) if len(build.plan.coverages) == 1 else ratios
        yield "\nExpected loss ratio at the proposed rates"
        yield from (f"  {name!s:<16} {ratio:.1%}" for name, ratio in shown.items())


def _flags(build: Build) -> Iterator[str]:
    checks = build.checks
    undecided = checks[~checks["accepted"]]
    accepted = f", and {len(checks) - len(undecided):,} accepted" if len(undecided) < len(checks) else ""
    order = ", the most premium at stake first" if len(undecided) > 1 else ""
    yield f"\nPlan checks: {counted(len(undecided), 'flag')} to decide{accepted}{order}"
    for flag in undecided.head(FLAGS_SHOWN).to_dict("records"):
        place = _of(build, flag["coverage"]) + " at ".join(filter(None, [flag["table"], flag["cell"]]))
        yield f"  {', '.join(filter(None, [flag['check'], place.strip()]))}: {flag['message']}"
    if len(undecided) > FLAGS_SHOWN:
        yield "  The rest are in summary.json and the documents."
    yield from (f"  {note}" for note in build.plan_checks.unused_acceptances)
