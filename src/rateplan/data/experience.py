"""The data that models are fitted on, read and coded once."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rateplan.data.claims import AMOUNT, COUNT, Claims
from rateplan.data.condition import Condition
from rateplan.data.holdout import Folds, Grouping
from rateplan.data.periods import read_periods
from rateplan.data.terms import Terms
from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.plan.coverage import ONLY_COVERAGE, Coverage
from rateplan.rating.derived import Derivations
from rateplan.tables.variables import Risks, Variables


@dataclass(frozen=True, eq=False)
class Experience:
    rows: Rows  # those that `where` keeps, holdout included
    risks: Risks  # every variable that the data has
    exposure: Array
    exposure_column: str | None
    claims: dict[str, Array]  # counts by coverage, where the spec shows them
    holdout: Array | None
    final_fit_on_all: bool
    period: str | None  # its column
    filtered: Rows  # those that `where` leaves out
    filtered_exposure: Array  # 0 where it cannot be read
    terms: Terms | None = None  # the earned part of each row's, if exposure comes from dates
    claims_file: Claims | None = None
    coverage: str = ONLY_COVERAGE  # whose claims the rows hold; see `of_coverage`
    losses: dict[str, Array] = field(default_factory=dict)  # by coverage, from their columns or the claims file
    unknown_rows: dict[str, int] = field(default_factory=dict)  # by variable, the rows that its `unknown` took
    grouping: Grouping | None = None  # None if nothing says which rows make one policy
    claim_keys: tuple[str, ...] = ()  # the columns that a claims file is joined by, but for the period
    folds: Folds = field(default_factory=Folds)  # for cross-validation, if it is asked for
    derivations: Derivations = field(default_factory=Derivations)

    @cached_property
    def periods(self) -> pd.Categorical:
        return read_periods(self.rows, self.period)

    @property
    def related(self) -> Grouping:
        """Which rows share a policy's luck. Where no policy is named, those that share the key of a claims file do."""
        return self.grouping or Grouping.of(self.claim_keys)

    def of_coverage(self, name: str) -> "Experience":
        """With a claims file, its rows have the columns `claim_count` and `claim_amount` of this coverage's claims."""
        if self.claims_file is None:
            return replace(self, coverage=name)
        columns = {COUNT: self.claims[name]}
        if AMOUNT in self.claims_file.columns:
            columns[AMOUNT] = self.losses[name]
        return replace(self, coverage=name, rows=self.rows.with_columns(columns))

    def tells(self, coverage: Coverage) -> bool:
        """Whether the data shows which rows have a coverage. If not, it is no evidence for that coverage."""
        return coverage.when.keys() <= self.risks.keys()

    def covered(self, coverage: Coverage, variables: Variables) -> Array | None:
        """The rows with a coverage that the data tells of, or None if all have it."""
        return coverage.covers(variables, self.risks)


def kept_rows(rows: Rows, where: Condition | None) -> Rows:
    return rows if where is None else rows.where(where.holds(rows))


def require_rows(count: int, source: str, filtered: bool) -> None:
    if not count:
        raise InputError(
            f"{source}: `where` leaves no rows. Check its values." if filtered else f"{source} has no rows."
        )


def quantities(rows: Rows, column: str | None, faults: Faults, needed: Array | None = None) -> Array:
    """A column of exposures, weights or claims, none missing or negative. Without a column, ones."""
    if column is None:
        return np.ones(len(rows))
    values = rows.numbers(column, faults, needed)
    if not values.min(initial=0) >= 0:
        asked = np.ones(len(rows), dtype=bool) if needed is None else needed
        way_out = "Correct the rows, or leave them out with `where:`."
        faults.add(rows, rows.blank(column) & asked, column, f"is missing. {way_out}")
        negative = (values < 0) & asked
        faults.add(rows, negative, f"{column} (such as {values[negative.argmax()]:g})", f"is negative. {way_out}")
    return values
