"""What a plan's cells mean. A review's file keeps this, so that a later plan can tell which cells it still has."""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Self

from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.spec.fields import SpecSection, Text
from rateplan.tables.table import Table
from rateplan.tables.variables import Banded, Categorical, Key, Variable, Variables, base_risk


class TableMeaning(SpecSection):
    coverage: Text | None = None  # None if a step applies the table
    table: Text
    by: list[Text]
    basis: Text  # a digest of what its factors are relative to


class Meanings(SpecSection):
    tables: list[TableMeaning] = []
    levels: dict[Text, dict[Text, Text]] = {}  # by variable and label, a digest of the risks that are at that level

    @classmethod
    def of(cls, plan: Plan) -> Self:
        bases = base_meanings(plan.variables)
        tables = []
        levels: dict[str, dict[str, str]] = {}
        for page in plan.pages:
            for owner, table in page.tables.items():
                basis = basis_of(plan, owner, table, bases)
                tables.append(TableMeaning(coverage=owner, table=table.name, by=list(table.keys), basis=basis))
            for name, keys in page.first.keys.items():
                variable = plan.variables[name]
                meanings = zip(map(variable.label, keys), meanings_of(variable, keys), strict=True)
                levels.setdefault(name, {}).update(meanings)
        return cls.model_construct(tables=tables, levels=levels)

    def only(self, tables: Collection[str], labels: Collection[tuple[str, str]]) -> Self:
        """Those of some tables, and of some variables' labels."""
        levels = {
            name: {label: meaning for label, meaning in known.items() if (name, label) in labels}
            for name, known in self.levels.items()
        }
        return self.model_construct(
            tables=[each for each in self.tables if each.table in tables],
            levels={name: known for name, known in levels.items() if known},
        )

    def stand_in(self) -> Plan:
        """A plan with the same tables, to read the file against. Its levels are the labels, and it has no factors."""
        levels = {name: tuple(self.levels.get(name) or [""]) for each in self.tables for name in each.by}
        variables: dict[str, Variable] = {
            name: Categorical(name=name, column=name, title=name, levels=own, base=own[0])
            for name, own in levels.items()
        }
        tables: dict[str | None, list[Table]] = {}
        for each in self.tables:
            count = math.prod(len(levels[name]) for name in each.by)
            table = Table.of(each.table, {name: levels[name] for name in each.by}, [math.nan] * count)
            tables.setdefault(each.coverage, []).append(table)
        coverages = tuple(Coverage(name=owner, tables=tuple(own)) for owner, own in tables.items() if owner)
        return Plan(variables=variables, coverages=coverages, step_tables=tuple(tables.get(None, ())))


def meanings_of(variable: Variable, keys: Sequence[Key]) -> list[str]:
    """For each key, a digest that is equal in two plans only if both put the same risks there."""
    source = (variable.kind, variable.columns, "".join((variable.formula or "").split()))
    if not isinstance(variable, Categorical):
        mapping = _digest(sorted(variable.mapping.items()), variable.unknown)
        return [_digest(source, mapping, _extent(variable, key)) for key in keys]
    members: dict[Key, list[str]] = {}
    for value, level in sorted(variable.mapping.items()) or zip(variable.levels, variable.levels, strict=True):
        members.setdefault(level, []).append(value)
    all_others = sorted(variable.mapping or variable.levels)  # which decide what is unknown
    return [
        _digest(source, members.get(key), key == variable.missing, all_others if key == variable.unknown else None)
        for key in keys
    ]


def base_meanings(variables: Variables) -> dict[str, str]:
    return {name: meanings_of(variable, [variable.base])[0] for name, variable in variables.items()}


def basis_of(plan: Plan, owner: str | None, table: Table, bases: Mapping[str, str]) -> str:
    """A factor is relative to its table's base, and to the other tables that have one of its variables and theirs."""
    tables = plan.coverage(owner).tables if owner else plan.step_tables
    related = [each for each in tables if each.keys.keys() & table.keys.keys()]
    at_base = float(table.unrounded(base_risk(plan.variables), "indicated")[0])  # 1, unless it is set by hand
    return _digest(sorted(sorted(bases[name] for name in each.keys) for each in related), round(at_base, 9))


def _extent(variable: Variable, key: Key) -> object:
    """A curve's point, a band's ends, or a level that stands beside the bands."""
    if not isinstance(variable, Banded):
        return float(key)
    if key in variable.named:
        return key, key == variable.missing
    at = variable.positions[str(key)]
    is_last = at == len(variable.edges) - 1
    low = float(variable.edges[at])
    high = float(variable.tops[at])
    takes_missing = variable.missing is not None and low <= variable.amount_of(variable.missing) <= high
    return low, high, variable.closed, at == 0, is_last and variable.includes_end, takes_missing and variable.missing


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:10]
