import json

import pandas as pd
import pytest

import rateplan
from rateplan import InputError
from rateplan.spec.json_schema import json_schema

FREQUENCY = {"family": "poisson", "response": "n", "formula": "use"}
SMALL = "variables: {use: {levels: [a, b]}}\nbase_rate: 100\n"


@pytest.fixture
def load(tmp_path):
    def load(text, **files):
        for name, content in files.items():
            (tmp_path / name.replace("_", ".")).write_text(content)
        (tmp_path / "plan.yaml").write_text(text)
        return rateplan.load(tmp_path / "plan.yaml")

    return load


def test_every_error_is_reported_at_once_with_its_line(load):
    with pytest.raises(InputError) as error:
        load(
            "data: data.csv\n"
            "variables:\n"
            "  occupancy: {levels: [1, 2], base: 5, tittle: Class}\n"
            "  aoi: {range: [5, one]}\n"
            "  deductible: {levels: [500, 1000]}\n"
            "tables:\n"
            "  deductible: {500: 1.08}\n"
            "models:\n"
            "  frequency: {family: poisson, response: n, formula: ocupancy + log(aoi)}\n"
            "  severity: {family: gama, response: n, formula: occupancy}\n"
            "selections:\n"
            "  - {table: occupancy, set: {9: 1.1}, reason: Thin.}\n"
            "steps: [{rund: 0}]\n",
            data_csv="n\n1\n",
        )
    expected = [
        'plan.yaml:3: variables.occupancy.tittle: unknown key. Did you mean "title"?',
        'plan.yaml:3: variables.occupancy.base: "5" is not a level of occupancy. The levels are 1, 2.',
        'plan.yaml:4: variables.aoi.range[2]: "one" is not a number.',
        "plan.yaml:7: tables.deductible: there is no factor for deductible 1000.",
        'plan.yaml:9: models.frequency.formula: "ocupancy" is not a variable. Did you mean "occupancy"?',
        'plan.yaml:10: models.severity.family: "gama" is not one of poisson, gamma',
        'plan.yaml:12: selections[1]: occupancy 9: "9" is not a level',
        'plan.yaml:13: steps[1].rund: unknown key. Did you mean "round"?',
    ]
    lines = str(error.value).splitlines()
    assert [line[: len(start)] for line, start in zip(lines, expected, strict=True)] == expected


