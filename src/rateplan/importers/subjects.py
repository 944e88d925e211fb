"""What the start of a coefficient's name stands for: a variable's levels, or columns computed from it."""

import math
import operator
import re
from dataclasses import dataclass, field, replace

import numpy as np

from rateplan.errors import InputError, suggest
from rateplan.importers.bases import BASES, Columns, basis_columns
from rateplan.importers.calls import Call, is_true, items, numbers, parse_call, unquoted
from rateplan.plan.atoms import Atom, Contrast, Expression, Level, level_amounts
from rateplan.plan.decimals import spell
from rateplan.plan.expressions import parse_expression
from rateplan.plan.variables import Banded, Categorical, Continuous, Variable

MOST_STEPS = 20  # wrappers and derived columns inside one another
FACTOR_CALLS = ("factor", "as.factor", "ordered", "as.ordered", "as.character", "relevel", "fct_relevel", "C")
_TRANSPARENT = ("", "I", "Q")
_COMPARISON = re.compile(r"(`[^`]+`|[^<>=!%&|`]+?) *(>=|<=|==|!=|>|<|%in%) *([^<>=&|]+)")
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_CONTRASTS = {
    "treatment": "treatment|dummy|ref|reference|sas|glm",
    "sum": "sum|effect|effects|deviation",
    "helmert": "helmert",
    "poly": "poly|polynomial|ordered",
}


@dataclass(frozen=True)
class Factor:
    """A variable taken by its levels."""

    variable: str
    contrast: str | None = None  # where the name shows it
    labels: dict[str, str] = field(default_factory=dict)  # the tool's own names for the levels
    order: tuple[str, ...] = ()  # where the name shows it


Subject = Factor | Columns


def contrast_name(text: str) -> str:
    """One of treatment, sum, helmert and poly."""
    bare = re.sub(r"^(contr\.|param ?= ?)", "", unquoted(text).casefold())
    for name, spellings in _CONTRASTS.items():
        if re.fullmatch(rf"({spellings})(\(\))?", bare) or (
            re.match(r"(treatment|sum)\(", bare) and bare.startswith(name)
        ):
            return name
    raise InputError(f'the contrast "{text}" cannot be read. {suggest(text, _CONTRASTS, "contrasts")}')


