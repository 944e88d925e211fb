"""The effect on the book, in the views that the manual, the exhibits, the comparison and the review share."""

from dataclasses import replace

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, COUNT, FILED_CHANGE, SHARE, TEXT, WHOLE_MONEY, money, percent
from rateplan.documents.movers import largest_movers
from rateplan.documents.names import either_coverage_title, element_title, phrase, stage_title
from rateplan.documents.segments import moving_segments
from rateplan.documents.view import Block, Chart, Column, Figure, KeyFigures, PrintedTable, Section, Series, columns
from rateplan.errors import counted
from rateplan.impact.dislocation import Dislocation
from rateplan.impact.premium_change import PremiumChange, with_change
from rateplan.impact.rollup import THE_REST
from rateplan.memory import remembered
from rateplan.plan.plan import Plan
from rateplan.tables.variables import Continuous, Variable

MAX_LEVELS = 60  # of one variable, on pages
FOREMOST_LEVELS = 20  # shown of a variable with more
DWARFED = 3  # capped bars this many times as tall as the uncapped get a chart of their own
NO_CHANGE = "no change"
NEEDS_BOOK = "No dislocation: a `book` and its `current` plan or premium would bring it in."
THE_REST_NOTE = (
    f"{THE_REST} holds the changes in minimums, fees and rounding, in how the charges are added up, "
    "in how inputs are read, and in which coverages and charges there are."
)
PREMIUMS = {
    "current": ("Current premium", WHOLE_MONEY),
    "proposed": ("Proposed premium", WHOLE_MONEY),
    "change": ("Change", CHANGE),
}


def dislocation_summary(build: Build) -> Section | str:
    if (effect := build.dislocation) is None:
        return NEEDS_BOOK
    levels = by_level(build, effect, in_full=False)
    return Section("Dislocation summary", [*headline(build), *percent_histogram(build)], [levels] if levels else [])


def full_dislocation(build: Build) -> Section | str:
    whole = dislocation_without_segments(build)
    segments = moving_segments(build)
    return replace(whole, sections=[segments, *whole.sections]) if segments and isinstance(whole, Section) else whole


@remembered
def dislocation_without_segments(build: Build) -> Section | str:
    """For a document that has shown them already."""
    if (effect := build.dislocation) is None:
        return NEEDS_BOOK
    plan = build.plan
    sections = [
        Section("Percent change", percent_histogram(build)),
        Section("Change in amount", amount_histogram(build)),
        rollup(build, effect),
        by_coverage(build, effect),
        by_level(build, effect),
        cap_path(plan, effect),
        largest_movers(build, effect),
        competitors(effect),
    ]
    return Section("Dislocation", [*headline(build), directions(build, effect)], [each for each in sections if each])


def shifts(build: Build) -> dict[str, PremiumChange]:
    """Each set of figures under its name. With no cap and no expiring premium there is one, which needs no name."""
    effect = build.dislocation
    if effect is None:
        return {}
    if effect.capped is None:
        return {"": effect}
    uncapped = "Manual against manual" if build.current else "Uncapped against current"
    renewed = "Capped against expiring" if build.plan.cap else "Proposed against expiring"
    return {uncapped: effect, renewed: effect.capped}


def uncapped_words(build: Build) -> str:
    """What a dislocation's own figures compare, to end a sentence with."""
    return "manual against manual, before any cap" if build.current else "before any cap"


def headline(build: Build) -> list[Block]:
    """The key figures, what they compare, and all that the build noted about them."""
    effect = build.dislocation
    if effect is None:
        return list(build.notes)
    summary = effect.summary()
    figures: dict[str, Figure] = {
        "Overall change": (effect.change, FILED_CHANGE),
        "Highest change": (summary["max_change"], CHANGE),
        "Lowest change": (summary["min_change"], CHANGE),
        "Policies": (effect.policies, COUNT),
        "Current premium": (effect.current_premium, WHOLE_MONEY),
        "Proposed premium": (effect.proposed_premium, WHOLE_MONEY),
    }
    basis = "under the current manual" if build.current else "as the book gives it"
    text = f"These figures compare each policy's premium {basis} with its premium under the proposed manual"
    has_cap = build.plan.cap or (build.current and build.current.cap)
    text += ", before any cap." if has_cap else "."
    for group, count in effect.groups["policies"].iloc[3:].items():
        if count:
            text += f" Policies with {group} ({COUNT.show(count)}) are counted, but have no percent change."
    return [KeyFigures(figures), text, *_at_renewal(build, effect), *build.notes]


