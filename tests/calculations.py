"""Random calculations, each with the premiums of a rater in exact fractions that shares no code with rateplan.

A formula is made together with a function that works it for one risk, so no parser is shared either. The numbers are
short and round, to make ties, edges and zeros common.
"""

import math
import operator
import random
from datetime import date, timedelta
from fractions import Fraction

import pandas as pd

CONSTANTS = ["1", "2", "3", "7", "10", "100", "0.5", "0.1", "0.3", "1.005", "1.15", "2.5", "10%", "7.5%", "31.14"]
AMOUNTS = ["0", "1", "3", "5", "10", "50", "100", "0.1", "0.2", "0.35", "2.5", "-4", "-0.5", "1050"]
FORMS = ["HO3", "HO?", "H*"]
EDGES = ["-inf", "0", "0.3", "2.5", "100"]
POINTS = {100_000: "0.700", 200_000: "1.000", 500_000: "1.901"}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
COMPARISONS["!="] = operator.ne
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Unrated(Exception):
    pass


def _no_value():
    raise Unrated


def exact(text):
    return Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)


def rounded(number, places):
    unit = Fraction(10) ** -places
    size = math.floor(abs(number) / unit + Fraction(1, 2)) * unit
    return -size if number < 0 else size


def whole_years(start, end):
    return end.year - start.year - ((end.month, end.day) < (start.month, start.day))


