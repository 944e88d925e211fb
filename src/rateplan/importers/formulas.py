"""Live statsmodels and glum fits, from a patsy or formulaic formula or from a plain frame."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rateplan.errors import InputError
from rateplan.importers.calls import parse_call, quoted, unquoted
from rateplan.importers.export import INTERCEPTS, Estimate, Export
from rateplan.importers.fitted import Fitted, Inputs
from rateplan.importers.links import power_link
from rateplan.plan.decimals import Array

_LINKS = {"OLS": "identity", "WLS": "identity", "GLS": "identity", "Logit": "logit", "Probit": "probit"}
_LINKS |= dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson"), "log")


def from_statsmodels(results: Any, data: pd.DataFrame | None, derived: dict[str, str]) -> Fitted:
    model, width = results.model, results.model.exog.shape[1]
    names, family = list(model.data.xnames)[:width], getattr(model, "family", None)
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    given = data is not None or spec is not None
    if spec is not None:
        data = pd.DataFrame(model.data.frame)
        data = data.iloc[np.delete(np.arange(len(data)), getattr(model.data, "missing_row_idx", []))]
    elif data is None:
        data = pd.DataFrame(model.data.orig_exog).set_axis(names, axis=1)
    if len(data) != len(model.exog):
        raise InputError(
            f"`data` has {len(data):,} rows, and the fit {len(model.exog):,}. Pass the rows that were fitted."
        )
    inputs, bases = _formula(spec, data) if spec is not None else (_plain(names, data, derived), {})
    covariance = None if getattr(results, "normalized_cov_params", None) is None else np.asarray(results.cov_params())
    export = Export(
        _estimates(names, np.asarray(results.params), covariance),
        "statsmodels",
        type(family.link).__name__ if family else _LINKS.get(type(model).__name__, type(model).__name__),
        {"family": type(family or model).__name__, "formula": str(getattr(model, "formula", "") or "")},
        _statistics(results),
        _offsets(getattr(model, "offset", None), data) if given else None,
        derived=bases,
        covariance=None if covariance is None else covariance[:width, :width],
    )
    if family and export.link == "Power":
        export = replace(export, link=power_link(family.link.power))
    return Fitted(export, inputs, lambda _: np.asarray(model.predict(np.asarray(results.params), model.exog)), data)


def from_glum(model: Any, data: pd.DataFrame | None, derived: dict[str, str]) -> Fitted:
    names, values = list(model.feature_names_), np.asarray(model.coef_)
    if (spec := getattr(model, "X_model_spec_", None)) is not None:
        inputs, bases = _formula(spec, pd.DataFrame(columns=sorted(spec.required_variables)) if data is None else data)
    else:
        categories = {str(name): list(levels) for name, levels in getattr(model, "categorical_levels_", {}).items()}
        amounts = [name for name in model.term_names_ if name not in categories]
        inputs, bases = Inputs(categories, amounts), {}
    if model.fit_intercept:
        names, values = ["intercept", *names], np.append(model.intercept_, values)
    covariance = getattr(model, "covariance_matrix_", None)
    facts = {"family": type(model.family_instance).__name__.removesuffix("Distribution")}
    estimates = _estimates(names, values, covariance)
    export = Export(estimates, "glum", glum_link(model), facts, derived=bases, covariance=covariance)
    return Fitted(export, inputs, lambda frame: model.predict(frame if spec else _as_fitted(model, frame)), data)


def _as_fitted(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """Without a formula, glum goes by the position and the type of a column."""
    types = {name: pd.CategoricalDtype(levels) for name, levels in getattr(model, "categorical_levels_", {}).items()}
    return frame[list(dict.fromkeys(model.term_names_))].astype(types)


def glum_link(model: Any) -> str:
    link = model.link_instance
    return power_link(1 - link.power) if hasattr(link, "power") else type(link).__name__


def _estimates(names: list[str], values: Array, covariance: Array | None) -> tuple[Estimate, ...]:
    errors = [None] * len(names) if covariance is None else np.sqrt(np.diag(covariance).clip(0)).tolist()
    return tuple(map(Estimate, map(str, names), values.tolist(), errors))


def _statistics(results: Any) -> dict[str, float]:
    found = {name: getattr(results, name, np.nan) for name in ("deviance", "aic", "scale")}
    return {name.replace("scale", "dispersion"): float(each) for name, each in found.items() if np.isfinite(each)}


def _offsets(offset: Array | None, data: pd.DataFrame) -> tuple[str, ...]:
    """The offset in terms of the data's columns. One that is none of them goes by the name `offset`."""
    if offset is None or not np.any(offset):
        return ()
    for name, column in data.select_dtypes("number").items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        for text, fits in ((f"log({quoted(str(name))})", np.exp(offset)), (quoted(str(name)), offset)):
            if np.allclose(values, fits, rtol=1e-9):
                return (text,)
    return ("offset",)


