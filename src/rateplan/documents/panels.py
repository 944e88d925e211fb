"""The same figures for several coverages or levels, side by side in one table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.documents.formats import Format
from rateplan.documents.view import Column, Marks, PrintedTable, has_values

MAX_ABREAST = 10  # columns of figures; past that, each figure of a row has a line of its own
Panel: TypeAlias = dict[str, Array]  # by the name of a figure, its value in each row


def as_panel(frame: pd.DataFrame) -> Panel:
    return {str(name): column.to_numpy() for name, column in frame.items()}


def at_rows(panel: Panel, rows: Array) -> Panel:
    return {name: values[rows] for name, values in panel.items()}


def total_of(panels: Iterable[Panel], name: str) -> Array:
    """A figure's sum over the panels that have it, and NaN in a row where none has."""
    stacked = np.array([panel[name] for panel in panels])
    return np.where(np.isnan(stacked).all(axis=0), np.nan, np.nansum(stacked, axis=0))


@dataclass(frozen=True)
class Panels:
    """Each panel has the same rows, and a column for each of the `figures`. A figure that is empty is left out.

    A panel may have the columns `flagged` and `factor_cell`, which are about its figure `proposed`.
    """

    panels: Mapping[str, Panel]  # by title
    figures: Mapping[str, tuple[str, Format]]  # by name, the header and the format

    def table(self, keys: list[Column], beside: list[Column], base: Array | None = None) -> PrintedTable:
        """The panels between two sets of columns that they share."""
        names = [name for name in self.figures if any(has_values(panel[name]) for panel in self.panels.values())]
        if len(names) > 1 and len(self.panels) * len(names) > MAX_ABREAST:
            return self._stacked(names, keys, beside)
        marks: Marks = {} if base is None else {"base": base}
        return PrintedTable([*keys, *self._abreast(names), *beside], marks=marks, keys=max(len(keys), 1))

    def _abreast(self, names: list[str]) -> list[Column]:
        shown = []
        for title, panel in self.panels.items():
            for name in names:
                header, format = self.figures[name]
                column = Column(header, panel[name], format, {"flagged": _flags(panel, name)})
                if name == "proposed" and "factor_cell" in panel:
                    column = replace(column, factor_cells=panel["factor_cell"].tolist())
                if len(names) == 1 and len(self.panels) > 1:
                    shown.append(replace(column, header=title))
                elif has_values(panel[name]):
                    shown.append(replace(column, group=title))
        return shown

    def _stacked(self, names: list[str], keys: list[Column], beside: list[Column]) -> PrintedTable:
        """A column for each panel, and a line for each figure that a row has."""
        grids = {
            title: np.column_stack([panel[name].astype(object) for name in names])
            for title, panel in self.panels.items()
        }
        rows, figures = np.nonzero(np.any([pd.notna(each) for each in grids.values()], axis=0))
        headers = [self.figures[names[figure]][0] for figure in figures]
        formats = [self.figures[names[figure]][1] for figure in figures]
        is_proposed = np.array(names)[figures] == "proposed"
        shown = []
        for title, panel in self.panels.items():
            values = grids[title][rows, figures]
            flags = np.column_stack([_flags(panel, name) for name in names])[rows, figures]
            places = np.where(is_proposed, panel["factor_cell"][rows], np.array(None)) if "factor_cell" in panel else ()
            shown.append(Column(title, values, formats, {"flagged": flags}, factor_cells=list(places)))
        is_first = np.diff(rows, prepend=-1) > 0
        once = [
            replace(column, values=np.where(is_first, np.array(list(column.values), dtype=object)[rows], np.nan))
            for column in beside
        ]
        repeated = [column.at_rows(rows.tolist()) for column in keys]
        return PrintedTable([*repeated, Column("Figure", headers), *shown, *once], keys=len(keys) + 1)


def _flags(panel: Panel, name: str) -> Array:
    if name == "proposed" and "flagged" in panel:
        return panel["flagged"]
    return np.zeros(len(panel[name]), dtype=bool)
