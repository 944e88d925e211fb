"""The `variables` section, and the variables that it describes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from rateplan.decimals import spell
from rateplan.errors import InputError, listing, located
from rateplan.files.cells import parse_number
from rateplan.files.dates import DateOrder
from rateplan.files.faults import Faults
from rateplan.files.reader import read_rows
from rateplan.files.rows import Rows
from rateplan.spec.bands import bands_among, stand_in, with_bands, with_end, with_labels
from rateplan.spec.calculation import title_of
from rateplan.spec.coordinates import Coordinates, PlacesFile, placed_by_file
from rateplan.spec.fields import FileSection, FormulaText, Number, Several, SpecSection, Text, number, shorthand, text
from rateplan.spec.inference import MAX_LEVELS, levels_in, range_in, round_within
from rateplan.spec.spellings import distinct_levels
from rateplan.spec.wildcards import has_star
from rateplan.tables.joined_keys import SEPARATOR, with_key
from rateplan.tables.variables import ANY_OTHER, Banded, Categorical, Continuous, Variable


class MappingSpec(FileSection):
    """A file that turns a column's values, such as ZIP codes, into levels or amounts."""

    key: Several[Text] | None = None  # its column of values; by default, named like the variable's column
    value: Text | None = None  # its column of results; by default, named like the variable


class Outside(SpecSection):
    rule: Literal["refer", "flat"] | None = None
    extend: Number | None = None


def _pair(value: Any) -> Any:
    if value != "data" and not (isinstance(value, list | tuple) and len(value) == 2):
        raise InputError("write [lowest, highest], or `data`.")
    return () if value == "data" else value


