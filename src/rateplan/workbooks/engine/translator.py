"""A checked formula as a spreadsheet formula that decides as exact arithmetic does.

A float's error matters only at a decision: a rounding tie, a comparison, or a divisor of zero. There, a number within
a hair of the mark is taken to be on it. The hair goes by the number's size, which after a subtraction is that of the
terms, since their errors stay when their digits cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

from rateplan.files.cells import parse_number
from rateplan.formulas.tree import Apply, Date, Expr, Name, Number, Text, Truth
from rateplan.workbooks.engine.typed_values import TypedValue
from rateplan.workbooks.engine.workings import DAY_ZERO, Workings, bracketed, numeral

HAIR = "2E-14"  # relative; about twice the most that a product of 50 floats can be off


@dataclass(frozen=True)
class Term:
    """A spreadsheet formula, and what is known of its value."""

    formula: str
    is_printed: bool = False  # its float is the nearest to its exact number, or it is no number
    size: str | None = None  # the formula of the size that its error goes by, if that may be above its own
    levels: tuple[str, ...] | None = None  # of text: all that it can be, or () if that is not known
    key: str = ""  # of a variable: its level's position from 1, or the amount at which its curves are read
    level: str = ""  # of a discrete variable: the name of its level or band

    @property
    def magnitude(self) -> str:
        return f"ABS({self.formula})" if self.size is None else bracketed(self.size)

    @property
    def zeroed(self) -> str:
        """The formula, with 0 where its terms cancel."""
        if self.size is None:
            return self.formula
        return f"IF(ABS({self.formula})<={HAIR}*{self.magnitude},0,{self.formula})"

    @property
    def denoised(self) -> str:
        """The formula to 13 digits of its size, so that it equals any printed number that it exactly is."""
        if self.is_printed:
            return self.formula
        return f"ROUND({self.formula},12-INT(LOG10(MAX({self.magnitude},1E-9))))"


def rounded(term: Term, places: int) -> Term:
    """ROUND takes a half away from zero, but a float may fall just short of the half that it stands for."""
    if term.size is None:
        nudged = f"{bracketed(term.formula)}*(1+{HAIR})"
    else:
        nudged = f"{term.formula}+SIGN({term.formula})*{HAIR}*{term.magnitude}"
    return Term(f"ROUND({nudged},{places})", is_printed=True)


@dataclass(frozen=True)
class Translator:
    workings: Workings
    named: Callable[[str], Term]

    def __call__(self, expr: Expr) -> Term:
        match expr:
            case Name(name):
                return self.named(name)
            case Number():
                return Term(numeral(float(expr.value)), is_printed=True)
            case Date(text):
                return Term(str(date.fromisoformat(text).toordinal() - DAY_ZERO), is_printed=True)
            case Text(text):
                return Term(self.workings.text(text), is_printed=True, levels=(text,))
            case Truth(text):
                return Term(text.upper(), is_printed=True)
        return self._applied(expr, [self.short(self(argument)) for argument in expr.arguments])

    def short(self, term: Term) -> Term:
        """The term, fit to be a part of another."""
        size = None if term.size is None else self.workings.short(term.size)
        return replace(term, formula=self.workings.short(term.formula), size=size)

    def _applied(self, expr: Apply, terms: list[Term]) -> Term:
        first = terms[0]
        match expr.operator:
            case "+":
                return self._sum(terms)
            case "neg":
                return _negated(first)
            case "*":
                return self._product(terms)
            case "/":
                return _quotient(first, terms[1])
            case "^":
                return self._power(first, terms[1])
            case "log" | "exp" | "sqrt":
                return self._function(expr.operator, first)
            case "abs":
                return replace(first, formula=f"ABS({first.formula})")
            case "min" | "max":
                return self._extreme(expr.operator.upper(), terms)
            case "round":
                return rounded(first, int(terms[1].formula))
            case "floor":
                return _floor(first)
            case "ceil":
                return _negated(_floor(_negated(first)))
            case "if":
                return _choice(*terms)
            case "level":
                return Term(first.level, is_printed=True, levels=())
            case "amount":
                return first
            case "number":
                return Term(self._spelled_number(first), is_printed=True)
            case "year" | "years" | "days":
                return Term(_of_dates(expr.operator, [term.formula for term in terms]), is_printed=True)
        return Term(self._test(expr.operator, terms), is_printed=True)

    def _test(self, operator: str, terms: list[Term]) -> str:
        first, *rest = terms
        match operator:
            case "not":
                return f"NOT({first.formula})"
            case "and" | "or":
                return self._in_turn(operator, terms)
            case "is":
                return self.workings.joined([f"EXACT({first.formula},{each.formula})" for each in rest], ",", "OR")
        return self._compared(operator.replace("==", "="), first, rest[0])

    def _sum(self, terms: list[Term]) -> Term:
        formula = self.workings.joined([term.formula for term in terms], "+")
        return Term(formula, size=self.workings.joined([term.magnitude for term in terms], "+"))

    def _product(self, terms: list[Term]) -> Term:
        formula = self.workings.joined([bracketed(term.formula) for term in terms], "*")
        if all(term.size is None for term in terms):
            return Term(formula)
        return Term(formula, size=self.workings.joined([term.magnitude for term in terms], "*"))

    def _extreme(self, function: str, terms: list[Term]) -> Term:
        formula = self.workings.joined([term.formula for term in terms], ",", function)
        if all(term.size is None for term in terms):
            return Term(formula, is_printed=all(term.is_printed for term in terms))
        return Term(formula, size=self.workings.joined([term.magnitude for term in terms], ",", "MAX"))

    def _power(self, base: Term, exponent: Term) -> Term:
        """Spreadsheet programs differ on 0 to the power of 0, and on the roots of a negative number."""
        number = self.workings.cell(base.zeroed)
        tidy = self.workings.cell(exponent.denoised)
        of_negative = f"IF({tidy}=INT({tidy}),POWER({number},{tidy}),#NUM!)"
        of_others = f"IF({tidy}=0,1,POWER({number},{exponent.formula}))"
        power = self.workings.cell(f"IF({number}<0,{of_negative},{of_others})")
        if base.size is None:
            return Term(power)
        return Term(power, size=f"MAX(ABS({power}),IFERROR(POWER({base.size},{exponent.formula}),0))")

    def _function(self, name: str, argument: Term) -> Term:
        """A log near zero keeps the error of its argument."""
        result = self.workings.cell(f"{'LN' if name == 'log' else name.upper()}({argument.zeroed})")
        return Term(result, size=f"MAX(ABS({result}),1)")

    def _in_turn(self, word: str, tests: list[Term]) -> str:
        """AND and OR would pass on an error from a later test, even after an earlier one has settled the matter."""
        formula = tests[0].formula
        for test in tests[1:]:
            earlier = self.workings.short(formula)
            formula = f"IF({earlier},{test.formula},FALSE)" if word == "and" else f"IF({earlier},TRUE,{test.formula})"
        return formula

    def _compared(self, sign: str, left: Term, right: Term) -> str:
        if left.levels is not None:
            return self._is_same_text(left, right)
        if left.is_printed and right.is_printed:
            return f"{bracketed(left.formula)}{sign}{bracketed(right.formula)}"
        return f"{self.short(self._sum([left, _negated(right)])).zeroed}{sign}0"

    def _is_same_text(self, left: Term, right: Term) -> str:
        """A typed text in a spelling too rare for the Rater to tell is refused, unless the two are equal anyway."""
        values = [TypedValue(self.workings, side.formula) for side in (left, right)]
        is_same = f"EXACT({values[0].meaning},{values[1].meaning})"
        pairs = zip(values, (left, right), (right, left), strict=True)
        doubts = [value.may_equal(other.levels or ()) for value, side, other in pairs if not side.levels]
        return f"IF({is_same},TRUE,IF({self.workings.joined(doubts, ',', 'OR')},NA(),FALSE))" if doubts else is_same

    def _spelled_number(self, text: Term) -> str:
        """From a list, since VALUE reads `1,000` by the user's locale. A level typed in later is not listed."""
        levels = text.levels or ()
        numbers = self.workings.column([parse_number(level) for level in levels])
        value = TypedValue(self.workings, text.formula)
        return f"IF({value.search(levels)}>0,INDEX({numbers},{value.search(levels)}),{value.number})"


