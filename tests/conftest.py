pytest_plugins = [
    "tests.support.clock",
    "tests.support.graphs",
    "tests.support.harness",
    "tests.support.knowledge",
    "tests.support.model_fake",
    "tests.support.slack_fake",
]
