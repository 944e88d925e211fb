"""Worked examples, step by step, on the spec's risks or on made-up ones."""

from collections.abc import Iterator

from rateplan.decimals import spell
from rateplan.diagnosed import Build
from rateplan.documents.manual.as_filed import as_filed
from rateplan.documents.manual.cap import cap_example
from rateplan.documents.manual.order import NumberedInstruction, order_rows
from rateplan.documents.manual.workings import ExampleWorkings
from rateplan.documents.names import coverage_title, line_titles, phrase
from rateplan.documents.samples import Values, columns_at, example_risks, risk_frame, stated_values, unread_columns
from rateplan.documents.view import Block, Bullets, Column, PrintedTable, Section
from rateplan.documents.wording import number_words
from rateplan.errors import InputError, located, suggest
from rateplan.files.cells import parse_number
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.plan.lines import ReadInput
from rateplan.plan.plan import Plan
from rateplan.rating.rated import Rated
from rateplan.tables.variables import Categorical, Variable

Example = tuple[Values, Rated]


def worked_examples(build: Build) -> Section | None:
    plan = build.plan
    order = order_rows(build)
    sections = []
    capped: list[Block] = []
    for number, (risk, rated) in enumerate(examples(build), 1):
        title = f"Example {number}"
        workings = ExampleWorkings(build, rated, rated.values([line.name for line in plan.calculation.used]))
        sections.append(Section(title, _blocks(workings, risk, order)))
        if plan.cap and not capped:
            capped = cap_example(workings, plan.cap, order, title)
    if capped:
        sections.append(Section("A capped renewal", capped))
    return Section("Worked examples", sections=sections) if sections else None


def examples(build: Build) -> list[Example]:
    return list(stated_examples(build)) or list(_made_up(build))


def stated_examples(build: Build) -> Iterator[Example]:
    plan = build.plan
    for position, stated in enumerate(build.spec.documents.examples):
        with located(build.spec.place("documents", "examples", position)):
            risk = stated_values(plan, {_column(plan, key): value for key, value in stated.items()})
            faults = Faults()
            rated = _rated(plan, risk, faults)
            faults.raise_any()
        yield risk, rated


def _column(plan: Plan, key: str) -> str:
    """The column that an example means by a column's name, a variable's or an input's."""
    variables = {name: plan.variables[name] for name in plan.used()}
    columns = {name: each.column for name, each in variables.items() if each.columns == (each.column,)}
    columns |= {line.subject: plan.inputs[line.subject].column for line in plan.calculation.of_kind("input")}
    columns |= {column: column for column in plan.columns()}
    if key in columns:
        return columns[key]
    if key in variables:
        sources = phrase(plan.columns_of([key]) or ["no field"])
        raise InputError(f'"{key}" is worked out from {sources}. State what it comes from.')
    raise InputError(f'the plan does not rate on "{key}". {suggest(key, columns, "fields")}')


def _made_up(build: Build) -> Iterator[Example]:
    for risk in example_risks(as_filed(build).plan):
        yield risk, _rated(build.plan, risk, Faults())


def _base_risk(plan: Plan) -> Values:
    return dict(columns_at(plan, {name: variable.base for name, variable in plan.variables.items()}))


def _has_worked_out_facts(plan: Plan) -> bool:
    return bool(plan.inputs) or any(plan.variables[name].formula for name in plan.used())


def _rated(plan: Plan, risk: Values, faults: Faults) -> Rated:
    return Rated.of(plan, Rows(risk_frame([risk]), "the example"), faults)


def _blocks(workings: ExampleWorkings, risk: Values, order: list[NumberedInstruction]) -> list[Block]:
    plan = workings.plan
    blocks = _introduction(plan, _rated_on(workings.rated, risk))
    if absent := [coverage_title(plan, name) for name in plan.base_rates if not workings.has(name)]:
        blocks.append(f"{phrase(absent)} {'does' if len(absent) == 1 else 'do'} not apply.")
    blocks += workings.tables(order)
    if interpolations := list(workings.interpolations(order)):
        blocks.append(Bullets(interpolations))
    return blocks


def _rated_on(rated: Rated, risk: Values) -> Values:
    """Without the deductibles and the like of coverages that the risk lacks."""
    unread = unread_columns(rated)
    return {column: value for column, value in risk.items() if column not in unread}


def _introduction(plan: Plan, risk: Values) -> list[Block]:
    """What differs from the base risk or, where formulas make that no plain matter, every field."""
    opening = "A made-up policy with one risk"
    if _has_worked_out_facts(plan):
        facts = dict(_facts(plan, risk))
        return [f"{opening}.", PrintedTable([Column("The risk", list(facts)), Column("Value", list(facts.values()))])]
    base = _base_risk(plan)
    differing = {column: value for column, value in risk.items() if value != base.get(column)}
    if not differing:
        return [f"{opening}, the base risk."]
    rest = " Every other variable is at its base." if len(differing) < len(base) else ""
    return [f"{opening}. {'; '.join(map(': '.join, dict(_facts(plan, differing)).items()))}.{rest}"]


def _facts(plan: Plan, risk: Values) -> Iterator[tuple[str, str]]:
    """Each field under its title. One that leads to its variable through a mapping or a key goes by its own name."""
    titles = line_titles(plan)
    for line in plan.calculation.of_kind("input"):
        assert isinstance(line.source, ReadInput)
        if (column := line.source.input.column) in risk:
            value = risk[column] or "missing"
            number = parse_number(value) if line.type == "number" else None
            yield titles[line.name], value if number is None else number_words(spell(number))
    for variable in (plan.variables[name] for name in plan.used()):
        for column in (column for column in variable.columns if column in risk):
            text = risk[column]
            if variable.mapping or variable.key_columns or not text:
                yield f'Field "{column}"', text or "missing"
            else:
                yield variable.title, _as_printed(variable, text)


def _as_printed(variable: Variable, text: str) -> str:
    if isinstance(variable, Categorical):
        return variable.label(text) if text in variable.positions else text
    number = parse_number(text)
    return text if number is None else variable.spelled(number)
