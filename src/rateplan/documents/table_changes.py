"""Which tables change, and the figures of each change. The exhibits and the review both show these.

`table_grids` sets the figures out, and `table_charts` draws them.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from rateplan.decimals import Array
from rateplan.diagnosed import Build
from rateplan.documents.names import coverage_title, page_labels, page_title
from rateplan.documents.panels import Panel, total_of
from rateplan.documents.view import has_values
from rateplan.impact.changes import additions, labels_as_proposed
from rateplan.impact.counterparts import counterparts, proposed_names
from rateplan.impact.current_factors import current_factors, current_whole_factors
from rateplan.impact.in_force import dropped_pages
from rateplan.impact.overlaps import redefined
from rateplan.memory import remembered
from rateplan.plan.frames import charged_at, interval, parts
from rateplan.plan.pages import Page
from rateplan.plan.plan import Plan
from rateplan.tables.table import Keys, Table, grid

Status: TypeAlias = Literal["changed", "new", "dropped", "unchanged"]
AVERAGED = ["current", "as_printed", "proposed", "indicated"]
KnownFigures: TypeAlias = dict[tuple[str | None, bool], Panel]  # by coverage, and whether they are whole factors


@remembered
def _panels_by_page(build: Build) -> dict[object, KnownFigures]:
    """The exhibits, the review page and the review workbook share them."""
    return {}


def table_changes(build: Build) -> list["TableChange"]:
    """Every proposed table in the order of calculation, then the dropped ones. Without a current plan, all are new."""
    labels = page_labels(build)
    changes = [TableChange(build, page, labels[page.name]) for page in build.plan.pages]
    dropped = dropped_pages(build.current, build.plan) if build.current else []
    return changes + [TableChange(build, page, is_dropped=True) for page in dropped]


@dataclass(frozen=True, eq=False)
class TableChange:
    """Where a method takes a `coverage`, None is all that have the table, together."""

    build: Build
    page: Page  # the current plan's, if it is dropped
    label: str = ""  # such as `Table 4`; a dropped table has none
    is_dropped: bool = False

    @cached_property
    def _panels(self) -> KnownFigures:
        return _panels_by_page(self.build).setdefault((self.page.name, tuple(self.page.tables), self.is_dropped), {})

    @property
    def plan(self) -> Plan:
        """The plan that has the page."""
        return self.build.current if self.is_dropped and self.build.current else self.build.plan

    @property
    def title(self) -> str:
        return page_title(self.plan, self.page)

    @property
    def _is_in_current_plan(self) -> bool:
        current = self.build.current
        return current is not None and any(page.first.name == self.page.first.name for page in current.pages)

    @cached_property
    def status(self) -> Status:
        if self.is_dropped:
            return "dropped"
        if not self._is_in_current_plan:
            return "new"
        return "unchanged" if self.keeps_its_factors and not (self.extended_to or self.withdrawn_from) else "changed"

    @cached_property
    def keeps_its_factors(self) -> bool:
        """Whether it stays the same for each coverage that has it in both plans."""
        current = self.build.current
        if current is None or any(redefined(current, self.plan.variables[name]) for name in self.page.first.keys):
            return False
        kept = [owner for owner in self.page.tables if owner not in self.extended_to]
        return all(_prints_alike(self.page.tables[owner], self.earlier(owner)) for owner in kept)

    @cached_property
    def extended_to(self) -> list[str]:
        """The coverages that gain a table which the current plan has for others."""
        if self.is_dropped or not self._is_in_current_plan:
            return []
        return [owner for owner in self.page.tables if owner and self.earlier(owner) is None]

    @cached_property
    def withdrawn_from(self) -> list[str]:
        """The coverages that go on without the table, or are withdrawn themselves."""
        current = self.build.current
        if self.is_dropped or current is None:
            return []
        name = self.page.first.name
        renamed = proposed_names(current, self.plan)
        had_it = [renamed.get(old.name, old.name) for old in current.coverages if old.table(name)]
        have_it = {new.name for new in self.plan.coverages if new.table(name)}
        return [coverage for coverage in had_it if coverage not in have_it]

    @property
    def ends_with_its_coverages(self) -> bool:
        """Whether it is dropped because every coverage that had it is withdrawn."""
        if not self.is_dropped:
            return False
        return self.page.tables.keys().isdisjoint([None, *proposed_names(self.plan, self.build.plan)])

    def is_new_coverage(self, owner: str | None) -> bool:
        """Whether the current plan lacks this coverage, which then has no current factors and no premium in force."""
        current = self.build.current
        return bool(current and owner and not self.is_dropped and owner not in counterparts(current, self.plan))

    def same_factors_as(self, owner: str | None) -> list[str | None]:
        """The coverages that had the table already, and whose proposed factors are this coverage's too."""
        others = (other for other in self.page.tables if other not in self.extended_to)
        return [other for other in others if _prints_alike(self.page.tables[owner], self.page.tables[other])]

    def is_only_extended_to(self, owner: str | None) -> bool:
        """Whether this is a new coverage that takes up another's factors, so that it has no figures of its own."""
        return owner in self.extended_to and self.is_new_coverage(owner) and bool(self.same_factors_as(owner))

    @property
    def is_modelled(self) -> bool:
        """Whether a model indicates its factors."""
        return any(self._is_modelled(owner) for owner in self.page.tables)

    @property
    def adjusts(self) -> bool:
        """Whether it is an interaction that applies on top of tables of its own variables."""
        return any(len(self._parts(owner, whole=True)) > 1 for owner in self.page.tables)

    def coverage_name(self, coverage: str | None) -> str:
        """What to call a coverage, or all together. It is empty where the plan has only one."""
        if len(self.plan.coverages) == 1 or None in self.page.tables:
            return ""
        if coverage or len(self.page.tables) == 1:
            return coverage_title(self.plan, coverage or next(iter(self.page.tables)))
        count = len(self.page.tables)
        return "All coverages" if count == len(self.plan.coverages) else f"{count} coverages together"

    def earlier(self, owner: str | None) -> Table | None:
        """A coverage's table of this name in the current plan."""
        current = self.build.current
        if current is None:
            return None
        old = counterparts(current, self.plan).get(owner or "")
        tables = current.step_tables if owner is None else old.tables if old else ()
        return next((table for table in tables if table.name == self.page.first.name), None)

    def figures(self, coverage: str | None = None, *, whole: bool = False) -> Panel:
        """An array for each figure, with an entry for each cell.

        With `whole`, an interaction's factors are its adjustments times its main factors.

        | Figure | Holds |
        |---|---|
        | `current` | The current plan's factor, restated on the proposed bases and levels |
        | `as_printed` | The current manual's own number for the cell, if it has that cell |
        | `proposed`, `change` | The filed factor, and its change from `current` |
        | `indicated`, `low`, `high` | The factor before selections, and any 95% interval from the models |
        | `moved`, `departs` | Whether the filed factor differs from the current one, and from the indicated one |
        | `referred`, `was_referred` | Whether the cell is not offered, and was not |
        | `base`, `printed` | Whether it is the base, and whether its level has that point |
        | `risks`, `premium` | In force, from the book |
        | `exposure`, `claims` | From the data |

        What is not known is NaN. Coverages are taken together at fixed weights, by their premium.
        """
        key = (coverage, whole and self.adjusts)
        if key not in self._panels:
            if coverage is None and len(self.page.tables) > 1:
                each = {owner: self.figures(owner, whole=whole) for owner in self.page.tables if owner}
                self._panels[key] = _with_totals(self._together(each), list(each.values()))
            else:
                self._panels[key] = self._of_owner(coverage or next(iter(self.page.tables)), whole=key[1])
        return self._panels[key]

    def moved(self, owner: str | None) -> Array:
        """Which of a coverage's printed factors move."""
        return self._of_owner(owner, whole=False, with_interval=False)["moved"]

    def count_of_changes(self, owners: Collection[str | None]) -> int:
        """The printed numbers that change in some coverages. One column that serves them all counts once."""
        first, *others = owners
        earlier = self.earlier(first)
        is_one_column = all(_prints_alike(self.page.tables[first], self.page.tables[other]) for other in others)
        was_one_column = all(
            _prints_alike(earlier, self.earlier(other)) if earlier else self.earlier(other) is None for other in others
        )
        counts = [self._changes_in(owner) for owner in owners]
        return max(counts) if is_one_column and was_one_column else sum(counts)

    def _changes_in(self, owner: str | None) -> int:
        """A new coverage's factors are no change to a table that the others have."""
        if owner in self.extended_to and self.is_new_coverage(owner):
            return 0
        before, after = self.additions(owner)
        return int(self.moved(owner).sum()) + sum(before.get(label) != after.get(label) for label in before | after)

    def additions(self, owner: str | None) -> tuple[dict[str, float], dict[str, float]]:
        """A coverage's "each additional" amounts in the current manual, and in the proposed one."""
        own = additions(self.plan, self.page.tables[owner])
        if self.is_dropped:
            return own, {}
        return additions(self.build.current or self.plan, self.earlier(owner)), own

    def current(self, owner: str | None, *, whole: bool = False) -> Array:
        """A coverage's `current` figures alone."""
        table = self.page.tables[owner]
        if self.build.current is None:
            return np.full(len(table.factors), np.nan)
        return self._current(self.build.current, owner, table.keys, whole=whole)

    def factors_at(self, keys: Keys, coverage: str | None = None) -> Panel:
        """The whole factors at any amounts of a curve, read from the tables as a risk's are."""
        owners = [coverage] if coverage else list(self.page.tables)
        each = {owner: self.owner_factors(owner, keys, whole=True) for owner in owners}
        return self._together(each) if len(each) > 1 else each[owners[0]]

    def _is_modelled(self, owner: str | None) -> bool:
        return (
            bool(owner and self.plan.coverage(owner).models)
            and not self.is_dropped
            and not self.page.tables[owner].typed
        )

    def _parts(self, owner: str | None, *, whole: bool) -> list[Table]:
        """A dropped table stands alone, since what becomes of the tables within it is their own change."""
        table = self.page.tables[owner]
        return parts(self.plan.coverage(owner), table) if whole and owner and not self.is_dropped else [table]

    def owner_factors(self, owner: str | None, keys: Keys, *, whole: bool, with_interval: bool = True) -> Panel:
        """One coverage's factors at any keys."""
        tables = self._parts(owner, whole=whole)
        cells = grid(keys, self.plan.variables)
        filed = charged_at(tables, keys, self.plan.variables).array()
        referred = np.isnan(filed)
        offered = np.where(referred, np.nan, 1.0)
        figures: dict[str, Array] = {name: np.full(len(filed), np.nan) for name in (*AVERAGED, "low", "high")}
        if self.is_dropped:
            return figures | {
                "current": filed,
                "proposed": np.full(len(filed), self._after_drop()),
                "referred": np.zeros_like(referred),
            }
        figures["proposed"] = filed
        figures["indicated"] = math.prod((table.unrounded(cells, "indicated") for table in tables), start=offered)
        modelled = [table.name for table in tables if not table.typed]
        if with_interval and owner and modelled and self.plan.coverage(owner).models:
            errors = self.plan.exact[owner].std_error(modelled, cells)
            figures["low"], figures["high"] = interval(figures["indicated"], errors)
        if self.build.current:
            figures["current"] = self._current(self.build.current, owner, keys, whole=whole)
        return figures | {"referred": referred}

    def _current(self, current: Plan, owner: str | None, keys: Keys, *, whole: bool) -> Array:
        table = self.page.tables[owner]
        is_whole_by_itself = len(table.keys) > 1 and len(self._parts(owner, whole=True)) == 1
        restate = current_whole_factors if whole or is_whole_by_itself else current_factors
        if restate is current_factors and keys == table.keys:
            return np.asarray(self.build.current_factors(owner, table))
        cells = Table.of(table.name, keys, np.ones(math.prod(map(len, keys.values()))))
        return restate(current, self.plan, owner, replace(cells, typed=table.typed), self.build.overlaps)

    def _after_drop(self) -> float:
        """A dropped table's factors become 1, unless another table takes up its columns or its coverages end."""
        proposed = self.build.plan
        columns = set(self.plan.columns_of(self.page.first.keys))
        is_replaced = any(columns <= set(proposed.columns_of(page.first.keys)) for page in proposed.pages)
        return np.nan if is_replaced or self.ends_with_its_coverages else 1.0

    def _of_owner(self, owner: str | None, *, whole: bool, with_interval: bool = True) -> dict[str, Array]:
        table = self.page.tables[owner]
        figures = self.owner_factors(owner, table.keys, whole=whole, with_interval=with_interval)
        figures["change"] = figures["proposed"] / figures["current"] - 1
        figures["base"] = np.asarray(table.at_base(self.plan.variables).all(axis=1))
        figures["printed"] = ~np.isin(np.arange(len(table.factors)), table.unprinted)
        figures["departs"] = ~np.isclose(table.array("selected"), table.array("indicated"), rtol=1e-9, atol=0)
        before = self._as_printed(owner)
        figures["was_referred"] = np.array([isinstance(each, str) for each in before])
        numbers = np.array([each if isinstance(each, float) else np.nan for each in before])
        if not whole:
            figures["as_printed"] = numbers
        earlier = np.where(np.isnan(figures["as_printed"]), figures["current"], figures["as_printed"])
        stays = np.isclose(earlier, figures["proposed"], rtol=1e-9, atol=0)
        figures["moved"] = figures["printed"] & ~stays & ~(figures["referred"] & figures["was_referred"])
        if self.is_only_extended_to(owner):
            figures["moved"][:] = False
        volumes = self._volumes(owner, table)
        return figures | {name: np.broadcast_to(values, len(numbers)) for name, values in volumes.items()}

    def _as_printed(self, owner: str | None) -> list[float | str | None]:
        table = self.page.tables[owner]
        if self.is_dropped:
            return table.cell_values
        old = self.earlier(owner)
        if old is None or self.build.current is None:
            return [None] * len(table.factors)
        if old.keys == table.keys and all(
            self.build.current.variables[name] == self.plan.variables[name] for name in old.keys
        ):
            return old.cell_values
        printed = dict(zip(labels_as_proposed(self.build.current, old, self.plan), old.cell_values, strict=True))
        return [printed.get(label) for label in table.labels(self.plan.variables)]

    def _volumes(self, owner: str | None, table: Table) -> dict[str, Array | float]:
        in_force = self.build.in_force
        volumes: dict[str, Array | float] = {
            "risks": in_force.risks.get(self.page.name, np.nan),
            "premium": in_force.premium.get((self.page.name, owner), np.nan),
            "exposure": np.nan,
            "claims": np.nan,
        }
        if self.is_new_coverage(owner):
            volumes["premium"] = np.nan
        volume = None if self.is_dropped else self.build.volume(owner, table)
        if volume:
            volumes["risks" if volume.source == "book" else "exposure"] = volume.exposure
            volumes["claims"] = np.nan if volume.claims is None else volume.claims
        return volumes

    @cached_property
    def _weights(self) -> dict[str | None, float]:
        """Each coverage's proposed premium or, without a book, its base rate. Every table has the same weights."""
        premiums = self.build.in_force.proposed
        return {owner: premiums.get(owner) or self.plan.base_rates.get(owner or "", 0) for owner in self.page.tables}

    def _together(self, each: Mapping[str | None, Panel] | Mapping[str, Panel]) -> Panel:
        """A coverage that is new has no current factors, and counts at its proposed ones."""
        panels = list(each.values())
        weights = [self._weights[owner] for owner in each]
        filled = [panel if has_values(panel["current"]) else panel | {"current": panel["proposed"]} for panel in panels]
        together = {name: np.average([panel[name] for panel in filled], axis=0, weights=weights) for name in AVERAGED}
        unknown = np.full(len(together["proposed"]), np.nan)
        if not any(has_values(panel["current"]) for panel in panels):
            together["current"] = unknown
        referred = np.asarray(np.all([panel["referred"] for panel in panels], axis=0))
        return together | {"low": unknown, "high": unknown, "referred": referred}


def _with_totals(together: Panel, panels: list[Panel]) -> Panel:
    stacked = {name: np.array([panel[name] for panel in panels]) for name in panels[0]}
    totals = {"change": together["proposed"] / together["current"] - 1}
    for name in ("base", "printed", "departs", "moved"):
        totals[name] = np.logical_or.reduce(stacked[name])
    totals["was_referred"] = np.logical_and.reduce(stacked["was_referred"])
    for name in ("risks", "exposure"):
        totals[name] = np.fmax.reduce(stacked[name])
    for name in ("premium", "claims"):
        totals[name] = total_of(panels, name)
    return together | totals


def _prints_alike(table: Table, old: Table | None) -> bool:
    """Whether both give every risk the same factor. On a curve, the decimals are part of the rule."""
    if old is None or (table.points and table.decimals != old.decimals):
        return False
    same_cells = dict(zip(table.cells, table.cell_values, strict=True)) == dict(
        zip(old.cells, old.cell_values, strict=True)
    )
    return same_cells and table.each_additional == old.each_additional
