"""The figures that answer an edit at once. They come from the code that gives a build's, which has many more."""

from dataclasses import dataclass, replace

import pandas as pd

from rateplan.decimals import weighted_sum
from rateplan.diagnosed import Build
from rateplan.evidence.validation import Validation
from rateplan.impact.book_totals import BookTotals, premium_shifts, run_off
from rateplan.impact.overlaps import whole_book_overlaps
from rateplan.impact.premium_change import PremiumChange


@dataclass(frozen=True, eq=False, kw_only=True)
class Effect:
    base_rates: dict[str, float]
    premium: float | None  # of the whole book, before any cap; None without a book
    shifts: dict[str, PremiumChange]  # "uncapped" and "capped", as far as the current premium is known
    policies_capped: float | None  # at the first renewal
    validations: dict[str | None, Validation]  # of the whole plan or, failing that, of each coverage

    @classmethod
    def of(cls, filed: Build) -> "Effect":
        plan = filed.plan
        book = filed.book
        premiums = []
        capped = []
        shifts: dict[str, PremiumChange] = {}
        for batch in book.batches(plan) if book else ():
            weights = batch.policy_weights
            premiums.append(weighted_sum(weights, batch.proposed.premiums))
            if not (book and book.current):
                continue
            for name, shift in premium_shifts(batch).items():
                shifts[name] = shifts[name] + shift if name in shifts else shift
            if batch.renewal and plan.cap:
                first_renewal = run_off(batch, batch.renewal, most=1).iloc[0]
                capped.append(float(first_renewal["policies_capped"]))
        return cls(
            base_rates=plan.base_rates,
            premium=sum(premiums) if premiums else None,
            shifts=shifts,
            policies_capped=sum(capped) if capped else None,
            validations=_validations(filed),
        )


def _validations(filed: Build) -> dict[str | None, Validation]:
    if filed.training_plan and filed.book and filed.current:
        # Such a plan is judged with each table that does not change, and the book's overlaps tell which those are.
        overlaps = whole_book_overlaps(filed.book, filed.current, filed.plan)
        sums = {("overlap", name): frame for name, frame in overlaps.items()}
        filed = replace(filed, tally=BookTotals({}, sums, pd.DataFrame()))
    judged = {name: each for name, each in filed.diagnosis.validations.items() if "filed" in each.rates}
    return {None: judged[None]} if None in judged else judged