class Subjects:
    """Reads names and calls against the spec's variables, and adds the bands that an export makes of an amount."""

    def __init__(self, variables: dict[str, Variable], derived: dict[str, str]) -> None:
        self.variables = dict(variables)
        self.derived = {_squeezed(unquoted(name)): text for name, text in derived.items()}
        self.names: dict[str, list[str]] = {name.casefold(): [] for name in derived}  # by every spelling
        for name, variable in variables.items():
            by_column = isinstance(variable, Categorical) or not variable.mapping
            for text in {name, variable.column if by_column else name}:
                for spelling in {text, re.sub(r"\W", ".", text), re.sub(r"\W", "_", text)}:
                    self.names.setdefault(spelling.casefold(), []).append(name)

    def named(self, text: str) -> list[Variable]:
        """The variables that go by this name or read this column, with an exact name first."""
        names = sorted(dict.fromkeys(self.names.get(text.casefold(), [])), key=lambda name: name != text)
        return [self.variables[name] for name in names]

    def is_derived(self, text: str) -> bool:
        return _squeezed(text) in self.derived

    def read(self, text: str, inside: tuple[str, ...] = ()) -> list[Subject]:
        """What the text may stand for, likeliest first. `inside` holds the texts that led to it."""
        if len(inside) > MOST_STEPS:
            raise InputError(f"it nests over {MOST_STEPS} deep.")
        bare, deeper = unquoted(text), (*inside, unquoted(text))
        if self.is_derived(bare) and bare not in inside:
            return self.read(self.derived[_squeezed(bare)].strip(), deeper)
        if variables := self.named(bare):
            return [subject for variable in variables for subject in _uses(variable)]
        call = parse_call(text)
        if call and call.arguments and (subjects := self._call(text, call, deeper)):
            return subjects
        if comparison := _COMPARISON.fullmatch(text):
            return [self._comparison(comparison[1], comparison[2], comparison[3], deeper)]
        name, formula = parse_expression(text) if bare == text else (bare, "x")
        if formula == "x" and name == bare:
            raise InputError(
                f'"{name}" is not a variable. {suggest(name, self.variables, "variables")} '
                f"If it was computed before the fit, add `derived: {{{name}: ...}}`."
            )
        x = self.amount(f"`{name}`", deeper)
        inner = x.formula if x.formula == "x" else f"({x.formula})"
        return [{"": Expression(x.variable, re.sub(r"\bx\b", inner, formula))}]

    def amount(self, text: str, inside: tuple[str, ...] = ()) -> Expression:
        name = unquoted(text)
        for subject in self.read(text, inside):
            if isinstance(subject, dict) and isinstance(x := subject.get(""), Expression):
                return x
        raise InputError(
            f"the export takes {name} as an amount, but the spec gives it levels or bands. Give it a `range:`, "
            f"or add the variable `{name}_amount: {{column: {name}, range: [LOW, HIGH]}}`."
        )

    def _call(self, text: str, call: Call, inside: tuple[str, ...]) -> list[Subject]:
        first = call.arguments[0]
        if call.function in _TRANSPARENT and len(call.arguments) == 1 and not call.keywords:
            return self.read(first, inside)
        if call.function in ("as.numeric", "as.integer") and _COMPARISON.fullmatch(first):
            return self.read(first, inside)
        if call.function in FACTOR_CALLS:
            return self._factors(call, inside)
        if call.function == "cut":
            return [self._cut(call, inside)]
        if call.function == "log" and "base" in call.keywords:
            return self.read(f"log({first}, {call.keywords['base']})", inside)
        return [basis_columns(text, call, self.amount(first, inside))] if call.function in BASES else []

    def _factors(self, call: Call, inside: tuple[str, ...]) -> list[Subject]:
        name = unquoted(call.arguments[0])
        found = [each for each in self.read(call.arguments[0], inside) if isinstance(each, Factor) or "true" in each]
        if not found:
            raise InputError(
                f"the export takes {name} by its levels, but the spec gives it a range. Give it `levels:`, "
                f"or add the variable `{name}_level: {{column: {name}, levels: [...]}}`."
            )
        if "labels" in call.keywords:
            raise InputError("its levels are renamed inside the formula. Say what each row is under `terms:`.")
        stated = call.get(1, "contr", "contrast", "contrasts") if call.function == "C" else None
        rebased = "relevel" in call.function or "base" in call.keywords
        listed = call.get(99 if call.function == "C" or rebased else 1, "levels") or ""
        order = tuple(items(listed)) if listed.startswith(("c(", "[")) else ()
        shown = contrast_name(stated) if stated else "releveled" if rebased else None
        return [
            replace(each, contrast=shown or each.contrast, order=order or each.order)
            if isinstance(each, Factor)
            else each
            for each in found
        ]

    def _cut(self, call: Call, inside: tuple[str, ...]) -> Factor:
        breaks = numbers(call.get(1, "breaks", "bins") or "")
        if len(breaks) < 3 or not (np.diff(breaks) > 0).all():
            raise InputError("cut() needs its breaks as rising numbers. Under `derived:`, write the call with them.")
        right = is_true(call.keywords.get("right", "TRUE"))
        bands = self._bands(self._source(call.arguments[0], inside), breaks[:-1], right, "band")
        labels = items(call.keywords.get("labels", "c()"))
        labels = [str(at + 1) for at in range(len(bands.levels))] if labels in (["FALSE"], ["F"]) else labels
        return Factor(bands.name, labels=dict(zip(labels, bands.levels, strict=False)))

    def _source(self, text: str, inside: tuple[str, ...]) -> Variable:
        """The variable that is compared or cut."""
        subject = self.read(text, inside)[0]
        x = Expression(subject.variable) if isinstance(subject, Factor) else subject.get("")
        if not isinstance(x, Expression) or x.formula != "x":
            raise InputError(f"only a variable itself can be cut or compared, not {text}. Restate it under `derived:`.")
        return self.variables[x.variable]

    def _comparison(self, left: str, sign: str, right: str, inside: tuple[str, ...]) -> Columns:
        source = self._source(left.strip(), inside)
        if sign in _TESTS and not isinstance(source, Categorical):
            edge = [*numbers(right), math.nan][0]
            if not math.isfinite(edge):
                raise InputError(f'"{right}" is not a number.')
            source = self._bands(source, [-math.inf, edge], sign in (">", "<="), "step")
            holds = [sign[0] == "<", sign[0] == ">"]
        elif not isinstance(source, Categorical):
            raise InputError(f"`{sign}` needs a variable with levels, and {source.name} is an amount.")
        elif sign in _TESTS:
            holds = list(_TESTS[sign](level_amounts(source), [*numbers(right), math.nan][0]))
        else:
            chosen = {source.key(item) for item in items(right)}
            holds = [(level in chosen) == (sign != "!=") for level in source.levels]
        true, false = (_indicator(source, [each == wanted for each in holds]) for wanted in (True, False))
        return {"": true, "true": true, "false": false}

    def _bands(self, source: Variable, edges: list[float], right: bool, suffix: str) -> Banded:
        """The spec's variable with these bands, or else a new one on the same column."""
        for each in self.variables.values():
            alike = each.column == source.column and each.mapping == source.mapping
            if alike and isinstance(each, Banded) and list(each.edges[1:]) == edges[1:]:
                if (each.closed == "right") == right:
                    return each
                if each is source and suffix == "band":
                    raise wrong_side(each)
        if isinstance(source, Categorical) and source.mapping:
            raise InputError(f"{source.name} is grouped in the spec, so it cannot be cut. Give it `bands:`.")
        names = (f"{source.name}_{suffix}{count if count > 1 else ''}" for count in range(1, len(self.variables) + 2))
        name = next(name for name in names if name not in self.variables)
        shared = {key: getattr(source, key) for key in ("column", "rated", "mapping", "unknown", "missing")}
        levels, title = tuple(map(spell, edges)), f"{source.title} {suffix}"
        bands = Banded(name=name, title=title, levels=levels, base="", closed="right" if right else "left", **shared)
        base = level_amounts(source)[source.positions[source.base]] if isinstance(source, Categorical) else source.base
        inside_base = np.nextafter(float(base), math.inf) if getattr(source, "closed", "") == "right" else float(base)
        self.variables[name] = bands = replace(bands, base=levels[bands.band(np.array([inside_base]))[0]])
        return bands


def wrong_side(bands: Banded) -> InputError:
    side = "left" if bands.closed == "right" else "right"
    return InputError(f"the export's bands are closed on the {side}. Put `closed: {side}` under {bands.name}.")


def _squeezed(text: str) -> str:
    return text.replace(" ", "").casefold()


def _indicator(variable: Categorical | Banded, holds: list[bool]) -> Atom:
    if sum(holds) == 1:
        return Level(variable.name, variable.levels[holds.index(True)])
    return Contrast(variable.name, tuple(map(float, holds)))


def _uses(variable: Variable) -> list[Subject]:
    """An amount is a column, levels are a factor, and levels that are numbers or true and false may be either."""
    if isinstance(variable, Continuous):
        return [{"": Expression(variable.name)}]
    factor = Factor(variable.name)
    if isinstance(variable, Categorical) and sorted(map(str.casefold, variable.levels)) == ["false", "true"]:
        return [factor, {"": Level(variable.name, variable.key("true"))}]
    numeric = isinstance(variable, Categorical) and all(re.fullmatch(r"-?\d+\.?\d*", each) for each in variable.levels)
    return [factor, {"": Expression(variable.name)}] if numeric else [factor]
