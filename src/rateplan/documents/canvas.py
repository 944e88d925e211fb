"""An SVG picture, drawn in points from its top left corner."""

from collections.abc import Iterable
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
        self, x: Iterable[ArrayLike], y: Iterable[ArrayLike], colour: str, width: float, opacity: float = 1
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
        points = np.column_stack([x, y]).astype(float)
        is_drawn = np.isfinite(points).all(axis=1)
        commands = np.where(np.append(False, is_drawn)[:-1], "L", "M")
        steps = zip(commands[is_drawn].tolist(), points[is_drawn].round(2).tolist(), strict=True)
        route = "".join(f"{command}{across:g} {down:g}" for command, (across, down) in steps)
        SubElement(self._root, "path", {"d": route, "fill": "none"} | {key: str(value) for key, value in look.items()})


def _separated(x: Iterable[ArrayLike], y: Iterable[ArrayLike]) -> tuple[ArrayLike, ArrayLike]:
    """The points of many shapes, with a NaN after each shape. `x` and `y` hold one corner of them all after another."""
    corners = np.column_stack(np.broadcast_arrays(*x, np.nan, *y, np.nan))
    across, down = np.hsplit(corners, 2)
    return across.ravel(), down.ravel()
