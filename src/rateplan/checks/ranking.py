"""A proposed plan that tells good risks from bad less well than the current one does."""

from collections.abc import Iterator

import numpy as np

from rateplan.checks.finding import Finding, premium_share
from rateplan.evidence.current_rates import has_current
from rateplan.evidence.diagnosis import Diagnosis
from rateplan.evidence.validation import NEGLIGIBLE


def worse_ranking(diagnosis: Diagnosis) -> Iterator[Finding]:
    """The whole 95% interval of the difference in the Gini index must lie below zero.

    What is at stake is the premium that the proposed plan moves between risks.
    """
    build = diagnosis.build
    for coverage, validation in diagnosis.validations.items() if has_current(build) else ():
        if not validation.rates.keys() >= {"filed", "current"}:
            continue
        difference = validation.gini_differences.to_dict("index")["filed", "current"]
        if difference["high"] < 0 and difference["difference"] < -NEGLIGIBLE:
            rows = "the holdout" if validation.on_holdout else "the data"
            message = (
                f"On {rows}, the proposed plan sorts risks worse than the current one. Its Gini index is "
                f"{validation.gini['filed']:.3f} against {validation.gini['current']:.3f}, and the 95% interval of "
                f"the difference is {difference['low']:+.3f} to {difference['high']:+.3f}."
            )
            filed, current = (validation.exposure * validation.rates[plan] for plan in ("filed", "current"))
            moved = float(np.abs(filed / filed.sum() - current / current.sum()).sum())
            yield Finding(
                message=message, stake=moved * premium_share(build, coverage), coverage=coverage, topic=coverage
            )
