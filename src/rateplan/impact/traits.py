"""What a book's risks can be grouped by: the variables of either plan, and the book's `by` columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from rateplan.data.book import Batch, Book
from rateplan.impact.book_totals import by_values
from rateplan.impact.dislocation import Dislocation
from rateplan.plan.plan import Plan
from rateplan.segments.criteria import keys_where_rated
from rateplan.tables.variables import Categorical, Continuous, Risks, Variable


@dataclass(frozen=True, eq=False)
class Traits:
    book: Book
    plan: Plan
    overall: Dislocation

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The proposed plan's, then any that the current plan alone has or groups otherwise, then the columns."""
        return self._proposed | self._current | self._columns

    def risks(self, batch: Batch) -> Risks:
        risks = {}
        for rated, variables in ((batch.proposed, self._proposed), (batch.current, self._current)):
            for name, variable in variables.items():
                assert rated
                risks[name] = keys_where_rated(variable, rated.risks[variable.name], rated.reading([variable.name]))
        for name, variable in self._columns.items():
            codes, values = by_values(batch, variable.column)
            risks[name] = keys_where_rated(
                variable, pd.Index(variable.levels).get_indexer(pd.Index(values))[codes], True
            )
        return risks

    @cached_property
    def _proposed(self) -> dict[str, Variable]:
        used = self.plan.used()
        return {name: variable for name, variable in self.plan.variables.items() if name in used}

    @cached_property
    def _current(self) -> dict[str, Variable]:
        current = self.book.current
        if not isinstance(current, Plan):
            return {}
        groupings = [_grouping(each) for each in self._proposed.values()]
        titles = {each.title for each in self._proposed.values()}
        others = (
            each for each in map(current.variables.__getitem__, current.used()) if _grouping(each) not in groupings
        )
        return {
            f"{each.name} (current)": replace(each, title=f"{each.title} (current)") if each.title in titles else each
            for each in others
        }

    @cached_property
    def _columns(self) -> dict[str, Categorical]:
        levels = {column: tuple(self.overall.by(column).index) for column in self.book.by}
        return {
            f"{column} (column)": Categorical(name=column, column=column, title=column, levels=values, base=values[0])
            for column, values in levels.items()
            if values
        }


def _grouping(variable: Variable) -> object:
    """Equal for two variables that put the same risks together."""
    levels = None if isinstance(variable, Continuous) else set(variable.levels)
    return variable.columns, variable.formula, variable.mapping, levels
