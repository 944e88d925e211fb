"""The premium for each further 1,000 of an amount. Regulators ask whether it falls as the amount rises."""

from itertools import pairwise

import numpy as np

from rateplan.decimals import Array, places_for
from rateplan.diagnosed import Build
from rateplan.documents.confidential import WITHHELD, is_confidential
from rateplan.documents.curves import is_wide
from rateplan.documents.formats import COUNT, NUMBER, Format
from rateplan.documents.names import amount_format, amount_word, coverage_title, is_one_at_base
from rateplan.documents.view import Block, Chart, Column, PrintedTable, Section, Series
from rateplan.evidence.marginals import (
    UNIT,
    AmountCurve,
    amount_curves,
    amounts_of,
    base_premiums,
    is_of_cover,
    marginals,
    rising_keys,
    tables_of,
)
from rateplan.plan.plan import Plan
from rateplan.tables.variables import Categorical, Key, Variable

MAX_ROWS = 16
MAX_FALLS = 10
ROUND_DIGITS = (1, 2, 5, 3, 1.5, 4, 2.5, 7.5, 6, 8, 7, 9)  # roundest first


def marginal_premium(build: Build) -> Section | None:
    plan = build.plan
    variables = [plan.variables[name] for name in plan.used() if is_of_cover(plan, plan.variables[name])]
    if not variables:
        return None
    word = amount_word(build)
    text = (
        f"The marginal {word} is what each further {UNIT:,} of an amount adds. It is that of the base risk: the base "
        "rate times the filed factors, before any step that follows the tables."
    )
    return Section(f"Marginal {word}", [text], [Section(each.title, _blocks(build, each)) for each in variables])


def _blocks(build: Build, variable: Variable) -> list[Block]:
    plan = build.plan
    if _is_withheld(build, plan, variable):
        return [WITHHELD]
    keys = _round_keys(rising_keys(plan, variable))
    amounts = amounts_of(keys)
    each = {name: marginals(amounts, premiums) for name, premiums in base_premiums(plan, variable, keys).items()}
    proposed = np.sum(list(each.values()), axis=0)
    each = {name: values for name, values in each.items() if np.nan_to_num(values).any()}
    totals = {"Proposed" if build.current else "Total": proposed}
    current = marginals(amounts, _current_premiums(build, variable, keys))
    if not np.isnan(current).all():
        totals = {"Current": current} | totals
    format = _format(build, np.nanmax(np.abs([0, *proposed])))
    shown = [Column("From", amounts[:-1], NUMBER), Column("To", amounts[1:], NUMBER)]
    whose = coverage_title(plan, next(iter(each))) if len(each) == 1 < len(plan.coverages) else ""
    if len(each) > 1:
        group = "Proposed, by coverage" if build.current else ""
        shown += [Column(coverage_title(plan, name), values, format, group=group) for name, values in each.items()]
        whose = "Total" if build.current else ""
    shown += [Column(name, values, format, group=whose) for name, values in totals.items()]
    title = f"{amount_word(build).capitalize()} for each further {UNIT:,}"
    series = [
        Series(name, values.repeat(2), "dashed" if name == "Current" else "line", x=amounts.repeat(2)[1:-1])
        for name, values in reversed(totals.items())
    ]
    chart = Chart(title, amounts, series, variable.title, f"For each {UNIT:,}", NUMBER, format, log_x=is_wide(amounts))
    table = PrintedTable(shown, keys=2, notes=_course(build, proposed, format))
    return [chart, table, *_exceptions(build, variable)]


def _is_withheld(build: Build, plan: Plan, variable: Variable) -> bool:
    """The base risk's premium also holds each other table's factor at its base, which need not be 1.000."""
    own = [table for each in plan.coverages for table in tables_of(each, variable)]
    off_one = [table for each in plan.coverages for table in each.tables if not is_one_at_base(plan, table)]
    return any(is_confidential(build, table.name) for table in (*own, *off_one))


def _format(build: Build, marginal: float) -> Format:
    return amount_format(build, max(2, places_for(abs(marginal) or 1, 3)))


def _current_premiums(build: Build, variable: Variable, keys: list[Key]) -> Array:
    """NaN at an amount that the current plan does not rate."""
    total = np.full(len(keys), np.nan)
    current = build.current
    old = current.variables.get(variable.name) if current else None
    if current is None or old is None or old.kind != variable.kind or _is_withheld(build, current, old):
        return total
    known = rising_keys(current, old)
    if isinstance(old, Categorical) or not known:
        rated = [at for at, key in enumerate(keys) if key in known]
    else:
        rated = [at for at, key in enumerate(keys) if float(known[0]) <= float(key) <= float(known[-1])]
    if rated:
        total[rated] = np.sum(list(base_premiums(current, old, [keys[at] for at in rated]).values()), axis=0)
    return total


