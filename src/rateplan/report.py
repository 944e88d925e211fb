"""What a build tells the person at the terminal."""

from collections.abc import Iterator

from rateplan.compiled import Build
from rateplan.errors import counted, listing
from rateplan.impact.shift import Shift
from rateplan.outputs import Written
from rateplan.plan.decimals import spell

FLAGS_SHOWN = 5


def report_lines(build: Build, written: Written) -> Iterator[str]:
    plan = build.plan
    rates = [
        f"{name + ' ' if len(plan.coverages) > 1 else ''}{spell(rate, grouped=True)}"
        for name, rate in plan.base_rates.items()
    ]
    yield f"{plan.name}: {counted(len(plan.pages), 'table')}; base rate {listing(rates)}"
    for model in (model for coverage in plan.coverages for model in coverage.models):
        deviance = model.statistics.get("deviance")
        yield f"  {model.name}: {counted(model.parameters, 'parameter')}" + (
            f", deviance {deviance:,.2f}" if deviance else ""
        )
        yield from (f"    {note}" for note in model.notes)
    yield from (f"  {each.coverage + ': ' if each.coverage else ''}{each.summary}" for each in build.balances)
    yield from _reconciliation(build)
    if dislocation := build.dislocation:
        yield f"\nDislocation of {dislocation.policies:,.0f} policies"
        yield _shift("Uncapped" if dislocation.capped else "Change", dislocation)
        yield from [_shift("Capped", dislocation.capped)] if dislocation.capped else []
        for group, count in dislocation.groups["policies"].iloc[3:].items():
            yield from [f"  {count:,.0f} with {group}"] if count else []
    yield from _flags(build)
    yield f"\nWrote {written.files[0].parent}: {', '.join(path.name for path in written.files)}"
    yield from (f"  {note}" for note in written.notes)


def _reconciliation(build: Build) -> Iterator[str]:
    yield "\nReconciliation: each stage against the one before"
    for stage, rows in build.reconciliation.groupby("stage", sort=False):
        low, high = rows["lowest"].min(), rows["highest"].max()
        change = (
            f"within {max(-low, high):.0e} of the model" if stage == "Exact tables" else f"{low:+z.3%} to {high:+z.3%}"
        )
        yield f"  {stage:<16} {change}"


def _shift(name: str, shift: Shift) -> str:
    premiums = f"{shift.current_premium:,.0f} to {shift.proposed_premium:,.0f}"
    if not shift.current_premium:
        return f"  {name:<16} {premiums}"
    extremes = f"policies from {shift.min_change:+z.1%} to {shift.max_change:+z.1%}"
    return f"  {name:<16} {shift.change:+z.3%} ({premiums}); {extremes}"


def _flags(build: Build) -> Iterator[str]:
    if len(checks := build.checks):
        counts = listing(f"{count} {check}" for check, count in checks["check"].value_counts(sort=False).items())
        yield f"\nPlan checks: {counts}"
        for flag in (
            checks.sort_values("check", key=lambda check: check != "reversal", kind="stable")
            .head(FLAGS_SHOWN)
            .itertuples()
        ):
            owner = f"{flag.coverage} " if len(build.plan.coverages) > 1 else ""
            yield f"  {owner}{flag.table} at {flag.cell}: {flag.message}"
        yield from ["  The rest are in summary.json and the documents."] * (len(checks) > FLAGS_SHOWN)
