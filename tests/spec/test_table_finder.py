"""A table is found among others and among notes, whole, or its range is asked for."""

import random
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import rateplan
from rateplan import InputError

CASE = Path(__file__).parents[2] / "fixtures/cases/tables-side-by-side"
ZONE = "zone,factor\nA,1\nB,1.25\nC,0.9\n"


@pytest.fixture
def load(tmp_path):
    """Rows are given as comma-separated text, and saved as a sheet."""

    def load(content, tables="{zone: t.xlsx}", variables="{zone: , tier: {levels: [plain, gold]}}", more=""):
        workbook = openpyxl.Workbook()
        for line in content.split("\n"):
            workbook.active.append([cell or None for cell in line.split(",")])
        workbook.save(tmp_path / "t.xlsx")
        (tmp_path / "plan.yaml").write_text(f"variables: {variables}\nbase_rate: 100\ntables: {tables}\n{more}")
        return rateplan.load(tmp_path / "plan.yaml")

    return load


def factors(plan, table="zone"):
    return plan.table(table)["factor"].to_dict()


def test_the_case_of_tables_side_by_side():
    assert rateplan.load(CASE / "plan.yaml").rate(CASE / "risks.csv")["premium"].tolist() == [125]


@pytest.mark.parametrize("sheet", ["side", "notes"])
@pytest.mark.parametrize("is_listed", [True, False])
def test_both_of_its_sheets_are_read(sheet, is_listed):
    file = {"file": CASE / "rater.xlsx", "sheet": sheet}
    variables = {"zone": {}, "tier": {"levels": ["plain", "gold"]}} if sheet == "side" else {"zone": {}}
    plan = rateplan.load({"base_rate": 100, "variables": variables, "tables": {"zone": file} if is_listed else file})
    assert factors(plan) == {"A": 1, "B": 1.25}


