"""What a search may want of a risk, beyond that it can be rated."""

from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from rateplan.decimals import Array
from rateplan.formulas.tree import Apply, Expr, Name, Number, names_in
from rateplan.plan.lines import PREMIUM, columns_read, line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.trial import Trial
from rateplan.tables.variables import Key

Wish = Callable[[Trial], Array]
"""How many wanted things each risk lacks."""


def no_wish(trial: Trial) -> Array:
    return np.zeros(len(trial.risks), dtype=int)


def all_of(wishes: Collection[Wish]) -> Wish:
    return lambda trial: sum((wish(trial) for wish in wishes), start=no_wish(trial))


def derived_keys_wish(keys: Mapping[str, Key]) -> Wish:
    """That these derived variables are at these keys."""

    def lacking(trial: Trial) -> Array:
        variables = trial.plan.variables
        misses = [trial.rated.risks[name] != variables[name].codes([key])[0] for name, key in keys.items()]
        return sum(misses, start=no_wish(trial))

    return lacking


def amount_wish(formula: Expr, amount: float) -> Wish:
    """That a formula gives this amount."""
    return lambda trial: (~np.isclose(trial.values(formula), amount)).astype(int)


def every_charge_wish(trial: Trial) -> Array:
    """That no coverage or named amount is zero, or makes no difference to the premium."""
    lines = [line.name for line in trial.plan.calculation.of_kind("line", "coverage") if line.type == "number"]
    idle = [(trial.values(Name(name)) == 0) | ~trial.shown[name] for name in lines]
    return sum(idle, start=no_wish(trial))


def served_wish(plan: Plan, columns: Iterable[str]) -> Wish:
    """That the risk has the optional coverages and charges through which alone these columns reach a premium."""
    tests = dict.fromkeys(test for column in columns for test in conditions_of_use(plan, column))
    return lambda trial: sum((~trial.values(test) for test in tests), start=no_wish(trial))


def conditions_of_use(plan: Plan, column: str) -> list[Expr]:
    """The `when` of each coverage or charge that a column serves. There are none if it serves every risk."""
    calculation = plan.calculation
    optional = _optional_lines(plan)
    readers = [line.name for line in calculation.used if column in columns_read([line])]
    reached = calculation.following(readers, fixed=optional)
    if PREMIUM in reached:
        return []
    return [test for test, amount in optional.values() if not reached.isdisjoint(names_in(amount))]


def without_wish(plan: Plan, coverages: Iterable[str]) -> Wish:
    """That the risk lacks those of these coverages that are optional."""
    optional = _optional_lines(plan)
    lines = (line_name("coverage", name) for name in coverages)
    tests = [optional[line][0] for line in lines if line in optional]
    return lambda trial: sum((trial.values(test) for test in tests), start=no_wish(trial))


def _optional_lines(plan: Plan) -> dict[str, tuple[Expr, Expr]]:
    """By line, the condition and the amount of each coverage or charge that has a `when`."""
    optional = {}
    for line in plan.calculation.of_kind("line", "coverage"):
        match line.source:
            case Apply("if", (test, amount, Number() as otherwise)) if otherwise.value == 0:
                optional[line.name] = (test, amount)
    return optional
