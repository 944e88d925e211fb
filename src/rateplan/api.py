"""The Python entry points."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from rateplan import outputs
from rateplan.data.book import Book
from rateplan.data.condition import parse_condition
from rateplan.data.current_premium import PremiumColumns
from rateplan.diagnosed import Build
from rateplan.errors import InputError, located
from rateplan.files.reader import as_source
from rateplan.impact.counterparts import with_coverages_renamed
from rateplan.impact.dislocation import tally_book
from rateplan.impact.spark import tally_on_spark
from rateplan.passes.unestimated_cells import require_gaps_filled
from rateplan.pipeline import OpenedPlan, PlanLike, add_models, compile_spec, open_plan
from rateplan.plan.plan import Plan
from rateplan.rating.spark import is_spark, no_rows
from rateplan.rating_plan import RatingPlan
from rateplan.spec.layout import lay_out
from rateplan.spec.reading import SpecLike, read_spec
from rateplan.spec.schema import Spec

if TYPE_CHECKING:
    from rateplan.evidence.diagnosis import Diagnosis
    from rateplan.fitting.fit import Fit

TableLike: TypeAlias = pd.DataFrame | str | PathLike[str]


def build(
    spec: SpecLike,
    *,
    data: TableLike | None = None,
    claims: TableLike | None = None,
    book: TableLike | None = None,
    current: Plan | None = None,
    verify: bool = False,
) -> Build:
    """Compile and check a spec, given as a path or a dict. `data`, `claims`, `book` and `current` replace its files.

    With `verify`, statsmodels fits each model again, and the build stops unless the two fits agree.
    """
    checked = read_spec(spec, data=data, claims=claims, book=book, current=current)
    return _with_fingerprints(compile_spec(checked, verify=verify))


def _with_fingerprints(built: Build) -> Build:
    _ = built.fingerprints
    return built


def fit(spec: SpecLike, *, data: TableLike | None = None, claims: TableLike | None = None) -> dict[str, Fit]:
    """Fit a spec's models, by name, and do no more."""
    checked = read_spec(spec, data=data, claims=claims)
    plan, fits = _fitted(checked)
    if not checked.selections:
        require_gaps_filled(plan)
    return fits


def _fitted(spec: Spec) -> tuple[Plan, dict[str, Fit]]:
    if not spec.fitted:
        raise InputError(f"{spec.origin.label} has no model to fit. Add one with `family`, `response` and `formula`.")
    return add_models(lay_out(spec), fitted_only=True)


def interactions(spec: SpecLike, *, data: TableLike | None = None, claims: TableLike | None = None) -> pd.DataFrame:
    """Test every candidate pair of variables in each fitted model, and rank them."""
    from rateplan.fitting.screening import screen

    return screen(_fitted(read_spec(spec, data=data, claims=claims))[1])


def diagnose(built: Build | SpecLike) -> Diagnosis:
    """The evidence for a build, or for a spec's: its tables against the data, validation and suggestions."""
    return (built if isinstance(built, Build) else build(built)).diagnosis


def load(plan: PlanLike) -> RatingPlan:
    """A plan from a plan.json, an engine.xlsx or a spec."""
    return open_plan(plan).plan


def compare(
    current: PlanLike,
    proposed: PlanLike,
    book: TableLike | None = None,
    *,
    policy: str | None = None,
    weight: str | None = None,
    where: str | None = None,
    by: Iterable[str] = (),
    competitors: Iterable[str] = (),
    sheet: str | None = None,
    expiring: str | None = None,
    paid: str | None = None,
) -> Build:
    """Two plans' `.changes` and, with a book, the `.dislocation`.

    `current` may be `{"premium": COLUMN}`, or `{"premium": {COVERAGE: COLUMN, ...}}` with an optional `"total"`.
    """
    is_charged = isinstance(current, Mapping) and "premium" in current and current.keys() <= {"premium", "total"}
    before = None if is_charged else open_plan(current)
    after = open_plan(proposed)
    old = _paired(before.plan, after.spec) if before else None
    new = after.plan
    columns = _premium_columns(current, new) if is_charged and isinstance(current, Mapping) else None
    compared = Build(
        new,
        _comparison_spec(before, after),
        current=old,
        current_spec=before.spec if before else None,
        is_comparison=True,
        inputs=(*(before.inputs if before else ()), *after.inputs),
    )
    if book is not None:
        policies = Book(
            as_source(no_rows(book) if is_spark(book) else book, "book", sheet).as_it_stands(),
            old or columns,
            policy=policy,
            weight=weight,
            where=parse_condition(where) if where else None,
            by=_several(by),
            competitors=_several(competitors),
            expiring=expiring,
            paid=paid,
        )
        compared = _with_dislocation(compared, policies, book)
    return _with_fingerprints(compared)


def _paired(current: RatingPlan, proposed: Spec | None) -> RatingPlan:
    """With the new names that the proposed spec gives to coverages, where this is a plan that has the old ones."""
    stated = proposed.current.coverages if proposed and proposed.current else {}
    is_its_current = stated.keys() <= current.base_rates.keys()
    return RatingPlan.of(with_coverages_renamed(current, stated)) if stated and is_its_current else current


def _with_dislocation(compared: Build, stated: Book, rows: TableLike) -> Build:
    proposed = compared.plan
    book = stated.with_policy_of(proposed, compared.current)
    notes = _comparison_notes(book, proposed, is_policy_stated=stated.policy is not None)
    if is_spark(rows):
        return replace(compared, tally=tally_on_spark(book, proposed, rows), notes=notes)
    files = (book.source.origin,) if isinstance(book.source.origin, Path) else ()
    return replace(compared, book=book, tally=tally_book(book, proposed), inputs=compared.inputs + files, notes=notes)


def _comparison_spec(current: OpenedPlan | None, proposed: OpenedPlan) -> Spec:
    """A comparison is printed as the proposed spec says, in full, but for what either spec calls confidential."""
    own = proposed.spec or Spec(variables={})
    stated = [each.spec.documents for each in (current, proposed) if each and each.spec]
    return own.for_printing(omit=[], confidential=[name for each in stated for name in each.confidential])


def _premium_columns(current: Mapping[str, Any], proposed: Plan) -> PremiumColumns:
    with located("current"):
        columns = PremiumColumns.of(current["premium"], current.get("total"))
        columns.require_coverages(proposed.base_rates)
    return columns


def _comparison_notes(book: Book, proposed: Plan, is_policy_stated: bool) -> tuple[str, ...]:
    notes = list(book.notes(proposed))
    if proposed.policy and book.policy is None and not is_policy_stated:
        notes.append(f"The book has no column {proposed.policy}, so each row is a policy. `--policy` names another.")
    if book.hides_what_was_paid:
        notes.append(
            "The capped figures are left out. The current plan has a cap, so its policies may not have paid its "
            "premiums. `--expiring` names the column of what they paid, or `none` if no policy is still capped."
        )
    return tuple(notes)


def write(built: Build | Plan, folder: str | PathLike[str], only: Collection[str] | None = None) -> list[Path]:
    """Write the outputs of a build, or of a bare plan. `only` takes stems such as `manual`, or file names."""
    built = built if isinstance(built, Build) else Build(RatingPlan.of(built))
    usual = outputs.OF_A_COMPARISON if built.is_comparison else outputs.OF_A_BUILD
    return outputs.write(built, Path(folder), _several(only or usual)).files


def _several(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
