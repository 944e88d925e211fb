"""Each model: how it was specified and fitted, and its coefficients."""

import numpy as np

from rateplan.compiled import Build
from rateplan.documents.formats import COUNT, NUMBER, P_VALUE, TEXT, Format, fixed
from rateplan.documents.view import Block, Column, Section, Table
from rateplan.plan.decimals import places_for
from rateplan.plan.frames import Z_95
from rateplan.plan.model import Model, Term
from rateplan.plan.plan import Plan

NEEDS_MODELS = "No model support: `models` would bring it in."
ACRONYMS = {"aic": "AIC", "bic": "BIC"}


def models_of(plan: Plan) -> list[Model]:
    return list({model.name: model for coverage in plan.coverages for model in coverage.models}.values())


def coefficient_format(estimate: float) -> Format:
    """Six decimals, and more for the small coefficient of a large amount."""
    return fixed(min(max(6, places_for(estimate, 4)), 30))


def model_support(build: Build) -> Section | str:
    if not (models := models_of(build.plan)):
        return NEEDS_MODELS
    return Section("Model support", sections=[Section(f"The {each.name} model", _model(each)) for each in models])


def _model(model: Model) -> list[Block]:
    facts = {"source": model.source, **model.facts, "parameters": COUNT.show(model.parameters)}
    for name, value in model.statistics.items():
        facts.setdefault(name, (NUMBER if value % 1 == 0 else fixed(max(2, places_for(value, 5)))).show(value))
    labels = [ACRONYMS.get(name) or name[0].upper() + name[1:].replace("_", " ") for name in facts]
    return [
        Table([Column("Item", labels), Column("Value", list(facts.values()))], notes=model.notes),
        _coefficients(model),
    ]


def _coefficients(model: Model) -> Table:
    terms, estimates = model.terms, model.coefficients
    errors = np.array([term.std_error for term in terms], dtype=float)
    p_values = np.array([term.p_value for term in terms], dtype=float)
    formats = [coefficient_format(estimate) for estimate in estimates]
    shown = [
        Column("No.", [f"b{number}" for number in range(len(terms))]),
        Column("Term", [term.name for term in terms]),
        Column("Estimate", estimates, formats),
    ]
    if np.isfinite(errors).any():
        shown.append(Column("Standard error", errors, formats))
        shown += [
            Column(end, estimates + z * errors, formats, group="95% interval")
            for end, z in (("Low", -Z_95), ("High", Z_95))
        ]
    if np.isfinite(p_values).any():
        shown.append(Column("p-value", p_values, P_VALUE))
    if any(remarks := [_remark(term) for term in terms]):
        shown.append(Column("Note", remarks, TEXT))
    return Table(shown, "Coefficients, on the log scale", keys=2)


def _remark(term: Term) -> str:
    return "not estimated" if term.aliased else "fixed" if term.fixed else ""
