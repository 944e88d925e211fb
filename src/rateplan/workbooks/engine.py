"""The engine workbook, and the same tables as a folder of CSV files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from xlsxwriter.worksheet import Worksheet

from rateplan.compiled import Build
from rateplan.files.cells import spelling
from rateplan.files.workbook import new_workbook
from rateplan.files.writer import write_table
from rateplan.plan.decimals import places_of
from rateplan.workbooks.engine_rater import Rater
from rateplan.workbooks.engine_risks import Risk, expected_premiums, made_up_risks
from rateplan.workbooks.engine_sheets import INDEX, RATER, WORKINGS, PlanSheets, Sheet, Value, identifiers
from rateplan.workbooks.styles import HEADER, LINK, Style, Styles, link_to, places, set_up

NARROWEST, WIDEST = 9, 90  # characters


def write_engine(build: Build, path: Path) -> None:
    sheets, risks = PlanSheets(build.plan), made_up_risks(build.plan)
    with new_workbook(path) as workbook:
        styles = Styles(workbook)
        workbook.add_worksheet(RATER)
        for table in _tables(sheets, risks).values():
            _write_sheet(workbook.add_worksheet(table.name), table, styles)
        workbook.add_worksheet(WORKINGS).hide()
        Rater(workbook, styles, sheets, risks[0]).write()


def write_engine_tables(build: Build, path: Path) -> None:
    path.mkdir(exist_ok=True)
    for file, table in _tables(PlanSheets(build.plan), made_up_risks(build.plan)).items():
        texts = {header: _texts(values, table.decimals.get(header)) for header, values in table.columns.items()}
        write_table(path / file, [pd.DataFrame(texts, dtype="str")])


def _tables(sheets: PlanSheets, risks: list[Risk]) -> dict[str, Sheet]:
    """Every flat table by the name of its file, the index first."""
    tables = [*sheets, expected_premiums(sheets.plan, risks)]
    files = [f"{name.lower()}.csv" for name in identifiers([INDEX, *(table.name for table in tables)]).values()]
    entries = (
        {"sheet": table.name, "contents": table.contents, "rows": table.count, "file": file}
        for table, file in zip(tables, files[1:], strict=True)
    )
    return dict(zip(files, [Sheet.of(INDEX, "", "sheet contents rows file", entries), *tables], strict=True))


def _texts(values: Sequence[Value], decimals: int | None) -> list[str]:
    if decimals is not None:
        return [f"{value:.{decimals}f}" for value in values]
    return ["" if value is None else spelling(value) for value in values]


def _write_sheet(sheet: Worksheet, table: Sheet, styles: Styles) -> None:
    widths = []
    for column, (header, values) in enumerate(table.columns.items()):
        decimals, distinct = table.decimals.get(header), set(values) - {None}
        is_numeric = bool(distinct) and not any(isinstance(value, str) for value in distinct)
        align: Style = {"align": "right"} if is_numeric else {"align": "left", "indent": 1}
        longest = max(map(len, _texts(list(distinct), decimals)), default=0)
        widths.append(min(max(NARROWEST, len(header) + 3, 1.1 * longest + 4), WIDEST))
        align["text_wrap"] = longest > WIDEST
        formats = {value: styles(align, _style(value, decimals)) for value in distinct}
        sheet.write(0, column, header, styles(HEADER, align))
        for row, value in enumerate(values, 1):
            if value is not None:
                sheet.write(row, column, value, formats[value])
    if table.name == INDEX:
        for row, name in enumerate(map(str, table.columns["sheet"]), 1):
            sheet.write_url(row, 0, link_to(name), styles(LINK, {"align": "left", "indent": 1}), name)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    set_up(sheet, widths, frozen_rows=1)


def _style(value: Value, decimals: int | None) -> Style:
    """What is shown is what is stored. A text cell stays text when someone types in it."""
    if not isinstance(value, float | int):
        return {"num_format": "@"}
    if decimals is not None:
        return places(decimals)
    return places(places_of(value)) if abs(value) >= 10_000 else {}
