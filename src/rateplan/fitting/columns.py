"""Expand a formula into the named columns of its design matrix.

A column is a product of atoms, and an atom is a function of one variable: a level's indicator, an expression such as
`log(x)`, or one function of a spline.
"""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rateplan.decimals import Array, spell
from rateplan.errors import InputError
from rateplan.model.atoms import Atom, Expression, Level, Spline, curve_values, level_amounts
from rateplan.spec.formula import Formula, FormulaTerm, Piece, is_penalised, term_name
from rateplan.tables.variables import Continuous, Risks, Variable, Variables

MAX_PARAMETERS = 10_000
NamedAtom = tuple[str, Atom]


@dataclass(frozen=True)
class DesignColumn:
    name: str
    atoms: tuple[Atom, ...]


def factors(term: FormulaTerm, variables: Variables) -> FormulaTerm:
    """The pieces that stand for a variable's levels."""
    return tuple(each for each in term if each.kind == "plain" and not isinstance(variables[each.variable], Continuous))


def subsets(pieces: FormulaTerm) -> list[FormulaTerm]:
    return [subset for size in range(len(pieces) + 1) for subset in itertools.combinations(pieces, size)]


def make_curves(formula: Formula, variables: Variables, risks: Risks) -> dict[Piece, list[NamedAtom]]:
    """The atoms of each piece that is not a variable's levels. Splines take their knots from `risks`."""
    for name in formula.categorical:
        if isinstance(variables.get(name), Continuous):
            raise InputError(f"the formula takes {name} as levels, but it is continuous. Give it `levels` or `bands`.")
    plain = [term for term in formula.terms if not is_penalised(term)]
    pieces = dict.fromkeys(piece for term in plain for piece in term if piece not in factors(term, variables))
    return {piece: _curves(piece, variables[piece.variable], risks) for piece in pieces}


def count_columns(term: FormulaTerm, variables: Variables, curves: dict[Piece, list[NamedAtom]]) -> int:
    """How many columns a term adds to a model that already has its lower-order terms."""
    return math.prod(
        len(curves.get(piece) or level_atoms(variables[piece.variable], with_base=False)) for piece in term
    )


def make_columns(
    terms: Sequence[FormulaTerm], variables: Variables, curves: dict[Piece, list[NamedAtom]]
) -> list[DesignColumn]:
    """Treatment coding against each variable's base level.

    As in R, a variable keeps a column for its base level in a term whose margin (the term without that variable) is not
    in the model.
    """
    columns: dict[frozenset[Atom], DesignColumn] = {frozenset(): DesignColumn("(Intercept)", ())}
    spanned: set[frozenset[Piece]] = {frozenset()}
    for term in terms:
        whole = {piece for piece in factors(term, variables) if frozenset(term) - {piece} not in spanned}
        choices = [
            curves.get(piece) or level_atoms(variables[piece.variable], with_base=piece in whole) for piece in term
        ]
        require_room(len(columns) + math.prod(map(len, choices)), term)
        bases = {Level(piece.variable, str(variables[piece.variable].base)) for piece in whole}
        skip_base_cell = bool(whole) and frozenset(term) - whole in spanned
        for chosen in itertools.product(*choices):
            names, atoms = zip(*chosen, strict=True)
            if not (skip_base_cell and bases.issubset(atoms)):
                columns.setdefault(frozenset(atoms), DesignColumn(", ".join(names), atoms))
        spanned.update(frozenset(term).difference(subset) for subset in subsets(factors(term, variables)))
    return list(columns.values())


def require_room(count: int, term: FormulaTerm) -> None:
    if count > MAX_PARAMETERS:
        raise InputError(
            f"{term_name(term)} brings the model to {count:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
            "Group levels, or leave the term out."
        )


def level_atoms(variable: Variable, with_base: bool) -> list[NamedAtom]:
    assert not isinstance(variable, Continuous)
    levels = [level for level in variable.levels if with_base or level != variable.base]
    label = variable.plain_label if variable.kind == "banded" else str
    return [(f"{variable.name}:{label(level)}", Level(variable.name, level)) for level in levels]


