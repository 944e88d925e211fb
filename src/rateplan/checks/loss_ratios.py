"""Rates that do not cover their expected losses, and a coverage that is priced out of line with the rest."""

from collections.abc import Iterator

from rateplan.checks.finding import Finding, book_premium, money
from rateplan.evidence.diagnosis import Diagnosis
from rateplan.impact.loss_ratios import WHOLE_PLAN

FAR = 0.15  # relative to the loss ratio that it is set against
INADEQUATE = 1.02  # a plan of bare loss costs stands at 1, give or take its selections


def far_loss_ratios(diagnosis: Diagnosis) -> Iterator[Finding]:
    build = diagnosis.build
    frame = build.loss_ratios
    total = book_premium(build)
    if frame is None or not total:
        return
    target = build.spec.target
    goals = {name: goal.loss_ratio for name, goal in (target.goals if target else {}).items() if goal.loss_ratio}
    rows = frame.dropna(subset="loss_ratio").to_dict("index")
    whole = rows.pop(WHOLE_PLAN, None)
    if whole and whole["loss_ratio"] > INADEQUATE and None not in goals and build.balances:
        message = (
            f"The proposed rates do not cover the expected losses: the loss ratio is {whole['loss_ratio']:.1%}, "
            f"with losses of {money(build, whole['losses'])} on premium of {money(build, whole['premium'])}."
        )
        yield Finding(message=message, stake=(whole["losses"] - whole["premium"]) / total)
    free = {str(name): row for name, row in rows.items() if name not in goals}  # one with its own target meets it
    if not free:
        return
    together = sum(row["losses"] for row in free.values()) / sum(row["premium"] for row in free.values())
    usual = goals.get(None) or together
    for name, row in free.items() if len(rows) > 1 and usual > 0 else ():
        gap = row["loss_ratio"] / usual - 1
        if abs(gap) > FAR:
            against = "the target of {}" if None in goals else "{} for the coverages together"
            message = (
                f"The expected loss ratio is {row['loss_ratio']:.1%}, against {against.format(f'{usual:.1%}')}. "
                f"This coverage's premium would have to change by {gap:+.0%} to match."
            )
            yield Finding(message=message, stake=abs(gap) * row["premium"] / total, coverage=name, topic=name)
