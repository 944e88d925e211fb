"""The columns that an export seems to use. With no variables to resolve against, this is guesswork for a draft."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from rateplan.importers.calls import leading_call, parse_call, split, unquoted
from rateplan.importers.export import INTERCEPTS, Estimate, Export
from rateplan.importers.names import SAS_NAME_LENGTH
from rateplan.importers.subjects import FACTOR_CALLS

BAND = r"[(\[][-+.\w]+, ?[-+.\w]+[)\]]"
_WORD = re.compile(r"`[^`]+`|(?<![\w.])[^\W\d][\w.]*(?![\w.]*\(| ?=[^=])")
_BRACKETED = rf"(?!.*{BAND}$)(.+?)\[(?:[TSH]\.)?(.*)\]"
_SPLITS = {  # where a level starts, if no formula names the columns
    "H2O": [r"([^.]+)\.(.+)"],
    "scikit-learn": [r"(.+?)_([^a-z].*|infrequent_sklearn)"],
    "R": [r"([a-z][a-z_.]*?)((?:[A-Z\d(\[^]|\.[LQC]$).*)", r"(.+?)(Yes|No|TRUE|Male|Female)"],
}


class Survey:
    def __init__(self, export: Export) -> None:
        self.export = export
        self.levels: dict[str, dict[str, bool]] = defaultdict(dict)  # whether each has a main effect
        self.bases: dict[str, str] = {}
        self.amounts: dict[str, dict[str, float]] = defaultdict(dict)  # the calls on each, with a coefficient
        rows = [each for each in export.estimates if each.name.casefold() not in INTERCEPTS]
        self.has_intercept = len(rows) < len(export.estimates)
        self._columns = _words(export.facts.get("formula", "").partition("~")[2])
        self._stems = _shared_stems([row.name for row in rows])
        self._dialect = _dialect(export, rows)
        for row in rows:
            pieces = list(self._pieces(row))
            for head, level in pieces:
                self._note(head, level, row.value, main=len(pieces) == 1)
        for curve in (part for offset in export.offsets or () for part in split(offset, "+")[1:]):
            self._note(f"({curve})", "", 1, main=False)
        for name in [name for name in self._known() if self._is_crossed(name)]:
            self.levels.pop(name, None)
            self.amounts.pop(name, None)

    def _known(self) -> list[str]:
        return sorted([*self._columns, *self.levels, *self.amounts], key=len, reverse=True)

    def _is_crossed(self, name: str) -> bool:
        """H2O joins the names of an interaction with `_`."""
        known = self._known()
        return any(name.startswith(f"{first}_") and name[len(first) + 1 :] in known for first in known)

    def _pieces(self, row: Estimate) -> Iterator[tuple[str, str]]:
        if row.levels or self._dialect == "SAS":
            *names, last = row.name.split("*")
            longer = [name for name in self._known() if len(row.name) == SAS_NAME_LENGTH and name.startswith(last)]
            levels = [""] * (len(names) + 1 - len(row.levels)) + [*row.levels]
            yield from zip([*names, *longer[:1]] if longer else [*names, last], levels, strict=False)
        elif self._dialect == "plain":
            yield from ((part, "") if leading_call(part) else part.partition(":")[::2] for part in split(row.name, ","))
        else:
            parts: list[str] = []
            for part in split(re.sub(r"^\w+__", "", row.name), ":"):
                starts_anew = not parts or re.match(r"[a-z`]|\w+[(\[]", part) or part.startswith(tuple(self._known()))
                colon = ": " if f": {part}" in row.name else ":"
                parts.append(part if starts_anew and colon == ":" else f"{parts.pop()}{colon}{part}")
            yield from map(self._head_and_level, parts)

    def _head_and_level(self, text: str) -> tuple[str, str]:
        if bracketed := re.fullmatch(_BRACKETED, text):
            return bracketed[1], bracketed[2]
        heads = [*re.findall(r"^`[^`]+`", text), leading_call(text), *sorted(self._columns, key=len, reverse=True)]
        if not (head := next((head for head in heads if head and text.startswith(head)), "")):
            for pattern in _SPLITS.get(self._dialect, ()):
                if apart := re.fullmatch(pattern, text):
                    return apart[1], apart[2]
            head = next(filter(text.startswith, self._stems if self._dialect == "R" else ()), text)
        return head, text[len(head) :]

    def _note(self, head: str, level: str, value: float, main: bool) -> None:
        text = head = self.export.derived.get(unquoted(head), head)
        while (call := parse_call(head)) and call.arguments and call.function in (*FACTOR_CALLS, "Q"):
            head = call.arguments[0]
        if level and not call and "==" not in head:
            levels = self.levels[unquoted(head)]
            levels[level] = levels.get(level, False) or main
            if base := re.search(r"(?:ref|reference|base) ?= ?([^,)]+)", text):
                self.bases[unquoted(head)] = unquoted(base[1])
            return
        columns = _words(head)[:1] if call or re.search(r"[\^*=]", head) else [unquoted(head)]
        for column in columns:
            if column not in self.export.derived:
                self.amounts[column].setdefault(head, value)


def _words(text: str) -> list[str]:
    return [unquoted(word) for word in _WORD.findall(text)]


def _dialect(export: Export, rows: list[Estimate]) -> str:
    if export.tool:
        return export.tool
    if any(re.fullmatch(r"[\w ]+:[^:]+", row.name) for row in rows[:1]) or any(
        split(row.name, ",")[1:] for row in rows
    ):
        return "plain"
    return "H2O" if export.estimates[0].name == "Intercept" else "R"


def _shared_stems(names: list[str]) -> list[str]:
    """What neighbouring names such as `AreaB` and `AreaC` start with."""
    pairs = (zip(*pair, strict=False) for pair in itertools.pairwise(names))
    shared = ("".join(a for a, _ in itertools.takewhile(lambda both: both[0] == both[1], pair)) for pair in pairs)
    stems = {re.sub(r"[A-Z]?\d*$", "", stem) for stem in shared} - set(names)
    return sorted((stem for stem in sorted(stems) if len(stem) > 3), key=len, reverse=True)
