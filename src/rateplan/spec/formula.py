"""Model formulas: `+`, `*`, `:` and brackets over variables, arithmetic, polynomials and splines."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Literal

from rateplan.errors import InputError
from rateplan.plan.expressions import MAX_LENGTH, parse_expression
from rateplan.spec.fields import number

MAX_TERMS = 2000
MAX_ORDER = 4
MAX_NESTING = 20
_SPLINES = {"spline": True, "ns": True, "cr": True, "bs": False}  # whether it is natural


@dataclass(frozen=True)
class Piece:
    """One factor of a term. A `plain` one is a variable's levels, or its amount if it is continuous."""

    text: str = field(compare=False)
    variable: str
    kind: Literal["plain", "expression", "poly", "spline"] = "plain"
    formula: str = "x"
    degree: int = 1
    natural: bool = False
    knots: tuple[float, ...] = ()  # inner knots, as amounts of the variable
    df: int | None = None  # columns of a spline whose knots are to come from the data


FormulaTerm = tuple[Piece, ...]


@dataclass(frozen=True)
class Formula:
    text: str
    terms: tuple[FormulaTerm, ...]  # main effects first; the intercept is implied

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(piece.variable for term in self.terms for piece in term))


def parse_formula(text: str) -> Formula:
    if "~" in text:
        raise InputError("write only the right-hand side. The response goes under `response:`.")
    if len(text) > 50 * MAX_LENGTH:
        raise InputError(f"a formula may have {50 * MAX_LENGTH:,} characters.")
    return Formula(" ".join(text.split()), tuple(sorted(filter(None, _terms(" ".join(text.split()))), key=len)))


def _split(text: str, separator: str) -> list[str]:
    """Split at the separators that stand outside brackets and backticks."""
    parts, depth = [""], 0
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
    for operator in "+*:":
        if len(parts := _split(text, operator)) > 1:
            terms = _terms(parts[0])
            for part in parts[1:]:
                terms = _joined(terms, _terms(part), operator)
            return terms
    if not text:
        raise InputError("a +, * or : has nothing on one side.")
    if len(_split(text, "-")) > 1 or len(_split(text, "/")) > 1 or text == "0":
        raise InputError(f'"{text}": terms join with +, * and :, and the intercept stays. Put arithmetic in I(...).')
    if text.startswith("(") and len(_split(text.replace(")", "),"), ",")) == 2 and text.endswith(")"):
        return _terms(text[1:-1].strip())
    return [()] if text == "1" else [(_piece(text),)]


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
    if not call or call[1] not in ("poly", "C", "factor", *_SPLINES):
        variable, formula = parse_expression(text)
        return Piece(text, variable, "plain" if formula == "x" else "expression", formula)
    inner, *arguments = _split(call[2], ",")
    variable, formula = parse_expression(inner)
    options = _options(arguments, "degree" if call[1] == "poly" else "df")
    allowed = {"poly": {"degree", "raw"}, "bs": {"df", "knots", "degree"}}.get(call[1], {"df", "knots"})
    if call[1] not in ("poly", *_SPLINES):
        raise InputError(f'"{text}": write just {variable}. Its entry under `variables` says that it has levels.')
    if not options or not options.keys() <= allowed or options.keys() >= {"df", "knots"}:
        raise InputError(f'"{text}": write poly(age, 3), spline(age, df=4) or spline(age, knots=[25, 40, 60]).')
    degree = _whole(options.get("degree", "3"), 10)
    if call[1] == "poly":
        return Piece(text, variable, "poly", formula, degree)
    knots = sorted({number(knot) for knot in options.get("knots", "").strip("c[]()").split(",") if knot.strip()})
    df = _whole(options["df"], 100) if "df" in options else None
    return Piece(text, variable, "spline", formula, degree, _SPLINES[call[1]], tuple(knots), df)


def _options(arguments: list[str], first: str) -> dict[str, str]:
    """`name=value` arguments. A bare list is the knots, and a bare number is `first`."""
    pairs = [argument.rpartition("=") for argument in arguments]
    options = {name.strip() or ("knots" if value.startswith("[") else first): value.strip() for name, _, value in pairs}
    return options if len(options) == len(arguments) else {}


def _whole(text: str, most: int) -> int:
    if not text.isdecimal() or not 1 <= int(text[:9]) <= most:
        raise InputError(f'"{text}" must be a whole number from 1 to {most}.')
    return int(text)
