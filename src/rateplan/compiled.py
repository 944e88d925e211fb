"""A compiled spec: the plan, and all that was learned in making it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rateplan.data.book import Book
from rateplan.data.experience import Experience
from rateplan.data.known_risks import KnownRisks
from rateplan.decimals import Array
from rateplan.files.text import fingerprints
from rateplan.impact.book_totals import BookTotals
from rateplan.impact.changes import side_by_side
from rateplan.impact.current_factors import current_factors
from rateplan.impact.dislocation import Dislocation
from rateplan.impact.in_force import InForce, in_force
from rateplan.impact.loss_ratios import loss_ratios
from rateplan.impact.overlaps import Overlaps
from rateplan.impact.rule_changes import rule_changes
from rateplan.impact.segments import moving_segments
from rateplan.impact.volumes import Volume, book_risks, data_volume
from rateplan.memory import cached_frame
from rateplan.passes.balance import Balance
from rateplan.passes.reconcile import reconcile
from rateplan.plan.plan import Plan
from rateplan.rating_plan import RatingPlan
from rateplan.spec.schema import Spec
from rateplan.tables.table import Table

if TYPE_CHECKING:
    from rateplan.fitting.fit import Fit
    from rateplan.fitting.second_opinion import Agreement


@dataclass(frozen=True, eq=False, repr=False)
class Compiled:
    """Where a method takes a coverage and a table, the coverage is None for a table that a step applies."""

    plan: RatingPlan
    spec: Spec = field(default_factory=lambda: Spec(variables={}))
    fits: dict[str, Fit] = field(default_factory=dict)
    experience: Experience | None = None
    known: KnownRisks = field(default_factory=KnownRisks)
    current: RatingPlan | None = None
    current_spec: Spec | None = None  # if the current plan came from a spec
    is_comparison: bool = False  # of two finished plans, so that `spec` only says how to print them
    book: Book | None = None
    tally: BookTotals | None = None
    balances: tuple[Balance, ...] = ()
    inputs: tuple[Path, ...] = ()  # every file that was read
    notes: tuple[str, ...] = ()  # what a reader of the dislocation must know
    training_plan: Plan | None = None  # under `final_fit: all`, the same selections on the fits without the holdout
    agreements: dict[str, Agreement] | None = None  # of each fit with statsmodels, if that was asked for
    _known: dict[tuple[str, str | None, str], Any] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"<Build of {self.plan.name!r}>"

    @cached_property
    def fingerprints(self) -> dict[Path, str]:
        """Of the files that were read. A build takes them as it ends, before anyone edits a file."""
        return fingerprints(self.inputs)

    @cached_frame
    def reconciliation(self) -> pd.DataFrame:
        said_whole = [name for name, stated in self.spec.variables.items() if stated.whole]
        return reconcile(self.plan, self.known, said_whole)

    @cached_property
    def dislocation(self) -> Dislocation | None:
        return Dislocation.from_tally(self.tally) if self.tally and self.tally.shifts else None

    @cached_frame
    def segments(self) -> pd.DataFrame | None:
        """The segments of the book whose premium moves most, and why. None without a dislocation, and on Spark."""
        return moving_segments(self.book, self.plan, self.dislocation) if self.book and self.dislocation else None

    @cached_frame
    def loss_ratios(self) -> pd.DataFrame | None:
        """The book's expected losses over its premium, by coverage and for the whole plan. None if neither is known."""
        if self.tally is None:
            return None
        capped = self.tally.shifts.get("capped") if self.plan.cap else None
        return loss_ratios(self.tally.sums["losses", ""], capped.groups["proposed"].sum() if capped else None)

    @cached_property
    def in_force(self) -> InForce:
        """Empty without a book."""
        return in_force(self.book, self.plan, self.spec.target) if self.book else InForce()

    @property
    def overlaps(self) -> Overlaps:
        """The book's risks by their current and proposed levels. Empty without a book."""
        return self.tally.overlaps if self.tally else {}

    @cached_frame
    def changes(self) -> pd.DataFrame | None:
        """Every base rate, factor and lookup cell beside the current plan's."""
        return side_by_side(self.current, self.plan, self.current_factors) if self.current else None

    @cached_frame
    def rule_changes(self) -> pd.DataFrame | None:
        return rule_changes(self.current, self.plan) if self.current else None

    @cached_frame
    def trail(self) -> pd.DataFrame:
        """The audit trail, with a row for each cell that a selection moved."""
        rows = [
            {"step": step, **vars(entry), **(vars(change) | {"cell": ", ".join(change.cell)} if change else {})}
            for step, entry in enumerate(self.plan.trail, 1)
            for change in entry.changes or [None]
        ]
        columns = ["step", "action", "coverage", "table", "cell", "indicated", "before", "after"]
        return pd.DataFrame(
            rows, columns=[*columns, "combined_before", "combined_after", "off_balance", "summary", "reason"]
        )

    def volume(self, coverage: str | None, table: Table) -> Volume | None:
        """Exposure and claims by cell, from the data or else the book."""
        key = ("volume", coverage, table.name)
        if key not in self._known:
            volume = data_volume(self.plan, self.experience, coverage, table)
            if volume is None and self.tally:
                volume = Volume(book_risks(self.plan, self.tally, coverage, table), None, "book")
            self._known[key] = volume
        known: Volume | None = self._known[key]
        return known

    def current_factors(self, coverage: str | None, table: Table) -> Array | None:
        """The current plan's factor for each cell, on this plan's bases."""
        key = ("current", coverage, table.name)
        if key not in self._known:
            self._known[key] = self.current and current_factors(self.current, self.plan, coverage, table, self.overlaps)
        known: Array | None = self._known[key]
        return known

    @property
    def unknown_rows(self) -> dict[str, dict[str, int]]:
        """For the data and the book, the rows that each variable's `unknown` took."""
        sources = {"data": self.experience, "book": self.tally}
        return {name: source.unknown_rows for name, source in sources.items() if source and source.unknown_rows}

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        models: dict[str, dict[str, Any]] = {
            model.name: {"deviance": None, "aic": None, **model.statistics, "parameters": model.parameters}
            for coverage in self.plan.coverages
            for model in coverage.models
        }
        for name, fit in self.fits.items():
            models[name] |= {"load": fit.load, "formula": fit.formula}
            if fit.model.penalties:
                models[name]["penalties"] = [vars(each) for each in fit.model.penalties]
            if fit.offered is not None:
                models[name]["auto"] = {"gains": fit.gains, "left_out": fit.left_out}
        for name, agreement in (self.agreements or {}).items():
            models[name]["statsmodels"] = vars(agreement)
        summary: dict[str, Any] = {"name": self.plan.name, "base_rates": self.plan.base_rates, "models": models}
        if self.dislocation:
            summary["dislocation"] = self.dislocation.summary()
            if self.dislocation.capped:
                summary["capped"] = self.dislocation.capped.summary()
            if coverages := self.dislocation.coverages:
                summary["dislocation_by_coverage"] = {name: shift.summary() for name, shift in coverages.items()}
        if self.loss_ratios is not None:
            summary["loss_ratios"] = {name: row.dropna().to_dict() for name, row in self.loss_ratios.iterrows()}
        summary["balancing"] = [vars(each) | {"achieved": each.achieved} for each in self.balances]
        summary["reconciliation"] = self.reconciliation.to_dict("records")
        summary["notes"] = list(self.notes)
        summary["not_carried"] = [
            asdict(entry.not_carried) | {"reason": entry.reason} for entry in self.plan.trail if entry.not_carried
        ]
        summary["unknown_rows"] = self.unknown_rows
        return summary
