"""Fit one model of a spec, and offer its results."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from rateplan.data.experience import Experience
from rateplan.data.holdout import Folds, Grouping, why_by_is_needed
from rateplan.decimals import Array
from rateplan.errors import InputError, suggest
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.fitting import association, periods, residuals, second_opinion, significance
from rateplan.fitting.adjustments import Adjustment, adjust
from rateplan.fitting.columns import make_curves
from rateplan.fitting.cross_validation import CrossValidation, cross_validate
from rateplan.fitting.estimate import Estimate, Problem, estimate
from rateplan.fitting.families import Family, family_named
from rateplan.fitting.loads import balancing, claim_mix, loads_of, with_loads
from rateplan.fitting.penalised import significance as penalised_significance
from rateplan.fitting.penalised.auto import choose_formula, least_gain
from rateplan.fitting.penalised.credibility import credibility, find_term
from rateplan.fitting.penalised.knots import Knots, knots_for
from rateplan.fitting.sample import Sample, draw_sample
from rateplan.fitting.summary import as_model, describe
from rateplan.model.covariance import FactoredCovariance
from rateplan.model.model import Model, Penalty
from rateplan.plan.frames import Z_95
from rateplan.spec.fitted import FittedSpec
from rateplan.spec.formula import Formula, is_penalised, parse_formula, term_name
from rateplan.tables.table import Table
from rateplan.tables.variables import Continuous, Variables


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A fitted model, with its diagnostics.

    `filed` is the estimate that the plan uses, and `training` the one without the holdout. They are the same object
    unless the spec says `final_fit: all`.
    """

    model: Model
    spec: FittedSpec
    experience: Experience
    offsets: tuple[Table, ...]
    filed: Estimate
    training: Estimate
    holdout: Sample | None
    covered: Array | None
    adjustment: Adjustment | None = None  # of the response, by development, trend and a cap
    loads: dict[str, float] = field(default_factory=dict)  # by what they are for
    offered: dict[str, float] | None = None  # if `auto` chose the terms, the gain of each variable that it weighed
    frequency: Fit | None = None  # of a severity, the fit of the claims that it is per

    def __repr__(self) -> str:
        head = f"{self.model.name}: {self.model.source}\n{self.spec.response} ~ {self.spec.formula.text}"
        figures = ", ".join(f"{name} {value:,.7g}" for name, value in self.statistics.items())
        return "\n".join([head, figures, *self.model.notes, repr(self.coefficients)])

    @property
    def variables(self) -> Variables:
        return self.filed.problem.variables

    @property
    def statistics(self) -> dict[str, float]:
        return self.model.statistics

    @property
    def deviance(self) -> float:
        return self.statistics["deviance"]

    @property
    def null_deviance(self) -> float:
        return self.statistics["null_deviance"]

    @property
    def aic(self) -> float | None:
        return self.statistics.get("aic")

    @property
    def bic(self) -> float | None:
        return self.statistics.get("bic")

    @property
    def dispersion(self) -> float:
        return self.filed.dispersion

    @property
    def parameters(self) -> float:
        return self.model.parameters

    @property
    def formula(self) -> str:
        """As the spec states it or, for `auto`, as it was chosen. It can be pasted into the spec."""
        return self.spec.formula.text

    @property
    def penalties(self) -> pd.DataFrame:
        """For each penalised term: its `strength`, its `effective_parameters` and its `gain`."""
        names = [each.name for each in fields(Penalty)]
        return pd.DataFrame(map(vars, self.model.penalties), columns=names).set_index("term")

    @property
    def gains(self) -> dict[str, float]:
        """Of each penalised term and, under `auto`, of each variable that it chose and found no need to shrink."""
        gains = (self.offered or {}) | {each.term: each.gain for each in self.model.penalties}
        plain = {term_name(term): term[0].variable for term in self.spec.formula.terms if not is_penalised(term)}
        names = {name: plain.get(name, name) for name in map(term_name, self.spec.formula.terms)}
        return {name: gains[key] for name, key in names.items() if key in gains}

    @property
    def left_out(self) -> dict[str, float]:
        """The variables that `auto` weighed and did not choose, with their gains."""
        chosen = self.spec.formula.variables
        return {name: gain for name, gain in (self.offered or {}).items() if name not in chosen}

    @property
    def past_budget(self) -> list[str]:
        """Those of them that gained enough, and were left out to keep within `cells`."""
        return [name for name, gain in self.left_out.items() if gain >= least_gain(self.filed.problem.family)]

    def credibility(self, term: str) -> pd.DataFrame:
        """For each level of a penalised term: `result` = `credibility` × `own` + (1 − `credibility`) × `complement`.

        The term goes by its variable, or by its name in `penalties`.
        """
        return credibility(find_term(self.filed, term), self.filed, self.model, self.spec, self.experience)

    @property
    def aliased(self) -> list[str]:
        """The columns that could not be estimated, and are held at 0."""
        return [term.name for term in self.model.terms if term.aliased]

    @property
    def coefficients(self) -> pd.DataFrame:
        """On the log scale, with 95% intervals. `unscaled_std_error` takes the dispersion as 1."""
        figures = [(term.estimate, term.std_error, term.p_value) for term in self.model.terms]
        frame = pd.DataFrame(np.array(figures, dtype=float), self._names, ["estimate", "std_error", "p_value"])
        margin = Z_95 * frame["std_error"]
        frame["low"] = frame["estimate"] - margin
        frame["high"] = frame["estimate"] + margin
        frame.loc[self.filed.kept, "unscaled_std_error"] = np.sqrt(self.filed.unscaled.diagonal())
        return frame

    @property
    def covariance(self) -> pd.DataFrame:
        if isinstance(self.model.covariance, FactoredCovariance):
            raise InputError(
                "The covariance of so many levels is not held as a matrix. Each table has its `std_error`."
            )
        return pd.DataFrame(self.model.covariance, self._names, self._names, dtype=float)

    @property
    def _names(self) -> pd.Index:
        return pd.Index([term.name for term in self.model.terms], name="term")

    @cached_property
    def losses(self) -> Adjustment:
        """The response claim by claim, through each adjustment, on the rows that the model can use."""
        parts = [self.filed.whole.positions, *([self.holdout.positions] if self.holdout else [])]
        return self.adjustment or adjust(self.spec, self.experience, np.concatenate(parts))

    @property
    def load(self) -> float:
        """What the plan multiplies this model's predictions by, for large losses and unmatched claims."""
        return math.prod(self.loads.values(), start=1.0)

    @cached_property
    def constant_factors(self) -> dict[str, float]:
        """All that the plan multiplies this model by: its loads, and any balancing of its total."""
        return self._constant_factors(attrgetter("filed"))

    @cached_property
    def loaded_model(self) -> Model:
        """The model that the plan holds."""
        return with_loads(self.model, self.constant_factors)

    @cached_property
    def training_model(self) -> Model:
        """The same without the holdout."""
        if self.training is self.filed:
            return self.loaded_model
        return with_loads(as_model(self.model.name, self.training), self._constant_factors(attrgetter("training")))

    def _constant_factors(self, estimate_of: Callable[[Fit], Estimate]) -> dict[str, float]:
        fitted = estimate_of(self)
        mix = claim_mix(fitted, estimate_of(self.frequency), self.experience, self.offsets) if self.frequency else 1.0
        return self.loads | balancing(fitted, mix)

    def beside(self, others: Iterable[Fit]) -> Fit:
        """With its frequency, if it is a severity and that is among the other fits of its coverage."""
        frequency = next((each for each in others if each.spec.response == self.spec.per), None)
        return replace(self, frequency=frequency) if frequency and not self.filed.problem.family.counts else self

    def predict(self, frame: pd.DataFrame) -> pd.Series:
        """The expected response for one unit of exposure, with offset tables and before any load.

        Controls take their own values.
        """
        variables = [self.variables[name] for name in self.filed.sample.risks]
        faults = Faults()
        rows = self.experience.derivations.added(Rows(frame), variables, faults)
        risks = {variable.name: variable.code(rows, faults) for variable in variables}
        faults.raise_any()
        rates = np.exp(self.model.linear_predictor(self.variables, risks)) * np.ones(len(frame))
        for table in self.offsets:
            rates *= table.unrounded(risks)
        return pd.Series(rates, frame.index, name=self.model.name)

    def without(self, terms: str) -> Fit:
        """The fit without some terms, such as `a + b:c`, or the interactions that contain them.

        The penalties keep their strengths.
        """
        own = self.spec.formula.terms
        dropped = parse_formula(terms).terms
        if unknown := [term_name(term) for term in dropped if set(term) not in map(set, own)]:
            hint = suggest(unknown[0], map(term_name, own), "terms")
            raise InputError(f'"{unknown[0]}" is not a term of {self.model.name}. {hint}')
        rest = significance.terms_without(own, dropped)
        spec = self.spec.model_copy(update={"formula": Formula(" + ".join(map(term_name, rest)) or "1", rest)})
        strengths = self.filed.problem.strengths
        return fit_model(self.model.name, spec, self.experience, self.variables, self.offsets, self.covered, strengths)

    def drop_tests(self) -> pd.DataFrame:
        """What each term adds to the model without it. A term is dropped with the interactions that contain it."""
        if self.filed.penalised:
            return penalised_significance.drop_tests(self.filed)
        return significance.drop_tests(self.filed)

    def compare(self, other: Fit) -> pd.Series:
        """Both models' AIC and BIC and, if one is nested in the other, the test of what the larger adds."""
        tests = penalised_significance if self.filed.penalised or other.filed.penalised else significance
        return significance.compare(self.filed, other.filed, tests.nested_test)

    def cross_validate(
        self, folds: int | None = None, *, by: str | Sequence[str] | None = None, seed: int | None = None
    ) -> CrossValidation:
        """The deviance and the Gini index out of fold, on the rows outside the holdout.

        The arguments replace the spec's `folds`. Without either, there are five folds of the holdout's policies.
        """
        experience = self.experience
        grouping = experience.grouping if by is None else Grouping.of([by] if isinstance(by, str) else by)
        if grouping is None:
            example = '`by="policy_id"`'
            raise InputError(f"Cross-validation: {why_by_is_needed(example)}")
        for column in (column for column in grouping.by if not experience.rows.has(column)):
            raise InputError(f'No column "{column}" was read. Name it in the spec: `data: {{policy: {column}}}`.')
        stated = experience.folds
        drawn = Folds(stated.count if folds is None else folds, stated.seed if seed is None else seed)
        policies = grouping.policies(experience.rows, self.training.whole.positions)
        fold_of_row = grouping.folds(experience.rows, drawn)
        return cross_validate(self.model.name, self.training, fold_of_row, self.spec.divisors(experience), policies)

    def to_statsmodels(self) -> Any:
        """The same model fitted by statsmodels to the same rows, as its `GLMResults`. Aliased columns are left out."""
        return second_opinion.fit_with_statsmodels(self.filed, self.spec.response)

    def verify(self) -> second_opinion.Agreement:
        """How closely statsmodels' fit agrees with this one."""
        return second_opinion.agreement(self.filed, self.to_statsmodels())

    def aliasing(self) -> pd.DataFrame:
        """Aliased columns, and columns of different variables whose estimates are correlated beyond 0.9."""
        return association.aliasing(self.filed)

    def associations(self) -> pd.DataFrame:
        """The association of each pair of variables, weighted by exposure, the strongest first."""
        return association.associations(self.filed, self.experience.exposure)

    def residuals(self) -> pd.DataFrame:
        """Residuals, leverage and Cook's distance, by the row's number in the data."""
        return residuals.residuals(self.filed)

    def binned_residuals(self, bins: int = 50) -> pd.DataFrame:
        """Actual against expected in bins of the fitted rate. If the model is right, `residual` is standard normal."""
        return residuals.binned_residuals(self.filed, bins)

    @cached_property
    def period_models(self) -> dict[str, Model]:
        """The model fitted to each `period` alone. There are none unless the data names its period."""
        return periods.period_models(self.filed, self.experience.period)

    def by_period(self) -> pd.DataFrame:
        """Each table's relativities in each period, with 95% intervals. NaN where the period cannot tell."""
        return periods.by_period(self.filed, self.period_models)


