"""Rows of a report that are no data: totals, subtotals and repeated headers.

`Subtotal` and `Grand Total` give a row away. `Total`, `Sum` or `Total loss` may be a level, so such a label is
judged by whether its first rows hold the sums of their neighbours. `All years`, `Statewide` or a blank key only
hints at a total, so its rows must hold sums in two columns.

Only the neighbours of those first rows are read as numbers, which keeps a long file fast. They are carried from
batch to batch, so the verdict is the same wherever a batch ends.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rateplan.errors import InputError, listing
from rateplan.files.cells import loosely
from rateplan.files.guard import holds_any
from rateplan.files.rows import Mask, Rows
from rateplan.files.sums import NEIGHBOURS, Sums, sums_in, texts_of

ROWS_JUDGED = 12  # only this many rows of each label are compared with their neighbours
LABELS_JUDGED = 20  # only this many labels in each column are judged, and as many hints
SHARE_OF_TOTALS = 0.75  # of a label's rows must hold sums, since a real level's row now and then does by chance
RARE = 0.2  # a label on a smaller share of the rows than this is rare
KEY_COLUMNS = 8  # a blank is taken for a missing key only in this many columns, counted from the left
MAX_HINT_COLUMNS = 24  # the columns that are added up to judge a hint, counted from the left
FEW_LEVELS = 500  # so few are searched faster without Arrow
BLANK = ""  # the label of a row whose key is missing

_WORD = r"(?:tota(?:l|ls|le|al|ux)|sum|summe|gesamt|ergebnis)"
_QUALIFIED = r"(?:(?:sub|sous|grand)[- ]?totals?|gesamtergebnis|zwischensumme)"
_LABEL = rf"^\W*(?:all|(?:{_WORD}|{_QUALIFIED})\b.{{0,60}}|.{{0,60}}\b(?:{_WORD}|{_QUALIFIED}))\W*$"
_HINT_WORD = r"(?:all|overall|combined|aggregated?|portfolio|insgesamt|(?:state|country|nation|company)[- ]?wide)"
_HINT = rf"^\W*(?:\w+\W+){{0,2}}{_HINT_WORD}(?:\W+\w+){{0,2}}\W*$"
_FRAGMENT = "tota|sum|gesamt|ergebnis|all|combined|aggregate|portfolio|wide"  # every label or hint holds one
_FRAGMENT_VOWELS = "aeiuAEIU"  # every fragment holds one, and numbers and most identifiers hold none
_FILLER = re.compile(rf"\b(?:{_WORD}|{_QUALIFIED}|overall|all|for|of)\b")


def without_totals(batches: Iterable[Rows], columns: Collection[str] | None = None) -> Iterator[Rows]:
    """The same batches, or an error before the last. Labels are sought in `columns`, by default in all."""
    search = _Search(columns)
    held = None
    for rows in batches:
        _refuse_repeated_header(rows)
        search.add(rows)
        if held is not None:
            yield held
        held = rows
    if held is not None:
        search.finish()
        yield held


def _refuse_repeated_header(rows: Rows) -> None:
    """Joined files repeat their header. Its first cell is not compared, since a byte order mark may cling to it."""
    named = [at for at, header in enumerate(rows.headers) if not re.fullmatch(r"column \d+", header)]
    repeats = rows
    for at in named[1:]:
        column = repeats.column_at(at)
        is_not_a_level = column.dtype == "category" and rows.headers[at] not in column.array.categories
        if is_not_a_level or not _may_hold_text(column):
            return
        is_header = (column == rows.headers[at]).to_numpy(dtype=np.bool_, na_value=False)
        if not is_header.any():
            return
        repeats = repeats.take(is_header)
    if len(named) < 2:
        return
    for cell, number in zip(repeats.frame.iloc[:, named[0]], repeats.row_numbers, strict=True):
        if str(cell).lstrip("\ufeff") == rows.headers[named[0]]:
            raise InputError(f"{rows.source}: row {number} repeats the header. Delete it, and any others like it.")


class _Evidence(IntEnum):
    """How much one row's amounts say that it is a total."""

    NONE = 0
    REPEATS_A_ROW = 1  # no proof either way: a group of one has such a total, but so do two like risks
    WEAK = 2
    STRONG = 3


@dataclass(frozen=True)
class _Label:
    column: int
    text: str

    @property
    def is_hint(self) -> bool:
        """Whether it only hints at a total, as `All years` or a blank does, without a word such as `Total`."""
        return re.search(_LABEL, self.text, re.IGNORECASE) is None


