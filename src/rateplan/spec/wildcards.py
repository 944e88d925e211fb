"""`*` or `All` in a key: every level that has no row of its own. In a key of several columns it may be one part."""

import itertools
from collections.abc import Mapping, Sequence
from functools import lru_cache

from rateplan.errors import InputError
from rateplan.files.cells import loosely
from rateplan.spec.typed_factors import Typed
from rateplan.tables.joined_keys import SEPARATOR
from rateplan.tables.table import Keys
from rateplan.tables.variables import Key

Parts = tuple[str | None, ...]  # of a key such as `Ford | *`, where None is any
Pattern = tuple[Key | Parts | None, ...]  # None is any key


@lru_cache(maxsize=65_536)  # each key comes again for every coverage and every check
def parts_of(key: str) -> Parts:
    return tuple(None if part in ("*", "all") else part for part in _loose_parts(key))


def _loose_parts(key: str) -> list[str]:
    return [loosely(part) for part in key.split(SEPARATOR)]


def is_wildcard(key: str) -> bool:
    """Whether it is one throughout."""
    return set(parts_of(key)) == {None}


def has_wildcard(key: str) -> bool:
    return None in parts_of(key)


def has_star(key: str) -> bool:
    """Unlike `All`, a star is never a level's own name."""
    return "*" in _loose_parts(key)


def levels_named(tables: Sequence[Sequence[Typed]], name: str) -> list[str]:
    """A variable's keys in its first table, and in the others too if that has a wildcard.

    `All` is a level itself where it would stand for nothing: every other level has its own rows beside it.
    """
    own = [list(dict.fromkeys(typed.keys[name] for typed in table)) for table in tables]
    if not own or not any(map(is_wildcard, own[0])):
        return own[0] if own else []
    levels = list(dict.fromkeys(key for keys in own for key in keys if not is_wildcard(key)))
    for table in tables:
        rows = {tuple(typed.keys.items()) for typed in table}
        for typed in (typed for typed in table if is_wildcard(typed.keys[name])):
            if has_star(typed.keys[name]) or any(
                tuple((typed.keys | {name: each}).items()) not in rows for each in levels
            ):
                return levels
    return own[0]


def expanded(rows: Mapping[Pattern, Typed], keys: Keys) -> dict[tuple[Key, ...], Typed]:
    """Each cell's own row or else the narrowest that covers it. Where two that cross disagree, neither is taken."""
    cells: dict[tuple[Key, ...], Typed] = {}
    patterns: dict[tuple[Key, ...], list[Pattern]] = {}
    covered = [_covered_keys(axis, [pattern[at] for pattern in rows]) for at, axis in enumerate(keys.values())]
    for pattern in sorted(rows, key=lambda pattern: sum(map(_breadth, pattern))):
        axes = [[key] if isinstance(key, str | float) else own[key] for key, own in zip(pattern, covered, strict=True)]
        if not all(axes):
            name = list(keys)[axes.index([])]
            raise InputError(
                f'{rows[pattern].place}: "{rows[pattern].keys[name]}" stands for no level of {name}. Correct it, '
                "or add its levels."
            )
        for cell in itertools.product(*axes):
            narrower = patterns.setdefault(cell, [])
            if not any(_is_within(each, pattern) for each in narrower):
                narrower.append(pattern)
                first = cells.setdefault(cell, rows[pattern])
                if first.meaning != rows[pattern].meaning:
                    raise InputError(
                        f"{first.place} and {rows[pattern].place} both cover {', '.join(map(str, cell))}, and they "
                        "differ. Give that cell a row of its own."
                    )
    return cells


def _covered_keys(axis: Sequence[Key], typed: Sequence[Key | Parts | None]) -> dict[Key | Parts | None, list[Key]]:
    """The keys of one variable that each wildcard among the typed ones stands for."""
    partly_open = [each for each in typed if isinstance(each, tuple)]
    covered: dict[Key | Parts | None, list[Key]] = {each: [] for each in partly_open}
    covered[None] = list(axis)
    for open_parts in {tuple(part is None for part in each) for each in partly_open}:
        for key in axis:
            own = _loose_parts(str(key))
            if len(own) == len(open_parts):
                parts = tuple(None if is_open else part for part, is_open in zip(own, open_parts, strict=True))
                covered.setdefault(parts, []).append(key)
    return covered


def _breadth(key: Key | Parts | None) -> float:
    """The share of a key that is left open."""
    return key.count(None) / len(key) if isinstance(key, tuple) else float(key is None)


def _is_within(narrow: Sequence[Key | Parts | None], wide: Sequence[Key | Parts | None]) -> bool:
    """Of two patterns that cover one cell, whether the second leaves open all that the first does."""
    return all(map(_key_is_within, narrow, wide))


def _key_is_within(narrow: Key | Parts | None, wide: Key | Parts | None) -> bool:
    if isinstance(narrow, tuple) and isinstance(wide, tuple):
        return _is_within(narrow, wide)
    return _breadth(narrow) <= _breadth(wide)
