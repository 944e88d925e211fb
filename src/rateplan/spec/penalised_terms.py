"""What penalised terms ask of the rest of a spec: coordinates, the variables open to `auto`, parents and new levels."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from rateplan.data.experience import Experience
from rateplan.errors import InputError
from rateplan.files.cells import loosely
from rateplan.files.faults import Faults
from rateplan.formulas.parser import parse
from rateplan.formulas.tree import names_in
from rateplan.spec.derived_columns import columns_behind, columns_of
from rateplan.spec.draft import Draft
from rateplan.spec.fitted import FittedSpec
from rateplan.spec.formula import AUTO, Formula, is_penalised, parse_formula, written
from rateplan.spec.schema import Spec
from rateplan.tables.variables import ANY_OTHER, Banded, Categorical, Continuous, Variable, Variables

MAX_CLOSED_LEVELS = 12  # under `auto`, a variable with more levels than this takes new ones


def with_places_and_codes(spec: Spec) -> Spec:
    """`spatial(postcode, long, lat)` is short for the variable's `coordinates`, and `credible` says it has codes."""
    variables = dict(spec.variables)
    for name, model in spec.fitted.items():
        credible = {piece.variable for piece in model.formula.pieces if piece.kind == "credible"}
        variables |= {each: variables[each].as_credible() for each in credible & variables.keys()}
        for piece in (piece for piece in model.formula.pieces if piece.coordinates and piece.variable in variables):
            stated = variables[piece.variable]
            if stated.coordinates not in (None, piece.coordinates) or stated.kind != "categorical":
                cause = "has other coordinates" if stated.coordinates else "is an amount, and not a list of places"
                raise InputError(f"{spec.place('models', name, 'formula')}: {piece.variable} {cause}. Correct either.")
            variables[piece.variable] = stated.model_copy(update={"coordinates": piece.coordinates})
    return spec.model_copy(update={"variables": variables})


def refuse_smoothing_codes(spec: Spec) -> None:
    """Levels that are rising numbers pass for an order, unless the spec shows them to be codes."""
    for model, stated in spec.fitted.items():
        for name in (piece.variable for piece in stated.formula.pieces if piece.kind == "smooth"):
            variable = spec.variables.get(name)
            if variable and (variable.ordered is False or (variable.coordinates and not variable.ordered)):
                raise InputError(
                    f"{spec.place('models', model, 'formula')}: smooth({name}) needs an order, and its levels have "
                    f"none. Write {'spatial' if variable.coordinates else 'credible'}({name})."
                )


def with_auto_variables(draft: Draft) -> Spec:
    """Each `auto` formula lists its variables: the controls, and the rated ones that nothing else rates on."""
    spec = draft.spec
    if not any(model.formula.is_auto for model in spec.fitted.values()):
        return spec
    taken = {*_twins_of_monotone(spec), *_set_by_hand(draft), *_read_by_formulas(spec)}
    names = [name for name in spec.variables if name not in taken and columns_behind(spec, name) is not None]
    names = [name for name in names if not is_prohibited(spec, name)]
    return _with_auto_terms(spec, lambda _: map(written, names))


def with_auto_terms(spec: Spec, variables: Variables) -> Spec:
    """Once the variables are settled, each takes the form that suits it."""
    return _with_auto_terms(spec, lambda model: (_form(spec, model, variables[n]) for n in model.formula.variables))


def _with_auto_terms(spec: Spec, terms_of: Callable[[FittedSpec], Iterable[str]]) -> Spec:
    """A variable whose own table is selected must have one."""
    selected = tuple(name for each in spec.selections if (name := each.table or each.drop))
    zones = tuple((str(each.table), each.zones) for each in spec.selections if each.zones)
    autos = {}
    for name, model in spec.fitted.items():
        if model.formula.is_auto:
            terms = tuple(parse_formula(text).terms[0] for text in terms_of(model))
            autos[name] = model.model_copy(update={"formula": Formula(AUTO, terms, required=selected, zones=zones)})
    return spec.model_copy(update={"models": spec.models | autos})


def _form(spec: Spec, model: FittedSpec, variable: Variable) -> str:
    """A selection makes the product of the models monotone, so it leaves a severity free to run against it."""
    name = written(variable.name)
    selected = (each.monotone for each in spec.selections if each.table == variable.name and each.monotone)
    direction = spec.variables[variable.name].monotone or (None if model.per else next(selected, None))
    if not variable.rated:
        return name
    if not isinstance(variable, Continuous) and len(variable.levels) < 2:
        return f"credible({name})"
    if direction:
        return f"smooth({name}, {direction})"
    if isinstance(variable, Continuous | Banded) or variable.ordered:
        return f"smooth({name})"
    return f"spatial({name})" if variable.coordinates else f"credible({name})"


