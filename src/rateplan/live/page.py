"""The review page of a live review, and the parts of it that are sent again after an edit."""

import threading
from collections.abc import Mapping
from dataclasses import asdict

from rateplan.documents.review import review
from rateplan.documents.templating import fill
from rateplan.documents.view import Document, FactorCell
from rateplan.documents.web_page import page_html, section_html, section_ids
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
        self._drawing = threading.Lock()
        self._drawn: tuple[Snapshot, str] | None = None

    def html(self) -> str:
        """The whole page, for the latest edits. This takes longer than an edit's answer, which does not wait for it."""
        with self._drawing:
            snapshot = self.session.latest
            if self._drawn is None or self._drawn[0] is not snapshot:
                is_as_sent = snapshot.filed is self.session.sent.filed
                build = self.sent if is_as_sent else self.session.rebuilder.completed(snapshot.filed)
                extra = {"revision": snapshot.revision, "rates": _rates(snapshot), "fields": self.fields}
                self._drawn = snapshot, page_html(review(build), template="live.html.j2", extra=extra)
            return self._drawn[1]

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
        values = {each.column: risk.get(each.column, "").strip() for each in self.fields}
        section = priced(values, snapshot.filed, self.sent)
        document = Document("", [section], currency=self.sent.spec.documents.currency)
        return section_html(document, section_ids(document)[0])


def summary(snapshot: Snapshot) -> str:
    """`3 changes saved, 1 without a reason`."""
    count = len(snapshot.editor.edits)
    if not count:
        return "No changes"
    unexplained = f", {snapshot.unexplained:,} without a reason" if snapshot.unexplained else ""
    return f"{counted(count, 'change')} saved{unexplained}"


def _rates(snapshot: Snapshot) -> str:
    """A digest that changes with any factor but not with a reason, by which the page knows its figures are old."""
    return revision_of(repr([(cell, edit.factor) for cell, edit in sorted(snapshot.editor.edits.items())]))
