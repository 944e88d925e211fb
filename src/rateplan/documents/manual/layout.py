"""How a table's cells are set out in rows and columns."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rateplan.decimals import Array, places_of, spell
from rateplan.diagnosed import Build
from rateplan.documents import view
from rateplan.documents.formats import COUNT, TEXT, Format, fixed
from rateplan.documents.names import alike, cell_format, coverage_title, key_format, page_labels
from rateplan.documents.view import Column, Series
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table
from rateplan.tables.variables import Key, Variable, Variables

VOLUMES = {"data": "Exposure", "book": "Risks in force"}
NOT_OFFERED = "Refer"
NOT_PRINTED = "—"  # at an amount that only other levels have
MAX_BESIDE = 4  # columns of exposure beside a matrix; past that, their total
MAX_LISTED = 50  # cells of a table of several variables that take a row each, beside a column for each coverage


@dataclass(frozen=True)
class PageLayout:
    """The variables run down, except that in a matrix one runs `across`.

    A curve gains an "Each additional" row for each amount in `additional`.
    """

    variables: Variables
    table: Table
    across: Variable | None
    additional: tuple[float, ...]
    has_base: bool = True  # a lookup has none

    @classmethod
    def of(cls, plan: Plan, page: Page) -> Self:
        """A matrix over the shortest variable, unless the columns are needed for coverages."""
        table = page.first
        across = shortest_variable(plan, table) if len(table.keys) > 1 and len(alike(page)) == 1 else None
        amounts = {each.each_additional.per for each in page.tables.values() if each.each_additional}
        return cls(plan.variables, table, across, tuple(sorted(amounts)))

    @cached_property
    def down(self) -> list[str]:
        names = (name for name in self.table.keys if self.variables[name] is not self.across)
        return sorted(names, key=lambda name: name in self.table.points)

    @cached_property
    def rows(self) -> list[tuple[Key, ...]]:
        extra = [f"Each additional {spell(per, grouped=True)}" for per in self.additional]
        axes = ([*self.table.keys[name], *(extra if name in self.table.points else ())] for name in self.down)
        return list(itertools.product(*axes))

    def beside_keys(self, shown: Sequence[Column], title: str, notes: Sequence[str]) -> view.PrintedTable:
        """The columns, after those of the keys and with the base row marked."""
        keys = [self._key_column(*pair) for pair in zip(self.down, zip(*self.rows, strict=True), strict=True)]
        base = tuple(self.variables[name].base for name in self.down)
        kept = [at for at, row in enumerate(self.rows) if row not in self._unprinted_rows]
        marks: view.Marks = {"base": [self.has_base and self.rows[at] == base for at in kept]}
        columns = [column.at_rows(kept) if self._unprinted_rows else column for column in (*keys, *shown)]
        return view.PrintedTable(columns, title, marks, notes=notes, keys=len(keys))

    @cached_property
    def _unprinted_rows(self) -> set[tuple[Key, ...]]:
        """Those with no cell to print, which are left out."""
        if not self.table.unprinted:
            return set()
        is_unprinted = self.matrix(np.isin(np.arange(len(self.table.factors)), self.table.unprinted)) == 1
        return set(itertools.compress(self.rows, is_unprinted.all(axis=1)))

    def matrix(self, cells: Array, additions: Sequence[Array | float] = ()) -> Array:
        """A value for each cell, and any for the "Each additional" rows, as rows by columns."""
        names = list(self.table.keys)
        shape = list(self.table.shape)
        axis = names.index(self.down[-1])
        blocks = [np.reshape(cells, shape)]
        shape[axis] = 1
        blocks += [np.resize(each, shape) for each in additions or [np.nan] * len(self.additional)]
        order = [names.index(name) for name in [*self.down, *([self.across.name] if self.across else [])]]
        return np.concatenate(blocks, axis).transpose(order).reshape(len(self.rows), -1)

    def columns(self, cells: Array, format: Format, title: str) -> list[Column]:
        return self._headed([Column("", values, format) for values in self.matrix(cells).T], title)

    def volume_columns(self, volume: Series) -> list[Column]:
        cells = np.asarray(volume.values)
        each = self.columns(cells, COUNT, volume.name)
        return each if len(each) <= MAX_BESIDE else [Column(volume.name, self.matrix(cells).sum(axis=1), COUNT)]

    def factor_columns(self, table: Table, flagged: Array, title: str) -> list[Column]:
        rule = table.each_additional
        additions = [np.array(rule.add) if rule and rule.per == per else np.nan for per in self.additional]
        of_cell = cell_format(table)
        of_addition = fixed(max([table.decimals, *map(places_of, rule.add if rule else ())]))
        formats = [of_addition if np.isnan(row[0]) else of_cell for row in self.matrix(table.array())]
        shaded = self.has_base and bool(self.across) and not self.additional
        cells = np.array(table.levels, dtype=object)[table.array().astype(int)] if table.levels else table.array()
        cells = with_holes(cells, table.referred, table.unprinted)
        pairs = zip(self.matrix(cells, additions).T, self.matrix(flagged).T == 1, strict=True)
        shown = [
            Column("", values, TEXT if table.levels else formats, {"flagged": flags}, shaded=shaded)
            for values, flags in pairs
        ]
        return self._headed(shown, title)

    def _key_column(self, name: str, keys: Sequence[Key]) -> Column:
        variable = self.variables[name]
        if name in self.table.points:
            return Column(variable.title, keys, key_format(variable))
        return Column(variable.title, [variable.label(key) for key in keys])

    def _headed(self, shown: list[Column], title: str) -> list[Column]:
        if (across := self.across) is None:
            return [replace(shown[0], header=title)]
        keys = self.table.keys[across.name]
        base = across.base if self.has_base else None
        headers = [f"{across.label(key)} (base)" if key == base else across.label(key) for key in keys]
        return [replace(column, header=header, group=title) for column, header in zip(shown, headers, strict=True)]


def with_holes(cells: Array, referred: Sequence[int], unprinted: Sequence[int]) -> Array:
    """The cells, with words in the place of the stand-ins at these positions."""
    if not (referred or unprinted):
        return cells
    shown = cells.astype(object)
    shown[list(referred)] = NOT_OFFERED
    shown[list(unprinted)] = NOT_PRINTED
    return shown


def offered(cells: Array, referred: Sequence[int]) -> Array:
    """The cells, with NaN in the place of those that are not offered."""
    return np.where(np.isin(np.arange(len(cells)), referred), np.nan, cells)


def shortest_variable(plan: Plan, table: Table) -> Variable:
    """The one with the fewest keys, and an amount only if all are."""
    return plan.variables[min(reversed(table.keys), key=lambda name: (name in table.points, len(table.keys[name])))]


def in_matrices(plan: Plan, page: Page) -> list[Page]:
    """The page itself or, where that takes fewer rows of a long table, a page for each coverage's own matrix."""
    table = page.first
    distinct = alike(page)
    if len(table.keys) == 1 or len(table.factors) <= MAX_LISTED:
        return [page]
    if len(table.keys[shortest_variable(plan, table).name]) <= len(distinct):
        return [page]
    return [Page(page.name, {owner: page.tables[owner] for owner in owners}) for owners in distinct]


def related(build: Build, page: Page) -> list[tuple[Page, str]]:
    """The pages that share a coverage with this one, each with its label."""
    labels = page_labels(build)
    return [(each, labels[each.name]) for each in build.plan.pages if each.tables.keys() & page.tables.keys()]


def tables_within(build: Build, page: Page) -> list[str]:
    """The labels of the tables that this one adjusts: those of only some of its variables."""
    return [label for each, label in related(build, page) if each.first.keys.keys() < page.first.keys.keys()]


def titled_owners(plan: Plan, page: Page) -> dict[str | None, str]:
    """A title for each coverage's column, or one for all where they share the table."""
    if len(alike(page)) == 1:
        return {next(iter(page.tables)): "Factor"}
    return {owner: coverage_title(plan, owner) for owner in page.tables}


def exposure(build: Build, page: Page) -> Series | None:
    """The business in each cell, of whichever coverage has the most."""
    volumes = [volume for owner, table in page.tables.items() if (volume := build.volume(owner, table))]
    if not volumes:
        return None
    return Series(VOLUMES[volumes[0].source], np.max([volume.exposure for volume in volumes], axis=0))
