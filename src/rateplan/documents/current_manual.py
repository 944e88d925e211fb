"""The current plan as its own manual prints it, which is what the redline strikes through."""

from rateplan.diagnosed import Build
from rateplan.memory import remembered
from rateplan.spec.schema import Spec


@remembered
def current_manual(build: Build) -> Build:
    """With its spec's stated bases and numbers of tables, if it came from a spec. Money is in the proposed currency."""
    assert build.current is not None
    blank = Spec(variables={})
    own = build.current_spec or blank
    documents = own.documents.model_copy(update={"currency": build.spec.documents.currency})
    return Build(build.current, blank.model_copy(update={"variables": own.variables, "documents": documents}))
