import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan.parallel import CHUNK


def test_a_selection_keeps_the_total_of_a_long_book_of_text_that_lacks_a_control():
    random = np.random.default_rng(0)
    rows = CHUNK + 5000
    book = pd.DataFrame({"zone": random.choice(["A", "B", "C"], rows), "aoi": random.uniform(1, 9, rows)})
    data = book.head(5000).assign(year=random.choice([1, 2], 5000), claims=random.poisson(1, 5000), years=1.0)
    spec = {
        "data": {"exposure": "years"},
        "variables": {"zone": {"base": "A"}, "aoi": {"range": [1, 9], "base": 5}, "year": {"rated": False, "base": 2}},
        "models": {"frequency": {"family": "poisson", "response": "claims", "formula": "zone + log(aoi) + year"}},
        "target": {"average_premium": 100},
    }
    selection = {"table": "zone", "set": {"B": 1.5}, "reason": "Judgment."}
    totals = []
    for selections in ([], [selection]):
        plan = rateplan.build(spec | {"selections": selections}, data=data, book=book).plan
        zone, aoi = (plan.table(name)["selected"] for name in ("zone", "aoi"))
        factors = book["zone"].map(zone) * np.interp(book["aoi"], aoi.index, aoi)
        totals.append(plan.coverages[0].selected_rate * factors.sum())
    assert zone["B"] == 1.5
    assert totals[1] == pytest.approx(totals[0], rel=1e-12)
