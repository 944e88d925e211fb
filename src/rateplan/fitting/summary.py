"""An estimate as the plan's `Model`, with the words that the exhibits print about it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
from scipy.special import ndtr

from rateplan.data.experience import Experience
from rateplan.decimals import spell
from rateplan.errors import counted, listing
from rateplan.files.cells import spelling
from rateplan.fitting.columns import DesignColumn
from rateplan.fitting.estimate import Estimate
from rateplan.fitting.families import NegativeBinomial
from rateplan.fitting.penalised.empty_levels import with_empty_levels_held
from rateplan.model.atoms import Spline
from rateplan.model.model import Model, Term
from rateplan.spec.fitted import FittedSpec
from rateplan.tables.table import Table

MAX_NOTES = 20


def as_model(name: str, fitted: Estimate) -> Model:
    covariance = fitted.unscaled * fitted.dispersion
    errors = np.zeros(len(fitted.kept))
    errors[fitted.kept] = np.sqrt(covariance.diagonal().clip(0))
    if isinstance(covariance, np.ndarray) and not fitted.kept.all():
        estimated = covariance
        covariance = np.zeros((len(fitted.kept), len(fitted.kept)))
        covariance[np.ix_(fitted.kept, fitted.kept)] = estimated
    columns = fitted.problem.columns
    is_shrunk = np.arange(len(columns)) >= len(fitted.problem.plain_columns)
    coefficients = with_empty_levels_held(fitted)
    return Model(
        name,
        tuple(map(_term, columns, coefficients.tolist(), errors.tolist(), fitted.kept.tolist(), is_shrunk)),
        gaps=fitted.gaps,
        penalties=fitted.penalised.penalties if fitted.penalised else (),
        covariance=covariance if np.isfinite(fitted.dispersion) else None,
    )


def _term(column: DesignColumn, value: float, error: float, estimated: bool, is_shrunk: bool) -> Term:
    if error > 0:
        p_value = None if is_shrunk else float(2 * ndtr(-abs(value / error)))  # a two-sided Wald test
        return Term(column.name, column.atoms, value, std_error=error, p_value=p_value)
    return Term(column.name, column.atoms, value, aliased=not estimated)


def describe(
    model: Model,
    fitted: Estimate,
    *,
    spec: FittedSpec,
    experience: Experience,
    offsets: Sequence[Table],
    left_out: dict[str, int],
) -> Model:
    """The model with its source, facts, statistics and notes. `left_out` counts the unused rows by reason."""
    title = fitted.problem.family.title
    per = spec.per or experience.exposure_column
    role = "an offset, as its log" if fitted.problem.family.counts else "a weight"
    facts = {
        "family": _family(fitted, spec),
        "link": "log",
        "response": f"{spec.response} per unit of {per}" if per and not spec.average else spec.response,
        **_adjustments(spec),
        "exposure": f"{per} is {role}" if per else "each row is one unit",
        "weights": " × ".join(filter(None, [None if fitted.problem.family.counts else per, spec.weight])) or "none",
        "offsets": ", ".join(table.name for table in offsets) or "none",
        "formula": spec.formula.text,
        "knots": _knots(model),
        "dispersion": _dispersion(fitted),
        "fitted on": _rows_fitted(experience),
        "rows used": f"{len(fitted.sample):,}",
        "rows left out": "; ".join(f"{count:,} {why}" for why, count in left_out.items() if count) or "none",
    }
    title = f"penalised {title}" if fitted.penalised else title
    source = f"{'an' if title[0] == 'i' else 'a'} {title} GLM fitted on {PurePath(experience.rows.source).name}"
    facts = {label: text for label, text in facts.items() if text}
    return replace(model, source=source, facts=facts, statistics=dict(fitted.statistics), notes=_notes(fitted))


def _adjustments(spec: FittedSpec) -> dict[str, str]:
    """Empty for those that the model does not make."""
    facts = {
        "development": "; ".join(f"{period}: {spell(factor)}" for period, factor in spec.develop.items()),
        "trend": "",
        "cap": f"{spell(spec.cap, grouped=True)} on each claim" if spec.cap else "",
    }
    if trend := spec.trend:
        own_start = "each claim's " + (
            "date or, with none, the middle of its term or year" if trend.by_date else "year"
        )
        start = spelling(trend.start) if trend.start else own_start
        facts["trend"] = f"{trend.rate * 100:+g}% a year, compounded from {start} to {spelling(trend.to)}"
    return facts


def _family(fitted: Estimate, spec: FittedSpec) -> str:
    family = fitted.problem.family
    if isinstance(family, NegativeBinomial):
        return f"{family.title}, alpha {family.alpha:.4g} ({'as stated' if spec.alpha else 'by maximum likelihood'})"
    return f"{family.title}, power {spec.power:g}" if spec.power else family.title


def _knots(model: Model) -> str:
    splines = [atom for term in model.terms for atom in term.atoms if isinstance(atom, Spline)]
    knots = dict.fromkeys((atom.variable, atom.formula, tuple(dict.fromkeys(atom.knots))) for atom in splines)
    descriptions = []
    for name, formula, points in knots:
        scale = name if formula == "x" else f"{formula}, where x is {name},"
        listed = ", ".join(f"{point:.10g}" for point in points)
        descriptions.append(f"{scale} at {listed}")
    return "; ".join(descriptions)


def _dispersion(fitted: Estimate) -> str:
    if not fitted.freedom:
        return "not estimated: there are as many parameters as rows"
    if fitted.penalised:
        unit = "rows'" if fitted.policies.codes is None else "policies'"
        return f"{fitted.dispersion:,.6g}, from the variance of the {unit} scores, which scales the standard errors"
    if fitted.dispersion != fitted.pearson_dispersion:
        return f"1 (Pearson's estimate is {fitted.pearson_dispersion:.4g})"
    return f"{fitted.dispersion:,.6g}, Pearson's estimate, which scales the standard errors"


def _rows_fitted(experience: Experience) -> str:
    if experience.holdout is None:
        return "all rows"
    if experience.final_fit_on_all:
        return "all rows, after validation of a fit to the training rows alone"
    return "the training rows, without the holdout"


def _notes(fitted: Estimate) -> tuple[str, ...]:
    notes = [_alias_note(name, others) for name, others in fitted.aliases.items()]
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"{counted(len(notes) - MAX_NOTES, 'further column')} held at 0."]
    return tuple(notes)


def _alias_note(name: str, others: list[str]) -> str:
    partners = listing((f'"{other}"' for other in others), 6)
    cause = f"aliased with {partners}" if others else "0 in every row"
    return f'"{name}" is {cause}, and is held at 0.'