def _negated(term: Term) -> Term:
    return replace(term, formula=f"-{bracketed(term.formula)}")


def _quotient(above: Term, below: Term) -> Term:
    formula = f"{bracketed(above.formula)}/{bracketed(below.zeroed)}"
    if above.size is None and below.size is None:
        return Term(formula)
    return Term(formula, size=f"{above.magnitude}*{below.magnitude}/({below.formula})^2")


def _floor(term: Term) -> Term:
    nudged = term.formula if term.is_printed else f"{term.formula}+{HAIR}*{term.magnitude}"
    return Term(f"INT({nudged})", is_printed=True)


def _choice(test: Term, then: Term, otherwise: Term) -> Term:
    formula = f"IF({test.formula},{then.formula},{otherwise.formula})"
    if then.levels is not None and otherwise.levels is not None:
        return Term(formula, is_printed=True, levels=tuple(dict.fromkeys(then.levels + otherwise.levels)))
    if then.size is None and otherwise.size is None:
        return Term(formula, is_printed=then.is_printed and otherwise.is_printed)
    return Term(formula, size=f"IF({test.formula},{then.magnitude},{otherwise.magnitude})")


def _of_dates(function: str, dates: list[str]) -> str:
    if function == "year":
        return f"YEAR({dates[0]})"
    start, end = dates
    if function == "days":
        return f"{end}-{bracketed(start)}"
    is_short = f"MONTH({end})*32+DAY({end})<MONTH({start})*32+DAY({start})"
    return f"YEAR({end})-YEAR({start})-IF({is_short},1,0)"
