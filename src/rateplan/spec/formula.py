"""Model formulas: `+`, `-`, `*`, `:`, `^` and brackets over variables, arithmetic, curves and penalised terms."""

import itertools
import re
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Literal, cast

from rateplan.decimals import spell
from rateplan.errors import InputError
from rateplan.formulas.spelling import formula_text
from rateplan.formulas.tree import Name
from rateplan.model.curves import MAX_LENGTH, parse_expression
from rateplan.spec.fields import number

MAX_TERMS = 2000
MAX_ORDER = 4
MAX_NESTING = 20
Kind = Literal["plain", "expression", "poly", "spline", "ns", "bs", "smooth", "credible", "spatial"]
Direction = Literal["increasing", "decreasing"]
AUTO = "auto"
_PENALISED = {  # with how each is written
    "smooth": "smooth(age), smooth(age, increasing) or smooth(age, penalty=50)",
    "credible": "credible(model), credible(model, within=make), credible(a:b) or credible(model, penalty=50)",
    "spatial": "spatial(postcode, long, lat), or spatial(postcode) if the variable has `coordinates`",
}
_OPTIONS = {
    "poly": {"degree", "raw"},
    "spline": {"df", "knots"},
    "ns": {"df", "knots"},
    "bs": {"df", "knots", "degree"},
}
_FACTOR = re.compile(r"(?<![\w.`])(?:C|factor|as\.factor)\( ?(`[^`]*`|[\w.]+) ?\)")
_NAME = re.compile(r"(?<![\w.])[^\W\d]|`")
_JOINS = "terms join with +, * and :, and the intercept stays. Put arithmetic in I(...)."


@dataclass(frozen=True)
class Piece:
    """One factor of a term. A `plain` one is a variable's levels, or its amount if it is continuous."""

    text: str = field(compare=False)
    variable: str
    kind: Kind = "plain"
    formula: str = "x"
    degree: int = 1
    knots: tuple[float, ...] = ()  # inner knots, as amounts of the variable
    df: int | None = None  # columns of a spline whose knots are to come from the data
    direction: Direction | None = field(default=None, compare=False)
    strength: float | None = field(default=None, compare=False)  # of its penalty, where the spec states it
    within: str | None = field(default=None, compare=False)  # the variable of its levels' parents
    coordinates: tuple[str, ...] = field(default=(), compare=False)  # their two columns

    @property
    def is_penalised(self) -> bool:
        return self.kind in _PENALISED

    @property
    def natural(self) -> bool:
        return self.kind in ("spline", "ns")


FormulaTerm = tuple[Piece, ...]


@dataclass(frozen=True)
class Formula:
    text: str
    terms: tuple[FormulaTerm, ...]  # main effects first; the intercept is implied
    categorical: tuple[str, ...] = ()  # the variables written as C(x) or factor(x), which must have levels
    required: tuple[str, ...] = ()  # the variables that `auto` may not leave out
    zones: tuple[tuple[str, int], ...] = ()  # those that are filed in zones, and how many, for its budget of cells

    @property
    def is_auto(self) -> bool:
        """Whether the terms are to be chosen. Until they are, `terms` has the main effects to choose among."""
        return self.text == AUTO

    @property
    def pieces(self) -> list[Piece]:
        return [piece for term in self.terms for piece in term]

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(piece.variable for term in self.terms for piece in term))


def parse_formula(text: str) -> Formula:
    if "~" in text:
        raise InputError("write only the right-hand side. The response goes under `response:`.")
    if len(text) > 50 * MAX_LENGTH:
        raise InputError(f"a formula may have {50 * MAX_LENGTH:,} characters.")
    text = " ".join(text.split())
    if text == AUTO:
        return Formula(text, ())
    terms = _with_parents(sorted(filter(None, _terms(_FACTOR.sub(r"\1", text))), key=len))
    return Formula(text, tuple(terms), tuple(name.strip("`") for name in _FACTOR.findall(text)))


def is_penalised(term: FormulaTerm) -> bool:
    return any(piece.is_penalised for piece in term)


