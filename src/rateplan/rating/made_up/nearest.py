"""The ratable risk that is nearest to a wanted one, by a seeded local search."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from itertools import takewhile

import numpy as np

from rateplan.decimals import Array
from rateplan.errors import listing
from rateplan.memory import remembered
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.aiming import Aim, aimed_risks, condition_aims, derived_aim
from rateplan.rating.made_up.choices import Risk, choices_of
from rateplan.rating.made_up.trial import Trial
from rateplan.tables.variables import Continuous, Key

MAX_MOVES = 25
MAX_TRIED_VALUES = 12  # of one column, in one move
RANDOM_NEIGHBOURS = 150

Wish = Callable[[Trial], Array]
"""How many wanted things each risk lacks."""


def no_wish(trial: Trial) -> Array:
    return np.zeros(len(trial.risks), dtype=int)


def derived_keys_wish(keys: Mapping[str, Key]) -> Wish:
    """That these derived variables are at these keys."""

    def lacking(trial: Trial) -> Array:
        variables = trial.plan.variables
        misses = [trial.rated.risks[name] != variables[name].codes([key])[0] for name, key in keys.items()]
        return sum(misses, start=no_wish(trial))

    return lacking


def _leaps(risk: Risk, better: list[Risk]) -> list[Risk]:
    """The best neighbour, with more and more of the changes to single columns that were also for the better."""
    singles: Risk = {}
    leaps = []
    for each in better:
        change = {column: text for column, text in each.items() if text != risk[column]}
        if len(change) == 1 and not change.keys() <= singles.keys():
            singles |= change
            leaps.append(better[0] | singles)
    return leaps


class RiskMaker:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.choices = choices_of(plan)
        self.derived = [plan.variables[name] for name in plan.used() if plan.variables[name].formula]
        self._aimed_from: dict[tuple[Aim, tuple[str, ...]], list[Risk]] = {}

    @cached_property
    def aims(self) -> list[Aim]:
        aims = [derived_aim(self.plan, variable) for variable in self.derived]
        for variable in self.derived:
            if isinstance(variable, Continuous) and not variable.mapping:
                aims.append(Aim(derived_aim(self.plan, variable).formula, (variable.base,)))
        return list(dict.fromkeys([*aims, *condition_aims(self.plan)]))

    @cached_property
    def usual(self) -> Risk:
        """As near to the bases and examples as can be rated. Inputs with no example put derived variables at base."""
        guessed = self.plan.calculation.following(line_name("input", each.name) for each in self.choices.guessed)
        bases = {each.name: each.base for each in self.derived if line_name("variable", each.name) in guessed}
        held = self.choices.usual.keys() - {each.column for each in self.choices.guessed}
        return self.nearest(self.choices.usual, held=held, wish=derived_keys_wish(bases))

    @cached_property
    def problem(self) -> str | None:
        """What to tell the user if no risk was found that can be rated."""
        trial = Trial(self.plan, [self.usual])
        if trial.is_ratable[0]:
            return None
        lacking = [each.name for each in self.choices.inputs if each.example is None]
        remedy = "Check the `refer` rules, the cells that are not offered, and each `base:` and `example:`."
        if lacking:
            remedy = f"Add an `example:` that can be rated under these inputs: {listing(lacking)}."
        return f"No risk could be made up for examples and tests. In the nearest, {trial.reason(0)} {remedy}"

    def nearest(self, start: Risk, *, held: Collection[str] = (), wish: Wish = no_wish) -> Risk:
        """Best is to be ratable, then believable, then to meet the wish, to keep the `held` columns, and the others."""
        trial = Trial(self.plan, [start])
        if trial.is_ratable[0] and not wish(trial)[0]:
            return start
        random = np.random.default_rng(0)
        risk = start
        leaps: list[Risk] = []
        for _ in range(MAX_MOVES):
            trial = Trial(self.plan, [risk, *self._neighbours(risk, start, random), *leaps])
            changes = np.array([[each[column] != start[column] for column in start] for each in trial.risks], ndmin=2)
            held_changes = changes[:, [column in held for column in start]].sum(axis=1)
            oddness = np.array([self.choices.oddness(each) for each in trial.risks])
            absurdities = np.array([self.choices.absurdities(each) for each in trial.risks])
            ranks = [oddness, changes.sum(axis=1), held_changes, wish(trial), absurdities, trial.fault_counts]
            better = [trial.risks[row] for row in takewhile(bool, np.lexsort(ranks))]  # row 0 is the risk itself
            if not better:
                break
            leaps = _leaps(risk, better)
            risk = better[0]
        return risk

    def mutated(self, risk: Risk, share: float, random: np.random.Generator) -> Risk:
        """The risk with about this share of its columns drawn afresh."""
        changed = dict(risk)
        for values in self.choices.values.values():
            if random.random() < share:
                changed |= values[random.integers(len(values))]
        return changed

    def _neighbours(self, risk: Risk, start: Risk, random: np.random.Generator) -> list[Risk]:
        """One column changed or put back, and then several changed, for what no single change brings about."""
        neighbours = [risk | {column: text} for column, text in start.items() if risk[column] != text]
        for values in self.choices.values.values():
            tried = np.sort(random.permutation(len(values))[:MAX_TRIED_VALUES])
            neighbours += [risk | values[at] for at in tried]
        neighbours += [risk | change for aim in self.aims for change in self._aimed(aim, risk)]
        return neighbours + [self.mutated(risk, random.random(), random) for _ in range(RANDOM_NEIGHBOURS)]

    def _aimed(self, aim: Aim, risk: Risk) -> list[Risk]:
        """The columns that the aim reads, changed to meet it. A move seldom touches them, so the answers are kept."""
        start = {column: risk[column] for column in aim.columns(self.plan)}
        key = (aim, tuple(start.values()))
        if key not in self._aimed_from:
            self._aimed_from[key] = aimed_risks(self.choices, [aim], [start])
        return self._aimed_from[key]


@remembered
def risk_maker(plan: Plan) -> RiskMaker:
    return RiskMaker(plan)
