"""Calls that stand for columns computed from one amount: polynomials, splines, centring and scaling."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rateplan.errors import InputError
from rateplan.importers.calls import Call, is_true, numbers, parse_call
from rateplan.plan.atoms import Atom, Expression, Spline
from rateplan.plan.decimals import Array

Columns = dict[str, Atom]
"""By what follows the call in a coefficient's name."""

MOST_DEGREE = 10


def _vector(call: Call | None, name: str, position: int = 99) -> list[float] | None:
    text = call.get(position, name) if call else None
    return None if text is None else numbers(text)


def _degree(call: Call, usual: int, position: int = 99) -> int:
    degree = next(iter(_vector(call, "degree", position) or [usual]))
    if degree not in range(1, MOST_DEGREE + 1):
        raise InputError(f"a degree must be a whole number from 1 to {MOST_DEGREE}.")
    return int(degree)


def _poly(call: Call, x: Expression) -> Columns | None:
    """Plain powers, or R's orthogonal polynomials from their three-term recurrence."""
    degree = _degree(call, 1, 1)
    formulas = [f"({x.formula}) ** {power}" for power in range(1, degree + 1)]
    if not is_true(call.keywords.get("raw")):
        coefs = parse_call(call.keywords.get("coefs", ""))
        alpha, norm2 = _vector(coefs, "alpha") or [], _vector(coefs, "norm2") or []
        if len(alpha) != degree or len(norm2) != degree + 2 or not min(norm2) > 0:
            return None
        centred = np.polynomial.Polynomial([alpha[0], 1])
        polynomials = [centred * 0, centred**0]
        for at in range(degree):
            polynomials.append((centred - alpha[at]) * polynomials[-1] - norm2[at + 1] / norm2[at] * polynomials[-2])
        formulas = [
            " + ".join(
                f"{float(c / norm**0.5)!r} * ({x.formula} - {alpha[0]!r}) ** {k}" for k, c in enumerate(each.coef)
            )
            for each, norm in zip(polynomials[2:], norm2[2:], strict=True)
        ]
    columns: Columns = {str(at): Expression(x.variable, formula) for at, formula in enumerate(formulas, 1)}
    return columns | {"": columns["1"]} if degree == 1 else columns


def _scale(call: Call, x: Expression) -> Columns | None:
    texts = [call.get(1, "center"), call.get(2, "scale")]
    if any(text is None or is_true(text) for text in texts):
        return None
    center, scale = (usual if text in ("F", "FALSE") else numbers(text or "")[0] for usual, text in enumerate(texts))
    return {"": Expression(x.variable, f"({x.formula} - {center!r}) / {scale!r}")}


def _r_spline(call: Call, x: Expression) -> Columns | None:
    """R's bs() and ns(). The latter keeps the combinations of B-splines that have no curvature at the ends."""
    inner, ends = _vector(call, "knots"), _vector(call, "Boundary.knots")
    if inner is None or ends is None or len(ends) != 2:
        return None
    natural, degree = call.function == "ns", _degree(call, 3)
    knots = _checked(sorted([*ends * (degree + 1), *inner]), degree)
    weights = np.eye(len(knots) - degree - 1)[:, not is_true(call.keywords.get("intercept")) :]
    if natural:
        from scipy.interpolate import BSpline

        curvature = BSpline(np.array(knots), weights, degree)(np.array(ends), nu=2)
        weights = weights @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    return _splines(Spline(x.variable, knots, (), degree, natural, x.formula), weights, 1)


def _b_splines(call: Call, x: Expression) -> Columns | None:
    """Every B-spline on a full vector of knots, numbered from `first`."""
    degree = _degree(call, 3)
    knots = _checked(_vector(call, "knots") or [], degree)
    return _splines(
        Spline(x.variable, knots, (), degree, False, x.formula), np.eye(len(knots) - degree - 1), _first(call)
    )


def _cardinal(call: Call, x: Expression) -> Columns | None:
    """Natural splines that are each 1 at one knot and 0 at the others, or their combinations that meet a constraint."""
    from scipy.interpolate import make_interp_spline

    points = _checked(sorted(set(_vector(call, "knots") or [])), 0)
    values = np.eye(len(points))
    if len(constraint := _vector(call, "constraint") or []) == len(points):
        values = np.linalg.qr(np.array([constraint]).T, mode="complete").Q[:, 1:]
    spline = make_interp_spline(points, values, bc_type="natural")
    return _splines(Spline(x.variable, tuple(spline.t.tolist()), (), 3, True, x.formula), spline.c, _first(call))


def _first(call: Call) -> int:
    return {"-1": -1, "1": 1}.get(call.keywords.get("first", ""), 0)


def _splines(pattern: Spline, weights: Array, first: int) -> Columns:
    return {str(at): replace(pattern, weights=tuple(column)) for at, column in enumerate(weights.T.tolist(), first)}


def _checked(knots: list[float], degree: int) -> tuple[float, ...]:
    if len(knots) < 2 * degree + 2 or not np.isfinite(knots).all() or knots != sorted(knots) or knots[0] == knots[-1]:
        raise InputError("a spline's knots must be finite numbers that rise.")
    return tuple(knots)


def _unknowable(call: Call, x: Expression) -> None:
    return None


_PREDVARS = 'R prints it with attr(terms(fit), "predvars").'
_LIVE = "Or pass the fitted object to rateplan.from_model."
# function -> (its columns, or None if the call hides a fact; the call with that fact; where to find it)
BASES: dict[str, tuple[Callable[[Call, Expression], Columns | None], str, str]] = {
    "poly": (_poly, "poly({x}, DEGREE, coefs = list(alpha = c(...), norm2 = c(...)))", _PREDVARS),
    "ns": (_r_spline, "ns({x}, knots = c(...), Boundary.knots = c(...))", _PREDVARS),
    "bs": (_r_spline, "bs({x}, degree = 3, knots = c(...), Boundary.knots = c(...))", f"{_PREDVARS} {_LIVE}"),
    "bspline": (_b_splines, "", ""),
    "cardinal": (_cardinal, "", ""),
    "cr": (_unknowable, "cardinal({x}, knots = c(...))", _LIVE),
    "scale": (_scale, "({x} - MEAN) / DEVIATION", f"{_PREDVARS} {_LIVE}"),
    "standardize": (_unknowable, "({x} - MEAN) / DEVIATION", _LIVE),
    "center": (_unknowable, "{x} - MEAN", _LIVE),
}


def basis_columns(text: str, call: Call, x: Expression) -> Columns:
    read, complete, where = BASES[call.function]
    if (columns := read(call, x)) is None:
        raise InputError(
            f"{text} depends on the training data, which the export does not show. "
            f"Add `derived: {{'{text}': '{complete.format(x=call.arguments[0])}'}}` with the numbers filled in. {where}"
        )
    return columns