def term_name(term: FormulaTerm) -> str:
    if len(term) > 1 and all(piece.kind == "credible" for piece in term):
        stated = next((f", penalty={spell(piece.strength)}" for piece in term if piece.strength), "")
        return f"credible({':'.join(written(piece.variable) for piece in term)}{stated})"
    return ":".join(piece.text for piece in term)


def written(variable: str) -> str:
    """A variable's name as a formula has it."""
    return formula_text(Name(variable))


def _with_parents(terms: list[FormulaTerm]) -> list[FormulaTerm]:
    """Levels are shrunk toward their parent by giving the parent a term of its own, if it has none."""
    mains = {term[0].variable for term in terms if len(term) == 1}
    parents = dict.fromkeys(piece.within for term in terms for piece in term if piece.within)
    return [*(_penalised("", "credible", written(name)) for name in parents if name not in mains), *terms]


def _split(text: str, separator: str) -> list[str]:
    """Split at the separators that stand outside brackets and backticks."""
    parts = [""]
    depth = 0
    for token in re.findall(r"`[^`]*`|\*\*|.", text):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if not 0 <= depth <= MAX_NESTING:
            break
        if token == separator and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(f'the brackets in "{text[:80]}" do not pair up, or nest over {MAX_NESTING} deep.')
    return [part.strip() for part in parts]


def _terms(text: str) -> list[FormulaTerm]:
    terms: list[FormulaTerm] = []
    for part in _split(text, "+"):
        added, *removed = _split(part, "-")
        if removed and not all(map(_NAME.search, [added, *removed])):
            raise InputError(f'"{part}": {_JOINS}')
        terms = _joined(terms, _product(added), "+")
        for each in removed:
            terms = _without(terms, each)
    return terms


def _without(terms: list[FormulaTerm], text: str) -> list[FormulaTerm]:
    """R passes over a term that is not there. Here it is refused, since arithmetic may have been meant."""
    removed = {frozenset(term) for term in _product(text)}
    if not removed <= {frozenset(term) for term in terms if term}:
        raise InputError(f'"- {text}" removes a term that is not before it. Put arithmetic in I(...).')
    return [term for term in terms if frozenset(term) not in removed]


def _product(text: str) -> list[FormulaTerm]:
    for operator in "*:":
        parts = _split(text, operator)
        if len(parts) > 1:
            return reduce(partial(_joined, operator=operator), map(_product, parts))
    if not text:
        raise InputError("a +, * or : has nothing on one side.")
    if len(_split(text, "/")) > 1 or text == "0":
        raise InputError(f'"{text}": {_JOINS}')
    if (call := re.fullmatch(r"(\w+)\s*\((.*)\)", text)) and call[1] in _PENALISED:
        return [_penalised(text, cast(Kind, call[1]), *_split(call[2], ","))]
    return [()] if text == "1" else _group(text) or [(_piece(text),)]


def _group(text: str) -> list[FormulaTerm] | None:
    """The terms of `(a + b)` or `(a + b + c)^2`. None for anything else, such as `(age - 40)^2`."""
    base, *powers = _split(text.replace("**", "^"), "^")
    if not (base.startswith("(") and base.endswith(")")):
        return None
    if not powers:
        return _terms(text[1:-1])
    if len(powers) > 1 or sum(bool(_NAME.search(part)) for part in _split(base[1:-1], "+")) < 2:
        return None
    return reduce(partial(_joined, operator="*"), [_terms(base[1:-1])] * _whole(powers[0], MAX_ORDER))


def _joined(left: list[FormulaTerm], right: list[FormulaTerm], operator: str) -> list[FormulaTerm]:
    if (len(left) + len(right) if operator == "+" else len(left) * len(right)) > MAX_TERMS:
        raise InputError(f"a formula may have {MAX_TERMS:,} terms.")
    crossed = [] if operator == "+" else [tuple(dict.fromkeys(a + b)) for a, b in itertools.product(left, right)]
    if any(len({piece.variable for piece in term}) > MAX_ORDER for term in crossed):
        raise InputError(f"an interaction may have {MAX_ORDER} variables.")
    distinct: dict[frozenset[Piece], FormulaTerm] = {}
    for term in crossed if operator == ":" else left + right + crossed:
        distinct.setdefault(frozenset(term), term)
    return list(distinct.values())