@pytest.mark.parametrize(
    "content",
    [
        "tier,factor,,zone,factor\nplain,1,,A,1\ngold,0.8,,B,1.25\n,,,C,0.9",
        "zone,factor,,pool,factor\nA,1,,No,1\nB,1.25,,Yes,1.1\nC,0.9",
        "zone,factor,,limit,factor\nA,1,,500,1\nB,1.25,,1000,1.1\nC,0.9,,2000,1.2",
        "zone,factor,tier,factor\nA,1,plain,1\nB,1.25,gold,0.8\nC,0.9",
        "zone,factor\nA,1,,tier,factor\nB,1.25,,plain,1\nC,0.9,,gold,0.8",
        "tier,factor\nplain,1\ngold,0.8\n" + ZONE,
        ZONE + "tier,factor\nplain,1\ngold,0.8",
        ZONE + "\nSwimming pools\npool,factor\nNo,1\nYes,1.1",
        ZONE + "\ntier \\ limit,500,1000\nplain,1,1.1\ngold,0.8,0.9",
        "Table 1: Tier\nlevel,factor\nplain,1\ngold,0.8\n\nTable 2: Zone factors\nlevel,factor\nA,1\nB,1.25\nC,0.9",
        "zone,factor\nA,1\n\n\nB,1.25\n\nC,0.9",
        "zone,factor\n\nA,1\nB,1.25\n\nC,0.9\n\ntier,factor\nplain,1\ngold,0.8",
        "zone,,factor\nA,,1\nB,,1.25\nC,,0.9",
        "zone,Indicated,,Policies,Selected\nA,1,,30,1\nB,1.4,,20,1.25\nC,0.8,,10,0.9",
        ZONE + "\nNotes\n1. Rates apply from 1 May 2027.\n2. See rule 4.",
        ZONE + "Source: the 2026 review",
        ZONE + "\ntable,zone factors\nkeyed by,zone\npage,4",
        "zone,factor,,Notes\nA,1,,Checked\nB,1.25\nC,0.9\n,,,Ask the actuary before changing these.",
        "Notes,,zone,factor\nFiled in May,,A,1\n,,B,1.25\n,,C,0.9\n\nChecked twice",
        "zone,factor,,zone,factor\nA,1,,C,0.9\nB,1.25",
        "Zone\nzone,factor\nA,1\nB,1.25\n\nZone (continued)\nzone,factor\nC,0.9",
        ZONE + "\nzone,tier,factor\nA,plain,1\nA,gold,2",
    ],
)
def test_a_table_is_found_whole(load, content):
    assert factors(load(content)) == {"A": 1, "B": 1.25, "C": 0.9}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"Current\n{ZONE}\nProposed\n{ZONE}", r'`range:` to one of A2:B5 \("Current"\), A8:B11 \("Proposed"\)'),
        ("zone,factor,,zone,factor\nA,1,,A,1\nB,1.2,,B,1.3", "A1:B3 .*, D1:E3"),
        (ZONE + "\nProposed\nlevel,factor\nA,1\nB,1.3\nC,1", "A1:B4 .*, A7:B10"),
        ("HO3\nzone,factor\nA,1\n\nHO4\nzone,factor\nB,1.2", "several tables of zone"),
        ("zone,Current,,county,Proposed\nA,1,,Dane,1\nB,1.2,,Rock,1.3", "`range: A1:B3` or `range: A1:E3`"),
        ("zone,Current,,pool,Factor\nA,1,,No,1\nB,1.2,,Yes,1.3", "`range: A1:B3` or `range: A1:E3`"),
        (",,,Proposed\nzone,Current\nA,1,,1\nB,1.2,,1.3", "which column"),
        ("zone,factor\nA,1\n\nB,ask us\nC,0.9", "`range: A1:B2` or `range: A1:B5`"),
        ("zone,factor\nA,1\nCoast,factor\nC,0.9", "`range: A1:B2` or `range: A1:B4`"),
        ("Territory,2027\nA,1\nB,1.2\n\nRoof,Factor\nTile,1\nShake,2", "none is headed zone"),
        ("zone,factor\nA,1\n\nB,TBD\nC,0.9", '"TBD" is not a number'),
        ("zone,factor\nA,1\nB,1.2\n\nC", "the factor is empty.* `range: A1:B3`"),
        (ZONE + "\nBase rate,480", "may be a note.* `range: A1:B4`"),
        ("tier,factor,,pool,factor\nplain,1,,No,1\ngold,0.8,,Yes,1.1", "none is headed zone.* A1:B3"),
    ],
)
def test_no_table_is_guessed_and_no_row_is_dropped(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_the_range_settles_it(load):
    content = f"Current\n{ZONE}\nProposed\nzone,factor\nA,1\nB,1.5"
    assert factors(load(content, "{zone: {file: t.xlsx, range: 'A8:B10'}}")) == {"A": 1, "B": 1.5}
    assert factors(load(content, "{file: t.xlsx, range: 'A8:B10'}")) == {"A": 1, "B": 1.5}


@pytest.mark.parametrize("footer", ["Edition 01/27", "Page 3", "Page 3 of 12", "Effective January 1 2027", "Rev. 2027"])
def test_a_pages_footer_is_no_level(load, footer):
    assert list(factors(load(f"{ZONE}\n{footer}"))) == ["A", "B", "C"]


def test_rows_that_are_not_offered_are_no_notes(load):
    plan = load("zone,factor\nA,1\n\nB,refer\nC,not offered\n\ntier,factor\nplain,1\ngold,0.8")
    assert list(factors(plan)) == ["A", "B", "C"]


@pytest.mark.parametrize(
    "content",
    [
        "zone,factor\nA,1\ntier,refer\nC,0.9",
        "zone,factor\nA,1\n\ntier,2\nC,0.9",
        "zone,name,factor,policies\nA,Urban,1,30\nC,Rural,0.9,20\n\ntier,Coast,2,40",
        "Company,Acme\nPage,4\nzone,,factor\nA,,1\ntier,,2\nC,,0.9",
    ],
)
def test_a_level_that_is_named_like_a_variable_starts_no_table(load, content):
    assert set(factors(load(content))) == {"A", "tier", "C"}


def test_a_lookup_of_words_keeps_its_last_rows(load):
    more = "lookups: {group: {by: zone, file: t.xlsx}}\nsteps: [{fee: 'if(group == \"South\", 5, 0)'}]"
    plan = load("zone,group\nA,North\n\nTable,South", "{}", more=more)
    assert plan.rate(pd.DataFrame({"zone": ["Table"]}))["premium"].tolist() == [105]


def test_a_lookup_goes_by_its_own_column(load):
    more = "lookups: {fee: {by: zone, file: t.xlsx}}\nsteps: [{fee: fee}]"
    tables = "{zone: {file: t.xlsx, column: factor}}"
    plan = load("zone,factor,,zone,fee\nA,1,,A,5\n\nB,1.25,,B,7", tables, more=more)
    assert plan.rate(pd.DataFrame({"zone": ["B"]}))["premium"].tolist() == [132]


def test_where_picks_the_rows_of_a_plain_table(load):
    content = "Rates\nstate,code,factor\nWI,A,1\nWI,B,1.25\nMN,A,2\nMN,B,3"
    tables = "{zone: {file: t.xlsx, where: state == 'WI', columns: {level: code}}}"
    assert factors(load(content, tables)) == {"A": 1, "B": 1.25}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ZONE + "\npool,factor\nNo,1\nYes,1.1", "the table at A6:B8 .* names no variable"),
        ("pool,factor\nNo,1\nYes,1.1\n\n" + ZONE, "the table at A1:B3 .* names no variable"),
        (ZONE + "\n" + ZONE, "several tables of zone"),
        (ZONE + "\nWind only\ntier,factor\nplain,1\ngold,0.8", "for wind or for every coverage"),
    ],
)
def test_a_whole_workbook_leaves_no_table_out(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content, "t.xlsx", more="coverages: {fire: , wind: }")


