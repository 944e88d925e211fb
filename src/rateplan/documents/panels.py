"""The same figures for several coverages or levels, side by side in one table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.documents.formats import Format
from rateplan.documents.view import Column, Marks, PrintedTable

MAX_ABREAST = 10  # columns of figures; past that, each figure of a row has a line of its own


@dataclass(frozen=True)
class Panels:
    """Each panel has the same rows, and a column for each of the `figures`. A figure that is empty is left out.

    A panel may have the columns `flagged` and `factor_cell`, which are about its figure `proposed`.
    """

    frames: Mapping[str, pd.DataFrame]  # by title
    figures: Mapping[str, tuple[str, Format]]  # by name, the header and the format

    def table(self, keys: list[Column], beside: list[Column], base: Array | None = None) -> PrintedTable:
        """The panels between two sets of columns that they share."""
        names = [name for name in self.figures if any(frame[name].notna().any() for frame in self.frames.values())]
        if len(names) > 1 and len(self.frames) * len(names) > MAX_ABREAST:
            return self._stacked(names, keys, beside)
        marks: Marks = {} if base is None else {"base": base}
        return PrintedTable([*keys, *self._abreast(names), *beside], marks=marks, keys=max(len(keys), 1))

    def _abreast(self, names: list[str]) -> list[Column]:
        shown = []
        for title, frame in self.frames.items():
            for name in names:
                header, format = self.figures[name]
                column = Column(header, frame[name].to_numpy(), format, {"flagged": _flags(frame, name)})
                if name == "proposed" and "factor_cell" in frame:
                    column = replace(column, factor_cells=frame["factor_cell"].tolist())
                if len(names) == 1 and len(self.frames) > 1:
                    shown.append(replace(column, header=title))
                elif frame[name].notna().any():
                    shown.append(replace(column, group=title))
        return shown

    def _stacked(self, names: list[str], keys: list[Column], beside: list[Column]) -> PrintedTable:
        """A column for each panel, and a line for each figure that a row has."""
        rows, figures = np.nonzero(np.any([frame[names].notna() for frame in self.frames.values()], axis=0))
        headers = [self.figures[names[figure]][0] for figure in figures]
        formats = [self.figures[names[figure]][1] for figure in figures]
        is_proposed = np.array(names)[figures] == "proposed"
        shown = []
        for title, frame in self.frames.items():
            values = frame[names].to_numpy(dtype=object)[rows, figures]
            flags = np.column_stack([_flags(frame, name) for name in names])[rows, figures]
            places = frame["factor_cell"].iloc[rows].where(is_proposed, None) if "factor_cell" in frame else ()
            shown.append(Column(title, values, formats, {"flagged": flags}, factor_cells=list(places)))
        is_first = np.diff(rows, prepend=-1) > 0
        once = [
            replace(column, values=np.where(is_first, np.array(list(column.values), dtype=object)[rows], np.nan))
            for column in beside
        ]
        repeated = [column.at_rows(rows.tolist()) for column in keys]
        return PrintedTable([*repeated, Column("Figure", headers), *shown, *once], keys=len(keys) + 1)


def _flags(frame: pd.DataFrame, name: str) -> Array:
    if name == "proposed" and "flagged" in frame:
        return frame["flagged"].eq(True).to_numpy()
    return np.zeros(len(frame), dtype=bool)
