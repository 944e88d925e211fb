"""Time and peak memory of `rate` and `compare` on large files, through the command line.

python tests/benchmarks/large_books.py [ROWS ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

COMPARE = "compare current.yaml out/plan.json -o compared --only summary"
JOBS = {
    "rate, CSV to CSV": "rate out/plan.json book.csv -o rated.csv --policy none",
    "rate, Parquet to Parquet": "rate out/plan.json book.parquet -o rated.parquet --policy none",
    "rate --policy, Parquet": "rate out/plan.json book.parquet -o rated.parquet --policy policy_id",
    "compare, CSV": f"{COMPARE} --book book.csv --policy none",
    "compare --policy, Parquet": f"{COMPARE} --book book.parquet --policy policy_id",
    "build with balancing, by policy": "build large.yaml -o large --only plan",
    "the same with every output": "build large.yaml -o large",
}


def run(command, folder):
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *command.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def write_book(folder, rows):
    """The demo's book over and over, with new policy numbers."""
    book = pd.read_csv(folder / "inforce.csv")
    schema = pa.Table.from_pandas(book).schema
    with (
        pa.csv.CSVWriter(folder / "book.csv", schema) as text,
        pa.parquet.ParquetWriter(folder / "book.parquet", schema) as parquet,
    ):
        for start in range(0, rows, len(book)):
            table = pa.Table.from_pandas(book.assign(policy_id=book["policy_id"] + f"-{start}").head(rows - start))
            text.write(table)
            parquet.write(table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("-m rateplan demo .", folder)
        (folder / "large.yaml").write_text((folder / "plan.yaml").read_text().replace("inforce.csv", "book.parquet"))
        for rows in map(int, sys.argv[1:] or [2_000_000, 20_000_000]):
            write_book(folder, rows)
            for job, command in JOBS.items():
                print(
                    "{:>11,} rows  {:<32} {:6.1f} s {:6.0f} MB".format(
                        rows, job, *run(f"-m rateplan {command}", folder)
                    ),
                    flush=True,
                )
