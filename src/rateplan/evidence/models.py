"""The diagnostics of one fitted model, kept so that the documents share them, and refits without an interaction."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.errors import InputError, counted
from rateplan.fitting.cross_validation import CrossValidation
from rateplan.fitting.fit import Fit
from rateplan.fitting.periods import by_period, periods_of
from rateplan.fitting.significance import DROP_COLUMNS
from rateplan.memory import cached_frame
from rateplan.model.model import Model
from rateplan.plan.coverage import Coverage
from rateplan.plan.frames import parts
from rateplan.plan.indicated import Indicated
from rateplan.spec.formula import term_name
from rateplan.tables.table import Table, grid
from rateplan.tables.variables import Variables

MAX_WORK = 1e9  # for one diagnostic in a build, in rows times terms: some seconds
FACTORING_WORK = 1e-3  # of a Cholesky factor, for each cubed parameter


@dataclass(frozen=True, eq=False)
class ModelEvidence:
    """A build leaves out the refits that would take minutes. The `Fit` gives them whatever they take."""

    fit: Fit

    @cached_frame
    def drop_tests(self) -> pd.DataFrame:
        """Empty if `why_no_tests` says why."""
        return pd.DataFrame(columns=DROP_COLUMNS) if self.why_no_tests else self.fit.drop_tests()

    @property
    def why_no_tests(self) -> str | None:
        terms = len(self.fit.spec.formula.terms)
        if self._work(passes=terms, factorings=terms) <= MAX_WORK:
            return None
        return f"The terms are not tested: {self._too_slow(terms, 'drop_tests')}"

    @cached_property
    def cross_validation(self) -> CrossValidation:
        return self.fit.cross_validate()

    @cached_frame
    def associations(self) -> pd.DataFrame:
        return self.fit.associations()

    @cached_frame
    def consistency(self) -> pd.DataFrame:
        """Each period's relativities, with `overall` for all periods and whether the period's interval misses it."""
        column = self.fit.experience.period
        count = len(periods_of(self.fit.filed, column)) if column else 0
        if count and self._work(passes=2, factorings=4 * count) > MAX_WORK:
            raise InputError(self._too_slow(count, "by_period"))
        periods = self.fit.by_period()
        cell = ["table", "cell"]
        overall = by_period(self.fit.filed, {"": self.fit.model} if count else {})[[*cell, "relativity"]]
        frame = periods.merge(overall.rename(columns={"relativity": "overall"}), on=cell)
        return frame.assign(departs=(frame["overall"] < frame["low"]) | (frame["overall"] > frame["high"]))

    def _work(self, passes: int, factorings: int) -> float:
        one_pass = len(self.fit.filed.whole) * len(self.fit.spec.formula.terms)
        filed = self.fit.filed
        dense = filed.penalised.search.small if filed.penalised else filed.parameters  # a large term is kept sparse
        return passes * one_pass + factorings * FACTORING_WORK * dense**2 * filed.parameters

    def _too_slow(self, refits: int, method: str) -> str:
        call = f'rateplan.fit(spec)["{self.fit.model.name}"].{method}()'
        return f"{counted(refits, 'refit')} of a model this large would slow every build. In Python, use {call}."


def without_interaction(variables: Variables, coverage: Coverage, table: Table, fits: Mapping[str, Fit]) -> Array:
    """Each cell's combined factor once the models are fitted again without the table's terms.

    A model from elsewhere cannot be fitted again, so it only loses its adjustments.
    """
    models = tuple(_lacking(fits[each.name], table) if each.name in fits else each for each in coverage.models)
    exact = Indicated(replace(coverage, models=models), variables)
    cells = grid(table.keys, variables)
    mains = [each.name for each in parts(coverage, table)[:-1] if each.name in exact.tables]
    return math.prod((exact.factor(name, cells) for name in mains), start=np.ones(len(table.factors)))


def _lacking(fit: Fit, table: Table) -> Model:
    terms = [term for term in fit.spec.formula.terms if {piece.variable for piece in term} >= table.keys.keys()]
    return fit.without(" + ".join(map(term_name, terms))).loaded_model if terms else fit.loaded_model
