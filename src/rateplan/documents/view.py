"""What a document says, free of any file format. An exhibit is written once in these types."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from rateplan.decimals import Array
from rateplan.documents.formats import NUMBER, TEXT, Format
from rateplan.documents.numbering import labels_in_order
from rateplan.tables.variables import Categorical

Mark: TypeAlias = Literal["base", "total", "flagged", "inserted", "deleted"]
Marks: TypeAlias = Mapping[Mark, Collection[bool]]  # for each mark, whether each row has it
Figure: TypeAlias = tuple[object, Format]
Entry = TypeVar("Entry")


class Linked(str):
    """Text in which some phrases refer to sections. Only a web page makes links of them."""

    targets: Mapping[str, str]  # by phrase, the name of its section

    @classmethod
    def of(cls, text: str, targets: Mapping[str, str]) -> Self:
        linked = cls(text)
        linked.targets = targets
        return linked

    @classmethod
    def whole(cls, text: str, target: str) -> Self:
        return cls.of(text, {text: target})


class FactorCell(NamedTuple):
    """Where a plan keeps a factor that a reviewer may change."""

    table: str
    coverage: str
    position: int  # in the table's `factors`


@dataclass(frozen=True)
class Column:
    """A table's column. `format` is one for all rows, or one for each.

    Neighbouring columns with the same `group` stand under one spanning header.
    """

    header: str
    values: Collection[object]
    format: Format | Sequence[Format] = TEXT
    marks: Marks = field(default_factory=dict)
    group: str = ""
    shaded: bool = False  # coloured by the distance from 1.000
    factor_cells: Sequence[FactorCell | None] = ()  # of each row, if the column holds factors that may be changed
    in_order: bool = False  # whether its labels first appear in their own order, as bands do, and so sort that way

    @classmethod
    def of(cls, header: str, figures: Collection[Figure]) -> Self:
        """A column of values that each bring their own format."""
        return cls(header, [value for value, _ in figures], [format for _, format in figures])

    def at_rows(self, rows: Sequence[int]) -> Self:
        """The column with only these rows."""

        def kept(entries: Iterable[Entry]) -> list[Entry]:
            every = list(entries)
            return [every[row] for row in rows]

        format = self.format if isinstance(self.format, Format) else kept(self.format)
        marks = {mark: kept(mask) for mark, mask in self.marks.items()}
        factor_cells = kept(self.factor_cells) if self.factor_cells else ()
        return replace(self, values=kept(self.values), format=format, marks=marks, factor_cells=factor_cells)


@dataclass(frozen=True, eq=False)
class PrintedTable:
    """`marks` apply to whole rows. The first `keys` columns are repeated when a wide table is split.

    A table that is too long for pages has an `excerpt`, which they show in its place. A workbook has it whole.
    """

    columns: Sequence[Column]
    title: str = ""
    marks: Marks = field(default_factory=dict)
    total: bool = False  # the last row is a total
    notes: Sequence[str] = ()
    keys: int = 1
    excerpt: "PrintedTable | str | None" = None

    def excerpted(self, rows: Sequence[int], note: str) -> Self:
        """The table with only these rows on pages, under a note that says which they are."""
        shown = [column.at_rows(rows) for column in self.columns]
        marks = {mark: np.array(list(mask))[list(rows)] for mark, mask in self.marks.items()}
        return replace(self, excerpt=replace(self, columns=shown, marks=marks, notes=[note, *self.notes]))


def columns(frame: pd.DataFrame, group: str = "", /, **shown: tuple[str, Format]) -> list[Column]:
    """Columns of a frame, as `name=(header, format)`. Those that it lacks or leaves empty are left out."""
    values = {name: frame[name] for name in shown if name in frame}
    return [
        Column(header, values[name], format, group=group)
        for name, (header, format) in shown.items()
        if name in values and has_values(values[name].array)
    ]


def has_values(values: Array | ExtensionArray) -> bool:
    return not pd.isna(values).all()


@dataclass(frozen=True)
class Series:
    """`low` and `high` bound an interval. On a numeric axis a series may bring its own `x`."""

    name: str
    values: Collection[float]
    style: Literal["line", "dashed", "points", "joined", "bars"] = "line"
    low: Collection[float] | None = None
    high: Collection[float] | None = None
    x: Collection[float] | None = None
    steps: bool = False  # over levels, a line that is flat across each one, as a factor is across a band
    hue: int | None = None  # series with the same hue have the same colour; by default each has its own


@dataclass(frozen=True, eq=False)
class Chart:
    """Series over levels or, when `x_format` is not text, over numbers. `volume` stands behind as bars.

    The `bars` style is for charts over levels in which every series has it.
    """

    title: str
    x: Collection[object]
    series: Sequence[Series]
    x_title: str = ""
    y_title: str = ""
    x_format: Format = TEXT
    y_format: Format = NUMBER
    volume: Series | None = None
    reference: float | None = None  # the height of a guide line, such as 1.000
    log_x: bool = False

    @property
    def by_level(self) -> bool:
        return self.x_format == TEXT


@dataclass(frozen=True, eq=False)
class Surface:
    """Heights in perspective. The frame's index and columns are numbers, and their names title the axes."""

    title: str
    heights: pd.DataFrame
    z_title: str = ""

    def fan(self, most: int = 8) -> Chart:
        """The same heights as a curve for each of a few columns."""
        step = math.ceil(self.heights.shape[1] / most)
        chosen = self.heights.iloc[:, ::step]
        curves = [Series(f"{chosen.columns.name} {NUMBER.show(y)}", z) for y, z in chosen.items()]
        return Chart(
            self.title, chosen.index, curves, x_title=str(chosen.index.name), y_title=self.z_title, x_format=NUMBER
        )


