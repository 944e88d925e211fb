"""Reading a spec's data, and settling on it what the spec leaves open."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.data.claims import AMOUNT, COUNT
from rateplan.data.experience import Experience, kept_rows, quantities, require_rows
from rateplan.data.holdout import Folds
from rateplan.decimals import Array
from rateplan.errors import InputError, listing, located
from rateplan.files.faults import Faults
from rateplan.files.reader import read_rows
from rateplan.files.rows import Rows
from rateplan.formulas.values import Failures, failed_rows, only_in
from rateplan.plan.coverage import Coverage, any_of
from rateplan.rating.columns import read_columns
from rateplan.rating.rated import report_failures
from rateplan.spec.coordinates import placed_by_columns
from rateplan.spec.derived_columns import columns_behind, columns_of, derivations_of, names_behind
from rateplan.spec.draft import Draft
from rateplan.spec.exposure import read_exposure
from rateplan.spec.fitted import COUNT_FAMILIES, SEVERITY_FAMILIES
from rateplan.spec.imported import CheckSpec, ImportedSpec
from rateplan.spec.inference import usual_base
from rateplan.spec.join_claims import PolicyFile, with_claims
from rateplan.spec.schema import DataSpec, Spec
from rateplan.spec.splitting import split, split_columns
from rateplan.spec.variables import draft_variable, with_base
from rateplan.tables.joined_keys import with_key
from rateplan.tables.variables import Categorical, Risks, Variable


def when_levels(spec: Spec, coverage: str, variables: dict[str, Variable]) -> dict[str, tuple[str, ...]]:
    with located(spec.place("coverages", coverage, "when")):
        stated = spec.all_coverages[coverage].when
        return {name: tuple(str(variables[name].key(level)) for level in levels) for name, levels in stated.items()}


def _fitted_on(draft: Draft, coverage: str) -> set[str]:
    """The variables that a coverage's fits read."""
    models = [model for name, model in draft.spec.fitted.items() if name in draft.spec.models_of(coverage)]
    offsets = [draft.given[coverage].get(draft.name_of(table)) for model in models for table in model.offset]
    names = {name for model in models for name in model.formula.variables}
    return names.union(*(table.keys for table in offsets if table))


def from_data(draft: Draft, data: DataSpec) -> tuple[dict[str, Variable], Experience]:
    spec = draft.spec
    faults = Faults()
    loss_columns = _loss_columns(spec, data)
    everything = _read_data(draft, data, loss_columns)
    kept = data.where.holds(everything) if data.where else np.ones(len(everything), dtype=bool)
    rows = everything.where(kept)
    require_rows(len(rows), rows.source, filtered=len(everything) > 0)
    _require_deciding_columns(spec, rows, loss_columns)
    exposure = read_exposure(data, everything, kept, faults)
    rows, variables, risks = _settle(draft, rows, exposure.kept, faults)
    losses = {name: quantities(rows, column, faults) for name, column in loss_columns.items()}
    for name, column in loss_columns.items():
        covered = _covered(spec, [name], variables, risks)
        if covered is not None:
            remedy = f"is above 0 without the coverage {name}. Correct the rows, or leave them out with `where:`."
            faults.add(rows, ~covered & (losses[name] > 0), column, remedy)
    counted = () if data.claims_file else draft.given
    claims = {name: counts for name in counted if (counts := _claims(spec, name, rows, faults)) is not None}
    faults.raise_any()
    derivations = derivations_of(draft, variables)
    if data.period and _is_derived(spec, data.period):
        everything = derivations.added(everything, [variables[data.period]], Faults())
    holdout, grouping = split(spec, rows)
    experience = Experience(
        rows=rows,
        risks=risks,
        exposure=exposure.kept,
        exposure_column=exposure.title,
        claims=claims,
        holdout=holdout,
        grouping=grouping,
        claim_keys=tuple(key for key in data.claims_file.key if key != data.period) if data.claims_file else (),
        folds=Folds(data.folds.count, data.folds.seed) if data.folds else Folds(),
        final_fit_on_all=data.final_fit == "all",
        period=data.period,
        filtered=everything.take(~kept),
        filtered_exposure=exposure.filtered,
        terms=exposure.earned_terms,
        losses=losses,
        derivations=derivations,
        unknown_rows=dict(+faults.unknown_rows),
    )
    if data.claims_file:
        covering = {name: _covered(spec, [name], variables, risks) for name in spec.all_coverages}
        policies = PolicyFile(
            rows=everything,
            kept=kept,
            period_column=data.period,
            terms=exposure.terms,
            earned=data.earned,
            covered=covering,
        )
        experience = with_claims(experience, spec, data.claims_file, policies)
    return variables, experience


