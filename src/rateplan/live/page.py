"""The review page of a live review, and the parts of it that are sent again after an edit."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import asdict

from rateplan.diagnosed import Build
from rateplan.documents.confidential import disclosed
from rateplan.documents.review import review
from rateplan.documents.review.links import coverage_choices, table_target
from rateplan.documents.review.tables import tables
from rateplan.documents.table_changes import table_changes
from rateplan.documents.templating import fill
from rateplan.documents.view import Document, FactorCell, Section
from rateplan.documents.web_page import id_of, page_html, section_html, section_ids
from rateplan.errors import counted, listing
from rateplan.live.edits_file import revision_of
from rateplan.live.panel import changed_factors, effect_groups, factor_form
from rateplan.live.pricing import priced
from rateplan.live.risk_form import risk_fields
from rateplan.live.session import Session, Snapshot


class Page:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.sent = session.rebuilder.completed(session.sent.filed)
        self.fields = risk_fields(self.sent)
        self._completing = threading.Lock()
        self._completed = session.sent.filed, self.sent
        self._drawing = threading.Lock()
        self._drawn: tuple[Snapshot, str] | None = None

    def html(self) -> str:
        """The whole page, for the latest edits. This takes longer than an edit's answer, which does not wait for it."""
        with self._drawing:
            snapshot = self.session.latest
            if self._drawn is None or self._drawn[0] is not snapshot:
                extra = {"revision": snapshot.revision, "rates": _rates(snapshot), "fields": self.fields}
                self._drawn = snapshot, page_html(review(self._build(snapshot)), template="live.html.j2", extra=extra)
            return self._drawn[1]

    def table_sections(self, ids: Collection[str]) -> dict[str, object]:
        """Some tables' sections alone. A large plan's whole page is slow, so those in sight come first."""
        snapshot = self.session.latest
        build = disclosed(self._build(snapshot))
        wanted = [each for each in table_changes(build) if id_of(table_target(each.page.name)) in ids]
        build.diagnosis.measure_impacts(each.page for each in wanted if not each.is_dropped)
        section = tables(wanted)
        return {"rates": _rates(snapshot), "html": self._section_html(section) if section else ""}

    def state(self, snapshot: Snapshot) -> dict[str, object]:
        """The side panel, and each edited factor for its cell on the page."""
        changes = list(changed_factors(snapshot.editor))
        data = {
            "groups": effect_groups(self.session.sent, snapshot),
            "changes": changes,
            "file": self.session.file.path.name,
            "is_listed": self.session.rebuilder.is_listed,
        }
        return {
            "revision": snapshot.revision,
            "rates": _rates(snapshot),
            "can_undo": bool(snapshot.editor.saved.undo),
            "summary": summary(snapshot),
            "is_unexplained": snapshot.unexplained > 0,
            "changes": [asdict(each) | {"cell": each.cell._asdict()} for each in changes],
            "figures": fill("live_figures.html.j2", data, None),
        }

    def warning(self) -> str:
        if changed := self.session.changed_inputs():
            return f"{listing(changed)} changed after this review began. Start the review again to take that in."
        return ""

    def factor(self, snapshot: Snapshot, cell: FactorCell) -> dict[str, object]:
        return factor_form(snapshot, self.sent, cell)

    def price(self, snapshot: Snapshot, risk: Mapping[str, str]) -> str:
        values = {each.column: each.read(risk.get(each.column, "")) for each in self.fields}
        return self._section_html(priced(values, snapshot.filed, self.sent))

    def _section_html(self, section: Section) -> str:
        currency = self.sent.spec.documents.currency
        document = Document("", [section], currency=currency, choices=coverage_choices(self.sent))
        return section_html(document, section_ids(document)[0])

    def _build(self, snapshot: Snapshot) -> Build:
        """With the book's totals. The latest is kept."""
        with self._completing:
            if self._completed[0] is not snapshot.filed:
                self._completed = snapshot.filed, self.session.rebuilder.completed(snapshot.filed)
            return self._completed[1]


def summary(snapshot: Snapshot) -> str:
    """`3 changes saved, 1 without a reason`."""
    count = len(snapshot.editor.edits)
    if not count:
        return "No changes"
    unexplained = f", {snapshot.unexplained:,} without a reason" if snapshot.unexplained else ""
    return f"{counted(count, 'change')} saved{unexplained}"


def _rates(snapshot: Snapshot) -> str:
    """A digest that changes with any factor but not with a reason, by which the page knows its figures are old."""
    return revision_of(repr(sorted(snapshot.editor.factors.items())))
