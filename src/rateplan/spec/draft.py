"""All that a spec settles before any data is read: hand-set tables, and the variables that need no data."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from rateplan.errors import InputError, listing, suggest
from rateplan.files.reader import read_grids
from rateplan.plan.plan import usual_name, variable_names
from rateplan.plan.steps import Factor, Floor, Step
from rateplan.plan.tables import Table
from rateplan.plan.variables import Variable
from rateplan.spec.problems import Problems
from rateplan.spec.references import check_references
from rateplan.spec.revision import StepSpec
from rateplan.spec.schema import Spec, WorkbookSpec
from rateplan.spec.table_files import ByCoverage, choose_grid, has_numbers, read_factors, variables_in
from rateplan.spec.tables import TableSpec, Typed, make_table, nested_factors
from rateplan.spec.variables import draft_variable, with_base
from rateplan.spec.yaml_text import Place


@dataclass(frozen=True)
class _HandSet:
    name: str
    spec: TableSpec
    factors: ByCoverage
    coverages: Collection[str]
    place: Place


class Draft:
    """Errors go to `problems`. `broken` names the sections and entries that were left out for theirs."""

    def __init__(self, spec: Spec, problems: Problems, broken: frozenset[str] = frozenset()) -> None:
        self.spec, self.problems, self.broken = spec, problems, broken
        self.variables: dict[str, Variable] = {}
        self.based: set[str] = set()  # the variables whose base does not depend on data
        self.given: dict[str, dict[str, Table]] = {coverage: {} for coverage in spec.all_coverages}
        self.step_tables: dict[str, Table] = {}
        self.table_names: set[str] = set(broken)
        self._hand_set: list[_HandSet] = []
        self._read_tables()
        for name in spec.variables:
            self._draft_variable(name)
        for hand_set in self._hand_set:
            with problems.at(*hand_set.place):
                self._make_tables(hand_set)
        check_references(self)

    def name_of(self, table: str) -> str:
        return table if table in self.table_names else usual_name(table, self.spec.variables)

    def steps(self, specs: list[StepSpec]) -> tuple[Step, ...]:
        def named(step: Step) -> Step:
            if isinstance(step, Floor):
                return Floor(step.least, tuple(map(self.name_of, step.tables)))
            return Factor(self.name_of(step.by)) if isinstance(step, Factor) and isinstance(step.by, str) else step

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
        names, name = table.by or variable_names(name), name if table.by else usual_name(name, self.spec.variables)
        self.table_names.add(name)
        with self.problems.at(*place):
            if unknown := [each for each in coverages if each not in self.given and each not in self.broken]:
                raise InputError(f'"{unknown[0]}" is not a coverage. {suggest(unknown[0], self.given, "coverages")}')
            if not self.require_variables(names):
                return
            if table.factors is None:
                factors = read_factors(choose_grid(name, table), names, table, self.spec.variables, self.given)
                factors = {owner: typed for owner, typed in factors.items() if owner in (None, *coverages)}
            else:
                factors = {None: nested_factors(table.factors, names)}
            if not all(factors.values()):
                raise InputError("it has no factors.")
            if None not in factors and (absent := [each for each in coverages if each not in factors]):
                raise InputError(
                    f"its file has no column for {listing(absent)}. Add it, or list the table's `coverages`."
                )
            self._hand_set.append(_HandSet(name, table, factors, coverages, place))

    def _read_workbook(self, workbook: WorkbookSpec) -> None:
        grids = read_grids(workbook.file)
        for sheet in workbook.sheets or [sheet for sheet, grid in grids.items() if has_numbers(grid)]:
            if sheet not in grids:
                raise InputError(f'{workbook.file.name} has no sheet "{sheet}". {suggest(sheet, grids, "sheets")}')
            if not (names := variables_in(grids[sheet], sheet, self.spec.variables)):
                raise InputError(
                    f'the sheet "{sheet}" names no variable, in its name or its header. Name it after one, or list '
                    f"the sheets that are tables: `tables: {{file: {workbook.file.name}, sheets: [...]}}`."
                )
            table = TableSpec.model_construct(source=f"set by hand in {workbook.file.name}")
            factors = read_factors(grids[sheet], names, table, self.spec.variables, self.given)
            self.table_names.add(":".join(names))
            self._hand_set.append(_HandSet(":".join(names), table, factors, self.given, ("tables",)))

    def _draft_variable(self, name: str) -> None:
        spec = self.spec.variables[name]
        columns = [typed for each in self._hand_set for typed in each.factors.values() if name in typed[0].keys]
        typed: list[Typed] = min(columns, key=lambda column: len(column[0].keys), default=[])
        if spec.needs_values and not typed:
            return
        with self.problems.at("variables", name):
            self.variables[name] = draft_variable(name, spec, list(dict.fromkeys(each.keys[name] for each in typed)))
        ones = Counter(each.keys[name] for each in typed if each.factor == 1)
        if name in self.variables and spec.base is not None:
            with self.problems.at("variables", name, "base"):
                self.variables[name] = with_base(self.variables[name], spec.base)
            self.based.add(name)
        elif name in self.variables and ones:
            with self.problems.at("variables", name):
                self.variables[name] = with_base(self.variables[name], ones.most_common(1)[0][0])
            self.based.add(name)

    def _make_tables(self, hand_set: _HandSet) -> None:
        lists = [self.spec.steps, *(coverage.steps for coverage in self.spec.coverages.values())]
        stepped = any(Factor(hand_set.name) in self.steps(steps) for steps in lists)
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
