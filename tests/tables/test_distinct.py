import numpy as np
import pandas as pd
import pytest

from rateplan.parallel import MANY_ROWS
from rateplan.tables.distinct import number_risks, number_risks_by_sorting


def test_zeros_of_either_sign_are_alike_and_a_missing_amount_is_like_no_other():
    risks = {"level": np.array([0, 0, 0, 1, 1]), "amount": np.array([0.0, -0.0, 5.0, np.nan, np.nan])}
    assert number_risks(risks, 5)[0].tolist() == [0, 0, 1, 2, 2]


@pytest.mark.parametrize("amounts", [50, 100_000])
@pytest.mark.parametrize("count", [1000, MANY_ROWS + 1])
def test_risks_are_numbered_as_pandas_groups_them(count, amounts):
    random = np.random.default_rng(0)
    risks = {"level": random.integers(0, 3, count, dtype=np.uint8), "amount": random.integers(0, amounts, count) / 7}
    codes, examples = number_risks(risks, count)
    assert np.array_equal(codes, pd.DataFrame(risks).groupby(list(risks), sort=False).ngroup())
    assert np.array_equal(codes[examples], np.arange(len(examples)))


def test_sorting_finds_the_same_risks_as_hashing_however_many_columns_there_are():
    random = np.random.default_rng(1)
    for columns in (1, 4, 12):
        risks = {str(at): np.tile(random.normal(size=300), 3) for at in range(columns)}
        codes, examples = number_risks_by_sorting(risks, 900)
        assert codes.tolist() == np.tile(codes[:300], 3).tolist()
        assert codes[examples].tolist() == list(range(300))
