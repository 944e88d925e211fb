"""Some rows under one plan: their exact premiums, and why any of them has none."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rateplan.decimals import HAIR, Array, without_noise
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.formulas.values import Failures, Values, failed_rows, merged, only_in, printed
from rateplan.parallel import in_chunks
from rateplan.plan.capping import under_cap
from rateplan.plan.coverage import any_of
from rateplan.plan.lines import EXPIRING, PREMIUM, RISK_PREMIUM, line_name
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.rating.exact_rounding import exactly
from rateplan.rating.policies import Policies
from rateplan.rating.worksheet import IS_REFERRED, Worksheet
from rateplan.tables.variables import Risks

MAX_PREMIUM = 1e15


def worksheet_of(plan: Plan, rows: Rows, policies: Policies | None = None) -> Worksheet:
    return Worksheet(calculation=plan.calculation, policies=policies or Policies(len(rows)), rows=rows)


def code_variables(plan: Plan, rows: Rows, names: Iterable[str]) -> tuple[Risks, dict[str, Failures]]:
    """Each row's level or amount of some variables and, by variable, the rows that have none."""
    lines = {name: line_name("variable", name) for name in names}
    values = exactly(worksheet_of(plan, rows), list(lines.values()))
    risks = {name: np.broadcast_to(np.asarray(values[line].key), len(rows)) for name, line in lines.items()}
    return risks, {name: values[line].failures for name, line in lines.items()}


def report_failures(failures: Failures, rows: Rows, faults: Faults) -> None:
    for (what, remedy), failed in failures.items():
        faults.add(rows, np.broadcast_to(failed, len(rows)), what, remedy)


