"""Numbers typed over the cells that are only for reading, in a table's sheet or in an interaction's matrices."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rateplan.files.grid import Grid
from rateplan.workbooks.review.layout import (
    ADJUSTMENTS,
    CHANGE,
    COMBINED,
    COVERAGE,
    CURRENT,
    CURRENT_COMBINED,
    EVIDENCE,
    FLAGS,
    IMPACT,
    INDICATED,
    MATRIX_NOTE,
    PREMIUM,
    REASON,
    SELECTED,
    SURCHARGE,
)
from rateplan.workbooks.review.returned_row import ReturnedRow, is_among
from rateplan.workbooks.row import Row, place_of

WAY_OUT = f"Clear the cell, and type any new factor under {SELECTED}"
_HAS_NUMBER = re.compile(r"(?!#|=.*[A-Za-z]).*\d", re.S)  # not an error value, nor an uncalculated formula of cells


def refuse_overtyped(returned: ReturnedRow) -> None:
    """Refuse a number typed into a column that is only for reading, where it would be lost.

    Such a cell may hold its formula, the formula's pasted value, words or nothing.
    """
    row = returned.row
    for header, original in returned.original.items():
        if header in EVIDENCE and header in row.columns and row.number_if_any(header) != original:
            _require_as_sent(row, header, original)
    for header in (COMBINED, SURCHARGE, CHANGE):
        if header in row.columns and (returned.original or header != CHANGE or not _is_calculated(row, header)):
            _require_result(row, header, _may_show(returned, header))
    for header in (FLAGS,) if returned.is_changed else (FLAGS, REASON):
        number = row.number_if_any(header)
        if number is not None and not number.is_integer() and not is_among(number, [returned.selected]):
            raise row.error(header, f'"{row.text(header)}" under {header} changes nothing. {WAY_OUT}.')


def refuse_overtyped_impact(coverages: Sequence[ReturnedRow]) -> None:
    """The same for a row's one Premium impact, which adds up its coverages."""
    first = coverages[0]
    row = first.row
    premiums = [_sent_with(each, PREMIUM) or 0.0 for each in coverages]
    is_trusted = not first.original and _is_calculated(row, IMPACT)
    if IMPACT not in row.columns or _sent_with(first, PREMIUM) is None or is_trusted:
        return
    sent = first.original.get(IMPACT)
    if sent is None:  # release 0.1.0, whose formula took the premium to be in proportion
        sent = premiums[0] * (1 - _compared_with(first) / first.sent)
    typed = sum(premium * (each.selected / each.sent - 1) for premium, each in zip(premiums, coverages, strict=True))
    shown = row.number_if_any(IMPACT)
    allowance = 1e-8 * sum(premiums)  # a large premium magnifies the last digits of the factors
    if shown is None or min(abs(shown - sent), abs(shown - sent - typed)) > allowance:
        _require_result(row, IMPACT, [sent, sent + typed])


def _require_as_sent(row: Row, header: str, original: float | None) -> None:
    number = row.number_if_any(header)
    if number is not None and original is not None and math.isclose(number, original, rel_tol=1e-9, abs_tol=1e-9):
        return
    if _HAS_NUMBER.match(row.text(header)):
        raise row.error(header, f'"{row.text(header)}" was typed under {header}, which is only for reading. {WAY_OUT}.')


def _require_result(row: Row, header: str, expected: list[float]) -> None:
    if _differs(row.text(header), row.number_if_any(header), expected):
        raise row.error(header, f'"{row.text(header)}" was typed over the formula of {header}. {WAY_OUT}.')


def _differs(text: str, number: float | None, expected: list[float]) -> bool:
    return bool(_HAS_NUMBER.match(text)) if number is None else not is_among(number, expected)


