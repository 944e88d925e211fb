"""The risks of a premium profile: one risk, at each combination of a few variables' values."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rateplan.decimals import Array, spell
from rateplan.documents.names import element_title, phrase
from rateplan.documents.samples import spread_keys
from rateplan.errors import InputError, suggest
from rateplan.files.cells import parse_number
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Risk, split_value
from rateplan.rating.made_up.nearest import RiskMaker, risk_maker
from rateplan.rating.made_up.plausible import plausible
from rateplan.rating.made_up.trial import Trial
from rateplan.spec.documents import ProfileSpec
from rateplan.tables.commas import CALENDAR_YEARS, names_a_code
from rateplan.tables.samples import example_value
from rateplan.tables.variables import Banded, Categorical, Continuous, Key, Variable

MAX_RISKS = 20_000
ALL_LEVELS = 12  # a variable with no more is shown at each, if the spec names it without values
SOME_LEVELS = 8
DEFAULT_LEVELS = (5, 3, 3)  # of each variable in the default profile; the last runs across
MANY_PLACES = 20  # a variable with this many levels is taken for a territory


@dataclass(frozen=True, eq=False)
class Axis:
    """A variable or a column, and the values that it takes."""

    title: str
    values: list[Risk]  # the columns that each one sets
    labels: list[str]
    is_stated: bool = False


@dataclass(frozen=True, eq=False)
class Profile:
    risk: Risk
    axes: list[Axis]
    risks: list[Risk]  # with the last axis varying fastest
    following: list[str]  # the columns that follow the axes, to keep each risk consistent
    printed: Callable[[str, str], str]  # how a column's value prints


def make_profile(plan: Plan, current: Plan | None, stated: ProfileSpec | None = None) -> Profile:
    """With nothing `stated`, the usual risk by the variables that matter most."""
    maker = risk_maker(plan)
    usual = _without_extras(maker, plausible(plan, maker.usual))
    fields = _Fields([plan, current] if current else [plan])
    risk = risk_maker(current).usual | usual if current else usual
    held: Risk = {}
    for name, text in stated.risk.items() if stated else ():
        held |= fields.value(name, text)[0]
    if stated and stated.by:
        axes = [fields.axis(name, values) for name, values in stated.by.items()]
    else:
        free = [each for each in _strongest(plan) if held.keys().isdisjoint(each.columns)][: len(DEFAULT_LEVELS)]
        free.sort(key=lambda each: isinstance(each, Continuous))
        counts = DEFAULT_LEVELS if len(free) == len(DEFAULT_LEVELS) else (SOME_LEVELS, DEFAULT_LEVELS[-1])
        axes = [_spread(plan, each, count) for each, count in zip(free, counts, strict=False)]
    varied = [column for axis in axes for column in axis.values[0]]
    for column in (column for column in varied if column in held or varied.count(column) > 1):
        raise InputError(f'"{column}" is given twice. State it once, under `risk` or under `by`.')
    if (count := math.prod(len(axis.values) for axis in axes)) > MAX_RISKS:
        raise InputError(f"this is {count:,} risks, and a profile takes up to {MAX_RISKS:,}. Give fewer values.")
    risks = [
        risk | held | {column: text for value in cell for column, text in value.items()}
        for cell in itertools.product(*(axis.values for axis in axes))
    ]
    free_inputs = {each.column for each in maker.choices.inputs} - held.keys() - set(varied)
    free_inputs -= {column for each in maker.choices.variables for column in each.columns}
    risks = _in_proportion(maker, risk, risks, free_inputs)
    if not stated:
        risks = _made_ratable(maker, risks, free_inputs)
    following = [column for column in risk if column in free_inputs and len({each[column] for each in risks}) > 1]
    return Profile(risks[0], axes, risks, following, fields.printed)


def _without_extras(maker: RiskMaker, risk: Risk) -> Risk:
    """Most risks have none of what is 0 when left blank, such as scheduled jewelry."""
    plain = risk | {each.column: "0" for each in maker.choices.inputs if parse_number(each.missing or "") == 0}
    return plain if Trial(maker.plan, [plain]).is_ratable[0] else risk


class _Fields:
    """What a profile may name: a column, a variable or an input of either plan."""

    def __init__(self, plans: list[Plan]) -> None:
        self.plans = plans
        self.variables: dict[str, tuple[Plan, Variable]] = {}
        self.inputs: dict[str, tuple[str, str]] = {}  # by name, the column and its title
        for plan in reversed(plans):
            used = [plan.variables[name] for name in plan.used()]
            self.inputs |= {column: (column, column) for column in plan.columns()}
            for line in plan.calculation.of_kind("input"):
                column = plan.inputs[line.subject].column
                self.inputs |= dict.fromkeys([column, line.subject], (column, element_title(plan, line.subject)))
            self.variables |= {each.column: (plan, each) for each in reversed(used) if each.columns == (each.column,)}
            self.variables |= {each.name: (plan, each) for each in used if each.columns or each.name not in self.inputs}

    def axis(self, name: str, texts: list[str]) -> Axis:
        variable = self._variable(name)
        if not texts and variable is None:
            raise InputError(f'"{name}" has no levels to choose from. List its values, as in `{name}: [1, 2]`.')
        if not texts:
            plan, variable = self.variables[name]
            has_few = not isinstance(variable, Continuous) and len(variable.levels) <= ALL_LEVELS
            return _spread(plan, variable, ALL_LEVELS if has_few else SOME_LEVELS)
        values, labels = zip(*(self.value(name, text) for text in texts), strict=True)
        title = self.inputs[name][1] if variable is None else _title(variable, by_column=name != variable.name)
        return Axis(title, list(values), list(labels), is_stated=True)

    def value(self, name: str, text: str) -> tuple[Risk, str]:
        """The columns that a typed value sets, and how it prints. A level stands for a value that is rated there."""
        variable = self._variable(name)
        if variable is None:
            column = self.inputs[name][0]
            return {column: text}, self.printed(column, text)
        is_own_value = name == variable.column and (text in variable.mapping or name != variable.name)
        if variable.mapping and is_own_value:
            return {variable.column: text}, text
        if not (isinstance(variable, Categorical) or variable.mapping) and (amount := parse_number(text)) is not None:
            return {variable.column: spell(amount)}, variable.spelled(amount)
        if isinstance(variable, Banded) and variable.of_dates and text[:4].isdigit() and " " not in text:
            return {variable.column: text}, text
        key = variable.key(text)
        if (example := example_value(variable, key)) is None:
            raise InputError(f'no value of "{variable.column}" is rated as {variable.name} "{text}".')
        return split_value(variable.columns, example), _label(variable, key, example)

    def printed(self, column: str, text: str) -> str:
        """As its variable prints it. Of another column, a round amount has commas, and a year or a code has none."""
        variable = self.variables[column][1] if column in self.variables else None
        if not text.isdecimal() or (text.startswith("0") and text != "0"):
            return text or "none"
        if variable is None or variable.columns != (column,):
            is_amount = int(text) % 10 == 0 and int(text) not in CALENDAR_YEARS and not names_a_code(column)
            return f"{int(text):,}" if is_amount else text
        if variable.mapping:
            return text
        return variable.label(text) if isinstance(variable, Categorical) else variable.spelled(int(text))

    def _variable(self, name: str) -> Variable | None:
        if name not in self.variables and name not in self.inputs:
            raise InputError(
                f'the plan does not rate on "{name}". {suggest(name, self.variables | self.inputs, "fields")}'
            )
        if name not in self.variables:
            return None
        plan, variable = self.variables[name]
        if not variable.columns:
            sources = phrase(plan.columns_of([name]) or ["no field"])
            raise InputError(f'"{name}" is worked out from {sources}. State what it comes from.')
        return variable


def _title(variable: Variable, *, by_column: bool) -> str:
    return variable.column if variable.mapping and by_column else variable.title


def _label(variable: Variable, key: Key, example: str) -> str:
    """A territory is shown with the ZIP code that stands for it, since the current plan may put that elsewhere."""
    is_mapped = len(variable.mapping) >= MANY_PLACES
    return f"{variable.label(key)} ({variable.column} {example})" if is_mapped else variable.label(key)


def _spread(plan: Plan, variable: Variable, count: int) -> Axis:
    """Some of its keys. Those of many unordered levels run from the cheapest to the dearest."""
    if not isinstance(variable, Continuous) and len(variable.levels) == count + 1:
        count += 1
    keys = spread_keys(variable, count)
    if isinstance(variable, Continuous) and not variable.mapping:  # the base is the most usual amount
        keys[int(np.abs(np.array(keys) - variable.base).argmin())] = variable.base
    if isinstance(variable, Categorical) and not variable.ordered and len(variable.levels) > count:
        ranked = [variable.levels[at] for at in np.argsort(_profile_of(plan, variable), kind="stable")]
        mapped = set(variable.mapping.values())
        ranked = [level for level in ranked if not mapped or level in mapped]
        keys = list(dict.fromkeys(ranked[at] for at in np.linspace(0, len(ranked) - 1, count).round().astype(int)))
    examples = {key: example for key in keys if (example := example_value(variable, key)) is not None}
    values = [split_value(variable.columns, example) for example in examples.values()]
    return Axis(variable.title, values, [_label(variable, key, example) for key, example in examples.items()])


def _along(plan: Plan, variable: Variable) -> Iterator[tuple[float, Array]]:
    """For each table of the variable, its coverage's base rate and its average log factor at each key."""
    for coverage in plan.coverages:
        for table in (table for table in coverage.tables if variable.name in table.keys):
            yield coverage.base_rate, np.log(table.array()[table.lines(variable.name)]).mean(axis=0)


def _profile_of(plan: Plan, variable: Categorical) -> Array:
    return sum((rate * logs for rate, logs in _along(plan, variable)), start=np.zeros(len(variable.levels)))


def _strongest(plan: Plan) -> list[Variable]:
    """The variables with tables and columns of their own, one to a column: a territory, an amount, then by spread."""
    tabled = {name for page in plan.pages for name in page.first.keys}
    variables = [plan.variables[name] for name in plan.used() if name in tabled and plan.variables[name].columns]
    variables.sort(key=lambda each: -sum(rate * np.ptp(logs) for rate, logs in _along(plan, each)))
    places = [each for each in variables if isinstance(each, Categorical) and len(each.levels) >= MANY_PLACES]
    amounts = [each for each in variables if isinstance(each, Continuous)]
    by_column: dict[str, Variable] = {}
    for variable in (*places[:1], *amounts[:1], *variables):
        by_column.setdefault(variable.column, variable)
    return list(by_column.values())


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
        nearest = maker.nearest(start, held=start.keys() - free)
        fitted[row] = risks[row] | {column: nearest[column] for column in free}
    return fitted
