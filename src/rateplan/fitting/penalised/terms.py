"""A penalised term's columns and its penalty matrix `S`. The fit adds `strength × β'Sβ` to the deviance.

| Term | What `β'Sβ` adds up |
|---|---|
| `credible` | The square of each level's coefficient |
| `smooth` | The squared changes of slope along the curve, and a little of the squared slopes |
| `spatial` | The squared difference of each pair of neighbours |
| An interaction | The Kronecker product of a penalty for each variable, which shrinks it toward 0 |

Every `S` is positive definite, so each level gets an estimate, even one with no rows. The penalty of a curve or a map
ignores its general level, so one of its columns is left to the intercept. No fit depends on which.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Literal

import numpy as np
from scipy import sparse

from rateplan.decimals import Array, spell
from rateplan.errors import InputError
from rateplan.files.cells import parse_number
from rateplan.fitting.columns import DesignColumn, NamedAtom, level_atoms
from rateplan.fitting.penalised.knots import Knots, coarser
from rateplan.model.atoms import hats
from rateplan.model.design import Block, make_blocks
from rateplan.model.scales import is_wide
from rateplan.spec.formula import FormulaTerm, Piece, term_name
from rateplan.tables.cells import count_cells
from rateplan.tables.neighbours import neighbours
from rateplan.tables.variables import Banded, Categorical, Continuous, Variable, Variables

SLOPE_SHARE = 0.1  # the weight of a curve's slopes, beside that of its changes of slope
LEVEL_SHARE = 0.05  # in an interaction, the weight of a curve's own size, beside that of its slopes
AVERAGE_SHARE = 100.0  # and of its average, where another term has that
MAX_CENTRED_LEVELS = 100
POWER_SHARE = 2e-5  # the weight of the rise of that power across the whole range
LEAST_STRENGTH = 0.1
LEAST_SMOOTHING = 30.0  # of a curve, so that it does not zigzag. That is the actuary's choice, by credible()
MAX_WHOLE_VALUES = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Margin:
    """One variable's part in a term."""

    atoms: list[NamedAtom]
    penalty: sparse.csr_array
    knots: Knots = ()  # of an amount


@dataclass(frozen=True, eq=False)
class PenalisedTerm:
    pieces: FormulaTerm
    margins: list[Margin]
    variables: Variables

    @property
    def name(self) -> str:
        return term_name(self.pieces)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(piece.variable for piece in self.pieces)

    @property
    def kind(self) -> Literal["smooth", "credible", "spatial", "interaction"]:
        kind = self.pieces[0].kind
        return kind if len(self.pieces) == 1 and kind in ("smooth", "credible", "spatial") else "interaction"

    @property
    def stated_strength(self) -> float | None:
        return next((piece.strength for piece in self.pieces if piece.strength), None)

    @property
    def least_strength(self) -> float:
        return LEAST_SMOOTHING if self.kind == "smooth" and self.margins[0].knots else LEAST_STRENGTH

    @property
    def size(self) -> int:
        return math.prod(len(margin.atoms) for margin in self.margins)

    @cached_property
    def columns(self) -> list[DesignColumn]:
        prefix = self.pieces[0].kind if len(self.pieces) == 1 else "shrunk"
        cells = (zip(*cell, strict=True) for cell in itertools.product(*(margin.atoms for margin in self.margins)))
        return [DesignColumn(f"{prefix} {', '.join(names)}", atoms) for names, atoms in cells]

    @cached_property
    def penalty(self) -> sparse.csr_array:
        return sparse.csr_array(reduce(sparse.kron, (margin.penalty for margin in self.margins)))

    @cached_property
    def block(self) -> Block:
        (block,) = make_blocks([column.atoms for column in self.columns], self.variables)
        return block