def _one_or_several(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def _listed(bands: Any) -> Any:
    """`table` leaves the bands to the keys of the variable's first table."""
    return [] if bands == "table" else bands


def _both_ends(value: Any) -> Any:
    """`[16, 24]` as the label `16 to 24`."""
    return " to ".join(map(text, value)) if isinstance(value, list | tuple) and len(value) == 2 else value


class VariableSpec(SpecSection):
    column: Annotated[Text | list[Text], BeforeValidator(_one_or_several)] | None = None
    formula: Annotated[FormulaText | None, Field(alias="from")] = None
    title: Text | None = None
    description: Text = ""
    base: Text | None = None
    rated: bool = True
    monotone: Literal["increasing", "decreasing"] | None = None
    levels: list[Text] | None = None
    labels: dict[Text, Text] = {}
    commas: bool | None = None  # by default, amounts have them, and years and codes do not
    ordered: bool | None = None  # by default, only if the levels are rising round amounts, as limits are
    groups: dict[Text, Several[Text]] | None = None
    mapping: Annotated[MappingSpec, shorthand("file")] | None = None
    coordinates: Coordinates | None = None
    bands: Annotated[list[Annotated[Text, BeforeValidator(_both_ends)]], BeforeValidator(_listed)] | None = None
    order: DateOrder | None = None
    closed: Literal["left", "right"] = "left"
    range: Annotated[tuple[Number, ...], BeforeValidator(_pair)] | None = None
    points: list[Number] | None = None
    whole: bool | None = None  # by default, if the data, the book and the checked risks hold only whole numbers
    below: Annotated[Outside, shorthand("rule")] | None = None
    above: Annotated[Outside, shorthand("rule")] | None = None
    unknown: Text | None = None
    missing: Text | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.one_of("levels", "range", required=False)
        self.one_of("bands", "range", required=False)
        self.one_of("levels", "groups", "points", required=False)
        self.one_of("groups", "bands", "points", required=False)
        if self.formula and self.column:
            raise InputError("`from` and `column` do not go together. Keep one.")
        if self.key_columns and self.kind != "categorical" and self.mapping is None:
            raise InputError("several columns make a key, and not an amount. Add a `mapping`, or use `from`.")
        self.one_of("groups", "mapping", required=False)
        self.one_of("groups", "range", required=False)
        own = {
            "categorical": {"coordinates"},
            "banded": {"closed", "order"},
            "continuous": {"below", "above"},
        }
        for kind, keys in own.items():
            if kind != self.kind and (stray := keys & self.model_fields_set):
                raise InputError(f"`{min(stray)}` is for a {kind} variable, and this one is {self.kind}.")
        if self.kind == "continuous" and self.labels:
            raise InputError("`labels` is for levels and bands, and this variable is continuous.")
        if self.kind == "categorical" and self.whole is not None:
            raise InputError("`whole` is for bands and ranges, and this variable is categorical.")
        if self.kind != "categorical" and self.unknown is not None and self.mapping is None:
            raise InputError("`unknown` is for levels and mappings. Amounts have `below`, `above` and `missing`.")
        return self

    _is_credible: bool = PrivateAttr(default=False)

    def as_credible(self) -> Self:
        copy = self.model_copy()
        copy._is_credible = True
        return copy

    @property
    def has_codes(self) -> bool:
        """Whether the spec shows that its values are codes, however many of them are numbers."""
        return self._is_credible or self.coordinates is not None

    @property
    def key_columns(self) -> tuple[str, ...]:
        return tuple(self.column) if isinstance(self.column, list) else ()

    @property
    def coordinate_columns(self) -> tuple[str, ...]:
        """The columns of the data that place its levels."""
        return self.coordinates if isinstance(self.coordinates, tuple) else ()

    def column_of(self, name: str) -> str:
        """The variable's column. For a key of several, it is their joined names."""
        return SEPARATOR.join(self.column) if isinstance(self.column, list) else self.column or name

    @property
    def kind(self) -> str:
        if self.range is not None or self.points is not None:
            return "continuous"
        return "categorical" if self.bands is None else "banded"

    @property
    def needs_values(self) -> bool:
        """Whether its levels or its range are left to a table or to the data."""
        if self.kind == "banded":
            return not self.bands
        stated = self.levels or self.groups or self.mapping or self.points or self.range
        return not stated


def draft_variable(name: str, spec: VariableSpec, keys: Sequence[str] = (), rows: Rows | None = None) -> Variable:
    """The variable with a provisional base. What the spec leaves open comes from a table's keys, or rows."""
    column = spec.column_of(name)
    common: dict[str, Any] = {
        "name": name,
        "column": column,
        "description": spec.description,
        "rated": spec.rated,
        "title": spec.title or title_of(name),
        "mapping": _mapping(name, spec),
        "formula": spec.formula,
        "key_columns": spec.key_columns,
        "commas": spec.commas,
    }
    if spec.kind == "categorical":
        return _with_levels(Categorical(**common, levels=(), base=""), spec, keys, rows)
    common["mapping"] = {value: spell(number(amount)) for value, amount in common["mapping"].items()}
    if spec.bands is not None:
        if not (spec.bands or keys):
            raise InputError("it has no hand-set table or lookup to give its bands. List their lower edges.")
        empty = Banded(**common, levels=(), base="", closed=spec.closed, order=spec.order, whole=spec.whole)
        named = spec.levels or ()
        banded = with_end(with_bands(empty, spec.bands or bands_among(keys, named), named), keys)
        banded = with_labels(banded, spec.labels)
        return replace(banded, unknown=stand_in(banded, spec.unknown), missing=stand_in(banded, spec.missing))
    common |= {key: spell(number(amount)) for key in ("unknown", "missing") if (amount := getattr(spec, key))}
    return _continuous(Continuous(**common, low=0, high=0, base=0), spec, keys, rows)


def with_base(variable: Variable, typed: object) -> Variable:
    key: Any = variable.key(typed)
    return replace(variable, base=key)


def _with_levels(variable: Categorical, spec: VariableSpec, keys: Sequence[str], rows: Rows | None) -> Categorical:
    if spec.key_columns and not (spec.levels or spec.groups) and (starred := next(filter(has_star, keys), None)):
        raise InputError(
            f'"{starred}" stands for each such level that has no row of its own, so the table cannot give the levels. '
            "List them all, with `levels: [...]`."
        )

    def with_levels(places: set[str]) -> Categorical:
        levels = spec.levels or spec.groups or keys or _found_levels(spec, variable, rows, places)
        return _categorical(replace(variable, levels=tuple(levels)), spec)

    if not isinstance(spec.coordinates, PlacesFile):
        return with_levels(set())
    own_key = [variable.name] if variable.mapping else list(spec.key_columns or [variable.column])
    listed, column = spec.coordinates.read(variable.name, own_key)
    return placed_by_file(with_levels(levels_in(listed, column, are_codes=True)), spec.coordinates, listed, column)


def _found_levels(spec: VariableSpec, variable: Categorical, rows: Rows | None, places: set[str]) -> list[str]:
    """The levels that a mapping's results spell or, without a mapping, the column's values and the listed places."""
    mapping = variable.mapping
    column = variable.column
    levels = partial(distinct_levels, missing=spec.missing, unknown=spec.unknown)
    if mapping:
        return levels(set(mapping.values()), place="the mapping", number=parse_number)
    if rows and (values := levels_in(with_key(rows, spec.key_columns), column, spec.has_codes)):
        place = f"column {column} of {rows.source}{' and the file of coordinates' if places else ''}"
        return levels(values | places, place=place, number=rows.number)
    return levels(places, place="the file of coordinates", number=parse_number) if places else []


def _mapping(name: str, spec: VariableSpec) -> dict[str, str]:
    pairs = [(value, group) for group, values in (spec.groups or {}).items() for value in values]
    if spec.mapping:
        keys = spec.mapping.key or spec.key_columns or [spec.column_of(name)]
        columns = SEPARATOR.join(keys), spec.mapping.value or name
        if columns[0] == columns[1]:
            raise InputError("say which column is mapped: `column: zip`, with a file of zip and its results.")
        rows = with_key(read_rows(spec.mapping.source(f"mapping of {name}"), [*keys, columns[1]]), keys)
        faults = Faults()
        texts = []
        if not len(rows):
            raise InputError(f"{rows.source} has no rows. List each value with its result.")
        for column in columns:
            codes, values = rows.distinct(column)
            if column == columns[1] and spec.kind != "categorical":
                values = [None if (amount := rows.number(value or "")) is None else spell(amount) for value in values]
            texts.append(np.array([(value or "").strip() for value in values], dtype=object)[codes])
            faults.add(rows, texts[-1] == "", column, "is empty or unreadable. Fill it in, or remove the row.")
        faults.raise_any()
        mapped, results = texts
        mapped[mapped == SEPARATOR.join([ANY_OTHER] * len(keys))] = ANY_OTHER
        pairs = list(zip(mapped, results, strict=True))
    mapping = dict(pairs)
    for value, result in pairs:
        if spec.key_columns and has_star(value):
            raise InputError(
                f'"{value}": a mapping takes no wildcard. Give each value a row, and state `unknown` for any others.'
            )
        if mapping[value] != result:
            raise InputError(f'"{value}" goes to both "{result}" and "{mapping[value]}". Keep one.')
    return mapping


def _categorical(variable: Categorical, spec: VariableSpec) -> Categorical:
    if not variable.levels:
        raise InputError("it has no levels. List them with `levels: [...]`, or give `bands` or a `range`.")
    if twice := [level for level, count in Counter(variable.levels).items() if count > 1]:
        raise InputError(f"each level must stand once: {listing(twice)}.")
    if len(variable.levels) > MAX_LEVELS:
        raise InputError(f"it has {len(variable.levels):,} levels, and the limit is {MAX_LEVELS:,}. Group them.")
    level = variable.key
    with located("in the mapping"):
        mapping = {value: level(result) for value, result in variable.mapping.items()}
    of_any_other = mapping.get(ANY_OTHER) if spec.mapping else None
    return replace(
        variable,
        base=variable.levels[0],
        ordered=_are_round_amounts(variable.levels) if spec.ordered is None else spec.ordered,
        mapping=mapping,
        labels={level(key): label for key, label in spec.labels.items()},
        unknown=level(spec.unknown) if spec.unknown else of_any_other,
        missing=spec.missing and level(spec.missing),
    )


def _are_round_amounts(levels: Sequence[str]) -> bool:
    amounts = np.array([parse_number(level) for level in levels], dtype=float)
    return bool((amounts % 50 == 0).all() and (np.diff(amounts) > 0).all() and amounts[-1] >= 1000)


def _continuous(variable: Continuous, spec: VariableSpec, keys: Sequence[str], rows: Rows | None) -> Continuous:
    span = spec.range or spec.points or sorted({number(key) for key in keys}) or range_in(variable, spec.base, rows)
    _require_rising(span, "the ends of a range, and points,")
    _require_rising(spec.points or span, "points")
    below = spec.below or Outside()
    above = spec.above or Outside()
    low = span[0] if below.extend is None else below.extend
    high = span[-1]
    if low > span[0] or (above.extend is not None and above.extend <= high):
        raise InputError(f"an extension's limit must lie outside the range, {spell(span[0])} to {spell(high)}.")
    points = tuple(sorted({low, high, *spec.points})) if spec.points else ()
    if points and (points[0], points[-1]) != (low, high):
        raise InputError(f"the points must lie within the range, {spell(low)} to {spell(high)}.")
    variable = replace(variable, low=low, high=high, points=points, below=below.rule or "refer")
    variable = replace(
        variable, above=above.rule or ("refer" if above.extend is None else "extend"), limit=above.extend
    )
    return replace(variable, base=middle_of(variable))


def middle_of(variable: Continuous) -> float:
    """A round amount near the middle of its range."""
    middle = math.sqrt(variable.low * variable.high) if variable.low > 0 else (variable.low + variable.high) / 2
    return round_within(variable, middle)


def _require_rising(numbers: Sequence[float], what: str) -> None:
    if len(numbers) < 2 or not (np.diff(numbers) > 0).all():
        raise InputError(f"{what} must be two or more rising numbers, not {listing(map(spell, numbers))}.")
