"""A plan from a model that is still in memory, checked against that model's own `predict`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rateplan.errors import InputError, listing
from rateplan.files.reader import Source
from rateplan.files.rows import Rows
from rateplan.impact.book import Book
from rateplan.importers.checking import Imported, check, refuse
from rateplan.importers.export import OffsetDoubt
from rateplan.importers.fitted import MISSING, Fitted, Inputs, level_text
from rateplan.importers.formulas import columns_in, from_glum, from_statsmodels
from rateplan.importers.importing import approximate
from rateplan.importers.links import settle_link
from rateplan.importers.pipelines import from_sklearn
from rateplan.importers.resolving import resolve
from rateplan.plan.atoms import Level
from rateplan.plan.plan import Plan
from rateplan.plan.tabulate import round_plan, tabulate
from rateplan.plan.validation import validate
from rateplan.plan.variables import Categorical, Variable
from rateplan.spec.imported import ImportedSpec
from rateplan.spec.layout import lay_out
from rateplan.spec.reading import read_spec

_READERS = {"statsmodels": from_statsmodels, "glum": from_glum, "sklearn": from_sklearn}
_KINDS = {"levels", "groups", "mapping", "bands", "range", "points"}
MADE_UP_ROWS = 2000
Entries = dict[str, dict[str, Any]]


def from_model(
    model: object,
    data: pd.DataFrame | None = None,
    *,
    variables: Mapping[str, Mapping[str, Any]] | None = None,
    name: str = "Rating plan",
    **facts: Any,
) -> Plan:
    """A plan from a fitted statsmodels result, glum model or scikit-learn pipeline.

    `data` holds the rows that were fitted; a statsmodels formula keeps its own. `variables` adds to what is inferred,
    in a spec's form. `facts` are keys of an imported model in a spec, such as `derived` and `offset_curve`.
    """
    derived = dict(facts.get("derived", {}))
    fitted = _read(model, data, derived)
    settle_link(None, fitted.export.link, bool(facts.get("approximate")))
    stated = {key: dict(entry) for key, entry in (variables or {}).items()}
    frame = _made_up(fitted.inputs, stated) if fitted.data is None else fitted.data
    computed = " ".join([*derived.values(), *np.ravel(facts.get("offset_curve", []))])
    entries = _entries(fitted.inputs, columns_in(computed, frame.columns), derived, stated, frame)
    models = {"model": {"coefficients": pd.DataFrame(), "complete": True, "exponentiated": False, **facts}}
    spec = read_spec({"name": name, "variables": entries, "models": models}, data=frame)
    plan, imported_spec = lay_out(spec).plan, spec.models["model"]
    assert isinstance(imported_spec, ImportedSpec)
    imported = _checked(fitted, imported_spec, plan, frame)
    read = imported.model if imported.link == "log" else approximate(imported, Book(Source(frame)))
    kept = {
        key: imported.variables[key] if "base" in stated.get(key, ()) else _at_reference(imported, key)
        for key in imported.needs
    }
    plan = replace(plan, variables=kept, coverages=(replace(plan.coverages[0], models=(read,)),))
    return validate(round_plan(tabulate(plan)))


def _read(model: object, data: pd.DataFrame | None, derived: dict[str, str]) -> Fitted:
    libraries = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    library = next((each for each in libraries if each in _READERS), None)
    if library is None:
        raise InputError(
            f"from_model takes a statsmodels result, a glum model or a scikit-learn pipeline, "
            f"not {type(model).__name__}. For other tools, save the coefficients and name the file in a spec."
        )
    if not hasattr(model, {"statsmodels": "params", "glum": "coef_"}.get(library, "predict")):
        raise InputError(f"this {type(model).__name__} is not a fitted model. Pass what its fit() returns.")
    return _READERS[library](model, data, derived)


def _made_up(inputs: Inputs, stated: Entries) -> pd.DataFrame:
    """Rows over every level and stated range, for a model that comes without data."""
    spans: dict[str, Any] = {
        each.get("column", key): each.get("range", each.get("points", "")) for key, each in stated.items()
    }
    amounts = [name for name in dict.fromkeys(inputs.amounts) if name not in inputs.categories]
    if unknown := [name for name in amounts if not isinstance(spans.get(name), list | tuple)]:
        raise InputError(
            f"the model does not keep the range of {listing(unknown)}. Pass the rows that were fitted as `data=`, "
            f'or `variables={{"{unknown[0]}": {{"range": [LOW, HIGH]}}}}`.'
        )
    random, count = np.random.default_rng(0), max([MADE_UP_ROWS, *map(len, inputs.categories.values())])
    frame = pd.DataFrame({name: random.uniform(spans[name][0], spans[name][-1], count) for name in amounts})
    for name, values in inputs.categories.items():
        frame[name] = pd.Series(values).astype("category").array[random.permutation(count) % len(values)]
    return frame


def _entries(
    inputs: Inputs, more: list[str], derived: Collection[str], stated: Entries, frame: pd.DataFrame
) -> Entries:
    """The `variables` of a spec: what the model shows, under what the user states."""
    entries: Entries = {}
    for column, values in inputs.categories.items():
        levels = list(map(level_text, values))
        entries[column] = {"levels": levels} | ({"missing": MISSING} if MISSING in levels else {})
    for column in [name for name in inputs.amounts if name not in derived] + more:
        if column not in frame:
            raise InputError(f'`data` has no column "{column}". Pass the rows that were fitted.')
        is_amount = frame[column].dtype.kind in "fiu" and frame[column].nunique() > 2
        entries.setdefault(column, {"range": "data"} if is_amount else {})
    for column in entries.keys() & inputs.imputed.keys():
        entries[column]["missing"] = level_text(inputs.imputed[column])
    for key, entry in stated.items():
        inferred = entries.pop(entry.get("column", key), {}) if key not in entries else entries[key]
        entries[key] = {word: inferred[word] for word in inferred.keys() - (_KINDS if _KINDS & entry.keys() else set())}
        entries[key] |= entry
    return {re.sub(r"[:*]", "_", key): {"column": key} | entry for key, entry in entries.items()}


def _checked(fitted: Fitted, stated: ImportedSpec, plan: Plan, frame: pd.DataFrame) -> Imported:
    names = {each.column: key for key, each in plan.variables.items() if isinstance(each, Categorical)}
    order = {
        names[column]: list(map(level_text, values))
        for column, values in fitted.inputs.categories.items()
        if column in names
    }
    imported = resolve("model", fitted.export, stated.model_copy(update={"order": order}), plan.variables)
    refuse([doubt for doubt in imported.doubts if isinstance(doubt, OffsetDoubt)])
    fixed = np.array([term.fixed for term in imported.model.terms])
    bare = replace(imported.model, terms=tuple(term for term in imported.model.terms if not term.fixed))
    own = replace(imported, model=bare, roundings=imported.roundings[~fixed], doubts=())
    predicted = np.asarray(fitted.predict(frame))
    note = check(own, Rows(frame, "the data"), predicted, 1e-4 if predicted.dtype == np.float32 else 0.0)
    note += " They are for one unit of exposure, with no offset."
    source = f"a model fitted with {fitted.export.tool}"
    return replace(imported, model=replace(imported.model, source=source, notes=(note, *imported.model.notes)))


def _at_reference(imported: Imported, name: str) -> Variable:
    """The variable based where the model is, if just one level has no term of its own."""
    variable = imported.variables[name]
    own = {term.atoms for term in imported.model.terms}
    others = [level for level in getattr(variable, "levels", ()) if (Level(name, level),) not in own]
    return replace(variable, base=others[0]) if len(others) == 1 else variable
