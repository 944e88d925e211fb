"""Remembering what was worked out from a plan or a build, which several outputs may ask for."""

from collections.abc import Callable
from functools import wraps
from typing import Generic, TypeVar, cast

import pandas as pd

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Frame = TypeVar("Frame", bound=pd.DataFrame | pd.Series)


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


class cached_frame(Generic[Owner, Result]):
    """Like `cached_property`, but each caller gets a copy, so that a user's edits never reach a filed document."""

    def __init__(self, work_out: Callable[[Owner], Result]) -> None:
        self.__doc__ = work_out.__doc__
        self._answer = remembered(work_out)

    def __get__(self, owner: Owner, _: type) -> Result:
        if owner is None:
            return cast(Result, self)
        frame = self._answer(owner)
        return cast(Result, own_copy(frame)) if isinstance(frame, pd.DataFrame | pd.Series) else frame


def own_copy(frame: Frame) -> Frame:
    """An edit to either leaves the other alone. Since version 3, pandas copies only what is edited."""
    return cast(Frame, frame.copy(deep=pd.__version__.startswith("2.")))
