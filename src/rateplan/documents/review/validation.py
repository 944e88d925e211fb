"""How well the plan sorts risks, by coverage: a section of the review page, and an exhibit."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rateplan.decimals import places_for
from rateplan.diagnosed import Build
from rateplan.documents.formats import COUNT, FACTOR, SHARE, fixed, percent
from rateplan.documents.names import coverage_title
from rateplan.documents.view import Block, Bullets, Chart, Column, KeyFigures, PrintedTable, Section, Series, columns
from rateplan.evidence.trials import Validations
from rateplan.evidence.validation import Validation
from rateplan.memory import remembered

MAX_CHARTED_IN_FULL = 2  # coverages; with more, the charts are of the filed plan and the tables are of both
UNSEEN = 0.01  # of the average, on a chart
NEEDS_DATA = "No validation: it needs `data` with claims in any holdout, and `losses` for models fitted elsewhere."
METHOD = (
    "Each group holds a tenth of the exposure. Rates are taken before the policy's steps and scaled to the actual "
    "total, so this tests how they sort risks, not their level. The higher the Gini index, the better they sort."
)


@remembered
def validation(build: Build) -> Section | str:
    results = build.diagnosis.validations
    crossed = build.diagnosis.cross_validations
    if not results and not crossed:
        return NEEDS_DATA
    controls = [each.title for each in build.plan.variables.values() if not each.rated]
    text = METHOD
    if controls:
        text += f" Outcomes are brought to the base of each control ({', '.join(controls)})."
    title = "Validation" if crossed or all(each.on_holdout for each in results.values()) else "Fit to the data"
    opening: list[Block] = [text, _about_intervals(next(iter((results or crossed).values())))]
    in_full = len(results.keys() - {None}) <= MAX_CHARTED_IN_FULL
    blocks = {name: list(_blocks(each, in_full)) for name, each in results.items()}
    last = [_cross_validation(build, crossed)] if crossed else []
    if len(build.plan.coverages) == 1:
        return Section(title, [*opening, *itertools.chain(*blocks.values())], last)
    return Section(title, opening, [*(Section(_title(build, name), each) for name, each in blocks.items()), *last])


def _title(build: Build, coverage: str | None) -> str:
    return coverage_title(build.plan, coverage) if coverage else "All coverages together"


def _about_intervals(result: Validation) -> str:
    unit = "Rows of one policy are counted together." if result.by else "Each row is counted as a policy of its own."
    return (
        "Another set of policies would give another index, and each 95% interval shows by how much. Two plans are "
        f"judged on the same rows, so they can differ clearly even where their own intervals overlap. {unit}"
    )


def _ginis(result: Validation, title: str, notes: Sequence[str] = ()) -> Iterator[Block]:
    intervals = result.gini_intervals
    shown = [
        Column("Plan", [str(plan).capitalize() for plan in intervals.index]),
        *columns(intervals, gini=("Gini index", FACTOR)),
        *columns(intervals, "95% interval", low=("Low", FACTOR), high=("High", FACTOR)),
    ]
    yield PrintedTable(shown, title, notes=notes)
    if verdicts := result.verdicts:
        yield Bullets(verdicts)


def _cross_validation(build: Build, results: Validations) -> Section:
    blocks: list[Block] = [
        "Every row takes a turn at testing the indicated rates, so this depends less on the luck of one split. "
        "Selections are not made again. Each Gini index is the average over the folds."
    ]
    for name, result in results.items():
        title = "Out of fold" if len(build.plan.coverages) == 1 else f"{_title(build, name)}, out of fold"
        blocks += _ginis(result, title, [result.basis])
    return Section("Cross-validation", [*blocks, _deviances(build)])


def _deviances(build: Build) -> PrintedTable:
    rows = {}
    for name, evidence in build.diagnosis.models.items():
        fitted = evidence.fit.training.statistics
        crossed = evidence.cross_validation.statistics
        rows[name] = {
            "fitted": fitted["deviance"],
            "crossed": crossed["deviance"],
            "fitted_share": 1 - fitted["deviance"] / (fitted["null_deviance"] or np.nan),
            "crossed_share": 1 - crossed["deviance"] / (crossed["null_deviance"] or np.nan),
        }
    frame = pd.DataFrame.from_dict(rows, orient="index")
    sizes = [fixed(max(1, places_for(size or 1, 4))) for size in frame["fitted"]]
    shown = [
        Column("Model", frame.index),
        Column("As fitted", frame["fitted"], sizes, group="Deviance"),
        Column("Out of fold", frame["crossed"], sizes, group="Deviance"),
        *columns(
            frame, "Share explained", fitted_share=("As fitted", percent(2)), crossed_share=("Out of fold", percent(2))
        ),
    ]
    note = (
        "The share explained is the fall in deviance from a model with no variables. What is lost out of fold was only "
        "noise in the fitted rows. Below zero, the model predicts worse than one with no variables."
    )
    return PrintedTable(shown, "Each model's deviance", notes=[note])


def _blocks(result: Validation, in_full: bool) -> Iterator[Block]:
    plans = [plan for plan in result.rates if plan != "current"]
    charted = plans if in_full and not _look_alike(result, plans) else plans[-1:]
    yield result.basis
    if "filed" not in plans:
        yield "The data can test only the models named for this outcome, and not the filed plan as a whole."
    figures = {f"Gini, {plan}": (result.gini[plan], FACTOR) for plan in result.rates}
    yield KeyFigures(figures | {f"Actual to expected {result.outcome}": (result.actual_to_expected, SHARE)})
    yield from _ginis(result, "How well each plan sorts risks")
    measure = f"{result.outcome.capitalize()} against the average"
    for plan in charted:
        frame = _of(result.quantiles, plan)
        title = f"Quantile plot: the {plan} plan"
        axis = "From the lowest rates to the highest"
        yield Chart(title, _tenths(frame), _lines(frame, plan), x_title=axis, y_title=measure, reference=1)
    yield _table("By tenth of each plan's rates", result.quantiles.loc[plans])
    lift = result.double_lift
    ratios = result.loss_ratios
    if lift is not None and ratios is not None:
        axis = "From the largest decreases to the largest increases"
        for plan in charted:
            frame = _of(lift, plan)
            title = f"Double lift: the {plan} plan against the current one"
            yield Chart(title, _tenths(frame), _lines(frame, plan), x_title=axis, y_title=measure, reference=1)
        yield "The better plan is the one whose line follows the actual one."
        yield _loss_ratios(ratios, axis)
        yield "Bars that rise show that the increases go to the risks that the current plan undercharges."
        shown = ratios[["relative", "loss_ratio"] if result.outcome == "losses" else ["relative"]]
        yield _table("By tenth of the change from the current plan", lift.join(shown))
    yield _lorenz(result)


def _look_alike(result: Validation, plans: list[str]) -> bool:
    """Whether the charts of the indicated and the filed plan would be the same to the eye."""
    frames = [frame for frame in (result.quantiles, result.double_lift) if frame is not None]
    pairs = [[_of(frame, plan)[["actual", "predicted"]] for plan in (plans[0], plans[-1])] for frame in frames]
    return all(one.shape == other.shape and np.allclose(one, other, atol=UNSEEN) for one, other in pairs)


def _of(frame: pd.DataFrame, plan: str) -> pd.DataFrame:
    return frame.loc[[plan]].droplevel("plan")


def _tenths(frame: pd.DataFrame) -> list[str]:
    return [str(group) for group in frame.index]


def _lines(frame: pd.DataFrame, plan: str) -> list[Series]:
    names = {"actual": "Actual", "predicted": plan.capitalize(), "current": "Current"}
    return [Series(name, frame[column], "joined") for column, name in names.items() if column in frame]


def _table(title: str, frame: pd.DataFrame) -> PrintedTable:
    shown = []
    for plan, rows in frame.groupby("plan", sort=False):
        shown += columns(
            rows,
            f"By the {plan} plan",
            actual=("Actual", FACTOR),
            predicted=("Predicted", FACTOR),
            current=("Current", FACTOR),
            loss_ratio=("Loss ratio", SHARE),
            relative=("Loss ratio against all", FACTOR),
        )
    return PrintedTable([Column("Tenth", frame.index.unique("group"), COUNT), *shown], title)


def _loss_ratios(ratios: pd.DataFrame, axis: str) -> Chart:
    by_plan = ratios["relative"].unstack("plan", sort=False)
    bars = [Series(f"By the {plan} plan", values, "bars") for plan, values in by_plan.items()]
    measure = "Loss ratio against that of all"
    return Chart("Loss ratio at current rates", _tenths(by_plan), bars, x_title=axis, y_title=measure, reference=1)


def _lorenz(result: Validation) -> Chart:
    shares = result.lorenz.index
    curves = [Series(str(plan).capitalize(), values) for plan, values in result.lorenz.items()]
    curves.append(Series("No sorting", shares, "dashed"))
    return Chart(
        "Lorenz curve",
        shares,
        curves,
        x_title="Share of exposure, from the lowest rates up",
        y_title=f"Share of {result.outcome}",
        x_format=percent(0),
        y_format=percent(0),
    )
