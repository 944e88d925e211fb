"""The segments that move most, against a pandas group-by."""

import math

import numpy as np
import pandas as pd
import pytest

import rateplan
from rateplan.demo import write_demo
from rateplan.documents.segments import moving_segments
from rateplan.documents.view import PrintedTable
from rateplan.impact.segment_ranges import with_ranges_joined
from rateplan.segments.criteria import Criterion, describe

ZIPS = [f"Z{n:05}" for n in range(2000)]
VARIABLES = {
    "use": {"levels": ["shop", "store", "farm"]},
    "alarm": {"levels": ["no", "yes"]},
    "age": {"bands": [0, 10, 20, 30, 40]},
    "size": {"range": [1000, 900000]},
    "zip": {"levels": ZIPS},
}


def plan(tables=None, **more):
    level = {
        name: dict.fromkeys(each.get("levels") or each.get("bands") or each["range"], 1.0)
        for name, each in VARIABLES.items()
    }
    changed = {name: level.get(name, {}) | factors for name, factors in (tables or {}).items()}
    return rateplan.load({"variables": VARIABLES, "base_rate": 500, "tables": level | changed, **more})


@pytest.fixture(scope="module")
def book():
    rng = np.random.default_rng(1)
    count = 24_000
    frame = pd.DataFrame({name: rng.choice(VARIABLES[name]["levels"], count) for name in ("use", "alarm", "zip")})
    frame["age"] = rng.integers(0, 50, count)
    frame["size"] = rng.integers(1000, 900_000, count)
    frame["policy"] = [f"SECRET{n // 2}" for n in range(count)]
    frame["weight"] = np.repeat(rng.integers(1, 4, count // 2), 2)
    frame["agent"] = rng.choice(["Ames", "Bell", "Cole"], count)
    return frame


@pytest.fixture(scope="module")
def level_plan():
    return plan()


def found(build):
    return {tuple(each.criteria.items()): each for each in build.segments.itertuples()}


def test_the_demo_names_sprinklered_warehouses_and_retail_with_the_figures_of_a_group_by(tmp_path):
    build = rateplan.build(write_demo(tmp_path))
    book = pd.read_csv(tmp_path / "inforce.csv", dtype=str, keep_default_na=False)
    book["current"] = build.current.rate(book, policy="policy_id")["premium"]
    rated = build.plan.rate(book.assign(paid=book["current"]), policy="policy_id", expiring="paid")
    book["proposed"] = rated["premium"]
    policies = (
        rated.assign(current=book["current"]).groupby("policy_id")[["capped_premium", "current"]].transform("sum")
    )
    book["capped"] = book["current"] * policies["capped_premium"] / policies["current"]
    groups = book.groupby(["occupancy", "sprinklered"])
    large = build.segments[~build.segments["small"]]
    for segment, level, label in ((large.iloc[0], "4", "Warehouse"), (large.iloc[-1], "2", "Retail")):
        rows = groups.get_group((level, "Yes"))
        assert segment["segment"] == f"Occupancy class: {level} ({label}); Sprinklers: Yes"
        assert (segment["risks"], segment["policies"]) == (len(rows), rows["policy_id"].nunique())
        for name in ("current", "proposed", "capped"):
            assert segment[name] == pytest.approx(rows[name].sum(), rel=1e-5)
        assert next(iter(segment["reasons"])) == "occupancy:sprinklered"
    for segment in build.segments.itertuples():
        assert math.prod(1 + effect for effect in segment.reasons.values()) == pytest.approx(1 + segment.change)
    assert "CP10" not in build.segments.to_csv()


def test_a_combination_that_no_variable_shows_alone_is_found_from_a_premium_column(book, level_plan):
    is_odd = (book["alarm"] == "yes") == (book["agent"] == "Bell")
    paid = np.where(book["agent"] == "Cole", 500, np.where(is_odd, 400, 600))
    charged = book.assign(paid=np.where(book.index < 50, np.nan, paid))
    build = rateplan.compare({"premium": "paid"}, level_plan, charged, weight="weight", by="agent")
    known = charged.dropna()
    sums = known.assign(paid=known["paid"] * known["weight"]).groupby(["alarm", "agent"])[["paid", "weight"]].sum()
    segments = found(build)
    assert len(segments) == 4
    for (alarm, agent), row in sums.drop("Cole", level="agent").iterrows():
        segment = segments[("alarm", alarm), ("agent (column)", agent)]
        assert (segment.risks, segment.current, segment.reasons) == (row["weight"], row["paid"], {})
        assert segment.change == pytest.approx(500 * row["weight"] / row["paid"] - 1)


def test_three_variables_are_found_once_with_an_amount_in_a_round_range(book, level_plan):
    is_hit = (book["use"] == "farm") & book["age"].between(10, 29) & (book["size"] >= 500_000)
    build = rateplan.compare({"premium": "paid"}, level_plan, book.assign(paid=np.where(is_hit, 350, 500)))
    (segment,) = build.segments.query("higher")["segment"]
    assert segment == "Use: farm; Age: 10 to 29; Size: 500,000 and over"


@pytest.mark.parametrize("most_rows", [None, 6000])
def test_small_segments_are_shown_or_counted_whether_or_not_the_book_is_sampled(
    book, level_plan, monkeypatch, most_rows
):
    if most_rows:
        monkeypatch.setattr("rateplan.impact.segments.MAX_SEARCHED", most_rows)
    raised = {level: 1.5 + n / 100 for n, level in enumerate(ZIPS[:30])}
    build = rateplan.compare(level_plan, plan({"zip": raised}), book)
    sizes = book["zip"].value_counts()[list(raised)].loc[lambda sizes: sizes >= 5]
    assert {each.criteria["zip"]: each.risks for each in build.segments.itertuples()} == sizes.to_dict()
    (table,) = (block for block in moving_segments(build).blocks if isinstance(block, PrintedTable))
    assert next(iter(table.columns[0].values)) == f"Zip: {sizes.index[-1]}"
    assert f"{len(sizes) - 3} more such segments" in table.notes[0]


def test_a_book_in_several_batches_gives_the_figures_of_one(book, level_plan, monkeypatch):
    proposed = plan({"use": {"farm": 1.3}, "age": {40: 0.8}}, cap={"up": "10%"})
    whole = rateplan.compare(level_plan, proposed, book, policy="policy", weight="weight").segments
    monkeypatch.setattr("rateplan.data.book.Book.rows", in_pieces(rateplan.data.book.Book.rows))
    pieces = rateplan.compare(level_plan, proposed, book, policy="policy", weight="weight").segments
    pd.testing.assert_frame_equal(whole.drop(columns="reasons"), pieces.drop(columns="reasons"))
    assert "SECRET" not in whole.to_csv()


def in_pieces(rows):
    def pieces(book, columns):
        for batch in rows(book, columns):
            yield from map(batch.take, np.array_split(np.arange(len(batch)), 4))

    return pieces


def test_a_retired_variable_names_its_segment(book, level_plan):
    current = rateplan.load(
        {"variables": {"agent": None}, "base_rate": 500, "tables": {"agent": {"Ames": 1, "Bell": 0.8, "Cole": 1}}}
    )
    first = rateplan.compare(current, level_plan, book).segments.iloc[0]
    assert (first["segment"], first["reasons"]["agent"]) == ("Agent: Bell", pytest.approx(0.25))


def test_a_uniform_change_has_no_segments(book, level_plan):
    build = rateplan.compare(level_plan, plan(base_rate=550), book)
    assert build.segments.empty
    assert "No segment" in moving_segments(build).blocks[0]


@pytest.mark.parametrize(
    ("steps", "title"),
    [
        ([{"fee": 10}, {"minimum": 450}], "Minimum premium"),
        ([{"fee": 20}, {"minimum": 450}], "Minimum premium and fees"),
        ([{"minimum": 450}, {"fee": 10}, {"round": 0}], "Minimum premium and rounding"),
    ],
)
def test_a_reason_names_the_steps_that_change(book, steps, title):
    tables = {"use": {"farm": 0.5}}
    build = rateplan.compare(plan(tables, steps=[{"fee": 10}]), plan(tables, steps=steps), book.head(600))
    highest = next(each for each in moving_segments(build).blocks if isinstance(each, PrintedTable))
    assert next(iter(highest.columns[-1].values)).startswith(f"{title} +")


def rebanded_segments(current, proposed, ages, factors, **more):
    """The segments when age is cut anew, and only those of 75 to 79 gain or lose."""
    specs = [
        {"variables": {"age": variable}, "base_rate": 100, "tables": {"age": table}, **more}
        for variable, table in zip((current, proposed), factors, strict=True)
    ]
    return rateplan.compare(*specs, pd.DataFrame({"age": ages, "years": ages})).segments


@pytest.mark.parametrize("source", [{}, {"from": "years + 0"}])
def test_a_range_in_each_plan_s_bands_is_named_as_one(source):
    current = {"bands": [16, 75], **source}
    proposed = {"bands": [16, 80], **source}
    more = {"inputs": {"years": {"type": "number"}}} if source else {}
    ages = np.repeat(np.arange(16, 100), 20)
    found = rebanded_segments(current, proposed, ages, [{16: 1, 75: 1.25}, {16: 1, 80: 1.25}], **more).iloc[-1]
    assert (found["segment"], found["criteria"], found["risks"]) == ("Age: 75 to 79", {"age": "75 to 79"}, 100)
    assert found["change"] == pytest.approx(-0.2)


def test_a_score_that_each_plan_works_out_from_its_own_points_is_named_twice():
    def spec(points, edge):
        variables = {"use": {}, "score": {"from": "points", "bands": [0, edge]}}
        lookups = {"points": {"by": "use", "values": dict(zip("abc", points, strict=True))}}
        return {"variables": variables, "lookups": lookups, "base_rate": 100, "tables": {"score": {0: 1, edge: 2}}}

    plans = [rateplan.load(spec([0, 5, 9], 5)), rateplan.load(spec([0, 1, 9], 8))]
    variables = {"score": plans[1].variables["score"], "score (current)": plans[0].variables["score"]}
    segment = (Criterion("score", 0, 1), Criterion("score (current)", 1, 2))
    assert with_ranges_joined(segment, variables, plans)[0] == segment


def test_a_band_and_a_range_of_a_curve_are_named_as_one():
    curve = plan().variables["size"]
    banded = {"variables": {"size": {"bands": [0, 5000]}}, "base_rate": 1, "tables": {"size": {0: 1, 5000: 2}}}
    variables = {"size": curve, "size (current)": rateplan.load(banded).variables["size"]}
    segment = (Criterion("size", -np.inf, 8000), Criterion("size (current)", 1, 2))
    assert describe(*with_ranges_joined(segment, variables, [])) == "Size: 5,000 to under 8,000"
