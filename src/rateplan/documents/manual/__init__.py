"""The rate pages and the manual: all that a person with a calculator needs to reach the premium.

The rate pages are public. The manual is internal, and adds what the company's data shows.
"""

from dataclasses import replace

from rateplan.diagnosed import Build
from rateplan.documents.assembly import Part, assemble, filing_facts, record_of_inputs
from rateplan.documents.confidential import WITHHELD, has_confidential_rates
from rateplan.documents.dislocation import dislocation_summary
from rateplan.documents.manual.as_filed import as_filed
from rateplan.documents.manual.definitions import definitions
from rateplan.documents.manual.examples import worked_examples
from rateplan.documents.manual.order import order_of_calculation
from rateplan.documents.manual.rules import rules
from rateplan.documents.manual.tables import annotated_tables, rate_tables
from rateplan.documents.names import models_of
from rateplan.documents.reconciliation import reconciliation
from rateplan.documents.view import Document, Section

INTERNAL = "Internal: it holds the company's data. File and publish the rate pages instead."


def rate_pages(build: Build) -> Document:
    filed = as_filed(build)
    examples = _withheld_examples if has_confidential_rates(filed) else worked_examples
    document = assemble(filed, "Rate Pages", [definitions, rules, order_of_calculation, rate_tables, examples])
    return replace(document, facts=filing_facts(build.plan))


def manual(build: Build) -> Document:
    parts: list[Part] = [definitions, rules, order_of_calculation, annotated_tables, worked_examples]
    if models_of(build.plan):
        parts.append(reconciliation)
    document = assemble(build, "Rate Manual", [*parts, dislocation_summary, record_of_inputs])
    return replace(document, facts={"Status": INTERNAL, **document.facts}, header=["INTERNAL", *document.header])


def _withheld_examples(build: Build) -> Section:
    """A confidential number could be worked back from the amounts that follow it."""
    return Section("Worked examples", [WITHHELD])
