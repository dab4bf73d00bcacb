"""A clock that a test moves."""

from datetime import UTC, datetime, timedelta

import pytest


class Clock:
    def __init__(self):
        # A Friday.
        self.now = datetime(2026, 12, 25, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def set(self, moment):
        self.now = datetime.fromisoformat(moment).replace(tzinfo=UTC)

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()
