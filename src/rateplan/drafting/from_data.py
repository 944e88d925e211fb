"""The sections of a spec that fits a data file, or a policy file and a claims file."""

from pathlib import Path

import numpy as np

from rateplan.data import column_names as names
from rateplan.data.holdout import Grouping
from rateplan.decimals import Array
from rateplan.drafting.claims_file import ClaimsFile, draft_claims_file
from rateplan.drafting.columns import DataFile
from rateplan.drafting.data_lines import HOLDOUT_SHARE, claims_lines, exposure_lines, holdout_lines, where_lines
from rateplan.drafting.left_out import AN_IDENTIFIER, is_premium
from rateplan.drafting.levels import Evidence
from rateplan.drafting.model_lines import coverage_sections, model_lines, peril_names, rated_perils
from rateplan.drafting.revision_lines import premium_entry, revision_lines
from rateplan.drafting.roles import Roles, find_roles
from rateplan.drafting.term import find_term
from rateplan.drafting.used_rows import find_filters
from rateplan.drafting.variable_lines import draft_variables, variable_lines
from rateplan.drafting.yaml_lines import flow_mapping, indented, scalar, source_lines
from rateplan.errors import InputError
from rateplan.files.reader import Source
from rateplan.importers.call_syntax import quoted

HOLDOUT_FROM = 100  # rows with claims. Fewer can spare none, and would test nothing


def data_sections(folder: Path, source: Source, claims_source: Source | None = None) -> list[str]:
    file = DataFile.read(source)
    term = find_term(file)
    claims_file = draft_claims_file(file, DataFile.read(claims_source), term) if claims_source else None
    roles = find_roles(file, claims_file.term, claims_file.joined) if claims_file else find_roles(file, term)
    exposure = roles.exposure.best.numbers if roles.exposure and roles.exposure.options else np.ones(len(file.rows))
    filters = find_filters(roles, np.fmax(exposure, 0), claims_file)
    kept = np.logical_and.reduce([np.ones(len(file.rows), dtype=bool), *(each.kept for each in filters)])
    drawn = _drawn_holdout(roles, claims_file)
    held_out = _marked_holdout(roles, len(kept)) if drawn is None else drawn
    counts = [peril.claims.per_row * (peril.claims.claimed & ~held_out) for peril in rated_perils(roles.perils)]
    evidence = Evidence(exposure[kept], [each[kept] for each in counts])
    variables, thin = draft_variables(roles, file.columns, kept, evidence)
    claims = claims_file.as_built(kept) if claims_file else None
    coverages = claims.coverage_names if claims else peril_names(roles.perils)
    holders = claims_file.holders if claims_file else {}

    data = [*source_lines("file", source, folder), *exposure_lines(roles, file.columns), *where_lines(filters)]
    if claims_file is None and (policy := _repeated_policy(file, roles)):
        data.append((f"policy: {scalar(policy)}", "some policies have several rows"))
    if roles.period:
        data.append((f"period: {scalar(roles.period.name)}", ""))
    data += holdout_lines(roles, claims_file.policy if claims_file and drawn is not None else None)
    lines = ["data:", *indented(data, 1)]
    if claims_file and claims:
        lines += ["  claims:", *indented(claims_lines(claims_file, claims, roles, folder), 2)]
    lines += ["", *variable_lines(variables, roles, kept, thin), ""]
    if claims and coverages[1:]:
        lines += coverage_sections(coverages, holders)
    lines += ["models:", *model_lines(roles, coverages, variables, claims)]
    premiums = [each for each in file.columns if is_premium(each) and not each.is_named(names.PURE_PREMIUM)]
    premiums = [each for each in premiums if each.name in roles.left_out]
    if not premiums:
        return [*lines, *revision_lines()]
    book = _book_entry(source, folder, roles, claims_file)
    return [*lines, *revision_lines(book, premium_entry(premiums, coverages, holders))]


def _repeated_policy(file: DataFile, roles: Roles) -> str | None:
    """The column that numbers the policies, if a number recurs. With a claims file, its key does that work."""
    identifiers = (each for each in file.columns if roles.left_out.get(each.name) == AN_IDENTIFIER)
    numbers = (each for each in identifiers if each.is_named(names.POLICY) and each.distinct < len(file.rows))
    return next((each.name for each in numbers), None)


def _marked_holdout(roles: Roles, count: int) -> Array:
    if roles.holdout is None:
        return np.zeros(count, dtype=bool)
    column, label = roles.holdout
    return np.asarray(column.codes == column.labels.index(label))


def _drawn_holdout(roles: Roles, claims_file: ClaimsFile | None) -> Array | None:
    """None if the file marks its own, has few claims, or has rows with no policy number to draw by."""
    claimed = np.logical_or.reduce([peril.claims.claimed for peril in roles.perils])
    if claims_file is None or roles.holdout or np.count_nonzero(claimed) < HOLDOUT_FROM:
        return None
    try:
        return Grouping.of([claims_file.policy]).held_out(claims_file.join.policies.rows, HOLDOUT_SHARE, seed=0)
    except InputError:
        return None


def _book_entry(source: Source, folder: Path, roles: Roles, claims_file: ClaimsFile | None) -> str:
    """The data's latest period stands for the policies in force."""
    keys = dict(line.split(": ", 1) for line, _ in source_lines("file", source, folder))
    if claims_file:
        keys["policy"] = scalar(claims_file.policy)
    if roles.period and roles.period.is_numeric:
        keys["where"] = scalar(f"{quoted(roles.period.name)} == {roles.period.labels[-1]}")
    return flow_mapping(keys)
