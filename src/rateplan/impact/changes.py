"""Two plans side by side: every base rate, factor and lookup cell that a manual prints."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from rateplan.decimals import Array, places_of, spell
from rateplan.impact.counterparts import proposed_names
from rateplan.impact.rollup import BASE_RATE
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table
from rateplan.tables.variables import Banded, Continuous, Key, Variable

Where: TypeAlias = tuple[str, str, str]  # coverage ("" for the whole plan), element, key
EACH_ADDITIONAL = "each additional"
PLACE = ["coverage", "element", "key"]


@dataclass(frozen=True, kw_only=True)
class _Printed:
    number: float = np.nan
    text: str | None = None  # in place of a number: a lookup's level, or `refer`
    decimals: int = 0
    is_lookup: bool = False


def side_by_side(current: Plan, proposed: Plan, restate: Callable[[str | None, Table], Array | None]) -> pd.DataFrame:
    """`restated` is the current factor on the proposed bases, which `change` is from.

    A cell that holds a level or `refer` has that under `current_text` or `proposed_text`, and no number.
    """
    old = dict(_printed(current, proposed))
    new = dict(_printed(proposed, proposed))
    restated = {
        (owner or "", table.name, ", ".join(labels)): factor
        for page in proposed.pages
        for owner, table in page.tables.items()
        if (factors := restate(owner, table)) is not None
        for labels, factor in zip(table.labels(proposed.variables), factors, strict=True)
    }
    order = {element: at for at, element in enumerate(dict.fromkeys(where[1] for where in (*new, *old)))}
    places = sorted(new | old, key=lambda where: order[where[1]])
    absent = _Printed()
    pairs = [(old.get(where, absent), new.get(where, absent)) for where in places]
    frame = pd.DataFrame(places, columns=PLACE).assign(
        current=[before.number for before, _ in pairs],
        proposed=[after.number for _, after in pairs],
        restated=[restated.get(where, before.number) for where, (before, _) in zip(places, pairs, strict=True)],
        current_text=pd.Series([before.text for before, _ in pairs], dtype=object),
        proposed_text=pd.Series([after.text for _, after in pairs], dtype=object),
        decimals=[max(before.decimals, after.decimals) for before, after in pairs],
        lookup=[before.is_lookup or after.is_lookup for before, after in pairs],
    )
    change = frame["proposed"] / frame["restated"].where(frame["restated"] > 0) - 1
    return frame.assign(change=change, status=[status_of(*map(_content, pair)) for pair in pairs])


def status_of(before: object, after: object) -> str:
    """None stands for what a plan does not have."""
    if before is None:
        return "added"
    if after is None:
        return "removed"
    return "same" if before == after else "changed"


def base_rate_places(plan: Plan, rate: float) -> int:
    """Every filed digit of a base rate, and at least the decimals that the plan states, or else cents."""
    return max(2 if plan.base_rate_decimals is None else plan.base_rate_decimals, places_of(rate))


def _content(cell: _Printed) -> float | str | None:
    return cell.text if np.isnan(cell.number) else cell.number


def labels_as_proposed(plan: Plan, table: Table, proposed: Plan) -> list[tuple[str, ...]]:
    """Each cell's keys as they are printed. A level or band that the proposed plan has too goes by its label there."""

    def label(name: str, key: Key) -> str:
        own = plan.variables[name]
        other = proposed.variables.get(name, own)
        return (other if _span(other, key) == _span(own, key) else own).label(key)

    return list(itertools.product(*([label(name, key) for key in keys] for name, keys in table.keys.items())))


def _span(variable: Variable, key: Key) -> object:
    """What a key stands for, or None if the variable has no such key."""
    if isinstance(variable, Continuous):
        return None if isinstance(key, str) else key
    position = variable.positions.get(key) if isinstance(key, str) else None
    if position is None:
        return None
    if not isinstance(variable, Banded) or key in variable.named:
        return key
    is_last = position == len(variable.bands) - 1
    return key, variable.tops[position], variable.closed, is_last and variable.includes_end


def _printed(plan: Plan, proposed: Plan) -> Iterator[tuple[Where, _Printed]]:
    renamed = proposed_names(plan, proposed)
    for name, rate in plan.base_rates.items():
        yield (renamed.get(name, name), BASE_RATE, ""), _Printed(number=rate, decimals=base_rate_places(plan, rate))
    for page in plan.pages:
        for owner, table in page.tables.items():
            yield from _cells(plan, proposed, renamed.get(owner or "", owner or ""), table, is_lookup=False)
    for table in plan.lookups:
        yield from _cells(plan, proposed, "", table, is_lookup=True)


def _cells(
    plan: Plan, proposed: Plan, coverage: str, table: Table, *, is_lookup: bool
) -> Iterator[tuple[Where, _Printed]]:
    for labels, value in zip(labels_as_proposed(plan, table, proposed), table.cell_values, strict=True):
        where = (coverage, table.name, ", ".join(labels))
        if isinstance(value, str):
            yield where, _Printed(text=value, is_lookup=is_lookup)
        elif value is not None:
            yield where, _Printed(number=value, decimals=table.decimals, is_lookup=is_lookup)
    for key, amount in additions(plan, table).items():
        yield (coverage, table.name, key), _Printed(number=amount, decimals=places_of(amount), is_lookup=is_lookup)


def additions(plan: Plan, table: Table | None) -> dict[str, float]:
    """A curve's "each additional" amounts, each under the words for its row."""
    if table is None or (rule := table.each_additional) is None:
        return {}
    columns = Table.of("", {name: keys for name, keys in table.keys.items() if name not in table.points}, rule.add)
    each = f"{EACH_ADDITIONAL} {spell(rule.per, grouped=True)}"
    labels = columns.labels(plan.variables)
    return {", ".join([*label, each]): add for label, add in zip(labels, rule.add, strict=True)}
