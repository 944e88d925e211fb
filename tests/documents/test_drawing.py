"""Charts, judged by where their labels and lines stand in the SVG."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from rateplan.documents import formats as f
from rateplan.documents.axes import round_numbers, x_ticks
from rateplan.documents.drawing import PHONE_WIDTH, WIDTH, svg
from rateplan.documents.view import Chart, Series, Surface

LONG = "Masonry veneer over a wooden frame, with WIDE EAVES and a detached garage"


def by_level(labels, names=("Current", "Proposed"), style="points", **options):
    values = np.linspace(0.7, 1.9, len(labels))
    series = [Series(name, values + at / 9, style, values * 0.9, values * 1.1) for at, name in enumerate(names)]
    return Chart("C", labels, series, volume=Series("Exposure", values * 4e5), reference=1, **options)


def by_amount(x, y, **options):
    return Chart(
        "C",
        x,
        [Series("A", y, low=y * 0.9, high=y * 1.1), Series("B", y * 1.2, "dashed")],
        "Amount",
        "Factor",
        **options,
    )


AMOUNTS = np.geomspace(1e3, 5e7, 60)
GRID = pd.DataFrame(
    np.outer(np.linspace(1, 2, 30), np.linspace(1.5, 1, 7)),
    pd.Index(np.linspace(5e4, 9e5, 30), name=LONG),
    pd.Index(np.arange(7) * 1250, name="Deductible"),
)
CHARTS = {
    "few": by_level(["Frame", "Masonry veneer", "Fire resistive"], x_title="Construction", y_title="Factor"),
    "slanted": by_level([f"Territory {n} north" for n in range(14)], style="joined"),
    "long labels": by_level([f"{LONG} {n}" for n in range(9)], x_title=LONG * 2, y_title=LONG * 2),
    "many levels": by_level([f"{n:05}" for n in range(300)]),
    "many series": by_level(["a", "b"], [f"Deductible {n}" for n in range(40)], "line"),
    "long legend": by_level(["a", "b"], [LONG * 2, "Short", LONG], "bars"),
    "log": by_amount(AMOUNTS, AMOUNTS**0.8 / 1e4, x_format=f.WHOLE_MONEY, log_x=True),
    "narrow log": by_amount(AMOUNTS[22:48], AMOUNTS[22:48] ** 0.1, x_format=f.WHOLE_MONEY, log_x=True),
    "money": by_amount(np.linspace(0, 9e5, 9), np.linspace(1, 9e5, 9), x_format=f.MONEY, y_format=f.MONEY),
    "surface": Surface("S", GRID, LONG),
}


def outlines(picture):
    """Each label's text and box, as matplotlib measures it."""
    for label in picture.findall("{*}text"):
        if label.text:
            x, y, angle = map(float, re.findall(r"-?[\d.]+", label.get("transform")))
            width = TextPath((0, 0), label.text.replace("$", r"\$"), size=7.5).vertices[:, 0].max()
            start = -width * {"start": 0, "middle": 0.5, "end": 1}[label.get("text-anchor")]
            box = Affine2D().scale(width, 7.5).translate(start, -3.75).rotate_deg(angle).translate(x, y)
            yield label.text, Path.unit_rectangle().transformed(box)


@pytest.mark.parametrize("width", [WIDTH, PHONE_WIDTH])
@pytest.mark.parametrize("name", CHARTS)
def test_no_label_touches_another_or_leaves_the_picture(name, width):
    picture = ElementTree.fromstring(svg(CHARTS[name], "$", width))
    size = [float(each) for each in picture.get("viewBox").split()[2:]]
    labels = list(outlines(picture))
    assert len(labels) > 7
    assert [text for text, box in labels if (box.vertices < 0).any() or (box.vertices > size).any()] == []
    assert [(a, b) for (a, one), (b, other) in combinations(labels, 2) if one.intersects_path(other)] == []


def test_shortened_labels_keep_their_different_ends():
    texts = [text for text, _ in outlines(ElementTree.fromstring(svg(CHARTS["long labels"], "$")))]
    assert len({text for text in texts if "garage" in text and text[-1].isdigit()}) == 9


def test_a_line_on_log_axes_passes_through_every_point():
    picture = ElementTree.fromstring(svg(CHARTS["log"], "$"))
    line = next(path for path in picture.findall("{*}path") if path.get("stroke-width") == "1.3")
    x, y = np.array(re.findall(r"[ML](\S+) ([\d.]+)", line.get("d")), dtype=float).T
    places = {label.text: re.findall(r"-?[\d.]+", label.get("transform")) for label in picture.findall("{*}text")}
    read_x = 4 + (x - float(places["$10,000"][0])) / (float(places["$100,000"][0]) - float(places["$10,000"][0]))
    read_y = (y - float(places["1"][1])) / (float(places["10"][1]) - float(places["1"][1]))
    assert 10**read_x == pytest.approx(AMOUNTS, rel=0.02)
    assert 10**read_y == pytest.approx(AMOUNTS**0.8 / 1e4, rel=0.02)


@pytest.mark.parametrize(
    ("low", "high", "ticks"),
    [(0.72, 1.3, [0.6, 0.8, 1, 1.2, 1.4]), (-0.1, 0.3, [-0.1, 0, 0.1, 0.2, 0.3]), (0, 940, [0, 250, 500, 750, 1000])],
)
def test_ticks_are_the_finest_round_numbers_that_span_the_values(low, high, ticks):
    assert round_numbers(low, high, 4) == ticks


def test_an_axis_of_years_has_no_half_year():
    assert x_ticks(by_amount(np.array([2021, 2023]), np.ones(2), x_format=f.NUMBER)) == [2021, 2022, 2023]
