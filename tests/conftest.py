pytest_plugins = [
    "tests.support.graphs",
    "tests.support.harness",
    "tests.support.model_fake",
    "tests.support.slack_fake",
]
