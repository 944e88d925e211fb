import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from rateplan.documents import formats as f
from rateplan.documents.render import write_document
from rateplan.documents.view import (
    Bullets,
    Chart,
    Column,
    Document,
    KeyFigures,
    Logo,
    PrintedTable,
    Rules,
    Section,
    Series,
    Surface,
)

AWKWARD = [
    "=5+ years",
    "a|b",
    "<b>x</b>",
    "$500 #1",
    "*x*",
    "R&D &amp;",
    "Côte-d’Or Łódź",
    "[a](b)",
    "_x_ a_b",
    "1. one",
    "- dash",
    "# hash #",
    "~~s~~ `c`",
    "$x^2$",
    "back\\|slash",
    "{{ 1 }} #x",
    "{=1+1}",
    "Zone!A1",
    "</script>",
    "> quoted",
    "01",
]


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


def rate_pages():
    factors = np.array([1.0, 1.2345, 0.8, 1.61])
    levels = ["Office", "Retail", "Light manufacturing", "Restaurant"]
    exposure = Series("Exposure", [5200, 3100, 1800, 420])
    occupancy = PrintedTable(
        [
            Column("Occupancy", levels),
            Column("Exposure", exposure.values, f.COUNT, {"flagged": factors > 1.5}),
            Column("Current", [1, 1.2, 0.85, 1.5], f.FACTOR, {"deleted": factors != 1}, group="Factor"),
            Column("Proposed", factors, f.FACTOR, {"inserted": factors != 1}, group="Factor"),
            Column("Credit or surcharge", factors - 1, f.CHANGE),
        ],
        marks={"base": factors == 1},
        notes=["Flagged cells have little exposure."],
    )
    fitted = Series("Indicated", factors, "points", factors * 0.9, factors * 1.1)
    chart = Chart(
        "Occupancy",
        levels,
        [fitted, Series("Current", [1, 1.2, 0.85, 1.5], "joined")],
        "Occupancy",
        "Factor",
        volume=exposure,
        reference=1,
    )
    amounts = np.geomspace(5e4, 5e6, 70).round(-3)
    curves = [Series(f"Deductible {n}", (amounts / 2e5) ** (0.6 - n / 20)) for n in range(3)]
    wide = [
        Column(f"{500 * n:,}", (amounts / 2e5) ** (0.1 - n / 100), f.FACTOR, group="Deductible", shaded=True)
        for n in range(1, 25)
    ]
    amount = Column("Amount", amounts, f.WHOLE_MONEY)
    fan = Chart(
        "Amount",
        amounts,
        curves,
        "Amount",
        "Factor",
        f.WHOLE_MONEY,
        volume=Series("Exposure", np.hanning(70) * 900),
        log_x=True,
    )
    return [
        Section("Occupancy", ["One factor for each class.", occupancy, chart], label="Table 1"),
        Section("Amount", [PrintedTable([amount, Column("Factor", curves[0].values, f.FACTOR)]), fan], label="Table 2"),
        Section("Amount by deductible", [PrintedTable([amount, *wide], "Adjustments")], label="Table 3"),
    ]


@pytest.fixture(scope="session")
def document():
    """Every kind of block, with awkward text in every place."""
    logo = io.BytesIO()
    Image.new("RGB", (300, 90), "teal").save(logo, "png")
    heights = pd.DataFrame(
        np.outer(np.linspace(1, 2, 9), np.linspace(1, 1.5, 7)),
        index=np.arange(9) * 10,
        columns=np.arange(7) * 1e5,
    )
    example = PrintedTable(
        [
            Column("Step", ["Base rate", "Occupancy", "Premium"]),
            Column("Value", [1250.005, 1.2, 1500.01], [f.MONEY, f.FACTOR, f.MONEY]),
        ],
        "Worked example",
        total=True,
    )
    summary = [
        KeyFigures(
            {
                "Overall change": (0.05, f.percent(3, signed=True)),
                "Premium": (1234567.5, f.WHOLE_MONEY),
                "Policies": (1200, f.COUNT),
            }
        ),
        Rules(
            {
                "Interpolation": "Between two printed amounts, interpolate in a straight line. " * 4,
                "Rounding": "Round half up.",
            }
        ),
        example,
        Chart(
            "Change",
            [f"{n}% to {n + 5}%" for n in range(-30, 30, 5)],
            [
                Series("Uncapped", np.hanning(12) * 400, "bars"),
                Series("Capped", np.hanning(12) ** 2 * 500, "bars"),
            ],
            "Change",
            "Policies",
            y_format=f.COUNT,
        ),
        Surface("Age by amount", heights.rename_axis(index="Age", columns="Amount"), "Factor"),
    ]
    count = np.arange(len(AWKWARD))
    odd = [
        *AWKWARD,
        Bullets(AWKWARD),
        PrintedTable([Column("Label", AWKWARD), Column("=Count", count, f.COUNT)], "Labels"),
        PrintedTable([Column("Nothing", [])]),
        Chart("=Labels", AWKWARD, [Series("=A1", count), Series("_$b$", count * np.nan)], "Zone!A1", "$y$"),
    ]
    return Document(
        "Rate Manual",
        [
            Section("Summary", summary),
            Section("Rate pages", sections=rate_pages()),
            Section("Owner's <b>/*labels*", odd),
        ],
        subtitle="Commercial Building",
        facts={"Company": "Example & Mutual", "State": "WI", "Edition": "2027-07"},
        header=["Example & Mutual", "WI", "Commercial Building"],
        footer=["Edition 2027-07", "New business 2027-07-01"],
        logo=Logo(logo.getvalue(), "png"),
    )


@pytest.fixture(scope="module")
def markdown(tmp_path_factory):
    def text(document):
        path = tmp_path_factory.mktemp("filing") / "document.md"
        write_document(document, path)
        return path.read_text("utf-8")

    return text


@pytest.fixture(scope="module")
def chromium(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(chromium):
    """Opens a file offline. The test fails if the page asks for anything else, or its script fails."""
    context = chromium.new_context(offline=True, viewport={"width": 1366, "height": 768})
    faults = []

    def opened(path):
        page = context.new_page()
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert faults == []
