"""Rates a risk from the text of manual.md alone, in exact fractions, as a person with a calculator would."""

import itertools
import math
import re
from fractions import Fraction

NUMBER = r"-?[\d,]*\.?\d+"


class Refer(Exception):
    """The manual says to refer the risk."""


def number(text):
    return Fraction(re.sub(r"[^-\d.]", "", text))


def half_up(amount, unit):
    return math.floor(amount / unit + Fraction(1, 2)) * unit


def plain(cell):
    return re.sub(r"\\(.)", r"\1", re.sub(r"\*\*| \(base\)| †", "", cell.strip()))


def first_table(text):
    lines = re.search(r"(?:^\|.*\n)+", text, re.M)[0].splitlines()
    header, _, *rows = ([plain(cell) for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def in_band(amount, label):
    patterns = {
        r"(\S+) to under (\S+)": lambda low, high: low <= amount < high,
        r"over (\S+) to (\S+)": lambda low, high: low < amount <= high,
        r"(\S+) to (\S+)": lambda low, high: low <= amount <= high,
        r"(\S+) and over": lambda low: amount >= low,
        r"over (\S+)": lambda low: amount > low,
    }
    return next(test(*map(number, m.groups())) for form, test in patterns.items() if (m := re.fullmatch(form, label)))


class Manual:
    def __init__(self, text):
        parts = re.split(r"^#{2,} (?:Section \d+\.|[\d.]+)? ?(.*)\n", text, flags=re.M)
        self.sections = dict(zip(map(plain, parts[1::2]), parts[2::2], strict=True))
        self.rules = plain(self.sections["Rules"])
        self.variables = {row["Variable"]: row for row in first_table(self.sections["Definitions"])}
        self.order = first_table(self.sections["Order of calculation"])
        self.base_rates = {
            row["Coverage"]: number(row["Base rate"]) for row in first_table(self.sections["Base rates"])
        }
        self.tables = {
            title.split(".")[0]: first_table(body)
            for title, body in self.sections.items()
            if title.startswith("Table ")
        }

    def premium(self, risk):
        values = {title: self.value(title, risk[row["Field"]]) for title, row in self.variables.items()}
        amounts = dict(self.base_rates)
        for coverage, title, levels in re.findall(r"([A-Z][\w ]*) applies only where (.+?) is (.+?)\.", self.rules):
            if values[title] not in re.split(", | or ", levels):
                del amounts[coverage]
        for row in self.order[1:]:
            if row["Calculation"].startswith("Add up"):
                amounts = {"Policy": sum(amounts.values())}
                continue
            for owner in amounts:
                if row.get(owner, "✓"):
                    amounts[owner] = self.step(row["Calculation"], amounts[owner], owner, values)
        return sum(amounts.values())

    def value(self, title, text):
        """A level as text, or an amount as a fraction."""
        stray = re.search(rf"{title}: an? {'unlisted' if text else 'missing'} value is rated as (.+?)\. ", self.rules)
        if assignment := self.sections.get(f"Assignment of {title}"):
            text = dict(row.values() for row in first_table(assignment)).get(text)
        listed = self.variables[title]["Values"]
        if not text or (";" in listed and text not in re.sub(r" \(.*?\)", "", listed).split("; ") + listed.split("; ")):
            if not stray:
                raise Refer
            text = stray[1]
        if not listed.startswith("An amount"):
            return text
        amount = number(text)
        if span := re.search(rf"{title} is rated from ({NUMBER}) to ({NUMBER})(.*?)\.\s", self.rules):
            low, high = number(span[1]), number(span[2])
            if not low <= amount <= high:
                held = re.search(rf"anything {'lower' if amount < low else 'higher'} is rated as ({NUMBER})", span[3])
                if not held:
                    raise Refer
                return number(held[1])
        return amount

    def step(self, text, amount, owner, values):
        factors = [self.factor(name, owner, values) for name in re.findall(r"Table \d+", text)]
        if text.startswith("Multiply"):
            return amount * (factors[0] if factors else number(text))
        if text.startswith("If the factors"):
            least = number(re.search(rf"less than ({NUMBER})", text)[1])
            return amount * max(1, least / math.prod(factors))
        stated = number(re.search(NUMBER, text)[0])
        return {"Round": half_up(amount, stated), "Raise": max(amount, stated), "Add": amount + stated}[text.split()[0]]

    def cells(self, name, owner):
        """Each printed number with its keys by variable."""
        for row in self.tables[name]:
            keys = {title: cell for title, cell in row.items() if title in self.variables}
            for header, cell in row.items():
                title, _, key = header.partition(": ")
                if key and title in self.variables:
                    yield keys | {title: key}, cell
                elif header in ("Factor", owner) and cell:
                    yield keys, cell

    def fits(self, title, key, value):
        if "bands" in self.variables[title]["Values"]:
            return in_band(value, key)
        return isinstance(value, Fraction) or value in (key, key.split(" (")[0])

    def factor(self, name, owner, values):
        cells = [
            pair
            for pair in self.cells(name, owner)
            if all(self.fits(*each, values[each[0]]) for each in pair[0].items())
        ]
        if not cells:
            raise Refer
        curves = [title for title in cells[0][0] if "An amount from" in self.variables[title]["Values"]]
        extra = [(number(keys[curves[0]]), number(cell)) for keys, cell in cells if "Each add" in str(keys)]
        points = {
            tuple(number(keys[t]) for t in curves): number(cell) for keys, cell in cells if "Each add" not in str(keys)
        }
        axes = [sorted({point[at] for point in points}) for at in range(len(curves))]
        corners = itertools.product(*(weights(axis, values[title]) for axis, title in zip(axes, curves, strict=True)))
        factor = sum(points[tuple(at for at, _ in corner)] * math.prod(w for _, w in corner) for corner in corners)
        for per, add in extra:
            factor += add * max(0, values[curves[0]] - axes[0][-1]) / per
        return half_up(factor, Fraction(1, 10 ** len(cells[0][1].partition(".")[2])))


def weights(axis, amount):
    amount = min(max(amount, axis[0]), axis[-1])
    low, high = next(pair for pair in itertools.pairwise(axis) if amount <= pair[1])
    return [(low, (high - amount) / (high - low)), (high, (amount - low) / (high - low))]
