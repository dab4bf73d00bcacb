"""Runs statements on a DuckDB file."""

from sqlalchemy import URL

from core.sources.sql.engines.duckdb import ENGINE
from core.sources.sql.runners.job import Failures
from core.sources.sql.runners.process import ProcessRunner
from core.types.options import Limits


def open_runner(url: URL, _limits: Limits, failures: Failures) -> ProcessRunner:
    # Isolated, it would not find a duckdb that was installed with --user.
    return ProcessRunner(ENGINE, url, failures, "-P")
