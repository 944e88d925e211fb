"""Rates a risk from the text of manual.md alone, in exact fractions, as a person with a calculator would."""

import itertools
import math
import re
from datetime import date
from fractions import Fraction

from documents.words_reader import NUMBER, Refer, Words, half_up, number

DATE = r"\d{4}-\d\d-\d\d"


def plain(cell):
    return re.sub(r"\\(.)", r"\1", re.sub(r"\*\*| \(base\)| †", "", cell.strip()))


def tables_in(text):
    for block in re.findall(r"(?:^\|.*\n)+", text, re.M):
        header, _, *rows = ([plain(cell) for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in block.splitlines())
        yield [dict(zip(header, row, strict=True)) for row in rows]


def first_table(text):
    return next(tables_in(text))


def amount_or_date(text):
    return date.fromisoformat(text) if re.fullmatch(DATE, text) else number(text)


def in_band(amount, label):
    label = label.split(" (")[0]
    patterns = {
        r"(-?[\d,]+)": lambda value: amount == value,
        r"(?:under|before) (\S+)": lambda high: amount < high,
        r"(\S+) or (?:less|earlier)": lambda high: amount <= high,
        r"(\S+) to (?:under|before) (\S+)": lambda low, high: low <= amount < high,
        r"(?:over|after) (\S+) to (\S+)": lambda low, high: low < amount <= high,
        r"(\S+) to (\S+)": lambda low, high: low <= amount <= high,
        r"(\S+) and (?:over|later)": lambda low: amount >= low,
        r"(?:over|after) (\S+)": lambda low: amount > low,
    }
    found = ((test, re.fullmatch(form, label)) for form, test in patterns.items())
    return next((test(*map(amount_or_date, match.groups())) for test, match in found if match), False)


class Manual:
    def __init__(self, text):
        parts = re.split(r"^#{2,} (?:Section \d+\.|[\d.]+)? ?(.*)\n", text, flags=re.M)
        self.sections = dict(zip(map(plain, parts[1::2]), parts[2::2], strict=True))
        self.rules = plain(self.sections["Rules"])
        defined = [row for table in tables_in(self.sections.get("Definitions", "")) for row in table]
        self.variables = {row["Variable"]: row for row in defined if "Variable" in row}
        self.inputs = {row["Input"]: row for row in defined if "Input" in row}
        self.order = [row for table in tables_in(self.sections["Order of calculation"]) for row in table]
        self.base_rates = {
            row["Coverage"]: number(row["Base rate"]) for row in first_table(self.sections["Base rates"])
        }
        self.tables = {
            title.split(".")[0]: list(self.rows_of(title)) for title in self.sections if title.startswith("Table ")
        }
        steps = [row["Calculation"] for row in self.order]
        self.formulas = dict(m.groups() for step in steps if (m := re.fullmatch(r"Work out (.+?): (.*)", step)))
        self.lookups = dict(m.groups() for step in steps if (m := re.fullmatch(r"Look up (.+) in (Table \d+)", step)))
        self.titles = [*self.variables, *self.inputs, *self.base_rates, *self.formulas, *self.lookups]

    def rows_of(self, heading):
        """A table's rows or, where each coverage has a matrix of its own, theirs, each with its coverages."""
        yield from next(tables_in(self.sections[heading]), [])
        for title, body in self.sections.items():
            owners, _, subject = title.rpartition(": ")
            if owners and subject == heading.partition(". ")[2]:
                titles = re.split("; " if "," in "".join(self.base_rates) else ", | and ", owners)
                yield from (row | {"Coverages": titles} for row in first_table(body))

    def premium(self, risk, expiring=None):
        return Rating(self, risk, expiring).premium()


class Rating:
    """One risk. A value is worked out when it is first needed, as the manual's rules say."""

    def __init__(self, manual, risk, expiring=None):
        self.manual = manual
        self.rules = manual.rules
        self.risk = risk
        self.expiring = expiring
        self.words = Words(manual.titles, self.value, self.is_blank)
        self.known = {}
        self.multipliers = {}  # by coverage and step, what a floor multiplied by

    def premium(self):
        order = self.manual.order
        start = next((at for at, row in enumerate(order) if row["Calculation"].startswith("Add up")), len(order))
        named = (
            re.fullmatch(r"Add up (.+) for all the policy's risks", order[start]["Calculation"])
            if order[start:]
            else None
        )
        amount = self.value(named[1]) if named else sum(map(self.value, self.manual.base_rates))
        for row in order[start + 1 :]:
            amount = self.step(row, amount, "Policy")
        if amount < 0 or any(map(self.words.read, re.findall(r"Give no premium where (.+?)\. Reason", self.rules))):
            raise Refer
        return self.capped(amount) if "a policy's premium may" in self.rules else amount

    def capped(self, amount):
        if not self.expiring or not amount:
            return amount
        unit = re.search(rf"to a multiple of \D?({NUMBER})", self.rules)
        for way, sign, inward, held in (("fall", -1, math.ceil, max), ("rise", 1, math.floor, min)):
            if share := re.search(rf"{way} by at most (\S+)", self.rules):
                limit = self.expiring * (1 + sign * number(share[1]))
                amount = held(amount, inward(limit / number(unit[1])) * number(unit[1]) if unit else limit)
        return amount

    def is_blank(self, title):
        return not self.risk[(self.manual.inputs | self.manual.variables)[title]["Field"]]

    def value(self, title):
        """A level as text, an amount as a fraction, or a date."""
        if title not in self.known:
            value = self.uncapped(title)
            is_capped = re.search(rf"each risk's {re.escape(title)} (\(step \d+\)|premium) may", self.rules)
            self.known[title] = self.capped(value) if is_capped else value
        return self.known[title]

    def uncapped(self, title):
        manual = self.manual
        if title in manual.variables:
            return self.variable(title)
        if title in manual.inputs:
            return self.input(manual.inputs[title])
        if title in manual.formulas:
            return self.words.read(manual.formulas[title])
        if title in manual.lookups:
            return self.factor(manual.lookups[title], title)
        return self.coverage(title)

    def input(self, row):
        text = self.risk[row["Field"]] or row["If blank"].partition("Taken as ")[2]
        if not text:
            raise Refer
        return text if row["Values"] == "Text" else amount_or_date(text)

    def coverage(self, title):
        condition = re.search(rf"{re.escape(title)} applies only where (.+?)\. ", self.rules)
        if condition and not self.applies(condition[1]):
            return 0
        amount = None
        for row in self.manual.order:
            text = row["Calculation"]
            if text.startswith("Add up"):
                break
            if text.startswith("Start"):
                amount = self.manual.base_rates[title] if amount is None else amount
            elif self.takes_part(title, row) and not text.startswith(("Work out", "Look up", "The result")):
                amount = self.step(row, amount, title)
        return amount

    def takes_part(self, title, row):
        return len(self.manual.base_rates) == 1 or row.get(title)

    def applies(self, condition):
        title, _, levels = condition.partition(" is ")
        listed = self.manual.variables.get(title, {"Values": ""})["Values"].split("; ")
        if set(re.split(", | or ", levels)) <= set(listed):
            return self.value(title) in re.split(", | or ", levels)
        return self.words.read(condition)

    def variable(self, title):
        row = self.manual.variables[title]
        if title in self.manual.formulas:
            worked_out = self.words.read(self.manual.formulas[title])
            if not isinstance(worked_out, str) and row["Values"].startswith(("An amount", "A date")):
                return self.in_range(title, worked_out)
            parts = [str(worked_out)]
        else:
            parts = [self.risk[field] for field in re.split(", | and ", row["Field"])]
        text = " | ".join(parts) if all(parts) else ""
        stray = re.search(rf"{title}: an? {'unlisted' if text else 'missing'} value is rated as (.+?)\. ", self.rules)
        if assignment := self.manual.sections.get(f"Assignment of {title}"):
            rows = (list(each.values()) for each in first_table(assignment))
            text = next((cells[-1] for cells in rows if cells[:-1] == parts), None)
        listed = row["Values"]
        is_amount = listed.startswith(("An amount", "A date"))
        levels = re.sub(r" \(.*?\)|,(?=\d{3})", "", listed).split("; ") + listed.split("; ")
        if not text or (";" in listed and not is_amount and text not in levels):
            if not stray:
                raise Refer
            text = stray[1]
        if not is_amount or text in listed.split("; or ")[1:]:
            return text
        return self.in_range(title, amount_or_date(text))

    def in_range(self, title, amount):
        """The amount as it is, if it is rated at all."""
        self.held(title, amount)
        if "band" in self.manual.variables[title]["Values"]:
            self.band(title, amount)
        return amount

    def band(self, title, amount):
        """The label of the band that holds the amount. A fraction between two bands takes the lower."""
        labels = list(self.bands(title))

        def holding(value):
            return next((each for each in labels if in_band(value, each)), None)

        found = holding(amount)
        if not found and "takes the lower band" in self.rules and not isinstance(amount, date):
            found = holding(math.ceil(amount)) and holding(math.floor(amount))
        if not found:
            raise Refer
        return found

    def bands(self, title):
        yield from self.manual.variables[title]["Values"].partition(": ")[2].split("; ")
        for table in self.manual.tables.values():
            yield from (row[title] for row in table if title in row)
            yield from (header.removeprefix(f"{title}: ") for header in table[0] if header.startswith(f"{title}: "))

    def held(self, title, amount):
        """The amount at which a curve is read."""
        span = re.search(rf"{title} is rated from ({NUMBER}) to ({NUMBER})(.*?)\.\s", self.rules)
        if not span or number(span[1]) <= amount <= number(span[2]):
            return amount
        side = "lower" if amount < number(span[1]) else "higher"
        if not (held := re.search(rf"anything {side} is rated as ({NUMBER})", span[3])):
            raise Refer
        return number(held[1])

    def step(self, row, amount, owner):
        text = row["Calculation"]
        if text.startswith("If the factors"):
            self.multipliers[owner, row["Step"]] = self.floor(text, owner)
            return amount * self.multipliers[owner, row["Step"]]
        if table := re.match(r"Multiply by (Table \d+)", text):
            return amount * self.factor(table[1], owner)
        actions = {
            r"Multiply by (.+)": lambda stated: amount * stated,
            r"Round to the nearest (.+), with a half going up": lambda stated: half_up(amount, stated),
            r"Raise to the minimum premium of (.+) if below it": lambda stated: max(amount, stated),
            r"Add a fee of (.+)": lambda stated: amount + stated,
        }
        return next(act(self.words.amount(m[1])) for form, act in actions.items() if (m := re.fullmatch(form, text)))

    def floor(self, text, owner):
        def product(words):
            return math.prod(self.factor(name, owner) for name in re.findall(r"Table \d+", words))

        own, *earlier = text.split(". Count the multiplier of step ")
        counted = product(own)
        for sentence in earlier:
            lift = self.multipliers[owner, sentence.split()[0]]
            counted *= max(min(lift, 1 / product(sentence)), 1) if "no more than 1 divided" in sentence else lift
        return max(1, number(re.search(rf"less than ({NUMBER})", own)[1]) / counted)

    def cells(self, name, owner):
        """Each printed cell with its keys by variable."""
        variables = self.manual.variables
        for row in self.manual.tables[name]:
            if owner not in row.get("Coverages", [owner]):
                continue
            keys = {title: cell for title, cell in row.items() if title in variables}
            for header, cell in row.items():
                title, _, key = header.partition(": ")
                if cell in ("", "—"):
                    continue
                if key and title in variables:
                    yield keys | {title: key}, cell
                elif header in ("Factor", owner):
                    yield keys, cell

    def fits(self, title, key):
        value = self.value(title)
        if isinstance(value, str):
            return value in (key, key.split(" (")[0], key.split(" (")[0].replace(",", ""))
        return "band" not in self.manual.variables[title]["Values"] or self.band(title, value) == key

    def factor(self, name, owner):
        cells = [(keys, cell) for keys, cell in self.cells(name, owner) if all([*map(self.fits, keys, keys.values())])]
        if not cells:
            raise Refer
        curves = [title for title in cells[0][0] if "An amount from" in self.manual.variables[title]["Values"]]
        if not curves and not re.fullmatch(rf"Refer|-?\$?{NUMBER}%?", cells[0][1]):
            return cells[0][1]
        amounts = [self.held(title, self.value(title)) for title in curves]
        extra = [(number(keys[curves[0]]), number(cell)) for keys, cell in cells if "Each add" in str(keys)]
        points = {tuple(number(keys[t]) for t in curves): cell for keys, cell in cells if "Each add" not in str(keys)}
        axes = [sorted({point[at] for point in points}) for at in range(len(curves))]
        factor = 0
        for corner in itertools.product(*map(weights, axes, amounts)):
            if weight := math.prod(share for _, share in corner):
                cell = points[tuple(at for at, _ in corner)]
                if cell == "Refer":
                    raise Refer
                factor += weight * number(cell)
        for per, add in extra:
            factor += add * max(0, amounts[0] - axes[0][-1]) / per
        decimals = len(cell.rstrip("%").partition(".")[2]) + 2 * cell.endswith("%")
        return half_up(factor, Fraction(1, 10**decimals))


def weights(axis, amount):
    amount = min(max(amount, axis[0]), axis[-1])
    low, high = next(pair for pair in itertools.pairwise(axis) if amount <= pair[1])
    return [(low, (high - amount) / (high - low)), (high, (amount - low) / (high - low))]
