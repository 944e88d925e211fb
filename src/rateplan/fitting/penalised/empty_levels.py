"""The factor of a credible level with no rows, such as that for new values.

The fit leaves it at the plain average of the levels' logs. Among a few levels, one small and extreme class can drag
that far from where nearly all of the business is. The data has no say in such a level, so moving it changes no fit.
"""

import numpy as np

from rateplan.decimals import Array
from rateplan.fitting.estimate import Estimate

TAIL = 0.05  # of the exposure, at each end, whose factors a level with no rows may not pass


def with_empty_levels_held(fitted: Estimate) -> Array:
    """The coefficients, with those of such levels held among the factors of the bulk of the exposure."""
    coefficients = fitted.coefficients.copy()
    sample = fitted.sample
    start = len(fitted.problem.plain_columns)
    for term in fitted.problem.penalised:
        own = coefficients[start : start + term.size]
        start += term.size
        if term.kind != "credible" or term.margins[0].knots:
            continue
        codes = sample.risks[term.names[0]]
        is_empty = np.bincount(codes, minlength=term.size) == 0
        if is_empty.any():
            exposure = np.bincount(codes, sample.weights * np.exp(sample.offset), term.size)
            bounds = np.quantile(own, [TAIL, 1 - TAIL], weights=exposure, method="inverted_cdf")
            own[is_empty] = own[is_empty].clip(*bounds)
    return coefficients