def penalised_term(
    pieces: FormulaTerm,
    variables: Variables,
    knots: Mapping[str, Knots],
    beside: Sequence[FormulaTerm] = (),
    has_rows: Mapping[str, Array] | None = None,
) -> PenalisedTerm:
    """`beside` has the model's terms, and `has_rows` marks each variable's levels that are in the data."""
    if len({piece.variable for piece in pieces}) < len(pieces):
        raise InputError(f"{term_name(pieces)} crosses a variable with itself. Join the two with +.")
    if len(pieces) == 1:
        margins = [_main_margin(pieces[0], variables[pieces[0].variable], knots)]
    else:
        margins = [_crossed_margin(piece, pieces, variables[piece.variable], knots) for piece in pieces]
        modelled = [{piece.variable for piece in term} for term in beside]
        for at, piece in enumerate(pieces if any(each.kind == "smooth" for each in pieces) else ()):
            if {each.variable for each in pieces} - {piece.variable} in modelled:
                margins[at] = _centred(margins[at], (has_rows or {}).get(piece.variable))
    count_cells({piece.variable: len(margin.atoms) for piece, margin in zip(pieces, margins, strict=True)})
    return PenalisedTerm(pieces, margins, variables)


def ordered_keys(variable: Variable) -> list[str]:
    """The levels along which a curve runs: bands, levels that are `ordered`, or levels that are rising numbers."""
    assert not isinstance(variable, Continuous)
    if isinstance(variable, Banded):
        return list(variable.bands)
    amounts = np.array([parse_number(level) for level in variable.levels], dtype=float)
    if not (variable.ordered or (np.diff(amounts) > 0).all()) or len(amounts) < 2:
        raise InputError(
            f"smooth({variable.name}) needs an order, and the levels of {variable.name} have none. List them in order "
            f"and add `ordered: true`, or write credible({variable.name})."
        )
    return list(variable.levels)


def _main_margin(piece: Piece, variable: Variable, knots: Mapping[str, Knots]) -> Margin:
    if isinstance(variable, Continuous):
        if piece.kind == "spatial":
            raise InputError(f"{piece.text} needs places, and {variable.name} is an amount. Remove its `range`.")
        if piece.kind == "credible":
            values = _whole_values(variable)
            return Margin(atoms=_hats(variable, values), penalty=_ridge(len(values)), knots=values)
        own = knots[variable.name]
        nearest_base = int(np.abs(np.array(own) - variable.base).argmin())
        penalty = _toward_a_power(np.log(own)) if is_wide(variable) else _curve_penalty(_gaps(own))
        return _without(Margin(atoms=_hats(variable, own), penalty=penalty, knots=own), nearest_base)
    atoms = level_atoms(variable, with_base=True)
    if piece.kind == "credible":
        return Margin(atoms=atoms, penalty=_ridge(len(atoms)))
    if len(atoms) < 2:
        raise InputError(f"{piece.text}: {variable.name} has only one level, {variable.base}. Leave the term out.")
    if piece.kind == "spatial":
        return _without(Margin(atoms=atoms, penalty=_map_penalty(variable)), variable.positions[variable.base])
    in_order = len(ordered_keys(variable))
    penalty = _with_named_levels(_curve_penalty(np.ones(in_order - 1)), len(atoms))
    return _without(Margin(atoms=atoms, penalty=penalty), variable.positions[variable.base])


def _crossed_margin(piece: Piece, pieces: FormulaTerm, variable: Variable, knots: Mapping[str, Knots]) -> Margin:
    if piece.kind not in ("plain", "smooth", "credible"):
        raise InputError(
            f"{term_name(pieces)}: a shrunk interaction takes plain variables, smooth() and credible(), and not "
            f"{piece.text}. Write {'credible' if piece.kind == 'spatial' else 'smooth'}({piece.variable})."
        )
    if isinstance(variable, Continuous):
        own = coarser(knots[variable.name], len(pieces))
        penalty = _ridge(len(own)) if piece.kind == "credible" else _grid_penalty(len(own))
        return Margin(atoms=_hats(variable, own), penalty=penalty, knots=own)
    atoms = level_atoms(variable, with_base=True)
    if piece.kind != "smooth":
        return Margin(atoms=atoms, penalty=_ridge(len(atoms)))
    in_order = len(ordered_keys(variable))
    return Margin(atoms=atoms, penalty=sparse.csr_array(_beside(_grid_penalty(in_order), len(atoms) - in_order)))


