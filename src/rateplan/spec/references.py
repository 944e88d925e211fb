"""Checks that the sections of a spec fit each other."""

from __future__ import annotations

from collections.abc import Collection

from rateplan.data.book import AS_RATED
from rateplan.errors import InputError, listing, suggest
from rateplan.formulas.parser import parse
from rateplan.formulas.tree import Name
from rateplan.model.atoms import level_amounts
from rateplan.plan.plan import variable_names
from rateplan.plan.steps import Calculated, operand_of
from rateplan.spec.claim_references import check_claims
from rateplan.spec.draft import Draft
from rateplan.spec.fitted import COUNT_FAMILIES, FittedSpec
from rateplan.spec.hand_set_tables import by_cell
from rateplan.spec.revision import SelectionSpec
from rateplan.spec.tables import nested_factors
from rateplan.tables.variables import Continuous


def check_references(draft: Draft) -> None:
    spec = draft.spec
    problems = draft.problems
    for name, variable in spec.variables.items():
        if not variable.rated and variable.base is None:
            problems.add(("variables", name), "a control is held at its base, which sets the rates. Add `base:`.")
        if variable_names(name) != [name]:
            problems.add(("variables", name), "a name cannot hold : or *. Rename it, and put this under `column:`.")
    for name in spec.models:
        _check_model(draft, name)
    for name in spec.all_coverages:
        _check_coverage(draft, name)
    for position, selection in enumerate(spec.selections):
        with problems.at("selections", position):
            _check_selection(draft, selection)
    for name in spec.prose.variables:
        with problems.at("prose", "variables", name):
            draft.require_variables([name])
    if spec.base_rate and all(coverage.base_rate for coverage in spec.all_coverages.values()):
        problems.add(("base_rate",), "every coverage has its own, so this one would be ignored. Remove it.")
    check_claims(draft)
    _check_steps(draft)
    _check_revision(draft)


def check_applied_once(draft: Draft, model: str, variables: Collection[str]) -> None:
    """A model may hold a hand-set table's variable only if that table is an offset. Else it would count twice."""
    for coverage, tables in draft.given.items():
        models = draft.spec.models_of(coverage)
        offsets = {draft.name_of(table) for name in models for table in draft.spec.models[name].offset}
        for table in tables.values() if model in models else ():
            if table.name not in offsets and (both := [name for name in table.keys if name in variables]):
                raise InputError(
                    f"{both[0]} is in this model and in the hand-set table {table.name}, so it would count twice. "
                    f"Take it out of one or, if the model is fitted around the table, add `offset: [{table.name}]`."
                )


def _has(draft: Draft, section: str) -> bool:
    return getattr(draft.spec, section) is not None or section in draft.broken


def _require_coverages(draft: Draft, names: Collection[str]) -> None:
    for name in names:
        if name not in draft.given and not draft.broken:
            raise InputError(f'"{name}" is not a coverage. {suggest(name, draft.given, "coverages")}')


def _check_model(draft: Draft, name: str) -> None:
    model = draft.spec.models[name]
    at = draft.problems.at
    with at("models", name, "coverage"):
        _require_coverages(draft, [model.coverage] if model.coverage else [])
        if model.coverage is None and (len(draft.given) > 1 or any(m.coverage for m in draft.spec.models.values())):
            raise InputError(f"say which `coverage` this model is for: {listing(draft.given)}.")
    for table in map(draft.name_of, model.offset):
        with at("models", name, "offset"):
            if table in draft.step_tables:
                raise InputError(f"a `factor` step applies {table}, so it cannot be an offset too. Keep one.")
            if any(tables[table].referred for tables in draft.given.values() if table in tables):
                raise InputError(
                    f"{table} has cells that are not offered, so it cannot be an offset. Use `refer` rules."
                )
            if table not in draft.table_names:
                raise InputError(f'"{table}" is not a hand-set table. {suggest(table, draft.table_names, "tables")}')
    if not isinstance(model, FittedSpec):
        return
    if not _has(draft, "data"):
        draft.problems.add(("models", name), "a fitted model needs data. Add `data: {file: ...}`.")
    for piece in dict.fromkeys(piece for term in model.formula.terms for piece in term):
        with at("models", name, "formula"):
            draft.require_variables([piece.variable])
            variable = draft.variables.get(piece.variable)
            if piece.kind != "plain" and not piece.is_penalised and variable and not isinstance(variable, Continuous):
                level_amounts(variable)
    with at("models", name, "formula"):
        check_applied_once(draft, name, model.formula.variables)
        _require_directions(draft, model)


def _require_directions(draft: Draft, model: FittedSpec) -> None:
    """A variable's `monotone` guides `auto`. A formula that is written out must say the same."""
    stated = {piece.variable: piece.direction for piece in model.formula.pieces if piece.direction}
    for piece in model.formula.pieces:
        variable = draft.spec.variables.get(piece.variable)
        wanted = variable.monotone if variable and not model.formula.is_auto else None
        if piece.direction not in (None, stated.get(piece.variable)):
            raise InputError(f"{piece.variable} is both increasing and decreasing. Keep one.")
        if wanted and stated.get(piece.variable) != wanted:
            raise InputError(f"{piece.variable} is `monotone`, so write smooth({piece.variable}, {wanted}) here.")


