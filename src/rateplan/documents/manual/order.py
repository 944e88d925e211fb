"""The order of calculation, in words. The rules and the worked examples go by its step numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rateplan.diagnosed import Build
from rateplan.documents.formats import NUMBER
from rateplan.documents.manual.units import with_sums_of_money
from rateplan.documents.names import (
    amount_word,
    charges_premium,
    coverage_title,
    lookup_labels,
    page_headings,
    page_labels,
    phrase,
)
from rateplan.documents.view import Column, PrintedTable, Section
from rateplan.documents.wording import Wording
from rateplan.formulas.parser import parse
from rateplan.formulas.tree import Expr, Name, Number, apply
from rateplan.plan.compiler import PREMIUM_LINE
from rateplan.plan.instructions import Instruction, instructions
from rateplan.plan.lines import POLICY_SUM, RISK_PREMIUM, Line, line_name
from rateplan.plan.plan import Plan
from rateplan.plan.steps import Floor, describe_step, overlapping_floors
from rateplan.plan.units import line_units

WORKED_OUT = ("variable", "lookup", "line")  # the kinds of row that give the risk a value with a title


@dataclass(frozen=True, kw_only=True)
class NumberedInstruction(Instruction):
    """An instruction as the manual words it. The product of the tables has no number: only the examples show it."""

    number: str
    text: str

    @property
    def is_by_coverage(self) -> bool:
        return None not in self.lines


def order_rows(build: Build) -> list[NumberedInstruction]:
    return _Order(build).rows


def order_of_calculation(build: Build) -> Section:
    plan = build.plan
    rows = [row for row in order_rows(build) if row.number]
    text = f"Take the steps in order. The last one gives the policy's {amount_word(build)}."
    if len(plan.coverages) == 1:
        return Section("Order of calculation", [text, _table(plan, rows, ticks=False)])
    tables = [_table(plan, stage, ticks=stage[0].is_by_coverage) for stage in stages(rows)]
    has_policy_column = any(None in owners_of(plan, stage) for stage in stages(rows) if stage[0].is_by_coverage)
    text += " A tick shows that a step applies to a coverage"
    text += ", or to the policy as a whole." if has_policy_column else "."
    return Section("Order of calculation", [text, *tables])


def stages(rows: Iterable[NumberedInstruction]) -> list[list[NumberedInstruction]]:
    """Runs of rows that share a table: with a column for each coverage, or with none. The policy's join either."""
    runs: list[list[NumberedInstruction]] = []
    for row in rows:
        if not runs or (row.first.scope == "risk" and row.is_by_coverage != runs[-1][0].is_by_coverage):
            runs.append([])
        runs[-1].append(row)
    return runs


def owners_of(plan: Plan, rows: list[NumberedInstruction]) -> list[str | None]:
    """The coverages that take part in these rows, and None if the policy does."""
    return [owner for owner in (*plan.base_rates, None) if any(owner in row.lines for row in rows)]


def formula_of(plan: Plan, line: Line) -> Expr:
    """That of a derived variable or a named line as the spec has it, with the line's condition around it."""
    if line.kind == "variable":
        return parse(str(plan.variables[line.subject].formula))
    named = next(each for each in plan.named_lines if each.name == line.subject)
    formula = parse(named.formula)
    return formula if named.when is None else apply("if", parse(named.when), formula, Number("0"))


def _table(plan: Plan, rows: list[NumberedInstruction], *, ticks: bool) -> PrintedTable:
    shown = [Column("Step", [row.number for row in rows]), Column("Calculation", [row.text for row in rows])]
    for owner in owners_of(plan, rows) if ticks else ():
        shown.append(Column(coverage_title(plan, owner), ["✓" if owner in row.lines else "" for row in rows], NUMBER))
    described = {line_name("line", each.name): each.description for each in plan.named_lines if each.description}
    notes = [f"Step {row.number}: {described[row.first.name]}" for row in rows if row.first.name in described]
    return PrintedTable(shown, notes=notes, keys=2)


