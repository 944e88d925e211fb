"""The product of each coverage's tables, which is most of the work of rating."""

from collections.abc import Mapping, Sequence

import numpy as np

from rateplan.decimals import Array
from rateplan.parallel import in_chunks
from rateplan.tables.table import Stage, Table
from rateplan.tables.variables import Risks, take


def table_products(
    tables: Mapping[str, Sequence[Table]], risks: Risks, count: int, stage: Stage = "factors"
) -> dict[str, Array]:
    """For each list of tables. Rows go in chunks, and are located once for all the tables with the same keys.

    Only filed factors are rounded after interpolation.
    """
    alike: dict[object, list[tuple[str, Table]]] = {}
    for name, own in tables.items():
        for table in own:
            if table.each_additional or (table.array(stage) != 1).any():
                alike.setdefault(table.layout, []).append((name, table))
    products = {name: np.empty(count) for name in tables}

    def multiply(rows: slice) -> None:
        chunk = take(risks, rows)
        for product in products.values():
            product[rows] = 1
        for group in alike.values():
            at = group[0][1].locate(chunk)
            for name, table in group:
                factors = table.look_up(chunk, at) if stage == "factors" else table.unrounded(chunk, stage, at)
                products[name][rows] *= factors

    in_chunks(multiply, count)
    return products
