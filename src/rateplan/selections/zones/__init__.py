"""File a many-level table as a few zones and a mapping, such as postcodes as territories."""

from dataclasses import replace

import numpy as np

from rateplan.decimals import Array
from rateplan.errors import InputError
from rateplan.passes.lock import require_unlocked
from rateplan.passes.unestimated_cells import first_open_gap
from rateplan.passes.zoned_tables import by_zone
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.plan.steps import named_tables
from rateplan.plan.trail import Entry
from rateplan.plan.zoning import Zoning
from rateplan.selections.keep_totals import keep_totals
from rateplan.selections.subject import Evidence, Selected, Subject
from rateplan.selections.zones.by_factor import zones_by_factor
from rateplan.selections.zones.contiguous import contiguous_zones
from rateplan.selections.zones.deviance import Totals
from rateplan.selections.zones.pooling import Pooling
from rateplan.selections.zones.weights import expected_costs, level_factors, level_totals, tables_of
from rateplan.spec.calculation import title_of
from rateplan.spec.revision import SelectionSpec
from rateplan.tables.neighbours import map_points, neighbouring_points
from rateplan.tables.variables import Categorical


def zones(plan: Plan, selection: SelectionSpec, evidence: Evidence) -> Plan:
    variable = _variable_to_zone(plan, selection)
    for coverage in plan.coverages:
        _require_ready(plan, coverage, variable)
    expected = expected_costs(plan, variable, evidence)
    totals = level_totals(plan, variable, expected)
    pooling = Pooling(plan, variable, _numbered_zones(totals, variable, selection), expected, evidence)
    zoning = _zoning(pooling, totals, selection)
    pooled = keep_totals(plan, pooling.result, evidence, reached=expected)
    zoned = by_zone(pooled, zoning, _zone_variable(variable, zoning, selection))
    return _with_trail(plan, zoned, zoning, selection.reason)


def _variable_to_zone(plan: Plan, selection: SelectionSpec) -> Categorical:
    name = str(selection.table)
    if any(name in (each.variable, each.name) for each in plan.zonings):
        raise InputError(f"{name} is already filed by zones. Keep one `zones` selection for it.")
    tables = tuple(table for coverage in plan.coverages for table in coverage.tables)
    names = [name] if any(name in table.keys for table in tables) else plan.find_table(name, tables).variables
    variable = plan.variables[names[0]]
    if len(names) > 1 or not isinstance(variable, Categorical) or names[0] in (each.name for each in plan.zonings):
        raise InputError(f"zones group the levels of one categorical variable, and {name} is not one.")
    if selection.zone_name in (*plan.variables, *plan.inputs, *(table.name for table in (*tables, *plan.step_tables))):
        raise InputError(f"the name {selection.zone_name} is taken. Give the zones another with `name:`.")
    if selection.contiguous and not variable.coordinates:
        raise InputError(f"`contiguous` needs to know where each level lies. Add `coordinates:` under {variable.name}.")
    count = sum(map(bool, variable.coordinates)) if selection.contiguous else len(variable.levels)
    if count <= (selection.zones or 0):
        raise InputError(f"{variable.name} has only {count} levels to group. Ask for fewer zones.")
    return variable


def _require_ready(plan: Plan, coverage: Coverage, variable: Categorical) -> None:
    for table in tables_of(coverage, variable):
        require_unlocked(plan, table)
        if table.has_holes or table.each_additional:
            raise InputError(
                f'{table.name} has cells that are not offered, points by level or an "each additional" amount, '
                "which cannot be averaged. Group its levels by hand, with a `mapping`."
            )
        if table.name in named_tables(coverage.steps):
            raise InputError(f"a floor names {table.name}. Take it out of that step first.")
        for entry in plan.trail:
            if entry.table == table.name and entry.action in ("limit", "limit_change", "monotone"):
                raise InputError(f"zones would undo the `{entry.action}` on {table.name}. List that one after them.")
    if gap := first_open_gap(plan, coverage, variable.name):
        cell = " with ".join(f'{name} "{level}"' for name, level in gap.cell.items())
        term = f"spatial({variable.name})" if variable.coordinates else f"credible({variable.name})"
        raise InputError(
            f"{cell} has {gap.cause}, so it has no factor to be zoned by. Write {term} in the formula or, before the "
            f'zones, add {{table: "{":".join(gap.cell)}", shrink: 1082, reason: ...}}.'
        )


