"""A build, `rateplan.Build`: a compiled spec with the evidence for it. Documents are drawn from this alone."""

from functools import cached_property
from typing import Any

import pandas as pd

from rateplan.checks.flags import PlanChecks
from rateplan.compiled import Compiled
from rateplan.evidence.diagnosis import Diagnosis
from rateplan.memory import cached_frame


class Build(Compiled):
    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self, cell_notes=lambda: self.plan_checks.cell_notes)

    @cached_property
    def plan_checks(self) -> PlanChecks:
        return PlanChecks(self.diagnosis)

    @cached_frame
    def checks(self) -> pd.DataFrame:
        """The plan checks' flags: first those that need a decision, by the premium at stake."""
        return self.plan_checks.frame

    @property
    def summary(self) -> dict[str, Any]:
        return super().summary | {
            "checks": _records(self.checks.drop(columns=["position", "positions", "question"])),
            "unused_acceptances": self.plan_checks.unused_acceptances,
            "data": _records(self.diagnosis.data),
        }


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