def _may_show(returned: ReturnedRow, header: str) -> list[float]:
    """The numbers that a column or a matrix may show for this row without having been typed over."""
    if header == CHANGE and (current := returned.original.get(CURRENT_COMBINED)):
        return [factor / current - 1 for factor in _combined(returned)]
    if header == CHANGE:
        before = _compared_with(returned)
        return [factor / before - 1 for factor in returned.factors]
    if header in (COMBINED, SURCHARGE):
        wholes = _combined(returned) if len(returned.keys) > 1 and returned.coverage else returned.factors
        return wholes if header == COMBINED else [factor - 1 for factor in wholes]
    return [returned.original.get(header) or math.nan] if header in EVIDENCE else returned.factors


def _compared_with(returned: ReturnedRow) -> float:
    return _sent_with(returned, CURRENT) or returned.original.get(INDICATED) or returned.row.number(INDICATED)


def _is_calculated(row: Row, header: str) -> bool:
    """Whether the cell still holds a formula, with a numeric result.

    In a workbook without its original numbers that result is trusted, since the columns that it reads may have been
    renamed.
    """
    return row.is_formula(header) and row.number_if_any(header) is not None


def _sent_with(returned: ReturnedRow, header: str) -> float | None:
    """The number that this column was sent with or, if the workbook does not record that, the one that it shows."""
    return returned.original.get(header) if returned.original else returned.row.number_if_any(header)


def _combined(returned: ReturnedRow) -> list[float]:
    """The values that Combined may show without having been typed over.

    A workbook from release 0.1.0 does not record it, and the main factors may have moved since. There the value is
    trusted if it is still a formula's, or if the whole row was pasted as values.
    """
    row = returned.row
    shown = row.number_if_any(COMBINED)
    if returned.original:
        return returned.combined_factors
    if shown is not None and (row.is_formula(COMBINED) or not row.is_formula(SURCHARGE)):
        return [*returned.combined_factors, shown, shown * returned.sent / returned.selected]
    return returned.combined_factors


def is_matrix_sheet(grid: Grid) -> bool:
    return any(MATRIX_NOTE in cells for cells in grid.cells[:20])


def overtyped_matrices(grid: Grid, key_headers: Mapping[str, list[str]], rows: Iterable[ReturnedRow]) -> Iterator[str]:
    """A fault for each number in the matrices that the table's own sheet does not account for."""
    by_labels: dict[frozenset[tuple[str, str]], list[ReturnedRow]] = {}
    for returned in (each for each in rows if len(each.keys) > 1):
        headers = [COVERAGE, *key_headers[returned.table]][-len(returned.labels) :]
        by_labels.setdefault(frozenset(zip(headers, returned.labels, strict=True)), []).append(returned)
    for at, column, caption, labels in _matrix_cells(grid):
        text = grid.cells[at][column]
        sources = by_labels.get(labels, [])
        is_formula = (at, column) in grid.formulas
        if not sources and (is_formula or not grid.formulas):
            continue  # its row was deleted, and nothing shows that this cell was typed in
        expected = [number for each in sources for number in _may_show(each, caption)]
        if _differs(text, grid.number(text), expected):
            fault = f'"{text}" was typed into a matrix, which is only for reading.'
            yield f"{place_of(grid, at, column)}: {fault} {WAY_OUT} on the table's own sheet."


def _matrix_cells(grid: Grid) -> Iterator[tuple[int, int, str, frozenset[tuple[str, str]]]]:
    """Each cell's row and column, its matrix's caption, and its labels paired with their headers."""
    starts = tuple(f"{each}, by " for each in (ADJUSTMENTS, SELECTED, COMBINED, CURRENT, CURRENT_COMBINED, CHANGE))
    top = next((at for at, cells in enumerate(grid.cells[:-1]) if any(text.startswith(starts) for text in cells)), None)
    if top is None:
        return
    captions = {column: text for column, text in enumerate(grid.cells[top]) if text.startswith(starts)}
    headers = grid.cells[top + 1]
    left = min(captions)
    for at, cells in enumerate(grid.cells[top + 2 :], top + 2):
        down = [(header, label) for header, label in zip(headers[:left], cells, strict=False) if header]
        for column in range(left, len(cells)):
            caption, _, across = captions[max(start for start in captions if start <= column)].partition(", by ")
            label = headers[column] if column < len(headers) else ""
            yield at, column, caption, frozenset([*down, (across, label)])
