"""What a plan's names and formulas show its columns to hold. The data is not asked, since examples are public."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rateplan.files.cells import parse_number
from rateplan.formulas.tree import COMPARISONS, Apply, Expr, Name, Number, nodes
from rateplan.plan.inputs import Input
from rateplan.plan.lines import Line, line_name
from rateplan.plan.plan import Plan
from rateplan.tables.commas import CALENDAR_YEARS, words_in
from rateplan.tables.variables import FRACTIONAL, Banded, Continuous, Variable

RATING_DATE_WORDS = {"effective", "eff", "inception", "renewal", "quote", "rating"}
BIRTH_WORDS = {"birth", "birthdate", "born", "dob"}
YEAR_WORDS = {"year", "yr", "built"}
INCIDENT_WORDS = {"accidents", "violations", "convictions", "tickets", "incidents", "claims", "losses", "lapses"}
BASIS_WORDS = {"sales", "receipts", "revenue", "payroll", "building", "bldg", "contents", "bpp", "dwelling", "tiv"}
A_RISK = "(vehicle|veh|car|auto|risk|location|building|dwelling)"
RISK_COUNT = re.compile(rf"((number|num|no|n) (of )?)?{A_RISK}(s| count)( insured| on (the )?policy)?")
SEVERAL_RISKS = re.compile(rf"multi(ple)? ?{A_RISK}s?( discount| credit)?")
ONE_RISK_LEVELS = {"0", "n", "no", "false", "one", "single"}
LEAST_UNIT = 100  # a rate per so many shows an amount, and no count


def is_named(subject: Input | Variable, words: set[str]) -> bool:
    """Whether its name or its title has one of these words."""
    return not words.isdisjoint(words_in(f"{subject.name} {subject.title}"))


def is_rating_date(input: Input) -> bool:
    return input.type == "date" and not RATING_DATE_WORDS.isdisjoint(words_in(input.name))


def one_risk_texts(subject: Input | Variable) -> set[str]:
    """If it counts a policy's risks, as `vehicles` and `multi_car` do, its values in lower case where there is one."""
    names = [" ".join(words_in(name)) for name in (subject.name, subject.title)]
    if any(map(SEVERAL_RISKS.fullmatch, names)):
        return ONE_RISK_LEVELS
    return {"1", *ONE_RISK_LEVELS} if any(map(RISK_COUNT.fullmatch, names)) else set()


@dataclass(frozen=True, eq=False)
class NumberInput:
    """An input of numbers, as the plan's formulas use it."""

    plan: Plan
    input: Input

    @cached_property
    def is_year(self) -> bool:
        """Its name is not enough, since `miles_per_year` is none. A formula must set it beside another year."""
        has_year_function = any(part.operator == "year" for part in self._parts)
        numbers = [*self._edges, *(number for part in self._parts for number in _numbers_in(part))]
        has_year = has_year_function or any(number in CALENDAR_YEARS for number in numbers)
        return has_year and not YEAR_WORDS.isdisjoint(words_in(self.input.name))

    @cached_property
    def is_whole(self) -> bool:
        """Unless its name, its `example`, its `missing` or a number that it is held against shows a fraction."""
        stated = [parse_number(text or "") or 0 for text in (self.input.example, self.input.missing)]
        return not is_named(self.input, FRACTIONAL) and not any(number % 1 for number in (*stated, *self._edges))

    @cached_property
    def is_usually_none(self) -> bool:
        """Whether it counts incidents, or earns so many points each toward a derived variable."""
        sums = [line.source for line in self._readers if line.kind == "derivation" and _is_a(line.source, "+")]
        terms = [term for each in sums if isinstance(each, Apply) for term in each.arguments]
        earns_points = any(_is_a(term, "*") and self._numbers_beside(term) for term in terms)
        return earns_points or is_named(self.input, INCIDENT_WORDS)

    @cached_property
    def is_a_basis(self) -> bool:
        """Whether it is a sum that a rate applies to from its first unit, and no formula shows how large it is."""
        has_threshold = any(self._numbers_beside(part) for part in self._parts if part.operator == "-")
        return bool(self.rated_per) and is_named(self.input, BASIS_WORDS) and not (has_threshold or self._edges)

    @cached_property
    def rated_per(self) -> float:
        """The 100 of a rate per 100 of it. Otherwise 0."""
        units = [0.0]
        for part in self._parts:
            match part:
                case Apply("/", (amount, Number() as unit)) if unit.value >= LEAST_UNIT and self._name in nodes(amount):
                    units.append(float(unit.value))
        return max(units)

    @property
    def _name(self) -> Name:
        return Name(line_name("input", self.input.name))

    @cached_property
    def _readers(self) -> list[Line]:
        return [line for line in self.plan.calculation.used if self._name.name in line.reads]

    @cached_property
    def _parts(self) -> list[Apply]:
        """Each operation in the formulas that read it."""
        formulas = [line.source for line in self._readers if isinstance(line.source, Expr)]
        return [part for formula in formulas for part in nodes(formula) if isinstance(part, Apply)]

    @cached_property
    def _edges(self) -> list[float]:
        """The numbers that it is compared with, and the edges of a variable that is this input and no more."""
        tests = [part for part in self._parts if part.operator in (*COMPARISONS, "min", "max", "clip")]
        edges = [number for test in tests for number in self._numbers_beside(test)]
        for line in self._readers:
            if line.kind == "derivation" and line.source == self._name:
                variable = self.plan.variables[line.subject]
                if isinstance(variable, Banded):
                    edges += variable.edges[1:]
                elif isinstance(variable, Continuous):
                    edges += [variable.low, variable.base, variable.high]
        return edges

    def _numbers_beside(self, part: Expr) -> list[float]:
        """The constant arguments of an operation that takes this input as another."""
        return list(_numbers_in(part)) if isinstance(part, Apply) and self._name in part.arguments else []


def _is_a(source: object, operator: str) -> bool:
    return isinstance(source, Apply) and source.operator == operator


def _numbers_in(part: Apply) -> Iterator[float]:
    return (float(argument.value) for argument in part.arguments if isinstance(argument, Number))
