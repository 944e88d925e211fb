"""Carry reviewers' edits into a later plan, on to the cells that still mean what they did."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from rateplan.decimals import spell
from rateplan.errors import InputError
from rateplan.plan.plan import Plan
from rateplan.plan.trail import Entry, NotCarried
from rateplan.selections.meanings import Meanings, base_meanings, basis_of, meanings_of
from rateplan.selections.review import Edit, full_reason
from rateplan.selections.subject import Subject


def carry_edits(plan: Plan, edits: Iterable[Edit], then: Meanings, occasion: str) -> tuple[list[Edit], list[Entry]]:
    """The edits that can be carried, at this plan's cells, and an entry of the trail for each of the others."""
    later = _LaterPlan(plan, then)
    carried = []
    left = []
    for edit in edits:
        try:
            carried.append(later.carried(edit))
        except InputError as cause:
            decision = NotCarried(edit.coverage, edit.table, edit.labels, edit.factor, str(cause))
            summary = f"{spell(edit.factor)} in {edit.table} at {', '.join(edit.labels)} is not carried. {cause}"
            left.append(Entry("not carried", summary, full_reason([edit], occasion), not_carried=decision))
    return carried, left


class _LaterPlan:
    def __init__(self, plan: Plan, then: Meanings) -> None:
        self.plan = plan
        self.levels_then = then.levels
        self.tables_then = {(each.coverage, each.table): each for each in then.tables}
        self.bases = base_meanings(plan.variables)
        self.subject = cache(self._subject)
        self.positions = cache(self._positions)

    def carried(self, edit: Edit) -> Edit:
        """Raises the cause if the edit has no cell now."""
        subject = self.subject(edit.coverage, edit.table)
        table = subject.table
        labels_then = dict(zip(self.tables_then[edit.coverage, edit.table].by, edit.labels, strict=True))
        along = []
        labels = []
        for name, keys in table.keys.items():
            variable = self.plan.variables[name]
            label = labels_then[name]
            at = self.positions(edit.coverage, edit.table, name).get(self.levels_then[name][label])
            if at is None and label in map(variable.label, keys):
                raise InputError(f'{variable.title} "{label}" now holds other risks.')
            if at is None:
                raise InputError(
                    f'{variable.title} has no {"point" if name in table.points else "level"} "{label}" now.'
                )
            along.append(at)
            labels.append(variable.label(keys[at]))
        cell = int(np.ravel_multi_index(along, table.shape))
        if subject.anchors[cell]:
            raise InputError("The cell is at the base, which stays 1.000.")
        if cell in table.referred or cell in table.unprinted:
            raise InputError("The cell has no factor now.")
        return replace(edit, table=table.name, cell=cell, labels=tuple(labels))

    def _subject(self, coverage: str, name: str) -> Subject:
        then = self.tables_then[coverage, name]
        if coverage not in self.plan.base_rates:
            raise InputError("The plan no longer has the coverage.")
        try:
            subject = Subject.of(self.plan, coverage, name)
        except InputError:
            raise InputError("The coverage no longer has the table.") from None
        if subject.table.keys.keys() != set(then.by):
            raise InputError("The table now goes by zones or other variables.")
        if subject.table.locked:
            raise InputError("The table is now locked.")
        if basis_of(self.plan, coverage, subject.table, self.bases) != then.basis:
            raise InputError("The table's factors are now relative to another base, or to other interactions.")
        return subject

    def _positions(self, coverage: str, table: str, variable: str) -> dict[str, int]:
        """By its meaning, the position of each of a table's keys."""
        keys = self.subject(coverage, table).table.keys[variable]
        return {meaning: at for at, meaning in enumerate(meanings_of(self.plan.variables[variable], keys))}
