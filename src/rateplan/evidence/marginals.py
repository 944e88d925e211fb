"""A plan's premium along an amount of cover, and what each further unit of it adds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rateplan.decimals import Array
from rateplan.files.cells import parse_number
from rateplan.plan.coverage import Coverage
from rateplan.plan.frames import charged_at
from rateplan.plan.plan import Plan
from rateplan.tables.table import Keys, Table
from rateplan.tables.variables import Categorical, Continuous, Key, Variable

UNIT = 1000
LEAST_TOP = 10_000  # an amount of cover reaches this, as an age or a score does not


def marginals(amounts: Array, premiums: Array) -> Array:
    """The premium for each UNIT between one amount and the next."""
    return np.asarray(UNIT * np.diff(premiums) / np.diff(amounts))


@dataclass(frozen=True, eq=False)
class AmountCurve:
    """A coverage's premium along an amount, at some levels of the variables that share its table."""

    amounts: Array
    premiums: Array
    errors: Array  # the most that rounding the factors can have moved each premium
    levels: dict[str, Key]

    @property
    def marginals(self) -> Array:
        return marginals(self.amounts, self.premiums)

    @property
    def rises(self) -> Array:
        """At each inner amount, the rise in the marginal premium, or 0 if rounding may explain it."""
        slack = UNIT * (self.errors[1:] + self.errors[:-1]) / np.diff(self.amounts)
        rises = np.diff(self.marginals)
        return np.where(rises > slack[1:] + slack[:-1], rises, 0)


def is_of_cover(plan: Plan, variable: Variable) -> bool:
    """Whether it is a large amount for which the premium rises, as it does for a limit and not for a deductible."""
    keys = rising_keys(plan, variable)
    if len(keys) < 2 or not variable.has_commas or (parse_number(str(variable.base)) or 0) < UNIT:
        return False
    total = np.sum(list(base_premiums(plan, variable, keys).values()), axis=0)
    known = total[~np.isnan(total)]
    return bool(amounts_of(keys)[-1] >= LEAST_TOP and len(known) > 1 and known[-1] > known[0])


def tables_of(coverage: Coverage, variable: Variable) -> list[Table]:
    return [table for table in coverage.tables if variable.name in table.keys]


def rising_keys(plan: Plan, variable: Variable, coverage: Coverage | None = None) -> list[Key]:
    """The printed amounts that can be rated, with the limit of any extension. Bands have none."""
    tables = [table for each in ([coverage] if coverage else plan.coverages) for table in tables_of(each, variable)]
    if tables and isinstance(variable, Continuous):
        points = {*np.concatenate([table.points[variable.name] for table in tables]), variable.low, variable.top}
        return [float(point) for point in sorted(points) if variable.low <= point <= variable.top]
    if tables and isinstance(variable, Categorical):
        levels = {parse_number(level): level for level in variable.levels}
        return [levels[amount] for amount in sorted(filter(None, levels))]
    return []


def amounts_of(keys: list[Key]) -> Array:
    return np.array([parse_number(key) if isinstance(key, str) else key for key in keys], dtype=float)


def base_premiums(plan: Plan, variable: Variable, keys: list[Key]) -> dict[str, Array]:
    """For each coverage that is rated on the variable, the base risk's premium at these keys, before any step."""
    along = {variable.name: tuple(keys)}
    owners = [each for each in plan.coverages if tables_of(each, variable)]
    return {each.name: each.base_rate * _product(plan, list(each.tables), along) for each in owners}


def amount_curves(plan: Plan, coverage: Coverage, variable: Variable) -> Iterator[AmountCurve]:
    """One for each level of the other variables in each of its tables."""
    tables = tables_of(coverage, variable)
    keys = rising_keys(plan, variable, coverage)
    amounts = amounts_of(keys)
    for table in tables:
        if any(table.keys.keys() < other.keys.keys() for other in tables):
            continue
        others = {name: levels for name, levels in table.keys.items() if name != variable.name}
        along = others | {variable.name: tuple(keys)}
        premiums = coverage.base_rate * _product(plan, list(coverage.tables), along)
        errors = premiums * sum(0.5 * 10.0**-each.decimals / _product(plan, [each], along) for each in tables)
        lines = np.arange(len(premiums)).reshape(-1, len(keys))
        cells = Table.of("", others, np.ones(len(lines))).cells
        for line, own_line, cell in zip(lines, table.lines(variable.name), cells, strict=True):
            is_kept = ~np.isnan(premiums[line])
            if table.unprinted:  # the curve runs straight past the points that only other levels have
                skipped = table.points[variable.name][np.isin(own_line, table.unprinted)]
                is_kept[1:-1] &= ~np.isin(amounts[1:-1], skipped)
            if is_kept.sum() > 1:
                levels = dict(zip(others, cell, strict=True))
                yield AmountCurve(amounts[is_kept], premiums[line][is_kept], errors[line][is_kept], levels)


def _product(plan: Plan, tables: list[Table], along: Keys) -> Array:
    """With every variable that is not in `along` at its base."""
    bases = {name: (plan.variables[name].base,) for table in tables for name in table.keys if name not in along}
    products = [
        charged_at([table], along | {name: bases[name] for name in table.keys if name in bases}, plan.variables)
        for table in tables
    ]
    return np.asarray(np.prod([each.array() for each in products], axis=0))
