"""What a premium profile varies: the names that it may give, and the values that each takes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from rateplan.decimals import Array, spell
from rateplan.documents.names import element_title
from rateplan.documents.samples import spread_keys
from rateplan.errors import InputError, suggest
from rateplan.files.cells import parse_number
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.choices import Risk, split_value, usual_value
from rateplan.rating.made_up.meanings import is_named
from rateplan.rating.made_up.targets import Target
from rateplan.tables.commas import CALENDAR_YEARS, names_a_code
from rateplan.tables.variables import Banded, Categorical, Continuous, Key, Variable

ALL_LEVELS = 12  # a variable with no more is shown at each, if the spec gives it no values
SOME_LEVELS = 8
MANY_PLACES = 20  # a variable with this many levels is taken for a territory
PLACE_WORDS = {"territory", "terr", "zone", "region", "county"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Setting:
    """One value of a variable or a column. A derived variable has no column to set, and so has a target."""

    label: str
    columns: Risk = field(default_factory=dict)
    target: Target | None = None


@dataclass(frozen=True, eq=False)
class Axis:
    """A variable or a column, and the values that it takes."""

    title: str
    settings: list[Setting]
    is_stated: bool = False

    @property
    def labels(self) -> list[str]:
        return [each.label for each in self.settings]

    @property
    def columns(self) -> list[str]:
        """Those that it sets itself."""
        return list(self.settings[0].columns)

    @property
    def sources(self) -> list[str]:
        """Those that it sets, or is worked out from."""
        target = self.settings[0].target
        return target.columns if target else self.columns


class Fields:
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
            return spread(*self.variables[name])
        title = self.inputs[name][1] if variable is None else _title(variable, by_column=name != variable.name)
        return Axis(title, [self.setting(name, text) for text in texts], is_stated=True)

    def setting(self, name: str, text: str) -> Setting:
        """What a typed value sets. A level stands for a value that is rated there."""
        variable = self._variable(name)
        if variable is None:
            column = self.inputs[name][0]
            return Setting(label=self.printed(column, text), columns={column: text})
        plan = self.variables[name][0]
        amount = None if isinstance(variable, Categorical) or variable.mapping else parse_number(text)
        if amount is not None and variable.formula:
            return Setting(label=variable.spelled(amount), target=Target(plan, variable.name, amount))
        if amount is not None:
            return Setting(label=variable.spelled(amount), columns={variable.column: spell(amount)})
        is_mapped = variable.mapping and name == variable.column and (text in variable.mapping or name != variable.name)
        is_date = isinstance(variable, Banded) and variable.of_dates and text[:4].isdigit() and " " not in text
        if (is_mapped or is_date) and not variable.formula:
            return Setting(label=text, columns={variable.column: text})
        if setting := _at_key(plan, variable, variable.key(text)):
            return setting
        raise InputError(f'no value of "{variable.column}" is rated as {variable.name} "{text}".')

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
        return self.variables[name][1] if name in self.variables else None


def _title(variable: Variable, *, by_column: bool) -> str:
    return variable.column if variable.mapping and by_column else variable.title


def _at_key(plan: Plan, variable: Variable, key: Key) -> Setting | None:
    """A territory is shown with the ZIP code that stands for it, since the current plan may put that elsewhere."""
    label = variable.label(key)
    if variable.formula:
        return Setting(label=label, target=Target(plan, variable.name, key))
    text = usual_value(plan, variable, key)
    if text is None:
        return None
    if len(variable.mapping) >= MANY_PLACES:
        label += f" ({variable.column} {text})"
    return Setting(label=label, columns=split_value(variable.columns, text))


def spread(plan: Plan, variable: Variable, count: int | None = None) -> Axis:
    """About `count` of its keys or, by default, all if they are few.

    Those of many unordered levels run from the cheapest to the dearest. Levels that are named beside bands come last.
    """
    levels = () if isinstance(variable, Continuous) else variable.levels
    if count is None:
        count = len(levels) if 0 < len(levels) <= ALL_LEVELS else SOME_LEVELS
    elif len(levels) == count + 1:
        count += 1
    keys = spread_keys(variable, count)
    if isinstance(variable, Continuous) and not variable.mapping:  # the base is the most usual amount
        keys[int(np.abs(np.array(keys) - variable.base).argmin())] = variable.base
    if isinstance(variable, Categorical) and not variable.ordered and len(variable.levels) > count:
        ranked = [variable.levels[at] for at in np.argsort(_profile_of(plan, variable), kind="stable")]
        mapped = set(variable.mapping.values())
        ranked = [level for level in ranked if not mapped or level in mapped]
        keys = list(dict.fromkeys(ranked[at] for at in np.linspace(0, len(ranked) - 1, count).round().astype(int)))
    if isinstance(variable, Banded):
        keys += variable.named
    settings = (_at_key(plan, variable, key) for key in keys)
    return Axis(variable.title, [each for each in settings if each])


def _along(plan: Plan, variable: Variable) -> Iterator[tuple[float, Array]]:
    """For each table of the variable, its coverage's base rate and its average log factor at each key."""
    for coverage in plan.coverages:
        for table in (table for table in coverage.tables if variable.name in table.keys):
            yield coverage.base_rate, np.log(table.array()[table.lines(variable.name)]).mean(axis=0)


def _profile_of(plan: Plan, variable: Categorical) -> Array:
    return sum((rate * logs for rate, logs in _along(plan, variable)), start=np.zeros(len(variable.levels)))


def strongest(plan: Plan) -> list[Variable]:
    """The variables with tables and columns of their own, one to a column: a territory, an amount, then by spread."""
    tabled = {name for page in plan.pages for name in page.first.keys}
    variables = [plan.variables[name] for name in plan.used() if name in tabled and plan.variables[name].columns]
    variables.sort(key=lambda each: -sum(rate * np.ptp(logs) for rate, logs in _along(plan, each)))
    places = [each for each in variables if _is_a_territory(each)]
    amounts = [each for each in variables if isinstance(each, Continuous)]
    chosen = []
    taken: set[str] = set()
    for variable in (*places[:1], *amounts[:1], *variables):
        if taken.isdisjoint(variable.columns):
            chosen.append(variable)
            taken.update(variable.columns)
    return chosen


def _is_a_territory(variable: Variable) -> bool:
    return isinstance(variable, Categorical) and (
        len(variable.levels) >= MANY_PLACES or is_named(variable, PLACE_WORDS)
    )
