"""The risks of a premium profile: one risk, at each combination of a few variables' values."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rateplan.decimals import spell
from rateplan.documents.names import phrase
from rateplan.documents.profile_axes import Axis, Fields, Setting, spread, strongest
from rateplan.errors import InputError
from rateplan.files.cells import parse_number
from rateplan.impact.counterparts import counterparts, with_staying_values_first
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Risk
from rateplan.rating.made_up.nearest import RiskMaker, risk_maker
from rateplan.rating.made_up.plausible import plausible, serving
from rateplan.rating.made_up.targets import TargetFinder
from rateplan.rating.made_up.trial import Trial
from rateplan.rating.made_up.wishes import conditions_of_use, without_wish
from rateplan.spec.documents import ProfileSpec
from rateplan.tables.variables import Continuous, Variable

MAX_RISKS = 20_000
DEFAULT_AXES = 3
FEW_LEVELS = 3  # of each variable after the first, in the default profile


@dataclass(frozen=True, eq=False)
class Profile:
    risk: Risk
    axes: list[Axis]
    risks: list[Risk]  # with the last axis varying fastest
    following: list[str]  # the columns that follow the axes, to keep each risk consistent
    printed: Callable[[str, str], str]  # how a column's value prints


def make_profile(plan: Plan, current: Plan | None, stated: ProfileSpec | None = None) -> Profile:
    """With nothing `stated`, the usual risk by the variables that matter most."""
    plan = with_staying_values_first(plan, current) if current else plan
    maker = risk_maker(plan)
    usual = _without_extras(maker, plausible(plan, maker.usual))
    if current:
        added = plan.base_rates.keys() - counterparts(current, plan).keys()
        usual = risk_maker(current).usual | maker.nearest(usual, wish=without_wish(plan, added))
    fields = Fields([plan, current] if current else [plan])
    common = [fields.axis(name, [text]) for name, text in stated.risk.items()] if stated else []
    held = _columns_set(axis.settings[0] for axis in common)
    if stated and stated.by:
        axes = [fields.axis(name, values) for name, values in stated.by.items()]
    else:
        axes = _default_axes(maker, usual | held, [column for axis in common for column in axis.sources])
    _check_axes(axes, held)
    given = {*held, *(column for axis in axes for column in axis.columns)}
    risk = serving(maker, usual | held, [column for axis in (*common, *axes) for column in axis.sources], held)
    free_inputs = {each.column for each in maker.choices.inputs} - given
    free_inputs -= {column for each in maker.choices.variables for column in each.columns}
    risks = [risk | _columns_set(cell) for cell in _cells(axes)]
    risks = _in_proportion(maker, usual, risks, free_inputs)
    if not stated:
        risks = _made_ratable(maker, risks, free_inputs)
    axes, risks = _at_targets(common, axes, risks, given)
    following = [column for column in risk if column not in given and len({each[column] for each in risks}) > 1]
    return Profile(risks[0], axes, risks, following, fields.printed)


def _cells(axes: Sequence[Axis]) -> list[tuple[Setting, ...]]:
    return list(itertools.product(*(axis.settings for axis in axes)))


def _columns_set(settings: Iterable[Setting]) -> Risk:
    return {column: text for each in settings for column, text in each.columns.items()}


def _check_axes(axes: list[Axis], held: Risk) -> None:
    varied = [column for axis in axes for column in axis.columns]
    for column in (column for column in varied if column in held or varied.count(column) > 1):
        raise InputError(f'"{column}" is given twice. State it once, under `risk` or under `by`.')
    if (count := math.prod(len(axis.settings) for axis in axes)) > MAX_RISKS:
        raise InputError(f"this is {count:,} risks, and a profile takes up to {MAX_RISKS:,}. Give fewer values.")


def _default_axes(maker: RiskMaker, risk: Risk, held: Collection[str]) -> list[Axis]:
    """The strongest variables that are free to vary, and can move this risk's premium. An amount comes last."""
    settled = {*held, *maker.choices.of_one_risk}
    free = (each for each in strongest(maker.plan) if settled.isdisjoint(each.columns))
    chosen = list(itertools.islice((each for each in free if _can_count(maker, risk, each, held)), DEFAULT_AXES))
    chosen.sort(key=lambda each: isinstance(each, Continuous))
    return [spread(maker.plan, each, FEW_LEVELS if position else None) for position, each in enumerate(chosen)]


