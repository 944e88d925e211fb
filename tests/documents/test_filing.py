import itertools
import math
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from documents.manual_reader import Manual, first_table, plain
from documents.words_reader import Refer, number

import rateplan
from rateplan.demo import write_demo
from rateplan.diagnosed import Build
from rateplan.documents.comparison import comparison
from rateplan.documents.exhibits import exhibits
from rateplan.documents.manual import manual
from rateplan.documents.render import write_document
from rateplan.errors import InputError

HOMEOWNERS = Path(__file__).parents[2] / "fixtures" / "homeowners"
EVERY_RULE = Path(__file__).with_name("every_rule.yaml")


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confidential") / "demo"
    write_demo(folder)
    return folder


@pytest.fixture(scope="module")
def demo(demo_folder):
    return rateplan.build(demo_folder / "plan.yaml")


@pytest.fixture(scope="module")
def demo_exhibits(demo, markdown):
    return markdown(exhibits(demo))


def every_rule(**changes):
    return rateplan.build(yaml.load(EVERY_RULE.read_text(), yaml.BaseLoader) | changes)


def table_under(heading, text):
    return first_table(re.split(rf"^#.* {heading}$", text, maxsplit=1, flags=re.M)[1])


def assert_manual_gives_the_premiums(text, plan, risks):
    reader, rated = Manual(text), plan.rate(risks, policy="none", keep_unrated=True)["premium"]
    assert rated.notna().sum() > len(risks) / 3
    for risk, premium in zip(risks.fillna("").to_dict("records"), rated, strict=True):
        if math.isnan(premium):
            with pytest.raises(Refer):
                reader.premium(risk)
        else:
            assert reader.premium(risk) == Fraction(str(premium)), risk


def test_the_demo_manual_alone_gives_the_premium(demo, demo_folder, markdown):
    book = pd.read_csv(demo_folder / "inforce.csv", dtype="str")
    risks = pd.concat([book.head(150), book[book["aoi"].astype(int) > 2_000_000].head(30)])
    assert_manual_gives_the_premiums(markdown(manual(demo)), demo.plan, risks)


def test_the_by_peril_manual_alone_gives_the_premium(markdown):
    build = rateplan.build(HOMEOWNERS / "plan.yaml")
    risks = pd.read_csv(HOMEOWNERS / "inforce.csv.gz", dtype="str", keep_default_na=False, nrows=12)
    assert_manual_gives_the_premiums(markdown(manual(build)), build.plan, risks)


def test_a_manual_with_every_kind_of_rule_gives_the_premium_or_refers(markdown):
    choices = {
        "postcode": ["A1", "B1", "Z9"],
        "alarm": ["None", "Local", "Central", None],
        "flood": ["No", "Yes"],
        "age": ["-1", "0", "10", "10.5", "25", "26"],
        "amount": ["50", "150", "200", "333", "750", "1000", "1050", "3000", "3001"],
        "floors": ["1", "2.5", "12", None],
        "loyal": ["No", "Yes"],
    }
    risks = pd.DataFrame(itertools.product(*choices.values()), columns=list(choices)).sample(400, random_state=0)
    build = every_rule()
    assert_manual_gives_the_premiums(markdown(manual(build)), build.plan, risks)


def test_worked_examples_end_at_the_premium_and_their_arithmetic_holds(demo, markdown):
    text = markdown(manual(demo))
    fields = {each.title: each.column for each in demo.plan.variables.values()} | {
        'Field "construction"': "construction"
    }
    base = {"occupancy": "1", "sprinklered": "No", "construction": "JM", "building_age": "10", "territory": "3"}
    stated = [re.findall(r" ?(.+?): ([^;]+);?", risk) for risk in re.findall(r"with one risk\. (.*?)\.\s", text)]
    risks = [{fields[title]: value.replace(",", "").split(" (")[0] for title, value in risk} for risk in stated]
    risks = pd.DataFrame([base | {"deductible": "1000"} | risk for risk in risks])
    printed = [table_under(f"Example {n}", text)[-1]["Amount"] for n in (1, 2)]
    assert list(map(number, printed)) == demo.plan.rate(risks)["premium"].tolist()
    sums = re.findall(r"interpolated: (\S+) \+ \((\S+) − \S+\) × \((\S+) − (\S+)\) ÷ \((\S+) − \S+\) = (\S+)\.", text)
    assert len(sums) == 2
    for low, high, amount, start, end, result in (map(number, each) for each in sums):
        assert abs(low + (high - low) * (amount - start) / (end - start) - result) <= Fraction(1, 2000)


def test_the_rollup_adds_up_to_the_serff_impact(demo_exhibits):
    serff = {row["SERFF field"]: row["Manual against manual"] for row in table_under("Rate information", demo_exhibits)}
    *elements, total = table_under("Roll-up by element", demo_exhibits)
    assert elements[0]["Element"] == "Base rate"
    assert sum(number(row["Premium change"]) for row in elements) == number(serff["Written premium change"])
    assert total["Impact"] == serff["Overall % rate impact"]


