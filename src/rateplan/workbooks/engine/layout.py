"""What the writer and the reader of an engine workbook agree on: flat sheets, their names and their keys.

Every later release reads this layout. A change to what a plan can hold needs a new VERSION, and a migration.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string import digits
from typing import TypeAlias

from xlsxwriter.utility import xl_col_to_name

from rateplan.files.dates import iso_date
from rateplan.tables.table import Keys, Table
from rateplan.tables.variables import Banded, Key, Variable

FORMAT = "rateplan engine"
VERSION = 2
RATER = "Rater"
INDEX = "Index"
MANIFEST = "Manifest"
ORDER = "Order"
CALCULATION = "Calculation"
COVERAGES = "Base rates"
LINES = "Lines"
LOOKUPS = "Lookups"
REFERRALS = "Referrals"
CAP = "Cap"
COLUMNS = "Columns"
INPUTS = "Inputs"
VARIABLES = "Variables"
LEVELS = "Levels"
CONDITIONS = "Conditions"
TEST_RISKS = "Test risks"
WORKINGS = "Workings"
LISTS = "Workings lists"
HIDDEN = (WORKINGS, LISTS)
PLAN_SHEETS = (CALCULATION, COVERAGES, LINES, LOOKUPS, REFERRALS, CAP, INPUTS, VARIABLES, LEVELS, CONDITIONS)
RESERVED = (RATER, INDEX, MANIFEST, ORDER, COLUMNS, *PLAN_SHEETS, TEST_RISKS, *HIDDEN)
HEADERS = {
    INDEX: "sheet contents rows file",
    MANIFEST: "item value",
    ORDER: "order kind name title type",
    CALCULATION: "coverage step operation table sheet column decimals amount formula own_points title rule",
    COVERAGES: "coverage title base_rate",
    LINES: "line title when formula description",
    LOOKUPS: "lookup title type unit sheet column decimals own_points add_sheet add_column",
    REFERRALS: "when reason",
    CAP: "up down line decimals renewals",
    COLUMNS: "column input",
    INPUTS: "input title column type missing order example description",
    VARIABLES: "variable title column key_columns formula kind base mapping unknown missing ordered closed "
    "excludes_end of_dates order low high below above limit points whole commas description",
    LEVELS: "variable level label from to named",
    CONDITIONS: "coverage variable level",
}
YES = "yes"
FILING = "filing."
# Windows takes these for devices, whatever their extension.
DEVICES = ("con", "prn", "aux", "nul", *(port + digit for port in ("com", "lpt") for digit in digits))

Value: TypeAlias = str | float | None
Record: TypeAlias = dict[str, Value]


@dataclass(frozen=True)
class Sheet:
    """A header in row 1, then the rows. Methods count those rows from 0."""

    name: str
    contents: str
    columns: dict[str, Sequence[Value]]
    decimals: dict[str, int] = field(default_factory=dict)
    editable: Collection[str] = ()  # the columns whose edits the Rater follows, or that no premium depends on

    @classmethod
    def of(cls, name: str, contents: str, records: Iterable[Record], editable: str = "") -> "Sheet":
        """One of the sheets that the format defines."""
        rows = list(records)
        headers = HEADERS[name].split()
        columns: dict[str, Sequence[Value]] = {header: [row.get(header) for row in rows] for header in headers}
        return cls(name, contents, columns, editable=editable.split())

    @property
    def count(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self, header: str, value: Value) -> range:
        """From the first row that holds this value to the last."""
        found = [row for row, own in enumerate(self.columns[header]) if own == value]
        return range(found[0], found[-1] + 1)

    def cell(self, header: str, row: int) -> str:
        return self.nth(header, str(row + 1))

    def nth(self, header: str, position: str, rows: range = range(0)) -> str:
        """The cell at a position from 1, in the column or among these rows of it.

        The Rater reads a column only through its whole span, so that the seal has just that reference to watch.
        """
        return f"INDEX({self.span(header)},{position}{f'+{rows.start}' if rows.start else ''})"

    def span(self, header: str, rows: range | None = None) -> str:
        return self.prefix + self.address(header, rows)

    def address(self, header: str, rows: range | None = None) -> str:
        rows = rows or range(self.count)
        letter = self._letters[header]
        return f"${letter}${rows.start + 2}:${letter}${rows.stop + 1}"

    def column_address(self, header: str) -> str:
        return f"${self._letters[header]}:${self._letters[header]}"

    @property
    def header_address(self) -> str:
        return f"$A$1:${xl_col_to_name(len(self.columns) - 1)}$1"

    @cached_property
    def prefix(self) -> str:
        return "'" + self.name.replace("'", "''") + "'!"

    @cached_property
    def _letters(self) -> dict[str, str]:
        return {header: xl_col_to_name(at) for at, header in enumerate(self.columns)}


def unused(name: str, taken: Iterable[str]) -> str:
    """The name, numbered if it is taken in any letter case."""
    folded = {each.casefold() for each in taken}
    numbered = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(each for each in numbered if each.casefold() not in folded)


def identifiers(names: Sequence[str], reserved: Sequence[str] = ()) -> dict[str, str]:
    """For each name, a distinct one that suits a named cell or a file. Those that suit already are kept."""
    plain = {name: "".join(c if c.isalpha() or c in digits else "_" for c in name[:100]) for name in names}
    chosen: dict[str, str] = {}
    for name in sorted(names, key=lambda name: plain[name] != name):
        chosen[name] = unused(plain[name], [*reserved, *chosen.values()])
    return {name: chosen[name] for name in names}


def key_headers(variable: Variable) -> list[str]:
    """A band has both of its ends, and a level that is named beside bands has a third column."""
    if not isinstance(variable, Banded):
        return [variable.name]
    words = ["from", "to", "level"] if variable.named else ["from", "to"]
    return [f"{variable.name} {word}" for word in words]


def key_cells(variable: Variable, keys: Sequence[Key]) -> list[tuple[Value, ...]]:
    """What stands under `key_headers` for each of a table's keys."""
    if not isinstance(variable, Banded):
        return [(key,) for key in keys]
    if not variable.named:
        return [*band_ends(variable)]
    return [*((*ends, None) for ends in band_ends(variable)), *((None, None, level) for level in variable.named)]


def band_ends(variable: Banded) -> list[tuple[Value, Value]]:
    """An open end is blank, and a date is text."""

    def cell(edge: float) -> Value:
        if not math.isfinite(edge):
            return None
        return iso_date(edge) if variable.of_dates else edge

    return [(cell(low), cell(high)) for low, high in zip(variable.edges, variable.tops, strict=True)]


def discrete_keys(table: Table) -> Keys:
    return {name: keys for name, keys in table.keys.items() if name not in table.points}
