"""plan.json: a whole plan under a format version, with one table row to a line so that a diff reads well."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from rateplan.errors import InputError, located
from rateplan.files.text import read_text
from rateplan.plan.plan import Plan
from rateplan.plan.validation import validate

FORMAT = "rateplan"
VERSION = 1
_STAGES = ("factors", "selected", "indicated")
_WORDING = ("title", "description", "labels", "ordered", "points")  # of a variable; no premium depends on them
_WIDTH = 200


@cache
def _adapter() -> TypeAdapter[tuple[Plan]]:
    config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", allow_inf_nan=False)
    return TypeAdapter(tuple[Plan], config=config)  # a bare dataclass would not take the config


def to_json(plan: Plan) -> str:
    unstored = {0: {"coverages": {"__all__": {"models": {"__all__": {"covariance"}}}}}}
    (stored,) = _adapter().dump_python((plan,), exclude=unstored, exclude_none=True)
    for table in _tables(stored):
        stages = [table.pop(stage) for stage in _STAGES]
        table["columns"] = [*table["keys"], "filed", "selected", "indicated"]
        cells = itertools.product(*table.pop("keys").values())
        table["rows"] = [[*cell, *factors] for cell, *factors in zip(cells, *stages, strict=True)]
    return _layout({"format": FORMAT, "format_version": VERSION, **stored}) + "\n"


def from_json(text: str) -> Plan:
    try:
        stored = json.loads(text)
        if not isinstance(stored, dict) or stored.pop("format", None) != FORMAT:
            raise InputError("this is not a plan.json written by `rateplan build`.")
        if (version := stored.pop("format_version", None)) != VERSION:
            raise InputError(f"its format version is {version}, and this release reads {VERSION}. Upgrade rateplan.")
        for table in _tables(stored):
            _unpack_rows(table)
        return validate(_adapter().validate_python([stored])[0])
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:]))
        raise InputError(f"{place}: {first['msg']}. The file is damaged: build it again.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"the file is damaged ({error}). Build it again.") from None


def read_plan(path: Path) -> Plan:
    text = read_text(path)
    with located(path.name):
        return from_json(text)


def plan_fingerprint(plan: Plan) -> str:
    """A short name for everything that decides a filed premium."""
    tables = [
        (page.name, owner, table.keys, table.factors, table.decimals, table.each_additional)
        for page in plan.pages
        for owner, table in page.tables.items()
    ]
    coverages = [(each.name, each.base_rate, each.when, each.steps) for each in plan.coverages]
    variables = [plan.variables[name] for name in plan.used()]
    content = json.dumps(
        [variables, coverages, sorted(tables, key=lambda table: table[0]), plan.steps, plan.cap], default=_fields
    )
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _fields(part: Any) -> Any:
    return {name: getattr(part, name) for name in part.__dataclass_fields__ if name not in _WORDING}


def _tables(stored: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from stored["step_tables"]
    for coverage in stored["coverages"]:
        yield from (*coverage["tables"], *coverage["given"])


def _unpack_rows(table: dict[str, Any]) -> None:
    names, rows = table.pop("columns")[: -len(_STAGES)], table.pop("rows")
    columns = list(zip(*rows, strict=True))
    table["keys"] = {name: list(dict.fromkeys(column)) for name, column in zip(names, columns, strict=False)}
    table |= dict(zip(_STAGES, columns[len(names) :], strict=True))
    cells = itertools.product(*table["keys"].values())
    if any(list(cell) != row[: len(names)] for cell, row in zip(cells, rows, strict=True)):
        raise ValueError(f"the rows of {table['name']} are out of order")


def _layout(value: Any, indent: str = "") -> str:
    """JSON in which a short item stands on one line, and a list of lists has a line for each."""
    nested = isinstance(value, list | tuple) and any(isinstance(item, list | tuple | dict) for item in value)
    if not nested:
        line = _ENCODER.encode(value) if not isinstance(value, dict) or "rows" not in value else None
        if line and (len(line) <= _WIDTH or not isinstance(value, dict)):
            return line
    inner = indent + "  "
    if isinstance(value, dict):
        items = [f"{inner}{_ENCODER.encode(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=np.generic.item)
