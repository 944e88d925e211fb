"""The hidden sheet on which the Rater turns its inputs into levels, amounts and rows of the tables.

A spreadsheet's own look-ups ignore letter case and take `*` for a wildcard, so levels are found with a column of
EXACT. Each formula carries its value for the first test risk, since viewers and LibreOffice trust saved values.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xlsxwriter.utility import xl_range_abs
from xlsxwriter.worksheet import Worksheet

from rateplan.files.cells import parse_number
from rateplan.files.faults import Faults
from rateplan.plan.coverage import Coverage
from rateplan.plan.decimals import spell
from rateplan.plan.matching import Matcher
from rateplan.plan.plan import Page
from rateplan.plan.quoting import code_risks
from rateplan.plan.tables import Keys
from rateplan.plan.variables import Banded, Categorical, Continuous, Discrete, Variable
from rateplan.workbooks.engine_risks import Risk, as_rows, is_listed
from rateplan.workbooks.engine_sheets import WORKINGS, PlanSheets, Sheet, Value, discrete_keys, key_headers

# A float can fall just short of a decimal tie, so it is raised by a little more than its error before ROUND.
PREMIUM_HAIR, FACTOR_HAIR = "2E-14", "1E-12"


def rounded(formula: str, decimals: str, hair: str) -> str:
    return f"ROUND(({formula})*(1+{hair}),{decimals})"


@dataclass(frozen=True)
class _Place:
    """Where a risk falls in a table: its first row, and for each curve the stride to the next point and the share."""

    row: str
    shares: list[tuple[int, str]]


class Workings:
    """`codes` holds each variable's cell: a level's position from 1, an amount, or an error."""

    def __init__(self, sheet: Worksheet, sheets: PlanSheets, inputs: dict[str, str], risk: Risk) -> None:
        self._sheet, self._sheets, self._inputs, self._risk = sheet, sheets, inputs, risk
        self._next_row, self._next_column = itertools.count(), itertools.count(3)
        self._rows = as_rows([risk])
        self.risks = code_risks(sheets.plan, self._rows, Faults())
        self.codes = {variable.name: self._code(variable) for variable in sheets.variables}
        self._places = {page.name: self._place(page) for page in sheets.plan.pages}

    def level(self, variable: Discrete, header: str = "level") -> str:
        """What the Levels sheet says of the risk's level."""
        levels = self._sheets.levels
        return f"INDEX({levels.span(header, levels.rows(variable=variable.name))},{self.codes[variable.name]})"

    def covers(self, coverage: Coverage) -> str:
        """Whether the risk meets a coverage's conditions. AND would hide an error in some programs."""
        conditions, tests = self._sheets.conditions, []
        for name, levels in coverage.when.items():
            variable = self._discrete(name)
            cells = conditions.cells("level", conditions.rows(coverage=coverage.name, variable=name))
            own, level = variable.levels[self.risks[name][0]], self.level(variable)
            flags = self._flags(name, [f"EXACT({cell},{level})" for cell in cells], [each == own for each in levels])
            tests.append(f"SUM({flags})")
        return "*".join(tests) + ">0"

    def factor(self, page: Page, owner: str | None) -> str:
        """The formula of a table's factor. Times 1, text is an error rather than something that PRODUCT skips."""
        sheets, table, place = self._sheets, page.tables[owner], self._places[page.name]
        sheet, header = sheets.factors[page.name], sheets.header(owner, "factor")
        factors = sheet.span(header)
        if not place.shares:
            return f"INDEX({factors},{place.row})*1"
        corners = itertools.product(*([(0, f"(1-{share})"), (stride, share)] for stride, share in place.shares))
        terms = [
            "*".join([f"INDEX({factors},{place.row}+{sum(shift for shift, _ in corner)})", *(w for _, w in corner)])
            for corner in corners
        ]
        if table.each_additional:
            terms.append(self._extension(page, owner))
        decimals = sheets.calculation.cell("decimals", sheet=sheet.name, column=header)
        return rounded("+".join(terms), decimals, FACTOR_HAIR)

    def _put(self, note: str, formula: str, value: Value) -> str:
        row = next(self._next_row)
        self._sheet.write(row, 0, note)
        self._sheet.write_formula(row, 1, formula, None, value)
        return f"{WORKINGS}!$B${row + 1}"

    def _column(self, note: str, count: int) -> tuple[int, str]:
        column = next(self._next_column)
        self._sheet.write(0, column, note)
        first = xl_range_abs(1, column, 1, column)
        return column, f"{WORKINGS}!{first}:{xl_range_abs(count, column, count, column)}"

    def _flags(self, note: str, tests: Sequence[str], values: Sequence[bool]) -> str:
        """A column that holds 1 where its test holds."""
        column, span = self._column(note, len(tests))
        for row, (test, value) in enumerate(zip(tests, values, strict=True), 1):
            self._sheet.write_formula(row, column, f"IF({test},1,0)", None, int(value))
        return span

    def _discrete(self, name: str) -> Discrete:
        variable = self._sheets.plan.variables[name]
        assert not isinstance(variable, Continuous)
        return variable

    def _defined(self, variable: Variable, header: str) -> str:
        return self._sheets.definitions.cell(header, variable=variable.name)

    def _code(self, variable: Variable) -> str:
        code = self.risks[variable.name][0].item()
        if isinstance(variable, Categorical):
            return self._put(f"{variable.name}: position", self._position(variable), code + 1)
        given = variable.amounts(self._rows, Faults())[0].item()
        amount = self._put(f"{variable.name}: amount", self._meaning(variable), given)
        if isinstance(variable, Banded):
            return self._put(f"{variable.name}: position", self._band(variable, amount), code + 1)
        low, top = self._defined(variable, "low"), self._defined(variable, "limit" if variable.limit else "high")
        below, above = (f'{self._defined(variable, side)}<>"flat"' for side in ("below", "above"))
        refused = f"OR(AND({amount}<{low},{below}),AND({amount}>{top},{above}))"
        return self._put(f"{variable.name}: in range", f"IF({refused},NA(),MIN(MAX({amount},{low}),{top}))", code)

    def _position(self, variable: Categorical) -> str:
        levels = self._sheets.levels
        rows = levels.rows(variable=variable.name)
        if not variable.mapping and variable.unknown is None and variable.missing is None:
            return f"MATCH(1,{self._matches(variable, levels, 'level', rows)},0)"
        own = variable.levels[self.risks[variable.name][0]]
        level = self._put(f"{variable.name}: level", self._meaning(variable), own)
        tests = [f"EXACT({cell},{level})" for cell in levels.cells("level", rows)]
        return f"MATCH(1,{self._flags(variable.name, tests, [each == own for each in variable.levels])},0)"

    def _meaning(self, variable: Variable) -> str:
        """The level or amount that the input stands for. With `e0` added, VALUE refuses dates and times."""
        given = self._inputs[variable.column]
        filled = (
            self._listed(variable)
            if is_listed(variable)
            else f'IF(ISNUMBER({given}),{given},VALUE(TRIM({given})&"e0"))'
        )
        missing = "NA()" if variable.missing is None else self._defined(variable, "missing")
        return f'IF(TRIM({given}&"")="",{missing},{filled})'

    def _listed(self, variable: Variable) -> str:
        sheet, header, rows = self.choices(variable)
        flags = self._matches(variable, sheet, header, rows)
        found = f"INDEX({sheet.span('rated_as' if variable.mapping else header, rows)},MATCH(1,{flags},0))"
        if variable.unknown is None:
            return found
        text = f'TRIM({self._inputs[variable.column]}&"")'
        column, numbers = self._column(f"{variable.name} as numbers", len(rows))
        self._sheet.write_column(1, column, [parse_number(str(sheet.columns[header][row])) for row in rows])
        mistyped = (
            f"OR(ISNUMBER(MATCH({text},{sheet.span(header, rows)},0)),ISNUMBER(MATCH(VALUE({text}),{numbers},0)))"
        )
        return f"IF(SUM({flags})>0,{found},IF({mistyped},NA(),{self._defined(variable, 'unknown')}))"

    def choices(self, variable: Variable) -> tuple[Sheet, str, range]:
        """The sheet, column and rows that list what a variable's input may be."""
        if mapping := self._sheets.mappings.get(variable.name):
            return mapping, "value", range(mapping.count)
        return self._sheets.levels, "level", self._sheets.levels.rows(variable=variable.name)

    def _matches(self, variable: Variable, sheet: Sheet, header: str, rows: range) -> str:
        """Flags for the choice that the input names, as text or, like 0.5 for `50%`, as a number."""
        given, keys = self._inputs[variable.column], [str(sheet.columns[header][row]) for row in rows]
        matcher, tests = Matcher(keys), []
        for key, cell in zip(keys, sheet.cells(header, rows), strict=True):
            test, number = f'EXACT({cell},{given}&"")', None if key.isdigit() else parse_number(key)
            if number is not None and matcher.match(spell(number)) == key:
                test = f"OR({test},AND(ISNUMBER({given}),{given}={spell(number)}))"
            tests.append(test)
        return self._flags(variable.name, tests, [key == self._risk[variable.column] for key in keys])

    def _band(self, variable: Banded, amount: str) -> str:
        levels = self._sheets.levels
        rows, position = levels.rows(variable=variable.name), "1"
        if rows[1:]:
            edges = levels.span("from", rows[1:])
            position += f"+IFERROR(MATCH({amount},{edges},1),0)"
            on_edge = f"ISNUMBER(MATCH({amount},{edges},0))"
            position += f'-IF(AND({self._defined(variable, "closed")}="right",{on_edge}),1,0)'
        lowest = levels.cells("from", rows[:1])[0]
        fits = f"{amount}>={lowest}" if math.isfinite(variable.edges[0]) else f"ISNUMBER({amount})"
        return f"IF({fits},{position},NA())"

    def _place(self, page: Page) -> _Place:
        sheet, table = self._sheets.factors[page.name], page.first
        strides = _strides(table.keys)
        offsets, amounts = self._offsets(table.keys), {}
        for name, points in table.points.items():
            ends, stride = sheet.span(name), strides[name]
            amount = float(np.clip(self.risks[name][0], points[0], points[-1]))
            clipped = self._put(f"{page.name}: {name}", f"MIN(MAX({self.codes[name]},MIN({ends})),MAX({ends}))", amount)
            lower = int(np.searchsorted(points[1:-1], amount, side="right"))
            starts = sheet.span(name, range((len(points) - 1) * stride))
            offsets[f"INT((MATCH({clipped},{starts},1)-1)/{stride})*{stride}"] = lower * stride
            amounts[name] = clipped, (amount - points[lower]) / (points[lower + 1] - points[lower])
        row = self._row(sheet, discrete_keys(table), offsets, sum(strides[name] for name in amounts))
        shares = []
        for name, (clipped, value) in amounts.items():
            low, high = (f"INDEX({sheet.span(name)},{row}+{shift})" for shift in (0, strides[name]))
            share = f"IF(AND({low}<={clipped},{clipped}<={high}),({clipped}-{low})/({high}-{low}),NA())"
            shares.append((strides[name], self._put(f"{page.name}: share of {name}", share, float(value))))
        return _Place(row, shares)

    def _offsets(self, keys: Keys) -> dict[str, int]:
        """The rows that each level moves the risk down a table: formulas, and their values."""
        return {
            f"({self.codes[name]}-1)*{stride}": int(self.risks[name][0]) * stride
            for name, stride in _strides(keys).items()
            if isinstance(keys[name][0], str)
        }

    def _row(self, sheet: Sheet, keys: Keys, offsets: dict[str, int], reach: int = 0) -> str:
        """The risk's row. It is an error if the keys there, or `reach` rows on, are not the risk's: as after a sort."""
        value = 1 + sum(offsets.values())
        row = self._put(f"{sheet.name}: row", "+".join(["1", *offsets]), value)
        tests = [
            f'EXACT(INDEX({sheet.span(header)},{row}+{shift})&"",{self.level(variable, source)}&"")'
            for variable in map(self._discrete, keys)
            for header, source in zip(key_headers(variable), _sources(variable), strict=True)
            for shift in sorted({0, reach})
        ]
        return self._put(f"{sheet.name}: checked", f"IF(AND({','.join(tests)}),{row},NA())", value) if tests else row

    def _extension(self, page: Page, owner: str | None) -> str:
        sheets, keys = self._sheets, discrete_keys(page.first)
        sheet, (name,) = sheets.additions[page.name], page.first.points
        row = self._row(sheet, keys, self._offsets(keys))
        add, per = (f"INDEX({sheet.span(sheets.header(owner, word))},{row})" for word in ("add", "per"))
        return f"{add}*MAX({self.codes[name]}-MAX({sheets.factors[page.name].span(name)}),0)/{per}"


def _strides(keys: Keys) -> dict[str, int]:
    sizes = [len(axis) for axis in keys.values()]
    return {name: math.prod(sizes[at + 1 :]) for at, name in enumerate(keys)}


def _sources(variable: Discrete) -> list[str]:
    return ["from", "to"] if isinstance(variable, Banded) else ["level"]
