"""What a table's sheet shows: a row for each cell, and each measure once for each coverage."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rateplan.decimals import Array
from rateplan.documents.formats import CHANGE, COUNT, TEXT
from rateplan.documents.measures import MEASURES
from rateplan.documents.names import coverage_title, coverages_title, is_relativity
from rateplan.documents.table_changes import TableChange
from rateplan.files.cells import loosely
from rateplan.plan.trail import Entry
from rateplan.tables.table import Table
from rateplan.workbooks.review import layout

BY_CELL = ("set", "review")  # selections noted beside their cells; the others are noted once, above the table
HEADERS = MEASURES | {  # each measure's header and format, where None is the format of the table's factors
    "indicated": (layout.INDICATED, None),
    "selected": (layout.SELECTED, None),
    "current_combined": (layout.CURRENT_COMBINED, None),
    "combined": (layout.COMBINED, None),
    "surcharge": (layout.SURCHARGE, CHANGE),
    "reason": (layout.REASON, TEXT),
    "sent": (layout.AS_SENT, None),
    "number": (layout.ROW_NUMBER, COUNT),
    "remarks": (layout.FLAGS, TEXT),
}
EXPERIENCE = ("exposure", "claims", "one_way", "actual_to_expected")
INDICATION = ("indicated", "low", "high")
SELECTION = ("selected", "reason", "current_combined", "combined")
ALONE = (
    *EXPERIENCE,
    "current",
    *INDICATION,
    *SELECTION,
    "surcharge",
    "change",
    "sent",
    "number",
    "premium",
    "impact",
    "remarks",
)
ABREAST = ("current", *SELECTION, "change", "impact", "remarks", *INDICATION, *EXPERIENCE, "premium", "sent", "number")


@dataclass(frozen=True, eq=False)
class Column:
    measure: str
    coverages: tuple[str | None, ...]  # one, or all that share it
    values: Array


def sheets_of(change: TableChange) -> Iterator["SheetContent"]:
    """Coverages share a sheet if they have factors in the same cells, and all or none lock the table."""
    groups: dict[object, list[str | None]] = {}
    for owner, table in change.page.tables.items():
        groups.setdefault((table.locked, _has_row(change, owner).tobytes()), []).append(owner)
    for owners in groups.values():
        title = change.title if len(groups) == 1 else f"{change.title} ({coverages_title(change.plan, owners)})"
        yield SheetContent(change, tuple(owners), title)


def _has_row(change: TableChange, owner: str | None) -> Array:
    evidence = change.build.diagnosis.of(owner, change.page.tables[owner])
    return ~np.isnan(evidence["combined" if "combined" in evidence else "selected"].to_numpy())


@dataclass(frozen=True, eq=False)
class SheetContent:
    change: TableChange
    owners: tuple[str | None, ...]  # the coverages, or None if a step applies the table
    title: str

    @property
    def table(self) -> Table:
        return self.change.page.tables[self.owners[0]]

    @property
    def takes_edits(self) -> bool:
        return self.owners != (None,) and not self.table.locked

    @cached_property
    def titles(self) -> dict[str | None, str]:
        """Each coverage's, which is empty where the plan has only one. Titles that are alike give way to names."""
        plan = self.change.plan
        if len(plan.coverages) == 1 or self.owners == (None,):
            return {self.owners[0]: ""}
        titles = {owner: coverage_title(plan, owner) for owner in self.owners}
        return (
            titles if len(set(map(loosely, titles.values()))) == len(titles) else {each: str(each) for each in titles}
        )

    @cached_property
    def key_headers(self) -> list[str]:
        """The variables' titles, with the name added to any that would repeat another header."""
        variables = [self.change.plan.variables[name] for name in self.table.keys]
        every = [layout.COVERAGE, *(header for header, _ in HEADERS.values()), *(each.title for each in variables)]
        taken = [loosely(header) for header in every]
        return [
            f"{each.title} ({each.name})" if taken.count(loosely(each.title)) > 1 else each.title for each in variables
        ]

    @cached_property
    def cells(self) -> Array:
        """The position in the table of each row's cell. A cell with no factor has no row."""
        return np.flatnonzero(_has_row(self.change, self.owners[0]))

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        every = self.table.labels(self.change.plan.variables)
        return [every[at] for at in self.cells]

    @cached_property
    def measures(self) -> dict[str | None, dict[str, Array]]:
        """By coverage and measure, a value for each row."""
        return {
            owner: {name: values[self.cells] for name, values in self._measures(owner).items()} for owner in self.owners
        }

    @cached_property
    def columns(self) -> list[Column]:
        """Those to the right of the keys. Where coverages stand abreast, their evidence comes last."""
        shared = self._shared()
        order: tuple[str, ...] = ALONE if len(self.owners) == 1 else ABREAST
        if not is_relativity(self.change.plan, self.table):
            order = tuple(measure for measure in order if measure != "surcharge")
        columns = []
        for measure in dict.fromkeys(("exposure", *order) if "exposure" in shared else order):
            if measure in shared:
                columns.append(Column(measure, self.owners, shared[measure]))
            elif self._has(measure) and (measure != "indicated" or self.change.is_modelled):
                columns += [Column(measure, (owner,), self.values(measure, owner)) for owner in self.owners]
        return columns

    def values(self, measure: str, owner: str | None) -> Array:
        numbers = self.measures[owner].get(measure, np.full(len(self.cells), np.nan)).astype(float)
        return np.where(np.abs(numbers) < 1e15, numbers.round(10), np.nan)  # a cell cannot show a larger one

    @property
    def selections(self) -> list[Entry]:
        trail = self.change.plan.trail
        return [entry for entry in trail if entry.table == self.table.name and entry.coverage in self.owners]

    def _has(self, measure: str) -> bool:
        return any(measure in own and not np.isnan(own[measure]).all() for own in self.measures.values())

    def _measures(self, owner: str | None) -> dict[str, Array]:
        """For every cell. An interaction's change is that of its whole factor."""
        evidence = self.change.build.diagnosis.of(owner, self.change.page.tables[owner])
        measures = {str(name): column.to_numpy() for name, column in evidence.items()}
        measures["sent"] = measures["selected"]
        measures["current"] = self.change.current(owner)
        before = np.where(np.isnan(measures["current"]), measures["indicated"], measures["current"])
        measures["change"] = measures["selected"] / before - 1
        if self.change.adjusts and "combined" in measures:
            whole = self.change.current(owner, whole=True)
            measures["current_combined"] = whole
            measures["change"] = np.where(np.isnan(whole), measures["change"], measures["combined"] / whole - 1)
        else:
            measures.pop("combined", None)
        return measures

    def _shared(self) -> dict[str, Array]:
        """The columns that a sheet has only once."""
        shared = {"reason": np.full(len(self.cells), "", dtype=object), "remarks": self._remarks()}
        if len(self.table.keys) > 1:  # an interaction's matrices find its rows by number
            shared["number"] = self.cells + 1.0
        if self._has("impact"):
            shared["impact"] = np.nansum([self.values("impact", owner) for owner in self.owners], axis=0)
        first, *others = (self.values("exposure", owner) for owner in self.owners)
        if self._has("exposure") and all(np.array_equal(first, each) for each in others):
            shared["exposure"] = first
        return shared

    def _remarks(self) -> Array:
        """The mark of the base, the checks' flags, and the reasons for the cells that have been set."""
        owners: dict[int, dict[str, list[str | None]]] = {}  # by row and remark
        rows = {labels: row for row, labels in enumerate(self.labels)}
        for owner, measures in self.measures.items():
            for row in np.flatnonzero(measures["flags"]).tolist():
                owners.setdefault(row, {}).setdefault(measures["flags"][row], []).append(owner)
        latest = {
            (rows[change.cell], entry.coverage): entry.reason
            for entry in self.selections
            for change in entry.changes
            if entry.action in BY_CELL and change.cell in rows
        }
        for (row, owner), reason in latest.items():
            owners.setdefault(row, {}).setdefault(f"Selected earlier: {reason}", []).append(owner)
        remarks = np.where(self.measures[self.owners[0]]["base"], "Base.", "").astype(object)
        for row, own in owners.items():
            texts = (self._for(coverages) + remark for remark, coverages in own.items())
            remarks[row] = " ".join([remarks[row], *texts]).strip()
        return remarks

    def _for(self, owners: list[str | None]) -> str:
        """What stands before a remark that is about only some of the sheet's coverages."""
        return "" if len(owners) == len(self.owners) else f"{coverages_title(self.change.plan, owners)}: "
