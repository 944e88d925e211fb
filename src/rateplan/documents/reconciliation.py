"""From the model to the filed rate: what each stage changed."""

from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.formats import FILED_CHANGE
from rateplan.documents.names import coverage_title, models_of, phrase
from rateplan.documents.panels import Panels, as_panel
from rateplan.documents.view import Block, Bullets, Column, Section
from rateplan.plan.plan import Plan
from rateplan.tables.samples import SAMPLE_SIZE

STAGES = {
    "Exact tables": "Unrounded tables against their source",
    "Interpolated": "Curves read from their printed points",
    "At real risks": "The same, at the risks of the data and the book in place of made-up ones",
    "Above the range": "Extended curves against their source",
    "Selected": "The actuary's selections",
    "Balanced": "Balancing to the target, after the selections",
    "Rounded": "Factors and base rate as printed",
}


def reconciliation(build: Build) -> Section | None:
    """Without a model there is nothing to reconcile: the selections and the off-balance have their own exhibits."""
    plan = build.plan
    if not models_of(plan):
        return None
    frame = build.reconciliation
    text = (
        f"Each stage is measured against the one before, as the change in the rate of {SAMPLE_SIZE:,} made-up risks "
        "that span every level and range. They are not weighted like the book."
    )
    exact = frame.loc[frame["stage"] == "Exact tables", ["lowest", "highest"]].abs().to_numpy().max()
    text += f" The exact tables are within {max(exact, 1e-12):.0e} of the model."
    stages = [stage for stage in STAGES if (frame["stage"] == stage).any()]
    is_single = len(plan.coverages) == 1
    panels = {
        "" if is_single else coverage_title(plan, str(name)): as_panel(rows.set_index("stage").reindex(stages))
        for name, rows in frame.groupby("coverage", sort=False)
    }
    figures = {name: (name.capitalize(), FILED_CHANGE) for name in ("lowest", "highest", "average")}
    meanings = [Column("What is measured", [STAGES[stage] for stage in stages])] if is_single else []
    table = Panels(panels, figures).table([Column("Stage", stages), *meanings], [])
    notes = (
        [] if is_single else [" ".join(f"{stage}: {STAGES[stage][0].lower()}{STAGES[stage][1:]}." for stage in stages)]
    )
    blocks: list[Block] = [text, replace(table, notes=notes)]
    if about_models := _notes(plan):
        blocks.append(Bullets(about_models))
    return Section("Reconciliation", blocks)


def _notes(plan: Plan) -> list[str]:
    """Each note once, with the models that it is about."""
    about: dict[str, list[str]] = {}
    for model in models_of(plan):
        for note in model.notes:
            about.setdefault(note, []).append(model.name)
    return [f"{'Models' if len(names) > 1 else 'Model'} of {phrase(names)}: {note}" for note, names in about.items()]
