"""A build with nothing left of the company's data, so that what is drawn from it can be published."""

from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.names import is_one_at_base
from rateplan.memory import remembered
from rateplan.plan.plan import Plan
from rateplan.spec.variables import middle_of, with_base
from rateplan.tables.variables import Continuous, Variable


@remembered
def as_filed(build: Build) -> Build:
    """The plans and the spec, without the data, the book or the fits."""
    plan = build.plan
    unstated = [name for name, stated in build.spec.variables.items() if stated.base is None and name in plan.variables]
    neutral = {name: _with_filed_base(plan, plan.variables[name]) for name in unstated}
    variables = plan.variables | neutral
    filed = plan if variables == plan.variables else replace(plan, variables=variables)
    return Build(filed, spec=build.spec, current=build.current)


def _with_filed_base(plan: Plan, variable: Variable) -> Variable:
    """A base that no table shows to be one may be where the data has the most exposure, and is put aside."""
    tables = [table for page in plan.pages for table in page.tables.values() if variable.name in table.keys]
    if any(is_one_at_base(plan, table) for table in tables):
        return variable
    if isinstance(variable, Continuous):
        return variable if tables else with_base(variable, middle_of(variable))
    return with_base(variable, variable.levels[0])
