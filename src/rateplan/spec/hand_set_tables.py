"""From the rows that were typed to a whole Table: wildcards, cells not offered, and each level's own points."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from rateplan.decimals import round_all
from rateplan.errors import InputError, listing, located
from rateplan.files.cells import parse_number
from rateplan.spec.tables import MAX_TYPED_DECIMALS, EachAdditionalSpec, LookupSpec, TableSpec, nested_numbers
from rateplan.spec.typed_factors import Typed, refuse_bare_among_percentages
from rateplan.spec.wildcards import Parts, Pattern, expanded, has_wildcard, is_wildcard, parts_of
from rateplan.tables.cells import count_cells
from rateplan.tables.rounding import DEFAULT_DECIMALS, straight_on
from rateplan.tables.table import EachAdditional, Keys, Table
from rateplan.tables.variables import Categorical, Continuous, Key, Variables

MAX_PROBLEMS = 10
Cell = tuple[Key, ...]


def by_cell(
    factors: list[Typed], names: tuple[str, ...], variables: Variables, signed: bool = False
) -> dict[Cell, float]:
    """Each factor under the keys of its cell, where no key is a wildcard."""
    rows = _by_pattern(factors, names, variables, signed=signed, takes_wildcards=False)
    return {
        tuple(key for key in pattern if isinstance(key, str | float)): typed.factor for pattern, typed in rows.items()
    }


def _by_pattern(
    factors: list[Typed], names: tuple[str, ...], variables: Variables, *, signed: bool, takes_wildcards: bool
) -> dict[Pattern, Typed]:
    """All rows that are misplaced are reported together."""
    rows: dict[Pattern, Typed] = {}
    problems = []
    for typed in factors:
        try:
            pattern = tuple(_key(variables, name, typed.keys[name], takes_wildcards) for name in names)
            if rows.setdefault(pattern, typed).meaning != typed.meaning:
                raise InputError(f"this cell has two factors, {rows[pattern].meaning} and {typed.meaning}. Keep one.")
            if typed.factor <= 0 and not signed:
                raise InputError(f"the factor is {typed.text}. A factor must be above zero, with 1 for no change.")
        except InputError as error:
            problems.append(f"{typed.place}: {error}")
    if problems:
        raise InputError("\n  ".join(list(dict.fromkeys(problems))[:MAX_PROBLEMS]))
    return rows


def _key(variables: Variables, name: str, typed: str, takes_wildcards: bool) -> Key | Parts | None:
    """None for a wildcard, or the parts of a key that holds one. A curve's points may reach past the rated range."""
    variable = variables[name]
    if takes_wildcards and has_wildcard(typed):
        is_level = isinstance(variable, Categorical) and variable.matcher.match(typed)
        if not is_level:
            return None if is_wildcard(typed) else parts_of(typed)
    point = parse_number(typed) if isinstance(variable, Continuous) else None
    return variable.key(typed) if point is None else point


def make_table(name: str, spec: TableSpec, factors: list[Typed], variables: Variables, decimals: int | None) -> Table:
    is_lookup = isinstance(spec, LookupSpec)
    names = tuple(variable for variable in variables if variable in factors[0].keys)
    rows = _by_pattern(factors, names, variables, signed=is_lookup, takes_wildcards=True)
    keys = _keys(rows, names, variables)
    count_cells({name: len(axis) for name, axis in keys.items()})
    cells = expanded(rows, keys)
    levels = _levels(spec, factors)
    if is_lookup and not levels:
        refuse_bare_among_percentages(factors)
    positions = {level: position for position, level in enumerate(levels)}
    typed = [cells.get(cell) for cell in itertools.product(*keys.values())]
    numbers = [np.nan if each is None else positions.get(each.text, 0) if levels else each.factor for each in typed]
    places = _decimals(spec, factors, keys, decimals)
    table = replace(
        Table.of(name, keys, numbers),
        decimals=0 if levels else places,
        typed=True,
        locked=bool(spec.locked),
        source=spec.source,
        title=spec.title,
        levels=levels,
        unit=_unit(factors) if is_lookup and not levels else None,
        referred=tuple(at for at, each in enumerate(typed) if each and each.is_referred),
    )
    table = _with_own_points(table, variables)
    with located("each_additional"):
        rule = _each_additional(table, spec.each_additional, variables)
        if spec.each_additional and table.unit == "percent":
            others = [name for name in names if name not in table.points]
            refuse_bare_among_percentages([*factors, *_additions(spec.each_additional, others)])
    return replace(table, each_additional=rule)


def _keys(rows: dict[Pattern, Typed], names: tuple[str, ...], variables: Variables) -> Keys:
    keys: Keys = {}
    for position, variable in enumerate(variables[name] for name in names):
        if isinstance(variable, Continuous):
            points = {point for pattern in rows if isinstance(point := pattern[position], float)}
            keys[variable.name] = tuple(sorted(points or {variable.low, variable.high}))
        else:
            keys[variable.name] = variable.levels
    return keys


def _levels(spec: TableSpec, values: list[Typed]) -> tuple[str, ...]:
    """Those that a lookup gives, or none if it gives numbers."""
    offered = [each for each in values if not each.is_referred]
    words = [each for each in offered if each.is_level]
    stated = spec.type if isinstance(spec, LookupSpec) else "number"
    if words and stated != "text" and (stated == "number" or len(words) <= len(offered) / 2):
        raise InputError(
            f'{words[0].place}: "{words[0].text}" is not a number. Correct it or, if the lookup gives levels, add '
            "`type: text`."
        )
    return tuple(dict.fromkeys(each.text for each in offered)) if words or stated == "text" else ()


