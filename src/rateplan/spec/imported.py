"""A model that was fitted elsewhere."""

from typing import Annotated

from rateplan.spec.fields import FileOrFrame, FileSection, Section, Several, Text, shorthand


class CheckSpec(FileSection):
    """The other tool's own predictions."""

    column: Text = "expected"


class ImportedSpec(Section):
    coefficients: FileOrFrame
    sheet: Text | None = None
    coverage: Text | None = None
    link: Text | None = None
    offset: Several[Text] = []
    contrasts: dict[Text, Text] = {}
    derived: dict[Text, Text] = {}
    check: Annotated[CheckSpec, shorthand("file")] | None = None
    approximate: bool = False
