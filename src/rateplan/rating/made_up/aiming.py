"""Change an amount or a date in a risk until a formula gives a wanted number, by the secant method."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np

from rateplan.decimals import Array, spell
from rateplan.files.cells import parse_number
from rateplan.files.dates import iso_date
from rateplan.formulas.tree import Apply, Date, Expr, Name, Number, apply, names_in, nodes
from rateplan.plan.lines import columns_read, line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Choices, Risk, is_listed, telling_amounts
from rateplan.rating.made_up.trial import Trial
from rateplan.tables.variables import Categorical, Variable

SECANT_STEPS = 3
FIRST_STEP = 1461  # four years of days, so that a step in a date always changes its year
DAYS = (date(1800, 1, 1).toordinal(), date(2200, 1, 1).toordinal())
MAX_AMOUNT = 1e12


@dataclass(frozen=True)
class Aim:
    formula: Expr
    targets: tuple[float, ...]

    def columns(self, plan: Plan) -> list[str]:
        return columns_read(plan.calculation.leading_to(names_in(self.formula)))


def derived_aim(plan: Plan, variable: Variable) -> Aim:
    """The telling amounts of a derived variable. There are none if its formula gives text."""
    line = plan.calculation[line_name("derivation", variable.name)]
    targets: list[float] = []
    if line.type == "number" and is_listed(variable):
        levels = variable.levels if isinstance(variable, Categorical) else ()
        texts = list(variable.mapping) or list(levels)
        targets = [number for number in map(parse_number, texts) if number is not None]
    elif line.type in ("number", "date") and not isinstance(variable, Categorical):
        targets = telling_amounts(plan, variable)
    return Aim(Name(line.name), tuple(targets))


def condition_aims(plan: Plan) -> Iterator[Aim]:
    """Each comparison of amounts in the spec's formulas: on its edge, and to either side of it."""
    for line in plan.calculation.of_kind("derivation", "line", "operand", "refer"):
        for node in nodes(line.source) if isinstance(line.source, Expr) else ():
            if isinstance(node, Apply) and _compares_amounts(plan, node):
                yield Aim(apply("+", node.arguments[0], apply("neg", node.arguments[1])), (1, 0, -1))


def _compares_amounts(plan: Plan, node: Apply) -> bool:
    if node.operator == "==":
        return any(isinstance(each, Number | Date) for each in node.arguments)
    return node.operator in ("<", "<=", ">", ">=", "min", "max") and len(node.arguments) > 1


def aimed_risks(choices: Choices, aims: Sequence[Aim], starts: Sequence[Risk]) -> list[Risk]:
    """For each target, each start and each column of amounts that the formula reads, risks on or near the target."""
    whole: list[Risk] = []
    fractional: list[Risk] = []
    for aim in aims:
        columns = aim.columns(choices.plan)
        shots = [
            _Shot(target, start, column, choices.amount_columns[column])
            for column in columns
            if column in choices.amount_columns
            for start in starts
            for target in aim.targets
        ]
        if shots:
            amounts = _solved(partial(_misses, choices.plan, aim.formula, columns, shots), shots)
            whole += [shot.at(amount) for shot, amount in zip(shots, amounts.round().tolist(), strict=True)]
            fractional += [shots[at].at(amounts[at]) for at in np.flatnonzero(np.abs(amounts - amounts.round()) > 1e-4)]
    return whole + fractional


def _solved(misses_at: Callable[[Array], Array], shots: list["_Shot"]) -> Array:
    earlier: Array = np.array([shot.first_amount() for shot in shots])
    earlier_misses = misses_at(earlier)
    amounts: Array = earlier + [-FIRST_STEP if shot.is_date else 1 for shot in shots]
    for _ in range(SECANT_STEPS):
        misses = misses_at(amounts)
        with np.errstate(all="ignore"):
            steps = np.nan_to_num(misses * (amounts - earlier) / (misses - earlier_misses), posinf=0, neginf=0)
        if not steps.any():
            break
        earlier = amounts
        earlier_misses = misses
        amounts = (amounts - steps).clip(-MAX_AMOUNT, MAX_AMOUNT)
    return amounts


@dataclass(frozen=True)
class _Shot:
    target: float
    start: Risk
    column: str
    is_date: bool

    def first_amount(self) -> float:
        text = self.start[self.column]
        if self.is_date:
            return date.fromisoformat(text).toordinal() if text[:4].isdigit() else sum(DAYS) // 2
        return parse_number(text) or 0.0

    def text(self, amount: float) -> str:
        return iso_date(round(min(max(amount, DAYS[0]), DAYS[1]))) if self.is_date else spell(round(float(amount), 4))

    def at(self, amount: float) -> Risk:
        return self.start | {self.column: self.text(amount)}


def _misses(plan: Plan, formula: Expr, columns: list[str], shots: list[_Shot], amounts: Array) -> Array:
    """Only the columns that the formula reads are rated."""
    risks = [
        {column: shot.start[column] for column in columns} | {shot.column: shot.text(amount)}
        for shot, amount in zip(shots, amounts.tolist(), strict=True)
    ]
    return np.asarray(Trial(plan, risks).values(formula) - [shot.target for shot in shots], dtype=float)
