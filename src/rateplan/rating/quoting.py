"""Rating a user's rows, with the premium laid out as columns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rateplan.decimals import Array
from rateplan.errors import InputError, counted
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.formulas.values import merged, only_in
from rateplan.plan.coverage import Coverage
from rateplan.plan.lines import CAPPED_AMOUNT, line_name
from rateplan.plan.plan import Plan
from rateplan.rating.cell_grid import CellGrid
from rateplan.rating.explaining import coverage_prefix, explanation
from rateplan.rating.policies import NO_POLICY, Policies, code_policies
from rateplan.rating.rated import Rated, code_variables, report_failures
from rateplan.rating.repeated_totals import refuse_repeated_totals


@dataclass(frozen=True, kw_only=True)
class RateOptions:
    indicated: bool = False  # the exact model value, before selections, balancing, steps and rounding
    explain: bool = False  # a column for each factor and step
    policy: str | None = None  # the column whose rows are in force together
    keep_unrated: bool = False  # keep a row that cannot be rated, with no premium and the reason
    period: str | None = None  # a column that keeps a policy's years apart
    expiring: str | None = None  # the column of what each row paid, for the premium under the plan's cap

    def for_risks(self, plan: Plan, has: Callable[[str], bool]) -> RateOptions:
        """With no `policy` stated, risks that have the plan's own policy column go by it, in each period."""
        if self.policy is not None:
            return replace(self, policy=None) if self.policy == NO_POLICY else self
        if self.indicated or not ((plan.steps or self.expiring) and plan.policy and has(plan.policy)):
            return self
        return replace(self, policy=plan.policy, period=plan.period if plan.period and has(plan.period) else None)

    def columns(self, plan: Plan) -> list[str]:
        """The columns that rating reads."""
        return [*plan.columns(self.indicated), *filter(None, [self.policy, self.period, self.expiring])]


def quote(plan: Plan, rows: Rows, options: RateOptions, faults: Faults) -> pd.DataFrame:
    """The columns that rating adds to these rows. A row with a fault has a premium that must not be used."""
    if options.expiring and (options.indicated or plan.cap is None):
        raise InputError("The expiring premium serves only a filed plan with a `cap`. Leave it out, or add the cap.")
    policies = code_policies(rows, options.policy, faults, options.period)
    if options.indicated:
        columns = _indicated(plan, rows, options, faults)
    else:
        columns = _filed(plan, rows, policies, options, faults)
    owned = {name: np.require(values, requirements="W") for name, values in columns.items()}
    added = pd.DataFrame(owned, index=rows.frame.index, copy=False)
    if options.keep_unrated:
        reasons = np.asarray(faults.reasons(rows), dtype=object)
        if not options.indicated:
            spoilt = policies.of_rows(policies.total(reasons != "")) & (reasons == "")
            reasons[spoilt] = "another row of this policy cannot be rated"
        added = added.mask(np.broadcast_to((reasons != "")[:, None], added.shape))
        added["unrated_reason"] = pd.Series(reasons, index=added.index, dtype="str")
    return added


def charged(rows: Rows, column: str, faults: Faults) -> Array:
    premiums = rows.numbers(column, faults)
    faults.add(rows, premiums < 0, column, "is negative. Give a full term's premium, or leave it empty.")
    return premiums


def known_throughout(premiums: Array, policies: Policies) -> Array:
    """NaN throughout a policy that lacks it in any row."""
    return np.where(np.isnan(policies.of_rows(policies.total(premiums))), np.nan, premiums)


def read_expiring(rows: Rows, column: str, policies: Policies, faults: Faults, by_row: bool) -> Array:
    """What each row paid. A blank is new business: a new row where the cap goes `by_row`, and else a new policy."""
    paid = charged(rows, column, faults)
    if policies.codes is not None and not by_row:
        is_blank = rows.blank(column)
        remedy = (
            "is blank, though its policy renews, and the cap is on the whole policy. Give what the row would have "
            "paid under the current plan or, to take the policy as new, leave all of its rows blank."
        )
        faults.add(rows, is_blank & policies.disagree(is_blank), column, remedy)
    return paid


