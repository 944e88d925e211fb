"""The order of calculation. The rules and the worked examples go by its step numbers."""

from dataclasses import dataclass, field, replace

from rateplan.compiled import Build
from rateplan.documents.names import amount_word, coverage_title, page_labels, page_title
from rateplan.documents.view import Column, Section, Table
from rateplan.plan.plan import Page
from rateplan.plan.steps import Factor, Floor, Step, describe_step


@dataclass(frozen=True)
class Line:
    """One instruction. `kind` is "base", "table", "product", "sum", or the kind of a step."""

    kind: str
    text: str
    owners: dict[str | None, int] = field(default_factory=dict)  # coverage or (None) policy -> its step's position
    page: Page | None = None


def lines(build: Build) -> list[Line]:
    plan, labels = build.plan, page_labels(build.plan)
    order = [Line("base", "Start with the base rate", dict.fromkeys(plan.base_rates, 0))]
    for page in (page for page in plan.pages if None not in page.tables):
        text = f"Multiply by {labels[page.name]}, {page_title(plan, page)}"
        order.append(Line("table", text, dict.fromkeys(page.tables, 0), page))
    order += _coverage_steps(build)
    if len(plan.coverages) > 1 or plan.steps:
        what = "the coverages of all" if len(plan.coverages) > 1 else "all"
        order.append(Line("sum", f"Add up {what} the policy's risks", {None: 0}))
    return order + [Line(step.kind, _described(build, None, step), {None: at}) for at, step in enumerate(plan.steps)]


def order_of_calculation(build: Build) -> Section:
    plan, order = build.plan, lines(build)
    shown = [Column("Step", [str(number) for number in range(1, len(order) + 1)])]
    shown.append(Column("Calculation", [line.text for line in order]))
    text = f"Take the steps in order. The last one gives the policy's {amount_word(build)}."
    if len(plan.coverages) > 1:
        text += " A tick shows that a step applies to a coverage, or to the policy as a whole."
        for owner in [*plan.base_rates, None]:
            shown.append(Column(coverage_title(plan, owner), ["✓" * (owner in line.owners) for line in order]))
    return Section("Order of calculation", [text, Table(shown, keys=2)])


def _coverage_steps(build: Build) -> list[Line]:
    """One list that keeps each coverage's own order, with a step that several share shown once."""
    merged: list[Line] = []
    for coverage in build.plan.coverages:
        start = 0
        for position, step in enumerate(coverage.steps):
            text = _described(build, coverage.name, step)
            at = next((at for at in range(start, len(merged)) if merged[at].text == text), None)
            if at is None:
                merged.insert(at := start, Line(step.kind, text))
            merged[at].owners[coverage.name] = position
            start = at + 1
    return merged


def _described(build: Build, owner: str | None, step: Step) -> str:
    """The step, with its tables under their numbers."""
    labels = page_labels(build.plan)
    named = {
        page.first.name: labels[page.name] for key in (None, owner) for page in build.plan.pages if key in page.tables
    }
    if isinstance(step, Floor):
        step = replace(step, tables=tuple(named[name] for name in step.tables))
    elif isinstance(step, Factor) and isinstance(step.by, str):
        step = replace(step, by=named[step.by])
    return describe_step(step, build.spec.documents.currency)
