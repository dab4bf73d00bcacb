"""What the doctor says of Slack, through the real SDK."""

import pytest

from bot.adapters.slack.checkup import NEEDED_SCOPES, OPTIONAL_SCOPES
from tests.support.slack_fake import MANIFEST


def test_the_scopes_are_those_of_the_manifest():
    assert set(MANIFEST["oauth_config"]["scopes"]["bot"]) == NEEDED_SCOPES.union(*OPTIONAL_SCOPES)


async def test_a_sound_app_is_checked_without_a_post_or_a_socket(doctor, slack):
    assert (await doctor(**slack.environment())).under("Slack") == [
        "ok The bot token is that of @threadquery in Home.",
        "ok It has the scopes that I need.",
        "ok The app token may open a socket.",
    ]
    assert slack.calls == ["auth.test", "apps.connections.open"]
    assert not slack.sockets


async def test_both_wrong_tokens_are_named_and_not_shown(doctor, slack):
    wrong = {"SLACK_BOT_TOKEN": "xoxb-wrong", "SLACK_APP_TOKEN": "xapp-wrong"}
    report = await doctor(**slack.environment() | wrong)
    bot, app = report.under("Slack")
    assert bot.startswith("failed Slack rejected SLACK_BOT_TOKEN (invalid_auth). Copy")
    assert app.startswith("failed Slack rejected SLACK_APP_TOKEN (invalid_auth).")
    assert "-wrong" not in report.text


@pytest.mark.parametrize(
    ("removed", "status", "said"),
    [
        ({"files:write", "commands"}, 1, "failed   The token lacks commands, files:write. Paste"),
        ({"groups:history"}, 0, "note     Without groups:history, a follow-up"),
        (NEEDED_SCOPES.union(*OPTIONAL_SCOPES), 0, "warning  The answer does not list"),
    ],
)
async def test_missing_scopes(doctor, slack, removed, status, said):
    slack.granted_scopes = [scope for scope in slack.granted_scopes if scope not in removed]
    report = await doctor(**slack.environment())
    assert said in report.text
    assert report.status == status


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (429, "warning Slack's rate limit kept SLACK_APP_TOKEN unchecked."),
        (503, "failed Slack cannot be reached."),
        ("internal_error", "failed Slack has trouble of its own"),
    ],
)
async def test_trouble_at_slack_is_not_blamed_on_a_token(doctor, slack, error, said):
    slack.fail("apps.connections.open", error)
    assert (await doctor(**slack.environment())).under("Slack")[-1].startswith(said)


async def test_http_mode_says_what_is_unchecked(doctor, slack):
    report = await doctor(**slack.environment(http=True))
    assert "SLACK_SIGNING_SECRET" in report.under("Slack")[-1]
    assert slack.calls == ["auth.test"]
