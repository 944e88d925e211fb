"""Formulas in words, with titles in the place of names.

Every part that is more than a title or a number stands in brackets, so a reader needs no rules of precedence.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rateplan.documents.names import line_titles, phrase
from rateplan.files.matching import Matcher
from rateplan.formulas.checking import SHORTHANDS
from rateplan.formulas.parser import parse
from rateplan.formulas.spelling import formula_text
from rateplan.formulas.tree import COMPARISONS, Apply, Date, Expr, Name, Number, Text, Truth, substituted
from rateplan.plan.compiler import SECTIONS
from rateplan.plan.coverage import Coverage
from rateplan.plan.lines import Line, line_name
from rateplan.plan.plan import Plan
from rateplan.tables.commas import are_round_amounts

MAX_UNGROUPED = 9999  # so that a year or a class code has no comma
MAX_PLAIN_TERMS = 2  # a longer sum of conditional terms is set out as a list
PATTERNS = {
    "neg": "−{}",
    "^": "{} to the power of {}",
    "abs": "{} without its sign",
    "floor": "{} rounded down to a whole number",
    "ceil": "{} rounded up to a whole number",
    "sqrt": "the square root of {}",
    "log": "the natural logarithm of {}",
    "exp": "the exponential of {}",
    "year": "the year of {}",
    "years": "the whole years from {} to {}",
    "days": "the days from {} to {}",
}
EXTREMES = {  # of two numbers, of more, of two dates, and of more
    "min": ("lesser", "least", "earlier", "earliest"),
    "max": ("greater", "greatest", "later", "latest"),
}
ORDERINGS = {  # of numbers, and of dates
    "<": ("is less than", "is before"),
    "<=": ("is at most", "is on or before"),
    ">": ("is more than", "is after"),
    ">=": ("is at least", "is on or after"),
}
# A title with any of these could be taken for a part of the formula, so it stands in quotes.
BLURRING = re.compile(r"[,;:()+×÷−]|\b(?:and|or|is|if|then|otherwise|rounded)\b|^[\W\d]")


def formula_words(plan: Plan, text: str) -> str:
    """A formula or a condition of the plan, such as `the greater of (Fire + Wind) and Minimum premium`."""
    return Wording(plan).words(parse(text))


def number_words(text: str) -> str:
    """A number as it was typed, with commas in a long or a round one."""
    number = Number(text)
    is_amount = abs(number.value) > MAX_UNGROUPED or are_round_amounts([text])
    if text.endswith("%") or text.startswith("0") or not is_amount:
        return text if "e" not in text.lower() else f"{number.value:f}"
    return f"{number.value:,f}"


def coverage_condition(plan: Plan, coverage: Coverage) -> str:
    """Where a risk has the coverage, such as `Flood is Yes`."""
    tests = plan.coverage_tests
    clauses = []
    for name, levels in coverage.when.items():
        variable = plan.variables[name]
        if name in tests:
            clauses.append(Wording(plan).words(tests[name]))
        else:
            clauses.append(f"{variable.title} is {phrase(map(variable.label, levels), 'or')}")
    return phrase(clauses)


@dataclass(frozen=True)
class Wording:
    plan: Plan
    value_of: Callable[[Line], str | None] | None = None  # in a worked example, what stands in the place of a title

    @cached_property
    def titles(self) -> dict[str, str]:
        return line_titles(self.plan)

    def words(self, expr: Expr) -> str:
        match expr:
            case Number(text):
                return number_words(text)
            case Text(text):
                return f'"{text}"'
            case Date(text) | Truth(text):
                return text
            case Name():
                return self._name(expr)
        assert isinstance(expr, Apply)
        return self._application(expr)

    def operand(self, expr: Expr) -> str:
        """The words, in brackets unless they are one title or one value."""
        words = self.words(expr)
        is_single = not isinstance(_longhand(expr), Apply) and self._type(expr) != "truth"
        return words if is_single and not words.startswith("−") else f"({words})"

    def _line(self, expr: Expr) -> Line | None:
        if not isinstance(expr, Name):
            return None
        lines = self.plan.calculation.lines
        names = (line_name(kind, expr.name) for kind in SECTIONS)
        return next((lines[name] for name in names if name in lines), None)

    def _type(self, expr: Expr) -> str | None:
        """That of a name or a date, or of a choice among those."""
        while isinstance(expr, Apply) and expr.operator in ("min", "max", "if", "clip", "I"):
            expr = expr.arguments[-1]
        if line := self._line(expr):
            return line.type
        return "date" if isinstance(expr, Date) else None

    def _name(self, name: Name) -> str:
        line = self._line(name)
        if line is None:
            return name.name
        title = self.titles[line.name]
        if BLURRING.search(title):
            title = f"“{title}”"
        if line.type == "truth":
            return f"{title} is Yes"
        return (self.value_of and self.value_of(line)) or title

    def _application(self, expr: Apply) -> str:
        if (longhand := _longhand(expr)) is not expr:
            return self.words(longhand)
        first, *rest = expr.arguments
        match expr.operator:
            case "+":
                return self._sum(expr.arguments)
            case "*" | "/":
                runs_on = isinstance(first, Apply) and first.operator in ("*", "/")
                start = self.words(first) if runs_on else self.operand(first)
                return (" × " if expr.operator == "*" else " ÷ ").join([start, *map(self.operand, rest)])
            case "min" | "max":
                extreme = EXTREMES[expr.operator][2 * (self._type(expr) == "date") + (len(rest) > 1)]
                return f"the {extreme} of {phrase(map(self.operand, expr.arguments))}"
            case "round":
                return f"{self.operand(first)} rounded to {_unit(int(formula_text(rest[0])))}"
            case "if":
                return self._choice(first, *rest)
            case operator if operator in PATTERNS:
                return PATTERNS[operator].format(*map(self.operand, expr.arguments))
        return self._in_titles._condition(expr)

    @cached_property
    def _in_titles(self) -> "Wording":
        """A condition keeps its titles in a worked example, since `"Y" is "Y"` would tell nothing."""
        return self if self.value_of is None else replace(self, value_of=None)

    def _sum(self, terms: Sequence[Expr]) -> str:
        cases = [case for term in terms if (case := _amount_if(term))]
        if len(cases) == len(terms) and all(amount == Number("1") for amount, _ in cases):
            return f"the number of these that are true: {'; '.join(self._clause(test) for _, test in cases)}"
        if len(cases) == len(terms) > MAX_PLAIN_TERMS:
            listed = (f"{self.operand(amount)} if {self._clause(test)}" for amount, test in cases)
            return f"the sum of those that apply: {'; '.join(listed)}"
        parts = [self.operand(terms[0])]
        for term in terms[1:]:
            if isinstance(term, Apply) and term.operator == "neg":
                parts.append(f"− {self.operand(term.arguments[0])}")
            else:
                parts.append(f"+ {self.operand(term)}")
        return " ".join(parts)

    def _choice(self, test: Expr, then: Expr, otherwise: Expr) -> str:
        def branch(expr: Expr) -> str:
            return self.operand(expr) if _is_choice_or_list(expr) else self.words(expr)

        goes_on = isinstance(otherwise, Apply) and otherwise.operator == "if"
        last = self.words(otherwise) if goes_on else branch(otherwise)
        condition = self._in_titles.operand(test) if _is_choice_or_list(test) else self._in_titles.words(test)
        return f"if {condition}, then {branch(then)}; otherwise {last}"

    def _clause(self, test: Expr) -> str:
        """One test in a list."""
        return self._in_titles.words(test) if _is_plain(test) else self._in_titles.operand(test)

    def _condition(self, expr: Apply) -> str:
        first, *rest = expr.arguments
        match expr.operator, first:
            case "and" | "or", _:
                worded = self.words if all(map(_is_plain, expr.arguments)) else self.operand
                return f" {expr.operator} ".join(map(worded, expr.arguments))
            case "missing", _:
                return f"{self.operand(first)} is blank"
            case "not", Apply("missing", (subject,)):
                return f"{self.operand(subject)} is not blank"
            case "not", Apply("in" | "==", (subject, *choices)):
                return self._among(subject, choices, "is not", "is none of")
            case "not", _:
                return f"it is not true that {self.operand(first)}"
            case "==" | "in", _:
                return self._among(first, rest, "is", "is one of")
            case "!=", _:
                return self._among(first, rest, "is not", "is none of")
        ordering = ORDERINGS[expr.operator][self._type(first) == "date"]
        return f"{self.operand(first)} {ordering} {self.operand(rest[0])}"

    def _among(self, subject: Expr, choices: Sequence[Expr], of_one: str, of_several: str) -> str:
        """A level is spelled as the rate pages spell it, however the formula did."""
        line = self._line(subject)
        levels = Matcher(line.levels or ()) if line else Matcher(())
        spelled = []
        for choice in choices:
            level = levels.match(choice.text) if isinstance(choice, Text | Number | Truth) else None
            spelled.append(self.operand(choice if level is None else Text(level)))
        return f"{self.operand(subject)} {of_one if len(choices) == 1 else of_several} {phrase(spelled, 'or')}"


def _longhand(expr: Expr) -> Expr:
    """A shorthand such as `hinge(a, b)` as what it stands for. Anything else stays as it is."""
    if not isinstance(expr, Apply) or (expr.operator, len(expr.arguments)) not in SHORTHANDS:
        return expr
    shorthand = parse(SHORTHANDS[expr.operator, len(expr.arguments)])
    return _longhand(substituted(shorthand, lambda name: expr.arguments["abc".index(name)]))


def _amount_if(term: Expr) -> tuple[Expr, Expr] | None:
    """The amount and the test of a term that is otherwise 0."""
    match term:
        case Apply("if", (test, amount, Number("0"))):
            return amount, test
    return None


def _is_plain(test: Expr) -> bool:
    """Whether its words have no "and" or "or" of their own, so that it may go without brackets among other tests."""
    return not isinstance(test, Apply) or test.operator in (*COMPARISONS, "missing")


def _is_choice_or_list(expr: Expr) -> bool:
    """Whether its words may hold semicolons, and so need brackets inside a choice."""
    expr = _longhand(expr)
    if not isinstance(expr, Apply):
        return False
    return expr.operator == "if" or (expr.operator == "+" and all(map(_amount_if, expr.arguments)))


def _unit(places: int) -> str:
    if places > 0:
        return "1 decimal" if places == 1 else f"{places} decimals"
    return "a whole number" if places == 0 else f"the nearest {10**-places:,}"
