"""Each penalty in a regulator's words, and each level's own experience, credibility, complement and result."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rateplan.decimals import Array, places_for
from rateplan.diagnosed import Build
from rateplan.documents.exhibits.models import GAIN
from rateplan.documents.formats import COUNT, FACTOR, NUMBER, SHARE, TEXT, Format, fixed
from rateplan.documents.names import element_title, models_of
from rateplan.documents.view import Block, Chart, Column, Marks, PrintedTable, Section, Series, columns
from rateplan.model.model import Model, Penalty
from rateplan.plan.plan import Plan
from rateplan.tables.variables import Continuous

MAX_ROWS = 60  # of a table on the page
EXCERPT_ROWS = 24  # that stand for a longer one
MIN_CHARTED_CLAIMS = 10  # a point with fewer is mostly noise, and would set the scale of the chart
FLAT = 0.1  # a term with fewer effective parameters is as good as absent
ONE_DECIMAL = fixed(1)
METHOD = (
    "A level with few claims cannot be priced on its own experience alone. So some terms are fitted with a penalty, "
    "which draws each relativity toward a complement: the average, a parent, a curve, or its neighbours. The more "
    "experience a level has, the less it is moved. All terms are fitted together, so that none counts what another "
    "explains. The fit minimises the deviance plus, for each term, its strength times its roughness.",
    "In each table, Result = Z × Own + (1 − Z) × Complement, and the credibility Z is n ÷ (n + k). Own is the level's "
    "actual experience over what the model's other terms expect of it, with no shrinking. The volume n is the weight "
    "of that experience: in a frequency, it lies between the claims expected at the complement and at the result; in a "
    "gamma severity, it is near the number of claims. The constant k follows from the strength. A risk between two "
    "points of an amount counts toward both, in proportion.",
    "Indicated is this model's factor in the manual's table, before any selection. For a variable with one term, it "
    "is the result over that of the base, which is in bold. A level under a parent is first divided by its complement, "
    "which is in the parent's table. An interaction's cells at a base move to the main tables, as the exhibit From "
    "coefficients to tables shows.",
)


def credibility(build: Build) -> Section | None:
    models = [model for model in models_of(build.plan) if model.penalties]
    if not models:
        return None
    sections = [
        Section(_title(build.plan, model, penalty), list(_term(build, model, penalty)))
        for model in models
        for penalty in model.penalties
    ]
    return Section("Credibility and smoothing", [*METHOD, *(_summary(build.plan, each) for each in models)], sections)


def _title(plan: Plan, model: Model, penalty: Penalty) -> str:
    is_shared = sum(set(each.variables) == set(penalty.variables) for each in model.penalties) > 1
    title = element_title(plan, ":".join(penalty.variables)) + (f" ({penalty.kind})" if is_shared else "")
    return f"{title}, in the {model.name} model" if len(models_of(plan)) > 1 else title


def _summary(plan: Plan, model: Model) -> PrintedTable:
    penalties = model.penalties
    shown = [
        Column("Term", [each.term for each in penalties]),
        Column("Shrunk toward", [_complement(plan, model, each) for each in penalties]),
        Column.of("Strength", [(each.strength, _digits(each.strength)) for each in penalties]),
        Column("Set by", ["the actuary" if each.is_stated else "the data" for each in penalties]),
        Column("Unshrunk", [each.columns for each in penalties], COUNT, group="Parameters"),
        Column("Effective", [each.effective_parameters for each in penalties], ONE_DECIMAL, group="Parameters"),
        Column("Gain", [each.gain for each in penalties], ONE_DECIMAL),
    ]
    notes = ["Effective parameters measure the freedom that is left after shrinking. At 0 the table is flat.", GAIN]
    return PrintedTable(shown, f"Penalties of the {model.name} model", notes=notes)


def _digits(number: float) -> Format:
    """Four significant digits, and every whole one."""
    return fixed(max(places_for(number, 4), 0))


def _complement(plan: Plan, model: Model, penalty: Penalty) -> str:
    if penalty.kind == "interaction":
        return "no adjustment"
    if penalty.kind != "credible":
        return "its neighbours"
    if penalty.within:
        return f"its {element_title(plan, penalty.within)}"
    others = [each for each in model.penalties if each.variables == penalty.variables and each is not penalty]
    if others:
        return "the map" if others[0].kind == "spatial" else "the curve"
    return "the average"


def _in_words(plan: Plan, model: Model, penalty: Penalty) -> Iterator[str]:
    """What was shrunk, toward what, how strongly, and who said so."""
    title = element_title(plan, ":".join(penalty.variables))
    strength = _digits(penalty.strength).show(penalty.strength)
    yield {
        "credible": (
            f"Each level of {title} is shrunk toward {_complement(plan, model, penalty)}, by its own experience. "
            f"A level is half credible at a volume of k = {strength}."
        ),
        "smooth": (
            f"{title} is a smooth curve. Bends and, less so, slopes are penalised, at a strength of {strength}, so "
            "each point's complement is where the points on either side would put it. A point may have little "
            "credibility alone, and the curve still follows what a run of points shows together."
        ),
        "spatial": (
            f"Each place in {title} is shrunk toward the geometric mean of its neighbours on the map. Its k is the "
            f"strength, {strength}, times its number of neighbours."
        ),
        "interaction": (
            f"{title} adjusts the main tables. It is shrunk toward no adjustment, at a strength of {strength}. "
            "Along an amount or an order it is also kept smooth, and kept from repeating the main tables. A cell's "
            "complement is then where the other cells would put it, and it may have little credibility alone."
        ),
    }[penalty.kind]
    if penalty.direction:
        verb = "fall" if penalty.direction == "increasing" else "rise"
        yield f"The actuary required that this model's factor never {verb} as {title} rises."
    if penalty.is_stated:
        yield "The actuary stated the strength."
    else:
        yield "The strength was estimated from the data, by restricted maximum likelihood."
    before = ", not counting any that the required order takes" if penalty.direction else ""
    yield f"It leaves {penalty.effective_parameters:,.1f} effective parameters of {penalty.columns:,}{before}."
    if penalty.effective_parameters < FLAT:
        yield "The term is shrunk to almost nothing."


def _term(build: Build, model: Model, penalty: Penalty) -> Iterator[Block]:
    """A plan without its data has only the words."""
    yield " ".join(_in_words(build.plan, model, penalty))
    if model.name not in build.fits:
        return
    frame = build.fits[model.name].credibility(penalty.term)
    if penalty.kind == "smooth":
        yield _chart(build.plan, penalty, frame)
    is_base = _is_base(build.plan, frame)
    table = _levels(build.plan, penalty, frame, is_base)
    if len(frame) <= MAX_ROWS:
        yield table
        return
    ranked = np.argsort(-frame["volume"].to_numpy(), kind="stable")
    half = EXCERPT_ROWS // 2
    rows = [*ranked[:half], *ranked[np.linspace(half, len(frame) - 1, half).astype(int)]]
    note = (
        f"Of {len(frame):,} rows, these are any base, the {half} with the most volume, and {half} evenly spaced down "
        "to the least. All are in exhibits.xlsx."
    )
    yield table.excerpted(list(dict.fromkeys([*np.flatnonzero(is_base), *rows])), note)


def _is_base(plan: Plan, frame: pd.DataFrame) -> Array:
    keys = frame.index.to_frame()
    return keys.eq([plan.variables[name].base for name in keys.columns]).all(axis=1).to_numpy()


def _keys(plan: Plan, penalty: Penalty, frame: pd.DataFrame) -> list[Column]:
    variables = (plan.variables[name] for name in penalty.variables)
    return [Column(each.title, list(map(each.label, frame.index.get_level_values(each.name)))) for each in variables]


def _levels(plan: Plan, penalty: Penalty, frame: pd.DataFrame, is_base: Array) -> PrintedTable:
    keys = _keys(plan, penalty, frame)
    if penalty.within:
        parent = plan.variables[penalty.within]
        keys.append(Column(parent.title, frame["parent"].map(parent.label, na_action="ignore"), TEXT))
    counts = frame.filter(like="claims").to_numpy()
    count = COUNT if np.allclose(counts, counts.round()) else ONE_DECIMAL
    volume = _digits(frame["k"].median())
    marks: Marks = {"flagged": frame["is_held"]}
    shown = [
        *columns(frame, exposure=("Exposure", ONE_DECIMAL), claims=("Claims", count)),
        *columns(frame, rows_with_claims=("Risks with claims", count), expected=("Expected claims", fixed(2))),
        Column("Own", frame["own"], FACTOR),
        Column("n", frame["volume"], volume, group="Credibility"),
        *([] if np.ptp(frame["k"]) == 0 else [Column("k", frame["k"], volume, group="Credibility")]),
        Column("Z", frame["credibility"], SHARE, group="Credibility"),
        Column("Complement", frame["complement"], FACTOR),
        Column("Result", frame["result"], FACTOR, marks),
        Column("Indicated", frame["indicated"], FACTOR),
    ]
    notes = ["Own is claims over expected claims, which are at a relativity of 1.000."] if "expected" in frame else []
    if penalty.kind == "credible" and (frame["volume"] == 0).any():
        notes.append("A level with no experience is kept among the relativities of the middle 90% of the exposure.")
    if frame["is_held"].any():
        notes.append("† Held away from the blend, to keep the required order.")
    return PrintedTable([*keys, *shown], marks={"base": is_base}, notes=notes, keys=len(penalty.variables))


def _chart(plan: Plan, penalty: Penalty, frame: pd.DataFrame) -> Chart:
    variable = plan.variables[penalty.variables[0]]
    own = frame["own"].where(frame.filter(like="claims").iloc[:, 0] >= MIN_CHARTED_CLAIMS)
    series = [
        Series(f"Own, from {MIN_CHARTED_CLAIMS} claims or more", own, "points"),
        Series("Result", frame["result"]),
    ]
    is_amount = isinstance(variable, Continuous)
    return Chart(
        f"{variable.title}: own experience and the curve",
        frame.index if is_amount else _keys(plan, penalty, frame)[0].values,
        series,
        x_title=variable.title,
        y_title="Relativity",
        x_format=NUMBER if is_amount else TEXT,
        reference=1,
        log_x=is_amount and frame.index[0] > 0 and frame.index[-1] > 100 * frame.index[0],
    )
