"""The kinds of value that a spec holds, and the base of its sections."""

import math
import os
import re
from collections.abc import Callable, Collection
from os import PathLike
from pathlib import Path
from typing import Annotated, TypeVar

import pandas as pd
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)

from rateplan.data.condition import Condition, parse_condition
from rateplan.errors import InputError, suggest
from rateplan.files.cell_range import CellRange, parse_range
from rateplan.files.cells import parse_number, spelling
from rateplan.files.reader import Source
from rateplan.formulas.parser import parse

T = TypeVar("T")
_STRING = WithJsonSchema({"type": "string"})
_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})


def text(value: object) -> str:
    if value is None or (isinstance(value, Collection) and not isinstance(value, str)):
        raise InputError("expected one word or number. Put quotes around text that holds a comma or a colon.")
    return spelling(value)


def number(value: object) -> float:
    parsed = parse_number(text(value))
    if parsed is None or not math.isfinite(parsed):
        raise InputError(f'"{value}" is not a number.')
    return parsed


def _positive(value: object) -> float:
    parsed = number(value)
    if parsed <= 0:
        raise InputError(f"{value} must be above zero.")
    return parsed


def _amount(value: object) -> float:
    parsed = number(value)
    if parsed < 0:
        raise InputError(f"{value} cannot be negative.")
    return parsed


def _percent(value: object) -> float:
    parsed = number(value)
    if (abs(parsed) > 1 and "%" not in str(value)) or value in ("1", "+1", "-1"):
        raise InputError(f"{value} would be {parsed:.0%}. Write {value}% or {parsed:.0%}, whichever you mean.")
    return parsed


def _path(value: object, info: ValidationInfo) -> Path:
    """A path relative to the spec, or under `${NAME}`. It is noted as an input, which no output may replace."""
    context = info.context or {"folder": Path(), "inputs": []}
    written = (
        value if isinstance(value, PathLike) else re.sub(r"\$\{(\w+)\}", _environment, text(value).replace("\\", "/"))
    )
    path: Path = context["folder"] / written
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        near = suggest(path.name, sorted(each.name for each in path.parent.glob(f"*{path.suffix}")), "files there")
        raise InputError(f'"{value}" does not exist; paths are relative to the spec. {near}')
    context["inputs"].append(path)
    return path


def _environment(reference: re.Match[str]) -> str:
    if reference[1] not in os.environ:
        raise InputError(f"the environment variable {reference[1]} is not set. Set it, or write the folder here.")
    return str(Path(os.environ[reference[1]]).resolve())


def _path_or_frame(value: object, info: ValidationInfo) -> Path | pd.DataFrame:
    return value if isinstance(value, pd.DataFrame) else _path(value, info)


def _formula(value: object) -> str:
    parse(written := text(value))
    return written


def shorthand(key: str) -> BeforeValidator:
    """Lets a bare value stand for `{key: value}`."""
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


def parsed_by(parse: Callable[[str], object]) -> PlainValidator:
    return PlainValidator(lambda value: parse(text(value)))


Text = Annotated[str, PlainValidator(text), _SCALAR]
Number = Annotated[float, PlainValidator(number), _SCALAR]
Positive = Annotated[float, PlainValidator(_positive), _SCALAR]
Amount = Annotated[float, PlainValidator(_amount), _SCALAR]
Percent = Annotated[float, PlainValidator(_percent), _SCALAR]
Places = Annotated[int, Field(ge=-6, le=12)]
File = Annotated[Path, PlainValidator(_path), _STRING]
FileOrFrame = Annotated[Path | pd.DataFrame, PlainValidator(_path_or_frame), _STRING]
FormulaText = Annotated[str, PlainValidator(_formula), _SCALAR]
Where = Annotated[Condition, parsed_by(parse_condition), _STRING]
Cells = Annotated[CellRange, parsed_by(parse_range), _STRING]
Several = Annotated[
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]


class SpecSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    def one_of(self, *keys: str, required: bool = True) -> str | None:
        """Which of some keys that exclude each other was given."""
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) > 1:
            raise InputError(f"`{given[0]}` and `{given[1]}` do not go together. Keep one.")
        if required and not given:
            raise InputError(f"give one of {', '.join(keys)}.")
        return next(iter(given), None)


class FileSection(SpecSection):
    """A table in a file or, from Python, in a data frame."""

    file: FileOrFrame
    sheet: Text | None = None
    range: Cells | None = None

    def source(self, label: str) -> Source:
        return Source(self.file, self.sheet, label, self.range).as_it_stands()
