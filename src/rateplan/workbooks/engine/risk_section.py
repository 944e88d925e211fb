"""The Rater's first section: a yellow cell for each column, and beside it what the risk is rated as."""

from dataclasses import dataclass, field

from xlsxwriter import Workbook

from rateplan.documents.excel import NOTE, Style
from rateplan.documents.names import element_title
from rateplan.files.cells import dates_of, loosely, parse_number
from rateplan.plan.inputs import Input
from rateplan.plan.lines import EXPIRING, Line, ReadInput, ReadVariable, columns_read
from rateplan.tables.joined_keys import SEPARATOR
from rateplan.tables.variables import Banded, Categorical, Variable
from rateplan.workbooks.engine.form import INPUT_COLUMN, RULED, Form
from rateplan.workbooks.engine.layout import RATER
from rateplan.workbooks.engine.risks import Risk, is_listed
from rateplan.workbooks.engine.tables import PlanSheets
from rateplan.workbooks.engine.typed_cells import LIKELY_DAYS
from rateplan.workbooks.engine.workings import DAY_ZERO, Workings
from rateplan.workbooks.styles import AS_DATE, AS_TEXT, GROUPED, INPUT, LEFT


@dataclass(kw_only=True)
class RiskSection:
    workbook: Workbook
    form: Form
    sheets: PlanSheets
    workings: Workings
    risk: Risk
    money: Style
    cells: dict[str, str] = field(default_factory=dict)  # by column
    rows: dict[str, int] = field(
        default_factory=dict
    )  # by the line of each input, and each variable that reads columns
    expiring_cell: str = ""
    expiring_row: int = 0

    def write(self) -> None:
        plan = self.sheets.plan
        self.form.section(["Risk", "Input", "Rated as"], LEFT)
        self.form.sheet.set_selection(self.form.row + 1, INPUT_COLUMN, self.form.row + 1, INPUT_COLUMN)
        readers: dict[str, list[Line]] = {column: [] for column in plan.columns()}
        for line in plan.calculation.of_kind("input", "variable"):
            for column in columns_read([line]):
                readers[column].append(line)
        for column, lines in readers.items():
            self._column(column, lines)
        if plan.cap:
            self.form.line(f"{plan.calculation[EXPIRING].title} (empty if new)")
            self.expiring_cell = self._input_cell("Xexpiring", None, self.money)
            self.expiring_row = self.form.row

    def _column(self, column: str, lines: list[Line]) -> None:
        """The column's first reader shares its row. A key's variable follows its last column."""
        readers = [_reader(line) for line in lines]
        own = [line for line in lines if columns_read([line]) == [column]]
        first = next((line for line in own if line.kind == "variable"), own[0] if own else None)
        self.form.line(_title(first, column) if first else element_title(self.sheets.plan, column))
        self._input(column, readers)
        for line in lines:
            columns = columns_read([line])
            if self.cells.keys() >= set(columns):
                if line is not first:
                    self.form.line(_title(line, SEPARATOR.join(columns)))
                    self.form.sheet.write(self.form.row, INPUT_COLUMN, "as above", self.form.styles(RULED, LEFT, NOTE))
                self.rows[line.name] = self.form.row

    def _input(self, column: str, readers: list[Input | Variable]) -> None:
        text = self.risk[column]
        value: str | float | None = text or None
        style = AS_TEXT
        if readers and not any(map(_holds_text, readers)):
            if any(map(_holds_dates, readers)):
                value = _date_cell(text)
                style = AS_DATE
            else:
                number = parse_number(text)
                value = value if number is None else number
                style = amount_style(number or 0)
        self.cells[column] = self._input_cell(self.sheets.input_names[column], value, style)
        for reader in readers:
            if not isinstance(reader, Input) and is_listed(reader):
                self._drop_down(reader, column)
                break

    def _input_cell(self, name: str, value: str | float | None, style: Style) -> str:
        self.form.sheet.write(self.form.row, INPUT_COLUMN, value, self.form.styles(INPUT, LEFT, style))
        cell = f"{RATER}!$B${self.form.row + 1}"
        self.workbook.define_name(name, f"={cell}")
        return cell

    def _drop_down(self, variable: Variable, column: str) -> None:
        if variable.key_columns:
            if not (parts := _key_parts(variable, column)):
                return
            choices = self.workings.column(parts)
        elif mapping := self.sheets.mappings.get(variable.name):
            choices = mapping.span("value")
        else:
            choices = self.sheets.levels.span("level", self.sheets.levels.rows("variable", variable.name))
        rule = {"validate": "list", "source": f"={choices}", "show_error": variable.unknown is None}
        self.form.sheet.data_validation(self.form.row, INPUT_COLUMN, self.form.row, INPUT_COLUMN, rule)


def amount_style(usual: float) -> Style:
    """Thousands separators for a large amount, with cents if it has any."""
    return {"num_format": f"[>={GROUPED}]{'#,##0' if usual % 1 == 0 else '#,##0.00'};General"}


def _date_cell(text: str) -> str | float | None:
    """A spreadsheet's own date, if the Rater takes it as one, and otherwise text."""
    days = sorted(dates_of(text))
    if len(days) != 1:
        return text or None
    count = days[0].toordinal() - DAY_ZERO
    return count if count in LIKELY_DAYS else days[0].isoformat()


def _key_parts(variable: Variable, column: str) -> list[str]:
    """The values that one column has in the keys of several columns."""
    keys = variable.mapping or (variable.levels if isinstance(variable, Categorical) else ())
    split = (key.split(SEPARATOR) for key in keys)
    at = variable.key_columns.index(column)
    return list(dict.fromkeys(parts[at] for parts in split if len(parts) == len(variable.key_columns)))


def _reader(line: Line) -> Input | Variable:
    assert isinstance(line.source, ReadInput | ReadVariable)
    return line.source.input if isinstance(line.source, ReadInput) else line.source.variable


def _holds_text(reader: Input | Variable) -> bool:
    return reader.type == "text" if isinstance(reader, Input) else is_listed(reader)


def _holds_dates(reader: Input | Variable) -> bool:
    return reader.type == "date" if isinstance(reader, Input) else isinstance(reader, Banded) and reader.of_dates


def _title(line: Line, column: str) -> str:
    """The title, with the column unless the title says as much."""
    is_plain = column == line.subject or loosely(column.replace("_", " ")) == loosely(line.title)
    return line.title if is_plain else f"{line.title} ({column})"
