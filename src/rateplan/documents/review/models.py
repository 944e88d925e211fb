"""Why each term is in its model, and how well the model behaves. Significance is an exhibit too."""

from collections.abc import Iterator

import pandas as pd

from rateplan.diagnosed import Build
from rateplan.documents.formats import (
    COUNT,
    FACTOR,
    NUMBER,
    P_VALUE,
    SHARE,
    TEXT,
    WHOLE_MONEY,
    fixed,
    percent,
)
from rateplan.documents.names import element_title
from rateplan.documents.view import Block, Chart, Column, KeyFigures, PrintedTable, Section, Series, columns
from rateplan.errors import InputError, listing
from rateplan.evidence.models import ModelEvidence
from rateplan.fitting.fit import Fit
from rateplan.memory import remembered
from rateplan.model.model import Model
from rateplan.plan.plan import Plan

MAX_PAIRS = 10
MAX_CELLS = 200
MAX_SHRUNK_CELLS = 40  # a shrunk table with more is not compared by period
MAX_PERIODS = 10
MAX_POINTS = 400
SIGNIFICANT = 0.05  # a term with a higher p-value is flagged
FAR_OUT = 3  # a standardised residual beyond this is an outlier
TESTS = (
    "Each model is fitted again without each of its terms. A small p-value says that chance alone would seldom give "
    "what the term adds. The test is chi-square for claim counts, and F where the dispersion is estimated."
)
SHRUNK_TESTS = (
    "Parameters are effective ones, and each refit keeps the strengths of the penalties. A shrunk term that is dropped "
    "alone is tested by its gain, as a variance of zero. Every test allows for the dispersion."
)
SHRUNK_RESIDUALS = (
    "A shrunk level is fitted only part of the way to its own experience. So with many thin levels, the residuals "
    "rise with the fitted rate even where the model is right. A holdout shows whether it is."
)
AFTER_CHOICE = "The terms were chosen from the data, so their p-values flatter them. A holdout is the fairer test."


@remembered
def significance(build: Build) -> Section | str | None:
    if not build.fits:
        imported = any(coverage.models for coverage in build.plan.coverages)
        return "No tests of terms: they need a model that is fitted here, on `data`." if imported else None
    sections = [
        Section(element_title(build.plan, name), list(_support(build.plan, each)))
        for name, each in build.diagnosis.models.items()
    ]
    return Section("Significance and stability", [TESTS], sections)


def residuals(build: Build) -> Section | None:
    sections = [Section(element_title(build.plan, name), list(_residuals(fit))) for name, fit in build.fits.items()]
    text = "Where a model fits, its residuals scatter evenly about zero, and no one row has a Cook's distance near 1."
    return Section("Residuals and influence", [text], sections) if sections else None


def suggestions(build: Build) -> Section | None:
    if not build.fits:
        return None
    found = build.diagnosis.suggestions
    blocks: list[Block] = []
    if len(found):
        text = "For the actuary. Each line replaces the one of the same name in the spec. Paste it, build, and compare."
        shown = columns(found, reason=("Why", TEXT), under=("Under", TEXT), line=("Line", TEXT))
        blocks += [text, PrintedTable(shown)]
    blocks += [_caps(name, candidates) for name, candidates in build.diagnosis.large_losses.items()]
    return Section("Suggestions", blocks) if blocks else None


def _caps(model: str, candidates: pd.DataFrame) -> PrintedTable:
    shown = columns(
        candidates,
        cap=("Cap", WHOLE_MONEY),
        claims_above=("Claims above", COUNT),
        share_of_claims=("Share of claims", percent(2)),
        share_of_amounts=("Share of amounts above", percent(1)),
        load=("Load", fixed(3)),
        variation=("Coefficient of variation", fixed(2)),
    )
    note = "On each claim, after development and trend. The coefficient of variation is that of the capped claims."
    return PrintedTable(shown, f"Where to cap large losses in the {model} model", notes=[note])


def _support(plan: Plan, evidence: ModelEvidence) -> Iterator[Block]:
    """One model's tests of terms, its aliasing, its associated variables and its stability over periods."""
    if evidence.why_no_tests:
        yield evidence.why_no_tests
    elif len(evidence.drop_tests):
        yield _drop_tests(evidence)
    aliasing = evidence.fit.aliasing().rename(columns={"with": "other"})
    if len(aliasing):
        shown = columns(aliasing, term=("Column", TEXT), kind=("Is", TEXT), other=("With", TEXT))
        yield PrintedTable([*shown, *columns(aliasing, correlation=("Correlation of estimates", FACTOR))], "Aliasing")
    else:
        yield f"No {'unshrunk ' if evidence.fit.model.penalties else ''}column of the model is aliased, or nearly so."
    pairs = evidence.associations.head(MAX_PAIRS)
    if len(pairs):
        names = [element_title(plan, f"{a}:{b}") for a, b in zip(pairs["first"], pairs["second"], strict=True)]
        shown = columns(pairs, measure=("Measure", TEXT), association=("Association", FACTOR))
        notes = ["Weighted by exposure. 0 is no association, and 1 means that one variable tells the other."]
        yield PrintedTable([Column("Variables", names), *shown], "The most associated variables", notes=notes)
    try:
        if evidence.consistency["period"].nunique() > 1:
            yield _consistency(plan, evidence.consistency, evidence.fit.model)
    except InputError as error:
        yield f"The periods are not compared: {error}"


