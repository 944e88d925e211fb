"""A cap that hides from renewals a much larger change, which new business pays at once."""

from collections.abc import Iterator

from rateplan.checks.finding import Finding, book_premium, money
from rateplan.decimals import spell_whole
from rateplan.evidence.diagnosis import Diagnosis

MANY_POLICIES = 0.1  # the share at the cap that is worth a flag
MUCH_PREMIUM = 0.01  # or the share of the premium that it holds back, up and down


def hidden_by_the_cap(diagnosis: Diagnosis) -> Iterator[Finding]:
    build = diagnosis.build
    manual = build.dislocation
    total = book_premium(build)
    if not (manual and manual.capped and manual.current_premium and total) or (path := manual.cap_path) is None:
        return
    first = path.iloc[0]
    share = first["policies_capped"] / manual.policies
    stake = (first["held_back"] + first["kept_on"]) / total
    if share < MANY_POLICIES and stake < MUCH_PREMIUM:
        return
    amounts = {"increases": first["held_back"], "decreases": first["kept_on"]}
    held = " and ".join(f"{money(build, amount)} of {word}" for word, amount in amounts.items() if amount)
    counts = f"{spell_whole(first['policies_capped'])} of {spell_whole(manual.policies)}"
    message = (
        f"The cap holds {counts} policies ({share:.0%}), and defers "
        f"{held}. Renewals change by {manual.capped.change:+z.1%} overall. New business pays the manual's rates at "
        f"once: {manual.change:+z.1%} overall, and from {manual.min_change:+z.0%} to {manual.max_change:+z.0%} "
        "for one policy."
    )
    yield Finding(message=message, stake=stake)
