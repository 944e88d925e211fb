"""The type of a chart's labels, and how a label is made to fit its room. Lengths are in points."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from unicodedata import east_asian_width

from PIL import ImageFont

FONT_FOLDER = Path(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")))
FONT_FAMILY = "DejaVu Sans, Arial, sans-serif"  # labels are measured in the first, which is the widest
SIZE = 7.5
LINE = 9.5  # the height of a line
MEASURED_AT = 1000  # a large size, at which a letter's width is not rounded


def width_of(text: str) -> float:
    return sum(map(_letter_width, text))


def shortened(text: str, room: float) -> str:
    """The text, without its middle if it is too wide. Labels that start alike often differ at the end."""
    if width_of(text) <= room:
        return text
    for kept in range(min(len(text), int(room)), 0, -1):
        tail = kept // 3
        short = text[: kept - tail].rstrip() + "…" + text[len(text) - tail :].lstrip()
        if width_of(short) <= room:
            return short
    return "…"


def wrapped(text: str, room: float) -> list[str]:
    """The text as lines, broken at spaces. A word that is wider than the room has a line to itself."""
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def two_lines(text: str, room: float) -> list[str]:
    """The text in at most two lines, none wider than the room."""
    lines = wrapped(text, room)
    return [shortened(" ".join(part), room) for part in (lines[:1], lines[1:]) if part]


@cache
def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF":
        return SIZE
    return _font().getlength(letter) * SIZE / MEASURED_AT


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(FONT_FOLDER / "DejaVuSans.ttf"), MEASURED_AT, layout_engine=ImageFont.Layout.BASIC)
