"""The effect on the book, in the views that the manual, the exhibits, the comparison and the review share."""

from collections.abc import Iterator

import pandas as pd

from rateplan.compiled import Build
from rateplan.documents.formats import CHANGE, COUNT, SHARE, TEXT, WHOLE_MONEY, money, percent
from rateplan.documents.movers import largest_movers
from rateplan.documents.names import coverage_title, element_title
from rateplan.documents.view import Block, Chart, Column, Figure, KeyFigures, Section, Series, Table, columns
from rateplan.impact.dislocation import Dislocation
from rateplan.impact.shift import Shift
from rateplan.plan.plan import Plan

FILED_CHANGE = percent(3, signed=True)
NEEDS_BOOK = "No dislocation: a `book` and its `current` plan or premium would bring it in."
PREMIUMS = {
    "current": ("Current premium", WHOLE_MONEY),
    "proposed": ("Proposed premium", WHOLE_MONEY),
    "change": ("Change", CHANGE),
}


def dislocation_summary(build: Build) -> Section | str:
    if (effect := build.dislocation) is None:
        return NEEDS_BOOK
    return Section(
        "Dislocation summary", [*headline(effect), *percent_histogram(effect)], [by_level(build.plan, effect)]
    )


def full_dislocation(build: Build) -> Section | str:
    if (effect := build.dislocation) is None:
        return NEEDS_BOOK
    plan = build.plan
    sections = [
        Section("Percent change", percent_histogram(effect)),
        Section("Change in amount", amount_histogram(effect, build.spec.documents.currency)),
        rollup(plan, effect),
        by_coverage(plan, effect),
        by_level(plan, effect),
        cap_path(effect),
        largest_movers(plan, effect),
        competitors(effect),
    ]
    return Section("Dislocation", [*headline(effect), directions(effect)], [each for each in sections if each])


def shifts(effect: Dislocation) -> dict[str, Shift]:
    """The uncapped and capped figures by name. With no cap there is one set, and it needs no name."""
    return {"Uncapped": effect, "Capped": effect.capped} if effect.capped else {"": effect}


def headline(effect: Dislocation) -> list[Block]:
    summary = effect.summary()
    figures: dict[str, Figure] = {
        "Overall change": (effect.change, FILED_CHANGE),
        "Highest change": (summary["max_change"], CHANGE),
        "Lowest change": (summary["min_change"], CHANGE),
        "Policies": (effect.policies, COUNT),
        "Current premium": (effect.current_premium, WHOLE_MONEY),
        "Proposed premium": (effect.proposed_premium, WHOLE_MONEY),
    }
    text = "Changes are by policy. The overall change is total proposed premium over total current premium, less one."
    if capped := effect.capped:
        text += (
            f" These figures are uncapped. After the cap the overall change is {FILED_CHANGE.show(capped.change)},"
            f" and policies change by {CHANGE.show(capped.min_change)} to {CHANGE.show(capped.max_change)}."
        )
    for group, count in effect.groups["policies"].iloc[3:].items():
        if count:
            text += f" Policies with {group} ({COUNT.show(count)}) are counted, but have no percent change."
    return [KeyFigures(figures), text]


def directions(effect: Dislocation) -> Table:
    groups = effect.groups[effect.groups["policies"] > 0].rename(str.capitalize)
    shown = columns(groups, policies=("Policies", COUNT), **PREMIUMS)
    unknown = ["Policies with no current premium are in neither premium total."]
    return Table(
        [Column("Policies with", groups.index), *shown], notes=unknown * ("No current premium" in groups.index)
    )


def percent_histogram(effect: Dislocation) -> list[Block]:
    return _histogram({name: shift.by_percent for name, shift in shifts(effect).items()}, "Percent change")


def amount_histogram(effect: Dislocation, currency: str) -> list[Block]:
    return _histogram({name: shift.by_amount for name, shift in shifts(effect).items()}, f"Change in {currency}")


