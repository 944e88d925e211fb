from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rateplan.documents import formats as f


@pytest.mark.parametrize(
    ("format", "value", "text"),
    [
        (f.FACTOR, 1.0005, "1.001"),
        (f.MONEY, 2.675, "$2.68"),
        (f.WHOLE_MONEY, -1234.5, "-$1,235"),
        (f.money(0, signed=True), 12, "+$12"),
        (f.CHANGE, 1.0125 - 1, "+1.3%"),
        (f.CHANGE, -0.0001, "0.0%"),
        (f.COUNT, np.int64(12000), "12,000"),
        (f.NUMBER, 0.1 + 0.2, "0.3"),
        (f.NUMBER, 2e6, "2,000,000"),
        (f.P_VALUE, 1e-30, "<0.0001"),
        (f.P_VALUE, 0.04215, "0.0422"),
        (f.FACTOR, "n/a", "n/a"),
        (f.FACTOR, np.nan, ""),
        (f.TEXT, pd.NA, ""),
        (f.TEXT, "two\nlines", "two lines"),
    ],
)
def test_values_print_as_an_actuary_would_write_them(format, value, text):
    assert format.show(value, "$") == text


@given(st.decimals(-(10**7), 10**7, places=4))
def test_money_rounds_half_up_on_the_typed_digits(amount):
    assert f.MONEY.number(float(amount)) == amount.quantize(Decimal("0.01"), ROUND_HALF_UP)