def unknown_notes(plan: Plan, unknown_rows: Mapping[str, int]) -> list[str]:
    """A sentence for each variable whose `unknown` took any rows."""
    return [
        f"{variable.column} is not in the plan in {counted(count, 'row')}, rated as {name} {variable.unknown}."
        for name, variable in plan.variables.items()
        if (count := unknown_rows.get(name))
    ]


def join(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The user's columns and ours. One of theirs with a name of ours is kept as `input_<name>`."""
    taken = {*frame.columns, *added.columns}
    renamed = {}
    for name in set(added.columns).intersection(frame.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in taken:
            renamed[name] = f"input_{renamed[name]}"
    return pd.concat([frame.rename(columns=renamed) if renamed else frame, added], axis=1)


def _filed(plan: Plan, rows: Rows, policies: Policies, options: RateOptions, faults: Faults) -> dict[str, Array]:
    if not (options.policy or options.expiring) and (grid := CellGrid.of(rows, plan.columns())):
        in_cells = Faults()
        cells = Rated.of(plan, grid.cells, in_cells)
        if not in_cells and not +in_cells.unknown_rows:  # otherwise the rows themselves must be named or counted
            return grid.spread(_premium_columns(cells, options))
    rated = Rated.of(plan, rows, faults, policies)
    columns = _premium_columns(rated, options)
    if options.expiring and plan.cap:
        paid = read_expiring(rows, options.expiring, policies, faults, by_row=bool(plan.cap.line))
        refuse_repeated_totals(rows, options.expiring, paid, rated, faults)
        capped = rated.capped(paid if plan.cap.line else policies.total(paid))
        report_failures(capped.failures_beyond(rated), rows, faults)
        if plan.cap.line:
            columns["capped_line"] = capped.tidy_amounts(CAPPED_AMOUNT)
        columns["capped_premium"] = policies.spread(capped.premiums, capped.subtotals, plan.premium_places)
    return columns


def _premium_columns(rated: Rated, options: RateOptions) -> dict[str, Array]:
    plan = rated.plan
    policies = rated.policies
    columns = explanation(rated) if options.explain else {}
    for name in plan.base_rates if len(plan.coverages) > 1 else ():
        columns[f"premium_{name}"] = rated.tidy_amounts(line_name("coverage", name))
    if options.policy:
        columns["policy_premium"] = policies.of_rows(rated.premiums)
    columns["premium"] = policies.spread(rated.premiums, rated.subtotals, plan.premium_places)
    return columns


def _indicated(plan: Plan, rows: Rows, options: RateOptions, faults: Faults) -> dict[str, Array]:
    if plan.filed_only:
        raise InputError("An engine workbook holds only the filed plan. For indicated rates, use plan.json.")
    risks, failures = code_variables(plan, rows, plan.used(indicated=True))
    columns: dict[str, Array] = {}
    total = np.zeros(len(rows))
    for coverage in plan.coverages:
        exact = plan.exact[coverage.name]
        has = _covered(plan, coverage, risks, len(rows))
        needed = plan.needs(coverage, indicated=True)
        own = merged(failures[name] for name in failures if name in needed)
        report_failures(merged([*(failures[name] for name in coverage.when), only_in(own, has)]), rows, faults)
        rates = np.where(has, exact.rate(risks), 0.0)
        total += rates
        if options.explain:
            parts: dict[str, Array | float] = {
                "base_rate": exact.base_rate,
                **{f"factor_{n}": exact.factor(n, risks) for n in exact.tables},
            }
            prefix = coverage_prefix(plan, coverage.name)
            columns |= {prefix + name: np.where(has, values, np.nan) for name, values in parts.items()}
        if len(plan.coverages) > 1:
            columns[f"premium_{coverage.name}"] = rates
    return columns | {"premium": total}


def _covered(plan: Plan, coverage: Coverage, risks: Mapping[str, Array], count: int) -> Array:
    covered = coverage.covers(plan.variables, dict(risks))
    return np.ones(count, dtype=bool) if covered is None else covered
