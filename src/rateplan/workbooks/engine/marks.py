"""The cells of the Rater that say what an input or a derived variable is rated as, or that it cannot be rated."""

from dataclasses import dataclass, field

import numpy as np
from xlsxwriter.utility import xl_rowcol_to_cell

from rateplan.documents.excel import Style
from rateplan.formulas.values import Values, failed_rows
from rateplan.plan.lines import EXPIRING, Line, ReadVariable, line_name
from rateplan.tables.variables import Categorical, Continuous
from rateplan.workbooks.engine.definitions import level_name
from rateplan.workbooks.engine.form import ABSENT, FIRST_COLUMN, RULED, Form
from rateplan.workbooks.engine.layout import RATER, Value
from rateplan.workbooks.engine.line_formulas import LineFormulas
from rateplan.workbooks.engine.risk_section import amount_style
from rateplan.workbooks.engine.risks import is_listed
from rateplan.workbooks.engine.tables import PlanSheets
from rateplan.workbooks.styles import LEFT

REFUSED = "Cannot be rated"
EMPTY = "empty"
PROBLEMS = {"number": "not a number", "date": "not a whole date", "text": EMPTY}


@dataclass(kw_only=True)
class Marks:
    form: Form
    sheets: PlanSheets
    formulas: LineFormulas
    values: dict[str, Values]  # of the risk that the Rater opens on
    cells: dict[str, str] = field(default_factory=dict)  # by the name of the line

    def input(self, line: Line, row: int) -> None:
        """Nothing, unless it is refused."""
        refusal, saved = self._refusal(line, PROBLEMS[line.type])
        formula = f'IF(ISERROR({self.formulas.part(line.name).formula}),{refusal},"")'
        self._write(line, row, formula, saved or "", LEFT)

    def expiring(self, row: int) -> None:
        formula = f'IF(ISERROR({self.formulas.part(EXPIRING).formula}),"{REFUSED}: not an amount of 0 or more","")'
        self.form.sheet.write_formula(row, FIRST_COLUMN, formula, self.form.styles(RULED, LEFT), "")

    def variable(self, line: Line, row: int, alignment: Style) -> None:
        assert isinstance(line.source, ReadVariable)
        variable = line.source.variable
        term = self.formulas[line.name]
        key = np.asarray(self.values[line.name].key)[0].item()
        formula = term.level or term.key
        value = key if isinstance(variable, Continuous) else level_name(variable, variable.levels[key])
        if isinstance(variable, Categorical) and variable.labels:
            value = f"{value} ({variable.labels[str(value)]})" if value in variable.labels else value
            levels = self.sheets.levels
            label = levels.nth("label", term.key, levels.rows("variable", variable.name))
            formula += f'&IF({label}="",""," ("&{label}&")")'
        problem = f"no {'date' if line.type == 'date' else 'amount'} in range"
        refusal, saved = self._refusal(line, "not in the plan" if is_listed(variable) else problem)
        style = amount_style(key) if isinstance(variable, Continuous) else {}
        self._write(line, row, f"IFERROR({formula},{refusal})", saved or value, alignment | style)

    def _refusal(self, line: Line, problem: str) -> tuple[str, str | None]:
        """The formula of what a line shows if it fails, and that text if the opening risk fails there.

        A derived variable is not blamed for what it reads, nor an empty cell that a formula tests for.
        """
        refusal = f"{REFUSED}: {problem}"
        formula = f'"{refusal}"'
        blank = line_name("blank", line.kind, line.subject)
        if line.reads:
            formula = f'IF(ISERROR({self.formulas.part(line.reads[0]).formula}),"{ABSENT}",{formula})'
            refusal = ABSENT if self._has_failed(line.reads[0]) else refusal
        elif blank in self.sheets.plan.calculation.lines:
            if_empty = EMPTY if blank in self.values else f"{REFUSED}: {EMPTY}"
            formula = f'IF({self.formulas.part(blank).formula},"{if_empty}",{formula})'
            refusal = if_empty  # a made-up risk holds no other bad value
        return formula, refusal if self._has_failed(line.name) else None

    def _has_failed(self, name: str) -> bool:
        return bool(failed_rows(self.values[name].failures)[0])

    def _write(self, line: Line, row: int, formula: str, value: Value, style: Style) -> None:
        self.form.sheet.write_formula(row, FIRST_COLUMN, formula, self.form.styles(RULED, style), value)
        self.cells[line.name] = f"{RATER}!{xl_rowcol_to_cell(row, FIRST_COLUMN)}"
