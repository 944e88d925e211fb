"""Two plans side by side: every rule that can move a premium, or decide whether a risk has one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from rateplan.decimals import exact, spell
from rateplan.errors import counted
from rateplan.formulas.parser import parse
from rateplan.formulas.spelling import formula_text
from rateplan.formulas.tree import Name
from rateplan.impact.changes import PLACE, Where, status_of
from rateplan.impact.counterparts import mapping_beside, proposed_names
from rateplan.plan.inputs import Input
from rateplan.plan.plan import Plan
from rateplan.plan.steps import Cap, describe_step
from rateplan.tables.table import Table
from rateplan.tables.variables import Banded, Continuous, Variable

BASE = "base"  # the key of a variable's base


@dataclass(frozen=True)
class _Formula:
    text: str


@dataclass(frozen=True)
class _Mapped:
    """What a mapping gives one value of a column."""

    text: str


Fact: TypeAlias = str | _Formula | _Mapped
Facts: TypeAlias = Mapping[str, Fact | None]  # by key; None where the plan says nothing
Element: TypeAlias = tuple[str, str, Facts]  # a coverage ("" for the whole plan), the element's name, and its facts


def rule_changes(current: Plan, proposed: Plan) -> pd.DataFrame:
    """Steps, formulas, referrals, caps and definitions, as text."""
    old = _rules(current, proposed_names(current, proposed), other=proposed)
    new = _rules(proposed, {}, other=current)
    rows = []
    for where in new | old:
        pair = (old.get(where), new.get(where))
        texts = [each.text if isinstance(each, _Formula | _Mapped) else each for each in pair]
        are_formulas = [isinstance(each, _Formula) for each in pair]
        is_mapping = any(isinstance(each, _Mapped) for each in pair)
        rows.append((*where, *texts, status_of(*pair), *are_formulas, is_mapping))
    return pd.DataFrame(
        rows,
        columns=[*PLACE, "current", "proposed", "status", "current_is_formula", "proposed_is_formula", "is_mapping"],
    )


def _rules(plan: Plan, renamed: dict[str, str], other: Plan) -> dict[Where, Fact]:
    elements = [*_of_coverages(plan), *(("", name, facts) for name, facts in _of_the_plan(plan, other))]
    return {
        (renamed.get(coverage, coverage), element, key): fact
        for coverage, element, facts in elements
        for key, fact in facts.items()
        if fact
    }


def _of_coverages(plan: Plan) -> Iterator[Element]:
    for coverage in plan.coverages:
        yield coverage.name, "Steps", {str(at): describe_step(step) for at, step in enumerate(coverage.steps, 1)}
        for name, levels in coverage.when.items():
            if name in plan.coverage_tests:
                yield coverage.name, "Applies when", {"": _Formula(formula_text(plan.coverage_tests[name]))}
            else:
                yield coverage.name, "Applies when", {name: ", ".join(map(plan.variables[name].label, levels))}
    for page in plan.pages:
        for owner, table in page.tables.items():
            yield owner or "", table.name, _interpolation(table)


def _of_the_plan(plan: Plan, other: Plan) -> Iterator[tuple[str, Facts]]:
    tabled = plan.tabled & other.tabled
    for line in plan.named_lines:
        yield line.name, {"formula": _formula(line.formula), "applies when": _formula(line.when)}
    yield "Policy steps", {str(at): describe_step(step) for at, step in enumerate(plan.steps, 1)}
    for reason in dict.fromkeys(each.reason for each in plan.referrals):
        tests = [f"({each.when})" for each in plan.referrals if each.reason == reason]
        yield "Referral", {f'"{reason}"': _formula(" or ".join(tests))}
    if plan.cap:
        yield "Renewal cap", _cap(plan.cap)
    if plan.base_rate_decimals is not None:
        yield "Base rates", {"rounded to": counted(plan.base_rate_decimals, "decimal")}
    for each in plan.inputs.values():
        yield each.name, _input(each)
    for name in plan.used():
        if name not in plan.coverage_tests:
            yield name, _variable(plan.variables[name], other.variables.get(name), lists_levels=name not in tabled)
    for table in plan.lookups:
        yield table.name, {"looked up by": " and ".join(table.keys), **_interpolation(table)}


def _formula(text: str | None) -> _Formula | None:
    """In one spelling, so that spaces and needless brackets are no change."""
    return None if text is None else _Formula(formula_text(parse(text)))


def _interpolation(table: Table) -> Facts:
    return {"between points": f"rounded to {counted(table.decimals, 'decimal')}" if table.points else None}


def _cap(cap: Cap) -> Facts:
    limits = {"up": cap.up, "down": cap.down}
    facts = {way: f"{spell(float(exact(limit) * 100))}%" for way, limit in limits.items() if limit is not None}
    renewals = counted(cap.renewals, "renewal") if cap.renewals else "every renewal"
    return facts | {
        "on": _Formula(formula_text(Name(cap.line))) if cap.line else "the policy's premium",
        "lasts for": renewals,
    }


def _input(input: Input) -> Facts:
    return {"input": f"{input.type}, from {input.column}", "if empty": input.missing, "order of a date": input.order}


def _variable(variable: Variable, other: Variable | None, *, lists_levels: bool) -> Facts:
    facts: dict[str, Fact | None] = {
        "worked out as": _formula(variable.formula),
        "read from": " and ".join(variable.columns),
        BASE: variable.label(variable.base),
        "if unknown": variable.unknown,
        "if missing": variable.missing,
    }
    if isinstance(variable, Continuous):
        facts["range"] = f"{variable.label(variable.low)} to {variable.label(variable.high)}"
        facts["below the range"] = variable.below
        facts["above the range"] = f"extend to {variable.label(variable.top)}" if variable.limit else variable.above
    elif lists_levels:
        facts["levels"] = "; ".join(map(variable.label, variable.levels))
    if isinstance(variable, Banded):
        facts["order of dates"] = variable.order
    mapping = mapping_beside(variable, other)
    return facts | {f"{variable.column} {value}": _Mapped(result) for value, result in mapping.items()}
