"""An import is proved by default. Even unverified, it is read rightly or refused for its cause."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from importers.export_cases import EXPORTS, build, model_of, worst_error
from openpyxl import Workbook
from typer.testing import CliRunner

import rateplan
from rateplan import InputError
from rateplan.cli import app

CASES = EXPORTS.parent / "cases"
PRINTOUTS = EXPORTS.parent / "printouts"
ZONE = {"zone": {"levels": ["A", "B", "C"]}}
PRINTED = ZONE | {"alarm": {"levels": ["No", "Yes"]}, "age": {"range": [0, 60]}}
pytestmark = pytest.mark.filterwarnings("ignore")


def spec(coefficients, variables=ZONE, **model):
    return {
        "variables": variables,
        "models": {"m": {"coefficients": coefficients, "link": "log", "check": "none"} | model},
    }


def rates(spec, **columns):
    return rateplan.load(spec).rate(pd.DataFrame(columns), indicated=True)["premium"].tolist()


def refused(spec, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        rateplan.build(spec)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="model.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "case",
    [
        "mgcv-offset-curve",
        "sas-power",
        "pmml-outliers",
        "r-markdown-prefix",
        "factors-with-intervals",
        "stacked-relativities",
    ],
)
def test_a_case_is_rated_rightly(case):
    result = rateplan.load(CASES / case / "plan.yaml").rate(CASES / case / "risks.csv", indicated=True)
    assert result["premium"].tolist() == pytest.approx(result["expected"].astype(float).tolist(), rel=1e-4)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("r-exponentiated", "`exponentiated: true`"),
        ("r-two-summaries", "it prints 2 models"),
        ("r-offset-by-name", "offset in policy_mod"),
        ("glmnet-path", "a path of penalties"),
        ("pmml-default-bin", 'defaultValue="A"'),
        ("offset-not-logged", "offset in exposure with no log"),
    ],
)
def test_a_case_is_refused(case, cause):
    refused(CASES / case / "plan.yaml", cause)


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (EXPORTS / "r-cat-x-cat/tidy.csv", 'write.csv(risks, "scored.csv")'),
        (EXPORTS / "statsmodels-patsy-interactions/params.csv", "results.predict(risks)"),
        (EXPORTS / "glum-formula/coef_table.csv", "In glum"),
        (EXPORTS / "h2o-interactions/coefficients_table.csv", "as_data_frame()"),
        (EXPORTS / "sas-reconstructed-glm-coding/RECONSTRUCTED_listing.txt", "proc plm"),
        (EXPORTS / "sklearn-onehot-drop-first/coef.csv", "pipeline.predict"),
        (EXPORTS / "pmml/spark.pmml", "In PMML"),
        (EXPORTS / "textbook/table-08.csv", "In R"),
        (PRINTOUTS / "lasso.txt", "newoffset = 0"),
    ],
)
def test_without_a_check_the_build_stops_with_the_tools_own_lines(path, line):
    with pytest.raises(InputError, match=rf"(?s){re.escape(line)}.*`check: scored.csv`.*`check: none`"):
        build(path, check=None)


def test_the_terminal_and_the_exhibits_say_that_an_import_is_unverified(tmp_path):
    result = CliRunner().invoke(
        app, ["build", str(CASES / "sas-power/plan.yaml"), "-o", str(tmp_path), "--only", "exhibits"]
    )
    assert "unverified" in result.output
    assert "unverified" in (tmp_path / "exhibits.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "column", "cause", "stated"),
    [
        ("lasso.txt", "lasso", None, {}),
        ("hidden_formula.txt", "plain", "`formula = f`, which hides any offset", {"exposure": "exposure"}),
        ("intervals.txt", "plain", "`exponentiated: true`", {"exponentiated": True}),
        ("all_exponentiated.csv", "plain", "`exponentiated: true`", {"exponentiated": True}),
        ("reversed.txt", "plain", "zone is reordered in the formula", {"order": {"zone": ["C", "B", "A"]}}),
    ],
)
def test_rs_own_output_gives_its_predictions_once_the_missing_fact_is_stated(name, column, cause, stated):
    if cause:
        refused(spec(PRINTOUTS / name, PRINTED), cause)
    plan = rateplan.load(spec(PRINTOUTS / name, PRINTED, **stated))
    assert worst_error(plan, pd.read_csv(PRINTOUTS / "risks.csv"), column) < 1e-4


@pytest.mark.parametrize(("name", "cause"), [("smooth.txt", "smooth terms"), ("lasso_path.txt", "path of 2 penalties")])
def test_rs_output_that_is_not_one_glm_is_refused(name, cause):
    refused(spec(PRINTOUTS / name, PRINTED), cause)


@pytest.mark.parametrize("prefix", ["## ", "#> ", "    ## ", "# ", "    "])
@pytest.mark.parametrize("path", [EXPORTS / "r-cat-x-cat/print_model.txt", PRINTOUTS / "lasso.txt"])
def test_output_behind_a_prefix_reads_the_same(prefix, path, saved):
    text = "".join(prefix + line for line in path.read_text(encoding="utf-8").splitlines(keepends=True))
    text = f"```\n{text}```\n\nplot(fit)\n" if prefix.strip() in ("##", "#>") else text
    assert model_of(build(saved(text), PRINTED)).terms == model_of(build(path, PRINTED)).terms


H2O_IN_R = """    family link regularization
1  poisson  log           None