def _check_coverage(draft: Draft, name: str) -> None:
    spec = draft.spec
    coverage = draft.spec.all_coverages[name]
    place = ("coverages", name) if spec.coverages else ()
    if not (spec.models_of(name) or draft.base_rate(name) or draft.broken or draft.has_unread_tables):
        draft.problems.add(place, "give `models`, or a `base_rate` and `tables`.")
    fitted = [model for each, model in spec.fitted.items() if each in spec.models_of(name)]
    if sum(model.is_per_exposure(bool(spec.data and spec.data.exposure)) for model in fitted) > 1:
        message = "two models of one coverage multiply, yet both are per exposure. Give the severity `per: CLAIMS`"
        draft.problems.add(("models",), f"{message} or, if they should add, give each its own `coverage:`.")
    goals = [goal for owner, goal in (spec.target.goals if spec.target else {}).items() if owner in (None, name)]
    counts_only = len(spec.models_of(name)) == len(fitted) == 1 and fitted[0].family in COUNT_FAMILIES
    if counts_only and not draft.broken and any(goal.loss_ratio and not goal.losses for goal in goals):
        draft.problems.add(("target",), "a count model gives claims, not losses. Add a severity model, or `losses:`.")
    offsets = [draft.name_of(table) for model in spec.models_of(name) for table in spec.models[model].offset]
    for table in {table for table in offsets if offsets.count(table) > 1}:
        draft.problems.add(("models",), f"{table} applies once, so it is the offset of one model only. Keep one.")
    for variable, levels in coverage.when.items():
        with draft.problems.at(*place, "when", variable):
            if draft.require_variables([variable]) and spec.variables[variable].kind == "continuous":
                raise InputError("`when` takes levels or bands. Add a banded variable on the same column.")
            for level in levels if variable in draft.variables else ():
                draft.variables[variable].key(level)


def _check_selection(draft: Draft, selection: SelectionSpec) -> None:
    _require_coverages(draft, selection.coverage or [])
    draft.require_variables([name for name in (selection.drop, selection.along) if name])
    needs = {"move": ["current"], "limit_change": ["current", "book", "target"]}.get(selection.action, [])
    for section in [*needs, *(["data"] if selection.refit else [])]:
        if not _has(draft, section):
            raise InputError(f"this selection needs `{section}`. Add that section.")
    if selection.limit_change and draft.spec.target and not draft.spec.target.goals:
        raise InputError("the other levels make up the `target`, so it cannot be `none`. State a change.")
    if draft.name_of(selection.table or selection.drop or "") in draft.step_tables:
        raise InputError("a `factor` step applies this table, so it has no indicated factors. Edit it under `tables`.")
    if selection.table is None or draft.name_of(selection.table) in draft.table_names:
        return
    names = variable_names(selection.table)
    stated = [name for name in names if name not in draft.spec.zone_names]
    if draft.require_variables(stated) and selection.set and draft.variables.keys() >= set(names):
        by_cell(nested_factors(selection.set, names), tuple(names), draft.variables)


def _check_steps(draft: Draft) -> None:
    owners = {("coverages", name, "steps"): coverage.steps for name, coverage in draft.spec.coverages.items()}
    for place, steps in [*owners.items(), (("steps",), draft.spec.steps)]:
        for position, step in enumerate(draft.steps(steps)):
            stated = operand_of(step)
            if isinstance(stated, Calculated):
                with draft.problems.at(*place, position):
                    _check_step_formula(draft, stated.formula)


def _check_step_formula(draft: Draft, formula: str) -> None:
    spec = draft.spec
    known = [*spec.inputs, *spec.variables, *spec.lookups, *spec.all_coverages, *spec.calculation, *draft.broken]
    tree = parse(formula)
    if isinstance(tree, Name) and tree.name not in known:
        hint = suggest(tree.name, [*draft.table_names, *known], "names")
        raise InputError(f'"{formula}" is no number, no hand-set table and no name that a formula can read. {hint}')


def _check_revision(draft: Draft) -> None:
    spec = draft.spec
    add = draft.problems.add
    goals = spec.target.goals if spec.target else {}
    if spec.target and goals and None not in goals:
        for name in (name for name in spec.modelled_levels if name not in spec.target.apart):
            add(
                ("target", "coverages"),
                f"{name} has no target, so it would be filed at its bare loss cost. Give it one, such as "
                f"`{name}: {{change: 0%}}`, add an overall target, or write `{name}: none` if that level is meant.",
            )
    if spec.current and spec.modelled_levels and not _has(draft, "target"):
        add(
            ("current",),
            "a model gives claims or loss cost, not premium, so it needs a `target` to be compared with the current "
            "plan. Add `target: {change: 0%}`, or `target: none` if its level is meant.",
        )
    if goals and not _has(draft, "book"):
        add(("target",), "a target is met by rating a book. Add `book: {file: ...}`.")
    has_payments = spec.book is not None and bool(spec.book.paid or spec.book.expiring not in (None, AS_RATED))
    is_compared = _has(draft, "current") or has_payments
    if any(goal.kind == "change" for goal in goals.values()) and not is_compared:
        add(("target",), "a change is measured from `current`. Add a plan there, or `{premium: COLUMN}`.")
    if spec.target and spec.target.after_cap and not (_has(draft, "cap") and is_compared):
        add(("target", "after_cap"), "this needs `cap` and `current`.")
    with draft.problems.at("target", "hold"):
        _require_coverages(draft, spec.target.hold if spec.target else [])
    with draft.problems.at("target", "coverages"):
        _require_coverages(draft, spec.target.coverages if spec.target else [])
        if spec.target and (both := goals.keys() & spec.target.hold):
            raise InputError(f"{listing(both)} has a target, and is also held. Keep one.")
    with draft.problems.at("current", "coverages"):
        _require_coverages(draft, spec.current.coverages.values() if spec.current else [])
    with draft.problems.at("current"):
        if spec.current and spec.current.one_of("file", "premium", "plan") == "premium" and not _has(draft, "book"):
            raise InputError("`premium` is a column of the book. Add `book: {file: ...}`.")
    with draft.problems.at("current", "premium"):
        if spec.current and spec.current.premium_columns:
            spec.current.premium_columns.require_coverages(spec.all_coverages)
