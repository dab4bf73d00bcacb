"""What tests need from outside the repository. In CI nothing may be missing."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def _missing(reason):
    if os.environ.get("THREADQUERY_TEST_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def server_url(engine):
    """The address of a throw-away server that a script in .ci/servers started."""
    variable = f"THREADQUERY_TEST_{engine.upper()}_URL"
    if os.environ.get("PYTEST_XDIST_WORKER") == "gw1":
        variable += "_2"
    if variable not in os.environ:
        _missing(f"needs a {engine} server in {variable}; see docs/development.md")
    return os.environ[variable]


def shared_path(relative):
    path = SHARED / relative
    if not path.exists():
        _missing(f"needs the public test data in ../shared ({relative})")
    return path