def test_the_printed_arithmetic_leads_from_the_coefficients_to_each_factor(demo_exhibits):
    rows = table_under("From coefficients to tables", demo_exhibits)
    assert len(rows) > 20
    for row in rows:
        arithmetic = " + ".join(row[f"{model}: Arithmetic"] for model in ("frequency", "severity"))
        terms = re.findall(r"(−?) ?(?:(\S+) × )?b\d+ \((\S+)\)", arithmetic)
        total = sum((-1 if sign else 1) * float(times or 1) * float(estimate) for sign, times, estimate in terms)
        assert math.exp(total) == pytest.approx(float(number(row["Indicated"])), rel=2e-4)


def test_a_departure_from_the_model_shows_with_its_reason(demo, demo_exhibits):
    rows = table_under("Territory", demo_exhibits)
    assert [(row["Territory"], row["Reason"]) for row in rows if row["Reason"]] == [("7", "S1")]
    assert f"S1: Set by judgment. {demo.spec.selections[0].reason}" in plain(demo_exhibits)


def test_a_histogram_adds_up_to_the_book(demo, demo_exhibits):
    for heading in ("Percent change", "Change in amount"):
        *bands, total = table_under(heading, demo_exhibits)
        for count in ("Manual against manual: Policies", "Capped against expiring: Policies"):
            assert sum(number(band[count]) for band in bands) == number(total[count]) == demo.dislocation.policies


def test_the_whole_effect_of_a_variable_is_the_ratio_of_two_rates(demo, markdown):
    rows = first_table(markdown(manual(demo)).split("The whole effect of Sprinklers")[1])
    base = {"aoi": 200_000, "construction": "JM", "building_age": 10, "territory": 3, "deductible": 1000}
    risks = pd.DataFrame([base | {"occupancy": row["Occupancy class"][0]} for row in rows])
    rated = (demo.plan.rate(risks.assign(sprinklered=each), explain=True) for each in ("No", "Yes"))
    no, yes = (each.filter(regex="^factor_").prod(axis=1) for each in rated)
    assert [row["Factor"] for row in rows] == [f"{ratio:.3f}" for ratio in yes / no]
    assert [row["In words"].split()[1] for row in rows] == [f"{abs(ratio - 1):.1%}" for ratio in yes / no]


def test_small_combined_factors_keep_their_digits_in_both_documents(markdown):
    tables = {"a": {"x": "1", "y": "0.0004"}, "b": {"u": "1", "v": "0.50"}}
    tables["a:b"] = {"x": {"u": "1", "v": "1"}, "y": {"u": "1", "v": "1.5"}}
    build = rateplan.build({"variables": {"a": {"base": "x"}, "b": {"base": "u"}}, "base_rate": 100, "tables": tables})
    assert first_table(markdown(manual(build)).split("**Combined view**")[1])[-1]["B: v"] == "0.0003"
    del tables["a:b"]
    spec = {"variables": {"a": {"base": "x"}, "b": {"base": "u"}}, "base_rate": 100, "tables": tables}
    revised = Build(build.plan, current=rateplan.build(spec).plan)
    assert table_under("A by B", markdown(exhibits(revised)))[-1]["B: v: Proposed"] == "0.0003"


def test_an_example_shows_its_policy_factor_and_an_unrounded_premium_as_it_is(markdown):
    spec = {"variables": {"loyal": {"base": "No"}}, "base_rate": 400, "tables": {"loyal": {"No": "1", "Yes": "0.70"}}}
    build = rateplan.build(spec | {"steps": [{"factor": "loyal"}]})
    *_, step, premium = table_under("Example 1", markdown(manual(build)))
    assert (step["Calculation"], premium["Amount"]) == ("× Table 1, Loyal: Yes, 0.700", "$280.00")


def test_an_example_works_only_the_coverages_that_its_risk_has(markdown):
    without_flood = markdown(manual(every_rule())).split("5.2 Example 2")[-1]
    assert re.findall(r"(Table \d+), interpolated", without_flood) == ["Table 4"]


def test_a_book_with_no_current_premium_has_no_change_to_show(markdown):
    spec = {"variables": {}, "base_rate": 100, "current": {"premium": "paid"}, "cap": {"up": "10%"}}
    text = markdown(manual(rateplan.build(spec, book=pd.DataFrame({"paid": [0, 0]}))))
    assert "No policy has a current premium" in text
    assert "After the cap" not in text


def test_no_policy_or_path_reaches_a_public_document(demo, demo_folder, demo_exhibits, markdown):
    text = markdown(manual(demo)) + demo_exhibits
    policies = set(pd.read_csv(demo_folder / "inforce.csv", dtype="str")["policy_id"])
    assert not policies & set(re.findall(r"[\w-]+", text))
    assert "confidential" not in text
    assert "inforce.csv" in text


