"""From the current premium to the proposed one, changing one element of the plan at a time."""

from collections.abc import Iterator

from rateplan.files.cells import loosely
from rateplan.formulas.values import Values
from rateplan.impact.counterparts import counterparts
from rateplan.plan.compiler import PREMIUM_LINE
from rateplan.plan.lines import PREMIUM, Line, ReadTable, line_name
from rateplan.plan.plan import Plan
from rateplan.rating.rated import Rated
from rateplan.rating.worksheet import Worksheet
from rateplan.tables.table import Table

CURRENT = "Current premium"
BASE_RATE = "Base rate"
THE_REST = "Steps and coverages"


def stages(current: Rated, proposed: Rated) -> Iterator[tuple[str, Worksheet]]:
    """The current calculation after each changed element has been swapped in, the base rate first.

    Lookups follow, then the lines that read no premium, then the tables, and then the lines that read a premium.
    What remains is for the caller.
    """
    pairs = {old.name: name for name, old in counterparts(current.plan, proposed.plan).items()}
    sheet = current.sheet.roughly().at_rates({old: proposed.plan.base_rates[new] for old, new in pairs.items()})
    yield BASE_RATE, sheet
    on_premiums = _following_a_coverage(current.plan) | _following_a_coverage(proposed.plan)
    lines = list(_changed_lines(current.plan, proposed.plan))
    for line in (each for each in lines if each.name not in on_premiums):
        sheet = _with_line(sheet, proposed, line)
        yield line.subject, sheet
    for element, names in _table_elements(current.plan, proposed.plan).items():
        before = sheet
        for name in names:
            changed = _changed_coverages(current.plan, proposed.plan, pairs, name)
            if changed:
                factors = proposed.sheet.factors_by_coverage(changed.values(), name)
                sheet = sheet.with_factors(name, {old: factors[new] for old, new in changed.items()})
        if sheet is not before:
            yield element, sheet
    for line in (each for each in lines if each.name in on_premiums and each.subject != PREMIUM_LINE):
        sheet = _with_line(sheet, proposed, line)
        yield line.subject, sheet


def _with_line(sheet: Worksheet, proposed: Rated, line: Line) -> Worksheet:
    values = proposed.sheet[line.name]
    return sheet.giving({line.name: Values(values.array, levels=values.levels, is_printed=values.is_printed)})


def _following_a_coverage(plan: Plan) -> set[str]:
    return plan.calculation.following(line_name("coverage", name) for name in plan.base_rates)


def changed_step_kinds(current: Plan, proposed: Plan) -> set[str]:
    """The kinds of step that make up the last stage. There are none if it may hold anything else."""
    old = counterparts(current, proposed)
    if not len(old) == len(current.coverages) == len(proposed.coverages):
        return set()
    if current.named_lines != proposed.named_lines or current.coverage_tests != proposed.coverage_tests:
        return set()
    if any(old[each.name].when != each.when for each in proposed.coverages):
        return set()
    pairs = [(current.steps, proposed.steps), *((old[each.name].steps, each.steps) for each in proposed.coverages)]
    kinds: set[str] = set()
    for before, after in pairs:
        if [step for step in before if step in after] != [step for step in after if step in before]:
            return set()  # the steps that stay are in another order
        kinds |= {step.kind for step in set(before) ^ set(after)}
    return kinds


def _changed_lines(current: Plan, proposed: Plan) -> Iterator[Line]:
    """The lookups and lines of both plans that have changed."""
    old = {line.name: line for line in current.calculation.leading_to([PREMIUM])}
    for line in (*proposed.calculation.of_kind("lookup"), *proposed.calculation.of_kind("line")):
        if line.name not in old or old[line.name].type != line.type:
            continue
        before = old[line.name].source
        if isinstance(before, ReadTable) and isinstance(line.source, ReadTable):
            if _differs(current, before.table, proposed, line.source.table):
                yield line
        elif before != line.source:
            yield line


def _table_elements(current: Plan, proposed: Plan) -> dict[str, list[str]]:
    """The tables that change together. One that is withdrawn goes with a new one on the same columns."""

    def columns(plan: Plan) -> dict[str, set[str]]:
        return {page.first.name: set(map(loosely, plan.columns_of(page.first.keys))) for page in plan.pages}

    old = columns(current)
    new = columns(proposed)
    elements = {name: [name] for name in new}
    for name in (name for name in old if name not in new):
        successors = sorted((each for each in new if new[each] == old[name]), key=lambda each: each in old)
        elements.setdefault(successors[0] if successors else name, []).append(name)
    return elements


def _table(plan: Plan, coverage: str | None, name: str) -> Table | None:
    line = plan.calculation.lines.get(line_name("factor", coverage, name))
    return line.source.table if line and isinstance(line.source, ReadTable) else None


def _changed_coverages(current: Plan, proposed: Plan, pairs: dict[str, str], name: str) -> dict[str | None, str | None]:
    """The coverages in which a table differs, from their current names to their proposed ones. None is the policy."""
    changed: dict[str | None, str | None] = {}
    for old, new in [*pairs.items(), (None, None)]:
        was = _table(current, old, name)
        now = _table(proposed, new, name)
        if _differs(current, was, proposed, now) and (old or (was and now)):
            changed[old] = new
    return changed


def _differs(current: Plan, old: Table | None, proposed: Plan, new: Table | None) -> bool:
    if old is None or new is None:
        return old is not new
    return _as_printed(old) != _as_printed(new) or bool(_changed_variables(current, proposed, old))


def _as_printed(table: Table) -> tuple[object, ...]:
    return table.layout, table.factors, table.levels, table.decimals, table.each_additional


def _changed_variables(current: Plan, proposed: Plan, table: Table) -> list[str]:
    return [name for name in table.keys if current.variables[name] != proposed.variables[name]]


def variables_behind(current: Plan, proposed: Plan, element: str) -> list[str]:
    """If the element is a lookup whose own values stay, the variables whose new definitions make it an element."""
    old, new = ({each.name: each for each in plan.lookups}.get(element) for plan in (current, proposed))
    if old is None or new is None or _as_printed(old) != _as_printed(new):
        return []
    return _changed_variables(current, proposed, old)