@dataclass(frozen=True)
class _Suspect:
    label: _Label
    position: int  # in the whole table, from 0


class _Search:
    """The labelled rows of one table, each judged once the rows below it have been read."""

    def __init__(self, columns: Collection[str] | None) -> None:
        self._columns = None if columns is None else set(map(loosely, columns))
        self._count = 0  # of the rows read so far
        self._recent = Rows(pd.DataFrame())  # the latest rows, kept as neighbours
        self._waiting: list[_Suspect] = []  # rows whose neighbours below are still to come
        self._seen: Counter[_Label] = Counter()  # the rows of each label that were taken up
        self._evidence: dict[_Label, dict[int, _Evidence]] = {}  # by row number
        self._last_labels: list[_Label] = []  # those of the latest row

    def add(self, rows: Rows) -> None:
        if not len(rows):
            return
        self._last_labels = []
        for at, header in enumerate(rows.headers):
            if self._columns is None or loosely(header) in self._columns:
                self._find_suspects(rows, at)
        self._count += len(rows)
        needs_earlier_rows = len(rows) < 2 * NEIGHBOURS or bool(self._waiting)
        self._recent = _stacked(self._recent, rows) if needs_earlier_rows else rows
        self._judge(before=self._count - NEIGHBOURS)
        self._recent = self._recent.part(len(self._recent) - 2 * NEIGHBOURS, len(self._recent))

    def finish(self) -> None:
        self._judge(before=self._count)
        totals = [(number, label) for label, rows in self._evidence.items() for number in _totals_among(rows)]
        for label in self._last_labels:
            if self._ends_in_total(label):
                totals.append((int(self._recent.row_numbers[-1]), label))
        found: dict[int, _Label] = {}
        for number, label in totals:
            if label.text != BLANK or number not in found:  # a row is named by its words, if it has any
                found[number] = label
        if found:
            first, *others = sorted(found)
            raise _totals_row(self._recent.source, first, found[first].text, others)

    def _find_suspects(self, rows: Rows, at: int) -> None:
        column = rows.column_at(at)
        values = _compact(column)
        texts = _labels_in(values, f"{_LABEL}|{_HINT}")
        if at < KEY_COLUMNS and _has_blanks(values):
            texts.append(BLANK)
        if not texts:
            return
        last = BLANK if column.iloc[-1:].isna().all() else str(column.iloc[-1])
        if last in texts:
            self._last_labels.append(_Label(at, last))
        for text in texts:
            label = _Label(at, text)
            is_certain = not label.is_hint and re.search(rf"\b{_QUALIFIED}\b", text, re.IGNORECASE) is not None
            if not is_certain and not self._wants(label):
                continue
            places = np.flatnonzero(_is_labelled(column, text))
            if is_certain and len(places):
                first, *others = rows.row_numbers[places].tolist()
                raise _totals_row(rows.source, first, text, others)
            for place in places[: ROWS_JUDGED - self._seen[label]]:
                self._waiting.append(_Suspect(label, self._count + int(place)))
                self._seen[label] += 1

    def _wants(self, label: _Label) -> bool:
        """Whether more rows of this label should be judged."""
        if label in self._seen:
            return self._seen[label] < ROWS_JUDGED
        alike = [other for other in self._seen if other.column == label.column and other.is_hint == label.is_hint]
        return len(alike) < LABELS_JUDGED

    def _judge(self, before: int) -> None:
        """Weigh the evidence for each waiting row that stands above this position in the table."""
        for suspect in self._waiting:
            by_row = self._evidence.setdefault(suspect.label, {})
            if suspect.position < before and not _is_cleared(suspect.label, list(by_row.values())):
                at = suspect.position - self._count + len(self._recent)
                near = self._recent.part(at - NEIGHBOURS, at + NEIGHBOURS + 1)
                by_row[int(self._recent.row_numbers[at])] = _evidence(near, min(at, NEIGHBOURS), suspect.label)
        self._waiting = [suspect for suspect in self._waiting if suspect.position >= before]

    def _ends_in_total(self, label: _Label) -> bool:
        """Whether the last row is a grand total.

        It is if it holds the sums of all rows above, even those of a level with the same name, or if it has empty cells
        where no other row does.
        """
        near = self._recent.part(len(self._recent) - NEIGHBOURS - 1, len(self._recent))
        last = len(near) - 1
        if last < 1:
            return False
        is_unique = self._seen[label] <= 1
        least = _Evidence.WEAK if is_unique else _Evidence.STRONG
        if label.is_hint:
            runs = _sums_for_hint(near, last, label, np.zeros(len(near), dtype=np.bool_))
            return any(_weighed_hint(sums) >= least for sums in runs if sums.rows == last)
        is_plain = _is_plain(near, last, label)
        runs = sums_in(near, last, label.column, np.zeros(len(near), dtype=np.bool_))
        if any(_weighed(sums, label, is_plain) >= least for sums in runs if sums.rows == last):
            return True
        filled = np.array([texts_of(near, at) != "" for at in range(len(near.headers))])
        has_gaps = (filled[:, :last].all(axis=1) & ~filled[:, last]).any()
        is_alone = filled[:, last].sum() == 1
        return bool(has_gaps and is_unique and (is_alone or (is_plain and loosely(label.text) != "all")))


