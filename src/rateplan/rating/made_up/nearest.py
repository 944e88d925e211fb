"""The ratable risk that is nearest to a wanted one, by a seeded local search."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import takewhile

import numpy as np

from rateplan.errors import listing
from rateplan.memory import remembered
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.aiming import Aim, aimed_risks, condition_aims, derived_aim
from rateplan.rating.made_up.choices import Risk, choices_of
from rateplan.rating.made_up.oddities import Oddities
from rateplan.rating.made_up.trial import Trial
from rateplan.rating.made_up.wishes import Wish, derived_keys_wish, no_wish
from rateplan.tables.variables import Continuous, Key

MAX_MOVES = 25
MAX_TRIED_VALUES = 12  # of one column, in one move
RANDOM_NEIGHBOURS = 150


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
        self.oddities = Oddities(self.choices)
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
        """As near to the bases and examples as can be rated, with derived variables at their bases too.

        To put them there, inputs with no example move first, and then variables that have no table of factors.
        """
        choices = self.choices
        start = choices.usual | choices.of_one_risk
        guessed = {each.column for each in choices.guessed}
        untabled = {column for each in choices.variables if each.name not in self._tabled for column in each.columns}
        tabled = {column for each in choices.variables if each.name in self._tabled for column in each.columns}
        fixed = start.keys() - guessed - (untabled - tabled)
        wish = derived_keys_wish(self._derived_bases(start.keys() - fixed))
        risk = self.nearest(start, fixed=fixed, held=untabled, wish=wish)
        if Trial(self.plan, [risk]).is_ratable[0]:
            return risk
        return self.nearest(start, held=start.keys() - guessed, wish=wish)

    @cached_property
    def _tabled(self) -> set[str]:
        """The variables that have a table of factors."""
        return {name for page in self.plan.pages for name in page.first.keys}

    def _derived_bases(self, movable: set[str]) -> dict[str, Key]:
        """Those that mean something, and that these columns can bring about.

        A score's base means nothing beside that of the tier which it gives, nor does that of a coverage's condition.
        """
        calculation = self.plan.calculation
        guessed = calculation.following(line_name("input", each.name) for each in self.choices.guessed)
        steps = calculation.leading_to(line.name for line in calculation.of_kind("derivation", "has"))
        ends = guessed - {line.name for line in steps}
        meant = [each for each in self.derived if each.name in self._tabled or line_name("variable", each.name) in ends]
        return {each.name: each.base for each in meant if movable.intersection(self.plan.columns_of([each.name]))}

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

    def nearest(
        self,
        start: Risk,
        *,
        fixed: Collection[str] = (),
        held: Collection[str] = (),
        wish: Wish = no_wish,
        aims: Sequence[Aim] = (),
    ) -> Risk:
        """Best is to be ratable, then believable, then to meet the wish, to keep the `held` columns, and the others.

        The `fixed` columns never change. `aims` lead to amounts that the wish needs, and that the plan does not name.
        """
        trial = Trial(self.plan, [start])
        kept = {column: text for column, text in start.items() if column in fixed}
        free = {column: text for column, text in start.items() if column not in fixed}
        if not free or (trial.is_ratable[0] and not wish(trial)[0] and not self.oddities.absurdities(free)):
            return start
        random = np.random.default_rng(0)
        risk = start
        leaps: list[Risk] = []
        for _ in range(MAX_MOVES):
            tries = [each | kept for each in (risk, *self._neighbours(risk, start, aims, random), *leaps)]
            trial = Trial(self.plan, list({tuple(each.values()): each for each in tries}.values()))
            changes = np.array([[each[column] != start[column] for column in start] for each in trial.risks], ndmin=2)
            held_changes = changes[:, [column in held for column in start]].sum(axis=1)
            oddness = np.array([self.oddities.oddness(each, start) for each in trial.risks])
            absurdities = np.array([self.oddities.absurdities(each) for each in trial.risks])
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

    def _neighbours(self, risk: Risk, start: Risk, aims: Sequence[Aim], random: np.random.Generator) -> list[Risk]:
        """One column changed or put back, and then several changed, for what no single change brings about."""
        neighbours = [risk | {column: text} for column, text in start.items() if risk[column] != text]
        for values in self.choices.values.values():
            tried = np.sort(random.permutation(len(values))[:MAX_TRIED_VALUES])
            neighbours += [risk | values[at] for at in tried]
        neighbours += [risk | change for aim in (*self.aims, *aims) for change in self._aimed(aim, risk)]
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