@dataclass(frozen=True, eq=False)
class Rated:
    plan: Plan
    sheet: Worksheet
    is_capped: bool = False  # if so, each line has the value that it takes under the cap

    @classmethod
    def of(cls, plan: Plan, rows: Rows, faults: Faults, policies: Policies | None = None) -> "Rated":
        """A row that cannot be rated is added to `faults`, and has a premium that must not be used."""
        rated = cls(plan, worksheet_of(plan, rows, policies))
        report_failures(rated.failures, rows, faults)
        faults.unknown_rows += rated.sheet.unknown_rows
        return rated

    @property
    def policies(self) -> Policies:
        return self.sheet.policies

    @cached_property
    def _exact(self) -> dict[str, Values]:
        calculation = self.plan.calculation
        usual = [line.name for line in calculation.of_kind("variable", "has", "coverage")]
        return self._worked([PREMIUM, *calculation.checks, *usual])

    def _worked(self, names: Collection[str]) -> dict[str, Values]:
        lines = {name: under_cap(self.plan.calculation, name) if self.is_capped else name for name in names}
        values = exactly(self.sheet, list(lines.values()))
        return {name: values[line] for name, line in lines.items()}

    def values(self, names: Collection[str]) -> dict[str, Values]:
        """Of any lines, exactly."""
        return self._exact | self._worked([name for name in names if name not in self._exact])

    def amounts(self, name: str) -> Array:
        """A line's numbers for each row or policy."""
        return np.broadcast_to(self.values([name])[name].array, self.sheet.length(name))

    def tidy_amounts(self, name: str) -> Array:
        """The same without the floats' noise, as they are handed to a user."""
        values = self.values([name])[name]
        return tidy(np.broadcast_to(values.array, self.sheet.length(name)), values)

    @cached_property
    def premiums(self) -> Array:
        """For each policy."""
        return self.tidy_amounts(PREMIUM)

    @property
    def subtotals(self) -> Array:
        """For each row, before the policy's steps."""
        return self.amounts(RISK_PREMIUM)

    @cached_property
    def by_row(self) -> Array:
        """Each row's share of its policy's premium."""
        return self.policies.spread(self.premiums, self.subtotals)

    @cached_property
    def coverages(self) -> dict[str, Array]:
        """For each row, after the coverage's own steps."""
        return {name: self.amounts(line_name("coverage", name)) for name in self.plan.base_rates}

    @cached_property
    def covered(self) -> dict[str, Array | None]:
        """The rows with each coverage, or None if all have it."""
        return {
            each.name: self.amounts(line_name("has", each.name)) if each.when else None for each in self.plan.coverages
        }

    @cached_property
    def risks(self) -> Risks:
        keys = {name: np.asarray(self._exact[line_name("variable", name)].key) for name in self.plan.used()}
        return {name: np.broadcast_to(key, self.policies.rows) for name, key in keys.items()}

    def capped(self, expiring: Array) -> "Rated":
        """The same rows at renewal. `expiring` is by policy or, under a cap on a line, by row."""
        if self.plan.cap is None:
            return self
        return replace(self, sheet=self.sheet.giving({EXPIRING: expiring_values(expiring)}), is_capped=True)

    def failures_beyond(self, uncapped: "Rated") -> Failures:
        """Those that the cap brings about, as where a credit is more than what is left of a capped line."""
        own = only_in(self.failures, ~failed_rows(uncapped.failures))
        return {(f"after the cap, {what}", remedy): rows for (what, remedy), rows in own.items()}

    def reading(self, names: Sequence[str]) -> Array | bool:
        """The rows that are rated on these variables."""
        failures = merged(self._exact[line_name("variable", name)].failures for name in names)
        has_values = ~np.broadcast_to(failed_rows(failures), self.policies.rows) if failures else True
        is_in_formulas = any(line_name("variable", name) in self.plan.calculation.read_by_formulas for name in names)
        if is_in_formulas or all(mask is None for mask in self.covered.values()):
            return has_values
        users = [each for each in self.plan.coverages if self.plan.needs(each).issuperset(names)]
        covered = any_of([self.covered[each.name] for each in users if names[0] not in each.when])
        return has_values if covered is None else covered

    def on_page(self, page: Page) -> Array | bool:
        """The rows that are rated on a page's tables, which leaves out those with none of its coverages."""
        covered = any_of([self.covered[owner] if owner else None for owner in page.tables])
        reading = self.reading(page.first.variables)
        return reading if covered is None else covered & reading

    @cached_property
    def failures(self) -> Failures:
        calculation = self.plan.calculation
        failures = merged(self._exact[name].failures for name in calculation.checks)
        for line in calculation.of_kind("refer"):
            test = self._exact[line.name]
            met = test.array & ~failed_rows(test.failures)
            failures = merged([failures, {("the risk", f"{IS_REFERRED}: {line.title}"): met} if met.any() else {}])
        for line in calculation.of_kind("shared") if self.policies.codes is not None else ():
            differs = self.policies.disagree(without_noise(self.amounts(line.reads[0])))
            failures |= only_in({(line.title, "differs within one policy. Give its rows one value."): differs}, differs)
        return failures | self._unfit_premiums(failures)

    def _unfit_premiums(self, failures: Failures) -> Failures:
        values = self._exact[PREMIUM]
        if values.array.min(initial=0) >= 0 and values.array.max(initial=0) < MAX_PREMIUM:
            return {}
        remedies = {
            "is below zero. Correct the rows, or add a minimum.": values.array < -HAIR * values.sizes,
            "is too large to be one. Check the formulas, and the rows.": ~(np.abs(values.array) < MAX_PREMIUM),
        }
        failed = self.policies.total(np.broadcast_to(failed_rows(failures), self.policies.rows))
        unfit = {("the premium", remedy): self.policies.of_rows(rows & ~failed) for remedy, rows in remedies.items()}
        return {cause: rows for cause, rows in unfit.items() if rows.any()}


def expiring_values(expiring: Array) -> Values:
    """One that is not known is new business, which has no cap."""
    return printed(without_noise(np.nan_to_num(expiring)))


def tidy(amounts: Array, values: Values) -> Array:
    """A line's numbers without the floats' noise in their last digits."""
    if values.is_printed:
        return amounts
    has_few_places = values.divisor == 1 and values.places is not None and values.places <= 6
    tidied = np.empty(len(amounts))

    def clean(rows: slice) -> None:
        tidied[rows] = amounts[rows].round(values.places or 0) + 0.0 if has_few_places else without_noise(amounts[rows])

    in_chunks(clean, len(amounts))
    return tidied