def _is_cleared(label: _Label, judged: list[_Evidence]) -> bool:
    """Whether enough of a label's rows are plain data to stop judging it. Blanks are common, so they stop sooner."""
    if label.text == BLANK and judged == [_Evidence.NONE, _Evidence.NONE]:
        return True
    return judged.count(_Evidence.NONE) > (1 - SHARE_OF_TOTALS) * ROWS_JUDGED


def _totals_among(by_row: dict[int, _Evidence]) -> list[int]:
    """The rows of one label that are totals. There are none unless most of its rows that give evidence agree."""
    totals = [number for number, evidence in by_row.items() if evidence >= _Evidence.WEAK]
    telling = [evidence for evidence in by_row.values() if evidence != _Evidence.REPEATS_A_ROW]
    is_enough = len(totals) > 1 or _Evidence.STRONG in telling
    return totals if is_enough and len(totals) >= SHARE_OF_TOTALS * len(telling) else []


def _evidence(near: Rows, at: int, label: _Label) -> _Evidence:
    """How much the row `at` looks like the total of the rows around it."""
    if label.is_hint:
        runs = _sums_for_hint(near, at, label, _is_labelled(near.frame.iloc[:, label.column], label.text))
        return max(map(_weighed_hint, runs), default=_Evidence.NONE)
    labelled = np.zeros(len(near), dtype=np.bool_)
    for _, column in near.frame.items():
        is_labelled = column.isin(_labels_in(column, _LABEL)).to_numpy(dtype=np.bool_)
        # Labels in another column mark totals only if they are rare. `Total` cover may stand on every other row.
        if is_labelled[at] or is_labelled.mean() < RARE:
            labelled |= is_labelled
    is_plain = _is_plain(near, at, label)
    runs = sums_in(near, at, label.column, labelled)
    return max((_weighed(sums, label, is_plain) for sums in runs), default=_Evidence.NONE)


