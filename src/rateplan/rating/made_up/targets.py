"""Put derived variables at wanted levels or amounts, by changing what they are worked out from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rateplan.formulas.tree import Name
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.aiming import Aim
from rateplan.rating.made_up.choices import Risk
from rateplan.rating.made_up.meanings import is_rating_date
from rateplan.rating.made_up.nearest import risk_maker
from rateplan.rating.made_up.plausible import with_round_amounts
from rateplan.rating.made_up.trial import Trial
from rateplan.rating.made_up.wishes import Wish, all_of, amount_wish, derived_keys_wish
from rateplan.tables.variables import Key


@dataclass(frozen=True, eq=False)
class Target:
    plan: Plan
    name: str  # of a derived variable
    key: Key  # a level, or an exact amount

    @property
    def columns(self) -> list[str]:
        return self.plan.columns_of([self.name])

    @property
    def aims(self) -> list[Aim]:
        return [] if isinstance(self.key, str) else [Aim(self._formula, (self.key,))]

    @property
    def wish(self) -> Wish:
        if isinstance(self.key, str) or self.plan.variables[self.name].mapping:
            return derived_keys_wish({self.name: self.key})
        return amount_wish(self._formula, self.key)

    @property
    def _formula(self) -> Name:
        return Name(line_name("derivation", self.name))

    def is_met(self, risk: Risk) -> bool:
        return not self.wish(Trial(self.plan, [risk]))[0]


class TargetFinder:
    """Finds risks at some targets, without changing the `fixed` columns. A search is slow, so its answer is kept."""

    def __init__(self, fixed: Collection[str]) -> None:
        self.fixed = set(fixed)
        self._found: dict[tuple[tuple[Target, ...], tuple[str, ...]], Risk | None] = {}

    def at(self, risk: Risk, targets: Sequence[Target]) -> Risk | None:
        """The risk at all of the targets, or None if none was found. Those that share a column are sought together."""
        for count, target in enumerate(targets, 1):
            together = tuple(each for each in targets[:count] if each is target or _overlap(each, target))
            sources = tuple(risk[column] for each in together for column in each.columns)
            if (together, sources) not in self._found:
                self._found[together, sources] = self._changes(risk, together)
            changes = self._found[together, sources]
            if changes is None:
                return None
            risk = risk | changes
        return risk

    def _changes(self, risk: Risk, targets: Sequence[Target]) -> Risk | None:
        """The last target's inputs move before its variables do, and the policy's date moves last of all."""
        last = targets[-1]
        maker = risk_maker(last.plan)
        choices = maker.choices
        dates = {each.column for each in choices.inputs if is_rating_date(each)}
        sources = set(last.columns) - self.fixed
        found = maker.nearest(
            risk,
            fixed=risk.keys() - (sources - dates or sources),
            held=[column for each in choices.variables for column in each.columns],
            wish=all_of([each.wish for each in targets if each.plan is last.plan]),
            aims=last.aims,
        )
        moved = [column for column in risk if found[column] != risk[column]]
        for each in (with_round_amounts(choices, found, moved), found):
            if all(target.is_met(each) for target in targets):
                return {column: each[column] for column in moved}
        return None


def _overlap(one: Target, other: Target) -> bool:
    return not set(one.columns).isdisjoint(other.columns)
