"""Which lines hold money and which hold percentages, so that each prints as one. A spec does not say."""

from dataclasses import replace
from typing import Literal, TypeAlias

from rateplan.decimals import places_of
from rateplan.documents.formats import money
from rateplan.formulas.tree import Apply, Expr, Name, Number, nodes
from rateplan.plan.lines import Line, ReadTable
from rateplan.plan.plan import Plan

Unit: TypeAlias = Literal["money", "percent"]
AMOUNTS = ("base_rate", "rate", "step", "coverage", "total", "cap")  # the kinds of line that always hold money
WHOLE_AMOUNTS = ("base_rate", "step", "total", "cap")  # those that print without cents, if they have none


def line_units(plan: Plan) -> dict[str, Unit]:
    """By the name of the line. What is added to money, or is the greater or lesser beside it, is money too."""
    lines = [line for line in plan.calculation.lines.values() if line.type == "number"]
    units: dict[str, Unit] = {line.name: unit for line in lines if (unit := _stated_unit(line))}
    formulas = {line.name: line.source for line in lines if isinstance(line.source, Expr)}
    count = -1
    while count < len(units):
        count = len(units)
        for name, formula in reversed(formulas.items()):
            amounts = [part for part in nodes(formula) if _unit_of(part, units) == "money"]
            for amount in [formula, *amounts] if units.get(name) == "money" else amounts:
                for part in _names_alike(amount):
                    units.setdefault(part, "money")
        for name, formula in formulas.items():
            if unit := _unit_of(formula, units):
                units.setdefault(name, unit)
    return units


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
    alike = _parts_alike(formula)
    first = 1 if formula.operator == "if" else 0
    worded = [with_sums_of_money(part, currency) for part in alike]
    return replace(formula, arguments=(*formula.arguments[:first], *worded, *formula.arguments[first + len(alike) :]))


def _stated_unit(line: Line) -> Unit | None:
    if isinstance(line.source, ReadTable):
        return line.source.table.unit if line.kind == "lookup" else None
    return "money" if line.kind in AMOUNTS else None


def _parts_alike(expr: Apply) -> tuple[Expr, ...]:
    """The arguments that are in the unit of the result."""
    if expr.operator == "if":
        return expr.arguments[1:]
    if expr.operator in ("round", "floor", "ceil", "neg", "abs"):
        return expr.arguments[:1]
    return expr.arguments if expr.operator in ("+", "min", "max") else ()


def _names_alike(expr: Expr) -> list[str]:
    if isinstance(expr, Apply):
        return [name for part in _parts_alike(expr) for name in _names_alike(part)]
    return [expr.name] if isinstance(expr, Name) else []


def _unit_of(expr: Expr, units: dict[str, Unit]) -> Unit | None:
    if isinstance(expr, Name):
        return units.get(expr.name)
    if not isinstance(expr, Apply):
        return "percent" if isinstance(expr, Number) and expr.text.endswith("%") else None
    if expr.operator in ("*", "/"):
        is_money = [_unit_of(part, units) == "money" for part in expr.arguments]
        return "money" if sum(is_money) == 1 and (expr.operator == "*" or is_money[0]) else None
    found = {_unit_of(part, units) for part in _parts_alike(expr) if part != Number("0")}
    if "money" in found:
        return "money"
    return "percent" if found == {"percent"} else None
