"""The rating variables and other inputs."""

from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.assembly import is_omitted
from rateplan.documents.manual.order import order_rows
from rateplan.documents.names import line_titles, phrase, shows_base
from rateplan.documents.view import Block, Column, PrintedTable, Section
from rateplan.errors import counted
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.tables.joined_keys import SEPARATOR
from rateplan.tables.variables import Banded, Continuous, Variable

MAX_LEVELS_NAMED = 8  # more are left to the variable's table, if it has one
INPUT_TYPES = {"number": "A number", "text": "Text", "date": "A date"}


def definitions(build: Build) -> Section | None:
    plan = build.plan
    hidden = plan.coverage_tests
    variables = [plan.variables[name] for name in plan.used() if name not in hidden]
    blocks = [*_variables(build, variables), *_inputs(plan)]
    return Section("Definitions", blocks) if blocks else None


def printed_bases(build: Build) -> dict[str, str]:
    """By variable, the base that the definitions give. One that only lookups and formulas read has none."""
    plan = build.plan
    based = [plan.variables[name] for page in plan.pages if shows_base(build, page) for name in page.first.keys]
    return {each.name: each.label(each.base) for each in based}


def _variables(build: Build, variables: list[Variable]) -> list[Block]:
    if not variables:
        return []
    plan = build.plan
    rows = order_rows(build) if any(each.formula for each in variables) else []
    steps = {row.first.subject: f"See step {row.number}" for row in rows if row.kind == "variable"}
    if is_omitted(build, "order_of_calculation"):
        steps = dict.fromkeys(steps, "Worked out")
    bases = printed_bases(build)
    shown = [
        Column("Variable", [each.title for each in variables]),
        Column("Field", [steps.get(each.name) or phrase(each.columns) for each in variables]),
        Column("Values", [_values(each, has_table=each.name in plan.tabled) for each in variables]),
        Column("Base", [bases.get(each.name, "") for each in variables]),
    ]
    text = "A variable's base, where it has one, is its value in the base risk. A field is its name in a file of risks."
    if steps and not is_omitted(build, "order_of_calculation"):
        text += " One with a step in its place is worked out in the order of calculation."
    if any(each.key_columns and not each.mapping for each in variables):
        text += f' A level of several fields is their values in order, with "{SEPARATOR.strip()}" between them.'
    return [text, _described(PrintedTable(shown), [each.description for each in variables])]


def _inputs(plan: Plan) -> list[Block]:
    used = {line.subject for line in plan.calculation.of_kind("input", "blank")}
    inputs = [each for each in plan.inputs.values() if each.name in used]
    if not inputs:
        return []
    titles = line_titles(plan)
    blanks = ["Refer, if it is needed" if each.missing is None else f"Taken as {each.missing}" for each in inputs]
    shown = [
        Column("Input", [titles.get(line_name("input", each.name), each.title) for each in inputs]),
        Column("Field", [each.column for each in inputs]),
        Column("Values", [INPUT_TYPES[each.type] for each in inputs]),
        Column("If blank", blanks),
    ]
    return [
        _described(PrintedTable(shown, "Other facts that the calculation uses"), [each.description for each in inputs])
    ]


def _described(table: PrintedTable, texts: list[str]) -> PrintedTable:
    """With a column of definitions or, where most rows have none, with a note for each."""
    titles, fields, *rest = table.columns
    if 2 * sum(map(bool, texts)) >= len(texts):
        return replace(table, columns=[titles, fields, Column("Definition", texts), *rest])
    return replace(table, notes=[f"{title}: {text}" for title, text in zip(titles.values, texts, strict=True) if text])


def _values(variable: Variable, *, has_table: bool) -> str:
    if isinstance(variable, Continuous):
        return f"An amount from {variable.label(variable.low)} to {variable.label(variable.top)}"
    if isinstance(variable, Banded):
        text = f"{'A date' if variable.of_dates else 'An amount'}, in {counted(len(variable.bands), 'band')}"
        if not has_table:
            text += f": {'; '.join(map(variable.label, variable.bands))}"
        return "; or ".join([text, *variable.named])
    if has_table and len(variable.levels) > MAX_LEVELS_NAMED:
        return counted(len(variable.levels), "level")
    return "; ".join(map(variable.label, variable.levels))
