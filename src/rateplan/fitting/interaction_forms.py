"""The forms that an interaction can take, and the simplest that earns its printed cells.

Every form is weighed by its gain in log marginal likelihood, so that plain and shrunk ones can be compared.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.fitting.estimate import Problem
from rateplan.fitting.penalised.auto import CELL_COST, INTERACTION_GAIN
from rateplan.fitting.penalised.candidates import Candidate
from rateplan.model.grids import spread_of, table_points
from rateplan.model.lowering import Lowered, model_effects
from rateplan.model.model import Model, Term
from rateplan.model.points import axes_of, most_splits
from rateplan.spec.formula import Piece, parse_formula, written
from rateplan.tables.variables import Continuous, Risks


@dataclass(frozen=True, kw_only=True)
class Form:
    formula: str
    columns: int
    gain: float
    cells: float  # infinite if its curves are too steep to print

    @property
    def worth(self) -> float:
        return self.gain - CELL_COST * self.cells


def simplest(forms: Sequence[Form]) -> Form | None:
    """The form with the fewest columns that no other clearly beats. None if no form pays for its cells."""
    paying = [form for form in forms if form.worth > 0]
    best = max((form.worth for form in paying), default=0.0)
    close = [form for form in paying if form.worth > best - INTERACTION_GAIN]
    return min(close, key=lambda form: (form.columns, -form.worth), default=None)


def slope_of(piece: Piece) -> Piece:
    """One straight line on the scale of a spline or a polynomial. Any other piece stays as it is."""
    if piece.kind not in ("poly", "spline", "ns", "bs"):
        return piece
    text = re.sub(r"\bx\b", lambda _: written(piece.variable), piece.formula)
    is_bare = re.fullmatch(r"x|\w+\([^()]*\)", piece.formula)
    return parse_formula(text if is_bare else f"I({text})").terms[0][0]


def plain_gain(chi_square: float, parameters: int) -> float:
    """Under the normal prior that suits the estimates best, in proportion to their covariance (Zellner's g-prior)."""
    if not 0 < parameters < chi_square:
        return 0.0
    return (chi_square - parameters - parameters * math.log(chi_square / parameters)) / 2


def shrunk_form(candidate: Candidate) -> Form:
    """Its cells are the most that it may print, since only a fit shows where it is steep."""
    term = candidate.term
    cells = 1
    for name, margin in zip(term.names, term.margins, strict=True):
        variable = term.variables[name]
        if isinstance(variable, Continuous):
            points = {min(knot, variable.high) for knot in margin.knots} | {variable.base}
            cells *= len(points) + most_splits(variable, len(term.names))
        else:
            cells *= len(variable.levels)
    return Form(formula=term.name, columns=term.size, gain=candidate.gain, cells=cells)


def printed_cells(problem: Problem, coefficients: Array, pair: tuple[str, str], risks: Risks) -> float:
    """Those of the pair's table, as a build of this model alone would print it."""
    terms = (Term(each.name, each.atoms, float(it)) for each, it in zip(problem.columns, coefficients, strict=True))
    lowered = Lowered(model_effects(Model("trial", tuple(terms)), problem.variables), problem.variables)
    variables = {name: each for name, each in problem.variables.items() if name in pair}
    axes = axes_of(tuple(variables), [lowered])
    spread = spread_of([{name: risks[name] for name in pair}], variables) if len(axes) > 1 else None
    try:
        points = table_points(axes, spread)
    except InputError:
        return math.inf
    return math.prod(
        len(points[name] if isinstance(each, Continuous) else each.levels) for name, each in variables.items()
    )
