"""The steps that follow the tables, for a coverage or for a policy, and the cap at renewal."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rateplan.plan.decimals import HAIR, Array, Floats, places_of, spell


@dataclass(frozen=True)
class Round:
    places: int
    kind: Literal["round"] = "round"


@dataclass(frozen=True)
class Minimum:
    amount: float
    kind: Literal["minimum"] = "minimum"


@dataclass(frozen=True)
class Fee:
    amount: float
    kind: Literal["fee"] = "fee"


@dataclass(frozen=True)
class Factor:
    """Multiply by a constant, or by the table of that name among the plan's `step_tables`."""

    by: float | str
    kind: Literal["factor"] = "factor"


@dataclass(frozen=True)
class Floor:
    """Together, these tables, all applied already, may not multiply to less than `least`."""

    least: float
    tables: tuple[str, ...]
    kind: Literal["floor"] = "floor"


Step: TypeAlias = Round | Minimum | Fee | Factor | Floor


def apply_step(step: Step, amounts: Array, factors: Mapping[str, Array], arithmetic: Floats) -> Array:
    """The amounts after a step. `factors` holds the tables that it names."""
    after: Array
    match step:
        case Round(places):
            after = arithmetic.round(amounts, places)
        case Minimum(amount):
            after = np.maximum(amounts, arithmetic.number(amount))
        case Fee(amount):
            after = amounts + arithmetic.number(amount)
        case Factor(by):
            after = amounts * (factors[by] if isinstance(by, str) else arithmetic.number(by))
        case Floor(least, tables):
            discount = math.prod((factors[name] for name in tables[1:]), start=factors[tables[0]])
            after = amounts * np.maximum(discount, arithmetic.number(least)) / discount
    return after


def describe_step(step: Step, currency: str = "") -> str:
    """The step as an instruction."""
    match step:
        case Round(places):
            unit = spell(10.0**-places, grouped=True)
            return f"Round to the nearest {currency}{unit}, with a half going up"
        case Minimum(amount):
            return f"Raise to the minimum premium of {currency}{_money(amount)} if below it"
        case Fee(amount):
            return f"Add a fee of {currency}{_money(amount)}"
        case Factor(by):
            return f"Multiply by the {by} factor" if isinstance(by, str) else f"Multiply by {spell(by)}"
        case Floor(least, tables):
            group = f"the factors of {', '.join(tables)}"
            return f"If {group} multiply to less than {spell(least)}, use {spell(least)} in their place"


def _money(amount: float) -> str:
    return f"{amount:,.2f}" if 0 < places_of(amount) <= 2 else spell(amount, grouped=True)


def named_tables(steps: Iterable[Step]) -> list[str]:
    """The tables that the steps read."""
    names: list[str] = []
    for step in steps:
        if isinstance(step, Floor):
            names += step.tables
        elif isinstance(step, Factor) and isinstance(step.by, str):
            names.append(step.by)
    return list(dict.fromkeys(names))


def places_after(steps: Iterable[Step], places: int | None = None) -> int | None:
    """The decimals that an amount has after the steps, or None if it ends unrounded."""
    for step in steps:
        if isinstance(step, Round):
            places = max(step.places, 0)
        elif isinstance(step, Minimum | Fee):
            places = None if places is None else max(places, places_of(step.amount))
        else:
            places = None
    return places


@dataclass(frozen=True)
class Cap:
    """The most that a policy's premium may rise or fall at one renewal, as fractions."""

    up: float | None = None
    down: float | None = None

    def apply(self, current: Array, proposed: Array, to_cents: bool) -> Array:
        """The capped premiums. Cents are rounded toward the current premium, so the cap always holds."""
        high = current * (np.inf if self.up is None else 1 + self.up)
        low = current * (0 if self.down is None else 1 - self.down)
        if to_cents:
            high, low = np.floor(high * (100 + 100 * HAIR)) / 100, np.ceil(low * (100 - 100 * HAIR)) / 100
        return np.where(current > 0, np.minimum(np.maximum(proposed, low), high), proposed)
