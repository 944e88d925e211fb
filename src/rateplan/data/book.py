"""A book of policies, read in batches and rated under the current plan and a proposed one."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from rateplan.data.condition import Condition
from rateplan.data.current_premium import PremiumColumns
from rateplan.data.experience import quantities, require_rows
from rateplan.data.expiring import Payments, Renewal
from rateplan.data.whole_policies import ROWS_IN_MEMORY, SortedOnDisk, in_pieces, whole_policies
from rateplan.decimals import Array
from rateplan.errors import InputError, listing
from rateplan.files.cells import loosely
from rateplan.files.faults import Faults
from rateplan.files.reader import Source, read_batches
from rateplan.files.rows import SAMPLE_ROWS, Rows
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.plan.steps import Round
from rateplan.progress import report
from rateplan.rating.policies import NO_POLICY, Policies, code_policies
from rateplan.rating.quoting import charged, known_throughout
from rateplan.rating.rated import Rated, report_failures
from rateplan.rating.repeated_totals import refuse_repeated_totals
from rateplan.rating.worksheet import IS_NOT_OFFERED, IS_REFERRED

MAX_REMEMBERED_ROWS = 100_000
FOR_REFERRALS = (
    "A referred risk has no premium to compare. Leave such rows out with the book's `where`, which reads only the "
    "file's own columns. To add one that marks them, build with no `book`, and run `rateplan rate --keep-unrated` on "
    "the book. Its output is a book for `where: unrated_reason is missing`."
)
MAX_SMALL_FILE = 10_000_000  # bytes
AS_RATED = "none"  # in place of the expiring column, where each row paid the current plan's uncapped premium


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    rows: Rows
    weights: Array  # by row
    proposed: Rated
    current: Rated | None  # None unless the current plan is known
    current_by_row: Array  # NaN throughout a policy whose current premium is not known
    current_by_coverage: dict[str, Array]  # likewise, where the book has a column for each
    payments: Payments | None  # None unless there is a cap or a column of what was paid, and that is known
    others: dict[str, Array]  # further columns of amounts, NaN where blank

    @property
    def policies(self) -> Policies:
        return self.proposed.policies

    @cached_property
    def policy_weights(self) -> Array:
        return self.policies.shared(self.weights)

    @cached_property
    def comparable(self) -> tuple[Array, Array, Array]:
        """Each row's weight, and its current and proposed premiums: 0 if the current one is not known."""
        known = ~np.isnan(self.current_by_row)
        return self.weights, np.where(known, self.current_by_row, 0), np.where(known, self.proposed.by_row, 0)

    @cached_property
    def current_by_policy(self) -> Array:
        return self.current.premiums if self.current else self.policies.total(self.current_by_row)

    @cached_property
    def renewal(self) -> Renewal | None:
        return self.payments.renewal(self.proposed) if self.payments else None

    @cached_property
    def capped(self) -> Rated:
        """The proposed plan at renewal."""
        return self.proposed.capped(self.renewal.expiring) if self.renewal else self.proposed


