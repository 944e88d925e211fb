"""The Rater sheet: inputs, a line for each factor and step, and the premium."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from rateplan.documents.cells import BASE_FILL
from rateplan.documents.palette import GRID
from rateplan.files.cells import loosely
from rateplan.plan.coverage import Coverage
from rateplan.plan.decimals import places_of
from rateplan.plan.plan import Page
from rateplan.plan.rating import look_up
from rateplan.plan.ties import price_exactly
from rateplan.plan.steps import Factor, Fee, Floor, Minimum, Round, Step, places_after
from rateplan.plan.variables import Categorical, Continuous, Variable
from rateplan.workbooks.engine_risks import Risk, is_listed
from rateplan.workbooks.engine_sheets import RATER, WORKINGS, PlanSheets, Value, first_step, identifiers
from rateplan.workbooks.engine_workings import PREMIUM_HAIR, Workings, rounded
from rateplan.workbooks.styles import (
    CAPTION,
    HEADER,
    INPUT,
    LEFT,
    NOTE,
    RIGHT,
    TITLE,
    Style,
    Styles,
    make_room,
    places,
    set_up,
)

Owner: TypeAlias = str | None  # a coverage, or the policy

PREMIUM_ROW, FIRST_INPUT_ROW, FIRST_COLUMN = 2, 5, 2
TITLE_WIDTH, UNROUNDED_DECIMALS = 46, 4
PAGE_OF_INPUTS = 20  # with more, the calculation starts a new page
ABSENT, REFUSED = "–", "Cannot be rated"
RULED: Style = {"bottom": 1, "bottom_color": GRID}
TOTAL: Style = {"bold": True, "bg_color": BASE_FILL}
STEP_TITLES = {
    "round": "Rounded, to decimals",
    "minimum": "At least the minimum",
    "fee": "Plus the fee",
    "factor": "Times the factor",
}


class Rater:
    """Column A names a line, B holds an input or a step's amount, and each coverage has a column from C on."""

    def __init__(self, workbook: Workbook, styles: Styles, sheets: PlanSheets, risk: Risk) -> None:
        self.workbook, self.styles, self.sheets, self.plan, self.risk = workbook, styles, sheets, sheets.plan, risk
        self.sheet, self.row = workbook.get_worksheet_by_name(RATER), FIRST_INPUT_ROW - 1
        self.variables = sorted(sheets.variables, key=lambda variable: list(risk).index(variable.column))
        rows = {variable.column: row for row, variable in reversed([*enumerate(self.variables, FIRST_INPUT_ROW)])}
        self.inputs = {column: f"{RATER}!$B${row + 1}" for column, row in rows.items()}
        self.workings = Workings(workbook.get_worksheet_by_name(WORKINGS), sheets, self.inputs, risk)
        self.looked_up = look_up(self.plan, self.workings.risks, 1)
        self.premiums = price_exactly(self.plan, self.workings.risks, self.looked_up, explain=True)
        self.columns: dict[Owner, int] = {name: at for at, name in enumerate(self.plan.base_rates, FIRST_COLUMN)}
        self.columns[None] = FIRST_COLUMN
        self.width = max(self.columns.values()) + 1
        self.has: dict[Owner, str] = {}  # the cell that says whether the risk has a coverage
        self.factors: dict[tuple[Owner, str], str] = {}
        self.amounts: dict[Owner, str] = {}  # the latest cell of each running amount

    def write(self) -> None:
        self._inputs()
        self._tables()
        self._steps({coverage.name: coverage.steps for coverage in self.plan.coverages})
        self._coverage_premiums()
        self._steps({None: self.plan.steps})
        self._head()

    def _head(self) -> None:
        sheet, styles, decimals = self.sheet, self.styles, self.plan.premium_places
        sheet.write(0, 0, self.plan.name, styles(TITLE))
        sheet.write(1, 0, "Fill in the yellow cells. The factors come from the table sheets.", styles(NOTE))
        sheet.write(PREMIUM_ROW, 0, "Premium", styles(TOTAL, CAPTION))
        total = self.amounts[None] if decimals is None else f"ROUND({self.amounts[None]},{decimals})"
        style = styles(TOTAL, CAPTION, self._money(decimals))
        sheet.write_formula(PREMIUM_ROW, 1, total, style, self.premiums.policies[0].item())
        self.workbook.define_name("Xoutput_premium", f"={RATER}!$B${PREMIUM_ROW + 1}")
        amounts = [14 if len(self.plan.coverages) > 2 else 30 / len(self.plan.coverages)] * len(self.plan.coverages)
        set_up(sheet, [TITLE_WIDTH, 22, *amounts], PREMIUM_ROW + 1)
        sheet.set_portrait()
        sheet.hide_gridlines(2)
        sheet.set_selection(FIRST_INPUT_ROW, 1, FIRST_INPUT_ROW, 1)

    def _money(self, decimals: int | None) -> Style:
        return places(
            max(self.sheets.coverages.decimals["base_rate"], UNROUNDED_DECIMALS) if decimals is None else decimals
        )

    def _heading(self, titles: Sequence[str], style: Style) -> None:
        for column in range(self.width):
            title = titles[column] if column < len(titles) else ""
            self.sheet.write_blank(self.row, column, None, self.styles(HEADER))
            self.sheet.write(self.row, column, title, self.styles(HEADER, style if column else {}))

    def _line(self, title: str, style: Style = RULED) -> None:
        self.row += 1
        self.sheet.write_row(self.row, 0, [None] * self.width, self.styles(style))
        self.sheet.write(self.row, 0, title, self.styles(style, {"text_wrap": True}))
        make_room(self.sheet, self.row, len(title), TITLE_WIDTH)

    def _shared_line(self, title: str, owners: Collection[Owner]) -> None:
        """A line that only some coverages may have."""
        self._line(title)
        if None not in owners:
            dashes = [ABSENT] * len(self.plan.coverages)
            self.sheet.write_row(self.row, FIRST_COLUMN, dashes, self.styles(RULED, RIGHT))

    def _put(self, owner: Owner, formula: str, value: Value, style: Style, absent: Value = ABSENT) -> str:
        """Write in an owner's column of this line. A coverage that the risk lacks shows `absent`."""
        if owner in self.has:
            otherwise = f'"{absent}"' if isinstance(absent, str) else absent
            formula = f'IF({self.has[owner]}="Yes",{formula},{otherwise})'
            value = value if self._is_covered(owner) else absent
        self.sheet.write_formula(self.row, self.columns[owner], formula, self.styles(RULED, RIGHT, style), value)
        return str(xl_rowcol_to_cell(self.row, self.columns[owner]))

    def _is_covered(self, owner: Owner) -> bool:
        covered = self.looked_up.covered[str(owner)]
        return covered is None or bool(covered[0])

    def _inputs(self) -> None:
        self._heading(["Risk", "Input", "Rated as"], LEFT)
        for at, variable in enumerate(self.variables):
            self._line(_input_title(variable))
            if not at or self.variables[at - 1].column != variable.column:
                self._input([each for each in self.variables if each.column == variable.column])
            else:
                self.sheet.write(self.row, 1, "as above", self.styles(RULED, LEFT, NOTE))
            formula, value, style = self._rated_as(variable)
            cause = "not in the plan" if is_listed(variable) else "not an amount in range"
            formula = f'IFERROR({formula},"{REFUSED}: {cause}")'
            self.sheet.write_formula(self.row, FIRST_COLUMN, formula, self.styles(RULED, LEFT, style), value)
        red = self.workbook.add_format({"font_color": "#b3261e", "bold": True})
        refused = {"type": "text", "criteria": "begins with", "value": REFUSED, "format": red}
        self.sheet.conditional_format(FIRST_INPUT_ROW - 1, FIRST_COLUMN, self.row, FIRST_COLUMN, refused)

    def _input(self, variables: list[Variable]) -> None:
        """The one cell that these variables read. As text, it keeps `01` and `1-4` as they are typed."""
        column, listed = variables[0].column, next(filter(is_listed, variables), None)
        text = self.risk[column]
        style = self.styles(INPUT, LEFT, {"num_format": "@"} if listed else _amount_style(variables[0]))
        self.sheet.write_blank(self.row, 1, None, style)
        self.sheet.write(self.row, 1, text if listed or not text else float(text), style)
        self.workbook.define_name(self.sheets.inputs[column], f"={self.inputs[column]}")
        if listed:
            sheet, header, rows = self.workings.choices(listed)
            rule = {"validate": "list", "source": f"={sheet.span(header, rows)}", "show_error": listed.unknown is None}
            self.sheet.data_validation(self.row, 1, self.row, 1, rule)

    def _rated_as(self, variable: Variable) -> tuple[str, Value, Style]:
        code = self.workings.risks[variable.name][0].item()
        if isinstance(variable, Continuous):
            return self.workings.codes[variable.name], code, _amount_style(variable)
        formula = self.workings.level(variable)
        if isinstance(variable, Categorical) and variable.labels:
            label = self.workings.level(variable, "label")
            formula += f'&IF({label}="",""," ("&{label}&")")'
        return formula, variable.label(variable.levels[code]), {}

    def _tables(self) -> None:
        coverages = self.plan.coverages
        self.row += 2
        if len(self.variables) > PAGE_OF_INPUTS:
            self.sheet.set_h_pagebreaks([self.row])
        self._heading(["Calculation", "", *(each.title or each.name for each in coverages if coverages[1:])], RIGHT)
        if any(coverage.when for coverage in coverages):
            self._line("The risk has this coverage")
            for coverage in coverages:
                self._has(coverage)
        self._line("Base rate")
        first, rates = self.row, self.sheets.coverages
        for coverage, rate in zip(coverages, rates.cells("base_rate"), strict=True):
            self._put(coverage.name, f"{rate}*1", coverage.base_rate, places(rates.decimals["base_rate"]))
        for page in self.plan.pages:
            if None not in page.tables:
                self._factor_line(page, {owner: owner for owner in page.tables})
        self._line("Base rate times factors", TOTAL)
        for coverage in coverages:
            span = ":".join(xl_rowcol_to_cell(row, self.columns[coverage.name]) for row in (first, self.row - 1))
            value = coverage.base_rate * self.looked_up.product[coverage.name][0].item()
            formula = f"IF(MIN({span})>0,PRODUCT({span}),NA())"
            self.amounts[coverage.name] = self._put(coverage.name, formula, value, TOTAL | self._money(None))

    def _has(self, coverage: Coverage) -> None:
        formula = f'IF({self.workings.covers(coverage)},"Yes","No")' if coverage.when else '"Yes"'
        cell = self._put(coverage.name, formula, "Yes" if self._is_covered(coverage.name) else "No", {})
        if coverage.when:
            self.has[coverage.name] = cell

    def _factor_line(self, page: Page, owners: dict[Owner, Owner]) -> None:
        """`owners` gives, for each column of the line, the owner of the table that it reads."""
        self._shared_line(self.sheets.title(page), owners)
        for user, owner in owners.items():
            table = page.tables[owner]
            value = table.look_up(self.workings.risks)[0].item()
            formula = self.workings.factor(page, owner)
            self.factors[user, table.name] = self._put(user, formula, value, places(table.decimals))

    def _steps(self, steps: dict[Owner, tuple[Step, ...]]) -> None:
        for step, positions in _side_by_side(steps):
            if isinstance(step, Factor) and isinstance(step.by, str):
                self._factor_line(self.sheets.pages[None, step.by], dict.fromkeys(positions))
            title = f"With a floor on {', '.join(step.tables)}" if isinstance(step, Floor) else STEP_TITLES[step.kind]
            self._shared_line(title, positions)
            for owner, at in positions.items():
                header = "decimals" if isinstance(step, Round) else "amount"
                stated = self.sheets.calculation.cell(header, coverage=owner, step=first_step(self.plan, owner) + at)
                value, decimals = self.premiums.steps[owner][at][0].item(), places_after(steps[owner][: at + 1])
                self.amounts[owner] = self._put(owner, self._step(owner, step, stated), value, self._money(decimals))
            if (amount := _stated(step)) is not None:
                self.sheet.write_formula(self.row, 1, stated, self.styles(RULED, places(places_of(amount))), amount)

    def _step(self, owner: Owner, step: Step, stated: str) -> str:
        amount = self.amounts[owner]
        match step:
            case Round():
                return rounded(amount, stated, PREMIUM_HAIR)
            case Minimum():
                return f"MAX({amount},{stated}*1)"
            case Fee():
                return f"{amount}+{stated}"
            case Factor(by):
                factor = self.factors[owner, by] if isinstance(by, str) else stated
                return f"IF({factor}>0,{amount}*{factor},NA())"
            case Floor(_, tables):
                together = "*".join(self.factors[owner, name] for name in tables)
                return f"{amount}*MAX({together},{stated}*1)/({together})"

    def _coverage_premiums(self) -> None:
        coverages = self.plan.coverages
        if coverages[1:] or self.has:
            self._line("Coverage premium", TOTAL)
            for each in coverages:
                value, style = self.premiums.coverages[each.name][0].item(), self._money(places_after(each.steps))
                self.amounts[each.name] = self._put(each.name, self.amounts[each.name], value, TOTAL | style, absent=0)
        self.amounts[None] = self.amounts[coverages[0].name]
        if coverages[1:]:
            for name, plain in identifiers(list(self.plan.base_rates)).items():
                cell = xl_rowcol_to_cell(self.row, self.columns[name], row_abs=True, col_abs=True)
                self.workbook.define_name(f"Xoutput_premium_{plain}", f"={RATER}!{cell}")
            self.row += 2
            self._heading(["Policy"], RIGHT)
            self._line("Sum of the coverages")
            total = f"SUM({self.amounts[coverages[0].name]}:{self.amounts[coverages[-1].name]})"
            self.amounts[None] = self._put(None, total, self.premiums.subtotals[0].item(), self._money(None))


def _input_title(variable: Variable) -> str:
    """The title, with the column unless the title says as much."""
    is_plain = variable.column == variable.name or loosely(variable.column.replace("_", " ")) == loosely(variable.title)
    return variable.title if is_plain else f"{variable.title} ({variable.column})"


def _amount_style(variable: Variable) -> Style:
    return places(0) if isinstance(variable, Continuous) and variable.high >= 10_000 else {}


def _stated(step: Step) -> float | None:
    """The number that a step shows beside its title."""
    match step:
        case Factor(by):
            return None if isinstance(by, str) else by
        case Round(number) | Minimum(number) | Fee(number) | Floor(number):
            return number


def _side_by_side(steps: dict[Owner, tuple[Step, ...]]) -> list[tuple[Step, dict[Owner, int]]]:
    """Lines that keep each owner's order and share equal steps, with the step's position for each owner."""
    lines: list[tuple[Step, dict[Owner, int]]] = []
    for owner, own in steps.items():
        line = -1
        for position, step in enumerate(own):
            shared = [at for at in range(line + 1, len(lines)) if lines[at][0] == step]
            line = shared[0] if shared else line + 1
            if not shared:
                lines.insert(line, (step, {}))
            lines[line][1][owner] = position
    return lines
