"""Time both workbooks of the 8-peril plan with 5,000 territories against XlsxWriter on as many plain cells.

Then time reading each back.

Run: python tests/benchmarks/workbooks.py [TERRITORIES]
"""

import runpy
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import xlsxwriter

import rateplan
from rateplan.files.reader import read_grids
from rateplan.workbooks.engine.writer import write_engine
from rateplan.workbooks.review.reader import apply_reviews
from rateplan.workbooks.review.writer import write_review

FIXTURE = Path(__file__).parents[2] / "fixtures/homeowners"
WIDTH = 20


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def count_cells(path):
    with zipfile.ZipFile(path) as archive:
        return sum(archive.read(name).count(b"<v>") for name in archive.namelist() if "worksheets/sheet" in name)


def write_plain(rows, path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)


def main(territories=5000):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(FIXTURE, Path(scratch) / "project")
        runpy.run_path(str(FIXTURE / "make.py"))["make"](folder, territories)
        build = rateplan.build(folder / "plan.yaml")
        _ = build.summary  # every build works this out, whatever it writes
        ours = plain = 0
        for write in (write_engine, write_review):
            path = folder / f"{write.__name__}.xlsx"
            taken, cells = seconds(write, build, path), count_cells(path)
            rows = np.random.default_rng(0).random((cells // WIDTH, WIDTH)).round(3).tolist()
            baseline = seconds(write_plain, rows, folder / "plain.xlsx")
            print(f"{write.__name__}: {cells:,} cells in {taken:.2f} s; as plain cells {baseline:.2f} s")
            ours, plain = ours + taken, plain + baseline
        print(f"engine read back in {seconds(rateplan.load, folder / 'write_engine.xlsx'):.2f} s")
        print(f"review read back in {seconds(apply_reviews, build.plan, [folder / 'write_review.xlsx']):.2f} s")
        print(f"plain cells read at {cells / seconds(read_grids, folder / 'plain.xlsx'):,.0f} a second")
    print(f"both: {ours:.2f} s, against a target of {2 * plain + 1:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