@dataclass(frozen=True, eq=False)
class Book:
    """The plans that one book rates must be revisions of one spec, since a rating may start from the one before."""

    source: Source
    current: Plan | PremiumColumns | None = None
    _: KW_ONLY
    policy: str | None = None
    weight: str | None = None
    where: Condition | None = None
    by: tuple[str, ...] = ()
    competitors: tuple[str, ...] = ()
    period: str | None = None  # a column that, if the book has it, a policy's rows must share
    expiring: str | None = None  # the column of what each row really paid, or AS_RATED
    paid: str | None = None  # the column of its whole premium, where `expiring` is that of a line
    likely_columns: tuple[str, ...] = ()  # those of the plan that is being built
    _read: dict[frozenset[str], Iterable[Rows]] = field(default_factory=dict, repr=False)  # in memory, or sorted
    _stamps: set[tuple[int, int]] = field(default_factory=set, repr=False)  # of the file, at each reading
    _latest: dict[Rows, Batch] = field(default_factory=dict, init=False, repr=False)  # as they were last rated

    def __post_init__(self) -> None:
        if self.policy and loosely(self.policy) in map(loosely, self.by):
            raise InputError(f"`by: {self.policy}` would name each policy in a public document. Use --movers for that.")

    @property
    def expiring_column(self) -> str | None:
        return None if self.expiring == AS_RATED else self.expiring

    @property
    def paid_columns(self) -> list[str]:
        return [column for column in (self.expiring_column, self.paid) if column]

    @property
    def hides_what_was_paid(self) -> bool:
        """Whether the current plan has a cap, and nothing says what it left each policy paying."""
        return isinstance(self.current, Plan) and self.current.cap is not None and not (self.expiring or self.paid)

    def notes(self, plan: Plan) -> tuple[str, ...]:
        """What a reader must know of how the current premium was put together."""
        is_summed = isinstance(self.current, PremiumColumns) and not self.current.total
        has_more = any(each.name == "premium" for each in plan.named_lines)
        if is_summed and (has_more or not all(isinstance(step, Round) for step in plan.steps)):
            return (
                "The current premium is the sum of the coverages' columns, with no other fee or charge. The proposed "
                "one includes the charges and steps that follow the coverages. `total` names a whole current premium.",
            )
        return ()

    def batches(self, plan: Plan, amounts: tuple[str, ...] = (), also: tuple[str, ...] = ()) -> Iterator[Batch]:
        """The whole book, with the columns `amounts` read as numbers and `also` kept in its rows."""
        return self.rate(plan, self.rows([*self.columns(plan), *amounts, *also]), amounts)

    def rate(self, plan: Plan, groups: Iterable[Rows], amounts: tuple[str, ...] = ()) -> Iterator[Batch]:
        """Each group of whole policies. Rows that cannot be rated are reported together at the end."""
        faults = Faults()
        for rows in filter(len, groups):
            earlier = self._latest.get(rows)
            revised = earlier and self._revised(earlier, plan, faults, amounts)
            batch = revised or self._batch(plan, rows, faults, amounts)
            if not faults and plan.cap and plan.cap.line:
                report_failures(batch.capped.failures_beyond(batch.proposed), rows, faults)
            if not faults:
                self._remember(batch)
                yield batch
        faults.raise_any(FOR_REFERRALS if faults.has_remedy((IS_REFERRED, IS_NOT_OFFERED)) else "")

    def has(self, columns: list[str]) -> bool:
        if self._is_small_file and not self._read:
            list(self.rows([]))  # reads and keeps it, which costs no more than a look at its first rows
        if any(known.issuperset(columns) for known in self._read):
            return True
        if isinstance(self.source.origin, pd.DataFrame):
            return all(map(Rows(self.source.origin).has, columns))
        first = next(read_batches(self.source, self.stated_columns, optional=columns))
        return all(map(first.has, columns))

    @property
    def _is_small_file(self) -> bool:
        path = self.source.origin
        return isinstance(path, Path) and path.is_file() and path.stat().st_size <= MAX_SMALL_FILE

    def with_policy_of(self, *plans: Plan | None) -> "Book":
        """With no `policy` stated, the book goes by the column that a plan remembers, if it has that column."""
        if self.policy is not None:
            return replace(self, policy=None) if self.policy == NO_POLICY else self
        for plan in plans:
            if plan and plan.policy and self.has([plan.policy]):
                return replace(self, policy=plan.policy, period=self.period or plan.period)
        return self

    def in_force(self, batches: Iterable[Rows], *, is_whole: bool = True, in_policies: bool = True) -> Iterable[Rows]:
        """The rows that `where` keeps, in groups of whole policies. The batches may be only a part of the book."""
        kept = self.where.kept(batches, is_whole=is_whole) if self.where else batches
        return whole_policies(kept, self.policy, sort_if_large=in_policies)

    @property
    def stated_columns(self) -> list[str]:
        """Those that are read whatever the proposed plan."""
        current = self.current.columns() if self.current else []
        named = [*current, self.policy, self.weight, *self.paid_columns, *self.by, *self.competitors]
        return [*filter(None, named), *(self.where.columns if self.where else ())]

    def columns(self, plan: Plan) -> list[str]:
        return list(dict.fromkeys([*plan.columns(), *self.stated_columns]))

    def rows(self, columns: list[str], in_policies: bool = True) -> Iterator[Rows]:
        """The rows in force. Without `in_policies`, a large book's batches may split a policy, which saves a sort."""
        for known, kept in self._read.items():
            if known.issuperset(columns):
                yield from kept
                return
        self._require_unchanged()
        held: list[Rows] = []
        count = 0
        columns = list(dict.fromkeys([*columns, *self.stated_columns]))
        is_in_memory = isinstance(self.source.origin, pd.DataFrame)
        can_be_held = is_in_memory or bool(self._read) or self._is_small_file
        # A book that can be held is read with all that later stages may ask for, so that they need not read it again.
        optional = [*filter(None, [self.period]), *(self.likely_columns if can_be_held else ())]
        batches = self.in_force(read_batches(self.source, columns, optional=optional), in_policies=in_policies)
        for batch in batches:
            rows = batch.with_categories([*columns, *optional]) if len(batch) > SAMPLE_ROWS else batch
            count += len(rows)
            pieces = in_pieces(rows, self.policy)
            held = [*held, *pieces] if count <= ROWS_IN_MEMORY or is_in_memory else []
            report(f"Rating the book: {count:,} rows")
            yield from pieces
        require_rows(count, rows.source, self.where is not None)
        if held or isinstance(batches, SortedOnDisk):
            self._read[frozenset([*columns, *filter(rows.has, optional)])] = held or batches

    def _require_unchanged(self) -> None:
        """A large file is read again for the documents, which must not mix two books."""
        path = self.source.origin
        if isinstance(path, Path) and path.is_file():
            status = path.stat()
            self._stamps.add((status.st_size, status.st_mtime_ns))
        if len(self._stamps) > 1:
            raise InputError(f"{path}: the book has changed since the build first read it. Build again.")

    def _remember(self, batch: Batch) -> None:
        """A build asks for its book's rating several times, so that of a small book is kept."""
        self._latest.clear()
        if len(batch.rows) <= MAX_REMEMBERED_ROWS:
            self._latest[batch.rows] = batch

    def _revised(self, earlier: Batch, plan: Plan, faults: Faults, amounts: tuple[str, ...]) -> Batch | None:
        """An earlier rating of the same rows, with only the lines that this plan changes worked again.

        None if more must be read, or if who has a coverage may have changed, and with it the current premium.
        """
        if not earlier.others.keys() >= set(amounts):
            return None
        if earlier.proposed.plan is plan:
            return earlier
        sheet = earlier.proposed.sheet.under(plan.calculation)
        if not all(line_name("has", each.name) in sheet.known for each in plan.coverages if each.when):
            return None
        proposed = Rated(plan, sheet)
        report_failures(proposed.failures, earlier.rows, faults)
        return replace(earlier, proposed=proposed)

    def _batch(self, plan: Plan, rows: Rows, faults: Faults, amounts: tuple[str, ...]) -> Batch:
        policies = code_policies(rows, self.policy, faults)
        proposed = Rated.of(plan, rows, faults, policies)
        weights = quantities(rows, self.weight, faults)
        if self.weight and policies.codes is not None:
            remedy = "differs within one policy. Give its rows one value."
            faults.add(rows, policies.disagree(weights), self.weight, remedy)
        if self.period and policies.codes is not None and rows.has(self.period):
            remedy = "differs within one policy. Its rows must be in force together: keep one period with `where:`."
            faults.add(rows, policies.disagree(rows.distinct(self.period)[0]), self.period, remedy)
        current = None
        by_row = np.full(len(rows), np.nan)
        by_coverage: dict[str, Array] = {}
        if isinstance(self.current, Plan):
            named = replace(rows, source=f"{rows.source}, under the current plan")
            current = Rated.of(self.current, named, faults, policies)
            by_row = current.by_row
        elif self.current:
            by_row, by_coverage = _read_current(self.current, rows, proposed, faults)
        paid = {column: charged(rows, column, faults) for column in self.paid_columns}
        others = {column: rows.numbers(column, faults) for column in (*self.competitors, *amounts)}
        stated = {column: others[column] for column in self.competitors} | paid
        if isinstance(self.current, PremiumColumns):
            stated[self.current.total or listing(self.current.columns())] = by_row
        for column, premiums in stated.items():
            refuse_repeated_totals(rows, column, premiums, current or proposed, faults)
        payments = Payments(
            current=current,
            by_row=by_row,
            by_coverage=by_coverage,
            expiring=paid.get(self.expiring_column or ""),
            whole=paid.get(self.paid or ""),
        )
        has_renewal = paid or (plan.cap and self.current and not self.hides_what_was_paid)
        return Batch(
            rows=rows,
            weights=weights,
            proposed=proposed,
            current=current,
            current_by_row=by_row,
            current_by_coverage=by_coverage,
            payments=payments if has_renewal else None,
            others=others,
        )


def _read_current(columns: PremiumColumns, rows: Rows, rated: Rated, faults: Faults) -> tuple[Array, dict[str, Array]]:
    """Each row's premium, and its coverages'. None of these is known in a policy whose whole premium is not."""
    by_coverage = {name: columns.of_coverage(name, rows, rated.covered[name], faults) for name in columns.coverages}
    by_row = known_throughout(columns.of_rows(rows, by_coverage, faults), rated.policies)
    is_known = ~np.isnan(by_row)
    return by_row, {
        name: known_throughout(np.where(is_known, each, np.nan), rated.policies) for name, each in by_coverage.items()
    }
