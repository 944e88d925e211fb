"""A policy's total that a file repeats in each of the policy's rows, where each row's own premium is wanted."""

import numpy as np

from rateplan.decimals import Array
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.rating.rated import Rated

LEAST_SHARE = 0.9  # of the rows in policies that could show it
NEAR = 1.3  # how many times larger or smaller a total may be than the premium that it is taken for
REMEDY = (
    "repeats one amount throughout a policy, and it is the size of the policy's total. A policy's rows are added up, "
    "so give each row its own share."
)


def refuse_repeated_totals(rows: Rows, column: str, amounts: Array, rated: Rated, faults: Faults) -> None:
    """Rows that rate differently seldom pay the same. Where they do, the size tells a total from an even split."""
    policies = rated.policies
    if policies.codes is None or faults:
        return
    sizes = np.bincount(policies.codes)[policies.codes]
    is_paid = amounts > 0
    is_repeated = is_paid & (sizes > 1) & ~policies.disagree(amounts)
    if not is_repeated.any():
        return
    premiums = policies.of_rows(rated.premiums)
    is_known = is_paid & (premiums > 0)
    could_show = is_known & policies.disagree(rated.subtotals)
    shows = could_show & is_repeated
    if not shows.any() or shows.sum() < LEAST_SHARE * could_show.sum():
        return
    # Policies of one row show how the column stands to the rated premium, whatever the rate change.
    is_single = is_known & (sizes == 1)
    usual = np.median(amounts[is_single] / premiums[is_single]) if is_single.any() else 1.0
    once = np.median(amounts[shows] / premiums[shows]) / usual
    if 1 / NEAR < once < NEAR:
        faults.add(rows, shows, column, REMEDY)
