"""The spec's `checks`: the limits of the plan checks, and the flags that have been looked at."""

from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BeforeValidator, model_validator

from rateplan.errors import InputError
from rateplan.spec.fields import Percent, Positive, Several, SpecSection, Text

TableCheckName: TypeAlias = Literal[
    "reversal",
    "rising marginal charge",
    "jump",
    "thin",
    "not estimated",
    "outside current to indicated",
    "off the model",
    "alike levels",
    "base",
]
CheckName: TypeAlias = Literal["misfit", "ranking", "loss ratio", "cap", "actual to expected", TableCheckName]


def _check_name(typed: Any) -> Any:
    """The exhibits print `Loss ratio`, and the spec's keys look like `loss_ratio`."""
    return typed.casefold().replace("_", " ") if isinstance(typed, str) else typed


class AcceptanceSpec(SpecSection):
    check: Annotated[CheckName, BeforeValidator(_check_name)]
    reason: Text
    table: Text | None = None
    coverage: Text | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.table is None and self.check in get_args(TableCheckName):
            raise InputError(f"`{self.check}` is checked table by table. Say which with `table:`.")
        if not self.reason.strip():
            raise InputError("give the `reason`, which the exhibits print beside the flag.")
        return self


class ChecksSpec(SpecSection):
    prohibited: Several[Text] = []
    thin_claims: Positive = 30
    jump: Percent = 0.25
    accept: Several[AcceptanceSpec] = []
