"""How much business stands behind each cell of a table: from the data if it has the variables, else the book."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rateplan.data.book import Book
from rateplan.data.experience import Experience, quantities
from rateplan.decimals import Array
from rateplan.files.faults import Faults
from rateplan.impact.book_totals import BookTotals
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.rating.rated import code_variables
from rateplan.tables.table import Table
from rateplan.tables.variables import Risks, Variables, base_risk


@dataclass(frozen=True, eq=False)
class Volume:
    """By cell. An amount counts at the nearest point of a curve."""

    exposure: Array
    claims: Array | None
    source: Literal["data", "book"]


@dataclass(frozen=True, eq=False)
class Exposures:
    """Some rows of the data or the book, with the exposure or the number of risks in each."""

    risks: Risks
    weights: Array

    def as_rated(self, variables: Variables) -> Risks:
        """The rows' risks, with controls and any variables that they lack at the base."""
        rated = {name: self.risks[name] for name, each in variables.items() if each.rated and name in self.risks}
        return base_risk(variables) | rated

    def of(self, coverage: Coverage, variables: Variables) -> Array:
        """The weights, with none for a row that lacks the coverage."""
        covered = coverage.covers(variables, self.risks)
        return self.weights if covered is None else self.weights * covered


def data_volume(plan: Plan, experience: Experience | None, coverage: str | None, table: Table) -> Volume | None:
    owner = plan.coverage(coverage) if coverage else Coverage()
    if experience is None or not experience.tells(owner) or not table.keys.keys() <= experience.risks.keys():
        return None
    covered = experience.covered(owner, plan.variables)
    cells = table.nearest_cell(experience.risks)

    def by_cell(values: Array) -> Array:
        return np.bincount(cells, values if covered is None else values * covered, len(table.factors))

    claims = experience.claims.get(coverage or "")
    return Volume(by_cell(experience.exposure), None if claims is None else by_cell(claims), "data")


def book_exposures(plan: Plan, book: Book, names: Collection[str]) -> Iterator[Exposures]:
    """Some variables of the book, without rating it. A row that cannot be rated is reported when it is."""
    for rows in book.rows(plan.columns_of(names), in_policies=False):
        risks = code_variables(plan, rows, names)[0]
        yield Exposures(risks, np.nan_to_num(quantities(rows, book.weight, Faults())))


def book_volume(plan: Plan, book: Book, coverage: Coverage, table: Table) -> Volume:
    exposure = np.zeros(len(table.factors))
    for batch in book_exposures(plan, book, [*table.keys, *coverage.when]):
        exposure += np.bincount(table.nearest_cell(batch.risks), batch.of(coverage, plan.variables), len(exposure))
    return Volume(exposure, None, "book")


def book_risks(plan: Plan, tally: BookTotals, coverage: str | None, table: Table) -> Array:
    """The book's risks in each cell."""
    page = next(page for page in plan.pages if coverage in page.tables and page.first.name == table.name)
    return tally.sums["cells", page.name]["risks"].to_numpy()
