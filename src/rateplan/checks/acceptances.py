"""The flags that the spec says have been looked at."""

from dataclasses import dataclass

from rateplan.checks.finding import Finding
from rateplan.checks.misfit import BASE_RATE, MISFIT
from rateplan.errors import located
from rateplan.plan.plan import Plan
from rateplan.spec.document_names import table_named
from rateplan.spec.schema import Spec


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    check: str
    table: str | None  # as the plan names it
    coverage: str | None
    reason: str

    def covers(self, check: str, finding: Finding) -> bool:
        return check == self.check and self.table in (None, finding.table) and self.coverage in (None, finding.coverage)

    @property
    def unused_note(self) -> str:
        place = "".join(f" {word} {name}" for word, name in (("in", self.table), ("for", self.coverage)) if name)
        return f'The spec accepts "{self.check}"{place}, but there is no such flag. The acceptance can be removed.'


def read_acceptances(spec: Spec, plan: Plan) -> list[Acceptance]:
    """A table or a coverage that the plan lacks is an error."""
    tables = tuple(page.first for page in plan.pages)
    acceptances = []
    for position, stated in enumerate(spec.checks.accept):
        table = stated.table
        is_of_a_misfit = stated.check == MISFIT and table in (BASE_RATE, *plan.variables)
        with located(spec.place("checks", "accept", position)):
            if table is not None and not is_of_a_misfit:
                table = plan.find_table(table_named(table, plan) or table, tables).name
            coverage = stated.coverage and plan.coverage(stated.coverage).name
        acceptances.append(Acceptance(check=stated.check, table=table, coverage=coverage, reason=stated.reason))
    return acceptances