def _round_keys(keys: list[Key]) -> list[Key]:
    """Of many amounts, both ends and the roundest between them."""
    if len(keys) <= MAX_ROWS + 1:
        return keys
    amounts = amounts_of(keys)
    leading = (amounts / 10 ** np.floor(np.log10(np.maximum(amounts, 1)))).round(9)
    ranks = np.array([ROUND_DIGITS.index(each) if each in ROUND_DIGITS else len(ROUND_DIGITS) for each in leading])
    ranks[[0, -1]] = -1
    chosen = np.flatnonzero(ranks < np.sort(ranks)[MAX_ROWS + 1])
    if len(chosen) < MAX_ROWS // 2:
        chosen = np.linspace(0, len(keys) - 1, MAX_ROWS + 1).round().astype(int)
    return [keys[at] for at in chosen]


def _course(build: Build, proposed: Array, format: Format) -> list[str]:
    """Whether the last column falls, in its own figures."""
    known = proposed[~np.isnan(proposed)]
    if len(known) < 2:
        return []
    first, last = (format.show(each, build.spec.documents.currency) for each in known[[0, -1]])
    rises = sum(later > earlier for earlier, later in pairwise(format.number(each) or 0 for each in known))
    course = f"rises at {rises} of its {len(known) - 1} steps" if rises else "never rises"
    return [f"The last column goes from {first} to {last}, and {course}."]


def _exceptions(build: Build, variable: Variable) -> list[Block]:
    """The table has some amounts of the base risk. This tests every printed amount of every curve."""
    plan = build.plan
    owners = [each for each in plan.coverages if tables_of(each, variable)]
    curves = {each.name: list(amount_curves(plan, each, variable)) for each in owners}
    rising = {name: found for name, each in curves.items() if (found := [one for one in each if one.rises.any()])}
    falling = [(name, one) for name, each in curves.items() for one in each if one.marginals.min() < -1e-9]
    word = amount_word(build)
    sentences = ["Every printed amount was tested too, at each level of any other variable in its tables."]
    if rising:
        sentences.append(f"The marginal {word} rises by more than rounding explains in the places below.")
    else:
        sentences.append(f"The marginal {word} never rises by more than rounding explains.")
    if not falling:
        sentences.append("A larger amount never costs less.")
    tables = [_rises(build, variable, rising)] if rising else []
    return [" ".join(sentences), *tables, *([_falls(build, falling)] if falling else [])]


def _places(plan: Plan, found: list[tuple[str, AmountCurve]]) -> list[Column]:
    """The columns that say whose curve each is, as far as there is any doubt."""
    levels = [
        ", ".join(
            f"{plan.variables[name].title} {plan.variables[name].label(key)}" for name, key in curve.levels.items()
        )
        for _, curve in found
    ]
    shown = [Column("Coverage", [coverage_title(plan, name) for name, _ in found])] if len(plan.coverages) > 1 else []
    return [*shown, Column("Curve", levels)] if any(levels) else shown


def _rises(build: Build, variable: Variable, rising: dict[str, list[AmountCurve]]) -> PrintedTable:
    worst = [(name, max(curves, key=lambda curve: curve.rises.max())) for name, curves in rising.items()]
    found = [(curve, int(curve.rises.argmax())) for _, curve in worst]
    formats = [_format(build, curve.marginals[at + 1]) for curve, at in found]
    counts = [sum(np.count_nonzero(curve.rises) for curve in curves) for curves in rising.values()]
    shown = [
        *_places(build.plan, worst),
        Column(variable.title, [curve.amounts[at + 1] for curve, at in found], NUMBER),
        Column("Just below", [curve.marginals[at] for curve, at in found], formats),
        Column("Just above", [curve.marginals[at + 1] for curve, at in found], formats),
        Column("Rises in all", counts, COUNT),
    ]
    return PrintedTable(shown, f"The largest rise in the marginal {amount_word(build)}")


def _falls(build: Build, falling: list[tuple[str, AmountCurve]]) -> PrintedTable:
    steepest = sorted(falling, key=lambda pair: pair[1].marginals.min())[:MAX_FALLS]
    found = [(curve, int(curve.marginals.argmin())) for _, curve in steepest]
    slopes = [curve.marginals[at] for curve, at in found]
    shown = [
        *_places(build.plan, steepest),
        Column("From", [curve.amounts[at] for curve, at in found], NUMBER),
        Column("To", [curve.amounts[at + 1] for curve, at in found], NUMBER),
        Column(f"For each {UNIT:,}", slopes, [_format(build, each) for each in slopes]),
    ]
    notes = [f"These are the steepest of {len(falling):,} curves that fall."] if len(falling) > MAX_FALLS else []
    return PrintedTable(shown, "Where a larger amount costs less", notes=notes)