def columns_in(text: str, columns: Collection[str]) -> list[str]:
    words = re.findall(r"`[^`]*`|\"[^\"]*\"|'[^']*'|(?<![\w.])[^\W\d]\w*\b(?! ?[(.]|=[^=])", text)
    return [name for name in dict.fromkeys(map(unquoted, words)) if name in columns]


def _plain(names: list[str], data: pd.DataFrame, derived: dict[str, str]) -> Inputs:
    """A design built by hand: its columns are the data's own, or dummies named after them."""
    others = [name for name in names if name not in data and name not in derived]
    dummied = [name for name in map(str, data) if any(re.match(re.escape(name) + r"[_\[]", each) for each in others)]
    categories = {name: list(data[name].astype("category").cat.categories) for name in dummied}
    return Inputs(categories, [name for name in names if name not in others and name.casefold() not in INTERCEPTS])


def _formula(spec: Any, data: pd.DataFrame) -> tuple[Inputs, dict[str, str]]:
    """The columns of a formula, and its bases with the numbers that they learned from the data."""
    inputs, bases = Inputs(), {}
    for code, categories in _factors(spec):
        columns = [code] if code in data else columns_in(code, data.columns)
        call = parse_call(code)
        inner = call.arguments[0] if call and call.function == "C" else code
        if categories is not None and columns and re.sub(r"^Q\((.*)\)$", r"\1", inner).strip("`'\"") == columns[0]:
            inputs.categories[columns[0]] = list(categories)
        else:
            inputs.amounts += columns
    for code, state in _states(spec):
        if (call := parse_call(code)) and (basis := _basis(call.function, call.arguments[0], state)):
            bases[code] = basis
    return inputs, bases


def _factors(spec: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(spec, "factor_infos"):
        return ((factor.name(), info.categories) for factor, info in spec.factor_infos.items())
    return ((code, state.get("categories")) for code, (_, state) in spec.encoder_state.items())


def _states(spec: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each stateful call with its state, in formulaic's words. `first` is the number of its first basis function."""
    for code, state in getattr(spec, "transform_state", {}).items():
        yield code, state | {"first": 1 if code.startswith("cr") else 0}
    for factor, info in getattr(spec, "factor_infos", {}).items():
        for transform in info.state["transforms"].values() if len(info.state.get("transforms", ())) == 1 else ():
            own, code = vars(transform), factor.name()
            if "_all_knots" in own:
                first = -1 if code.startswith("bs") and "include_intercept=True" not in code else 0
                yield code, {"knots": own["_all_knots"], "constraints": own.get("_constraints"), "first": first}
            elif "_sum" in own:
                yield code, {"center": own["_sum"][0] / own["_count"]}
            elif "current_M2" in own:
                yield (
                    code,
                    {"center": own["current_mean"][0], "scale": np.sqrt(own["current_M2"][0] / own["current_n"])},
                )


def vector(numbers: Any) -> str:
    return f"c({', '.join(map(repr, np.ravel(numbers).astype(float).tolist()))})"


def _basis(function: str, x: str, state: dict[str, Any]) -> str | None:
    if function in ("center", "scale", "standardize") and "center" in state:
        return f"({x} - {float(state['center'] or 0)!r}) / {float(state.get('scale') or 1)!r}"
    if function == "poly" and "alpha" in state:
        alpha, norms = ([state[key][at] for at in sorted(state[key])] for key in ("alpha", "norms2"))
        return f"poly({x}, {len(alpha)}, coefs = list(alpha = {vector(alpha)}, norm2 = {vector([1, *norms])}))"
    if function == "bs" and "knots" in state:
        degree = list(state["knots"]).count(state["knots"][0]) - 1
        return f"bspline({x}, knots = {vector(state['knots'])}, degree = {degree}, first = {state['first']})"
    if function == "cr" and "knots" in state:
        constraint = "" if state["constraints"] is None else f", constraint = {vector(state['constraints'])}"
        return f"cardinal({x}, knots = {vector(state['knots'])}, first = {state['first']}{constraint})"
    return None
