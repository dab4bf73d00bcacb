import os

import pytest

from bot.cli.main import collect_garbage_sparingly

collect_garbage_sparingly()

# A graph server that lives for seconds gains nothing from the optimising compiler.
os.environ.setdefault("ARCADEDB_JVM_ARGS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")

pytest_plugins = [
    "tests.support.clock",
    "tests.support.graphs",
    "tests.support.harness",
    "tests.support.knowledge",
    "tests.support.model_fake",
    "tests.support.processes",
    "tests.support.slack_fake",
]

# `make_environment` is behind every fixture that opens the whole application.
INTEGRATION_FIXTURES = {"make_environment", "embedded_graph", "knowledge_folder", "own_redis"}
SLOW_ENGINES = {"mariadb", "mysql", "postgres", "duckdb", "neo4j", "embedded", "redis"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that need the whole application or another engine. Others mark themselves."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if any(isinstance(value, str) and value in SLOW_ENGINES for value in parameters):
            item.add_marker("slow")
        if INTEGRATION_FIXTURES.intersection(item.fixturenames):
            item.add_marker("integration")
