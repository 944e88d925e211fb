"""The one resolver: every way in which a coefficient's name can be read against the spec's variables.

Tools join a variable and its level with nothing, `:`, `.`, `_` or brackets, and escape none of them. So a name
is not split by rule: each possible split is tried, and exactly one must fit the variables and their levels.
"""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rateplan.errors import InputError, listing
from rateplan.importers.calls import leading_call
from rateplan.importers.export import INTERCEPTS, Estimate
from rateplan.importers.labels import first_level, no_column, no_level, no_variable
from rateplan.importers.subjects import Factor, Subject, Subjects
from rateplan.plan.atoms import Atom, Expression, Level
from rateplan.plan.variables import Banded, Continuous, Discrete

LONGEST_NAME = 2000
MOST_PIECES = 6
MOST_JOINS = 200
SAS_NAME_LENGTH = 20
_JOINS = (re.compile(r" ?[:*×,] ?| x "), re.compile(r"[ _]"))  # the second is scikit-learn's and H2O's
_PREFIXED = re.compile(r"([\w.]+\$|[\w-]+?__)(.+)")
_PLAIN_STEPS = re.compile(r"((num|numerics?|numerical|remainder|pass|passthrough|cont|continuous|raw)__)+")
_BRACKETED = re.compile(r"\[(?:([TSH])\.)?(.*)\]")
_DEGREES = {".L": 1, ".Q": 2, ".C": 3, ".Linear": 1, ".Quadratic": 2, ".Cubic": 3}
_MARKED = {"T": "treatment", "S": "sum", "H": "helmert"}


@dataclass(frozen=True)
class Mark:
    """One column of a factor. Which weights it has depends on the other rows, so that is settled later."""

    variable: str
    level: str | None  # the level that the name spells, if any
    position: int | None = None  # the number that it spells where R may mean a position, or a polynomial's degree
    contrast: str | None = field(default=None, compare=False)
    order: tuple[str, ...] = field(default=(), compare=False)


_ONE = Mark("", None)  # the constant column of a contrast in a model with no intercept
Piece = Mark | Atom
Reading = tuple[Piece, ...]


def spelled(reading: Reading) -> str:
    """A reading in the plain form, `occupancy:2, log(aoi)`."""
    return ", ".join(map(_spelled, reading))


def _spelled(piece: Piece) -> str:
    if isinstance(piece, Mark | Level):
        return f"{piece.variable}:{piece.level}" if piece.level else f"{piece.variable}{getattr(piece, 'position', '')}"
    return re.sub(r"\bx\b", lambda _: piece.variable, getattr(piece, "formula", "x"))