def _curves(piece: Piece, variable: Variable, risks: Risks) -> list[NamedAtom]:
    name = variable.name
    formula = piece.formula
    if piece.kind in ("spline", "ns", "bs"):
        amounts = risks[name] if isinstance(variable, Continuous) else level_amounts(variable)[risks[name]]
        return [(f"{piece.text}[{at}]", atom) for at, atom in enumerate(_splines(piece, amounts), 1)]
    if piece.kind != "poly":
        return [(name if piece.kind == "plain" else piece.text, Expression(name, formula))]
    root = formula if re.fullmatch(r"x|\w+\([^()]*\)", formula) else f"({formula})"
    text = re.sub(r"\bx\b", lambda _: name, root)
    powers = [(f"{text}^{power}", Expression(name, f"{root} ** {power}")) for power in range(2, piece.degree + 1)]
    return [(text, Expression(name, formula)), *powers]


def _splines(piece: Piece, amounts: Array) -> list[Spline]:
    """The columns of R's `bs` or `ns`, with the outer knots at the ends of the data."""
    from scipy.interpolate import BSpline

    scale = Expression(piece.variable, piece.formula)
    values = curve_values(scale, amounts)
    low = float(values.min())
    high = float(values.max())
    inner = sorted(_inner_knots(piece, scale, amounts).tolist())
    if not (np.diff([low, *inner, high]) > 0).all():
        span = f"{spell(amounts.min(), grouped=True)} to {spell(amounts.max(), grouped=True)}"
        raise InputError(f"{piece.text} needs knots inside the data, where {piece.variable} runs from {span}.")
    knots = (*[low] * (piece.degree + 1), *inner, *[high] * (piece.degree + 1))
    weights = np.eye(len(knots) - piece.degree - 1)[:, 1:]
    if piece.natural:  # keep the combinations of B-splines whose second derivative is 0 at both ends
        bends = BSpline(np.array(knots), weights, piece.degree)([low, high], nu=2)
        weights = weights @ np.linalg.qr(bends.T, mode="complete")[0][:, 2:]
    return [
        Spline(piece.variable, knots, tuple(each), degree=piece.degree, natural=piece.natural, formula=piece.formula)
        for each in weights.T.tolist()
    ]


def _inner_knots(piece: Piece, scale: Expression, amounts: Array) -> Array:
    """On the spline's own scale. `ns` and `bs` put them where R does, and `spline` at round amounts nearby."""
    if piece.knots:
        return curve_values(scale, np.array(piece.knots))
    if piece.kind == "spline":
        return curve_values(scale, round_inner(_quantiles(piece, amounts), share=0.2))
    return _quantiles(piece, curve_values(scale, amounts))[1:-1]


def _quantiles(piece: Piece, amounts: Array) -> Array:
    """Evenly spaced quantiles: one for each knot that `df` asks for, and the two ends."""
    count = (piece.df or 0) - (1 if piece.natural else piece.degree)
    if count < 0:
        raise InputError(f"{piece.text} needs `df` of at least its degree, {piece.degree}, or a list of `knots`.")
    shares = np.linspace(0, 1, count + 2)
    points = np.quantile(amounts, shares)
    tied = not (np.diff(points) > 0).all()
    return np.asarray(np.quantile(np.unique(amounts), shares) if tied else points)


def round_inner(points: Array, share: float) -> Array:
    """Round all points but the two ends, so that knots and edges read well and stay in order.

    Each is rounded to a power of ten that is at most `share` of the distance to its nearer neighbour.
    """
    gaps = np.diff(points)
    room = np.minimum(gaps[1:], gaps[:-1]) * share
    places = [-math.floor(math.log10(each or 1)) for each in room]
    return np.array(list(map(round, points[1:-1].tolist(), places)))
