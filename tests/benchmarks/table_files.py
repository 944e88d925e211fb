"""Times writing and reading a table of 30 columns: python tests/benchmarks/table_files.py ROWS csv|parquet"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from rateplan.files.reader import Source, read_batches, read_rows
from rateplan.files.writer import write_table

BATCH = 250_000


def frames(rows):
    random = np.random.default_rng(0)
    levels = [f"L{level}" for level in range(30)]
    columns = {f"v{at}": pd.Categorical.from_codes(random.integers(0, 30, BATCH), levels) for at in range(28)}
    frame = pd.DataFrame({**columns, "age": random.integers(18, 90, BATCH), "earned": random.random(BATCH)})
    return (frame for _ in range(rows // BATCH))


def measure(name, job):
    start = time.process_time()
    job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name}: {time.process_time() - start:.1f} s of CPU, peak so far {peak:,.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"book.{sys.argv[2]}")
        measure("write", lambda: write_table(path, frames(int(sys.argv[1]))))
        measure("read in batches", lambda: sum(map(len, read_batches(Source(path), ()))))
        measure("read whole", lambda: read_rows(Source(path)))
