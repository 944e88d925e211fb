"""Worked examples, step by step, on the spec's risks or on made-up ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rateplan.compiled import Build
from rateplan.documents import view
from rateplan.documents.formats import NUMBER, TEXT, fixed
from rateplan.documents.manual.order import Line, lines
from rateplan.documents.names import amount_format, amount_word, coverage_title, page_headings, rate_format
from rateplan.documents.samples import Values, risk_frame, risk_values, round_amount, spread_keys
from rateplan.documents.view import Block, Bullets, Column, Figure, Section
from rateplan.errors import InputError, located, suggest
from rateplan.files.cells import parse_number
from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.plan.decimals import places_for
from rateplan.plan.plan import Plan
from rateplan.plan.quoting import code_risks
from rateplan.plan.rating import Factors, Premiums, look_up, price_exactly
from rateplan.plan.steps import places_after
from rateplan.plan.tables import Table
from rateplan.plan.variables import Categorical, Continuous, Key, Risks

BLANK: Figure = (None, TEXT)


def worked_examples(build: Build) -> Section | None:
    examples = list(_stated(build)) or list(_made_up(build))
    sections = [Section(f"Example {number}", example.blocks()) for number, example in enumerate(examples, 1)]
    return Section("Worked examples", sections=sections) if sections else None


def _stated(build: Build) -> Iterator[_Example]:
    plan = build.plan
    columns = {key: plan.variables[name].column for name in plan.used() for key in (name, plan.variables[name].column)}
    for position, stated in enumerate(build.spec.documents.examples):
        with located(build.spec.place("documents", "examples", position)):
            for key in sorted(stated.keys() - columns.keys()):
                raise InputError(f'the plan does not rate on "{key}". {suggest(key, columns, "fields")}')
            values = risk_values(plan, {}) | {columns[key]: value for key, value in stated.items()}
            example = _Example.of(build, values, faults := Faults())
            faults.raise_any()
        yield example


def _made_up(build: Build) -> Iterator[_Example]:
    """A risk off its bases and between printed amounts, and another above the range where a curve goes on."""
    plan = build.plan
    variables = [plan.variables[name] for name in plan.used()]
    keys: dict[str, Key] = {}
    for each in variables:
        keys[each.name] = next((key for key in spread_keys(each, 3)[::-1] if key != each.base), each.base)
    for name, points in (pair for page in plan.pages[::-1] for pair in page.first.points.items()):
        if not plan.variables[name].mapping:
            low, high = points[len(points) // 2 - 1 :][:2]
            keys[name] = round(float(low + 0.4 * (high - low)), 9)
    keys |= {name: levels[0] for coverage in plan.coverages for name, levels in coverage.when.items()}
    beyond: dict[str, Key] = {
        each.name: min(round_amount(each.high + 0.37 * (each.top - each.high)), each.top)
        for each in variables
        if isinstance(each, Continuous) and each.limit and not each.mapping
    }
    for chosen in [keys, beyond] if beyond else [keys]:
        example = _Example.of(build, risk_values(plan, chosen), faults := Faults())
        if not faults:
            yield example


@dataclass(frozen=True, eq=False)
class _Example:
    build: Build
    values: Values
    risks: Risks

    @classmethod
    def of(cls, build: Build, values: Values, faults: Faults) -> _Example:
        return cls(build, values, code_risks(build.plan, Rows(risk_frame([values]), "the example"), faults))

    @property
    def plan(self) -> Plan:
        return self.build.plan

    @cached_property
    def factors(self) -> Factors:
        return look_up(self.plan, self.risks, 1)

    @cached_property
    def premiums(self) -> Premiums:
        return price_exactly(self.plan, self.risks, self.factors, explain=True)

    def blocks(self) -> list[Block]:
        order, word = lines(self.build), amount_word(self.build)
        numbers = [str(number) for number in range(1, len(order) + 1)]
        if len(self.plan.coverages) > 1:
            at = sum(line.kind in ("base", "table") for line in order)
            order.insert(at, Line("product", "The product so far", order[0].owners))
            numbers.insert(at, "")
        premium = self._amount(self.premiums.policies[0], self.plan.premium_places)
        shown = [
            Column("Step", [*numbers, ""]),
            Column("Calculation", [*map(self._calculation, order), word.capitalize()]),
            *self._numbers(order, premium),
        ]
        note = "Amounts between roundings are shown shortened, but are carried in full."
        blocks: list[Block] = [self._introduction(), view.Table(shown, total=True, notes=[note], keys=2)]
        working = [text for page, label, _ in page_headings(self.plan) for text in self._working(label, page.tables)]
        return [*blocks, Bullets(working)] if working else blocks

    def _introduction(self) -> str:
        """A field that leads to its variable through a mapping goes by its own name."""
        base, facts = risk_values(self.plan, {}), {}
        for variable in (self.plan.variables[name] for name in self.plan.used()):
            if (value := self.values[variable.column]) == base[variable.column]:
                continue
            if variable.mapping or not value:
                facts[f'Field "{variable.column}"'] = value or "missing"
            else:
                is_level = isinstance(variable, Categorical)
                facts[variable.title] = value if is_level else NUMBER.show(parse_number(value) or value)
        if not facts:
            return "A made-up policy with one risk, the base risk."
        rest = " Every other variable is at its base." if len(facts) < len(base) else ""
        return f"A made-up policy with one risk. {'; '.join(map(': '.join, facts.items()))}.{rest}"

    def _numbers(self, order: list[Line], premium: Figure) -> list[Column]:
        """A column for each coverage and the policy; or, with one coverage, the factors and a running amount."""
        entries = {owner: [self._entry(line, owner) for line in order] for owner in (*self.plan.base_rates, None)}
        if len(self.plan.coverages) > 1:
            headed = {owner: [*column, premium if owner is None else BLANK] for owner, column in entries.items()}
            return [Column.of(coverage_title(self.plan, owner), column) for owner, column in headed.items()]
        factors, amounts, running = [], [], self.plan.coverage().base_rate
        for line, own, policy in zip(order, *entries.values(), strict=True):
            if line.kind == "table" and isinstance(factor := own[0], float):
                running *= factor
                factors.append(own)
                amounts.append(self._amount(running, None))
            else:
                factors.append(BLANK)
                amounts.append(policy if None in line.owners else own)
        return [Column.of("Factor", [*factors, BLANK]), Column.of("Amount", [*amounts, premium])]

    def _entry(self, line: Line, owner: str | None) -> Figure:
        if owner not in line.owners or not self._has(owner):
            return BLANK
        if line.page and line.kind == "table":
            return line.page.tables[owner].look_up(self.risks)[0], fixed(line.page.tables[owner].decimals)
        if line.kind == "base":
            return (rate := self.plan.coverage(owner).base_rate), rate_format(self.build, rate)
        if line.kind == "product":
            return self._amount(self.plan.coverage(owner).base_rate * self.factors.product[str(owner)][0], None)
        before = [places_after(each.steps) for each in self.plan.coverages]
        summed = None if None in before else max(places or 0 for places in before)
        if line.kind == "sum":
            return self._amount(self.premiums.subtotals[0], summed)
        steps, position = self.plan.coverage(owner).steps if owner else self.plan.steps, line.owners[owner]
        places = places_after(steps[: position + 1], None if owner else summed)
        return self._amount(self.premiums.steps[owner][position][0], places)

    def _has(self, owner: str | None) -> bool:
        covered = self.plan.coverage(owner).covers(self.plan.variables, self.risks) if owner else None
        return covered is None or bool(covered[0])

    def _amount(self, amount: float, places: int | None) -> Figure:
        return amount, amount_format(self.build, max(4, places_for(amount, 6)) if places is None else places)

    def _calculation(self, line: Line) -> str:
        if line.page is None:
            return line.text
        table = line.page.first
        text = f"{line.text.replace('Multiply by', '×', 1)}: {', '.join(map(self._label, table.keys))}"
        return text if line.kind == "table" else f"{text}, {fixed(table.decimals).show(table.look_up(self.risks)[0])}"

    def _label(self, name: str) -> str:
        variable, code = self.plan.variables[name], self.risks[name][0]
        return variable.label(code if isinstance(variable, Continuous) else variable.levels[code])

    def _working(self, label: str, tables: dict[str | None, Table]) -> Iterator[str]:
        """The arithmetic of a factor that is not printed, for the first coverage that has the table."""
        owner, table = next(iter(tables.items()))
        if len(table.points) != 1:
            return
        ((name, points),) = table.points.items()
        amount, factor, number = self.risks[name][0], fixed(table.decimals).show, NUMBER.show
        where = f"{label}, {coverage_title(self.plan, owner)}" if len(tables) > 1 else label
        result = factor(table.look_up(self.risks)[0])
        above = int(np.searchsorted(points, amount))
        ends = points[max(above - 1, 0) : above + 1]
        printed = table.unrounded({key: np.resize(self.risks[key], len(ends)) for key in table.keys} | {name: ends})
        if len(ends) == 2 and amount < ends[1]:
            share = f"({number(amount)} − {number(ends[0])}) ÷ ({number(ends[1])} − {number(ends[0])})"
            low, high = map(factor, printed)
            yield f"{where}, interpolated: {low} + ({high} − {low}) × {share} = {result}."
        elif amount > points[-1] and (rule := table.each_additional):
            add = table.unrounded(self.risks | {name: ends + rule.per})[0] - printed[0]
            share = f"({number(amount)} − {number(ends[0])}) ÷ {number(rule.per)}"
            yield f"{where}, each additional: {factor(printed[0])} + {number(round(add, 10))} × {share} = {result}."
