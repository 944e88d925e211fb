"""No number of a confidential table stands in a public file, in any format."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import rateplan

SCORES = {"Good": 1.0, "Fair": 1.37913, "Poor": 2.64827}
OLD_SCORES = {"Good": 1.0, "Fair": 1.29461, "Poor": 2.18359}
CURVE = {100_000: 1.0, 200_000: 4.81937, 400_000: 3.77219}  # it falls, so that a check quotes it
RETIRED = {"No": 1.0, "Yes": 5.43871}
CHARGES = {"Good": 0, "Fair": 7351.93, "Poor": 8462.71}
SELECTED = 6.19283
ZIPS = {"90517": "North", "90629": "South", "90733": "South"}


def experience():
    random = np.random.default_rng(0)
    count = 3000
    frame = pd.DataFrame(
        {
            "score": random.choice(list(SCORES), count),
            "zip": random.choice(list(ZIPS), count),
            "use": random.choice(["Home", "Shop"], count),
            "smoker": random.choice(list(RETIRED), count),
            "aoi": random.integers(100, 400, count) * 1000,
            "exposure": 1.0,
        }
    )
    return frame.assign(claims=random.poisson(np.where(frame["zip"] == "90517", 0.03, 0.45)))


def specs():
    variables = {
        "score": {"levels": list(SCORES)},
        "territory": {"column": "zip", "groups": {"North": ["90517"], "South": ["90629", "90733"]}, "base": "North"},
        "use": {"levels": ["Home", "Shop"], "base": "Home"},
        "aoi": {"range": [100_000, 400_000], "base": 100_000},
    }
    current = {
        "variables": variables
        | {
            "smoker": {"levels": list(RETIRED)},
            "territory": {"column": "zip", "groups": {"North": ["90517", "90733"], "South": ["90629"]}},
        },
        "base_rate": 100,
        "tables": {
            "score": OLD_SCORES,
            "smoker": RETIRED,
            "territory": {"North": 1.0, "South": 7.52961},
            "use": {"Home": 1.0, "Shop": 1.25},
        },
    }
    frame = experience()
    return {
        "variables": variables,
        "data": {"file": frame, "exposure": "exposure"},
        "book": frame,
        "current": rateplan.build(current).plan,
        "target": {"change": "5%"},
        "tables": {"score": SCORES, "aoi": CURVE},
        "models": {"frequency": {"family": "poisson", "response": "claims", "formula": "territory * use"}},
        "selections": [{"table": "score", "set": {"Poor": SELECTED}, "reason": "Judgment."}],
        "rounding": {"factors": 5},
        "lookups": {"surcharge": {"by": "score", "values": CHARGES}},
        "steps": [{"fee": "surcharge / 1000"}],
        "documents": {"confidential": ["score", "territory", "aoi", "smoker", "surcharge"]},
    }


@pytest.fixture(scope="module")
def built():
    return rateplan.build(specs())


@pytest.fixture(scope="module")
def folder(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("confidential")
    rateplan.write(
        built, folder, [stem + each for stem in ("rate_pages", "exhibits", "confidential") for each in (".md", ".xlsx")]
    )
    return folder


def text_of(folder, stem):
    """All that a document's files hold: its Markdown, its pictures' words, and every part of its workbook."""
    texts = [(folder / f"{stem}.md").read_text("utf-8")]
    for picture in folder.glob(f"{stem}_files/*.svg"):
        texts += re.findall(r">([^<]+)<", picture.read_text("utf-8"))
    with zipfile.ZipFile(folder / f"{stem}.xlsx") as workbook:
        for name in (name for name in workbook.namelist() if name.endswith(".xml") and "theme" not in name):
            texts += re.findall(r">([^<]+)<", workbook.read(name).decode())
    return "\n".join(texts)


def secrets(built):
    fitted = built.plan.coverage().models[0]
    factors = [each for table in built.plan.coverage().tables if "territory" in table.keys for each in table.factors]
    typed = [*SCORES.values(), *OLD_SCORES.values(), *CURVE.values(), *RETIRED.values(), *CHARGES.values()]
    coefficients = [term.estimate for term in fitted.terms if "territory" in term.name]
    return [each for each in (*typed, SELECTED, 7.52961, *factors, *coefficients) if each > 1.2]


def leaked(text, numbers):
    """Those that the text prints, to three decimals or more."""
    printed = np.array([float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.\d{3,}|\d,?\d{3}\.\d\d", text)])
    return [number for number in numbers if (np.abs(printed - number) < 0.0005).any()]


@pytest.mark.parametrize("stem", ["rate_pages", "exhibits"])
def test_a_public_file_holds_no_confidential_number_or_mapping(built, folder, stem):
    text = text_of(folder, stem)
    assert leaked(text, secrets(built)) == []
    assert [code for code in ZIPS if code in text] == []
    assert "as confidential" in text


def test_the_confidential_file_holds_them_under_the_same_numbers(built, folder):
    text = text_of(folder, "confidential")
    assert leaked(text, secrets(built)) == secrets(built)
    assert all(code in text for code in ZIPS)

    def headings(stem, word):
        return set(re.findall(rf"^#+ ({word} \d+\. .*)", (folder / f"{stem}.md").read_text("utf-8"), re.M))

    assert set() < headings("confidential", "Exhibit") < headings("exhibits", "Exhibit")
    assert set() < headings("confidential", "Table") <= headings("rate_pages", "Table")


def test_the_other_tables_stay_public(built, folder):
    shop = built.plan.find_table("use", built.plan.coverage().tables).factors[1]
    assert f"{shop:.5f}" in text_of(folder, "rate_pages")
    assert f"{shop:.5f}" in text_of(folder, "exhibits")


def test_without_confidential_tables_there_is_no_such_file(tmp_path):
    plan = rateplan.build({"variables": {"score": {}}, "base_rate": 100, "tables": {"score": SCORES}})
    written = rateplan.write(plan, tmp_path, ["rate_pages.md", "confidential"])
    assert [path.name for path in written] == ["summary.json", "rate_pages.md"]


TIERS = {"A": 1.0, "B": 1.37913}
BY_ALARM = {"A": {"No": 1.0, "Yes": 1.0}, "B": {"No": 1.0, "Yes": 2.64827}}


def public_text(proposed, folder):
    """The rate pages, the exhibits and the comparison, in Markdown."""
    rateplan.write(rateplan.build(proposed), folder / "built", ["rate_pages.md", "exhibits.md"])
    rateplan.write(rateplan.compare(proposed["current"], proposed), folder / "compared", ["comparison.md"])
    return "\n".join(path.read_text("utf-8") for path in folder.glob("*/*.md"))


def tiered(tables, base="A", **rest):
    variables = {
        "tier": {"levels": list(TIERS), "base": base},
        "alarm": {"levels": ["No", "Yes"], "base": "No"},
        "aoi": {"range": [100_000, 200_000], "base": 100_000},
    }
    curve = {"aoi": {100_000: 1, 200_000: 2}}
    return {"variables": variables, "base_rate": 100, "tables": tables | curve, "rounding": {"factors": 5}} | rest


@pytest.mark.parametrize("named", ["tier", "credit"])
def test_a_table_with_a_name_of_its_own_goes_by_its_variables(named, tmp_path):
    tables = {"credit": {"by": "tier", "factors": TIERS}, "loyal": {"by": ["tier", "alarm"], "factors": BY_ALARM}}
    current = rateplan.build(tiered({"credit": tables["credit"], "alarm": {"No": 1, "Yes": 1}})).plan
    text = public_text(tiered(tables, current=current, documents={"confidential": named}), tmp_path)
    assert leaked(text, [1.37913, 2.64827, 1.37913 * 2.64827]) == []


def test_a_new_base_restates_no_confidential_factor_into_a_public_figure(tmp_path):
    current = rateplan.build(tiered({"tier": TIERS, "tier:alarm": BY_ALARM})).plan
    tables = {"tier": {"A": 0.7, "B": 1}, "alarm": {"No": 1, "Yes": 1.54321}}
    text = public_text(tiered(tables, "B", current=current, documents={"confidential": "tier"}), tmp_path)
    assert leaked(text, [1.37913, 2.64827]) == []
    assert "$1.38" not in text  # the current premium for each further 1,000, at the new base
    assert "1.54321" in text


def with_charges(charge, **rest):
    lookups = {
        "tier_charge": {"by": "tier", "values": {"A": 0, "B": charge}},
        "alarm_charge": {"by": "alarm", "values": {"No": 4.56789, "Yes": 0}},
    }
    return {"lookups": lookups, "steps": [{"fee": "tier_charge + alarm_charge"}]} | rest


@pytest.mark.parametrize("tables", [{}, {"tier": TIERS}])
def test_a_variable_covers_the_lookups_that_go_by_it(tables, tmp_path):
    current = rateplan.build(tiered(tables, **with_charges(6.28319))).plan
    proposed = tiered(tables, **with_charges(7.38906, current=current, documents={"confidential": "tier"}))
    text = public_text(proposed, tmp_path)
    assert leaked(text, [6.28319, 7.38906, 1.37913]) == []
    assert "4.56789" in text
    rateplan.write(rateplan.build(proposed), tmp_path, ["confidential.md"])
    assert "7.38906" in (tmp_path / "confidential.md").read_text("utf-8")


def test_a_lookup_covers_only_itself(tmp_path):
    current = rateplan.build(tiered({"tier": TIERS}, **with_charges(6.28319))).plan
    rest = with_charges(7.38906, current=current, documents={"confidential": "tier_charge"})
    text = public_text(tiered({"tier": TIERS}, **rest), tmp_path)
    assert leaked(text, [6.28319, 7.38906]) == []
    assert "1.37913" in text


def test_a_name_that_hides_nothing_stops_the_build_and_names_what_depends_on_it():
    spec = {
        "variables": {"claims": {"range": [0, 9]}, "points": {"from": "2 * claims", "bands": [0, 4]}},
        "base_rate": 100,
        "tables": {"points": {0: 1, 4: 1.5}},
        "lookups": {"charge": {"by": "points", "values": {0: 0, 4: 30}}},
        "steps": [{"fee": "charge"}],
        "documents": {"confidential": ["claims"]},
    }
    with pytest.raises(rateplan.InputError, match=r'confidential.*"claims" hides nothing.*(?=.*charge)(?=.*points)'):
        rateplan.build(spec)
