"""The inputs and variables of an engine workbook that has come back."""

import itertools
import math
from dataclasses import replace
from typing import Any, Final, Literal

from rateplan.decimals import spell
from rateplan.files.dates import DateOrder, iso_date
from rateplan.plan.inputs import Input
from rateplan.tables.joined_keys import SEPARATOR
from rateplan.tables.variables import Banded, Categorical, Continuous, Variable
from rateplan.workbooks.engine import layout
from rateplan.workbooks.engine.returned import ReturnedWorkbook, date_in, is_yes, rows_by
from rateplan.workbooks.row import Row

TYPES: Final = ("number", "text", "date")
ORDERS: Final = ("mdy", "dmy")
CLOSED: Final = ("left", "right")
BELOW: Final = ("refer", "flat")
ABOVE: Final = ("refer", "flat", "extend")


def read_input(row: Row) -> Input:
    type: Literal["number", "text", "date"] = row.one_of("type", TYPES)

    def value(header: str) -> str | None:
        if not row.text(header):
            return None
        return row.text(header) if type == "text" else _amount_text(row, header, is_date=type == "date")

    return Input(
        name=row.filled("input"),
        type=type,
        column=row.filled("column"),
        title=row.text("title"),
        description=row.text("description"),
        missing=value("missing"),
        order=_order(row),
        example=value("example"),
    )


def read_variable(book: ReturnedWorkbook, row: Row, level_rows: list[Row]) -> Variable:
    name = row.filled("variable")
    kind = row.one_of("kind", ("categorical", "banded", "continuous"))
    common: dict[str, Any] = {
        "name": name,
        "column": row.filled("column"),
        "title": row.text("title") or name,
        "description": row.text("description"),
        "commas": _answer(row, "commas"),
        "formula": row.text("formula") or None,
        "key_columns": tuple(row.text("key_columns").split(SEPARATOR)) if row.text("key_columns") else (),
    }
    if kind == "continuous":
        return _with_meanings(book, row, _continuous(row, common))
    levels = rows_by(level_rows, "level")
    if not levels:
        raise row.error("variable", f'{name} has no rows on the sheet "{layout.LEVELS}". Put them back.')
    return _with_meanings(book, row, (_banded if kind == "banded" else _categorical)(row, levels, common))


def level_keys(variable: Categorical | Banded, level_rows: list[Row]) -> dict[str, str]:
    """The key of each level, by the name that the sheet Levels gives it."""
    if isinstance(variable, Categorical):
        return {level: level for level in variable.levels}
    return {row.text("level"): _band_key(row, variable.of_dates) for row in level_rows}


def _categorical(row: Row, levels: dict[str, Row], common: dict[str, Any]) -> Categorical:
    return Categorical(
        **common,
        levels=tuple(levels),
        base=row.one_of("base", levels),
        labels={level: each.text("label") for level, each in levels.items() if each.text("label")},
        ordered=is_yes(row, "ordered"),
    )


def _banded(row: Row, levels: dict[str, Row], common: dict[str, Any]) -> Banded:
    of_dates = is_yes(row, "of_dates")
    named = [level for level, each in levels.items() if is_yes(each, "named")]
    bands = [each for level, each in levels.items() if level not in named]
    if not bands:
        raise row.error("variable", f'it has no bands on the sheet "{layout.LEVELS}". Put them back.')
    bands.sort(key=lambda band: _start(band, of_dates))
    for band, following in itertools.pairwise(bands):
        if _edge(band, "to", of_dates) != _start(following, of_dates):
            raise band.error("to", "a band must end where the next starts.")
    end = _edge(bands[-1], "to", of_dates)
    if end is not None and end < _start(bands[-1], of_dates):
        raise bands[-1].error("to", "a band cannot end before it starts.")
    return Banded(
        **common,
        levels=(*(_band_key(band, of_dates) for band in bands), *named),
        base=_band_key(levels[row.one_of("base", levels)], of_dates),
        closed=row.one_of("closed", CLOSED),
        named=tuple(named),
        end=end,
        includes_end=not is_yes(row, "excludes_end"),
        of_dates=of_dates,
        order=_order(row),
        whole=_answer(row, "whole"),
        labels={_band_key(each, of_dates): each.text("label") for each in levels.values() if each.text("label")},
    )


def _answer(row: Row, header: str) -> bool | None:
    return is_yes(row, header) if header in row.columns and row.text(header) else None


def _continuous(row: Row, common: dict[str, Any]) -> Continuous:
    points = [row.grid.number(text) for text in row.text("points").split()]
    return Continuous(
        **common,
        low=row.number("low"),
        high=row.number("high"),
        base=row.number("base"),
        points=tuple(point for point in points if point is not None),
        whole="whole" in row.columns and is_yes(row, "whole"),
        below=row.one_of("below", BELOW),
        above=row.one_of("above", ABOVE),
        limit=row.number("limit") if row.text("above") == "extend" else None,
    )


def _with_meanings(book: ReturnedWorkbook, row: Row, variable: Variable) -> Variable:
    def meaning(row: Row, header: str) -> str:
        if isinstance(variable, Categorical):
            return row.one_of(header, variable.positions)
        if isinstance(variable, Banded) and header == "missing" and row.text(header) in variable.named:
            return row.text(header)
        return _amount_text(row, header, is_date=isinstance(variable, Banded) and variable.of_dates)

    rows = book.rows_named_in(row, "mapping", ("value", "rated_as")) if row.text("mapping") else []
    values = rows_by(rows, "value")
    return replace(
        variable,
        mapping={value: meaning(each, "rated_as") for value, each in values.items()},
        unknown=meaning(row, "unknown") if row.text("unknown") else None,
        missing=meaning(row, "missing") if row.text("missing") else None,
    )


def _amount_text(row: Row, header: str, is_date: bool) -> str:
    return date_in(row, header).isoformat() if is_date else spell(row.number(header))


def _order(row: Row) -> DateOrder | None:
    return row.one_of("order", ORDERS) if row.text("order") else None


def _edge(row: Row, header: str, of_dates: bool) -> float | None:
    return date_in(row, header).toordinal() if of_dates and row.text(header) else row.optional(header)


def _start(row: Row, of_dates: bool) -> float:
    edge = _edge(row, "from", of_dates)
    return -math.inf if edge is None else edge


def _band_key(row: Row, of_dates: bool) -> str:
    if is_yes(row, "named"):
        return row.text("level")
    start = _start(row, of_dates)
    return iso_date(start) if of_dates and math.isfinite(start) else spell(start)
