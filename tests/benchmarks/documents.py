"""Time and peak memory of writing every output, beside other checkouts of rateplan.

RATEPLAN_MANUALS=... python tests/benchmarks/documents.py [JOB ...] [--beside CHECKOUT ...] [--runs N]

The jobs are `demo`, `connecticut`, `connecticut-plain`, and a number of levels, such as `50000`.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]
PERILS = ["fire", "water", "weather", "wind", "hurricane", "liability", "theft", "other"]


def connecticut(folder):
    write = runpy.run_path(str(ROOT / "fixtures/connecticut/revise.py"))["write"]
    return write(folder, Path(os.environ["RATEPLAN_MANUALS"]))


def connecticut_plain(folder):
    """The revision as the first release can read it: with no formulas, and so with no tier or endorsements."""
    path = connecticut(folder)
    book = pd.read_csv(folder / "book.csv", dtype=str, keep_default_na=False)
    coastal = np.where(book["coast_ft"].astype(float) < 2500, "5%", "2%")
    book["wind_ded"] = book["deductible"]
    book["hurricane_ded"] = np.where(book["coastline"] == "Y", coastal, book["deductible"])
    book["home_age"] = book["effective"].str[:4].astype(int) - book["year_built"].astype(int)
    book["cov_c_pct"] = 100 * book["cov_c"].astype(float) / book["cov_a"].astype(float)
    book.to_csv(folder / "book.csv", index=False)
    for each in (path, folder / "current.yaml"):
        each.write_text(yaml.safe_dump(without_formulas(yaml.load(each.read_text(), yaml.BaseLoader), folder)))
    return path


def without_formulas(spec, folder):
    rated = {name for table in spec["tables"] for name in table.split(":")}
    spec["variables"] = {name: variable or {} for name, variable in spec["variables"].items() if name in rated}
    for name, variable in spec["variables"].items():
        variable.pop("from", None)
        if variable.get("bands") == "table":
            variable["bands"] = pd.read_csv(folder / os.path.expandvars(spec["tables"][name]))[name].tolist()
    for name, file in spec["tables"].items():
        if isinstance(file, str):
            table = pd.read_csv(folder / os.path.expandvars(file), dtype=str, keep_default_na=False)
            if name.startswith("aoi:"):
                table = at_every_amount(table)
            file = f"plain_{spec['filing'].get('edition')}_{name.replace(':', '_')}.csv"
            table.to_csv(folder / file, index=False)
            spec["tables"][name] = {"file": file, "coverages": [each for each in spec["coverages"] if each in table]}
    for coverage in spec["coverages"].values():
        coverage["steps"] = [{"round": 0}]
    spec["steps"] = [{"minimum": 240}]
    for key in ("inputs", "lookups", "calculation", "prose"):
        spec.pop(key, None)
    spec["rounding"].pop("base_rates")
    spec["filing"].pop("indicated_change", None)
    return spec


def at_every_amount(table):
    """The first release needs every deductible at every amount, so those that the filing lacks are interpolated."""
    wide = table.astype({"aoi": int}).set_index(list(table.columns[:2])).astype(float).unstack()
    return wide.interpolate("index", limit_direction="both").round(3).stack(future_stack=True).reset_index()


def many_levels(folder, count):
    """A table of that many territories by 8 perils, with every factor revised, and a risk in each territory."""
    random = np.random.default_rng(1)
    levels = pd.Index([f"T{number:05}" for number in range(count)], name="territory")
    factors = pd.DataFrame(random.lognormal(0, 0.3, (count, len(PERILS))), levels, PERILS)
    levels.to_frame().to_csv(folder / "book.csv", index=False)
    revision = {"current": "current.yaml", "book": {"file": "book.csv"}, "target": {"change": "5%"}}
    for name, spread, more in (("current", 0, {}), ("plan", 0.05, revision)):
        (factors * random.lognormal(0, spread, factors.shape)).to_csv(folder / f"{name}.csv", float_format="%.3f")
        spec = {
            "variables": {"territory": {"base": levels[0]}},
            "coverages": {peril: {"base_rate": 100} for peril in PERILS},
            "tables": {"territory": f"{name}.csv"},
        }
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(spec | more))
    return folder / "plan.yaml"


def arguments_of(job, folder):
    if job == "demo":
        return ["demo", "."]
    writers = {"connecticut": connecticut, "connecticut-plain": connecticut_plain}
    spec = writers[job](folder) if job in writers else many_levels(folder, int(job))
    return ["build", spec, "-o", "out"]


def run(checkout, arguments, bytecode):
    """Wall seconds, CPU seconds and peak memory in MB, or None if the command fails."""
    paths = os.pathsep.join(str(checkout.resolve() / part) for part in ("src", "templates"))
    environment = os.environ | {"PYTHONPATH": paths, "PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "rateplan", *arguments]
        process = subprocess.Popen(command, cwd=folder, env=environment, **quiet)
        together = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            together = max(together, resident(process.pid))
            time.sleep(0.02)
        seconds = time.perf_counter() - start
    _, status, usage = ended
    return None if status else (seconds, usage.ru_utime + usage.ru_stime, max(together, usage.ru_maxrss) / 1024)


def resident(process):
    """The memory of a Linux process and of those that it started, such as typst's, in kB."""
    try:
        folder = Path(f"/proc/{process}")
        own = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024
        children = [child for file in folder.glob("task/*/children") for child in file.read_text().split()]
        command = (folder / "cmdline").read_bytes()
        # Until a child starts its own program, it shares its parent's memory.
        return own + sum(resident(each) for each in children if Path(f"/proc/{each}/cmdline").read_bytes() != command)
    except OSError:  # it has just ended
        return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", default=["demo", "connecticut-plain", "connecticut"])
    parser.add_argument("--beside", nargs="+", type=Path, default=[])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    checkouts = [ROOT, *options.beside]
    with tempfile.TemporaryDirectory() as bytecode:
        for checkout in checkouts:  # compile the source once, as installing it does
            run(checkout, ["demo", "."], bytecode)
        for job in options.jobs:
            with tempfile.TemporaryDirectory() as name:
                arguments = arguments_of(job, Path(name))
                rounds = [[run(checkout, arguments, bytecode) for checkout in checkouts] for _ in range(options.runs)]
            for checkout, *results in zip(checkouts, *rounds, strict=True):
                shown = "{:6.1f} s {:6.1f} s of CPU {:6.0f} MB".format(*min(results)) if all(results) else "fails"
                print(f"{job:18} {checkout.name:12} {shown}", flush=True)