def is_prohibited(spec: Spec, variable: str) -> bool:
    """A prohibited name may be a variable or a column. Whatever is worked out from it is prohibited too."""
    names = set(map(loosely, spec.checks.prohibited))
    columns = names.union(map(loosely, columns_of(spec, (name for name in spec.variables if loosely(name) in names))))
    return loosely(variable) in names or not columns.isdisjoint(map(loosely, columns_of(spec, [variable])))


def _twins_of_monotone(spec: Spec) -> set[str]:
    """The variables that come from just the same columns as a monotone one. Their tables could undo its order."""
    selected = {each.table for each in spec.selections if each.monotone}
    sources = {name: set(columns_of(spec, [name])) for name in spec.variables}
    monotone = {name: sources[name] for name, each in spec.variables.items() if each.monotone or name in selected}
    return {name for name, columns in sources.items() if name not in monotone and columns in monotone.values()}


def _set_by_hand(draft: Draft) -> set[str]:
    given = (table for tables in draft.given.values() for table in tables.values())
    tables = [*given, *draft.step_tables.values(), *draft.lookups.values()]
    deciding = (name for coverage in draft.spec.all_coverages.values() for name in coverage.when)
    return {*deciding, *(name for table in tables for name in table.keys)}


def _read_by_formulas(spec: Spec) -> set[str]:
    """Of the lines of the calculation."""
    formulas = (text for line in spec.calculation.values() for text in (line.formula, line.when) if text)
    return {name for text in formulas for name in names_in(parse(text))}


def with_new_levels(draft: Draft, variables: dict[str, Variable], experience: Experience) -> dict[str, Variable]:
    """A credible variable whose levels come from the data gets one more, which has no rows, for any new value.

    It is not added where a plain term, an imported model, a hand-set table or a formula would have nothing for it.
    """
    spec = draft.spec
    if len(spec.fitted) < len(spec.models):
        return variables
    closed = _set_by_hand(draft) | experience.derivations.names_read
    opened = set()
    for model in spec.fitted.values():
        for term in model.formula.terms:
            variable = variables[term[0].variable]
            is_small = isinstance(variable, Categorical) and len(variable.levels) <= MAX_CLOSED_LEVELS
            if not is_penalised(term) or (model.formula.is_auto and is_small):
                closed.update(piece.variable for piece in term)
            closed.update(piece.variable for piece in term if piece.kind in ("smooth", "spatial"))
            if len(term) == 1 and term[0].kind == "credible":
                opened.add(variable.name)
    is_open = {name: name in opened - closed and spec.variables[name].needs_values for name in variables}
    return {name: _opened(each) if is_open[name] else each for name, each in variables.items()}


def _opened(variable: Variable) -> Variable:
    if not isinstance(variable, Categorical) or variable.unknown or variable.coordinates or not variable.rated:
        return variable
    level = ANY_OTHER
    while variable.matcher.match(level):
        level += " (new)"
    return replace(variable, levels=(*variable.levels, level), unknown=level, ordered=False)


def require_one_parent(spec: Spec, variables: Variables, experience: Experience) -> None:
    faults = Faults()
    pieces = ((model, piece) for model, stated in spec.fitted.items() for piece in stated.formula.pieces)
    nestings = {(piece.variable, piece.within): model for model, piece in pieces if piece.within}
    for (name, parent), model in nestings.items():
        child = variables[name]
        above = variables[parent]
        if isinstance(child, Continuous) or isinstance(above, Continuous) or name == parent:
            raise InputError(
                f"{spec.place('models', model, 'formula')}: credible({name}, within={parent}) needs two different "
                "variables with levels. Give an amount `bands`, or leave out `within`."
            )
        from scipy.sparse import coo_array

        codes = experience.risks[name]
        parents = experience.risks[parent]
        counts = coo_array((np.ones(len(codes)), (codes, parents)), shape=(len(child.levels), len(above.levels)))
        usual_parents = counts.tocsr().argmax(axis=1)
        is_catch_all = np.isin(codes, child.codes(filter(None, [child.unknown, child.missing])))
        differs = (usual_parents[codes] != parents) & ~is_catch_all
        if differs.any():
            row = int(differs.argmax())
            both = f'"{above.levels[usual_parents[codes[row]]]}" and "{above.levels[parents[row]]}"'
            remedy = (
                f'is under two levels of {parent}, such as "{child.levels[codes[row]]}" under {both}. Correct the rows '
                f"or, if these are different, give {name} the key `column: [{above.column}, {child.column}]`."
            )
            faults.add(experience.rows, differs, name, remedy)
    faults.raise_any()
