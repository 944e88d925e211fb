"""A column of dates, as the ordinal of each day."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rateplan.files.cells import dates_of, is_missing_number
from rateplan.files.faults import Faults
from rateplan.files.rows import Mask, Rows

Days: TypeAlias = NDArray[np.float64]
DateOrder: TypeAlias = Literal["mdy", "dmy"]

NUMPY_EPOCH = date(1970, 1, 1).toordinal()
SHORT_YEAR = re.compile(r"\s*\d\d?([-/.]\d\d?[-/.]|[- ]?[A-Za-z]{3}[- ]?)\d\d(?!\d)")
WRITE_ALL = "Write all of the column's dates as 2027-01-31."
NO_ORDER = "is ambiguous: the month or the day may be first. Add `order: mdy` or `order: dmy` to its entry."
BOTH_ORDERS = f"is ambiguous: the column has some dates with the month first, and some with the day first. {WRITE_ALL}"


def read_days(
    rows: Rows, column: str, faults: Faults, order: DateOrder | None = None, needed: Mask | None = None
) -> Days:
    """NaN is a missing cell, or one added to `faults`.

    `03/04/2026` goes by the stated order or else by all of the column's cells, if those allow only one.
    """
    if _is_typed(rows, column):
        since_epoch = pa.array(rows.column(column)).cast(pa.date32()).cast(pa.int32())
        return np.asarray(since_epoch, dtype=np.float64) + NUMPY_EPOCH
    codes, cells = rows.distinct(column)
    readings = [_by_order(cell or "") for cell in cells]
    orders = {order} if order else _orders_required(readings)
    if rows.whole_column and not order and any(len(set(each.values())) > 1 for each in readings):
        orders = _orders_required([_by_order(cell or "") for cell in rows.whole_column(column)])
    if_ambiguous = BOTH_ORDERS if len(orders) > 1 else NO_ORDER
    days = np.full(len(cells), np.nan)
    problems: dict[str, list[int]] = {}
    for code, (cell, reading) in enumerate(zip(cells, readings, strict=True)):
        fitting = {day for way, day in reading.items() if len(orders) != 1 or way in orders}
        if len(fitting) == 1:
            days[code] = fitting.pop().toordinal()
        elif fitting:
            problems.setdefault(if_ambiguous, []).append(code)
        elif reading:
            remedy = f"is no date in the order {order}, so others may be misread too. {WRITE_ALL}"
            problems.setdefault(remedy, []).append(code)
        elif SHORT_YEAR.match(cell or ""):
            problems.setdefault(f"has a year of two digits, so its century is not known. {WRITE_ALL}", []).append(code)
        elif not is_missing_number(cell):
            problems.setdefault("is no date. Write it as 2027-01-31.", []).append(code)
    for remedy, bad in problems.items():
        failed = np.isin(codes, bad) & (True if needed is None else needed)
        faults.add(rows, failed, f'{column} (such as "{cells[codes[failed.argmax()]]}")', remedy)
    return days[codes]


def order_shown(rows: Rows, columns: Iterable[str]) -> DateOrder | None:
    """The one order that some columns of dates allow between them, if they allow just one."""
    cells = [cell for column in columns if not _is_typed(rows, column) for cell in rows.distinct(column)[1]]
    orders = _orders_required([_by_order(cell or "") for cell in cells])
    return orders.pop() if len(orders) == 1 else None


def _is_typed(rows: Rows, column: str) -> bool:
    return rows.column(column).dtype.kind == "M"


def _orders_required(readings: list[dict[DateOrder, date]]) -> set[DateOrder]:
    return {next(iter(each)) for each in readings if len(each) == 1}


def _by_order(cell: str) -> dict[DateOrder, date]:
    """The day that a cell spells in each order that it allows. One with its year first allows both."""
    text = cell.strip()
    if len(text) == 8 and text.isdecimal():
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    days = sorted(dates_of(text))
    lead = text[:2].rstrip("-/., ")
    if not days or not lead.isdecimal() or text[:3].isdecimal() or any(map(str.isalpha, text[:6])):
        return dict.fromkeys(("mdy", "dmy"), days[0]) if days else {}
    by_order: dict[DateOrder, date] = {}
    for day in days:
        if day.month == int(lead):
            by_order["mdy"] = day
        if day.day == int(lead):
            by_order["dmy"] = day
    return by_order


def calendar_parts(days: Days) -> tuple[Days, Days]:
    """Each day's year, and a number that rises with its month and its day in the month."""
    dates = (days - NUMPY_EPOCH).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    return years + 1970.0, month * 32.0 + (dates - months).astype(np.int64)


def iso_date(day: float) -> str:
    return date.fromordinal(int(day)).isoformat()
