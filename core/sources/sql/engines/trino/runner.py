"""Runs statements on a Trino server. Its client is an optional extra."""

from importlib.util import find_spec

from sqlalchemy import URL

from core.sources.sql.runners.job import Failures, SqlRunner
from core.types.options import Limits


def open_runner(url: URL, _limits: Limits, failures: Failures) -> SqlRunner:
    if find_spec("trino") is None:
        raise failures.unavailable(
            "needs Trino's client, which is not installed",
            "Install it with pip install 'threadquery[trino]'",
        )
    from core.sources.sql.engines.trino.client import TrinoRunner

    return TrinoRunner(url, failures)