def _drop_tests(evidence: ModelEvidence) -> PrintedTable:
    tests = evidence.drop_tests
    weak = tests["scaled_p_value"] > SIGNIFICANT
    along = tests["dropped_with"]
    is_penalised = bool(evidence.fit.model.penalties)
    count = fixed(1) if is_penalised else COUNT
    shown = [
        Column("Term", tests.index, marks={"flagged": weak}),
        *columns(tests, parameters=("Parameters", count), deviance_drop=("Fall in deviance", fixed(1))),
        *columns(tests, statistic=("Statistic", fixed(2)), p_value=("p-value", P_VALUE)),
    ]
    if evidence.fit.filed.problem.family.counts and not is_penalised:
        shown += columns(tests, scaled_p_value=("Allowing for overdispersion", P_VALUE))
    shown += columns(tests, "Change from having it", aic_change=("AIC", fixed(1)), bic_change=("BIC", fixed(1)))
    notes = [f"{term} is tested together with {others}." for term, others in along[along != ""].items()]
    if is_penalised:
        notes.append(SHRUNK_TESTS)
    if evidence.fit.offered is not None:
        notes.append(AFTER_CHOICE)
    if weak.any():
        notes.insert(0, "† Not significant at 5%.")
    return PrintedTable(shown, "Tests of each term", notes=notes)


def _consistency(plan: Plan, frame: pd.DataFrame, model: Model) -> PrintedTable | str:
    """The latest periods side by side, without the cells that are 1.000 by definition."""
    sizes = frame.groupby("table", sort=False)["cell"].nunique()
    shrunk = [set(penalty.variables) for penalty in model.penalties]
    long = [str(name) for name in sizes.index[sizes > MAX_SHRUNK_CELLS] if set(name.split(":")) in shrunk]
    by_cell = frame[(frame["overall"] != 1) & ~frame["table"].isin(long)].set_index(["table", "cell"])
    titles = listing(element_title(plan, name) for name in long)
    left_out = f"Not compared by period, for their many shrunk cells: {titles}."
    if long and by_cell.empty:
        return left_out
    cells = by_cell["overall"].groupby(level=["table", "cell"], sort=False).first()
    notes = ["† The period's 95% interval misses the figure for all periods. Chance does that now and then."]
    if shrunk:
        notes.append("Each period keeps the penalties' strengths. With less data, its shrunk relativities are flatter.")
    if long:
        notes.append(left_out)
    if len(cells) > MAX_CELLS:
        notes.append(f"The first {MAX_CELLS} rows of {len(cells):,}.")
    cells = cells.head(MAX_CELLS)
    shown = [
        Column("Table", [element_title(plan, table) for table, _ in cells.index]),
        Column("At", [cell for _, cell in cells.index]),
        Column("All periods", cells, FACTOR),
    ]
    for period, rows in list(by_cell.groupby("period", sort=False))[-MAX_PERIODS:]:
        aligned = rows[~rows.index.duplicated()].reindex(cells.index)
        shown.append(Column(str(period), aligned["relativity"], FACTOR, {"flagged": aligned["departs"].eq(True)}))
    return PrintedTable(shown, "Relativities fitted to each period alone", notes=notes, keys=2)


def _residuals(fit: Fit) -> Iterator[Block]:
    rows = fit.residuals()
    far_out = (rows["standardised_pearson"].abs() > FAR_OUT).mean()
    yield KeyFigures(
        {
            "Dispersion": (fit.statistics.get("pearson_dispersion"), FACTOR),
            f"Pearson residuals beyond ±{FAR_OUT}": (far_out, SHARE),
            "Highest leverage": (rows["leverage"].max(), fixed(4)),
            "Highest Cook's distance": (rows["cooks_distance"].max(), fixed(4)),
        }
    )
    if rows["actual"].eq(0).any():  # rows without claims make single residuals unreadable, so they are binned
        bins = fit.binned_residuals()
        title = "Residuals in bins"
        rates = bins["rate"]
        series = [Series("Residual", bins["residual"], "points")]
    else:
        some = rows.iloc[:: 1 + len(rows) // MAX_POINTS].sort_values("fitted")
        title = f"Residuals of {len(some):,} of the {len(rows):,} rows"
        rates = some["fitted"]
        scaled = {"Deviance": some["deviance"] / fit.filed.row_dispersion**0.5, "Pearson": some["standardised_pearson"]}
        series = [Series(name, values, "points") for name, values in scaled.items()]
    wide = bool(rates.max() > 30 * rates.min())
    yield Chart(
        title,
        rates,
        series,
        x_title="Fitted rate",
        y_title="Standardised residual",
        x_format=NUMBER,
        reference=0,
        log_x=wide,
    )
    if fit.model.penalties:
        yield SHRUNK_RESIDUALS
