"""The Rater: the plan's order of calculation as live formulas, each saved with its value for one risk."""

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from rateplan.decimals import without_noise
from rateplan.diagnosed import Build
from rateplan.documents.cells import BASE_FILL
from rateplan.documents.excel import CAPTION, NOTE, TITLE, Style, Styles
from rateplan.documents.formats import percent
from rateplan.documents.manual.order import order_rows
from rateplan.documents.manual.units import money_places
from rateplan.documents.names import amount_format, coverage_title, page_title
from rateplan.documents.palette import MUTED
from rateplan.files.faults import Faults
from rateplan.formulas.tree import Apply, Name
from rateplan.formulas.values import Values, failed_rows
from rateplan.plan.compiler import PREMIUM_LINE
from rateplan.plan.instructions import Instruction, instructions
from rateplan.plan.lines import CAPPED_PREMIUM, EXPIRING, POLICY_SUM, PREMIUM, Line, line_name
from rateplan.plan.steps import Calculated, Floor, Round, operand_of
from rateplan.plan.units import line_units
from rateplan.rating.exact_rounding import exactly
from rateplan.rating.rated import Rated, expiring_values
from rateplan.rating.worksheet import Worksheet
from rateplan.workbooks.engine.form import ABSENT, FIRST_COLUMN, INPUT_COLUMN, RULED, Form
from rateplan.workbooks.engine.layout import RATER, Value, identifiers
from rateplan.workbooks.engine.line_formulas import LineFormulas
from rateplan.workbooks.engine.marks import REFUSED, Marks
from rateplan.workbooks.engine.refusals import Refusals
from rateplan.workbooks.engine.risk_section import RiskSection
from rateplan.workbooks.engine.risks import Risk, as_rows
from rateplan.workbooks.engine.tables import PlanSheets
from rateplan.workbooks.engine.workings import DAY_ZERO, Workings
from rateplan.workbooks.styles import AS_DATE, GROUPED, LEFT, RIGHT, places

PREMIUM_ROW = 1
STATED_PREMIUM = line_name("line", PREMIUM_LINE)
SMALL_RATE = 10
NO_VALUE = "#N/A"
TOTAL: Style = {"bold": True, "bg_color": BASE_FILL}
WARNING: Style = {"font_color": "#b3261e", "bold": True}
TITLES = {
    "has": "The risk has this coverage",
    "base_rate": "Base rate",
    "rate": "Base rate times factors",
    "coverage": "Coverage premium",
}
STEP_TITLES = {
    "round": "Rounded, to decimals",
    "minimum": "At least the minimum",
    "fee": "Plus the fee",
    "factor": "Times the factor",
}


