"""Setting up a validation: the rows that judge a coverage, or all coverages together, and each plan's rates on them.

No plan rates on a control, so the outcomes are brought to the controls' bases, as losses are trended to one year.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rateplan.compiled import Compiled
from rateplan.decimals import Array
from rateplan.errors import listing
from rateplan.evidence.current_rates import current_rates, has_current
from rateplan.evidence.outcome import Outcome
from rateplan.evidence.validation import Validation
from rateplan.fitting.loads import with_loads
from rateplan.model.model import Model
from rateplan.plan.coverage import Coverage
from rateplan.tables.variables import base_risk, take

if TYPE_CHECKING:
    from rateplan.fitting.cross_validation import CrossValidation

Validations = dict[str | None, Validation]  # by coverage, and under None for several coverages together


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    rows: Array  # positions in the data
    exposure: Array
    actual: Array
    rates: dict[str, Array]  # by plan
    expected: Array  # the indicated rate of the coverages that have an outcome

    def where(self, kept: Array) -> Trial:
        return Trial(
            rows=self.rows[kept],
            exposure=self.exposure[kept],
            actual=self.actual[kept],
            rates={plan: rates[kept] for plan, rates in self.rates.items()},
            expected=self.expected[kept],
        )


def validate(build: Compiled, outcomes: Mapping[str, Outcome]) -> Validations:
    """On the holdout or, if that has none of their rows, on the fitted rows."""
    results: Validations = {}
    for name, judged in _subjects(build, outcomes).items():
        holdout = judged[0].experience.holdout
        on_holdout = holdout is not None and any(holdout[each.rows].any() for each in judged)
        chosen = holdout if on_holdout else None
        trial = _trial(build, name, judged, chosen, _trial_of_filed)
        if trial.actual.any():
            basis = _basis(build, judged, len(trial.rows), on_holdout)
            results[name] = replace(_validation(build, name, judged, trial, basis), on_holdout=on_holdout)
    return results


def validate_out_of_fold(
    build: Compiled, outcomes: Mapping[str, Outcome], crossed: Mapping[str, CrossValidation]
) -> Validations:
    """The indicated rates of the rows outside the holdout, each from the models that did not see its fold."""
    experience = build.experience
    assert experience
    assert experience.grouping
    folds = experience.grouping.folds(experience.rows, experience.folds)
    chosen = None if experience.holdout is None else ~experience.holdout

    def out_of_fold(build: Compiled, outcome: Outcome) -> Trial:
        rates = np.empty(len(outcome.rows))
        for fold in range(experience.folds.count):
            models = [
                with_loads(crossed[each.name].models[fold], build.fits[each.name].constant_factors)
                if each.name in crossed
                else each
                for each in outcome.models
            ]
            rates[folds[outcome.rows] == fold] = _indicated(outcome.among(folds == fold), models)
        return replace(_trial_of_models(build, outcome), rates={"indicated": rates}, expected=rates)

    results: Validations = {}
    for name, judged in _subjects(build, outcomes).items():
        is_fitted = any(model.name in crossed for each in judged for model in each.models)
        if not is_fitted or (name is None and len(judged) < len(build.plan.coverages)):
            continue
        trial = _trial(build, name, judged, chosen, out_of_fold)
        if trial.actual.any():
            basis = (
                f"The {len(trial.rows):,} rows{'' if chosen is None else ' outside the holdout'} were split into "
                f"{experience.folds.count} folds. Each fold is rated by the models fitted again on the other folds."
            )
            results[name] = _validation(build, name, judged, trial, basis, folds)
    return results


def _subjects(build: Compiled, outcomes: Mapping[str, Outcome]) -> dict[str | None, list[Outcome]]:
    """Each coverage whose outcome is predicted and, before them, those whose outcomes can be added up."""
    alone: dict[str | None, list[Outcome]] = {
        name: [each] for name, each in outcomes.items() if each.models or each.judges_plan
    }
    whole = [each for each in outcomes.values() if each.judges_rate]
    if len(whole) < (1 if has_current(build) else 2) or len(build.plan.coverages) == 1 or not _add_up(build, whole):
        return alone
    return {None: whole} | alone


def _add_up(build: Compiled, outcomes: Sequence[Outcome]) -> bool:
    """Whether the outcomes are of one kind and per one exposure, and the data can rate the other coverages."""
    experience = outcomes[0].experience
    exposure = np.zeros(len(experience.rows))
    for each in outcomes:
        exposure[each.rows] = each.exposure
    is_alike = all(each.name == outcomes[0].name and (exposure[each.rows] == each.exposure).all() for each in outcomes)
    return is_alike and all(
        experience.tells(coverage) and all(table.keys.keys() <= experience.risks.keys() for table in coverage.tables)
        for coverage in _unjudged(build, outcomes)
    )


def _unjudged(build: Compiled, outcomes: Sequence[Outcome]) -> list[Coverage]:
    judged = {each.coverage.name for each in outcomes}
    return [coverage for coverage in build.plan.coverages if coverage.name not in judged]


def _trial(
    build: Compiled,
    coverage: str | None,
    outcomes: Sequence[Outcome],
    chosen: Array | None,
    of_one: Callable[[Compiled, Outcome], Trial],
) -> Trial:
    trials = [of_one(build, each if chosen is None else each.among(chosen)) for each in outcomes]
    return trials[0] if coverage else _together(build, outcomes, trials)


def _indicated(outcome: Outcome, models: Sequence[Model]) -> Array:
    controls = {name: code for name, code in base_risk(outcome.variables).items() if not outcome.variables[name].rated}
    return outcome.rates(models, outcome.risks | controls)


def _trial_of_models(build: Compiled, outcome: Outcome) -> Trial:
    models = [build.fits[each.name].training_model if each.name in build.fits else each for each in outcome.models]
    rates = _indicated(outcome, models)
    has_controls = not all(variable.rated for variable in outcome.variables.values())
    actual = outcome.actual * rates / outcome.rates(models, outcome.risks) if has_controls else outcome.actual
    return Trial(
        rows=outcome.rows, exposure=outcome.exposure, actual=actual, rates={"indicated": rates}, expected=rates
    )


def _trial_of_filed(build: Compiled, outcome: Outcome) -> Trial:
    trial = _trial_of_models(build, outcome)
    if not outcome.judges_rate:
        return trial
    filed = _without_holdout(build, outcome.coverage).rates(outcome.risks) * np.ones(len(outcome.rows))
    return replace(trial, rates=trial.rates | {"filed": filed})


def _without_holdout(build: Compiled, filed: Coverage) -> Coverage:
    """The coverage as it would be filed had its models not seen the holdout. A table that does not change stays."""
    if build.training_plan is None:
        return filed
    coverage = build.training_plan.coverage(filed.name)
    for table in filed.tables:
        current = build.current_factors(filed.name, table)
        if current is not None and (np.abs(current - table.array()) <= 0.5 * 10.0**-table.decimals).all():
            coverage = coverage.with_table(table)
    return coverage


def _together(build: Compiled, outcomes: Sequence[Outcome], trials: Sequence[Trial]) -> Trial:
    """The sum over coverages, in the rows that judge each coverage that they have.

    A coverage with no outcome is in the current premium, so it is added to the filed rates. The indicated rates,
    which lack it, are then not compared.
    """
    experience = outcomes[0].experience
    variables = build.plan.variables
    count = len(experience.rows)
    exposure = np.zeros(count)
    is_whole = np.ones(count, dtype=bool)
    for outcome, trial in zip(outcomes, trials, strict=True):
        exposure[trial.rows] = trial.exposure
        covered = experience.covered(outcome.coverage, variables)
        is_settled = np.zeros(count, dtype=bool) if covered is None else ~covered
        is_settled[trial.rows] = True
        is_whole &= is_settled
    rows = np.flatnonzero(is_whole & (exposure > 0))

    def added(part: Callable[[Trial], Array]) -> Array:
        total = np.zeros(count)
        for trial in trials:
            total[trial.rows] += part(trial)
        return total[rows]

    expected = added(lambda trial: trial.expected)
    rates = {"indicated": expected}
    if "filed" in trials[0].rates:
        rates["filed"] = added(lambda trial: trial.rates["filed"])
    for coverage in _unjudged(build, outcomes):
        covered = experience.covered(coverage, variables)
        filed = _without_holdout(build, coverage).rates(take(experience.risks, rows))
        rates = {"filed": rates["filed"] + (filed if covered is None else filed * covered[rows])}
    actual = added(lambda trial: trial.actual)
    return Trial(rows=rows, exposure=exposure[rows], actual=actual, rates=rates, expected=expected)


def _validation(
    build: Compiled,
    coverage: str | None,
    outcomes: Sequence[Outcome],
    trial: Trial,
    basis: str,
    folds: Array | None = None,
) -> Validation:
    sentences = [basis]
    if coverage is None and (unjudged := _unjudged(build, outcomes)):
        names = listing(each.title or each.name for each in unjudged)
        sentences.append(f"The rates include {names}, whose {outcomes[0].name} are not counted.")
    if has_current(build) and outcomes[0].judges_rate:
        trial, remark = _with_current(trial, current_rates(build, coverage, trial.rows))
        sentences.append(remark)
    grouping = outcomes[0].experience.related
    return Validation(
        outcome=outcomes[0].name,
        basis=" ".join(filter(None, sentences)),
        exposure=trial.exposure,
        actual=trial.actual,
        rates=trial.rates,
        actual_to_expected=float(trial.actual.sum() / (trial.exposure @ trial.expected)),
        by=grouping.by,
        policies=grouping.policies(outcomes[0].experience.rows, trial.rows),
        folds=None if folds is None else folds[trial.rows],
    )


def _with_current(trial: Trial, current: Array | str) -> tuple[Trial, str]:
    """All plans are judged on the same rows, so those with no current rate are left out. The remark counts them."""
    if isinstance(current, str):
        return trial, current
    rated = current > 0
    if not trial.actual[rated].any():
        return trial, "The current rates are not compared, since no row with a claim has one."
    trial = replace(trial, rates=trial.rates | {"current": current})
    if rated.all():
        return trial, ""
    return trial.where(rated), f"Rows with no current rate ({np.count_nonzero(~rated):,}) are left out."


def _basis(build: Compiled, outcomes: Sequence[Outcome], count: int, on_holdout: bool) -> str:
    rows = f"{count:,} rows"
    if not all(each.models and all(model.name in build.fits for model in each.models) for each in outcomes):
        chosen = f"the {rows} that the spec sets aside" if on_holdout else f"all {rows} of the data"
        return f"Measured on {chosen}. The rates were made elsewhere, and may have been fitted on these rows."
    if not on_holdout:
        basis = f"Measured on the {rows} that the models were fitted on, which flatters them. No rows were set aside."
        is_shrunk = any(model.penalties for each in outcomes for model in each.models)
        return f"{basis} Where many thin levels are shrunk, it flatters them greatly." if is_shrunk else basis
    if outcomes[0].experience.final_fit_on_all:
        return (
            f"The filed models were fitted on all rows. So this measures a second fit, made without {rows} and tested "
            "on them. For the filed plan, the same selections are made on that fit, and a table that does not change "
            "from the current plan stands as it is."
        )
    return f"Measured on the holdout: {rows} that were set aside. The filed models were fitted on the other rows."