class Maker:
    """`rules` holds, for each name, the function that gives its value for a risk."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rules = {
            "a": lambda risk: exact(risk["a"] or _no_value()),
            "b": lambda risk: exact(risk["b"] or "2"),
        }

    def number(self, depth):
        kinds = (
            ["name", "name", "constant"] if depth == 0 else ["binary"] * 4 + ["round", "round", "call", "if", "date"]
        )
        return getattr(self, f"_{self.random.choice(kinds)}")(depth - 1)

    def _inner(self, depth):
        return self.number(self.random.randint(0, depth))

    def _name(self, _):
        name = self.random.choice(list(self.rules))
        return name, self.rules[name]

    def _constant(self, _):
        text = self.random.choice(CONSTANTS)
        return text, lambda risk: exact(text)

    def _binary(self, depth):
        sign = self.random.choice("++--***/")
        (left, f), (right, g) = self._inner(depth), self._inner(depth)
        return f"({left} {sign} {right})", lambda risk: ARITHMETIC[sign](f(risk), g(risk))

    def _round(self, depth):
        places = self.random.choice([-1, 0, 0, 1, 2])
        text, f = self._inner(depth)
        return f"round({text}, {places})", lambda risk: rounded(f(risk), places)

    def _call(self, depth):
        name, function = self.random.choice(
            [("min", min), ("max", max), ("abs", abs), ("floor", math.floor), ("ceil", math.ceil)]
        )
        parts = [self._inner(depth) for _ in range(2 if name in ("min", "max") else 1)]
        text = f"{name}({', '.join(text for text, _ in parts)})"
        return text, lambda risk: Fraction(function(*(f(risk) for _, f in parts)))

    def _if(self, depth):
        (test, holds), (then, f), (otherwise, g) = self.truth(depth), self._inner(depth), self._inner(depth)
        return f"if({test}, {then}, {otherwise})", lambda risk: f(risk) if holds(risk) else g(risk)

    def _date(self, _):
        end = date(2027, 2, 28)
        text, rule = self.random.choice(
            [
                ("years(since, 2027-02-28)", lambda day: whole_years(day, end)),
                ("days(since, 2027-02-28)", lambda day: (end - day).days),
                ("(2027 - year(since))", lambda day: 2027 - day.year),
            ]
        )
        return text, lambda risk: Fraction(rule(date.fromisoformat(risk["since"])))

    def truth(self, depth):
        kind = self.random.choice(["compare"] * 4 + ["level", "missing"] + ["and", "or", "not"] * (depth > 0))
        if kind == "compare":
            sign = self.random.choice(list(COMPARISONS))
            (left, f), (right, g) = self._inner(depth), self._inner(depth)
            return f"{left} {sign} {right}", lambda risk: COMPARISONS[sign](f(risk), g(risk))
        if kind == "level":
            levels = self.random.sample(FORMS, self.random.randint(1, 2))
            listed = ", ".join(f'"{level}"' for level in levels)
            return f"form in [{listed}]", lambda risk: risk["form"] in levels
        if kind == "missing":
            return "b is missing", lambda risk: not risk["b"]
        (left, f), (right, g) = self.truth(depth - 1), self.truth(depth - 1)
        if kind == "not":
            return f"not ({left})", lambda risk: not f(risk)
        if kind == "and":
            return f"({left}) and ({right})", lambda risk: f(risk) and g(risk)
        return f"({left}) or ({right})", lambda risk: f(risk) or g(risk)

    def risks(self, count):
        days = [date(2020, 2, 29), date(2017, 2, 28), date(2017, 3, 1), date(2027, 2, 28)]
        days += [date(2010, 1, 1) + timedelta(self.random.randrange(6000)) for _ in range(4)]
        return [
            {
                "a": self.random.choice([*AMOUNTS, ""]),
                "b": self.random.choice([*AMOUNTS, "", ""]),
                "since": self.random.choice(days).isoformat(),
                "form": self.random.choice(FORMS),
                "amount": str(self.random.randrange(20, 101) * 5000),
            }
            for _ in range(count)
        ]


def interpolated(amount):
    low, high = (100_000, 200_000) if amount <= 200_000 else (200_000, 500_000)
    return rounded(exact(POINTS[low]) + (exact(POINTS[high]) - exact(POINTS[low])) * (amount - low) / (high - low), 3)


def random_calculation(seed, count=40):
    """A spec, some risks, and their premiums, with None where a risk has none."""
    maker = Maker(seed)
    choose = maker.random.choice
    rules = maker.rules
    charges = {form: choose(CONSTANTS) for form in FORMS}
    rules["charge"] = lambda risk: exact(charges[risk["form"]])
    has_percentage = any(text.endswith("%") for text in charges.values())
    typed_charges = {form: f"${text}" if has_percentage and "%" not in text else text for form, text in charges.items()}

    score, score_of = maker.number(2)
    closed = choose(["left", "right"])
    factors = {edge: choose(["0.85", "1.00", "1.005", "1.25"]) for edge in EDGES} | {"0": "1.00"}
    step, step_of = maker.number(1)
    places = choose([0, 2])

    def fire(risk):
        value = score_of(risk)
        passed = [edge for edge in EDGES[1:] if (value >= exact(edge) if closed == "left" else value > exact(edge))]
        rate = 150 * exact(factors[passed[-1] if passed else "-inf"]) * interpolated(exact(risk["amount"]))
        return rounded(rate + abs(step_of(risk)), places)

    rules["fire"] = fire
    lines = {}
    for name in ("first", "second", "third"):
        lines[name], rule = maker.number(3)
        if maker.random.random() < 0.3:
            when, holds = maker.truth(1)
            lines[name] = {"formula": lines[name], "when": when}
            rule = _only_when(holds, rule)
        rules[name] = rule
    referral, is_referred = maker.truth(0)

    def premium(risk):
        total = rounded(sum(rules[name](risk) for name in ("fire", "charge", "first", "second", "third")), 2)
        if not 0 <= total < 1e15 or (risk["form"] == "HO?" and risk["b"] == "5" and is_referred(risk)):
            raise Unrated
        return float(total)

    spec = {
        "inputs": {"a": "number", "b": {"type": "number", "missing": 2}, "since": "date"},
        "variables": {
            "form": {"levels": FORMS},
            "amount": {"range": [100_000, 500_000], "base": 200_000},
            "score": {"from": score, "bands": EDGES, "closed": closed, "base": "0"},
        },
        "lookups": {"charge": {"by": "form", "values": typed_charges}},
        "tables": {"score": factors, "amount": POINTS},
        "coverages": {"fire": {"base_rate": 150, "steps": [{"fee": f"abs({step})"}, {"round": places}]}},
        "calculation": lines | {"premium": "round(fire + charge + first + second + third, 2)"},
        "refer": [{"when": f'form == "HO?" and b == 5 and ({referral})'}],
    }
    risks = maker.risks(count)
    return spec, pd.DataFrame(risks), [_or_none(premium, risk) for risk in risks]


def _only_when(holds, rule):
    return lambda risk: rule(risk) if holds(risk) else Fraction(0)


def _or_none(premium, risk):
    try:
        return premium(risk)
    except (Unrated, ZeroDivisionError):
        return None
