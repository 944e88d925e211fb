"""Selections typed where none are read: in an added column, on a new sheet, or in a cell's comment.

Notes and scratch work are welcome. What is refused is a number of a factor's size, beside a table's level, that
differs from the factor selected for it. A header or a sheet's name that says "notes" or "scratch" lets anything pass.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rateplan.files.cells import loosely, parse_number, spelling
from rateplan.files.grid import Grid
from rateplan.plan.plan import Plan
from rateplan.tables.table import Table
from rateplan.tables.variables import Key
from rateplan.workbooks.review.layout import FOR_READING, INDICATED, REASON, SELECTED
from rateplan.workbooks.review.readings import MAX_CHANGE
from rateplan.workbooks.review.returned_row import ReturnedRow, is_among
from rateplan.workbooks.row import place_of

Position = tuple[int, int]  # a row and a column, counted from 0
MAX_LABEL_CHARACTERS = 80  # a longer text is prose, and is not searched for a level

_NOTES = re.compile(r"\b(notes?|scratch)\b", re.I)
_FACTORS = re.compile(r"factor|relativit|^(my )?select(ed|ions?)$", re.I)
_MEASURES = re.compile(r"\b(ratio|lr|share|count|frequency|severity|premium|exposure|claims|policies)\b", re.I)
_PROPOSALS = re.compile(r"\b(new|proposed|proposal|revised|override|final)\b", re.I)
_NUMBER_IN_WORDS = re.compile(r"[+-]?\d*[.,]?\d+ ?%|\d*[.,]\d+")
_ANY_VARIABLE = "level"  # stands for a word that may introduce a level of any variable
_WORDS_FOR_LEVEL = ("level", "class", "category", "band")
_SEPARATOR = re.compile(r"\[t\.|[\s.:=_#/\[-]+")
_DESCRIPTION = re.compile(r" - |: ")
_OURS = {loosely(header) for header in (*FOR_READING, INDICATED, REASON)}


def _looks_selected(grid: Grid, position: Position, header: str, selected: list[float]) -> bool:
    """Whether a cell looks like a factor other than those selected.

    A formula or a whole number counts only under a header that speaks of factors or proposals.
    """
    text = grid.cells[position[0]][position[1]]
    names_factors = bool(_FACTORS.search(header.strip()))
    if _NOTES.search(header) or (_MEASURES.search(header) and not names_factors):
        return False
    is_announced = names_factors or bool(_PROPOSALS.search(header))
    number = grid.number(text)
    if number is None:
        return is_announced and text.startswith("=")
    if is_among(number, selected):
        return False
    if is_announced:
        return True
    is_factor_sized = -1 < number < MAX_CHANGE * max(selected)
    return is_factor_sized and not number.is_integer() and position not in grid.formulas


def _fault(grid: Grid, position: Position, otherwise: str) -> str:
    text = grid.cells[position[0]][position[1]]
    return (
        f'{place_of(grid, *position)}: "{text}" looks like a selection, but only those under {SELECTED} on a '
        f"table's own sheet are read. Type it there with a reason or, if it is scratch work, {otherwise}."
    )


def in_added_columns(grid: Grid, header_row: int, rows: Sequence[ReturnedRow]) -> Iterator[str]:
    """The first fault in each column that the reviewer added to a table's sheet."""
    if not rows:
        return
    headers = grid.cells[header_row]
    by_row: dict[int, list[ReturnedRow]] = {}
    for returned in rows:
        by_row.setdefault(returned.row.at, []).append(returned)
    ours = {column for returned in max(by_row.values(), key=len) for column in returned.row.columns.values()}
    for column in sorted(set(range(max(map(len, grid.cells)))) - ours):
        header = headers[column] if column < len(headers) else ""
        for at, coverages in by_row.items():
            if column < len(grid.cells[at]) and _looks_selected(grid, (at, column), header, _accounted_for(coverages)):
                yield _fault(grid, (at, column), 'put "Notes" in its column\'s header')
                break


def _accounted_for(coverages: list[ReturnedRow]) -> list[float]:
    """A row's selected factors, and the numbers of any column of ours that now goes by another header."""
    renamed = (
        number for each in coverages for header, number in each.original.items() if header not in each.row.columns
    )
    return [*(each.selected for each in coverages), *(number for number in renamed if number is not None)]


