"""Where a variable's levels lie: read from two columns of the data, or from a file of places."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Discriminator, Tag

from rateplan.decimals import Array, spell
from rateplan.errors import InputError, counted, listing
from rateplan.files.faults import Faults
from rateplan.files.matching import Matcher
from rateplan.files.reader import read_rows
from rateplan.files.rows import Rows
from rateplan.spec.fields import FileSection, Several, Text, shorthand
from rateplan.tables.joined_keys import SEPARATOR, with_key
from rateplan.tables.variables import Categorical

PLACES_NAMED = 5
PLACES_FOR_A_WIDTH = 10  # fewer do not show how wide a map is
SAME_POINT = 1e-7  # the relative difference that storing a coordinate with fewer digits can make


class PlacesFile(FileSection):
    """A file with a row for each place."""

    key: Several[Text] | None = None  # its column of places; by default, named like the variable's column
    long: Text = "long"
    lat: Text = "lat"

    def read(self, name: str, own_key: list[str]) -> tuple[Rows, str]:
        """Its rows, and the name of their column of places."""
        keys = self.key or own_key
        rows = read_rows(self.source(f"coordinates of {name}"), [*keys, self.long, self.lat])
        if not len(rows):
            raise InputError(f"{rows.source} has no rows. List each place with its coordinates.")
        return with_key(rows, keys), SEPARATOR.join(keys)


def _two_columns(value: Any) -> Any:
    if len(value) != 2 or value[0] == value[1]:
        raise InputError("name two columns, as [long, lat], or a file of places.")
    return value


Coordinates = Annotated[
    Annotated[tuple[Text, Text], BeforeValidator(_two_columns), Tag("<columns>")]
    | Annotated[PlacesFile, shorthand("file"), Tag("<places>")],
    Discriminator(lambda value: "<columns>" if isinstance(value, list | tuple) else "<places>"),
]


def placed_by_file(variable: Categorical, stated: PlacesFile, rows: Rows, column: str) -> Categorical:
    """The file lists levels, and may list other places too."""
    faults = Faults()
    codes, values = rows.distinct(column)
    is_blank = np.array([value is None for value in values])[codes]
    faults.add(rows, is_blank, column, "is empty. Fill it in, or remove the row.")
    faults.raise_any()
    levels = [variable.matcher.match(value or "", rows.number) for value in values]
    return _placed(variable, rows, _positions(variable, levels)[codes], (stated.long, stated.lat))


def placed_by_columns(variable: Categorical, columns: tuple[str, str], rows: Rows) -> Categorical:
    """A row that is only rated as a level, by `unknown` or `missing`, says nothing of where that level lies."""
    if not len(rows):
        raise InputError(f"its coordinates are the columns {listing(columns)}, so it needs `data`. Or name a file.")
    codes, values = rows.distinct(variable.column)
    keys = Matcher(variable.mapping) if variable.mapping else variable.matcher
    matches = [value and keys.match(value, rows.number) for value in values]
    levels = [match and variable.mapping.get(match, match) for match in matches]
    return _placed(variable, rows, _positions(variable, levels)[codes], columns)


def _positions(variable: Categorical, levels: list[str | None]) -> Array:
    """One past the last position stands for no level."""
    beyond = len(variable.levels)
    return np.array([variable.positions[level] if level else beyond for level in levels], dtype=np.int32)


def _placed(variable: Categorical, rows: Rows, positions: Array, columns: tuple[str, str]) -> Categorical:
    count = len(variable.levels)
    faults = Faults()
    long, lat = (rows.numbers(column, faults, positions < count) for column in columns)
    faults.raise_any()
    located = np.flatnonzero(~np.isnan(long) & ~np.isnan(lat))
    first = np.full(count + 1, len(rows))
    np.minimum.at(first, positions[located], located)
    is_placed = first < len(rows)
    first[~is_placed] = 0
    differs = np.zeros(len(rows), dtype=bool)
    for values in (long, lat):
        differs |= np.abs(values - values[first][positions]) > SAME_POINT * np.abs(values)
    differs &= (positions < count) & is_placed[positions]
    doubled = np.unique(positions[differs])
    for at in doubled[:PLACES_NAMED]:
        row = first[at]
        remedy = f"has other coordinates than ({spell(long[row])}, {spell(lat[row])}) in row {rows.row_numbers[row]}."
        faults.add(rows, differs & (positions == at), _named(variable, at), f"{remedy} Give each place one point.")
    rest = differs & np.isin(positions, doubled[PLACES_NAMED:])
    remedy = "If these columns locate each risk, list the places in a file: `coordinates: FILE`."
    faults.add(rows, rest, variable.name, f"has still other places with two points. {remedy}")
    faults.raise_any()
    _require_places(variable, rows, positions, is_placed[:count], columns)
    _refuse_stand_in_zeros(rows, long, lat, positions < count, variable.name)
    points = zip(long[first[:count]].tolist(), lat[first[:count]].tolist(), strict=True)
    return replace(variable, coordinates=tuple(point if is_placed[at] else None for at, point in enumerate(points)))


def _refuse_stand_in_zeros(rows: Rows, long: Array, lat: Array, is_read: Array, name: str) -> None:
    """A geocoder gives (0, 0) for a place that it cannot find. That is refused if it is a map's width from the rest."""
    is_zero = is_read & (long == 0) & (lat == 0)
    if not is_zero.any():
        return
    others = np.unique(np.array([long, lat])[:, is_read & ~is_zero & ~np.isnan(long + lat)], axis=1)
    if others.shape[1] >= PLACES_FOR_A_WIDTH and np.abs(others).min(axis=1).max() > np.ptp(others, axis=1).max():
        faults = Faults()
        faults.add(rows, is_zero, name, "lies at (0, 0), far from every other place. Fill in its coordinates.")
        faults.raise_any()


def _require_places(
    variable: Categorical, rows: Rows, positions: Array, is_placed: Array, columns: tuple[str, str]
) -> None:
    """Only the level of `unknown` or `missing` may lie nowhere."""
    stand_ins = (variable.unknown, variable.missing) if is_placed.any() else ()
    lost = [at for at in np.flatnonzero(~is_placed).tolist() if variable.levels[at] not in stand_ins]
    has_rows = np.bincount(positions, minlength=len(is_placed)) > 0
    if absent := [variable.levels[at] for at in lost if not has_rows[at]]:
        raise InputError(
            f"{rows.source} has no row, and so no coordinates, for {counted(len(absent), 'level')} of {variable.name}: "
            f"{listing(absent)}. List every place in a file, named by `coordinates: FILE`."
        )
    faults = Faults()
    remedy = f"Fill in {' and '.join(columns)}."
    for at in lost[:PLACES_NAMED]:
        faults.add(rows, positions == at, _named(variable, at), f"has no coordinates. {remedy}")
    rest = np.isin(positions, lost[PLACES_NAMED:])
    faults.add(rows, rest, variable.name, f"has still other places with no coordinates. {remedy}")
    faults.raise_any()


def _named(variable: Categorical, position: int) -> str:
    return f'{variable.name} "{variable.levels[position]}"'