def _read_data(draft: Draft, data: DataSpec, loss_columns: dict[str, str]) -> Rows:
    """Only the columns that the spec names."""
    spec = draft.spec
    fitted = {name for coverage in draft.given for name in _fitted_on(draft, coverage)}
    required = [name for name in spec.variables if name in fitted or name not in draft.variables]
    for name in (name for name in fitted if columns_behind(spec, name) is None):
        raise InputError(f"{spec.place('variables', name)}: it is worked out from a premium, so no model can use it.")
    from_claims = (COUNT, AMOUNT) if data.claims_file else ()
    columns = columns_of(spec, required)
    columns += [column for model in spec.fitted.values() for column in model.columns if column not in from_claims]
    columns += [column for column in (data.exposure, data.claims, *loss_columns.values()) if isinstance(column, str)]
    if data.period:
        columns += columns_of(spec, [data.period]) if _is_derived(spec, data.period) else [data.period]
    columns += [*(data.term.columns if data.term else ()), *(data.claims_file.key if data.claims_file else ())]
    columns += [*(data.where.columns if data.where else ()), *split_columns(spec), *_coordinate_columns(spec)]
    optional = columns_of(spec, spec.variables)
    optional += spec.current.premium_columns.columns() if spec.current and spec.current.premium_columns else []
    optional += [spec.book.policy] if spec.book and spec.book.policy else []
    return read_rows(data.source("data"), list(dict.fromkeys(columns)), optional=optional)


def _coordinate_columns(spec: Spec) -> list[str]:
    """With the columns of the variables that they place."""
    placed = {name: each.coordinate_columns for name, each in spec.variables.items() if each.coordinate_columns}
    return [*columns_of(spec, placed), *(column for columns in placed.values() for column in columns)]


def _is_derived(spec: Spec, name: str) -> bool:
    return name in spec.variables and bool(spec.variables[name].formula)


def _require_deciding_columns(spec: Spec, rows: Rows, loss_columns: dict[str, str]) -> None:
    """Rows without a coverage would otherwise count as its exposure, with no claims."""
    for coverage, stated in spec.all_coverages.items():
        if coverage in loss_columns or spec.fitted.keys() & spec.models_of(coverage):
            for name, levels in stated.when.items():
                for column in (column for column in columns_of(spec, [name]) if not rows.has(column)):
                    raise InputError(
                        f'{spec.place("coverages", coverage, "when")}: {rows.source} has no column "{column}" to show '
                        f"which rows have this coverage. Name it with "
                        f"`column:` under {name} or, if every row has the coverage, add it filled with {levels[0]}."
                    )


def _loss_columns(spec: Spec, data: DataSpec) -> dict[str, str]:
    names = list(spec.all_coverages)
    columns = dict.fromkeys(names, data.losses) if isinstance(data.losses, str) else data.losses or {}
    if columns.keys() - names or len(set(columns.values())) < len(columns):
        raise InputError(f"{spec.place('data', 'losses')}: give a column of its own for any of {listing(names)}.")
    return columns


def _claims(spec: Spec, coverage: str, rows: Rows, faults: Faults) -> Array | None:
    """A coverage's claim counts: the stated column, or what its models show of them."""
    if spec.data and isinstance(spec.data.claims, str):
        return quantities(rows, spec.data.claims, faults)
    models = [model for name, model in spec.fitted.items() if name in spec.models_of(coverage)]
    for model in models:
        if model.family in COUNT_FAMILIES and not model.average:
            return np.fmax(rows.numbers(model.response, Faults()), 0)
    for model in models:
        if model.family in SEVERITY_FAMILIES and model.per:
            return np.fmax(rows.numbers(model.per, Faults()), 0)
    return (rows.numbers(models[0].response, Faults()) > 0).astype(float) if models else None


def without_data(draft: Draft) -> dict[str, Variable]:
    rows = _other_evidence(draft)
    return _settle(draft, rows, np.ones(len(rows or ())), Faults())[1]


