"""The rate pages are public: they hold the filed plan, and nothing that the company's data or its secrets add."""

import re

import numpy as np
import pandas as pd
import pytest
from documents.manual_reader import Manual, tables_in

import rateplan
from rateplan.documents.exhibits import EXHIBITS
from rateplan.documents.manual import manual, rate_pages
from rateplan.outputs import Written
from rateplan.report import report_lines
from rateplan.spec.documents import section_named


def risks(seed, count):
    random = np.random.default_rng(seed)
    shares = random.dirichlet([1, 1, 1])
    return pd.DataFrame(
        {
            "gender": random.choice(["F", "M", "X"], count, p=shares),
            "use": random.choice(["Home", "Shop", "Farm"], count, p=shares[::-1]),
            "pool": random.choice(["A", "B", "C"], count, p=shares),
            "age": random.integers(18, 80, count) + seed % 2 / 2,
            "bikes": random.integers(0, 10, count) + seed % 2 / 2,
            "exposure": 1.0,
            "paid": random.uniform(100, 300, count).round(),
        }
    )


def spec(**more):
    return {
        "variables": {
            "gender": {"levels": ["F", "M", "X"]},
            "use": {"levels": ["Home", "Shop", "Farm"]},
            "pool": {"levels": ["A", "B", "C"]},
            "age": {"bands": [18, 25, 65]},
            "bikes": {"range": [0, 10]},
        },
        "coverages": {"fire": {"base_rate": 100}, "theft": {"base_rate": 50}},
        "tables": {
            "gender": {"F": 1.0, "M": 1.1, "X": 1.05},
            "use": {
                "coverages": ["fire"],
                "title": "Rate per $1,000",
                "factors": {"Home": 0.3, "Shop": 0.5, "Farm": 0.7},
            },
            "age": {18: 1.5, 25: 1.0, 65: 1.2},
            "bikes": {0: 1.0, 3: 1.3, 7: 1.5, 10: 1.6},
        },
        "lookups": {"pool_charge": {"by": "pool", "values": {"A": 0, "B": 10, "C": 20}}},
        "calculation": {"premium": "fire + theft + pool_charge"},
    } | more


def with_data(seed, count):
    frame = risks(seed, count)
    return rateplan.build(spec(data={"file": frame, "exposure": "exposure"}, book=frame, current={"premium": "paid"}))


@pytest.fixture(scope="module")
def built():
    return with_data(0, 400)


@pytest.fixture(scope="module")
def pages(built, markdown):
    return markdown(rate_pages(built))


def headings(text):
    return re.findall(r"^#{2,} (.*)", text, re.M)


def test_the_same_rates_give_the_same_pages_whatever_the_data(built, tmp_path):
    builds = [built, with_data(3, 900), rateplan.build(spec())]
    written = []
    for at, each in enumerate(builds):
        rateplan.write(each, tmp_path / str(at), ["rate_pages.md", "rate_pages.xlsx"])
        written.append({path.name: path.read_bytes() for path in (tmp_path / str(at)).glob("rate_pages*")})
    assert len(written[0]) == 2
    assert written[0] == written[1] == written[2]


def test_the_pages_alone_give_the_premium(built, pages):
    book = risks(1, 25)
    by_hand = [float(Manual(pages).premium(row)) for row in book.astype(str).to_dict("records")]
    assert by_hand == pytest.approx(built.plan.rate(book)["premium"].tolist())


def test_the_manual_keeps_the_data_and_says_that_it_is_internal(built, pages, markdown):
    document = manual(built)
    text = markdown(document)
    assert document.header[0] == "INTERNAL"
    assert document.facts["Status"].startswith("Internal")
    for private in ("Dislocation", "Exposure", "fingerprint"):
        assert private in text
        assert private not in pages
    assert "Reconciliation" not in text
    assert "Indicated" not in text


