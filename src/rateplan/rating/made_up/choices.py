"""The values worth trying in each column that a plan reads."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from rateplan.decimals import exact, places_of, spell
from rateplan.errors import InputError, listing
from rateplan.files.cells import parse_number
from rateplan.files.dates import iso_date
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.formulas.tree import Date, Expr, Number, Text, nodes
from rateplan.memory import remembered
from rateplan.plan.inputs import Input
from rateplan.plan.lines import IsBlank, ReadInput, line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.meanings import (
    BIRTH_WORDS,
    INCIDENT_WORDS,
    NumberInput,
    is_named,
    is_rating_date,
    one_risk_texts,
)
from rateplan.tables.joined_keys import split_key
from rateplan.tables.samples import amount_text, example_value
from rateplan.tables.variables import Banded, Categorical, Continuous, Key, Variable

Risk = dict[str, str]  # the text of each column, "" where it is empty
Columns = tuple[str, ...]  # one column, or those of a joined key

UNLISTED = "unlisted value"
PLAIN_NUMBERS = ("1", "0", "2")
LARGE_NUMBERS = ("10", "100", "1000", "100000")
PLAIN_DATES = ("2025-01-01", "2024-02-29", "2025-12-31", "2015-07-01")
USUAL_BASIS = "100000"  # of a limit, sales or a payroll
USUAL_AGE = 40  # of a person
USUAL_YEARS_OLD = 5  # of a thing


def rating_date(plan: Plan) -> str:
    """The day on which a made-up policy starts: that of the filing, or the first of an edition such as 2027-07."""
    filing = plan.filing
    for stated in (filing.get("new_business", ""), filing.get("renewals", ""), f"{filing.get('edition')}-01"):
        with suppress(ValueError):
            return date.fromisoformat(stated).isoformat()
    return PLAIN_DATES[0]


def is_listed(variable: Variable) -> bool:
    """Whether the variable's column holds one of a list of texts, rather than an amount."""
    return isinstance(variable, Categorical) or bool(variable.mapping)


