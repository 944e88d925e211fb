"""All the sums behind a dislocation, for one batch. Tallies add, so a book may come in any number of pieces."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from rateplan.data.book import Batch, Book
from rateplan.data.expiring import Renewal
from rateplan.decimals import Array, weighted_sum
from rateplan.errors import InputError
from rateplan.formulas.values import Values
from rateplan.impact.counterparts import current_coverages, proposed_names
from rateplan.impact.loss_ratios import LossSources, loss_sums
from rateplan.impact.overlaps import Overlaps, book_overlaps
from rateplan.impact.premium_change import PremiumChange, add_up, movement
from rateplan.impact.rollup import CURRENT, THE_REST, stages
from rateplan.plan.lines import CAPPED_AMOUNT, CAPPED_PREMIUM, EXPIRING, PREMIUM, line_name
from rateplan.rating.rated import expiring_values
from rateplan.tables.variables import Continuous, Variable

MOVERS = 10
MAX_RENEWALS = 30
MAX_BY_VALUES = 5000
RANKINGS = {  # the measure, and its sign
    "largest percent increase": ("change", 1),
    "largest percent decrease": ("change", -1),
    "largest dollar increase": ("amount", 1),
    "largest dollar decrease": ("amount", -1),
}
Topic = tuple[str, str]


@dataclass(frozen=True, eq=False)
class BookTotals:
    shifts: dict[str, PremiumChange]  # "uncapped" and, under a cap, "capped"
    sums: dict[Topic, pd.DataFrame]
    movers: pd.DataFrame  # columns under "policy", "profile" and "premium after"
    coverages: dict[str, PremiumChange] = field(default_factory=dict)  # of each, if there are several

    @property
    def overlaps(self) -> Overlaps:
        return {name: frame for (topic, name), frame in self.sums.items() if topic == "overlap"}

    @property
    def unknown_rows(self) -> dict[str, int]:
        """By variable, the rows that its `unknown` took."""
        return {str(name): int(count) for name, count in self.sums["unknown", ""]["rows"].items() if count}

    def __add__(self, other: BookTotals) -> BookTotals:
        sums = {topic: _added(topic, frame, other.sums[topic]) for topic, frame in self.sums.items()}
        movers = pd.concat([self.movers, other.movers], ignore_index=True)
        if len(movers):
            movers = movers.sort_values(("policy", "row"), kind="stable")
            movers = movers.iloc[_largest({name: movers["policy", name].to_numpy() for name in ("change", "amount")})]
        shifts = {name: shift + other.shifts[name] for name, shift in self.shifts.items()}
        coverages = {name: shift + other.coverages[name] for name, shift in self.coverages.items()}
        return BookTotals(shifts, sums, movers, coverages)


def tally(book: Book, batch: Batch, losses: LossSources) -> BookTotals:
    plan = batch.proposed.plan
    sums = _cells(batch)
    sums["unknown", ""] = pd.Series(dict(batch.proposed.sheet.unknown_rows), dtype=float).to_frame("rows")
    premiums = batch.proposed.coverages | {"": batch.proposed.by_row}
    totals = {name: weighted_sum(batch.weights, amounts) for name, amounts in premiums.items()}
    sums["premium", ""] = pd.Series(totals).to_frame("proposed")
    sums["losses", ""] = loss_sums(batch, losses)
    if book.current is None:
        return BookTotals({}, sums, pd.DataFrame())
    weights = batch.policy_weights
    current = batch.current_by_policy
    proposed = batch.proposed.premiums
    shifts = premium_shifts(batch)
    if batch.renewal and plan.cap:
        sums["cap", ""] = run_off(batch, batch.renewal)
    sums |= _by_level(book, batch)
    sums |= {("overlap", name): overlap for name, overlap in book_overlaps(batch).items()}
    sums["coverages", ""] = _coverage_sums(batch)
    sums["competitors", ""] = _competitors(book, batch)
    amount = np.where((current > 0) & (weights > 0), movement(current, proposed), 0.0)
    measures = {"change": (amount / np.where(current > 0, current, 1)).round(12), "amount": amount.round(9)}
    chosen = _largest(measures)
    sums["rollup", ""], after = _rollup(batch, chosen)
    figures = {"current": current, "proposed": proposed, **measures}
    return BookTotals(shifts, sums, _movers(batch, chosen, figures, after), _coverage_shifts(batch))


def premium_shifts(batch: Batch) -> dict[str, PremiumChange]:
    """Manual against manual and, where it is known, capped against what was paid."""
    weights = batch.policy_weights
    shifts = {"uncapped": PremiumChange.of(weights, batch.current_by_policy, batch.proposed.premiums)}
    if batch.renewal:
        shifts["capped"] = PremiumChange.of(weights, batch.renewal.paid, batch.capped.premiums)
    return shifts


def amount_bands(variable: Continuous) -> Array:
    """Round lower edges that cut a range into about eight bands."""
    wide = variable.low > 0 and variable.high / variable.low > 12
    cuts = (np.geomspace if wide else np.linspace)(variable.low, variable.high, 9)[1:-1]
    digits = 1 if wide else 2
    edges = {float(f"{cut:.{digits}g}") for cut in cuts}
    return np.array([variable.low, *sorted(edge for edge in edges if variable.low < edge < variable.high)])


def _added(topic: Topic, first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    total = first + second if first.index.equals(second.index) else first.add(second, fill_value=0)
    if topic[0] == "by":
        _require_few(topic[1], len(total))
    return total


def _require_few(column: str, count: int) -> None:
    if count > MAX_BY_VALUES:
        raise InputError(f"`by: {column}` has over {MAX_BY_VALUES:,} values. Show the change by a grouped column.")


def _cells(batch: Batch) -> dict[Topic, pd.DataFrame]:
    """For each page, the risks in each cell."""
    rated = batch.proposed
    sums = {}
    for page in rated.plan.pages:
        weights = batch.weights * rated.on_page(page)
        risks = np.bincount(page.first.nearest_cell(rated.risks), weights, len(page.first.factors))
        sums["cells", page.name] = pd.DataFrame({"risks": risks})
    return sums


def level_sums(batch: Batch, name: str) -> pd.DataFrame:
    """Rows and their share of the policy's premium, by a variable's levels and last where it is not rated on."""
    rated = batch.proposed
    codes, labels = _levels(rated.plan.variables[name], rated.risks[name])
    codes = np.where(rated.reading([name]), codes, len(labels))
    return add_up(codes, len(labels) + 1, *batch.comparable).set_axis([*labels, "(not rated on it)"])


def _coverage_premiums(batch: Batch) -> dict[str, tuple[Array, Array]]:
    """Each row's current and proposed premium for each coverage of either plan. Empty if the current are not known."""
    current = current_coverages(batch)
    proposed = batch.proposed.coverages
    nothing = np.zeros(len(batch.rows))
    names = [*proposed, *current] if current else []
    return {name: (current.get(name, nothing), proposed.get(name, nothing)) for name in names}


