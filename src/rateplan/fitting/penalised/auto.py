"""`formula: auto`: choose the variables and their interactions, within a budget of printed cells.

All main effects are fitted, and those that gain too little are dropped. Then interactions are added one at a time,
the best first.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from rateplan.errors import InputError
from rateplan.fitting import linear_algebra
from rateplan.fitting.chunks import in_threads
from rateplan.fitting.estimate import Estimate, Problem, estimate
from rateplan.fitting.families import Family
from rateplan.fitting.penalised.candidates import Candidate, Scorer
from rateplan.fitting.penalised.knots import coarser
from rateplan.fitting.penalised.terms import PenalisedTerm
from rateplan.fitting.sample import Sample
from rateplan.model.points import most_splits
from rateplan.progress import report
from rateplan.spec.fitted import FittedSpec
from rateplan.spec.formula import Formula, FormulaTerm, parse_formula, term_name, written
from rateplan.spec.penalised_terms import MAX_CLOSED_LEVELS
from rateplan.tables.variables import Categorical, Continuous

DEFAULT_CELLS = 2500
MAX_COUNTED_LEVELS = 600  # under the default budget, a main table with more counts for only this many cells
MAIN_GAIN = 1.0  # in log marginal likelihood, that a variable must bring
MAIN_GAIN_OF_AMOUNTS = 3.0  # since one large loss can bring a little gain to any variable
INTERACTION_GAIN = 3.0
CELL_COST = 0.01  # in the same units, of each cell that an interaction prints
FALSE_ALARM_RATE = 0.02  # that a book with no interaction gets one
EXTENDED_GAIN = 10.0  # a pair with this gain is tried with each third variable
MAX_COLUMNS = {2: 600, 3: 320}  # of an interaction, by its number of variables
CONTRARY_GAIN = 8.0  # that a severity gains without its constraint, past which the data contradicts it
FULL_CREDIBILITY = 300  # rows with claims in each of a few levels, above which they are not shrunk
Names = frozenset[str]


class Chosen(NamedTuple):
    formula: Formula
    gains: dict[str, float]  # of each variable that was offered, among the main effects when it was last weighed


def least_gain(family: Family) -> float:
    return MAIN_GAIN if family.counts else MAIN_GAIN_OF_AMOUNTS


def choose_formula(problem: Problem, sample: Sample, spec: FittedSpec) -> Chosen:
    """`problem` has a main effect for each variable to choose among, and for each control."""
    report("Choosing variables and interactions")
    fitted = estimate(problem, sample)
    if spec.per:
        _refuse_contrary_severity(fitted)
    choice = _Choice(fitted, spec.cells, spec.formula)
    choice.drop_weak_variables()
    choice.take_back_what_fits()
    choice.add_interactions()
    is_weak = {name: gain < choice.least_gain for name, gain in choice.gains.items()}  # yet kept for an interaction
    terms = [
        term[0].text if is_weak.get(term[0].variable) else _as_written(term, problem, sample) for term in choice.mains
    ]
    terms += map(term_name, choice.interactions)
    return Chosen(parse_formula(" + ".join(terms) or "1"), choice.gains)


def _refuse_contrary_severity(fitted: Estimate) -> None:
    """A higher deductible has fewer claims and larger ones. Holding the severity flat would overstate its credit."""
    for penalty in fitted.penalised.penalties if fitted.penalised else ():
        if penalty.direction and _gain_if_free(fitted, penalty.variables[0]) > max(penalty.gain, 0) + CONTRARY_GAIN:
            name = penalty.variables[0]
            raise InputError(
                f"{name} is `monotone`, but this severity runs against it. Remove that key, and make the models' "
                f"product monotone with a selection: `{{table: {name}, monotone: {penalty.direction}, reason: ...}}`."
            )


def _gain_if_free(fitted: Estimate, name: str) -> float:
    free = parse_formula(f"smooth({written(name)})").terms[0]
    terms = tuple(free if term[0].variable == name else term for term in fitted.problem.terms)
    refitted = estimate(replace(fitted.problem, terms=terms, strengths={}), fitted.whole)
    assert refitted.penalised
    return next(each.gain for each in refitted.penalised.penalties if each.variables == (name,))


def _as_written(term: FormulaTerm, problem: Problem, sample: Sample) -> str:
    """A few levels that all have many claims need no shrinking."""
    piece = term[0]
    variable = problem.variables[piece.variable]
    if piece.kind == "credible" and isinstance(variable, Categorical) and len(variable.levels) <= MAX_CLOSED_LEVELS:
        claims = np.bincount(sample.with_claims[piece.variable], minlength=len(variable.levels))
        if claims.min() >= FULL_CREDIBILITY:
            return written(piece.variable)
    return piece.text


class _Choice:
    def __init__(self, fitted: Estimate, cells: int | None, formula: Formula) -> None:
        self.fitted = fitted
        self.required = formula.required
        self.zones = dict(formula.zones)
        self.least_gain = least_gain(fitted.problem.family)
        self.problem = fitted.problem
        self.budget = cells or DEFAULT_CELLS
        self.largest_main = math.inf if cells else MAX_COUNTED_LEVELS
        self.offered = {term[0].variable: term for term in self.problem.terms}
        self.kept = set(self.offered)
        self.gains: dict[str, float] = {}
        self.interactions: list[FormulaTerm] = []
        self._columns = cache(self._count_columns)

    @property
    def mains(self) -> list[FormulaTerm]:
        return [term for name, term in self.offered.items() if name in self.kept]

    def drop_weak_variables(self) -> None:
        """One at a time, since of two variables that say the same, each is weak only beside the other."""
        penalised = self.fitted.penalised
        if penalised is None:
            return
        names = [term.names[0] for term in penalised.terms]
        search = penalised.search
        while left := [at for at, name in enumerate(names) if name in self.kept]:
            gains = {at: search.gain(at) for at in left}
            self.gains |= {names[at]: gain for at, gain in gains.items()}
            gains = {at: gain for at, gain in gains.items() if names[at] not in self.required}
            if not gains:
                return
            weakest = min(gains, key=gains.__getitem__)
            if gains[weakest] >= self.least_gain:
                if self.largest_main < math.inf or self._cells([]) <= self.budget:
                    return
                weakest = min(gains, key=lambda at: self._gain_for_a_cell(names[at]))
            self.kept.remove(names[weakest])
            if search.posterior.effective_parameters[weakest] > 0.1:
                search = search.without(~np.isin(names, list(self.kept)), 0.01 * search.dispersion)

    def take_back_what_fits(self) -> None:
        """Dropping a large table for the budget may leave room for smaller ones that were dropped before it."""
        dropped = [name for name, gain in self.gains.items() if name not in self.kept and gain >= self.least_gain]
        for name in sorted(dropped, key=self._gain_for_a_cell, reverse=True):
            if self._cells([self.offered[name]]) <= self.budget:
                self.kept.add(name)

    def _gain_for_a_cell(self, name: str) -> float:
        return self.gains[name] / self._points(name, 1)

    def add_interactions(self) -> None:
        """Only the leader is scored again after each addition, since gains seldom rise as the model grows."""
        names = [name for name, term in self.offered.items() if term[0].is_penalised and not term[0].direction]
        if len(names) < 2:
            return
        scorer = Scorer(self.fitted, self.problem.knots)
        tried: set[Names] = set()
        waiting = self._scored(scorer, itertools.combinations(names, 2), tried)
        fresh = set(waiting)
        needed = float(chdtri(1, min(2 * FALSE_ALARM_RATE / max(len(waiting), 1), 1))) / 2
        costs = self._costs(waiting)
        while waiting := [each for each in waiting if each.term in costs]:
            leader = max(waiting, key=lambda each: each.gain - costs[each.term])
            if leader.gain - costs[leader.term] < INTERACTION_GAIN:
                return
            waiting.remove(leader)
            if leader not in fresh:
                with linear_algebra.threads_for(0):
                    waiting.append(scorer.score(leader.term))
                fresh.add(waiting[-1])
            elif leader.gain >= needed or self.interactions:
                self.interactions.append(leader.term.pieces)
                self.kept.update(leader.term.names)
                scorer.add(leader)
                is_extended = len(leader.term.names) == 2 and leader.gain >= EXTENDED_GAIN
                thirds = [name for name in names if is_extended and name not in leader.term.names]
                triples = (sorted([*leader.term.names, third], key=names.index) for third in thirds)
                fresh = set(self._scored(scorer, triples, tried))
                waiting += sorted(fresh, key=lambda each: each.term.name)
                costs = self._costs(waiting)

    def _scored(self, scorer: Scorer, groups: Iterable[Iterable[str]], tried: set[Names]) -> list[Candidate]:
        terms = []
        for names in map(tuple, groups):
            columns = math.prod(self._columns(name, len(names)) for name in names)
            if frozenset(names) not in tried and columns <= MAX_COLUMNS[len(names)]:
                terms.append(scorer.term(names))
            tried.add(frozenset(names))
        with linear_algebra.threads_for(0):
            return in_threads(scorer.score, terms, len(scorer.sample))

    def _costs(self, candidates: list[Candidate]) -> dict[PenalisedTerm, float]:
        """What their further cells cost, for those that fit in the budget."""
        printed = self._cells([])
        totals = {each.term: self._cells([each.term.pieces]) for each in candidates if each.gain >= INTERACTION_GAIN}
        return {term: CELL_COST * (total - printed) for term, total in totals.items() if total <= self.budget}

    def _cells(self, added: list[FormulaTerm]) -> int:
        """Those that the model prints with some more terms. An interaction prints a table for each of its parts too."""
        orders: dict[Names, int] = {}  # for each table, the lowest order of a term that it serves
        for term in sorted([*self.mains, *self.interactions, *added], key=len, reverse=True):
            names = [piece.variable for piece in term if self.problem.variables[piece.variable].rated]
            parts = (part for size in range(len(names)) for part in itertools.combinations(names, size + 1))
            orders |= {frozenset(part): 1 if len(part) == 1 else len(term) for part in parts}
        sizes = {table: math.prod(self._points(name, order) for name in table) for table, order in orders.items()}
        return int(sum(min(size, self.largest_main) if len(table) == 1 else size for table, size in sizes.items()))

    def _count_columns(self, name: str, order: int) -> int:
        variable = self.problem.variables[name]
        if not isinstance(variable, Continuous):
            return len(variable.levels)
        knots = self.problem.knots[name]
        return len(coarser(knots, order) if order > 1 else knots)

    def _points(self, name: str, order: int) -> int:
        """The most that a table may print. Its base is counted even if it is a knot: no choice may depend on it."""
        variable = self.problem.variables[name]
        columns = self._columns(name, order)
        if not isinstance(variable, Continuous):
            return min(columns, self.zones.get(name, columns))
        points = columns + 1 + most_splits(variable, order)
        return min(points, int(variable.high - variable.low) + 2) if variable.whole else points
