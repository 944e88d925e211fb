"""An SVG picture, drawn in points from its top left corner."""

import math
from collections.abc import Sequence
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import ArrayLike

from rateplan.documents.lettering import FONT_FAMILY, SIZE
from rateplan.documents.palette import LABEL

Anchor = Literal["start", "middle", "end"]


class Canvas:
    """Later shapes cover earlier ones. In a list of points, a NaN ends one run and starts the next."""

    def __init__(self, width: float, height: float) -> None:
        size = {"width": f"{width:.0f}pt", "height": f"{height:.0f}pt", "viewBox": f"0 0 {width:.0f} {height:.0f}"}
        look = {"font-family": FONT_FAMILY, "font-size": str(SIZE), "stroke-linejoin": "round"}
        self._root = Element("svg", size | look, xmlns="http://www.w3.org/2000/svg")
        self.area([0, width, width, 0], [0, 0, height, height], "white")

    def text(self, x: float, y: float, text: str, anchor: Anchor = "start", angle: int = 0, ink: str = LABEL) -> None:
        """One line, whose middle is at the height `y`. It is turned anticlockwise about that point."""
        place = {"transform": f"translate({x:.1f} {y:.1f}) rotate({-angle})", "text-anchor": anchor}
        SubElement(self._root, "text", place, y=f"{0.36 * SIZE:.1f}", fill=ink).text = text

    def line(
        self, x: ArrayLike, y: ArrayLike, colour: str, width: float, opacity: float = 1, dashes: str = "none"
    ) -> None:
        self._path(
            x, y, {"stroke": colour, "stroke-width": width, "stroke-opacity": opacity, "stroke-dasharray": dashes}
        )

    def segments(
        self, x: Sequence[ArrayLike], y: Sequence[ArrayLike], colour: str, width: float, opacity: float = 1
    ) -> None:
        """Separate lines. `x` and `y` each hold their starts, and then their ends."""
        self.line(*_separated(x, y), colour, width, opacity)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float) -> None:
        """Each dot is a very short line with round ends."""
        ends = _separated([x, np.add(x, 0.05)], [y, y])
        self._path(*ends, {"stroke": colour, "stroke-width": size, "stroke-linecap": "round"})

    def area(self, x: ArrayLike, y: ArrayLike, colour: str, opacity: float = 1) -> None:
        self._path(x, y, {"fill": colour, "fill-opacity": opacity})

    def bars(self, left: ArrayLike, right: ArrayLike, bottom: ArrayLike, top: ArrayLike, colour: str) -> None:
        self.area(*_separated([left, left, right, right], [bottom, top, top, bottom]), colour)

    def svg(self) -> bytes:
        return tostring(self._root, encoding="unicode").encode()

    def _path(self, x: ArrayLike, y: ArrayLike, look: dict[str, object]) -> None:
        steps = []
        command = "M"
        for across, down in np.array([x, y], dtype=float).round(2).T.tolist():
            if math.isfinite(across + down):
                steps.append(f"{command}{across:g} {down:g}")
                command = "L"
            else:
                command = "M"
        route = "".join(steps)
        SubElement(self._root, "path", {"d": route, "fill": "none"} | {key: str(value) for key, value in look.items()})


def _separated(x: Sequence[ArrayLike], y: Sequence[ArrayLike]) -> tuple[ArrayLike, ArrayLike]:
    """The points of many shapes, with a NaN after each shape. `x` and `y` hold one corner of them all after another."""
    points = np.full((2, np.broadcast(*x, *y).size, len(x) + 1), np.nan)
    for corner, (across, down) in enumerate(zip(x, y, strict=True)):
        points[0, :, corner] = across
        points[1, :, corner] = down
    return points[0].ravel(), points[1].ravel()
