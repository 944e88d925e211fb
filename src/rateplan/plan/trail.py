"""The audit trail: what each pass did to a plan, and why."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    """One cell that a selection moved. In an interaction, `combined_*` multiply in its main tables."""

    cell: tuple[str, ...]
    indicated: float
    before: float
    after: float
    combined_before: float | None = None
    combined_after: float | None = None


@dataclass(frozen=True)
class NotCarried:
    """A reviewer's decision on an earlier plan, for which this plan has no cell. Its names are that plan's."""

    coverage: str
    table: str
    cell: tuple[str, ...]
    factor: float
    cause: str


@dataclass(frozen=True)
class Entry:
    action: str  # "set", "monotone", "refit", "balance", "rebase" and so on
    summary: str
    reason: str = ""
    coverage: str | None = None
    table: str | None = None
    changes: tuple[Change, ...] = ()
    off_balance: float | None = None  # what a selection multiplied the base rate by, to keep the coverage's total
    not_carried: NotCarried | None = None
