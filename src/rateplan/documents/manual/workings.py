"""One risk's worksheet as the tables of a worked example."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rateplan.decimals import places_for, places_of, spell
from rateplan.diagnosed import Build
from rateplan.documents.formats import TEXT, Format, fixed, percent
from rateplan.documents.manual.interpolation import interpolation
from rateplan.documents.manual.order import WORKED_OUT, NumberedInstruction, formula_of, owners_of, stages
from rateplan.documents.manual.units import money_places, with_sums_of_money
from rateplan.documents.names import (
    amount_format,
    amount_word,
    cell_format,
    charges_premium,
    coverage_title,
    lookup_labels,
    page_labels,
    rate_format,
)
from rateplan.documents.view import Column, Figure, PrintedTable
from rateplan.documents.wording import Wording, number_words
from rateplan.formulas.tree import Apply, Name, nodes
from rateplan.formulas.values import Values, failed_rows
from rateplan.plan.lines import PREMIUM, Line, ReadTable, line_name
from rateplan.plan.plan import Plan
from rateplan.plan.steps import Calculated, operand_of
from rateplan.plan.units import Unit, line_units
from rateplan.rating.explaining import line_values
from rateplan.rating.rated import Rated
from rateplan.tables.commas import CALENDAR_YEARS
from rateplan.tables.variables import Banded, Categorical, Continuous

BLANK: Figure = (None, TEXT)
NOT_NEEDED: Figure = ("not needed", TEXT)  # it has no value, and the premium does without it
SHORTENED = "Amounts between roundings are shown shortened, but are carried in full."


def _shortened(amount: float) -> int:
    """The decimals shown of an unrounded amount."""
    return max(4, places_for(amount, 6))


def _trimmed(amount: float) -> int:
    """The same, without zeros at the end."""
    return places_of(round(amount, _shortened(amount)))


def _cents_or_shortened(amount: float) -> int:
    return 2 if _trimmed(amount) <= 2 else _shortened(amount)


@dataclass(frozen=True, eq=False)
class ExampleWorkings:
    build: Build
    rated: Rated
    values: dict[str, Values]  # by the name of the line

    @property
    def plan(self) -> Plan:
        return self.build.plan

    def tables(self, rows: list[NumberedInstruction]) -> list[PrintedTable]:
        """The rows with this risk's figures. The last table ends in the premium."""
        if len(self.plan.coverages) == 1:
            rows = [row for row in rows if row.number]
        *earlier, last = stages(rows)
        tables = [PrintedTable(self._columns(stage, is_last=False), keys=2) for stage in earlier]
        return [*tables, PrintedTable(self._columns(last, is_last=True), total=True, notes=[SHORTENED], keys=2)]

    def interpolations(self, rows: list[NumberedInstruction]) -> Iterator[str]:
        """For each curve that is read off its printed amounts, the working of the first coverage that reads it."""
        labels = page_labels(self.build)
        seen = set()
        for row in rows:
            owners = [owner for owner in row.lines if self.has(owner)]
            if not (owners and (line := self._table_line(row, owners[0]))) or self._has_failed(line):
                continue
            where = labels[row.page.name] if row.page else lookup_labels(self.build)[line.subject]
            if where in seen:
                continue
            seen.add(where)
            if row.page and len(row.page.tables) > 1:
                where += f", {coverage_title(self.plan, owners[0])}"
            assert isinstance(line.source, ReadTable)
            if text := interpolation(line.source.table, self.plan.variables, self.rated.risks, self._currency):
                yield f"{where}, {text}"

    def has(self, owner: str | None) -> bool:
        test = self.values.get(line_name("has", owner))
        return test is None or bool(test.array[0])

    def number(self, line: Line) -> float:
        return float(line_values(self.rated, line, self.values[line.name])[0])

    def figure(self, line: Line) -> Figure:
        """A line's value for this risk, with the format that it is printed in."""
        if self._has_failed(line):
            return NOT_NEEDED
        variable = self.plan.variables[line.subject] if line.kind == "variable" else None
        if isinstance(variable, Banded) and (level := self._key(variable.name)) in variable.named:
            return level, TEXT
        if isinstance(variable, Categorical):
            return variable.label(self._key(variable.name)), TEXT
        if line.type != "number":
            return line_values(self.rated, line, self.values[line.name])[0], TEXT
        number = self.number(line)
        return number, self._format(line, number)

    def _format(self, line: Line, number: float) -> Format:
        unit = self._units.get(line.name)
        if line.kind == "base_rate":
            return rate_format(self.build, number)
        if unit == "money":
            places = money_places(line)
            return amount_format(self.build, _cents_or_shortened(number) if places is None else places)
        if isinstance(line.source, ReadTable):
            return cell_format(line.source.table)
        if unit == "percent":
            return percent(max(_trimmed(100 * number), 1))
        places = _trimmed(number) if line.shown_places is None else line.shown_places
        return replace(fixed(places), commas=number not in CALENDAR_YEARS)

    @cached_property
    def _units(self) -> dict[str, Unit]:
        return line_units(self.plan)

    def _columns(self, rows: list[NumberedInstruction], *, is_last: bool) -> list[Column]:
        figures: dict[str, list[Figure]]
        if not rows[0].is_by_coverage:
            figures = {"Value": [self.figure(row.first) for row in rows]}
        elif len(self.plan.coverages) == 1:
            figures = self._running(rows)
        else:
            figures = {}
            for owner in owners_of(self.plan, rows):
                figures[coverage_title(self.plan, owner)] = [self._entry(row, owner) for row in rows]
        numbers = [row.number for row in rows]
        texts = [self._text(row) for row in rows]
        if is_last:
            numbers.append("")
            texts.append(amount_word(self.build).capitalize())
            *others, totals = figures.values()
            totals.append(self.figure(self.plan.calculation[PREMIUM]))
            for column in others:
                column.append(BLANK)
        shown = (Column.of(header, column) for header, column in figures.items())
        return [Column("Step", numbers), Column("Calculation", texts), *shown]

    def _running(self, rows: list[NumberedInstruction]) -> dict[str, list[Figure]]:
        """With one coverage, each factor and the amount after it. The worksheet has only the whole product."""
        factors: list[Figure] = []
        amounts: list[Figure] = []
        running = self.plan.coverage().base_rate
        for row in rows:
            own = self._entry(row, next(iter(row.lines)))
            if row.kind == "factor" and isinstance(factor := own[0], float):
                running *= factor
                factors.append(own)
                amounts.append((running, amount_format(self.build, _cents_or_shortened(running))))
            else:
                factors.append(BLANK)
                amounts.append(own)
        return {"Factor": factors, "Amount": amounts}

    def _entry(self, row: NumberedInstruction, owner: str | None) -> Figure:
        return self.figure(row.lines[owner]) if owner in row.lines and self.has(owner) else BLANK

    def _text(self, row: NumberedInstruction) -> str:
        """The instruction with the keys that a table is read at, or the numbers that a formula takes."""
        owner = next(iter(row.lines))
        line = row.first
        if table := self._table_line(row, owner):
            text = row.text.replace("Multiply by", "×", 1) if row.page else row.text
            if not any(map(self.has, row.lines)):
                return f"{text}: does not apply"
            text += ": " + "; ".join(self._label(self.plan.calculation[name]) for name in table.reads)
            return f"{text}, {self._shown(table)}" if row.kind == "step" else text
        if row.kind in WORKED_OUT:
            return self._formula(row)
        if row.kind == "coverage":
            return "The coverage's premium"
        if line.step and isinstance(operand_of(line.step), Calculated):
            return f"{row.text}: {self._shown(self.plan.calculation[line_name('operand', owner, line.position)])}"
        return row.text

    def _formula(self, row: NumberedInstruction) -> str:
        formula = formula_of(self.plan, row.first)
        has_arithmetic = isinstance(formula, Apply) and any(isinstance(node, Name) for node in nodes(formula))
        if not has_arithmetic or row.first.type != "number":
            return row.text.removeprefix("Work out ")
        if self._units.get(row.first.name) == "money" and charges_premium(self.build):
            formula = with_sums_of_money(formula, self._currency)
        return f"{self._wording.titles[row.first.name]}: {self._wording.words(formula)}"

    @cached_property
    def _wording(self) -> Wording:
        return Wording(self.plan, self._in_formula)

    def _in_formula(self, line: Line) -> str | None:
        if self._has_failed(line):
            return None
        value, format = self.figure(line)
        if (
            line.kind in ("input", "variable")
            and isinstance(value, float)
            and value.is_integer()
            and format.kind == "number"
        ):
            return number_words(spell(value)).replace("-", "−")
        return self._shown(line).replace("-", "−") if format != TEXT else str(value)

    def _shown(self, line: Line) -> str:
        value, format = self.figure(line)
        return format.show(value, self._currency)

    @property
    def _currency(self) -> str:
        return self.build.spec.documents.currency

    def _table_line(self, row: NumberedInstruction, owner: str | None) -> Line | None:
        """The line that reads the row's table, if it has one."""
        if row.kind == "step" and row.page:
            return self.plan.calculation[line_name("factor", None, row.page.first.name)]
        return row.lines[owner] if row.kind in ("factor", "lookup") else None

    def _has_failed(self, line: Line) -> bool:
        return bool(failed_rows(self.values[line.name].failures)[0])

    def _key(self, name: str) -> str | float:
        variable = self.plan.variables[name]
        code = np.asarray(self.values[line_name("variable", name)].key)[0]
        return float(code) if isinstance(variable, Continuous) else variable.levels[int(code)]

    def _label(self, line: Line) -> str:
        return "none" if self._has_failed(line) else self.plan.variables[line.subject].label(self._key(line.subject))
