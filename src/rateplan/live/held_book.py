"""A book that stays in memory whatever its size, with each batch as it was last rated."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Self

from rateplan.data.book import Batch, Book
from rateplan.errors import InputError
from rateplan.files.rows import Rows
from rateplan.impact.volumes import Exposures
from rateplan.plan.plan import Plan
from rateplan.selections.subject import Evidence

MAX_ROWS = 5_000_000


@dataclass
class _Memory:
    columns: list[str] = field(default_factory=list)
    rows: list[Rows] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class HeldBook(Book):
    """It gives what the book would."""

    _memory: _Memory = field(default_factory=_Memory, init=False, repr=False)

    @classmethod
    def of(cls, book: Book, plan: Plan) -> Self:
        held = cls(**{each.name: getattr(book, each.name) for each in fields(book) if each.init})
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
            self._latest.clear()
        return iter(memory.rows)

    def _remember(self, batch: Batch) -> None:
        self._latest[batch.rows] = batch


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
