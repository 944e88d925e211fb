"""Hand-set tables: from factors as they were typed to a Table."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from rateplan.errors import InputError
from rateplan.files.cells import parse_number
from rateplan.files.reader import WORKBOOKS
from rateplan.spec.fields import Cells, FileOrFrame, Positive, Several, SpecSection, Text, Where, text
from rateplan.spec.typed_factors import Typed, refuse_two_readings, typed_factor

MAX_TYPED_DECIMALS = 9  # a factor with more decimals was computed, and a stated `rounding` applies to it
_LOCKED_FORMS = WithJsonSchema({"type": ["boolean", "string", "array", "object"]})
CellReader = Callable[[dict[str, str], str, float | None, str], Typed]


@dataclass(frozen=True, kw_only=True)
class Lock:
    """What the spec says of a table under `locked`."""

    table: str
    coverages: Collection[str]
    is_locked: bool
    place: str


def _by_table(locked: Any) -> Any:
    """`true`, or the names of the tables to lock, as whether each is locked."""
    if isinstance(locked, list | tuple):
        return dict.fromkeys(map(text, locked), True)
    return locked if isinstance(locked, dict) or _is_yes_or_no(locked) else {text(locked): True}


def _is_yes_or_no(value: object) -> bool:
    return str(value).lower() in ("true", "false", "yes", "no")


class EachAdditionalSpec(SpecSection):
    per: Positive
    add: Any  # one amount, or one for each level of the table's other variables


class TableColumnsSpec(SpecSection):
    """Which columns of a file hold what, where its headers do not settle it."""

    variable: Several[Text] = []  # several, for interactions that have a column for each variable
    level: Several[Text] = []
    estimate: Text | None = None  # the factors
    coverage: Text | None = None


class WorkbookSpec(SpecSection):
    """A file of hand-set tables: on the sheets of a workbook, or stacked by variable and level."""

    file: FileOrFrame
    sheets: Several[Text] | None = None
    sheet: Text | None = None
    range: Cells | None = None
    columns: TableColumnsSpec = TableColumnsSpec()
    where: Where | None = None
    locked: Annotated[bool | dict[Text, bool], BeforeValidator(_by_table), _LOCKED_FORMS] = False  # all, or some

    @model_validator(mode="after")
    def _one_list_of_sheets(self) -> Self:
        self.one_of("sheets", "sheet", required=False)
        return self

    @property
    def file_has_sheets(self) -> bool:
        return isinstance(self.file, Path) and self.file.suffix.lower() in WORKBOOKS


class TableSpec(SpecSection):
    factors: dict[Any, Any] | None = None
    file: FileOrFrame | None = None
    sheet: Text | None = None
    range: Cells | None = None
    column: Text | None = None  # of the file, where it has several that could be the factors
    columns: TableColumnsSpec = TableColumnsSpec()
    where: Where | None = None
    by: Several[Text] | None = None  # the table's variables, where its name is not made of them
    coverages: Several[Text] | None = None
    each_additional: EachAdditionalSpec | None = None
    as_typed: bool = False  # the numbers are the factors, even those that look like credits or points
    locked: bool | None = None  # by default, only if it has all the variables of a locked table
    source: Text = "set by hand"
    title: Text = ""

    @property
    def is_only_a_lock(self) -> bool:
        """Whether the entry is about a table that comes from elsewhere, such as a model."""
        return self.locked is not None and self.model_fields_set <= {"locked", "coverages"}

    @model_validator(mode="after")
    def _has_factors(self) -> Self:
        if not self.is_only_a_lock:
            self.one_of("factors", "file")
        return self

    @model_validator(mode="after")
    def _file_keys_have_a_file(self) -> Self:
        if self.file is None and (stray := {"range", "columns", "where"} & self.model_fields_set):
            raise InputError(f"`{min(stray)}` is for a table in a `file`. Remove it.")
        if self.column and self.columns.estimate:
            raise InputError("`column` and `columns.estimate` are the same thing. Keep one.")
        return self

    @property
    def stated_columns(self) -> TableColumnsSpec:
        return self.columns.model_copy(update={"estimate": self.column or self.columns.estimate})


class LookupSpec(TableSpec):
    factors: Annotated[dict[Any, Any] | None, Field(alias="values")] = None
    by: Several[Text]
    type: Literal["number", "text"] | None = None  # by default, text unless every value is a number
    decimals: Annotated[int, Field(ge=0, le=12)] | None = None  # of an interpolated value

    @model_validator(mode="after")
    def _has_factors(self) -> Self:
        if (self.factors is None) == (self.file is None):
            raise InputError("give one of values, file.")
        if self.coverages or self.as_typed:
            raise InputError("a lookup is read by formulas, as it is typed. Remove `coverages` and `as_typed`.")
        return self


def _long_form(value: Any) -> Any:
    """A bare file name, or bare factors, as a TableSpec."""
    if isinstance(value, pd.Series) and value.index.has_duplicates:
        raise InputError(f'"{value.index[value.index.duplicated()][0]}" stands twice in the index. Keep one.')
    value = value.to_dict() if isinstance(value, pd.Series) else value
    if not isinstance(value, dict):
        return {"file": value}
    names_a_file = "file" in value and not isinstance(value["file"], dict) and parse_number(str(value["file"])) is None
    if names_a_file or isinstance(value.get("factors"), dict):
        return value
    if not _is_yes_or_no(value.get("locked")):  # with a number, `locked` is a level
        return {"factors": value}
    factors = {level: factor for level, factor in value.items() if level != "locked"}
    return value if factors.keys() <= {"coverages"} else {"factors": factors, "locked": value["locked"]}


TableEntry = Annotated[TableSpec, BeforeValidator(_long_form)]


def nested_factors(value: object, names: list[str]) -> list[Typed]:
    """Factors written inline. Any that can be read in two ways is refused."""
    factors = nested_numbers(value, names)
    refuse_two_readings(factors)
    for each in (each for each in factors if each.is_referred):
        raise InputError(
            f"{each.place}: a selection cannot withdraw a cell. Type `refer` in a hand-set table, or use a rule."
        )
    return factors


def nested_numbers(
    value: object, names: list[str], keys: dict[str, str] | None = None, *, read: CellReader = typed_factor
) -> list[Typed]:
    """Numbers written inline: `{level: number}`, nested once for each further variable."""
    keys = keys or {}
    place = ", ".join(f"{name} {key}" for name, key in keys.items())
    if isinstance(value, dict) != (len(keys) < len(names)):
        shape = "".join(f"{{{name}: " for name in names) + "factor" + "}" * len(names)
        raise InputError(f"{place or 'the factors'}: write them as {shape}.")
    if not isinstance(value, dict):
        cell = "" if value is None else text(value)
        return [read(keys, cell, parse_number(cell), place)]
    name = names[len(keys)]
    return [
        each
        for key, inner in value.items()
        for each in nested_numbers(inner, names, keys | {name: text(key)}, read=read)
    ]
