"""Which lines hold money and which hold percentages. A spec does not say."""

from typing import Literal, TypeAlias

from rateplan.formulas.tree import Apply, Expr, Name, Number, nodes
from rateplan.plan.lines import Line, ReadTable
from rateplan.plan.plan import Plan

Unit: TypeAlias = Literal["money", "percent"]
AMOUNTS = ("base_rate", "rate", "step", "coverage", "total", "cap")  # the kinds of line that always hold money


def line_units(plan: Plan) -> dict[str, Unit]:
    """By the name of the line. What is added to money, or is the greater or lesser beside it, is money too."""
    lines = [line for line in plan.calculation.lines.values() if line.type == "number"]
    units: dict[str, Unit] = {line.name: unit for line in lines if (unit := _stated_unit(line))}
    formulas = {line.name: line.source for line in lines if isinstance(line.source, Expr)}
    count = -1
    while count < len(units):
        count = len(units)
        for name, formula in reversed(formulas.items()):
            amounts = [part for part in nodes(formula) if unit_of(part, units) == "money"]
            for amount in [formula, *amounts] if units.get(name) == "money" else amounts:
                for part in _names_alike(amount):
                    units.setdefault(part, "money")
        for name, formula in formulas.items():
            if unit := unit_of(formula, units):
                units.setdefault(name, unit)
    return units


def _stated_unit(line: Line) -> Unit | None:
    if isinstance(line.source, ReadTable):
        return line.source.table.unit if line.kind == "lookup" else None
    return "money" if line.kind in AMOUNTS else None


def parts_alike(expr: Apply) -> tuple[Expr, ...]:
    """The arguments that are in the unit of the result."""
    if expr.operator == "if":
        return expr.arguments[1:]
    if expr.operator in ("round", "floor", "ceil", "neg", "abs"):
        return expr.arguments[:1]
    return expr.arguments if expr.operator in ("+", "min", "max") else ()


def _names_alike(expr: Expr) -> list[str]:
    if isinstance(expr, Apply):
        return [name for part in parts_alike(expr) for name in _names_alike(part)]
    return [expr.name] if isinstance(expr, Name) else []


def unit_of(expr: Expr, units: dict[str, Unit]) -> Unit | None:
    if isinstance(expr, Name):
        return units.get(expr.name)
    if not isinstance(expr, Apply):
        return "percent" if isinstance(expr, Number) and expr.text.endswith("%") else None
    if expr.operator in ("*", "/"):
        is_money = [unit_of(part, units) == "money" for part in expr.arguments]
        return "money" if sum(is_money) == 1 and (expr.operator == "*" or is_money[0]) else None
    found = {unit_of(part, units) for part in parts_alike(expr) if part != Number("0")}
    if "money" in found:
        return "money"
    return "percent" if found == {"percent"} else None