def _at_renewal(build: Build, effect: Dislocation) -> list[Block]:
    """What customers will see, beside the change in the manual."""
    renewed = effect.capped
    if renewed is None or not renewed.current_premium:
        return []
    text = f"At renewal, customers will see an overall change of {FILED_CHANGE.show(renewed.change)}. That is measured "
    is_assumed = build.current and build.book and not build.book.paid_columns
    paid = "here taken to be the current manual's" if is_assumed else "which is what each policy paid"
    text += f"from the expiring premium, {paid}"
    text += f", to its capped premium. {_cap_sentence(build.plan)}" if build.plan.cap else ", to its proposed premium."
    frame = pd.DataFrame({name: shift.summary() for name, shift in shifts(build).items()}, dtype=float).T
    shown = columns(
        frame,
        current_premium=("Premium before", WHOLE_MONEY),
        proposed_premium=("Premium after", WHOLE_MONEY),
        change=("Overall change", FILED_CHANGE),
        max_change=("Highest", CHANGE),
        min_change=("Lowest", CHANGE),
    )
    return [text, PrintedTable([Column("Comparison", frame.index), *shown])]


def _cap_sentence(plan: Plan) -> str:
    cap = plan.cap
    assert cap is not None
    limits = {"a rise": cap.up, "a fall": cap.down}
    held = [f"{way} to {percent().fitting([size]).show(size)}" for way, size in limits.items() if size is not None]
    subject = f'"{element_title(plan, cap.line)}"' if cap.line else "the policy's premium"
    renewals = f"for {counted(cap.renewals, 'renewal')}" if cap.renewals else "at each renewal"
    text = f"The cap on {subject} limits {phrase(held)}, {renewals}."
    if cap.line:
        text += " The rest of the premium is not capped, so a policy may change by more."
    return text


def directions(build: Build, effect: Dislocation) -> PrintedTable:
    groups = effect.groups[effect.groups["policies"] > 0].rename(str.capitalize)
    shown = [Column("Policies with", groups.index), *columns(groups, policies=("Policies", COUNT), **PREMIUMS)]
    notes = [f"{uncapped_words(build).capitalize()}."] if effect.capped else []
    if "No current premium" in groups.index:
        notes.append("Policies with no current premium are in neither premium total.")
    return PrintedTable(shown, notes=notes)


def percent_histogram(build: Build) -> list[Block]:
    frames = {name: shift.by_percent for name, shift in shifts(build).items()}
    return _histogram(frames, "Policies by percent change", "Percent change")


def amount_histogram(build: Build) -> list[Block]:
    frames = {name: shift.by_amount for name, shift in shifts(build).items()}
    return _histogram(frames, "Policies by change in amount", f"Change in {build.spec.documents.currency.strip()}")


def _histogram(frames: dict[str, pd.DataFrame], title: str, measure: str) -> list[Block]:
    if not any(frame["policies"].any() for frame in frames.values()):
        return ["No policy has a current premium to measure a change from."]
    bands = _all_bands([list(frame.index) for frame in frames.values()])
    frames = {name: frame.reindex(bands, fill_value=0) for name, frame in frames.items()}
    bars = [Series(name or "Policies", frame["policies"], "bars") for name, frame in frames.items()]
    charts = {title: bars}
    if max(bars[-1].values) > DWARFED * max(bars[0].values):
        charts = {f"{title}, {each.name.lower()}": [each] for each in bars}
    blocks: list[Block] = [
        Chart(name, bands, each, measure, "Policies", y_format=COUNT) for name, each in charts.items()
    ]
    return [*blocks, _bands(frames, measure)]


def _all_bands(histograms: list[list[str]]) -> list[str]:
    """Each histogram runs outward from no change, and either may reach farther on either side."""
    falls = max((bands[: bands.index(NO_CHANGE)] for bands in histograms), key=len)
    rises = max((bands[bands.index(NO_CHANGE) :] for bands in histograms), key=len)
    return falls + rises


def _bands(frames: dict[str, pd.DataFrame], measure: str) -> PrintedTable:
    counts = pd.DataFrame({name: frame["policies"] for name, frame in frames.items()})
    held = counts.index[counts.any(axis=1)]
    shown = [Column(measure, [*held, "Total"])]
    for position, (name, frame) in enumerate(frames.items()):
        totalled = with_change(pd.concat([frame.loc[held], frame.sum().to_frame().T]))
        premiums = {} if position else PREMIUMS
        shown += columns(totalled, name, policies=("Policies", COUNT), share=("Share", SHARE), **premiums)
    note = "A band includes the end that is farther from no change. Bands with no policy are not shown."
    return PrintedTable(shown, total=True, notes=[note])


def rollup(build: Build, effect: Dislocation) -> Section | None:
    plan = build.plan
    if (frame := effect.rollup) is None:
        return None
    total = frame.sum().to_frame("Total").T.assign(premium=effect.proposed_premium)
    frame = pd.concat([frame.rename(lambda name: stage_title(build, name)), total])
    has_rest = THE_REST in frame.index
    element = Column("Element", frame.index)
    shown = columns(
        frame,
        amount=("Premium change", money(signed=True)),
        change=("Impact", FILED_CHANGE),
        premium=("Premium after", money()),
    )
    blocks: list[Block] = [
        "The book is rated again after each element changes, the base rate first. Each impact is a share of the "
        f"current premium, so the rows add up to the overall change, {uncapped_words(build)}. A table's row takes in "
        "any change in how its variables are defined.",
        PrintedTable([element, *shown], total=True, notes=[THE_REST_NOTE] if has_rest else []),
    ]
    if names := [name.removeprefix("amount_") for name in frame.columns if name.startswith("amount_")]:
        titles = {name: either_coverage_title(build, name) for name in names}
        each = [Column(title, frame[f"amount_{name}"], money(0, signed=True)) for name, title in titles.items()]
        blocks.append(
            PrintedTable([element, *each], f"Premium change by coverage, {_before_the_total(plan)}", total=True)
        )
    return Section("Roll-up by element", blocks)


