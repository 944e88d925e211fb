"""Fit the other tables again around the selected ones, to the indicated plan's own predictions."""

import itertools
from dataclasses import replace

import numpy as np

from rateplan.data.experience import Experience
from rateplan.decimals import Array
from rateplan.errors import InputError, listing
from rateplan.model.atoms import Atom, Contrast, Expression, Level, Spline, level_weights
from rateplan.model.lowering import Lowered, model_effects
from rateplan.passes.unestimated_cells import in_gaps, in_open_gaps
from rateplan.plan.coverage import Coverage
from rateplan.plan.indicated import Indicated
from rateplan.plan.plan import Plan
from rateplan.selections.subject import Selected, Subject
from rateplan.tables.table import grid, table_name
from rateplan.tables.variables import Continuous, Risks, Variable, base_risk, take


def refit(plan: Plan, coverage: Coverage, experience: Experience, reason: str) -> Plan:
    """Poisson, weighted by exposure. It fits a departure from the present factors, so an empty cell keeps its own.

    The adjustments of a selected main table are held with it, as they would otherwise undo the selection.
    """
    from rateplan.fitting.closest import closest_model

    if any(model.penalties for model in coverage.models):
        raise InputError(
            "`refit` cannot fit smooth or credible tables again. Make this table a hand-set `offset` instead."
        )
    if absent := plan.needs(coverage, indicated=True) - experience.risks.keys():
        raise InputError(f"a refit rates the data, which lacks {listing(sorted(absent))} or has gaps in it. Add it.")
    fixed = {entry.table for entry in plan.trail if entry.coverage == coverage.name and entry.action != "refit"}
    fixed |= {table.name for table in coverage.tables if table.locked}
    free = [table for table in coverage.tables if not (table.typed or fixed & {table.name, *table.keys})]
    covered = experience.covered(coverage, plan.variables)
    rated = ~in_open_gaps(plan, coverage, base_risk(plan.variables) | experience.risks)
    rows = np.flatnonzero((experience.exposure > 0) & rated & (True if covered is None else covered))
    risks = take(experience.risks, rows)
    exact = plan.exact[coverage.name]
    predicted = np.broadcast_to(exact.rate(risks), len(rows))
    offset = np.log(predicted * _departure(exact, risks))
    claimless = [gap for model in coverage.models for gap in model.gaps if gap.cause == "no claims"]
    predicted = predicted * ~in_gaps(plan, claimless, base_risk(plan.variables) | risks)
    columns = _columns(plan, coverage, {table.name for table in free})
    model = closest_model(columns, plan.variables, risks, predicted, experience.exposure[rows], offset)
    lowered = Lowered(model_effects(model, plan.variables), plan.variables)
    plan = plan.with_coverage(replace(coverage, selected_rate=coverage.selected_rate * lowered.constant))
    for table in free:
        factors = table.array("selected") * lowered.factor(table.variables, grid(table.keys, plan.variables))
        selected = Selected(factors, "Fitted again with the selected tables as offsets.")
        plan = Subject(plan, plan.coverage(coverage.name), table).record(selected, "refit", reason)
    return plan


def _departure(exact: Indicated, risks: Risks) -> Array:
    """Each risk's selected rate over its indicated rate."""
    coverage = exact.coverage
    ratios = np.full(1, coverage.selected_rate / coverage.indicated_rate)
    for name in exact.tables:
        table = coverage.table(name)
        if table is None or table.variables != exact.tables[name]:
            ratios = ratios / exact.factor(name, risks)
        elif table.selected != table.indicated:
            ratios = ratios * table.unrounded(risks, "selected") / table.unrounded(risks, "indicated")
    for table in coverage.tables:
        if table.variables != exact.tables.get(
            table.name
        ):  # it is by zones, and takes the place of one that was divided out above
            ratios = ratios * table.unrounded(risks, "selected")
    return ratios


def _columns(plan: Plan, coverage: Coverage, free: set[str]) -> list[tuple[Atom, ...]]:
    """The pieces of the models' terms that make up the free tables, and the intercept."""
    columns: dict[frozenset[Atom], tuple[Atom, ...]] = {frozenset(): ()}
    for term in (term for model in coverage.models for term in model.terms):
        for size in range(1, len(term.atoms) + 1):
            for atoms in itertools.combinations(term.atoms, size):
                if table_name((atom.variable for atom in atoms), plan.variables) in free:
                    anchored = tuple(_from_base(atom, plan.variables[atom.variable]) for atom in atoms)
                    columns.setdefault(frozenset(anchored), anchored)
    return list(columns.values())


def _from_base(atom: Atom, variable: Variable) -> Atom:
    """The atom less its value at the base."""
    if isinstance(variable, Continuous):
        assert isinstance(atom, Expression | Spline)
        at_base = float(atom.at(np.array([variable.base]))[0])
        if isinstance(atom, Spline):
            return replace(atom, weights=tuple(weight - at_base for weight in atom.weights))
        return replace(atom, formula=f"({atom.formula}) - ({at_base!r})")
    if isinstance(atom, Level) and atom.level != variable.base:
        return atom
    weights = level_weights(atom, variable)
    at_base = weights.get(variable.positions[variable.base], 0.0)
    return Contrast(variable.name, tuple(weights.get(at, 0.0) - at_base for at in range(len(variable.levels))))
