"""Slack, as a `ChatPackage`."""

from bot.adapters.adapter import Adapter, Diagnoses
from bot.app.settings import Settings
from bot.queue.submit import RequestQueue

TOKEN_VARIABLE = "SLACK_BOT_TOKEN"


def is_set_up(settings: Settings) -> bool:
    return settings.slack is not None


def open_adapter(settings: Settings, queue: RequestQueue, *, listens: bool) -> Adapter:
    from bot.adapters.slack.adapter import SlackAdapter

    assert settings.slack is not None
    return SlackAdapter(settings.slack, queue, settings.limits)


def check(settings: Settings) -> Diagnoses:
    from bot.adapters.slack.checkup import check_slack

    assert settings.slack is not None
    return check_slack(settings.slack)
