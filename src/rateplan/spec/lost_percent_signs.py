"""A formula such as `min(discount, 25)`, whose 25 has probably lost its percent sign."""

from collections.abc import Iterator

from rateplan.formulas.tree import COMPARISONS, Apply, Expr, Number, nodes
from rateplan.plan.compiler import FormulaError, Place
from rateplan.plan.lines import Line
from rateplan.plan.plan import Plan
from rateplan.plan.units import Unit, line_units, unit_of

LEAST_SUSPECT = 5  # a bare 1 or 2 beside a percentage is a factor, as in `1 - discount`
IN_ONE_UNIT = ("+", "min", "max", *COMPARISONS)


def refuse_lost_percent_signs(plan: Plan) -> None:
    units = line_units(plan)
    for line in plan.calculation.lines.values():
        if isinstance(line.source, Expr) and (bare := next(_suspects(line.source, units), None)):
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


def _suspects(formula: Expr, units: dict[str, Unit]) -> Iterator[Number]:
    for node in nodes(formula):
        if not isinstance(node, Apply) or node.operator not in IN_ONE_UNIT:
            continue
        if any(unit_of(part, units) == "percent" for part in node.arguments):
            numbers = (part for part in node.arguments if isinstance(part, Number))
            yield from (each for each in numbers if each.value >= LEAST_SUSPECT and not each.text.endswith("%"))
