"""The engine workbook, and the same tables as a folder of CSV files."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from rateplan.decimals import places_of
from rateplan.diagnosed import Build
from rateplan.documents.excel import HEADER, LINK, Style, Styles, link_to
from rateplan.documents.manual.examples import stated_examples
from rateplan.errors import InputError
from rateplan.files.cells import spelling
from rateplan.files.workbook import MAX_SHEET_ROWS
from rateplan.files.writer import write_table
from rateplan.memory import remembered
from rateplan.rating.made_up.plausible import at_neutral_levels, plausible
from rateplan.tables.table import REFER
from rateplan.workbooks.engine.form import MEASURING_FONT, MEASURING_SIZE
from rateplan.workbooks.engine.layout import DEVICES, HIDDEN, INDEX, RATER, Record, Sheet, Value, identifiers
from rateplan.workbooks.engine.rater import Rater
from rateplan.workbooks.engine.risks import Risk, expected_premiums, made_up_risks
from rateplan.workbooks.engine.tables import PlanSheets
from rateplan.workbooks.styles import AS_TEXT, GROUPED, LEFT, RIGHT, make_room, places, set_up, text_writer, writing

MIN_WIDTH = 9  # characters, as are the next two
MAX_WIDTH = 90
PAGE_WIDTH = 220


@dataclass(frozen=True)
class _Contents:
    sheets: PlanSheets
    usual_risk: Risk
    files: dict[str, Sheet]  # every flat table by the name of its file, the index first


def write_engine(build: Build, path: Path) -> None:
    contents = _contents(build)
    with writing(path) as workbook:
        workbook.formats[0].set_font_name(MEASURING_FONT)
        workbook.formats[0].set_font_size(MEASURING_SIZE)
        styles = Styles(workbook)
        workbook.add_worksheet(RATER)
        for table in contents.files.values():
            _write_sheet(workbook.add_worksheet(table.name), table, styles)
        for name in HIDDEN:
            workbook.add_worksheet(name).hide()
        Rater(workbook, styles, build, contents.sheets, _opening_risk(build, contents.usual_risk)).write()


def _opening_risk(build: Build, usual: Risk) -> Risk:
    """The spec's first worked example, if it has one."""
    for example, _ in stated_examples(build):
        return {column: example[column] or "" for column in usual}
    plain = at_neutral_levels(build.plan, usual)
    return plausible(build.plan, plain) if build.plan.inputs else plain


def write_engine_tables(build: Build, path: Path) -> None:
    path.mkdir(exist_ok=True)
    for file, table in _contents(build).files.items():
        texts = {header: _texts(values, table.decimals.get(header)) for header, values in table.columns.items()}
        write_table(path / file, [pd.DataFrame(texts, dtype="str")])


@remembered
def _contents(build: Build) -> _Contents:
    """A build writes both forms of the same tables."""
    sheets = PlanSheets(build.plan)
    risks = made_up_risks(build.plan)
    return _Contents(sheets, risks[0], _by_file([*sheets, expected_premiums(build.plan, risks)]))


def _by_file(tables: list[Sheet]) -> dict[str, Sheet]:
    stems = identifiers([INDEX, *(table.name for table in tables)], reserved=DEVICES)
    files = [f"{stem.lower()}.csv" for stem in stems.values()]
    entries: Iterator[Record] = (
        {"sheet": table.name, "contents": table.contents, "rows": table.count, "file": file}
        for table, file in zip(tables, files[1:], strict=True)
    )
    return dict(zip(files, [Sheet.of(INDEX, "", entries), *tables], strict=True))


def _texts(values: Sequence[Value], decimals: int | None) -> list[str]:
    if decimals is None:
        return ["" if value is None else spelling(value) for value in values]
    return [f"{value:.{decimals}f}" if isinstance(value, int | float) else value or "" for value in values]


def _write_sheet(sheet: Worksheet, table: Sheet, styles: Styles) -> None:
    if table.count >= MAX_SHEET_ROWS:
        raise InputError(f"{table.name} has {table.count:,} rows, too many for a sheet. Use `--only engine_tables`.")
    widths = [_write_column(sheet, column, table, header, styles) for column, header in enumerate(table.columns)]
    if table.name == INDEX:
        for row, name in enumerate(map(str, table.columns["sheet"]), 1):
            sheet.write_url(row, 0, link_to(name), styles(LINK, LEFT), name)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    pages = math.ceil(sum(widths) / PAGE_WIDTH)
    set_up(sheet, widths, frozen_rows=1, frozen_columns=int(pages > 1))
    if pages > 1:
        sheet.fit_to_pages(pages, 0)
        sheet.repeat_columns(0)


def _write_column(sheet: Worksheet, column: int, table: Sheet, header: str, styles: Styles) -> float:
    """Write a column so that what is shown is what is stored, and return its width."""
    values = table.columns[header]
    decimals = table.decimals.get(header)
    distinct = set(values)
    texts = {value for value in distinct if isinstance(value, str) and value}
    numbers = [value for value in distinct if isinstance(value, int | float)]
    align = RIGHT if numbers and texts <= {REFER} else LEFT
    longest = max(map(len, [*texts, *_texts(numbers, decimals)]), default=0)
    formats = _number_formats(numbers, decimals, align, styles)
    formats |= dict.fromkeys(texts, styles(align, AS_TEXT, {"text_wrap": longest > MAX_WIDTH}))
    sheet.write(0, column, header, styles(HEADER, align))
    write_text = text_writer(sheet, texts)
    for row, value in enumerate(values, 1):
        if style := formats.get(value):
            (write_text if value in texts else sheet.write_number)(row, column, value, style)
        if longest > MAX_WIDTH:
            make_room(sheet, row, len(str(value)), MAX_WIDTH)
    return min(max(MIN_WIDTH, len(header) + 3, 1.1 * longest + 4), MAX_WIDTH)


def _number_formats(
    numbers: Sequence[float], decimals: int | None, align: Style, styles: Styles
) -> dict[Value, Format]:
    if decimals is None and max(map(abs, numbers), default=0) >= GROUPED:
        return {number: styles(align, places(places_of(number))) for number in numbers}
    return dict.fromkeys(numbers, styles(align, {} if decimals is None else places(decimals)))