def test_a_table_says_which_coverages_it_serves_and_a_rate_is_no_credit(pages):
    sections = Manual(pages).sections
    assert "Applies to all coverages." in sections["Table 1. Gender"]
    assert "Credit or surcharge" in sections["Table 1. Gender"]
    rates = next(body for title, body in sections.items() if title.startswith("Table 2."))
    assert "Applies to Fire." in rates
    assert "Credit" not in rates


def test_own_numbers_reach_every_reference_and_ours_step_aside(markdown):
    documents = {
        "omit": "Definitions",
        "numbers": {"age": 1, "pool_charge": "Exhibit 48", "Order of calculation": "A", "worked_examples": 1},
    }
    text = markdown(rate_pages(rateplan.build(spec(documents=documents))))
    main = [each for each in headings(text) if each.startswith("Section")]
    assert main == [
        "Section 2. Rules",
        "Section A. Order of calculation",
        "Section 3. Rate tables",
        "Section 1. Worked examples",
    ]
    assert {"Table 1. Age", "Table 2. Gender", "Exhibit 48. Pool charge", "3.1 Base rates"} <= set(headings(text))
    assert text.index("# Table 1. Age") < text.index("# Table 2. Gender")
    assert "Multiply by Table 1, Age" in text
    assert "× Table 2, Gender" in text
    assert "Look up Pool charge in Exhibit 48" in text


@pytest.mark.parametrize(
    "rules",
    [
        {"Eligibility": "Owners only.", "Calculation": "Short terms are pro rata."},
        [{"Eligibility": "Owners only."}, {"title": "calculation", "text": "Short terms are pro rata."}],
    ],
)
def test_own_rules_are_numbered_after_ours_and_replace_none(rules, markdown):
    text = Manual(markdown(rate_pages(rateplan.build(spec(documents={"rules": rules}))))).rules
    numbers = [int(number) for number in re.findall(r"Rule (\d+)\.", text)]
    assert numbers == list(range(1, len(numbers) + 1))
    assert f"Rule {numbers[-1]}. Eligibility. Owners only." in text
    assert "a step says so. Short terms are pro rata." in text


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ({"omit": ["redlin"]}, r'documents.omit\[1\]: "redlin" is not a section. Did you mean "redline"'),
        ({"confidential": "sex"}, r'documents.confidential\[1\]: "sex" is no table.* The tables are gender, use'),
        (
            {"numbers": {"agee": 4}},
            r'documents.numbers.agee: "agee" is no table, lookup or section. Did you mean "age"',
        ),
        ({"numbers": {"age": 4, "gender": 4}}, "age has the number 4 too"),
        ({"rules": [{"title": "A", "number": 1}]}, r"documents.rules\[1\]"),
    ],
)
def test_a_wrong_name_is_refused_with_its_place(documents, message):
    with pytest.raises(rateplan.InputError, match=message):
        rateplan.build(spec(documents=documents))


def test_every_exhibit_can_be_named():
    assert [part.__name__ for part in EXHIBITS if not section_named(part.__name__)] == []


def test_a_long_two_way_table_is_a_matrix_for_each_coverage(markdown):
    amounts = np.arange(1, 21) * 50_000
    cells = pd.DataFrame([(a, d) for a in amounts for d in (500, 1000, 2500)], columns=["aoi", "deductible"])
    cells["fire"] = (cells["aoi"] / 2e5 * (500 / cells["deductible"]) ** 0.1).round(3)
    cells["wind"] = (cells["fire"] ** 0.5).round(3)
    variables = {"aoi": {"range": [50_000, 1_000_000], "base": 200_000}, "deductible": {"base": 500}}
    coverages = {"fire": {"base_rate": 100}, "wind": {"base_rate": 70}}
    build = rateplan.build(
        {"variables": variables, "coverages": coverages, "tables": {"aoi:deductible": {"file": cells}}}
    )
    read = Manual(markdown(rate_pages(build)))
    assert len(next(tables_in(read.sections["Wind: Aoi by Deductible"]))) == len(amounts)
    risk = {"aoi": "333000", "deductible": "2500"}
    assert float(read.premium(risk)) == pytest.approx(build.plan.rate(pd.DataFrame([risk]))["premium"][0])


