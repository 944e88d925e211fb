"""What each policy of a book really paid, from which a cap runs."""

from dataclasses import dataclass

import numpy as np

from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.rating.rated import Rated, expiring_values

NAME_THE_WHOLE = "Name the book's column of the whole premium that each row paid: `paid: COLUMN`, or `--paid`."


@dataclass(frozen=True, eq=False)
class Renewal:
    """Both are NaN for what is new. A policy with a new row has no known premium to compare with."""

    paid: Array  # by policy
    expiring: Array  # what the cap runs from: the same or, under a cap on a line, that line in each row


@dataclass(frozen=True, eq=False, kw_only=True)
class Payments:
    """All that a book shows of what its rows paid. Where it shows nothing more, a row paid its current premium."""

    current: Rated | None
    by_row: Array  # the current premium
    by_coverage: dict[str, Array]
    expiring: Array | None  # the book's `expiring`: of the capped line, if the proposed cap has one
    whole: Array | None  # the book's `paid`

    def renewal(self, proposed: Rated) -> Renewal:
        name = _capped_line(proposed)
        if self.whole is not None and (earlier := _capped_line(self.current)):
            self._refuse_a_line_as_paid(earlier, self._current_amounts(earlier))
        if name is None:
            paid = self._whole_premiums(proposed)
            return Renewal(paid, paid)
        amounts = self._amounts_of_line(name, proposed)
        if self.whole is not None:
            self._refuse_a_line_as_paid(name, amounts)
            return Renewal(proposed.policies.total(self.whole), amounts)
        if self.expiring is None:
            return Renewal(self._as_rated(proposed), amounts)
        is_new = np.isnan(proposed.policies.total(amounts))
        return Renewal(np.where(is_new, np.nan, self._premiums_with(name, amounts, proposed)), amounts)

    def _as_rated(self, proposed: Rated) -> Array:
        return self.current.premiums if self.current else proposed.policies.total(self.by_row)

    def _current_amounts(self, name: str) -> Array | None:
        """Of a coverage or a line, if they are known."""
        line = self.current.plan.amount_line(name) if self.current else None
        return self.current.amounts(line) if self.current and line else self.by_coverage.get(name)

    def _refuse_a_line_as_paid(self, name: str, amounts: Array | None) -> None:
        """Rows in which the line is all of the premium show nothing."""
        as_rated = self._current_amounts(name)
        if self.whole is None or amounts is None or as_rated is None:
            return
        if _holds(self.whole, np.where(_agree(as_rated, self.by_row), np.nan, amounts), rather_than=self.by_row):
            raise InputError(f"The column under `paid` holds the amounts of {name}. {NAME_THE_WHOLE}")

    def _refuse_earlier_line(self, wanted: Array, remedy: str) -> None:
        """Last year's column of a capped line may be left in a spec whose cap is no longer on that line."""
        name = _capped_line(self.current)
        line = self._current_amounts(name) if name else None
        if self.expiring is None or line is None:
            return
        is_nearer = np.abs(self.expiring - line) < np.abs(self.expiring - wanted)
        if np.count_nonzero(is_nearer) > np.count_nonzero(self.expiring > 0) / 2:
            raise InputError(f"The column under `expiring` is nearer to {name}, which the current plan caps. {remedy}")

    def _whole_premiums(self, proposed: Rated) -> Array:
        if self.whole is not None:
            return proposed.policies.total(self.whole)
        if self.expiring is None:
            return self._as_rated(proposed)
        self._refuse_earlier_line(self.by_row, f"The proposed plan caps no line. {NAME_THE_WHOLE}")
        return proposed.policies.total(self.expiring)

    def _amounts_of_line(self, name: str, proposed: Rated) -> Array:
        """A blank is 0 in a row that is not charged for the line."""
        as_rated = self._current_amounts(name)
        if self.expiring is None:
            may_differ = self.whole is not None and _capped_line(self.current) == name
            if as_rated is None or may_differ:
                raise InputError(
                    f"The cap is on {name}, and the current plan does not show what was paid for it. "
                    f"Name the book's column of what each row paid for {name}: `expiring: COLUMN`."
                )
            return as_rated
        if as_rated is not None:
            _refuse_whole_premiums(name, self.expiring, as_rated, self.by_row)
            self._refuse_earlier_line(as_rated, f"The cap is now on {name}: name its column, or give only `paid`.")
        charged = proposed.amounts(str(proposed.plan.calculation.capped)) if as_rated is None else as_rated
        return np.where(np.isnan(self.expiring) & (charged == 0), 0.0, self.expiring)

    def _premiums_with(self, name: str, amounts: Array, proposed: Rated) -> Array:
        """What each policy paid in all, given what its rows paid for one line."""
        current = self.current
        if current and current.plan.cap and _capped_line(current) != name:
            raise InputError(
                f"The cap is on {name}, and the current plan's is on {_capped_line(current) or 'the whole premium'}, "
                f"so `expiring` must be what each row paid for {name}, and does not show all that was paid. "
                f"{NAME_THE_WHOLE}"
            )
        if current and (line := current.plan.amount_line(name)):
            return _premiums_at(current, line, amounts)
        if name in self.by_coverage:
            return self._as_rated(proposed) + proposed.policies.total(amounts - self.by_coverage[name])
        if np.isnan(self.by_row).all():  # with no current premium, the rest of the calculation is taken to stay
            return _premiums_at(proposed, str(proposed.plan.calculation.capped), amounts)
        return self._as_rated(proposed)


def _capped_line(rated: Rated | None) -> str | None:
    return rated.plan.cap.line if rated and rated.plan.cap else None


def _premiums_at(rated: Rated, line: str, amounts: Array) -> Array:
    """Each policy's premium, had one line been these amounts."""
    return Rated(rated.plan, rated.sheet.giving({line: expiring_values(amounts)})).premiums


def _refuse_whole_premiums(name: str, column: Array, line: Array, premiums: Array) -> None:
    if _holds(column, premiums, rather_than=line):
        raise InputError(
            f"The cap is on {name}, so `expiring` is what each row paid for {name}. This column holds whole premiums. "
            f"Name the column of {name}, or cap the whole premium by leaving out `line`."
        )


def _holds(column: Array, amounts: Array, *, rather_than: Array) -> bool:
    """Many policies paid as they were rated, which shows whether a column is of one line or of the whole premium."""
    is_this = _agree(column, amounts)
    is_other = _agree(column, rather_than)
    return bool((is_this & ~is_other).sum() > 2 * (is_other & ~is_this).sum() + 0.1 * len(column))


def _agree(first: Array, second: Array) -> Array:
    """To the cent."""
    return np.isclose(first, second, rtol=0, atol=0.005)