def _piece(text: str) -> Piece:
    call = re.fullmatch(r"(\w+)\s*\((.*)\)", text)
    if call and call[1] in ("C", "factor"):
        raise InputError(f'"{text}": write just the variable. Its levels and its base go under `variables`.')
    if call and call[1] in _OPTIONS:
        return _curve(text, cast(Kind, call[1]), *_split(call[2], ","))
    variable, formula = parse_expression(text)
    return Piece(text, variable, "plain" if formula == "x" else "expression", formula)


def _curve(text: str, kind: Kind, inner: str, *arguments: str) -> Piece:
    variable, formula = parse_expression(inner)
    options = _options(arguments, "degree" if kind == "poly" else "df")
    if not options or not options.keys() <= _OPTIONS[kind] or options.keys() >= {"df", "knots"}:
        raise InputError(f'"{text}": write poly(age, 3), spline(age, df=4) or spline(age, knots=[25, 40, 60]).')
    knots = sorted({number(knot) for knot in options.get("knots", "").strip("c[]()").split(",") if knot.strip()})
    df = _whole(options["df"], 100) if "df" in options else None
    return Piece(text, variable, kind, formula, _whole(options.get("degree", "3"), 10), tuple(knots), df)


def _penalised(text: str, kind: Kind, inner: str, *arguments: str) -> FormulaTerm:
    text = text or f"{kind}({inner})"
    misread = InputError(f'"{text}": write {_PENALISED[kind]}.')

    def name_in(part: str) -> str:
        variable, formula = parse_expression(part)
        if formula != "x":
            raise misread
        return variable

    names = [name_in(part) for part in _split(inner, ":")]
    words = [argument for argument in arguments if "=" not in argument]
    options = _options(tuple(argument for argument in arguments if "=" in argument), "")
    has_one_name = len(names) == 1
    is_understood = {
        "smooth": has_one_name and words in ([], ["increasing"], ["decreasing"]) and options.keys() <= {"penalty"},
        "credible": not words and options.keys() <= ({"penalty", "within"} if has_one_name else {"penalty"}),
        "spatial": has_one_name
        and len(words) in (0, 2)
        and len(set(words)) == len(words)
        and options.keys() <= {"penalty"},
    }
    if not is_understood[kind] or len(words) + len(options) < len(arguments) or len(set(names)) < len(names):
        raise misread
    if len(names) > MAX_ORDER:
        raise InputError(f"an interaction may have {MAX_ORDER} variables.")
    strength = number(options["penalty"]) if "penalty" in options else None
    if strength is not None and not 1e-6 <= strength <= 1e12:
        raise InputError(f'"{text}": a penalty is from 1e-6 to 1e12. Leave it out for the data to choose.')
    return tuple(
        Piece(
            text if has_one_name else f"{kind}({written(name)})",
            name,
            kind,
            direction=cast(Direction, words[0]) if kind == "smooth" and words else None,
            strength=strength,
            within=name_in(options["within"]) if "within" in options else None,
            coordinates=tuple(map(name_in, words)) if kind == "spatial" else (),
        )
        for name in names
    )


def _options(arguments: tuple[str, ...], first: str) -> dict[str, str]:
    """`name=value` arguments. A bare list is the knots, and a bare number is `first`."""
    pairs = [argument.rpartition("=") for argument in arguments]
    options = {name.strip() or ("knots" if value.startswith("[") else first): value.strip() for name, _, value in pairs}
    return options if len(options) == len(arguments) else {}


def _whole(text: str, most: int) -> int:
    if not text.isdecimal() or not 1 <= int(text[:9]) <= most:
        raise InputError(f'"{text}" must be a whole number from 1 to {most}.')
    return int(text)