def test_an_unbalanced_model_is_not_called_a_premium(demo, markdown):
    coverages = tuple(replace(each, off_balance=1.0) for each in demo.plan.coverages)
    text = markdown(manual(Build(replace(demo.plan, coverages=coverages, trail=()))))
    assert "not yet a premium" in text
    assert table_under("Example 1", text)[-1]["Calculation"] == "Modelled rate"


@pytest.mark.parametrize("suffix", [".md", ".xlsx", ".pdf"])
def test_a_bare_plan_has_documents_that_say_what_is_left_out(tmp_path, suffix):
    build = Build(rateplan.build({"variables": {}, "base_rate": 100}).plan)
    write_document(manual(build), tmp_path / f"manual{suffix}")
    write_document(document := exhibits(build), tmp_path / f"exhibits{suffix}")
    assert all(any(word in note for note in document.left_out) for word in ("`book`", "`current`", "`models`"))


def test_a_redline_strikes_and_underlines_only_what_changed(markdown):
    old = every_rule()
    tables = yaml.load(EVERY_RULE.read_text(), yaml.BaseLoader)["tables"] | {"loyal": {"No": "1.00", "Yes": "0.90"}}
    new = every_rule(tables=tables, steps=[{"factor": "loyal"}, {"round": 1}, {"minimum": 250}])
    text = markdown(comparison(rateplan.compare(old.plan, new.plan)))
    assert re.findall(r"~~(.*?)~~", text) == ["Add a fee of $12.75", "0.950"]
    assert re.findall(r"<ins>(.*?)</ins>", text) == ["0.900"]


def test_a_redline_by_coverage_has_a_column_for_each(markdown):
    tables = yaml.load(EVERY_RULE.read_text(), yaml.BaseLoader)["tables"] | {"zone": {"North": 1, "South": 1.53}}
    text = markdown(comparison(rateplan.compare(every_rule().plan, every_rule(tables=tables).plan)))
    (row,) = table_under("Changed rates and factors", text)
    for coverage in ("Fire", "Flood cover"):
        shown = [row[f"{coverage}: {measure}"] for measure in ("Current", "Proposed", "Change")]
        assert shown == ["~~1.275~~", "<ins>1.530</ins>", "+20.0%"]


def test_a_redline_by_coverage_keeps_each_number_as_its_manual_prints_it(markdown):
    coverages = yaml.load(EVERY_RULE.read_text(), yaml.BaseLoader)["coverages"]
    coverages["fire"]["tables"]["amount"] = {
        "factors": {100: 0.65, 200: 1, 1000: 3.333},
        "each_additional": {"per": 100, "add": 0.2175},
    }
    coverages["flood cover"]["tables"]["amount"]["100"] = "0.85"
    text = markdown(comparison(rateplan.compare(every_rule().plan, every_rule(coverages=coverages).plan)))
    assert re.findall(r"<ins>(.*?)</ins>", text) == ["0.650", "0.850", "0.2175"]


def test_an_export_with_no_p_values_gets_those_of_the_normal_test(tmp_path, markdown):
    (export := tmp_path / "model.csv").write_text("term,estimate,std_error\n(Intercept),-3,0.1\nzone:B,0.196,0.1\n")
    model = {"coefficients": str(export), "link": "log", "check": "none"}
    build = rateplan.build({"variables": {"zone": {"levels": ["A", "B"], "base": "A"}}, "models": {"claims": model}})
    rows = first_table(markdown(exhibits(build)).split("Coefficients, on the log scale")[1])
    assert [row["p-value"] for row in rows] == ["<0.0001", "0.0500"]


def test_the_path_to_a_table_of_many_levels_stays_short():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"zone": [f"Z{n % 300}" for n in range(3000)], "claims": 1 + random.poisson(2, 3000)})
    model = {"family": "poisson", "response": "claims", "formula": "zone"}
    build = rateplan.build({"variables": {"zone": {}}, "models": {"frequency": model}}, data=data)
    (section,) = (each for each in exhibits(build).sections if each.title == "From coefficients to tables")
    assert len(section.blocks[-1].columns[0].values) == 16


@pytest.mark.parametrize(
    ("example", "message"),
    [({"amuont": 200}, 'Did you mean "amount"'), ({"amount": 9999}, "above the range"), ({"flood": "x"}, '"x"')],
)
def test_a_faulty_example_is_refused(example, message):
    with pytest.raises(InputError, match=message):
        manual(every_rule(documents={"examples": [example]}))


def test_branding_reaches_the_document_and_a_broken_logo_is_refused(document, tmp_path):
    (logo := tmp_path / "logo.png").write_bytes(document.logo.data)
    branding = {"logo": str(logo), "currency": "€", "footer": "Form 12"}
    branded = manual(every_rule(documents=branding))
    assert (branded.logo, branded.currency, branded.footer) == (document.logo, "€", ["Form 12"])
    logo.write_bytes(document.logo.data[:60])
    with pytest.raises(InputError, match="not a readable PNG or JPEG"):
        manual(every_rule(documents=branding))
