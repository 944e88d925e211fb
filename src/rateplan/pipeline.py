"""The compiler's stages in order: lay out, model, tabulate, select, round, balance, verify, rate the book."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from rateplan.checks.acceptances import read_acceptances
from rateplan.data.book import Book
from rateplan.data.current_premium import PremiumColumns
from rateplan.diagnosed import Build
from rateplan.errors import InputError, located
from rateplan.impact.counterparts import with_coverages_renamed
from rateplan.impact.dislocation import tally_book
from rateplan.importers.lost_variables import require_every_variable
from rateplan.model.model import Model
from rateplan.passes.balance import Balance, balance
from rateplan.passes.lock import lock_tables
from rateplan.passes.prohibited import refuse_prohibited
from rateplan.passes.tabulate import points_of, round_plan, tabulate
from rateplan.passes.unestimated_cells import require_gaps_filled
from rateplan.passes.zoned_tables import by_level
from rateplan.plan.plan import Plan
from rateplan.plan.validation import validate
from rateplan.progress import report
from rateplan.rating_plan import RatingPlan
from rateplan.selection_order import PartlySelected, apply_selections, at_stated_rates, repeat_selections
from rateplan.selections.apply import selected_points
from rateplan.selections.subject import Evidence
from rateplan.selections.verify_limits import Applied, hold_limits
from rateplan.spec.confidential_names import refuse_names_that_hide_nothing, with_current_names
from rateplan.spec.derived_columns import derivations_of
from rateplan.spec.document_names import check_document_names
from rateplan.spec.fitted import FittedSpec
from rateplan.spec.layout import Layout, lay_out
from rateplan.spec.lost_percent_signs import refuse_lost_percent_signs
from rateplan.spec.private_levels import refuse_private_levels
from rateplan.spec.problems import Problems
from rateplan.spec.questions import question_models
from rateplan.spec.reading import SpecLike, read_spec
from rateplan.spec.references import check_applied_once
from rateplan.spec.schema import Spec
from rateplan.stored_plans import is_stored_plan, open_stored_plan

if TYPE_CHECKING:
    from rateplan.fitting.fit import Fit
    from rateplan.fitting.second_opinion import Agreement

PlanLike: TypeAlias = Plan | Build | SpecLike
MAX_CHAIN = 20  # specs whose `current` is a spec


@dataclass(frozen=True, eq=False, kw_only=True)
class Tabulated:
    """A spec as far as no selection bears on it. The live review keeps this, and runs the later stages at each edit."""

    layout: Layout
    unselected: PartlySelected
    fits: dict[str, Fit]
    agreements: dict[str, Agreement] | None
    current: RatingPlan | None
    current_spec: Spec | None
    inputs: tuple[Path, ...]


def compile_spec(spec: Spec, chain: tuple[Path, ...] = (), with_book: bool = True, verify: bool = False) -> Build:
    """`chain` holds the specs that wait for this one as their current plan."""
    tabulated = tabulate_spec(spec, chain, verify)
    selected = apply_selections(tabulated.layout, tabulated.unselected, spec.selections)
    return complete(file_plan(tabulated, selected, with_training_plan=with_book), with_book)


def tabulate_spec(spec: Spec, chain: tuple[Path, ...] = (), verify: bool = False) -> Tabulated:
    """Read the data, fit or import the models, and make the indicated tables."""
    report("Reading the spec and its data")
    layout = lay_out(spec)
    if layout.experience:
        question_models(spec, layout.experience)
    opened = _current(spec, chain)
    current = opened.plan if opened else None
    book = _book(spec, current, layout.plan)
    plan, fits = add_models(layout, book)
    agreements = _verified(spec, fits) if verify else None
    if book:
        plan = replace(plan, policy=book.policy, period=book.period if book.policy else None)
    report("Making the tables")
    with located(spec.place("selections")):
        points = selected_points(plan, spec.selections)
    with _in_the_spec(spec):
        plan = validate(at_stated_rates(spec, tabulate(plan, points, layout.known)))
        refuse_lost_percent_signs(plan)
    require_every_variable(plan, spec)
    refuse_private_levels(plan, layout.draft)
    plan = lock_tables(plan, layout.draft.locks)
    evidence = Evidence(layout.experience, book, current, spec.target, tuple(spec.modelled_levels))
    return Tabulated(
        layout=layout,
        unselected=PartlySelected(plan, evidence),
        fits=fits,
        agreements=agreements,
        current=current,
        current_spec=opened.spec if opened else None,
        inputs=(*spec.files, *(opened.inputs if opened else ())),
    )


def file_plan(tabulated: Tabulated, selected: PartlySelected, with_training_plan: bool = True) -> Build:
    """Round and balance the selected plan. The build has no totals of the book yet."""
    spec = tabulated.layout.draft.spec
    current = tabulated.current
    plan = selected.plan
    applied = selected.applied
    evidence = selected.evidence.with_zones_of(plan)
    book = evidence.book
    with located(spec.place("checks", "prohibited")):
        refuse_prohibited(plan, spec.checks.prohibited)
    read_acceptances(spec, plan)
    require_gaps_filled(plan)
    check_document_names(spec, plan, current)
    refuse_names_that_hide_nothing(spec, plan, current)
    with _in_the_spec(spec):
        plan = validate(round_plan(plan))
    plan = round_plan(hold_limits(plan, applied, evidence))
    balances: list[Balance] = []
    if book and spec.target and spec.target.goals:
        report("Balancing")
        plan, balances = balance(plan, book, spec.target, spec.place("target"))
    return Build(
        RatingPlan.of(plan),
        spec=with_current_names(spec, tabulated.current_spec, [plan, current] if current else [plan]),
        fits=tabulated.fits,
        agreements=tabulated.agreements,
        experience=evidence.experience,
        known=tabulated.layout.known,
        current=current,
        current_spec=tabulated.current_spec,
        book=book,
        notes=book.notes(plan) if book else (),
        balances=tuple(balances),
        inputs=tabulated.inputs,
        training_plan=_training_plan(spec, plan, tabulated.fits, applied, evidence) if with_training_plan else None,
    )


def complete(filed: Build, with_book: bool = True) -> Build:
    """Rate the book, and verify the tables."""
    tally = tally_book(filed.book, filed.plan, filed.spec.target) if filed.book and with_book else None
    build = replace(filed, tally=tally)
    _ = build.reconciliation  # fails the build if the tables do not equal the model
    return build


@contextmanager
def _in_the_spec(spec: Spec) -> Iterator[None]:
    problems = Problems(spec.origin)
    with problems.at():
        yield
    problems.raise_any()


def add_models(layout: Layout, book: Book | None = None, fitted_only: bool = False) -> tuple[Plan, dict[str, Fit]]:
    """The laid-out plan with each coverage's models, fitted or read."""
    spec = layout.draft.spec
    plan = layout.plan
    fits = {}
    for coverage in layout.plan.coverages:
        models: list[Model] = []
        for name in spec.models_of(coverage.name):
            stated = spec.models[name]
            offsets = layout.offsets(coverage.name, name)
            with located(spec.place("models", name)):
                if isinstance(stated, FittedSpec):
                    from rateplan.fitting.fit import fit_model

                    report(f"Fitting {name}")
                    assert layout.experience
                    experience = layout.experience.of_coverage(coverage.name)
                    covered = experience.covered(coverage, plan.variables)
                    fits[name] = fit_model(name, stated, experience, plan.variables, offsets, covered)
                    models.append(fits[name].model)
                elif not fitted_only:
                    from rateplan.importers.importing import import_model

                    report(f"Reading {name}")
                    model, variables = import_model(
                        name,
                        stated,
                        plan.variables,
                        offsets,
                        book,
                        exposure=layout.experience.exposure_column if layout.experience else None,
                        has_own_level=bool(
                            spec.all_coverages[coverage.name].base_rate or spec.base_rate or spec.target
                        ),
                        derivations=derivations_of(layout.draft, plan.variables),
                    )
                    check_applied_once(layout.draft, name, model.variables)
                    plan = replace(plan, variables=variables)
                    models.append(model)
        own = {model.name: fits[model.name] for model in models if model.name in fits}
        fits |= {name: fit.beside(own.values()) for name, fit in own.items()}
        loaded = (fits[model.name].loaded_model if model.name in own else model for model in models)
        plan = plan.with_coverage(replace(coverage, models=tuple(loaded)))
    return plan, fits


