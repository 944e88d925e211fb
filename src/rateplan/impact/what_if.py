"""What a table's change is worth, found by swapping that one table in the calculation and rating again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from rateplan.decimals import Array
from rateplan.plan.lines import PREMIUM, RISK_PREMIUM, line_name
from rateplan.rating.rated import Rated
from rateplan.rating.worksheet import Worksheet
from rateplan.tables.table import Table

STEP = 0.1  # the rise and the fall in a factor over which the premium's response is measured
Owned = tuple[str | None, str]  # a coverage, or None for a table that a step applies, and a table's name


@dataclass(frozen=True, eq=False)
class Impact:
    """By cell of a table, through the whole calculation but before balancing and the cap."""

    change: Array  # the proposed premium, less what it would be with the earlier factors
    premium: Array  # the premium that follows the factor: a rise of 1% in the factor adds 1% of this


def table_impacts(batches: Iterable[tuple[Rated, Array]], earlier: Mapping[Owned, Table]) -> dict[Owned, Impact]:
    """Over some rated rows with their weights. `earlier` holds each table with the factors it is set against."""
    sums = {owned: np.zeros((2, len(table.factors))) for owned, table in earlier.items()}
    for rated, weights in batches:
        sheet = rated.sheet.roughly()
        following: dict[object, Array] = {}  # a coverage's tables share it, unless a floor names one
        for (owner, name), table in earlier.items():
            factors = sheet.factors(owner, name)
            group = (
                (owner, name)
                if owner is None or line_name("factor", owner, name) in sheet.calculation.read_by_formulas
                else owner
            )
            if group not in following:
                dearer, cheaper = (sheet.with_factors(name, {owner: factors * (1 + s)}) for s in (STEP, -STEP))
                following[group] = change_by_row(dearer, cheaper) / (2 * STEP)
            before = table.look_up(rated.risks)
            moved = not np.array_equal(before, factors)
            change = change_by_row(sheet, sheet.with_factors(name, {owner: before})) if moved else 0
            cells = table.nearest_cell(rated.risks)
            sums[owner, name] += [
                np.bincount(cells, weights * each, len(table.factors)) for each in (change, following[group])
            ]
    return {owned: Impact(*each) for owned, each in sums.items()}


def change_by_row(higher: Worksheet, lower: Worksheet) -> Array:
    """The difference in each policy's premium, shared over its rows by how much each one's own premium differs."""
    policies = higher.policies
    of_policies = higher.amounts(PREMIUM) - lower.amounts(PREMIUM)
    if policies.codes is None:
        return np.asarray(of_policies)
    of_rows = higher.amounts(RISK_PREMIUM) - lower.amounts(RISK_PREMIUM)
    return np.asarray(of_rows + policies.spread(of_policies - policies.total(of_rows), np.abs(of_rows)))
