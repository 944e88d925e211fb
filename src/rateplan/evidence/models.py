"""The diagnostics of one fitted model, kept so that the documents share them, and refits without an interaction."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rateplan.fitting.columns import term_name
from rateplan.fitting.fit import Fit
from rateplan.fitting.periods import by_period
from rateplan.plan.coverage import Coverage
from rateplan.plan.decimals import Array
from rateplan.plan.frames import parts
from rateplan.plan.lowering import Indicated
from rateplan.plan.model import Model
from rateplan.plan.tables import Table, grid
from rateplan.plan.variables import Variables


@dataclass(frozen=True, eq=False)
class ModelEvidence:
    fit: Fit

    @cached_property
    def drop_tests(self) -> pd.DataFrame:
        return self.fit.drop_tests()

    @cached_property
    def associations(self) -> pd.DataFrame:
        return self.fit.associations()

    @cached_property
    def consistency(self) -> pd.DataFrame:
        """Each period's relativities, with `overall` for all periods and whether the period's interval misses it."""
        periods, cell = self.fit.by_period(), ["table", "cell"]
        overall = by_period(self.fit.filed, {"": self.fit.model})[[*cell, "relativity"]]
        frame = periods.merge(overall.rename(columns={"relativity": "overall"}), on=cell)
        return frame.assign(departs=(frame["overall"] < frame["low"]) | (frame["overall"] > frame["high"]))


def without_interaction(variables: Variables, coverage: Coverage, table: Table, fits: Mapping[str, Fit]) -> Array:
    """Each cell's combined factor once the models are fitted again without the table's terms.

    A model from elsewhere cannot be fitted again, so it only loses its adjustments.
    """
    models = tuple(_lacking(fits[each.name], table) if each.name in fits else each for each in coverage.models)
    exact, cells = Indicated(replace(coverage, models=models), variables), grid(table.keys, variables)
    mains = [each.name for each in parts(coverage, table)[:-1] if each.name in exact.tables]
    return math.prod((exact.factor(name, cells) for name in mains), start=np.ones(len(table.factors)))


def _lacking(fit: Fit, table: Table) -> Model:
    terms = [term for term in fit.spec.formula.terms if {piece.variable for piece in term} >= table.keys.keys()]
    return fit.without(" + ".join(map(term_name, terms))).model if terms else fit.model
