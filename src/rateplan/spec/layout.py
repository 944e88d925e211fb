"""From a spec and its data to a plan that lacks only its models."""

from dataclasses import dataclass, replace
from pathlib import Path

from rateplan.data.experience import Experience
from rateplan.data.known_risks import KnownRisks
from rateplan.errors import located
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.plan.steps import Floor, Step
from rateplan.spec.calculation import title_of
from rateplan.spec.derived_columns import derivations_of
from rateplan.spec.draft import Draft
from rateplan.spec.fields import FileSection
from rateplan.spec.load_experience import from_data, when_levels, without_data
from rateplan.spec.penalised_terms import (
    refuse_smoothing_codes,
    require_one_parent,
    with_auto_terms,
    with_auto_variables,
    with_new_levels,
    with_places_and_codes,
)
from rateplan.spec.problems import Problems
from rateplan.spec.references import check_references
from rateplan.spec.schema import Spec
from rateplan.spec.whole_amounts import with_whole_amounts
from rateplan.tables.table import Table
from rateplan.tables.variables import Variable


@dataclass(frozen=True)
class Layout:
    draft: Draft
    plan: Plan
    experience: Experience | None
    known: KnownRisks

    def offsets(self, coverage: str, model: str) -> list[Table]:
        """The hand-set tables that a model holds fixed."""
        names = map(self.draft.name_of, self.draft.spec.models[model].offset)
        tables = self.draft.given[coverage]
        with located(self.draft.spec.place("models", model, "offset")):
            return [self.plan.find_table(name, tuple(tables.values())) for name in names]

    @property
    def floating(self) -> list[str]:
        """The variables whose base the spec leaves open."""
        return [
            name
            for name, each in self.draft.spec.variables.items()
            if each.base is None and name not in self.draft.based
        ]


def lay_out(spec: Spec) -> Layout:
    refuse_smoothing_codes(spec)
    draft = Draft(with_places_and_codes(spec), Problems(spec.origin))
    draft.spec = with_auto_variables(draft)
    check_references(draft)
    draft.problems.raise_any()
    variables, experience = from_data(draft, spec.data) if spec.data else (without_data(draft), None)
    known = _known_risks(draft, variables, experience)
    variables = with_whole_amounts(draft, variables, known)
    if experience:
        draft.spec = with_auto_terms(draft.spec, variables)
        require_one_parent(draft.spec, variables, experience)
        variables = with_new_levels(draft, variables, experience)
    filing = spec.filing.model_dump(exclude_none=True, exclude={"indicated_change", "written_premium"})
    steps = draft.steps(spec.steps)
    shared_floors = [step for step in steps if _is_on_the_tables(draft, step)]
    plan = Plan(
        name=spec.name,
        filing=filing,
        variables=variables,
        coverages=tuple(_coverage(draft, name, variables, shared_floors) for name in spec.all_coverages),
        steps=tuple(step for step in steps if step not in shared_floors),
        step_tables=tuple(draft.step_tables.values()),
        inputs={name: each.input(name) for name, each in spec.inputs.items()},
        lookups=tuple(draft.lookups.values()),
        named_lines=tuple(each.line(name) for name, each in spec.calculation.items()),
        referrals=tuple(each.referral for each in spec.refer),
        cap=spec.cap.cap if spec.cap else None,
        factor_decimals=spec.rounding.factors,
        base_rate_decimals=spec.rounding.base_rates,
    )
    with draft.problems.at():
        _check_formulas(plan)
    draft.problems.raise_any()
    return Layout(draft, plan, experience, known)


def _known_risks(draft: Draft, variables: dict[str, Variable], experience: Experience | None) -> KnownRisks:
    """Those of the data and the book. A book that is a part of the data is not read again."""
    data = draft.spec.data
    book = draft.spec.book
    coded = experience.risks if experience else {}
    derivations = derivations_of(draft, variables)
    if book is None or (data and data.where is None and _is_same_table(data, book)):
        return KnownRisks(coded, (), derivations)
    return KnownRisks(coded, ((book.source("book"), book.where),), derivations)


def _is_same_table(first: FileSection, second: FileSection) -> bool:
    are_paths = isinstance(first.file, Path) and isinstance(second.file, Path)
    is_same_file = first.file == second.file if are_paths else first.file is second.file
    return bool(is_same_file) and (first.sheet, first.range) == (second.sheet, second.range)


def _check_formulas(plan: Plan) -> None:
    """Before any model is fitted, and so with the hand-set tables alone and without the floors."""

    def without_floors(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(step for step in steps if not isinstance(step, Floor))

    coverages = tuple(replace(each, tables=each.given, steps=without_floors(each.steps)) for each in plan.coverages)
    _ = replace(plan, coverages=coverages, steps=without_floors(plan.steps)).calculation


def _is_on_the_tables(draft: Draft, step: Step) -> bool:
    """A floor among the plan's steps that names no table of a step applies in each coverage."""
    return isinstance(step, Floor) and not draft.step_tables.keys() & set(step.tables)


def _coverage(draft: Draft, name: str, variables: dict[str, Variable], shared_floors: list[Step]) -> Coverage:
    spec = draft.spec
    stated = draft.spec.all_coverages[name]
    return Coverage(
        name=name,
        title=stated.title or title_of(name),
        when=when_levels(spec, name, variables),
        steps=(*shared_floors, *draft.steps(stated.steps)),
        given_rate=1.0 if spec.models_of(name) else draft.base_rate(name) or 1.0,
        given=tuple(draft.given[name].values()),
    )