def _verified(spec: Spec, fits: dict[str, Fit]) -> dict[str, Agreement]:
    """Each fit's agreement with statsmodels. A model that is too large is refused before any is fitted again."""
    from rateplan.fitting.second_opinion import require_agreement, require_room

    for name, fit in fits.items():
        with located(spec.place("models", name)):
            require_room(fit.filed)
    agreements = {}
    for name, fit in fits.items():
        report(f"Fitting {name} with statsmodels")
        with located(spec.place("models", name)):
            agreements[name] = require_agreement(fit.verify())
    return agreements


@dataclass(frozen=True)
class OpenedPlan:
    plan: RatingPlan
    inputs: tuple[Path, ...] = ()  # the files that were read for it
    spec: Spec | None = None  # if it came from one


def open_plan(source: PlanLike, chain: tuple[Path, ...] = ()) -> OpenedPlan:
    """A plan from a plan.json, an engine workbook or a spec."""
    if isinstance(source, Plan):
        return OpenedPlan(RatingPlan.of(source))
    if isinstance(source, Build):
        return OpenedPlan(source.plan, source.inputs, source.spec)
    if isinstance(source, str | PathLike):
        path = Path(source)
        if is_stored_plan(path):
            return OpenedPlan(*open_stored_plan(path))
        if path.resolve() in chain or len(chain) > MAX_CHAIN:
            raise InputError(f"{path.name} leads back to itself through `current`. Point that at a plan.json.")
        chain = (*chain, path.resolve())
    build = compile_spec(read_spec(source), chain, with_book=False)
    return OpenedPlan(build.plan, build.inputs, build.spec)