@dataclass(frozen=True, eq=False)
class Map:
    """A value for each level of `places`: its factor or, with `zones`, the position of its zone among those."""

    title: str
    places: Categorical
    values: Collection[float]
    zones: dict[str, str] = field(default_factory=dict)  # each one's name, and what the legend says beside it


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Rules:
    """Numbered rules: each one's text under its name."""

    items: Mapping[str, str]
    numbers: Mapping[str, str] = field(default_factory=dict)  # the company's own, by the rule's name

    def numbered(self) -> list[tuple[str, str]]:
        labels = labels_in_order("Rule", [self.numbers.get(name) for name in self.items])
        return [(f"{label}. {name}", text) for label, (name, text) in zip(labels, self.items.items(), strict=True)]


@dataclass(frozen=True)
class KeyFigures:
    """A few headline numbers, each under its label."""

    items: Mapping[str, Figure]


Block: TypeAlias = str | Bullets | Rules | KeyFigures | PrintedTable | Chart | Surface | Map  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """Sections are numbered 1, 1.1, ... unless they carry a `label` of their own, such as `Table 4`.

    The fields from `name` on are for a web page alone.
    """

    title: str
    blocks: Sequence[Block] = ()
    sections: Sequence[Self] = ()
    label: str = ""
    name: str = ""  # what links call it; by default its title, after the name of the section that holds it
    look: Literal["plain", "opening", "folded", "technical"] = "plain"
    tags: Sequence[str] = ()  # words beside the title, such as Changed
    shown_for: Sequence[str] = ()  # the document's `choices` under which it shows; by default all


@dataclass(frozen=True)
class Logo:
    data: bytes
    kind: Literal["png", "jpeg"]


@dataclass(frozen=True)
class Document:
    """`facts` stand on the cover. Every page carries the phrases of `header` and `footer`."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    header: Sequence[str] = ()
    footer: Sequence[str] = ()
    section_word: str = "Section"
    logo: Logo | None = None
    currency: str = "$"
    left_out: Sequence[str] = ()  # for each section whose inputs are absent, what would bring it in
    choices: Sequence[str] = ()  # the views of a web page that its reader may choose from; the first is chosen

    def outline(self) -> list["Heading"]:
        """Every section in reading order, numbered."""
        return list(_headings(self.sections, (), self.section_word))


@dataclass(frozen=True, eq=False)
class Heading:
    """A section with its place in the outline: `path` is (2, 1) for section 2.1."""

    section: Section
    path: tuple[int, ...]
    label: str

    @property
    def text(self) -> str:
        stop = "." if " " in self.label else ""
        return f"{self.label}{stop} {self.section.title}"


def _headings(sections: Sequence[Section], parent: tuple[int, ...], word: str, stem: str = "") -> Iterator[Heading]:
    """`stem` is the number in the parent's label, such as the C of `Exhibit C`."""
    for position, section in enumerate(sections, 1):
        path = (*parent, position)
        label = section.label or (f"{stem}.{position}" if parent else f"{word} {position}".strip())
        yield Heading(section, path, label)
        yield from _headings(section.sections, path, word, label.split()[-1])