def fit_model(
    name: str,
    spec: FittedSpec,
    experience: Experience,
    variables: Variables,
    offsets: Sequence[Table],
    covered: Array | None,
    strengths: dict[str, float] | None = None,
) -> Fit:
    """Fit one model of a spec by maximum likelihood.

    `covered` marks the rows that have its coverage, if not all do. `strengths` has any that are settled, by term.
    """
    family = family_named(spec.family, spec.power, spec.alpha)
    usable, left_out = draw_sample(spec, family, experience, offsets, covered)
    adjustment = adjust(spec, experience, usable.positions) if spec.adjusts else None
    if adjustment:
        usable = replace(usable, y=usable.y * adjustment.scaling(len(experience.rows))[usable.positions])
    learning, holdout = _split(usable, experience)
    sample = usable if experience.final_fit_on_all else learning
    smoothed = [piece.variable for term in spec.formula.terms if is_penalised(term) for piece in term]
    knots = knots_for(smoothed, experience, variables)
    offered = None
    if spec.formula.is_auto:
        every_main = _problem(spec, family, experience, variables, knots, learning)
        formula, offered = choose_formula(every_main, learning, spec)
        spec = spec.model_copy(update={"formula": formula, "cells": None})
        names = [*formula.variables, *(name for table in offsets for name in table.keys)]
        usable = replace(usable, risks={name: usable.risks[name] for name in names})
        learning, holdout = _split(usable, experience)
        sample = usable if experience.final_fit_on_all else learning
    problem = replace(_problem(spec, family, experience, variables, knots, sample), strengths=strengths or {})
    filed = estimate(problem, sample)
    training = filed if sample is learning else estimate(problem, learning)
    left_out["as the holdout"] = len(usable) - len(sample)
    left_out["in levels or cells with no claims"] = len(sample) - len(filed.sample)
    model = describe(as_model(name, filed), filed, spec=spec, experience=experience, offsets=offsets, left_out=left_out)
    if offered is not None:
        model = replace(model, facts=model.facts | {"terms chosen": "by their gains, on the training rows alone"})
    if holdout:
        eta = problem.eta(training.coefficients, holdout)
        deviance = holdout.misfit(training.problem.family, eta).deviance
        on_holdout = {"holdout_deviance": deviance, "holdout_rows": float(len(holdout))}
        model = replace(model, statistics=model.statistics | on_holdout)
    return Fit(
        model=model,
        spec=spec,
        experience=experience,
        offsets=tuple(offsets),
        filed=filed,
        training=training,
        holdout=holdout,
        covered=covered,
        adjustment=adjustment,
        loads=loads_of(spec, experience, adjustment, sample.positions),
        offered=offered,
    )