def test_a_matrix_is_known_by_its_title(load):
    plan = load(ZONE + "\nZone by tier\n,plain,gold\nA,1,1\nB,1,0.8\nC,1,0.7", "t.xlsx")
    assert list(factors(plan, "zone:tier").values()) == [1, 1, 1, 0.8, 1, 0.7]
    assert len(factors(plan)) == 3


@pytest.mark.parametrize("seed", range(25))
def test_tables_in_columns_of_any_height_with_empty_rows_are_all_read(load, seed):
    chance = random.Random(seed)
    columns = [[], [], []]
    expected = {}
    for name in ("v1", "v2", "v3", "v4", "v5", "v6"):
        expected[name] = {f"{name}L{at}": chance.choice([1, 2, 0.85, 1.25]) for at in range(chance.randint(2, 6))}
        column = chance.choice(columns)
        column += [",,"] * chance.randint(0, 2) + [",,", f"{name} factors,,"] * chance.randint(0, 1)
        column.append(f"{name},Factor,")
        for level, factor in expected[name].items():
            column += [",,"] * (chance.random() < 0.2) + [f"{level},{factor},"]
    rows = range(max(map(len, columns)))
    content = "\n".join(",".join(column[at] if at < len(column) else ",," for column in columns) for at in rows)
    plan = load(content, "t.xlsx", "{v1: , v2: , v3: , v4: , v5: , v6: }")
    assert {name: factors(plan, name) for name in expected} == expected


INLAND = "zone,factor\nA,1\nB,1.2\n"
COASTAL = "Coastal,Factor\nC,1.5\nD,1.8"
UNKNOWN = "{zone: {unknown: A}}"


def premium(plan, **risk):
    return plan.rate(pd.DataFrame([risk]))["premium"][0]


@pytest.mark.parametrize(
    ("content", "variables", "area", "risk"),
    [
        (f"{INLAND}\n{COASTAL}", UNKNOWN, "A1:B7", "C"),
        (f"{INLAND}{COASTAL}", UNKNOWN, "A1:B6", "C"),
        (f"{INLAND}\nCoastal\nCode,Relativity\nC,1.5", UNKNOWN, "A1:B7", "C"),
        (f"{INLAND}\nCoastal\nzone,factor\nC,1.5", UNKNOWN, "A1:B7", "C"),
        (f"{INLAND}*,1.1\n\n{COASTAL}", "{zone: {levels: [A, B, C, D, E]}}", "A1:B8", "C"),
        ("zone,factor\n16,2\n25,1\n\nSeniors,Factor\n65,1.5", "{zone: {bands: table}}", "A1:B6", 70),
        ("zone,factor\n10,1\n20,1.2\n\nLarge,Factor\n40,1.5", "{zone: {range: data, above: flat}}", "A1:B6", 40),
        ("Area,zone,factor\nN,A,1\nN,B,1.2\n\nCoastal,Code,Factor\nN,C,1.5", UNKNOWN, "A1:C6", "C"),
    ],
)
def test_a_group_under_its_own_heading_is_not_left_out(load, content, variables, area, risk):
    with pytest.raises(InputError, match=area):
        load(content, variables=variables)
    assert premium(load(content, f"{{zone: {{file: t.xlsx, range: '{area}'}}}}", variables), zone=risk) == 150


