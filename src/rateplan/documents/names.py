"""What the documents call a plan's tables, coverages, models and amounts."""

import re
from collections.abc import Iterable, Iterator

from rateplan.diagnosed import Build
from rateplan.documents.formats import SHARE, TEXT, Format, fixed, money, percent
from rateplan.documents.numbering import labels_in_order
from rateplan.documents.view import Column
from rateplan.impact.changes import base_rate_places
from rateplan.impact.rollup import THE_REST, changed_step_kinds, variables_behind
from rateplan.model.model import Model
from rateplan.plan.compiler import PREMIUM_LINE
from rateplan.plan.coverage import ONLY_COVERAGE
from rateplan.plan.frames import gap_notes
from rateplan.plan.lines import line_name
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.spec.document_names import table_named
from rateplan.tables.table import Table
from rateplan.tables.variables import Variable

NAMES_A_RATE = re.compile(r"\b(?:per|rates?|loss costs?|premiums?)\b(?!.*\b(?:factor|relativit))")  # in a title
STEP_WORDS = {
    "minimum": "minimum premium",
    "fee": "fees",
    "floor": "limit on credits",
    "factor": "factor steps",
    "round": "rounding",
}


def phrase(words: Iterable[str], last: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    *most, final = words
    return f"{', '.join(most)} {last} {final}" if most else final


def coverage_title(plan: Plan, name: str | None) -> str:
    titles = {each.name: each.title for each in plan.coverages}
    if name == ONLY_COVERAGE and len(titles) == 1:
        return plan.name
    return titles.get(name or "") or _readable(name or "policy")


def either_coverage_title(build: Build, name: str | None) -> str:
    """What the proposed plan calls a coverage or, if it is withdrawn, the current one."""
    is_withdrawn = name not in build.plan.base_rates
    return coverage_title(build.current if is_withdrawn and build.current else build.plan, name)


def coverage_column(plan: Plan, names: Iterable[str | None]) -> list[Column]:
    """A column of coverages, if the plan has several."""
    return [Column("Coverage", [coverage_title(plan, name) for name in names])] if len(plan.coverages) > 1 else []


def coverages_title(plan: Plan, names: Iterable[str | None]) -> str:
    titles = [coverage_title(plan, name) for name in names]
    if len(titles) == len(plan.coverages) > 1:
        return "All coverages"
    return "; ".join(titles) if any("," in title for title in titles) else phrase(titles)


def element_title(plan: Plan, name: str) -> str:
    """A table's title from its variables' titles, or that of another entry. Any other name is only made readable."""
    entries = (line_name(kind, name) for kind in ("input", "coverage", "lookup", "line"))
    line = next(filter(None, map(plan.calculation.lines.get, entries)), None)
    if line and line.title != name and name not in plan.variables:
        return line.title
    parts = name.split(":")
    return " by ".join(plan.variables[part].title if part in plan.variables else _readable(part) for part in parts)


def stage_title(build: Build, name: str) -> str:
    """An element of the roll-up. The last one is named for the steps that change, if it holds nothing else."""
    if name == THE_REST and build.current and (kinds := changed_step_kinds(build.current, build.plan)):
        return phrase(word for kind, word in STEP_WORDS.items() if kind in kinds).capitalize()
    if build.current and (variables := variables_behind(build.current, build.plan, name)):
        titles = phrase(element_title(build.plan, each) for each in variables)
        return f"{titles}, through {element_title(build.plan, name)}"
    return element_title(build.plan, name)


def page_title(plan: Plan, page: Page) -> str:
    title = page.first.title or element_title(plan, page.first.name)
    return title if page.name == page.first.name else f"{title} ({coverages_title(plan, page.tables)})"


def page_labels(build: Build) -> dict[str, str]:
    """`Table 1`, `Table 2` and so on, or the company's own numbers, by the page's name."""
    return dict(zip((page.name for page in build.plan.pages), _table_labels(build), strict=False))


def page_headings(build: Build) -> Iterator[tuple[Page, str, str]]:
    """Each page with its label and its title."""
    for page, label in zip(build.plan.pages, page_labels(build).values(), strict=True):
        yield page, label, page_title(build.plan, page)


def lookup_labels(build: Build) -> dict[str, str]:
    """By name, each lookup's label. Their numbers follow those of the pages."""
    labels = _table_labels(build)[len(build.plan.pages) :]
    return {table.name: label for table, label in zip(build.plan.lookups, labels, strict=True)}


def _table_labels(build: Build) -> list[str]:
    """Of the pages, and then of the lookups. Pages that share a table's name share its number: 4-1, 4-2."""
    plan = build.plan
    own = {table_named(text, plan): number for text, number in build.spec.documents.numbers.items()}
    names = [*(page.first.name for page in plan.pages), *(table.name for table in plan.lookups)]
    numbers = [own.get(name) for name in names]
    for position, name in enumerate(names):
        if name in own and names.count(name) > 1:
            numbers[position] = f"{own[name]}-{names[: position + 1].count(name)}"
    return labels_in_order("Table", numbers)


def line_titles(plan: Plan) -> dict[str, str]:
    """By the name of its line, the title of all that a formula may name. A title that is taken gains a word."""
    titles = {line_name("variable", name): each.title for name, each in plan.variables.items()}
    for kind, word in {"input": "as given", "coverage": "coverage", "lookup": "table", "line": "worked out"}.items():
        for line in (line for line in plan.calculation.lines.values() if line.kind == kind):
            title = coverage_title(plan, line.subject) if kind == "coverage" else line.title
            if line.name == line_name("line", PREMIUM_LINE) and title.lower() == PREMIUM_LINE:
                title = "Premium of the risk"
            choices = (title, f"{title} ({word})")
            free = (each for each in choices if each not in titles.values())
            titles[line.name] = next(free, f"{title} ({line.subject})")
    return titles


def models_of(plan: Plan) -> list[Model]:
    return list({model.name: model for coverage in plan.coverages for model in coverage.models}.values())


def alike(page: Page) -> dict[tuple[str | None, ...], Table]:
    """A page's distinct tables, each under the coverages that share it."""
    owners: dict[object, list[str | None]] = {}
    for owner, table in page.tables.items():
        content = (table.factors, table.indicated, table.decimals, table.each_additional, table.source)
        owners.setdefault((content, table.referred), []).append(owner)
    return {tuple(names): page.tables[names[0]] for names in owners.values()}


def charges_premium(build: Build) -> bool:
    """A model gives claims or loss cost. It gives premium only once it is balanced, or its level is stated."""
    levelled = build.spec.target is not None or any(entry.action == "balance" for entry in build.plan.trail)
    return levelled or all(not each.models or each.off_balance != 1 for each in build.plan.coverages)


def amount_word(build: Build) -> str:
    return "premium" if charges_premium(build) else "modelled rate"


def amount_format(build: Build, decimals: int) -> Format:
    """Money, unless the amount may be a claim frequency."""
    return Format("money" if charges_premium(build) else "number", decimals)


def rate_format(build: Build, rate: float) -> Format:
    return amount_format(build, base_rate_places(build.plan, rate))


def cell_format(table: Table) -> Format:
    """A table's decimals and, for a lookup, the unit that it was typed in."""
    if table.levels:
        return TEXT
    if table.unit == "percent" and (table.decimals >= 2 or not table.points):  # a curve is rounded as it is printed
        return percent(max(table.decimals - 2, 0))
    return money(table.decimals) if table.unit == "money" else fixed(table.decimals)


def key_format(variable: Variable) -> Format:
    """For the amounts of a curve, in a column or on an axis. A year has no comma."""
    return Format("number", commas=variable.has_commas)


def premium_format(plan: Plan) -> Format:
    return money(2 if plan.premium_places is None else plan.premium_places)


def combined_format(plan: Plan, page: Page) -> Format:
    """The decimals of the finest table that goes into an interaction's combined view."""
    within = (each for each in plan.pages if each.first.keys.keys() <= page.first.keys.keys())
    return fixed(max(table.decimals for each in within for table in each.tables.values()))


def gap_reasons(plan: Plan, owner: str | None, table: Table) -> list[str]:
    """For each cell, why no model estimated it, or nothing. A table that a step applies has no model."""
    return gap_notes(plan.coverage(owner), table) if owner else [""] * len(table.factors)


def shows_base(build: Build, page: Page) -> bool:
    """Whether its base is worth marking: the spec states it, or the factor there is 1.000 for every coverage."""
    stated = build.spec.variables
    if all(name in stated and stated[name].base is not None for name in page.first.keys):
        return True
    return all(is_one_at_base(build.plan, table) for table in page.tables.values())


def is_one_at_base(plan: Plan, table: Table) -> bool:
    return bool((table.array()[table.at_base(plan.variables).all(axis=1)] == 1).all())


def is_relativity(plan: Plan, table: Table) -> bool:
    """Whether its numbers are credits and surcharges against a base of 1.000. A rate per $1,000 is neither."""
    is_a_rate = table.unit == "money" or NAMES_A_RATE.search(table.title.lower())
    return not is_a_rate and is_one_at_base(plan, table)


def in_words(factor: float) -> str:
    """`a 43.7% credit`."""
    size = SHARE.show(abs(factor - 1))
    article = "an" if size.startswith(("8", "11.", "18.")) else "a"
    return "no charge" if size == "0.0%" else f"{article} {size} {'credit' if factor < 1 else 'surcharge'}"


def _readable(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")
