"""What a name under `documents.confidential` covers, and the refusal of one that covers nothing."""

from collections.abc import Iterator, Sequence

from rateplan.errors import InputError, listing
from rateplan.plan.lines import line_name
from rateplan.plan.plan import Plan, variable_names
from rateplan.spec.document_names import confidential_named
from rateplan.spec.problems import Problems
from rateplan.spec.schema import Spec


def covers(text: str, name: str, plans: Sequence[Plan]) -> bool:
    """Whether the entry `text` makes the table, lookup or variable `name` confidential.

    A table goes by its variables, whatever it is called, and covers every table and lookup that has them all. So an
    interaction that adjusts a confidential table is confidential too, as it must be, since its whole factor would
    reveal that table. A variable covers the lookups that give its value, as it does its mapping. A lookup covers only
    itself.
    """
    secrets = [secret for each in confidential_named(text, plans) for secret in _variables_of(each, plans)]
    of_lookups = [set(table.keys) for plan in plans for table in plan.lookups if table.name == name]
    given = [{variable} for plan in plans for variable in _variables_given_by(name, plan)]
    owned = (*_variables_of(name, plans), *of_lookups, *given)
    return any(secret <= variables for secret in secrets for variables in owned)


def with_current_names(spec: Spec, current_spec: Spec | None, plans: Sequence[Plan]) -> Spec:
    """What the current spec calls confidential stays so, since a revision prints the current numbers too."""
    own = spec.documents.confidential
    earlier = current_spec.documents.confidential if current_spec else []
    added = [text for text in earlier if text not in own and _hides_something(text, plans)]
    return spec.with_documents(confidential=[*own, *added]) if added else spec


def refuse_names_that_hide_nothing(spec: Spec, plan: Plan, current: Plan | None) -> None:
    """Such as a variable that only formulas read. Its author would take the public documents to be safe."""
    plans = [plan, current] if current else [plan]
    problems = Problems(spec.origin)
    for position, text in enumerate(spec.documents.confidential):
        if _hides_something(text, plans):
            continue
        with problems.at("documents", "confidential", position):
            way_out = "Remove it, since formulas are always public."
            if following := _tables_following(text, plans):
                way_out = f"In its place, list those of the tables and lookups that depend on it: {listing(following)}."
            raise InputError(f'"{text}" hides nothing, since it has no table, lookup or mapping. {way_out}')
    problems.raise_any()


def _hides_something(text: str, plans: Sequence[Plan]) -> bool:
    return any(covers(text, name, plans) for each in plans for name in _with_numbers(each))


def _variables_given_by(lookup: str, plan: Plan) -> list[str]:
    """Those whose `from` names the lookup."""
    derivations = plan.calculation.of_kind("derivation")
    return [line.subject for line in derivations if line_name("lookup", lookup) in line.reads]


def _variables_of(name: str, plans: Sequence[Plan]) -> list[set[str]]:
    """Those of each table of factors with this name. A lookup or a variable stands for itself."""
    name = name.partition(" (")[0]  # a page's name may end in its coverages
    keys = [set(page.first.keys) for plan in plans for page in plan.pages if page.first.name == name]
    return [set(variable_names(name)), *keys]


def _with_numbers(plan: Plan) -> Iterator[str]:
    """All that a document can withhold: tables, lookups, mappings, and the variables of models."""
    yield from (page.first.name for page in plan.pages)
    yield from (table.name for table in plan.lookups)
    yield from (name for name, variable in plan.variables.items() if variable.mapping)
    yield from (name for coverage in plan.coverages for model in coverage.models for name in model.variables)


def _tables_following(variable: str, plans: Sequence[Plan]) -> list[str]:
    """The tables and lookups whose keys are worked out from a variable."""
    names = []
    for plan in plans:
        reached = plan.calculation.following([line_name("variable", variable)])
        names += [line.subject for line in plan.calculation.of_kind("lookup", "factor") if line.name in reached]
    return list(dict.fromkeys(names))
