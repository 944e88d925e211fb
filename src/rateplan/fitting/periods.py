"""A model fitted to each period alone, to show whether its relativities hold from one to the next."""

import itertools
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.files.cells import natural_order
from rateplan.fitting.estimate import Estimate, estimate
from rateplan.fitting.summary import as_model
from rateplan.model.model import Model
from rateplan.plan.coverage import Coverage
from rateplan.plan.frames import interval
from rateplan.plan.indicated import Indicated
from rateplan.tables.table import grid
from rateplan.tables.variables import Continuous, Key, Risks, Variable, Variables

MAX_PERIODS = 120
CURVE_QUANTILES = (0.05, 0.25, 0.75, 0.95)


def periods_of(fitted: Estimate, column: str) -> list[str]:
    codes, texts = fitted.problem.rows.distinct(column)
    present = np.flatnonzero(np.bincount(codes[fitted.whole.positions]))
    return list(natural_order(set(filter(None, (texts[code] for code in present)))))


def period_models(fitted: Estimate, column: str | None) -> dict[str, Model]:
    """By period, in order. A period that is too thin to fit is absent."""
    if column is None:
        return {}
    problem = fitted.problem
    periods = periods_of(fitted, column)
    if len(periods) > MAX_PERIODS:
        raise InputError(f"{column} has {len(periods):,} periods, and the limit is {MAX_PERIODS}. Use the year.")
    codes, texts = problem.rows.distinct(column)
    constant = {name for name, variable in problem.variables.items() if variable.column == column}
    terms = tuple(term for term in problem.terms if not any(piece.variable in constant for piece in term))
    problem = replace(problem, terms=terms, free_alpha=False)
    models = {}
    for period in periods:
        spellings = np.array([text == period for text in texts])
        sample = fitted.whole.where(spellings[codes[fitted.whole.positions]])
        with suppress(InputError):
            models[period] = as_model(period, estimate(problem, sample))
    return models


def by_period(fitted: Estimate, models: dict[str, Model]) -> pd.DataFrame:
    variables = fitted.problem.variables
    rows: list[tuple[object, ...]] = []
    keys = {name: _keys(variables[name], values) for name, values in fitted.whole.risks.items()} if models else {}
    for period, model in models.items():
        exact = Indicated(Coverage(models=(model,)), variables)
        for table, names in exact.tables.items():
            cells = grid({name: keys[name] for name in names}, variables)
            factors = np.where(_estimated(model, variables, cells), exact.factor(table, cells), np.nan)
            low, high = interval(factors, exact.std_error([table], cells))
            labels = itertools.product(*(map(variables[name].label, keys[name]) for name in names))
            for label, *figures in zip(labels, factors.tolist(), low.tolist(), high.tolist(), strict=True):
                rows.append((table, ", ".join(label), period, *figures))
    return pd.DataFrame(rows, columns=["table", "cell", "period", "relativity", "low", "high"])


def _keys(variable: Variable, values: Array) -> tuple[Key, ...]:
    """Its levels, or its base and a few round amounts across the data."""
    if not isinstance(variable, Continuous):
        return variable.levels
    rounded = [float(f"{at:.2g}") for at in np.quantile(values, CURVE_QUANTILES)]
    return tuple(sorted({variable.base, *np.clip(rounded, variable.low, variable.high).tolist()}))


def _estimated(model: Model, variables: Variables, cells: Risks) -> Array:
    """Which cells have a known relativity. As a ratio, it needs an estimate for both the cell and the base."""
    estimated = np.ones(len(next(iter(cells.values()))), dtype=bool)
    for gap in model.gaps:
        if gap.cell.keys() <= cells.keys():
            off_base = {name: level for name, level in gap.cell.items() if level != variables[name].base}
            matches = [cells[name] == variables[name].codes([level]) for name, level in off_base.items()]
            estimated &= ~np.all(matches, axis=0)
    return estimated
