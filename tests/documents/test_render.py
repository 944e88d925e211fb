import csv
import html
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rateplan.documents import formats as f
from rateplan.documents.drawing import svg
from rateplan.documents.excerpts import with_excerpts
from rateplan.documents.render import WRITERS, write_document
from rateplan.documents.view import Chart, Column, Document, PrintedTable, Section, Series
from rateplan.errors import InputError

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run(*command):
    return subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120).stdout


@pytest.fixture(scope="module")
def written(document, tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    for suffix in WRITERS:
        write_document(document, folder / f"manual{suffix}")
    return folder


def contents(tag, page):
    return [html.unescape(text) for text in re.findall(rf"<{tag}(?: [^>]*)?>([^<]*)</{tag}>", page)]


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_same_document_gives_the_same_bytes(document, written, tmp_path, suffix):
    svg.cache_clear()
    write_document(document, tmp_path / f"manual{suffix}")
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert path.read_bytes() == (written / path.relative_to(tmp_path)).read_bytes()


@pytest.mark.parametrize("tag", ["p", "li", "td"])
def test_text_stays_text_in_markdown_and_html(written, awkward, tag):
    assert set(awkward) <= set(contents(tag, MARKDOWN.render((written / "manual.md").read_text("utf-8"))))
    assert set(awkward) <= set(contents(tag, (written / "manual.html").read_text("utf-8")))


@given(st.text("ab1 \\`*_[]()<>|&#$~!:;.-+=/", min_size=1, max_size=8).map(str.strip).filter(bool))
def test_any_label_survives_markdown(tmp_path_factory, label):
    path = tmp_path_factory.mktemp("label") / "a.md"
    write_document(Document("T", [Section("S", [label, PrintedTable([Column("Level", [label])])])]), path)
    page = MARKDOWN.render(path.read_text("utf-8"))
    assert contents("td", page) == [label] == contents("p", page)[-1:]


def test_markdown_links_to_pictures_that_exist(written):
    links = re.findall(r'<img src="([^"]+)"', MARKDOWN.render((written / "manual.md").read_text("utf-8")))
    assert len(links) == 6
    assert all((written / link).is_file() for link in links)


def test_a_workbook_holds_printed_numbers_and_no_formulas(written, awkward):
    workbook = openpyxl.load_workbook(written / "manual.xlsx")
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert set(awkward) <= {cell.value for cell in cells}
    sheet = workbook["Table 1 Occupancy"]
    assert [cell.value for cell in sheet[8]][:5] == ["Retail", 3100, 1.2, 1.235, 0.235]
    assert (sheet["C8"].font.strike, sheet["D8"].font.underline, sheet.freeze_panes) == (True, "single", "A7")


def test_an_excel_chart_takes_its_intervals_from_the_data_sheet(written):
    workbook = openpyxl.load_workbook(written / "manual.xlsx")
    with zipfile.ZipFile(written / "manual.xlsx") as package:
        chart = ElementTree.fromstring(package.read("xl/charts/chart3.xml"))
    cells = workbook["Chart data"][chart.find(".//{*}plus//{*}f").text.split("!")[1].replace("$", "")]
    assert [cell.value for (cell,) in cells] == pytest.approx([0.1, 0.12345, 0.08, 0.161])


def test_every_contents_link_leads_to_a_sheet(written):
    workbook = openpyxl.load_workbook(written / "manual.xlsx")
    targets = [cell.hyperlink.location for cell in workbook["Contents"]["A"] if cell.hyperlink]
    assert [target[1:-4].replace("''", "'") for target in targets] == workbook.sheetnames[1:-1]


@needs("soffice")
def test_a_spreadsheet_shows_what_the_other_formats_print(tmp_path):
    formats = [f.NUMBER, f.COUNT, f.FACTOR, f.MONEY, f.money(0, signed=True), f.SHARE, f.CHANGE, f.P_VALUE]
    values = [0, 0.00004, 0.0125, 2.675, 1234567.891, -0.5]
    table = PrintedTable(
        [Column(str(at), values, format) for at, format in enumerate(formats[:-1])]
        + [Column("p", np.abs(values), f.P_VALUE)]
    )
    write_document(Document("T", [Section("S", [table])], currency="kr "), tmp_path / "t.xlsx")
    as_shown = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true,false,false,2"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    run("soffice", profile, "--headless", "--convert-to", as_shown, "--outdir", tmp_path, tmp_path / "t.xlsx")
    shown = list(csv.reader(next(tmp_path.glob("*.csv")).read_text("utf-8").splitlines()))[3:]
    for at, column in enumerate(table.columns):
        assert [row[at] for row in shown] == [column.format.show(value, "kr ") for value in column.values]


@needs("pdftotext")
def test_a_pdf_keeps_text_and_carries_its_facts_on_every_page(written, awkward):
    _, *pages, _ = run("pdftotext", "-layout", written / "manual.pdf", "-").split("\f")
    for number, page in enumerate(pages, 2):
        assert all(fact in page for fact in ("Example & Mutual", "Edition 2027-07", f"Page {number} of"))
    assert [label for label in awkward if label not in "".join(pages)] == []


@needs("pdftotext")
@pytest.mark.parametrize(("rows", "columns"), [(600, 1), (70, 40)])
def test_long_and_wide_tables_lose_no_number_in_a_pdf(tmp_path, rows, columns):
    numbers = np.arange(rows * columns).reshape(columns, rows) / 1000 + 1
    factors = [Column("Factor", each, f.FACTOR) for each in numbers]
    table = PrintedTable([Column("Zone", [f"Z{row}" for row in range(rows)]), *factors])
    write_document(Document("T", [Section("S", [table])]), tmp_path / "t.pdf")
    pages = run("pdftotext", "-layout", tmp_path / "t.pdf", "-").split("\f")[2:-1]
    assert sorted(re.findall(r"\d\.\d{3}", "".join(pages))) == [f"{n:.3f}" for n in numbers.ravel()]
    assert all("Zone" in page for page in pages)


@needs("pdftotext")
@pytest.mark.parametrize(
    ("rows", "label"), [(45, "Z"), (130, "Z"), (2100, "Z"), (2100, "Town of many words " * 6 + "Z")]
)
def test_each_figure_of_a_long_table_stands_in_its_own_row_of_a_pdf(tmp_path, rows, label):
    numbers = np.random.default_rng(1).lognormal(0, 0.9, (6, rows)).round(3)
    numbers[2, ::7] = np.nan
    marks = {"flagged": numbers[0] > 3, "inserted": numbers[0] < 0.3}
    factors = [Column("Factor", each, f.FACTOR, marks if at == 0 else {}) for at, each in enumerate(numbers)]
    keys = Column("Zone", [f"Z{row} {label[:-1]}".strip() for row in range(rows)])
    table = PrintedTable([keys, *factors], marks={"base": np.arange(rows) == 8})
    write_document(Document("T", [Section("S", [table])]), tmp_path / "t.pdf")
    text = run("pdftotext", "-layout", tmp_path / "t.pdf", "-")
    shown = {int(row): re.findall(r"\d+\.\d{3}", rest) for row, rest in re.findall(r"Z(\d+)([^Z\n]*)", text)}
    assert shown == {row: [f"{n:.3f}" for n in numbers[:, row] if not np.isnan(n)] for row in range(rows)}


@needs("pdftotext")
def test_a_company_table_template_reads_plain_rows(tmp_path):
    rows = "part.panels.first().rows.map(row => row.map(((words, marks, fill)) => words).join(`=`.text))"
    (tmp_path / "table.typ.j2").write_text(f"#let rate-table(part) = list(..{rows})\n")
    table = PrintedTable([Column("Zone", [f"Z{row}" for row in range(30)]), Column("Factor", range(30), f.FACTOR)])
    write_document(Document("T", [Section("S", [table])]), tmp_path / "t.pdf", templates=tmp_path)
    assert "Z29=29.000" in run("pdftotext", tmp_path / "t.pdf", "-")


def test_the_pages_of_an_exhibit_show_the_start_of_a_huge_table_and_its_total(tmp_path):
    table = PrintedTable([Column("Zone", [*range(6000), "All"])], total=True)
    document = with_excerpts(Document("T", [Section("S", sections=[Section("U", [table])])]), "t.xlsx")
    write_document(document, tmp_path / "t.md")
    text = (tmp_path / "t.md").read_text("utf-8")
    assert "| 299 |\n| **All** |\n\nThese are the first 300 rows of 6,001. All are in t.xlsx." in text


@pytest.mark.parametrize("code", [0x2B820, 0xF1234])
def test_a_letter_that_no_font_has_stops_the_pdf(tmp_path, code):
    with pytest.raises(InputError, match=rf"no font .* \(U\+{code:X}\)"):
        write_document(Document("T", [Section("S", [f"Côte {chr(code)}"])]), tmp_path / "t.pdf")
    assert not (tmp_path / "t.pdf").exists()


def test_sections_of_mere_prose_share_a_sheet(tmp_path):
    memorandum = Section("Memorandum", sections=[Section("Data", ["Five years."]), Section("Methods", ["A GLM."])])
    write_document(Document("T", [memorandum]), tmp_path / "t.xlsx")
    _, sheet = openpyxl.load_workbook(tmp_path / "t.xlsx")
    shown = [cell.value for cell in sheet["A"] if cell.value]
    assert shown == ["Section 1. Memorandum", "1.1 Data", "Five years.", "1.2 Methods", "A GLM."]


@pytest.mark.parametrize("values", [[1.0], [0.0, 0.0], [np.nan, np.nan], [-3.0, -3.0], np.linspace(1, 2, 5000)])
@pytest.mark.parametrize("x_format", [f.TEXT, f.NUMBER])
def test_any_values_make_a_chart_with_few_labels(values, x_format, tmp_path):
    series = Series("$a$", values, "points", np.zeros(len(values)), np.full(len(values), np.inf))
    chart = Chart("C", range(len(values)), [series], x_format=x_format, volume=Series("V", np.zeros(len(values))))
    assert 3 < len(ElementTree.fromstring(svg(chart, "$")).findall(".//{*}text")) < 50
    write_document(Document("T", [Section("S", [chart])]), tmp_path / "t.xlsx")
    assert openpyxl.load_workbook(tmp_path / "t.xlsx")["Chart data"].max_row == len(values) + 2


def test_a_company_overrides_one_template_and_keeps_the_rest(document, tmp_path):
    (tmp_path / "cover.md.j2").write_text("# Our {{ title }}\n")
    write_document(replace(document, currency="£"), tmp_path / "a.md", templates=tmp_path)
    text = (tmp_path / "a.md").read_text("utf-8")
    assert text.startswith("# Our Rate Manual\n")
    assert "£1,250.01" in text


@pytest.mark.parametrize(
    ("name", "template", "message"),
    [
        ("cover.md.j2", "\n{{ title.__class__.__mro__ }}", r"cover.md.j2:2: .*unsafe"),
        ("cover.md.j2", "{{ titel }}", r"cover.md.j2:1: .*titel"),
        ("cover.md.j2", "{% if %}", r"cover.md.j2:1: "),
        ("cover.md.j2", '{% include "../outside.txt" %}', "outside.txt"),
        ("covers.md.j2", "", 'Did you mean "cover.md.j2"'),
        ("cover.typ.j2", "#nothing", "unknown variable: nothing"),
    ],
)
def test_a_faulty_template_is_an_input_error(document, tmp_path, name, template, message):
    (tmp_path / name).write_text(template)
    with pytest.raises(InputError, match=message):
        write_document(document, tmp_path / ("a.pdf" if ".typ" in name else "a.md"), templates=tmp_path)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("page.js.j2", 'document.getElementById("search").focus();'),
        ("document.html.j2", '<input id="search"><script>{% include "page.js.j2" %}</script>'),
    ],
)
def test_a_page_and_a_script_of_different_releases_are_refused(document, tmp_path, name, template):
    (tmp_path / name).write_text(template)
    with pytest.raises(InputError, match="from this release"):
        write_document(document, tmp_path / "a.html", templates=tmp_path)


def test_a_legend_keeps_a_name_that_starts_with_an_underscore():
    chart = Chart("C", ["a", "b"], [Series("_other", [1, 2]), Series("Main", [2, 1])])
    assert "_other" in [text.text for text in ElementTree.fromstring(svg(chart, "$")).findall(".//{*}text")]
