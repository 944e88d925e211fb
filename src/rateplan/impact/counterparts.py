"""Which coverages and variables of the current plan stand for those of the proposed one."""

from dataclasses import replace

from rateplan.data.book import Batch
from rateplan.decimals import Array
from rateplan.errors import InputError, suggest
from rateplan.files.cells import loosely
from rateplan.formulas.parser import parse
from rateplan.formulas.spelling import formula_text
from rateplan.formulas.tree import Name, names_in, substituted
from rateplan.plan.coverage import Coverage
from rateplan.plan.plan import Plan
from rateplan.plan.steps import Calculated, Factor, Fee, Minimum, Step
from rateplan.tables.variables import Categorical, Variable


def counterparts(current: Plan, proposed: Plan) -> dict[str, Coverage]:
    """The current coverage for each proposed one that has any: of the same name, or each plan's only one."""
    if len(current.coverages) == len(proposed.coverages) == 1:
        return {proposed.coverages[0].name: current.coverages[0]}
    return {each.name: each for each in current.coverages if each.name in proposed.base_rates}


def proposed_names(current: Plan, proposed: Plan) -> dict[str, str]:
    """What each current coverage is called in the proposed plan, if it is there."""
    return {old.name: name for name, old in counterparts(current, proposed).items()}


def current_coverages(batch: Batch) -> dict[str, Array]:
    """Each row's current premium for each coverage, under its proposed name if it has one. NaN if it is not known."""
    if batch.current is None:
        return batch.current_by_coverage
    names = proposed_names(batch.current.plan, batch.proposed.plan)
    return {names.get(name, name): amounts for name, amounts in batch.current.coverages.items()}


def with_coverages_renamed(plan: Plan, names: dict[str, str]) -> Plan:
    for name in names.keys() - plan.base_rates.keys():
        raise InputError(f'"{name}" is not a current coverage. {suggest(name, plan.base_rates, "coverages")}')
    if not names:
        return plan
    renamed = _with_formulas_renamed(plan, names)
    coverages = tuple(replace(each, name=names.get(each.name, each.name)) for each in renamed.coverages)
    renamed = replace(renamed, coverages=coverages)
    if len(renamed.base_rates) < len(plan.coverages):
        raise InputError("two current coverages would have one name. Give each its own.")
    return renamed


def _with_formulas_renamed(plan: Plan, names: dict[str, str]) -> Plan:
    def formula(text: str) -> str:
        tree = parse(text)
        if names.keys().isdisjoint(names_in(tree)):
            return text
        return formula_text(substituted(tree, lambda name: Name(names.get(name, name))))

    def step(old: Step) -> Step:
        if isinstance(old, Factor) and isinstance(old.by, Calculated):
            return Factor(Calculated(formula(old.by.formula)))
        if isinstance(old, Fee | Minimum) and isinstance(old.amount, Calculated):
            return replace(old, amount=Calculated(formula(old.amount.formula)))
        return old

    lines = [
        replace(each, formula=formula(each.formula), when=each.when and formula(each.when)) for each in plan.named_lines
    ]
    variables = [replace(each, formula=each.formula and formula(each.formula)) for each in plan.variables.values()]
    return replace(
        plan,
        variables={each.name: each for each in variables},
        coverages=tuple(replace(each, steps=tuple(map(step, each.steps))) for each in plan.coverages),
        steps=tuple(map(step, plan.steps)),
        named_lines=tuple(lines),
        referrals=tuple(replace(each, when=formula(each.when)) for each in plan.referrals),
        cap=plan.cap and replace(plan.cap, line=names.get(plan.cap.line or "", plan.cap.line)),
    )


def twins(current: Plan, variable: Variable) -> list[Variable]:
    """The current variable of the same name with any zones of it or, if there is none, those that read its column."""
    if variable.name in current.variables:
        zones = [each.name for each in current.zonings if each.variable == variable.name]
        return [current.variables[name] for name in (variable.name, *zones)]
    return [each for each in current.variables.values() if loosely(each.column) == loosely(variable.column)]


def mapping_beside(variable: Variable, other: Variable | None) -> dict[str, str]:
    """Its mapping or, where only the other plan groups the same column, each of its levels as itself."""
    is_grouped_there = isinstance(other, Categorical) and other.mapping and other.column == variable.column
    if isinstance(variable, Categorical) and is_grouped_there and not variable.mapping:
        return {level: level for level in variable.levels}
    return variable.mapping


def with_staying_values_first(plan: Plan, current: Plan) -> Plan:
    """The same plan, with each mapping led by the values that the current plan rates at the same level."""
    reordered = {}
    for name, variable in plan.variables.items():
        if name in current.variables and variable.mapping != current.variables[name].mapping:
            earlier = current.variables[name].mapping
            staying = {value: level for value, level in variable.mapping.items() if earlier.get(value) == level}
            reordered[name] = replace(variable, mapping=staying | variable.mapping)
    return replace(plan, variables=plan.variables | reordered) if reordered else plan