def _other_evidence(draft: Draft) -> Rows | None:
    """Without data, levels and ranges that the spec leaves open come from the book, or else from checked risks."""
    spec = draft.spec
    columns = columns_of(spec, [name for name in spec.variables if name not in draft.variables])
    columns += _coordinate_columns(spec)
    if columns and spec.book:
        where = spec.book.where
        return kept_rows(read_rows(spec.book.source("book"), [*columns, *(where.columns if where else ())]), where)
    checks = [model.check for model in spec.models.values() if isinstance(model, ImportedSpec)]
    scored = [check for check in checks if isinstance(check, CheckSpec)]
    return read_rows(scored[0].source("check"), columns) if columns and scored else None


def _settle(
    draft: Draft, table: Rows | None, exposure: Array, faults: Faults
) -> tuple[Rows, dict[str, Variable], Risks]:
    """The rows with derived columns, every variable with its levels and base, and the codes of those held in full."""
    spec = draft.spec
    variables = dict(draft.variables)
    deciding = [name for coverage in spec.all_coverages.values() for name in coverage.when]
    fitted_on = {coverage: _fitted_on(draft, coverage) for coverage in draft.given}
    all_rows, failures = _with_derived_columns(draft, table or Rows(pd.DataFrame()), variables)
    risks: Risks = {}

    def settle(name: str, rows: Rows, faults: Faults) -> None:
        stated = spec.variables[name]
        users = [coverage for coverage in fitted_on if name in fitted_on[coverage]]
        with draft.problems.at("variables", name):
            variable = variables.get(name) or draft_variable(name, stated, rows=rows if len(rows) else None)
            if isinstance(stated.coordinates, tuple) and isinstance(variable, Categorical):
                variable = placed_by_columns(variable, stated.coordinates, rows)
            if name in failures if stated.formula else rows.has(variable.column):
                own = faults if users or (name in deciding and spec.fitted) else Faults()
                needed = None if name in deciding else _covered(spec, users, variables, risks)
                if failed := failures.get(name):
                    needed = np.ones(len(rows), dtype=bool) if needed is None else needed
                    report_failures(only_in(failed, needed), rows, own)
                    needed = needed & ~failed_rows(failed)
                codes = variable.code(rows, own, needed)
                if own is faults or not own:
                    risks[name] = codes
                if name not in draft.based and stated.base is None:
                    variable = with_base(variable, usual_base(variable, codes, exposure))
            with draft.problems.at("variables", name, "base"):
                variables[name] = variable if stated.base is None else with_base(variable, stated.base)

    for names in (deciding, [name for name in spec.variables if name not in deciding]):
        read_columns(settle, names, all_rows, faults)
        draft.problems.raise_any()
    in_order = {name: variables[name] for name in spec.variables}
    return all_rows, in_order, {name: risks[name] for name in in_order if name in risks}


def _with_derived_columns(draft: Draft, rows: Rows, variables: dict[str, Variable]) -> tuple[Rows, dict[str, Failures]]:
    """Each key of several columns and each derived variable that the rows can give, and the failures of the derived.

    A variable that a formula reads gets its levels here, in `variables`.
    """
    spec = draft.spec
    failures: dict[str, Failures] = {}
    readable = [n for n in spec.variables if (own := columns_behind(spec, n)) is not None and all(map(rows.has, own))]
    for name in readable if len(rows) else ():
        rows = with_key(rows, spec.variables[name].key_columns)
    derived = [name for name in readable if spec.variables[name].formula and len(rows)]
    behind = dict.fromkeys(each for name in derived for each in names_behind(spec, name) if each in spec.variables)
    own_rows = rows
    for name in behind:
        stated = spec.variables[name]
        with draft.problems.at("variables", name):
            if stated.formula:
                column, failures[name] = derivations_of(draft, variables).column(own_rows, name, stated.formula)
                rows = replace(rows, frame=rows.frame.assign(**{name: column}))
            variables[name] = variables.get(name) or draft_variable(name, stated, rows=rows)
        draft.problems.raise_any()
    return rows, failures


def _covered(spec: Spec, coverages: list[str], variables: dict[str, Variable], risks: Risks) -> Array | None:
    """The rows that have any of these coverages, or None if that may be any row."""
    known = [name for name in coverages if spec.all_coverages[name].when.keys() <= risks.keys()]
    masks = [Coverage(when=when_levels(spec, name, variables)).covers(variables, risks) for name in known]
    return any_of(masks) if known == coverages else None
