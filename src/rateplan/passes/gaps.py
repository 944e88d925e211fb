"""Stop a plan that would file a factor which no model could estimate and no one has selected."""

from rateplan.errors import InputError
from rateplan.plan.coverage import Coverage
from rateplan.plan.model import Gap, Model
from rateplan.plan.plan import Plan
from rateplan.plan.tables import table_name

MOST_SHOWN = 12


def require_gaps_filled(plan: Plan) -> None:
    """An empty interaction cell follows its main effects, and needs no selection."""
    problems = [
        _complaint(plan, model, gap)
        for coverage in plan.coverages
        for model in coverage.models
        for gap in model.gaps
        if gap.cause == "no claims" or (gap.cause == "no data" and len(gap.cell) == 1)
        if not _filled(plan, coverage, gap)
    ]
    if problems:
        more = [f"There are {len(problems) - MOST_SHOWN:,} more."] * (len(problems) > MOST_SHOWN)
        raise InputError("\n".join(problems[:MOST_SHOWN] + more))


def _off_base(plan: Plan, gap: Gap) -> dict[str, str]:
    return {name: level for name, level in gap.cell.items() if level != plan.variables[name].base}


def _filled(plan: Plan, coverage: Coverage, gap: Gap) -> bool:
    off_base = _off_base(plan, gap)
    if any(name in plan.dropped or not plan.variables[name].rated for name in off_base):
        return True
    if len(gap.cell) == 1 and not off_base:
        return False
    wanted = {name: plan.variables[name].label(level) for name, level in off_base.items()}
    for entry in plan.trail:
        table = coverage.table(entry.table or "") if entry.coverage == coverage.name else None
        if table is None or table.name not in (table_name(names, plan.variables) for names in (gap.cell, off_base)):
            continue
        cells = (dict(zip(table.keys, change.cell, strict=True)) for change in entry.changes)
        if entry.action == "shrink" or (
            entry.action in ("set", "review") and any(wanted.items() <= cell.items() for cell in cells)
        ):
            return True
    return False


def _complaint(plan: Plan, model: Model, gap: Gap) -> str:
    cell = " with ".join(f'{name} "{plan.variables[name].label(level)}"' for name, level in gap.cell.items())
    fault = "has exposure but no claims, so its factor would run to zero" if gap.cause == "no claims" else "has no data"
    off_base = {name: _off_base(plan, gap)[name] for name in plan.variables if name in _off_base(plan, gap)}
    if not off_base:
        return f"models.{model.name}: {cell} {fault}, and it is the base. Choose another base, or group the level."
    typed = "".join(f'{{"{level}": ' for level in off_base.values()) + "FACTOR" + "}" * len(off_base)
    return (
        f"models.{model.name}: {cell} {fault}. Group it with another level or, under `selections`, shrink it or add "
        f'{{table: "{":".join(off_base)}", set: {typed}, reason: ...}}.'
    )