def usual_value(plan: Plan, variable: Variable, key: Key) -> str | None:
    """A value that is rated at this key. A band from 0 gives its middle, since no house has 0 square feet.

    It stays 0 if it counts incidents, or if a formula could tell the difference.
    """
    text = example_value(variable, key)
    if text != "0" or not isinstance(variable, Banded) or variable.mapping or is_named(variable, INCIDENT_WORDS):
        return text
    top = variable.tops[variable.positions[str(key)]]
    formulas = (line for line in plan.calculation.used if isinstance(line.source, Expr))
    if math.isinf(top) or any(line_name("variable", variable.name) in line.reads for line in formulas):
        return text
    return amount_text(variable, top // 2)


def as_rows(risks: list[Risk], source: str = "made-up risks") -> Rows:
    return Rows(pd.DataFrame(risks, dtype=object), source)


def split_value(columns: Columns, text: str) -> Risk:
    """A value in its column, or the parts of a joined key in theirs."""
    return dict(zip(columns, split_key(text, len(columns)), strict=True))


class Choices:
    """For each column or joined key, the values that all of its variables accept. The usual one comes first."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.variables = [plan.variables[name] for name in plan.used() if not plan.variables[name].formula]
        self.inputs = [line.source.input for line in plan.calculation.used if isinstance(line.source, ReadInput)]
        self.numbers = {each.column: NumberInput(plan, each) for each in self.inputs if each.type == "number"}
        days = [each.example or rating_date(plan) for each in self.inputs if is_rating_date(each)]
        self.today = max((day for day in days if day[:4].isdigit()), default=rating_date(plan))  # the policy's date
        self._by_code: dict[tuple[str, float], Risk] = {}
        keys = [variable.columns for variable in self.variables]
        lone = [(each.column,) for each in self.inputs]
        lone += [(column,) for column in self._tested_for_blanks]
        # A joined key comes last, so that its parts stay together where another variable reads one of them.
        self.values = {columns: self._accepted(columns) for columns in sorted(dict.fromkeys(keys + lone), key=len)}

    @cached_property
    def usual(self) -> Risk:
        """Each variable at its base and each input at its example. The plan may refuse this risk."""
        firsts = {column: text for values in self.values.values() for column, text in values[0].items()}
        return {column: firsts[column] for column in self.plan.columns()}

    @cached_property
    def amount_columns(self) -> dict[str, bool]:
        """The columns of numbers or dates, and whether each holds dates."""
        columns = {each.column: each.type == "date" for each in self.inputs if each.type != "text"}
        for variable in self.variables:
            if not is_listed(variable):
                columns[variable.column] = isinstance(variable, Banded) and variable.of_dates
        return columns

    @cached_property
    def guessed(self) -> list[Input]:
        """The inputs for which the spec gives no usual value."""
        taken = {column for variable in self.variables for column in variable.columns}
        unstated = [each for each in self.inputs if each.example is None and each.missing is None]
        return [each for each in unstated if each.column not in taken]

    @cached_property
    def given(self) -> set[tuple[str, str]]:
        """Each column with a value that the spec gives it: a base, an `example` or a `missing`."""
        given = {(column, self.usual[column]) for each in self.variables for column in each.columns}
        stated = [(each.column, text) for each in self.inputs for text in (each.example, each.missing)]
        return given | {(column, text) for column, text in stated if text is not None}

    @cached_property
    def of_one_risk(self) -> Risk:
        """The columns that count a policy's risks, as they are where it has one."""
        risk = {}
        subjects: list[Variable | Input] = [*self.variables, *self.guessed]
        for subject in subjects:
            if texts := one_risk_texts(subject):
                accepted = [each[subject.column] for each in self.values.get((subject.column,), [])]
                preferred = [text for text in (*accepted[:1], "1", *accepted) if text in accepted]
                if fitting := [text for text in preferred if text.lower() in texts]:
                    risk[subject.column] = fitting[0]
        return risk

    def at(self, variable: Variable, key: Key) -> Risk | None:
        """Values of its own columns that put a variable at this key, if there are any."""
        return self._by_code.get((variable.name, variable.codes([key])[0]))

    @cached_property
    def _tested_for_blanks(self) -> list[str]:
        return [line.source.column for line in self.plan.calculation.used if isinstance(line.source, IsBlank)]

    def _accepted(self, columns: Columns) -> list[Risk]:
        variables = [each for each in self.variables if each.columns == columns]
        inputs = [each for each in self.inputs if (each.column,) == columns]
        texts = [each.example for each in inputs if each.example is not None]
        texts += [text for each in variables for text in _variable_texts(self.plan, each)]
        texts += [text for each in inputs for text in self._input_texts(each)]
        if columns[0] in self._tested_for_blanks:
            texts += [*([] if texts else PLAIN_NUMBERS[:1]), ""]
        values = [split_value(columns, text) for text in dict.fromkeys(texts)]
        rows = as_rows(values)
        faults = Faults()
        codes = {variable.name: variable.code(rows, faults) for variable in variables}
        accepted = np.flatnonzero(faults.reasons(rows) == "")
        if not len(accepted):
            raise InputError(
                f"No value of {listing(columns)} suits all of {listing(codes)}. Give them a value in common."
            )
        self._by_code |= {(name, coded[at]): values[at] for name, coded in codes.items() for at in accepted[::-1]}
        return [values[at] for at in accepted]

    def _input_texts(self, input: Input) -> list[str]:
        texts = [*self._guesses(input), *_telling_texts(self.plan, input)]
        return texts if input.missing is None else [input.missing, *texts, ""]

    def _guesses(self, input: Input) -> list[str]:
        """A usual value, where the plan shows what the input means."""
        year = int(self.today[:4]) - (USUAL_AGE if is_named(input, BIRTH_WORDS) else USUAL_YEARS_OLD)
        if input.type == "date":
            return [f"{year}-01-01" if is_named(input, BIRTH_WORDS) else self.today]
        if input.type == "text":
            return []
        number = self.numbers[input.column]
        if number.is_year:
            return [str(year)]
        if number.is_a_basis:
            return [USUAL_BASIS]
        return ["0"] if number.is_usually_none else []


@remembered
def choices_of(plan: Plan) -> Choices:
    return Choices(plan)


def telling_amounts(plan: Plan, variable: Banded | Continuous) -> list[float]:
    """Each edge and a step to either side of it. A curve adds its points, and an uneven place between them."""
    if isinstance(variable, Banded):
        edges = [edge for edge in (*variable.edges, variable.tops[-1]) if math.isfinite(edge)]
        edges = edges or [date.fromisoformat(PLAIN_DATES[0]).toordinal() if variable.of_dates else 0.0]
        points = sorted(set(edges))
    else:
        edges = [variable.low, variable.top]
        tables = [*(page.first for page in plan.pages), *plan.lookups]
        printed = (float(point) for table in tables for point in table.keys.get(variable.name, ()))
        points = sorted({*edges, variable.high, *printed})
    gaps = [exact(high) - exact(low) for low, high in itertools.pairwise(points)]
    unit = exact(10) ** -max(map(places_of, points))
    is_dated = isinstance(variable, Banded) and variable.of_dates
    step = unit if is_dated or all(gap > unit for gap in gaps) else unit / 10
    beside = [exact(edge) + side * step for edge in edges for side in (-1, 1)]
    between = [exact(low) + gap * exact(0.37) for low, gap in zip(points, gaps, strict=False)]
    return sorted({*points, *map(float, beside if isinstance(variable, Banded) else beside + between)})


def _variable_texts(plan: Plan, variable: Variable) -> Iterator[str]:
    if (base := usual_value(plan, variable, variable.base)) is not None:
        yield base
    if variable.mapping:
        yield from {meaning: value for value, meaning in reversed(variable.mapping.items())}.values()
    elif isinstance(variable, Categorical):
        yield from variable.levels
    else:
        yield from (amount_text(variable, amount) for amount in telling_amounts(plan, variable))
    if isinstance(variable, Banded):
        yield from variable.named
    yield ""
    if is_listed(variable):
        yield UNLISTED


def _telling_texts(plan: Plan, input: Input) -> list[str]:
    """Plain values, and the constants and levels that formulas hold it against."""
    calculation = plan.calculation
    name = line_name("input", input.name)
    following = calculation.following([name])
    lines = [
        line for line in calculation.used if (line.name in following if input.type == "text" else name in line.reads)
    ]
    constants = [node for line in lines if isinstance(line.source, Expr) for node in nodes(line.source)]
    derived = [plan.variables[line.subject] for line in lines if line.kind == "derivation"]
    levels = [text for each in derived if is_listed(each) for text in _variable_texts(plan, each) if text]
    if input.type == "text":
        texts = [*levels, *(each.text for each in constants if isinstance(each, Text)), UNLISTED]
    elif input.type == "date":
        days = [date.fromisoformat(each.text).toordinal() for each in constants if isinstance(each, Date)]
        texts = [rating_date(plan), *PLAIN_DATES, *(iso_date(day + step) for day in days for step in (0, -1, 1))]
    else:
        numbers = [float(each.value) for each in constants if isinstance(each, Number) and each.value % 1 == 0]
        texts = [*PLAIN_NUMBERS, *(spell(number * times) for number in numbers for times in (1, 2))]
        texts += [level for level in levels if parse_number(level) is not None]
        texts += LARGE_NUMBERS
    return texts
