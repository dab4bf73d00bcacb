"""Slack's tokens and scopes, checked without posting anything or opening a socket."""

from collections.abc import Iterator

from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.adapter import Diagnoses, Diagnosis
from bot.adapters.slack.api import UNREACHABLE, CallFailed, calling_slack, granted_scopes
from bot.app.settings import SlackSettings

# Those of slack-manifest.yaml, which is not installed with the package. A test holds them equal.
NEEDED_SCOPES = frozenset(
    {
        "app_mentions:read",
        "channels:read",
        "chat:write",
        "commands",
        "files:read",
        "files:write",
        "groups:read",
        "im:history",
        "im:write",
        "mpim:read",
        "users:read",
    }
)
OPTIONAL_SCOPES = {
    ("channels:history", "groups:history"): (
        "a follow-up in a thread needs a mention, and progress there is a message"
    ),
    ("assistant:write",): "there is no assistant pane with suggested questions",
    ("users:read.email",): "a row rule with :asker_email shows nothing",
    ("usergroups:read",): "the tables that a user group's rule limits are closed",
}

_CALL_SECONDS = 15
_BUSY = ("ratelimited", "rate_limited")
_DOWN = ("service_unavailable", "internal_error", "fatal_error", "request_timeout")
_REINSTALL = (
    "Paste slack-manifest.yaml under App Manifest, then reinstall the app under Install App."
)


async def check_slack(settings: SlackSettings) -> Diagnoses:
    token = settings.bot_token.get_secret_value()
    client = AsyncWebClient(token, settings.api_url, timeout=_CALL_SECONDS)
    try:
        with calling_slack():
            identity = await client.auth_test()
    except CallFailed as failure:
        yield _refusal(failure, "SLACK_BOT_TOKEN", "Copy the bot token (xoxb-) from Install App.")
        if failure.code == UNREACHABLE:
            return
    else:
        yield Diagnosis(
            "ok", f"The bot token is that of @{identity['user']} in {identity['team']}."
        )
        for finding in _scopes(granted_scopes(identity)):
            yield finding
        if settings.groups:
            yield await _groups(client, settings.groups)
    yield await _receiving(client, settings)


def _scopes(granted: frozenset[str] | None) -> Iterator[Diagnosis]:
    if granted is None:
        yield Diagnosis(
            "warning",
            "The answer does not list the token's scopes; a proxy may drop that header. Compare "
            "those under OAuth & Permissions with slack-manifest.yaml.",
        )
        return
    if missing := ", ".join(sorted(NEEDED_SCOPES - granted)):
        yield Diagnosis("failed", f"The token lacks {missing}. {_REINSTALL}")
    else:
        yield Diagnosis("ok", "It has the scopes that I need.")
    for scopes, loss in OPTIONAL_SCOPES.items():
        if missing := " and ".join(scope for scope in scopes if scope not in granted):
            yield Diagnosis("note", f"Without {missing}, {loss}.")


async def _groups(client: AsyncWebClient, named: tuple[str, ...]) -> Diagnosis:
    effect = "What their rules limit or hide is closed to everyone on Slack."
    try:
        with calling_slack():
            known = {
                f"slack:{group['id']}" for group in (await client.usergroups_list())["usergroups"]
            }
    except CallFailed as failure:
        return Diagnosis(
            "failed", f"I cannot read the user groups ({failure.code}). {effect} {_REINSTALL}"
        )
    if unknown := ", ".join(name for name in dict.fromkeys(named) if name not in known):
        return Diagnosis(
            "failed", f"These user groups do not exist, or are disabled: {unknown}. {effect}"
        )
    return Diagnosis("ok", "The user groups that the rules name exist.")


async def _receiving(client: AsyncWebClient, settings: SlackSettings) -> Diagnosis:
    if settings.app_token is None:
        return Diagnosis(
            "note",
            "In HTTP mode only a request from Slack can prove SLACK_SIGNING_SECRET. While serve "
            "runs, have Slack verify the request URL under Event Subscriptions.",
        )
    try:
        with calling_slack():
            # The address is left unused: a socket would take events away from a running bot.
            await client.apps_connections_open(app_token=settings.app_token.get_secret_value())
    except CallFailed as failure:
        advice = (
            "Switch on Socket Mode, and under Basic Information generate an app-level token "
            "(xapp-) with the scope connections:write."
        )
        return _refusal(failure, "SLACK_APP_TOKEN", advice)
    return Diagnosis("ok", "The app token may open a socket.")


def _refusal(failure: CallFailed, variable: str, advice: str) -> Diagnosis:
    if failure.code in _BUSY:
        return Diagnosis(
            "warning", f"Slack's rate limit kept {variable} unchecked. Try again in a minute."
        )
    if failure.code == UNREACHABLE:
        text = "Slack cannot be reached. Check the network, and SLACK_API_URL if set."
    elif failure.code in _DOWN:
        text = f"Slack has trouble of its own ({failure.code}). Try again in a few minutes."
    else:
        text = f"Slack rejected {variable} ({failure.code}). {advice}"
    return Diagnosis("failed", text)
