"""A filed curve whose printed points are too far apart to follow the model between them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rateplan.checks.checked_table import CheckedTable
from rateplan.checks.finding import Finding, premium_share
from rateplan.tables.samples import sample_risks
from rateplan.tables.variables import Continuous, Risks

LEAST_ERROR = 0.02
MORE_POINTS = "More `points` there would bring it closer."
IF_SHRUNK = "A shrunk interaction has few points. A larger `penalty=` makes it less steep, and `bands` leave no gap."


def off_the_model(checked: CheckedTable) -> Iterator[Finding]:
    """Measured at the data's and the book's risks, or else at made-up ones, and before any selection."""
    table = checked.table
    if not (checked.owner and table.points and not table.typed and _may_be_off(checked)):
        return
    exact = checked.build.plan.exact[checked.owner]
    if table.name not in exact.tables:
        return
    worst = np.zeros(len(table.factors))  # by the cell at the lower end of each stretch
    summed = np.zeros(len(table.factors))
    count = 0
    for risks in _risks(checked):
        with np.errstate(over="ignore", divide="ignore"):
            errors = table.unrounded(risks, "indicated") / exact.factor(table.name, risks) - 1
        cells = table.locate(risks).cells
        order = np.argsort(np.abs(errors))
        own = np.zeros(len(worst))
        own[cells[order]] = errors[order]
        worst = np.where(np.abs(own) > np.abs(worst), own, worst)
        summed += np.bincount(cells, np.abs(errors).clip(max=1), len(summed))
        count += len(errors)
    off = np.flatnonzero(np.abs(worst) > LEAST_ERROR)
    if len(off):
        off = off[np.argsort(-np.abs(worst[off]), kind="stable")]
        is_shrunk = len(table.keys) > 1 and any(effect.knots for effect in exact.lowered.effects_on(table.variables))
        message = (
            f"Where {_stretch(checked, int(off[0]))}, the page's straight line is up to {abs(worst[off[0]]):.1%} "
            f"{'above' if worst[off[0]] > 0 else 'below'} the model. {IF_SHRUNK if is_shrunk else MORE_POINTS}"
        )
        stake = premium_share(checked.build, checked.owner) * summed[off].sum() / count
        yield replace(checked.finding(off, message, size=0), stake=stake)


def _may_be_off(checked: CheckedTable) -> bool:
    """The reconciliation has measured all of a coverage's curves together, so most plans need no second look."""
    stages = checked.build.reconciliation
    own = stages[(stages["coverage"] == checked.owner) & stages["stage"].isin(["Interpolated", "At real risks"])]
    return bool((own[["lowest", "highest"]].abs() > LEAST_ERROR).any(axis=None))


def _risks(checked: CheckedTable) -> Iterator[Risks]:
    variables = {name: checked.variables[name] for name in checked.table.keys}
    tops = {name: each.high for name, each in variables.items() if isinstance(each, Continuous)}
    has_known = False
    for risks in checked.build.known.batches(list(variables.values())):
        has_known = True
        yield risks | {name: risks[name].clip(max=top) for name, top in tops.items()}
    if not has_known:
        yield sample_risks(variables)


def _stretch(checked: CheckedTable, cell: int) -> str:
    table = checked.table
    words = []
    for (name, keys), at in zip(table.keys.items(), np.unravel_index(cell, table.shape), strict=True):
        variable = checked.variables[name]
        low = variable.label(keys[at])
        place = f"between {low} and {variable.label(keys[at + 1])}" if name in table.points else low
        words.append(f"{variable.title} is {place}")
    return " and ".join(words)
