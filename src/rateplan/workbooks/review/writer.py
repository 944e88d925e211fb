"""review.xlsx: which tables change, and a sheet for each table on which underwriters type their selections."""

from pathlib import Path

from rateplan.diagnosed import Build
from rateplan.documents.excel import Styles
from rateplan.documents.table_changes import table_changes
from rateplan.files.workbook import sheet_names
from rateplan.selections.meanings import Meanings
from rateplan.workbooks.review.chart import add_chart
from rateplan.workbooks.review.columns import sheets_of
from rateplan.workbooks.review.layout import Identity
from rateplan.workbooks.review.matrices import add_matrices
from rateplan.workbooks.review.opening import write_opening
from rateplan.workbooks.review.record import Record
from rateplan.workbooks.review.sheet import TableSheet
from rateplan.workbooks.styles import writing

OPENING_SHEET = "Changes"
RECORD_SHEET = "Record"


def write_review(build: Build, path: Path) -> None:
    with writing(path) as workbook:
        changes = table_changes(build)
        contents = [content for change in changes if not change.is_dropped for content in sheets_of(change)]
        titles = [content.title for content in contents]
        names = sheet_names([OPENING_SHEET, RECORD_SHEET, *titles, *(f"Grid {title}" for title in titles)])[2:]
        styles = Styles(workbook)
        opening = workbook.add_worksheet(OPENING_SHEET)
        sheets = []
        for content, name, grid_name in zip(contents, names, names[len(titles) :], strict=False):
            sheet = TableSheet(content, workbook.add_worksheet(name), styles)
            sheet.write()
            add_chart(workbook, sheet)
            add_matrices(workbook, sheet, grid_name)
            sheets.append(sheet)
        write_opening(opening, styles, build, sheets, [change for change in changes if change.is_dropped])
        record = Record(
            identity=Identity.of(build.plan),
            opening=OPENING_SHEET,
            sheets=[sheet.record for sheet in sheets],
            meanings=Meanings.of(build.plan),
        )
        record.write(workbook.add_worksheet(RECORD_SHEET))