def _coverage_sums(batch: Batch) -> pd.DataFrame:
    sums = {}
    for name, (current, proposed) in _coverage_premiums(batch).items():
        weights = batch.weights * ~np.isnan(current)
        sums[name] = [weighted_sum(weights, np.nan_to_num(current)), weighted_sum(weights, proposed)]
    return pd.DataFrame.from_dict(sums, orient="index", columns=["current", "proposed"])


def _coverage_shifts(batch: Batch) -> dict[str, PremiumChange]:
    """Over the policies that pay for a coverage under either plan."""
    premiums = _coverage_premiums(batch)
    shifts = {}
    for name, by_row in premiums.items() if len(premiums) > 1 else ():
        current, proposed = map(batch.policies.total, by_row)
        shifts[name] = PremiumChange.of(batch.policy_weights * ((current != 0) | (proposed != 0)), current, proposed)
    return shifts


def _by_level(book: Book, batch: Batch) -> dict[Topic, pd.DataFrame]:
    """Rows and their share of the policy's premium, by each variable and each `by` column."""
    names = [name for name in batch.proposed.risks if name not in batch.proposed.plan.coverage_tests]
    sums = {("level", name): level_sums(batch, name) for name in names}
    for column in book.by:
        codes, values = by_values(batch, column)
        frame = add_up(codes, len(values), *batch.comparable).groupby(values).sum()
        sums["by", column] = frame[frame["policies"] > 0]
        _require_few(column, len(sums["by", column]))
    return sums


def by_values(batch: Batch, column: str) -> tuple[Array, list[str]]:
    """Each row's code in a `by` column, and the value that each code is shown as."""
    codes, texts = batch.rows.distinct(column)
    return codes, [(text or "(blank)").strip() for text in texts]


def _levels(variable: Variable, values: Array) -> tuple[Array, list[str]]:
    if not isinstance(variable, Continuous):
        return values.astype(np.intp), [variable.plain_label(level) for level in variable.levels]
    edges = amount_bands(variable)
    names = [variable.label(edge) for edge in edges]
    labels = [f"{low} to under {high}" for low, high in pairwise(names)] + [f"{names[-1]} and over"]
    labels[0] = f"under {names[1]}" if len(names) > 1 else labels[0]
    return np.searchsorted(edges[1:], values, side="right"), labels


