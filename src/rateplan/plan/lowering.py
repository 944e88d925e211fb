"""Lowering: from models to exact tables at the chosen bases.

The log of the indicated rate is a sum of effects, each a function of a few variables. A table is what is
left of those effects after differencing against the base in each of its variables, with every other variable
at its base. That one step covers any contrast coding, missing main effects, three-way terms, products of
models and re-basing; and, being linear, it turns design rows into standard errors too.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from rateplan.plan.coverage import Coverage
from rateplan.plan.decimals import Array
from rateplan.plan.model import Model
from rateplan.plan.tables import Table, table_name
from rateplan.plan.variables import Risks, Variables, base_risk

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Linear = TypeVar("Linear", Array, "csr_array")


def difference(function: Callable[[Risks], Linear], names: Sequence[str], risks: Risks, base: Risks) -> Linear:
    """The part of `function` that needs all of `names` off their base. It is exactly 0 where one is on it."""

    def within(rest: Sequence[str], at: Risks) -> Linear:
        if not rest:
            return function(at)
        return within(rest[1:], at | {rest[0]: risks[rest[0]]}) - within(rest[1:], at)

    return within(names, base)


@dataclass(frozen=True)
class Effect:
    """One addend of the log of a rate."""

    variables: frozenset[str]
    log_value: Callable[[Risks], Array]
    source: str
    kinks: tuple[tuple[str, float], ...]


def model_effects(model: Model, variables: Variables) -> list[Effect]:
    return [
        Effect(
            block.variables,
            partial(block.value, model.coefficients),
            model.name,
            tuple((curve.variable, kink) for curve in block.curves for kink in curve.kinks),
        )
        for block in model.blocks(variables)
    ]


def table_effect(table: Table) -> Effect:
    kinks = tuple((name, point) for name, points in table.points.items() for point in points.tolist())
    return Effect(frozenset(table.keys), lambda risks: np.log(table.unrounded(risks)), table.source, kinks)


class Lowered:
    """A sum of effects as a constant and tables. Controls stay at their base and get no table."""

    def __init__(self, effects: Sequence[Effect], variables: Variables) -> None:
        self.effects, self.variables, self.base = effects, variables, base_risk(variables)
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

        count, width = max(map(len, risks.values()), default=1), len(model.terms)
        weights = csr_array((count, width))
        for block, names in itertools.product(model.blocks(self.variables), tables):
            if block.variables.issuperset(names):
                weights += difference(partial(block.rows, width, count=count), names, risks, self.base)
        return weights


class Indicated:
    """A coverage's exact plan: a base rate, lowered tables, and the hand-set tables that stand as typed."""

    def __init__(self, coverage: Coverage, variables: Variables) -> None:
        self.coverage, self.variables = coverage, variables
        effects = [effect for model in coverage.models for effect in model_effects(model, variables)]
        self.typed = {table.name: table for table in coverage.given}
        while True:  # a hand-set table is lowered too once it is re-based, or shares its name with a lowered one
            self.lowered = Lowered(effects, variables)
            joining = [name for name, table in self.typed.items() if not table.typed or name in self.lowered.tables]
            if not joining:
                break
            effects = effects + [table_effect(self.typed.pop(name)) for name in joining]
        self.base_rate = coverage.given_rate * self.lowered.constant
        self.tables = self.lowered.tables | {name: table.variables for name, table in self.typed.items()}

    def factor(self, table: str, risks: Risks) -> Array:
        if table in self.typed:
            return self.typed[table].unrounded(risks)
        return self.lowered.factor(self.tables[table], risks)

    def rate(self, risks: Risks) -> Array:
        rates = np.full(1, self.base_rate)
        for table in self.tables:
            rates = rates * self.factor(table, risks)
        return rates

    def std_error(self, tables: Sequence[str], risks: Risks) -> Array:
        """The standard error of the log of the product of some tables. NaN where the models cannot tell."""
        count = max(len(values) for values in risks.values())
        names = [self.lowered.tables[table] for table in tables if table in self.lowered.tables]
        if not names or not self.coverage.models:
            return np.full(count, np.nan)
        variances = (_variance(model, self.lowered.weights(model, names, risks)) for model in self.coverage.models)
        errors: Array = np.sqrt(sum(variances))
        return errors


def _variance(model: Model, weights: "csr_array") -> Array:
    """Of each row's combination of coefficients. Without a covariance, only a lone coefficient has one."""
    if model.covariance is not None:
        chunks = (weights[start : start + 1000] for start in range(0, weights.shape[0], 1000))
        return np.concatenate([chunk.multiply(chunk @ model.covariance).sum(axis=1) for chunk in chunks]).clip(0)
    used = [at for at in np.unique(weights.indices) if not (model.terms[at].fixed or model.terms[at].aliased)]
    errors, weights = np.array([model.terms[at].std_error for at in used], dtype=float), weights[:, used]
    weights.eliminate_zeros()
    return np.where(np.diff(weights.indptr) <= 1, weights.power(2) @ errors**2, np.nan)
