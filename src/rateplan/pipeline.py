"""The compiler's stages in order: lay out, model, tabulate, select, round, balance, verify, rate the book."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from rateplan.compiled import Build
from rateplan.errors import InputError, listing, located
from rateplan.files.reader import WORKBOOKS
from rateplan.impact.book import Book
from rateplan.impact.dislocation import tally_book
from rateplan.passes.balance import Balance, balance
from rateplan.passes.checks import refuse_prohibited
from rateplan.passes.gaps import require_gaps_filled
from rateplan.passes.select import refit_changed, select, selected_points
from rateplan.passes.selecting import Evidence
from rateplan.plan.model import Model
from rateplan.plan.plan import Plan
from rateplan.plan.store import read_plan
from rateplan.plan.tabulate import round_plan, tabulate
from rateplan.plan.validation import validate
from rateplan.progress import report
from rateplan.spec.fitted import FittedSpec
from rateplan.spec.layout import Layout, lay_out
from rateplan.spec.reading import SpecLike, read_spec
from rateplan.spec.references import check_applied_once
from rateplan.spec.schema import Spec

if TYPE_CHECKING:
    from rateplan.fitting.fit import Fit

PlanLike: TypeAlias = Plan | Build | SpecLike
MAX_CHAIN = 20  # specs whose `current` is a spec


def compile_spec(spec: Spec, chain: tuple[Path, ...] = (), with_book: bool = True) -> Build:
    """`chain` holds the specs that wait for this one as their current plan."""
    report("Reading the spec and its data")
    layout = lay_out(spec)
    current, inputs = _current(spec, chain)
    book = _book(spec, current)
    plan, fits = add_models(layout, book)
    report("Making the tables")
    with located(spec.place("selections")):
        points = selected_points(plan, spec.selections)
    with located(spec.origin.label):
        plan = validate(_stated_level(spec, tabulate(plan, points)))
    plan = _select(spec, layout, plan, Evidence(layout.experience, book, current, spec.target))
    with located(spec.place("checks", "prohibited")):
        refuse_prohibited(plan, spec.checks.prohibited)
    require_gaps_filled(plan)
    with located(spec.origin.label):
        plan = validate(round_plan(plan))
    balances: list[Balance] = []
    if book and spec.target and spec.target.goals:
        report("Balancing")
        plan, balances = balance(plan, book, spec.target, spec.place("target"))
    tally = tally_book(book, plan) if book and with_book else None
    build = Build(plan, spec, fits, layout.experience, current, book, tally, tuple(balances), (*spec.inputs, *inputs))
    _ = build.reconciliation  # fails the build if the tables do not equal the model
    return build


def add_models(layout: Layout, book: Book | None = None, fitted_only: bool = False) -> tuple[Plan, dict[str, Fit]]:
    """The laid-out plan with each coverage's models, fitted or read."""
    spec, plan, fits = layout.draft.spec, layout.plan, {}
    for coverage in layout.plan.coverages:
        models: list[Model] = []
        for name in spec.models_of(coverage.name):
            stated, offsets = spec.models[name], layout.offsets(coverage.name, name)
            with located(spec.place("models", name)):
                if isinstance(stated, FittedSpec):
                    from rateplan.fitting.fit import fit_model

                    report(f"Fitting {name}")
                    assert layout.experience
                    covered = layout.experience.covered(coverage, plan.variables)
                    fits[name] = fit_model(name, stated, layout.experience, plan.variables, offsets, covered)
                    models.append(fits[name].model)
                elif not fitted_only:
                    from rateplan.importers.importing import import_model

                    report(f"Reading {name}")
                    unlisted = [key for key, each in spec.variables.items() if not (each.levels or each.groups)]
                    model, variables = import_model(name, stated, plan.variables, offsets, book, unlisted)
                    check_applied_once(layout.draft, name, model.variables)
                    plan = replace(plan, variables=variables)
                    models.append(model)
        plan = plan.with_coverage(replace(coverage, models=tuple(models)))
    return plan, fits


def open_plan(source: PlanLike, chain: tuple[Path, ...] = ()) -> tuple[Plan, tuple[Path, ...]]:
    """A plan from a plan.json, an engine workbook or a spec, and the files that were read for it."""
    if isinstance(source, Plan):
        return source, ()
    if isinstance(source, Build):
        return source.plan, source.inputs
    if isinstance(source, str | PathLike):
        path = Path(source)
        if path.is_dir():
            return open_plan(path / "plan.json")
        if path.suffix.lower() == ".json":
            return read_plan(path), (path,)
        if path.suffix.lower() in WORKBOOKS:
            from rateplan.workbooks.engine.reader import read_engine

            return read_engine(path), (path,)
        if path.resolve() in chain or len(chain) > MAX_CHAIN:
            raise InputError(f"{path.name} leads back to itself through `current`. Point that at a plan.json.")
        chain = (*chain, path.resolve())
    build = compile_spec(read_spec(source), chain, with_book=False)
    return build.plan, build.inputs


def _current(spec: Spec, chain: tuple[Path, ...]) -> tuple[Plan | None, tuple[Path, ...]]:
    if spec.current is None or spec.current.file is None:
        return spec.current.plan if spec.current else None, ()
    return open_plan(spec.current.file, chain)


def _book(spec: Spec, current: Plan | None) -> Book | None:
    if (book := spec.book) is None:
        return None
    before = current or (spec.current.premium if spec.current else None)
    columns = tuple(book.by), tuple(book.competitors), spec.data.period if spec.data else None
    return Book(book.source("book"), before, book.policy, book.weight, book.where, *columns)


def _stated_level(spec: Spec, plan: Plan) -> Plan:
    """A `base_rate` beside models is the filed level, whatever theirs is."""
    for coverage in plan.coverages:
        if coverage.models and (rate := spec.all_coverages[coverage.name].base_rate or spec.base_rate):
            plan = plan.with_coverage(replace(coverage, off_balance=rate / coverage.selected_rate))
    return plan


def _select(spec: Spec, layout: Layout, plan: Plan, evidence: Evidence) -> Plan:
    for position, selection in enumerate(spec.selections):
        report(f"Selection {position + 1} of {len(spec.selections)}")
        with located(spec.place("selections", position)):
            before = plan
            if selection.review:
                from rateplan.workbooks.review.reader import apply_reviews

                plan = apply_reviews(plan, selection.review, selection.reason)
            else:
                plan = select(plan, selection, evidence)
            _require_stated_bases(layout, before, plan)
            if selection.refit:
                plan = _stated_level(spec, refit_changed(before, plan, selection, evidence))
    return plan


def _require_stated_bases(layout: Layout, before: Plan, plan: Plan) -> None:
    """A selected factor is relative to a base, and "most exposure" moves with the data."""
    tables = [table for coverage in before.coverages for table in coverage.tables]
    selected = {entry.table for entry in plan.trail[len(before.trail) :]}
    names = {name for table in tables if table.name in selected for name in table.keys}
    partners = {name for table in tables if names & table.keys.keys() for name in table.keys}
    if floating := [name for name in layout.floating if name in partners]:
        bases = listing(f"`base: {plan.variables[name].base}` under {name}" for name in floating)
        raise InputError(f"a selection is relative to a base, which must therefore be stated. Add {bases}.")