def run_off(batch: Batch, renewal: Renewal, most: int = MAX_RENEWALS) -> pd.DataFrame:
    """At each renewal, the policies off their manual premium, and what the cap holds back or keeps on.

    A policy is followed for as long as any of its rows is capped, even in a year in which they offset each other.
    """
    rated = batch.proposed
    weights = batch.policy_weights * ~np.isnan(renewal.paid)
    renewals = (rated.plan.cap and rated.plan.cap.renewals) or MAX_RENEWALS
    subject = str(rated.plan.calculation.capped)
    is_by_row = rated.plan.calculation[subject].scope == "risk"
    sheet = rated.sheet.for_what_ifs([CAPPED_PREMIUM, CAPPED_AMOUNT, PREMIUM, subject], [EXPIRING])
    kept = list(sheet.known)
    values = expiring_values(renewal.expiring)
    years: list[list[float]] = []
    while sheet.policies.count and len(years) < min(renewals, most):
        renewed = sheet.giving({EXPIRING: values})
        short = movement(renewed.amounts(CAPPED_PREMIUM), renewed.amounts(PREMIUM))
        years.append([weighted_sum(weights, each) for each in (short != 0, short.clip(min=0), -short.clip(max=0))])
        is_held = movement(renewed.amounts(CAPPED_AMOUNT), renewed.amounts(subject)) != 0
        still = sheet.policies.total(is_held) if is_by_row else is_held
        weights = weights[still]
        rows = sheet.policies.of_rows(still) if is_by_row else still
        values = Values(renewed.amounts(CAPPED_AMOUNT)[rows], is_printed=True)
        sheet = sheet.among(still, kept)
    if sheet.policies.count and renewals < MAX_RENEWALS:
        years.append([0, 0, 0])  # the first renewal with no cap
    return pd.DataFrame(years, columns=["policies_capped", "held_back", "kept_on"], index=range(1, len(years) + 1))


def _competitors(book: Book, batch: Batch) -> pd.DataFrame:
    rows = {}
    current = batch.current_by_policy
    proposed = batch.proposed.premiums
    for name in book.competitors:
        theirs = batch.policies.total(batch.others[name])
        weights = np.where((theirs > 0) & ~np.isnan(current), batch.policy_weights, 0)
        amounts = [np.ones(len(theirs)), theirs, current, proposed, current < theirs, proposed < theirs]
        rows[name] = [weighted_sum(weights, np.nan_to_num(values)) for values in amounts]
    columns = ["policies", "competitor", "current", "proposed", "cheaper_now", "cheaper_proposed"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def _rollup(batch: Batch, chosen: Array) -> tuple[pd.DataFrame, dict[str, Array]]:
    """The premium after each element: of the book, in total and by coverage, and of the chosen policies."""
    if batch.current is None:
        return pd.DataFrame(), {}
    renamed = proposed_names(batch.current.plan, batch.proposed.plan)
    totals = {}
    after = {}

    def note(element: str, premiums: Array, coverages: dict[str, Array]) -> None:
        by_coverage = {name: weighted_sum(batch.weights, amounts) for name, amounts in coverages.items()}
        totals[element] = {**by_coverage, "": weighted_sum(batch.policy_weights, premiums)}
        after[element] = premiums[chosen]

    names = {name: renamed.get(name, name) for name in batch.current.plan.base_rates}
    note(CURRENT, batch.current.premiums, {names[name]: each for name, each in batch.current.coverages.items()})
    for element, sheet in stages(batch.current, batch.proposed):
        note(
            element,
            sheet.amounts(PREMIUM),
            {new: sheet.amounts(line_name("coverage", old)) for old, new in names.items()},
        )
    note(THE_REST, batch.proposed.premiums, batch.proposed.coverages)
    return pd.DataFrame(list(totals.values()), index=list(totals)).fillna(0.0), after


def _largest(measures: dict[str, Array]) -> Array:
    """The positions that lead any ranking. Of equals, the first comes first."""
    chosen = []
    for measure, sign in RANKINGS.values():
        values = sign * measures[measure]
        least = np.partition(values, -MOVERS)[-MOVERS] if len(values) > MOVERS else 0
        leaders = np.flatnonzero((values >= least) & (values > 0))
        chosen.append(leaders[np.argsort(-values[leaders], kind="stable")[:MOVERS]])
    return np.unique(np.concatenate(chosen))


def _movers(batch: Batch, chosen: Array, figures: dict[str, Array], after: dict[str, Array]) -> pd.DataFrame:
    """The chosen policies, each with the profile of its row that has the most premium."""
    rated = batch.proposed
    policies = batch.policies.codes
    members = [np.array([policy]) if policies is None else np.flatnonzero(policies == policy) for policy in chosen]
    leading = np.array([rows[rated.by_row[rows].argmax()] for rows in members], dtype=np.intp)
    columns: dict[tuple[str, str], object] = {("policy", name): values[chosen] for name, values in figures.items()}
    columns["policy", "row"] = [batch.rows.row_numbers[rows[0]] for rows in members]
    columns["policy", "rows"] = [len(rows) for rows in members]
    for name, values in rated.risks.items():
        if name in rated.plan.coverage_tests:
            continue
        variable = rated.plan.variables[name]
        needed = np.broadcast_to(rated.reading([name]), len(values))
        keys = values[leading] if isinstance(variable, Continuous) else [variable.levels[at] for at in values[leading]]
        columns["profile", name] = [
            variable.label(key) if has else "" for key, has in zip(keys, needed[leading], strict=True)
        ]
    return pd.DataFrame(columns | {("premium after", element): values for element, values in after.items()})
