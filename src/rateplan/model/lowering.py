"""Lowering: from models to exact tables at the chosen bases.

The log of the indicated rate is a sum of effects, each a function of a few variables. A table is what is
left of those effects after differencing against the base in each of its variables, with every other variable
at its base. That one step covers any contrast coding, missing main effects, three-way terms, products of
models and re-basing; and, being linear, it turns design rows into standard errors too.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from rateplan.decimals import Array
from rateplan.model.model import Model
from rateplan.tables.table import Table, table_name
from rateplan.tables.variables import Risks, Variables, base_risk

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Linear = TypeVar("Linear", Array, "csr_array")


def difference(function: Callable[[Risks], Linear], names: Sequence[str], risks: Risks, base: Risks) -> Linear:
    """The part of `function` that needs all of `names` off their base. It is exactly 0 where one is on it."""
    if not names:
        return function(base)
    first, *rest = names
    off_base: Linear = difference(function, rest, risks, base | {first: risks[first]})
    on_base: Linear = difference(function, rest, risks, base)
    return off_base - on_base


@dataclass(frozen=True)
class Effect:
    """One addend of the log of a rate."""

    variables: frozenset[str]
    log_value: Callable[[Risks], Array]
    source: str
    kinks: tuple[tuple[str, float], ...]
    knots: dict[str, tuple[float, ...]] = field(default_factory=dict)  # where it is straight between them, on logs


def model_effects(model: Model, variables: Variables) -> list[Effect]:
    return [
        Effect(
            block.variables,
            partial(block.value, model.coefficients),
            model.name,
            tuple((curve.variable, kink) for curve in block.curves for kink in curve.kinks),
            {name: tuple(knots.tolist()) for name, knots in block.knots.items()},
        )
        for block in model.blocks(variables)
    ]


def table_effect(table: Table) -> Effect:
    kinks = tuple((name, point) for name, points in table.points.items() for point in points.tolist())
    return Effect(frozenset(table.keys), lambda risks: np.log(table.unrounded(risks)), table.source, kinks)


class Lowered:
    """A sum of effects as a constant and tables. Controls stay at their base and get no table."""

    def __init__(self, effects: Sequence[Effect], variables: Variables) -> None:
        self.effects = effects
        self.variables = variables
        self.base = base_risk(variables)
        order = {name: position for position, name in enumerate(variables)}
        rated = {frozenset(name for name in effect.variables if variables[name].rated) for effect in effects}
        subsets = {
            subset
            for names in rated
            for size in range(1, len(names) + 1)
            for subset in itertools.combinations(sorted(names, key=order.__getitem__), size)
        }
        ranked = sorted(subsets, key=lambda subset: (len(subset), [order[name] for name in subset]))
        self.tables = {table_name(subset, variables): subset for subset in ranked}

    @property
    def constant(self) -> float:
        return float(np.exp(sum(effect.log_value(self.base)[0] for effect in self.effects)))

    def effects_on(self, names: Sequence[str]) -> list[Effect]:
        return [effect for effect in self.effects if effect.variables.issuperset(names)]

    def factor(self, names: Sequence[str], risks: Risks) -> Array:
        """The exact factor of the table of these variables."""
        parts = (difference(effect.log_value, names, risks, self.base) for effect in self.effects_on(names))
        factors: Array = np.exp(sum(parts, start=np.zeros(1)))
        return factors

    def weights(self, model: Model, tables: Sequence[Sequence[str]], risks: Risks) -> "csr_array":
        """Risks by coefficients: how much of each goes into the log of the product of some tables."""
        from scipy.sparse import csr_array

        count = max(map(len, risks.values()), default=1)
        width = len(model.terms)
        parts = [
            difference(partial(block.rows, width, count=count), names, risks, self.base)
            for block, names in itertools.product(model.blocks(self.variables), tables)
            if block.variables.issuperset(names)
        ]
        return reduce(operator.add, parts) if parts else csr_array((count, width))
