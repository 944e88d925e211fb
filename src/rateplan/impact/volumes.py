"""How much business stands behind each cell of a table: from the data if it has the variables, else the book."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rateplan.files.faults import Faults
from rateplan.impact.book import Book
from rateplan.impact.tally import Tally
from rateplan.plan.coverage import Coverage
from rateplan.plan.decimals import Array
from rateplan.plan.plan import Plan
from rateplan.plan.tables import Table
from rateplan.spec.experience import Experience, quantities


@dataclass(frozen=True, eq=False)
class Volume:
    """By cell. An amount counts at the nearest point of a curve."""

    exposure: Array
    claims: Array | None
    source: Literal["data", "book"]


def data_volume(plan: Plan, experience: Experience | None, coverage: str | None, table: Table) -> Volume | None:
    if experience is None or not table.keys.keys() <= experience.risks.keys():
        return None
    owner = plan.coverage(coverage) if coverage else None
    covered = experience.covered(owner, plan.variables) if owner else None
    cells = table.nearest_cell(experience.risks)

    def by_cell(values: Array) -> Array:
        return np.bincount(cells, values if covered is None else values * covered, len(table.factors))

    claims = experience.claims.get(coverage or "")
    return Volume(by_cell(experience.exposure), None if claims is None else by_cell(claims), "data")


def book_volume(plan: Plan, book: Book, coverage: Coverage, table: Table) -> Volume:
    """For one table, without rating the book. A row that cannot be rated is reported when it is."""
    exposure = np.zeros(len(table.factors))
    for rows in book.rows(book.columns(plan)):
        risks = {name: plan.variables[name].code(rows, Faults()) for name in (*table.keys, *coverage.when)}
        weights, covered = quantities(rows, book.weight, Faults()), coverage.covers(plan.variables, risks)
        weights = np.nan_to_num(weights if covered is None else weights * covered)
        exposure += np.bincount(table.nearest_cell(risks), weights, len(exposure))
    return Volume(exposure, None, "book")


def book_sums(plan: Plan, tally: Tally, coverage: str | None, table: Table) -> tuple[Array, Array]:
    """The book's risks in each cell, and their proposed premium."""
    page = next(page for page in plan.pages if coverage in page.tables and page.first.name == table.name)
    sums = tally.sums["cells", page.name]
    return sums["risks"].to_numpy(), sums[f"premium {coverage}"].to_numpy()