def example_facts(text):
    opening = re.search(r"A made-up policy with one risk\. (.*?)\.( Every|\n)", text)
    if opening:
        return dict(fact.split(": ") for fact in opening[1].split("; "))
    return {row["The risk"]: row["Value"] for row in next(tables_in(text.partition("A made-up policy")[2]))}


def test_an_example_has_whole_counts_and_an_age_that_fits_its_year(markdown):
    variables = {
        "motorcycles": {"range": [0, 10]},
        "year_built": {"bands": [1900, 1950, 2024]},
        "home_age": {"bands": [0, 20, 100, 150]},
    }
    tables = {
        "motorcycles": {0: 1, 1: 1.1, 10: 2},
        "year_built": {1900: 1, 1950: 0.9, 2024: 0.8},
        "home_age": {0: 1, 20: 1.1, 100: 1.2, 150: 1.3},
    }
    build = rateplan.build({"base_rate": 100, "variables": variables, "tables": tables})
    facts = example_facts(markdown(rate_pages(build)))
    assert facts["Motorcycles"].isdecimal()
    assert int(facts["Year built"]) + int(facts["Home age"]) == 2025


def test_an_example_is_believable_where_the_spec_gives_no_example_values(markdown):
    build = rateplan.build(
        {
            "filing": {"new_business": "2027-07-15"},
            "base_rate": 500,
            "inputs": {"effective": {"type": "date"}, "jewelry": {"type": "number", "missing": 0}},
            "variables": {
                "year_built": {"bands": [1900, 2000, 2024], "base": 2024},
                "home_age": {"from": "year(effective) - year_built", "bands": [0, 20, 100], "base": 100},
            },
            "tables": {"year_built": {1900: 1.2, 2000: 1.1, 2024: 1}, "home_age": {0: 0.8, 20: 0.9, 100: 1}},
            "coverages": {"home": {}},
            "calculation": {"charge": "if(jewelry > 0, 5, 0) + jewelry / 100", "premium": "home + charge"},
        }
    )
    facts = example_facts(markdown(rate_pages(build)))
    assert facts["Effective"] == "2027-07-15"
    assert 1900 <= int(facts["Year built"]) <= 2027
    assert int(facts["Jewelry"].replace(",", "")) >= 100


ONE_TABLE = {"variables": {"symbol": {}}, "base_rate": 100.5, "tables": {"symbol": {1000: 1, 3000: 1.125}}}


def test_two_rules_cannot_share_a_number():
    rules = {"Eligibility": {"number": 3, "text": "Cars only."}, "Cancellation": {"number": 3, "text": "Pro rata."}}
    with pytest.raises(rateplan.InputError, match="two rules have the number 3"):
        rateplan.build(ONE_TABLE | {"documents": {"rules": rules}})


def test_dimes_print_with_cents_and_a_symbol_is_a_code(tmp_path):
    spec = ONE_TABLE | {"steps": [{"round": 1}], "cap": {"up": "10%"}, "documents": {"examples": {"symbol": 3000}}}
    rateplan.write(rateplan.build(spec), tmp_path, ["rate_pages.md"])
    text = (tmp_path / "rate_pages.md").read_text("utf-8")
    assert "to a multiple of $0.10" in text
    assert "| 3000 |" in text


def test_the_terminal_rounds_as_the_documents_do_and_reconciles_only_a_model(tmp_path):
    current = rateplan.build(ONE_TABLE).plan
    build = rateplan.build(ONE_TABLE | {"base_rate": 106.5}, current=current, book=pd.DataFrame({"symbol": [1000]}))
    printed = "\n".join(report_lines(build, Written([tmp_path / "summary.json"], [])))
    assert "(101 to 107)" in printed
    assert "Reconciliation" not in printed
