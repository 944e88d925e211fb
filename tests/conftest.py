import os
import runpy
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rateplan

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets. Once RATEPLAN_DATA is set, a missing file fails its test."""
    if "RATEPLAN_DATA" not in os.environ:
        pytest.skip("RATEPLAN_DATA is not set")
    return Path(os.environ["RATEPLAN_DATA"])


@pytest.fixture(scope="session")
def manuals():
    """The folder of filed manuals. Once RATEPLAN_MANUALS is set, a missing file fails its test."""
    if "RATEPLAN_MANUALS" not in os.environ:
        pytest.skip("RATEPLAN_MANUALS is not set")
    return Path(os.environ["RATEPLAN_MANUALS"])


@pytest.fixture(scope="session")
def connecticut_revision(manuals, tmp_path_factory):
    """The build of a revision of a filed manual: 8 perils, 23 tables and no model."""
    write = runpy.run_path(str(Path(__file__).parents[1] / "fixtures/connecticut/revise.py"))["write"]
    return rateplan.build(write(tmp_path_factory.mktemp("connecticut"), manuals))


@pytest.fixture(scope="session")
def program():
    """Finds a program on the PATH. Without it the test is skipped or, if RATEPLAN_FULL is set, fails."""

    def find(name):
        missing = pytest.fail if os.environ.get("RATEPLAN_FULL") else pytest.skip
        return shutil.which(name) or missing(f"{name} is not installed")

    return find
