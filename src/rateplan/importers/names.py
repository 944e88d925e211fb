"""The one resolver: every way in which a coefficient's name can be read against the spec's variables.

Tools join a variable and its level with nothing, `:`, `.`, `_` or brackets, and escape none of them. So a name
is not split by rule: each possible split is tried, and exactly one must fit the variables and their levels.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rateplan.errors import InputError, listing, suggest
from rateplan.importers.calls import leading_call
from rateplan.importers.export import INTERCEPTS, Estimate
from rateplan.importers.subjects import Factor, Subject, Subjects, wrong_side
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
_INTERVAL = re.compile(r"(?:Interval)?([(\[]) *([-+.\w]+), *([-+.\w]+)(?:, closed='(\w+)')? *([)\]])")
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
        self._reasons: dict[str, str] = {}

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
        reason = next((self._reasons[piece] for piece in [*crossed, *pieces] if piece in self._reasons), None)
        if reason:
            return reason
        if interval := _INTERVAL.search(name, start):
            head = name[start : interval.start()].removesuffix("[T.")
            return (
                f"{head} is not a variable, and the labels of its bands round their edges. Add the variable "
                f"`{head}: {{column: ..., bands: [...], closed: {'right' if interval[1] == '(' else 'left'}}}` "
                "with the true breaks."
            )
        return (
            f"it names no variable. {suggest(name[start:], self.subjects.variables, 'variables')} "
            f"Add it under `variables` or, if it was computed before the fit, add `derived: {{{name[start:]}: ...}}`."
        )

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
                try:
                    found += self._marks(head, text[len(head) :])
                except InputError as error:
                    if text not in self._reasons or head.endswith(")"):
                        self._reasons[text] = str(error)
            found += [] if found else self._prefixed(text)
        return self._pieces[text]

    def _prefixed(self, text: str) -> list[Piece]:
        """After R's `data$` or scikit-learn's `step__`, where a step may have changed an amount but not its name."""
        prefixed = _PREFIXED.fullmatch(text)
        if not prefixed or text.count("__") + text.count("$") > MOST_PIECES * 3:
            return []
        step, rest = prefixed.groups()
        found = self._piece(rest)
        if rest in self._reasons:
            self._reasons[text] = self._reasons[rest]
        stated = step.endswith("$") or _PLAIN_STEPS.fullmatch(step) or self.subjects.is_derived(rest)
        if not stated and any(isinstance(piece, Expression) for piece in found):
            self._reasons[text] = (
                f'the step "{step[:-2]}" may have logged or scaled {rest}, which its name cannot show. Say what it is, '
                f"as in `derived: {{{text}: ({rest} - MEAN) / SCALE}}`, or pass the pipeline to rateplan.from_model."
            )
            return []
        return found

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
        subjects = self._subjects(head)
        for subject in subjects:
            if found := self._levels(subject, suffix) if isinstance(subject, Factor) else _columns(subject, suffix):
                return found
        factor = next((each for each in subjects if isinstance(each, Factor)), None)
        raise InputError(_no_level(self._variable(factor), suffix) if factor else _no_column(head, suffix))

    def _variable(self, factor: Factor) -> Discrete:
        variable = self.subjects.variables[factor.variable]
        assert not isinstance(variable, Continuous)
        return variable

    def _levels(self, factor: Factor, suffix: str) -> list[Piece]:
        variable = self._variable(factor)
        mark = Mark(variable.name, None, None, factor.contrast, factor.order)
        bracketed = _BRACKETED.fullmatch(suffix)
        spellings = [suffix, suffix[1:].strip()] if suffix[:1] in tuple(":._= ") else [suffix]
        spellings += [suffix[1:-1], bracketed[2]] if bracketed else []
        spelling, level = _first_level(variable, factor.labels, spellings)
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
        return tuple(self._marks(head, suffixes.get(at, ""))[0] for at, head in enumerate(heads))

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
                    try:
                        found.append(self._with_levels([first, second], levels))
                    except InputError as error:
                        self._reasons[name] = str(error)
        return found


def _columns(columns: dict[str, Atom], suffix: str) -> list[Piece]:
    key = re.sub(r"^\[(?:T\.)?(.*)\]$", r"\1", suffix).casefold()
    power, x = re.fullmatch(r" ?(?:\^|\*\*) ?(\d)", suffix), columns.get("")
    if power and isinstance(x, Expression):
        return [replace(x, formula=f"({x.formula}) ** {power[1]}")]
    return [columns[key]] if key in columns else []


def _first_level(variable: Discrete, labels: dict[str, str], spellings: list[str]) -> tuple[str, str | None]:
    """The first spelling that is a level exactly or, failing that, loosely."""
    for text in spellings:
        if text in (labels or variable.positions):
            return text, labels.get(text, text)
    for text in filter(None, spellings if not labels else ()):
        plain = re.sub(r"^np\.\w+\('?(.*?)'?\)$", r"\1", text)
        if isinstance(variable, Banded):
            level = _band(variable, plain)
        else:
            level = None if re.match(r"\.\d|\(.*\)$", plain) else variable.matcher.match(plain)
        if level is not None:
            return text, level
    return "", None


def _band(bands: Banded, label: str) -> str | None:
    """The band of a label such as `(10,25]`, whose edges the tool may have rounded, or `10-24`."""
    interval = _INTERVAL.fullmatch(label)
    try:
        if not interval:
            return None if re.match(r"\.\d", label) else bands.key(label)
        low, high = float(interval[2]), float(interval[3])
    except ValueError:
        return None
    fits = [
        level
        for at, (level, top) in enumerate(zip(bands.levels, [*bands.edges[1:], None], strict=True))
        if (at == 0 or _rounds_to(float(level), low)) and (top is None or _rounds_to(top, high))
    ]
    side = interval[4] or {"(]": "right", "[)": "left"}.get(interval[1] + interval[5], bands.closed)
    if len(fits) == 1 and side != bands.closed:
        raise wrong_side(bands)
    return fits[0] if len(fits) == 1 else None


def _rounds_to(edge: float, printed: float) -> bool:
    return any(float(f"{edge:.{digits}g}") == printed for digits in range(3, 18))


def _no_level(variable: Discrete, suffix: str) -> str:
    level = re.sub(r"^\[(?:[TSH]\.)?(.*)\]$|^[:._= ]", r"\1", suffix)
    if not level:
        return (
            f"the export takes {variable.name} as an amount, but the spec gives it levels or bands. Give it a `range:` "
            f"or, if the column marked one level, add `derived: {{{variable.name}: '{variable.name} == \"LEVEL\"'}}`."
        )
    message = f'"{level}" is not a level of {variable.name}. {suggest(level, variable.levels, "levels")}'
    if level == "infrequent_sklearn":
        return f"{message} Name the levels that were pooled, with `groups: {{infrequent_sklearn: [...], ...}}`."
    if re.fullmatch(r"[1-9]\d*", suffix):
        return f"{message} If the number is a position, add `contrasts: {{{variable.name}: sum}}` (or helmert)."
    return message


def _no_column(head: str, suffix: str) -> str:
    if _INTERVAL.search(suffix) or re.fullmatch(r"_\d+\.0", suffix):
        name = re.split(r"[(\[]|_\d", head + suffix)[0]
        return (
            f"it is a band of {head}, whose true edges the export does not show. Add the variable "
            f"`{name}{'_band' * (name == head)}: {{column: {head}, bands: [...], closed: {'right' if '(' in suffix else 'left'}}}`."
        )
    return (
        f'"{suffix}" cannot follow {head}, which the spec makes an amount. Give it `levels:` or, if this column was '
        f"computed before the fit, add `derived: {{{head}{suffix}: ...}}`."
    )