class _Order:
    """Words the instructions in turn, since a floor names the steps of earlier floors."""

    def __init__(self, build: Build) -> None:
        self.build = build
        self.plan = build.plan
        self.currency = build.spec.documents.currency
        self.wording = Wording(self.plan)
        self.labels = page_labels(self.build)
        self.page_texts = {
            page.name: f"Multiply by {label}, {title}" for page, label, title in page_headings(self.build)
        }
        self.units = line_units(self.plan) if charges_premium(build) else {}
        self.hidden = self.plan.coverage_tests
        self.rows: list[NumberedInstruction] = []
        self.count = 0
        for instruction in instructions(self.plan):
            self._add(instruction)

    def _add(self, instruction: Instruction) -> None:
        """Coverages share a row only if it reads the same for each."""
        by_text: dict[str, dict[str | None, Line]] = {}
        for owner, line in instruction.lines.items():
            if text := self._text(instruction, line):
                by_text.setdefault(text, {})[owner] = line
        for text, lines in by_text.items():
            number = ""
            if instruction.kind != "rate":
                self.count += 1
                number = str(self.count)
            self.rows.append(NumberedInstruction(instruction.kind, lines, instruction.page, number=number, text=text))

    def _text(self, instruction: Instruction, line: Line) -> str | None:
        """None for what the rules say instead: who has a coverage, the referrals and the cap."""
        if instruction.page:
            return self.page_texts[instruction.page.name]
        match line.kind:
            case "variable" if line.subject in self.hidden:
                return None
            case "variable" | "line":
                return self._worked_out(line)
            case "lookup":
                return f"Look up {self.wording.titles[line.name]} in {lookup_labels(self.build)[line.subject]}"
            case "base_rate":
                return "Start with the base rate"
            case "rate":
                return "The product so far"
            case "step":
                return self._step(line)
            case "coverage" if self._is_named_by_formulas(line):
                return "The result is the coverage's premium. Later steps call it by the coverage's name"
            case "total" if line.name == POLICY_SUM:
                return self._sum()
        return None

    def _worked_out(self, line: Line) -> str:
        formula = formula_of(self.plan, line)
        is_money = self.units.get(line.name) == "money"
        words = self.wording.words(with_sums_of_money(formula, self.currency) if is_money else formula)
        if self.plan.calculation[line.reads[0] if line.kind == "variable" else line.name].type == "truth":
            words = f"Yes if {self.wording.operand(formula)}; otherwise No"
        elif isinstance(formula, Name):
            words = f"the same as {words}"
        return f"Work out {self.wording.titles[line.name]}: {words}"

    def _is_named_by_formulas(self, coverage: Line) -> bool:
        return any(coverage.name in line.reads for line in self.plan.calculation.used if line.name != RISK_PREMIUM)

    def _sum(self) -> str | None:
        if title := self.wording.titles.get(line_name("line", PREMIUM_LINE)):
            return f"Add up {title} for all the policy's risks"
        if len(self.plan.coverages) > 1:
            return "Add up the coverages of all the policy's risks"
        return "Add up all the policy's risks" if self.plan.steps or self.rows[-1].kind in WORKED_OUT else None

    def _step(self, line: Line) -> str:
        step = line.step
        assert step is not None
        if not isinstance(step, Floor):
            return describe_step(step, self.currency, lambda formula: self.wording.operand(parse(formula)))
        owner = line.coverage
        sentences = [describe_step(replace(step, tables=(self._tables(owner, step.tables),)))]
        steps = self.plan.coverage(owner).steps if owner else self.plan.steps
        for position, earlier in overlapping_floors(steps, line.position).items():
            name = line_name("step", owner, position)
            number = next(row.number for row in self.rows if owner in row.lines and row.lines[owner].name == name)
            sentence = f"Count the multiplier of step {number} as one more of those factors"
            if not set(earlier.tables) <= set(step.tables):
                shared = self._tables(owner, [name for name in step.tables if name in earlier.tables])
                sentence += f", but as no more than 1 divided by the product of {shared}, and no less than 1"
            sentences.append(sentence)
        return ". ".join(sentences)

    def _tables(self, owner: str | None, names: Iterable[str]) -> str:
        """Their labels. A coverage's own table comes before one of that name that a step applies."""
        pages = {page.first.name: page for each in (None, owner) for page in self.plan.pages if each in page.tables}
        wanted = {pages[name].name for name in names}
        return phrase(label for name, label in self.labels.items() if name in wanted)
