"""The door to a build's evidence. Each frame is worked out once, when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rateplan.compiled import Compiled
from rateplan.decimals import Array
from rateplan.errors import InputError, located
from rateplan.evidence.data_ledger import data_ledger
from rateplan.evidence.minimum_bias import MAX_LEVELS, MinimumBias, minimum_bias
from rateplan.evidence.outcome import Outcome, find_outcome
from rateplan.evidence.tables import compared_factors, table_evidence
from rateplan.evidence.trials import Validations, validate, validate_out_of_fold
from rateplan.evidence.validation import Validation
from rateplan.files.faults import Faults
from rateplan.files.rows import BATCH_ROWS
from rateplan.formulas.values import failed_rows
from rateplan.impact.what_if import Impact, Owned, table_impacts
from rateplan.memory import cached_frame, own_copy
from rateplan.plan.pages import Page
from rateplan.rating.rated import Rated
from rateplan.tables.table import Table

if TYPE_CHECKING:
    from rateplan.evidence.models import ModelEvidence

CellNotes = dict[Owned, dict[int, str]]  # by table and cell


class Diagnosis:
    def __init__(self, build: Compiled, cell_notes: Callable[[], CellNotes] = dict) -> None:
        """`cell_notes` gives the plan checks' flags. It is called late, since the checks read this evidence."""
        self._cell_notes = cell_notes
        self.build = build
        self.plan = build.plan
        self._tables: dict[tuple[str | None, str], pd.DataFrame] = {}
        self._impacts: dict[Owned, Impact | None] = {}

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.plan.name!r}>"

    def table(self, name: str, coverage: str | None = None) -> pd.DataFrame:
        """A table with its volume, one-way result, current, indicated and selected factors, impact and flags."""
        owner = self.plan.coverage(coverage)
        table = self.plan.find_table(name, (*owner.tables, *self.plan.step_tables))
        return own_copy(self.of(owner.name if owner.table(table.name) else None, table))

    def of(self, coverage: str | None, table: Table) -> pd.DataFrame:
        """The same, for an entry of a plan's page."""
        if (key := (coverage, table.name)) not in self._tables:
            outcome = self._outcomes.get(coverage or "")
            self.measure_impacts([] if key in self._impacts else self.plan.pages)
            impact = self._impacts.get(key)
            flags = self._cell_notes().get(key, {})
            self._tables[key] = table_evidence(self.build, coverage, table, outcome, impact, flags)
        return self._tables[key]

    def measure_impacts(self, pages: Iterable[Page]) -> None:
        """In one pass over the book. `of` does it for every page, unless its own has been measured already."""
        earlier = {
            (owner, table.name): replace(table, factors=tuple(compared_factors(self.build, owner, table).tolist()))
            for page in pages
            for owner, table in page.tables.items()
            if (owner, table.name) not in self._impacts
        }
        batches = self._batches() if earlier else None
        self._impacts.update(dict.fromkeys(earlier) if batches is None else table_impacts(batches, earlier))

    def page(self, page: Page) -> pd.DataFrame:
        """The same for all the coverages that have a table, indexed by coverage first."""
        frames = {owner or "": self.of(owner, table) for owner, table in page.tables.items()}
        return pd.concat(frames, names=[None])

    def validation(self, coverage: str | None = None) -> Validation:
        """Gini indices, quantiles, double lift and Lorenz curves: of a coverage, or of all of them together."""
        return self._chosen(self.validations, coverage)

    def cross_validation(self, coverage: str | None = None) -> Validation:
        """The same for the indicated rates out of fold."""
        if not (self.build.spec.data and self.build.spec.data.folds):
            raise InputError("Cross-validation needs a fitted model, and `folds: 5` under `data`.")
        return self._chosen(self.cross_validations, coverage)

    def _chosen(self, results: Validations, coverage: str | None) -> Validation:
        name = None if coverage is None and None in results else self.plan.coverage(coverage).name
        if name not in results:
            raise InputError("Validation needs `data` with claims, and its `losses` for models fitted elsewhere.")
        return results[name]

    def minimum_bias(self, coverage: str | None = None) -> MinimumBias:
        """Bailey's iterations, from the one-way relativities to convergence, beside the GLM's."""
        name = self.plan.coverage(coverage).name
        if name not in self.minimum_biases:
            raise InputError(
                f"Minimum bias needs `data` with claims, and a model with a variable of at most {MAX_LEVELS} levels."
            )
        return deepcopy(self.minimum_biases[name])

    @cached_property
    def minimum_biases(self) -> dict[str, MinimumBias]:
        return {name: result for name, outcome in self._outcomes.items() if (result := minimum_bias(outcome))}

    @cached_property
    def validations(self) -> Validations:
        return validate(self.build, self._outcomes)

    @cached_property
    def cross_validations(self) -> Validations:
        """Empty unless the spec has `folds`."""
        spec = self.build.spec
        if not (spec.data and spec.data.folds):
            return {}
        with located(spec.place("data", "folds")):
            crossed = {name: each.cross_validation for name, each in self.models.items()}
        return validate_out_of_fold(self.build, self._outcomes, crossed)

    @cached_property
    def models(self) -> dict[str, ModelEvidence]:
        """For each model that was fitted here."""
        from rateplan.evidence.models import ModelEvidence

        return {name: ModelEvidence(fit) for name, fit in self.build.fits.items()}

    @cached_property
    def large_losses(self) -> dict[str, pd.DataFrame]:
        """For each fitted model of amounts, candidates for its `cap`, with the share of claims and amounts above."""
        from rateplan.evidence.large_losses import cap_candidates

        candidates = {name: cap_candidates(self.build.spec, fit) for name, fit in self.build.fits.items()}
        return {name: frame for name, frame in candidates.items() if len(frame)}

    @cached_frame
    def data(self) -> pd.DataFrame:
        """The counts and amounts at each step from the source files to the fits, by coverage and period."""
        return data_ledger(self.build)

    @cached_frame
    def suggestions(self) -> pd.DataFrame:
        """Lines to paste into the spec, each with its reason."""
        from rateplan.evidence.suggestions import suggest_lines

        return suggest_lines(self.build, self.large_losses)

    @cached_property
    def _outcomes(self) -> dict[str, Outcome]:
        """For each coverage that the data has one for."""
        return {each.name: outcome for each in self.plan.coverages if (outcome := find_outcome(self.build, each))}

    def _batches(self) -> Iterable[tuple[Rated, Array]] | None:
        """The book with its weights or, without one, the data with its exposures if it has every column."""
        data = self.build.experience
        if self.build.book:
            book = replace(self.build.book, current=None, expiring=None, paid=None)
            return ((batch.proposed, batch.weights) for batch in book.batches(self.plan))
        if data is None or not all(map(data.rows.has, self.plan.columns())):
            return None
        parts = (
            np.arange(start, min(start + BATCH_ROWS, len(data.rows))) for start in range(0, len(data.rows), BATCH_ROWS)
        )
        pairs = ((Rated.of(self.plan, data.rows.take(part), Faults()), data.exposure[part]) for part in parts)
        return ((rated, exposure * ~failed_rows(rated.failures)) for rated, exposure in pairs)
