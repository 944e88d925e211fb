"""What no real risk would hold, and how far a search has strayed, so that it can prefer the believable."""

import math
from functools import cached_property

from rateplan.files.cells import parse_number
from rateplan.rating.made_up.choices import Choices, Risk
from rateplan.rating.made_up.meanings import YEAR_WORDS, is_named, is_rating_date
from rateplan.tables.commas import CALENDAR_YEARS

NO_NUMBER = 20  # the distance to a blank or a level such as "No hit", which is less usual than any amount


def _distance(start: str, text: str) -> float:
    amount = parse_number(text)
    return NO_NUMBER if amount is None else abs(math.asinh(amount) - math.asinh(parse_number(start) or 0))


class Oddities:
    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self._inputs = {each.column: each for each in choices.inputs}
        self._dated = {each.column for each in choices.variables if is_named(each, YEAR_WORDS)}
        self._judged = [*dict.fromkeys([*self._inputs, *sorted(self._dated), *choices.of_one_risk])]

    def absurdities(self, risk: Risk) -> int:
        """How many of its columns hold what no real risk would."""
        return sum(self._is_absurd(column, risk[column]) for column in self._judged if column in risk)

    def oddness(self, risk: Risk, start: Risk) -> float:
        """How far its amounts have moved, on a log scale, and how far down their lists its other inputs stand."""
        total = 0.0
        for column in (column for column in start if risk[column] != start[column]):
            holds_numbers = self.choices.amount_columns.get(column) is False
            if holds_numbers:
                total += _distance(start[column], risk[column])
            elif column in self._ranks:
                total += self._ranks[column].get(risk[column], 0)
        return total

    def _is_absurd(self, column: str, text: str) -> bool:
        """A value that the spec gives is never so, unless it gives a policy of one risk several."""
        choices = self.choices
        if column in choices.of_one_risk:
            return text != choices.of_one_risk[column]
        if (column, text) in choices.given:
            return False
        input = self._inputs.get(column)
        if input and input.type == "date" and text[:4].isdigit():
            if is_rating_date(input):
                return text[:4] != choices.today[:4]
            return text > choices.today
        amount = parse_number(text)
        if amount is None:
            return False
        is_yet_to_come = amount in CALENDAR_YEARS and amount > int(choices.today[:4])
        if column not in choices.numbers:
            return column in self._dated and is_yet_to_come
        number = choices.numbers[column]
        if number.is_year:
            return is_yet_to_come or amount not in CALENDAR_YEARS
        return amount < 0 or (number.is_whole and amount % 1 > 0)

    @cached_property
    def _ranks(self) -> dict[str, dict[str, int]]:
        values = self.choices.values
        return {column: {each[column]: at for at, each in enumerate(values[column,])} for column in self._inputs}
