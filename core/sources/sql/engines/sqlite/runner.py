"""Runs statements on a SQLite file."""

from sqlalchemy import URL

from core.sources.sql.engines.sqlite import ENGINE
from core.sources.sql.runners.job import Failures
from core.sources.sql.runners.process import ProcessRunner
from core.types.options import Limits


def open_runner(url: URL, _limits: Limits, failures: Failures) -> ProcessRunner:
    # Its reader needs only the standard library.
    return ProcessRunner(ENGINE, url, failures, "-I", "-S")
