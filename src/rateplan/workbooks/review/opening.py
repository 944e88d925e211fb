"""The sheet that the review workbook opens on: the change that customers will see, and which tables change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import Worksheet

from rateplan.diagnosed import Build
from rateplan.documents.change_extremes import known_moves
from rateplan.documents.excel import CAPTION, HEADER, LINK, TITLE, Styles, link_to
from rateplan.documents.formats import CHANGE, COUNT, TEXT, WHOLE_MONEY
from rateplan.documents.measures import MEANINGS, MOVED
from rateplan.documents.table_changes import TableChange
from rateplan.documents.table_summaries import coverage_change_in_words
from rateplan.errors import counted
from rateplan.impact.counterparts import counterparts
from rateplan.impact.rollup import BASE_RATE
from rateplan.workbooks.review.columns import HEADERS
from rateplan.workbooks.review.sheet import EDITS_TOTAL, TableSheet
from rateplan.workbooks.styles import LEFT, RIGHT, set_up

HOW_TO = (
    "On a table's sheet, type the factor itself under Selected (1.15, not +15%), and say why under Reason.",
    "The reason goes into the filing's audit trail. A reason beside a factor that you leave alone is only a note.",
    'Sort and filter as you like. Only Selected is read: put "Notes" in the name of a column or sheet that you add.',
    "Save a copy under your own name and return it. The plan is then balanced and rated again.",
)
GLOSSARY = MEANINGS | {
    "Change": "Selected against Current or, where there is no current factor, against the one before any selection.",
    "Premium": "The premium that follows this factor: 1% more in the factor adds about 1% of it.",
    "Part of the change": "What each row adds to the book's premium, in the order of calculation, before any cap.",
    "Your edits": "An estimate, which is added to Premium impact: Premium times the percent change that you typed.",
}
FORMATS = {
    "Status": TEXT,
    "Factors": COUNT,
    "Factors that change": COUNT,
    "Lowest change": CHANGE,
    "Highest change": CHANGE,
    "Part of the change": MOVED,
    "Flagged": COUNT,
    "Your edits": MOVED,
    "Note": TEXT,
}


@dataclass(frozen=True)
class _Line:
    title: str
    figures: dict[str, float | str]  # by header
    sheet: TableSheet | None = None

    @property
    def size(self) -> tuple[bool, float]:
        """How much the table changes, to sort by."""
        largest = max(abs(float(self.figures.get(header, 0))) for header in ("Lowest change", "Highest change"))
        return self.figures.get("Status", "Unchanged") != "Unchanged", largest


def write_opening(
    cells: Worksheet, styles: Styles, build: Build, sheets: Sequence[TableSheet], dropped: Sequence[TableChange]
) -> None:
    lines = _lines(build, sheets, dropped)
    headers = [header for header in FORMATS if any(header in line.figures for line in lines)]
    sentences = list(_headline(build, lines))
    top = len(sentences) + 2
    cells.write(0, 0, f"{build.plan.name}: review", styles(TITLE))
    cells.write_column(1, 0, sentences, styles({"font_size": 11}))
    cells.write(top, 0, "Table", styles(HEADER))
    for row, line in enumerate(lines, top + 1):
        if line.sheet:
            cells.write_url(row, 0, link_to(line.sheet.cells.name), styles(LINK), line.title)
        else:
            cells.write(row, 0, line.title, styles())
    for column, header in enumerate(headers, 1):
        format = FORMATS[header]
        look = LEFT if format == TEXT else RIGHT | {"num_format": format.excel(build.spec.documents.currency)}
        cells.write(top, column, header, styles(HEADER, look))
        write = cells.write_formula if header == "Your edits" else cells.write
        for row, line in enumerate(lines, top + 1):
            if header in line.figures:
                write(row, column, line.figures[header], styles(look))
    cells.set_row(0, 24)
    cells.set_row(top, 28)
    _write_guide(cells, styles, top + len(lines) + 2, sheets)
    widest = max((len(line.title) for line in lines), default=0)
    set_up(
        cells, [min(max(widest + 2, 24), 60), *(56 if header == "Note" else 13 for header in headers)], frozen_rows=1
    )
    cells.hide_gridlines(2)


def _headline(build: Build, lines: list[_Line]) -> Iterator[str]:
    currency = build.spec.documents.currency
    if (effect := build.dislocation) and (seen := effect.capped or effect).current_premium:
        before, after = (WHOLE_MONEY.show(each, currency) for each in (seen.current_premium, seen.proposed_premium))
        yield (
            f"Customers will see {CHANGE.show(seen.change)} in all, from {before} to {after}. "
            f"Single policies change by {CHANGE.show(seen.min_change)} to {CHANGE.show(seen.max_change)}."
        )
        if effect.capped:
            yield f"That is under the cap. Without it, the change is {CHANGE.show(effect.change)}."
    if build.current:
        statuses = [line.figures.get("Status") for line in lines]
        counts = {each.lower(): statuses.count(each) for each in ("Changed", "New", "Dropped", "Unchanged")}
        yield f"Tables: {', '.join(f'{count} {status}' for status, count in counts.items() if count) or 'none'}."
    else:
        yield f"The plan has {counted(len(lines), 'table')}. There are no current factors to set beside them."


def _lines(build: Build, sheets: Sequence[TableSheet], dropped: Sequence[TableChange]) -> list[_Line]:
    """The tables, those that change most first. The base rates and all else follow, so that the parts add up."""
    rollup = build.dislocation.rollup if build.dislocation else None
    parts: dict[object, float] = {} if rollup is None else dict(rollup["amount"].items())

    def part(name: str) -> dict[str, float | str]:
        return {"Part of the change": parts.pop(name)} if name in parts else {}

    lines = [_Line(each.content.title, _of_sheet(each) | part(each.content.table.name), each) for each in sheets]
    if build.current is None:
        return lines
    lines += [_Line(each.title, _moves(each, list(each.page.tables)) | part(each.page.first.name)) for each in dropped]
    lines.sort(key=lambda line: line.size, reverse=True)
    pairs = counterparts(build.current, build.plan).items()
    moves = [build.plan.base_rates[name] / old.base_rate - 1 for name, old in pairs]
    lines.append(_Line("Base rates" if len(moves) > 1 else "Base rate", _extremes(moves) | part(BASE_RATE)))
    if parts:
        lines.append(_Line("Rules, lookups and coverages", {"Part of the change": sum(parts.values())}))
    return lines


def _of_sheet(sheet: TableSheet) -> dict[str, float | str]:
    content = sheet.content
    change = content.change
    figures = _moves(change, content.owners) if change.build.current else {}
    figures["Factors"] = len(content.cells) * len(content.owners)
    if flagged := sum(int(np.count_nonzero(own["flags"])) for own in content.measures.values()):
        figures["Flagged"] = flagged
    if content.takes_edits and sheet.has("premium"):
        figures["Your edits"] = f"={quote_sheetname(sheet.cells.name)}!{EDITS_TOTAL}"
    notes = ["Fitted by a model." if change.is_modelled else "Set by hand."]
    if not content.takes_edits:
        notes.append("Locked." if content.table.locked else "Read-only.")
    if coverages := coverage_change_in_words(change.build, change.extended_to, change.withdrawn_from):
        notes.append(f"{coverages}.")
    if sheet.has("combined"):
        notes.append("Changes are of the whole factor.")
    return figures | {"Note": " ".join(notes)}


def _moves(change: TableChange, owners: Sequence[str | None]) -> dict[str, float | str]:
    figures: dict[str, float | str] = {"Status": change.status.capitalize()}
    if change.status == "unchanged":
        return figures
    moves = np.concatenate([known_moves(change, owner) for owner in owners])
    return figures | {"Factors that change": change.count_of_changes(owners)} | _extremes(moves.tolist())


def _extremes(moves: list[float]) -> dict[str, float | str]:
    return {"Lowest change": min(moves), "Highest change": max(moves)} if moves else {}


def _write_guide(cells: Worksheet, styles: Styles, top: int, sheets: Sequence[TableSheet]) -> None:
    cells.write(top, 0, "To change a factor", styles(CAPTION))
    cells.write_column(top + 1, 0, HOW_TO, styles())
    shown = {HEADERS[column.measure][0] for sheet in sheets for column in sheet.content.columns}
    if "Premium" in shown:
        shown |= FORMATS.keys()
    glossary = {header: meaning for header, meaning in GLOSSARY.items() if header in shown}
    top += len(HOW_TO) + 2
    cells.write(top, 0, "What the columns mean", styles(CAPTION))
    cells.write_column(top + 1, 0, list(glossary), styles({"bold": True}))
    cells.write_column(top + 1, 1, list(glossary.values()), styles())
