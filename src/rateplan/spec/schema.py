"""The whole spec."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    InstanceOf,
    PrivateAttr,
    Tag,
    WithJsonSchema,
    model_validator,
)

from rateplan.data.current_premium import PremiumColumns
from rateplan.plan.coverage import ONLY_COVERAGE
from rateplan.plan.plan import Plan
from rateplan.spec.calculation import InputEntry, LineEntry, ReferEntry
from rateplan.spec.checks import ChecksSpec
from rateplan.spec.claims import ClaimsEntry, ClaimsSpec, EarnedSpec, ExposureEntry, TermSpec
from rateplan.spec.documents import DocumentsSpec
from rateplan.spec.fields import (
    File,
    FileSection,
    Percent,
    Positive,
    Several,
    SpecSection,
    Text,
    Where,
    shorthand,
)
from rateplan.spec.fitted import FittedSpec
from rateplan.spec.holdout import FoldsSpec, HoldoutEntry
from rateplan.spec.imported import ImportedSpec
from rateplan.spec.problems import Origin
from rateplan.spec.revision import RenewalCapSpec, SelectionEntry, StepSpec, TargetEntry
from rateplan.spec.tables import LookupSpec, TableEntry, WorkbookSpec
from rateplan.spec.variables import VariableSpec


class DataSpec(FileSection):
    exposure: ExposureEntry | None = None
    claims: ClaimsEntry | None = None  # a file, or a column of counts; by default, the first count model's response
    losses: Text | dict[Text, Text] | None = None  # for models fitted elsewhere; with coverages, a column for each
    policy: Several[Text] = []  # the columns that identify a policy, or `none`
    period: Text | None = None
    where: Where | None = None
    holdout: HoldoutEntry | None = None
    folds: Annotated[FoldsSpec, shorthand("count")] | None = None
    final_fit: Literal["training", "all"] = "training"

    @property
    def earned(self) -> EarnedSpec | None:
        return self.exposure if isinstance(self.exposure, EarnedSpec) else None

    @property
    def claims_file(self) -> ClaimsSpec | None:
        return self.claims if isinstance(self.claims, ClaimsSpec) else None

    @property
    def term(self) -> TermSpec | None:
        """The dates of each row, for its exposure or only to match claims by."""
        return self.earned or (self.claims_file.term if self.claims_file else None)


class BookSpec(FileSection):
    policy: Text | None = None
    weight: Text | None = None
    where: Where | None = None
    expiring: Text | None = None  # the column of what each row really paid, or `none`
    paid: Text | None = None  # the column of its whole premium, where `expiring` is that of a capped line
    by: Several[Text] = []  # further columns to show the change by
    competitors: Several[Text] = []  # columns of competitors' premiums


class CurrentSpec(SpecSection):
    file: File | None = None
    premium: Text | dict[Text, Text] | None = None  # a column, or one for each coverage
    total: Text | None = None  # beside those, the whole premium, if it is not their sum
    coverages: dict[Text, Text] = {}  # what this spec calls each coverage that has been renamed
    plan: Annotated[InstanceOf[Plan], WithJsonSchema({"not": {}})] | None = None  # from Python only

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.total:
            PremiumColumns.of(self.premium or "", self.total)  # refuses a total beside anything but coverages
        return self

    @property
    def premium_columns(self) -> PremiumColumns | None:
        return None if self.premium is None else PremiumColumns.of(self.premium, self.total)


class CoverageSpec(SpecSection):
    title: Text | None = None
    base_rate: Positive | None = None
    when: Annotated[dict[Text, Several[Text]], WithJsonSchema({"type": ["object", "string"]})] = {}
    tables: dict[Text, TableEntry] = {}
    steps: list[StepSpec] = []


class FilingSpec(SpecSection):
    company: Text | None = None
    state: Text | None = None
    program: Text | None = None
    edition: Text | None = None
    new_business: Text | None = None
    renewals: Text | None = None
    indicated_change: Percent | None = None
    written_premium: Positive | None = None


class ProseSpec(SpecSection):
    """What only the actuary can write."""

    indication: Text = ""
    data: Text = ""
    methods: Text = ""
    variables: dict[Text, Text] = {}  # why each one bears on loss
    minimum_premium: Text = ""  # the expenses that it covers
    limitations: Text = ""
    reliances: Text = ""
    signature: Text = ""


class RoundingSpec(SpecSection):
    factors: Annotated[int, Field(ge=0, le=15)] | None = None
    base_rates: Annotated[int, Field(ge=0, le=12)] | None = None


def _or_empty(value: Any) -> Any:
    return {} if value is None else value


def _current(value: Any) -> Any:
    return value if isinstance(value, dict) else {"plan" if isinstance(value, Plan) else "file": value}


def _form(tables: Any) -> str:
    file = tables.get("file") if isinstance(tables, dict) else None
    return "<each>" if isinstance(tables, dict) and not isinstance(file, str | Path | pd.DataFrame) else "<workbook>"


ModelSpec = Annotated[
    Annotated[FittedSpec, Tag("<fitted>")] | Annotated[ImportedSpec, Tag("<imported>")],
    Discriminator(lambda model: "<imported>" if isinstance(model, dict) and "coefficients" in model else "<fitted>"),
]
Tables = Annotated[
    Annotated[dict[Text, TableEntry], Tag("<each>")] | Annotated[WorkbookSpec, shorthand("file"), Tag("<workbook>")],
    Discriminator(_form),
]


class Spec(SpecSection):
    name: Text = "Rating plan"
    filing: FilingSpec = Field(default_factory=FilingSpec)
    data: Annotated[DataSpec, shorthand("file")] | None = None
    inputs: dict[Text, InputEntry] = {}
    variables: dict[Text, Annotated[VariableSpec, BeforeValidator(_or_empty)]] = {}
    lookups: dict[Text, LookupSpec] = {}
    coverages: dict[Text, Annotated[CoverageSpec, BeforeValidator(_or_empty)]] = {}
    base_rate: Positive | None = None
    tables: Tables = {}
    models: dict[Text, ModelSpec] = {}
    selections: list[SelectionEntry] = []
    rounding: RoundingSpec = Field(default_factory=RoundingSpec)
    calculation: dict[Text, LineEntry] = {}
    steps: list[StepSpec] = []
    refer: Several[ReferEntry] = []
    book: Annotated[BookSpec, shorthand("file")] | None = None
    current: Annotated[CurrentSpec, BeforeValidator(_current)] | None = None
    target: TargetEntry | None = None
    cap: RenewalCapSpec | None = None
    checks: ChecksSpec = Field(default_factory=ChecksSpec)
    prose: ProseSpec = Field(default_factory=ProseSpec)
    documents: DocumentsSpec = Field(default_factory=DocumentsSpec)

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _files: list[Path] = PrivateAttr(default_factory=list)

    def model_post_init(self, context: Any, /) -> None:
        if context:
            self._origin = context["origin"]
            self._files = context["inputs"]

    @property
    def files(self) -> list[Path]:
        """The spec's file, and every file that it names."""
        return list(dict.fromkeys(self._files))

    @property
    def origin(self) -> Origin:
        return self._origin

    def place(self, *place: str | int) -> str:
        return self._origin.describe(place)

    def with_documents(self, **documents: object) -> Self:
        """With these keys of `documents` replaced."""
        return self.model_copy(update={"documents": self.documents.model_copy(update=documents)})

    def for_printing(self, **documents: object) -> Self:
        """Only what says how a finished plan is printed, with these keys of `documents` replaced."""
        kept = {"variables": self.variables, "documents": self.documents}
        return type(self)(variables={}).model_copy(update=kept).with_documents(**documents)

    @property
    def zone_names(self) -> set[str]:
        """The variables that `zones` selections make."""
        return {selection.zone_name for selection in self.selections if selection.zones}

    @property
    def fitted(self) -> dict[str, FittedSpec]:
        return {name: model for name, model in self.models.items() if isinstance(model, FittedSpec)}

    @property
    def all_coverages(self) -> dict[str, CoverageSpec]:
        """Those under `coverages`, or those that models name, or the only one."""
        named = {model.coverage: CoverageSpec() for model in self.models.values() if model.coverage}
        return self.coverages or named or {ONLY_COVERAGE: CoverageSpec()}

    @property
    def modelled_levels(self) -> list[str]:
        """The coverages whose base rate comes from their models, since the spec states none."""
        stated = self.all_coverages
        return [name for name in stated if self.models_of(name) and not (stated[name].base_rate or self.base_rate)]

    def stated_base_rate(self, coverage: str) -> float | None:
        own = self.coverages.get(coverage)
        return (own.base_rate if own else None) or self.base_rate

    def models_of(self, coverage: str) -> list[str]:
        return [name for name, model in self.models.items() if model.coverage in (None, coverage)]
