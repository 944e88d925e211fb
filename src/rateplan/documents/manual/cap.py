"""The cap at renewal: its rule, and a worked example."""

from dataclasses import replace

import numpy as np

from rateplan.decimals import half_up, places_for
from rateplan.diagnosed import Build
from rateplan.documents.formats import money, percent
from rateplan.documents.manual.order import NumberedInstruction
from rateplan.documents.manual.workings import ExampleWorkings
from rateplan.documents.names import amount_format, line_titles, phrase
from rateplan.documents.view import Block, Column, Figure, PrintedTable
from rateplan.plan.capping import under_cap
from rateplan.plan.lines import CAPPED_AMOUNT
from rateplan.plan.steps import Cap

BEYOND = 1.1  # in the example, the amount is this many times too far from the expiring one


def cap_rule(build: Build, cap: Cap, order: list[NumberedInstruction]) -> str:
    limits = {way: limit for way, limit in (("rise", cap.up), ("fall", cap.down)) if limit is not None}
    ways = phrase(f"{way} by at most {_percentage(limit)}" for way, limit in limits.items())
    when = "At each renewal"
    if cap.renewals is not None:
        first = "the first renewal" if cap.renewals == 1 else f"each of the first {cap.renewals} renewals"
        when = f"At {first} under this manual"
    if cap.line is None:
        sentences = [f"{when}, after the last step, a policy's premium may {ways} from its expiring premium."]
    else:
        number = _step_number(build, order)
        subject = f"{_subject(build)} (step {number})" if number else f"{_subject(build)} premium"
        sentences = [f"{when}, each risk's {subject} may {ways} from its expiring amount."]
    if unit := _unit(build):
        ends = {"rise": "the upper limit down", "fall": "the lower limit up"}
        rounding = f"Round {phrase(ends[way] for way in limits)} to a multiple of {unit}"
        sentences.append(f"{rounding}, but never past the expiring amount.")
    if cap.line is not None:
        sentences.append("An amount of zero is not capped. The later steps use the capped amount.")
    later = "" if cap.renewals is None else ", or to later renewals"
    return " ".join([*sentences, f"The cap does not apply to new business{later}."])


def cap_example(workings: ExampleWorkings, cap: Cap, order: list[NumberedInstruction], title: str) -> list[Block]:
    """The risk of the example with that title, at a renewal where the cap holds. Nothing if it never could."""
    build = workings.build
    calculation = build.plan.calculation
    subject = calculation[str(calculation.capped)]
    amount = workings.number(subject)
    change = -(cap.down or 0) if cap.up is None else cap.up
    if amount <= 0 or change <= -1:
        return []
    rough = amount / (1 + change) * (BEYOND if cap.up is None else 1 / BEYOND)
    expiring = float(half_up(rough, places_for(rough, 3)))
    capped = replace(workings, values=workings.rated.capped(np.array([expiring])).values(workings.values))

    own, format = workings.figure(subject)
    places = calculation[CAPPED_AMOUNT].shown_places
    limit = f"{'Lower' if cap.up is None else 'Upper'} limit: the expiring amount × {_percentage(1 + change)}"
    if unit := _unit(build):
        limit += f", rounded {'up' if cap.up is None else 'down'} to a multiple of {unit}"
    of_limit = amount_format(build, max(2, places_for(rough, 6)) if places is None else places)
    figures: dict[str, Figure] = {
        f"{_subject(build)} before the cap": (own, replace(format, kind=of_limit.kind)),
        "Expiring amount": (expiring, amount_format(build, max(of_limit.decimals or 0, places_for(rough, 3)))),
        limit: (capped.number(subject), of_limit),
        f"{_subject(build)} after the cap": (capped.number(subject), of_limit),
    }
    shown = [Column("Calculation", list(figures)), Column.of("Amount", figures.values())]
    if number := _step_number(build, order):
        shown.insert(0, Column("Step", [number, "", "", ""]))
    table = PrintedTable(shown, total=True)
    blocks: list[Block] = [f"The risk of {title} renews, with a made-up expiring amount.", table]
    reached = {name for name in workings.values if under_cap(calculation, name) != name} - {subject.name}
    if again := [row for row in order if any(line.name in reached for line in row.lines.values())]:
        blocks += ["The steps that follow from it are worked again.", *capped.tables(again)]
    return blocks


def _subject(build: Build) -> str:
    return line_titles(build.plan).get(str(build.plan.calculation.capped), "Premium")


def _step_number(build: Build, order: list[NumberedInstruction]) -> str | None:
    """That of the step whose result is capped. A coverage that no formula names has none."""
    capped = build.plan.calculation.capped
    return next((row.number for row in order if any(line.name == capped for line in row.lines.values())), None)


def _unit(build: Build) -> str | None:
    """What a limit is rounded to, if it is."""
    places = build.plan.calculation[CAPPED_AMOUNT].places
    if places is None:
        return None
    return money(max(places, 2) if places > 0 else 0).show(10.0**-places, build.spec.documents.currency)


def _percentage(share: float) -> str:
    return percent().fitting([share]).show(share)
