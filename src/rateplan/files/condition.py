"""The simple comparisons of `where:` and `holdout:`. They are parsed, never evaluated as Python."""

import ast
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rateplan.errors import InputError
from rateplan.files.cells import dates_of, loosely, parse_number
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows

MOST_CHARACTERS = 20_000
MOST_DEPTH = 50
EXAMPLES = 'Write comparisons such as year >= 2020 and state in ["WI", "MN"], or `policy id` is not missing.'

Mask = NDArray[np.bool_]
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_TOKEN = re.compile(
    rf"""`[^`]+` | "[^"]*" | '[^']*' | (?: (?P<keyword>and|or|not|in|is|missing)
    | (?P<text>{_ISO_DATE}|true|false|0\d+) | (?P<number>-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d\d?)?%?) ) (?![\w.])
    | [\w\#][\w.\#]*""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class _Operand:
    kind: str  # column, text or number
    text: str

    @property
    def day(self) -> int | None:
        dates = dates_of(self.text) if self.kind == "text" and re.fullmatch(_ISO_DATE, self.text) else None
        return min(dates).toordinal() if dates else None


@dataclass(frozen=True)
class Condition:
    """`tree` refers to each operand by its position, since Python would respell `01` and refuse `class`."""

    text: str
    tree: ast.expr
    operands: tuple[_Operand, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(operand.text for operand in self.operands if operand.kind == "column"))

    def holds(self, rows: Rows) -> Mask:
        """Which rows meet the condition. A row that cannot be judged is an error."""
        judge = _Judge(self.operands, rows, Faults())
        met = judge.meeting(self.tree, np.ones(len(rows), dtype=np.bool_))
        judge.faults.raise_any()
        return met


def parse_condition(text: str) -> Condition:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the condition is over the limit of {MOST_CHARACTERS:,} characters. Use a column.")
    operands: list[_Operand] = []

    def placeholder(token: re.Match[str]) -> str:
        if token["keyword"]:
            return token[0].lower()
        kind = token.lastgroup or ("text" if token[0][0] in "'\"" else "column")
        operands.append(_Operand(kind, token[0][1:-1] if token[0][0] in "`'\"" else token[0]))
        return f" {len(operands) - 1} "

    if re.search(r"(?<![\w.])\d{1,3},0\d\d\b", re.sub(r"\".*?\"|'.*?'", "", text)):
        raise InputError(f"{text[:200]} is ambiguous. Write 1000 for 1,000, and a space after a list's commas.")
    skeleton = _TOKEN.sub(placeholder, text)
    for left, right in re.findall(r" (\d+) +[=!]= +(\d+) ", skeleton):
        first, second = operands[int(left)], operands[int(right)]
        if first.kind == second.kind == "column" and f"`{second.text}`" not in text:
            raise InputError(
                f'{text[:200]} is ambiguous. Write "{second.text}" for text, or `{second.text}` for a column.'
            )
    if re.search(r"(?<![=!<>])=(?![=<>])", skeleton):
        raise InputError(f"{text[:200]} has a single =. Write == to compare.")
    try:
        tree = ast.parse(f"({skeleton})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    if tree is None or not _is_simple(tree, tuple(operands), MOST_DEPTH):
        raise InputError(f"{text[:200]} is not a simple comparison. {EXAMPLES}")
    return Condition(text, tree, tuple(operands))


Link = tuple[list[_Operand], ast.cmpop, list[_Operand]]


def _links(node: ast.Compare, operands: tuple[_Operand, ...]) -> Iterator[Link]:
    """Each comparison of a chain. A side is one operand, or a list of them, and empty if it is neither."""
    sides = []
    for side in [node.left, *node.comparators]:
        items = side.elts if isinstance(side, ast.List | ast.Tuple | ast.Set) else [side]
        places = [item.value for item in items if isinstance(item, ast.Constant)]
        found = [operands[place] for place in places if isinstance(place, int)]
        sides.append(found if len(found) == len(items) else [])
    return zip(sides, node.ops, sides[1:], strict=False)


def _is_simple(node: ast.expr, operands: tuple[_Operand, ...], depth: int) -> bool:
    match node:
        case ast.BoolOp(values=parts):
            return depth > 0 and all(_is_simple(part, operands, depth - 1) for part in parts)
        case ast.UnaryOp(op=ast.Not(), operand=part):
            return depth > 0 and _is_simple(part, operands, depth - 1)
        case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[ast.Name()]):
            return [operand.kind for operand in next(_links(node, operands))[0]] == ["column"]
    return isinstance(node, ast.Compare) and all(_is_comparison(*link) for link in _links(node, operands))


def _is_comparison(left: list[_Operand], sign: ast.cmpop, right: list[_Operand]) -> bool:
    is_column = [operand.kind == "column" for operand in left + right]
    if len(left) != 1 or not right or isinstance(sign, ast.Is | ast.IsNot):
        return False
    if isinstance(sign, ast.In | ast.NotIn):
        return is_column[0] and not any(is_column[1:])
    return len(right) == 1 and any(is_column)


@dataclass(frozen=True)
class _Judge:
    """Each part is asked only about the rows that earlier parts left open, and blames no others."""

    operands: tuple[_Operand, ...]
    rows: Rows
    faults: Faults

    def meeting(self, node: ast.expr, asked: Mask) -> Mask:
        met = asked
        match node:
            case ast.UnaryOp(operand=part):
                met = asked & ~self.meeting(part, asked)
            case ast.BoolOp(op=ast.And(), values=parts):
                for part in parts:
                    met = self.meeting(part, met)
            case ast.BoolOp(values=parts):
                met = np.zeros_like(asked)
                for part in parts:
                    met |= self.meeting(part, asked & ~met)
            case ast.Compare():
                for left, sign, right in _links(node, self.operands):
                    is_negated = isinstance(sign, ast.IsNot | ast.NotEq | ast.NotIn)
                    met = met & (self._compare(left[0], sign, right, met) ^ is_negated)
        return met

    def _compare(self, left: _Operand, sign: ast.cmpop, right: list[_Operand], asked: Mask) -> Mask:
        if not right:
            return self.rows.blank(left.text)
        if type(sign) in _ORDERS or left.kind == right[0].kind:
            by_date = bool(left.day or right[0].day)
            amounts = [self._amounts(side, by_date, asked) for side in (left, right[0])]
            return np.asarray(_ORDERS.get(type(sign), operator.eq)(*amounts))
        name, values = (left.text, right) if left.kind == "column" else (right[0].text, [left])
        if all(value.day for value in values):
            return np.isin(self._days(name, asked), [value.day or 0 for value in values])
        numbers = {parse_number(value.text) for value in values if value.kind == "number"}
        texts = [value.text for value in values if value.kind == "text"]
        return self._has_number(name, numbers, asked) | self._has_text(name, texts, asked)

    def _has_number(self, name: str, numbers: set[float | None], asked: Mask) -> Mask:
        """A cell that is no number is just unequal, unless another decimal mark would make it equal."""
        if not numbers:
            return np.zeros_like(asked)
        amounts = self.rows.numbers(name, Faults())
        unread = self.rows.take(np.isnan(amounts) & asked)
        codes, texts = unread.distinct(name)
        doubtful = [any(parse_number(text or "", mark) in numbers for mark in ".,") for text in texts]
        unread.numbers(name, self.faults, np.array(doubtful, dtype=np.bool_)[codes])
        return np.isin(amounts, np.array(list(numbers)))

    def _has_text(self, name: str, values: list[str], asked: Mask) -> Mask:
        """A cell may differ by case or as 01 does from 1, unless both spellings are in use."""
        if not values:
            return np.zeros_like(asked)
        codes, cells = self.rows.distinct(name)
        texts = [(cell or "").strip() for cell in cells]
        in_use = {texts[code] for code in np.flatnonzero(np.bincount(codes))}
        named = {operand.text for operand in self.operands if operand.kind == "text"}
        by_key = {_key(value, "."): value for value in values}
        near = [None if text in named else by_key.get(_key(text, self.rows.decimal)) for text in texts]
        for code, value in enumerate(near):
            if value in in_use:
                remedy = f'is nearly "{value}". List it too, or leave it out with !=.'
                self.faults.add(self.rows, asked & (codes == code), f'{name} "{texts[code]}"', remedy)
        fits = [text in values or value is not None for text, value in zip(texts, near, strict=True)]
        return np.array(fits, dtype=np.bool_)[codes]

    def _amounts(self, side: _Operand, by_date: bool, asked: Mask) -> NDArray[np.float64] | float:
        if side.kind != "column":
            amount = side.day or parse_number(side.text)
            if amount is None:
                raise InputError(f'"{side.text}" has no order. Compare with a number, or a date: 2026-01-31.')
            return amount
        name = side.text
        amounts = self._days(name, asked) if by_date else self.rows.numbers(name, self.faults, asked)
        if np.isnan(amounts).any():
            remedy = f"cannot be compared. Fill it in, or start the condition with: {name} is not missing and"
            self.faults.add(self.rows, asked & self.rows.blank(name), f"missing {name}", remedy)
        return amounts

    def _days(self, name: str, asked: Mask) -> NDArray[np.float64]:
        codes, texts = self.rows.distinct(name)
        readings = [dates_of(text or "") for text in texts]
        days = np.array([min(dates).toordinal() if len(dates) == 1 else np.nan for dates in readings])[codes]
        bad = np.isnan(days) & asked & ~self.rows.blank(name)
        if bad.any():
            remedy = "is no date, or is ambiguous (day or month first). Save dates as 2026-01-31."
            self.faults.add(self.rows, bad, f'{name} such as "{texts[codes[bad][0]]}"', remedy)
        return days


def _key(text: str, decimal: str) -> float | str:
    number = parse_number(text, decimal)
    return loosely(text) if number is None else number
