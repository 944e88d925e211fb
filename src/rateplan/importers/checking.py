"""Prove a reading against the other tool's own predictions, and measure what printing has cost."""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rateplan.errors import InputError, counted, listing
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.importers.export import Doubt
from rateplan.importers.links import LINKS
from rateplan.plan.decimals import Array
from rateplan.plan.design import Block
from rateplan.plan.model import Model
from rateplan.plan.tables import Table
from rateplan.plan.variables import Continuous, Risks, Variables

ARITHMETIC = 1e-8  # what two programs may differ by at full precision
GROUPS = 8  # of an amount, in the search for what disagrees
MOST_SEARCHED = 20_000


@dataclass(frozen=True)
class Imported:
    """A model as it was read, before it is trusted."""

    model: Model
    variables: Variables
    link: str
    roundings: Array  # by term
    offsets: Sequence[Table]
    doubts: Sequence[Doubt]

    @property
    def needs(self) -> list[str]:
        names = self.model.variables.union(*(table.keys for table in self.offsets))
        return [name for name in self.variables if name in names]

    def offset(self, risks: Risks) -> Array:
        return math.prod((table.unrounded(risks) for table in self.offsets), start=np.ones(1))

    @cached_property
    def _blocks(self) -> list[Block]:
        return self.model.blocks(self.variables)

    def predict(self, risks: Risks, shift: Array | float = 0.0) -> Array:
        with np.errstate(all="ignore"):
            eta = sum((block.value(self.model.coefficients, risks) for block in self._blocks), start=np.zeros(1))
            return LINKS[self.link][1](eta + shift) * self.offset(risks)

    def printing_cost(self, risks: Risks) -> Array:
        """The most that the rounding of the coefficients can move each prediction, as a fraction."""
        blocks = (replace(block, weights=np.abs(block.weights)) for block in self._blocks)
        slack = sum((np.abs(block.value(self.roundings, risks)) for block in blocks), start=np.zeros(1))
        middle, high, low = (self.predict(risks, sign * slack) for sign in (0, 1, -1))
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.maximum(np.abs(high / middle - 1), np.abs(low / middle - 1)))


def check(imported: Imported, rows: Rows, expected: Array, tolerance: Array | float = 0.0) -> str:
    """Fail unless the model gives `expected` for the rows, and those settle every doubt. Returns a note."""
    risks = _risks(imported, rows)
    errors = np.nan_to_num(imported.predict(risks) / expected - 1, nan=np.inf)
    wrong = np.abs(errors) > (1 + imported.printing_cost(risks)) * (1 + tolerance) - 1 + ARITHMETIC
    if wrong.any():
        worst = int(np.abs(errors).argmax())
        lines = [
            f"the check failed: {wrong.sum():,} of {counted(len(rows), 'risk')} in {rows.source} disagree with the "
            f"coefficients by more than their printed precision, by up to {percent(errors[worst])} "
            f"(row {rows.row_numbers[worst]}).",
            _culprit(imported, risks, np.log1p(errors.clip(-0.999, 1e6))),
            *(f"Note that {doubt.message}" for doubt in imported.doubts),
        ]
        raise InputError("\n".join(lines))
    refuse([doubt for doubt in imported.doubts if not _is_covered(doubt, imported.variables, risks)])
    note = f"Checked against the tool's own predictions for {counted(len(rows), 'risk')} in {rows.source}"
    unseen = unseen_levels(imported, risks)
    note += f": the largest difference is {percent(np.abs(errors).max())}."
    return note + (f" No checked risk has {listing(unseen, 6)}." if unseen else "")


def refuse(doubts: Sequence[Doubt]) -> None:
    if doubts:
        raise InputError("\n".join(dict.fromkeys(doubt.message for doubt in doubts)))


def percent(fraction: float) -> str:
    size = abs(float(fraction))
    return (
        "under 0.000001%"
        if size < 1e-8
        else f"{np.format_float_positional(size * 100, 2, fractional=False, trim='-')}%"
    )


