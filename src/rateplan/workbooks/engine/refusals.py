"""The formulas of the Rater's last word: the premium if the risk has one, and the reason if it has none."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rateplan.plan.lines import CAPPED_PREMIUM, EXPIRING, PREMIUM, Line, line_name
from rateplan.rating.rated import MAX_PREMIUM
from rateplan.workbooks.engine.line_formulas import LineFormulas
from rateplan.workbooks.engine.look_ups import NOT_OFFERED
from rateplan.workbooks.engine.marks import REFUSED
from rateplan.workbooks.engine.seal import has_changed
from rateplan.workbooks.engine.tables import PlanSheets
from rateplan.workbooks.engine.workings import Workings, numeral

CHANGED = " was sorted, moved or changed beyond its numbers. Undo that, or build again."
ANY_FAULT = "A step below has no value: see the first with an error. If it compares a text, type that more plainly."
BAD_EXPIRING = "The expiring amount must be a number of 0 or more, or empty."
NOT_CAPPED = "A step has no value when it is worked from the capped amount."
BELOW_ZERO_IF_CAPPED = "The capped premium is below zero."


@dataclass(frozen=True)
class _Reason:
    test: str
    text: str


class Refusals:
    """`reason` is the cell with the first reason that applies, which is empty text if none does.

    `message` is what the Rater shows. `marks` has the cell that says whether each input or variable is refused.
    """

    def __init__(
        self, workings: Workings, sheets: PlanSheets, formulas: LineFormulas, marks: Mapping[str, str]
    ) -> None:
        self._marks = marks
        self._workings = workings
        self._sheets = sheets
        self._formulas = formulas
        self._calculation = sheets.plan.calculation
        reasons = [*self._changed_sheets(), *self._referrals(), *self._faults()]
        self.reason = '""'
        for each in reversed(reasons):
            self.reason = workings.cell(f"IF({each.test},{each.text},{self.reason})")
        self.message = self._with_cap() if sheets.plan.cap else self.reason

    def amount(self, name: str) -> str:
        """That of a line, or #N/A if the risk has no premium."""
        term = self._formulas.part(name)
        amount = self._workings.cell(term.zeroed if self._calculation[name].places is None else term.denoised)
        if name == CAPPED_PREMIUM:
            amount = f"IF({amount}<0,NA(),{amount})"
        return f'IF({self.reason}="",{amount},NA())'

    def _changed_sheets(self) -> Iterator[_Reason]:
        workings = self._workings
        for sheet in self._sheets.deciding:
            workings.subject = f"seal of {sheet.name}"
            text = f'"The sheet "&{workings.text(sheet.name)}&{workings.text(CHANGED)}'
            yield _Reason(has_changed(workings, sheet), text)

    def _referrals(self) -> Iterator[_Reason]:
        for row, line in enumerate(self._calculation.of_kind("refer")):
            test = f"IFERROR({self._formulas.part(line.name).formula},FALSE)"
            yield _Reason(test, f'"Referred: "&{self._sheets.referrals.cell("reason", row)}')

    def _faults(self) -> Iterator[_Reason]:
        """An error that reaches the premium or a referral's test tells by its kind what went wrong."""
        workings = self._workings
        tests = [f"IF({self._formulas.part(line.name).formula},0,0)" for line in self._calculation.of_kind("refer")]
        term = self._formulas.part(PREMIUM)
        workings.subject = "reason for no premium"
        premium = workings.cell(workings.joined([term.zeroed, *tests], "+"))
        tables = self._tables()
        for name, lines in tables.items():
            tests = [_is_error(self._formulas.part(line.name).formula, NOT_OFFERED) for line in lines]
            test = f"IF({_is_error(premium, NOT_OFFERED)},{workings.joined(tests, ',', 'OR')},FALSE)"
            yield _Reason(test, workings.text(f"Not offered in the table {name}. Refer the risk."))
        yield _Reason(_is_error(premium, "#DIV/0!"), '"A formula divides by zero."')
        for name, lines in tables.items():
            test = f"IF(ISERROR({premium}),{workings.joined(list(map(self._is_spoilt, lines)), ',', 'OR')},FALSE)"
            yield _Reason(test, workings.text(f"A cell of the table {name} is spoilt. Correct it."))
        refused = self._refused_titles()
        yield _Reason(
            f'AND(ISERROR({premium}),{refused}<>"")', f'"An input cannot be rated: "&MID({refused},3,999)&"."'
        )
        yield _Reason(f"NOT(ISNUMBER({premium}))", f'"{ANY_FAULT}"')
        yield _Reason(f"{premium}<0", '"The premium is below zero."')
        yield _Reason(f"{premium}>={numeral(MAX_PREMIUM)}", '"The premium is too large to be one."')

    def _tables(self) -> dict[str, list[Line]]:
        """The lines that read each table or lookup."""
        tables: dict[str, list[Line]] = {}
        for line in self._calculation.of_kind("factor", "lookup"):
            tables.setdefault(line.subject, []).append(line)
        return tables

    def _is_spoilt(self, line: Line) -> str:
        """Whether the risk's row was found, and holds no value."""
        needs = [self._formulas[name].key for name in line.reads]
        if (has := line_name("has", line.coverage)) in self._calculation.lines:
            needs.append(f"IF({self._formulas.part(has).formula},0,0)")
        is_found = f"ISNUMBER({self._workings.joined(needs or ['0'], '+')})"
        return f"AND(ISNA({self._formulas.part(line.name).formula}),{is_found})"

    def _refused_titles(self) -> str:
        """The title of each row that is marked as refused, after a comma."""
        parts = []
        for name, cell in self._marks.items():
            title = self._workings.text(self._calculation[name].title)
            parts.append(f'IF(LEFT({cell},{len(REFUSED)})="{REFUSED}",", "&{title},"")')
        return self._workings.cell(self._workings.joined(parts or ['""'], "&"))

    def _with_cap(self) -> str:
        """The reason or, where only the capped premium is lacking, why that is."""
        expiring = self._formulas.part(EXPIRING).formula
        capped = self._workings.cell(self._formulas.part(CAPPED_PREMIUM).zeroed)
        unfit = f'IF(ISERROR({capped}),"{NOT_CAPPED}",IF({capped}<0,"{BELOW_ZERO_IF_CAPPED}",""))'
        uncapped = f'IF(ISERROR({expiring}),"{BAD_EXPIRING}",{unfit})'
        return f'IF({self.reason}="",{uncapped},{self.reason})'


def _is_error(formula: str, error: str) -> str:
    return f"IFERROR(ERROR.TYPE({formula})=ERROR.TYPE({error}),FALSE)"
