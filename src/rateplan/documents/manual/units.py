"""How the lines that hold money are printed."""

from dataclasses import replace

from rateplan.decimals import places_of
from rateplan.documents.formats import money
from rateplan.formulas.tree import Apply, Expr, Name, Number
from rateplan.plan.lines import Line
from rateplan.plan.units import parts_alike

WHOLE_AMOUNTS = ("base_rate", "step", "total", "cap")  # those that print without cents, if they have none


def money_places(line: Line) -> int | None:
    """The decimals that a line of money prints with, or None if it is not rounded."""
    if line.shown_places is None or (line.shown_places == 0 and line.kind in WHOLE_AMOUNTS):
        return line.shown_places
    return max(line.shown_places, 2)


def with_sums_of_money(formula: Expr, currency: str) -> Expr:
    """A formula whose result is money, for print: each number in that unit, but 0, gives way to words such as $900."""
    if isinstance(formula, Number) and formula.value and not formula.text.endswith("%"):
        amount = float(formula.value)
        return Name(money(max(places_of(amount), 2) if amount % 1 else 0).show(amount, currency))
    if not isinstance(formula, Apply):
        return formula
    alike = parts_alike(formula)
    first = 1 if formula.operator == "if" else 0
    worded = [with_sums_of_money(part, currency) for part in alike]
    return replace(formula, arguments=(*formula.arguments[:first], *worded, *formula.arguments[first + len(alike) :]))