def _risks(imported: Imported, rows: Rows) -> Risks:
    """The model's variables, with amounts as they stand, and any others that can be read."""
    risks: Risks = {}
    faults, needs = Faults(), imported.needs
    tabled = {name for table in imported.offsets for name in table.keys}
    for name, variable in imported.variables.items():
        own = faults if name in needs else Faults()
        if own is faults or rows.has(variable.column):
            as_it_stands = isinstance(variable, Continuous) and name not in tabled
            values = variable.amounts(rows, own) if as_it_stands else variable.code(rows, own)
            risks |= {} if own else {name: values}
    faults.raise_any()
    return risks


def _is_covered(doubt: Doubt, variables: Variables, risks: Risks) -> bool:
    for names in {tuple(cell) for cell in doubt.cells if cell}:
        present = set(zip(*(risks[name].tolist() for name in names), strict=True))
        cells = (cell for cell in doubt.cells if tuple(cell) == names)
        if any(tuple(int(variables[name].codes([cell[name]])[0]) for name in names) not in present for cell in cells):
            return False
    return True


def unseen_levels(imported: Imported, risks: Risks) -> list[str]:
    return [
        f"{name} {variable.label(variable.levels[at])}"
        for name in imported.needs
        if not isinstance(variable := imported.variables[name], Continuous) and variable.rated
        for at in np.setdiff1d(np.arange(len(variable.levels)), risks[name])
    ]


def _culprit(imported: Imported, risks: Risks, errors: Array) -> str:
    """The variable, or the pair, whose levels best explain the errors."""
    if np.ptp(errors) < 0.02 * np.abs(errors).mean() or not risks:
        return (
            f"All are about {math.exp(errors.mean()):.4g} times the prediction, which points at the intercept, the "
            "units of an amount, or the exposure. Predictions must be for one unit of exposure."
        )
    errors = errors[:MOST_SEARCHED]
    groups = {name: _groups(imported.variables, name, values[:MOST_SEARCHED]) for name, values in risks.items()}
    left: dict[tuple[str, ...], float] = {(name,): _unexplained(errors, [groups[name]]) for name in groups}
    likeliest = sorted(groups, key=lambda name: left[name,])[:20]
    pairs = itertools.combinations([name for name in groups if name in likeliest], 2)
    left |= {pair: 4 * _unexplained(errors, [groups[name] for name in pair]) + 1e-3 * errors.var() for pair in pairs}
    names = min(left, key=left.__getitem__)
    if left[names] > 0.9 * errors.var():
        return "No one variable explains it. Predictions must be for one unit of exposure, and from this very model."
    return _describe(imported, names, [groups[name] for name in names], errors)


def _groups(variables: Variables, name: str, values: Array) -> Array:
    """Each risk's level, or its range of amounts, as text."""
    variable = variables[name]
    if not isinstance(variable, Continuous):
        labels: Array = np.array([variable.label(level) for level in variable.levels])[values]
        return labels
    edges = np.unique(np.quantile(values, np.arange(GROUPS) / GROUPS, method="lower"))
    return np.array([f"from {variable.label(edge)}" for edge in edges])[np.searchsorted(edges, values, "right") - 1]


def _cell_means(errors: Array, groups: list[Array]) -> tuple[Array, Array, Array]:
    cells, codes = np.unique(np.column_stack(groups), axis=0, return_inverse=True)
    return cells, codes, np.bincount(codes, errors) / np.bincount(codes)


def _unexplained(errors: Array, groups: list[Array]) -> float:
    cells, codes, means = _cell_means(errors, groups)
    spare = len(errors) - len(cells)
    return float(((errors - means[codes]) ** 2).sum() / spare) if spare else math.inf


def _describe(imported: Imported, names: Collection[str], groups: list[Array], errors: Array) -> str:
    cells, _, means = _cell_means(errors, groups)
    worst = [at for at in np.argsort(-np.abs(means)) if abs(means[at]) > 0.05 * np.abs(means).max()]
    named = [
        f"{' with '.join(f'{name} {level}' for name, level in zip(names, cells[at], strict=True))} "
        f"({percent(math.expm1(means[at]))} too {'high' if means[at] > 0 else 'low'})"
        for at in worst
    ]
    unused = [name for name in names if name not in imported.needs]
    advice = (
        f"The export has no term in {unused[0]}: if it was an offset, add `offset_curve: ...` or `offset: [TABLE]`."
        if unused
        else "See to the levels and their order, `contrasts:`, band edges and `derived:`."
    )
    return f"The differences go with {' and '.join(names)}: {listing(named, 6)}. {advice}"
