"""Imported models against the spec's data. A gross misfit means that an export was misread, or is of another book."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.checks.finding import Finding, premium_share
from rateplan.compiled import Compiled
from rateplan.decimals import Array
from rateplan.evidence.diagnosis import Diagnosis
from rateplan.evidence.outcome import Outcome, find_outcome
from rateplan.model.model import Model
from rateplan.plan.coverage import Coverage
from rateplan.tables.coarse_labels import coarse_labels

MISFIT = "misfit"
GROSS = 1.5  # how many-fold the actual must differ from the predicted
STANDARD_ERRORS = 4  # and how far beyond chance
BASE_RATE = "base rate"  # in place of a table


def misfits(diagnosis: Diagnosis) -> Iterator[Finding]:
    build = diagnosis.build
    for coverage in build.plan.coverages:
        outcome = _outcome(build, coverage)
        if outcome is None or outcome.expected is None:
            continue
        share = premium_share(build, coverage.name)
        subject = " with ".join(model.name for model in outcome.models)
        ratio = outcome.actual.sum() / outcome.expected.sum()
        if _gross_ratios(outcome.actual, outcome.expected, np.zeros(len(outcome.rows))).size:
            message = (
                f"The data has {ratio:.3g} times the {outcome.name} that {subject} predicts. "
                "See to its link, offset, intercept and unit of exposure."
            )
            if outcome.name == "claims":
                message += " If it predicts losses, name their column as `data.losses`."
            yield Finding(
                message=message,
                stake=share * max(ratio - 1, 1),
                coverage=coverage.name,
                table=BASE_RATE,
                cell="all risks",
                topic=coverage.name,
            )
        for name in (name for name in outcome.experience.risks if outcome.variables[name].rated):
            labels = coarse_labels(outcome.variables[name], outcome.risks[name])
            ratios = _gross_ratios(outcome.actual, outcome.expected * ratio, labels)
            if ratios.size:
                message = (
                    f"The data has {ratios.iloc[0]:.3g} times the {outcome.name} that {subject} predicts here, "
                    "once their totals agree. See to the levels, their order and the offset."
                )
                cell = str(ratios.index[0])
                inside = labels == cell
                gap = abs(outcome.actual[inside].sum() - ratio * outcome.expected[inside].sum()) / outcome.actual.sum()
                yield Finding(
                    message=message,
                    stake=share * gap,
                    coverage=coverage.name,
                    table=name,
                    cell=cell,
                    topic=coverage.name,
                )


def _outcome(build: Compiled, coverage: Coverage) -> Outcome | None:
    """Where the data has only claims and no export states its family, the model nearest to them is the frequency."""
    imported = [model for model in coverage.models if model.name not in build.spec.fitted]
    outcome = find_outcome(build, coverage) if imported else None
    if outcome is None:
        return None
    if outcome.models or outcome.name != "claims":
        return outcome if any(model in imported for model in outcome.models) else None
    known = outcome.experience.risks.keys() | {name for name, each in outcome.variables.items() if not each.rated}

    def distance(model: Model) -> float:
        predicted = outcome.exposure * outcome.rates([model], outcome.risks)
        return float(abs(np.log(outcome.actual.sum() / predicted.sum())))

    candidates = [model for model in imported if _may_count_claims(model) and model.variables <= known]
    return replace(outcome, models=(min(candidates, key=distance),)) if candidates else None


def _may_count_claims(model: Model) -> bool:
    return model.is_of_counts or not model.facts.get("family")


def _gross_ratios(actual: Array, expected: Array, groups: Array) -> pd.Series:
    """Actual over expected in each group where they differ grossly, the furthest first.

    Chance is judged by the rows' scatter within their groups: the group's own, or that of all if it is greater.
    """
    sums = pd.DataFrame({"actual": actual, "expected": expected}).groupby(groups).sum()
    ratios = sums["actual"] / sums["expected"]
    residuals = actual - expected * pd.Series(groups).map(ratios).to_numpy()
    own = pd.Series(residuals**2).groupby(groups).sum()
    typical_claim = max(own.sum() / actual.sum(), 1)
    variance = np.maximum(own, typical_claim * sums.max(axis=1))
    is_beyond_chance = (sums["actual"] - sums["expected"]) ** 2 > STANDARD_ERRORS**2 * variance
    gross = ratios[is_beyond_chance & ((ratios > GROSS) | (ratios < 1 / GROSS))]
    return gross.sort_values(key=lambda each: -np.abs(np.log(each.clip(lower=1e-9))))