Coefficients: glm coefficients
      names coefficients standardized_coefficients
1 Intercept    -2.000000                 -1.000000
2    zone.B     0.100000                  0.100000
3    zone.C     0.200000                  0.200000
"""


def test_h2os_printout_gives_its_link_unless_it_leaves_rows_out(saved):
    whole = {"variables": ZONE, "models": {"m": {"coefficients": saved(H2O_IN_R), "check": "none"}}}
    assert rates(whole, zone=["C"]) == pytest.approx([math.exp(-1.8)])
    refused(spec(saved(H2O_IN_R + "\n---\n")), "leaves rows out")


def test_one_penalty_of_a_path_may_be_chosen():
    path = CASES / "glmnet-path"
    variables = {"zone": {"levels": [1, 2, 3, 4]}, "con": {"levels": ["Frame", "Masonry", "Steel"]}}
    chosen = spec(path / "gnpath.csv", variables | {"aoi": {"range": [1, 100]}}, columns={"estimate": "s20"})
    column = pd.read_csv(path / "gnpath.csv", index_col=0)["s20"]
    assert rates(chosen, zone=[2], con=["Frame"], aoi=[1]) == pytest.approx([math.exp(column.iloc[:2].sum())])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("term,estimate,estimate_sev\n(Intercept),-2,7\nzoneB,0.1,0.2\nzoneC,0.1,0.2", "columns: {estimate:"),
        ("term,coef,Estimate\n(Intercept),-2,7\nzoneB,0.1,0.2\nzoneC,0.1,0.2", "several columns"),
        (",0,1\nIntercept,-2,7\nzoneB,0.1,0.2\nzoneC,0.1,0.2", "several columns"),
        ("term,coef,relativity\n(Intercept),-2,\nzoneB,0.100,1.105\nzoneC,0.200,1.150", "1.150 is not the exp"),
        ("peril,term,estimate\nfire,(Intercept),-2\nfire,zoneB,1\nwind,(Intercept),-3", 'peril == "fire"'),
        ("term,estimate\n(Intercept),-2\nzoneB,1\nzoneC,1\n---,\nterm,estimate\n(Intercept),-3", "a second table"),
        ("  Estimate\n(Intercept) -2\nzoneB 1\nzoneC 1\n\n  Estimate\n(Intercept) -3\n", "several tables"),
        ("(Intercept) zoneB zoneC\n         -2   0.1   0.2\n\n(Intercept)\n         -3\n", "several tables"),
        ("term,estimate\n(Intercept),500\nzoneB,3.1\nzoneC,7.5", "`exponentiated: true`"),
        ("variable,level,relativity\nzone,A,1\nzone,B,1.2\nzone,C,0.8", "no intercept or base rate"),
        ("variable,level,relativity\nBase rate,,100\nzone,A,0%\nzone,B,20%\nzone,C,5%", "a factor or a change"),
        ("term,estimate\n(Intercept),500\nzoneB,1.2\nzoneC,0.000", "`exponentiated: true`"),
        ("variable,level,relativity\nBase rate,,100\nzone,B,1.2\nzone,C,n/a", "no factor for zone C"),
        ("term,estimate\n(Intercept),-2", "there is no row for zone"),
    ],
)
def test_a_table_with_two_readings_is_refused(text, cause, saved):
    refused(spec(saved(text)), cause)


def test_a_variable_without_rows_may_be_rated_by_another_part_or_be_meant_so(saved):
    path = saved("term,estimate\n(Intercept),-2")
    assert rates(spec(path, complete=True), zone=["B"]) == pytest.approx([math.exp(-2)])
    assert rates(spec(path) | {"tables": {"zone": {"A": 1, "B": 2, "C": 3}}}, zone=["B"]) == pytest.approx(
        [2 / math.e**2]
    )


STACKED = {
    "usual titles": ("Factor,Level,Relativity\nBase rate,,100\nzone,A,1\nzone,B,1.2\nzone,C,0.8", {}),
    "a name over its levels": ("Variable;Band;Factor\nBase;All;100\nzone;A;1,0\n;B;1,2\n;C;0,8", {}),
    "levels called values": ("feature,value,multiplier\nIntercept,,100\nzone,B,1.2\nzone,C,0.8", {}),
    "with intervals": (
        "term,relativity,relativity_lower,relativity_upper\nconst,100,9,999\nzoneB,1.2,1,2\nzoneC,0.8,0.1,1",
        {},
    ),
    "stated titles": (
        "Tariff 2027\n\nkey,pick,was,now\nIntercept,Intercept,90,100\nzone,A,1,1\nzone,B,1.1,1.2\nzone,C,0.9,0.8",
        {"columns": {"variable": "key", "level": "pick", "estimate": "now"}, "exponentiated": True},
    ),
    "one of several models": (
        "peril,term,relativity\nwind,(Intercept),7\nwind,zoneB,2\nfire,(Intercept),100\nfire,zoneB,1.2\nfire,zoneC,0.8",
        {"where": 'peril == "fire"'},
    ),
    "as R prints it": (
        "#>   risk_factor       level est_m\n#> 1 (Intercept) (Intercept) 100.0\n#> 2        zone           A   1.0\n"
        "#> 3        zone           B   1.2\n#> 4        zone           C   0.8\n",
        {"exponentiated": True},
    ),
}


@pytest.mark.parametrize("layout", STACKED)
def test_one_file_of_relativities_is_a_model(layout, saved):
    text, stated = STACKED[layout]
    assert rates(spec(saved(text, "model.csv"), **stated), zone=["A", "B", "C"]) == pytest.approx([100, 120, 80])


def test_stacked_relativities_may_hold_amounts_bands_and_interactions():
    rows = [
        ("(Intercept)", None, 100),
        ("zone", "B", 1.2),
        ("zone", "C", 0.8),
        ("age", None, 1.01),
        ("size", "[10,20)", 2),
        ("zone:size", "B:[10,20)", 1.5),
        ("zone x size", "C x [10,20)", 0.5),
    ]
    variables = ZONE | {"age": {"range": [0, 9]}, "size": {"bands": [0, 10]}}
    stacked = spec(pd.DataFrame(rows, columns=["variable", "level", "relativity"]), variables)
    assert rates(stacked, zone=["B", "C"], age=[1, 0], size=[10, 15]) == pytest.approx([363.6, 80])


def test_relativities_alone_take_the_specs_base_rate(saved):
    stacked = spec(saved("variable,level,relativity\nzone,A,1\nzone,B,1.2\nzone,C,0.8")) | {"base_rate": 50}
    assert rateplan.load(stacked).rate(pd.DataFrame({"zone": ["B"]}))["premium"].tolist() == [60]


def test_a_range_picks_one_of_two_models_on_a_sheet(tmp_path):
    book = Workbook()
    for row in [["term", "relativity"], ["Intercept", 100], ["zoneB", 1.2], ["zoneC", 0.8]]:
        book.active.append([row[0], row[1] if row[0] == "term" else 3, None, *row])
    book.save(tmp_path / "models.xlsx")
    refused(spec(tmp_path / "models.xlsx"), "`range`")
    assert rates(spec(tmp_path / "models.xlsx", sheet="Sheet", range="D1:E4"), zone=["B"]) == pytest.approx([120])


def with_offset(offset):
    text = (PRINTOUTS / "hidden_formula.txt").read_text(encoding="utf-8")
    return text.replace("formula = f", f"formula = claims ~ zone + alarm + age + offset({offset})")


@pytest.mark.parametrize(
    ("offset", "stated"),
    [
        ("log(Earned_Exposure)", {}),
        ("log(d$days/365.25)", {}),
        ("log_expo", {}),
        ("log(Holders)", {"exposure": "Holders"}),
        ("off", {"derived": {"off": "log(exposure)"}}),
    ],
)
def test_an_offset_that_is_plainly_the_exposure_is_left_out(offset, stated, saved):
    plan = rateplan.load(spec(saved(with_offset(offset)), PRINTED, **stated))
    assert worst_error(plan, pd.read_csv(PRINTOUTS / "risks.csv"), "plain") < 1e-4


@pytest.mark.parametrize(
    ("offset", "stated", "cause"),
    [
        ("log(term_adj)", {}, "add `exposure: term_adj`"),
        ("log(exposure/1000)", {}, "`offset_curve: log(exposure)`"),
        ("log(exposure) + log(years)", {}, "offset in years"),
        ("w", {"exposure": "w"}, "with no log"),
        ("exposure", {"exposure": "exposure"}, "with no log"),
    ],
)
def test_any_other_offset_is_refused(offset, stated, cause, saved):
    refused(spec(saved(with_offset(offset)), PRINTED, **stated), cause)


def test_named_levels_in_sum_contrasts_need_their_order(saved):
    path = saved("term,estimate\n(Intercept),-2\nzone1,0.1\nzone2,0.3")
    refused(spec(path, contrasts={"zone": "sum"}), "`order: {zone: [...]}`")
    ordered = spec(path, contrasts={"zone": "sum"}, order={"zone": ["C", "A", "B"]})
    assert rates(ordered, zone=["A", "B", "C"]) == pytest.approx(np.exp([-1.7, -2.4, -1.9]))


GENMOD = """The GENMOD Procedure
Link Function    Log
Parameter        DF    Estimate     Error     Limits     Chi-Square    Pr > ChiSq
Intercept         1     -2.0000    0.1000   -2.2000   -1.8000   400.00   <.0001
zone       A      1      0.3000    0.1000    0.1000    0.5000     9.00   0.0027
zone       B      1      0.1000    0.1000   -0.1000    0.3000     1.00   0.3173
zone       C      0      0.0000    0.0000    0.0000    0.0000      .      .
scale             1      0.0200    0.0100    0.0000    0.0400     4.00   0.0455
Scale             0      1.0000    0.0000    1.0000    1.0000
"""
HPGENSELECT = """The HPGENSELECT Procedure
Link Function    Log
Columns in X       5
                                Standard
