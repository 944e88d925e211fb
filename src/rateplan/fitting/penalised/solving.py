"""Setting up the search for a model with penalised terms, and reading its results."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from rateplan.decimals import Array
from rateplan.fitting.columns import require_room
from rateplan.fitting.design_matrix import DesignMatrix
from rateplan.fitting.dispersion import telling_policies
from rateplan.fitting.families import Family
from rateplan.fitting.merging import Merged
from rateplan.fitting.penalised.monotone import rises
from rateplan.fitting.penalised.packing import DistinctValues, make_packs
from rateplan.fitting.penalised.posterior import PenaltyBlock
from rateplan.fitting.penalised.search import Search
from rateplan.fitting.penalised.terms import PenalisedTerm
from rateplan.model.design import make_blocks
from rateplan.model.model import Penalty
from rateplan.rating.policies import Policies
from rateplan.spec.formula import Direction

MAX_DENSE_LEVELS = 300  # the largest term with more levels than this is kept sparse


@dataclass(frozen=True, eq=False)
class PenalisedFit:
    """The unpenalised columns come first, and then those of each term."""

    terms: Sequence[PenalisedTerm]
    search: Search

    @cached_property
    def to_columns(self) -> sparse.csr_array:
        """From the search's coefficients to the model's."""
        return _to_columns(self.search.matrix)

    @property
    def strengths(self) -> dict[str, float]:
        return dict(zip((term.name for term in self.terms), self.search.posterior.strengths.tolist(), strict=True))

    @cached_property
    def penalties(self) -> tuple[Penalty, ...]:
        search = self.search
        posterior = search.posterior
        return tuple(
            Penalty(
                term=term.name,
                kind=term.kind,
                variables=term.names,
                strength=float(posterior.strengths[at]),
                is_stated=term.stated_strength is not None,
                columns=term.size,
                effective_parameters=float(posterior.effective_parameters[at]),
                gain=search.gain(at),
                direction=term.pieces[0].direction if len(term.pieces) == 1 else None,
                within=term.pieces[0].within if len(term.pieces) == 1 else None,
            )
            for at, term in enumerate(self.terms)
        )

    @property
    def unpenalised_covariance(self) -> Array:
        """At a dispersion of 1."""
        count = self.search.unpenalised
        to_columns = self.search.matrix.preconditioner.to_columns
        return np.asarray(to_columns @ (to_columns @ self.search.posterior.small_covariance[:count, :count]).T)

    def eta_variances(self) -> Array:
        """Of each merged row, at a dispersion of 1."""
        posterior = self.search.posterior
        matrix = self.search.matrix
        variances = matrix.quadratic(np.hstack([posterior.small_covariance, posterior.cross_covariance.T]))
        return variances + matrix.times(np.append(np.zeros(posterior.small), posterior.large_variances))


def in_solving_order(terms: Sequence[PenalisedTerm]) -> list[PenalisedTerm]:
    """Main effects, then interactions, and last any term that is kept sparse."""
    large = _large(terms)
    return sorted(terms, key=lambda term: (term is large, len(term.pieces)))


def solve_penalised(
    plain: DesignMatrix,
    terms: Sequence[PenalisedTerm],
    merged: Merged,
    family: Family,
    *,
    policies: Policies,
    strengths: Mapping[str, float],
    free_alpha: bool,
) -> PenalisedFit:
    """`terms` are in solving order, and `strengths` holds those that are not to be estimated, by name.

    A model with interactions starts from the fit without them, which is quick.
    """
    distinct = DistinctValues(plain.curves.variables, merged.sample.risks)
    mains = [term for term in terms if len(term.pieces) == 1]
    policies = telling_policies(policies, max((term.size for term in mains), default=0))
    earlier: PenalisedFit | None = None
    for stage in [mains, terms] if 0 < len(mains) < len(terms) else [terms]:
        search = _search(plain, stage, distinct, merged, earlier.search.family if earlier else family, policies)
        stated = np.array([strengths.get(term.name, term.stated_strength) for term in stage], dtype=float)
        guesses = np.array([earlier and earlier.strengths.get(term.name) for term in stage], dtype=float)
        search.seek(stated, start=_carried(earlier, stage, search), guesses=guesses, free_alpha=free_alpha)
        earlier = PenalisedFit(stage, search)
    assert earlier
    earlier.search.finish(free_alpha)
    return earlier


def _large(terms: Sequence[PenalisedTerm]) -> PenalisedTerm | None:
    monotone = _directions(terms)
    candidates = (
        term
        for term in terms
        if term.size > MAX_DENSE_LEVELS
        and not any(margin.knots for margin in term.margins)
        and all(piece.kind != "smooth" and piece.variable not in monotone for piece in term.pieces)
    )
    return max(candidates, key=lambda term: term.size, default=None)


def _directions(terms: Sequence[PenalisedTerm]) -> dict[str, Direction]:
    return {piece.variable: piece.direction for term in terms for piece in term.pieces if piece.direction}


def _search(
    plain: DesignMatrix,
    terms: Sequence[PenalisedTerm],
    distinct: DistinctValues,
    merged: Merged,
    family: Family,
    policies: Policies,
) -> Search:
    bounds = np.cumsum([plain.width, *(term.size for term in terms)]).tolist()
    places = list(itertools.starmap(slice, itertools.pairwise(bounds)))
    has_large = terms[-1] is _large(terms)
    small = len(terms) - has_large
    if small:
        require_room(bounds[small], terms[small - 1].pieces)
    packs = make_packs(terms[:small], places[:small], distinct) + make_packs(terms[small:], places[small:], distinct)
    matrix = DesignMatrix(plain.columns, plain.curves, packs)
    blocks = [
        PenaltyBlock(places[at], term.penalty, is_large=at == small, least_strength=term.least_strength)
        for at, term in enumerate(terms)
    ]
    constraints = None
    if directions := _directions(terms):
        design = make_blocks(plain.columns, distinct.variables)
        design += [term.block.shifted(place.start) for term, place in zip(terms, places, strict=True)]
        constraints = rises(directions, design, distinct.variables, matrix.width) @ _to_columns(matrix)
    return Search(matrix, merged, family, blocks, constraints, policies)


def _to_columns(matrix: DesignMatrix) -> sparse.csr_array:
    unchanged = sparse.eye_array(matrix.width - len(matrix.columns))
    return sparse.csr_array(sparse.block_diag([matrix.preconditioner.to_columns, unchanged]))


def _carried(earlier: PenalisedFit | None, terms: Sequence[PenalisedTerm], search: Search) -> Array | None:
    """An earlier fit's coefficients in a larger model's columns."""
    if earlier is None:
        return None
    known = earlier.search.point.coefficients
    start = np.zeros(search.matrix.width)
    start[: search.unpenalised] = known[: search.unpenalised]
    for term, block in zip(earlier.terms, earlier.search.blocks, strict=True):
        start[search.blocks[terms.index(term)].place] = known[block.place]
    return start
