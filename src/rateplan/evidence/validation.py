"""The indicated, filed and current rates against what happened.

Each plan is scaled to the actual total: the test is of its relativities, not of its level.
"""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from rateplan.decimals import Array
from rateplan.fitting.gini import MIN_CLAIMANTS, Gini, Judge
from rateplan.fitting.lift import Ranking
from rateplan.memory import cached_frame
from rateplan.rating.policies import Policies

GROUPS = 10
LORENZ_STEPS = 100
PAIRS = (("filed", "current"), ("indicated", "current"), ("filed", "indicated"))
INTERVAL = ["std_error", "low", "high"]
NEGLIGIBLE = 0.0005  # a difference in the Gini index that would print as 0.000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """Frames have a block of rows for each plan, or a column for each. The current plan is one if it can rate."""

    outcome: str  # "losses" or "claims"
    basis: str  # in words: the rows that judge, and those that the filed models were fitted on
    exposure: Array
    actual: Array
    rates: dict[str, Array]  # by plan: "indicated", "filed" and "current"
    actual_to_expected: float  # in total, against the indicated rates before they are scaled
    by: tuple[str, ...]  # the columns that identify a policy
    policies: Policies
    on_holdout: bool = False
    folds: Array | None = None  # each row's, if the indicated rates are out of fold

    def __repr__(self) -> str:
        return "\n".join([self.basis, self.gini_intervals.to_string(), *self.verdicts])

    @cached_frame
    def gini(self) -> pd.Series:
        return pd.Series({plan: gini.value for plan, gini in self._ginis.items()}, name="gini")

    @cached_frame
    def gini_intervals(self) -> pd.DataFrame:
        """Each plan's index, with its standard error and 95% interval."""
        rows = [{"gini": gini.value, **gini.interval()} for gini in self._ginis.values()]
        return pd.DataFrame(rows, pd.Index(list(self._ginis), name="plan"))

    @cached_frame
    def gini_differences(self) -> pd.DataFrame:
        """One plan's index less another's. Its interval is narrower than theirs, since the same rows judge both."""
        pairs = [pair for pair in PAIRS if self.rates.keys() >= set(pair)]
        differences = [self._ginis[plan] - self._ginis[against] for plan, against in pairs]
        rows = [{"difference": each.value, **each.interval()} for each in differences]
        index = pd.MultiIndex.from_tuples(pairs, names=["plan", "against"])
        return pd.DataFrame(rows, index, columns=["difference", *INTERVAL])

    @property
    def verdicts(self) -> list[str]:
        """What each difference shows, in words."""
        if self.gini_intervals["std_error"].isna().all():
            return [f"Fewer than {MIN_CLAIMANTS} of these policies have a claim, which is too few for an interval."]
        differences = self.gini_differences[["difference", "low", "high"]].reset_index()
        return [self._verdict(*row) for row in differences.itertuples(index=False)]

    def _verdict(self, plan: str, against: str, difference: float, low: float, high: float) -> str:
        if max(-low, high) < NEGLIGIBLE:
            return f"The {plan} plan and the {against} one sort these risks alike."
        places = 3 if min(abs(low), abs(high)) >= NEGLIGIBLE else 4
        figures = f"{difference:+z.{places}f}, with a 95% interval from {low:+z.{places}f} to {high:+z.{places}f}"
        if low <= 0 <= high:
            finding = f"These rows cannot tell whether the {plan} plan sorts risks better than the {against} one"
        else:
            risks = "risks" if self.on_holdout or self.folds is not None else "these rows"
            finding = f"The {plan} plan sorts {risks} {'better' if low > 0 else 'worse'} than the {against} one"
        return f"{finding}. The difference in the Gini index is {figures}."

    @cached_frame
    def lorenz(self) -> pd.DataFrame:
        return pd.DataFrame({plan: ranking.lorenz(LORENZ_STEPS) for plan, ranking in self._rankings.items()})

    @cached_frame
    def quantiles(self) -> pd.DataFrame:
        """From a plan's lowest rates to its highest: actual and predicted, each over the average."""
        frames = {plan: _over_average(ranking.groups(GROUPS)) for plan, ranking in self._rankings.items()}
        return pd.concat(frames, names=["plan"])

    @cached_property
    def double_lift(self) -> pd.DataFrame | None:
        """From where a plan is furthest below the current one to where it is furthest above."""
        frames = {plan: _over_average(sums) for plan, sums in self._against_current.items()}
        return pd.concat(frames, names=["plan"]) if frames else None

    @cached_property
    def loss_ratios(self) -> pd.DataFrame | None:
        """In the same groups, the outcome over current premium, and that `relative` to the ratio of all."""
        if not self._against_current:
            return None
        sums = pd.concat(self._against_current, names=["plan"]).drop(columns="predicted")
        ratios = sums["actual"] / sums["current"]
        return sums.assign(loss_ratio=ratios, relative=ratios * sums["current"].sum() / sums["actual"].sum())

    @cached_property
    def _ginis(self) -> dict[str, Gini]:
        judge = Judge(exposure=self.exposure, actual=self.actual, policies=self.policies, folds=self.folds)
        if self.folds is None:
            return {plan: judge.gini(ranking) for plan, ranking in self._rankings.items()}
        return {plan: judge.gini_within_folds(rates) for plan, rates in self.rates.items()}

    @cached_property
    def _rankings(self) -> dict[str, Ranking]:
        return {plan: self._ranking(rates, rates) for plan, rates in self.rates.items()}

    @cached_property
    def _against_current(self) -> dict[str, pd.DataFrame]:
        if (current := self.rates.get("current")) is None:
            return {}
        return {
            plan: self._ranking(rates / current, rates, current=self.exposure * current).groups(GROUPS)
            for plan, rates in self.rates.items()
            if plan != "current"
        }

    def _ranking(self, scores: Array, rates: Array, **others: Array) -> Ranking:
        return Ranking.of(scores, self.exposure, {"actual": self.actual, **others, "predicted": self.exposure * rates})


def _over_average(sums: pd.DataFrame) -> pd.DataFrame:
    return (sums / sums.mean()).assign(exposure=sums["exposure"])