def test_levels_are_text_as_typed(load):
    plan = load("variables: {use: {levels: [No, Yes, 01, 1, 1.10, N/A, null]}}\nbase_rate: 1")
    assert plan.variables["use"].levels == ("No", "Yes", "01", "1", "1.10", "N/A", "null")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a spec"),
        ("variables: [", "not YAML"),
        (SMALL + "base_rate: 2", "already stands on line 2"),
        ("variables: {limit: {levels: [1,000, 2,500]}}\nbase_rate: 1", "1,000 reads as two items"),
        ("variables: {use: {levels: [a]}}", "give `models`, or a `base_rate`"),
        ("variables: {use: {}}\nbase_rate: 1", "it has no levels"),
        ("variables: {use: {levels: [a], range: [1, 2]}}\nbase_rate: 1", "do not go together"),
        ("variables: {age: {bands: [5, 1]}}\nbase_rate: 1", "rising"),
        ("variables: {use: {groups: {x: [a], y: [a]}}}\nbase_rate: 1", 'goes to both "x" and "y"'),
        ("variables: {year: {levels: [1], rated: false}}\nbase_rate: 1", "Add `base:`"),
        (SMALL + "tables: {use: {a: 1, b: 0}}", "above zero"),
        (SMALL + "tables: {use: {a: 1, b: +5%}}", "Write the factor: 1.05"),
        (SMALL + "tables: {use: {a: 1, b: }}", "not a number"),
        (SMALL + "tables: {use: missing.csv}", "does not exist"),
        (SMALL + "tables: {use: '${NO_SUCH_FOLDER}/use.csv'}", "NO_SUCH_FOLDER is not set"),
        (SMALL + "target: {change: 5}", "Write 5% or 500%"),
        (SMALL + "target: {change: 5%}", "Add `book"),
        (SMALL + "selections: [{table: use, set: {b: 1}}]", "needs a `reason`"),
        (SMALL + "steps: [{factor: bundle}]", "no hand-set table"),
        (SMALL + "steps: [{floor: 0.5, tables: [use]}]", "is not applied there"),
        (SMALL + "current: plan.yaml", "leads back to itself"),
        (SMALL + "tables: {use: {a: 1, b: 2}}\nchecks: {prohibited: [USE]}", "use, which is prohibited"),
        ("variables: {x: {range: [1, 9]}}\nbase_rate: 1\ntables: {x: {1: 1, 5: 2}}", "cover the range"),
        ("variables: " + "[" * 100_000, "nest"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases included"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_spec_gets_a_message(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_hand_set_table_and_a_model_share_a_variable_only_through_an_offset():
    data = pd.DataFrame({"use": list("aabb"), "claims": [1, 3, 4, 8]})
    model = {"family": "poisson", "response": "claims", "formula": "use"}
    spec = {"variables": {"use": {}}, "tables": {"use": {"a": 1, "b": 2}}, "models": {"frequency": model}}
    with pytest.raises(InputError, match="would count twice"):
        rateplan.build(spec, data=data)
    model["offset"] = ["use"]
    plan = rateplan.build(spec, data=data).plan
    assert [page.name for page in plan.pages] == ["use"]
    assert plan.rate(data)["premium"].tolist() == pytest.approx([2, 2, 6, 6])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"target": {"loss_ratio": 0.65}}, "claims, not losses"),
        ({"models": {"a": FREQUENCY, "b": FREQUENCY}}, "both are per"),
        ({"data": {"exposure": "n"}, "models": {"a": FREQUENCY, "b": FREQUENCY | {"family": "gamma"}}}, "both are per"),
        ({"data": {"holdout": "use == 'z'"}}, "no row has"),
        ({"data": {"where": "use == a"}}, 'Write "a" for text'),
        ({"book": {"policy": "id"}}, "year in 2 rows .* keep one period with `where:`"),
    ],
)
def test_what_would_give_a_plausible_wrong_level_is_refused(more, message):
    data = pd.DataFrame({"use": list("aabb"), "n": 1, "id": [1, 1, 2, 3], "year": [2025, 2026, 2026, 2026]})
    spec = {"data": {"period": "year"}, "variables": {"use": {}}}
    spec["models"] = {"frequency": FREQUENCY}
    with pytest.raises(InputError, match=message):
        rateplan.build(spec | more, data=data, book=data)


def test_levels_bases_and_ranges_come_from_the_data():
    data = pd.DataFrame(
        {"zone": ["B10", "B2", "B2", "B10"], "aoi": [1234, 5e4, 6e4, 987_654], "years": [1, 1, 9, 1], "n": 1}
    )
    variables = {"zone": {}, "aoi": {"range": "data"}}
    spec = {"data": {"exposure": "years"}, "variables": variables, "base_rate": 1}
    zone, aoi = rateplan.build(spec, data=data).plan.variables.values()
    assert (zone.levels, zone.base) == (("B2", "B10"), "B2")
    assert (aoi.low, aoi.base, aoi.high) == (1200, 60_000, 990_000)


def test_a_narrow_range_far_from_zero_is_not_widened():
    plan = rateplan.build(
        {"variables": {"year": {"range": "data"}}, "base_rate": 1}, data=pd.DataFrame({"year": [2024, 2026]})
    ).plan
    assert (plan.variables["year"].low, plan.variables["year"].high) == (2024, 2026)


def test_an_amount_mistaken_for_levels_gets_a_hint():
    with pytest.raises(InputError, match=r"aoi has 5,000 distinct values.*`range: data`"):
        rateplan.build({"variables": {"aoi": {}}, "base_rate": 1}, data=pd.DataFrame({"aoi": range(5000)}))


def test_the_published_schema_is_current(pytestconfig):
    assert json.loads((pytestconfig.rootpath / "docs" / "spec.schema.json").read_text()) == json_schema()
