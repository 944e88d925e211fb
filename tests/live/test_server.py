import json
import re
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from live_projects import POLICY_PREFIX, write_project

from rateplan.errors import InputError
from rateplan.live.page import Page
from rateplan.live.server import listening
from rateplan.live.session import Session
from rateplan.live.web_app import OF_THE_BOOK, web_app

ORIGIN = "http://127.0.0.1:8123"
ZONE_A = {"table": "zone", "coverage": "fire", "position": 4}
RISK = {"zone": "A", "alarm": "Yes", "age": "35", "amount": "61,234", "paid": "yearly"}


def asking(page):
    """Requests go straight to the application, through no socket."""
    client = web_app(page, 8123, "token").test_client()

    def ask(path, body=None, **headers):
        return client.open(path, base_url=ORIGIN, method="POST" if body else "GET", json=body, headers=headers)

    return ask


@pytest.fixture
def ask(page):
    return asking(page)


def change(page, factor="1.8"):
    return {"revision": page.session.latest.revision, "cell": ZONE_A, "factor": factor}


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("", {}),
        ("/toke", {}),
        ("/tökén", {}),
        ("/token", {"Host": "example.test:8123"}),
        ("/token", {"Host": "127.0.0.1:8124"}),
        ("/token", {"Origin": "http://example.test"}),
        ("/token", {"Origin": "http://127.0.0.1:8124"}),
        ("/token", {"Origin": "null"}),
    ],
)
def test_a_request_needs_the_token_and_our_own_host_and_origin(page, ask, prefix, headers):
    assert ask(f"{prefix}/", **headers).status_code == 403
    assert ask(f"{prefix}/edit", change(page), **headers).status_code == 403
    assert not page.session.file.path.exists()


def test_the_page_may_load_nothing_and_is_not_stored(ask):
    headers = ask("/token/", Host="localhost:8123").headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert re.search(r"script-src( 'sha256-[^']+')+$", headers["Content-Security-Policy"])
    assert headers["Cache-Control"] == "no-store"


def test_a_second_tab_cannot_overwrite_the_first(page, ask):
    first, second = change(page), change(page, "1.7")
    assert ask("/token/edit", first, Origin=ORIGIN).status_code == 200
    assert ask("/token/edit", second).status_code == 409
    assert [each["now"] for each in ask("/token/state").json["state"]["changes"]] == ["1.800"]


@pytest.mark.parametrize(
    "body", [{"revision": 1}, {"cell": "zone"}, ["x"], {"revision": "", "cell": ZONE_A | {"position": "x"}}]
)
def test_a_malformed_request_is_refused(ask, body):
    assert ask("/token/edit", body).status_code == 400


def test_no_answer_names_a_policy(page, ask):
    answers = [ask("/token/edit", change(page)), ask("/token/"), ask("/token/state")]
    answers.append(ask("/token/price", {"values": RISK}))
    assert [each.status_code for each in answers] == [200] * 4
    assert not any(POLICY_PREFIX in each.text for each in answers)


def test_an_error_about_the_book_goes_to_the_terminal_alone(tmp_path, capsys):
    refer = [{"when": "fire > 1000", "reason": "Too dear."}]
    page = Page(
        Session(
            write_project(tmp_path, refer=refer, target="none", coverages={"fire": {"base_rate": 250}, "theft": {}})
        )
    )
    assert asking(page)("/token/edit", change(page, "4.9")).json == {"error": OF_THE_BOOK}
    assert "inforce.csv: the risk in" in capsys.readouterr().err
    assert asking(page)("/token/edit", change(page)).status_code == 200


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"zone": "<b>"}, "Zone &#34;&lt;b&gt;&#34; is not in the plan"),
        ({"amount": "lots"}, "is not a number"),
        ({"amount": "5"}, "Proposed: Amount (such as 5)"),
        ({"alarm": ""}, "Alarm is missing"),
        ({"amount": "100000", "paid": "monthly", "age": "80"}, "The risk is referred: Ask an underwriter."),
    ],
)
def test_a_risk_with_no_premium_is_told_why(ask, values, message):
    html = ask("/token/price", {"values": RISK | values}).json["html"]
    assert message in html
    assert "No premium" in html


@pytest.mark.parametrize("typed", ["61,000", "$61,000", " 61,000.00 "])
def test_an_amount_may_be_typed_as_the_page_prints_it(ask, typed):
    plain, quote = (ask("/token/price", {"values": RISK | {"amount": each}}).json["html"] for each in ("61000", typed))
    assert "No premium" not in quote
    assert quote == plain


def test_the_tables_in_sight_are_drawn_as_in_the_whole_page(tmp_path):
    page = Page(Session(write_project(tmp_path)))
    asking(page)("/token/edit", change(page, "1.25"))
    rows = re.findall(r"<tr>.*</tr>", page.table_sections(["table-zone"])["html"])
    assert any("Premium impact" in row for row in rows)
    for whole in (page.html(), Page(page.session).html()):
        assert all(row in whole for row in rows)


def test_a_plan_of_hand_set_tables_alone_is_priced_against_what_was_sent(tmp_path):
    spec = tmp_path / "plan.yaml"
    spec.write_text("variables: {zone: {levels: [A, B], base: A}}\nbase_rate: 100\ntables: {zone: {A: 1, B: 1.2}}\n")
    page = Page(Session(spec))
    ask = asking(page)
    answer = ask("/token/edit", change(page, "1.25") | {"cell": {"table": "zone", "coverage": "all", "position": 1}})
    assert "The spec has no `book`" in answer.json["state"]["figures"]
    assert re.findall(r'data-cell="1">(.*?)<', ask("/token/").text) == ["1.250"]
    quote = ask("/token/price", {"values": {"zone": "B"}}).json["html"]
    assert re.findall(r"<dt>(.*?)</dt> <dd>(.*?)</dd>", quote) == [
        ("As sent", "$120.00"),
        ("Proposed", "$125.00"),
        ("Change", "+4.2%"),
    ]


def test_a_changed_spec_is_announced(page, ask, monkeypatch):
    assert ask("/token/state").json["warning"] == ""
    monkeypatch.setattr("rateplan.live.session._modified", lambda path: 0)
    assert re.match(r"plan\.yaml, .* changed after this review began", ask("/token/state").json["warning"])


def test_a_busy_port_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is in use"), listening(tmp_path / "plan.yaml", port):
            pass


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
def test_edits_survive_a_killed_server_and_ctrl_c_is_a_clean_stop(tmp_path):
    command = [sys.executable, "-m", "rateplan", "review", str(write_project(tmp_path)), "--no-open"]
    fetch = build_opener(ProxyHandler({})).open

    def started():
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL), **pipes)

    def address_of(server):
        return re.search(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", server.stdout.readline())[0]

    with started() as server:
        try:
            address = address_of(server)
            revision = json.load(fetch(f"{address}state"))["state"]["revision"]
            fetch(
                Request(f"{address}edit", json.dumps({"revision": revision, "cell": ZONE_A, "factor": "1.8"}).encode())
            )
        finally:
            server.kill()
    with started() as server:
        try:
            state = json.load(fetch(f"{address_of(server)}state"))["state"]
        finally:
            server.send_signal(signal.SIGINT)
        said, errors = server.communicate()
    assert state["summary"] == "1 change saved, 1 without a reason"
    assert server.returncode == 0
    assert "Traceback" not in errors
    assert "- {review: plan.review.yaml}" in said
