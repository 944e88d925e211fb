"""What a set of test risks should reach: each value of a column, each cell, and each side of each condition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter

import numpy as np

from rateplan.decimals import Array
from rateplan.formulas.tree import COMPARISONS, Apply, Expr, names_in, nodes
from rateplan.plan.lines import ReadTable, columns_read, line_name
from rateplan.rating.made_up.aiming import Aim
from rateplan.rating.made_up.choices import Choices, Columns, Risk
from rateplan.rating.made_up.nearest import RiskMaker
from rateplan.rating.made_up.trial import Trial
from rateplan.tables.table import Table

MAX_CELLS = 1_000  # a table of several variables is tested in every cell up to this size
NO_CASE = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class CaseToReach:
    """Some numbered cases, each of which should occur in a risk whose premium shows it."""

    cases: Callable[[Trial], Array]  # each risk's case
    places: tuple[str | Expr, ...]  # the lines or parts of formulas, any of which may show it
    needs: dict[int, Risk]  # by case, the values that bring it about, as far as they are known
    kin: Array | None = None  # by case; equal where the derived variables, which `needs` cannot set, are the same
    aim: Aim | None = None  # whose targets are the cases
    reached: set[int] = field(default_factory=set)

    @property
    def missed(self) -> list[int]:
        return [case for case in self.needs if case not in self.reached]

    @property
    def missed_aim(self) -> Aim | None:
        return self.aim and Aim(self.aim.formula, tuple(self.aim.targets[case] for case in self.missed))

    def shown(self, trial: Trial) -> Array:
        return np.asarray(np.any([trial.shown[place] for place in self.places], axis=0))


def goals_of(maker: RiskMaker) -> list[CaseToReach]:
    return [*_values(maker.choices), *_cells(maker), *_edges(maker), *_conditions(maker)]


def _values(choices: Choices) -> Iterator[CaseToReach]:
    readers = {
        line.name: columns_read([line]) for line in choices.plan.calculation.of_kind("input", "blank", "variable")
    }
    for columns, values in choices.values.items():
        positions = {tuple(value.values()): at for at, value in enumerate(values)}
        places = tuple(name for name, read in readers.items() if tuple(read) == columns)
        yield CaseToReach(
            cases=partial(_value_positions, columns, positions), places=places, needs=dict(enumerate(values))
        )


def _value_positions(columns: Columns, positions: dict[tuple[str, ...], int], trial: Trial) -> Array:
    values = zip(*(map(itemgetter(column), trial.risks) for column in columns), strict=True)
    return np.array([positions.get(value, NO_CASE) for value in values])


def _cells(maker: RiskMaker) -> Iterator[CaseToReach]:
    """Coverages that every risk has share a goal for tables with the same cells."""
    plan = maker.plan
    seen = set()
    for line in plan.calculation.of_kind("factor", "lookup"):
        assert isinstance(line.source, ReadTable)
        table = line.source.table
        coverage = plan.coverage(line.coverage) if line.coverage else None
        is_always_shown = coverage and not coverage.when and all(step.kind != "minimum" for step in coverage.steps)
        identity = (table.layout, table.referred) if is_always_shown else line.name
        if identity not in seen:
            seen.add(identity)
            is_small = len(table.keys) == 1 or len(table.factors) <= MAX_CELLS
            for part in [table] if is_small else [_axis(table, name) for name in table.keys]:
                yield _cell_goal(maker.choices, part, line.name)
    for variable in maker.derived:
        if levels := getattr(variable, "levels", None):
            table = Table.of(variable.name, {variable.name: levels}, [1] * len(levels))
            yield _cell_goal(maker.choices, table, line_name("variable", variable.name))


def _axis(table: Table, name: str) -> Table:
    return Table.of(name, {name: table.keys[name]}, [1] * len(table.keys[name]))


def _cell_goal(choices: Choices, table: Table, line: str) -> CaseToReach:
    variables = [choices.plan.variables[name] for name in table.keys]
    parts = [
        {key: {} if each.formula else choices.at(each, key) for key in table.keys[each.name]} for each in variables
    ]
    holes = {*table.referred, *table.unprinted}
    needs = {}
    for at, cell in enumerate(table.cells):
        values = [part[key] for part, key in zip(parts, cell, strict=True)]
        if at not in holes and None not in values:
            needs[at] = {column: text for value in values for column, text in (value or {}).items()}
    axes = np.indices(table.shape).reshape(len(variables), -1)
    derived_axes = [axis * bool(each.formula) for axis, each in zip(axes, variables, strict=True)]
    kin = np.asarray(np.ravel_multi_index(derived_axes, table.shape))
    return CaseToReach(cases=lambda trial: table.nearest_cell(trial.rated.risks), places=(line,), needs=needs, kin=kin)


def _edges(maker: RiskMaker) -> Iterator[CaseToReach]:
    """The telling amounts of derived variables, and the edges of comparisons."""
    for aim in maker.aims:
        names = tuple(names_in(aim.formula))
        if aim.targets and names:
            yield CaseToReach(
                cases=partial(_target_positions, aim), places=names, needs=_unknown(len(aim.targets)), aim=aim
            )


def _target_positions(aim: Aim, trial: Trial) -> Array:
    distinct, codes = np.unique(trial.values(aim.formula), return_inverse=True)
    hits = np.isclose(distinct[:, None], aim.targets, rtol=1e-12, atol=1e-9)
    return np.where(hits.any(axis=1), hits.argmax(axis=1), NO_CASE)[codes]


def _conditions(maker: RiskMaker) -> Iterator[CaseToReach]:
    """Both outcomes of each test, and each argument of a minimum or a maximum."""
    formulas = [line.source for line in maker.plan.calculation.used if isinstance(line.source, Expr)]
    for node in dict.fromkeys(node for formula in formulas for node in nodes(formula)):
        if isinstance(node, Apply) and node.operator in ("min", "max"):
            yield CaseToReach(
                cases=partial(_chosen_argument, node), places=(node,), needs=_unknown(len(node.arguments))
            )
        elif isinstance(node, Apply) and node.operator in ("if", "and", "or", "is", *COMPARISONS):
            tests = {"if": node.arguments[:1], "and": node.arguments, "or": node.arguments}.get(node.operator, [node])
            yield from (CaseToReach(cases=partial(_outcome, test), places=(test,), needs=_unknown(2)) for test in tests)


def _chosen_argument(node: Apply, trial: Trial) -> Array:
    values = np.array([trial.values(argument) for argument in node.arguments])
    return np.asarray(values.argmax(axis=0) if node.operator == "max" else values.argmin(axis=0))


def _outcome(test: Expr, trial: Trial) -> Array:
    return trial.values(test).astype(int)


def _unknown(count: int) -> dict[int, Risk]:
    """Cases that only a search can bring about."""
    return {case: {} for case in range(count)}
