"""How often "actual to expected" flags a correct model, and how often it finds a missing term, on simulated books.

python tests/benchmarks/false_alarms.py [BOOKS]
"""

import sys

import numpy as np
import pandas as pd

import rateplan

LEVELS = {"use": 4, "region": 30, "alarm": 2, "roof": 6, "walls": 3}
KINDS = ("poisson", "overdispersed", "repeated policies", "heavy losses")


def simulated(kind, seed, missing=1.0, rows=20_000):
    """The spec and its data. The claims of one use in buildings under 20 years old are `missing` times the model's."""
    random = np.random.default_rng(seed)
    years = 5 if kind == "repeated policies" else 1
    policies = rows // years
    data = pd.DataFrame({name: random.integers(0, count, policies) for name, count in LEVELS.items()})
    data["age"] = random.integers(0, 60, policies)
    data["size"] = np.exp(random.uniform(np.log(1e4), np.log(1e7), policies)).round()
    data["policy"] = np.arange(policies)
    effects = sum(random.normal(0, 0.2, count)[data[name]] for name, count in LEVELS.items())
    rate = 0.15 * np.exp(effects) * (data["size"] / 3e5) ** 0.3
    rate *= np.where((data["use"] == 0) & (data["age"] < 20), missing, 1)
    data["rate"] = rate if kind == "poisson" else rate * random.gamma(0.7, 1 / 0.7, policies)
    data = pd.concat([data] * years, ignore_index=True)
    data["claims"] = random.poisson(data["rate"])
    formula = " + ".join([*LEVELS, "age", "log(size)"])
    model = {"family": "poisson", "response": "claims", "formula": formula}
    if kind == "heavy losses":
        owners = np.repeat(np.arange(rows), data["claims"])
        amounts = random.lognormal(7, 1.5, len(owners)) * (data["size"].to_numpy()[owners] / 3e5) ** 0.3
        data["losses"] = np.bincount(owners, amounts, rows)
        model |= {"family": "tweedie", "power": 1.6, "response": "losses"}
    variables = {name: {} for name in LEVELS} | {"age": {"bands": [0, 10, 20, 30, 40]}, "size": {"range": [1e4, 1e7]}}
    holdout = {"holdout": {"share": "1%", "by": "policy"}} if years > 1 else {}
    return {"data": {"file": data, **holdout}, "variables": variables, "models": {"model": model}}


def flags(spec):
    return rateplan.build(spec).checks.query("check == 'actual to expected'")


if __name__ == "__main__":
    books = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for kind in KINDS:
        alarms = sum(len(flags(simulated(kind, seed))) > 0 for seed in range(books))
        print(f"{kind}: {alarms} of {books} correct models flagged", flush=True)
        for missing in (2.5, 10):
            found = sum(len(flags(simulated(kind, seed, missing))) > 0 for seed in range(books // 5))
            print(f"  a missing factor of {missing} found in {found} of {books // 5}", flush=True)
