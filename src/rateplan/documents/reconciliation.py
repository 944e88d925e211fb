"""From the model to the filed rate: what each stage changed."""

from rateplan.compiled import Build
from rateplan.documents.formats import TEXT, percent
from rateplan.documents.names import coverage_title
from rateplan.documents.view import Block, Bullets, Column, Section, Table, columns
from rateplan.plan.samples import SAMPLE_SIZE

STAGES = {
    "Exact tables": "Unrounded tables against the model",
    "Interpolated": "Curves read from their printed points",
    "Above the range": "Extended curves against the model",
    "Selected": "The actuary's selections",
    "Balanced": "The base rate's off-balance",
    "Rounded": "Factors and base rate as printed",
}


def reconciliation(build: Build) -> Section:
    plan, frame, change = build.plan, build.reconciliation, percent(3, signed=True)
    exact = frame.loc[frame["stage"] == "Exact tables", ["lowest", "highest"]].abs().to_numpy().max()
    shown = columns(
        frame.assign(meaning=frame["stage"].map(STAGES)),
        stage=("Stage", TEXT),
        meaning=("What is measured", TEXT),
        lowest=("Lowest", change),
        highest=("Highest", change),
        average=("Average", change),
    )
    if several := len(plan.coverages) > 1:
        shown.insert(0, Column("Coverage", [coverage_title(plan, name) for name in frame["coverage"]]))
    blocks: list[Block] = [
        f"Each stage is measured against the one before, as the change in the rate of {SAMPLE_SIZE:,} made-up risks "
        f"that span every level and range. The exact tables are within {max(exact, 1e-12):.0e} of the model.",
        Table(shown, keys=1 + several),
    ]
    models = [model for coverage in plan.coverages for model in coverage.models]
    if notes := list(dict.fromkeys(f"{model.name}: {note}" for model in models for note in model.notes)):
        blocks.append(Bullets(notes))
    return Section("Reconciliation", blocks)
