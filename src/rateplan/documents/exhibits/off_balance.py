"""From the indicated base rate to the filed one."""

from rateplan.decimals import places_for
from rateplan.diagnosed import Build
from rateplan.documents.formats import COUNT, FILED_CHANGE, MONEY, fixed, percent
from rateplan.documents.names import amount_format, coverage_title, models_of, phrase, rate_format
from rateplan.documents.view import Block, Column, Figure, PrintedTable, Section
from rateplan.passes.balance import Balance

OFF_BALANCE = fixed(6)
GOALS = {  # what a goal is measured on, that figure's format, and the goal's
    "change": ("Current premium", MONEY, FILED_CHANGE),
    "average_premium": ("Policies", COUNT, MONEY),
    "loss_ratio": ("Expected losses", MONEY, percent(3)),
}


def off_balance(build: Build) -> Section | str:
    plan = build.plan
    coverages = build.plan.coverages
    if not build.balances and all(each.off_balance == 1 for each in coverages):
        return "No off-balance calculation: a `target` and a `book` would bring it in."
    held = build.spec.target.hold if build.spec.target else []
    off_balances = ["Held" if each.name in held and each.off_balance == 1 else each.off_balance for each in coverages]
    unrounded = [
        amount_format(build, max(4, places_for(each.indicated_rate, 6)))
        if each.models
        else rate_format(build, round(each.selected_rate, 4))
        for each in coverages
    ]
    rates = [
        Column("Coverage", [coverage_title(plan, each.name) for each in coverages]),
        *(
            [Column("Indicated base rate", [each.indicated_rate for each in coverages], unrounded)]
            if models_of(plan)
            else []
        ),
        Column("Selected base rate", [each.selected_rate for each in coverages], unrounded),
        Column("Off-balance factor", off_balances, OFF_BALANCE),
        Column("Filed base rate", plan.base_rates.values(), [rate_format(build, each.base_rate) for each in coverages]),
    ]
    rounded = "" if plan.base_rate_decimals is None else " to the decimals that the plan states"
    text = f"The filed base rate is the selected one times the off-balance factor, rounded{rounded}."
    if any(each.selected_rate != each.indicated_rate for each in coverages):
        text += " The selected rate is the indicated one times the off-balance factor of each selection."
    if held:
        text += f" Balancing leaves {phrase(coverage_title(plan, name) for name in held)} as selected, so the other"
        text += " base rates move further to meet the target."
    if plan.lookups or plan.named_lines:
        text += " Only base rates move: the amounts in lookup tables and formulas stay as they are stated."
    blocks: list[Block] = [text, PrintedTable(rates)]
    if build.balances:
        blocks.append(
            "The factor is found by rating the whole book again through every step. Fees, minimums, rounding and caps "
            "do not move in proportion to the base rate, so the factor need not be the ratio of the two premiums, and "
            "the result may differ slightly from the target."
        )
    for each in build.balances:
        figures = _figures(each)
        table = [Column("Item", list(figures)), Column.of("Value", figures.values())]
        title = coverage_title(plan, each.coverage) if each.coverage else "The whole plan"
        blocks.append(PrintedTable(table, f"{title}, after the cap" if each.after_cap else title))
    return Section("Off-balance", blocks)


def _figures(balance: Balance) -> dict[str, Figure]:
    basis, basis_format, goal_format = GOALS[balance.kind]
    if balance.after_cap and balance.kind == "change":
        basis = "Expiring premium"
    kind = balance.kind.replace("_", " ")
    return {
        basis: (balance.basis, basis_format),
        f"Target {kind}": (balance.goal, goal_format),
        "Target premium": (balance.target_premium, MONEY),
        "Premium at the selected base rates": (balance.premium_before, MONEY),
        "Off-balance factor": (balance.off_balance, OFF_BALANCE),
        "Premium at the filed base rates": (balance.premium, MONEY),
        f"Achieved {kind}": (balance.achieved, goal_format),
    }