def _unit(values: list[Typed]) -> Literal["money", "percent"] | None:
    """The unit that all of a lookup's numbers were typed with. A zero needs none."""
    numbers = [each for each in values if each.factor and not each.is_referred]
    if not numbers or any(each.is_bare for each in numbers):
        return None
    if all(each.is_percentage for each in numbers):
        return "percent"
    return None if any(each.is_percentage for each in numbers) else "money"


def _decimals(spec: TableSpec, factors: list[Typed], keys: Keys, stated: int | None) -> int:
    """Every digit that was typed. Stated decimals apply to a factor with so many that a formula must have made it."""
    if isinstance(spec, LookupSpec):
        is_curve = any(not isinstance(axis[0], str) for axis in keys.values())
        least = (DEFAULT_DECIMALS if is_curve else 0) if spec.decimals is None else spec.decimals
        return max(least, *(typed.decimals for typed in factors))
    digits = [typed.decimals for typed in factors if stated is None or typed.decimals <= MAX_TYPED_DECIMALS]
    return max([DEFAULT_DECIMALS if stated is None else stated, *digits])


def _with_own_points(table: Table, variables: Variables) -> Table:
    """The table rounded, and whole. Each level of a table with one curve may leave out points that others have.

    Beyond its own first or last point a level is not offered, unless the variable stays flat there.
    """
    numbers = table.array().copy()
    absent = np.isnan(numbers)
    numbers[~absent] = round_all(numbers[~absent], table.decimals)
    curve = variables[next(iter(table.points))] if len(table.points) == 1 else None
    lines = table.lines(curve.name) if curve else np.empty((0, 0), dtype=int)
    if absent.any() and (curve is None or ((~absent[lines]).sum(axis=1) < 2).any()):
        _refuse_absent([table.cells[at] for at in np.flatnonzero(absent)[:1000]], table.keys, variables)
    referred = np.isin(np.arange(len(numbers)), table.referred)
    unprinted = absent.copy()
    for line in (line for line in lines if absent[line].any()):
        assert isinstance(curve, Continuous)
        points = table.points[curve.name]
        own = ~absent[line]
        numbers[line] = np.interp(points, points[own], numbers[line[own]])
        for beyond, rule in ((points < points[own][0], curve.below), (points > points[own][-1], curve.above)):
            if beyond.any() and rule == "extend":
                raise InputError(
                    f"{curve.name} is extended, so each level needs the last point. Add it where it lacks."
                )
            referred[line[beyond]] = rule == "refer"
        unprinted[line[[0, -1]]] = False
    whole = Table.of(table.name, table.keys, numbers)
    return replace(
        table,
        factors=whole.factors,
        selected=whole.selected,
        indicated=whole.indicated,
        referred=tuple(np.flatnonzero(referred & ~unprinted).tolist()),
        unprinted=tuple(np.flatnonzero(unprinted).tolist()),
    )


def _refuse_absent(cells: Sequence[Cell], keys: Keys, variables: Variables) -> None:
    labels = (
        " and ".join(f"{name} {variables[name].plain_label(key)}" for name, key in zip(keys, cell, strict=True))
        for cell in cells
    )
    raise InputError(
        f"there is no factor for {listing(labels, 6)}. Add it, a row `*` for all other levels, or `refer` if it is "
        "not offered: nothing is priced at 1.000 by default."
    )


def _in_order(cells: dict[Cell, float], keys: Keys, variables: Variables) -> list[float]:
    if absent := [cell for cell in itertools.product(*keys.values()) if cell not in cells]:
        _refuse_absent(absent, keys, variables)
    return [cells[cell] for cell in itertools.product(*keys.values())]


def _additions(spec: EachAdditionalSpec, others: list[str]) -> list[Typed]:
    """The amounts as they were typed: one, or one for each level of the table's `others` variables."""
    return nested_numbers(spec.add, others if isinstance(spec.add, dict) else [])


def _each_additional(table: Table, spec: EachAdditionalSpec | None, variables: Variables) -> EachAdditional | None:
    """The stated rule. Without one, a main curve keeps its last slope, and an adjustment its last factor."""
    curve = variables[next(iter(table.points))] if len(table.points) == 1 else None
    if not isinstance(curve, Continuous) or curve.limit is None or len(points := table.points[curve.name]) < 2:
        if spec:
            raise InputError("this needs a table with one continuous variable that has `above: {extend: LIMIT}`.")
        return None
    others = {name: keys for name, keys in table.keys.items() if name != curve.name}
    if spec and isinstance(spec.add, dict):
        amounts = by_cell(_additions(spec, list(others)), tuple(others), variables, signed=True)
        return EachAdditional(spec.per, tuple(_in_order(amounts, others, variables)))
    columns = np.moveaxis(table.array().reshape(table.shape), table.variables.index(curve.name), 0)
    if spec:
        return EachAdditional(spec.per, (_additions(spec, [])[0].factor,) * columns[0].size)
    if others and (columns == 1).all(axis=0).any():
        return None
    if table.referred:
        raise InputError("a table with cells that are not offered has no slope to go on with. State the rule.")
    return straight_on(curve, ((columns[-1] - columns[-2]) / (points[-1] - points[-2])).ravel().tolist())
