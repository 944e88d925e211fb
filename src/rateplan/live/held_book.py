"""A book that stays in memory, and works again only the lines that a revised plan changes."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Self

from rateplan.data.book import Batch, Book
from rateplan.data.expiring import renewal_of
from rateplan.errors import InputError
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.impact.volumes import Exposures
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan
from rateplan.rating.rated import Rated, report
from rateplan.selections.subject import Evidence

MAX_ROWS = 5_000_000


@dataclass
class _Memory:
    columns: list[str] = field(default_factory=list)
    rows: list[Rows] = field(default_factory=list)
    latest: dict[Rows, Batch] = field(default_factory=dict)  # each batch as it was last rated


@dataclass(frozen=True, eq=False)
class HeldBook(Book):
    """It gives what the book would. The plans that it rates must be revisions of one spec."""

    _memory: _Memory = field(default_factory=_Memory, init=False, repr=False)

    @classmethod
    def of(cls, book: Book, plan: Plan) -> Self:
        held = cls(**{each.name: getattr(book, each.name) for each in fields(book)})
        held.rows(held.columns(plan))
        return held

    def has(self, columns: list[str]) -> bool:
        return set(columns) <= set(self._memory.columns) or super().has(columns)

    def rows(self, columns: list[str], in_policies: bool = True) -> Iterator[Rows]:
        memory = self._memory
        if not set(columns) <= set(memory.columns):
            wanted = list(dict.fromkeys([*memory.columns, *columns]))
            memory.rows = list(_within_limit(super().rows(wanted)))
            memory.columns = wanted
            memory.latest.clear()
        return iter(memory.rows)

    def _batch(self, plan: Plan, rows: Rows, faults: Faults, amounts: tuple[str, ...]) -> Batch:
        earlier = self._memory.latest.get(rows)
        batch = earlier and self._revised(earlier, plan, faults, amounts)
        if batch is None:
            batch = super()._batch(plan, rows, faults, amounts)
        if not faults:
            self._memory.latest[rows] = batch
        return batch

    def _revised(self, earlier: Batch, plan: Plan, faults: Faults, amounts: tuple[str, ...]) -> Batch | None:
        """None if more must be read, or if who has a coverage may have changed, and with it the current premium."""
        sheet = earlier.proposed.sheet.under(plan.calculation)
        is_settled = all(line_name("has", each.name) in sheet.known for each in plan.coverages if each.when)
        if not (is_settled and earlier.others.keys() >= set(amounts)):
            return None
        proposed = Rated(plan, sheet)
        report(proposed.failures, earlier.rows, faults)
        renewal = earlier.renewal
        if renewal and plan.cap and plan.cap.line and not faults:  # what was paid may be worked out by this plan
            paid = renewal.expiring if self.expiring_column else None
            renewal = renewal_of(proposed, earlier.current, earlier.current_by_row, earlier.current_by_coverage, paid)
        return replace(earlier, proposed=proposed, renewal=renewal)


@dataclass(frozen=True)
class HeldEvidence(Evidence):
    """Evidence with a held book, which keeps the exposures that it gave for the plan that every edit starts from."""

    start: Plan | None = None
    _kept: dict[tuple[object, ...], list[Exposures] | None] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, evidence: Evidence, start: Plan) -> Self:
        book = evidence.book and HeldBook.of(evidence.book, start)
        return cls(**vars(replace(evidence, book=book)), start=start)

    def exposures(self, plan: Plan, names: Collection[str], book_first: bool = False) -> Iterable[Exposures] | None:
        if plan is not self.start:
            return super().exposures(plan, names, book_first)
        if (key := (book_first, *names)) not in self._kept:
            batches = super().exposures(plan, names, book_first)
            self._kept[key] = None if batches is None else list(batches)
        return self._kept[key]


def _within_limit(batches: Iterator[Rows]) -> Iterator[Rows]:
    count = 0
    for rows in batches:
        count += len(rows)
        if count > MAX_ROWS:
            raise InputError(
                f"{rows.source}: a live review holds the book in memory, and takes up to {MAX_ROWS:,} rows. "
                "Review with the workbook, or on a part of the book with `where`."
            )
        yield rows