def _can_count(maker: RiskMaker, risk: Risk, variable: Variable, held: Collection[str]) -> bool:
    """A deductible cannot, if the `held` columns rule out its coverages."""
    tests = conditions_of_use(maker.plan, variable.columns[0])
    if not tests:
        return True
    trial = Trial(maker.plan, [serving(maker, risk, variable.columns, held)])
    return any(trial.values(test)[0] for test in tests)


def _at_targets(
    common: list[Axis], axes: list[Axis], risks: list[Risk], given: set[str]
) -> tuple[list[Axis], list[Risk]]:
    """Each risk with its derived variables as asked. An unstated level that no risk reaches is left out."""
    finder = TargetFinder(given)
    every_axis = [*common, *axes]
    found = {
        cell: finder.at(risk, [each.target for each in cell if each.target])
        for cell, risk in zip(_cells(every_axis), risks, strict=True)
    }
    reached = {setting for cell, risk in found.items() if risk is not None for setting in cell}
    axes = [_only_at(axis, reached) for axis in axes]
    kept = []
    for cell in _cells([*common, *axes]):
        risk = found[cell]
        if risk is None:
            raise InputError(_not_found(dict(zip(every_axis, cell, strict=True))))
        kept.append(risk)
    return axes, kept


def _only_at(axis: Axis, reached: set[Setting]) -> Axis:
    settings = [each for each in axis.settings if each in reached]
    return replace(axis, settings=settings) if settings and not axis.is_stated else axis


def _not_found(cell: dict[Axis, Setting]) -> str:
    sources = dict.fromkeys(column for axis, each in cell.items() if each.target for column in axis.sources)
    asked = [f'{axis.title} "{each.label}"' for axis, each in cell.items() if sources.keys() & axis.sources]
    return (
        f"no risk that can be rated was found with {phrase(asked)}. "
        f"List values that go together, or state only what they come from: {phrase(sources or ['no field'])}."
    )


def _without_extras(maker: RiskMaker, risk: Risk) -> Risk:
    """Most risks have none of what is 0 when left blank, such as scheduled jewelry."""
    plain = risk | {each.column: "0" for each in maker.choices.inputs if parse_number(each.missing or "") == 0}
    return plain if Trial(maker.plan, [plain]).is_ratable[0] else risk


def _in_proportion(maker: RiskMaker, usual: Risk, risks: list[Risk], free: set[str]) -> list[Risk]:
    """An input grows with an amount if that keeps what is worked out from both, as contents do with the building."""
    amounts = [each.column for each in maker.choices.variables if isinstance(each, Continuous) and each.has_commas]
    for column, amount in itertools.product(sorted(free), amounts):
        own = parse_number(usual[column])
        base = parse_number(usual[amount])
        if own and base and maker.derived:
            scaled = [
                each | {column: spell(round(own * (parse_number(each[amount]) or base) / base, 2))} for each in risks
            ]
            if _kept(maker, usual, scaled) > _kept(maker, usual, risks):
                risks = scaled
    return risks


def _kept(maker: RiskMaker, usual: Risk, risks: list[Risk]) -> int:
    """How often a derived variable is as it is for the usual risk, in the risks that can be rated."""
    trial = Trial(maker.plan, [usual, *risks])
    coded = [trial.rated.risks[each.name] for each in maker.derived]
    return sum(int((np.isclose(codes, codes[0]) & trial.is_ratable).sum()) for codes in coded)


def _made_ratable(maker: RiskMaker, risks: list[Risk], free: set[str]) -> list[Risk]:
    """Where the usual inputs do not suit a risk, others that do."""
    fitted = list(risks)
    for row in map(int, np.flatnonzero(~Trial(maker.plan, risks).is_ratable)) if free else ():
        start = risks[row] | {column: fitted[max(row - 1, 0)][column] for column in free}
        fitted[row] = maker.nearest(start, fixed=start.keys() - free)
    return fitted