def test_nor_is_a_group_of_a_matrix(load):
    content = "zone,plain,gold\nA,1,1\nB,1,0.8\n\nCoastal,plain,gold\nC,1.5,1.4"
    variables = "{zone: {unknown: A}, tier: }"
    with pytest.raises(InputError, match="A1:C6"):
        load(content, "{'zone:tier': t.xlsx}", variables)
    plan = load(content, "{'zone:tier': {file: t.xlsx, range: 'A1:C6'}}", variables)
    assert premium(plan, zone="C", tier="gold") == 140


@pytest.mark.parametrize(
    "content",
    [
        f"{COASTAL}\n\n{INLAND}",
        f"variable,level,factor\nzone,A,1\n,B,1.2\n\n{COASTAL}",
        "variable,level,factor\nzone,A,1\n,B,1.2\n\nCoastal,level,factor\n,C,1.5\n,D,1.8",
        "zone,factor,,Coastal,Factor\nA,1,,C,1.5\nB,1.2,,D,1.8",
        "zone,factor\nA,1,,C,1.5\nB,1.2,,D,1.8",
    ],
)
def test_nor_is_a_group_above_or_beside(load, content):
    with pytest.raises(InputError, match="may be more of the table"):
        load(content, variables=UNKNOWN)


def test_a_block_that_is_plainly_another_table_is_not_questioned(load):
    tables = "{zone: t.xlsx, roof: {file: t.xlsx, range: 'A5:B7'}}"
    assert premium(load(f"{INLAND}\n{COASTAL}", tables, "{zone: {unknown: A}, roof: }"), zone="B", roof="C") == 180
    assert (
        premium(load(f"{INLAND}\nclass,Factor\nA,2\nC,3".replace("class", "grade"), variables=UNKNOWN), zone="B") == 120
    )
    ages = "zone,factor\n16,2\n25,1\n\nRoof age,Factor\n0,1\n20,1.5"
    assert premium(load(ages, variables="{zone: {bands: table}}"), zone=20) == 200


def test_a_range_does_not_join_the_tables_of_two_variables(load):
    with pytest.raises(InputError, match="is not a number"):
        load(f"{INLAND}\ntier,factor\nplain,1", "{zone: {file: t.xlsx, range: 'A1:B6'}}")


def test_headings_alone_in_their_rows_are_skipped_as_the_error_says(load):
    content = "zone,Factor\nInland\nA,1\nB,1.25\n\nCoastal\nC,0.9"
    with pytest.raises(InputError, match="where: '`Factor` is not missing'"):
        load(content)
    plan = load(content, "{zone: {file: t.xlsx, where: '`Factor` is not missing'}}")
    assert factors(plan) == {"A": 1, "B": 1.25, "C": 0.9}


@pytest.mark.parametrize(
    "content",
    ["zone,A,B,C\nFactor,1,1.25,0.9", "zone,factor\nA,1\nB,1.25\n\nzone (continued),factor\nC,0.9"],
)
@pytest.mark.parametrize("tables", ["t.xlsx", "{zone: t.xlsx}"])
def test_a_table_may_run_across_or_be_continued(load, content, tables):
    assert factors(load(content, tables, "{zone: }")) == {"A": 1, "B": 1.25, "C": 0.9}


@pytest.mark.parametrize("last", ["65 & over", "65 and up", "65 or older", "65 plus"])
def test_bands_as_manuals_word_them(load, last):
    plan = load(f"zone,factor\n24 and younger,2\n25-64,1\n{last},1.5", variables="{zone: {bands: table}}")
    assert [premium(plan, zone=age) for age in (24, 25, 64, 65)] == [200, 100, 100, 150]


def test_two_stacks_of_one_variable_are_not_both_read(load):
    stack = "variable,level,factor\nzone,A,1\nzone,B,1.2\n"
    with pytest.raises(InputError, match="several tables of zone"):
        load(f"{stack}\n{stack}", "t.xlsx", "{zone: }")


def test_a_nameless_block_below_a_stack_is_named_by_its_range(load):
    with pytest.raises(InputError, match=r"the table at A5:B7 .* names no variable"):
        load(f"variable,level,factor\nzone,A,1\n,B,1.2\n\n{COASTAL}", "t.xlsx", UNKNOWN)
