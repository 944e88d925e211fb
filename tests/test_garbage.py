"""The command line seldom collects garbage, so a book's batches must be freed without it."""

import gc

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan.demo import write_demo


@pytest.fixture
def garbage():
    """Gives what only a collection would have freed, since the test began."""

    def collect():
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        return list(gc.garbage)

    gc.collect()
    gc.disable()
    yield collect
    gc.set_debug(0)
    gc.garbage.clear()
    gc.enable()


def test_no_cycle_of_references_holds_the_rows_of_a_book(tmp_path, garbage):
    build = rateplan.build(write_demo(tmp_path))
    rateplan.write(build, tmp_path / "out", only=["exhibits.md", "review.html"])
    rows = len(build.plan.rate(pd.read_csv(tmp_path / "inforce.csv")))
    held = gc.get_referents(*garbage())
    held += gc.get_referents(*(each for each in held if isinstance(each, dict)))  # one of arrays is not tracked
    assert [each.shape for each in held if isinstance(each, np.ndarray) and each.size >= rows / 2] == []
