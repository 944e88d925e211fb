"""The plan: variables, coverages and steps, indicated and filed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from rateplan.errors import InputError, listing, suggest
from rateplan.formulas.parser import parse
from rateplan.formulas.tree import Apply, Expr, Text
from rateplan.plan.capping import with_cap
from rateplan.plan.compiler import Compiler, FormulaError
from rateplan.plan.coverage import Coverage
from rateplan.plan.indicated import Indicated
from rateplan.plan.inputs import Input, NamedLine, Referral
from rateplan.plan.lines import PREMIUM, Calculation, columns_read, line_name
from rateplan.plan.pages import Page
from rateplan.plan.steps import Cap, Step, named_tables
from rateplan.plan.trail import Entry
from rateplan.plan.zoning import Zoning
from rateplan.tables.table import Table, table_name
from rateplan.tables.variables import Variable


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan:
    name: str = "Rating plan"
    filing: dict[str, str] = field(default_factory=dict)  # company, state, program, edition and dates
    variables: dict[str, Variable]
    coverages: tuple[Coverage, ...]
    steps: tuple[Step, ...] = ()  # on the sum of a policy's coverages
    step_tables: tuple[Table, ...] = ()
    inputs: dict[str, Input] = field(default_factory=dict)
    lookups: tuple[Table, ...] = ()
    named_lines: tuple[NamedLine, ...] = ()  # the spec's `calculation`
    referrals: tuple[Referral, ...] = ()
    cap: Cap | None = None
    policy: str | None = None  # the column that a policy's rows share, in the book that the plan was built on
    period: str | None = None  # the column that tells a policy's years apart, in the data
    factor_decimals: int | None = None
    base_rate_decimals: int | None = None
    dropped: tuple[str, ...] = ()  # variables that are in the indicated plan only
    zonings: tuple[Zoning, ...] = ()
    filed_only: bool = False  # read from a workbook, which does not hold the indicated plan
    trail: tuple[Entry, ...] = ()

    @property
    def base_rates(self) -> dict[str, float]:
        return {coverage.name: coverage.base_rate for coverage in self.coverages}

    def variable(self, name: str) -> Variable:
        if name not in self.variables:
            raise InputError(f'"{name}" is not a variable. {suggest(name, self.variables, "variables")}')
        return self.variables[name]

    def coverage(self, name: str | None = None) -> Coverage:
        """The coverage of that name, or the only one."""
        if name is None and len(self.coverages) > 1:
            raise InputError(f"Name one of the coverages: {listing(self.base_rates)}.")
        for coverage in self.coverages:
            if name in (None, coverage.name):
                return coverage
        raise InputError(f'"{name}" is not a coverage. {suggest(str(name), self.base_rates, "coverages")}')

    def find_table(self, name: str, tables: tuple[Table, ...]) -> Table:
        """The table that a user names, with an interaction's variables in any order."""
        known = {table.name: table for table in tables}
        found = known.get(name) or known.get(usual_name(name, self.variables)) or known.get(self.zoned_name(name))
        if found is None:
            raise InputError(f'There is no table "{name}". {suggest(name, known, "tables")}')
        return found

    def zoned_name(self, table: str) -> str:
        """A table's name, with each variable that is filed by zones replaced by them."""
        zones = {each.variable: each.name for each in self.zonings}
        return usual_name(":".join(zones.get(name, name) for name in variable_names(table)), self.variables)

    @cached_property
    def exact(self) -> dict[str, Indicated]:
        """Each coverage's indicated plan."""
        return {coverage.name: Indicated(coverage, self.variables) for coverage in self.coverages}

    @cached_property
    def pages(self) -> tuple[Page, ...]:
        """Every filed table once, in the order of calculation."""
        owned: list[tuple[str | None, Table]] = [(each.name, table) for each in self.coverages for table in each.tables]
        order = {name: position for position, name in enumerate(self.variables)}
        owned.sort(key=lambda pair: (len(pair[1].keys), [order[name] for name in pair[1].keys]))
        layouts: dict[str, dict[object, dict[str | None, Table]]] = {}
        for owner, table in (*owned, *((None, table) for table in self.step_tables)):
            layouts.setdefault(table.name, {}).setdefault(table.layout, {})[owner] = table
        return tuple(
            Page(name if len(alike) == 1 else f"{name} ({listing(tables)})", tables)
            for name, alike in layouts.items()
            for tables in alike.values()
        )

    @cached_property
    def tabled(self) -> set[str]:
        """The variables whose levels show in the cells of a table or a lookup."""
        return {name for table in (*(page.first for page in self.pages), *self.lookups) for name in table.keys}

    @cached_property
    def coverage_tests(self) -> dict[str, Expr]:
        """The conditions that were written as a coverage's `when`, each by the variable that the plan holds it in."""
        tests = {}
        for name in {name for each in self.coverages for name, levels in each.when.items() if levels == ("Yes",)}:
            formula = self.variables[name].formula
            if not (formula and name.startswith("has_")):
                continue
            readers = {line.kind for line in self.calculation.used if line_name("variable", name) in line.reads}
            match parse(formula):
                case Apply("if", (test, Text("Yes"), Text("No"))) if readers == {"has"}:
                    tests[name] = test
        return tests

    def needs(self, coverage: Coverage, indicated: bool = False) -> set[str]:
        """The variables that a risk with this coverage must have."""
        if indicated:
            modelled = {name for model in coverage.models for name in model.variables if self.variables[name].rated}
            return {*coverage.when, *modelled, *(name for table in coverage.given for name in table.keys)}
        stepped = named_tables((*coverage.steps, *self.steps))
        tables = (*coverage.tables, *(table for table in self.step_tables if table.name in stepped))
        return {*coverage.when, *(name for table in tables for name in table.keys)}

    @cached_property
    def calculation(self) -> Calculation:
        compiler = Compiler(
            variables=self.variables,
            inputs=self.inputs,
            lookups={table.name: table for table in self.lookups},
            named_lines={line.name: line for line in self.named_lines},
            coverages={coverage.name: coverage for coverage in self.coverages},
            step_tables={table.name: table for table in self.step_tables},
        )
        calculation = compiler.calculation(self.steps, self.referrals)
        if self.cap is None:
            return calculation
        capped = self.amount_line(self.cap.line, calculation)
        if capped is None:
            hint = suggest(str(self.cap.line), [*compiler.named_lines, *compiler.coverages], "lines and coverages")
            raise FormulaError(("cap", "line"), f'"{self.cap.line}" is no amount that the premium reads. {hint}')
        return with_cap(calculation, self.cap, capped)

    def amount_line(self, name: str | None, calculation: Calculation | None = None) -> str | None:
        """The line of a named amount or a coverage, if the premium reads it. With no name, that of the premium."""
        if name is None:
            return PREMIUM
        lines = (calculation or self.calculation).leading_to([PREMIUM])
        amounts = (line for line in reversed(lines) if line.kind in ("line", "coverage") and line.type == "number")
        return next((line.name for line in amounts if line.subject == name), None)

    def used(self, indicated: bool = False) -> list[str]:
        """The variables that rating reads, in order."""
        if indicated:
            needed = {name for coverage in self.coverages for name in self.needs(coverage, indicated)}
        else:
            needed = {line.subject for line in self.calculation.of_kind("variable")}
        return [name for name in self.variables if name in needed]

    def columns(self, indicated: bool = False) -> list[str]:
        """Those that rating reads."""
        return self.columns_of(self.used(indicated)) if indicated else columns_read(self.calculation.used)

    def columns_of(self, variables: Iterable[str]) -> list[str]:
        """Those from which some variables are read or worked out."""
        return columns_read(self.calculation.leading_to(line_name("variable", name) for name in variables))

    @property
    def premium_places(self) -> int | None:
        """The decimals of a premium, or None if it ends unrounded."""
        return self.calculation[PREMIUM].shown_places

    def with_coverage(self, changed: Coverage) -> Plan:
        return replace(self, coverages=tuple(changed if each.name == changed.name else each for each in self.coverages))

    def without(self, *names: str) -> Plan:
        """The plan with these variables held at their base, and so with no filed table of theirs."""
        coverages = (
            replace(each, tables=tuple(table for table in each.tables if not table.keys.keys() & names))
            for each in self.coverages
        )
        return replace(self, coverages=tuple(coverages), dropped=tuple(dict.fromkeys((*self.dropped, *names))))

    def noting(self, entry: Entry) -> Plan:
        return replace(self, trail=(*self.trail, entry))

    def __repr__(self) -> str:
        return f"<Plan {self.name!r} with the tables {listing(page.name for page in self.pages)}>"


def variable_names(table: str) -> list[str]:
    """The variables in a table's name, such as `a:b`, `a * b` or `a x b`."""
    return re.split(r"\s*[:*×]\s*|\s+x\s+", table.strip())


def usual_name(table: str, variables: Collection[str]) -> str:
    """`b * a` or `b:a` as `a:b`. A name that is not made of variables stays as it is."""
    names = variable_names(table)
    return table_name(names, variables) if set(names) <= set(variables) else table
