"""All that a spec settles before any data is read: hand-set tables, and the variables that need no data."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

from rateplan.decimals import spell
from rateplan.errors import InputError, listing, suggest
from rateplan.files.cells import parse_number
from rateplan.plan.plan import usual_name, variable_names
from rateplan.plan.steps import Calculated, Factor, Floor, Step
from rateplan.spec.calculation import title_of
from rateplan.spec.hand_set_tables import make_table
from rateplan.spec.problems import Problems
from rateplan.spec.revision import SelectionSpec, StepSpec
from rateplan.spec.schema import Spec
from rateplan.spec.table_files import ByCoverage
from rateplan.spec.table_reader import TableReader
from rateplan.spec.table_sheets import file_name
from rateplan.spec.tables import Lock, LookupSpec, TableSpec, WorkbookSpec, nested_numbers
from rateplan.spec.typed_factors import (
    LARGEST_BASE,
    Typed,
    are_amounts,
    refuse_outlier,
    refuse_points,
    refuse_two_readings,
    typed_value,
)
from rateplan.spec.variables import draft_variable, with_base
from rateplan.spec.wildcards import has_wildcard, is_wildcard, levels_named
from rateplan.spec.yaml_text import Place
from rateplan.tables.table import Table
from rateplan.tables.variables import Variable


@dataclass(frozen=True)
class _HandSet:
    name: str
    spec: TableSpec
    factors: ByCoverage
    coverages: Collection[str]
    place: Place

    def factors_for(self, coverage: str) -> list[Typed]:
        return self.factors.get(coverage, self.factors.get(None, [])) if coverage in self.coverages else []


class Draft:
    """Errors go to `problems`. `broken` names the sections and entries that were left out for theirs."""

    def __init__(self, spec: Spec, problems: Problems, broken: frozenset[str] = frozenset()) -> None:
        self.spec = spec
        self.problems = problems
        self.broken = broken
        self.variables: dict[str, Variable] = {}
        self.based: set[str] = set()  # the variables whose base does not depend on data
        self.given: dict[str, dict[str, Table]] = {coverage: {} for coverage in spec.all_coverages}
        self.step_tables: dict[str, Table] = {}
        self.lookups: dict[str, Table] = {}
        self.locks: list[Lock] = []
        self.table_names: set[str] = set(broken)
        self._hand_set: list[_HandSet] = []
        self._lookups: list[_HandSet] = []
        self._files = TableReader(spec)
        self._read_tables()
        for name, lookup in spec.lookups.items():
            with problems.at("lookups", name):
                self._read_lookup(name, lookup)
        if not (broken or problems.found):
            self._files.refuse_unused_rows(problems)
            self._files.refuse_continuations(problems)
        self.has_unread_tables = bool(problems.found)  # one of which may hold a base rate
        for name in spec.variables:
            self._draft_variable(name)
        for hand_set in self._hand_set:
            with problems.at(*hand_set.place):
                self._make_tables(hand_set)
                self._refuse_doubtful_factors(hand_set)
        for each in self._lookups:
            with problems.at(*each.place):
                if self.variables.keys() >= set(each.spec.by or ()):
                    table = make_table(each.name, each.spec, each.factors[None], self.variables, None)
                    self.lookups[each.name] = replace(table, title=table.title or title_of(each.name))
        for position, selection in enumerate(spec.selections):
            with problems.at("selections", position):
                self._refuse_selected_points(selection)

    def base_rate(self, coverage: str) -> float | None:
        """As the spec states it, or else as the base row of a file of relativities does."""
        return self.spec.stated_base_rate(coverage) or self._files.base_rates.get(coverage)

    def name_of(self, table: str) -> str:
        return table if table in self.table_names else usual_name(table, self.spec.variables)

    def steps(self, specs: list[StepSpec]) -> tuple[Step, ...]:
        def named(step: Step) -> Step:
            if isinstance(step, Floor):
                return Floor(step.least, tuple(map(self.name_of, step.tables)))
            if isinstance(step, Factor) and isinstance(step.by, str):
                table = self.name_of(step.by)
                return Factor(table if table in self.table_names else Calculated(step.by))
            return step

        return tuple(named(spec.step) for spec in specs)

    def require_variables(self, names: Collection[str]) -> bool:
        """Refuse a name that is no variable. False if one is broken, so that nothing more can be checked."""
        for name in names:
            if name not in self.spec.variables and name not in self.broken:
                raise InputError(f'"{name}" is not a variable. {suggest(name, self.spec.variables, "variables")}')
        return self.spec.variables.keys() >= set(names)

    def _read_tables(self) -> None:
        spec = self.spec
        if isinstance(spec.tables, WorkbookSpec):
            with self.problems.at("tables"):
                self._read_workbook(spec.tables)
        else:
            for name, table in spec.tables.items():
                self._read_table(name, table, table.coverages or spec.all_coverages, ("tables", name))
        for owner, coverage in spec.coverages.items():
            for name, table in coverage.tables.items():
                self._read_table(name, table, [owner], ("coverages", owner, "tables", name))

    def _read_table(self, name: str, table: TableSpec, coverages: Collection[str], place: Place) -> None:
        names = table.by or variable_names(name)
        name = name if table.by else usual_name(name, self.spec.variables)
        if table.locked is not None:
            self._lock(name, coverages, table.locked, (*place, "locked"))
        if not table.is_only_a_lock:
            self.table_names.add(name)
        with self.problems.at(*place):
            if unknown := [each for each in coverages if each not in self.given and each not in self.broken]:
                raise InputError(f'"{unknown[0]}" is not a coverage. {suggest(unknown[0], self.given, "coverages")}')
            if table.is_only_a_lock or not self.require_variables(names):
                return
            if len(set(names)) < len(names):
                raise InputError("it names a variable twice. Keep one.")
            if table.factors is None:
                factors = self._files.table(name, names, table, coverages, place)
                factors = {owner: typed for owner, typed in factors.items() if owner in (None, *coverages)}
            else:
                factors = {None: nested_numbers(table.factors, names)}
            if not all(factors.values()):
                raise InputError("it has no factors.")
            is_listed = table.coverages or place[0] == "coverages" or not factors
            if is_listed and None not in factors and (absent := [each for each in coverages if each not in factors]):
                raise InputError(
                    f"its file has no column for {listing(absent)}. Add its factors, or list the table's `coverages`."
                )
            self._hand_set.append(_HandSet(name, table, factors, coverages, place))

    def _read_lookup(self, name: str, lookup: LookupSpec) -> None:
        for key in lookup.by:
            if key not in self.spec.variables and (key in self.spec.inputs or key in self.spec.calculation):
                raise InputError(
                    f"a lookup goes by variables. Add one, such as `{key}_key: {{from: {key}}}`, and use it."
                )
        if not self.require_variables(lookup.by):
            return
        if lookup.factors is None:
            values = self._files.table(name, lookup.by, lookup, (), ("lookups", name))[None]
        else:
            values = nested_numbers(lookup.factors, lookup.by, read=typed_value)
        if not values or len(set(lookup.by)) < len(lookup.by):
            raise InputError("it needs values, by variables that are each named once.")
        self._lookups.append(_HandSet(name, lookup, {None: values}, (), ("lookups", name)))

    def _read_workbook(self, workbook: WorkbookSpec) -> None:
        table = TableSpec.model_construct(source=f"set by hand in {file_name(workbook.file, 'tables')}")
        for names, factors in self._files.every_table(workbook):
            self.table_names.add(":".join(names))
            self._hand_set.append(_HandSet(":".join(names), table, factors, self.given, ("tables",)))
            if workbook.locked is True:
                self._lock(":".join(names), self.given, True, ("tables", "locked"))
        for name, is_locked in workbook.locked.items() if isinstance(workbook.locked, dict) else ():
            self._lock(name, self.given, is_locked, ("tables", "locked"))

    def _lock(self, table: str, coverages: Collection[str], is_locked: bool, place: Place) -> None:
        self.locks.append(Lock(table=table, coverages=coverages, is_locked=is_locked, place=self.spec.place(*place)))

    def _draft_variable(self, name: str) -> None:
        spec = self.spec.variables[name]
        factors = _keyed_by(name, self._hand_set)
        tables = [*factors, *_keyed_by(name, self._lookups)]
        if spec.needs_values and not tables:
            return
        with self.problems.at("variables", name):
            self.variables[name] = draft_variable(name, spec, _keys_of(name, spec.kind, tables))
        every_cell = [each for cells in factors for each in cells]
        typed = [each for each in every_cell if each.keys.keys() == every_cell[0].keys.keys()]  # of every coverage
        known = getattr(self.variables.get(name), "levels", ())
        ones = Counter(
            each.keys[name]
            for each in typed
            if each.meaning == 1 and (each.keys[name] in known or not has_wildcard(each.keys[name]))
        )
        if name in self.variables and spec.base is not None:
            with self.problems.at("variables", name, "base"):
                self.variables[name] = with_base(self.variables[name], spec.base)
            self.based.add(name)
        elif name in self.variables and ones:
            with self.problems.at("variables", name):
                self.variables[name] = with_base(self.variables[name], ones.most_common(1)[0][0])
            self.based.add(name)

    def _refuse_doubtful_factors(self, hand_set: _HandSet) -> None:
        if hand_set.spec.as_typed:
            return
        way_out = " If the numbers are the factors, give the table `as_typed: true`, beside `factors` or `file`."
        if hand_set.place == ("tables",):
            way_out += " For that, list the tables one by one, as `NAME: {file: ..., sheet: ...}`."
        for column, cells in hand_set.factors.items():
            typed = [each for each in cells if not each.is_referred]
            if not typed:
                raise InputError("every cell is referred, so no risk could be rated. Give it a factor.")
            refuse_two_readings(typed, way_out)
            is_curve = any(self.spec.variables[name].kind == "continuous" for name in typed[0].keys)
            refuse_outlier([each for each in typed if not (is_curve and each.factor % 1)], way_out)
            owners = hand_set.coverages if column is None else [column]
            if not all(self._holds_the_rates(hand_set, owner) for owner in owners):
                refuse_points(typed, way_out)

    def _holds_the_rates(self, hand_set: _HandSet, coverage: str) -> bool:
        """Under a base rate that is only a multiplier, or beside a model of claims, one table may hold money."""
        base_rate = self.base_rate(coverage)
        large = [each for each in self._hand_set if (typed := each.factors_for(coverage)) and are_amounts(typed)]
        if len(large) != 1 or large[0] is not hand_set:
            return False
        if base_rate is None:
            return all(each.factor != 100 for each in hand_set.factors_for(coverage) or ())
        return base_rate < LARGEST_BASE

    def _refuse_selected_points(self, selection: SelectionSpec) -> None:
        """Large numbers may be selected only in a hand-set table that has such numbers already."""
        if not selection.set or not selection.table:
            return
        name = self.name_of(selection.table)
        zoned = [each.table for each in self.spec.selections if each.zones and each.zone_name == name]
        present = [
            typed
            for each in self._hand_set
            if each.name in (name, *zoned)
            for one in each.factors.values()
            for typed in one
        ]
        names = variable_names(selection.table)
        if not self.spec.variables.keys() | self.spec.zone_names >= set(names):
            names = list(present[0].keys) if present else []
        if names and not any(are_amounts([typed]) for typed in present):
            for typed in nested_numbers(selection.set, names):
                refuse_points([typed])

    def _is_stepped(self, hand_set: _HandSet) -> bool:
        """Whether a `factor` step applies the table. If so, the steps must reach just the table's `coverages`."""
        name = hand_set.name
        step = Factor(name)
        in_plan = step in self.steps(self.spec.steps)
        owners = [owner for owner, coverage in self.spec.coverages.items() if step in self.steps(coverage.steps)]
        reached = list(self.given) if in_plan else owners
        stated = [owner for owner in hand_set.spec.coverages or () if owner not in self.broken]
        if reached and stated and set(reached) != set(stated):
            where = "the plan's `steps` apply" if in_plan else "`factor` steps apply"
            lines = listing(f"`{owner}: {{steps: [{{factor: {name}}}]}}`" for owner in stated)
            raise InputError(
                f"its `coverages` are {listing(stated)}, but {where} it to {listing(reached)}. For {listing(stated)}, "
                f"have the step only under `coverages`: {lines}. For {listing(reached)}, remove the table's "
                "`coverages`."
            )
        return bool(reached)

    def _make_tables(self, hand_set: _HandSet) -> None:
        stepped = self._is_stepped(hand_set)
        for column, typed in hand_set.factors.items():
            if not self.variables.keys() >= typed[0].keys.keys():
                return
            if controls := [name for name in typed[0].keys if not self.variables[name].rated]:
                raise InputError(f"{controls[0]} has `rated: false`, so it has no table. Remove one or the other.")
            table = make_table(hand_set.name, hand_set.spec, typed, self.variables, self.spec.rounding.factors)
            if stepped and (column is not None or hand_set.place[0] != "tables"):
                raise InputError("a table that a `factor` step applies stands under `tables`, with one column.")
            owners = [name for name in hand_set.coverages if column in (None, name) and name in self.given]
            for tables in [self.step_tables] if stepped else [self.given[owner] for owner in owners]:
                if tables.setdefault(table.name, table) is not table:
                    raise InputError(f"the table {table.name} is set twice for one coverage. Keep one.")


def _keyed_by(name: str, tables: list[_HandSet]) -> list[list[Typed]]:
    """The columns of the tables that have a variable, those with the fewest variables first."""
    columns = [typed for each in tables for typed in each.factors.values() if name in typed[0].keys]
    return sorted(columns, key=lambda column: len(column[0].keys))


def _keys_of(name: str, kind: str, tables: list[list[Typed]]) -> list[str]:
    """What the tables show of a variable: its levels, its bands' labels, or the span that all its curves cover."""
    if kind == "categorical":
        return levels_named(tables, name)
    keys = [list(dict.fromkeys(t.keys[name] for t in table if not is_wildcard(t.keys[name]))) for table in tables]
    if kind == "banded":
        return [key for own in keys for key in own]
    spans = [sorted(point for key in own if (point := parse_number(key)) is not None) for own in keys]
    spans = [span for span in spans if span]
    return [spell(max(span[0] for span in spans)), spell(min(span[-1] for span in spans))] if spans else []
