"""A limit on the size of a file stands in for a full disk: both make a write fail part of the way through."""

import gc
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan.data.whole_policies import Buckets
from rateplan.files.outputs import write_file
from rateplan.files.text import files_in
from rateplan.files.writer import ENDINGS, write_table

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

SPEC = {"variables": {"use": {"levels": ["a", "b"]}}, "base_rate": 100, "tables": {"use": {"a": 1, "b": 2}}}
FRAME = pd.DataFrame({"city": "Liège", "amount": np.random.default_rng(1).random(5_000)})


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        gc.collect()
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def snapshot(folder):
    return {file: file.read_bytes() for file in files_in(folder)}


@pytest.mark.parametrize("size", [0, 20_000])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_table_that_does_not_fit_leaves_the_earlier_one(tmp_path, ending, size):
    path = tmp_path / f"rated{ending}"
    write_file(path, partial(write_table, frames=[FRAME[:1]]), "rate")
    before = snapshot(tmp_path)
    with files_limited_to(size), pytest.raises(rateplan.InputError, match="cannot be written"):
        write_file(path, partial(write_table, frames=[FRAME]), "rate")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("only", ["plan", "engine.xlsx", "engine_tables", "manual.xlsx", "manual.pdf", "review.xlsx"])
def test_a_build_that_does_not_fit_leaves_the_earlier_one(tmp_path, only):
    rateplan.write(rateplan.build(SPEC), tmp_path, only=only)
    before = snapshot(tmp_path)
    dearer = rateplan.build(SPEC | {"base_rate": 200})
    largest = max(map(len, before.values()))
    with files_limited_to(largest - 100), pytest.raises(rateplan.InputError, match="cannot be written"):
        rateplan.write(dearer, tmp_path, only=only)
    assert snapshot(tmp_path) == before


def test_a_full_temporary_folder_names_the_way_out():
    with files_limited_to(1000), pytest.raises(rateplan.InputError, match="Set TMPDIR"):
        buckets = Buckets()
        buckets.add(FRAME, np.arange(len(FRAME)), np.zeros(len(FRAME), dtype=int))
        buckets.take(range(1))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("argument", ["--version", "--help"])
def test_a_full_standard_output_gives_one_line(argument):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "rateplan", argument]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=buffered)
    assert done.returncode == 1
    assert done.stderr.startswith("standard output: No space left on device.")
    assert len(done.stderr.splitlines()) == 1


def test_a_sorted_book_leaves_the_disk_with_its_last_use():
    buckets = Buckets()
    buckets.add(pd.DataFrame({"policy": ["a", "b"]}), np.array([1, 2]), np.array([1, 0]))
    folder = buckets.folder
    assert buckets.take(range(1))["policy"].tolist() == ["b"]
    del buckets
    assert not folder.exists()


def test_frames_whose_categories_differ_share_a_file():
    buckets = Buckets()
    many = [f"z{number}" for number in range(300)]
    for first, zones in ((0, ["a", "b"]), (2, many), (302, [f"y{number}" for number in range(120)])):
        frame = pd.DataFrame({"zone": pd.Categorical(zones)})
        buckets.add(frame, first + np.arange(len(zones)), np.arange(len(zones)) % 2)
    assert buckets.take(range(2))["zone"].tolist()[:302] == ["a", "b", *many]


def test_small_categories_that_are_many_together_share_a_file():
    buckets = Buckets()
    for first in (0, 100):
        zones = [f"z{first + number}" for number in range(100)]
        buckets.add(pd.DataFrame({"zone": pd.Categorical(zones)}), first + np.arange(100), np.zeros(100, dtype=int))
    assert buckets.take(range(1))["zone"].tolist() == [f"z{number}" for number in range(200)]