Parameter    DF     Estimate       Error    Chi-Square    Pr > ChiSq
Intercept     1    -2.000000    0.100000      400.0000        <.0001
zone A        1     0.300000    0.100000        9.0000        0.0027
zone B        1     0.100000    0.100000        1.0000        0.3173
zone C        0            0           .         .             .
scale         1     0.020000    0.010000        4.0000        0.0455
"""
TWEEDIE = "Dispersion    1     5.200000    0.700000         .             .\nPower  1  1.420000  0.060000  .  .\n"
HPGENSELECT_TABLE = """Effect,zone,Parameter,DF,Estimate,StdErr,ChiSq,ProbChiSq
Intercept,,Intercept,1,-2.0000,0.1,400,<.0001
zone,A,zone A,1,0.3,0.1,9,0.0027
zone,B,zone B,1,0.1,0.1,1,0.3173
zone,C,zone C,0,0,.,.,.
scale,,scale,1,0.02,0.01,4,0.0455
Dispersion,,Dispersion,1,5.2,0.7,.,.
Power,,Power,1,1.42,0.06,.,.
"""
WITH_SCALE = ZONE | {"scale": {"range": [0, 10]}}


@pytest.mark.parametrize("text", [GENMOD, HPGENSELECT, HPGENSELECT + TWEEDIE, HPGENSELECT_TABLE], ids=range(4))
def test_sas_keeps_a_covariate_named_scale_and_leaves_its_own_out(text, saved):
    assert rates(spec(saved(text), WITH_SCALE), zone=["A", "C"], scale=[0, 10]) == pytest.approx(np.exp([-1.7, -1.8]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GENMOD + "Analysis Of Maximum Likelihood Zero Inflation Parameter Estimates\n", "Zero Inflation"),
        (f"peril=fire\n{GENMOD}peril=wind\n{GENMOD}", "2 models, or BY groups"),
        (GENMOD + "Parameter  Estimate  Error  Limits  Z  Pr > |Z|\n", "a GEE fit"),
        (HPGENSELECT.replace("HPGENSELECT", "LOGISTIC"), "PROC LOGISTIC"),
        (HPGENSELECT[: HPGENSELECT.index("scale")], "at least 5 coefficients"),
    ],
    ids=range(5),
)
def test_a_sas_listing_that_is_not_one_whole_glm_is_refused(text, cause, saved):
    refused(spec(saved(text), WITH_SCALE), cause)


PMML = """<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">
<GeneralRegressionModel functionName="regression" modelType="generalizedLinear" linkFunction="log" {model}>
<MiningSchema><MiningField name="age" {field}/></MiningSchema>{more}
<ParameterList><Parameter name="p0"/><Parameter name="p1"/></ParameterList>
<PPMatrix><PPCell parameterName="p1" predictorName="age" value="1"/></PPMatrix>
<ParamMatrix><PCell parameterName="p0" beta="-2.000"/><PCell parameterName="p1" beta="0.010"/></ParamMatrix>
</GeneralRegressionModel></PMML>"""


def pmml(saved, model="", field="", more=""):
    return spec(saved(PMML.format(model=model, field=field, more=more)), {"age": {"range": [0, 60]}})


def test_pmml_that_changes_nothing_is_read(saved):
    target = '<Targets><Target field="y" rescaleFactor="1" rescaleConstant="0.0"/></Targets>'
    harmless = pmml(saved, 'trialsValue="1"', 'missingValueReplacement="30"', target)
    assert rates(harmless, age=[10]) == pytest.approx([math.exp(-1.9)])


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"model": 'trialsValue="5"'}, 'trialsValue="5"'),
        ({"model": 'x-discount="0.9"'}, 'x-discount="0.9"'),
        ({"field": 'outliers="asMissingValues" highValue="40"'}, "replaces outliers"),
        ({"field": 'invalidValueTreatment="asMissing" missingValueReplacement="30"'}, "invalid values"),
        ({"more": '<Targets><Target field="y" max="0.2"/></Targets>'}, 'max="0.2"'),
        ({"more": '<Targets><Target field="y" rescaleFactor="2"/></Targets>'}, 'rescaleFactor="2"'),
        ({"more": '<Output><OutputField name="o" feature="transformedValue"/></Output>'}, "transformedValue"),
        ({"more": "<BaseCumHazardTables/>"}, "the element BaseCumHazardTables"),
        (
            {
                "more": '<LocalTransformations><DerivedField name="l"><Apply function="ln" defaultValue="0">'
                '<FieldRef field="age"/></Apply></DerivedField></LocalTransformations>'
            },
            'defaultValue="0"',
        ),
    ],
)
def test_pmml_that_is_not_known_to_be_harmless_is_refused(part, cause, saved):
    refused(pmml(saved, **part), cause)


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(13)
    count = 6000
    rows = pd.DataFrame({"zone": random.choice(["A", "B", "C"], count), "held": random.uniform(0.2, 1, count)})
    rows["mod"] = random.choice([0.8, 1.25], count)
    frequency = 0.3 * rows.zone.map({"A": 1, "B": 1.6, "C": 0.7})
    rows["claims"] = random.poisson(rows.held * frequency * random.gamma(2, 0.5, count))
    return rows.assign(losses=rows.claims * random.gamma(1, 1000, count))


@pytest.mark.parametrize("form", ["summary", "as_csv", "params"])
def test_a_negative_binomials_alpha_is_no_coefficient(data, form, saved):
    results = smf.negativebinomial("claims ~ zone", data, exposure=data.held).fit(disp=0)
    texts = {"summary": str(results.summary()), "as_csv": results.summary().as_csv(), "params": results.params.to_csv()}
    risks = {"zone": ["A", "B", "C"]}
    assert rates(spec(saved(texts[form])), **risks) == pytest.approx(results.predict(pd.DataFrame(risks)), rel=2e-4)


def poisson(data, **options):
    return smf.glm("claims ~ zone", data, family=sm.families.Poisson(), **options).fit()


def test_a_live_exposure_must_be_a_column_without_rating_factors(data):
    results = poisson(data, exposure=data.held)
    premiums = rateplan.from_model(results).rate(data, indicated=True)["premium"]
    np.testing.assert_allclose(premiums, results.fittedvalues / data.held)
    adjusted = data.assign(adjusted=data.held * data["mod"])
    for results in (
        poisson(data, exposure=adjusted.adjusted),
        poisson(adjusted, exposure=adjusted.adjusted),
        poisson(data, offset=data.held),
        sm.GLM(data.claims, np.ones(len(data)), sm.families.Poisson(), offset=np.log(data["mod"])).fit(),
    ):
        with pytest.raises(InputError, match="the model has an offset in"):
            rateplan.from_model(results)


def test_results_without_their_data_get_a_message(data):
    results = poisson(data)
    results.remove_data()
    with pytest.raises(InputError, match="remove_data=True"):
        rateplan.from_model(results)


def on_data(data, outcome, intercept, b, c):
    factors = pd.DataFrame({"term": ["Intercept", "zoneB", "zoneC"], "relativity": [intercept, b, c]})
    return rateplan.build(spec(factors) | {"data": {"file": data, "exposure": "held", outcome: outcome}})


@pytest.mark.parametrize(("outcome", "level"), [("claims", 0.3), ("losses", 300)])
def test_a_gross_misfit_to_the_data_heads_the_plan_checks(data, outcome, level):
    assert "misfit" not in set(on_data(data, outcome, level, 1.6, 0.7).checks["check"])
    first = on_data(data, outcome, level * math.e, 1.6, 0.7).checks.iloc[0]
    assert (first["check"], first["table"]) == ("misfit", "base rate")
    assert float(re.search(r"has ([\d.]+) times", first["message"])[1]) == pytest.approx(1 / math.e, rel=0.1)
    first = on_data(data, outcome, level, 0.7, 1.6).checks.iloc[0]
    assert (first["check"], first["table"]) == ("misfit", "zone")


def test_thin_data_shows_no_misfit(data):
    for start in range(0, 400, 40):
        assert "misfit" not in set(on_data(data[start : start + 40], "losses", 300, 1.6, 0.7).checks["check"])


def test_a_misfit_reaches_the_documents(data, tmp_path):
    rateplan.write(on_data(data, "claims", 3, 0.7, 1.6), tmp_path, ["exhibits", "review"])
    assert "times the claims that" in Path(tmp_path / "exhibits.md").read_text(encoding="utf-8")
    assert "the data contradicts" in Path(tmp_path / "review.html").read_text(encoding="utf-8")


def r_summary(formula, family="poisson"):
    return (
        f"Call:\nglm(formula = {formula}, family = {family}, data = d)\n\nCoefficients:\n"
        "            Estimate Std. Error z value Pr(>|z|)\n(Intercept) -2.00000 0.1 -20 0.001\n"
        "zoneB 0.20000 0.1 2 0.04\nzoneC 0.40000 0.1 4 0.001\n\n"
        "    Null deviance: 120 on 99 degrees of freedom\nResidual deviance: 100 on 97 degrees of freedom\n"
    )


@pytest.mark.parametrize("family", ['Gamma("log")', "gaussian"])
@pytest.mark.parametrize("response", ["log(losses)", "sqrt(losses)", "I(log(losses + 1))"])
def test_a_model_of_logs_or_roots_gives_no_rates(saved, response, family):
    refused(spec(saved(r_summary(f"{response} ~ zone", family))), f"its response is {response}")


def test_nor_does_it_from_statsmodels(saved):
    data = pd.DataFrame({"zone": list("ABC") * 4, "losses": np.arange(100.0, 1300, 100)})
    results = smf.glm("np.log(losses) ~ zone", data, family=sm.families.Gamma(sm.families.links.Log())).fit()
    refused(spec(saved(str(results.summary()))), "its response is np.log(losses)")
    with pytest.raises(InputError, match="its response is"):
        rateplan.from_model(results)


def test_the_thousands_of_an_amount_are_not_lost_with_the_exposure(saved):
    file = saved(r_summary("claims ~ zone + offset(log(aoi * exposure/1000))"))
    variables = ZONE | {"aoi": {"range": [50_000, 500_000]}}
    refused(spec(file, variables, exposure="exposure"), "`offset_curve: log(amount / 1000)`")
    stated = spec(file, variables, offset_curve="log(aoi / 1000)")
    assert rates(stated, zone=["A"], aoi=[200_000]) == pytest.approx([200 * math.exp(-2)])
    per_hundred = saved(r_summary("claims ~ zone + offset(log(payroll/100))"))
    refused(spec(per_hundred, exposure="payroll"), "`offset_curve: log(payroll)`")
    stated = spec(per_hundred, exposure="payroll", offset_curve="log(payroll)")
    assert rates(stated, zone=["A"]) == pytest.approx([math.exp(-2)])


@pytest.mark.parametrize("offset", ["log10(exposure)", "log(exposure + 1)", "2 * log(exposure)"])
def test_another_function_of_the_exposure_is_named_as_the_cause(saved, offset):
    refused(spec(saved(r_summary(f"claims ~ zone + offset({offset})"))), "is not log(exposure)")


@pytest.mark.parametrize(
    "text",
    [
        "Intercept   -2.0\nzone[T.B]    0.2\nzone[T.C]    0.4\ndtype: float64\n",
        "Table: Frequency\n\n|term        | estimate|\n|:-----------|--------:|\n|(Intercept) | -2.0|\n"
        "|zoneB | 0.2|\n|zoneC | 0.4|\n",
        "|   | Coef. | P>|z| |\n|:--|---:|---:|\n| Intercept | -2 | 0 |\n| zone[T.B] | 0.2 | 0 |\n"
        "| zone[T.C] | 0.4 | 0 |\n",
    ],
)
def test_a_printed_series_or_a_markdown_table_is_read_once(saved, text):
    assert rates(spec(saved(text)), zone=["A", "C"]) == pytest.approx([math.exp(-2), math.exp(-1.6)])
    refused(spec(saved(f"{text}\n{text}")), "several tables")


def test_a_series_that_pandas_shortened_is_refused(saved):
    refused(spec(saved(str(pd.Series(np.arange(100.0)).add_prefix("zone")))), "leaves rows out")


def test_intervals_alone_are_named_as_the_cause(saved):
    refused(
        spec(saved("            2.5 % 97.5 %\n(Intercept) -2.2 -1.8\nzoneB 0.1 0.3\n")), "intervals and no estimates"
    )
