"""The first screen: the change that customers will see, who is hit hardest, and what needs a decision."""

from collections.abc import Iterator

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, COUNT, SHARE, TEXT, WHOLE_MONEY, money
from rateplan.documents.names import amount_word, coverage_title, phrase, rate_format
from rateplan.documents.review.changes import tables_in_words
from rateplan.documents.review.decisions import NOTHING, Question, policies_capped, questions
from rateplan.documents.review.links import CAP, CHANGES, DECISIONS, SEGMENTS
from rateplan.documents.segments import reasons_in_words
from rateplan.documents.table_changes import TableChange
from rateplan.documents.view import Block, Bullets, Column, Figure, KeyFigures, Linked, PrintedTable, Section, columns
from rateplan.impact.dislocation import Dislocation
from rateplan.impact.premium_change import PremiumChange

HIGHEST_SEGMENTS = 3
LOWEST_SEGMENTS = 2
MAX_QUESTIONS = 3
LONGEST_FINDING = 110  # characters
MAX_BASE_RATES = 8


def opening(build: Build, changes: list[TableChange]) -> Section:
    tables = tables_in_words(build, changes)
    effect = build.dislocation
    if effect and effect.current_premium:
        blocks: list[Block] = [
            *_what_customers_see(build, effect),
            _key_figures(build, effect),
            *_caveats(build, effect),
        ]
        panels = [
            *_by_coverage(build, effect),
            *_hit_hardest(build, effect),
            _to_decide(build),
            *_changes(build, tables),
        ]
    else:
        blocks = [tables, _why_no_effect(build), *_base_rates(build), *build.notes]
        panels = [_to_decide(build)]
    return Section("In short", blocks, panels, name="summary", look="opening")


def _at_renewal(effect: Dislocation) -> PremiumChange | None:
    """The change from what each policy paid, under any cap, if that is known."""
    return effect.capped if effect.capped and effect.capped.current_premium else None


def _what_customers_see(build: Build, effect: Dislocation) -> Iterator[str]:
    seen = _at_renewal(effect) or effect
    when = "Before the cap" if build.plan.cap and seen is effect else "At renewal"
    if not seen.policies_changed:
        yield f"{when}, no customer's premium changes."
        return
    overall = "about the same"
    if CHANGE.number(seen.change):
        overall = f"{SHARE.show(abs(seen.change))} {'more' if seen.change > 0 else 'less'}"
    yield f"{when}, customers will pay {overall} overall."
    ways = {
        "increase": f"more (by up to {SHARE.show(seen.max_change)})",
        "decrease": f"less (by up to {SHARE.show(-seen.min_change)})",
        "no change": "the same",
    }
    counts = seen.groups["policies"]
    groups = [f"{COUNT.show(counts[group])} will pay {words}" for group, words in ways.items() if counts[group]]
    yield f"Of {COUNT.show(seen.policies)} {'policy' if seen.policies == 1 else 'policies'}, {phrase(groups)}."


def _key_figures(build: Build, effect: Dislocation) -> KeyFigures:
    renewed = _at_renewal(effect)
    figures: dict[str, Figure] = {}
    if renewed:
        figures["At renewal, with the cap" if build.plan.cap else "At renewal, on what was paid"] = (
            renewed.change,
            CHANGE,
        )
    uncapped = "In the manual" if build.current else "On the current premium"
    if build.plan.cap:
        uncapped += ", before the cap"
    figures[uncapped if renewed or build.plan.cap else "Overall change"] = (effect.change, CHANGE)
    seen = renewed or effect
    before = WHOLE_MONEY.show(seen.current_premium, build.spec.documents.currency)
    figures[f"On {before} of premium"] = (seen.proposed_premium - seen.current_premium, money(0, signed=True))
    if (capped := policies_capped(build)) is not None:
        figures[Linked.whole("Policies at the cap", CAP)] = (capped, COUNT)
    else:
        figures["Policies that change"] = (seen.policies_changed, COUNT)
    return KeyFigures(figures)


def _caveats(build: Build, effect: Dislocation) -> Iterator[str]:
    counts = (_at_renewal(effect) or effect).groups["policies"]
    groups = {"zero current premium": "a premium of zero", "no current premium": "no premium"}
    if unmeasured := [f"{words} ({COUNT.show(counts[group])})" for group, words in groups.items() if counts[group]]:
        yield f"Policies with {phrase(unmeasured, 'or')} to start from have no percent change."
    yield from build.notes


def _why_no_effect(build: Build) -> str:
    if build.tally is None:
        return "What customers will see is not known, since there is no book of policies."
    return "What customers will see is not known, since there is no current premium to compare with."


