"""Plans with their engine workbooks, each made once."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from strategies import random_plan
from workbooks.spreadsheets import read_sheet

import rateplan
from rateplan.demo import write_demo
from rateplan.plan.plan import Plan

SPECS = {
    "awkward": Path(__file__).parent / "awkward/plan.yaml",
    "homeowners": Path(__file__).parents[2] / "fixtures/homeowners/plan.yaml",
}
NAMES = ["demo", *SPECS, *(f"random {seed}" for seed in range(4))]
SCRATCH = tempfile.TemporaryDirectory()


@dataclass(frozen=True)
class Case:
    plan: Plan
    folder: Path

    @property
    def path(self):
        return self.folder / "engine.xlsx"

    @property
    def test_risks(self):
        return _test_risks(self.path)

    @property
    def base_risk(self):
        return {column: self.test_risks[0][column] for column in self.plan.columns()}

    def risks(self, count):
        """The test risks, then new mixtures of their values."""
        known, random, columns = self.test_risks, np.random.default_rng(1), self.plan.columns()
        risks = [{column: risk[column] for column in columns} for risk in known[:count]]
        mixed = [{column: known[random.integers(len(known))][column] for column in columns} for _ in range(count)]
        return [*risks, *mixed][:count]

    def premiums(self, risks):
        return self.plan.rate(pd.DataFrame(risks, dtype=object))["premium"].tolist()

    def edited(self, folder, change):
        book = openpyxl.load_workbook(self.path)
        change(book)
        book.save(folder / "edited.xlsx")
        return folder / "edited.xlsx"


@cache
def _test_risks(path):
    header, *rows = read_sheet(path, "Test risks")
    return [dict(zip(header, row, strict=True)) for row in rows]


@cache
def case(name):
    folder = Path(SCRATCH.name) / name
    if name.startswith("random"):
        plan = random_plan(int(name.split()[1]))
    else:
        plan = rateplan.load(SPECS.get(name) or write_demo(folder))
    return written(plan, folder / "out")


def written(plan, folder):
    rateplan.write(plan, folder, ["plan", "engine"])
    return Case(plan, folder)
