"""From an export and what the spec adds to it, to a model over the spec's variables."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from rateplan.errors import InputError, counted, listing, located
from rateplan.importers.checking import Imported
from rateplan.importers.coding import Coding
from rateplan.importers.export import Doubt, Estimate, Export
from rateplan.importers.links import settle_link
from rateplan.importers.names import Reading, Resolver, spelled
from rateplan.importers.offsets import read_offsets
from rateplan.importers.subjects import Factor, Subjects, contrast_name
from rateplan.plan.atoms import Atom, Expression, Level
from rateplan.plan.model import Gap, Model, Term
from rateplan.plan.tables import Table
from rateplan.plan.variables import Continuous, Variable, Variables
from rateplan.spec.imported import ModelFacts

MOST_COMPLAINTS = 10
NOISE = 1e-11  # a level's estimate this small is a solver's leftover in an empty cell
STEEPEST = math.log(10_000)  # of a straight line across its range, before it looks standardized


def resolve(
    name: str,
    export: Export,
    stated: ModelFacts,
    variables: dict[str, Variable],
    offsets: Sequence[Table] = (),
    unlisted: Collection[str] = (),
) -> Imported:
    link = settle_link(stated.link, export.link, stated.approximate)
    subjects = Subjects(variables, export.derived | stated.derived)
    contrasts = _contrasts(export, stated, subjects)
    estimates, doubts = _on_link_scale(export, stated.exponentiated, link)
    readings = _readings(estimates, Resolver(subjects, contrasts, export.tool), stated.terms)
    orders = {_factor(subjects, text): levels for text, levels in stated.order.items()}
    coding = Coding(export, subjects.variables, contrasts, orders, unlisted, stated.complete)
    terms = [_term(*row) for row in zip(estimates, coding.atoms(readings), strict=True)]
    gaps = _gaps(estimates, terms, coding.empty_cells)
    tabled = {variable for table in offsets for variable in table.keys}
    fixed, unexplained = read_offsets(stated.offset_curve or export.offsets or (), subjects, tabled, stated.exposure)
    facts = {"tool": export.tool, **export.facts, "link": link, "offset": " + ".join(export.offsets or ())}
    model = Model(
        name,
        (*terms, *fixed),
        facts={key: fact for key, fact in facts.items() if fact},
        statistics=export.statistics,
        gaps=gaps,
        notes=(*dict.fromkeys(coding.notes), *_gap_notes(terms, estimates, gaps)),
        covariance=None if export.covariance is None else np.pad(export.covariance, (0, len(fixed))),
    )
    used = {key: each for key, each in subjects.variables.items() if key in variables or key in model.variables}
    doubts += [*coding.doubts, *unexplained, *_standardized(export, terms, subjects)]
    roundings = np.array([estimate.rounding for estimate in estimates] + [0.0] * len(fixed))
    return Imported(model, used, link, roundings, offsets, doubts)


def _factor(subjects: Subjects, text: str) -> str:
    factors = [subject.variable for subject in subjects.read(text) if isinstance(subject, Factor)]
    if not factors:
        raise InputError(f"{text} has no levels, so it has no contrasts or order.")
    return factors[0]


def _contrasts(export: Export, stated: ModelFacts, subjects: Subjects) -> dict[str, str]:
    with located("contrasts"):
        shown, said = (
            {_factor(subjects, text): contrast_name(contrast) for text, contrast in each.items()}
            for each in (export.contrasts, stated.contrasts)
        )
    if clashes := [name for name in said if shown.get(name, said[name]) != said[name]]:
        raise InputError(
            f"the export gives {clashes[0]} {shown[clashes[0]]} contrasts. Correct `contrasts:` to fit it."
        )
    return shown | said


def _on_link_scale(export: Export, stated: bool | None, link: str) -> tuple[list[Estimate], list[Doubt]]:
    """The estimates, with logs taken if they are factors, and any doubt about their scale."""
    estimates = list(export.estimates)
    values = [each.value for each in estimates if not (each.aliased or each.reference)]
    if stated is not None and export.exponentiated not in (None, stated):
        raise InputError(f"the table itself shows that `exponentiated: {str(stated).lower()}` is wrong. Take it out.")
    if stated or export.exponentiated:
        if min(values, default=0) <= 0:
            raise InputError("exponentiated estimates must all be above zero.")
        return [_logged(each) if each.value else each for each in estimates], []
    if link != "log" or len(values) < 2:
        return estimates, []
    if stated is None and export.exponentiated is None and min(values) > 0 and 0.7 < median(values[1:]) < 1.6:
        message = "every estimate is positive and most are near 1, so they may be factors rather than coefficients."
        return estimates, [Doubt(f"{message} Add `exponentiated: true` or `exponentiated: false`.")]
    if export.link is None and 0 < max(map(abs, values)) < 0.005:
        message = (
            "every estimate is near 0, as under a Gamma model's default inverse link, which is not multiplicative."
        )
        return estimates, [Doubt(f"{message} Write `link: inverse`, or prove the log link with a `check:`.")]
    return estimates, []


def _logged(estimate: Estimate) -> Estimate:
    return replace(estimate, value=math.log(estimate.value), rounding=estimate.rounding / estimate.value)


def _readings(estimates: list[Estimate], resolver: Resolver, renamed: dict[str, list[str]]) -> list[Reading]:
    """Each row's one reading. All that cannot be read are reported together."""
    counts = Counter(estimate.label for estimate in estimates)
    for label, names in renamed.items():
        if counts[label] != len(names):
            raise InputError(
                f'terms: the export has {counted(counts[label], "row")} named "{label}", not {len(names)}.'
            )
    waiting = {label: iter(names) for label, names in renamed.items()}
    rows: dict[frozenset[tuple[object, int]], Reading] = {}
    complaints: dict[str, str] = {}
    for estimate in estimates:
        label = estimate.label
        try:
            found = resolver.readings(Estimate(next(waiting[label]), 0) if label in waiting else estimate)
            if len(found) > 1:
                raise _ambiguous(label, found, counts[label])
            if (key := frozenset(Counter(found[0]).items())) in rows:
                raise InputError("it stands twice. Keep one model in the file, or tell the rows apart under `terms:`.")
            rows[key] = found[0]
        except InputError as error:
            complaints.setdefault(str(error), f'"{label[:120]}": {error}')
            if len(complaints) == MOST_COMPLAINTS:
                break
    if complaints:
        raise InputError("\n".join(complaints.values()))
    return list(rows.values())