class Resolver:
    def __init__(self, subjects: Subjects, contrasts: dict[str, str], tool: str) -> None:
        self.subjects, self.contrasts, self.tool = subjects, contrasts, tool
        self._lengths = sorted({len(name) for name in subjects.names}, reverse=True)
        self._pieces: dict[str, list[Piece]] = {}
        self._heads: dict[str, list[Subject] | str] = {}  # what each stands for, or why it cannot be read

    def readings(self, estimate: Estimate) -> list[Reading]:
        """The distinct readings of a row: at least one."""
        name = estimate.name
        if len(name) > LONGEST_NAME or len(_JOINS[0].findall(name)) > MOST_JOINS:
            raise InputError("the name is too long to be a term.")
        if name.casefold() in INTERCEPTS and not self.subjects.named(name):
            return [()]
        if estimate.levels or self.tool == "SAS":
            return [self._effect(name, estimate.levels)]
        found = list(itertools.islice(self._split(name, _JOINS[0], MOST_PIECES), 8))
        found = found or list(itertools.islice(self._split(name, _JOINS[1], MOST_PIECES), 8)) or self._crossed(name)
        if not found:
            raise InputError(self._why_not(name))
        return list(dict.fromkeys(tuple(piece for piece in reading if piece != _ONE) for reading in found))

    def _split(self, text: str, joins: re.Pattern[str], most: int) -> Iterator[Reading]:
        yield from ((piece,) for piece in self._piece(text))
        for join in itertools.islice(joins.finditer(text), MOST_JOINS if most > 1 else 0):
            for piece in self._piece(text[: join.start()]):
                yield from ((piece, *rest) for rest in self._split(text[join.end() :], joins, most - 1))

    def _why_not(self, name: str) -> str:
        """The complaint about the first piece that cannot be read."""
        joins = list(_JOINS[0].finditer(name))
        start = 0
        for join in joins:
            if self._piece(name[start : join.start()]) and self._heads_of(name[join.end() :]):
                start = join.end()
        pieces = [name[start:], *(name[start : join.start()] for join in joins if join.start() > start)]
        crossed = [piece for piece in pieces[1:] if self._heads_of(name[start + len(piece) :].lstrip(":*, "))]
        reasons = filter(None, map(self._reason, [*crossed, *pieces]))
        return next(reasons, None) or no_variable(name[start:], self.subjects.variables)

    def _reason(self, text: str) -> str | None:
        """Why a piece that starts with a name or a call cannot be read."""
        if self._piece(text):
            return None
        for head in self._heads_of(text):
            try:
                self._mark(head, text[len(head) :])
            except InputError as error:
                return str(error)
        step, rest = _prefix(text)
        if step and self._piece(rest):
            return (
                f'the step "{step[:-2]}" may have logged or scaled {rest}, which its name cannot show. Say what it is, '
                f"as in `derived: {{{text}: ({rest} - MEAN) / SCALE}}`, or pass the pipeline to rateplan.from_model."
            )
        return self._reason(rest) if step else None

    def _heads_of(self, text: str) -> list[str]:
        """The names and calls that the text starts with."""
        heads = [
            text[:size] for size in self._lengths if size <= len(text) and text[:size].casefold() in self.subjects.names
        ]
        quoted = re.match(r"`[^`]+`", text)
        return list(dict.fromkeys(filter(None, [*heads, quoted[0] if quoted else leading_call(text)])))

    def _piece(self, text: str) -> list[Piece]:
        if text not in self._pieces:
            self._pieces[text] = found = []
            for head in self._heads_of(text):
                with suppress(InputError):
                    found += self._marks(head, text[len(head) :])
            found += [] if found else self._prefixed(text)
        return self._pieces[text]

    def _prefixed(self, text: str) -> list[Piece]:
        """After R's `data$` or scikit-learn's `step__`, where a step may have changed an amount but not its name."""
        step, rest = _prefix(text)
        found = self._piece(rest) if step else []
        stated = step.endswith("$") or _PLAIN_STEPS.fullmatch(step) or self.subjects.is_derived(rest)
        return found if stated or not any(isinstance(piece, Expression) for piece in found) else []

    def _subjects(self, head: str) -> list[Subject]:
        if head not in self._heads:
            try:
                self._heads[head] = self.subjects.read(head)
            except InputError as error:
                self._heads[head] = str(error)
        if isinstance(subjects := self._heads[head], str):
            raise InputError(subjects)
        return subjects

    def _marks(self, head: str, suffix: str) -> list[Piece]:
        """What a head and the text after it stand for, by the first of the head's subjects that they fit."""
        for subject in self._subjects(head):
            if found := self._levels(subject, suffix) if isinstance(subject, Factor) else _columns(subject, suffix):
                return found
        return []

    def _mark(self, head: str, suffix: str) -> Piece:
        if found := self._marks(head, suffix):
            return found[0]
        factor = next((each for each in self._subjects(head) if isinstance(each, Factor)), None)
        raise InputError(no_level(self._variable(factor), suffix) if factor else no_column(head, suffix))

    def _variable(self, factor: Factor) -> Discrete:
        variable = self.subjects.variables[factor.variable]
        assert not isinstance(variable, Continuous)
        return variable

    def _levels(self, factor: Factor, suffix: str) -> list[Piece]:
        variable = self._variable(factor)
        mark = Mark(variable.name, None, None, factor.contrast, factor.order)
        bracketed = _BRACKETED.fullmatch(suffix)
        spellings = (
            [suffix, suffix[1:].strip(), suffix.removeprefix("__")] if suffix[:1] in tuple(":._= ") else [suffix]
        )
        spellings += [suffix[1:-1], bracketed[2]] if bracketed else []
        spelling, level = first_level(variable, factor.labels, spellings)
        if level is None and suffix in ("[mean]", "[H.intercept]", ".Constant"):
            return [_ONE]
        tag = suffix.strip("[]")
        degree = _DEGREES.get(tag) or (int(tag[1:]) if re.fullmatch(r"\^([4-9]|[1-9]\d)", tag) else None)
        if degree and (level is None or self.tool == "R" or self.contrasts.get(variable.name) == "poly"):
            return [replace(mark, position=degree, contrast="poly")]
        if bracketed and bracketed[1] and spelling == bracketed[2] and factor.contrast in (None, "releveled"):
            mark = replace(mark, contrast=_MARKED[bracketed[1]])
        position = int(suffix) if re.fullmatch(r"[1-9]\d{0,5}", suffix) else None
        by_position = self.contrasts.get(variable.name, factor.contrast) in ("sum", "helmert")
        found: list[Piece] = []
        if level is not None or (by_position and position and position < len(variable.levels)):
            found.append(replace(mark, level=level, position=position))
        bin_number = re.fullmatch(r"_(\d{1,4})\.0", suffix) if isinstance(variable, Banded) else None
        if bin_number and int(bin_number[1]) < len(variable.levels):  # scikit-learn's KBinsDiscretizer
            found.append(replace(mark, level=variable.levels[int(bin_number[1])]))
        return found

    def _with_levels(self, heads: list[str], levels: tuple[str, ...]) -> Reading:
        """Levels belong to the last variables that can have them, as SAS puts amounts first."""
        factors = [
            at for at, head in enumerate(heads) if any(isinstance(each, Factor) for each in self._subjects(head))
        ]
        if len(levels) < len(factors) == len(" ".join(levels).split()):
            levels = tuple(" ".join(levels).split())
        if len(levels) > len(factors):
            raise InputError(
                f"it has {len(levels)} level(s), but the spec gives levels to {len(factors)} of its variables."
            )
        suffixes = dict(zip(factors[len(factors) - len(levels) :], (f"={level}" for level in levels), strict=True))
        return tuple(self._mark(head, suffixes.get(at, "")) for at, head in enumerate(heads))

    def _effect(self, name: str, levels: tuple[str, ...]) -> Reading:
        """`a*b` or `a(b)` with its levels apart. SAS cuts a long name short."""
        whole = self.tool != "SAS" and "*" not in name
        *heads, last = [name] if whole else re.split(r" ?[*(] ?", name.rstrip(")"), maxsplit=MOST_PIECES)
        if len(name) == SAS_NAME_LENGTH and last.casefold() not in self.subjects.names:
            longer = [known for known in self.subjects.names if known.startswith(last.casefold())]
            if len(longer) > 1:
                raise InputError(f"SAS has cut it short, and it may end in {listing(longer)}. Set NAMELEN=200.")
            last = next(iter(longer), last)
        return self._with_levels([*heads, last], levels)

    def _crossed(self, name: str) -> list[Reading]:
        """H2O's `a_b.level_level`."""
        found = []
        for first in self._heads_of(name):
            rest = name[len(first) + 1 :] if name[len(first) :].startswith("_") else ""
            for second in (head for head in self._heads_of(rest) if rest[len(head) :].startswith(".")):
                text = rest[len(second) + 1 :]
                splits = [(text[: at.start()], text[at.end() :]) for at in re.finditer("_", text)]
                for levels in [(text,), *splits[:MOST_JOINS]]:
                    with suppress(InputError):
                        found.append(self._with_levels([first, second], levels))
        return found


def _prefix(text: str) -> tuple[str, str]:
    prefixed = _PREFIXED.fullmatch(text) if text.count("__") + text.count("$") <= MOST_PIECES * 3 else None
    return (prefixed[1], prefixed[2]) if prefixed else ("", text)


def _columns(columns: dict[str, Atom], suffix: str) -> list[Piece]:
    key = re.sub(r"^\[(?:T\.)?(.*)\]$", r"\1", suffix).casefold()
    power, x = re.fullmatch(r" ?(?:\^|\*\*) ?(\d)", suffix), columns.get("")
    if power and isinstance(x, Expression):
        return [replace(x, formula=f"({x.formula}) ** {power[1]}")]
    return [columns[key]] if key in columns else []