def _base_rates(build: Build) -> Iterator[KeyFigures]:
    plan = build.plan
    rates = plan.base_rates
    measure = "Base rate" if amount_word(build) == "premium" else "Modelled base rate"
    if len(rates) <= MAX_BASE_RATES:
        labels = [f"{measure}, {coverage_title(plan, name)}" for name in rates] if len(rates) > 1 else [measure]
        figures = [(rate, rate_format(build, rate)) for rate in rates.values()]
        yield KeyFigures(dict(zip(labels, figures, strict=False)))


def _by_coverage(build: Build, effect: Dislocation) -> Iterator[Section]:
    """For a reader who has chosen one coverage, a line on it alone."""
    plan = build.plan
    for coverage in plan.coverages if len(plan.coverages) > 1 else ():
        title = coverage_title(plan, coverage.name)
        own = effect.coverages.get(coverage.name)
        if own and own.current_premium:
            text = (
                f"{title} alone changes by {CHANGE.show(own.change)} before any cap, and from "
                f"{CHANGE.show(own.min_change)} to {CHANGE.show(own.max_change)} for one policy."
            )
        else:
            text = f"{title} has no current premium of its own to compare with."
        text += " The other figures here are for whole policies."
        yield Section("", [text], name=f"summary {coverage.name}", shown_for=[title])


def _hit_hardest(build: Build, effect: Dislocation) -> Iterator[Section]:
    segments = build.segments
    if segments is None:
        return
    ranked = segments.sort_values("change", ascending=False, kind="stable")
    gaps = (ranked["change"].astype(float) - effect.change).abs()
    ranked["prominence"] = gaps * ranked["share"].astype(float) ** (1 / 3)  # as the search weighs them
    is_higher = ranked["higher"].astype(bool)
    chosen = [*_foremost(ranked[is_higher], HIGHEST_SEGMENTS), *_foremost(ranked[~is_higher][::-1], LOWEST_SEGMENTS)]
    shown = ranked[ranked.index.isin(chosen)]
    block: Block = "No group of risks was found to stand out from the rest."
    if len(shown):
        block = _segments(build, effect, shown, len(segments))
    yield Section("Who is hit hardest, and who least", [block], name="hit hardest")


def _foremost(ranked: pd.DataFrame, most: int) -> list[int]:
    """The one that moves most, however small, and then those that stand out most for their size."""
    return [*ranked.index[:1], *ranked["prominence"].iloc[1:].nlargest(most - 1).index]


def _segments(build: Build, effect: Dislocation, shown: pd.DataFrame, count: int) -> PrintedTable:
    renewed = _at_renewal(effect)
    why = shown["reasons"].map(lambda reasons: reasons_in_words(build, reasons) or None)
    frame = shown.assign(why=why.map("Why: {}".format, na_action="ignore"))
    uncapped = "Manual" if build.current else "Uncapped"
    figures = columns(
        frame if renewed else frame.drop(columns="capped_change", errors="ignore"),
        policies=("Policies", COUNT),
        change=(uncapped if renewed or build.plan.cap else "Change", CHANGE),
        capped_change=("Renewal", CHANGE),
        why=("Why", TEXT),
    )
    names = Column("Group", [Linked.whole(name, SEGMENTS) for name in shown["segment"]])
    notes = [Linked.whole("See more groups", SEGMENTS)] if count > len(shown) else []
    return PrintedTable([names, *figures], notes=notes)


def _to_decide(build: Build) -> Section:
    """The most pressing questions, and always the cap's."""
    found = questions(build)
    shown = [each for at, each in enumerate(found) if at < MAX_QUESTIONS or each.target == CAP]
    lines = [_in_short(build, each) for each in shown]
    if len(found) > len(shown):
        lines.append(Linked.whole(f"See all {len(found):,} questions", DECISIONS))
    return Section("What needs a decision", [Bullets(lines) if lines else NOTHING], name="to decide")


def _in_short(build: Build, question: Question) -> Linked:
    """A long finding waits behind the link."""
    sentences = [question.asked]
    if question.target != CAP:
        sentences.append(f"{question.subject}.")
    if question.target == CAP or len(question.finding) <= LONGEST_FINDING:
        sentences.append(question.finding)
    elif question.at_stake >= 1:
        sentences.append(f"At stake: {WHOLE_MONEY.show(question.at_stake, build.spec.documents.currency)}.")
    return Linked.of(" ".join(sentences), {question.asked: question.target})


def _changes(build: Build, tables: str) -> Iterator[Section]:
    if build.current:
        more = "See the changes to tables, base rates and rules"
        text = Linked.of(f"{tables} {more}.", {more: CHANGES})
        yield Section("What changes", [text], name="changes in short")
