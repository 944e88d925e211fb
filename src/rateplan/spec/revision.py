"""The sections that turn an indicated plan into a filed one: selections, steps, target and cap."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rateplan.errors import InputError
from rateplan.files.cells import parse_number
from rateplan.formulas.parser import parse
from rateplan.plan.steps import Calculated, Cap, Factor, Fee, Floor, Minimum, Round, Step
from rateplan.spec.fields import File, Percent, Places, Positive, Several, SpecSection, Text, shorthand
from rateplan.spec.typed_factors import constant_factor

ACTIONS = ("set", "move", "limit", "limit_change", "monotone", "smooth", "shrink", "zones", "drop", "review")
MAX_ZONES = 500


class CapSpec(SpecSection):
    up: Percent | None = None
    down: Percent | None = None

    @model_validator(mode="after")
    def _limits(self) -> Self:
        if (self.up is None and self.down is None) or (self.up or 0) < 0 or abs(self.down or 0) > 1:
            raise InputError("give `up`, `down` or both as sizes, such as {up: 15%, down: 10%}.")
        return self

    @property
    def cap(self) -> Cap:
        return Cap(self.up, None if self.down is None else abs(self.down))


class RenewalCapSpec(CapSpec):
    line: Text | None = None
    renewals: Annotated[int, Field(ge=1)] | None = None

    @property
    def cap(self) -> Cap:
        return replace(super().cap, line=self.line, renewals=self.renewals)


class Limit(SpecSection):
    min: Positive | None = None
    max: Positive | None = None

    @model_validator(mode="after")
    def _keeps_the_base(self) -> Self:
        if not (self.min or self.max) or (self.min or 1) > 1 or (self.max or 1) < 1:
            raise InputError("give a `min` of 1 or less, a `max` of 1 or more, or both. The base stays 1.000.")
        return self


class Shrink(SpecSection):
    claims: Positive | None = None  # for full credibility
    exposure: Positive | None = None

    @model_validator(mode="after")
    def _standard(self) -> Self:
        self.one_of("claims", "exposure")
        return self


class SelectionSpec(SpecSection):
    table: Text | None = None
    coverage: Several[Text] | None = None  # by default, all that have the table
    set: dict[Any, Any] | None = None
    move: Percent | None = None
    limit: Limit | None = None
    limit_change: CapSpec | None = None
    monotone: Literal["increasing", "decreasing"] | None = None
    smooth: Annotated[Positive, Field(le=1e9)] | None = None
    along: Text | None = None  # the variable to make monotone or smooth, where the table has two ordered ones
    shrink: Annotated[Shrink, shorthand("claims")] | None = None
    zones: Annotated[int, Field(ge=2, le=MAX_ZONES)] | None = None
    contiguous: bool = False
    name: Text | None = None  # of the variable that holds the zones
    drop: Text | None = None
    review: Several[File] | None = None  # review workbooks as they were returned, or edits from `rateplan review`
    carry: bool = False  # the review is of an earlier plan
    refit: bool = False
    reason: Text = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action in ("drop", "review") and (self.table or self.coverage):
            raise InputError(f"`{self.action}` takes no `table` or `coverage`.")
        if self.action not in ("drop", "review") and not self.table:
            raise InputError("name the `table` that this selection changes.")
        if self.action != "review" and not self.reason.strip():
            raise InputError("a selection needs a `reason`, which the filing will show.")
        if not self.zones and (self.contiguous or self.name):
            raise InputError("`contiguous` and `name` go only with `zones`.")
        if self.carry and not self.review:
            raise InputError("`carry` goes only with `review`.")
        if self.zones and self.coverage:
            raise InputError("zones are shared by every coverage that has the table. Remove `coverage`.")
        if self.name and not self.name.isidentifier():
            raise InputError(f'"{self.name}" cannot name a variable. Use letters, digits and underscores.')
        if self.move is not None and not 0 <= self.move <= 1:
            raise InputError("`move` is the part of the way from current to indicated, from 0% to 100%.")
        return self

    @property
    def action(self) -> str:
        return str(self.one_of(*ACTIONS))

    @property
    def zone_name(self) -> str:
        return self.name or re.sub(r"\W", "_", f"{self.table}_zone")


def _selection(value: Any) -> Any:
    """A bare file name, or `file:`, is a review workbook."""
    if not isinstance(value, dict):
        return {"review": value}
    return {"review" if key == "file" else key: item for key, item in value.items()}


SelectionEntry = Annotated[SelectionSpec, BeforeValidator(_selection)]


def _amount(text: str) -> float | Calculated:
    number = parse_number(text)
    return Calculated(text) if number is None else number


class StepSpec(SpecSection):
    round: Places | None = None
    minimum: Text | None = None  # a number or a formula
    fee: Text | None = None
    factor: Text | None = None  # a number, the name of a hand-set table, or a formula
    floor: Positive | None = None
    tables: list[Text] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.one_of("round", "minimum", "fee", "factor", "floor") == "floor") != bool(self.tables):
            raise InputError("`floor` and `tables` go together: {floor: 0.6, tables: [alarm, claim_free]}.")
        constant = constant_factor(self.factor or "")
        if constant is not None and constant <= 0:
            raise InputError(f"the factor is {self.factor}. A factor must be above zero.")
        for amount in filter(None, (self.minimum, self.fee)):
            stated = _amount(amount)
            if isinstance(stated, Calculated):
                parse(stated.formula)
            elif stated < 0:
                raise InputError(f"{amount} cannot be negative. Write a credit as a line under `calculation`.")
        return self

    @property
    def step(self) -> Step:
        if self.round is not None:
            return Round(self.round)
        if self.minimum is not None:
            return Minimum(_amount(self.minimum))
        if self.fee is not None:
            return Fee(_amount(self.fee))
        if self.floor is not None:
            return Floor(self.floor, tuple(self.tables or ()))
        return Factor(parse_number(str(self.factor)) or str(self.factor))


class Goal(SpecSection):
    """What balancing aims at, for the whole plan or for one coverage."""

    change: Percent | None = None
    average_premium: Positive | None = None
    loss_ratio: Percent | None = None
    losses: Text | None = None  # the book's column of expected losses; by default, the indicated rate

    @model_validator(mode="after")
    def _sensible(self) -> Self:
        if self.one_of("change", "average_premium", "loss_ratio", required=False) != "loss_ratio" and self.losses:
            raise InputError("`losses` goes only with `loss_ratio`.")
        if (self.change or 0) <= -1 or (self.loss_ratio is not None and self.loss_ratio <= 0):
            raise InputError("no premium above zero can meet this target.")
        return self

    @property
    def kind(self) -> str | None:
        return self.one_of("change", "average_premium", "loss_ratio", required=False)


def _target(value: Any) -> Any:
    """`none` is a goal of nothing, and a bare percentage is a change."""
    if isinstance(value, dict):
        return value
    return {} if str(value).lower() == "none" else {"change": value}


class TargetSpec(Goal):
    coverages: dict[Text, Annotated[Goal, BeforeValidator(_target)]] = {}
    after_cap: bool = False
    hold: Several[Text] = []  # the coverages whose base rates stay as they are

    @property
    def apart(self) -> list[str]:
        """The coverages that do not move for the overall goal."""
        return [*self.coverages, *self.hold]

    @property
    def goals(self) -> dict[str | None, Goal]:
        """By coverage, and under None for the whole plan. Empty for `target: none`."""
        goals: list[tuple[str | None, Goal]] = [*self.coverages.items(), (None, self)]
        return {name: goal for name, goal in goals if goal.kind}


TargetEntry = Annotated[TargetSpec, BeforeValidator(_target)]