def _histogram(frames: dict[str, pd.DataFrame], measure: str) -> list[Block]:
    uncapped = next(iter(frames.values()))  # its bands include the capped ones
    aligned = {name: frame.reindex(uncapped.index, fill_value=0) for name, frame in frames.items()}
    bars = [Series(name or "Policies", frame["policies"], "bars") for name, frame in aligned.items()]
    table = [Column(measure, uncapped.index)]
    for name, frame in aligned.items():
        premiums = PREMIUMS if name != "Capped" else {}
        table += columns(frame, name, policies=("Policies", COUNT), share=("Share", SHARE), **premiums)
    return [
        Chart(
            f"Policies by {measure[0].lower()}{measure[1:]}", uncapped.index, bars, measure, "Policies", y_format=COUNT
        ),
        Table(table, notes=["A band includes the end that is farther from no change."]),
    ]


def rollup(plan: Plan, effect: Dislocation) -> Section | None:
    if (frame := effect.rollup) is None:
        return None
    total = frame.sum().to_frame("Total").T.assign(premium=effect.proposed_premium)
    frame = pd.concat([frame.rename(lambda name: element_title(plan, name)), total])
    element = Column("Element", frame.index)
    shown = columns(
        frame,
        amount=("Premium change", money(signed=True)),
        change=("Impact", FILED_CHANGE),
        premium=("Premium after", money()),
    )
    blocks: list[Block] = [
        "The book is rated again after each element changes, the base rate first. Each impact is a share of the "
        "current premium, so the rows add up to the overall change, uncapped.",
        Table([element, *shown], total=True),
    ]
    if names := [name.removeprefix("amount_") for name in frame.columns if name.startswith("amount_")]:
        each = [Column(coverage_title(plan, name), frame[f"amount_{name}"], money(0, signed=True)) for name in names]
        blocks.append(Table([element, *each], "Premium change by coverage, before the policy's steps", total=True))
    return Section("Roll-up by element", blocks)


def by_coverage(plan: Plan, effect: Dislocation) -> Section | None:
    if (frame := effect.by_coverage) is None or len(frame) == 1:
        return None
    titles = Column("Coverage", [coverage_title(plan, name) for name in frame.index])
    return Section("Change by coverage", ["Before the policy's steps.", Table([titles, *columns(frame, **PREMIUMS)])])


def by_level(plan: Plan, effect: Dislocation) -> Section:
    text = "Uncapped. A policy with several risks has its premium spread over them pro rata."
    return Section("Change by level", [text, *_level_tables(plan, effect)])


def _level_tables(plan: Plan, effect: Dislocation) -> Iterator[Table]:
    for name in [*(name for name in plan.variables if name in effect.variables), *effect.columns]:
        frame, title = effect.by(name), element_title(plan, name)
        shown = columns(frame, policies=("Risks", COUNT), **PREMIUMS)
        yield Table([Column(title, frame.index), *shown], f"By {title}")


def cap_path(effect: Dislocation) -> Section | None:
    if (frame := effect.cap_path) is None or frame.empty:
        return None
    shown = columns(
        frame,
        policies_capped=("Policies capped", COUNT),
        held_back=("Increases held back", WHOLE_MONEY),
        kept_on=("Decreases held back", WHOLE_MONEY),
        cost=("Net cost of the cap", WHOLE_MONEY),
        premium=("Premium charged", WHOLE_MONEY),
        change=("Change on the year", FILED_CHANGE),
    )
    text = "The cap at each renewal, if every policy renews unchanged and the rates stay as proposed."
    return Section("Run-off of the cap", [text, Table([Column("Renewal", frame.index, COUNT), *shown])])


def competitors(effect: Dislocation) -> Section | None:
    if (frame := effect.competitors.reset_index()).empty:
        return None
    shown = [
        *columns(
            frame,
            name=("Competitor", TEXT),
            policies=("Policies quoted", COUNT),
            competitor=("Their premium", WHOLE_MONEY),
        ),
        *columns(
            frame, "Ours against theirs", current_position=("Current", CHANGE), proposed_position=("Proposed", CHANGE)
        ),
        *columns(
            frame, "Share where ours is lower", cheaper_now=("Current", SHARE), cheaper_proposed=("Proposed", SHARE)
        ),
    ]
    return Section("Position against competitors", [Table(shown)])
