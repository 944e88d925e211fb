"""What every selection shares: the table at hand, what is known about it, and the entry in the audit trail."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rateplan.data.book import Book
from rateplan.data.experience import Experience
from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.impact.volumes import Exposures, Volume, book_exposures, book_volume, data_volume
from rateplan.passes.lock import require_unlocked
from rateplan.plan.coverage import Coverage
from rateplan.plan.frames import combined
from rateplan.plan.plan import Plan
from rateplan.plan.trail import Change, Entry
from rateplan.plan.zoning import with_zones
from rateplan.spec.revision import TargetSpec
from rateplan.tables.table import Table


@dataclass(frozen=True)
class Evidence:
    experience: Experience | None = None
    book: Book | None = None
    current: Plan | None = None
    target: TargetSpec | None = None
    modelled_levels: tuple[str, ...] = ()  # the coverages whose base rate is their models', and so may move

    @property
    def balances(self) -> bool:
        return bool(self.book and self.target and self.target.goals)

    def with_zones_of(self, plan: Plan) -> "Evidence":
        """With each row of the data in its zones."""
        if not (self.experience and plan.zonings):
            return self
        return replace(self, experience=replace(self.experience, risks=with_zones(self.experience.risks, plan.zonings)))

    def exposures(self, plan: Plan, names: Collection[str], book_first: bool = False) -> Iterable[Exposures] | None:
        """The rows of the data if it has these variables, or else of the book. None if neither has them."""
        data = self.experience
        in_data = [Exposures(data.risks, data.exposure)] if data and data.risks.keys() >= set(names) else None
        if (book_first or not in_data) and self.book and self.book.has(plan.columns_of(names)):
            return book_exposures(plan, self.book, names)
        return in_data


@dataclass(frozen=True, eq=False)
class Selected:
    """A table's new factors. `named` marks cells that belong in the trail even if they did not move."""

    factors: Array
    summary: str
    named: Array | None = None
    within: dict[str, Array] = field(default_factory=dict)  # new factors for the tables within an interaction


@dataclass(frozen=True, eq=False)
class Subject:
    """One coverage's table, about to be selected."""

    plan: Plan
    coverage: Coverage
    table: Table
    evidence: Evidence = Evidence()

    @classmethod
    def of(cls, plan: Plan, coverage: str, table: str) -> "Subject":
        owner = plan.coverage(coverage)
        return cls(plan, owner, plan.find_table(table, owner.tables))

    @property
    def factors(self) -> Array:
        return self.table.array("selected")

    @cached_property
    def anchors(self) -> Array:
        return self.table.anchors(self.plan.variables)

    @cached_property
    def volume(self) -> Volume | None:
        """From the data if it has the table's variables, else from the book."""
        volume = data_volume(self.plan, self.evidence.experience, self.coverage.name, self.table)
        if volume is not None or self.evidence.book is None:
            return volume
        return book_volume(self.plan, self.evidence.book, self.coverage, self.table)

    @property
    def weights(self) -> Array:
        """Each cell's exposure over the average, with a trace for an empty cell."""
        exposure = self.volume.exposure if self.volume else np.ones(len(self.factors))
        relative: Array = exposure / (exposure.mean() or 1) + 1e-6
        return relative

    def require_free(self, cell: int, factor: float) -> None:
        if self.anchors[cell] and factor != 1:
            label = ", ".join(self.table.labels(self.plan.variables)[cell])
            raise InputError(f"{label} is at the base, which stays 1.000. Select the other cells, or move the base.")

    def record(self, selected: Selected, action: str, reason: str) -> Plan:
        """The plan with the new factors, the base left at 1.000, and each moved cell in the trail."""
        require_unlocked(self.plan, self.table)
        variables = self.plan.variables
        before = self.factors
        after = np.where(
            self.anchors | np.isclose(selected.factors, before, rtol=1e-13, atol=0), before, selected.factors
        )
        if holes := [at for at in (*self.table.referred, *self.table.unprinted) if after[at] != before[at]]:
            label = ", ".join(self.table.labels(variables)[holes[0]])
            raise InputError(f"{label} has no factor in {self.table.name}. Give it one under `tables`.")
        if not (np.isfinite(after).all() and after.min() > 0):
            raise InputError(
                f"this would take a factor of {self.table.name} to {after.min():g}. It must be above zero."
            )
        table = self.table.select(after)
        coverage = self.coverage.with_table(table)
        columns = [self.table.array("indicated"), before, after]
        if len(table.keys) > 1:
            columns += [
                combined(variables, *pair, "selected") for pair in ((self.coverage, self.table), (coverage, table))
            ]
        labels = table.labels(variables)
        shown = (after != before) | (False if selected.named is None else selected.named)
        changes = tuple(
            Change(labels[cell], *(float(each[cell]) for each in columns)) for cell in np.flatnonzero(shown)
        )
        entry = Entry(action, selected.summary, reason, coverage.name, table.name, changes)
        plan = self.plan.with_coverage(coverage).noting(entry)
        for name, factors in selected.within.items():
            subject = Subject.of(plan, coverage.name, name)
            if not np.allclose(factors, subject.factors, rtol=1e-12, atol=0):
                follows = Selected(factors, f"Follows the selection in {table.name}, which reaches its base cells.")
                plan = subject.record(follows, "follow", reason)
        return plan
