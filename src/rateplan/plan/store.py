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
from rateplan.tables.table import REFER, Table

FORMAT = "rateplan"
VERSION = 2
_STAGES = ("factors", "selected", "indicated")
# No premium depends on these.
_WORDING = ("title", "description", "labels", "commas", "ordered", "points", "whole", "example", "coordinates")
_WIDTH = 200


@cache
def _adapter() -> TypeAdapter[tuple[Plan]]:
    config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", allow_inf_nan=False)
    return TypeAdapter(tuple[Plan], config=config)  # a bare dataclass would not take the config


def to_json(plan: Plan) -> str:
    unstored = {0: {"coverages": {"__all__": {"models": {"__all__": {"covariance"}}}}}}
    (stored,) = _adapter().dump_python((plan,), exclude=unstored, exclude_none=True)
    for table in _tables(stored):
        _pack_rows(table)
    return _layout({"format": FORMAT, "format_version": VERSION, **stored}) + "\n"


def from_json(text: str) -> Plan:
    try:
        stored = json.loads(text)
        if not isinstance(stored, dict) or stored.pop("format", None) != FORMAT:
            raise InputError("this is not a plan.json written by `rateplan build`.")
        version = stored.pop("format_version", None)
        if version not in range(1, VERSION + 1):
            raise InputError(
                f"its format version is {version}, and this release reads 1 to {VERSION}. Upgrade rateplan."
            )
        for migrate in MIGRATIONS[version - 1 :]:
            migrate(stored)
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


def _from_format_1(stored: dict[str, Any]) -> None:
    """Format 1 has no formulas: its premium is the sum of its coverages."""
    stored |= {"inputs": {}, "lookups": [], "named_lines": [], "referrals": []}


MIGRATIONS = (_from_format_1,)  # from each format to the next


def read_plan(path: Path) -> Plan:
    text = read_text(path)
    with located(path.name):
        return from_json(text)


def plan_fingerprint(plan: Plan) -> str:
    """A short name for everything that decides a filed premium."""
    owned = [(page.name, owner or "", table) for page in plan.pages for owner, table in page.tables.items()]
    read = {line.subject for line in plan.calculation.of_kind("lookup", "line")}
    owned += [(table.name, ":lookup", table) for table in plan.lookups if table.name in read]
    tables = [
        (name, owner, table.keys, table.cell_values, table.decimals, table.each_additional)
        for name, owner, table in sorted(owned, key=lambda each: each[0])
    ]
    coverages = [(each.name, each.base_rate, each.when, each.steps) for each in plan.coverages]
    variables = [plan.variables[name] for name in plan.used()]
    inputs = [plan.inputs[name] for name in sorted(line.subject for line in plan.calculation.of_kind("input"))]
    formulas = [inputs, [line for line in plan.named_lines if line.name in read], plan.referrals]
    content = json.dumps([variables, coverages, tables, formulas, plan.steps, plan.cap], default=_fields)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _fields(part: Any) -> Any:
    return {name: getattr(part, name) for name in part.__dataclass_fields__ if name not in _WORDING}


def _tables(stored: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from (*stored["step_tables"], *stored["lookups"])
    for coverage in stored["coverages"]:
        yield from (*coverage["tables"], *coverage["given"])


def _pack_rows(table: dict[str, Any]) -> None:
    """A row holds a cell's keys, what the manual prints there, and the selected and indicated numbers."""
    parts = {name: table.pop(name) for name in ("keys", *_STAGES, "referred", "unprinted")}
    whole = Table(name=table["name"], levels=table["levels"], **parts)
    for name in [name for name in ("title", "levels", "locked") if not table[name]]:
        del table[name]
    table["columns"] = [*whole.keys, "filed", "selected", "indicated"]
    rows = zip(whole.cells, whole.cell_values, whole.selected, whole.indicated, strict=True)
    table["rows"] = [[*cell, *values] for cell, *values in rows]


def _unpack_rows(table: dict[str, Any]) -> None:
    names = table.pop("columns")[: -len(_STAGES)]
    rows = table.pop("rows")
    columns = list(zip(*rows, strict=True))
    table["keys"] = {name: list(dict.fromkeys(column)) for name, column in zip(names, columns, strict=False)}
    filed, table["selected"], table["indicated"] = columns[len(names) :]
    table["referred"] = [at for at, value in enumerate(filed) if value == REFER]
    table["unprinted"] = [at for at, value in enumerate(filed) if value is None]
    positions = {level: at for at, level in enumerate(table.get("levels", ()))}
    table["factors"] = [
        stand_in if value in (REFER, None) else positions[value] if positions else value
        for value, stand_in in zip(filed, table["selected"], strict=True)
    ]
    cells = itertools.product(*table["keys"].values())
    if any(list(cell) != row[: len(names)] for cell, row in zip(cells, rows, strict=True)):
        raise ValueError(f"the rows of {table['name']} are out of order")


def _layout(value: Any, indent: str = "") -> str:
    """JSON in which a short item stands on one line, and a list of lists has a line for each."""
    nested = isinstance(value, list | tuple) and not {list, tuple, dict}.isdisjoint(map(type, value))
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
