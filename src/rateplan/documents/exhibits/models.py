"""Each model: how it was specified and fitted, and its coefficients."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rateplan.decimals import Array, places_for
from rateplan.diagnosed import Build
from rateplan.documents.formats import COUNT, NUMBER, P_VALUE, Format, fixed
from rateplan.documents.names import models_of
from rateplan.documents.view import Block, Column, PrintedTable, Section
from rateplan.errors import counted
from rateplan.model.model import Model, Term
from rateplan.plan.frames import Z_95
from rateplan.spec.formula import term_name

NEEDS_MODELS = "No model support: `models` would bring it in."
LABELS = {"aic": "AIC", "bic": "BIC", "pearson": "Pearson's chi-square"}
SAID_BY = {"rows": "rows used", "pearson_dispersion": "dispersion"}  # statistics that a fact gives already
MAX_SHRUNK = 40  # coefficients on the page
SHRUNK_FORMAT = fixed(6)  # a shrunk coefficient multiplies at most 1, so smaller digits never matter
CHOICE = (
    "The terms were chosen by a fixed rule, on the training rows alone. Each variable that was offered was fitted, and "
    "those that gained too little were left out, the weakest first. So were any that a limit on the printed cells had "
    "no room for. Interactions were then added, the best first, while their gain paid for the cells that they print. "
    "The formula above states the result in full."
)
WHICH_GAIN = (
    "A shrunk term's gain is that in the filed model, and may be less than when it was chosen. Any other is the "
    "variable's gain among the main effects when it was weighed. An interaction always brings in its variables."
)
GAIN = (
    "A gain is the log of how much likelier the data is with the term than without it, after allowing for the freedom "
    "that the term adds. A gain of 1 is about 3 times as likely, and a gain of 3 about 20 times."
)


def coefficient_format(estimate: float) -> Format:
    """Six decimals, and more for the small coefficient of a large amount."""
    return fixed(min(max(6, places_for(estimate, 4)), 30))


def model_support(build: Build) -> Section | str:
    if not (models := models_of(build.plan)):
        return NEEDS_MODELS
    sections = [Section(f"The {each.name} model", _model(build, each)) for each in models]
    return Section("Model support", sections=sections)


def _model(build: Build, model: Model) -> list[Block]:
    facts = {"source": model.source, "family": "not stated", **model.facts}
    if model.penalties:
        facts["effective parameters"] = f"{model.parameters:,.1f}, from {counted(len(model.terms), 'coefficient')}"
    else:
        facts["parameters"] = COUNT.show(model.parameters)
    for name, value in model.statistics.items():
        if name not in facts and SAID_BY.get(name) not in facts:
            facts[name] = (NUMBER if value % 1 == 0 else fixed(max(2, places_for(value, 5)))).show(value)
    labels = [LABELS.get(name) or name[0].upper() + name[1:].replace("_", " ") for name in facts]
    specification = PrintedTable([Column("Item", labels), Column("Value", list(facts.values()))], notes=model.notes)
    return [specification, *_choice(build, model), *_second_opinion(build, model), *_coefficient_tables(model)]


def _choice(build: Build, model: Model) -> list[Block]:
    fit = build.fits.get(model.name)
    if fit is None or fit.offered is None:
        return []
    gains = fit.gains | fit.left_out
    terms = fit.spec.formula.terms
    crossed = {piece.variable for term in terms if len(term) > 1 for piece in term}
    supporting = {term_name(term) for term in terms if len(term) == 1 and term[0].variable in crossed}
    verdicts = ["Chosen, with its interactions" if name in supporting else "Chosen" for name in fit.gains]
    verdicts += ["Left out, to print fewer cells" if name in fit.past_budget else "Left out" for name in fit.left_out]
    shown = [Column("Term", list(gains)), Column("Gain", list(gains.values()), fixed(1)), Column("Decision", verdicts)]
    return [CHOICE, PrintedTable(shown, "The choice of terms", notes=[GAIN, WHICH_GAIN])] if gains else []


def _second_opinion(build: Build, model: Model) -> list[Block]:
    if agreement := (build.agreements or {}).get(model.name):
        return [f"This fit was checked against another program. {agreement}"]
    return []


def _coefficient_tables(model: Model) -> Iterator[PrintedTable]:
    """Shrunk coefficients stand apart, with no tests. Pages leave out a long list of them."""
    shrunk = np.flatnonzero(model.is_shrunk)
    title = "Coefficients that are not shrunk" if len(shrunk) else "Coefficients"
    yield _coefficients(model, np.flatnonzero(~model.is_shrunk), title, is_tested=True)
    if len(shrunk):
        table = _coefficients(model, shrunk, "Shrunk coefficients", is_tested=False)
        where = (
            f"The {len(shrunk):,} shrunk coefficients, b{shrunk[0]} to b{shrunk[-1]}, are listed with their standard "
            "errors in exhibits.xlsx. The exhibit on credibility and smoothing shows them as relativities."
        )
        yield replace(table, excerpt=where) if len(shrunk) > MAX_SHRUNK else table


def _coefficients(model: Model, numbers: Array, title: str, *, is_tested: bool) -> PrintedTable:
    terms = [model.terms[number] for number in numbers]
    estimates = model.coefficients[numbers]
    errors = np.array([term.std_error for term in terms], dtype=float)
    p_values = np.array([_p_value(term) for term in terms], dtype=float)
    formats = [coefficient_format(estimate) for estimate in estimates] if is_tested else SHRUNK_FORMAT
    shown = [
        Column("No.", [f"b{number}" for number in numbers]),
        Column("Term", [term.name for term in terms]),
        Column("Estimate", estimates, formats),
    ]
    if np.isfinite(errors).any():
        shown.append(Column("Standard error", errors, formats))
        shown.append(Column("Low", estimates - Z_95 * errors, formats, group="95% interval"))
        shown.append(Column("High", estimates + Z_95 * errors, formats, group="95% interval"))
    if is_tested and np.isfinite(p_values).any():
        shown.append(Column("p-value", p_values, P_VALUE))
    if any(remarks := [_remark(term) for term in terms]):
        shown.append(Column("Note", remarks))
    derived = is_tested and any(term.p_value is None and term.std_error for term in terms)
    notes = ["Where the source gives no p-value, it is that of a two-sided normal test."] if derived else []
    return PrintedTable(shown, f"{title}, on the log scale", notes=notes, keys=2)


def _p_value(term: Term) -> float | None:
    """The model's own or, where an export has only a standard error, that of a two-sided normal test."""
    if term.p_value is None and term.std_error:
        return math.erfc(abs(term.estimate / term.std_error) / math.sqrt(2))
    return term.p_value


def _remark(term: Term) -> str:
    return "not estimated" if term.aliased else "fixed" if term.fixed else ""
