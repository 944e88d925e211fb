"""Stop a plan that rates on what the spec prohibits."""

from rateplan.errors import InputError, listing
from rateplan.files.cells import loosely
from rateplan.plan.plan import Plan


def refuse_prohibited(plan: Plan, prohibited: list[str]) -> None:
    banned = set(map(loosely, prohibited))
    names = [line.subject for line in plan.calculation.of_kind("input", "variable")]
    read = [name for name in plan.used() if banned.intersection(map(loosely, plan.columns_of([name])))]
    if used := list(dict.fromkeys(read + [name for name in (*names, *plan.columns()) if loosely(name) in banned])):
        raise InputError(f"the plan rates on {listing(used)}, which is prohibited. Take it out, or `drop` its tables.")