def in_comments(comments: Mapping[Position, str], rows: Iterable[ReturnedRow]) -> Iterator[str]:
    """Faults for comments that name another factor, on a cell under Selected that was left alone."""
    if not comments:
        return
    for returned in rows:
        row = returned.row
        comment = comments.get((row.at, row.columns[SELECTED]), "")
        if returned.is_changed:
            continue
        for text in _NUMBER_IN_WORDS.findall(comment):
            number = parse_number(text.replace(",", "."))
            if number is not None and not is_among(number, [returned.selected]):
                yield (
                    f'{row.place(SELECTED)}: its comment says "{text}", but the factor is unchanged. Type the factor '
                    f"into the cell or, if the comment is only a note, move it under {REASON}."
                )
                break


@lru_cache(maxsize=50_000)
def _plainly(label: str) -> str:
    """One spelling for a label, however it was typed: `100,000` and `100000`, or `01 (Office)` and `1`."""
    short = label.partition(" (")[0]
    number = parse_number(short)
    return loosely(short) if number is None else spelling(number)


@lru_cache(maxsize=50_000)
def _is_numeral(text: str) -> bool:
    return parse_number(text) is not None


def _is_word_for(word: str, name: str) -> bool:
    """Whether one is the start of the other, as with `terr` and `territory`."""
    word = word.replace("_", " ")
    name = name.replace("_", " ")
    if word == name:
        return True
    is_longer_form = word.startswith(name) and word.isalpha()
    return min(len(word), len(name)) >= 3 and (is_longer_form or name.startswith(word))


def _named_readings(text: str, names: Mapping[str, str]) -> Iterator[str]:
    """Each way to read a text as a variable and a level, spelled `variable level`.

    `names` gives the variable for each of its names. `Terr B`, `B territory` and `terr[T.B]` all give `terr b`.
    """
    splits = [(text[: gap.start()], text[gap.end() :].removesuffix("]")) for gap in _SEPARATOR.finditer(text)]
    splits += [(after, before) for before, after in splits]
    for name, variable in names.items():
        for word, level in splits:
            if _is_word_for(word, name):
                yield f"{variable} {_plainly(level)}"
        if text.startswith(name):
            yield f"{variable} {_plainly(text.removeprefix(name))}"


@dataclass(frozen=True)
class _Levels:
    """One table, as a reviewer might copy it out."""

    names: set[str]  # of its variables
    keys: list[dict[str, list[Key]]]  # for each variable, by their plain spellings
    selected: dict[tuple[Key, ...], list[float]]

    def factors_beside(self, texts: Sequence[str], numerals_count: bool) -> list[float]:
        """The factors of the cells that these texts name."""
        named = [text for text in texts if numerals_count or not _is_numeral(text)]
        axes = [[key for text in named for key in known.get(text, ())] for known in self.keys]
        return [factor for keys in itertools.product(*axes) for factor in self.selected.get(keys, ())]


