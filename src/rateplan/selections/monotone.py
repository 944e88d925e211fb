"""Make a table rise or fall throughout, by isotonic regression."""

from functools import partial

import numpy as np

from rateplan.decimals import Array
from rateplan.plan.frames import combined
from rateplan.selections.ordered_lines import by_line, variable_to_follow
from rateplan.selections.subject import Selected, Subject
from rateplan.spec.revision import SelectionSpec


def monotone(subject: Subject, selection: SelectionSpec) -> Selected:
    """In an interaction it is the combined factor that is made monotone, by moving the adjustment."""
    name = variable_to_follow(subject, selection)
    whole = np.log(combined(subject.plan.variables, subject.coverage, subject.table, "selected", of=name))
    is_main = len(subject.table.keys) == 1
    shaper = _pooled_and_rebased if is_main and not subject.table.typed else _pooled_on_either_side
    shaped = by_line(subject, name, whole, partial(shaper, selection.monotone == "increasing"))
    what = "Made" if is_main else "The combined factor, before rounding, made"
    return Selected(subject.factors * np.exp(shaped - whole), f"{what} monotone {selection.monotone} in {name}.")


def _pooled_and_rebased(rises: bool, logs: Array, weights: Array, anchors: Array) -> Array:
    """The base is pooled like any level and then put back, so that the choice of base changes no premium."""
    pooled = _pooled(rises, logs, weights)
    return pooled + float((logs - pooled)[anchors].sum())


def _pooled_on_either_side(rises: bool, logs: Array, weights: Array, anchors: Array) -> Array:
    """The base's factor is given, by the actuary or by a main table, and nothing crosses it."""
    if not anchors.any():
        return _pooled(rises, logs, weights)
    base = int(anchors.argmax())
    before = _pooled(rises, logs[:base], weights[:base])
    after = _pooled(rises, logs[base + 1 :], weights[base + 1 :])
    hold_before, hold_after = (np.minimum, np.maximum) if rises else (np.maximum, np.minimum)
    return np.concatenate([hold_before(before, logs[base]), [logs[base]], hold_after(after, logs[base])])


def _pooled(rises: bool, logs: Array, weights: Array) -> Array:
    """Neighbours that are out of order take the weighted average of their factors."""
    from scipy.optimize import isotonic_regression

    return np.log(isotonic_regression(np.exp(logs), weights=weights, increasing=rises).x) if len(logs) else logs