def _ambiguous(label: str, readings: list[Reading], count: int) -> InputError:
    options = [f'"{spelled(reading)}"' for reading in readings]
    line = f"[{', '.join(options[:count])}]}}`, in the order of its rows" if count > 1 else f"{options[0]}}}`"
    return InputError(
        f'it is ambiguous: it may be {" or ".join(options)}. Say which, as in `terms: {{"{label}": {line}.'
    )


def _term(estimate: Estimate, atoms: tuple[Atom, ...]) -> Term:
    noise = 0 < abs(estimate.value) < NOISE and (estimate.std_error or 0) < 1e-6 and bool(_cell(atoms))
    if estimate.aliased or estimate.reference or noise:
        return Term(estimate.label, atoms, 0.0, aliased=True)
    return Term(estimate.label, atoms, estimate.value, estimate.std_error, estimate.p_value)


def _cell(atoms: tuple[Atom, ...]) -> dict[str, str]:
    cell = {atom.variable: atom.level for atom in atoms if isinstance(atom, Level)}
    return cell if len(cell) == len(atoms) else {}


def _gaps(estimates: list[Estimate], terms: list[Term], empty: list[dict[str, str]]) -> tuple[Gap, ...]:
    rows = zip(estimates, terms, strict=True)
    cells = [_cell(term.atoms) for estimate, term in rows if term.aliased and not estimate.reference]
    return tuple(Gap(cell, "aliased") for cell in [*cells, *empty] if cell)


def _gap_notes(terms: list[Term], estimates: list[Estimate], gaps: tuple[Gap, ...]) -> list[str]:
    names = [term.name for term, each in zip(terms, estimates, strict=True) if each.aliased and not _cell(term.atoms)]
    names += [" with ".join(map(" ".join, gap.cell.items())) for gap in gaps]
    return [f"The export has no estimate for {listing(names)}. As in the tool, 0 is assumed."] if names else []


def _standardized(export: Export, terms: list[Term], subjects: Subjects) -> list[Doubt]:
    """Tools that scale amounts keep their names, and only an absurd slope gives it away."""
    variables: Variables = subjects.variables
    curves = Counter(atom.variable for atom in {atom for term in terms for atom in term.atoms})
    doubts = []
    for term in terms if export.tool in ("", "H2O", "scikit-learn") else ():
        x = term.atoms[0] if len(term.atoms) == 1 else None
        if (
            not isinstance(x, Expression)
            or x.formula != "x"
            or curves[x.variable] > 1
            or subjects.is_derived(term.name)
        ):
            continue
        variable = variables[x.variable]
        if isinstance(variable, Continuous) and abs(term.estimate) * (variable.high - variable.low) > STEEPEST:
            message = f"{term.name} would move the rate over 10,000-fold across its range, so it may have been scaled."
            doubts.append(
                Doubt(f"{message} Say what it is: `derived: {{{term.name}: ({x.variable} - MEAN) / SCALE}}`.")
            )
    return doubts
