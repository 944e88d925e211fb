"""What the order of a variable's keys means, which decides what a table is held to along it."""

import re
from typing import Literal, TypeAlias

import numpy as np

from rateplan.checks.split_limits import rising_runs, split_limits
from rateplan.compiled import Compiled
from rateplan.decimals import Array
from rateplan.files.cells import parse_number
from rateplan.spec.formula import Direction
from rateplan.tables.commas import are_years, names_a_code
from rateplan.tables.table import Table, ordered_lines
from rateplan.tables.variables import Banded, Categorical, Continuous, Variable, is_ordered

# Along a curve, such as an age, a factor may turn. Along any of the others it should run one way.
Order: TypeAlias = Literal["amount", "split limit", "deductible", "scale", "curve"]
AMOUNT_NAMES = re.compile(r"aoi|amount|limit|cov(er|_|\b)|insured|value|tiv", re.IGNORECASE)
DEDUCTIBLE_NAMES = re.compile(r"deduct|(\b|_)ded\b|retention", re.IGNORECASE)
SCALE_NAMES = re.compile(r"bonus|malus|claim|accident|conviction|violation|ncd", re.IGNORECASE)
SPLIT_LIMIT_STEP = 2.5  # the parts of split limits are multiples of this, from 12.5/25 up
LEAST_AMOUNT = 1000  # that a limit or a deductible reaches
LEAST_UNNAMED_AMOUNT = 100_000  # that a continuous variable must reach, to be cover whatever it is called


def order_of(build: Compiled, variable: Variable) -> Order | None:
    """None for names and codes. The spec's `ordered` and `monotone` settle it where they are given."""
    stated = build.spec.variables.get(variable.name)
    if stated and stated.ordered is False:
        return None
    runs_one_way = bool(stated and stated.ordered) or stated_direction(build, variable.name) is not None
    is_split = bool(_runs_of_split_limits(variable))
    if not runs_one_way and (not (is_ordered(variable) or is_split) or names_a_code(variable.name, variable.title)):
        return None
    if DEDUCTIBLE_NAMES.search(f"{variable.name} {variable.title}"):
        return "deductible"
    if is_split:
        return "split limit"
    if _is_amount(variable):
        return "amount"
    return "scale" if runs_one_way or is_scale_by_name(variable) else "curve"


def stated_direction(build: Compiled, name: str) -> Direction | None:
    """A variable's `monotone`, or else that of a fitted curve of it."""
    stated = build.spec.variables.get(name)
    pieces = (piece for model in build.spec.fitted.values() for piece in model.formula.pieces)
    fitted = (piece.direction for piece in pieces if piece.variable == name and piece.direction)
    return (stated and stated.monotone) or next(fitted, None)


def rising_keys(table: Table, variable: Variable) -> list[Array]:
    """Runs of positions among a table's keys of a variable, each from low to high. The longest is first."""
    return _runs_of_split_limits(variable) or [np.arange(ordered_lines(table, variable).shape[1])]


def is_scale_by_name(variable: Variable) -> bool:
    """Whether it counts claims or convictions, or is a bonus-malus level."""
    return bool(SCALE_NAMES.search(f"{variable.name} {variable.title}"))


def amounts_of(keys: tuple[object, ...]) -> Array:
    """NaN for a key that is no number."""
    return np.array([parse_number(str(key)) for key in keys], dtype=float)


def _runs_of_split_limits(variable: Variable) -> list[Array]:
    """Empty unless most levels are split limits. Classes such as 1/2, and years such as 2019/2020, are not."""
    if not isinstance(variable, Categorical):
        return []
    limits = split_limits(variable.levels)
    parts = [part for each in limits.values() for part in each]
    words = f"{variable.name} {variable.title}"
    is_named = AMOUNT_NAMES.search(words) or DEDUCTIBLE_NAMES.search(words)
    is_round = all(part % SPLIT_LIMIT_STEP == 0 for part in parts) and not are_years(parts)
    return rising_runs(limits) if 2 * len(limits) >= len(variable.levels) and (is_named or is_round) else []


def _is_amount(variable: Variable) -> bool:
    is_named = bool(AMOUNT_NAMES.search(f"{variable.name} {variable.title}"))
    if isinstance(variable, Continuous):
        return variable.high >= (LEAST_AMOUNT if is_named else LEAST_UNNAMED_AMOUNT)
    if isinstance(variable, Categorical):
        amounts = amounts_of(variable.levels)
        is_rising = bool((np.diff(amounts) > 0).all())
        return is_rising and amounts[-1] >= LEAST_AMOUNT and (is_named or not are_years(amounts))
    assert isinstance(variable, Banded)
    return is_named and not variable.of_dates and not are_years(variable.edges) and variable.edges[-1] >= LEAST_AMOUNT
