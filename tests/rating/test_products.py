import math

import numpy as np
import pytest

from rateplan.rating.products import table_products
from rateplan.tables.table import Table


@pytest.mark.parametrize("seed", range(20))
def test_merged_tables_give_the_product_of_each_tables_own_factors(seed):
    random = np.random.default_rng(seed)
    sizes = {f"v{at}": int(size) for at, size in enumerate(random.choice([1, 2, 3, 7, 40], 9))}
    risks = {name: random.integers(size, size=50, dtype=np.uint8) for name, size in sizes.items()}

    def table():
        names = random.choice(list(sizes), random.integers(1, 4), replace=False)
        keys = {str(name): tuple(map(str, range(sizes[name]))) for name in names}
        return Table.of(":".join(keys), keys, random.uniform(0.5, 2, math.prod(map(len, keys.values()))))

    tables = {"fire": [table() for _ in range(12)], "theft": [table() for _ in range(5)], "none": []}
    products = table_products(tables, risks, 50)
    for name, own in tables.items():
        expected = math.prod((each.look_up(risks) for each in own), start=np.ones(50))
        np.testing.assert_allclose(products[name], expected, rtol=1e-14)


def test_more_tables_of_one_level_than_an_array_has_axes():
    tables = [Table.of(f"v{at}", {f"v{at}": ("only",)}, [2]) for at in range(70)]
    risks = {table.name: np.zeros(1, dtype=np.uint8) for table in tables}
    assert table_products({"all": tables}, risks, 1)["all"] == [2.0**70]
