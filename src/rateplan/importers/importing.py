"""From a spec's `coefficients:` to a Model."""

from rateplan.errors import InputError
from rateplan.files.faults import Faults
from rateplan.files.reader import Source, read_rows
from rateplan.impact.book import Book
from rateplan.plan.atoms import Atom, Expression, Level
from rateplan.plan.expressions import parse_expression
from rateplan.plan.model import Model, Term
from rateplan.plan.tables import Table
from rateplan.plan.variables import Variable
from rateplan.spec.imported import ImportedSpec


def import_model(
    name: str, spec: ImportedSpec, variables: dict[str, Variable], offsets: list[Table], book: Book | None
) -> tuple[Model, dict[str, Variable]]:
    """The model, and the variables with any that it adds."""
    if spec.link != "log":
        raise InputError("the export does not state its link. If it is the log link, add `link: log`.")
    rows = read_rows(Source(spec.coefficients, spec.sheet), ["term", "estimate"])
    terms = [
        Term(term, tuple(_atom(part, variables) for part in term.split(", ") if part != "(Intercept)"), float(estimate))
        for term, estimate in zip(rows.column("term"), rows.numbers("estimate", Faults()), strict=True)
    ]
    return Model(name, tuple(terms), f"coefficients read from {rows.source}", {"link": "log"}), variables


def _atom(text: str, variables: dict[str, Variable]) -> Atom:
    name, _, level = text.partition(":")
    return Level(name, str(variables[name].key(level))) if level else Expression(*parse_expression(text))
