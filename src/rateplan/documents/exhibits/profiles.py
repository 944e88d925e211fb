"""Grids of made-up risks, with their current and proposed premiums."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rateplan.decimals import places_for
from rateplan.diagnosed import Build
from rateplan.documents.formats import CHANGE, Format
from rateplan.documents.names import amount_format, amount_word, coverage_title, element_title, phrase, premium_format
from rateplan.documents.panels import Panels, as_panel
from rateplan.documents.profile_risks import Profile, make_profile
from rateplan.documents.samples import unread_columns
from rateplan.documents.view import Block, Column, PrintedTable, Section
from rateplan.errors import InputError, located
from rateplan.files.cells import parse_number
from rateplan.impact.counterparts import counterparts
from rateplan.plan.plan import Plan
from rateplan.rating.made_up.nearest import risk_maker
from rateplan.rating.made_up.trial import Trial

NOT_RATED = "not rated"
MAX_ACROSS = 10


def premium_profiles(build: Build) -> Section | str | None:
    if problem := risk_maker(build.plan).problem:
        return problem
    title = f"{amount_word(build).capitalize()} profiles"
    text = "These are made-up policies of one risk each, before any cap."
    sections = []
    for position, stated in enumerate(build.spec.documents.profiles):
        with located(build.spec.place("documents", "profiles", position)):
            profile = make_profile(build.plan, build.current, stated)
            _require_ratable(build.plan, profile)
        by = f"By {phrase(axis.title for axis in profile.axes)}" if profile.axes else "One risk"
        sections.append(Section(stated.title or by, _blocks(build, profile)))
    if sections:
        return Section(title, [text], sections)
    profile = make_profile(build.plan, build.current)
    if not (profile.axes and Trial(build.plan, profile.risks).is_ratable.any()):
        return None
    description, table = _blocks(build, profile)
    return Section(title, [f"{text} {description}", table])


def _require_ratable(plan: Plan, profile: Profile) -> None:
    """A value that was stated, and has no premium with any of the others, is taken for a slip."""
    trial = Trial(plan, profile.risks)
    if not trial.is_ratable.any():
        raise InputError(f"none of these risks can be rated. In the first, {trial.reason(0)}")
    rows = np.arange(len(profile.risks)).reshape([len(axis.settings) for axis in profile.axes])
    for position, axis in enumerate(profile.axes):
        for label, own in zip(axis.labels, np.moveaxis(rows, position, 0), strict=True):
            if axis.is_stated and not np.any(trial.is_ratable[own]):
                raise InputError(f'no risk at "{label}" can be rated: {trial.reason(int(own.min()))}')


def _blocks(build: Build, profile: Profile) -> list[Block]:
    return [_description(build, profile), _table(build, profile)]


def _table(build: Build, profile: Profile) -> PrintedTable:
    """The last axis runs across, unless it is long, or a column that follows it needs a row for each risk."""
    premiums, figures = _premiums(build, profile)
    axes = profile.axes
    listed = [column for column in profile.following if _ratio(profile, column) is None]
    count = len(axes[-1].settings) if axes else 1
    is_grid = len(axes) > 1 and count <= MAX_ACROSS and all(_is_steady(profile, column, count) for column in listed)
    down = axes[:-1] if is_grid else axes
    cells = list(itertools.product(*(axis.labels for axis in down)))
    keys = [Column(axis.title, [cell[at] for cell in cells]) for at, axis in enumerate(down)]
    titles = _titles(build)
    rows = profile.risks[::count] if is_grid else profile.risks
    keys += [
        Column(titles[column], [profile.printed(column, each[column]) for each in rows])
        for column in (listed if is_grid else profile.following)
    ]
    panels = {"": premiums}
    if is_grid:
        panels = {f"{axes[-1].title}: {label}": premiums.iloc[at::count] for at, label in enumerate(axes[-1].labels)}
    is_lacking = (premiums == NOT_RATED).any(axis=None)
    notes = [f'A risk is "{NOT_RATED}" where that plan refers it, or has no factor for it.'] if is_lacking else []
    notes += _unlike_coverages(build, profile)
    layout = Panels({title: as_panel(each) for title, each in panels.items()}, figures)
    return replace(layout.table(keys, []), notes=notes)


def _unlike_coverages(build: Build, profile: Profile) -> Iterator[str]:
    """A change that takes in a new or a withdrawn coverage is not like for like."""
    if build.current is None:
        return
    for side, plan, other in (("Proposed", build.plan, build.current), ("Current", build.current, build.plan)):
        if own := [name for name in plan.base_rates if name not in counterparts(other, plan)]:
            premiums = Trial(plan, profile.risks).rated.coverages
            if titles := [coverage_title(plan, name) for name in own if np.nan_to_num(premiums[name]).any()]:
                yield f"Only {side} includes {phrase(titles)}."


def _premiums(build: Build, profile: Profile) -> tuple[pd.DataFrame, dict[str, tuple[str, Format]]]:
    plan = build.plan
    places = plan.premium_places
    format = amount_format(build, max(2, places_for(max(plan.base_rates.values()), 4)) if places is None else places)
    amounts = pd.DataFrame({"proposed": _rated(plan, profile)})
    figures = {"proposed": (amount_word(build).capitalize(), format)}
    if build.current:
        amounts["current"] = _rated(build.current, profile)
        figures = {
            "current": ("Current", premium_format(build.current)),
            "proposed": ("Proposed", format),
            "change": ("Change", CHANGE),
        }
    if not (amounts.fillna(0) % 1).any(axis=None):
        figures |= {name: (figures[name][0], amount_format(build, 0)) for name in figures.keys() - {"change"}}
    premiums = amounts.astype(object).mask(amounts.isna(), NOT_RATED)
    if build.current:
        premiums["change"] = amounts["proposed"] / amounts["current"].where(amounts["current"] > 0) - 1
    return premiums, figures


def _rated(plan: Plan, profile: Profile) -> pd.Series:
    trial = Trial(plan, profile.risks)
    return pd.Series(trial.rated.premiums).where(trial.is_ratable)


def _titles(build: Build) -> dict[str, str]:
    """By column. One that a mapping or several columns turn into a variable goes by its own name."""
    titles: dict[str, str] = {}
    for plan in filter(None, (build.current, build.plan)):
        titles |= {column: column for column in plan.columns()}
        titles |= {each.column: element_title(plan, name) for name, each in plan.inputs.items()}
        variables = (plan.variables[name] for name in reversed(plan.used()))
        titles |= {each.column: each.title for each in variables if each.columns == (each.column,) and not each.mapping}
    return titles


def _ratio(profile: Profile, column: str) -> tuple[str, float] | None:
    """The title of the axis that a column keeps in proportion to, and that proportion."""
    own = np.array([parse_number(each[column]) for each in profile.risks], dtype=float)
    for axis in (axis for axis in profile.axes if axis.columns):
        amounts = np.array([parse_number(each[axis.columns[0]]) or None for each in profile.risks], float)
        if np.allclose(own / amounts, own[0] / amounts[0], rtol=1e-6):
            return axis.title, float(own[0] / amounts[0])
    return None


def _is_steady(profile: Profile, column: str, count: int) -> bool:
    """Whether the column has one value in each row of `count` risks."""
    texts = np.array([each[column] for each in profile.risks]).reshape(-1, count)
    return bool((texts == texts[:, :1]).all())


def _description(build: Build, profile: Profile) -> str:
    """The risk in every other respect, in full, so that a reader can rate it."""
    titles = _titles(build)
    varied = {column for axis in profile.axes for column in axis.columns}
    read = set()
    for plan in filter(None, (build.current, build.plan)):
        read |= set(plan.columns()) - unread_columns(Trial(plan, profile.risks).rated)
    facts = []
    for column, text in profile.risk.items():
        if column in profile.following and (ratio := _ratio(profile, column)):
            facts.append(f"{titles[column]}: {100 * ratio[1]:.4g}% of {ratio[0]}")
        elif column in read and column not in varied and column not in profile.following:
            facts.append(f"{titles[column]}: {profile.printed(column, text)}")
    return f"The risk is as follows. {'; '.join(facts)}." if facts else "The plan rates on nothing else."
