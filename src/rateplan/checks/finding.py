"""What one check finds in one place."""

from collections.abc import Hashable
from dataclasses import dataclass

from rateplan.compiled import Compiled
from rateplan.decimals import spell_whole


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A check's findings in one table become one flag if they have the same `topic`, whatever their coverages."""

    message: str
    stake: float  # about how much of the plan's premium is in question, as a share
    coverage: str | None = None
    table: str = ""
    cell: str = ""  # the first of its cells, or its segment, in words
    positions: tuple[int, ...] = ()  # of all its cells in the table
    topic: Hashable = None
    aside: str = ""  # how it is mentioned after another on its topic


def premium_share(build: Compiled, coverage: str | None) -> float:
    """A coverage's part of the book's premium or, without a book, of the base rates. None is the whole plan."""
    premiums = build.tally.sums["premium", ""]["proposed"].to_dict() if build.tally else {}
    sizes = {name: premiums.get(name, rate) for name, rate in build.plan.base_rates.items()}
    return float(sizes[coverage] / (sum(sizes.values()) or 1)) if coverage else 1.0


def book_premium(build: Compiled) -> float | None:
    """At the proposed rates, before any cap."""
    return float(build.tally.sums["premium", ""]["proposed"][""]) if build.tally else None


def money(build: Compiled, amount: float) -> str:
    return f"{build.spec.documents.currency}{spell_whole(amount)}"
