"""A segment of the data whose claims are far from what the models expect, which shows a term that they lack.

The test is of the quasi-Poisson deviance. Its limit is Bonferroni's, over every segment that the search could
have named, so that a correct model is rarely flagged however many variables it has.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import NormalDist

import numpy as np

from rateplan.checks.finding import Finding, money, premium_share
from rateplan.compiled import Compiled
from rateplan.decimals import Array
from rateplan.evidence.diagnosis import Diagnosis
from rateplan.evidence.outcome import Outcome, find_outcome
from rateplan.plan.coverage import Coverage
from rateplan.segments.criteria import Segment, describe, keys_where_rated
from rateplan.segments.sample import ACTUAL, EXPECTED, Sample
from rateplan.segments.search import Search
from rateplan.spec.fitted import COUNT_FAMILIES
from rateplan.spec.penalised_terms import is_prohibited
from rateplan.tables.variables import Variable

FALSE_ALARMS = 0.01  # the chance of any flag on a correct plan
FAR = 1.15  # how many-fold the actual must differ from the expected
LEAST_SCORE = 3.5  # standard errors, for a segment to be tested in full
MAX_SEARCHED = 60_000  # rows
MAX_TESTED = 10  # segments
MAX_FLAGGED = 3  # for one coverage


@dataclass(frozen=True)
class _Deviance:
    dispersion: float

    def strength(self, sums: Array) -> Array:
        """The signed root of the scaled deviance, which is in standard errors."""
        actual = np.maximum(sums[ACTUAL], 1e-9 * self.dispersion)
        expected = np.maximum(sums[EXPECTED], 1e-9 * self.dispersion)
        deviance = 2 * np.abs(actual * np.log(actual / expected) - (actual - expected))
        return np.asarray(np.sign(actual - expected) * np.sqrt(deviance / self.dispersion))

    def chance(self, sums: Array) -> float:
        return 0.5

    def is_notable(self, sums: Array) -> Array:
        is_far = (sums[ACTUAL] > FAR * sums[EXPECTED]) | (FAR * sums[ACTUAL] < sums[EXPECTED])
        return np.asarray(is_far & (sums[EXPECTED] > 0) & (np.abs(self.strength(sums)) > LEAST_SCORE))


def far_from_expected(diagnosis: Diagnosis) -> Iterator[Finding]:
    build = diagnosis.build
    outcomes = [outcome for each in build.plan.coverages if (outcome := _outcome(build, each))]
    for outcome in outcomes:
        yield from islice(_findings(build, outcome, FALSE_ALARMS / len(outcomes)), MAX_FLAGGED)


def _outcome(build: Compiled, coverage: Coverage) -> Outcome | None:
    """A fitted frequency is judged alone, since counts tell most. A fit answers only for the tables in its offset."""
    fitted = {model.name: build.spec.fitted[model.name] for model in coverage.models if model.name in build.fits}
    counts = {name: each for name, each in fitted.items() if each.family in COUNT_FAMILIES}
    if fitted and (counts or len(fitted) == len(coverage.models)):
        judged = counts or fitted
        offsets = {build.plan.find_table(name, coverage.given).name for each in judged.values() for name in each.offset}
        coverage = replace(
            coverage,
            models=tuple(model for model in coverage.models if model.name in judged),
            given=tuple(table for table in coverage.given if table.name in offsets),
        )
    outcome = find_outcome(build, coverage)
    return outcome if outcome and outcome.expected is not None else None


def _findings(build: Compiled, outcome: Outcome, level: float) -> Iterator[Finding]:
    assert outcome.expected is not None
    actual = outcome.actual
    expected = outcome.expected * actual.sum() / outcome.expected.sum()
    variables = {name: each for name, each in outcome.variables.items() if _is_searched(build, outcome, each)}
    risks = {name: keys_where_rated(each, outcome.risks[name], True) for name, each in variables.items()}
    sample = Sample(risks, np.array([np.ones(len(actual)), expected, actual])).thinned(MAX_SEARCHED)
    dispersion = max(float(((actual - expected) ** 2).sum() / actual.sum()), _least_dispersion(outcome))
    search = Search(variables=variables, sample=sample, measure=_Deviance(dispersion), with_triples=False)
    if not search.segments:
        return
    limit = -NormalDist().inv_cdf(level / 2 / search.tests)
    policies = outcome.experience.related.policies(outcome.experience.rows, outcome.rows)
    dispersion = max(dispersion, float((policies.total(actual - expected) ** 2).sum() / actual.sum()))
    for segment in search.segments[:MAX_TESTED]:
        inside = np.logical_and.reduce([each.holds(risks[each.variable]) for each in segment])
        sums = np.array([inside.sum(), expected[inside].sum(), actual[inside].sum()])
        residuals = policies.total((actual - expected) * inside)
        own = (residuals**2).sum() / max(sums[ACTUAL], sums[EXPECTED])  # one wild policy is not a segment
        measure = _Deviance(max(dispersion, own))
        if measure.is_notable(sums) and abs(measure.strength(sums)) > limit:
            yield _finding(build, outcome, segment, sums[ACTUAL], sums[EXPECTED])


def _is_searched(build: Compiled, outcome: Outcome, variable: Variable) -> bool:
    """Zones are cut from these same claims, so the lowest would look light. What is prohibited cannot be acted on."""
    name = variable.name
    if not variable.rated or name not in outcome.experience.risks:
        return False
    return all(each.name != name for each in build.plan.zonings) and not is_prohibited(build.spec, name)


def _least_dispersion(outcome: Outcome) -> float:
    """Counts vary at least as Poisson's do."""
    return 1.0 if outcome.name == "claims" else 1e-9 * float(outcome.actual.sum())


def _finding(build: Compiled, outcome: Outcome, segment: Segment, actual: float, expected: float) -> Finding:
    if outcome.name == "claims":
        figures = f"{actual:,.0f} claims where {expected:,.0f}"
    else:
        figures = f"losses of {money(build, actual)} where {money(build, expected)}"
    message = (
        f"The data has {figures} are expected, which is {abs(actual / expected - 1):.0%} "
        f"{'more' if actual > expected else 'less'} and beyond chance. These risks may be "
        f"{'under' if actual > expected else 'over'}priced."
    )
    coverage = outcome.coverage.name
    return Finding(
        message=message,
        stake=premium_share(build, coverage) * abs(actual - expected) / outcome.actual.sum(),
        coverage=coverage,
        cell=describe(segment, outcome.variables),
        topic=segment,
    )
