"""How a table's cells are set out in rows and columns."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rateplan.compiled import Build
from rateplan.documents.formats import NUMBER, TEXT, Format, fixed
from rateplan.documents.view import Chart, Column, Series
from rateplan.plan.decimals import Array, places_of, spell
from rateplan.plan.frames import gap_notes
from rateplan.plan.plan import Page, Plan
from rateplan.plan.tables import Keys, Table
from rateplan.plan.variables import Continuous, Key, Variable, Variables

VOLUMES = {"data": "Exposure", "book": "Risks in force"}


@dataclass(frozen=True)
class Layout:
    """In an interaction, the variable with the fewest levels runs across and the others run down.

    A curve gains an "Each additional" row for each amount in `additional`.
    """

    variables: Variables
    keys: Keys
    additional: tuple[float, ...] = ()

    @cached_property
    def curves(self) -> list[str]:
        return [name for name in self.keys if isinstance(self.variables[name], Continuous)]

    @cached_property
    def across(self) -> str | None:
        if len(self.keys) == 1:
            return None
        return min(reversed(self.keys), key=lambda name: (name in self.curves, len(self.keys[name])))

    @cached_property
    def down(self) -> list[str]:
        return sorted((name for name in self.keys if name != self.across), key=lambda name: name in self.curves)

    @cached_property
    def rows(self) -> list[tuple[Key, ...]]:
        extra = [f"Each additional {spell(per, grouped=True)}" for per in self.additional]
        axes = ([*self.keys[name], *(extra if name in self.curves else ())] for name in self.down)
        return list(itertools.product(*axes))

    @property
    def base_rows(self) -> list[bool]:
        base = tuple(self.variables[name].base for name in self.down)
        return [row == base for row in self.rows]

    def key_columns(self) -> list[Column]:
        shown = []
        for name, keys in zip(self.down, zip(*self.rows, strict=True), strict=True):
            variable, curve = self.variables[name], name in self.curves
            shown.append(
                Column(variable.title, keys if curve else [*map(variable.label, keys)], NUMBER if curve else TEXT)
            )
        return shown

    def matrix(self, cells: Array, additions: Sequence[Array | float] | None = None) -> Array:
        """A value for each cell, and any for the "Each additional" rows, as rows by columns."""
        names, shape = list(self.keys), [len(keys) for keys in self.keys.values()]
        blocks = [np.reshape(cells, shape)]
        axis = names.index(self.curves[0]) if self.additional else 0
        shape[axis] = 1
        blocks += [np.resize(each, shape) for each in additions or [np.nan] * len(self.additional)]
        order = [names.index(name) for name in (*self.down, self.across) if name]
        return np.concatenate(blocks, axis).transpose(order).reshape(len(self.rows), -1)

    def columns(self, cells: Array, format: Format, title: str) -> list[Column]:
        return self._headed([Column("", values, format) for values in self.matrix(cells).T], title)

    def factor_columns(self, table: Table, flagged: Array) -> list[Column]:
        rule = table.each_additional
        adds = [np.array(rule.add) if rule and rule.per == per else np.nan for per in self.additional]
        formats = [fixed(table.decimals), fixed(max([table.decimals, *map(places_of, rule.add if rule else ())]))]
        is_addition = np.isnan(self.matrix(table.array())[:, 0])
        by_row = [formats[addition] for addition in is_addition.tolist()]
        pairs = zip(self.matrix(table.array(), adds).T, self.matrix(flagged).T == 1, strict=True)
        shown = [Column("", values, by_row, {"flagged": flags}) for values, flags in pairs]
        return self._headed(shown, self.variables[self.across].title if self.across else "Factor")

    def volume_note(self, volume: Series | None) -> list[str]:
        return [f"{volume.name}: each risk counts at the nearest printed amount."] if volume and self.curves else []

    def _headed(self, shown: list[Column], title: str) -> list[Column]:
        if self.across is None:
            return [replace(shown[0], header=title)]
        variable = self.variables[self.across]
        headers = [variable.label(key) + " (base)" * (key == variable.base) for key in self.keys[self.across]]
        return [replace(column, header=header, group=title) for column, header in zip(shown, headers, strict=True)]


def exposure(build: Build, page: Page) -> Series | None:
    """The business in each cell, of whichever coverage has the most."""
    volumes = [volume for owner, table in page.tables.items() if (volume := build.volume(owner, table))]
    if not volumes:
        return None
    return Series(VOLUMES[volumes[0].source], np.max([volume.exposure for volume in volumes], axis=0))


def gap_marks(plan: Plan, owner: str | None, table: Table) -> Array:
    notes = gap_notes(plan.coverage(owner), table) if owner else [""] * len(table.factors)
    return np.array([bool(note) for note in notes])


def gap_note(shown: Sequence[Column]) -> list[str]:
    flagged = any(any(column.marks.get("flagged", ())) for column in shown)
    return [
        "† Highlighted cells were not estimated by the model, for lack of data or claims, or through aliasing."
    ] * flagged


def curve_chart(measure: str, variable: Variable, table: Table, curves: list[Series], volume: Series | None) -> Chart:
    points = table.points[variable.name]
    wide = bool(points[0] > 0 and points[-1] > 30 * points[0])
    return Chart(
        f"{measure} by {variable.title}",
        points,
        curves,
        variable.title,
        measure,
        NUMBER,
        volume=volume,
        reference=1,
        log_x=wide,
    )
