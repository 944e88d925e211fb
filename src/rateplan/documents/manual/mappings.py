"""The groups and mappings that lead from a field's values, such as ZIP codes, to levels or amounts."""

from collections.abc import Sequence

from rateplan.documents.names import phrase
from rateplan.documents.view import Block, Column, Map, PrintedTable
from rateplan.tables.joined_keys import split_key
from rateplan.tables.variables import Banded, Categorical, Variable

MAX_AS_TYPED = 50  # values; a longer mapping is sorted, so that a value can be found


def mapping_blocks(variable: Variable, maps: Sequence[Map]) -> list[Block]:
    values = list(variable.mapping)
    if len(values) > MAX_AS_TYPED:
        values.sort(key=lambda value: (len(value) if value.isdecimal() else float("inf"), value.casefold()))
    if variable.key_columns:
        subject = "the fields " + phrase(f'"{column}"' for column in variable.key_columns)
        parts = [split_key(value, len(variable.key_columns)) for value in values]
        keys = [Column(column, [each[at] for each in parts]) for at, column in enumerate(variable.key_columns)]
    elif variable.formula:
        subject = "the result of its step"
        keys = [Column("Result", values)]
    else:
        subject = f'the field "{variable.column}"'
        keys = [Column(variable.column, values)]
    results = Column("Rated as", [_result(variable, variable.mapping[value]) for value in values])
    text = f"Look up {subject} here, and use the value beside it as {variable.title}."
    return [text, *maps, PrintedTable([*keys, results], keys=len(keys))]


def _result(variable: Variable, text: str) -> str:
    if isinstance(variable, Categorical):
        return variable.label(text)
    return (
        text if isinstance(variable, Banded) and text in variable.named else variable.spelled(variable.amount_of(text))
    )
