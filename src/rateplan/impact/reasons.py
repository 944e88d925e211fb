"""Why a segment moves: the elements of the roll-up that do more to it, or less, than they do to the whole book."""

import math
from typing import TypeAlias

import pandas as pd

from rateplan.impact.dislocation import Dislocation
from rateplan.segments.criteria import Segment

ALL_ELSE = "all else"
MAX_REASONS = 3
LEAST_EFFECT = 0.01  # of an element on a segment, and between that and its effect on the book
Effects: TypeAlias = dict[str, float]  # by element, its change to the premium that those before it left


def reasons(current: pd.Series, after: pd.DataFrame, segments: list[Segment], overall: Dislocation) -> pd.Series:
    """For each segment, the effects that set it apart, and then that of all else. They compound to its change.

    `after` has each segment's premium after each element. Without a current plan there are no reasons.
    """
    if overall.rollup is None:
        return pd.Series([{} for _ in segments])
    book = overall.rollup["premium"]
    of_book = book / book.shift(fill_value=overall.current_premium) - 1
    on_book = {str(name): effect for name, effect in of_book.items()}
    before = after.shift(axis=1)
    before[after.columns[0]] = current
    effects = (after / before.where(before > 0) - 1).fillna(0.0).to_numpy().tolist()
    by_element = (dict(zip(after.columns, each, strict=True)) for each in effects)
    return pd.Series([_reasons(each, on_book, segment) for each, segment in zip(by_element, segments, strict=True)])


def _reasons(effects: Effects, on_book: Effects, segment: Segment) -> Effects:
    groups = _whole_factors(effects, {each.variable for each in segment})
    own = {name: _compound(effects, elements) for name, elements in groups.items()}
    gaps = {name: abs(own[name] - _compound(on_book, elements)) for name, elements in groups.items()}
    telling = [name for name in groups if min(gaps[name], abs(own[name])) >= LEAST_EFFECT]
    named = sorted(telling, key=lambda name: -gaps[name])[:MAX_REASONS]
    return {name: own[name] for name in named} | {ALL_ELSE: _compound(own, [name for name in own if name not in named])}


def _whole_factors(effects: Effects, variables: set[str]) -> dict[str, list[str]]:
    """The elements in groups. An interaction takes in its variables' own tables, whose changes it often offsets.

    Where two share a variable, it goes to the one that has more of the segment's variables.
    """
    interactions = [name for name in effects if ":" in name]
    interactions.sort(key=lambda name: (-len(variables.intersection(name.split(":"))), -abs(effects[name])))
    groups: dict[str, list[str]] = {}
    for element in effects:
        owner = next((name for name in interactions if element in name.split(":")), element)
        groups.setdefault(owner, []).append(element)
    return groups


def _compound(effects: Effects, elements: list[str]) -> float:
    return math.prod(1 + effects.get(name, 0.0) for name in elements) - 1
