"""The arithmetic behind a number that is read from a curve, for the worked examples."""

import numpy as np

from rateplan.documents.formats import NUMBER
from rateplan.documents.names import cell_format, key_format
from rateplan.tables.table import Table
from rateplan.tables.variables import Risks, Variables


def interpolation(table: Table, variables: Variables, risk: Risks, currency: str) -> str | None:
    """None if the table prints the risk's number, or has several curves."""
    if len(table.points) != 1:
        return None
    ((name, points),) = table.points.items()
    amount = risk[name][0]
    axis = table.variables.index(name)
    number = key_format(variables[name]).show

    def printed(value: float) -> str:
        text = cell_format(table).show(value, currency)
        return f"({text})" if value < 0 else text

    cells = [int(corner[0]) for corner, _ in table.locate(risk).corners]
    below, above = (points[np.unravel_index(cell, table.shape)[axis]] for cell in cells)
    low, high = (printed(table.factors[cell]) for cell in cells)
    result = cell_format(table).show(table.look_up(risk)[0], currency)
    if below < amount < above:
        share = f"({number(amount)} − {number(below)}) ÷ ({number(above)} − {number(below)})"
        return f"interpolated: {low} + ({high} − {low}) × {share} = {result}."
    if amount > above and (rule := table.each_additional):
        add = rule.add[int(np.argwhere(table.lines(name) == cells[-1])[0, 0])]
        share = f"({number(amount)} − {number(above)}) ÷ {number(rule.per)}"
        return f"each additional: {high} + {NUMBER.show(add)} × {share} = {result}."
    return None
