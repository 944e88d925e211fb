"""A few ratable risks that between them reach every part of a plan."""

import numpy as np

from rateplan.decimals import Array
from rateplan.formulas.values import failed_rows
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.aiming import Aim, aimed_risks, derived_aim
from rateplan.rating.made_up.choices import Choices, Risk
from rateplan.rating.made_up.goals import CaseToReach, goals_of
from rateplan.rating.made_up.nearest import RiskMaker, risk_maker
from rateplan.rating.made_up.trial import Trial

MAX_ROUNDS = 8
MAX_IDLE_ROUNDS = 2
MAX_RESCUED = 600  # in each round, for each derived variable
RANDOM_DONORS = 1  # for each missed case, in each round
RANDOM_RISKS = 200  # in each round, if the plan has formulas


def covering_risks(plan: Plan) -> list[Risk]:
    """The usual risk, and then each risk that was the first to reach something.

    The first round shuffles every column's values. Later rounds change the risks at hand toward what is still missed.
    If no risk can be rated, the result is the usual risk alone.
    """
    maker = risk_maker(plan)
    if maker.problem:
        return [maker.usual]
    goals = goals_of(maker)
    random = np.random.default_rng(0)
    trials = [Trial(plan, [maker.usual, *_shuffled(maker.choices, random)])]
    kept = [maker.usual, *_first_to_reach(goals, trials[0])]
    idle_rounds = 0
    while len(trials) < MAX_ROUNDS and idle_rounds < MAX_IDLE_ROUNDS and any(goal.missed for goal in goals):
        trials.append(Trial(plan, _next_risks(maker, goals, trials[-1], kept, random)))
        found = _first_to_reach(goals, trials[-1])
        idle_rounds += not found
        kept += found
    for trial in trials:
        kept += _first_to_reach(goals, trial, even_hidden=True)
    return list({tuple(risk.values()): risk for risk in kept}.values())


def _shuffled(choices: Choices, random: np.random.Generator) -> list[Risk]:
    """Just enough risks to hold every value of each column."""
    risks = [dict(choices.usual) for _ in range(max(map(len, choices.values.values()), default=0))]
    for values in choices.values.values():
        for risk, at in zip(risks, random.permutation(len(risks)) % len(values), strict=True):
            risk |= values[at]
    return risks


def _first_to_reach(goals: list[CaseToReach], trial: Trial, even_hidden: bool = False) -> list[Risk]:
    """The risks that reach a missed case, which is then marked as reached."""
    chosen: set[int] = set()
    for goal in goals:
        if missed := goal.missed:
            cases = goal.cases(trial)
            rows = np.flatnonzero((trial.is_ratable if even_hidden else goal.shown(trial)) & np.isin(cases, missed))
            rows = rows[np.argsort(~np.isin(rows, list(chosen)), kind="stable")]
            reached, firsts = np.unique(cases[rows], return_index=True)
            goal.reached.update(reached.tolist())
            chosen.update(rows[firsts].tolist())
    return [trial.risks[row] for row in sorted(chosen)]


def _next_risks(
    maker: RiskMaker, goals: list[CaseToReach], last: Trial, kept: list[Risk], random: np.random.Generator
) -> list[Risk]:
    """The risks that are kept come last, so that the next round can start from them too."""
    risks = [risk for goal in goals if goal.missed for risk in _tries(goal, last, random)]
    if maker.derived or maker.plan.named_lines or maker.choices.inputs or maker.plan.referrals:
        starts = [kept[at] for at in random.integers(len(kept), size=RANDOM_RISKS)]
        aims = [aim for goal in goals if (aim := goal.missed_aim)]
        risks += aimed_risks(maker.choices, aims, [maker.usual, starts[0]])
        risks += _rescued(maker, last)
        risks += [maker.mutated(start, random.random(), random) for start in starts]
    return risks + kept


def _rescued(maker: RiskMaker, last: Trial) -> list[Risk]:
    """The risks in which a derived amount fell out of range, each with another column changed to bring it back."""
    risks = []
    for variable in maker.derived:
        name = line_name("variable", variable.name)
        aim = derived_aim(maker.plan, variable)
        failed = np.broadcast_to(failed_rows(last.rated.values([name])[name].failures), len(last.risks))
        if aim.targets and failed.any():
            usual = Aim(aim.formula, tuple(Trial(maker.plan, [maker.usual]).values(aim.formula)))
            starts = [last.risks[row] for row in np.flatnonzero(failed)[:MAX_RESCUED]]
            risks += aimed_risks(maker.choices, [usual], starts)
    return risks


def _tries(goal: CaseToReach, last: Trial, random: np.random.Generator) -> list[Risk]:
    """Risks that showed the goal, changed to meet each missed case.

    The dearest and the cheapest are among them, since they lie on either side of any minimum.
    """
    shown = goal.shown(last)
    rows = np.flatnonzero(shown if shown.any() else last.is_ratable)
    rows = rows[np.argsort(-last.rated.subtotals[rows], kind="stable")]
    cases = goal.cases(last)
    risks = []
    for case in goal.missed:
        donors: Array = rows if goal.kin is None else rows[goal.kin[cases[rows]] == goal.kin[case]]
        if goal.needs[case] and len(donors):
            picks = [*random.choice(donors, RANDOM_DONORS), donors[0], donors[-1]]
            risks += [last.risks[row] | goal.needs[case] for row in picks]
    return risks
