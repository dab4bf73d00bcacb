import pytest

THREAD = "slack:CGENERAL:1.0"


@pytest.fixture(autouse=True)
async def talking_with_ann(inbox):
    await inbox.follow_ups.open(THREAD, "slack:UANN")


async def test_a_follow_up_needs_no_mention(slack, translate):
    file = slack.attach("private.md", b"Not for the bot")
    request = await translate(slack.message("only 2026", thread_ts="1.0", files=[file]))

    assert (request.text, request.thread, request.channel) == (
        "only 2026",
        THREAD,
        "slack:CGENERAL",
    )
    assert (request.unmentioned, request.attachments[0].name) == (True, "private.md")


async def test_other_talk_is_left_alone_and_costs_no_call(slack, translate):
    for payload in (
        slack.message("who sold most?"),
        slack.message("who sold most?", thread_ts="2.0"),
        slack.message("who sold most?", thread_ts="1.0", bot_id="BOTHER"),
        slack.message("thanks :tada:", thread_ts="1.0"),
    ):
        del payload["is_ext_shared_channel"]
        assert await translate(payload) is None
    assert set(slack.calls) == {"auth.test", "apps.connections.open"}


@pytest.mark.parametrize("other", ["<@UBO>", "<!here>", "<!subteam^S1|@sales>"])
async def test_turning_to_someone_else_closes_the_floor(slack, translate, other):
    assert await translate(slack.message(f"{other} is that right?", thread_ts="1.0")) is None
    assert await translate(slack.message("and by year?", thread_ts="1.0")) is None


async def test_both_events_of_a_mention_are_one_request_and_leave_the_floor_open(
    slack, inbox, translate
):
    fields = {"ts": "2.0", "thread_ts": "1.0", "user": "UBO", "files": [slack.attach("a.md", b"A")]}
    mention = await translate(slack.mention("tell <@UCY> the total", **fields))
    message = await translate(slack.message("<@UBOT> tell <@UCY> the total", **fields))

    assert mention == message
    assert (message.unmentioned, len(message.attachments)) == (False, 1)
    assert await inbox.follow_ups.partner(THREAD) == "slack:UANN"
