"""Bad rows, gathered by cause so that all are reported at once."""

from __future__ import annotations

from collections import Counter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rateplan.errors import InputError, counted, listing

MAX_CAUSES = 50
ROWS_NAMED = 3
Cause = tuple[str, str, str]  # source, what, remedy


class NumberedRows(Protocol):
    """A batch of a table, as far as messages need to know it."""

    @property
    def source(self) -> str: ...

    @property
    def first(self) -> int: ...

    @property
    def row_numbers(self) -> NDArray[np.int64]: ...


class Faults:
    """Counts every bad row, but remembers which they are only for the latest batch."""

    def __init__(self) -> None:
        self.unknown_rows: Counter[str] = Counter()  # by variable, the rows rated by its `unknown` rule
        self._counts: Counter[Cause] = Counter()
        self._first_rows: dict[Cause, list[int]] = {}
        self._batch = ("", 0)
        self._batch_rows: dict[Cause, NDArray[np.int64]] = {}

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add(self, rows: NumberedRows, mask: NDArray[np.bool_], what: str, remedy: str) -> None:
        """Note the masked rows, for the line `source: what in 2 rows (rows 5, 9) remedy`."""
        if not mask.any():
            return
        self._turn_to(rows)
        cause = (rows.source, what, remedy)
        known = self._batch_rows.get(cause, np.empty(0, np.int64))
        fresh = np.setdiff1d(rows.row_numbers[mask], known, assume_unique=True)
        self._batch_rows[cause] = np.concatenate([known, fresh])
        if cause not in self._counts and len(self._counts) >= MAX_CAUSES:
            cause = (rows.source, "other faults", "are not listed. Correct those above and run again.")
        self._counts[cause] += len(fresh)
        named = {*self._first_rows.get(cause, []), *fresh[:ROWS_NAMED].tolist()}
        self._first_rows[cause] = sorted(named)[:ROWS_NAMED]

    def raise_any(self, last_line: str = "") -> None:
        if self:
            raise InputError("\n".join(filter(None, [*map(self._line, self._counts), last_line])))

    def has_remedy(self, openings: tuple[str, ...]) -> bool:
        return any(remedy.startswith(openings) for _, _, remedy in self._counts)

    def reasons(self, rows: NumberedRows) -> NDArray[np.object_]:
        """Why each row of the latest batch is bad, and "" for the good ones."""
        self._turn_to(rows)
        reasons = np.full(len(rows.row_numbers), "", dtype=object)
        for (_, what, remedy), numbers in self._batch_rows.items():
            bad = np.isin(rows.row_numbers, numbers)
            reasons[bad] = [f"{earlier} {what} {remedy}".lstrip() for earlier in reasons[bad]]
        return reasons

    def _turn_to(self, rows: NumberedRows) -> None:
        """Forget the last batch's bad rows if these rows are of another batch."""
        if self._batch != (rows.source, rows.first):
            self._batch = (rows.source, rows.first)
            self._batch_rows = {}

    def _line(self, cause: Cause) -> str:
        source, what, remedy = cause
        count = self._counts[cause]
        first = self._first_rows[cause]
        noun = "rows" if len(first) > 1 else "row"
        where = f"{noun} {listing(first)}"
        if count > len(first):
            where = f"first: {where}"
        return f"{source}: {what} in {counted(count, 'row')} ({where}) {remedy}"


class FaultMasks(Faults):
    """Keeps each cause's rows as a mask, for when it is not yet known which rows matter."""

    def __init__(self) -> None:
        super().__init__()
        self.masks: dict[tuple[str, str], NDArray[np.bool_]] = {}

    def add(self, rows: NumberedRows, mask: NDArray[np.bool_], what: str, remedy: str) -> None:
        if mask.any():
            self.masks[what, remedy] = mask | self.masks.get((what, remedy), False)
