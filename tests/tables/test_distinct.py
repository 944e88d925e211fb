import numpy as np
import pandas as pd
import pytest

from rateplan.parallel import MANY_ROWS
from rateplan.tables.cells import cell_codes, small_cell_codes
from rateplan.tables.distinct import number_risks, number_risks_by_sorting

AMOUNTS = [[0, -0.0, 18, 1000], [18, 18.5, 19], [-1, 0, 1], [1000, 1001, 1000 + 2**16], [1, np.nan]]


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


@pytest.mark.parametrize("number", [number_risks, number_risks_by_sorting])
@pytest.mark.parametrize("amounts", AMOUNTS)
def test_rows_share_a_number_only_if_they_are_alike(number, amounts):
    random = np.random.default_rng(0)
    risks = {"use": random.integers(3, size=200, dtype=np.uint8), "amount": random.choice(amounts, 200).astype(float)}
    codes, examples = number(risks, 200)
    assert len(examples) == len(pd.DataFrame(risks).drop_duplicates())
    for values in risks.values():
        np.testing.assert_array_equal(values[examples][codes], values)


@pytest.mark.parametrize("shape", [(16, 16), (2, 128), (256, 1), (255, 2), (1, 300), (3, 100, 300)])
def test_cell_codes_in_small_types_do_not_overflow(shape):
    sizes = {str(at): size for at, size in enumerate(shape)}
    levels = np.indices(shape).reshape(len(shape), -1)
    risks = {name: own.astype(np.min_scalar_type(sizes[name])) for name, own in zip(sizes, levels, strict=True)}
    small = small_cell_codes([(risks[name], size) for name, size in sizes.items()])
    np.testing.assert_array_equal(small, cell_codes(sizes, risks))