def _before_the_total(plan: Plan) -> str:
    return "before the charges and steps that follow" if plan.named_lines else "before the policy's steps"


def by_coverage(build: Build, effect: Dislocation) -> Section | None:
    plan = build.plan
    if (frame := effect.by_coverage) is None or len(frame) == 1:
        return None
    titles = Column("Coverage", [either_coverage_title(build, name) for name in frame.index])
    figures = pd.DataFrame({name: shift.summary() for name, shift in effect.coverages.items()}, dtype=float).T
    shown = [
        *columns(figures, policies=("Policies", COUNT)),
        *columns(frame, **PREMIUMS),
        *columns(figures, "For one policy", max_change=("Highest", CHANGE), min_change=("Lowest", CHANGE)),
    ]
    text = (
        f"{_before_the_total(plan).capitalize()}, and before any cap."
        if plan.cap
        else f"{_before_the_total(plan).capitalize()}."
    )
    blocks: list[Block] = [text, PrintedTable([titles, *shown])]
    return Section("Change by coverage", [*blocks, *_bands_by_coverage(build, effect)])


def _bands_by_coverage(build: Build, effect: Dislocation) -> list[Block]:
    shares = {name: shift.by_percent["share"] for name, shift in effect.coverages.items() if shift.current_premium}
    if not shares:
        return []
    frame = pd.DataFrame(shares).reindex(_all_bands([list(each.index) for each in shares.values()])).fillna(0.0)
    frame = frame[frame.any(axis=1)]
    shown = [Column(either_coverage_title(build, name), frame[name].where(frame[name] > 0), SHARE) for name in shares]
    title = "Share of each coverage's policies, by the change in its premium"
    return [PrintedTable([Column("Percent change", frame.index), *shown], title)]


def by_level(build: Build, effect: Dislocation, *, in_full: bool = True) -> Section | None:
    """Pages show only some levels of a variable with many. With `in_full`, a workbook has them all."""
    if not (table := _level_table(build, effect, in_full=False)):
        return None
    if in_full and table.notes and (whole := _level_table(build, effect, in_full=True)):
        table = replace(whole, excerpt=table)
    text = (
        f"{uncapped_words(build).capitalize()}. A policy with several risks has its premium spread over them pro rata."
    )
    return Section("Change by level", [text, table])


def _level_table(build: Build, effect: Dislocation, *, in_full: bool) -> PrintedTable | None:
    plan = build.plan
    frames = []
    notes = []
    for name in [*(name for name in plan.variables if name in effect.variables), *effect.columns]:
        frame = effect.by(name).rename(index={} if name in effect.columns else _as_printed(plan.variables[name]))
        title = element_title(plan, name)
        if len(frame) > MAX_LEVELS and not in_full:
            shortened = f"{title}: the {FOREMOST_LEVELS} levels with the most premium, of {len(frame):,}."
            notes.append(f"{shortened} The workbook of the exhibits, or of a comparison, has all.")
            frame = frame[frame["proposed"].rank(ascending=False, method="first") <= FOREMOST_LEVELS]
        frames.append(frame.assign(variable=title, level=frame.index))
    if not frames:
        return None
    shown = columns(
        pd.concat(frames), variable=("Variable", TEXT), level=("Level", TEXT), policies=("Risks", COUNT), **PREMIUMS
    )
    return PrintedTable(shown, notes=notes, keys=2)


def _as_printed(variable: Variable) -> dict[str, str]:
    if isinstance(variable, Continuous):
        return {}
    return {variable.plain_label(level): variable.label(level) for level in variable.levels}


def cap_path(plan: Plan, effect: Dislocation) -> Section | None:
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
    text = (
        f"{_cap_sentence(plan)} Here every policy renews unchanged and the rates stay as proposed. The first year's "
        "change is from the expiring premium."
    )
    return Section("Run-off of the cap", [text, PrintedTable([Column("Renewal", frame.index), *shown])])


def competitors(effect: Dislocation) -> Section | None:
    if (frame := effect.competitors.reset_index()).empty:
        return None
    quoted = columns(frame, name=("Competitor", TEXT), policies=("Policies quoted", COUNT))
    theirs = columns(frame, competitor=("Their premium", WHOLE_MONEY))
    position = columns(
        frame, "Ours against theirs", current_position=("Current", CHANGE), proposed_position=("Proposed", CHANGE)
    )
    lower = columns(frame, "Where ours is lower", cheaper_now=("Current", SHARE), cheaper_proposed=("Proposed", SHARE))
    return Section("Position against competitors", [PrintedTable([*quoted, *theirs, *position, *lower])])