def _current(spec: Spec, chain: tuple[Path, ...]) -> OpenedPlan | None:
    if spec.current is None or (source := spec.current.file or spec.current.plan) is None:
        return None
    opened = open_plan(source, chain)
    with located(spec.place("current", "coverages")):
        return replace(opened, plan=RatingPlan.of(with_coverages_renamed(opened.plan, spec.current.coverages)))


def _book(spec: Spec, current: Plan | None, laid_out: Plan) -> Book | None:
    book = spec.book
    if book is None:
        return None
    stated = Book(
        book.source("book"),
        current or (spec.current.premium_columns if spec.current else None),
        policy=book.policy,
        weight=book.weight,
        where=book.where,
        by=tuple(book.by),
        competitors=tuple(book.competitors),
        period=spec.data.period if spec.data else None,
        expiring=book.expiring,
        paid=book.paid,
        likely_columns=(
            *(column for variable in laid_out.variables.values() if variable.rated for column in variable.columns),
            *(each.column for each in laid_out.inputs.values()),
        ),
    )
    whole = stated.paid or (None if spec.cap and spec.cap.line else stated.expiring_column)
    if stated.current is None and whole:
        stated = replace(stated, current=PremiumColumns(whole))
    if stated.hides_what_was_paid:
        raise InputError(
            f"{spec.place('book')}: the current plan has a cap, so its policies may not have paid its premiums. Name "
            "the column of what each row paid, `expiring: COLUMN`, or add `expiring: none` if none is still capped."
        )
    return stated.with_policy_of(current)


def _training_plan(
    spec: Spec, filed: Plan, fits: dict[str, Fit], applied: Sequence[Applied], evidence: Evidence
) -> Plan | None:
    """Where the filed models have seen the holdout, the plan that the same selections give without it."""
    if all(fit.training is fit.filed for fit in fits.values()):
        return None
    coverages = []
    for coverage in filed.coverages:
        models = (fits[each.name].training_model if each.name in fits else each for each in coverage.models)
        coverages.append(replace(coverage, models=tuple(models)))
    unzoned = by_level(filed)
    points = points_of(page.first for page in unzoned.pages if not page.first.typed)
    trained = replace(unzoned, coverages=tuple(coverages), dropped=(), trail=())
    plan = at_stated_rates(spec, tabulate(trained, points, earlier=unzoned))
    return by_level(round_plan(repeat_selections(spec, plan, filed, applied, evidence)))  # its zones are its own