class Rater:
    def __init__(self, workbook: Workbook, styles: Styles, build: Build, sheets: PlanSheets, risk: Risk) -> None:
        self.build = build
        self.units = line_units(build.plan)
        self.step_numbers = {line.name: row.number for row in order_rows(build) for line in row.lines.values()}
        self.workbook = workbook
        self.sheets = sheets
        self.plan = sheets.plan
        self.calculation = self.plan.calculation
        self.results = [PREMIUM, CAPPED_PREMIUM] if self.plan.cap else [PREMIUM]
        self.form = Form(
            workbook.get_worksheet_by_name(RATER),
            styles,
            coverages=len(self.plan.coverages),
            top_rows=PREMIUM_ROW + len(self.results) + 1,
        )
        self.workings = Workings(workbook)
        self.inputs = RiskSection(
            workbook=workbook, form=self.form, sheets=sheets, workings=self.workings, risk=risk, money=self._money(2)
        )
        self.inputs.write()
        self.formulas = LineFormulas(self.workings, sheets, self.inputs.cells, self.inputs.expiring_cell)
        self.columns = {name: at for at, name in enumerate(self.plan.base_rates, FIRST_COLUMN)}
        rows = as_rows([risk])
        faults = Faults()
        self.values = self._worked(Rated.of(self.plan, rows, faults).sheet)
        self.reason = str(faults.reasons(rows)[0])  # why the risk has no premium, if it has none
        self.marks = Marks(form=self.form, sheets=sheets, formulas=self.formulas, values=self.values)

    def write(self) -> None:
        for name, row in self.inputs.rows.items():
            if (line := self.calculation[name]).kind == "input":
                self.marks.input(line, row)
            else:
                self.marks.variable(line, row, LEFT)
        if self.plan.cap:
            self.marks.expiring(self.inputs.expiring_row)
        headings = None
        for instruction in filter(self._is_shown, instructions(self.plan)):
            own = self._headings(instruction)
            if own != headings:
                self.form.section(own, RIGHT)
                headings = own
            self._instruction(instruction)
        self._results()
        self._mark_errors()

    def _worked(self, sheet: Worksheet) -> dict[str, Values]:
        """Every line's value for the risk, as new business."""
        if self.plan.cap:
            sheet = sheet.giving({EXPIRING: expiring_values(np.zeros(1))})
        lines = self.calculation.leading_to([*self.results, *self.calculation.checks])
        return exactly(sheet, [line.name for line in lines])

    def _is_shown(self, instruction: Instruction) -> bool:
        """Not a line that rating never reads, nor one that only repeats the row above or the top of the sheet."""
        line = instruction.first
        if line.name not in self.values or line.name in (POLICY_SUM, CAPPED_PREMIUM):
            return False
        if line.kind == "variable":
            return line.subject not in self.plan.coverage_tests
        if line.kind == "coverage":
            return len(self.plan.coverages) > 1 or bool(self.plan.coverages[0].when or self.plan.named_lines)
        if line.kind == "total":
            return len(line.reads) > 1
        return True

    def _headings(self, instruction: Instruction) -> list[str]:
        if None in instruction.lines or len(self.plan.coverages) == 1:
            return ["Steps, as in the manual"]
        return ["Steps by coverage", "", *(coverage_title(self.plan, name) for name in self.columns)]

    def _title(self, instruction: Instruction) -> str:
        line = instruction.first
        step = instruction.step
        if instruction.page:
            title = page_title(self.plan, instruction.page)
            return f"{STEP_TITLES['factor']}: {title}" if step else title
        if isinstance(step, Floor):
            return f"With a floor on {', '.join(step.tables)}"
        if step:
            operand = operand_of(step)
            return STEP_TITLES[step.kind] + (f": {operand.formula}" if isinstance(operand, Calculated) else "")
        if line.kind == "total":
            return "Sum of the coverages"
        if line.name == STATED_PREMIUM and self.plan.steps:
            return f"{line.title}, before the steps below"
        return f"Referred? {line.title}" if line.kind == "refer" else TITLES.get(line.kind, line.title)

    def _instruction(self, instruction: Instruction) -> None:
        is_total = instruction.kind in ("rate", "coverage") or instruction.first.name == STATED_PREMIUM
        emphasis = TOTAL if is_total else {}
        numbers = dict.fromkeys(filter(None, (self.step_numbers.get(line.name) for line in instruction.lines.values())))
        title = self._title(instruction)
        self.form.line(f"{', '.join(numbers)}. {title}" if numbers else title, RULED | emphasis)
        if instruction.kind == "variable":
            self._derived(instruction.first)
            return
        if instruction.step:
            self._operand(instruction.first)
        for owner, line in instruction.lines.items():
            self._line(line, self.columns.get(owner or "", FIRST_COLUMN), emphasis)
        if None not in instruction.lines:
            for owner in (owner for owner in self.columns if owner not in instruction.lines):
                column = self.columns[owner]
                filler = "Yes" if instruction.kind == "has" and not self.plan.coverage(owner).when else ABSENT
                self.form.sheet.write(self.form.row, column, filler, self.form.styles(RULED, RIGHT, emphasis))

    def _line(self, line: Line, column: int, emphasis: Style) -> None:
        """A line in its own cell, which later lines then read. A coverage that the risk lacks shows dashes."""
        formula, value = self._shown(line)
        has = line_name("has", line.coverage)
        if has in self.values and line.kind not in ("has", "coverage"):
            formula = f'IF({self.formulas.part(has).formula},{formula},"{ABSENT}")'
            value = value if self.values[has].array[0] else ABSENT
        cell = self.form.put(column, formula, value, RIGHT, self._style(line), emphasis)
        self.formulas.move(line.name, f'{cell}="Yes"' if line.type == "truth" else cell)

    def _operand(self, line: Line) -> None:
        """Beside a step, what it rounds to, raises to, adds or multiplies by."""
        assert isinstance(line.source, Apply)
        operand = line.source.arguments[1]
        if isinstance(operand, Name):
            read = self.calculation[operand.name]
            self.form.put(INPUT_COLUMN, *self._shown(read), RIGHT, self._style(read))
        elif isinstance(line.step, Round):
            self.form.sheet.write(self.form.row, INPUT_COLUMN, line.step.places, self.form.styles(RULED, RIGHT))

    def _derived(self, line: Line) -> None:
        """A derived variable: its amount beside its band, or else its level or amount alone."""
        derivation = self.calculation[line.reads[0]]
        if derivation.type != "text" and self.formulas[line.name].level:
            style = self._style(derivation)
            self.form.put(INPUT_COLUMN, *self._shown(derivation), RIGHT, style)
        self.marks.variable(line, self.form.row, LEFT)

    def _shown(self, line: Line) -> tuple[str, Value]:
        """A line's formula and its value, with a condition as Yes or No."""
        formula = self.formulas[line.name].formula
        return f'IF({formula},"Yes","No")' if line.type == "truth" else formula, self._value(line)

    def _value(self, line: Line) -> Value:
        values = self.values[line.name]
        if values.failures and failed_rows(values.failures)[0]:
            return NO_VALUE
        match line.type:
            case "truth":
                return "Yes" if values.array[0] else "No"
            case "text":
                return values.levels[int(values.array[0])]
            case "date":
                return float(values.array[0]) - DAY_ZERO
        return float(values.array[0] if values.is_printed else without_noise(values.array)[0])

    def _result(self, line: Line) -> Value:
        return NO_VALUE if self.reason else self._value(line)

    def _style(self, line: Line) -> Style:
        if line.type != "number":
            return AS_DATE if line.type == "date" else {}
        unit = self.units.get(line.name)
        if line.kind == "base_rate":
            return self._money(self.sheets.coverages.decimals["base_rate"])
        if line.kind == "cap" and line.places is not None:  # a limit may stop at an expiring amount, with its cents
            return self._money(max(line.places, 2))
        if unit == "money":
            return self._money(money_places(line))
        if unit == "percent":
            return {"num_format": "0.0##%" if line.places is None else percent(max(line.places - 2, 1)).excel("")}
        if line.places is not None:
            return places(line.places)
        return {"num_format": f"[>={GROUPED}]#,##0;General" if line.kind == "derivation" else "#,##0.00##"}

    def _money(self, decimals: int | None) -> Style:
        """An amount that is not rounded shows cents, unless the plan's amounts are too small for that."""
        if decimals is None:
            decimals = 2 if max(self.plan.base_rates.values()) >= SMALL_RATE else 4
        return {"num_format": amount_format(self.build, decimals).excel(self.build.spec.documents.currency)}

    def _results(self) -> None:
        """The top of the sheet, which stays in view, and the named cells that a program reads."""
        sheet = self.form.sheet
        styles = self.form.styles
        refusals = Refusals(self.workings, self.sheets, self.formulas, self.marks.cells)
        sheet.write(0, 0, self.plan.name, styles(TITLE))
        outputs = ("Xoutput_premium", "Xoutput_capped_premium")
        for row, (name, output) in enumerate(zip(self.results, outputs, strict=False), PREMIUM_ROW):
            line = self.calculation[name]
            sheet.write(row, 0, line.title, styles(TOTAL, CAPTION))
            style = styles(TOTAL, CAPTION, RIGHT, self._style(line))
            sheet.write_formula(row, INPUT_COLUMN, refusals.amount(name), style, self._result(line))
            self._name(output, row, INPUT_COLUMN)
        sheet.write(PREMIUM_ROW, FIRST_COLUMN, "Fill in the yellow cells.", styles(NOTE, LEFT))
        row = PREMIUM_ROW + len(self.results)
        sheet.write_formula(row, 0, refusals.message, styles(WARNING), self.reason)
        self._name("Xoutput_reason", row, 0)
        if len(self.columns) > 1:
            self._coverage_outputs(refusals)

    def _coverage_outputs(self, refusals: Refusals) -> None:
        """Unlike the cells on the sheet, these are errors whenever the premium is."""
        for name, plain in identifiers(list(self.columns)).items():
            line = self.calculation[line_name("coverage", name)]
            self.workings.subject = line.name
            cell = self.workings.cell(refusals.amount(line.name), self._result(line))
            self.workbook.define_name(f"Xoutput_premium_{plain}", f"={cell}")

    def _name(self, name: str, row: int, column: int) -> None:
        self.workbook.define_name(name, f"={RATER}!{xl_rowcol_to_cell(row, column, row_abs=True, col_abs=True)}")

    def _mark_errors(self) -> None:
        """A refused value is red, or grey like an error while all is rated, since nothing then needs it."""
        area = (0, INPUT_COLUMN, self.form.row, FIRST_COLUMN + len(self.columns) - 1)
        red = self.workbook.add_format(WARNING)
        grey = self.workbook.add_format({"font_color": MUTED})
        is_refused = f'LEFT(B1,{len(REFUSED)})="{REFUSED}"'
        is_harmless = f'=AND(IFERROR({is_refused},TRUE),$A${PREMIUM_ROW + len(self.results) + 1}="")'
        for test, format in ((is_harmless, grey), (f"={is_refused}", red)):
            rule = {"type": "formula", "criteria": test, "format": format, "stop_if_true": True}
            self.form.sheet.conditional_format(*area, rule)
