"""The factors and base rates that a file of stacked relativities gives to a plan."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from rateplan.errors import InputError, located, suggest
from rateplan.files.cells import is_missing_number, loosely, why_no_number
from rateplan.plan.coverage import ONLY_COVERAGE
from rateplan.spec.factor_columns import FileColumn, are_words, header_words
from rateplan.spec.stacked_columns import factor_columns
from rateplan.spec.stacked_rows import StackedFile, StackedTable
from rateplan.spec.summary_labels import refuse_summaries
from rateplan.spec.table_files import ByCoverage, TableFile, typed_cell
from rateplan.spec.table_lines import FileLine, aliases_of
from rateplan.spec.typed_factors import Typed
from rateplan.spec.wildcards import is_wildcard
from rateplan.tables.band_labels import band_order


class StackedTables:
    """`file` has what the spec says of the stacked file. Its `names` are not read."""

    def __init__(self, stacked: StackedFile, file: TableFile) -> None:
        self.stacked = stacked
        self.file = file
        self.source = stacked.grid.source
        self.aliases = aliases_of(file.variables)
        self.tables = stacked.tables(self.aliases)
        with located(self.source):
            self.columns = factor_columns(
                stacked.header.cells,
                [line.cells for line in stacked.body],
                stacked.layout,
                stated=file.columns.estimate,
                coverages=file.coverages,
                lookup=file.lookup,
            )

    def names_of(self, table: StackedTable) -> list[str]:
        """The plan's name for each of its variables. One that is not the plan's keeps the file's spelling."""
        return [
            self.aliases.get(loosely(name)) or self.aliases.get(header_words(name), name) for name in table.variables
        ]

    def tables_of(self, names: Collection[str]) -> list[StackedTable]:
        """Those of just these variables. There are two if the file has both `a:b` and `b:a`."""
        return [table for table in self.tables if sorted(self.names_of(table)) == sorted(names)]

    def factors(self, names: Collection[str]) -> ByCoverage:
        """Those of the table of just these variables."""
        tables = self.tables_of(names)
        if not tables:
            hint = suggest(":".join(names), (table.label for table in self.tables), "variables there")
            raise InputError(f"{self.source} has no rows for {':'.join(names)}. {hint}")
        factors: ByCoverage = {}
        for table in tables:
            for owner, typed in self._cells(table):
                factors.setdefault(owner, []).append(typed)
        if None in factors and len(factors) > 1:  # a row for all coverages stands beside rows for some
            shared = factors.pop(None)
            factors = {owner: [*factors.get(owner, ()), *shared] for owner in self.file.coverages}
        for cells in factors.values():
            for name in names:
                refuse_summaries(cells, name, self.file.variables[name])
                if self.file.variables[name].kind == "banded":
                    cells.sort(key=lambda each: band_order(each.keys[name]))
        return factors

    def base_rates(self, table: StackedTable) -> list[tuple[str | None, Typed]]:
        """Each coverage that has one, or None for all. With no column of coverages, a row's level may name one."""
        rates = []
        layout = self.stacked.layout
        for owner, column, line in self._entries(table):
            cell = line.cells[column.position]
            rate = self.stacked.grid.number(cell)
            place = self.stacked.place(line)
            if rate is None:
                raise InputError(f'{place}: the base rate "{cell}" {why_no_number(cell)}')
            if rate <= 0:
                raise InputError(f"{place}: the base rate is {cell}. If that is a logarithm, use `coefficients:`.")
            level = self._coverage_named(line.cells[layout.levels[0]]) if layout.levels else None
            rates.append((owner or level, Typed(keys={}, factor=rate, decimals=0, place=place, text=cell)))
        return rates

    def leaving_out(self, tables: Collection[StackedTable]) -> str:
        """The line that leaves these tables out."""
        return self._where_line(self.stacked.test_without(tables))

    def _cells(self, table: StackedTable) -> list[tuple[str | None, Typed]]:
        names = self.names_of(table)
        levels = dict(zip((line.number for line in table.lines), self.stacked.levels(table), strict=True))
        file = replace(self.file, names=names)
        cells = []
        firsts: dict[tuple[str | None, ...], FileLine] = {}
        for owner, column, line in self._entries(table):
            first = firsts.setdefault((owner, *levels[line.number]), line)
            if first.cells[column.position] != line.cells[column.position]:
                self._refuse_two_sets(first, line)
            keys = dict(zip(names, levels[line.number], strict=True))
            place = f'{file.place(line)}, column "{column.name}"'
            cells.append((owner, typed_cell(file, line, keys, column.position, place)))
        return cells

    def _entries(self, table: StackedTable) -> list[tuple[str | None, FileColumn, FileLine]]:
        """Each number's coverage, column and line. A coverage whose column is empty throughout has no such table."""
        if None in self.columns:
            return [(self._coverage_of(line), self.columns[None], line) for line in table.lines]
        filled = {
            owner: column
            for owner, column in self.columns.items()
            if not all(is_missing_number(line.cells[column.position] or None) for line in table.lines)
        }
        return [(owner, column, line) for owner, column in (filled or self.columns).items() for line in table.lines]

    def _coverage_named(self, cell: str) -> str | None:
        return next((name for name in self.file.coverages if header_words(name) == header_words(cell)), None)

    def _coverage_of(self, line: FileLine) -> str | None:
        position = self.stacked.layout.coverage
        if position is None or is_wildcard(line.cells[position]):
            return None
        cell = line.cells[position]
        if coverage := self._coverage_named(cell):
            return coverage
        if self._is_for_the_only_coverage:
            return None
        problem = f'{self.stacked.place(line)}: "{cell}" is not a coverage.'
        if self.file.lookup or list(self.file.coverages) == [ONLY_COVERAGE]:
            raise InputError(f"{problem} List each under `coverages`, or choose one: {self._only(position, line)}")
        hint = suggest(cell, self.file.coverages, "coverages")
        raise InputError(f"{problem} {hint} Correct it, add it under `coverages`, or leave its rows out with `where`.")

    @cached_property
    def _is_for_the_only_coverage(self) -> bool:
        """Whether the plan has no coverages of its own, and the rows name just one."""
        named = {loosely(line.cells[self.stacked.layout.coverage or 0]) for line in self.stacked.body}
        return list(self.file.coverages) in ([], [ONLY_COVERAGE]) and len(named - {"all", "*"}) == 1

    def _refuse_two_sets(self, first: FileLine, second: FileLine) -> None:
        """Where a column such as `model` tells two rows for one cell apart, the file holds several sets of tables."""
        for at, header in enumerate(self.stacked.header.cells):
            cells = [line.cells[at] for line in self.stacked.body]
            is_label = are_words(cells) or len(set(cells)) <= len(cells) / 2
            is_factor = any(at == column.position for column in self.columns.values())
            if header and is_label and not is_factor and first.cells[at] != second.cells[at]:
                raise InputError(
                    f'{self.stacked.place(second)}: row {first.number} has this cell too, for another "{header}". '
                    f"Choose one: {self._only(at, first)}"
                )

    def _only(self, position: int, line: FileLine) -> str:
        return self._where_line(self.stacked.test_for(position, line))

    def _where_line(self, test: str) -> str:
        """The spec's `where` with one more test. It is in quotes, so that it may be pasted between braces."""
        formula = f"({self.file.where.text}) and {test}" if self.file.where else test
        return "where: '" + formula.replace("'", "''") + "'"
