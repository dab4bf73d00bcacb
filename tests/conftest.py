import os

from bot.cli import collect_garbage_sparingly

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
