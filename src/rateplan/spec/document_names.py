"""The tables and sections that `documents.confidential` and `documents.numbers` name."""

from collections.abc import Sequence

from rateplan.errors import InputError, listing, suggest
from rateplan.plan.plan import Plan, variable_names
from rateplan.spec.documents import SECTIONS, section_named, snake_case
from rateplan.spec.problems import Problems
from rateplan.spec.schema import Spec


def table_named(text: str, plan: Plan) -> str | None:
    """The name of the table or lookup that a name or a title stands for."""
    tables = [*(page.first for page in plan.pages), *plan.lookups]
    names = {table.name for table in tables}
    for spelling in (text, plan.zoned_name(text)):
        if spelling in names:
            return spelling
    titles = {}
    for table in tables:
        titles[snake_case(table.name)] = table.name
        if table.title:
            titles[snake_case(table.title)] = table.name
    for page in plan.pages:
        of_variables = " by ".join(plan.variables[name].title for name in page.first.keys)
        titles.setdefault(snake_case(of_variables), page.first.name)
    return titles.get(snake_case(text))


def confidential_named(text: str, plans: Sequence[Plan]) -> set[str]:
    """The table, lookup or variable that it stands for in each plan. A variable stands for its zones too."""
    names = {table_named(text, plan) for plan in plans}
    for plan in plans:
        if set(variable_names(text)) <= plan.variables.keys() and (any(names) or text in plan.variables):
            names |= {text, plan.zoned_name(text)}
    return {name for name in names if name}


def check_document_names(spec: Spec, plan: Plan, current: Plan | None) -> None:
    """A table that only the current plan has may be confidential, since the redline prints it."""
    problems = Problems(spec.origin)
    tables = list(dict.fromkeys(table.name for table in (*(page.first for page in plan.pages), *plan.lookups)))
    for position, text in enumerate(spec.documents.confidential):
        with problems.at("documents", "confidential", position):
            if not confidential_named(text, [plan, current] if current else [plan]):
                raise InputError(f'"{text}" is no table, lookup or variable. {suggest(text, tables, "tables")}')
    numbered: dict[tuple[str, str], str] = {}
    for text in spec.documents.numbers:
        with problems.at("documents", "numbers", text):
            subject = _subject(text, plan, tables)
            if subject in numbered:
                raise InputError(f'"{numbered[subject]}" is the same {subject[0]}. Keep one.')
            numbered[subject] = text
            _require_own_number(spec, text, [other for (kind, _), other in numbered.items() if kind == "table"])
    problems.raise_any()


def _subject(text: str, plan: Plan, tables: list[str]) -> tuple[str, str]:
    if table := table_named(text, plan):
        return "table", table
    if section := section_named(text):
        return "section", section
    hint = suggest(text, [*tables, *SECTIONS])
    if not hint.endswith("?"):
        hint = f"The tables are {listing(tables, 60)}. The sections are {listing(SECTIONS, len(SECTIONS))}."
    raise InputError(f'"{text}" is no table, lookup or section. {hint}')


def _require_own_number(spec: Spec, text: str, tables: list[str]) -> None:
    """The order of calculation names a table by its number, so no two may share one."""
    numbers = spec.documents.numbers
    if not numbers[text].strip():
        raise InputError("the number is empty. Give one, or remove the line.")
    if text in tables and (same := [other for other in tables if other != text and numbers[other] == numbers[text]]):
        raise InputError(f"{same[0]} has the number {numbers[text]} too. Tell them apart, as in {numbers[text]}a.")
