"""`where:` and `holdout:`: a formula on a table's own columns, whose types only the table can show."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rateplan.data.comparing import EXACT_DIGITS, Comparison, Equality, Membership, Operand, Order
from rateplan.errors import InputError, located
from rateplan.files.cells import is_padded
from rateplan.files.faults import Faults
from rateplan.files.rows import Mask, Rows
from rateplan.formulas.arithmetic import Floats
from rateplan.formulas.checking import Checked, check
from rateplan.formulas.evaluation import Evaluator
from rateplan.formulas.parser import parse
from rateplan.formulas.spelling import formula_text
from rateplan.formulas.tree import COMPARISONS, Apply, Date, Expr, Name, Number, Text, Truth, names_in, nodes
from rateplan.plan.inputs import Input
from rateplan.rating.columns import read_input

EXAMPLES = 'Write comparisons such as year >= 2020 and state in ["WI", "MN"], or `policy id` is not missing.'
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LOGIC = ("and", "or", "not")


@dataclass(frozen=True)
class Condition:
    text: str
    tree: Expr

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(names_in(self.tree))

    def holds(self, rows: Rows) -> Mask:
        """Which rows of a whole table meet the condition. A row that cannot be judged is an error."""
        judge = _Judge(self)
        faults = Faults()
        met = judge.batch(rows, faults)
        faults.raise_any()
        judge.conclude()
        return met

    def kept(self, batches: Iterable[Rows], *, is_whole: bool = True) -> Iterator[Rows]:
        """The rows of each batch that meet the condition. If the batches are a whole table, it is judged as one."""
        judge = _Judge(self)
        faults = Faults()
        for rows in batches:
            met = judge.batch(rows, faults)
            if not faults:
                yield rows if met.all() else rows.take(met)
        faults.raise_any()
        if is_whole:
            judge.conclude()


def parse_condition(text: str) -> Condition:
    condition = Condition(text, parse(text))
    _Judge(condition)  # refuses what cannot be judged
    return condition


class _Arithmetic:
    """A test that calculates, such as `paid / years > 100`. A column holds numbers, unless it stands for a date."""

    def __init__(self, test: Apply) -> None:
        self._text = formula_text(test)
        self._types: dict[str, Literal["number", "text", "date"]] = dict.fromkeys(names_in(test), "number")
        for node in (node for node in nodes(test) if isinstance(node, Apply)):
            names = [each.name for each in node.arguments if isinstance(each, Name)]
            if node.operator in ("year", "years", "days") or any(isinstance(each, Date) for each in node.arguments):
                self._types |= dict.fromkeys(names, "date")
            elif node.operator in ("==", "!=", "in") and any(isinstance(each, Text) for each in node.arguments):
                self._types |= dict.fromkeys(names, "text")
        with located(self._text[:200]):
            self._test = check(test, lambda name: Checked(Name(name), self._types[name]), "truth").expr

    def meeting(self, rows: Rows, asked: Mask, faults: Faults) -> Mask:
        columns = {
            name: read_input(Input(name=name, type=type, column=name), rows) for name, type in self._types.items()
        }
        values = Evaluator(columns.__getitem__, Floats(), self._text)(self._test)
        for (what, remedy), failed in values.failures.items():
            faults.add(rows, failed & asked, what, remedy)
        return np.broadcast_to(values.array, len(rows))

    def conclude(self) -> None:
        """Each row has been judged on its own."""


class _Judge:
    """Each part is asked only about the rows that earlier parts left open, and blames no others."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._tests: dict[int, Comparison | _Arithmetic] = {}  # by the identity of their nodes
        operands = filter(None, map(_operand, nodes(condition.tree)))
        self._named = {operand.text for operand in operands if operand.kind == "text"}
        self._prepare(condition.tree)

    def batch(self, rows: Rows, faults: Faults) -> Mask:
        return self._meeting(self._condition.tree, rows, np.ones(len(rows), dtype=np.bool_), faults)

    def conclude(self) -> None:
        for test in self._tests.values():
            test.conclude()

    def _prepare(self, node: Expr) -> None:
        if not isinstance(node, Apply) or node.operator not in (*_LOGIC, *COMPARISONS, "in", "missing"):
            self._refuse()
        elif node.operator in _LOGIC:
            for part in node.arguments:
                self._prepare(part)
        elif not names_in(node) or (node.operator == "missing" and not isinstance(node.arguments[0], Name)):
            self._refuse()
        elif node.operator != "missing":
            self._tests[id(node)] = self._test(node)

    def _refuse(self) -> None:
        raise InputError(f"{self._condition.text[:200]} is not a comparison of columns. {EXAMPLES}")

    def _test(self, node: Apply) -> Comparison | _Arithmetic:
        operands = [operand for each in node.arguments if (operand := _operand(each))]
        if len(operands) < len(node.arguments):
            return _Arithmetic(node)
        left, *right = operands
        if node.operator in _ORDERS:
            return Order(left, _ORDERS[node.operator], right[0])
        if node.operator == "in" and (left.kind != "column" or any(each.kind == "column" for each in right)):
            self._refuse()
        if left.kind != "column":
            return Membership(right[0].text, [left], self._named)
        other = node.arguments[1]
        if not isinstance(other, Name):
            return Membership(left.text, right, self._named)
        if not other.is_quoted:
            choices = f'Write "{other.name}" for text, or `{other.name}` for a column.'
            raise InputError(f"{self._condition.text[:200]} is ambiguous. {choices}")
        return Equality(left.text, other.name)

    def _meeting(self, node: Expr, rows: Rows, asked: Mask, faults: Faults) -> Mask:
        met = asked
        match node:
            case Apply("not", (part,)):
                met = asked & ~self._meeting(part, rows, asked, faults)
            case Apply("and", parts):
                for part in parts:
                    met = self._meeting(part, rows, met, faults)
            case Apply("or", parts):
                met = np.zeros_like(asked)
                for part in parts:
                    met |= self._meeting(part, rows, asked & ~met, faults)
            case Apply("missing", (Name(column),)):
                met = asked & rows.blank(column)
            case Apply(sign):
                test = self._tests[id(node)]
                is_negated = sign == "!=" and not isinstance(test, _Arithmetic)
                met = asked & (test.meeting(rows, asked, faults) ^ is_negated)
        return met


def _operand(expr: Expr) -> Operand | None:
    """A column or a constant. Leading zeros and very long digits mark a code, which is compared as text."""
    match expr:
        case Name(name):
            return Operand("column", name)
        case Truth(text):
            return Operand("truth", text)
        case Text(text) | Date(text):
            return Operand("text", text)
        case Number(text, rivals):
            is_code = text.isdecimal() and (is_padded(text) or len(text) > EXACT_DIGITS)
            return Operand("text", text) if is_code else Operand("number", text, rivals)
        case Apply("neg", (Number(text),)):
            return Operand("number", f"-{text}")
    return None
