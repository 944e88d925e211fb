"""A formula such as `min(discount, 25)`, whose 25 has probably lost its percent sign."""

from collections.abc import Iterator
from typing import TypeGuard

from rateplan.formulas.tree import COMPARISONS, Apply, Expr, Name, Number, nodes
from rateplan.plan.compiler import FormulaError, Place
from rateplan.plan.lines import Line
from rateplan.plan.plan import Plan
from rateplan.plan.units import line_units, parts_alike

LEAST_SUSPECT = 5  # a bare 1 or 2 beside a percentage is a factor, as in `1 - discount`


def refuse_lost_percent_signs(plan: Plan) -> None:
    units = line_units(plan)
    shares = {name for name, unit in units.items() if unit == "percent"}
    for line in plan.calculation.lines.values():
        if not isinstance(line.source, Expr):
            continue
        if line.name not in units and _is_share(line.source, shares):
            shares.add(line.name)
        if bare := next(_suspects(line.source, shares), None):
            readings = f"{bare.text}% or {100 * bare.value:f}%"
            problem = f"{bare.text} stands beside a percentage, so it may be {readings}. Write the one that you mean."
            raise FormulaError(_place(line), problem)


def _place(line: Line) -> Place:
    if line.kind == "line":
        return "calculation", line.subject
    if line.kind == "derivation":
        return "variables", line.subject
    if line.kind == "refer":
        return ("refer",)
    return ("coverages", line.coverage) if line.coverage else ("steps",)


def _is_share(expr: Expr, shares: set[str]) -> bool:
    """Whether it is on the scale of a percentage, as `credit + 0.05` and `(1 - credit) * (1 - 5%)` are."""
    if isinstance(expr, Name):
        return expr.name in shares
    if not isinstance(expr, Apply):
        return isinstance(expr, Number) and expr.text.endswith("%")
    if expr.operator == "*":
        multiplied = [part for part in expr.arguments if not (_is_bare(part) and part.value < LEAST_SUSPECT)]
        return bool(multiplied) and all(_is_share(part, shares) for part in multiplied)
    return any(_is_share(part, shares) for part in parts_alike(expr))


def _is_bare(expr: Expr) -> TypeGuard[Number]:
    return isinstance(expr, Number) and not expr.text.endswith("%")


def _suspects(formula: Expr, shares: set[str]) -> Iterator[Number]:
    for node in (node for node in nodes(formula) if isinstance(node, Apply)):
        in_one_unit = node.arguments if node.operator in COMPARISONS else parts_alike(node)
        if any(_is_share(part, shares) for part in in_one_unit):
            yield from (part for part in in_one_unit if _is_bare(part) and part.value >= LEAST_SUSPECT)