def _sums_for_hint(near: Rows, at: int, label: _Label, labelled: Mask) -> Iterator[Sums]:
    """The sums that a hinted row holds. None if most rows bear its label, since subtotals are a minority."""
    if _is_labelled(near.frame.iloc[:, label.column], label.text).mean() > 0.5:
        return iter(())
    width = max(MAX_HINT_COLUMNS, label.column + MAX_HINT_COLUMNS // 2)
    return sums_in(replace(near, frame=near.frame.iloc[:, :width]), at, label.column, labelled)


def _weighed_hint(sums: Sums) -> _Evidence:
    """A hint needs sums in two columns. Small counts and equal terms prove nothing: real rows add up so by chance."""
    if sums.is_small or sums.matched < 2:
        return _Evidence.NONE
    if sums.rows == 1:
        return _Evidence.REPEATS_A_ROW
    if not sums.is_uneven:
        return _Evidence.NONE
    if sums.nonzero < 2:
        return _Evidence.NONE if sums.unmatched else _Evidence.REPEATS_A_ROW
    is_telling = sums.added > 1 and (sums.is_varied or not sums.unmatched)
    return _Evidence.STRONG if is_telling else _Evidence.WEAK


def _is_plain(near: Rows, at: int, label: _Label) -> bool:
    """Whether the label says no more than `Total`, or adds only the name of a group that stands beside it."""
    rest = _words(label.text)
    beside = near.part(at - 1, at + 2).frame.to_numpy().ravel()
    group = texts_of(near, label.column)
    names = {str(cell) for cell in (*beside, *group) if not re.search(_LABEL, str(cell), re.IGNORECASE)}
    return not rest or rest in map(_words, names)


def _words(text: str) -> list[str]:
    """The words of a label other than `total`, `of` and the like."""
    return re.findall(r"\w+", _FILLER.sub(" ", loosely(text)))


def _weighed(sums: Sums, label: _Label, is_plain: bool) -> _Evidence:
    """The evidence of one run of sums. A label such as `Total loss` needs more of it than a plain `Total`."""
    if not is_plain:
        is_telling = sums.has_gaps or sums.is_varied or sums.added > 1
        return _Evidence.STRONG if sums.added and is_telling and not sums.is_small else _Evidence.NONE
    names_group = bool(_words(label.text))
    if not sums.added:
        if sums.rows > 1 or (sums.unmatched and not names_group):
            return _Evidence.NONE
        return _Evidence.STRONG if names_group and not sums.unmatched else _Evidence.REPEATS_A_ROW
    is_telling = not sums.is_small and (sums.matched > 1 or sums.is_varied or not sums.unmatched)
    return _Evidence.STRONG if is_telling or names_group or sums.has_gaps else _Evidence.WEAK


def _totals_row(source: str, number: int, text: str, others: list[int]) -> InputError:
    more = f", and the others like it ({listing(others, most=5)})" if others else ""
    label = "with a blank key" if text == BLANK else f'"{text.strip()}"'
    remedy = "fill in the blank" if text == BLANK else "reword its label"
    return InputError(f"{source}: row {number} ({label}) is a totals row. Delete it{more}. If it is data, {remedy}.")


def _may_hold_text(column: pd.Series) -> bool:
    return column.dtype.kind in "OU"


def _is_labelled(column: pd.Series, text: str) -> Mask:
    is_labelled = np.zeros(len(column), dtype=np.bool_)
    if _may_hold_text(column):
        is_labelled |= (column == text).to_numpy(dtype=np.bool_, na_value=False)
    if text == BLANK:
        is_labelled |= column.isna().to_numpy()
    return is_labelled


def _has_blanks(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return bool(column.array.codes.min(initial=0) < 0) or BLANK in column.dtype.categories
    return bool(_is_labelled(column, BLANK).any())


def _compact(column: pd.Series) -> pd.Series:
    """The column's values in a form that is quick to search: of Python objects, only the distinct texts and gaps."""
    if column.dtype != object:
        return column
    try:
        distinct = column.unique()
    except TypeError:  # cells that are lists
        return pd.Series([], dtype="string[pyarrow]")
    texts = [cell for cell in distinct if isinstance(cell, str)]
    if len(texts) < len(distinct) and pd.isna(distinct).any():
        texts.append(BLANK)
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(texts, pa.large_string())))


def _labels_in(column: pd.Series, pattern: str) -> list[str]:
    """The column's distinct values that match a pattern for the labels of totals."""
    if not _may_hold_text(column):
        return []
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.dtype.categories
        if len(levels) <= FEW_LEVELS and not re.search(_FRAGMENT, str(levels.tolist()), re.IGNORECASE):
            return []
        return _labels_in(levels.to_series(), pattern)
    cells = pa.table({"cells": pa.array(_compact(column), from_pandas=True)})["cells"]
    if cells.type not in (pa.string(), pa.large_string()) or not any(map(_has_fragment, cells.chunks)):
        return []
    distinct = cells.unique()
    labels: list[str] = distinct.filter(pc.match_substring_regex(distinct, pattern, ignore_case=True)).to_pylist()
    return labels


def _has_fragment(cells: pa.Array) -> bool:
    """Whether any cell may be a label. The bytes of all cells are searched at once, which is many times faster."""
    content = cells.buffers()[2]
    if not holds_any(pa.chunked_array([cells]), _FRAGMENT_VOWELS):
        return False
    ends = pa.array([0, content.size], pa.int64()).buffers()[1]
    as_one_cell = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content])
    return bool(pc.match_substring_regex(as_one_cell, _FRAGMENT, ignore_case=True)[0].as_py())


def _stacked(upper: Rows, lower: Rows) -> Rows:
    if not len(upper):
        return lower
    frame = pd.concat([upper.frame, lower.frame], ignore_index=True)
    return replace(lower, frame=frame, lines=np.concatenate([upper.row_numbers, lower.row_numbers]))
