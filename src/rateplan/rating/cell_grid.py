"""Many rows that fall in few cells: each combination of categories is rated once, and each row takes its cell's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.files.rows import Rows
from rateplan.parallel import CHUNK, in_chunks
from rateplan.tables.cells import small_cell_codes

MIN_ROWS_A_CELL = 4


@dataclass(frozen=True, eq=False)
class CellGrid:
    cells: Rows  # a row for each
    columns: list[pd.Categorical]  # of the user's rows

    @classmethod
    def of(cls, rows: Rows, names: Sequence[str]) -> "CellGrid | None":
        """None unless these columns are all categories, with no gaps, and make few cells for so many rows."""
        if len(rows) <= CHUNK or not names:
            return None
        arrays = [rows.column(name).array for name in names]
        columns = [each for each in arrays if isinstance(each, pd.Categorical) and each.codes.min() >= 0]
        shape = [len(each.categories) for each in columns]
        if len(columns) < len(names) or math.prod(shape) * MIN_ROWS_A_CELL > len(rows):
            return None
        cells = {}
        for at, (name, column) in enumerate(zip(names, columns, strict=True)):
            own = np.arange(shape[at], dtype=column.codes.dtype)
            codes = np.tile(own.repeat(math.prod(shape[at + 1 :])), math.prod(shape[:at]))
            cells[name] = pd.Categorical.from_codes(codes, dtype=column.dtype, validate=False)
        return cls(replace(rows, frame=pd.DataFrame(cells, copy=False), lines=None), columns)

    def spread(self, by_cell: dict[str, Array]) -> dict[str, Array]:
        """From a value for each cell to a value for each row."""
        count = len(self.columns[0])
        by_row = {name: np.empty(count, dtype=values.dtype) for name, values in by_cell.items()}
        digits = [(each.codes.view(f"u{each.codes.itemsize}"), len(each.categories)) for each in self.columns]

        def fill(rows: slice) -> None:
            cells = small_cell_codes([(codes[rows], size) for codes, size in digits])
            for name, values in by_cell.items():
                values.take(cells, out=by_row[name][rows], mode="clip")

        in_chunks(fill, count, 4 * CHUNK)
        return by_row
