"""What tests need from outside the repository. In CI nothing may be missing."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
SCRIPTS = Path(__file__).resolve().parents[2] / ".ci/servers"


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
        if engine.startswith(("mysql", "trino")) and not shutil.which("micromamba"):
            pytest.skip(f"needs {engine}, which micromamba installs; see docs/development.md")
        _missing(f"needs a {engine} server in {variable}; see docs/development.md")
    return os.environ[variable]


@contextmanager
def own_server(script, *arguments):
    """Starts a server for one test or file alone, and gives its address."""
    if script == "pgbouncer" and not shutil.which(script, path=f"{os.environ['PATH']}:/usr/sbin"):
        _missing("needs PgBouncer; see docs/development.md")
    # Not under pytest's folder, which the server's own user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        started = subprocess.check_output(
            [SCRIPTS / script, "start", folder, *arguments], text=True
        )
        try:
            yield started.strip().partition("=")[2]
        finally:
            subprocess.run([SCRIPTS / script, "stop", folder], check=True)


def shared_path(relative):
    path = SHARED / relative
    if not path.exists():
        _missing(f"needs the public test data in ../shared ({relative})")
    return path