def _problem(
    spec: FittedSpec, family: Family, data: Experience, variables: Variables, knots: dict[str, Knots], sample: Sample
) -> Problem:
    return Problem(
        terms=spec.formula.terms,
        curves=make_curves(spec.formula, variables, sample.risks),
        variables=variables,
        family=family,
        free_alpha=spec.family == "negative_binomial" and spec.alpha is None,
        rows=data.rows,
        grouping=data.related,
        knots=knots,
        has_rows=_levels_with_rows(spec.formula, variables, sample),
    )


def _levels_with_rows(formula: Formula, variables: Variables, sample: Sample) -> dict[str, Array]:
    """For the variables that a shrunk interaction takes level by level."""
    crossed = (piece for term in formula.terms if len(term) > 1 and is_penalised(term) for piece in term)
    listed = {piece.variable: variables[piece.variable] for piece in crossed if piece.kind != "smooth"}
    return {
        name: np.bincount(sample.risks[name], minlength=len(variable.levels)) > 0
        for name, variable in listed.items()
        if not isinstance(variable, Continuous)
    }


def _split(sample: Sample, experience: Experience) -> tuple[Sample, Sample | None]:
    """The training rows and the holdout, if there is one."""
    if experience.holdout is None:
        return sample, None
    held = experience.holdout[sample.positions]
    if not held.any():
        return sample, None
    if held.all():
        raise InputError("`holdout` takes every row, and leaves none to fit. It names the rows to set aside.")
    return sample.where(~held), sample.where(held)
