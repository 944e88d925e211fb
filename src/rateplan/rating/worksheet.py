"""Work the order of calculation for some rows, line by line and only as far as is asked."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.files.cells import parse_number
from rateplan.files.faults import FaultMasks
from rateplan.files.rows import Rows
from rateplan.formulas.arithmetic import Floats, Fractions
from rateplan.formulas.evaluation import Evaluator
from rateplan.formulas.tree import Expr
from rateplan.formulas.values import Failures, Values, failed_rows, merged, only_in
from rateplan.parallel import MANY_ROWS, in_parallel
from rateplan.plan.lines import (
    BaseRate,
    Calculation,
    HasLevels,
    IsBlank,
    Line,
    ReadInput,
    ReadTable,
    ReadVariable,
    SharedByPolicy,
    SumOverPolicy,
    line_name,
)
from rateplan.rating.columns import as_column, read_blanks, read_input, read_variable
from rateplan.rating.policies import Policies
from rateplan.rating.products import table_products
from rateplan.tables.table import Table
from rateplan.tables.variables import Banded, Categorical, Continuous, Risks, Variable

IS_REFERRED = "is referred"
IS_NOT_OFFERED = "is not offered. Refer the risk."


@dataclass(eq=False, kw_only=True)
class Worksheet:
    """A line's values are for each row or, in the scope of the policy, for each policy.

    In floats, a number within a hair of a tie is taken to be that tie. `exactly` in `exact_rounding` settles the
    rows for which that is in doubt.
    """

    calculation: Calculation
    policies: Policies
    rows: Rows | None = None  # None once the lines that read columns are known
    arithmetic: Floats = field(default_factory=Floats)
    known: dict[str, Values] = field(default_factory=dict)
    given: frozenset[str] = frozenset()  # the lines whose values were put in place of their own
    doubts: dict[str, Array] = field(default_factory=dict)  # by line, the policies that floats may have misjudged
    unknown_rows: Counter[str] = field(default_factory=Counter)  # by variable, the rows that its `unknown` took

    def __getitem__(self, name: str) -> Values:
        self.work([name])
        return self.known[name]

    def amounts(self, name: str) -> Array:
        """A line's values in full."""
        return np.broadcast_to(self[name].array, self.length(name))

    def length(self, name: str) -> int:
        return self.policies.rows if self.calculation[name].scope == "risk" else self.policies.count

    def work(self, names: Iterable[str]) -> None:
        """The factors of a product are not kept, unless they are asked for or another line reads them."""
        wanted = {name for name in names if name not in self.known}
        lines = self.calculation.leading_to(wanted, self.known) if wanted else []
        wanted.update(name for line in lines if line.kind != "product" for name in line.reads)
        self._read([line for line in lines if line.reads_a_column])
        for line in lines:
            if line.name in self.known or (line.kind == "factor" and line.name not in wanted):
                continue
            if line.kind == "product":
                self._multiply([each for each in lines if each.kind == "product" and self._is_ready(each)])
            else:
                self._note(line, self._values(line))

    def giving(self, values: Mapping[str, Values]) -> "Worksheet":
        """A what-if: the worksheet with other values on some lines. What does not depend on them is kept."""
        stale = self.calculation.following(values, self.given)
        known = {name: each for name, each in self.known.items() if name not in stale}
        doubts = {name: each for name, each in self.doubts.items() if name not in stale}
        return replace(self, known=known | dict(values), given=self.given | values.keys(), doubts=doubts)

    def under(self, calculation: Calculation) -> "Worksheet":
        """The same rows under a revised plan. Each line is kept unless it differs, or depends on one that does."""
        earlier = self.calculation.lines
        stale = calculation.following(
            name
            for name, line in calculation.lines.items()
            if name not in earlier or line.source != earlier[name].source
        )
        kept = calculation.lines.keys() - stale
        known = {name: each for name, each in self.known.items() if name in kept}
        doubts = {name: each for name, each in self.doubts.items() if name in kept}
        unknown_rows = {name: rows for name, rows in self.unknown_rows.items() if line_name("variable", name) in known}
        return replace(self, calculation=calculation, known=known, doubts=doubts, unknown_rows=Counter(unknown_rows))

    def at_rates(self, base_rates: Mapping[str, float]) -> "Worksheet":
        """A what-if with other base rates, by coverage."""
        rates = {line_name("base_rate", name): self.arithmetic.constant(rate) for name, rate in base_rates.items()}
        return self.giving(rates)

    def factors(self, coverage: str | None, table: str) -> Array:
        """One table's factors, which are not kept."""
        return self.factors_by_coverage([coverage], table)[coverage]

    def factors_by_coverage(self, coverages: Iterable[str | None], table: str) -> dict[str | None, Array]:
        """A table's factors in several coverages, for which the rows are located once. They are 1 without it."""
        lines = {coverage: self.calculation.lines.get(line_name("factor", coverage, table)) for coverage in coverages}
        unknown = [line for line in lines.values() if line and line.name not in self.known]
        self.work(name for line in unknown for name in line.reads)
        plain, risks = self._plain_tables(unknown)
        arrays = table_products({name: [each] for name, each in plain.items()}, risks, self.policies.rows)
        for line in lines.values():
            if line and line.name not in arrays:
                arrays[line.name] = (self.known.get(line.name) or self._values(line)).array
        return {coverage: arrays[line.name] if line else np.ones(1) for coverage, line in lines.items()}

    def with_factors(self, table: str, factors: Mapping[str | None, Array]) -> "Worksheet":
        """A what-if with other factors for one table, by coverage. A coverage need not have had the table."""
        before = self.factors_by_coverage([each for each in factors if each is not None], table)
        values = {}
        for coverage, own in factors.items():
            name = line_name("factor", coverage, table)
            if coverage is not None:
                product = line_name("product", coverage)
                values[product] = Values(self[product].array * (own / before[coverage]))
            if coverage is None or name in self.calculation.read_by_formulas:
                values[name] = Values(own)
        return self.giving(values)

    def roughly(self) -> "Worksheet":
        """The same worksheet, which from here on notes no doubts. It serves for totals."""
        return replace(self, arithmetic=Floats(is_careful=False), known=dict(self.known))

    def for_what_ifs(self, results: Collection[str], changing: Collection[str]) -> "Worksheet":
        """A lean worksheet that notes no doubts, and holds only what those results read besides the changing lines."""
        following = self.calculation.following(changing)
        lines = [
            line for line in self.calculation.leading_to(results, self.given - following) if line.name in following
        ]
        kept = {name for line in lines for name in line.reads if name not in following}
        kept |= set(results) - following
        products = (self.calculation[name] for line in lines if line.kind == "product" for name in line.reads)
        kept |= {name for factor in products for name in factor.reads if name not in following}
        self.work(kept)
        known = {name: replace(self.known[name], failures={}, scale=None) for name in kept}
        return Worksheet(
            calculation=self.calculation, policies=self.policies, arithmetic=Floats(is_careful=False), known=known
        )

    def among(self, chosen: Array, names: Iterable[str]) -> "Worksheet":
        """Some known lines for the policies that a mask picks."""
        rows = {"risk": np.flatnonzero(self.policies.of_rows(chosen)), "policy": np.flatnonzero(chosen)}
        known = {name: self.known[name].taken(rows[self.calculation[name].scope]) for name in names}
        return replace(self, policies=self.policies.among(chosen), rows=None, known=known, doubts={})

    def keys(self, variables: Iterable[str]) -> Risks:
        """Each row's level or amount of some variables, as tables read them."""
        names = {name: line_name("variable", name) for name in variables}
        self.work(names.values())
        return self._keys(names, names.values())

    def _keys(self, variables: Iterable[str], lines: Iterable[str]) -> Risks:
        keys = [np.asarray(self.known[line].key) for line in lines]
        return {name: np.broadcast_to(key, self.policies.rows) for name, key in zip(variables, keys, strict=True)}

    def _note(self, line: Line, values: Values) -> None:
        self.known[line.name] = values
        if self.arithmetic.doubts:
            doubts = np.broadcast_to(reduce(np.logical_or, self.arithmetic.doubts), self.length(line.name))
            self.arithmetic.doubts.clear()
            if doubts.any():
                self.doubts[line.name] = self.policies.total(doubts) if line.scope == "risk" else doubts

    def _read(self, lines: list[Line]) -> None:
        """The lines that are columns of the rows, in threads if those are long."""
        if not lines:
            return
        assert self.rows is not None
        rows = self.rows
        calculated_on = self.calculation.read_by_formulas
        faults = {line.name: FaultMasks() for line in lines}

        def read(line: Line) -> Values:
            own = replace(rows)  # each thread has its own memory of the last column
            if isinstance(line.source, ReadVariable):
                return read_variable(line.source.variable, own, faults[line.name], line.name in calculated_on)
            if isinstance(line.source, ReadInput):
                return read_input(line.source.input, own)
            assert isinstance(line.source, IsBlank)
            return read_blanks(line.source, own)

        values = in_parallel(read, lines) if len(rows) > MANY_ROWS else map(read, lines)
        self.known |= zip(faults, values, strict=True)
        for each in faults.values():
            self.unknown_rows += each.unknown_rows

    def _values(self, line: Line) -> Values:
        self.work(line.reads)
        read = [self.known[name] for name in line.reads]
        match line.source:
            case BaseRate(rate):
                return self.arithmetic.constant(rate)
            case ReadVariable(variable):
                return self._derived(variable, self.calculation[line.reads[0]], read[0])
            case ReadTable(table):
                return self._looked_up(line, table, read)
            case HasLevels(levels):
                return self._has_levels(line, levels, read)
            case SumOverPolicy():
                return self._policy_sum(read[0])
            case SharedByPolicy():
                shared = self.policies.shared(np.broadcast_to(read[0].array, self.policies.rows))
                scale = None if read[0].scale is None else self.policies.shared(read[0].sizes)
                return replace(read[0], array=shared, failures={}, scale=scale)
        assert isinstance(line.source, Expr), f"{line.name} must be given"
        subject = {"operand": line.title, "refer": f'the rule "{line.title}"'}.get(line.kind, line.subject)
        return Evaluator(self.known.__getitem__, self.arithmetic, subject)(line.source)

    def _policy_sum(self, rows: Values) -> Values:
        if self.policies.codes is None:
            return replace(rows, failures={})
        amounts = np.broadcast_to(rows.array, self.policies.rows)
        may_cancel = rows.scale is not None or (amounts.dtype != object and amounts.min(initial=0) < 0)
        scale = self.policies.total(np.broadcast_to(rows.sizes, len(amounts))) if may_cancel else None
        divisor = 1 if rows.divisor == 1 else np.inf
        return Values(self.policies.total(amounts), places=rows.places, divisor=divisor, scale=scale)

    def _has_levels(self, line: Line, wanted: tuple[tuple[str, ...], ...], read: list[Values]) -> Values:
        has = np.ones(1, dtype=bool)
        for name, levels, values in zip(line.reads, wanted, read, strict=True):
            source = self.calculation[name].source
            assert isinstance(source, ReadVariable)
            has = has & np.isin(np.asarray(values.key), source.variable.codes(levels))
        return Values(has, merged(each.failures for each in read))

    def _derived(self, variable: Variable, derivation: Line, values: Values) -> Values:
        """The formula's result is read like a column, so it has the same levels, bands, ranges and messages."""
        if derivation.type == "number":
            values = replace(self.arithmetic.as_column(values, _marks(variable)), failures=values.failures)
        faults = FaultMasks()
        column = as_column(values, derivation.type, self.policies.rows)
        read = read_variable(variable, Rows(pd.DataFrame({variable.column: column})), faults)
        self.unknown_rows += faults.unknown_rows
        failures = merged([values.failures, only_in(read.failures, ~failed_rows(values.failures))])
        if isinstance(variable, Categorical):
            return replace(read, failures=failures)
        if variable.mapping or derivation.type != "number":
            return replace(self.arithmetic.numbers(read.array), failures=failures, levels=read.levels, key=read.key)
        key = read.key
        if isinstance(variable, Continuous) and isinstance(self.arithmetic, Fractions):
            low, top = self.arithmetic.numbers(np.array([variable.low, variable.top])).array
            key = values.array.clip(low, top)
        return replace(values, failures=failures, levels=read.levels, key=key)

    def _looked_up(self, line: Line, table: Table, read: list[Values]) -> Values:
        risks = self._keys(table.keys, line.reads)
        at = table.locate(risks)
        if self._is_read_at_printed_amounts(line, table) or isinstance(self.arithmetic, Fractions):
            numbers = table.look_up(risks, at)
        else:
            between = table.unrounded(risks, at=at)
            sizes = np.full(1, np.abs(table.array()).max())
            numbers = self.arithmetic.round(Values(between, scale=np.maximum(sizes, between)), table.decimals).array
        failures = merged(each.failures for each in read)
        if table.referred:
            refused = table.refers(risks, at) & ~failed_rows(failures)
            failures = merged([failures, self._not_offered(line, table, risks, refused)])
        if table.levels:
            return Values(numbers.astype(np.intp), failures, table.levels)
        return replace(self.arithmetic.numbers(numbers, table.places), failures=failures)

    def _is_read_at_printed_amounts(self, line: Line, table: Table) -> bool:
        curves = (self.known[read] for name, read in zip(table.keys, line.reads, strict=True) if name in table.points)
        return all(each.is_printed for each in curves)

    def _not_offered(self, line: Line, table: Table, risks: Risks, rows: Array) -> Failures:
        if not rows.any():
            return {}
        labels = []
        for name, read in zip(table.keys, line.reads, strict=True):
            source = self.calculation[read].source
            assert isinstance(source, ReadVariable)
            code = risks[name][rows.argmax()]
            labels.append(
                f"{name} {source.variable.label(float(code) if name in table.points else table.keys[name][code])}"
            )
        return {(f"the table {table.name} (such as at {', '.join(labels)})", IS_NOT_OFFERED): rows}

    def _is_ready(self, product: Line) -> bool:
        factors = (self.calculation[name] for name in product.reads)
        return product.name not in self.known and all(name in self.known for each in factors for name in each.reads)

    def _multiply(self, products: list[Line]) -> None:
        """Plain tables are multiplied together quickly. Any other has its line worked out, and is multiplied in."""
        plain: dict[str, dict[str, Table]] = {}
        risks: Risks = {}
        for product in products:
            plain[product.name], keys = self._plain_tables(map(self.calculation.lines.__getitem__, product.reads))
            risks |= keys
        arrays = table_products(
            {name: list(tables.values()) for name, tables in plain.items()}, risks, self.policies.rows
        )
        for product in products:
            own = plain[product.name]
            places = [table.places for table in own.values()]
            quick = Values(
                arrays[product.name], places=None if None in places else sum(filter(None, places)), divisor=1
            )
            others = [self[name] for name in product.reads if name not in own]
            variables = {name for factor in own for name in self.calculation[factor].reads}
            failures = merged(
                [*(self.known[n].failures for n in self.known if n in variables), *(o.failures for o in others)]
            )
            values = self.arithmetic.multiply([quick if own else self.arithmetic.constant(1), *others])
            self._note(product, replace(values, failures=failures))

    def _plain_tables(self, lines: Iterable[Line]) -> tuple[dict[str, Table], Risks]:
        """Those of some factors' tables that can be read quickly, by line, and the keys that they need."""
        plain = {}
        risks: Risks = {}
        for line in lines:
            assert isinstance(line.source, ReadTable)
            if self._is_plain(line, line.source.table):
                plain[line.name] = line.source.table
                risks |= self._keys(line.source.table.keys, line.reads)
        return plain, risks

    def _is_plain(self, line: Line, table: Table) -> bool:
        if isinstance(self.arithmetic, Fractions) or line.name in self.given or table.referred:
            return False
        return self._is_read_at_printed_amounts(line, table)


def _marks(variable: Variable) -> Array:
    """The amounts at which a variable's level, band or range changes."""
    if variable.mapping or isinstance(variable, Categorical):
        amounts = [parse_number(text) for text in variable.mapping or getattr(variable, "levels", [])]
    else:
        amounts = [*variable.edges, variable.end] if isinstance(variable, Banded) else [variable.low, variable.top]
    return np.unique([amount for amount in amounts if amount is not None and np.isfinite(amount)])
