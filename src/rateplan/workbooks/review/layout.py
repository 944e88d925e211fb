"""What the writer and the reader of a review workbook agree on: the headers, and which plan a file is of.

On a table's sheet, a hidden column holds each factor as it was sent. Its cells move with their rows.
"""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from rateplan.errors import InputError
from rateplan.plan.plan import Plan
from rateplan.tables.table import Keys, grid
from rateplan.tables.variables import Continuous

COVERAGE = "Coverage"
INDICATED = "Indicated"
SELECTED = "Selected"
REASON = "Reason"
AS_SENT = "As sent"
COMBINED = "Combined"
SURCHARGE = "Credit or surcharge"
CHANGE = "Change"
IMPACT = "Premium impact"
CURRENT = "Current"
CURRENT_COMBINED = "Current combined"
PREMIUM = "Premium"
ROW_NUMBER = "Row"
FLAGS = "Flags"
EVIDENCE = ("Exposure", "Claims", "One-way", "Actual to expected", CURRENT, CURRENT_COMBINED, "Low", "High", PREMIUM)
FOR_READING = (*EVIDENCE, COMBINED, SURCHARGE, CHANGE, IMPACT, ROW_NUMBER, FLAGS)
MATRIX_NOTE = "Type changes on the table's own sheet."
ADJUSTMENTS = "Adjustments"
SHOWN_PRECISION = 0.00051  # half of the last decimal that a factor or a percentage shows
TOLERANCE = 1e-6  # for the last digits, in which two machines' fits differ


@dataclass(frozen=True)
class Identity:
    """What a plan indicates. Selections, the points of curves, rounding, balancing and titles do not change it."""

    layout: str  # a digest of the tables' levels and bases
    signature: float  # a weighted sum of the indicated factors' logs: unlike a hash, it allows a tolerance

    @classmethod
    def of(cls, plan: Plan) -> Self:
        layout = []
        logs = [np.zeros(0)]
        for coverage in sorted(plan.coverages, key=lambda each: each.name):
            exact = plan.exact[coverage.name]
            logs.append(np.log([exact.base_rate if coverage.models else 1.0]))
            for name, variables in sorted(exact.tables.items()):
                keys = _probes(plan, variables)
                layout.append([coverage.name, name, keys, [plan.variables[each].base for each in variables]])
                logs.append(np.log(exact.factor(name, grid(keys, plan.variables))))
        digest = hashlib.sha256(json.dumps(layout).encode()).hexdigest()
        flat = np.concatenate(logs)
        return cls(f"plan {digest[:16]}", round(float(flat @ np.cos(np.arange(len(flat)))), 8))

    def matches(self, other: "Identity") -> bool:
        return self.layout == other.layout and abs(self.signature - other.signature) <= 10 * TOLERANCE

    def require_same(self, other: "Identity", place: str, file: str) -> None:
        """Refuse a review's file that has the `other` identity."""
        if not self.matches(other):
            differ = "tables, levels or bases" if other.layout != self.layout else "indicated factors"
            raise InputError(
                f"{place}: the review is of another plan, whose {differ} differ from this one's. To carry its changes "
                f"to the cells that still exist, list it as `- {{review: {file}, carry: true}}`. To start afresh, take "
                "it out of `selections`."
            )


def _probes(plan: Plan, names: tuple[str, ...]) -> Keys:
    """Every level, and for a curve the ends of its range and three amounts between."""
    return {
        each.name: tuple(np.linspace(each.low, each.high, 5).tolist()) if isinstance(each, Continuous) else each.levels
        for each in (plan.variables[name] for name in names)
    }
