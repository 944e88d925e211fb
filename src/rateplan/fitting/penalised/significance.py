"""Tests of the terms of a penalised model, each by a refit without it at the same strengths."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rateplan.fitting.estimate import Estimate, estimate
from rateplan.fitting.penalised.search import DEVIANCE_TOLERANCE
from rateplan.fitting.significance import DROP_COLUMNS
from rateplan.spec.formula import FormulaTerm, is_penalised, term_name


def drop_tests(fitted: Estimate) -> pd.DataFrame:
    """A term is dropped with the interactions that hold all of its variables."""
    terms = fitted.problem.terms
    rows = []
    for term in terms:
        own = {piece.variable for piece in term}
        along = [other for other in terms if own < {piece.variable for piece in other}]
        figures = _test(fitted, [term, *along])
        rows.append({"term": term_name(term), **figures, "dropped_with": ", ".join(map(term_name, along))})
    return pd.DataFrame(rows, columns=["term", *DROP_COLUMNS]).set_index("term")


def nested_test(first: Estimate, second: Estimate) -> dict[str, float] | None:
    """The test of what the larger model adds. None unless it has all of the other's terms."""
    small, large = sorted((first, second), key=lambda each: len(each.problem.terms))
    smaller = set(map(frozenset, small.problem.terms))
    added = [term for term in large.problem.terms if frozenset(term) not in smaller]
    is_nested = large.penalised and len(large.problem.terms) == len(smaller) + len(added)
    return _test(large, added) if is_nested and added else None


def _test(fitted: Estimate, dropped: Sequence[FormulaTerm]) -> dict[str, float]:
    """One penalised term is tested as a variance of 0, by twice its gain. Several go by their fall in deviance.

    A variance cannot be negative, so under that hypothesis half of the gains are 0, and the rest are chi-square.
    """
    assert fitted.penalised
    deviance, parameters = _without(fitted, dropped)
    added = max(fitted.effective_parameters - parameters, 0.0)
    drop = max(deviance - fitted.misfit.deviance, 0.0)
    scaled = drop / fitted.dispersion
    p_value = chdtrc(max(added, 1), scaled)
    if len(dropped) == 1 and is_penalised(dropped[0]):
        gain = next(each.gain for each in fitted.penalised.penalties if each.term == term_name(dropped[0]))
        p_value = chdtrc(1, 2 * gain) / 2 if gain > 0 else 1.0
    return {
        "parameters": added,
        "deviance_drop": drop,
        "deviance_drop_pct": 100 * drop / (deviance or np.nan),
        "statistic": scaled,
        "p_value": p_value,
        "aic_change": 2 * added - scaled,
        "bic_change": np.log(len(fitted.sample)) * added - scaled,
        "dispersion": fitted.dispersion,
        "scaled_p_value": p_value,
    }


def _without(fitted: Estimate, dropped: Sequence[FormulaTerm]) -> tuple[float, float]:
    """The deviance and the effective parameters."""
    assert fitted.penalised
    if all(map(is_penalised, dropped)):
        is_dropped = np.array([term.pieces in dropped for term in fitted.penalised.terms])
        search = fitted.penalised.search.without(is_dropped, DEVIANCE_TOLERANCE * fitted.dispersion)
        deviance = fitted.sample.misfit(search.family, fitted.merged.original_eta(search.eta)).deviance
        return deviance, search.effective_parameters
    rest = tuple(term for term in fitted.problem.terms if term not in dropped)
    smaller = estimate(replace(fitted.problem, terms=rest, free_alpha=False), fitted.whole)
    return smaller.misfit.deviance, smaller.effective_parameters
