"""Small projects on disk for the live review, and a server for one."""

import threading
from contextlib import contextmanager

import numpy as np
import yaml
from reviewing import ZONES, experience

import rateplan
from rateplan.live.server import listening

VARIABLES = {
    "zone": {"levels": list(ZONES), "base": "01"},
    "alarm": {"levels": ["No", "Yes"], "base": "No"},
    "age": {"bands": [0, 10, 30], "base": 10},
    "amount": {"range": [10_000, 100_000], "base": 50_000},
    "paid": {"levels": ["monthly", "yearly"], "base": "yearly"},
}
CURRENT = {
    "variables": {name: VARIABLES[name] for name in ("zone", "alarm")} | {"age": {"bands": [0, 20], "base": 0}},
    "tables": {
        "zone": dict(zip(ZONES, [1, 1.4, 0.8, 1.1, 1.8], strict=True)),
        "alarm": {"No": 1, "Yes": 0.85},
        "age": {0: 1, 20: 1.02},
    },
    "coverages": {"fire": {"base_rate": 250}, "theft": {"base_rate": 200}},
    "steps": [{"round": 0}],
}
MODEL = {"family": "tweedie", "power": 1.5, "response": "cost"}
SPEC = {
    "data": {"file": "experience.csv", "exposure": "years", "holdout": 'sample == "test"'},
    "variables": VARIABLES,
    "tables": {"paid": {"monthly": 1.05, "yearly": 1}},
    "models": {
        "fire": MODEL | {"coverage": "fire", "formula": "zone * alarm + age + log(amount)"},
        "theft": MODEL | {"coverage": "theft", "response": "theft_cost", "formula": "zone + alarm"},
    },
    "coverages": {"fire": {"steps": [{"round": 2}]}, "theft": {}},
    "steps": [{"round": 0}, {"minimum": 200}],
    "book": {"file": "inforce.csv", "policy": "policy"},
    "current": "current.yaml",
    "target": {"change": "5%"},
    "cap": {"up": "15%", "down": "10%"},
}
POLICY_PREFIX = "SECRET-"


def write_project(folder, **changes):
    """The spec's path. A change to None leaves a section out."""
    data = experience(3000)
    data = data.assign(theft_cost=data["cost"] * (data["paid"] == "yearly"))
    data.to_csv(folder / "experience.csv", index=False)
    random = np.random.default_rng(0)
    book = data.head(600).assign(
        policy=[f"{POLICY_PREFIX}{row // 2}" for row in range(600)],
        charged=random.integers(300, 700, 600),
        charged_fire=random.integers(150, 300, 600),
        count=np.repeat(random.integers(1, 4, 300), 2),
    )
    book.to_csv(folder / "inforce.csv", index=False)
    (folder / "current.yaml").write_text(yaml.safe_dump(CURRENT, sort_keys=False))
    spec = {key: value for key, value in (SPEC | changes).items() if value is not None}
    (folder / "plan.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return folder / "plan.yaml"


def built_from_saved(spec):
    """A real build of the spec, with the saved file added last unless it is listed."""
    stated = yaml.safe_load(spec.read_text())
    if "plan.review.yaml" not in str(stated):
        stated["selections"] = [*stated.get("selections", []), {"review": "plan.review.yaml"}]
    filing = spec.with_name("filing.yaml")
    filing.write_text(yaml.safe_dump(stated, sort_keys=False))
    return rateplan.build(filing)


@contextmanager
def serving(spec):
    """The address of a live review on 127.0.0.1."""
    with listening(spec) as (server, address, _):
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield address
        finally:
            server.shutdown()
            thread.join()
