"""What the side panel shows, as text for its template: the effect beside what was sent, the changes, and one factor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rateplan.decimals import half_up, spell
from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, COUNT, FACTOR, WHOLE_MONEY, Format, fixed, percent
from rateplan.documents.names import coverage_title, element_title, rate_format
from rateplan.documents.table_changes import table_changes
from rateplan.documents.view import FactorCell
from rateplan.evidence.validation import Validation
from rateplan.impact.premium_change import PremiumChange
from rateplan.live.editing import Editor, table_of, whole_decimals, whole_factor
from rateplan.live.effect import Effect
from rateplan.live.session import Snapshot
from rateplan.plan.plan import Plan
from rateplan.workbooks.review.saved_edits import cell_labels, typed_factor

BOOK_CHANGE = percent(2, signed=True)
GINI = fixed(4)
SLIDER_REACH = 1.4  # up and down from the factor that was sent
SLIDER_DECIMALS = (2, 3)  # the fewest and the most


@dataclass(frozen=True)
class Compared:
    """A figure as it was sent, and as it is now."""

    label: str
    sent: str
    now: str


@dataclass(frozen=True)
class Bar(Compared):
    """The same with their sizes, as shares of the largest in the chart."""

    sent_size: float
    now_size: float


@dataclass(frozen=True, kw_only=True)
class Group:
    title: str
    figures: list[Compared]
    chart: str = ""
    bars: tuple[Bar, ...] = ()
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Changed:
    """A factor that has been edited. `now` is the whole factor as filed."""

    cell: FactorCell
    title: str
    sent: str
    now: str
    change: str
    reason: str
    is_interaction: bool
    is_filed: bool  # unless a later selection drops its table, or files it by zones


def effect_groups(sent: Snapshot, now: Snapshot) -> list[Group]:
    build = now.filed
    currency = build.spec.documents.currency

    def compared(label: str, figure: Callable[[Effect], float | None], format: Format) -> Compared:
        return Compared(label, *(format.show(figure(each.effect), currency) for each in (sent, now)))

    def base_rate(name: str) -> Compared:
        label = f"Base rate, {coverage_title(build.plan, name)}" if len(build.plan.coverages) > 1 else "Base rate"
        rates = (each.effect.base_rates[name] for each in (sent, now))
        return Compared(label, *(rate_format(build, rate).show(rate, currency) for rate in rates))

    shifts = now.effect.shifts
    figures = []
    if "capped" in shifts:
        label = "Change at renewal" if build.plan.cap else "Change from what was paid"
        figures.append(compared(label, lambda each: each.shifts["capped"].change, BOOK_CHANGE))
    if shifts:
        uncapped = " uncapped" if build.plan.cap else ""
        figures += [
            compared(f"Change{uncapped or ' in the book'}", lambda each: each.shifts["uncapped"].change, BOOK_CHANGE),
            compared(f"Highest change{uncapped}", lambda each: each.shifts["uncapped"].max_change, CHANGE),
            compared(f"Lowest change{uncapped}", lambda each: each.shifts["uncapped"].min_change, CHANGE),
        ]
    elif now.effect.premium is not None:
        figures.append(compared("Premium of the book", lambda each: each.premium, WHOLE_MONEY))
    if now.effect.policies_capped is not None:
        figures.append(compared("Policies capped", lambda each: each.policies_capped, COUNT))
    judged = now.effect.validations
    if len(judged) == 1:
        ((owner, validation),) = judged.items()
        label = f"Gini index on the {'holdout' if validation.on_holdout else 'data'}"
        figures.append(compared(label, lambda each: each.validations[owner].gini["filed"], GINI))
    figures += map(base_rate, build.plan.base_rates)
    groups = [Group(title="The book" if build.book else "The rates", figures=figures, note=_what_is_lacking(build))]
    titles = {"capped": "at renewal" if build.plan.cap else "from what was paid", "uncapped": "in manual premium"}
    histograms = []
    for name in (name for name in titles if name in shifts):
        title = f"Policies by change {titles[name] if len(shifts) > 1 else ''}".strip()
        histograms.append(Group(title=title, figures=[], bars=_histogram(sent.effect.shifts[name], shifts[name])))
    lifts = [_lift(build.plan, owner, sent.effect.validations[owner], judged[owner]) for owner in judged]
    groups += [*histograms[:1], *lifts, *histograms[1:]]
    return groups


def changed_factors(editor: Editor) -> Iterator[Changed]:
    for cell, edit in editor.edits.items():
        filed = whole_factor(editor.now, cell)
        sent = whole_factor(editor.sent, cell) or edit.sent
        now = filed or typed_factor(edit.factor, edit.sent)
        format = fixed(whole_decimals(editor.now, cell))
        yield Changed(
            cell=cell,
            title=cell_title(editor.reviewed, cell),
            sent=format.show(sent),
            now=format.show(now),
            change=CHANGE.show(now / sent - 1),
            reason=(edit.reason or "").strip(),
            is_interaction=len(edit.cell) > 1,
            is_filed=filed is not None,
        )


def cell_title(plan: Plan, cell: FactorCell) -> str:
    """`Territory 7`, or `Fire: Occupancy class 3 (Restaurant), Sprinklers Yes`."""
    table = table_of(plan, cell)
    assert table
    labels = cell_labels(table, plan.variables, cell.position)
    title = ", ".join(f"{element_title(plan, name)}: {label}" for name, label in labels.items())
    return f"{title} ({coverage_title(plan, cell.coverage)})" if len(plan.coverages) > 1 else title


def factor_form(snapshot: Snapshot, sent: Build, cell: FactorCell) -> dict[str, object]:
    """All that the form for one factor shows. It refuses a cell that cannot be changed."""
    editor = snapshot.editor
    table = editor.table(cell)
    format = fixed(whole_decimals(editor.now, cell))
    now = whole_factor(editor.now, cell) or 1
    unedited = editor.unedited(cell)
    step = 10.0 ** -int(np.clip(table.decimals, *SLIDER_DECIMALS))
    companions = editor.companions(cell)
    sent_table = table_of(sent.plan, cell)
    assert sent_table
    change = next(each for each in table_changes(sent) if each.page.tables.get(cell.coverage) is sent_table)
    known = {"Current": change.current(cell.coverage, whole=change.adjusts)[cell.position]}
    if len(table.keys) == 1 and not table.typed:
        known["Indicated"] = table.indicated[cell.position]
    return {
        "title": cell_title(editor.now, cell),
        "factor": _plain(format.show(now)),
        "sent": format.show(whole_factor(editor.sent, cell)),
        "is_edited": cell in editor.edits,
        "reason": (editor.edits[cell].reason or "") if cell in editor.edits else "",
        "low": spell(max(step, float(half_up(min(now, unedited / SLIDER_REACH), 2)))),
        "high": spell(max(now, unedited * SLIDER_REACH)),
        "step": spell(step),
        "choices": {label: _plain(shown) for label, factor in known.items() if (shown := format.show(factor))},
        "companions": ", ".join(coverage_title(editor.now, each.coverage) for each in companions),
        "is_shared": bool(companions)
        and all((other := table_of(editor.now, each)) and other.factors == table.factors for each in companions),
        "note": _note(editor, cell),
    }


def _note(editor: Editor, cell: FactorCell) -> str:
    """How the filed factor came from what was typed, where that is not plain."""
    table = editor.table(cell)
    filed = table.factors[cell.position]
    sentences = []
    if len(table.keys) > 1:
        mains = FACTOR.show(editor.main_factors(cell))
        sentences.append(f"This is the whole factor: main factors of {mains} times an adjustment of {spell(filed)}.")
        sentences.append(f"What you type goes to the nearest that an adjustment of {table.decimals} decimals gives.")
    if edit := editor.edits.get(cell):
        selected = typed_factor(edit.factor, edit.sent)
        if table.selected[cell.position] != selected:
            sentences.append(f"A selection in the spec then moves {spell(selected)} to {spell(filed)}.")
        elif filed != selected and len(table.keys) == 1:
            sentences.append(f"{spell(selected)} is rounded to {spell(filed)}.")
    return " ".join(sentences)


def _plain(shown: str) -> str:
    return shown.replace(",", "")


def _what_is_lacking(build: Build) -> str:
    if build.book is None:
        return "The spec has no `book`, so the effect on policies is not known."
    return "" if build.book.current else "The spec has no `current`, so the change in premium is not known."


def _histogram(sent: PremiumChange, now: PremiumChange) -> tuple[Bar, ...]:
    """Over the bands that hold a policy in either."""
    bands = (sent + now).by_percent.index
    counts = [each.by_percent["policies"].reindex(bands, fill_value=0) for each in (sent, now)]
    return _bars(counts[0], counts[1], COUNT)


def _lift(plan: Plan, coverage: str | None, sent: Validation, now: Validation) -> Group:
    actual = [each.quantiles.loc["filed"]["actual"] for each in (sent, now)]
    figures = [Compared("Gini index", GINI.show(sent.gini["filed"]), GINI.show(now.gini["filed"]))]
    if all(each.iloc[0] > 0 for each in actual):
        figures.append(
            Compared("Top tenth over bottom", *(fixed(2).show(each.iloc[-1] / each.iloc[0]) for each in actual))
        )
    title = "Lift on the holdout" if now.on_holdout else "Lift on the data, with no holdout"
    if coverage and len(plan.coverages) > 1:
        title += f", {coverage_title(plan, coverage)}"
    return Group(
        title=title,
        figures=figures,
        chart=f"Actual {now.outcome} over the average, from the lowest tenth of rates to the highest",
        bars=_bars(actual[0], actual[1], fixed(2)),
        note=f"The current plan's Gini index is {GINI.show(now.gini['current'])}." if "current" in now.gini else "",
    )


def _bars(sent: pd.Series, now: pd.Series, format: Format) -> tuple[Bar, ...]:
    largest = max(sent.max(), now.max()) or 1
    return tuple(
        Bar(str(label), format.show(old), format.show(new), old / largest, new / largest)
        for label, old, new in zip(now.index, sent, now, strict=True)
    )
