"""The current plan as its own manual prints it, which is what the redline strikes through."""

from rateplan.diagnosed import Build
from rateplan.memory import remembered
from rateplan.spec.schema import Spec


@remembered
def current_manual(build: Build) -> Build:
    """With its spec's stated bases and numbers of tables, if it came from a spec. Money is in the proposed currency."""
    assert build.current is not None
    own = build.current_spec or Spec(variables={})
    return Build(build.current, own.for_printing(currency=build.spec.documents.currency))
