from tests.support.scheduling import platform, serving  # noqa: F401
