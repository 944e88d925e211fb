"""A small rate revision with known truth, and a reviewer who edits its workbook."""

from functools import cache

import numpy as np
import openpyxl
import pandas as pd

import rateplan

ZONES = {"01": 1.0, "1": 1.5, "=5+ years": 0.7, "a": 1.0, "A": 2.0}
HEADER_ROW = 4


@cache
def experience(rows=12_000, seed=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "zone": random.choice(list(ZONES), rows),
            "alarm": random.choice(["No", "Yes"], rows),
            "age": random.integers(0, 60, rows),
            "amount": random.integers(10, 101, rows) * 1000.0,
            "year": random.choice([2025, 2026], rows),
            "paid": random.choice(["monthly", "yearly"], rows),
            "years": random.uniform(0.5, 1, rows),
            "sample": random.choice(["learn", "test"], rows, p=[0.7, 0.3]),
        }
    )
    rates = 0.4 * frame["zone"].map(ZONES) * (frame["amount"] / 50_000) ** 0.5
    rates *= np.where(frame["alarm"] == "Yes", 0.8, 1) * np.where(frame["year"] == 2025, 0.5, 1)
    frame["claims"] = random.poisson(rates * frame["years"])
    frame["cost"] = random.gamma(2 * frame["claims"], 500)
    return frame


def current(**changes):
    variables = {"zone": {"levels": list(ZONES), "base": "01"}}
    tables = {"zone": dict(zip(ZONES, [1, 1.2, 0.9, 1.1, 1.5], strict=True))}
    return rateplan.load({"variables": variables, "base_rate": 500, "tables": tables} | changes)


def spec(**changes):
    return {
        "data": {"exposure": "years", "period": "year", "holdout": 'sample == "test"'},
        "variables": {
            "zone": {"levels": list(ZONES), "base": "01"},
            "alarm": {"levels": ["No", "Yes"], "base": "No"},
            "amount": {"range": [10_000, 100_000], "base": 50_000},
            "paid": {"levels": ["monthly", "yearly"], "base": "yearly"},
            "year": {"rated": False, "base": 2026},
        },
        "tables": {"paid": {"monthly": 1.05, "yearly": 1}},
        "models": {
            "frequency": {"family": "poisson", "response": "claims", "formula": "zone * alarm + log(amount) + year"},
            "severity": {"family": "gamma", "response": "cost", "per": "claims", "formula": "alarm"},
        },
        "steps": [{"factor": "paid"}, {"round": 2}],
        "target": {"change": "5%"},
    } | changes


def revision(data=None, **changes):
    data = experience() if data is None else data
    return rateplan.build(spec(**changes), data=data, book=experience().head(2000), current=current())


def two_perils(**changes):
    model = {"family": "tweedie", "power": 1.5, "response": "cost"}
    formulas = {"fire": "zone * alarm + log(amount)", "theft": "zone + alarm"}
    models = {name: model | {"coverage": name, "formula": formula} for name, formula in formulas.items()}
    return revision(models=models, **changes)


def changes(plan):
    reviews = [entry for entry in plan.trail if entry.action == "review"]
    return {(entry.table, *change.cell): change.after for entry in reviews for change in entry.changes}


class Reviewer:
    """Edits a copy of a workbook. As with any script, saving drops the formulas' cached values."""

    def __init__(self, path, as_values=False):
        self.book = openpyxl.load_workbook(path, data_only=as_values)

    def cell(self, sheet, keys, header):
        cells, keys = self.book[sheet], (keys,) if isinstance(keys, str) else keys
        column = [cell.value for cell in cells[HEADER_ROW]].index(header)
        return next(row[column] for row in cells if tuple(cell.value for cell in row[: len(keys)]) == keys)

    def put(self, sheet, keys, header, value):
        self.cell(sheet, keys, header).value = value
        return self

    def select(self, sheet, keys, factor, reason="Judgment", coverage=None):
        header = f"Selected: {coverage}" if coverage else "Selected"
        return self.put(sheet, keys, header, factor).put(sheet, keys, "Reason", reason)

    def reverse(self, sheet):
        """Turn the rows upside down, as a sort would."""
        cells = self.book[sheet]
        last, width = cells.max_row, cells.cell(HEADER_ROW, cells.max_column).column_letter
        for row in range(HEADER_ROW + 1, last + 1):
            cells.move_range(f"A{row}:{width}{row}", rows=2 * (last - row) + 1, translate=True)
        cells.move_range(f"A{last + 1}:{width}{2 * last - HEADER_ROW}", rows=HEADER_ROW - last, translate=True)
        return self

    def save(self, path):
        self.book.save(path)
        return path