def _centred(margin: Margin, has_rows: Array | None) -> Margin:
    """With a heavy penalty on its average, which is left to the term without this variable.

    A level with no rows has no part in the average, since it could take any value that evens out the others.
    """
    counted = np.ones(len(margin.atoms)) if has_rows is None else has_rows * 1.0
    if counted.sum() > MAX_CENTRED_LEVELS:
        return margin
    row = sparse.csr_array(counted[None])
    return replace(margin, penalty=sparse.csr_array(margin.penalty + AVERAGE_SHARE / counted.sum() * (row.T @ row)))


def _hats(variable: Continuous, knots: Knots) -> list[NamedAtom]:
    return [(f"{variable.name} at {spell(hat.knot)}", hat) for hat in hats(variable.name, knots)]


def _whole_values(variable: Continuous) -> Knots:
    values = range(math.floor(variable.low), math.ceil(variable.high) + 1)
    if not variable.whole or len(values) > MAX_WHOLE_VALUES:
        raise InputError(
            f"credible({variable.name}) gives each whole value its own factor, so it needs whole numbers, and at most "
            f"{MAX_WHOLE_VALUES:,} of them. Write smooth({variable.name}), or give it `bands`."
        )
    return tuple(map(float, values))


def _without(margin: Margin, position: int) -> Margin:
    kept = np.arange(len(margin.atoms)) != position
    atoms = list(itertools.compress(margin.atoms, kept))
    return Margin(atoms=atoms, penalty=margin.penalty[kept][:, kept], knots=margin.knots)


def _ridge(size: int) -> sparse.csr_array:
    return sparse.eye_array(size, format="csr")


def _gaps(knots: Sequence[float]) -> Array:
    """Each gap between knots over the typical gap near it, so that rounding the knots puts no kinks in the curve."""
    logs = np.log(np.diff(knots))
    typical = np.convolve(np.pad(logs, 2, mode="edge"), np.array([1, 2, 3, 2, 1]) / 9, mode="valid")
    return np.asarray(np.exp(logs - typical).clip(0.25, 4))


def _curve_penalty(gaps: Array) -> sparse.csr_array:
    slopes = np.diff(np.eye(len(gaps) + 1), axis=0) / gaps[:, None]
    bends = np.diff(slopes, axis=0)
    return sparse.csr_array(bends.T @ bends + SLOPE_SHARE * slopes.T @ (gaps[:, None] * slopes))


def _toward_a_power(logs: Array) -> sparse.csr_array:
    """For a wide amount: the roughness of the curve less a power of the amount, which is itself hardly shrunk."""
    penalty = _curve_penalty(_gaps(logs.tolist())).toarray()
    trend = logs / np.ptp(logs)
    pull = penalty @ trend
    return sparse.csr_array(penalty - np.outer(pull, pull) / (trend @ pull + POWER_SHARE))


def _grid_penalty(size: int) -> sparse.csr_array:
    slopes = np.diff(np.eye(size), axis=0)
    return sparse.csr_array(slopes.T @ slopes + LEVEL_SHARE * np.eye(size))


def _beside(penalty: sparse.csr_array, named: int, weight: float = 1.0) -> Array:
    return np.asarray(sparse.block_diag([penalty, weight * np.eye(named)]).toarray())


def _with_named_levels(penalty: sparse.csr_array, size: int) -> sparse.csr_array:
    """A named level beside bands, such as N/A, is off the curve. It is drawn weakly to the average of the bands."""
    bands = penalty.shape[0]
    from_average = np.eye(size)[bands:] - (np.arange(size) < bands) / bands
    return sparse.csr_array(_beside(penalty, size - bands, 0.0) + SLOPE_SHARE**2 * from_average.T @ from_average)


def _map_penalty(variable: Variable) -> sparse.csr_array:
    """The Laplacian of the graph of neighbours."""
    if not isinstance(variable, Categorical) or not variable.coordinates:
        raise InputError(f"spatial({variable.name}) needs coordinates. Write spatial({variable.name}, long, lat).")
    first, second = neighbours(variable).T
    size = len(variable.levels)
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    links = links + links.T
    return sparse.csr_array(sparse.diags_array(links.sum(axis=0)) - links)
