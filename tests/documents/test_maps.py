import io

import numpy as np
import pytest
from PIL import Image

from rateplan.documents.drawing import svg
from rateplan.documents.map_drawing import map_png
from rateplan.documents.view import Map
from rateplan.tables.variables import Categorical


def places(points):
    levels = tuple(map(str, range(len(points))))
    return Categorical(name="p", column="p", title="P", levels=levels, base="0", coordinates=tuple(points))


def test_a_dear_north_is_red_above_a_cheap_south_in_blue():
    points = [(east, north) for east in range(9) for north in range(9)]
    shown = Map("Factors", places(points), [2.0 if north > 4 else 0.5 for _, north in points])
    pixels = np.asarray(Image.open(io.BytesIO(map_png(shown)))).astype(int)
    height, width, _ = pixels.shape
    redness = pixels[:, width * 2 // 5, 0] - pixels[:, width * 2 // 5, 2]
    assert redness[height // 4] > 50
    assert redness[height * 3 // 4] < -50
    assert all(label in svg(shown, "$") for label in (b"0.500", b"1.000", b"2.000"))


@pytest.mark.parametrize("points", [[(4, 50), (4, 50)], [(4, 50), (5, 50)], [(4, 50), None]])
@pytest.mark.parametrize(("values", "label"), [([1, 1], b"1.000"), ([np.nan, 1.2], b"Refer")])
def test_a_map_of_hardly_any_places_has_its_legend(points, values, label):
    assert label in svg(Map("Factors", places(points), values), "$")
