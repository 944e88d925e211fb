"""Remembering what was worked out from a plan or a build, which several outputs may ask for."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

Owner = TypeVar("Owner")
Result = TypeVar("Result")


def remembered(work_out: Callable[[Owner], Result]) -> Callable[[Owner], Result]:
    """Like `cached_property`, for a function of one frozen object. The answer is kept in that object."""
    name = f"{work_out.__module__}.{work_out.__name__}"

    @wraps(work_out)
    def answer(owner: Owner) -> Result:
        known: dict[str, Result] = vars(owner)
        if name not in known:
            known[name] = work_out(owner)
        return known[name]

    return answer