def _numbered_zones(totals: Totals, variable: Categorical, selection: SelectionSpec) -> Array:
    """Each level's zone, with the zones in rising order of their factors."""
    assert selection.zones
    if selection.contiguous:
        placed, points = map_points(variable)
        regions = contiguous_zones(totals.take(placed), neighbouring_points(points, bordering=True), selection.zones)
        found = totals.nearest(totals.take(placed).pooled(regions).factors)  # for a level with no place
        found[placed] = regions
    else:
        found = zones_by_factor(totals, selection.zones)
    return np.asarray(np.argsort(np.argsort(totals.pooled(found).overall, kind="stable"))[found])


def _zoning(pooling: Pooling, totals: Totals, selection: SelectionSpec) -> Zoning:
    variable = pooling.variable
    moves = []
    for name, expected in pooling.expected.items():
        before = level_factors(pooling.plan.coverage(name), variable, expected)
        moves.append(level_factors(pooling.averaged.coverage(name), variable, expected) / before - 1)
    weights = [expected.by_level for expected in pooling.expected.values()]
    whole = totals.loss(np.zeros(len(totals), dtype=np.intp))
    return Zoning(
        variable=variable.name,
        name=selection.zone_name,
        zones=tuple(pooling.zones.tolist()),
        contiguous=selection.contiguous,
        kept=1 - totals.loss(pooling.zones) / whole if whole > 1e-12 * totals.expected.sum() else 1.0,
        average_move=float(np.average(np.abs(moves), weights=weights)),
        lowest_move=float(np.min(moves)),
        highest_move=float(np.max(moves)),
    )


def _zone_variable(variable: Categorical, zoning: Zoning, selection: SelectionSpec) -> Categorical:
    """It reads the variable's own column, and so accepts and refuses the same values."""
    zone_of = {level: str(zone + 1) for level, zone in zip(variable.levels, zoning.zones, strict=True)}
    usual_title = "Territory" if variable.coordinates else f"{variable.title} zone"
    return Categorical(
        name=zoning.name,
        column=zoning.name if variable.formula else variable.column,
        formula=variable.formula,
        key_columns=variable.key_columns,
        title=title_of(selection.name) if selection.name else usual_title,
        description=variable.description,
        levels=tuple(str(zone + 1) for zone in range(len(zoning.members))),
        base=zone_of[variable.base],
        mapping={value: zone_of[level] for value, level in variable.mapping.items()} or zone_of,
        unknown=variable.unknown and zone_of[variable.unknown],
        missing=variable.missing and zone_of[variable.missing],
    )


def _with_trail(before: Plan, plan: Plan, zoning: Zoning, reason: str) -> Plan:
    summary = (
        f"Grouped the {len(zoning.zones):,} levels of {zoning.variable} into {len(zoning.members)} "
        f"{'contiguous ' if zoning.contiguous else ''}zones. They keep {zoning.kept:.1%} of the variation in its "
        f"factors, and move a rate by {zoning.average_move:.1%} on average."
    )
    for coverage in plan.coverages:
        for table in (table for table in coverage.tables if zoning.name in table.keys):
            plan = plan.noting(Entry("zones", summary, reason, coverage.name, table.name))
        for old, new in zip(before.coverage(coverage.name).tables, coverage.tables, strict=True):
            if zoning.name not in new.keys and old.selected != new.selected:
                follows = Selected(new.array("selected"), f"Follows {zoning.name}, whose base is now a whole zone.")
                unmoved = replace(new, selected=old.selected)
                plan = Subject(plan, plan.coverage(coverage.name), unmoved).record(follows, "follow", reason)
    return plan
