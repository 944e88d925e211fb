"""Derived variables as further columns of some rows, for models, which come before the plan is complete."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rateplan.files.faults import Faults
from rateplan.files.rows import Rows
from rateplan.formulas.parser import parse
from rateplan.formulas.tree import names_in
from rateplan.formulas.values import Failures
from rateplan.plan.compiler import Compiler
from rateplan.plan.lines import Calculation, columns_read
from rateplan.rating.columns import as_column
from rateplan.rating.exact_rounding import exactly
from rateplan.rating.policies import Policies
from rateplan.rating.rated import report_failures, tidy
from rateplan.rating.worksheet import Worksheet
from rateplan.tables.joined_keys import with_key
from rateplan.tables.variables import Variable


@dataclass(frozen=True, eq=False)
class Derivations:
    compiler: Compiler = field(default_factory=lambda: Compiler(variables={}, inputs={}, lookups={}, named_lines={}))

    @property
    def names_read(self) -> set[str]:
        """By any formula or lookup of the plan, outside its steps."""
        compiler = self.compiler
        formulas = [each.formula for each in compiler.variables.values()]
        formulas += [text for line in compiler.named_lines.values() for text in (line.formula, line.when)]
        names = {name for text in formulas if text for name in names_in(parse(text))}
        return names.union(*(table.keys for table in compiler.lookups.values()))

    def columns(self, variables: Iterable[Variable]) -> list[str]:
        """Those from which the variables are read or worked out."""
        columns: list[str] = []
        for variable in variables:
            columns += variable.columns
            if variable.formula:
                line = self.compiler.derivation(variable.name, variable.formula)
                columns += columns_read(Calculation(self.compiler.lines).leading_to([line]))
        return list(dict.fromkeys(columns))

    def added(self, rows: Rows, variables: Iterable[Variable], faults: Faults) -> Rows:
        """The rows with a column for each of these variables that is derived, or is a key of several columns."""
        whole = rows
        for variable in variables:
            whole = with_key(whole, variable.key_columns)
            if variable.formula:
                column, failures = self.column(rows, variable.name, variable.formula)
                report_failures(failures, rows, faults)
                whole = replace(whole, frame=whole.frame.assign(**{variable.column: column}))
        return whole

    def column(self, rows: Rows, name: str, formula: str) -> tuple[pd.Series, Failures]:
        """The formula's values, and the rows in which it has none."""
        line = self.compiler.lines[self.compiler.derivation(name, formula)]
        sheet = Worksheet(calculation=Calculation(self.compiler.lines), policies=Policies(len(rows)), rows=rows)
        values = exactly(sheet, [line.name])[line.name]
        if line.type == "number":
            values = replace(values, array=tidy(np.broadcast_to(values.array, len(rows)), values))
        return as_column(values, line.type, len(rows)).set_axis(rows.frame.index), values.failures
