"""Verify a rating engine's premiums against a plan, and name the tables that explain any differences."""

import numpy as np
import pandas as pd

from rateplan.errors import InputError, counted, listing
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.plan.decimals import Array
from rateplan.plan.plan import Page, Plan
from rateplan.plan.quoting import code_risks

HALF_A_CENT = 0.005 + 1e-9
MOST_SUSPECTS = 5
MOST_KEPT = 200_000  # rows of each kind, agreeing and differing, that the explanation draws on


class EngineCheck:
    def __init__(self, plan: Plan, column: str) -> None:
        self.plan, self.column, self.rows, self.differing = plan, column, 0, 0
        self.kept: list[pd.DataFrame] = []

    def compare(self, rows: Rows, added: pd.DataFrame) -> pd.DataFrame:
        """The added columns and `difference`, the engine's premium less ours. A missing premium differs."""
        faults, ours = Faults(), added["premium"].to_numpy()
        theirs = rows.numbers(self.column, faults)
        faults.raise_any()
        tolerance = np.where(ours < 1, ours * 1e-4, HALF_A_CENT)  # a frequency is not money
        differs = ~(np.abs(theirs - ours) <= tolerance) & ~np.isnan(ours)
        risks = code_risks(self.plan, rows, Faults())
        cells = {page.name: page.first.nearest_cell(risks) for page in self.plan.pages}
        frame = pd.DataFrame(cells | {" row": rows.row_numbers, " ratio": theirs / ours, " differs": differs})
        room = np.where(differs, MOST_KEPT - self.differing, MOST_KEPT - self.rows + self.differing)
        self.kept.append(frame[(frame.groupby(" differs").cumcount() < room) & ~np.isnan(ours)])
        self.rows, self.differing = self.rows + int((~np.isnan(ours)).sum()), self.differing + int(differs.sum())
        return added.assign(difference=(theirs - ours).round(9))

    def verdict(self) -> str:
        """A sentence if all agree. Otherwise an InputError, with the likely causes."""
        if not self.differing:
            return f"{self.column} agrees with the plan in all {counted(self.rows, 'row')}."
        frame = pd.concat(self.kept, ignore_index=True)
        first = listing(frame[" row"][frame[" differs"]].head(3))
        lines = [f"{self.column} differs from the plan in {self.differing:,} of {self.rows:,} rows (first: {first})."]
        raise InputError("\n  ".join([*lines, *self._causes(frame)]))

    def _causes(self, frame: pd.DataFrame) -> list[str]:
        """Take the table that accounts for the most differences, set its rows aside, and look again."""
        causes: list[str] = []
        if frame[" differs"].mean() > 0.9 and (ratios := frame[" ratio"].dropna()).std() < abs(ratios.mean() - 1) / 5:
            return [f"Nearly all are {ratios.mean() - 1:+.2%} off. Check the base rate, and any factor in the steps."]
        while frame[" differs"].any() and len(causes) < MOST_SUSPECTS:
            suspects = [(page, *self._suspect_cells(page, frame)) for page in self.plan.pages]
            page, cells, strength = max(suspects, key=lambda suspect: suspect[2], default=(None, np.empty(0), 0))
            if page is None or strength <= 0:
                causes.append(
                    f"No one table explains {counted(frame[' differs'].sum(), 'row')}. Check the steps and the rounding."
                )
                break
            within = frame[page.name].isin(cells)
            labels, off = page.first.labels(self.plan.variables), frame[within & frame[" differs"]]
            named = listing((" / ".join(labels[cell]) for cell in cells), 6)
            causes.append(
                f"Table {page.name} at {named}: {counted(len(off), 'row')}, {off[' ratio'].median() - 1:+.2%} off."
            )
            frame = frame[~within]
        return causes

    @staticmethod
    def _suspect_cells(page: Page, frame: pd.DataFrame) -> tuple[Array, float]:
        """The cells in which most rows differ, and how far that is beyond chance, less a price for each cell."""
        cells, differs = frame[page.name].to_numpy(), frame[" differs"].to_numpy()
        rows, bad = np.bincount(cells), np.bincount(cells, differs)
        suspect = np.flatnonzero((bad > rows / 2) & (bad > rows * differs.mean()))
        inside = np.isin(cells, suspect)
        gain = _surprise(differs) - _surprise(differs[inside]) - _surprise(differs[~inside])
        return suspect, gain - 0.5 * len(suspect)


def _surprise(differs: Array) -> float:
    """The negative log likelihood of these outcomes at their own rate."""
    counts = np.array([count for count in (differs.sum(), (~differs).sum()) if count])
    return float(-(counts * np.log(counts / max(len(differs), 1))).sum())
