"""One risk under the current and the proposed plan: its premiums, what explains the difference, and each line."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rateplan.data.book import AS_RATED, Book
from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, money
from rateplan.documents.manual.order import order_rows
from rateplan.documents.manual.workings import ExampleWorkings
from rateplan.documents.names import amount_word, stage_title
from rateplan.documents.samples import risk_frame
from rateplan.documents.view import Block, Bullets, Column, Figure, KeyFigures, PrintedTable, Section
from rateplan.files.faults import Faults
from rateplan.files.reader import Source
from rateplan.files.rows import Rows
from rateplan.impact.dislocation import Dislocation, tally_book
from rateplan.plan.lines import PREMIUM
from rateplan.rating.quoting import unknown_notes
from rateplan.rating.rated import Rated


@dataclass(frozen=True, eq=False)
class _Quote:
    """A policy of one risk under one plan."""

    build: Build
    rated: Rated

    @classmethod
    def of(cls, build: Build, risk: Mapping[str, str]) -> "_Quote":
        return cls(build, Rated.of(build.plan, Rows(risk_frame([risk]), "the risk"), Faults()))

    @property
    def problems(self) -> list[str]:
        """Why it has no premium: a value that cannot be rated, or a referral."""
        return [f"{what[:1].upper()}{what[1:]} {remedy}" for what, remedy in self.rated.failures]

    @cached_property
    def workings(self) -> ExampleWorkings:
        lines = [line.name for line in self.build.plan.calculation.used]
        return ExampleWorkings(self.build, self.rated, self.rated.values(lines))

    @property
    def premium(self) -> Figure:
        if self.problems:
            return "No premium", money()
        return self.workings.figure(self.build.plan.calculation[PREMIUM])

    def lines(self, title: str) -> Section:
        order = order_rows(self.build)
        blocks: list[Block] = [*unknown_notes(self.build.plan, self.rated.sheet.unknown_rows)]
        blocks += self.workings.tables(order)
        if interpolations := list(self.workings.interpolations(order)):
            blocks.append(Bullets(interpolations))
        return Section(title, blocks)


def priced(risk: Mapping[str, str], now: Build, sent: Build) -> Section:
    """Without a current plan, it is the difference from the plan as sent that is explained."""
    is_edited = now.plan.coverages != sent.plan.coverages
    quotes = {}
    if now.current:
        quotes["Current"] = _Quote.of(Build(now.current, spec=now.spec, balances=now.balances), risk)
    if is_edited:
        quotes["As sent"] = _Quote.of(sent, risk)
    proposed = _Quote.of(now, risk)
    earlier = next(iter(quotes), None)
    quotes["Proposed"] = proposed
    figures = {label: quote.premium for label, quote in quotes.items()}
    sections = []
    if problems := _problems(quotes):
        sections.append(Section("Why there is no premium", [Bullets(problems)], name="risk problems"))
    if earlier and not (quotes[earlier].problems or proposed.problems):
        book = Book(Source(risk_frame([risk]), label="the risk"), quotes[earlier].build.plan, expiring=AS_RATED)
        effect = Dislocation.from_tally(tally_book(book, now.plan))
        figures["Change"] = effect.change, CHANGE
        if now.current and effect.capped:
            figures["Capped at renewal"] = effect.capped.proposed_premium, proposed.premium[1]
        sections.append(_difference(now, effect, earlier))
    shown = [label for label in (earlier, "Proposed") if label and not quotes[label].problems]
    sections.append(
        Section("", sections=[quotes[each].lines(f"{each}, line by line") for each in shown], name="risk lines")
    )
    return Section("", [KeyFigures(figures)], sections, name="risk")


def _problems(quotes: Mapping[str, _Quote]) -> list[str]:
    """Each once. One that only some of the plans have names them."""
    plans: dict[str, list[str]] = {}
    for label, quote in quotes.items():
        for problem in quote.problems:
            plans.setdefault(problem, []).append(label)
    return [text if len(labels) == len(quotes) else f"{', '.join(labels)}: {text}" for text, labels in plans.items()]


def _difference(build: Build, effect: Dislocation, earlier: str) -> Section:
    steps = effect.rollup
    assert steps is not None
    premiums = [effect.current_premium, *steps["premium"]]
    effects = [after / before - 1 if before else None for before, after in pairwise(premiums)]
    elements = [earlier, *(stage_title(build, name) for name in steps.index), "Proposed"]
    columns = [
        Column("Element", elements),
        Column("Effect", [None, *effects, effect.change], CHANGE),
        Column("Amount", [None, *steps["amount"], steps["amount"].sum()], money(signed=True)),
        Column(amount_word(build).capitalize(), [*premiums, effect.proposed_premium], money()),
    ]
    note = "Each element changes in turn, and the effects compound. One that leaves this risk alone is not listed."
    return Section("What explains the difference", [PrintedTable(columns, total=True, notes=[note])])
