"""Decimal half-up arithmetic on printed numbers.

A printed number is held as the float whose shortest spelling is that number, so `exact` recovers it.
"""

import math
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

WIDE = Context(prec=1200, rounding=ROUND_HALF_UP)
HAIR = 1e-12  # relative; a product of 200 floats is off by less than 1e-13
_SCALES = 10.0 ** np.floor(14.3 - np.log10(2) * np.arange(-64, 64)).clip(0, 22)  # by binary exponent


def exact(number: float | Decimal) -> Decimal:
    return number if isinstance(number, Decimal) else Decimal(repr(float(number)))


def half_up(number: float | Decimal, places: int) -> Decimal:
    return exact(number).quantize(Decimal(1).scaleb(-places), context=WIDE)


def places_of(number: float) -> int:
    """The decimals needed to print `number` whole."""
    return max(0, -int(exact(number).normalize().as_tuple().exponent))


def places_for(number: float, digits: int) -> int:
    """The decimals that keep `digits` significant digits."""
    return digits - 1 - math.floor(math.log10(abs(number))) if number else 0


def rate_places(rate: float, stated: int | None) -> int:
    """The decimals of a base rate: those stated, or else cents but at least five significant digits."""
    return max(2, places_for(rate, 5)) if stated is None else stated


def round_rate(rate: float, stated: int | None = None) -> float:
    return float(half_up(rate, rate_places(rate, stated)))


def spell(number: float, grouped: bool = False) -> str:
    """The shortest plain spelling: `1000`, `0.25`, or with `grouped`, `1,000`."""
    if not math.isfinite(number):
        return repr(float(number))
    return _spelled(float(number) + 0.0, grouped)


def spell_whole(number: float) -> str:
    """Rounded half up and with commas, as the documents print a count or whole money."""
    return f"{half_up(round(number, 8), 0):,}"


@lru_cache(maxsize=8192)
def _spelled(number: float, grouped: bool) -> str:
    return format(exact(number).normalize(), ",f" if grouped else "f")


def as_fractions(numbers: Array) -> Array:
    """Each printed number as a Fraction. Fractions stay as they are."""
    if numbers.dtype == object:
        return numbers
    distinct, codes = np.unique(numbers, return_inverse=True)
    return np.array([Fraction(exact(number)) for number in distinct], dtype=object)[codes].reshape(numbers.shape)


def round_fractions(numbers: Array, places: int) -> Array:
    """Half up, which for a negative number is away from zero, as in a spreadsheet."""
    unit = Fraction(10) ** -places
    sizes = [math.floor(abs(number) / unit + Fraction(1, 2)) * unit for number in numbers]
    return np.array([-size if number < 0 else size for number, size in zip(numbers, sizes, strict=True)], dtype=object)


def round_floats(numbers: Array, places: int, nudge: float = HAIR) -> Array:
    """Numbers of zero or more, rounded half up after they are multiplied by 1 + `nudge`.

    A float may fall just short of the tie that it stands for, as 100 × 1.005 does. Where a nudge up and a nudge down
    give different results, the number is too near a tie for floats to tell.
    """
    whole = numbers * (10.0**places * (1 + nudge))
    whole += 0.5
    np.floor(whole, out=whole)
    return from_units(whole, places)


def from_units(whole: Array, places: int) -> Array:
    """Whole numbers of the last decimal's unit as printed numbers, in place."""
    if places > 0:
        whole /= 10.0**places
    elif places < 0:
        whole *= 10.0**-places
    return whole


def round_all(numbers: Array, places: int) -> Array:
    """Each number rounded half up, as spelled."""
    sizes = np.abs(numbers)
    rounded = round_floats(sizes, places)
    ties = rounded != round_floats(sizes, places, -HAIR)
    rounded[ties] = round_fractions(as_fractions(sizes[ties]), places)
    return np.where(numbers < 0, -rounded, rounded) + 0.0


def without_noise(amounts: Array) -> Array:
    """Each amount to 14 or 15 digits, so that 100 × 1.005 is 100.5 and not 100.49999999999999."""
    scales = _SCALES.take(np.frexp(amounts)[1] + 64, mode="clip")
    cleaned: Array = np.rint(amounts * scales) / scales
    return cleaned


def weighted_sum(weights: Array, amounts: Array) -> float:
    """Without BLAS, whose threads would make the last digits depend on the machine."""
    return float(np.einsum("i,i", weights, amounts))
