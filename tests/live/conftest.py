import pytest
from live_projects import SPEC, write_project

from rateplan.live.page import Page
from rateplan.live.session import Session


@pytest.fixture(scope="package")
def shared_page(tmp_path_factory):
    tables = SPEC["tables"] | {"age": {"locked": True}}
    refer = [{"when": "amount > 100000 - 1 and paid == 'monthly' and age > 70", "reason": "Ask an underwriter."}]
    return Page(Session(write_project(tmp_path_factory.mktemp("live"), tables=tables, refer=refer)))


@pytest.fixture
def page(shared_page):
    """One review for many tests, each of which starts with no file of edits."""
    shared_page.session.file.path.unlink(missing_ok=True)
    shared_page.session.refresh()
    return shared_page
