"""From a spec's `coefficients:` to a Model that has been read, checked and, if need be, approximated."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from rateplan.errors import InputError, counted, listing
from rateplan.files.faults import Faults
from rateplan.files.reader import read_rows
from rateplan.impact.book import Book
from rateplan.importers.checking import Imported, check, percent, refuse, unseen_levels
from rateplan.importers.export import Export, roundings
from rateplan.importers.resolving import resolve
from rateplan.importers.sources import read_export
from rateplan.plan.decimals import Array
from rateplan.plan.model import Model
from rateplan.plan.samples import sample_risks
from rateplan.plan.tables import Table
from rateplan.plan.variables import Risks, Variable
from rateplan.spec.experience import quantities, require_rows
from rateplan.spec.imported import CheckSpec, ImportedSpec

MOST_PRINTING_COST = 0.25


def import_model(
    name: str,
    spec: ImportedSpec,
    variables: dict[str, Variable],
    offsets: list[Table],
    book: Book | None,
    unlisted: Collection[str] = (),
) -> tuple[Model, dict[str, Variable]]:
    """The model, and the variables with any that it adds. `unlisted` names those whose levels came from data."""
    export = read_export(spec.coefficients, spec.sheet)
    imported = resolve(name, export, spec, variables, offsets, unlisted)
    if spec.check is None:
        refuse(imported.doubts)
    cost = _printing_note(imported, export)
    proof = [_check(imported, spec.check)] if spec.check else _unchecked_notes(imported, export, spec)
    where = spec.coefficients.name if isinstance(spec.coefficients, Path) else "a data frame"
    source = f"{export.tool} coefficients read from {where}".strip()
    model = replace(imported.model, source=source, notes=(*proof, cost, *imported.model.notes))
    if imported.link != "log":
        model = approximate(replace(imported, model=model), book)
    return model, dict(imported.variables)


def _check(imported: Imported, spec: CheckSpec) -> str:
    columns = [imported.variables[name].column for name in imported.needs]
    others = [variable.column for variable in imported.variables.values()]
    rows = read_rows(spec.source("check"), list(dict.fromkeys([*columns, spec.column])), optional=others)
    require_rows(len(rows), rows.source, filtered=False)
    faults = Faults()
    expected = rows.numbers(spec.column, faults)
    if not faults:
        remedy = 'is empty or not above zero. Give predicted rates, as from predict(fit, type = "response").'
        faults.add(rows, ~(expected > 0), spec.column, remedy)
    faults.raise_any()
    codes, texts = rows.distinct(spec.column)
    return check(imported, rows, expected, np.array(roundings([text or "0" for text in texts]))[codes] / expected)


def _unchecked_notes(imported: Imported, export: Export, spec: ImportedSpec) -> list[str]:
    notes = ["No check ran: nothing compared this reading with the tool's own predictions."]
    if export.offsets is None and not (spec.offset or spec.offset_curve):
        notes.append("The export cannot show an offset, so none but the exposure is assumed.")
    if export.tool == "scikit-learn":
        notes.append("The export cannot show a scaler, so amounts are taken as the spec gives them.")
    columns = {imported.variables[name].column for name in imported.needs}
    if unused := [name for name, each in imported.variables.items() if each.rated and each.column not in columns]:
        notes.append(f"It has no term in {listing(unused)}.")
    return notes


def _printing_note(imported: Imported, export: Export) -> str:
    cost = float(
        imported.printing_cost(sample_risks({name: imported.variables[name] for name in imported.needs})).max()
    )
    if export.tool and cost > MOST_PRINTING_COST and min(map(abs, imported.model.coefficients)) < 1e-3:
        raise InputError(
            f"the coefficients are printed so short that a rate may be {percent(cost)} off, as happens to the "
            "slope of a large amount. Export them at full precision."
        )
    if cost < 1e-8:
        return "The coefficients are at full precision."
    return f"The rounding of the printed coefficients can move a rate by up to {percent(cost)}."


def approximate(imported: Imported, book: Book | None) -> Model:
    """The closest multiplicative model with the same terms, on the book."""
    from rateplan.fitting.closest import closest_model

    if book is None:
        raise InputError("`approximate: true` needs a `book`: the risks on which the plan is to be closest.")
    model, (risks, weights) = imported.model, _book_risks(imported, book)
    if unseen := unseen_levels(imported, risks):
        raise InputError(f"the book has no risk with {listing(unseen)}, so no factor can be fitted there. Add some.")
    predicted = np.broadcast_to(imported.predict(risks), len(weights))
    if unpriced := int((~((predicted > 0) & np.isfinite(predicted))).sum()):
        raise InputError(f"the model predicts zero or less for {counted(unpriced, 'row')} of the book. Refit it.")
    columns = [term.atoms for term in model.terms if not term.aliased]
    closest = closest_model(columns, imported.variables, risks, predicted, weights, np.log(imported.offset(risks)))
    errors = np.abs(replace(imported, model=closest, link="log").predict(risks) / predicted - 1)
    note = (
        f"The model has the {imported.link} link, so the plan only approximates it. Over the book's "
        f"{counted(len(weights), 'row')} it is {percent(float(np.average(errors, weights=weights)))} off on average, "
        f"and at most {percent(errors.max())}."
    )
    source = f"the closest multiplicative model to {model.source}"
    return replace(model, terms=closest.terms, source=source, notes=(note, *model.notes), covariance=None)


def _book_risks(imported: Imported, book: Book) -> tuple[Risks, Array]:
    """The book's risks and weights, with controls at their base."""
    variables, faults = [imported.variables[name] for name in imported.needs], Faults()
    columns = [*(each.column for each in variables if each.rated), *filter(None, [book.weight])]
    parts: dict[str, list[Array]] = {each.name: [] for each in variables}
    weights = []
    for rows in book.rows([*columns, *filter(None, [book.policy]), *(book.where.columns if book.where else ())]):
        weights.append(quantities(rows, book.weight, faults))
        for each in variables:
            parts[each.name].append(
                each.code(rows, faults) if each.rated else each.codes([each.base]).repeat(len(rows))
            )
    faults.raise_any()
    require_rows(sum(map(len, weights)), "the book", book.where is not None)
    return {name: np.concatenate(codes) for name, codes in parts.items()}, np.concatenate(weights)
