"""A table of thousands of rows is of no use on the pages of an exhibit. The workbook has it whole."""

from dataclasses import replace

from rateplan.documents.view import Block, Document, PrintedTable, Section

MAX_ROWS = 6000  # over a hundred pages
EXCERPT_ROWS = 300


def with_excerpts(document: Document, workbook: str) -> Document:
    """Never for the rate pages, which must print every factor."""

    def block(whole: Block) -> Block:
        if not isinstance(whole, PrintedTable) or whole.excerpt or len(whole.columns[0].values) <= MAX_ROWS:
            return whole
        count = len(whole.columns[0].values)
        rows = [*range(EXCERPT_ROWS), *([count - 1] if whole.total else [])]
        return whole.excerpted(rows, f"These are the first {EXCERPT_ROWS} rows of {count:,}. All are in {workbook}.")

    def section(whole: Section) -> Section:
        return replace(whole, blocks=list(map(block, whole.blocks)), sections=list(map(section, whole.sections)))

    return replace(document, sections=list(map(section, document.sections)))