@dataclass(frozen=True, eq=False)
class FreeCells:
    """Searches the cells that lie outside every table's own rows."""

    plan: Plan
    rows: Sequence[ReturnedRow]

    def faults(self, title: str, grid: Grid, skipped: set[int]) -> Iterator[str]:
        """The first fault on a sheet, outside the skipped rows. Levels may run down the sheet or across it."""
        filled = [
            (at, column)
            for at, cells in enumerate(grid.cells)
            if at not in skipped
            for column, text in enumerate(cells)
            if text.strip()
        ]
        if not filled or (_NOTES.search(title) and not skipped):
            return
        for along in (0, 1):
            position = next(self._suspects(title, grid, filled, along), None)
            if position:
                way_out = (
                    'move it to a sheet with "Notes" in its name' if skipped else 'put "Notes" in the sheet\'s name'
                )
                yield _fault(grid, position, way_out)
                return

    def _suspects(self, title: str, grid: Grid, filled: list[Position], along: int) -> Iterator[Position]:
        """The cells that look like selections, reading by rows (`along` is 0) or by columns (1).

        Each line is read as levels and then numbers. A number's header is the last text seen at its place in an earlier
        line.
        """
        lines: dict[int, list[Position]] = {}
        for position in filled:
            lines.setdefault(position[along], []).append(position)
        typed = {(at, column): _plainly(grid.cells[at][column]) for at, column in filled}
        as_level = {text: self._as_level(text) for text in set(typed.values())}
        texts = {position: as_level[text] for position, text in typed.items()}
        present = {_plainly(title), *typed.values()}
        tables = [(levels, _is_named(levels, present)) for levels in self._tables]
        level_cells = self._level_cells(texts, along)
        headers: dict[int, str] = {}
        for _, line in sorted(lines.items()):
            selected: list[float] = []
            before: list[str] = []
            for position in line:
                header = headers.get(position[1 - along], "")
                is_level = position in level_cells
                is_ours = loosely(header.partition(": ")[0]) in _OURS
                if selected and not is_ours and _looks_selected(grid, position, header, selected):
                    yield position
                text = grid.cells[position[0]][position[1]]
                if not selected and not is_level and grid.number(text) is None:
                    headers[position[1 - along]] = text
                if is_level and not is_ours:
                    before.append(texts[position])
                    selected = [each for levels, named in tables for each in levels.factors_beside(before, named)]

    def _as_level(self, text: str) -> str:
        """The known spelling of the level that a cell names, as `Terr B` or `B - Urban` does. Else the text itself."""
        if text in self._spellings or len(text) > MAX_LABEL_CHARACTERS or _is_numeral(text):
            return text
        before_description = _plainly(_DESCRIPTION.split(text)[0])
        readings = itertools.chain(
            _named_readings(text, self._variable_names),
            _named_readings(before_description, self._variable_names),
            [before_description],
        )
        return next((reading for reading in readings if reading in self._spellings), text)

    @cached_property
    def _spellings(self) -> set[str]:
        """Every known spelling of every level."""
        return {text for levels in self._tables for keys in levels.keys for text in keys}

    @cached_property
    def _variable_names(self) -> dict[str, str]:
        """The variable that each name or title stands for."""
        names = {}
        for name, variable in self.plan.variables.items():
            names[_plainly(name)] = name
            names[_plainly(variable.title)] = name
        for word in _WORDS_FOR_LEVEL:
            names.setdefault(word, _ANY_VARIABLE)
        return names

    def _level_cells(self, texts: dict[Position, str], along: int) -> set[Position]:
        """The cells that name a level. Among other numbers, as in a column of factors, a 1 is not the level `1`."""
        known = self._spellings
        lists: dict[int, set[str]] = {}
        for position, text in texts.items():
            lists.setdefault(position[1 - along], set()).add(text)
        of_amounts = {
            at for at, listed in lists.items() if sum(map(_is_numeral, listed - known)) >= len(listed & known)
        }
        return {
            position
            for position, text in texts.items()
            if text in known and not (position[1 - along] in of_amounts and _is_numeral(text))
        }

    @cached_property
    def _tables(self) -> list[_Levels]:
        returned: dict[tuple[str | None, str, tuple[Key, ...]], float] = {}
        for each in sorted(self.rows, key=lambda each: each.is_changed):
            returned[each.coverage, each.table, each.keys] = each.selected
        tables = []
        for page in self.plan.pages:
            selected: dict[tuple[Key, ...], list[float]] = {}
            for owner, table in page.tables.items():
                for keys, planned in zip(table.cells, table.selected, strict=True):
                    selected.setdefault(keys, []).append(returned.get((owner, table.name, keys), planned))
            tables.append(self._levels(page.first, selected))
        return tables

    def _levels(self, table: Table, selected: dict[tuple[Key, ...], list[float]]) -> _Levels:
        names = set()
        spellings = []
        for name, keys in table.keys.items():
            variable = self.plan.variables[name]
            names |= {_plainly(name), _plainly(variable.title)}
            known: dict[str, list[Key]] = {}
            for key in keys:
                label = variable.label(key)
                wording = label.partition(" (")[2].removesuffix(")")
                for text in {label, spelling(key), wording} - {""}:
                    plain = _plainly(text)
                    for each in {plain, f"{name} {plain}", f"{_ANY_VARIABLE} {plain}"}:
                        known.setdefault(each, []).append(key)
            spellings.append(known)
        return _Levels(names, spellings, selected)


def _is_named(levels: _Levels, present: set[str]) -> bool:
    """Whether a sheet seems to be about this table: it names one of its variables, or several of its levels.

    Only then is a bare numeral taken for a level, since any scratch work holds numerals.
    """
    words = {word for text in present for word in text.split()}
    has_several = all(len(known.keys() & present) > 1 for known in levels.keys)
    return has_several or bool(levels.names & (present | words))
