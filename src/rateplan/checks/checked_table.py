"""One coverage's table, with what the checks of its cells share."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from rateplan.checks.finding import Finding, premium_share
from rateplan.checks.order import Order, order_of, rising_keys
from rateplan.compiled import Compiled
from rateplan.decimals import Array, half_up
from rateplan.impact.volumes import book_risks
from rateplan.plan.coverage import Coverage
from rateplan.plan.frames import combined, has_combined, is_shrunk, parts
from rateplan.tables.table import Table, grid
from rateplan.tables.variables import Variable, Variables


@dataclass(frozen=True, eq=False)
class Line:
    """A table's offered cells along one ordered variable, with the others held."""

    variable: Variable
    order: Order
    cells: Array
    keys: Array  # each cell's position among the variable's keys
    factors: Array  # whole factors
    rounding: Array  # the most that rounding can have moved each


@dataclass(frozen=True, eq=False)
class CheckedTable:
    build: Compiled
    owner: str | None  # its coverage, or None if a step applies it
    table: Table

    @property
    def variables(self) -> Variables:
        return self.build.plan.variables

    @cached_property
    def coverage(self) -> Coverage:
        return self.build.plan.coverage(self.owner) if self.owner else Coverage()

    @cached_property
    def is_shrunk(self) -> bool:
        return is_shrunk(self.variables, self.coverage, self.table)

    @cached_property
    def whole_factors(self) -> Array:
        """The adjustments times their variables' own factors, as the documents show them."""
        return combined(self.variables, self.coverage, self.table)

    @property
    def factor_word(self) -> str:
        return "whole factor" if len(parts(self.coverage, self.table)) > 1 else "factor"

    def printed(self, factor: float) -> str:
        decimals = max(part.decimals for part in parts(self.coverage, self.table))
        return f"{half_up(round(float(factor), decimals + 8), decimals):,f}"

    def key_label(self, line: Line, at: int) -> str:
        return line.variable.label(self.table.keys[line.variable.name][line.keys[at]])

    def held_at(self, line: Line) -> str:
        """Such as ` where Deductible is 500`, or nothing for a table of one variable."""
        labels = self._labels(int(line.cells[0]))
        held = [f"{self.variables[name].title} is {labels[name]}" for name in labels if name != line.variable.name]
        return f" where {' and '.join(held)}" if held else ""

    def main_change(self, line: Line, start: int, end: int) -> float:
        """The log of the change along a stretch that is due to the variable's main table, if that is another one."""
        main = self.coverage.table(line.variable.name)
        if main is None or main is self.table or main.variables != (line.variable.name,):
            return 0.0
        keys = [self.table.keys[line.variable.name][line.keys[at]] for at in (start, end)]
        was, now = main.look_up({line.variable.name: line.variable.codes(keys)})
        return float(np.log(now / was))

    def finding(
        self,
        cells: Sequence[int] | Array,
        message: str,
        *,
        size: float | Array,
        topic: Hashable = None,
        aside: str = "",
    ) -> Finding:
        """`size` is the share of each cell's premium that is in question."""
        positions = tuple(map(int, cells))
        cell = ", ".join(self._labels(positions[0]).values())
        return Finding(
            message=message,
            stake=float(np.sum(self.shares[list(positions)] * size)),
            coverage=self.owner,
            table=self.table.name,
            cell=cell,
            positions=positions,
            topic=topic,
            aside=aside.strip() or f"at {cell}",
        )

    @cached_property
    def lines(self) -> list[Line]:
        """Along each variable whose order has a meaning. A line that only repeats a main table is left to that."""
        orders = {name: order_of(self.build, self.variables[name]) for name in self.table.keys}
        return [line for name, order in orders.items() if order for line in self._lines(self.variables[name], order)]

    def _lines(self, variable: Variable, order: Order) -> Iterator[Line]:
        table = self.table
        cells = grid(table.keys, self.variables)
        varying = parts(self.coverage, table, of=variable.name)
        rounding = self.whole_factors * sum(0.5 * 10.0**-part.decimals / part.look_up(cells) for part in varying)
        is_real = has_combined(self.variables, self.coverage, table)
        anchors = table.anchors(self.variables)
        for whole_line, run in product(table.lines(variable.name), rising_keys(table, variable)):
            keys = run[is_real[whole_line[run]]]
            line = whole_line[keys]
            if len(line) > 1 and not anchors[line].all():
                yield Line(variable, order, line, keys, self.whole_factors[line], rounding[line])

    def _labels(self, cell: int) -> dict[str, str]:
        along = zip(self.table.keys.items(), np.unravel_index(cell, self.table.shape), strict=True)
        return {name: self.variables[name].label(keys[at]) for (name, keys), at in along}

    @cached_property
    def shares(self) -> Array:
        """Each cell's part of the plan's premium, from its risks and its factor.

        Every cell counts a little, so that findings where nobody is insured yet still rank by their size.
        """
        build = self.build
        if build.tally:
            risks = book_risks(build.plan, build.tally, self.owner, self.table)
        else:
            volume = build.volume(self.owner, self.table)
            risks = volume.exposure if volume else np.ones(len(self.table.factors))
        premiums: Array = risks * self.whole_factors
        shares = premiums / (premiums.sum() or 1) + 1e-12
        return np.asarray(premium_share(build, self.owner) * shares)
