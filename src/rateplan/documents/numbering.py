"""Labels such as `Table 4`: the company's own numbers, and ours for the rest."""

import itertools
import re
from collections.abc import Iterable, Sequence

HAS_WORD = re.compile(r"[^\W\d]{3,}\.? ")  # as in `Exhibit 48`, and not in `HO 48` or `A-1`


def own_label(word: str, number: str) -> str:
    """The company's number after our word, unless it brings a word of its own."""
    return number if HAS_WORD.match(number) else f"{word} {number}".strip()


def place_of(label: str) -> list[str]:
    """A key that sorts labels by their numbers, with 9 before 10."""
    return [part.zfill(12) for part in re.findall(r"\d+|\D+", label.split()[-1])]


def labels_in_order(word: str, numbers: Sequence[str | None], elsewhere: Iterable[str] = ()) -> list[str]:
    """Where there is no number, the next of 1, 2, 3 that the company has not taken here or `elsewhere`."""
    taken = {number.split()[-1] for number in (*numbers, *elsewhere) if number}
    free = (str(count) for count in itertools.count(1) if str(count) not in taken)
    return [own_label(word, number or next(free)) for number in numbers]
