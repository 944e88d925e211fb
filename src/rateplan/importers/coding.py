"""From the readings of all rows to atoms: each factor's contrast, and whether any row is missing."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from rateplan.errors import InputError, listing
from rateplan.files.cells import parse_number
from rateplan.importers.export import Doubt, Export
from rateplan.importers.names import Mark, Reading
from rateplan.plan.atoms import Atom, Contrast, Level
from rateplan.plan.decimals import Array
from rateplan.plan.design import count_cells
from rateplan.plan.variables import Banded, Categorical, Continuous, Discrete, Variables
from rateplan.spec.variables import natural_order

MOST_CONTRAST_LEVELS = 1000
_MIXING = ("SAS", "PMML", "scikit-learn")  # tools in which each factor has a coding of its own
_COMPLETE = "If no row is lost, and what is absent has a coefficient of 0, add `complete: true`."


@dataclass(frozen=True)
class Effect:
    """The rows that cross the same factors with the same other columns."""

    names: tuple[str, ...]
    others: frozenset[Atom] = frozenset()

    @property
    def parts(self) -> frozenset[str | Atom]:
        return frozenset(self.names) | self.others

    @property
    def is_main(self) -> bool:
        return len(self.names) == 1 and not self.others


@dataclass
class Coding:
    """Gathers doubts, notes and empty cells as it codes the rows."""

    export: Export
    variables: Variables
    contrasts: dict[str, str]  # as the spec or the export's call states them
    orders: dict[str, list[str]]
    unlisted: Collection[str]  # variables whose levels the spec does not put in order
    complete: bool
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    empty_cells: list[dict[str, str]] = field(default_factory=list)
    _absent: dict[Effect, dict[str, list[str]]] = field(default_factory=dict)  # the levels that no row names

    def atoms(self, readings: Sequence[Reading]) -> list[tuple[Atom, ...]]:
        """Each row's atoms. Rows are coded effect by effect, as a factor may be coded fully in just one."""
        effects: dict[Effect, dict[int, list[Mark]]] = defaultdict(dict)
        coded = [tuple(piece for piece in reading if not isinstance(piece, Mark)) for reading in readings]
        for row, reading in enumerate(readings):
            marks = sorted((piece for piece in reading if isinstance(piece, Mark)), key=lambda mark: mark.variable)
            effects[Effect(tuple(mark.variable for mark in marks), frozenset(coded[row]))][row] = marks
        for effect in sorted(effects, key=lambda effect: len(effect.parts)):
            self._absent[effect] = {}
            columns = [self._factor(marks, effect) for marks in zip(*effects[effect].values(), strict=True)]
            for row, atoms in zip(effects[effect], zip(*columns, strict=True), strict=False):
                coded[row] = (*atoms, *coded[row])
            if len(columns) > 1:
                self._find_empty_cells(columns)
        if not self.complete:
            self._require_margins(effects, () in readings)
        if not self.complete and () in readings:
            self._require_one_style()
        return coded

    def _variable(self, name: str) -> Discrete:
        variable = self.variables[name]
        assert not isinstance(variable, Continuous)
        return variable

    def _doubt(self, message: str, name: str, levels: Sequence[str]) -> None:
        self.doubts.append(Doubt(message, tuple({name: level} for level in levels)))

    def _factor(self, marks: Sequence[Mark], effect: Effect) -> list[Atom]:
        """The atoms of one factor in the rows of one effect."""
        variable = self._variable(marks[0].variable)
        seen = dict.fromkeys(mark.level for mark in marks)
        absent = [level for level in variable.levels if level not in seen]
        contrast = self._contrast(variable.name, marks) if absent or None in seen else "treatment"
        self._absent[effect] |= {variable.name: absent} if absent else {}
        if contrast not in (None, "treatment"):
            return self._contrasted(variable, marks, str(contrast), effect.is_main)
        if None in seen:
            raise InputError(f"some rows of {variable.name} name levels and others do not. Is the file mixed up?")
        in_main = self._absent.get(Effect((variable.name,))) if not effect.is_main else None
        bases = in_main.get(variable.name, []) if in_main else absent[:1]
        if set(absent) - {*bases, *self.export.levels.get(variable.column, ())} and not self.complete:
            where = variable.name if effect.is_main else f"an interaction of {variable.name}"
            message = f"{where} has no row for {listing(absent)}, and only its base level can go without. {_COMPLETE}"
            self._doubt(message, variable.name, absent)
        if contrast is None and len(absent) == 1 and in_main is None:
            self._doubt_hidden_contrast(variable, marks, absent[0])
        return [Level(variable.name, str(mark.level)) for mark in marks]

    def _contrasted(self, variable: Discrete, marks: Sequence[Mark], contrast: str, main: bool) -> list[Atom]:
        """Rows give a contrast's columns by position or, in Python and SAS, by a level's name."""
        seen = dict.fromkeys(mark.level for mark in marks)
        absent = [level for level in variable.levels if level not in seen]
        if len(variable.levels) > MOST_CONTRAST_LEVELS:
            raise InputError(f"{contrast} contrasts can be read for up to {MOST_CONTRAST_LEVELS:,} levels.")
        if all(mark.position for mark in marks):
            order, positions = self._order(variable, marks[0], contrast), [mark.position or 0 for mark in marks]
            if max(positions) >= len(order) or (max(positions) < len(order) - 1 and main):
                raise InputError(
                    f"the export has {contrast} contrasts for {max(positions) + 1} levels of {variable.name}, "
                    f"but the spec has {len(order)}. List the levels of the fit, and see that no row is lost."
                )
            if len(set(positions)) < len(order) - 1 and not self.complete:
                self._doubt(f"some contrasts of {variable.name} have no row. {_COMPLETE}", variable.name, order)
        elif len(absent) != 1 or None in seen or contrast == "poly":
            raise InputError(
                f"{contrast} contrasts leave out one level, but {variable.name} has no row for {listing(absent)}. "
                "List just the levels of the fit, and see that the contrast is right and no row is lost."
            )
        else:
            named = [str(level) for level in seen]
            order = named + absent if contrast == "sum" else absent + named
            positions = [named.index(str(mark.level)) + 1 for mark in marks]
        weights = _contrast_matrix(contrast, len(order))[np.argsort(variable.codes(order))]
        columns = {at: Contrast(variable.name, tuple(weights[:, at - 1].tolist())) for at in set(positions)}
        return [columns[at] for at in positions]

    def _contrast(self, name: str, marks: Sequence[Mark]) -> str | None:
        shown = {mark.contrast for mark in marks}
        found = ({self.contrasts.get(name)} | shown) - {None, "releveled"}
        if "releveled" in shown and found - {"treatment"} and name not in self.orders:
            raise InputError(f"{name} is releveled in the formula. Give its new order: `order: {{{name}: [...]}}`.")
        if len(found) > 1:
            both = " and ".join(sorted(map(str, found)))
            raise InputError(f"{name} is said to have both {both} contrasts. Correct `contrasts:` to fit the export.")
        return next(iter(found), None)

    def _doubt_hidden_contrast(self, variable: Discrete, marks: Sequence[Mark], absent: str) -> None:
        """Rows that seem to name all levels but one may be sum contrasts, in SAS and in R."""
        name, count = variable.name, len(variable.levels)
        lines = f"Add `contrasts: {{{name}: sum}}` or `contrasts: {{{name}: treatment}}`, or a `check:`."
        if self.export.tool == "SAS":
            message = (
                f'{name} has no row for "{absent}", so it is coded with PARAM=EFFECT (sum) or PARAM=REF (treatment).'
            )
            self._doubt(f"{message} The table cannot show which. {lines}", name, variable.levels)
        elif {mark.position for mark in marks} == set(range(1, count)):
            first = natural_order(set(variable.levels))[0]
            rebased = marks[0].contrast == "releveled" or marks[0].order[:1] == (absent,)
            if not rebased and (absent != first or {"sum", "helmert"} & set(self.contrasts.values())):
                message = (
                    f"the rows of {name} are numbered 1 to {count - 1}. They may be levels against the base "
                    f'"{absent}", or sum or Helmert contrasts, which R prints in just the same way.'
                )
                self._doubt(f"{message} {lines}", name, variable.levels)

    def _order(self, variable: Discrete, mark: Mark, contrast: str) -> list[str]:
        """The tool's order of the levels, which contrasts by position depend on."""
        name, levels = variable.name, list(variable.levels)
        if stated := [variable.key(level) for level in self.orders.get(name, mark.order)]:
            if sorted(stated) != sorted(levels):
                raise InputError(f"the order of {name} must have each of its levels once: {listing(levels)}.")
            return stated
        if isinstance(variable, Categorical) and _order_is_doubtful(levels, contrast, name in self.unlisted):
            message = (
                f"the {contrast} contrasts of {name} go by the tool's order of its levels, which may not be "
                f"{listing(levels)}. Add `order: {{{name}: [...]}}` in the tool's order, or a `check:`."
            )
            self._doubt(message, name, levels)
        if not isinstance(variable, Banded):
            self.notes.append(f"The {contrast} contrasts of {name} were read in the order {listing(levels)}.")
        return levels

    def _find_empty_cells(self, columns: list[list[Atom]]) -> None:
        """Cells of an interaction that have no row, though each of their levels has one."""
        distinct = [list(dict.fromkeys(column)) for column in columns]
        present = set(zip(*columns, strict=True))
        if len(present) == math.prod(map(len, distinct)):
            return
        count_cells({atoms[0].variable: len(atoms) for atoms in distinct})
        cells = [
            {atom.variable: atom.level for atom in cell if isinstance(atom, Level)}
            for cell in itertools.product(*distinct)
            if cell not in present
        ]
        self.empty_cells += [cell for cell in cells if len(cell) == len(columns)]
        if self.export.lists_every_cell and not self.complete:
            named = listing(" with ".join(map(" ".join, cell.items())) for cell in cells)
            self.doubts.append(Doubt(f"there is no row for {named}. {_COMPLETE}", tuple(cells)))

    def _require_margins(self, effects: Collection[Effect], has_intercept: bool) -> None:
        """A factor leaves a level out only where the rest of its effect is in the model to stand for that level."""
        held = [effect.parts for effect in effects]
        strict = self.export.tool in ("R", "statsmodels")
        if not has_intercept and not any(not each.others and not self._absent[each] for each in effects):
            self.doubts.append(Doubt(f"there is no intercept, and no effect has a row for every level. {_COMPLETE}"))
        for effect in effects if strict else ():
            for name, absent in self._absent[effect].items():
                rest = effect.parts - {name}
                if rest and not any(rest <= parts and name not in parts for parts in held):
                    message = (
                        f"an interaction of {name} has no row for {listing(absent)}, and no other row stands for it."
                    )
                    self._doubt(f"{message} {_COMPLETE}", name, absent)

    def _require_one_style(self) -> None:
        """Beside an intercept, either all factors have a row for every level or none has."""
        mains = {effect.names[0]: absent for effect, absent in self._absent.items() if effect.is_main}
        full = [name for name, absent in mains.items() if not absent]
        for name in (name for name in mains if full and name not in full and name not in self.contrasts):
            absent = mains[name][name]
            if len(absent) == 1 and len(self._variable(name).levels) > 2 and self.export.tool not in _MIXING:
                message = f'{full[0]} has a row for every level, but {name} has none for "{absent[0]}". {_COMPLETE}'
                self._doubt(message, name, absent)


def _order_is_doubtful(levels: list[str], contrast: str, unlisted: bool) -> bool:
    """Tools sort levels unless they are told otherwise, whereas a spec often starts with the base."""
    in_order = natural_order(set(levels))
    if all(parse_number(level) is not None for level in levels):
        return levels != in_order
    base_first = levels != in_order and levels[1:] == [level for level in in_order if level != levels[0]]
    return (unlisted and (len(levels) > 2 or contrast == "poly")) or (base_first and contrast != "poly")


@cache
def _contrast_matrix(contrast: str, count: int) -> Array:
    """Levels by columns, as R and patsy define them."""
    if contrast == "sum":
        return np.vstack([np.eye(count - 1), -np.ones(count - 1)])
    if contrast == "helmert":
        return np.diag(np.arange(count, dtype=float))[:, 1:] - np.triu(np.ones((count, count - 1)))
    q, r = np.linalg.qr(np.vander(np.linspace(-1, 1, count), increasing=True))
    polynomials: Array = (q * np.sign(np.diag(r)))[:, 1:]
    return polynomials
